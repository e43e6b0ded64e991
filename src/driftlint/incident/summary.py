"""An incident, as every format of `triage` shows it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from driftlint.core.claim import Sample
from driftlint.core.condition import When
from driftlint.core.places import Location
from driftlint.core.report import Finding
from driftlint.core.values import Json
from driftlint.evidence.attribution.trait import Trait
from driftlint.evidence.collect.counters import Occurrences, Timeline, merged
from driftlint.evidence.collect.storms import Storm, find_storms
from driftlint.evidence.collect.tally import Rejections, Tally
from driftlint.evidence.collect.timings import Timings
from driftlint.evidence.conclude.causes import Cause
from driftlint.evidence.conclude.error_quality import MisleadingError, misleading_errors
from driftlint.evidence.conclude.observations import Observations
from driftlint.evidence.conclude.sampled import Predicate
from driftlint.evidence.conclude.successes import WhatWorks
from driftlint.evidence.conclude.unlisted import unlisted_requests
from driftlint.incident.breakdown import Breakdown
from driftlint.incident.gate import Gate
from driftlint.incident.trend import Bins, Course, bins_for, course_of, rise_time
from driftlint.spec import Contract
from driftlint.validate.outcome import FAILURES, TURNED_AWAY, Outcome


@dataclass(frozen=True)
class CauseRow:
    """One cause, with all that a report may show of it."""

    cause: Cause
    values: tuple[Json, ...]  # reports take logged values from here alone, and not from `cause`
    sizes: Sample | None  # likewise for the offending numbers or lengths
    when: When  # likewise for the conditions
    error: str
    suspects: tuple[Predicate, ...]
    is_in_model: bool  # a model lists one of its values
    version: tuple[int, int]  # of OpenAPI, which advice is written in
    spec_location: Location | None
    misleading: MisleadingError | None  # the server's errors blame this field wrongly
    finding: Finding | None  # what `check` says of the same field, with its fix
    history: tuple[int, ...]  # the requests whose largest cause it is, by bin
    course: Course = field(default_factory=Course)
    works: WhatWorks = field(default_factory=WhatWorks)  # as for `values`
    trait: Trait | None = None  # likewise

    @property
    def is_outside_spec(self) -> bool:
        """Whether its requests have a route, and no place in a spec."""
        return bool(self.cause.key.site.operation) and self.spec_location is None

    @property
    def is_all_along(self) -> bool | None:
        """Whether it is there from the log's start to its end, or None if it has no times."""
        if not self.cause.refused.seen.is_timed:
            return None
        trial = self.cause.trial
        is_unchanged = not (trial.has_ended or trial.has_flipped)
        return self.course.is_from_start and self.course.is_to_end and is_unchanged

    @property
    def requests(self) -> int:
        """The number of failed requests whose largest cause this is, so each counts once."""
        return self.cause.leading.seen.count


@dataclass(frozen=True)
class Incident:
    """All that `triage` found in a log: the causes of failures, their timing, and totals."""

    section: ClassVar[str] = "incident"
    requests: int
    rejected: int
    failed: int  # in another way, which a row has too
    rows: tuple[CauseRow, ...]
    span: Occurrences
    bins: Bins | None  # None: the log has no times
    history: tuple[int, ...]  # all that the rows have, by bin
    rejection_history: tuple[int, ...]  # the rejections among them
    traffic: tuple[int, ...]  # all requests, by bin
    rose_at: float | None
    storms: tuple[Storm, ...]
    timings: Mapping[str, Timings]
    other_outcomes: Mapping[str, int]
    turned_away: int  # by auth or rate limits
    without_grpc_status: int  # calls whose outcome is unknown
    has_spec: bool
    has_model: bool
    failing_operations: int
    who_was_turned_away: Mapping[Outcome, Rejections] = field(default_factory=dict)
    unknown_categories: tuple[Finding, ...] = ()  # accepted, so no row has them
    input_drift: tuple[Finding, ...] = ()  # likewise
    # The "fuzz" and "replay" commands for this run's inputs, where they are possible.
    confirm_with: Mapping[str, str] = field(default_factory=dict)
    breakdown: Breakdown | None = None
    gate: Gate | None = None
    failed_starts: Mapping[tuple[str, int], str] = field(default_factory=dict)  # see `ReadStats`
    has_only_errors: bool = False  # the log has no access lines, so no status, success or share
    only_errors: int = 0  # of the failures
    is_partial: bool = False  # the reading was interrupted

    @property
    def failures(self) -> int:
        """The number of requests in all the rows."""
        return self.rejected + self.failed


def summarise(
    contract: Contract | None,
    observed: Observations,
    causes: Sequence[Cause],
    findings: Sequence[Finding],
) -> Incident:
    """Return the incident for a log, with each cause joined to its finding and its history."""
    tally = observed.tally
    bins = bins_for(tally.span) if tally.span.is_timed else None
    rejections = merged((cause.leading.timeline for cause in causes), Timeline())
    unknown = [finding for finding in findings if finding.rule == "unknown-category"]
    by_site = {f.site: f for f in reversed(findings) if f.claims and f not in unknown}
    misleading = {each.site: each for each in misleading_errors(tally)}

    def row(cause: Cause) -> CauseRow:
        site, reason = cause.key.site, cause.reason
        is_measured = reason.kind in ("bound", "shape") and not reason.is_tensor
        sizes = cause.sizes.sample("maxItems" if reason.kind == "shape" else reason.keyword)
        sizes = sizes._replace(unit=reason.unit or sizes.unit)
        has_sizes = sizes.extremes and (
            reason.unit or (is_measured and reason.keyword != "pattern")
        )
        is_server_side = cause.blamed.blame in ("stale-contract", "stricter-server")
        is_open = cause.is_placed and not (cause.trial.is_contradicted or cause.trial.has_ended)
        is_of_setup = cause.is_of_one_model or cause.error.options
        has_fix = (
            is_server_side and is_open and not (reason.is_tensor or reason.unit or is_of_setup)
        )
        finding = by_site.get(site) if has_fix and not cause.trial.when else None
        is_about_it = finding and (finding.when == cause.when or cause.reason.validity == "invalid")
        return CauseRow(
            cause,
            cause.values,
            sizes if has_sizes else None,
            cause.when,
            str(cause.error),
            cause.suspects,
            reason.kind == "value" and any(observed.declaring(site, v) for v in cause.values),
            contract.version if contract else (3, 1),
            _location_in_spec(cause, contract),
            misleading.get(site),
            finding if is_about_it else None,
            bins.of(cause.leading.timeline) if bins else (),
            course_of(tally.timeline, cause.refused.seen, cause.refused.timeline)
            if tally.logs_successes
            else Course(),
            cause.works,
            reason.trait,
        )

    other_outcomes: Counter[str] = Counter()
    for (_, outcome), count in sorted(tally.outcomes.items()):
        if outcome not in ("accepted", "rejected", *FAILURES):
            other_outcomes[outcome] += count
    other_outcomes -= Counter({"unknown status": tally.without_grpc_status})
    unlisted = unlisted_requests(tally)
    return Incident(
        requests=tally.count() + tally.left_out + sum(unlisted),
        rejected=tally.count("rejected") + unlisted.rejected,
        failed=sum(map(tally.count, FAILURES)) + unlisted.failed,
        rows=tuple(map(row, causes)),
        span=tally.span,
        bins=bins,
        history=bins.of(rejections) if bins else (),
        rejection_history=bins.of(_rejection_times(tally)) if bins else (),
        traffic=bins.of(tally.timeline) if bins else (),
        rose_at=rise_time(
            tally.timeline, rejections, [cause.refused.seen.first for cause in causes]
        ),
        storms=tuple(find_storms(tally.attempts)),
        timings={name: each for name, each in sorted(tally.timings.items()) if each.total},
        turned_away=sum(map(tally.count, TURNED_AWAY)),
        who_was_turned_away=dict(sorted(tally.turned_away.items())),
        other_outcomes=dict(other_outcomes.most_common()),
        without_grpc_status=tally.without_grpc_status,
        has_only_errors=not tally.logs_successes,
        only_errors=tally.only_errors,
        has_spec=contract is not None,
        has_model=bool(observed.vocabularies or observed.model_claims),
        failing_operations=len({cause.key.site.operation for cause in causes}),
        unknown_categories=tuple(f for f in unknown if f.severity != "note"),
    )


def _rejection_times(tally: Tally) -> Timeline:
    by_signature = filter(None, (*tally.rejections.values(), tally.rejections.rest))
    groups = (group for each in by_signature for group in (*each.values(), each.rest) if group)
    return merged((group.timeline for group in groups), Timeline())


def _location_in_spec(cause: Cause, contract: Contract | None) -> Location | None:
    operation = contract and contract.operations.get(cause.key.site.operation)
    if not (contract and operation):
        return None
    return contract.locate(cause.reason.clause or operation.node.clause)
