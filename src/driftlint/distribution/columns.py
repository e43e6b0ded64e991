"""Lays out sampled requests as one column of values for each feature."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, TypeVar, cast

from driftlint.core.field_path import Every, FieldPath
from driftlint.core.places import Part
from driftlint.core.privacy import SEVERAL_REQUESTS
from driftlint.core.values import Json
from driftlint.evidence.collect.cells import (
    Cell,
    CellPlace,
    RequestCells,
    digest_of,
    evenly,
    is_free_text,
)
from driftlint.evidence.collect.input_sample import SampledInput

LEAST_VALUES, LEAST_REQUESTS = 50, 10
_NEARLY_ALL = 0.9
_MOST_FIELDS = 512
_MOST_POOLED = 16  # of one request's list
# A table may hold as a 32-bit float what a request spells in decimal.
_TOLERANCE = 2e-7

Padded = TypeVar("Padded")


class Feature(NamedTuple):
    """A field, a named tensor or column in it, or one position of a vector."""

    part: Part
    path: FieldPath
    name: str = ""
    position: int | None = None

    def __str__(self) -> str:
        whole = self.name or str(self.path)
        return whole if self.position is None else f"{whole.removesuffix('[]')}[{self.position}]"

    @property
    def own_name(self) -> str:
        """The name without the path that leads to it."""
        return self.name or self.path.name

    @property
    def whole(self) -> "Feature":
        """The vector that it is a position of, or else itself."""
        return self._replace(position=None)


@dataclass
class FeatureValues:
    """The values of one feature in the order of the log, with None for each that is missing."""

    values: list[Cell] = field(default_factory=list)
    owners: list[int] = field(default_factory=list)  # the position of each value's request
    independence: float = 1  # the share of the requests that are independent of each other

    def add(self, owner: int, values: Sequence[Cell]) -> None:
        """Append one request's values."""
        self.values += values
        self.owners += [owner] * len(values)

    def of(self, owners: Collection[int]) -> "FeatureValues":
        """Return the values of some of the requests."""
        kept = [n for n, owner in enumerate(self.owners) if owner in owners]
        values, positions = [self.values[n] for n in kept], [self.owners[n] for n in kept]
        return FeatureValues(values, positions, self.independence)

    @cached_property
    def counts(self) -> Counter[Cell]:
        """How often each value is there, the missing ones aside."""
        counts = Counter(self.values)
        del counts[None]
        return counts

    @cached_property
    def present(self) -> int:
        """The number of values that are not missing."""
        return self.counts.total()

    @cached_property
    def numbers(self) -> list[float]:
        """The numbers and booleans, in order of size."""
        return sorted([value for value in self.values if isinstance(value, float | int)])

    @cached_property
    def categories(self) -> Counter[bytes]:
        """How often each value is there, by its digest."""
        counts = Counter[bytes]()
        for value, count in self.counts.items():
            counts[category_of(value)] += count
        return counts

    @cached_property
    def spellings(self) -> dict[bytes, Cell]:
        """The values that are there often enough to be named, by their digests."""
        return {
            category_of(value): value for value, n in self.counts.items() if n >= SEVERAL_REQUESTS
        }

    @cached_property
    def requests(self) -> float:
        """The number of independent requests. The rows of one batch count once."""
        return len(set(self.owners)) * self.independence

    @property
    def requests_present(self) -> float:
        """The number of independent requests with a value that is not missing."""
        return min(self.requests, self.present * self.independence)

    @property
    def missing(self) -> float:
        """The share of the values that are missing."""
        return 1 - self.present / len(self.values) if self.values else 0

    @property
    def is_numeric(self) -> bool:
        """Whether nearly all the values that are there are numbers."""
        return len(self.numbers) >= _NEARLY_ALL * self.present > 0

    @property
    def is_enough(self) -> bool:
        """Whether there are enough values to compare."""
        return len(self.values) >= LEAST_VALUES and self.requests >= LEAST_REQUESTS


def category_of(value: Cell) -> bytes:
    """Return the digest by which a value is known as a category."""
    if isinstance(value, bytes):
        return digest_of("") if is_free_text(value) else value
    return digest_of(f"{value:.15g}" if isinstance(value, float | int) else value or "")


def count_below(numbers: Sequence[float], limit: float) -> int:
    """Return how many of some sorted numbers are less than a limit."""
    return bisect_left(numbers, limit - abs(limit) * _TOLERANCE)


def count_up_to(numbers: Sequence[float], limit: float) -> int:
    """Return how many of some sorted numbers are no more than a limit."""
    return bisect_right(numbers, limit + abs(limit) * _TOLERANCE)


def count_outside(numbers: Sequence[float], low: float, high: float) -> int:
    """Return how many of some sorted numbers are outside a range."""
    return count_below(numbers, low) + len(numbers) - count_up_to(numbers, high)


def cells_in(request: SampledInput) -> RequestCells:
    """Return the values of a sampled request."""
    return RequestCells._make(request.plain_cells())


def columns_of(requests: Iterable[RequestCells]) -> dict[Feature, FeatureValues]:
    """Return the values of each feature. A vector of fixed length also has one a position."""
    scalars: dict[CellPlace, dict[int, list[Cell]]] = defaultdict(dict)
    pooled: dict[CellPlace, dict[int, list[Cell]]] = defaultdict(dict)
    vectors: dict[CellPlace, dict[int, list[list[Cell]]]] = defaultdict(dict)
    rows: dict[CellPlace, dict[int, int]] = defaultdict(dict)
    by_kind: tuple[dict[CellPlace, dict[int, Json]], ...] = (scalars, vectors, pooled, rows)
    count = 0
    for count, cells in enumerate(requests, 1):
        for into, own in zip(by_kind, cells, strict=True):
            for place, values in cast(dict[CellPlace, Json], own).items():
                into[place][count - 1] = values
    for each in by_kind[:3]:
        _keep_common(each, count)
    columns = {}
    for place, by_owner in scalars.items():
        column = columns[_feature(place)] = FeatureValues()
        for owner, size in _row_counts(place, by_owner, rows).items():
            values = by_owner.get(owner, [])
            column.add(owner, values if len(values) >= size else _padded(values, size, None))
    for place, by_vector_owner in vectors.items():
        counts = _row_counts((place[0], place[1][:-1], place[2]), by_vector_owner, rows)
        for position, column in enumerate(_positions(by_vector_owner, counts)):
            columns[_feature(place, position)] = column
        for owner, own in by_vector_owner.items():
            pooled[place][owner] = [*evenly([each for row in own for each in row], _MOST_POOLED)]
    for place, by_owner in pooled.items():
        column = columns[_feature(place)] = FeatureValues()
        for owner in sorted(by_owner):
            column.add(owner, by_owner[owner])
    return dict(sorted(columns.items(), key=lambda entry: _order(entry[0])))


def _keep_common(places: dict[CellPlace, dict[int, Json]], requests: int) -> None:
    """Drop the keys that few requests have. They may be a map's, and so endless or private."""
    least = min(requests, max(SEVERAL_REQUESTS, requests / 50))
    for rank, place in enumerate(sorted(places, key=lambda each: -len(places[each]))):
        if rank >= _MOST_FIELDS or len(places[place]) < least:
            del places[place]


def _row_counts(
    place: CellPlace, owners: Iterable[int], rows: dict[CellPlace, dict[int, int]]
) -> dict[int, int]:
    """Return, by request, the number of rows that could have had a value at a place."""
    part, path, name = place
    end = max((n + 1 for n, step in enumerate(path) if step == Every.ITEM), default=0)
    return ({} if name else rows.get((part, path[:end], ""))) or dict.fromkeys(owners, 0)


def _positions(
    vectors: dict[int, list[list[Cell]]], counts: dict[int, int]
) -> Iterable[FeatureValues]:
    widths = Counter(len(vector) for own in vectors.values() for vector in own)
    [(width, count)] = widths.most_common(1)
    if count < _NEARLY_ALL * widths.total():
        return ()
    absent: list[Cell] = [None] * width
    owned = [
        (owner, vector)
        for owner, rows in counts.items()
        for vector in _padded(vectors.get(owner, []), rows, absent)
        if len(vector) == width
    ]
    shared = FeatureValues(owners=[owner for owner, _ in owned])
    columns = zip(*(vector for _, vector in owned), strict=True)
    return (replace(shared, values=list(values)) for values in columns)


def _padded(values: list[Padded], count: int, filler: Padded) -> list[Padded]:
    return values + [filler] * (count - len(values))


def _feature(place: CellPlace, position: int | None = None) -> Feature:
    return Feature(place[0], FieldPath.of(place[1]), place[2], position)


def _order(feature: Feature) -> tuple[object, ...]:
    return *feature[:3], -1 if feature.position is None else feature.position
