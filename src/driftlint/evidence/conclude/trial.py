"""Tests a reason against the accepted requests, before any advice rests on it."""

import json
import math
import re
from bisect import bisect_right
from collections import Counter
from difflib import SequenceMatcher
from typing import NamedTuple

from driftlint.core.bounds import BOUNDS, Side
from driftlint.core.condition import Condition, When
from driftlint.core.field_path import Every, FieldPath
from driftlint.core.names import folded
from driftlint.core.values import UNSTATED, Json, json_type, value_key
from driftlint.evidence.attribution.reason import Reason
from driftlint.evidence.collect.counters import Occurrences
from driftlint.evidence.collect.outline import FRACTION, Place, tensor_mark
from driftlint.evidence.collect.redaction import HIDDEN, KeptValue
from driftlint.evidence.conclude.conditions import concentration, separating_condition
from driftlint.evidence.conclude.contrast import MAX_CHANCE, FieldKnowledge
from driftlint.evidence.conclude.observations import is_change_over_time
from driftlint.evidence.conclude.sampled import (
    Predicate,
    SampleIndex,
    bits,
    chance_of_all,
    is_shown,
)

_ENDED_CHANCE = 0.02
_ALIKE_NAMES = 0.6
_SEVERAL_SUCCESSES = 5
# Unlike a tenant or a version, which may be the client's.
_OF_A_SERVER = re.compile(
    "pod|host|instance|container|replica|node|deployment|revision|stream", re.IGNORECASE
)


class Trial(NamedTuple):
    """What the accepted requests say of one reason for failures."""

    is_tested: bool = False  # there were some to compare with
    alike: Occurrences | None = None  # those that have the fault too
    when: When = ()  # what the failures have, and none of those
    otherwise: When = ()  # what those have instead, if they agree
    has_flipped: bool = False  # they all came before the failures
    has_ended: bool = False
    refutes_list: bool = False  # they hold a value that the error's list of choices lacks
    sent_as: str | None = None  # the key that the failures have in place of a missing one
    meant: str | None = None  # the key that they have under another spelling
    is_wrapper: bool = False  # the key holds fields that accepted requests have beside it

    @property
    def is_contradicted(self) -> bool:
        """Whether like requests succeed, and neither a condition nor the time tells them apart."""
        return bool(self.alike) and not (self.when or self.has_flipped or self.has_ended)


def try_reason(
    reason: Reason,
    kept: KeptValue,
    sizes: Occurrences,
    seen: Occurrences,
    failed: SampleIndex,
    accepted: SampleIndex,
    knowledge: FieldKnowledge,
) -> Trial:
    """Return what a sample of accepted requests says of the failures that have one reason."""
    place, predicate = (reason.site.part, reason.site.path), _predicate(reason, kept, sizes)
    if reason.kind == "absence" and (zero := knowledge.zero(place)) is not UNSTATED:
        predicate = _holding_zero(place, zero)
    trial = Trial(
        is_tested=bool(accepted.logging(place[0])),
        refutes_list=_refutes_list(reason, place, accepted),
        sent_as=_sent_as(place, failed, accepted, knowledge) if reason.kind == "absence" else None,
        meant=_meant(reason, kept, accepted),
        is_wrapper=reason.kind in ("other", "extra")
        and _is_wrapper(predicate.place if predicate else place, failed, accepted),
    )
    alike = accepted.matching(predicate) if predicate else 0
    alike &= accepted.all if reason.is_tensor else accepted.meeting(reason.when)
    if not (alike or trial.is_tested):
        return trial._replace(when=_by_replica(seen, failed, accepted))
    if not alike:
        return trial._replace(when=_by_content_type(reason, failed, accepted))
    like = accepted.seen(alike)
    condition = separating_condition(failed, failed.all, accepted, alike, place)
    if not condition and seen.is_timed and like.first < seen.first:
        recent = alike & accepted.between(seen.first, math.inf)
        condition = separating_condition(failed, failed.all, accepted, recent, place)
    is_on_replica = condition is not None and condition.place[0] == "log"
    # It has not ended while the replica that failed is still there.
    is_still_there = (
        is_on_replica
        and condition
        and accepted.matching(condition) & accepted.between(seen.last + 1, math.inf)
    )
    may_end = not condition or (is_on_replica and not is_still_there)
    return trial._replace(
        alike=like,
        when=(condition.condition,) if condition else (),
        otherwise=_otherwise(condition, accepted, alike) if condition else (),
        has_flipped=is_change_over_time(like.count, like.last, seen),
        has_ended=may_end and has_ended(seen, failed, accepted, alike),
    )


def has_ended(seen: Occurrences, failed: SampleIndex, accepted: SampleIndex, alike: int) -> bool:
    """Whether so many like requests came after the last failure that chance seldom gives it."""
    if not seen.is_timed:
        return False
    since = [accepted.requests[at] for at in bits(alike & accepted.between(seen.first, math.inf))]
    later = sum(each.count if each.first > seen.last else each.last > seen.last for each in since)
    successes = sum(each.count for each in since if each.first <= each.last)
    # A sample of each may stand for different shares of the log, so the smaller count is safe.
    failures = min(seen.count, max(failed.attempts(failed.all), 1))
    if later < 2 or failures < 2 or chance_of_all(later, successes, failures) > _ENDED_CHANCE:
        return False
    # Failures that have paused for about as long before may come back again.
    return later > 2 * max(pauses(failed, accepted, alike), default=0)


def pauses(failed: SampleIndex, accepted: SampleIndex, alike: int) -> list[int]:
    """Return the length of each run of successes between failures that chance would not give."""
    spans = [(e.first, e.last, e.count) for e in failed.requests if e.first <= e.last]
    # When a request was sent between its first and its last time is not known.
    retried = [(first, last) for first, last, count in spans if count > 2]
    moments = sorted({moment for first, last, _ in spans for moment in (first, last)})
    times = [accepted.requests[at].first for at in bits(alike)]
    runs = Counter(
        bisect_right(moments, at) for at in times if moments and moments[0] < at < moments[-1]
    )
    # The first and the last failure only set the period.
    return [
        length
        for at, length in runs.items()
        if chance_of_all(length, runs.total(), len(moments) - 2) * len(moments) <= MAX_CHANCE
        and not any(first <= moments[at - 1] < last for first, last in retried)
    ]


def _predicate(reason: Reason, kept: KeptValue, sizes: Occurrences) -> Predicate | None:
    """Return the test that a request with this fault passes, if an outline can tell."""
    part, path = place = reason.site.part, reason.site.path
    if reason.trait:
        return Predicate(place, "holds", (reason.trait.name,))
    if reason.is_tensor:
        is_of_value = reason.kind == "value" and not reason.when
        return Predicate(place, "holds", (kept if is_of_value else tensor_mark(reason),))
    if reason.unit or not path:
        return None if reason.kind != "extra" or not kept else _key_at(place, kept)
    match reason.kind:
        case "value" if kept:
            return Predicate(place, "holds", (kept,))
        case "absence":
            return Predicate(place, "absent")
        case "null":
            return Predicate(place, "holds", ("null",))
        case "extra" if kept:
            return _key_at(place, kept)
        # That a framework converted "3" to 3 says nothing of "12,50".
        case "type" if kept and reason.validity == "valid":
            name = json.loads(kept)
            is_fraction = name == "number" and reason.limit == "integer"
            name = FRACTION if is_fraction else "number" if name == "integer" else name
            return Predicate(place, "holds", (name,))
        case "bound" if reason.keyword in BOUNDS:
            return _beyond(place, reason, sizes)
        case "other" if reason.keyword == "contains":
            items = (part, path.child(Every.ITEM))
            return Predicate(items, "lacks", (reason.limit_json,))
        case "other" if not reason.keyword:
            return Predicate(place, "present")
    return None


def _holding_zero(place: Place, zero: Json) -> Predicate:
    if type(zero) in (list, dict) or zero == "":
        return Predicate(place, "below", (json_type(zero),), 1)
    return Predicate(place, "holds", (value_key(zero),))


def _key_at(place: Place, kept: KeptValue) -> Predicate:
    return Predicate((place[0], place[1].child(json.loads(kept))), "present")


def _beyond(place: Place, reason: Reason, sizes: Occurrences) -> Predicate | None:
    """Return the test for sizes past the server's stated limit, or as far as a refused one."""
    bound, measures = BOUNDS[reason.keyword].at(reason.limit), sizes.measures
    is_upper = bound.side is Side.UPPER
    if reason.validity == "invalid" or not bound.has_limit:
        if not measures:
            return None
        bound = bound._replace(limit=measures[0 if is_upper else -1], is_exclusive=True)
    limit = (
        math.nextafter(bound.limit, -bound.side * math.inf) if bound.is_exclusive else bound.limit
    )
    return Predicate(place, "above" if is_upper else "below", (bound.measure.value,), limit)


def _by_content_type(reason: Reason, failed: SampleIndex, accepted: SampleIndex) -> When:
    """Return the content type as the condition, if the failures have one that no success has."""
    place: Place = "header", FieldPath(("content-type",))
    theirs, ours = accepted.values(place, accepted.all), failed.values(place, failed.all)
    if reason.validity == "invalid" or reason.site.part != "body" or len(ours) != 1 or not theirs:
        return ()
    [(kept, holders)] = ours.items()
    is_apart = holders == failed.all and kept not in (*theirs, HIDDEN) and "json" not in kept
    return (Predicate(place, "holds", (kept,)).condition,) if is_apart else ()


def _by_replica(seen: Occurrences, failed: SampleIndex, accepted: SampleIndex) -> When:
    """Return the replica that has failed from its start, if the same clients succeed on others."""
    replica = concentration(failed, accepted, accepted.all, only_replicas=True)
    if not (replica and _OF_A_SERVER.search(replica.place[1].name)):
        return ()
    there, clients = accepted.matching(replica), {each.client for each in failed.requests} - {""}
    elsewhere = sum(accepted.requests[at].client in clients for at in bits(accepted.all & ~there))
    earlier = accepted.attempts(there & ~accepted.between(seen.first, math.inf))
    is_from_start = chance_of_all(earlier, accepted.attempts(there), seen.count) > MAX_CHANCE
    return (replica.condition,) if is_from_start and elsewhere >= _SEVERAL_SUCCESSES else ()


def _otherwise(condition: Predicate, accepted: SampleIndex, alike: int) -> When:
    place = condition.place
    if condition.test != "holds":
        return (Condition(*place, (), "absent" if condition.test == "present" else "present"),)
    values = accepted.values(place, alike)
    is_whole = values and HIDDEN not in values and not alike & ~accepted.present(place)
    return (Predicate(place, "holds", tuple(sorted(values))).condition,) if is_whole else ()


def _refutes_list(reason: Reason, place: Place, accepted: SampleIndex) -> bool:
    if reason.kind != "value" or reason.validity == "invalid" or type(reason.limit) is not list:
        return False
    held = accepted.values(place, accepted.meeting(reason.when)).keys()
    return not set(filter(is_shown, held)) <= set(map(value_key, reason.limit))


def _sent_as(
    place: Place, failed: SampleIndex, accepted: SampleIndex, knowledge: FieldKnowledge
) -> str | None:
    """Return the unknown key that the failed requests have beside a missing one, if it is clear."""
    part, path = place
    if not path or type(path[-1]) is Every:
        return None
    siblings = [p for p in failed.held if p[0] == part and p[1] and p[1][:-1] == path[:-1]]
    logged = failed.logging(part).bit_count()
    unknown = [
        str(other[1][-1])
        for other in siblings
        if type(other[1][-1]) is str
        and failed.present(other).bit_count() * 2 > logged
        and not (knowledge.is_defined(other) and knowledge.is_defined(place))
        and not accepted.present(other) & accepted.present(place)
        and other != place
    ]
    if alike := _nearest_name(path.name, unknown):
        return alike
    # Where the spec lacks the missing key, its own keys are unusual only if successes lack them.
    unknown = [
        name
        for name in unknown
        if accepted.present(place)
        or not knowledge.is_defined((part, FieldPath((*path[:-1], name))))
    ]
    lacking = (p for p in accepted.held if p[0] == part and p[1] and p[1][:-1] == path[:-1])
    missing = [p for p in lacking if accepted.present(p) == accepted.all and not failed.present(p)]
    is_comparable = accepted.present(place) or knowledge.is_defined(place)
    if len(unknown) != 1 or not is_comparable or len(missing) > 1 or logged < 3:
        return None
    # A key of another type than the missing one is no other name for it.
    other = part, FieldPath((*path[:-1], unknown[0]))
    kinds = ("string", "number", "boolean", "array", "object")
    wanted = [kind for kind in kinds if accepted.holding(place, kind)]
    return unknown[0] if not wanted or failed.holding(other, *wanted) else None


def _is_wrapper(place: Place, failed: SampleIndex, accepted: SampleIndex) -> bool:
    part, path = place
    inside = [inner[-1] for at, inner in failed.held if at == part and inner[:-1] == path and inner]
    beside = [(part, FieldPath((*path[:-1], name))) for name in inside if type(name) is str]
    is_moved = [accepted.present(each) and not failed.present(each) for each in beside]
    return bool(path) and not accepted.present(place) and sum(map(bool, is_moved)) * 2 > len(beside)


def _meant(reason: Reason, kept: KeptValue, accepted: SampleIndex) -> str | None:
    if reason.kind != "extra" or not kept:
        return None
    site, key = reason.site, json.loads(kept)
    names = (p[-1] for part, p in accepted.held if part == site.part and p and p[:-1] == site.path)
    return next(
        (n for n in names if type(n) is str and n != key and folded(n) == folded(key)), None
    )


def _nearest_name(name: str, others: list[str]) -> str | None:
    def likeness(other: str) -> float:
        one, two = folded(name), folded(other)
        is_part = min(len(one), len(two)) > 2 and (one in two or two in one)
        return is_part + SequenceMatcher(None, one, two).ratio()

    best = max(sorted(others), key=likeness, default=None)
    return best if best and likeness(best) >= _ALIKE_NAMES else None
