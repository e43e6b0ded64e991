"""One spec held against its witnesses, once."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from driftlint.api.examine import Witnesses, hear_witnesses, open_contract
from driftlint.api.exemptions import Exemptions
from driftlint.api.options import Options
from driftlint.baseline.run import Run
from driftlint.baseline.sift import Sifted
from driftlint.checks import Inputs, run_checks
from driftlint.config import Api
from driftlint.core.errors import UnusableInput
from driftlint.core.report import Finding
from driftlint.evidence.weigh import weigh
from driftlint.fix.plan import Planner
from driftlint.spec import Contract


@dataclass(frozen=True)
class Review:
    heard: Witnesses
    inputs: Inputs
    findings: Sequence[Finding]  # the baselined and ignored ones too
    sifted: Sifted
    planner: Planner

    @property
    def contract(self) -> Contract:
        return self.inputs.contract


@dataclass(frozen=True)
class Reviewer:
    api: Api
    options: Options
    exemptions: Exemptions
    strict: bool

    def review(self, contract: Contract) -> Review:
        options = self.options
        heard = hear_witnesses(contract, self.api, options)
        weighed = weigh(contract, heard.known)
        inputs = Inputs(contract, weighed.claims, weighed.causes, heard.known.tally, self.strict)
        findings = options.settle(run_checks(inputs, options.wants))
        run = Run("check", options.wants, contract, self._spoken_of(heard), self.strict)
        planner = Planner(contract, heard.known, findings, partial(other_specs, self.api, options))
        return Review(
            heard, inputs, findings, self.exemptions.sift(findings, self.api, run), planner
        )

    def _spoken_of(self, heard: Witnesses) -> dict[str, set[str]]:
        """A stretch of a log does not speak for the whole."""
        links = heard.comparison.links if heard.comparison else ()
        outcomes = () if self.options.since or self.options.until else heard.known.tally.outcomes
        return {
            "model": {link.site.operation for link in links if link.basis != "guess"},
            "traffic": {name for name, outcome in outcomes if outcome in ("accepted", "rejected")},
        }


def other_specs(api: Api, options: Options) -> list[Contract]:
    """They may share a file with this one. If one is unusable, its own check says so."""
    contracts = []
    for other in options.config.api:
        if "://" not in other.spec and Path(other.spec).resolve() != Path(api.spec).resolve():
            with suppress(UnusableInput):
                contracts.append(open_contract(other, options))
    return contracts
