"""`driftlint check`: finds drift between a contract, its models and its logs, and fixes it."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from driftlint.api.review import Review, Reviewer
from driftlint.baseline.suppressions import Suppressions
from driftlint.checks.models import unread_app
from driftlint.checks.substance import require_a_model, require_checked_inputs
from driftlint.core.errors import UnusableInput
from driftlint.core.report import Finding, Report
from driftlint.documents.sources import without_secrets
from driftlint.options import Options, Paths
from driftlint.report.sections.coverage import (
    check_coverage,
    joined,
    unexplained_failures,
    with_input_drift,
)
from driftlint.spec.contract import Contract
from driftlint.workspace.contracts import discover, open_contract

if TYPE_CHECKING:
    from driftlint.fix.step import Repairs


def check(
    spec: str | Path | None = None,
    models: Paths = (),
    traffic: Paths = (),
    *,
    reference: Paths = (),
    strict: bool = False,
    fix: bool = False,
    unsafe_fixes: bool = False,
    diff: bool = False,
    options: Options | None = None,
) -> Report:
    """Check a contract against itself, its models and its logs.

    With a folder or no contract, each API that is configured or else found there is checked.
    `reference` is an earlier log, a training table or a profile, to compare the logs' inputs with.

    With `fix` or `diff`, the report's `overview` is a `Repairs`. `diff` writes nothing.
    """
    options = (options or Options()).for_run().within(spec)
    spec = None if options.folder else spec
    if options.write_baseline and (fix or diff):
        raise UnusableInput("--write-baseline would accept what is to be fixed. Run it afterwards.")
    options.require_a_rule("check", {"spec", "model", "traffic", "reference"})  # before a long read
    suppressions = Suppressions(options)
    repairs: Repairs | None = None
    reports, reviews, given = [], [], {"spec"}
    found = None
    if spec is None and not options.config.api:
        found = discover(options, needs_model=not (models or traffic))
    for api in options.apis(spec, models, traffic, found.apis if found else (), reference):
        if reference and not api.traffic:
            raise UnusableInput("--reference is compared with a log. Name one with --traffic.")
        suppressions.baseline(api)  # a bad one is refused before a long log is read
        reviewer = Reviewer(api, options, suppressions, strict)
        if fix or diff:
            review, made = _fixed(reviewer, unsafe_fixes, diff)
            repairs = made if repairs is None else repairs + made
        else:
            review = reviewer.review(open_contract(api, options))
            require_checked_inputs(review.checked)
        suppressions.record(api, review.filtered)
        reviews.append(review.checked)
        sources = {
            "model": review.compared.comparison,
            "traffic": api.traffic,
            "reference": review.drift,
        }
        given |= {name for name, source in sources.items() if source}
        findings = _with_fixes(review, unsafe_fixes, repairs)
        covered = with_input_drift(
            check_coverage(review.checked, review.compared.models), review.drift
        )
        reports.append((without_secrets(api.spec), Report(findings, covered)))
    require_a_model(reviews, is_found=found is not None)
    if not any(report.findings for _, report in reports):
        options.require_a_rule("check", given)
    coverage = joined([(name, each.coverage) for name, each in reports], is_found=bool(found))
    unread = [unread_app(*each) for each in found.unread_apps.items()] if found else []
    gaps = (*coverage.not_checked, *(found.passed_over if found else ()))
    report = suppressions.close(
        Report(
            (*(finding for _, report in reports for finding in report.findings), *unread),
            replace(coverage, not_checked=gaps),
            overview=repairs,
            command="check",
        )
    )
    findings = options.settle(report.findings)
    is_silent = not (findings or any(report.exempted.values()) or repairs or options.write_baseline)
    remarks = (*report.remarks, *(unexplained_failures(reviews) if is_silent else ()))
    return replace(report, findings=findings, remarks=remarks)


def _with_fixes(review: Review, unsafe: bool, repairs: "Repairs | None") -> tuple[Finding, ...]:
    """Return the findings that are left, each with its fix. Only a claim can have one."""
    if not any(finding.claims for finding in review.left):
        return tuple(review.left)
    from driftlint.fix.describe import with_fix

    is_generated, refused = review.api.generated, repairs.refused if repairs else ()
    return tuple(
        with_fix(finding, review.planner, is_generated, unsafe, refused) for finding in review.left
    )


def _fixed(reviewer: Reviewer, unsafe: bool, only_shows: bool) -> tuple[Review, "Repairs"]:
    """Apply the fixes, and return them with the review of the spec as it is left on the disk."""
    from driftlint.fix.edit.files import as_patch, write_edits
    from driftlint.fix.loop import repair, revisions
    from driftlint.traffic.io.rereading import rewindable_stdin

    api = reviewer.api
    with rewindable_stdin(api.traffic, api.models) as rewind:

        def review(contract: Contract) -> Review:
            rewind()
            return reviewer.review(contract)

        reopen = partial(open_contract, api, reviewer.options)
        first = review(reopen(None))
        last, repairs = repair(first, reopen, review, is_generated=api.generated, unsafe=unsafe)
    require_checked_inputs((first if only_shows else last).checked)
    if only_shows:
        return first, structs.replace(
            repairs, patch=as_patch(revisions(first.contract, last.contract))
        )
    write_edits(revisions(first.contract, last.contract))
    reviewer.options.forget_project()
    return last, repairs
