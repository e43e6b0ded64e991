"""Claims from what the server accepted or sent, although the spec refuses it."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from driftlint.core.bounds import BOUNDS, Measure, measure_of
from driftlint.core.claim import Claim, Confidence, Evidence, Sample, Witness
from driftlint.core.field_path import Every, FieldPath
from driftlint.core.places import Site
from driftlint.core.values import UNSTATED, Json, without
from driftlint.core.wording import counted, listed, moment
from driftlint.evidence.collect.counters import Occurrences, shortest_first
from driftlint.evidence.collect.redaction import HIDDEN, KeptValue
from driftlint.evidence.collect.tally import MAX_VARIANTS
from driftlint.evidence.conclude.causes import Cause
from driftlint.evidence.conclude.disclosure import Disclosure
from driftlint.evidence.conclude.observations import (
    Observations,
    evidence_for,
    is_change_over_time,
    values_of,
)
from driftlint.evidence.conclude.spelling import misspelling_of
from driftlint.validate.violation import Violation, ViolationKind, admitting

_RARE_SHARE = 0.01
_A_DAY_S = 86_400

Shown = tuple[Violation, KeptValue]
_Entry = tuple[tuple[Shown, ...], Occurrences]  # what showed together in some records


class _ClaimKey(NamedTuple):
    """What the violations of one claim share.

    Hidden values get a claim of their own, so that no baseline covers them unseen.
    """

    site: Site
    confidence: Confidence
    violation: Violation
    is_hidden: bool
    is_withheld: bool  # the values are known, for baselines and ignores, and may not be shown


def claims_from_accepted(
    disclosure: Disclosure, causes: Sequence[Cause], witness: Witness
) -> Iterator[Claim]:
    """Yield claims for the violations in accepted requests, and in any response.

    `causes` show whether the server also rejected the like, which affects the confidence.
    """
    observed, tally = disclosure.observed, disclosure.observed.tally
    by_fault: dict[tuple[Site, str], list[Cause]] = defaultdict(list)
    for cause in causes:
        by_fault[cause.reason.site, cause.reason.kind].append(cause)
    # A response that is keyed by another model's labels lacks the promised keys for that reason.
    relabelled = {c.site for c in observed.model_claims if c.values and c.confidence != "possible"}
    for is_error, violations in ((False, tally.violations), (True, tally.error_violations)):
        for (site, kind), variants in sorted(violations.items()):
            holder = site._replace(path=FieldPath(site.path[:-1]))
            is_explained = site.part == "response" and holder in relabelled
            if kind == "absence" and (is_explained or observed.is_missing_from_log(site)):
                continue
            entries = variants.ranked()
            if variants.rest and kind not in ("extra", "unlisted"):
                some_violation = entries[0][0][0][0]
                entries.append((((some_violation, HIDDEN),), variants.rest))
            alike = by_fault[site, kind]
            refused = _refused_alike(site, kind, alike)
            claims = _claims(_capped(entries), disclosure, refused, witness, is_error)
            if not is_error and (site, kind) not in tally.logged_violations:
                claims = map(_as_printed, claims)
            yield from (_with_condition(claim, alike) for claim in claims)


def _as_printed(claim: Claim) -> Claim:
    """Return a claim that rests only on printed responses, which may be changed before sending."""
    statement = f"{claim.evidence.statement}; printed by the handler, and not seen as sent"
    return replace(
        claim,
        confidence="likely" if claim.confidence == "proven" else claim.confidence,
        evidence=replace(claim.evidence, statement=statement),
        is_mild=True,
    )


def _capped(entries: Sequence[_Entry]) -> list[_Entry]:
    """Return the entries with HIDDEN for each value past the most that a finding lists."""
    named = {kept for variant, _ in entries for _, kept in variant}
    shortest = set(sorted(named, key=shortest_first)[:MAX_VARIANTS])
    return [
        (tuple({(each, k if k in shortest else HIDDEN): None for each, k in variant}), seen)
        for variant, seen in entries
    ]


def _with_condition(claim: Claim, causes: Sequence[Cause]) -> Claim:
    """Return a claim with the condition under which alone the server admits what it is about."""
    for cause in causes:
        is_of_body = all(each.part != "log" for each in cause.trial.when)
        is_same = (
            cause.reason.kind != "value" or without(cause.values, claim.values) != cause.values
        )
        if cause.trial.otherwise and is_of_body and is_same:
            return replace(claim, when=cause.trial.otherwise)
    return claim


def _claims(
    entries: Sequence[_Entry],
    disclosure: Disclosure,
    refused: dict[KeptValue, Occurrences],
    witness: Witness,
    is_error: bool,
) -> Iterator[Claim]:
    totals: dict[Shown, Occurrences] = defaultdict(Occurrences)
    for variant, seen in entries:
        for shown in variant:
            totals[shown].merge(seen)
    observed, keys = disclosure.observed, {}
    for (violation, kept), seen in totals.items():
        site, kind = violation.site, violation.kind
        shown_as = disclosure.shown(site, kind, kept, len(seen.requests), violation.limit)
        grade = _grade(violation, kept, seen, observed, refused)
        keys[violation, kept] = _ClaimKey(
            _site(violation, shown_as), grade, violation, kept == HIDDEN, shown_as != kept
        )
    shown_in: dict[_ClaimKey, Occurrences] = defaultdict(Occurrences)
    counts: Counter[_ClaimKey] = Counter()
    for variant, seen in entries:
        together = dict.fromkeys(keys[shown] for shown in variant)
        for key in together:
            shown_in[key].merge(seen)
        # A finding adds up its claims, so each record counts under one only.
        counts[min(together, key=lambda key: key.confidence == "possible")] += seen.count
    for key, seen in shown_in.items():
        values = {kept for (_, kept), its_key in keys.items() if its_key == key}
        withheld = values_of(values) if key.is_withheld and key.violation.kind == "value" else ()
        values = set() if key.is_withheld else values
        evidence = _evidence(witness, key.violation, values, seen, observed, is_error)
        claim = _claim(key.site, key.violation, values, seen, key.confidence, evidence)
        yield replace(claim, count=counts[key], withheld=withheld)


def _site(violation: Violation, kept: KeptValue) -> Site:
    if violation.kind in ("extra", "unlisted"):
        return violation.site.child(Every.KEY if kept == HIDDEN else json.loads(kept))
    return violation.site


def _refused_alike(
    site: Site, kind: ViolationKind, causes: Sequence[Cause]
) -> dict[KeptValue, Occurrences]:
    """Return the rejected requests that violate the spec in the same way, by value."""
    refused: dict[KeptValue, Occurrences] = defaultdict(Occurrences)
    for cause in causes:
        for (reason, kept), refusals in cause.reason_values.items():
            if (reason.site, reason.kind) == (site, kind) and reason.validity != "valid":
                refused[kept].merge(refusals.seen)
                refused[kept].measure(cause.sizes.measures)
    return refused


def _grade(
    violation: Violation,
    kept: KeptValue,
    seen: Occurrences,
    observed: Observations,
    refused: dict[KeptValue, Occurrences],
) -> Confidence:
    is_response = violation.site.part == "response"
    if violation.kind in ("coercible", "unlisted"):
        return "possible"
    same = refused.get(kept)
    if (
        same
        and _ranges_overlap(same, seen, violation)
        and is_change_over_time(seen.count, seen.last, same)
    ):
        return "possible"
    if violation.kind != "value":
        is_sure = violation.kind != "union" and (is_response or violation.kind != "extra")
        return "proven" if is_sure else "likely"
    value = json.loads(kept) if kept else UNSTATED
    if "\N{REPLACEMENT CHARACTER}" in kept:
        return "possible"  # the log was not UTF-8, and this may have been a listed value
    if kept and observed.declaring(violation.site, value) is None:
        if observed.denying(violation.site, value):
            return "possible"
        total = observed.tally.count("accepted", violation.site.operation)
        is_rare = seen.count <= max(2, _RARE_SHARE * total)
        if is_rare and not is_response and misspelling_of(value, violation.limit):
            return "possible"
    is_enforced = len(refused) > (kept in refused)
    return "proven" if is_response or is_enforced else "likely"


def _ranges_overlap(refused: Occurrences, accepted: Occurrences, violation: Violation) -> bool:
    """Whether the refusals reach as near to the bound as an accepted request was."""
    if violation.kind != "bound":
        return True
    bound = BOUNDS.get(violation.keyword)
    if not (bound and refused.measures and accepted.measures):
        return False
    return not all(map(accepted.reach(bound).refuses, refused.measures))


def _claim(
    site: Site,
    violation: Violation,
    kept: set[KeptValue],
    seen: Occurrences,
    confidence: Confidence,
    evidence: Evidence,
) -> Claim:
    values: tuple[Json, ...] = ()
    found: tuple[Json, ...] = ()
    limit = UNSTATED
    if violation.kind == "value":
        values = values_of(kept)
    elif violation.kind in ("type", "coercible"):
        found = values_of(kept)
        limit = " or ".join(found)
    elif violation.kind == "shape" and len(seen.measures) == 1:
        limit = seen.measures[0]
    elif measure_of(violation.keyword) is Measure.NUMBER:
        values = tuple(seen.measures)
    mismatch = admitting(violation.kind)
    return Claim(
        mismatch,
        site,
        violation.clause,
        confidence,
        evidence,
        values,
        seen.count,
        violation.keyword,
        limit,
        found=found,
    )


def _evidence(
    witness: Witness,
    violation: Violation,
    kept: set[KeptValue],
    seen: Occurrences,
    observed: Observations,
    is_error: bool,
) -> Evidence:
    is_response = violation.site.part == "response"
    total = observed.tally.count("accepted", violation.site.operation)
    among = counted(total, "successful response" if is_response else "accepted request")
    if is_error:
        total = observed.tally.count(operation=violation.site.operation) - total
        among = counted(total, "error response")
    extent = f"in {seen.count:,} of {among}, first at {seen.at}"
    # An old log can predate a field, so say when, unless it is all one day.
    if is_response and seen.is_timed and seen.last - seen.first > _A_DAY_S:
        extent += f" ({moment(seen.first)[:10]} to {moment(seen.last)[:10]})"
    return evidence_for(witness, seen, _described(violation, kept, seen), extent)


def _described(violation: Violation, kept: set[KeptValue], seen: Occurrences) -> Sample | str:
    if violation.kind == "value":
        return Sample(values_of(kept))
    if violation.kind in ("type", "coercible"):
        return listed(values_of(kept))
    if violation.keyword in BOUNDS and seen.measures:
        return seen.sample(violation.keyword)
    if violation.kind == "format":
        return f"not a valid `{violation.limit}`"
    words = {"absence": "absent", "null": "null", "idle-null": "null", "union": "fits no branch"}
    return words.get(
        violation.kind, f"breaks `{violation.keyword}`" if violation.kind == "bound" else "present"
    )
