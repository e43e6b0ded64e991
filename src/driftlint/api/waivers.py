"""The ignores that apply to a finding, by what they name or by where they are written."""

from driftlint.baseline.ignores import Waiver
from driftlint.core.places import Clause, Site
from driftlint.core.report import Finding
from driftlint.spec import Contract
from driftlint.spec.sites import fields_along


def covering(waivers: list[Waiver], contract: Contract | None, finding: Finding) -> list[Waiver]:
    if not (waivers := [waiver for waiver in waivers if waiver.ignore.rule == finding.rule]):
        return []
    homes, names = {finding.clause}, {finding.operation or ""}
    if contract and (operation := contract.operations.get(finding.operation or "")):
        names.add(operation.node.text("operationId") or operation.name)
        homes |= {operation.node.clause, *_describing(contract, finding)}
    return [waiver for waiver in waivers if waiver.covers(finding, homes, names)]


def _describing(contract: Contract, finding: Finding) -> set[Clause]:
    """A field's own schema, and those of the objects that it is in."""
    if not (finding.operation and finding.part):
        return set()
    site, clauses = Site(finding.operation, finding.part, finding.field or ""), set()
    for field in fields_along(contract, site):
        # Unlike the shape's parts, these include a `$ref` that has only the mark beside it.
        name = field.site.field.rpartition(".")[2]
        holders = field.parent.shape.parts if field.parent else ()
        clauses |= {part.properties[name].clause for part in holders if name in part.properties}
        clauses |= {part.clause for leaf in field.shape.leaves for part in leaf.parts}
    return clauses
