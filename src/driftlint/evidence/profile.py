"""What a set of requests held at each field: listed values, absences, nulls and ranges.

Requests are taken in batches and read a field at a time, which leaves the loops to the
interpreter's own built-ins.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from itertools import chain, compress
from operator import itemgetter
from typing import NamedTuple

from driftlint.core.complaint import UNSTATED
from driftlint.core.places import Site
from driftlint.core.values import JSON_TYPES, Json, value_key
from driftlint.judge.branches import candidates, choose
from driftlint.spec import Field
from driftlint.spec.field import Branch

ABSENT = "absent"
BATCH = 512


class Place(NamedTuple):
    site: Site
    branch: Branch


@dataclass(slots=True)
class Trait:
    """How often a place held something, when last, and between which numbers or lengths."""

    count: int = 0
    last: float = -math.inf
    low: float = math.inf
    high: float = -math.inf

    def merge(self, other: "Trait") -> None:
        self.count += other.count
        self.last = max(self.last, other.last)
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)


@dataclass
class Profile:
    """Its size is bounded by the spec's, as it keeps only the values that the spec lists.

    A trait's name is ABSENT, a JSON type (with every number as "number") or a listed value's key.
    """

    traits: dict[Place, dict[str, Trait]] = field(default_factory=dict)
    _waiting: dict[Field, list[tuple[float, Json]]] = field(default_factory=dict)

    def add(self, root: Field, value: Json, time: float | None) -> None:
        batch = self._waiting.setdefault(root, [])
        batch.append((-math.inf if time is None else time, value))
        if len(batch) >= BATCH:
            self.flush()

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, {}
        for root, batch in waiting.items():
            batch.sort(key=itemgetter(0))
            sent = [entry for entry in batch if entry[1] is not UNSTATED]
            if unsent := [time for time, value in batch if value is UNSTATED]:
                self._note(root, ABSENT, Trait(len(unsent), unsent[-1]))
            if sent:
                self._read(root, list(map(itemgetter(1), sent)), list(map(itemgetter(0), sent)))

    def merge(self, other: "Profile") -> None:
        for place, traits in other.traits.items():
            for name, trait in traits.items():
                self.traits.setdefault(place, {}).setdefault(name, Trait()).merge(trait)

    def trait(self, site: Site, branch: Branch, name: str) -> Trait:
        """Within one union branch and the branches inside it; `()` takes all."""
        total = Trait()
        for traits in self._within(site, branch):
            total.merge(traits.get(name, Trait()))
        return total

    def presence(self, site: Site, branch: Branch = ()) -> Trait:
        total = Trait()
        for name in set(JSON_TYPES.values()):
            total.merge(self.trait(site, branch, name))
        return total

    def _within(self, site: Site, branch: Branch) -> Iterator[dict[str, Trait]]:
        for place, traits in self.traits.items():
            if place.site == site and place.branch[: len(branch)] == branch:
                yield traits

    def _note(self, at: Field, name: str, trait: Trait) -> None:
        traits = self.traits.setdefault(Place(at.site, at.branch), {})
        traits.setdefault(name, Trait()).merge(trait)

    def _read(self, at: Field, values: list[Json], times: list[float]) -> None:
        """`times` ascend, and pair with `values`."""
        kinds = set(map(type, values))
        if len(kinds) > 1:
            for group in _grouped(values, times, type).values():
                self._read(at, *group)
            return
        kind = kinds.pop()
        if not at.alternatives:
            self._read_alike(at, kind, values, times)
        elif len(branches := candidates(at, kind)) == 1:
            self._read(branches[0], values, times)
        else:
            for branch, group in _grouped(values, times, lambda value: choose(at, value)).items():
                if isinstance(branch, Field):
                    self._read(branch, *group)
                else:
                    self._note(at, _type_name(kind), Trait(len(group[0]), group[1][-1]))

    def _read_alike(self, at: Field, kind: type, values: list[Json], times: list[float]) -> None:
        trait = Trait(len(values), times[-1])
        if kind in (int, float, str, list):
            sizes = values if kind in (int, float) else list(map(len, values))
            sizes = [n for n in sizes if n == n] if kind is float else sizes
            trait.low, trait.high = min(sizes, default=math.inf), max(sizes, default=-math.inf)
        self._note(at, _type_name(kind), trait)
        if kind is dict:
            self._read_objects(at, values, times)
        elif kind is list:
            self._read_arrays(at, values, times)
        elif at.shape.enum:
            counts, last = Counter(values), dict(zip(values, times, strict=True))
            for value in at.shape.enum.value:
                if value is not None and type(value) not in (dict, list) and value in counts:
                    self._note(at, value_key(value), Trait(counts[value], last[value]))

    def _read_objects(self, at: Field, objects: list[Json], times: list[float]) -> None:
        for name, member in at.properties.items():
            values = [each[name] for each in objects if name in each]
            present_times = times
            if len(values) < len(objects):
                last = next(i for i in range(len(objects) - 1, -1, -1) if name not in objects[i])
                self._note(member, ABSENT, Trait(len(objects) - len(values), times[last]))
                present_times = (
                    list(compress(times, [name in each for each in objects])) if values else []
                )
            if values:
                self._read(member, values, present_times)

    def _read_arrays(self, at: Field, arrays: list[Json], times: list[float]) -> None:
        if not at.items or at.prefix or not (items := list(chain.from_iterable(arrays))):
            return
        item_times = chain.from_iterable(
            [[time] * len(array) for time, array in zip(times, arrays, strict=True)]
        )
        self._read(at.items, items, list(item_times))


def _type_name(kind: type) -> str:
    return "number" if kind is int else JSON_TYPES[kind]


def _grouped(
    values: list[Json], times: list[float], key: Callable[[Json], Hashable]
) -> dict[Hashable, tuple[list[Json], list[float]]]:
    groups: dict[Hashable, tuple[list[Json], list[float]]] = defaultdict(lambda: ([], []))
    for group_key, value, time in zip(map(key, values), values, times, strict=True):
        group = groups[group_key]
        group[0].append(value)
        group[1].append(time)
    return groups
