"""Finds what sets failures apart when no field does: their route, sender, timing or history."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cached_property, reduce
from itertools import chain, islice, pairwise
from operator import or_
from statistics import median
from typing import NamedTuple

from driftlint.core.condition import When
from driftlint.core.privacy import SEVERAL_REQUESTS
from driftlint.core.source import Source
from driftlint.evidence.collect.counters import Occurrences
from driftlint.evidence.collect.outline import Place
from driftlint.evidence.collect.redaction import HIDDEN
from driftlint.evidence.collect.samples import SampledRequest
from driftlint.evidence.conclude.contrast import MAX_CHANCE, Contrast
from driftlint.evidence.conclude.diagnosis import Diagnosis
from driftlint.evidence.conclude.observations import Observations, is_change_over_time
from driftlint.evidence.conclude.outages import MIN_FAILURES
from driftlint.evidence.conclude.sampled import (
    KINDS,
    Predicate,
    SampleIndex,
    bits,
    chance_of_all,
    seen_in,
)
from driftlint.evidence.conclude.unlisted import unlisted_successes
from driftlint.validate.outcome import Outcome

_NEARLY_ALL = 0.9
_FEW = 0.1
_FEWEST = 3
_FAR = 4  # times as large, or as long, as what it is compared with
_LEAST_IDLE_S = 30
_MOST_CLIENTS = 3
_MOST_ROUTES = 16


class DeadRoute(NamedTuple):
    """An operation to which no request succeeded."""

    working: str  # the most similar one that has successes, if any has
    has_like_bodies: bool  # those have the same keys as the failures


class OwnClients(NamedTuple):
    """The failures come from clients that have no success."""

    successes: int  # of other clients, that they were compared with


class Repeats(NamedTuple):
    """The failures repeat accepted requests, or only their value of an id."""

    place: Place | None  # of the id
    first: Source  # the accepted request that the earliest of them repeats


class SameSucceeds(NamedTuple):
    """Requests that fail are accepted later, unchanged."""

    failures: int
    among: int


class Crowding(NamedTuple):
    """The failures arrive close to other requests, and few successes do."""

    within_s: float
    failures: int
    successes: int
    all_successes: int


class AfterIdle(NamedTuple):
    """The failures begin after a pause in the traffic, which few successes follow."""

    least_s: float
    times: int


class Trigger(NamedTuple):
    """The request with which each spell of failures begins has something that no other has."""

    predicate: Predicate
    at: Source
    spells: int


class Aftermath(NamedTuple):
    """Each spell of an outage directly follows requests that fail in another way."""

    at: Source  # the first of those
    spells: int


Circumstance = (
    DeadRoute | OwnClients | Repeats | SameSucceeds | Crowding | AfterIdle | Trigger | Aftermath
)


class FailureContext:
    """The failures of one cause that blames no field, among the other requests of the log."""

    def __init__(
        self,
        operation: str,
        failed: SampleIndex,
        seen: Occurrences,
        observed: Observations,
        diagnosis: Diagnosis,
    ) -> None:
        self._operation, self._failed, self._seen = operation, failed, seen
        self._observed, self._diagnosis = observed, diagnosis
        self._tally, self._accepted = observed.tally, observed.accepted(operation)

    def circumstance(self, outcome: Outcome, *, is_outage: bool) -> Circumstance | None:
        """Return the first thing that sets the failures apart, in the order of what it tells."""
        if is_outage:
            origin = self._trigger() or (self._aftermath() if outcome == "overload" else None)
            return origin or self._after_idle() or self._crowding()
        if self.last_success(()) is not None:
            return self._trigger()
        return (
            self._dead_route()
            or self._repeated_id()
            or self._repeated_request()
            or self._own_clients()
            or (None if outcome == "rejected" else self._after_idle() or self._crowding())
            or self._same_succeeds()
        )

    def last_success(self, when: When) -> float | None:
        """Return when requests under some conditions last worked, if none has since."""
        successes = self._tally.successes.get(self._operation)
        if not successes or self._seen.count < MIN_FAILURES:
            return None
        before = self._accepted.seen(self._accepted.meeting(when))
        last = before.last if when else max(successes.timeline.buckets, default=-math.inf)
        return last if is_change_over_time(before.count, last, self._seen) else None

    def _dead_route(self) -> DeadRoute | None:
        tally, own = self._tally, self._operation
        has_worked = tally.count("accepted", own) or unlisted_successes(tally, own)
        if has_worked or not (own and tally.logs_successes) or self._seen.count < _FEWEST:
            return None
        keys = _top_keys(self._failed)
        others = (name for name, _ in tally.successes.ranked() if not name.startswith("GET "))
        nearest = sorted(others, key=lambda name: -SequenceMatcher(None, own, name).ratio())
        alike = (
            name
            for name in islice(nearest, _MOST_ROUTES if keys else 0)
            if _top_keys(self._observed.accepted(name)) == keys
        )
        working = next(alike, "")
        return DeadRoute(working or next(iter(nearest), ""), bool(working))

    def _own_clients(self) -> OwnClients | None:
        failed, accepted = self._failed.requests, self._accepted.requests
        clients = {each.client for each in failed}
        others = {each.client for each in accepted}
        if "" in clients | others or len(clients) > _MOST_CLIENTS or clients & others:
            return None
        meanwhile = self._accepted.between(self._seen.first, self._seen.last).bit_count()
        chance = chance_of_all(len(failed), len(failed), meanwhile)
        choices = math.comb(len(clients | others), len(clients))
        return OwnClients(len(accepted)) if chance * choices <= MAX_CHANCE else None

    def _repeated_id(self) -> Repeats | None:
        failed, accepted = self._failed, self._accepted
        if len(failed.requests) < MIN_FAILURES:
            return None
        places = (place for place in failed.held if place[0] in ("path", "body", "query"))
        found = []
        for place in sorted(places):
            known = accepted.values(place, accepted.all)
            holders = accepted.present(place).bit_count()
            if HIDDEN in known or not _NEARLY_ALL * holders <= len(known) <= holders:
                continue
            pairs = [
                (failed.requests[at], accepted.requests[next(bits(known[kept]))])
                for kept, mask in failed.values(place, failed.all).items()
                if kept in known
                for at in bits(mask)
            ]
            if first := _first_repeated(pairs, len(failed.requests)):
                found.append(Repeats(place, first))
        # Where several fields repeat, so does the request, unless one of them is its address.
        is_one = len(found) == 1 or sum(e.place is not None and e.place[0] == "path" for e in found)
        if not is_one:
            return found[0]._replace(place=None) if found else None
        return min(found, key=lambda each: each.place is not None and each.place[0] != "path")

    def _repeated_request(self) -> Repeats | None:
        requests = self._accepted.requests
        is_rare = sum(each.count > 1 for each in requests) <= _FEW * len(requests)
        first = _first_repeated(*self._twins) if is_rare else None
        return Repeats(None, first) if first else None

    def _same_succeeds(self) -> SameSucceeds | None:
        twins, among = self._twins
        later = sum(success.last > failure.first for failure, success in twins)
        return SameSucceeds(later, among) if later >= max(_FEWEST, among / _FAR) else None

    @cached_property
    def _twins(self) -> tuple[list[tuple[SampledRequest, SampledRequest]], int]:
        """Each failure with the same request as accepted, and how many could have had one."""
        if not (successes := self._tally.successes.get(self._operation)):
            return [], 0
        own, sample = set(map(id, self._failed.requests)), successes.sample
        comparable = [
            (request, sample.by_hash.get(key))
            for _, each in self._tally.failure_samples.ranked()
            for key, request in each.by_hash.items()
            if id(request) in own and key <= sample.ceiling
        ]
        return [(request, twin) for request, twin in comparable if twin], len(comparable)

    @cached_property
    def _times(self) -> tuple[list[float], list[float]] | None:
        """When the failures and the successes came, if the samples hold nearly all of them."""
        ours, theirs = (
            [each.first for each in index.requests if each.first <= each.last]
            for index in (self._failed, self._accepted)
        )
        accepted = self._tally.count("accepted", self._operation)
        has_ours = len(ours) >= max(_FEWEST, _NEARLY_ALL * self._seen.count)
        has_theirs = len(theirs) >= max(MIN_FAILURES, _NEARLY_ALL * accepted)
        return (ours, theirs) if has_ours and has_theirs else None

    def _after_idle(self) -> AfterIdle | None:
        if not self._times:
            return None
        ours, theirs = self._times
        ordered = sorted([*((at, True) for at in ours), *((at, False) for at in theirs)])
        pauses: dict[bool, list[float]] = {True: [], False: []}  # after a success, by what follows
        for (before, had_failed), (at, has_failed) in pairwise(ordered):
            pauses[has_failed] += [] if had_failed else [at - before]
        if len(pauses[True]) < _FEWEST or not pauses[False]:
            return None
        least, times = min(pauses[True]), len(pauses[True])
        as_long = sum(pause >= least for pause in pauses[False])
        chance = chance_of_all(times, times + as_long, len(pauses[False]) - as_long)
        is_found = least > _FAR * median(pauses[False]) and chance <= MAX_CHANCE
        return AfterIdle(least, times) if is_found and least >= _LEAST_IDLE_S else None

    def _crowding(self) -> Crowding | None:
        if not self._times or len(self._times[0]) < MIN_FAILURES:
            return None
        ours, theirs = self._times
        times = sorted(ours + theirs)
        failed_gaps, gaps = (sorted(_gap(times, at) for at in each) for each in (ours, theirs))
        within = failed_gaps[math.ceil(_NEARLY_ALL * len(ours)) - 1]
        failures, successes = (sum(gap <= within for gap in each) for each in (failed_gaps, gaps))
        # Requests that arrive together are no independent trials, so a pair counts once.
        chance = chance_of_all(failures // 2, failures // 2 + successes, len(gaps) - successes)
        is_apart = 3 * successes <= len(gaps) and _FAR * within < median(gaps)
        is_found = is_apart and chance <= MAX_CHANCE
        return Crowding(within, failures, successes, len(gaps)) if is_found else None

    def _aftermath(self) -> Aftermath | None:
        if not self._times:
            return None
        ours, theirs = self._times
        crashes = [e for e in self._diagnosis.sampled_crashes(self._operation) if e.first <= e.last]
        successes = [-math.inf, *sorted(theirs)]
        # A spell is known by the last success before it.
        starts = {
            successes[bisect_left(successes, at) - 1]: at for at in sorted(ours, reverse=True)
        }
        runs = [[e for e in crashes if after < e.first <= at] for after, at in starts.items()]
        before = list(chain(*runs))
        if not all(runs) or chance_of_all(len(before), len(crashes), len(theirs)) > MAX_CHANCE:
            return None
        return Aftermath(seen_in(before).at, len(runs))

    def _trigger(self) -> Trigger | None:
        operation, accepted = self._operation, self._accepted
        failures = self._diagnosis.sampled_failures(operation)
        openers, is_in_a_spell = [], False
        for since, until in self._diagnosis.spells(operation):
            inside = [each for each in failures if since <= each.first < until]
            if inside and since > -math.inf:
                openers.append(min(inside, key=lambda each: (each.first, each.example)))
                is_in_a_spell |= since <= self._seen.last and self._seen.first < until
        if not is_in_a_spell:
            return None
        others = SampleIndex(each for each in failures if all(each is not o for o in openers))
        first = SampleIndex(openers)
        contrast = Contrast(first, accepted, self._diagnosis.knowledge(operation))
        for predicate in contrast.shared():
            is_own = others.matching(predicate).bit_count() <= _FEW * len(others.requests)
            holders = accepted.present(predicate.place).bit_count() + len(openers)
            is_public = holders >= SEVERAL_REQUESTS  # a rare key may be a map's
            if is_own and is_public and (odd := _as_oddity(predicate, first, accepted)):
                return Trigger(odd, seen_in(openers).at, len(openers))
        return None


def _as_oddity(
    predicate: Predicate, holders: SampleIndex, accepted: SampleIndex
) -> Predicate | None:
    """Return a predicate if a few requests would seldom meet it by chance, as they would an id."""
    if len(accepted.requests) * _FEW < 2:
        return None
    if predicate.is_of_size:
        if predicate.test == "below":
            below = predicate._replace(limit=0 if predicate.names == ("number",) else 1)
            is_odd = predicate.limit >= below.limit and holders.matching(below) == holders.all
            return below if is_odd else None
        far = predicate._replace(limit=_FAR * max(predicate.limit, 1))
        is_odd = predicate.test == "other size" or holders.matching(far) == holders.all
        return predicate if is_odd else None
    if predicate.test == "lacks" or (predicate.test == "holds" and predicate.names[0] not in KINDS):
        return None
    masks = (
        mask for held in accepted.held.values() for name, mask in held.items() if name in KINDS
    )
    unique = reduce(or_, (mask for mask in masks if mask.bit_count() == 1), 0)
    return predicate if 2 * unique.bit_count() <= _FEW * len(accepted.requests) else None


def _first_repeated(
    pairs: Sequence[tuple[SampledRequest, SampledRequest]], failures: int
) -> Source | None:
    """Return the first accepted request of some pairs, if nearly each failure follows its own."""
    earlier = [
        success
        for failure, success in pairs
        if (success.first, success.example) < (failure.first, failure.example)
    ]
    is_found = len(earlier) >= max(MIN_FAILURES, _NEARLY_ALL * failures)
    return seen_in(earlier).at if is_found else None


def _gap(times: list[float], moment: float) -> float:
    """Return the seconds from one of some sorted times to the nearest other one."""
    at = bisect_left(times, moment)
    return min(abs(times[other] - moment) for other in (at - 1, at + 1) if 0 <= other < len(times))


def _top_keys(requests: SampleIndex) -> set[Place]:
    """Return the keys that most of some requests have at the top of their bodies."""
    tops = (place for place in requests.held if place[0] == "body" and len(place[1]) == 1)
    return {top for top in tops if 2 * requests.present(top).bit_count() > len(requests.requests)}
