"""`driftlint fuzz`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from driftlint.api.connection import Connection, contract_for
from driftlint.api.contracts import given_models
from driftlint.api.exemptions import exempt
from driftlint.api.options import Options
from driftlint.bind import Comparison, hold_against
from driftlint.checks import Inputs, run_checks
from driftlint.checks.live import finding_of, witnessed
from driftlint.config import Api, suggestion
from driftlint.core.errors import UnusableInput
from driftlint.core.report import Coverage, Finding, Report
from driftlint.core.wording import counted, listed
from driftlint.evidence.knowledge import Knowledge
from driftlint.evidence.tally import Tally
from driftlint.live.bench import Bench, Lab
from driftlint.live.campaign import run_campaign
from driftlint.live.conclusions import conclude, statuses
from driftlint.live.credentials import is_credential
from driftlint.live.hints import Hints
from driftlint.live.overview import Effort, FuzzOverview
from driftlint.live.plan import plan_for
from driftlint.live.recording import open_record, write_records
from driftlint.live.reproduction import reproduction
from driftlint.spec import Contract
from driftlint.traffic import Account, read_traffic


def fuzz(
    spec: str | Path,
    url: str,
    models: Sequence[str | Path] = (),
    traffic: Sequence[str | Path] = (),
    *,
    seed: int = 1,
    params: Mapping[str, str] | None = None,
    record: str | Path | None = None,
    connection: Connection | None = None,
    options: Options | None = None,
) -> Report:
    """Test a running server against its spec. `params` pins parameters, such as a model's name."""
    options, connection = (options or Options()).for_run(), connection or Connection()
    [api] = options.apis(spec, models, traffic)
    [server] = connection.servers(url)
    contract = contract_for(api, server, connection, options)
    plan = plan_for(contract, connection.selection)
    skipped = [f"{counted(len(plan.skipped), 'skipped operation')}"] * bool(plan.skipped)
    if connection.dry_run:
        efforts = [Effort(each.name) for each in plan.operations]
        overview = FuzzOverview(seed, efforts, plan.skipped, is_dry_run=True)
        return Report(
            (), Coverage(("nothing, as this is a dry run",)), overview=overview, command="fuzz"
        )
    if not plan.operations:
        raise UnusableInput(
            f"{contract.file} has no operation that is safe to call. See --dry-run for why."
        )
    hints, comparison = _hear_hints(contract, api, params or {}, options)
    server.secrets += (
        value for name, value in (params or {}).items() if value and is_credential(name)
    )
    models_given = [counted(len(hints.models), "model")] * bool(hints.models)
    lab = Lab(contract, server, hints, seed, str(record or "request"))
    benches = [Bench(lab, each, is_named=each.name in plan.named) for each in plan.operations]
    with open_record(str(record)) if record else nullcontext() as file:
        try:
            stopped = run_campaign(lab, benches)
        finally:
            if file:
                write_records(file, (trial.exchange for trial in lab.trials), server)
    known = Knowledge(Tally(), comparison.vocabularies, comparison.claims, not options.no_values)
    reached = sum(bench.base is not None for bench in benches)
    coverage = Coverage(
        (counted(reached, "operation"), *models_given, counted(server.budget.spent, "request")),
        (*_gaps(benches), *["the rest, as the run stopped early"] * bool(stopped), *skipped),
        requests=server.budget.spent,
    )
    overview = FuzzOverview(seed, list(map(_effort, benches)), plan.skipped, stopped)
    findings = options.settle(_findings(lab, benches, known, options))
    _require_substance(lab, benches, stopped)
    return exempt(Report(findings, coverage, overview=overview, command="fuzz"), options, contract)


def _hear_hints(
    contract: Contract, api: Api, params: Mapping[str, str], options: Options
) -> tuple[Hints, Comparison]:
    operations = contract.operations.values()
    names = {parameter.name for each in operations for parameter in each.parameters}
    for name in params:
        if name not in names and not any(f"{{{name}}}" in each.path for each in operations):
            raise UnusableInput(
                f"{contract.file} has no parameter `{name}`. {suggestion(name, names)}"
            )
    models = given_models(api, options)
    has_facts = models or api.values or contract.source
    comparison = hold_against(contract, models, api) if has_facts else Comparison()
    hints = Hints(list(models), comparison.vocabularies, params)
    if api.traffic:
        hints.read_log(read_traffic(api.traffic, options.config.log_fields, Account()), contract)
    if options.no_values:
        hints.logged_values.clear()  # one that was tried would stand in a `curl` line
    return hints, comparison


def _findings(
    lab: Lab, benches: list[Bench], known: Knowledge, options: Options
) -> Iterator[Finding]:
    found = conclude(lab, benches, known)
    worded = run_checks(Inputs(lab.contract, found.claims, (), found.tally), options.wants)
    findings = (*witnessed(worded), *(finding_of(each, lab.contract) for each in found.failures))
    for finding in {(f.rule, f.operation, f.part, f.field): f for f in findings}.values():
        yield replace(finding, reproduce=reproduction(benches, finding.evidence))


def _effort(bench: Bench) -> Effort:
    accepted = sum(trial.is_accepted for trial in bench.trials)
    remark = None
    if not accepted:
        remark = "never reached the model" if bench.is_inference else "never answered 2xx"
        remark += f" ({statuses(bench)})" if bench.trials else " (nothing was sent)"
    return Effort(bench.operation.name, len(bench.trials), accepted, remark)


def _gaps(benches: list[Bench]) -> Iterator[str]:
    nouns = {"timeout": "timed-out request", "too large": "oversized answer"}
    for bench in benches:
        name = bench.operation.name
        if not bench.base and bench.is_inference:
            yield f"{name}, which never reached the model"
        elif bench.gaps:
            gaps = (
                counted(n, nouns[gap]) if gap in nouns else gap for gap, n in bench.gaps.items()
            )
            yield f"in {name}, {listed(gaps, 4)}"
    if unanswered := sum(not (bench.base or bench.is_inference) for bench in benches):
        yield f"{counted(unanswered, 'operation')} that never answered 2xx"


def _require_substance(lab: Lab, benches: list[Bench], stopped: str | None) -> None:
    """A run that reached no model checked nothing, unless it brought the server to fail."""
    targets = [bench for bench in benches if bench.is_inference] or benches
    trials = [trial for bench in targets for trial in bench.trials]
    answers = {trial.exchange.status for trial in trials}
    if any(bench.base for bench in targets) or any(
        trial.result == "crashed" and trial.exchange.status not in (502, 503, 504)
        for trial in lab.trials
    ):
        return
    if answers & {401, 403, 407}:
        raise UnusableInput(
            f"{lab.server.url} refuses our credentials. Give them with --header, or in a "
            "variable such as DRIFTLINT_HEADER_AUTHORIZATION."
        )
    if answers and all(status and 300 <= status < 400 for status in answers):
        remedy = "Redirects are not followed: give the final address as --url."
    elif answers & {502, 503, 504}:
        remedy = "The model behind it seems to be down: start it, then run again."
    elif answers == {404}:
        remedy = "Put the base path in --url, and name the model with --param."
    else:
        remedy = "Give the spec an example that works, or run with --traffic or --model."
    tried = listed(
        (f"{each.operation.name} ({statuses(each)})" for each in targets if each.trials), 3
    )
    cause = stopped or tried
    raise UnusableInput(f"{lab.server.url}: never reached the model: {cause}. {remedy}")
