"""Finds the root causes of the failures in a tally, for both `check` and `triage`."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from driftlint.core.bounds import Measure, measure_of
from driftlint.core.claim import CONFIDENCES
from driftlint.core.condition import When, either
from driftlint.core.field_path import Every
from driftlint.core.names import folded
from driftlint.core.places import Site
from driftlint.core.values import UNSTATED, Json, is_number
from driftlint.evidence.attribution.reason import Reason
from driftlint.evidence.collect.counters import Occurrences
from driftlint.evidence.collect.error_text import ErrorText
from driftlint.evidence.collect.redaction import HIDDEN
from driftlint.evidence.collect.tally import Rejections
from driftlint.evidence.conclude.blame import BlameResult, blame_for, blame_without_reason
from driftlint.evidence.conclude.circumstances import Circumstance, FailureContext
from driftlint.evidence.conclude.diagnosis import Diagnosis
from driftlint.evidence.conclude.disclosure import Disclosure
from driftlint.evidence.conclude.groups import FailureGroup, ReasonValue
from driftlint.evidence.conclude.observations import Observations, values_of
from driftlint.evidence.conclude.sampled import Predicate, SampleIndex
from driftlint.evidence.conclude.successes import WhatWorks, what_works
from driftlint.evidence.conclude.suspects import suspects_of
from driftlint.evidence.conclude.trial import Trial, has_ended, pauses
from driftlint.validate.outcome import Outcome

_USUAL_VALUES = ["usual"]
_CHOOSES_A_MODEL = re.compile("model(?:id|name|version)?|version")
_SAME_OUTAGE_S = 10
_MOST_DESCRIBED = 32  # causes, by size


class CauseKey(NamedTuple):
    """What tells one cause from another: its site, its keyword and who is at fault."""

    site: Site  # of the missing or extra property itself
    keyword: str  # empty where no keyword says what is wrong
    blame: str
    apart: str = ""  # what else does: a condition, a limit or, without a field, the error


@dataclass
class Cause:
    """One root cause of failures, with its blame and the requests that show it."""

    key: CauseKey
    reason: Reason
    blamed: BlameResult
    trial: Trial = field(default_factory=Trial)
    refused: Rejections = field(default_factory=Rejections)  # the requests that show it
    sole: int = 0  # those of them that show nothing else
    leading: Rejections = field(default_factory=Rejections)  # those in which no larger cause shows
    alongside: Counter[CauseKey] = field(default_factory=Counter)
    sizes: Occurrences = field(default_factory=Occurrences)  # the offending numbers or lengths
    reason_values: dict[ReasonValue, Rejections] = field(default_factory=dict)
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    statuses: set[int] = field(default_factory=set)
    status_names: set[str] = field(default_factory=set)  # as logged: "422", "INVALID_ARGUMENT"
    grpc_statuses: set[str] = field(default_factory=set)
    errors: Counter[ErrorText] = field(default_factory=Counter)
    suspects: tuple[Predicate, ...] = ()  # what sets its requests apart, if no field is blamed
    is_estimated: bool = False  # its count is a share of a sample
    works: WhatWorks = field(default_factory=WhatWorks)  # what successes have in place of its fault
    # The rest is for a cause that blames no field.
    circumstance: Circumstance | None = None
    bursts: int = 1  # how many, with more successes between them than chance gives
    may_have_more_bursts: bool = False  # which the samples are too thin to show
    last_success: float | None = None  # under its conditions, if there has been none since

    @property
    def when(self) -> When:
        """The conditions that all its requests meet, as far as they are known."""
        return *either(pair.reason.when for pair in self.reason_values), *self.trial.when

    @property
    def values(self) -> tuple[Json, ...]:
        """The offending values or extreme numbers, as far as they were kept."""
        if self.reason.kind == "value" or (self.reason.is_tensor and self.reason.kind == "shape"):
            return values_of(pair.kept for pair in self.reason_values)
        is_number = measure_of(self.key.keyword) is Measure.NUMBER and not self.reason.unit
        return tuple(self.sizes.measures) if is_number else ()

    @property
    def is_placed(self) -> bool:
        """Whether it blames a field, or the body as a whole."""
        return bool(
            self.key.site.field or self.key.keyword or self.reason.unit or self.reason.trait
        )

    @property
    def is_of_one_model(self) -> bool:
        """Whether the server crashes on what chooses a model or a version, and not on its input."""
        site = self.key.site
        is_choice = site.part == "path" or _CHOOSES_A_MODEL.fullmatch(folded(site.field))
        is_crash = self.outcome != "rejected" and self.reason.validity != "invalid"
        is_unlisted = self.blamed.evidence or self.reason.is_from_model
        return bool(is_choice and is_crash and self.reason.kind == "value" and not is_unlisted)

    @property
    def may_be_own_key(self) -> bool:
        """Whether only a bare KeyError calls it missing, and no success shows a need for it."""
        reason = self.reason
        is_lookup = reason.kind == "absence" and reason.is_guess and not self.error.words
        is_untested = self.refused.requests.count and not self.trial.is_tested
        return bool(
            is_lookup and is_untested and reason.validity != "invalid" and not self.blamed.evidence
        )

    @property
    def is_bare_lookup(self) -> bool:
        """Whether it is a KeyError whose key neither a spec nor a logged request tells of."""
        reason = self.reason
        is_lookup = reason.kind == "absence" and reason.is_guess and reason.validity == "unknown"
        return is_lookup and self.error.exception == "KeyError" and not self.refused.requests.count

    @property
    def outcome(self) -> Outcome:
        """What became of most of its requests."""
        return min(self.outcomes, key=lambda outcome: (-self.outcomes[outcome], outcome))

    @property
    def error(self) -> ErrorText:
        """The commonest of its errors that can be shown."""
        shown = (error for error in self.errors if str(error))
        error = min(shown, key=lambda error: (-self.errors[error], error), default=ErrorText())
        return error.with_figures(self.refused.figures if len(self.errors) == 1 else None)

    @property
    def timeout_ms(self) -> float | None:
        """The time after which all its requests ended, if that is long and always the same."""
        took = self.refused.durations.measures
        is_even = self.refused.durations.count > 2 and took[0] >= 1000 and took[-1] < 1.05 * took[0]
        return took[0] if is_even else None

    @property
    def limit(self) -> float | None:
        """The limit that was passed, in the server's unit, if it is known."""
        reason = self.reason
        is_of_size = reason.kind in ("bound", "shape") or reason.unit
        return reason.limit if is_of_size and is_number(reason.limit) else None


def find_causes(disclosure: Disclosure) -> list[Cause]:
    """Return the causes of the tallied failures, largest first.

    Each request is in the `leading` of exactly one, which may stand for "no cause was found".
    """
    diagnosis = Diagnosis(disclosure)
    causes: dict[CauseKey, Cause] = {}
    placed = {pair: _new_cause(pair, diagnosis, disclosure) for pair in diagnosis.totals}
    keys_of = [
        _add_to_causes(group, placed, causes, disclosure.observed) for group in diagnosis.groups
    ]
    ranked = sorted(causes.values(), key=lambda cause: (-cause.refused.seen.count, cause.key))
    rank = {cause.key: position for position, cause in enumerate(ranked)}
    for group, keys in zip(diagnosis.groups, keys_of, strict=True):
        causes[min(keys, key=rank.__getitem__)].leading.merge(group.refused)
    observed = disclosure.observed
    for position, cause in enumerate(ranked):
        site = cause.key.site
        if not cause.is_placed:
            groups = (
                g for g, keys in zip(diagnosis.groups, keys_of, strict=True) if cause.key in keys
            )
            failed = SampleIndex(request for group in groups for request in group.sampled)
            _add_course(cause, failed, observed.accepted(site.operation))
            if position < _MOST_DESCRIBED:
                context = FailureContext(
                    site.operation, failed, cause.refused.seen, observed, diagnosis
                )
                cause.last_success = context.last_success(cause.when)
                cause.circumstance = context.circumstance(
                    cause.outcome, is_outage=cause.key.blame == "outage"
                )
        elif position < _MOST_DESCRIBED and (cause.trial.when or not cause.trial.alike):
            accepted = observed.accepted(site.operation)
            cause.works = what_works(cause.reason, (site.part, site.path), cause.when, accepted)
    _end_together([cause for cause in ranked if cause.key.blame == "outage"], observed)
    return ranked


def _end_together(outages: list[Cause], observed: Observations) -> None:
    """End an outage of a seldom used route, such as a probe's, with a larger one at that time."""
    ended = [each.refused.seen for each in outages if each.trial.has_ended]
    for cause in outages:
        last = cause.refused.seen.last
        if cause.when or not any(e.first <= last <= e.last + _SAME_OUTAGE_S for e in ended):
            continue
        if any(e.last > last for e in observed.accepted(cause.key.site.operation).requests):
            cause.trial = cause.trial._replace(has_ended=True)


def _add_course(cause: Cause, failed: SampleIndex, accepted: SampleIndex) -> None:
    alike = accepted.meeting(cause.when)
    may_end = not cause.suspects or cause.key.blame == "outage"
    is_over = may_end and has_ended(cause.refused.seen, failed, accepted, alike)
    cause.trial = cause.trial._replace(has_ended=is_over, is_tested=bool(accepted.all))
    cause.bursts = len(pauses(failed, accepted, alike)) + 1
    is_whole = accepted.is_whole and failed.attempts(failed.all) >= cause.refused.seen.count
    cause.may_have_more_bursts = not is_whole


def _new_cause(
    pair: ReasonValue, diagnosis: Diagnosis, disclosure: Disclosure
) -> tuple[Cause, ReasonValue]:
    """Return an empty cause for a reason with one value, and the pair as it may be shown."""
    (reason, kept), trial, refused = pair, diagnosis.trial(pair), diagnosis.totals[pair]
    blamed = blame_for(reason, kept, refused, diagnosis.sizes[pair], disclosure.observed, trial)
    requests = refused.requests.count or refused.seen.count
    # A key that the server's error names, or a tensor, needs only the test of form.
    if not (reason.is_named and reason.kind == "extra") and not reason.is_tensor:
        listed = reason.limit
        if listed is UNSTATED and reason.is_named and reason.site.path and not reason.is_guess:
            listed = _USUAL_VALUES  # the validator has a list, and does not say what is in it
        kept = disclosure.shown(reason.site, reason.kind, kept, requests, listed)
    if trial.refutes_list:
        reason = reason._replace(limit_json="")
    site = disclosure.shown_site(reason.site, requests)
    if reason.kind == "extra":
        site = site.child(json.loads(kept) if kept else Every.KEY)
    is_own_limit = reason.unit or reason.is_tensor or reason.keyword == "contains"
    apart = [
        *(reason.when if reason.is_tensor or reason.is_guess else ()),
        *trial.when,
        *([reason.trait.name] if reason.trait else ()),
        *([reason.limit_json] if is_own_limit and reason.kind != "value" else ()),
        *(["ended"] if trial.has_ended else ()),
        *(["contradicted"] if trial.is_contradicted else ()),
    ]
    key = CauseKey(site, reason.keyword, blamed.blame, " ".join(map(str, apart)))
    return Cause(key, reason, blamed, trial), ReasonValue(reason, kept)


def _without_reason(group: FailureGroup) -> tuple[Cause, ReasonValue]:
    signature = group.signature
    site = Site(signature.operation, "body")
    reason = Reason(site, "", "other", "valid" if signature.is_complete else "unknown", False)
    blamed = blame_without_reason(signature, is_outage=group.is_outage)
    key = CauseKey(site, "", blamed.blame, repr((signature.outcome, *signature.error, group.when)))
    cause = Cause(key, reason, blamed, Trial(when=group.when), suspects=group.suspects)
    return cause, ReasonValue(reason, HIDDEN)


def _add_to_causes(
    group: FailureGroup,
    placed: dict[ReasonValue, tuple[Cause, ReasonValue]],
    causes: dict[CauseKey, Cause],
    observed: Observations,
) -> set[CauseKey]:
    shown = [(*placed[pair], sizes) for pair, sizes in group.reason_values.items()]
    for pair, claim in () if shown else suspects_of(group, observed):
        blamed = BlameResult("stale-contract", "possible", "suspect", claim.evidence)
        key = CauseKey(claim.site, pair.reason.keyword, blamed.blame, "suspect")
        shown.append((Cause(key, pair.reason, blamed), pair, Occurrences()))
    keys, count = set(), group.refused.seen.count
    for new, pair, sizes in shown or [(*_without_reason(group), Occurrences())]:
        cause = causes.setdefault(new.key, new)
        if CONFIDENCES.index(new.blamed.confidence) < CONFIDENCES.index(cause.blamed.confidence):
            cause.reason, cause.blamed, cause.trial = new.reason, new.blamed, new.trial
        cause.sizes.merge(sizes)
        cause.reason_values.setdefault(pair, Rejections()).merge(group.refused)
        keys.add(new.key)
    for key in keys:
        cause = causes[key]
        cause.refused.merge(group.refused)
        cause.sole += count if len(keys) == 1 else 0
        cause.alongside.update(dict.fromkeys(keys - {key}, count))
        cause.outcomes[group.signature.outcome] += count
        cause.errors[group.signature.error] += count
        cause.statuses |= {group.signature.status} - {0}
        cause.grpc_statuses |= {group.signature.grpc_status} - {""}
        cause.status_names |= {group.signature.grpc_status or str(group.signature.status)} - {"0"}
        cause.is_estimated |= group.is_estimated
    return keys
