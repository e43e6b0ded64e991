"""`driftlint replay`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from driftlint.api.connection import Connection, contract_for
from driftlint.api.exemptions import exempt
from driftlint.api.options import Options
from driftlint.api.window import read_time
from driftlint.checks import Inputs, run_checks
from driftlint.checks.live import witnessed
from driftlint.checks.replayed import Replayed
from driftlint.core.errors import UnusableInput
from driftlint.core.exchange import Exchange
from driftlint.core.places import operation_name
from driftlint.core.report import Coverage, Report
from driftlint.core.wording import counted, listed
from driftlint.evidence.gather import Gatherer, Scope
from driftlint.evidence.knowledge import Knowledge
from driftlint.evidence.weigh import weigh
from driftlint.live.client import Server
from driftlint.live.likeness import TOLERANCE
from driftlint.live.rerun import Ledger, Rerun
from driftlint.live.rerun_overview import ReplayOverview
from driftlint.live.resending import Resender
from driftlint.live.safety import names_of
from driftlint.spec import Contract
from driftlint.traffic import Account, read_traffic


def replay(
    logs: Sequence[str | Path],
    url: str,
    against: str | None = None,
    spec: str | Path | None = None,
    *,
    tolerance: float = TOLERANCE,
    connection: Connection | None = None,
    options: Options | None = None,
) -> Report:
    """Send logged requests to `url`, and hold its answers against the log's or `against`'s."""
    options, connection = (options or Options()).for_run(), connection or Connection()
    if not logs:
        raise UnusableInput("No log to replay. Name one, or - for standard input.")
    if not 0 <= tolerance < float("inf"):
        raise UnusableInput("--tolerance must be a number from 0 up.")
    servers = connection.servers(url, *filter(None, [against]))
    contract = None
    if spec is not None:
        contract = contract_for(options.apis(spec, (), ())[0], servers[0], connection, options)
    gatherer = Gatherer(contract, Scope()) if contract else None
    resender = Resender(contract, connection.selection, _assumed(contract, options.operation))
    rerun, account = Rerun(servers, resender, tolerance, gatherer), Account()
    rerun.run(_records(logs, account, options), is_dry=connection.dry_run)
    ledger = rerun.ledger
    reference = f"at {servers[1].url}" if against else "in the log"
    findings = list(Replayed(ledger, contract, reference, not options.no_values).findings())
    has_crashed = any(reaction == "went down" for _, _, reaction in ledger.upsets)
    if not connection.dry_run and not has_crashed:
        _require_substance(logs, ledger, servers)
    if contract and gatherer:
        known = Knowledge(gatherer.finish(), shows_values=not options.no_values)
        weighed = weigh(contract, known, "server")
        inputs = Inputs(contract, weighed.claims, weighed.causes, known.tally)
        findings += witnessed(run_checks(inputs, options.wants))
    coverage = _coverage(ledger, account, servers[0].budget.spent)
    if connection.dry_run:
        coverage = replace(coverage, checked=("nothing, as this is a dry run",))
    overview = ReplayOverview(ledger, connection.dry_run)
    report = Report(options.settle(findings), coverage, overview=overview, command="replay")
    return report if connection.dry_run else exempt(report, options, contract)


def _assumed(contract: Contract | None, name: str | None) -> str | None:
    """The operation of records that have no path."""
    operations = list(contract.operations.values()) if contract else []
    if name:
        return next(
            (each.name for each in operations if name in names_of(each)), operation_name(name)
        )
    with_body = [each.name for each in operations if each.request_media]
    return with_body[0] if len(with_body) == 1 else None


def _records(logs: Sequence[str | Path], account: Account, options: Options) -> Iterator[Exchange]:
    since, until = read_time(options.since, "--since"), read_time(options.until, "--until")
    for each in read_traffic(list(map(str, logs)), options.config.log_fields, account):
        is_early = since is not None and (each.time is None or each.time < since)
        is_late = until is not None and (each.time is None or each.time > until)
        if not (is_early or is_late):
            yield each


def _coverage(ledger: Ledger, account: Account, requests: int) -> Coverage:
    replayed = sum(seen.count for seen in ledger.passages.values())
    checked = (counted(replayed, "record"), counted(ledger.compared.total(), "answer"))
    gaps = [f"{counted(n, 'line')} ({why})" for why, n in sorted(account.skipped.items())]
    gaps += (f"{counted(n, 'record')} {why}" for why, n in sorted(ledger.not_sent.items()))
    if unsteady := [f"`{field}` of {name}" for name, field in sorted(ledger.unsteady)]:
        gaps.append(f"what differs from one call to the next: {listed(unsteady, 3)}")
    gaps += account.cautions
    return Coverage(checked, tuple(gaps), (), ledger.records, dict(account.skipped), requests)


def _require_substance(logs: Sequence[str | Path], ledger: Ledger, servers: list[Server]) -> None:
    source = listed(map(str, logs), 3)
    if not ledger.records:
        raise UnusableInput(f"{source}: no record lies between --since and --until. Widen them.")
    if not ledger.planned:
        causes = [f"{counted(n, 'record')} {why}" for why, n in sorted(ledger.not_sent.items())]
        skipped = [f"{name}: {why}" for name, why in ledger.skipped.items()][:5]
        remedy = "Give a log with whole bodies, or --include an operation."
        raise UnusableInput(
            "\n".join((f"{source}: nothing to send: {listed(causes)}. {remedy}", *skipped))
        )
    for server in servers:
        statuses = {status or 0 for url, status in ledger.statuses if url == server.url}
        if any(status // 100 == 2 or status in (400, 413, 422, 500) for status in statuses):
            continue
        if statuses & {401, 403, 407}:
            raise UnusableInput(
                f"{server.url} refuses our credentials. Logged ones are never sent: give yours "
                "with --header, or in a variable such as DRIFTLINT_HEADER_AUTHORIZATION."
            )
        cause = ledger.stopped or listed(str(status or "no answer") for status in sorted(statuses))
        raise UnusableInput(
            f"{server.url}: no request reached the model ({cause}). Check its base path."
        )
