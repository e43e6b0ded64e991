"""Limits that a model or a server states."""

from collections.abc import Iterator

from driftlint.core.places import Clause
from driftlint.core.values import is_number
from driftlint.fix.change import Change, ManualError, change
from driftlint.fix.remedies.dissent import AMBIGUOUS, Dissent, is_ignored
from driftlint.judge.limits import BOUNDED_TYPES, BREAKS


def move_bound(dissent: Dissent) -> Iterator[Change]:
    keyword, limit = dissent.claim.keyword or "", dissent.claim.limit
    if keyword not in BREAKS:
        raise ManualError("only a limit that is a number is written")
    if not is_number(limit):
        raise ManualError("the extremes of a log are not the real limit")
    limit = int(limit) if abs(limit) < 2**53 and limit == int(limit) else limit
    holder = _bound_holder(dissent, keyword)
    written = dissent.contract.node(holder)
    plain = keyword.removeprefix("exclusive").replace("Mi", "mi").replace("Ma", "ma")
    exclusive = f"exclusive{plain.capitalize()}"
    if keyword == exclusive and dissent.contract.version < (3, 1):
        yield change(holder, "set", plain, limit)
        yield change(holder, "set", exclusive, True)
        return
    yield change(holder, "set", keyword, limit)
    if written.has(other := plain if keyword == exclusive else exclusive):
        yield change(holder, "unset", other)


def _bound_holder(dissent: Dissent, keyword: str) -> Clause:
    kind = BOUNDED_TYPES[keyword].replace("number", "integer")  # which `number` includes
    leaves = [leaf for leaf in dissent.leaves if kind in (leaf.shape.types or (kind,))]
    bounds = (leaf.shape.get(each) for leaf in leaves for each in BREAKS)
    if any(bound and bound.clause == dissent.claim.clause for bound in bounds):
        return dissent.claim.clause.parent
    holders = set()
    for leaf in leaves:
        for part in leaf.shape.parts:
            if not (part.unions or is_ignored(dissent.contract, part.node.value)):
                holders.add(part.clause)
                break
    if len(holders) != 1:
        raise ManualError(AMBIGUOUS)
    return holders.pop()
