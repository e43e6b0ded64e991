"""Logged requests against the changes between two specs."""

from collections.abc import Sequence
from dataclasses import replace

from driftlint.api.examine import operation_named
from driftlint.api.options import Options
from driftlint.api.window import read_time
from driftlint.changes.change import Change
from driftlint.changes.impact import Impact
from driftlint.config import Api
from driftlint.core.errors import UnusableInput
from driftlint.core.report import Coverage
from driftlint.core.wording import counted, listed
from driftlint.evidence.gather import assumed_operation
from driftlint.spec import Contract
from driftlint.traffic import Account, read_traffic


def weigh_traffic(
    contracts: tuple[Contract, Contract],
    changes: Sequence[Change],
    api: Api,
    options: Options,
    coverage: Coverage,
) -> tuple[Impact, Coverage]:
    old, new = contracts
    assumed = assumed_operation(old, operation_named(options.operation or api.operation, old))
    impact, account = Impact(old, new, changes, assumed), Account()
    since, until = read_time(options.since, "--since"), read_time(options.until, "--until")
    for exchange in read_traffic(api.traffic, options.config.log_fields, account):
        time = exchange.time
        is_early = since is not None and (time is None or time < since)
        is_late = until is not None and (time is None or time > until)
        if not (is_early or is_late):
            impact.add(exchange)
    _require_substance(impact, old, listed(api.traffic, 3))
    worked = impact.worked.total()
    gaps = [
        *account.not_checked,
        *(f"{counted(count, 'request')} ({gap})" for gap, count in sorted(impact.gaps.items())),
    ]
    if strays := impact.records - impact.matched:
        gaps.append(f"{counted(strays, 'request')} for no operation of the old spec")
    if failed := impact.matched - worked:
        gaps.append(f"{counted(failed, 'request')} that had failed already")
    return impact, replace(
        coverage,
        checked=(*coverage.checked, counted(worked, "request")),
        not_checked=(*coverage.not_checked, *gaps),
        records=impact.records,
        skipped=dict(account.skipped),
    )


def _require_substance(impact: Impact, before: Contract, logs: str) -> None:
    if not impact.records:
        raise UnusableInput(f"{logs}: no record lies between --since and --until. Widen them.")
    if not impact.matched:
        raise UnusableInput(
            f"{logs}: none of its {counted(impact.records, 'request')} matches the old spec, which "
            f"has {listed(before.operations, 3)}. Give this service's log or, if its records have "
            "no path, name their --operation."
        )
    if not impact.worked:
        raise UnusableInput(
            f"{logs}: none of its {counted(impact.matched, 'request')} was accepted, so none can "
            "break. Give a log of requests that worked."
        )
