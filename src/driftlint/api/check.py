"""`driftlint check`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from driftlint.api.coverage import coverage_of, joined
from driftlint.api.examine import open_contract
from driftlint.api.exemptions import Exemptions
from driftlint.api.options import Options
from driftlint.api.review import Review, Reviewer
from driftlint.config import Api
from driftlint.core.errors import UnusableInput
from driftlint.core.report import Coverage, Report
from driftlint.core.wording import counted, listed
from driftlint.documents.sources import without_secrets
from driftlint.fix.describe import with_fix
from driftlint.fix.outcome import Repairs


def check(
    spec: str | Path | None = None,
    models: Sequence[str | Path] = (),
    traffic: Sequence[str | Path] = (),
    *,
    strict: bool = False,
    fix: bool = False,
    unsafe_fixes: bool = False,
    diff: bool = False,
    options: Options | None = None,
) -> Report:
    """Hold a spec against itself, its models and its logs. Without one, each configured API.

    With `fix` or `diff`, the report's `overview` is a `Repairs`. `diff` writes nothing.
    """
    options = options or Options()
    if options.write_baseline and (fix or diff):
        raise UnusableInput("--write-baseline would accept what is to be fixed. Run it afterwards.")
    exemptions, repairs = Exemptions(options), Repairs()
    reports = []
    for api in options.apis(spec, models, traffic):
        exemptions.baseline(api)  # a bad one is refused before a long log is read
        reviewer = Reviewer(api, options, exemptions, strict)
        if fix or diff:
            review, made = _fixed(reviewer, unsafe_fixes, diff)
            repairs += made
        else:
            review = reviewer.review(open_contract(api, options))
            _require_substance(api, review)
        exemptions.record(api, review.sifted)
        findings = tuple(
            with_fix(finding, review.planner, api.generated, unsafe_fixes, repairs.refused)
            for finding in review.sifted.left
        )
        reports.append((without_secrets(api.spec), Report(findings, _coverage(api, review))))
    report = exemptions.close(
        Report(
            tuple(finding for _, report in reports for finding in report.findings),
            joined([(name, report.coverage) for name, report in reports]),
            overview=repairs if fix or diff else None,
            command="check",
        )
    )
    return replace(report, findings=options.settle(report.findings))


def _fixed(reviewer: Reviewer, unsafe: bool, only_shows: bool) -> tuple[Review, Repairs]:
    """The review of the spec as it is left on the disk."""
    from driftlint.api.repair import readable_again, repair, revisions
    from driftlint.fix.files import as_patch, write_revisions

    api = reviewer.api
    with readable_again(api):
        first = reviewer.review(open_contract(api, reviewer.options))
        last, repairs = repair(reviewer, first, unsafe=unsafe)
    _require_substance(api, first if only_shows else last)
    if only_shows:
        return first, replace(repairs, patch=as_patch(revisions(first, last)))
    write_revisions(revisions(first, last))
    return last, repairs


def _coverage(api: Api, review: Review) -> Coverage:
    heard = review.heard
    coverage = coverage_of(review.contract, heard)
    witnesses = {"model": heard.comparison, "traffic": api.traffic}
    if absent := [name for name, given in witnesses.items() if not given]:
        gap = f"{' or '.join(absent)}, as none was given"
        coverage = replace(coverage, not_checked=(*coverage.not_checked, gap))
    return coverage


def _require_substance(api: Api, review: Review) -> None:
    """An input that was given and told nothing must not pass for one that agreed."""
    if any(finding.severity == "error" for finding in review.sifted.left):
        return
    heard, tally = review.heard, review.heard.known.tally
    if heard.comparison and not heard.comparison.bound:
        source = listed(map(without_secrets, api.models or [each.file for each in api.values]), 3)
        spec = without_secrets(api.spec)
        cause = f"{source}: nothing in it binds to {spec}, so it was not checked."
        raise UnusableInput("\n".join((cause, *heard.comparison.details)))
    if api.traffic and not tally.count("accepted") + tally.count("rejected"):
        outcomes = listed(sorted({outcome for _, outcome in tally.outcomes}))
        raise UnusableInput(
            f"{listed(api.traffic, 3)}: none of its {counted(tally.count(), 'request')} was "
            f"accepted or rejected ({outcomes}), so nothing was checked. Give a log of requests "
            "that reached the service."
        )
