"""Counters of bounded size that merge to the same result in any order and any grouping."""

import heapq
import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Generic, Protocol, Self, TypeVar

import msgspec

from driftlint.core.bounds import Bound, Side, bound_for, measure_of
from driftlint.core.claim import Sample
from driftlint.core.exchange import Exchange
from driftlint.core.privacy import SEVERAL_REQUESTS
from driftlint.core.source import Source

MAX_DISTINCT = 1024
_MOST_SPARE = 4096  # keys that wait to be trimmed
MAX_BUCKETS = 720
KEPT_EXTREMES = 16

_ORIGIN = attrgetter("file", "line")


class Stamp(msgspec.Struct, gc=False):
    """Where and when a request was logged, which is all that most counters need of it."""

    file: str
    line: int
    time: float | None
    duration_ms: float | None
    validation_ms: float | None
    weight: float


Stamps = Sequence[Stamp | Exchange]


def stamps_of(exchanges: Iterable[Exchange]) -> list[Stamp]:
    """Return the stamp of each exchange."""
    return [
        Stamp(each.file, each.line, each.time, each.duration_ms, each.validation_ms, each.weight)
        for each in exchanges
    ]


class Mergeable(Protocol):
    """A counter that can absorb another of its type."""

    def merge(self, other: Self) -> None:
        """Add the other's counts to this one."""


K = TypeVar("K", bound=Hashable)
V = TypeVar("V", bound=Mergeable)


def shortest_first(key: object) -> tuple[int, str]:
    """Return a sort key that ranks short keys first.

    Names and enum values are short, so they are kept when many identifiers compete with them.
    """
    text = repr(key)
    return len(text), text


class Bounded(dict[K, V], Generic[K, V]):
    """A dict of counters that keeps the first `size` keys by rank, and sums the others in `rest`.

    A key among the first overall is among the first of every shard, so its count is exact.
    A first-come cap would make the result depend on the sharding.
    """

    def __init__(
        self, make: Callable[[], V], size: int, rank: Callable[[K], Any] = shortest_first
    ) -> None:
        self.make, self.size, self.rank = make, size, rank
        self.rest: V | None = None
        self.last_kept: K | None = None  # once trimmed: no key that ranks after it can stay

    def __missing__(self, key: K) -> V:
        if len(self) >= self.size + min(self.size, _MOST_SPARE):
            self.trim()
        value = self[key] = self.make()
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            Bounded,
            (self.make, self.size, self.rank),
            {"rest": self.rest},
            None,
            iter(self.items()),
        )

    def merge(self, other: Self) -> None:
        """Add another's counters to these, key by key, and its `rest` to this `rest`."""
        for key, value in other.items():
            self[key].merge(value)
        if other.rest is not None:
            self._fold(other.rest)

    def trim(self) -> None:
        """Fold all but the first `size` keys into `rest`."""
        if len(self) > self.size:
            ordered = sorted(self, key=self.rank)
            self.last_kept = ordered[self.size - 1]
            for key in ordered[self.size :]:
                self._fold(self.pop(key))

    def ranked(self) -> list[tuple[K, V]]:
        """Trim, and return the remaining entries by rank.

        Read a `Bounded` through this, and `rest` only afterwards.
        """
        self.trim()
        return sorted(self.items(), key=lambda entry: self.rank(entry[0]))

    def _fold(self, value: V) -> None:
        if self.rest is None:
            self.rest = self.make()
        self.rest.merge(value)


@dataclass(slots=True)
class Occurrences:
    """A count of records, with their time range, their first example and their extreme sizes."""

    count: int = 0
    first: float = math.inf
    last: float = -math.inf
    example: tuple[str, int] | None = None
    extremes: set[float] | None = None  # of the numbers or lengths that it showed with
    # The hashes of a few of its distinct requests, where that decides whether a value is shown.
    requests: frozenset[int] = field(default=frozenset(), compare=False)

    def add(self, exchanges: Stamps) -> None:
        """Count some exchanges, of which there must be at least one."""
        self.count += len(exchanges)
        if times := [each.time for each in exchanges if each.time is not None]:
            self.first, self.last = min(self.first, min(times)), max(self.last, max(times))
        example = min(map(_ORIGIN, exchanges))
        self.example = min(example, self.example or example)

    def measure(self, numbers: Iterable[float]) -> None:
        """Record offending numbers or lengths, keeping only the smallest and the largest."""
        self.extremes = self.extremes or set()
        self.extremes.update(numbers)
        if len(self.extremes) > 4 * KEPT_EXTREMES:
            self.extremes = set(self.measures)

    def merge(self, other: "Occurrences") -> None:
        """Add another's count, times, example and extremes to this one."""
        self.count += other.count
        self.first, self.last = min(self.first, other.first), max(self.last, other.last)
        self.example = min(filter(None, (self.example, other.example)), default=None)
        if other.requests and len(self.requests) < SEVERAL_REQUESTS:
            self.requests |= other.requests
        if other.extremes:
            self.measure(other.extremes)

    @property
    def measures(self) -> list[float]:
        """The smallest and the largest recorded numbers, in order.

        2.0 and 2 are one number, written as 2.
        """
        ordered = sorted(self.extremes or ())
        del ordered[KEPT_EXTREMES:-KEPT_EXTREMES]
        return [int(n) if abs(n) < 2**53 and n == int(n) else n for n in ordered]

    def reach(self, like: Bound) -> Bound:
        """Return the tightest bound, on the side of another, that admits all the `measures`."""
        furthest = self.measures[-1 if like.side is Side.UPPER else 0]
        return bound_for(like.measure, like.side).at(furthest)

    @property
    def is_timed(self) -> bool:
        """Whether any of the records had a time."""
        return self.first <= self.last

    @property
    def at(self) -> Source:
        """The first record that shows it."""
        return Source("log", *(self.example or ("", None)))

    def sample(self, keyword: str) -> Sample:
        """Return the range of the `measures`, in the unit that a keyword counts."""
        measure = measure_of(keyword)
        return Sample(extremes=tuple(self.measures), unit=measure.unit if measure else "")


class Distinct(set[int]):
    """A count of distinct 64-bit hashes in bounded memory.

    It is exact up to MAX_DISTINCT, and then estimated from the smallest hashes.
    """

    def merge(self, other: Iterable[int]) -> None:
        """Add hashes, and keep only the smallest once there are too many."""
        self.update(other)
        if len(self) > 2 * MAX_DISTINCT:
            self.intersection_update(heapq.nsmallest(MAX_DISTINCT + 1, self))

    @property
    def is_exact(self) -> bool:
        """Whether `count` is exact and not an estimate."""
        return len(self) <= MAX_DISTINCT

    @property
    def count(self) -> int:
        """The number of distinct hashes, estimated if it is above MAX_DISTINCT."""
        if self.is_exact:
            return len(self)
        return round(MAX_DISTINCT * 2**64 / (sorted(self)[MAX_DISTINCT] + 1))


@dataclass(slots=True)
class Total:
    """A sum that can be a value of a `Bounded`."""

    count: float = 0

    def merge(self, other: "Total") -> None:
        """Add another sum to this one."""
        self.count += other.count


@dataclass(slots=True)
class Timeline:
    """A histogram of records over time.

    Buckets are `width` seconds wide: the least power of two that needs at most `most`.
    """

    width: int = 1
    buckets: Counter[int] = field(default_factory=Counter)  # by start, in epoch seconds
    most: int = MAX_BUCKETS

    def add(self, exchanges: Stamps) -> None:
        """Count the exchanges that have a time."""
        times = sorted([each.time for each in exchanges if each.time is not None])
        at, width = 0, self.width
        while at < len(times):
            start = math.floor(times[at]) // width * width
            end = bisect_left(times, start + width, at + 1)
            self.buckets[start] += end - at
            at = end
        if len(self.buckets) > self.most:
            self.merge(Timeline(width * 2))

    def add_at(self, moment: int) -> None:
        """Count one record."""
        self.buckets[moment // self.width * self.width] += 1
        if len(self.buckets) > self.most:
            self.merge(Timeline(self.width * 2))

    def add_left_out(self, exchanges: Stamps) -> None:
        """Count the requests that some sampled exchanges stand for, besides themselves."""
        left_out = Counter[int]()
        for each in exchanges:
            if each.time is not None:
                left_out[int(each.time)] += round(each.weight) - 1
        self.merge(Timeline(buckets=left_out))

    def merge(self, other: "Timeline") -> None:
        """Add another's counts, widening the buckets until they fit."""
        if other.width <= self.width and len(self.buckets) + len(other.buckets) <= self.most:
            for start, count in other.buckets.items():
                self.buckets[start // self.width * self.width] += count
            return
        self.width = max(self.width, other.width)
        entries = [*self.buckets.items(), *other.buckets.items()]
        while True:
            self.buckets = Counter()
            for start, count in entries:
                self.buckets[start // self.width * self.width] += count
            if len(self.buckets) <= self.most:
                return
            self.width *= 2


def merged(parts: Iterable[V], into: V) -> V:
    """Merge each of the parts into `into`, and return that."""
    for part in parts:
        into.merge(part)
    return into
