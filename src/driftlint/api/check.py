"""`driftlint check`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from driftlint.api.coverage import coverage_of, joined
from driftlint.api.examine import Witnesses, hear_witnesses, open_contract
from driftlint.api.options import Options
from driftlint.checks import Inputs, run_checks
from driftlint.config import Api
from driftlint.core.errors import UnusableInput
from driftlint.core.report import Report
from driftlint.core.wording import counted, listed
from driftlint.evidence.weigh import weigh


def check(
    spec: str | Path | None = None,
    models: Sequence[str | Path] = (),
    traffic: Sequence[str | Path] = (),
    *,
    strict: bool = False,
    options: Options | None = None,
) -> Report:
    """Hold a spec against itself, its models and its logs. Without one, each configured API."""
    options = options or Options()
    apis = options.apis(spec, models, traffic)
    reports = [(api.spec, _check_api(api, strict, options)) for api in apis]
    findings = options.settle(finding for _, report in reports for finding in report.findings)
    return Report(findings, joined([(name, report.coverage) for name, report in reports]))


def _check_api(api: Api, strict: bool, options: Options) -> Report:
    contract = open_contract(api, options)
    heard = hear_witnesses(contract, api, options)
    weighed = weigh(contract, heard.known)
    inputs = Inputs(contract, weighed.claims, weighed.causes, heard.known.tally, strict)
    coverage = coverage_of(contract, heard)
    if absent := [
        name for name, given in (("model", heard.comparison), ("traffic", api.traffic)) if not given
    ]:
        gap = f"{' or '.join(absent)}, as none was given"
        coverage = replace(coverage, not_checked=(*coverage.not_checked, gap))
    report = Report(options.settle(run_checks(inputs, options.wants)), coverage)
    if not report.fails():
        _require_substance(api, heard)
    return report


def _require_substance(api: Api, heard: Witnesses) -> None:
    """An input that was given and told nothing must not pass for one that agreed."""
    tally = heard.known.tally
    if heard.comparison and not heard.comparison.bound:
        source = listed(api.models or [each.file for each in api.values], 3)
        cause = f"{source}: nothing in it binds to {api.spec}, so it was not checked."
        raise UnusableInput("\n".join((cause, *heard.comparison.details)))
    if api.traffic and not tally.count("accepted") + tally.count("rejected"):
        outcomes = listed(sorted({outcome for _, outcome in tally.outcomes}))
        raise UnusableInput(
            f"{listed(api.traffic, 3)}: none of its {counted(tally.count(), 'request')} was "
            f"accepted or rejected ({outcomes}), so nothing was checked. Give a log of requests "
            "that reached the service."
        )
