"""Groups of failed requests that show the same reasons, which a sample can split further."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile
from typing import NamedTuple, TypeVar

from driftlint.core.condition import When
from driftlint.core.privacy import SEVERAL_REQUESTS
from driftlint.evidence.attribution.reason import Reason
from driftlint.evidence.collect.counters import (
    Bounded,
    Occurrences,
    Timeline,
    merged,
    shortest_first,
)
from driftlint.evidence.collect.error_text import FIGURE, MASK, SENT, ErrorText
from driftlint.evidence.collect.redaction import HIDDEN, KeptValue
from driftlint.evidence.collect.samples import ReasonValues, RequestSample, SampledRequest
from driftlint.evidence.collect.tally import (
    MAX_VARIANTS,
    Rejections,
    RejectionVariants,
    Signature,
)
from driftlint.evidence.conclude.observations import Observations
from driftlint.evidence.conclude.sampled import Predicate, seen_in
from driftlint.validate.outcome import Outcome

Share = TypeVar("Share", bound=Hashable)

_MOST_COMPARED, _ENOUGH_BODIES = 64, 5
_OPENING_WORDS, _SEVERAL_ENDINGS = 4, 4


class ReasonValue(NamedTuple):
    """A reason with one of its values."""

    reason: Reason
    kept: KeptValue


@dataclass(eq=False)
class FailureGroup:
    """Failed requests that have the same error, and show the same reasons with the same values."""

    signature: Signature
    reason_values: dict[ReasonValue, Occurrences]  # each with its sizes
    refused: Rejections
    sampled: list[SampledRequest] = field(default_factory=list)
    is_estimated: bool = False  # it is a part of a larger group, counted by its share of a sample
    # The rest is for a group without reasons.
    is_outage: bool = False
    when: When = ()
    suspects: tuple[Predicate, ...] = ()

    @property
    def pool(self) -> tuple[str, Outcome, ErrorText]:
        """What it shares with the groups whose failures look the same from outside."""
        return self.signature.operation, self.signature.outcome, self.signature.error

    def split(self, part_of: Callable[[SampledRequest], Share]) -> dict[Share, "FailureGroup"]:
        """Return the group's parts, by what a function says of each sampled request."""
        by_part: dict[Share, list[SampledRequest]] = defaultdict(list)
        for request in self.sampled:
            by_part[part_of(request)].append(request)
        if len(by_part) < 2:
            return dict.fromkeys(by_part, self)
        total, sampled = self.refused.seen.count, sum(each.count for each in self.sampled)
        parts, before = {}, 0
        for part, requests in sorted(
            by_part.items(), key=lambda pair: seen_in(pair[1]).example or ()
        ):
            upto = before + sum(each.count for each in requests)
            count = upto * total // sampled - before * total // sampled
            is_estimated = self.is_estimated or sampled < total
            refused = _summary(requests, count, total / sampled)
            refused.figures = self.refused.figures
            parts[part] = replace(
                self, refused=refused, sampled=requests, is_estimated=is_estimated
            )
            before = upto
        return parts


def groups_of(observed: Observations) -> list[FailureGroup]:
    """Return the tally's failed requests in groups, with one wording for each error."""
    tally = observed.tally
    groups = [
        *_groups(tally.rejections, "rejected", observed),
        *_groups(tally.failures, "server error", observed),
    ]
    _mask_rare_names(groups)
    wordings = _least_masked(groups)
    for group in groups:
        own = group.signature.error
        group.signature = group.signature._replace(error=wordings[own])
        if wordings[own].words.count(FIGURE) != own.words.count(FIGURE):
            group.refused = replace(group.refused, figures=None)
    _word_alike_without_bodies(groups)
    return groups


def _word_alike_without_bodies(groups: list[FailureGroup]) -> None:
    """Give an error one wording, though less of it may be shown where a body was not logged.

    It is one error if one wording with bodies holds it, or if one line of code has one of each.
    """
    by_line: dict[tuple[str, str], list[FailureGroup]] = defaultdict(list)
    for group in groups:
        by_line[group.signature.error.exception, group.signature.error.frame].append(group)
    for (_, frame), alike in by_line.items():
        without = [each for each in alike if not each.refused.requests.count]
        fuller = {each.signature.error for each in alike if each.refused.requests.count}
        is_one = frame and len(fuller) == len({each.signature.error for each in without}) == 1
        for group in without if len(fuller) <= _MOST_COMPARED else ():
            words = group.signature.error.words
            found = [each for each in fuller if is_one or (" " in words and words in each.words)]
            if len(found) == 1:
                group.signature = group.signature._replace(error=found[0])
                group.refused = replace(group.refused, figures=None)


def adopt_reasons(groups: list[FailureGroup]) -> None:
    """Give failures without a body the fault that all those with a body and their error have."""
    pools: dict[object, list[FailureGroup]] = defaultdict(list)
    for group in groups:
        if group.signature.error.words and not group.is_outage:
            pools[group.pool].append(group)
    for pool in pools.values():
        known = [each for each in pool if each.refused.requests.count]
        faults = {frozenset(each.reason_values) for each in known}
        is_enough = sum(each.refused.requests.count for each in known) >= _ENOUGH_BODIES
        if is_enough and len(faults) == 1 and _names_a_field(known[0]):
            for group in (e for e in pool if not (e.refused.requests.count or _names_a_field(e))):
                group.reason_values = {pair: Occurrences() for pair in known[0].reason_values}
                group.is_estimated = True


def _names_a_field(group: FailureGroup) -> bool:
    return any(pair.reason.site.path for pair in group.reason_values)


def _mask_rare_names(groups: list[FailureGroup]) -> None:
    """Mask each name among the figures, unless several distinct requests got it in one wording."""
    requests: dict[tuple[ErrorText, str], set[int]] = defaultdict(set)
    for group in groups:
        for figure in group.refused.figures or ():
            requests[group.signature.error, figure].update(
                islice(group.refused.requests, SEVERAL_REQUESTS)
            )
    for group in (each for each in groups if each.refused.figures):
        figures = tuple(
            each
            if each == SENT
            or each[0].isdigit()
            or len(requests[group.signature.error, each]) >= SEVERAL_REQUESTS
            else MASK
            for each in group.refused.figures or ()
        )
        group.refused = replace(group.refused, figures=figures)


def _groups(
    tallied: Bounded[Signature, RejectionVariants], outcome: Outcome, observed: Observations
) -> Iterator[FailureGroup]:
    for signature, variants in tallied.ranked():
        sample = observed.tally.failure_samples.get(signature, RequestSample())
        sampled: dict[ReasonValues | None, list[SampledRequest]] = defaultdict(list)
        entries: list[tuple[ReasonValues | None, Rejections]] = [*variants.ranked()]
        for request in sample.by_hash.values():
            sampled[request.variant if request.variant in variants else None].append(request)
        named = {kept for values in variants for some in values for kept in some}
        shortest = set(sorted(named, key=shortest_first)[:MAX_VARIANTS])
        for values, refused in entries + ([(None, variants.rest)] if variants.rest else []):
            reason_values = {
                ReasonValue(reason, kept if kept in shortest else HIDDEN): refused.measures.get(
                    position, Occurrences()
                )
                for position, reason in enumerate(signature.reasons)
                for kept in (values[position] if values else ()) or (HIDDEN,)
                if reason.is_named
                or reason.kind != "absence"
                or not observed.is_missing_from_log(reason.site)
            }
            yield FailureGroup(signature, reason_values, refused, sampled[values])
    if rest := tallied.rest:
        everything = (*dict(rest.ranked()).values(), *filter(None, [rest.rest]))
        signature = Signature("", (), (), is_opaque=False, is_complete=False, outcome=outcome)
        yield FailureGroup(signature, {}, merged(everything, Rejections()))


def _least_masked(groups: list[FailureGroup]) -> dict[ErrorText, ErrorText]:
    """Return, for each error, the fullest wording that it may be a masked form of.

    A word is masked where a request has it too, which differs from one request to the next.
    """
    counts: Counter[ErrorText] = Counter()
    for group in groups:
        counts[group.signature.error] += group.refused.seen.count
    commonest = sorted(counts, key=lambda error: (-counts[error], error))[:_MOST_COMPARED]
    fullest = sorted(commonest, key=lambda error: -len(error.words.replace(MASK, "")))
    wordings = {}
    for error in counts:
        pieces = [piece.strip() for piece in re.split(f"[{MASK}{FIGURE}]", error.words)]
        is_telling = 1 < len(pieces) < 8 and len(error.words.replace(MASK, "").split()) > 1
        pattern = re.compile(".+".join(map(re.escape, pieces)))
        fuller = (
            other
            for other in (fullest if is_telling else ())
            if other.exception == error.exception and pattern.fullmatch(other.words)
        )
        wordings[error] = next(fuller, error)
    openings = _shared_openings(set(wordings.values()))
    return {error: openings.get(fuller, fuller) for error, fuller in wordings.items()}


def _shared_openings(errors: set[ErrorText]) -> dict[ErrorText, ErrorText]:
    """Return how errors open, for those that open alike and then go on in several ways.

    What follows is then no wording of the server's, but data, such as a model's answer.
    """
    alike: dict[tuple[object, ...], list[ErrorText]] = defaultdict(list)
    for error in errors:
        if len(words := error.words.split()) > _OPENING_WORDS:
            alike[error.exception, error.frame, *words[:_OPENING_WORDS]].append(error)
    openings: dict[ErrorText, ErrorText] = {}
    for variants in (each for each in alike.values() if len(each) >= _SEVERAL_ENDINGS):
        columns = zip(*(error.words.split() for error in variants), strict=False)
        shared = [words[0] for words in takewhile(lambda words: len(set(words)) == 1, columns)]
        opening = min(variants)._replace(words=f"{' '.join(shared).rstrip(f' {MASK}')} {MASK}")
        openings |= dict.fromkeys(variants, opening)
    return openings


def _summary(requests: list[SampledRequest], count: int, scale: float) -> Rejections:
    summary = Rejections(replace(seen_in(requests), count=count))
    summary.clients.update(each.client for each in requests if each.client)
    summary.requests.update(each.identity for each in requests if each.identity)
    times: Counter[int] = Counter()
    for each in requests:
        summary.without_identity += 0 if each.identity else round(each.count * scale)
        summary.by_label[each.label].count += round(each.count * scale)
        steps = min(round(each.count * scale), 100) if each.first <= each.last else 0
        for step in range(steps):
            share = round(each.count * scale) // steps
            times[int(each.first + (each.last - each.first) * step / max(steps - 1, 1))] += share
    summary.timeline.merge(Timeline(buckets=times))
    return summary
