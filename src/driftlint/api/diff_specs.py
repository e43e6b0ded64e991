"""Two specs against each other, and logged requests against what changed."""

from collections.abc import Iterator

from driftlint.api.exemptions import Exemptions
from driftlint.api.versions import Version
from driftlint.baseline.run import Run
from driftlint.changes.findings import Sides, findings_of, unversioned
from driftlint.changes.operations import compare_contracts
from driftlint.changes.overview import Overview
from driftlint.changes.unknown import is_known
from driftlint.config import Api
from driftlint.core.errors import UnusableInput
from driftlint.core.report import Coverage, Report
from driftlint.core.wording import counted
from driftlint.spec import Contract


def diff_specs(
    old: Version, before: Contract, after: Contract, api: Api, exemptions: Exemptions
) -> Report:
    """`api.traffic` is read, if there is any."""
    options = exemptions.options
    try:
        changes = [e for e in compare_contracts(before, after) if is_known(e, before, after)]
    except RecursionError:
        raise UnusableInput(f"{after.file}: its unions nest too deeply to be compared.") from None
    operations = max(len(before.operations), len(after.operations))
    if not operations and not any(each.root.get("webhooks").value for each in (before, after)):
        raise UnusableInput(
            f"{after.file}: has no operations, so nothing can be compared. Give the file that has "
            "the `paths`, or --remote-refs if they are remote."
        )
    checked = (f"{counted(operations, 'operation')} against {old}",)
    coverage, impact, overview = Coverage(checked, tuple(_unseen(after))), None, None
    if api.traffic:
        from driftlint.api.diff_traffic import weigh_traffic

        impact, coverage = weigh_traffic((before, after), changes, api, options, coverage)
        overview = Overview(
            impact.worked.total(),
            impact.unjudged.total(),
            impact.broken,
            impact.exposed,
            impact.refused,
            not options.no_values,
        )
    sides = Sides(after.locate, lambda clause: old.shown(str(before.locate(clause))), "spec")
    findings = findings_of(changes, sides, impact, not options.no_values)
    # A break that is accepted calls for no new version, and so it is sifted out first.
    wanted = [finding for finding in findings if options.wants(finding.rule)]
    unexcused = exemptions.sift(wanted, api, Run("diff", options.wants, after)).left
    wanted += unversioned(
        before, after, unexcused if options.wants("breaking-change") else findings
    )
    left = exemptions.left(wanted, "diff", api, after)
    return Report(left, coverage, overview=overview, command="diff")


def _unseen(contract: Contract) -> Iterator[str]:
    if dangling := contract.bundle.dangling:
        yield f"what is behind {counted(len(dangling), 'broken `$ref`')}"
    yield from contract.bundle.not_checked
    yield from contract.source.gaps if contract.source else ()
