"""One pass of `check` over one contract, which `--fix` repeats after each round of edits."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

import msgspec

from driftlint.api.inputs import ComparedModels, compare_inputs, load_inputs
from driftlint.baseline.filtering import Filtered
from driftlint.baseline.run import RunScope
from driftlint.baseline.suppressions import Suppressions
from driftlint.checks import RuleInputs, run_checks
from driftlint.checks.substance import Checked, with_broken_bodies_as_errors
from driftlint.config import Api
from driftlint.core.report import Finding
from driftlint.core.serving import UnguardedModel
from driftlint.options import Options
from driftlint.spec import Contract
from driftlint.workspace.contracts import committed_pairs, other_contracts

if TYPE_CHECKING:
    from driftlint.core.claim import Claim
    from driftlint.distribution.change import InputDrift
    from driftlint.evidence.conclude.causes import Cause
    from driftlint.evidence.inputs import LoadedInputs
    from driftlint.fix.plan import Planner
    from driftlint.fix.verify import FixEvidence


class Review(msgspec.Struct, frozen=True, dict=True):
    """The findings on one state of a contract, and what they rest on."""

    api: Api
    compared: ComparedModels
    logged: LoadedInputs | None  # None: no log was given
    inputs: RuleInputs
    findings: Sequence[Finding]  # the baselined and ignored ones too
    filtered: Filtered
    other_specs: Callable[[], Sequence[Contract]]  # which may share a file with this one
    drift: InputDrift | None

    @property
    def contract(self) -> Contract:
        """The contract in the state that was reviewed."""
        return self.inputs.contract

    @property
    def checked(self) -> Checked:
        """What was checked, so that a run that checked nothing can be refused."""
        has_error = any(finding.severity == "error" for finding in self.filtered.left)
        return Checked(self.api, self.contract, self.compared.comparison, self.logged, has_error)

    @property
    def left(self) -> Sequence[Finding]:
        """The findings that are neither baselined nor ignored."""
        return self.filtered.left

    @cached_property
    def planner(self) -> Planner:
        """The planner of the findings' fixes, which a run without any does not import."""
        from driftlint.fix.plan import Planner

        known, tally = self.inputs.vocabularies, self.inputs.tally
        return Planner(self.contract, known, tally, self.findings, self.other_specs)

    @property
    def fix_evidence(self) -> FixEvidence:
        """All the evidence that a fix is verified with, whichever rules were selected."""
        from driftlint.evidence.collect.tally import Tally
        from driftlint.fix.verify import DAMAGE, FixEvidence

        damage = run_checks(self.inputs, lambda rule: rule in DAMAGE)
        claims = (*self.inputs.claims, *(c for finding in self.findings for c in finding.claims))
        return FixEvidence(claims, damage, self.inputs.tally or Tally())


class Reviewer(msgspec.Struct, frozen=True):
    """Checks one API's contract, in any state of editing, with fixed options."""

    api: Api
    options: Options
    suppressions: Suppressions
    strict: bool

    def review(self, contract: Contract) -> Review:
        """Load the models and logs, run the rules, and filter out the suppressed findings."""
        options = self.options
        compared, logged, drift = self._load(contract)
        claims, causes = self._conclude(contract, compared, logged)
        conflicts = [(each, None) for model in compared.models for each in model.conflicts]
        inputs = RuleInputs(
            contract,
            claims,
            causes,
            logged.observed.tally if logged else None,
            self.strict,
            (*conflicts, *(contract.source.serving.conflicts if contract.source else ())),
            tuple(self._unguarded(contract, compared)),
            vocabularies=compared.vocabularies,
            input_changes=drift.changes if drift else (),
        )
        found = [*run_checks(inputs, options.wants), *self._stale(contract)]
        checked = Checked(self.api, contract, compared.comparison, logged)
        findings = options.settle(with_broken_bodies_as_errors(found, checked))
        covered = {
            "reference": drift.operations if drift else (),
            **self._covered_operations(checked),
        }
        run = RunScope("check", options.wants, contract, covered, self.strict)
        return Review(
            self.api,
            compared,
            logged,
            inputs,
            findings,
            self.suppressions.apply(findings, self.api, run),
            partial(other_contracts, self.api, options),
            drift,
        )

    def _load(
        self, contract: Contract
    ) -> tuple[ComparedModels, LoadedInputs | None, InputDrift | None]:
        api, options = self.api, self.options
        has_reference = bool(api.references and api.traffic) and options.wants("input-drift")
        if has_reference:
            from driftlint.api.reference import reference_of

            reference_of(api, contract, options)  # a bad one is refused before a long log is read
        compared = compare_inputs(contract, api, options)
        if not api.traffic:
            return compared, None, None
        loaded = load_inputs(compared, api, options)
        if not (has_reference or loaded.observed.tally.inputs):
            return compared, loaded, None
        from driftlint.api.reference import input_drift

        return compared, loaded, input_drift(api, contract, loaded, options, over_time=False)

    def _conclude(
        self, contract: Contract, compared: ComparedModels, logged: LoadedInputs | None
    ) -> tuple[Sequence[Claim], Sequence[Cause]]:
        """Return the claims as they may be shown, and the causes of the logged failures."""
        if not (logged or self.options.no_values):
            return compared.claims, ()
        from driftlint.evidence.conclude.conclusions import conclude
        from driftlint.report.no_values import shown

        if not logged:
            return shown(compared.claims, self.options), ()
        concluded = conclude(contract, logged.observed)
        return shown(concluded.claims, self.options), concluded.causes

    def _unguarded(self, contract: Contract, loaded: ComparedModels) -> Iterator[UnguardedModel]:
        api, configured = self.api, self.options.config.api
        is_configured = any(each.models == api.models for each in configured)
        if contract.source and contract.source.serving.loads:
            from driftlint.workspace.unguarded import unguarded_loads

            is_bound = bool(loaded.comparison and loaded.comparison.bound)
            serving = contract.source.serving
            yield from unguarded_loads(
                serving, api.models, loaded.models, is_configured=is_configured, is_bound=is_bound
            )
        elif api.models and is_configured:
            from driftlint.workspace.unguarded import unchecked_siblings

            others = [path for each in configured for path in each.models]
            yield from unchecked_siblings(api.models, others, loaded.models)

    def _stale(self, contract: Contract) -> Iterator[Finding]:
        if not self.options.wants("stale-spec"):
            return
        for committed, code in committed_pairs(contract, self.api, self.options):
            from driftlint.changes.verdict.stale_spec import stale_spec

            yield from stale_spec(committed, code)

    def _covered_operations(self, checked: Checked) -> dict[str, set[str]]:
        """Return the operations that the models and the logs cover, by witness.

        A log that is cut by `--since` or `--until` covers none, as it is only a part.
        """
        links = checked.comparison.links if checked.comparison else ()
        whole = None if self.options.since or self.options.until else checked.logged
        outcomes = whole.observed.tally.outcomes if whole else ()
        return {
            "model": {link.site.operation for link in links if link.basis != "guess"},
            "traffic": {name for name, outcome in outcomes if outcome in ("accepted", "rejected")},
        }
