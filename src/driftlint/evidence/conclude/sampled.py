"""Sampled requests as an index, and the predicates that select among them.

A set of requests is a bit mask, with one bit for each request of the sample.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from driftlint.core.condition import Condition, ConditionPart, Presence
from driftlint.core.field_path import Every, FieldPath
from driftlint.core.privacy import NOT_SHOWN, is_stand_in
from driftlint.core.values import value_key
from driftlint.evidence.attribution.trait import is_trait
from driftlint.evidence.collect.counters import Occurrences
from driftlint.evidence.collect.outline import (
    BLANK,
    EMPTY,
    FRACTION,
    INCOMPLETE,
    NON_FINITE,
    PARTIAL,
    TYPE_NAMES,
    Outline,
    Place,
    word_hash,
)
from driftlint.evidence.collect.redaction import HIDDEN, KeptValue
from driftlint.evidence.collect.samples import SampledRequest

# The names under which an outline holds something other than a value.
KINDS = frozenset((*TYPE_NAMES.values(), BLANK, EMPTY, FRACTION, NON_FINITE))

Test = Literal["holds", "lacks", "present", "absent", "above", "below", "other size"]


class Predicate(NamedTuple):
    """A test of what a request has at one place.

    "holds" is true of any of `names`, and "lacks" of an array without them. The tests of size
    apply to the JSON type in `names`.
    """

    place: Place
    test: Test
    names: tuple[str, ...] = ()
    limit: float = 0  # the last size that does not pass the test

    @classmethod
    def of(cls, condition: Condition) -> "Predicate":
        """Return the predicate that a condition states."""
        place = condition.part, condition.path
        if condition.values:
            return cls(
                place, "holds", condition.stand_ins or tuple(map(value_key, condition.values))
            )
        return cls(place, condition.presence)

    @property
    def condition(self) -> Condition:
        """The predicate as a condition, if it tests values or presence."""
        values = tuple(json.loads(name) if is_shown(name) else NOT_SHOWN for name in self.names)
        presence: Presence = "absent" if self.test == "absent" else "present"
        return Condition(
            *self.place,
            values,
            presence,
            True,
            () if all(map(is_shown, self.names)) else self.names,
        )

    @property
    def is_of_size(self) -> bool:
        """Whether it tests a number or a length."""
        return self.test in ("above", "below", "other size")


def is_value(name: str) -> bool:
    """Whether a name in an outline is a value's key, or stands for a hidden value."""
    is_mark = name in (PARTIAL, INCOMPLETE) or name.startswith("!") or is_trait(name)
    return name not in KINDS and not is_mark


def is_shown(name: str) -> bool:
    """Whether a value's name in an outline is its JSON text, and no stand-in for a private one."""
    return name != HIDDEN and not is_stand_in(name.lstrip('"'))


def bits(mask: int) -> Iterator[int]:
    """Yield the position of each request in a set."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class SampleIndex:
    """Some sampled requests, indexed by what they hold."""

    def __init__(self, requests: Iterable[SampledRequest], *, is_whole: bool = True) -> None:
        self.is_whole = is_whole
        self.requests = sorted(requests, key=lambda request: request.example)
        self.outlines = [Outline.unpacked(each.packed_outline()) for each in self.requests]
        self.all = (1 << len(self.requests)) - 1
        self.held: dict[Place, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        self._present: dict[Place, int] = defaultdict(int)
        self._categorical: dict[Place, bool] = {}
        for position, outline in enumerate(self.outlines):
            bit = 1 << position
            for place, held in outline.places.items():
                self._present[place] |= bit
                by_name = self.held[place]
                for name in held:
                    by_name[name] |= bit

    def present(self, place: Place) -> int:
        """Return the requests that have anything at a place."""
        return self._present.get(place, 0)

    def logging(self, part: ConditionPart) -> int:
        """Return the requests of which a part, such as the body, was logged."""
        return self.present((part, FieldPath()))

    def holding(self, place: Place, *names: str) -> int:
        """Return the requests that hold one of some types or values at a place."""
        mask, by_name = 0, self.held.get(place, {})
        for name in names:
            mask |= by_name.get(name, 0)
        return mask

    def values(self, place: Place, among: int) -> dict[KeptValue, int]:
        """Return the values that some requests hold at a place, each with those that do."""
        by_name = self.held.get(place, {})
        return {n: mask & among for n, mask in by_name.items() if mask & among and is_value(n)}

    def is_categorical(self, place: Place) -> bool:
        """Whether the requests hold a few values at a place again and again."""
        if place not in self._categorical:
            values, holders = self.values(place, self.all), self.present(place).bit_count()
            rare = sum(mask.bit_count() == 1 for mask in values.values())
            is_known = bool(values) and HIDDEN not in values
            self._categorical[place] = is_known and holders >= 4 and rare * 10 <= holders
        return self._categorical[place]

    def sizes(self, place: Place, kind: str, among: int) -> dict[int, tuple[float, float]]:
        """Return each request's least and greatest size of one type at a place, by position."""
        extents = (
            (position, self.outlines[position].places[place][kind])
            for position in bits(self.holding(place, kind) & among)
        )
        return {position: extent for position, extent in extents if extent}

    def matching(self, predicate: Predicate) -> int:
        """Return the requests that a predicate is true of."""
        place, test, names, limit = predicate
        if test == "holds":
            return self.holding(place, *names)
        if test == "present":
            return self.present(place)
        if test == "lacks":
            return self.present(place) & ~self.holding(place, *names)
        if test == "absent":
            return self._lacking(place)
        mask = 0
        for position, (low, high) in self.sizes(place, names[0], self.all).items():
            is_over, is_under = high > limit and test != "below", low < limit and test != "above"
            mask |= (is_over or is_under) << position
        return mask

    def meeting(self, conditions: Iterable[Condition]) -> int:
        """Return the requests that meet all of some conditions."""
        mask = self.all
        for condition in conditions:
            mask &= self.matching(Predicate.of(condition))
        return mask

    def between(self, first: float, last: float) -> int:
        """Return the requests with an attempt that may lie in a period, or with no time at all."""
        return sum(
            1 << position
            for position, each in enumerate(self.requests)
            if each.first > each.last or (each.last >= first and each.first <= last)
        )

    def naming(self, place: Place) -> int:
        """Return the requests whose error has the name of a place among its words."""
        wanted = word_hash(place[1].name) if place[1].name else None
        return sum(1 << at for at, each in enumerate(self.outlines) if wanted in each.words)

    def quoting(self, text: str) -> int:
        """Return the requests whose error quotes a text."""
        wanted = word_hash(text)
        return sum(1 << at for at, each in enumerate(self.outlines) if wanted in each.quoted)

    def attempts(self, mask: int) -> int:
        """Return the number of trials that some requests are evidence of.

        Where the sample left requests out, the repeats of those in it say nothing of the others.
        """
        if not self.is_whole:
            return mask.bit_count()
        return sum(self.requests[position].count for position in bits(mask))

    def seen(self, mask: int) -> Occurrences:
        """Return the count, the times and the first example of some requests' records."""
        return seen_in([self.requests[position] for position in bits(mask)])

    def _lacking(self, place: Place) -> int:
        part, path = place
        if not path or type(path[-1]) is Every:
            return 0
        around = self.holding((part, FieldPath(path[:-1])), "object")
        around &= ~self.holding((part, FieldPath()), INCOMPLETE)
        return around & (~self.present(place) | self.holding(place, PARTIAL))


def seen_in(requests: Sequence[SampledRequest]) -> Occurrences:
    """Return the count, the times and the first example of some sampled requests."""
    return Occurrences(
        sum(each.count for each in requests),
        min((each.first for each in requests), default=math.inf),
        max((each.last for each in requests), default=-math.inf),
        min((each.example for each in requests), default=None),
    )


def chance_of_all(holders: int, among: int, others: int) -> float:
    """Return the chance that, if outcomes were dealt at random, some requests all share one.

    `among` requests have that outcome, and `others` have not.
    """
    chance = 1.0
    for drawn in range(min(holders, 2000)):
        chance *= max(0, among - drawn) / (among + others - drawn) if among > drawn else 0
    return chance
