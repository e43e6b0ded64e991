"""Filters out apparent changes at places that could not be worked out from Python source."""

from driftlint.changes.change import Change, Effect
from driftlint.core.places import Clause, Site
from driftlint.spec import Contract
from driftlint.spec.lowered import UNKNOWN
from driftlint.spec.node import Node
from driftlint.spec.sites import fields_along, may_be_required


def is_known(change: Change, old: Contract, new: Contract) -> bool:
    """Whether both versions state what a change is about."""
    for contract, clause in ((old, change.was), (new, change.clause)):
        if contract.is_lowered:
            operation = contract.operations.get(change.operation or "")
            around = operation.node if operation else contract.root
            if any(node.has(UNKNOWN) for node in (around, *nodes_along(contract, clause))):
                return False
            if change.about == "required" and _has_unknown_presence(change, contract):
                return False
    return True


def with_unknown_presence(change: Change, new: Contract) -> Change:
    """Return a change as risky if it adds a field that may be required, and else as it is."""
    is_added = change.about == "added" and not change.effect & Effect.NARROWING
    if not (is_added and change.field and _has_unknown_presence(change, new)):
        return change
    effect = change.effect | Effect.MAY_NARROW
    return change._replace(effect=effect, text="is new, and may be required", traffic_test="absent")


def _has_unknown_presence(change: Change, contract: Contract) -> bool:
    """Whether a change's field may be required or, for a whole body, one of its properties."""
    if not (change.operation and change.part):
        return False
    site = Site(change.operation, change.part, change.field)
    bodies = () if site.path else fields_along(contract, site)
    sites = [site, *(site.child(name) for body in bodies for name in body.schema.properties)]
    return any(may_be_required(contract, each) for each in sites)


def nodes_along(contract: Contract, clause: Clause | None) -> list[Node]:
    """Return the nodes on the way from the root, which is left out, down to a clause."""
    if clause is None:
        return []
    ends = range(1, len(clause.steps) + 1)
    return [contract.node(clause._replace(steps=clause.steps[:end])) for end in ends]
