"""Turns a sample into requests that are independent of each other, so that a retry counts once."""

import marshal
import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain
from statistics import median
from typing import NamedTuple

from driftlint.distribution.columns import (
    LEAST_VALUES,
    Feature,
    FeatureValues,
    cells_in,
    columns_of,
)
from driftlint.distribution.roles import LeftOut, why_left_out
from driftlint.evidence.collect.cells import RequestCells
from driftlint.evidence.collect.input_sample import InputSample, SampledInput

_MOST_COUNTED = 4096
_MOST_BY_CHANCE = 8  # times that one request comes, where most come once

_PERIODS = 8
_MOST_LINES = 10**10  # a greater moment is a time

SameRequests = Sequence[SampledInput]


class Arrivals(NamedTuple):
    """Some attempts of one request that came close together."""

    at: int  # in milliseconds or lines
    width: int
    weight: float
    request: SampledInput


@dataclass(frozen=True)
class SampledColumns:
    """One route's sampled requests in the order of the log, and the values of their features."""

    requests: Sequence[SampledInput]
    columns: dict[Feature, FeatureValues]
    scale: float  # how many requests of the log each stands for

    @cached_property
    def left_out(self) -> dict[Feature, LeftOut]:
        """The features that have no distribution to compare, each with the reason."""
        reasons = {f: why_left_out(f, column, is_log=True) for f, column in self.columns.items()}
        return {feature: reason for feature, reason in reasons.items() if reason}

    @cached_property
    def is_timed(self) -> bool:
        """Whether the requests have times."""
        return _are_timed(self.requests)


def independent(sample: InputSample) -> SampledColumns:
    """Return a sample's requests: once each, unless they recur as coincidences do.

    Retries come in a short time. Probes and storms are few requests that come very often.
    """
    distinct = _laid_out(_in_order(sample.by_hash.values()), 1 / sample.share)
    groups = _same_requests(distinct)
    if all(len(group) == group[0].attempts.buckets.total() == 1 for group in groups):
        return distinct
    attempts = [_attempts(group, distinct.is_timed) for group in groups]
    log_span = _span([each for own in attempts for each in own])
    recurs = [_span(own) > log_span / 10 for own in attempts]
    width = sum(f.part != "response" and f not in distinct.left_out for f in distinct.columns)
    do_most_recur = sum(recurs) > 1 and 5 * sum(recurs) >= len(groups) >= min(width, LEAST_VALUES)
    counted = _without_storms(
        [
            own
            if is_recurring and (do_most_recur or _total(own) <= _MOST_BY_CHANCE)
            else [own[0]._replace(weight=1)]
            for own, is_recurring in zip(attempts, recurs, strict=True)
        ]
    )
    thinning = max(1, _total(counted) / _MOST_COUNTED)
    sampled = _laid_out(
        _in_order(_repeated(counted, thinning, distinct.is_timed)), distinct.scale * thinning
    )
    # Many different requests that all recur may be a load test's, whose rounds add no evidence.
    # Of each request's answers, only the first is known.
    for feature, column in sampled.columns.items():
        if len(groups) >= LEAST_VALUES or feature.part == "response":
            column.independence = min(1, len(groups) / len(sampled.requests))
    return sampled


def _laid_out(requests: Sequence[SampledInput], scale: float) -> SampledColumns:
    return SampledColumns(requests, columns_of(_cells_of(requests)), scale)


def _cells_of(requests: Sequence[SampledInput]) -> Iterator[RequestCells]:
    """Yield each request's values, which its repeats share to save memory."""
    left, held = Counter(each.packed_cells() for each in requests), dict[bytes, RequestCells]()
    for each in requests:
        cells = held.pop(packed := each.packed_cells(), None) or cells_in(each)
        left[packed] -= 1
        if left[packed]:
            held[packed] = cells
        yield cells


def _same_requests(sampled: SampledColumns) -> list[SameRequests]:
    """Group one client's requests that differ only as retries do: in id, time or replica."""
    inputs = [feature for feature in sampled.columns if feature.part != "response"]
    ignored = {f[:3] for f in inputs if sampled.left_out.get(f.whole) in ("id", "time")}
    has_labels = any(key != "client" for each in sampled.requests for key, _ in each.labels)
    if all(feature[:3] in ignored for feature in inputs) or not (ignored or has_labels):
        return [[each] for each in sampled.requests]
    groups = defaultdict(list)
    for request in sampled.requests:
        kept = [
            entry
            for values in cells_in(request)[:3]
            for entry in values.items()
            if entry[0][0] != "response" and entry[0] not in ignored
        ]
        groups[marshal.dumps((dict(request.labels).get("client"), kept), 2)].append(request)
    return list(groups.values())


def _attempts(group: SameRequests, is_timed: bool) -> list[Arrivals]:
    """Return when a group's requests came, in order. A stray record without a time is left out."""
    found = [
        Arrivals(at, each.attempts.width, count, each)
        for each in group
        for at, count in each.attempts.buckets.items()
    ]
    placed = [each for each in found if (each.at > _MOST_LINES) == is_timed]
    return sorted(placed or found[:1], key=lambda each: each.at)


def _span(arrivals: Sequence[Arrivals]) -> int:
    moments = sorted(each.at for each in arrivals)
    kind = moments[len(moments) // 2] > _MOST_LINES
    moments = [at for at in moments if (at > _MOST_LINES) == kind]
    return moments[-1] - moments[0]


def _total(arrivals: Iterable[Arrivals]) -> float:
    return sum(each.weight for each in arrivals)


def _without_storms(requests: list[list[Arrivals]]) -> list[Arrivals]:
    """Cut a common request back to its usual rate where, for a while, it outnumbers all others."""
    total = _total(chain(*requests))
    for own in (each for each in requests if _total(each) > max(total / 10, _MOST_BY_CHANCE)):
        others = sorted((e for each in requests if each is not own for e in each), key=_middle)
        if not others:
            continue
        # Each period has as many of the other requests.
        sums = list(accumulate(each.weight for each in others))
        ends = [others[bisect_left(sums, n * sums[-1] / _PERIODS)] for n in range(1, _PERIODS)]
        periods = [bisect_left(ends, _middle(each), key=_middle) for each in own]
        counts = [
            _total(e for e, p in zip(own, periods, strict=True) if p == n) for n in range(_PERIODS)
        ]
        usual = median(counts)
        own[:] = (
            each._replace(weight=each.weight * max(usual, 0.5) / counts[period])
            if counts[period] > max(5 * (usual + 1), sums[-1] / _PERIODS)
            else each
            for each, period in zip(own, periods, strict=True)
        )
    return list(chain(*requests))


def _middle(arrivals: Arrivals) -> float:
    return arrivals.at + arrivals.width / 2


def _repeated(
    arrivals: Iterable[Arrivals], thinning: float, is_timed: bool
) -> Iterator[SampledInput]:
    """Yield each request as often as it came, at about the time or the line of each attempt."""
    owed = 0.5
    for start, width, weight, request in arrivals:
        count, owed = divmod(owed + weight / thinning, 1)
        file, first_line = request.example
        for at in (start + n * width // int(count) for n in range(int(count))):
            if is_timed:
                yield replace(request, first=max(at / 1000, request.first))
            else:
                yield replace(
                    request,
                    example=(file, max(at, first_line)) if at < _MOST_LINES else request.example,
                )


def _in_order(requests: Iterable[SampledInput]) -> list[SampledInput]:
    by_line = sorted(requests, key=lambda each: each.example)
    return sorted(by_line, key=lambda each: each.first) if _are_timed(by_line) else by_line


def _are_timed(requests: Sequence[SampledInput]) -> bool:
    return sum(each.first < math.inf for each in requests) > 0.9 * len(requests)
