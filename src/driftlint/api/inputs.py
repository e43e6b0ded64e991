"""Loads the models and logs of one API."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from driftlint.checks.substance import require_matches
from driftlint.config import Api, LogFields
from driftlint.core.errors import UnusableInput
from driftlint.core.wording import listed
from driftlint.options import Options
from driftlint.spec import Contract
from driftlint.workspace.contracts import given_models

# Start-up is most of a hook's time, so the readers are imported only for inputs that are given.
if TYPE_CHECKING:
    from driftlint.bind import Comparison
    from driftlint.core.claim import Claim, Vocabulary
    from driftlint.core.model import Model
    from driftlint.evidence.collect.settings import TallySettings
    from driftlint.evidence.collect.tally import Tally
    from driftlint.evidence.inputs import LoadedInputs
    from driftlint.traffic import ReadStats


class ComparedModels(msgspec.Struct, frozen=True):
    """An API's models, and what they say of its contract, before any log is read."""

    contract: Contract | None
    models: Sequence[Model]
    comparison: Comparison | None

    @property
    def claims(self) -> Sequence[Claim]:
        """Where the models disagree with the contract."""
        return self.comparison.claims if self.comparison else ()

    @property
    def vocabularies(self) -> Sequence[Vocabulary]:
        """The values that the models know, by site or, without a contract, by name."""
        if self.comparison:
            return self.comparison.vocabularies
        if not self.models:
            return ()
        from driftlint.evidence.conclude.observations import vocabularies_by_name

        return vocabularies_by_name(self.models)

    @property
    def states_training(self) -> bool:
        """Whether a model's file says what the values of a bound field were like in training."""
        links = self.comparison.links if self.comparison else ()
        return any(each.training for link in links for each in link.inputs)

    def settings(
        self,
        api: Api,
        options: Options,
        *,
        keeps_timeline: bool = False,
        sampled_inputs: int = 0,
        by: str | None = None,
    ) -> TallySettings:
        """Return the settings with which the API's logs are tallied."""
        from driftlint.evidence.collect.categories import categories_of
        from driftlint.evidence.collect.redaction import Redaction
        from driftlint.evidence.collect.settings import TallySettings
        from driftlint.evidence.conclude.observations import known_values

        operation = options.operation or api.operation
        if self.contract:
            self.contract.assumed_operation(
                operation
            )  # refuses a wrong name before a worker starts
        vocabularies = self.vocabularies
        return TallySettings(
            window=options.window,
            operation=operation,
            redaction=Redaction(known_values(vocabularies), options.no_values),
            models=tuple(m for m in self.models if any(each.datatype for each in m.inputs)),
            encoded=tuple(v for v in vocabularies if v.is_input or not v.site.operation),
            categories=categories_of(vocabularies),
            keeps_timeline=keeps_timeline,
            sampled_inputs=sampled_inputs if options.wants("input-drift") else 0,
            by=by,
        )

    def with_traffic(self, tally: Tally, stats: ReadStats | None) -> LoadedInputs:
        """Return the models together with a tally of the logs."""
        from driftlint.evidence.conclude.observations import Observations
        from driftlint.evidence.inputs import LoadedInputs

        observed = Observations(tally, self.vocabularies, self.claims)
        return LoadedInputs(observed, self.models, self.comparison, stats)


def load_inputs(compared: ComparedModels, api: Api, options: Options) -> LoadedInputs:
    """Tally an API's logs, and return that together with its models."""
    from driftlint.evidence.collect.input_sample import SAMPLE_TO_CHECK

    contract = compared.contract
    has_yardstick = bool(api.references) or compared.states_training
    settings = compared.settings(
        api, options, sampled_inputs=SAMPLE_TO_CHECK if has_yardstick else 0
    )
    fields = options.config.log_fields
    loaded = compared.with_traffic(*tallied(api.traffic, contract, fields, settings, options))
    if not loaded.observed.tally.logs_successes:
        raise UnusableInput(
            f"{listed(api.traffic, 3)}: has errors and no access lines, so nothing was checked. "
            "Give a log of the requests. `driftlint triage` reads the errors."
        )
    require_matches(api, contract, loaded)
    return loaded


def compare_inputs(contract: Contract | None, api: Api, options: Options) -> ComparedModels:
    """Read an API's models, and compare them with the contract if there is one."""
    models = given_models(api, options)
    if contract and (
        api.models or api.values or (contract.source and contract.source.serving.loads)
    ):
        from driftlint.bind import compare_models

        return ComparedModels(contract, models, compare_models(contract, models, api))
    return ComparedModels(contract, models, None)


def tallied(
    logs: Sequence[str],
    contract: Contract | None,
    fields: LogFields,
    settings: TallySettings,
    options: Options,
) -> tuple[Tally, ReadStats]:
    """Return the tally of some logs, with the workers and the progress bar of the options."""
    from driftlint.scale import tally_logs

    with options.progress() as progress:
        return tally_logs(
            logs,
            contract,
            fields,
            settings,
            jobs=options.jobs,
            cluster=options.cluster,
            progress=progress,
        )
