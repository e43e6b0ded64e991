"""Compares a committed spec with the contract that the code states."""

from collections import defaultdict
from collections.abc import Iterator

from driftlint.changes.change import Change, ChangePlace, Effect
from driftlint.changes.operations.compare import compare_contracts
from driftlint.changes.verdict.findings import change_finding
from driftlint.changes.verdict.unknown import is_known, nodes_along
from driftlint.core.claim import Evidence
from driftlint.core.places import Clause, Site
from driftlint.core.report import Finding
from driftlint.core.values import Json
from driftlint.spec import Contract
from driftlint.spec.lowered import INFERRED
from driftlint.spec.sites import fields_along

# A keyword that only annotates, or that generators spell differently from version to version.
_NO_DATA = (
    *("format", "contentMediaType", "default", "deprecated", "discriminator"),
    *("security", "servers", "operationId"),
)
_OPEN_SCHEMAS: tuple[Json, ...] = ({}, {"type": "object", "additionalProperties": True})


def stale_spec(committed: Contract, code: Contract) -> Iterator[Finding]:
    """Yield a finding for each place where the spec and the code describe different data."""
    by_place: dict[tuple[ChangePlace, str | None], list[Change]] = defaultdict(list)
    operations = committed.operations.keys() | code.operations.keys()
    for change in compare_contracts(committed, code):
        is_real = change.operation in operations and is_known(change, committed, code)
        if is_real and _is_about_data(change) and _is_stated(change, code):
            by_place[change.place, change.subject].append(change)
    advice = f"generate the spec again, or start from `driftlint export {code.file}`"
    if code.source and not code.source.declares_requests:  # so nothing generates the spec
        advice = f"edit {committed.file}, so that it says what the code does"
    for changes in by_place.values():
        first = changes[0]
        at = code.locate(first.clause).source
        clause = first.was or _counterpart(first, committed)
        yield change_finding(
            "stale-spec",
            changes,
            committed.locate(clause),
            clause,
            f"{committed.file} is behind the code, where ",
            evidence=(Evidence("spec", at, f"the code says so at {at}"),),
            advice=advice,
        )


def _is_about_data(change: Change) -> bool:
    """Whether a change is to what a request or a successful response may hold."""
    status = str(change.status or next(iter(change.values), ""))
    is_error = change.part == "response" and not status.startswith("2")
    holder, keyword = ("", "", *change.clause.steps)[-2:]
    is_note = keyword in _NO_DATA and holder != "properties"
    is_note |= change.values == (None,) and change.part not in (
        "body",
        "response",
    )  # text has no null
    is_outside = change.part is None and change.subject is None
    return bool(change.effect & ~Effect.REMARKS) and not (is_error or is_note or is_outside)


def _is_stated(change: Change, code: Contract) -> bool:
    """Whether the code itself states what a change is about.

    Where the code says nothing, a spec may say more.
    """
    nodes = nodes_along(code, change.clause)
    operation = code.operations.get(change.operation or "")
    if operation is None:  # the spec has it, and no route of the code was found to match
        return not (code.source and change.operation in code.source.hidden)
    declares_all = "2XX" not in operation.responses  # as FastAPI does, and no other framework
    if change.subject == operation.name:  # only the code has it; an HTML page needs no entry
        return declares_all or bool(operation.request_media)
    if any(node.has(INFERRED) for node in nodes):
        is_new_field = bool(change.field) and change.about == "added"
        return is_new_field and bool(change.effect & Effect.NARROWS)
    if not declares_all and change.part != "response":
        return not change.was or (change.part == "body" and bool(change.field))
    if any(node.value in _OPEN_SCHEMAS for node in nodes):
        return False
    if change.part != "response":
        return True
    schemas = (each.field.schema.parts[0].node for each in operation.success_media if each.field)
    return (
        any(each.value for each in schemas)
        and bool(change.status)
        and change.traffic_test != "called"
    )


def _counterpart(change: Change, committed: Contract) -> Clause:
    """Return the clause of the committed spec that is nearest to a change."""
    operation = committed.operations.get(change.operation or "")
    if operation is None or change.part is None:
        return committed.root.clause.child("paths")
    fields = fields_along(committed, Site(operation.name, change.part, change.field))
    nearest = max(fields, key=lambda field: len(field.site.path), default=None)
    if nearest is None:
        return operation.node.clause
    keyword = change.clause.steps[-1]
    written = (leaf.get(str(keyword)) for leaf in nearest.schema.leaves)
    return next((each.clause for each in written if each), nearest.schema.clause)
