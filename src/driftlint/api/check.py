"""`driftlint check`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from driftlint.api.contracts import discover, open_contract
from driftlint.api.coverage import coverage_of, joined
from driftlint.api.exemptions import Exemptions
from driftlint.api.options import Options
from driftlint.api.review import Review, Reviewer
from driftlint.checks.models import unread_app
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
    """Check a contract against itself, its models and its logs.

    With a folder or no contract, each API that is configured or else found there is checked.

    With `fix` or `diff`, the report's `overview` is a `Repairs`. `diff` writes nothing.
    """
    options = (options or Options()).for_run().within(spec)
    spec = None if options.folder else spec
    if options.write_baseline and (fix or diff):
        raise UnusableInput("--write-baseline would accept what is to be fixed. Run it afterwards.")
    exemptions, repairs = Exemptions(options), Repairs()
    reports, reviews = [], []
    found = None
    if spec is None and not options.config.api:
        found = discover(options, needs_model=not (models or traffic))
    for api in options.apis(spec, models, traffic, found.apis if found else ()):
        exemptions.baseline(api)  # a bad one is refused before a long log is read
        reviewer = Reviewer(api, options, exemptions, strict)
        if fix or diff:
            review, made = _fixed(reviewer, unsafe_fixes, diff)
            repairs += made
        else:
            review = reviewer.review(open_contract(api, options))
            _require_substance(api, review)
        exemptions.record(api, review.sifted)
        reviews.append((api, review))
        findings = tuple(
            with_fix(finding, review.planner, api.generated, unsafe_fixes, repairs.refused)
            for finding in review.sifted.left
        )
        reports.append((without_secrets(api.spec), Report(findings, _coverage(api, review))))
    _require_a_model(reviews, is_found=found is not None)
    coverage = joined([(name, each.coverage) for name, each in reports], is_found=bool(found))
    unread = [unread_app(*each) for each in found.unread_apps.items()] if found else []
    gaps = (*coverage.not_checked, *(found.passed_over if found else ()))
    report = exemptions.close(
        Report(
            (*(finding for _, report in reports for finding in report.findings), *unread),
            replace(coverage, not_checked=gaps),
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
    reviewer.options.forget_project()
    return last, repairs


def _coverage(api: Api, review: Review) -> Coverage:
    heard = review.heard
    coverage = coverage_of(review.contract, heard)
    witnesses = {"model": heard.comparison, "traffic": api.traffic}
    if absent := [name for name, given in witnesses.items() if not given]:
        gap = f"{' or '.join(absent)}, as none was given"
        coverage = replace(coverage, not_checked=(*coverage.not_checked, gap))
    return coverage


def _require_a_model(reviews: Sequence[tuple[Api, Review]], *, is_found: bool) -> None:
    """A run that found its own inputs, or read an app, is there to check a model."""
    if not (is_found or any(review.contract.is_lowered for _, review in reviews)):
        return
    for api, review in reviews:
        comparison = review.heard.comparison
        has_error = any(finding.severity == "error" for finding in review.sifted.left)
        if has_error or api.traffic or (comparison and comparison.bound):
            return
    raise UnusableInput("\n".join(_why_unchecked(api, review) for api, review in reviews))


def _why_unchecked(api: Api, review: Review) -> str:
    source = review.contract.source
    loaded = listed(load.path for load in source.serving.loads if load.path) if source else ""
    if not loaded:
        remedy = "Name one with --model, or a log with --traffic."
        return f"{api.spec}: no model was found for it, so nothing was checked. {remedy}"
    gaps = "".join(f"\n  {gap}" for gap in source.gaps) if source else ""
    return (
        f"{api.spec}: loads {loaded}, but states no field that could be compared with it, so "
        f"nothing was checked. Declare the request's or the response's fields in a schema.{gaps}"
    )


def _require_substance(api: Api, review: Review) -> None:
    """An input that was given and told nothing must not pass for one that agreed."""
    if any(finding.severity == "error" for finding in review.sifted.left):
        return
    heard, tally = review.heard, review.heard.known.tally
    if heard.comparison and not heard.comparison.bound and (api.models or api.values):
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
