"""Settles the reasons of each group of failures: drops those that fail a test, and finds others."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fnmatch import fnmatch
from functools import cache

from driftlint.core.bounds import Measure, Side, bound_for
from driftlint.core.field_path import FieldPath
from driftlint.core.places import Clause, Part, Site
from driftlint.core.privacy import may_keep_number
from driftlint.core.values import UNSTATED, Json, value_key
from driftlint.evidence.attribution.reason import Reason
from driftlint.evidence.attribution.trait import Trait
from driftlint.evidence.collect.counters import Occurrences, Timeline, merged
from driftlint.evidence.collect.outline import BLANK, BODY_SIZE, EMPTY, FRACTION, NON_FINITE, Place
from driftlint.evidence.collect.redaction import HIDDEN
from driftlint.evidence.collect.samples import SampledRequest
from driftlint.evidence.collect.tally import Rejections
from driftlint.evidence.conclude.blame import accepted_alike
from driftlint.evidence.conclude.conditions import concentration
from driftlint.evidence.conclude.contrast import MAX_CHANCE, Contrast, Distinction, FieldKnowledge
from driftlint.evidence.conclude.disclosure import Disclosure
from driftlint.evidence.conclude.groups import FailureGroup, ReasonValue, adopt_reasons, groups_of
from driftlint.evidence.conclude.observations import is_change_over_time
from driftlint.evidence.conclude.outages import MIN_FAILURES, Spell, find_spells
from driftlint.evidence.conclude.sampled import KINDS, SampleIndex, chance_of_all, is_shown
from driftlint.evidence.conclude.trial import Trial, try_reason
from driftlint.spec.protobuf import zero_of

_NEARLY_ALL = 0.9


class Diagnosis:
    """The groups of a tally's failures with their settled reasons, and each reason's totals."""

    def __init__(self, disclosure: Disclosure) -> None:
        self._disclosure, self._observed = disclosure, disclosure.observed
        self.knowledge = cache(self._knowledge)
        self.groups = groups_of(self._observed)
        self._count_reasons()
        for pool in self._pools(self.groups):
            self._drop_unfounded(pool)
        self.spells = cache(self._find_spells)
        unsure = [group for group in self.groups if self._is_unsure(group)]
        sure = [group for group in self.groups if not self._is_unsure(group)]
        pools = list(self._pools(unsure))
        explained = [group for pool in pools for group in self._explain(pool, len(pools))]
        self.groups = [*sure, *explained]
        adopt_reasons(self.groups)
        self._count_reasons()

    def trial(self, pair: ReasonValue) -> Trial:
        """Return what the accepted requests say of a reason with one of its values."""
        if pair not in self._trials:
            operation = pair.reason.site.operation
            trial = try_reason(
                *pair,
                self.sizes[pair],
                self.totals[pair].seen,
                SampleIndex(self._sampled[pair]),
                self._observed.accepted(operation),
                self.knowledge(operation),
            )
            is_open = not (trial.alike or trial.when or pair.reason.when)
            if is_open and (alike := self._counted_alike(pair)):
                has_flipped = is_change_over_time(alike.count, alike.last, self.totals[pair].seen)
                trial = trial._replace(alike=alike, has_flipped=has_flipped)
            self._trials[pair] = trial
        return self._trials[pair]

    def sampled_failures(self, operation: str) -> list[SampledRequest]:
        """Return the sampled requests to an operation that failed, and were not rejected."""
        return [request for group in self._failed_groups(operation) for request in group.sampled]

    def sampled_crashes(self, operation: str) -> list[SampledRequest]:
        """Return those of `sampled_failures` that reached a handler."""
        groups = (g for g in self._failed_groups(operation) if g.signature.outcome != "overload")
        return [request for group in groups for request in group.sampled]

    def _failed_groups(self, operation: str) -> list[FailureGroup]:
        own = (group for group in self.groups if group.signature.operation == operation)
        return [group for group in own if group.signature.outcome != "rejected"]

    def _counted_alike(self, pair: ReasonValue) -> Occurrences | None:
        """Return the accepted requests with a fault by the exact counters, which miss none."""
        reason, sizes = pair.reason, self.sizes[pair]
        if reason.trait:
            return None
        if reason.validity == "invalid":
            return None if reason.kind == "type" else accepted_alike(*pair, sizes, self._observed)
        stats = self._observed.tally.accepted.alike(reason, pair.kept, sizes.measures)
        return Occurrences(stats.count, last=stats.last) if stats.count else None

    def _count_reasons(self) -> None:
        self.totals: dict[ReasonValue, Rejections] = defaultdict(Rejections)
        self.sizes: dict[ReasonValue, Occurrences] = defaultdict(Occurrences)
        self._sampled: dict[ReasonValue, list[SampledRequest]] = defaultdict(list)
        self._trials: dict[ReasonValue, Trial] = {}
        for group in self.groups:
            for pair, measured in group.reason_values.items():
                self.totals[pair].merge(group.refused)
                self.sizes[pair].merge(measured)
                self._sampled[pair] += group.sampled

    def _pools(self, groups: Iterable[FailureGroup]) -> Iterator[list[FailureGroup]]:
        pools = defaultdict(list)
        for group in groups:
            pools[group.pool, self._named_place(group)].append(group)
        yield from pools.values()

    def _drop_unfounded(self, pool: list[FailureGroup]) -> None:
        """Drop the reasons that accepted requests have too, or that chance would give a crash."""
        total = sum(group.refused.seen.count for group in pool)
        faulty = sum(group.refused.seen.count for group in pool if group.reason_values)
        for group in pool:
            if group.signature.outcome == "rejected":
                left = [pair for pair in group.reason_values if not self._is_tolerated(pair)]
                left = left or [pair for pair in group.reason_values if not pair.reason.is_tensor]
            else:
                left = [p for p in group.reason_values if self._explains_crash(p, total, faulty)]
            group.reason_values = {pair: group.reason_values[pair] for pair in left}

    def _is_tolerated(self, pair: ReasonValue) -> bool:
        """Whether the error does not name a fault, and accepted requests still have it."""
        if pair.reason.is_named:
            return False
        if pair.reason.is_tensor:
            return self.trial(pair).is_contradicted
        is_violation = pair.reason.validity == "invalid"
        accepted = is_violation and accepted_alike(*pair, self.sizes[pair], self._observed)
        if not accepted or self.trial(pair).when:
            return False
        return not is_change_over_time(accepted.count, accepted.last, self.totals[pair].seen)

    def _explains_crash(self, pair: ReasonValue, total: int, faulty: int) -> bool:
        """Whether a reason holds for failures, of which `faulty` in `total` alike show any."""
        reason, trial = pair.reason, self.trial(pair)
        if reason.is_named:
            is_unknown = reason.kind == "absence" and not self._is_in_use(reason.site)
            is_own_key = is_unknown and trial.is_tested and not reason.is_from_model
            return not (reason.is_guess and (trial.is_contradicted or is_own_key))
        if self._is_tolerated(pair):
            return False
        accepted = self._observed.tally.count("accepted", reason.site.operation)
        if faulty >= _NEARLY_ALL * total:
            return bool(accepted) or reason.is_tensor
        holders = self.totals[pair].requests.count
        return chance_of_all(min(holders, total), total, accepted) <= MAX_CHANCE

    def _is_in_use(self, site: Site) -> bool:
        place, accepted = (site.part, site.path), self._observed.accepted(site.operation)
        return bool(accepted.present(place)) or self.knowledge(site.operation).is_defined(place)

    def _named_place(self, group: FailureGroup) -> Place | None:
        """Return the one field that a group's error names for certain, if it does."""
        named = {
            (pair.reason.site.part, pair.reason.site.path)
            for pair in group.reason_values
            if pair.reason.is_named
            and not pair.reason.is_guess
            and pair.reason.site.path
            and not self._is_no_key(pair)
        }
        return min(named) if len(named) == 1 else None

    def _is_no_key(self, pair: ReasonValue) -> bool:
        """Whether what an error calls missing is no key of any request, such as a column's name."""
        is_missing = pair.reason.kind == "absence" and not self._is_in_use(pair.reason.site)
        return is_missing and self.trial(pair).is_contradicted

    def _is_unsure(self, group: FailureGroup) -> bool:
        """Whether a comparison with accepted requests may give a group a better reason."""
        return all(
            (_is_vague(pair.reason) and not self.trial(pair).when)
            or (pair.reason.is_guess and self.trial(pair).is_contradicted)
            or self._is_no_key(pair)
            or self._is_tolerated(pair)
            for pair in group.reason_values
        )

    def _explain(self, pool: list[FailureGroup], errors: int) -> list[FailureGroup]:
        operation, outcome, error = pool[0].pool
        accepted = self._observed.accepted(operation)
        if outcome == "overload":
            return self._as_outage(pool)
        outage: list[FailureGroup] = []
        if outcome in ("server error", "hidden failure") and not self._named_place(pool[0]):
            quoted = self._contrast(pool, errors).distinctions(only_quoted=True)
            if not (quoted or error.is_from_model):
                outage, pool = self._split_off_outage(pool)
        contrast = self._contrast(pool, errors)
        distinctions = contrast.distinctions()
        if not distinctions and contrast.within and not contrast.rivals:
            # The field that the error names may be at odds with another.
            distinctions = replace(contrast, within=None).distinctions()
        if distinctions:
            return [*outage, *self._with_reasons(pool, contrast.failed, distinctions)]
        seen = merged((group.refused.seen for group in pool), Occurrences())
        during = accepted.between(seen.first, seen.last) if seen.is_timed else accepted.all
        condition = concentration(contrast.failed, accepted, during, only_replicas=False)
        for group in pool:
            group.when = contrast.when or ((condition.condition,) if condition else ())
            group.suspects = tuple(contrast.rivals)
        return [*outage, *pool]

    def _contrast(self, pool: list[FailureGroup], errors: int) -> Contrast:
        operation = pool[0].signature.operation if pool else ""
        failed = SampleIndex(request for group in pool for request in group.sampled)
        accepted, within = self._observed.accepted(operation), pool and self._named_place(pool[0])
        is_specific = bool(within or (pool and pool[0].signature.error.is_from_model))
        knowledge = self.knowledge(operation)
        return Contrast(failed, accepted, knowledge, errors, within or None, is_specific)

    def _split_off_outage(
        self, pool: list[FailureGroup]
    ) -> tuple[list[FailureGroup], list[FailureGroup]]:
        """Return the failures that lie in a spell without a success, and the others."""
        operation = pool[0].signature.operation
        if not self._observed.tally.count("accepted", operation):
            if self._observed.tally.count("accepted") > self._probes:
                return [], pool  # the service is up, and this operation has never worked
            is_many = sum(len(group.sampled) for group in pool) >= MIN_FAILURES
            is_many &= self._observed.tally.logs_successes
            return (self._as_outage(pool), []) if is_many else ([], pool)
        spells = self.spells(operation)

        def is_in_spell(request: SampledRequest) -> bool:
            return any(since <= request.first <= request.last < until for since, until in spells)

        parts = [group.split(is_in_spell) or {False: group} for group in pool]
        inside = [each[True] for each in parts if True in each]
        return self._as_outage(inside), [each[False] for each in parts if False in each]

    @property
    def _probes(self) -> int:
        """The number of accepted requests that only read something, as health probes do."""
        outcomes = self._observed.tally.outcomes.items()
        return sum(n for (name, kind), n in outcomes if kind == "accepted" and name[:4] == "GET ")

    def _find_spells(self, operation: str) -> list[Spell]:
        successes = self._observed.tally.successes.get(operation)
        failures = [group.refused.timeline for group in self._failed_groups(operation)]
        return find_spells(failures, successes.timeline if successes else Timeline())

    def _as_outage(self, pool: list[FailureGroup]) -> list[FailureGroup]:
        contrast = self._contrast(pool, 1)
        failed, accepted = contrast.failed, contrast.accepted
        seen = failed.seen(failed.all)
        during = accepted.between(seen.first, seen.last) if seen.is_timed else accepted.all
        replica = concentration(failed, accepted, during, only_replicas=True)
        for group in pool:
            group.is_outage, group.reason_values = True, {}
            group.when = (replica.condition,) if replica else ()
            is_comparable = group.signature.outcome != "overload" and len(failed.requests) > 2
            group.suspects = tuple(contrast.suspects()) if is_comparable else ()
        return pool

    def _with_reasons(
        self, pool: list[FailureGroup], failed: SampleIndex, distinctions: list[Distinction]
    ) -> Iterator[FailureGroup]:
        """Yield the parts of some groups, each with the distinctions that its requests show."""
        positions = {id(request): at for at, request in enumerate(failed.requests)}

        def shown_by(request: SampledRequest) -> tuple[tuple[int, tuple[str, ...]], ...]:
            at = positions[id(request)]
            held = failed.outlines[at].places
            return tuple(
                (
                    number,
                    tuple(
                        n for n in each.predicate.names if n in held.get(each.predicate.place, ())
                    ),
                )
                for number, each in enumerate(distinctions)
                if each.holders >> at & 1
            )

        for group in pool:
            for shown, part in (group.split(shown_by) or {(): group}).items():
                among = sum(1 << positions[id(request)] for request in part.sampled)
                found = {
                    pair: sizes
                    for number, names in shown
                    for pair, sizes in self._reasons(
                        part, distinctions[number], names, failed, among
                    )
                }
                part.reason_values = found or part.reason_values
                yield part

    def _reasons(
        self,
        group: FailureGroup,
        distinction: Distinction,
        names: tuple[str, ...],
        failed: SampleIndex,
        among: int,
    ) -> Iterator[tuple[ReasonValue, Occurrences]]:
        """Yield a distinction as the reason of some requests, once for each of their values."""
        predicate, signature = distinction.predicate, group.signature
        part, path = predicate.place
        assert part != "log"
        site = Site(signature.operation, part, path)
        fields = self._disclosure.fields_at(site)
        is_violated = any(r.site == site and r.validity == "invalid" for r in signature.reasons)
        if predicate.place == ("header", ("content-type",)):
            is_violated = self._is_unlisted_type(signature.operation, names)
        reason = Reason(
            site,
            "",
            "other",
            "invalid" if is_violated else "valid" if signature.is_complete else "unknown",
            distinction.is_named,
            fields[0].schema.clause if fields else None,
            branch=fields[0].branch if len(fields) == 1 else (),
            when=distinction.when,
            is_guess=True,
            is_from_model=signature.error.is_from_model and part == "body",
        )
        if predicate.is_of_size:
            extents = failed.sizes(predicate.place, predicate.names[0], among).values()
            ends = {"above": (1,), "below": (0,)}.get(predicate.test, (0, 1))
            found = {each[end] for each in extents for end in ends} - {predicate.limit}
            sizes = Occurrences(extremes={n for n in found if may_keep_number(n, predicate.limit)})
            reason = _of_size(reason, distinction)
            if reason.keyword == "minItems" and found == {0}:
                reason = reason._replace(limit_json="1")
            written = fields[0].schema.get(reason.keyword) if fields and reason.bound else None
            yield ReasonValue(reason._replace(clause=(written or reason).clause), HIDDEN), sizes
        elif predicate.test != "holds":
            yield ReasonValue(_of_presence(reason, distinction), HIDDEN), Occurrences()
        else:
            enum = fields[0].schema.get("enum") if fields else None
            for name in names:
                yield _of_value(reason, name, enum.clause if enum else None), Occurrences()

    def _is_unlisted_type(self, operation: str, kept: tuple[str, ...]) -> bool:
        contract = self._disclosure.contract
        offered = contract.operations[operation].request_media if contract else ()
        sent = [json.loads(each) for each in kept if each.startswith('"')]
        return bool(offered and sent) and not any(fnmatch(sent[0], m.type) for m in offered)

    def _knowledge(self, operation: str) -> FieldKnowledge:
        disclosure, contract = self._disclosure, self._disclosure.contract

        def site_of(place: Place) -> Site:
            part: Part = "response" if place[0] == "log" else place[0]
            return Site(operation, part, place[1])

        @cache
        def is_defined(place: Place) -> bool:
            return bool(contract and disclosure.fields_at(site_of(place)))

        @cache
        def listed(place: Place) -> set[str]:
            fields = disclosure.fields_at(site_of(place))
            return {value_key(value) for field in fields for value in field.schema.listed_values}

        def is_denied(place: Place, kept: str) -> bool:
            return bool(self._observed.denying(site_of(place), json.loads(kept)))

        def zero(place: Place) -> Json:
            return next((zero_of(e.schema) for e in disclosure.fields_at(site_of(place))), UNSTATED)

        return FieldKnowledge(is_defined, listed, is_denied, zero)


def _is_vague(reason: Reason) -> bool:
    return reason.kind == "other" and not (reason.keyword or reason.unit or reason.is_conditional)


def _of_size(reason: Reason, distinction: Distinction) -> Reason:
    predicate = distinction.predicate
    if predicate.test == "other size":
        return reason._replace(keyword="shape", kind="shape", limit_json=value_key(predicate.limit))
    if predicate.place == BODY_SIZE:
        keyword = "size" if predicate.test == "above" else "minLength"
        site = Site(reason.site.operation, "body")
        return reason._replace(site=site, keyword=keyword, unit="bytes")
    side = Side.UPPER if predicate.test == "above" else Side.LOWER
    return reason._replace(
        keyword=bound_for(Measure(predicate.names[0]), side).keyword, kind="bound"
    )


def _of_presence(reason: Reason, distinction: Distinction) -> Reason:
    predicate = distinction.predicate
    if predicate.test == "absent":
        return reason._replace(keyword="required", kind="absence")
    if predicate.test == "lacks":
        site = reason.site._replace(path=FieldPath(reason.site.path[:-1]))
        site = site if reason.site.path.is_item else reason.site
        limit = predicate.names[0] if is_shown(predicate.names[0]) else ""
        return reason._replace(site=site, keyword="contains", limit_json=limit)
    return reason


def _of_value(reason: Reason, name: str, enum: Clause | None) -> ReasonValue:
    if trait := Trait.named(name):
        return ReasonValue(reason._replace(trait=trait), HIDDEN)
    if name == "null":
        return ReasonValue(reason._replace(keyword="type", kind="null"), HIDDEN)
    if name == FRACTION:
        return ReasonValue(
            reason._replace(keyword="type", kind="type", limit_json='"integer"'), '"number"'
        )
    if name == NON_FINITE:
        return ReasonValue(reason._replace(keyword="type", kind="type"), '"NaN"')
    if name in (BLANK, EMPTY):
        keyword, limit = ("pattern", "\\S") if name == BLANK else ("minProperties", 1)
        reason = reason._replace(keyword=keyword, kind="bound", limit_json=value_key(limit))
        return ReasonValue(reason, HIDDEN)
    if name in KINDS:
        return ReasonValue(reason._replace(keyword="type", kind="type"), value_key(name))
    if name == '""':
        return ReasonValue(
            reason._replace(keyword="minLength", kind="bound", limit_json="1"), HIDDEN
        )
    clause, kept = enum or reason.clause, name if is_shown(name) else HIDDEN
    return ReasonValue(reason._replace(keyword="enum", kind="value", clause=clause), kept)
