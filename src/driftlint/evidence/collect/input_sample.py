"""A bounded sample of what accepted requests held, which is the same under any sharding."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from driftlint.core.exchange import Exchange, LogLabels
from driftlint.core.privacy import may_keep
from driftlint.core.values import JSON_TYPES
from driftlint.evidence.collect.counters import Timeline, merged
from driftlint.evidence.collect.packing import compressed, decompressed, packed, unpacked
from driftlint.evidence.collect.redaction import Redaction
from driftlint.evidence.collect.samples import LARGEST_DEFERRED, NO_CEILING

# In requests. `triage` always samples, and looks only for plain breaks.
SAMPLE_TO_CHECK, SAMPLE_TO_TRIAGE = 4096, 1024
_LEAST_COST = 600  # bytes; a larger request takes the room of several
_LARGEST_DEFERRED_RESPONSE = 1024
_MOST_BUCKETS = 32
_MODEL_IN_PATH = re.compile(r"/(?:models?|endpoints|deployments|predictions)/([^/:?]+)")


class SampledRoute(NamedTuple):
    """An operation, and the model that the path names, as each model has inputs of its own."""

    operation: str
    model: str = ""


@dataclass(slots=True)
class SampledInput:
    """One distinct request, with all its attempts."""

    cells: bytes | Callable[[], bytes]  # packed `RequestCells`
    cost: int
    labels: LogLabels  # its client among them
    example: tuple[str, int]
    # When the attempts came: in milliseconds or, without a time, by line.
    attempts: Timeline = field(default_factory=partial(Timeline, most=_MOST_BUCKETS))
    first: float = math.inf

    def packed_cells(self) -> bytes:
        """Return the values, which are taken from the request on first use."""
        if callable(self.cells):
            self.cells = self.cells()
        return self.cells

    def plain_cells(self) -> tuple[Any, ...]:
        """Return the members of its `RequestCells`."""
        return tuple(decompressed(self.packed_cells()))

    def merge(self, other: "SampledInput") -> None:
        """Add further attempts. The answer that counts is the first in the log."""
        self.attempts.merge(other.attempts)
        self.first = min(self.first, other.first)
        if other.example < self.example:
            self.example, self.cells = other.example, other.cells


@dataclass(slots=True)
class InputSample:
    """The distinct requests with the smallest hashes, as many as fit a budget of bytes."""

    by_hash: dict[int, SampledInput] = field(default_factory=dict)
    ceiling: int = NO_CEILING  # no greater hash can be among them
    cost: int = 0
    budget: int = 0

    @property
    def share(self) -> float:
        """The share of all distinct requests that are in the sample."""
        return self.ceiling / NO_CEILING

    def add(
        self, key: int, content: bytes, exchange: Exchange, redaction: Redaction, size: int
    ) -> None:
        """Count an accepted request, in a sample that has room for `size` small ones."""
        self.budget = size * _LEAST_COST
        if key > self.ceiling:
            return
        origin, known = (exchange.file, exchange.line), self.by_hash.get(key)
        if known is None:
            labels = (*exchange.labels, ("client", exchange.client))
            known = self.by_hash[key] = SampledInput(
                _deferred(exchange, content),
                max(_LEAST_COST, min(len(content), LARGEST_DEFERRED)),
                tuple((name, redaction.client(value)) for name, value in labels if value),
                origin,
            )
            self.cost += known.cost
        elif origin < known.example:
            known.example, known.cells = origin, _deferred(exchange, content)
        if (time := exchange.time) is None:
            known.attempts.add_at(exchange.line)
        else:
            known.attempts.add_at(int(time * 1000))
            known.first = min(known.first, time)
        if self.cost > 1.25 * self.budget:
            self.trim()

    def merge(self, other: "InputSample") -> None:
        """Add another sample's requests to this one."""
        self.ceiling, self.budget = min(self.ceiling, other.ceiling), max(self.budget, other.budget)
        for key, request in other.by_hash.items():
            if key in self.by_hash:
                self.by_hash[key].merge(request)
            else:
                attempts = merged([request.attempts], Timeline(most=_MOST_BUCKETS))
                self.by_hash[key] = replace(request, attempts=attempts)
        self.trim()

    def trim(self) -> None:
        """Drop the requests with the greatest hashes, until the rest fit the budget."""
        kept, self.cost = {}, 0
        for key in sorted(self.by_hash):
            request = self.by_hash[key]
            if key > self.ceiling or self.cost + request.cost > self.budget:
                self.ceiling = min(self.ceiling, key - 1)
                break
            kept[key] = request
            self.cost += request.cost
        self.by_hash = kept


def model_in(target: str | None) -> str:
    """Return the name of the model that a path asks for, if it has one that may be kept."""
    named = _MODEL_IN_PATH.search((target or "").partition("?")[0])
    return named[1] if named and may_keep(named[1]) else ""


def _deferred(exchange: Exchange, data: bytes) -> bytes | Callable[[], bytes]:
    """Return a request's packed cells, or a function for them, as most are dropped again."""
    response = exchange.response
    answer = packed(response if type(response) in JSON_TYPES else None)
    is_large = len(data) > LARGEST_DEFERRED or len(answer) > _LARGEST_DEFERRED_RESPONSE
    if is_large or type(exchange.request) not in (dict, list):
        return _packed(exchange)
    target = exchange.target
    return lambda: _packed(
        Exchange("", 0, None, target, None, unpacked(data)[-1], unpacked(answer))
    )


def _packed(exchange: Exchange) -> bytes:
    from driftlint.evidence.collect.cells import cells_of

    return compressed(tuple(cells_of(exchange)))
