"""Reads many values of one field at a time, which leaves the loops to Python's built-ins."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, repeat
from operator import contains, is_, not_

from driftlint.core.complaint import UNSTATED
from driftlint.core.values import JSON_TYPES, Json, value_key
from driftlint.judge.branches import choose_each
from driftlint.spec import Field

ABSENT = "absent"

# Gives the time of each value, newest first. It is lazy, as only the first few are ever needed.
Times = Callable[[], Iterator[float]]


@dataclass(slots=True)
class Trait:
    """How often a field held something, when last, and between which numbers or lengths."""

    count: int = 0
    last: float = -math.inf
    low: float = math.inf
    high: float = -math.inf

    def merge(self, other: "Trait") -> None:
        self.count += other.count
        self.last = max(self.last, other.last)
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)


# A trait's name is ABSENT, a JSON type (with every number as "number") or a listed value's key.
Traits = Iterator[tuple[Field, str, Trait]]


def traits_of(at: Field, values: list[Json], times: Times) -> Traits:
    kinds = set(map(type, values))
    if len(kinds) > 1:
        for _, alike, their_times in _grouped(list(map(type, values)), values, times):
            yield from traits_of(at, alike, their_times)
    elif kinds == {type(UNSTATED)}:
        yield at, ABSENT, Trait(len(values), next(times()))
    elif kinds and at.alternatives:
        kind = kinds.pop()
        for branch, chosen, its_times in _grouped(choose_each(at, kind, values), values, times):
            if branch:
                yield from traits_of(branch, chosen, its_times)
            else:
                yield at, _type_name(kind), Trait(len(chosen), next(its_times()))
    elif kinds:
        yield from _of_one_type(at, kinds.pop(), values, times)


def _of_one_type(at: Field, kind: type, values: list[Json], times: Times) -> Traits:
    trait, counts = Trait(len(values), next(times())), None
    if at.shape.enum and kind in (str, int, float, bool):
        counts = Counter(values)
    if kind in (int, float, str, list):
        sizes = list(counts or values) if kind in (int, float) else set(map(len, counts or values))
        # Starting from infinity, no comparison ever picks a NaN.
        trait.low, trait.high = min(math.inf, *sizes), max(-math.inf, *sizes)
    yield at, _type_name(kind), trait
    if kind is dict:
        yield from _of_objects(at, values, times)
    elif kind is list and at.items and not at.prefix:
        items = list(chain.from_iterable(values))
        yield from traits_of(
            at.items, items, lambda: chain.from_iterable(map(repeat, times(), map(len, values)))
        )
    elif counts and at.shape.enum:
        for value in at.shape.enum.value:
            if type(value) not in (dict, list) and value in counts:
                last = next(
                    time for each, time in zip(values, times(), strict=True) if each == value
                )
                yield at, value_key(value), Trait(counts[value], last)


def _of_objects(at: Field, objects: list[Json], times: Times) -> Traits:
    for name, member in at.properties.items():
        values = [each[name] for each in objects if name in each]
        if len(values) == len(objects):
            yield from traits_of(member, values, times)
            continue

        def presence(name: str = name) -> Iterator[bool]:
            return map(contains, objects, repeat(name))

        last = next(compress(times(), map(not_, presence())))
        yield member, ABSENT, Trait(len(objects) - len(values), last)
        yield from traits_of(member, values, lambda: compress(times(), presence()))


def _type_name(kind: type) -> str:
    return "number" if kind is int else JSON_TYPES[kind]


def _grouped(
    keys: Sequence[Json], values: list[Json], times: Times
) -> Iterator[tuple[Json, list[Json], Times]]:
    distinct = set(keys)
    for key in distinct:

        def marks(key: Json = key) -> Iterator[bool]:
            return map(is_, keys, repeat(key))

        if len(distinct) == 1:
            yield key, values, times
        else:
            yield key, list(compress(values, marks())), lambda: compress(times(), marks())
