"""The tally: a bounded, mergeable summary of a log, from which no private text can be read."""

import heapq
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, get_args

from driftlint.core.places import Site
from driftlint.core.privacy import is_stand_in
from driftlint.evidence.attribution.reason import Misstatement, Reason
from driftlint.evidence.collect.counters import (
    MAX_DISTINCT,
    Bounded,
    Distinct,
    Occurrences,
    Timeline,
    Total,
)
from driftlint.evidence.collect.error_text import ErrorText, Figures, shared_figures
from driftlint.evidence.collect.input_sample import InputSample, SampledRoute
from driftlint.evidence.collect.profile import Profile
from driftlint.evidence.collect.redaction import KeptValue
from driftlint.evidence.collect.samples import LARGE_SAMPLE, ReasonValues, RequestSample
from driftlint.evidence.collect.sizes_asked import SizesAsked
from driftlint.evidence.collect.storms import Retries, new_retries
from driftlint.evidence.collect.timings import Timings
from driftlint.validate.outcome import Outcome
from driftlint.validate.violation import Violation, ViolationKind

MOST_NAMED = 3  # clients
MAX_VARIANTS = 256
MAX_SIGNATURES = 2048
MAX_STRAY_PATHS = 256
MAX_SAMPLED_ROUTES = 1024
MAX_SAMPLES = 256  # of operations, and likewise of signatures
# So many that a minute without a success still shows in a day's log.
_SUCCESS_BUCKETS = 8192


def _by_label() -> Bounded[str, Total]:
    return Bounded(Total, MAX_VARIANTS)


@dataclass(slots=True)
class Rejections:
    """A summary of some failed requests: how many, how varied, from whom and when."""

    seen: Occurrences = field(default_factory=Occurrences)
    requests: Distinct = field(default_factory=Distinct)  # of those that were logged in full
    clients: set[str] = field(default_factory=set)  # see `client_label`
    timeline: Timeline = field(default_factory=Timeline)
    measures: dict[int, Occurrences] = field(default_factory=dict)  # by position among the reasons
    durations: Occurrences = field(default_factory=Occurrences)  # in ms, unless rejected
    figures: Figures | None = None  # of their error
    by_label: Bounded[str, Total] = field(default_factory=_by_label)  # see `Tally.by_label`
    without_identity: int = 0  # those that `requests` lacks

    def merge(self, other: "Rejections") -> None:
        """Add another set of rejected requests to this one."""
        self.seen.merge(other.seen)
        self.requests.merge(other.requests)
        self.without_identity += other.without_identity
        self.clients |= other.clients
        self.trim_clients()
        self.durations.merge(other.durations)
        if other.by_label:
            self.by_label.merge(other.by_label)
        self.figures = shared_figures(self.figures, other.figures)
        self.timeline.merge(other.timeline)
        for position, measures in other.measures.items():
            self.measures.setdefault(position, Occurrences()).merge(measures)

    @property
    def named_clients(self) -> list[str]:
        """The clients in order, or none if they are many or some are private."""
        is_named = len(self.clients) <= MOST_NAMED and not any(map(is_stand_in, self.clients))
        return sorted(self.clients) if is_named else []

    def trim_clients(self) -> None:
        """Keep at most MAX_DISTINCT clients, and the same ones in any order of merging."""
        if len(self.clients) > MAX_DISTINCT:
            self.clients = set(heapq.nlargest(MAX_DISTINCT, self.clients))


class Signature(NamedTuple):
    """What failed requests have in common, their values aside."""

    operation: str
    reasons: tuple[Reason, ...]
    misstatements: tuple[Misstatement, ...]
    is_opaque: bool  # the error was logged, and names no field
    is_complete: bool  # the request was validated in full
    outcome: Outcome = "rejected"
    status: int = 0
    error: ErrorText = ErrorText()  # left empty where a validator's error names the fault
    grpc_status: str = ""


@dataclass(slots=True)
class Successes:
    """A sample of one operation's accepted requests, and the times of all of them."""

    sample: RequestSample = field(default_factory=partial(RequestSample, LARGE_SAMPLE))
    timeline: Timeline = field(default_factory=partial(Timeline, most=_SUCCESS_BUCKETS))

    def merge(self, other: "Successes") -> None:
        """Add another's requests to these."""
        self.sample.merge(other.sample)
        self.timeline.merge(other.timeline)


class CategoryPlace(NamedTuple):
    """Where a request carries a model input that has categories."""

    site: Site
    branch: tuple[int, ...]
    position: int | None  # in a tuple


# Which values showed together in one record, so that each record is counted once.
ViolationVariants = Bounded[tuple[tuple[Violation, KeptValue], ...], Occurrences]
Violations = dict[tuple[Site, ViolationKind], ViolationVariants]
RejectionVariants = Bounded[ReasonValues, Rejections]


def _by_signature() -> Bounded[Signature, RejectionVariants]:
    return Bounded(partial(Bounded, Rejections, MAX_VARIANTS), MAX_SIGNATURES)


def _by_violation() -> Violations:
    return defaultdict(partial(Bounded, Occurrences, MAX_VARIANTS))


def _merge_violations(into: Violations, other: Violations) -> None:
    for key, variants in other.items():
        into[key].merge(variants)


@dataclass(slots=True)
class PrintedResponses:
    """Those that have the fields of their operation's response."""

    count: int = 0
    invalid: int = 0
    violations: Violations = field(default_factory=_by_violation)

    @property
    def seem_sent(self) -> bool:
        """Whether most are valid, unlike a model's output that the handler goes on to convert."""
        return 2 * self.invalid <= self.count

    def merge(self, other: "PrintedResponses") -> None:
        """Add another's responses to these."""
        self.count += other.count
        self.invalid += other.invalid
        _merge_violations(self.violations, other.violations)


@dataclass
class Tally:
    """The counts of a set of exchanges, from which all claims about traffic are drawn."""

    records: int = 0
    # By operation; without a spec, by method and path. Unmatched requests are not in here.
    outcomes: Counter[tuple[str, Outcome]] = field(default_factory=Counter)
    gaps: Counter[str] = field(default_factory=Counter)  # what could not be validated
    with_query: int = 0
    without_grpc_status: int = 0  # gRPC calls whose outcome the log does not give
    only_errors: int = 0  # the failures that no line but their error shows
    left_out: int = 0  # the requests that a sampling logger did not write, by its stated rate
    # All requests by their value of the key that the user asked for: "" for none, else a label
    # as for a client. It allows for a sampling rate.
    by_label: Bounded[str, Total] = field(default_factory=_by_label)
    unrouted: int = 0  # records without a method or a path, where no operation could be assumed
    unmatched: Bounded[str, Occurrences] = field(
        default_factory=partial(Bounded, Occurrences, MAX_STRAY_PATHS)
    )
    served_unmatched: Bounded[str, Occurrences] = field(
        default_factory=partial(Bounded, Occurrences, MAX_STRAY_PATHS)
    )
    unlisted_statuses: dict[tuple[str, int], Occurrences] = field(
        default_factory=partial(defaultdict, Occurrences)
    )
    # In accepted requests and their logged responses.
    logged_violations: Violations = field(default_factory=_by_violation)
    # By operation; see `Exchange.printed_response`.
    printed: dict[str, PrintedResponses] = field(
        default_factory=partial(defaultdict, PrintedResponses)
    )
    # In the responses to other requests.
    error_violations: Violations = field(default_factory=_by_violation)
    non_finite: Bounded[Site, Occurrences] = field(
        default_factory=partial(Bounded, Occurrences, MAX_VARIANTS)
    )
    sizes_asked: dict[Site, SizesAsked] = field(default_factory=partial(defaultdict, SizesAsked))
    # In accepted requests: the values that no model lists for the input there.
    unknown_categories: dict[CategoryPlace, Bounded[tuple[KeptValue, ...], Occurrences]] = field(
        default_factory=partial(defaultdict, partial(Bounded, Occurrences, MAX_VARIANTS))
    )
    accepted: Profile = field(default_factory=Profile)
    successes: Bounded[str, Successes] = field(
        default_factory=partial(Bounded, Successes, MAX_SAMPLES)
    )
    inputs: Bounded[SampledRoute, InputSample] = field(  # if they were asked for
        default_factory=partial(Bounded, InputSample, MAX_SAMPLED_ROUTES)
    )
    rejections: Bounded[Signature, RejectionVariants] = field(default_factory=_by_signature)
    failures: Bounded[Signature, RejectionVariants] = field(default_factory=_by_signature)
    failure_samples: Bounded[Signature, RequestSample] = field(  # of rejections too
        default_factory=partial(Bounded, RequestSample, MAX_SAMPLES)
    )
    turned_away: dict[Outcome, Rejections] = field(default_factory=partial(defaultdict, Rejections))
    attempts: Retries = field(default_factory=new_retries)
    timings: dict[str, Timings] = field(default_factory=partial(defaultdict, Timings))
    timeline: Timeline = field(default_factory=Timeline)  # of all requests, if it was asked for
    span: Occurrences = field(default_factory=Occurrences)  # likewise

    @property
    def logs_successes(self) -> bool:
        """Whether a success would be in the log, which is not so if that has only errors."""
        return not 0 < self.records == self.only_errors

    @property
    def violations(self) -> Violations:
        """Those in accepted requests, and in the responses that are known or seem to be sent."""
        printed = [each.violations for each in self.printed.values() if each.seem_sent]
        if not any(printed):
            return self.logged_violations
        violations = _by_violation()
        for each in (self.logged_violations, *printed):
            _merge_violations(violations, each)
        return violations

    def merge(self, other: "Tally") -> None:
        """Add another tally to this one, with the same result in any order."""
        self.records += other.records
        self.with_query += other.with_query
        self.without_grpc_status += other.without_grpc_status
        self.left_out += other.left_out
        self.only_errors += other.only_errors
        self.by_label.merge(other.by_label)
        self.unrouted += other.unrouted
        self.outcomes.update(other.outcomes)
        self.gaps.update(other.gaps)
        self.unmatched.merge(other.unmatched)
        self.served_unmatched.merge(other.served_unmatched)
        self.accepted.merge(other.accepted)
        self.successes.merge(other.successes)
        self.inputs.merge(other.inputs)
        self.failures.merge(other.failures)
        self.failure_samples.merge(other.failure_samples)
        self.non_finite.merge(other.non_finite)
        self.rejections.merge(other.rejections)
        self.attempts.merge(other.attempts)
        self.timeline.merge(other.timeline)
        self.span.merge(other.span)
        for outcome, refused in other.turned_away.items():
            self.turned_away[outcome].merge(refused)
        for status, seen in other.unlisted_statuses.items():
            self.unlisted_statuses[status].merge(seen)
        _merge_violations(self.logged_violations, other.logged_violations)
        _merge_violations(self.error_violations, other.error_violations)
        for operation, printed in other.printed.items():
            self.printed[operation].merge(printed)
        for site, asked in other.sizes_asked.items():
            self.sizes_asked[site].merge(asked)
        for place, values in other.unknown_categories.items():
            self.unknown_categories[place].merge(values)
        for operation, timings in other.timings.items():
            self.timings[operation].merge(timings)

    def trim_samples(self) -> None:
        """Cut the samples to their sizes, which makes them the same under any sharding."""
        for bounded in (self.successes, self.failure_samples, self.inputs):
            bounded.trim()
            bounded.rest = None
        for sample in self._request_samples():
            sample.trim()
        for inputs in self.inputs.values():
            inputs.trim()

    def __getstate__(self) -> dict[str, object]:
        """Reduce the sampled requests to what may be kept, before the tally leaves a process."""
        self.trim_samples()
        for sample in self._request_samples():
            for request in sample.by_hash.values():
                request.packed_outline()
        for inputs in self.inputs.values():
            for each in inputs.by_hash.values():
                each.packed_cells()
        return vars(self)

    def _request_samples(self) -> list[RequestSample]:
        return [*(each.sample for each in self.successes.values()), *self.failure_samples.values()]

    def count(self, outcome: Outcome | None = None, operation: str | None = None) -> int:
        """Return the number of requests, of one outcome and one operation if those are given."""
        if operation is not None:
            outcomes = [outcome] if outcome else get_args(Outcome)
            return sum(self.outcomes.get((operation, each), 0) for each in outcomes)
        return sum(n for (_, result), n in self.outcomes.items() if outcome in (None, result))
