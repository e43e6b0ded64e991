"""Reads one API's spec, models and logs, and weighs them against each other."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from driftlint.api.contracts import given_models
from driftlint.api.options import Options
from driftlint.api.progress import reading_progress
from driftlint.api.window import read_time
from driftlint.config import Api, suggestion
from driftlint.core.errors import UnusableInput
from driftlint.core.places import operation_name
from driftlint.core.values import value_key
from driftlint.core.wording import counted, listed
from driftlint.evidence.knowledge import Knowledge
from driftlint.evidence.tally import Tally
from driftlint.spec import Contract

# Start-up is most of a hook's time, so the readers are imported only for inputs that are given.
if TYPE_CHECKING:
    from driftlint.bind import Comparison
    from driftlint.core.declaration import Model
    from driftlint.traffic import Account


@dataclass(frozen=True)
class Witnesses:
    """What the models and the logs have to say."""

    known: Knowledge
    models: Sequence[Model]  # that were given or configured
    comparison: Comparison | None
    account: Account | None


def hear_witnesses(
    contract: Contract | None, api: Api, options: Options, *, keeps_timeline: bool = False
) -> Witnesses:
    comparison = None
    models: Sequence[Model] = ()
    if contract and (
        api.models or api.values or (contract.source and contract.source.serving.loads)
    ):
        from driftlint.bind import hold_against

        models = given_models(api, options)
        comparison = hold_against(contract, models, api)
    vocabularies = comparison.vocabularies if comparison else ()
    tally, account = Tally(), None
    if api.traffic:
        from driftlint.evidence.categories import categories_of
        from driftlint.evidence.gather import Scope
        from driftlint.scale import tally_logs

        scope = Scope(
            since=read_time(options.since, "--since"),
            until=read_time(options.until, "--until"),
            operation=operation_named(options.operation or api.operation, contract),
            known_values=frozenset(
                value_key(v) for each in vocabularies for v in (*each.values, *each.exempt)
            ),
            categories=categories_of(vocabularies),
            keeps_timeline=keeps_timeline,
        )
        with reading_progress() if options.shows_progress else nullcontext() as progress:
            tally, account = tally_logs(
                api.traffic,
                contract,
                options.config.log_fields,
                scope,
                jobs=options.jobs,
                cluster=options.cluster,
                progress=progress,
            )
        _require_matches(tally, api, contract)
    claims = comparison.claims if comparison else ()
    known = Knowledge(tally, vocabularies, claims, shows_values=not options.no_values)
    return Witnesses(known, models, comparison, account)


def operation_named(name: str | None, contract: Contract | None) -> str | None:
    if name is None or contract is None:
        return name
    for operation in contract.operations.values():
        if name == operation.node.text("operationId") or operation.name == operation_name(name):
            return operation.name
    raise UnusableInput(
        f"{contract.file} has no operation `{name}`. {suggestion(name, contract.operations)}"
    )


def _require_matches(tally: Tally, api: Api, contract: Contract | None) -> None:
    logs = listed(api.traffic, 3)
    if not tally.records:
        untimed = tally.gaps["record without a time"]
        cause = f" ({untimed:,} have no time)" if untimed else ""
        raise UnusableInput(
            f"{logs}: no record lies between --since and --until{cause}. Widen them."
        )
    if not contract or tally.count():
        return
    operations = listed(contract.operations, 3)
    if tally.unrouted:
        remedy = f"Name theirs with --operation: {contract.file} has {operations}."
        raise UnusableInput(f"{logs}: the records have no method or path. {remedy}")
    commonest = sorted(tally.unmatched.ranked(), key=lambda entry: -entry[1].count)
    raise UnusableInput(
        f"{logs}: none of its {counted(tally.records, 'request')} matches {contract.file}. The log "
        f"has {listed((name for name, _ in commonest), 3)}; the spec has {operations}. Give this "
        "service's log or, if only a prefix differs, add that to the spec's `servers`."
    )
