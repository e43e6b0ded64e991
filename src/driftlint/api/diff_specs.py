"""The part of `driftlint diff` that compares two specs, and tests logs against the changes."""

from typing import TYPE_CHECKING

from driftlint.baseline.run import RunScope
from driftlint.baseline.suppressions import Suppressions
from driftlint.changes.operations.compare import compare_contracts
from driftlint.changes.verdict.findings import Locators, findings_of, unversioned_change
from driftlint.changes.verdict.impact import Impact, require_accepted
from driftlint.changes.verdict.unknown import is_known, with_unknown_presence
from driftlint.config import Api
from driftlint.core.errors import UnusableInput
from driftlint.core.places import Location
from driftlint.core.report import Coverage, Report
from driftlint.core.source import Source, in_file
from driftlint.core.wording import counted, listed
from driftlint.options import Options
from driftlint.report.no_values import shown
from driftlint.report.sections.coverage import unseen_parts
from driftlint.report.sections.impact import impact_coverage
from driftlint.spec import Contract
from driftlint.workspace.versions import FileVersion

if TYPE_CHECKING:
    from driftlint.traffic import ReadStats


def diff_specs(
    old: FileVersion, before: Contract, after: Contract, api: Api, suppressions: Suppressions
) -> Report:
    """Return a report of the unsuppressed changes, with their impact on `api.traffic`, if any."""
    options = suppressions.options
    try:
        known = [e for e in compare_contracts(before, after) if is_known(e, before, after)]
    except RecursionError:
        raise UnusableInput(f"{after.file}: its unions nest too deeply to be compared.") from None
    changes = [with_unknown_presence(each, after) for each in known]
    operations = max(len(before.operations), len(after.operations))
    if not operations and not any(each.root.get("webhooks").value for each in (before, after)):
        raise UnusableInput(
            f"{after.file}: has no operations, so nothing can be compared. Give the file that has "
            "the `paths`, or --remote-refs if they are remote."
        )
    checked = (f"{counted(operations, 'operation')} against {old}",)
    gaps = list(unseen_parts(after))
    if before.protos or after.protos:
        gaps.append("field numbers, which only one version has")
    coverage, impact = Coverage(checked, tuple(gaps)), None
    if api.traffic:
        assumed = before.assumed_operation(options.operation or api.operation)
        impact, stats = read_impact(Impact(before, after, changes, assumed), before, api, options)
        coverage = impact_coverage(coverage, impact, stats)
    locators = Locators(after.locate, lambda at: old_source(old, before.locate(at)), "spec")
    findings = findings_of(changes, locators, impact)
    # A break that is accepted calls for no new version, and so it is filtered out first.
    wanted = [finding for finding in findings if options.wants(finding.rule)]
    unsuppressed = suppressions.apply(wanted, api, RunScope("diff", options.wants, after)).left
    wanted += unversioned_change(
        before, after, unsuppressed if options.wants("breaking-change") else findings
    )
    left = suppressions.left(wanted, "diff", api, after)
    return Report(left, coverage, overview=impact, command="diff")


def old_source(old: FileVersion, at: Location) -> Source:
    """Return a place in the old version, with its commit if it has one."""
    return in_file(old.shown(at.file), at.line)


def read_impact(
    impact: Impact, old: Contract, api: Api, options: Options
) -> tuple[Impact, "ReadStats"]:
    """Add an API's logs to an impact, and return it with the counts of what was read."""
    from driftlint.traffic import ReadStats, read_traffic
    from driftlint.traffic.read import noting_dropped

    stats, window = ReadStats(), options.window
    exchanges = read_traffic(api.traffic, options.config.log_fields, stats)
    for exchange in noting_dropped(exchanges, window, stats):
        if window.holds(exchange.time):
            impact.add(exchange)
    require_accepted(impact, old, listed(api.traffic, 3))
    return shown(impact, options), stats
