"""Plans the fixes for findings, and grades each as safe, unsafe or manual.

This is part of every run, so it does not parse the edited text or read the logs again.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from msgspec import structs

from driftlint.core.claim import Claim, Mismatch, Vocabulary, Witness
from driftlint.core.condition import when_phrase
from driftlint.core.places import Site
from driftlint.core.report import Finding
from driftlint.core.values import UNSTATED, Json, value_key
from driftlint.core.wording import counted
from driftlint.fix.change import ManualError, TreeChange
from driftlint.fix.edit.edits import alters_other_app, edits_of, with_shared
from driftlint.fix.remedies import REMEDIES, VALUE_REMEDIES
from driftlint.fix.remedies.conditions import add_conditions, schema_for
from driftlint.fix.remedies.target import AMBIGUOUS, FixTarget
from driftlint.fix.step import FixStep
from driftlint.fix.uses import UNCOUNTED, Uses
from driftlint.spec import Contract
from driftlint.spec.protobuf import method_of
from driftlint.spec.sites import without_recursion

if TYPE_CHECKING:
    from driftlint.evidence.collect.tally import Tally
    from driftlint.fix.effect import Effects


class _Draft(NamedTuple):
    """The changes for one value or limit of a claim, or why there are none."""

    value: Json
    changes: tuple[TreeChange, ...] = ()
    obstacle: str = ""


class _Support(NamedTuple):
    """The sites that some changes affect, and how far the findings at those sites call for them."""

    sites: tuple[Site, ...]
    members: frozenset[Site]
    obstacle: str
    is_proven: bool


class Planner:
    """Works out the steps that would fix each finding of one contract.

    `findings` are all that were found, as an ignored one is still evidence for a shared clause.
    """

    def __init__(
        self,
        contract: Contract,
        vocabularies: Sequence[Vocabulary],
        tally: Tally | None,
        findings: Sequence[Finding],
        other_specs: Callable[[], Sequence[Contract]] = tuple,
    ) -> None:
        self.contract, self._vocabularies, self._tally = contract, vocabularies, tally
        self._findings, self._other_specs = findings, other_specs
        # By identity, as a claim's values need not be hashable. The target keeps the claim alive.
        self._drafted: dict[int, tuple[FixTarget, list[_Draft]]] = {}
        self._supports: dict[tuple[TreeChange, ...], _Support] = {}

    @cached_property
    def effects(self) -> Effects | None:
        """What fixes do to the logged requests, if there are any."""
        if not (self._tally and self._tally.outcomes):
            return None
        from driftlint.fix.effect import Effects

        return Effects(self._tally)

    def steps(self, finding: Finding) -> list[FixStep]:
        """Return a step for each value or limit that a finding calls for.

        If several witnesses call for the same one, the first decides, unless it is not a model and
        its step is manual. A claim that holds only under conditions has one manual step.
        """
        steps: dict[object, FixStep] = {}
        decided_by: dict[object, Witness] = {}
        conditional = []
        for claim in filter(_is_fixable, finding.claims):
            if self._draft(claim)[0].is_conditional:
                conditional.append(claim)
                continue
            for step in self._claim_steps(finding, claim):
                about = repr(step.value), claim.keyword if step.kind == "bound" else None
                if decided_by.get(about, claim.evidence.witness) == claim.evidence.witness:
                    steps.setdefault((about, step.changes), step)
                    if step.safety != "manual" or claim.evidence.witness == "model":
                        decided_by[about] = claim.evidence.witness
        planned = list(steps.values())
        if len({id(step.claim) for step in planned}) > 1:
            try:
                edits_of(self.contract, [each for step in planned for each in step.changes])
            except ManualError as error:  # each may be possible, and not all together
                planned = [
                    structs.replace(planned[0], safety="manual", changes=(), obstacle=str(error))
                ]
        return planned or [self._conditional(finding, each, conditional) for each in conditional]

    def _conditional(self, finding: Finding, claim: Claim, claims: Sequence[Claim]) -> FixStep:
        others = [each for each in claims if each is not claim]
        try:
            is_code = self.contract.is_lowered
            changes = [] if is_code else add_conditions(self._draft(claim)[0], others)
            edits_of(self.contract, changes)
        except ManualError:  # then only the title shows the schema
            changes = []
        obstacle, schema = _only_when(claim), schema_for(self.contract, claim)
        return FixStep(
            finding, claim, UNSTATED, "manual", tuple(changes), (claim.site,), obstacle, schema
        )

    def _claim_steps(self, finding: Finding, claim: Claim) -> Iterator[FixStep]:
        target, drafts = self._draft(claim)
        editable = ("value", "absence", "bound") if self.contract.protos else ("value", "enum")
        if self.contract.is_lowered and claim.mismatch.kind not in editable:
            return
        if drafts and (obstacle := _disagreement(finding, target)):
            drafts = [_Draft(each.value, (), each.obstacle or obstacle) for each in drafts]
        for value, changes, obstacle in self._writable(drafts):
            if not changes:
                yield FixStep(finding, claim, value, "manual", (), (claim.site,), obstacle)
                continue
            sites, members, obstacle, is_proven = self._support(changes)
            is_proven = is_proven if sites else _is_proof(claim)
            sites = sites if claim.site in members else (claim.site, *sites)
            step = FixStep(finding, claim, value, "unsafe", changes, sites)
            if obstacle := obstacle or self._witness_against(step):
                yield structs.replace(step, safety="manual", obstacle=obstacle)
            else:
                yield (
                    structs.replace(step, safety="safe") if is_proven and not step.narrows else step
                )

    def _draft(self, claim: Claim) -> tuple[FixTarget, list[_Draft]]:
        if id(claim) not in self._drafted:
            target = FixTarget(self.contract, claim)
            values = claim.values if claim.mismatch in VALUE_REMEDIES else ()
            has_remedy = claim.mismatch is not Mismatch.REFUSES_VALID and not target.is_conditional
            values = (values or (UNSTATED,)) if has_remedy else ()
            self._drafted[id(claim)] = target, [self._changes(target, each) for each in values]
        return self._drafted[id(claim)]

    def _changes(self, target: FixTarget, value: Json) -> _Draft:
        mismatch = target.claim.mismatch
        try:
            remedy = VALUE_REMEDIES.get(mismatch)
            own = remedy(target, value) if remedy else REMEDIES[mismatch](target)
            changes = tuple(dict.fromkeys(with_shared(self.contract, own)))
        except ManualError as error:
            return _Draft(value, (), str(error))
        if not target.is_confined(change.holder for change in changes):
            return _Draft(value, (), _only_when(target.claim))
        missing = "no annotation says so" if self.contract.is_lowered else "no one keyword says so"
        return _Draft(value, changes, "" if changes else missing)

    def _writable(self, drafts: Sequence[_Draft]) -> list[_Draft]:
        """Return the drafts, with an obstacle in place of the changes that the text cannot take.

        Those for the same keywords are tried together, which costs no more than trying one.
        """
        result = list(drafts)
        alike: dict[object, list[int]] = defaultdict(list)
        for position, draft in enumerate(drafts):
            if draft.changes:
                alike[tuple((e.holder, e.keyword) for e in draft.changes)].append(position)
        for left in alike.values():
            while left:
                try:
                    edits_of(self.contract, [each for n in left for each in drafts[n].changes])
                    break
                except ManualError as error:
                    named = set(map(value_key, error.values))
                    failed = [n for n in left if named and _key(drafts[n].value) in named] or left
                    for position in failed:
                        result[position] = _Draft(drafts[position].value, (), str(error))
                    left = [n for n in left if result[n].changes]
        return result

    def _support(self, changes: tuple[TreeChange, ...]) -> _Support:
        if changes not in self._supports:
            uses = [
                (site, self._supporting_claims.get((each, site), ()))
                for each in changes
                for site in self._sites(each)
            ]
            sites = tuple(dict.fromkeys(site for site, _ in uses))
            backed = [site for site, claims in uses if claims] if self.contract.protos else ()
            uses = [
                (site, claims)
                for site, claims in uses
                if claims or not any(self._is_transcoded(site, each) for each in backed)
            ]
            unsupported = list(dict.fromkeys(site for site, claims in uses if not claims))
            obstacle = _also_serves(*unsupported) if unsupported else ""
            is_proven = all(any(map(_is_proof, claims)) for _, claims in uses)
            self._supports[changes] = _Support(sites, frozenset(sites), obstacle, is_proven)
        return self._supports[changes]

    def _is_transcoded(self, one: Site, other: Site) -> bool:
        """Whether two sites are one field of a gRPC method, in two ways of calling it."""
        operations = [self.contract.operations.get(site.operation) for site in (one, other)]
        if not all(operations) or one.operation == other.operation:
            return False
        fields = (
            (method_of(operation), site.part == "response", site.field.rpartition(".")[2])
            for site, operation in zip((one, other), filter(None, operations), strict=True)
        )
        return len(set(fields)) == 1

    def _sites(self, change: TreeChange) -> Iterator[Site]:
        is_entry = change.keyword == "required" and change.action != "set"
        for site in self._uses.of(change.holder):
            yield site.child(change.value) if is_entry and site != UNCOUNTED else site
        if change.holder.file != self.contract.file or self.contract.is_lowered:
            for contract, uses in self._other_uses:
                is_shared = not contract.is_lowered and uses.of(change.holder)
                if is_shared or alters_other_app(contract, self.contract, change):
                    yield Site(contract.file, "body")

    def _witness_against(self, step: FixStep) -> str:
        if step.claim.mismatch is Mismatch.REFUSES_VALUE:
            key = value_key(step.value)
            if any(key in self._declared.get(site, ()) for site in step.sites):
                return "the model declares it, so the server may be what is stale"
        if step.narrows and self.effects and self.effects.breaks_accepted(step):
            return "requests that the server accepted would become invalid"
        return ""

    @cached_property
    def _declared(self) -> dict[Site, set[str]]:
        declared: dict[Site, set[str]] = defaultdict(set)
        for vocabulary in self._vocabularies:
            declared[vocabulary.site].update(map(value_key, vocabulary.values))
        return declared

    @cached_property
    def _supporting_claims(self) -> dict[tuple[TreeChange, Site], list[Claim]]:
        supporting: dict[tuple[TreeChange, Site], list[Claim]] = defaultdict(list)
        for claim in filter(_is_fixable, (c for each in self._findings for c in each.claims)):
            if changes := [each for draft in self._draft(claim)[1] for each in draft.changes]:
                for site in {claim.site, without_recursion(self.contract, claim.site)}:
                    for change in changes:
                        supporting[change, site].append(claim)
        return supporting

    @cached_property
    def _uses(self) -> Uses:
        return Uses(self.contract)

    @cached_property
    def _other_uses(self) -> list[tuple[Contract, Uses]]:
        return [(contract, Uses(contract)) for contract in self._other_specs()]


def _is_fixable(claim: Claim) -> bool:
    mismatch = claim.mismatch
    is_exclusion = mismatch is Mismatch.REFUSES_VALID and bool(claim.when)
    has_remedy = mismatch in REMEDIES or mismatch in VALUE_REMEDIES or is_exclusion
    return has_remedy and claim.confidence != "possible" and not claim.clause.is_code


def _key(value: Json) -> str:
    return "" if value is UNSTATED else value_key(value)


def _only_when(claim: Claim) -> str:
    return f"it holds only when {when_phrase(claim.when)}"


def _disagreement(finding: Finding, target: FixTarget) -> str:
    """Return why a finding's other claims leave it open what to write for one, or "" if not."""
    claim = target.claim
    if claim.mismatch is Mismatch.ADMITS_VALUE:
        # A model's new value could belong in several branches' enums.
        clauses = {each.clause for each in finding.claims if each.evidence.witness == "model"}
        if claim.clause in clauses and len(clauses) > 1 and any(f.branch for f in target.fields):
            return AMBIGUOUS
    lists = (each.values for each in finding.claims if each.clause == claim.clause)
    if claim.mismatch is Mismatch.LACKS_ENUM and any(each != claim.values for each in lists):
        return "the models that read the field list different values"
    return ""


def _also_serves(site: Site, *others: Site) -> str:
    side = "response" if site.part == "response" else "request"
    name = f"`{site.field}` in the {side} of " if site.field else ""
    more = f" and {counted(len(others), 'other use')}" if others else ""
    return f"the clause also serves {name}{site.operation}{more}, without such evidence"


def _is_proof(claim: Claim) -> bool:
    """Whether a claim is proven by a model's own file.

    Anyone who can call an API can write to its logs, and a server can say anything.
    """
    evidence = claim.evidence
    is_file = evidence.source is not None and evidence.source.kind == "file"
    return evidence.witness == "model" and is_file and claim.confidence == "proven"
