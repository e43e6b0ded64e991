"""Aligns the data that a handler passes to a model with that model's inputs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from driftlint.core.model import Stage, Variable
from driftlint.core.names import folded
from driftlint.core.places import Site
from driftlint.core.serving import Feed, Handling
from driftlint.source.libraries.frames import Frame, MissingColumn, cell_of, frame_of, is_single
from driftlint.source.python.containers import DictEntries, FillValue, ListIndex, Seq, unwrap_enum
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.values import (
    ABSENT,
    Either,
    Unknown,
    UnresolvedAttribute,
    is_constant,
    sites_in,
)
from driftlint.source.request import EqualityTest, RequestValue
from driftlint.source.trace import trace_of


@dataclass(frozen=True)
class ModelArgument:
    """The data passed to a model. Without a frame or a vector, only its `sites` are known."""

    sites: frozenset[Site]
    frame: Frame | None = None
    vector: Site | None = None

    @property
    def cells(self) -> list[tuple[str, Any]] | None:
        """Each column's name, if any, and value; None unless width and order are certain."""
        entries = self.frame.entries if self.frame else None
        if not (entries and entries.is_exact and entries.is_ordered):
            return None
        return [(key if isinstance(key, str) else "", v) for key, v in entries.members.items()]


def row_of(run: Interpreter, value: Any, *, is_column: bool) -> ModelArgument:
    """Interpret a value as a model's argument.

    `is_column` says that the model takes the values of one field.
    """
    sites = trace_of(run).with_read_fields(sites_in(value))
    frame = frame_of(run, value)
    if not sites and isinstance(frame, Frame) and _is_opaque(frame):
        # The request may have gone through a database or a queue, which leaves only the names.
        return ModelArgument(frozenset(trace_of(run).declared))
    if is_column and not (isinstance(frame, Frame) and frame.has_names):
        return ModelArgument(sites, Frame(run, DictEntries({0: cell_of(value)}), has_names=False))
    if isinstance(frame, Frame) and frame.entries.members:
        cells = list(frame.entries.members.values())
        # `[x]` may be one row whose cells `x` holds, and `[x, y]` two of them.
        if frame.has_names or frame.rank == 2 or any(map(is_single, cells)):
            return ModelArgument(sites, frame)
        frame = cells[0] if len(cells) == 1 else None
    elif isinstance(frame, Frame):
        return ModelArgument(sites, frame)
    while isinstance(frame, Seq) and len(frame.items.values) == 1:
        [frame] = frame.items.values
    if isinstance(frame, RequestValue) and frame.handling is Handling.UNCHANGED:
        vector = frame.site if frame.is_whole else frame.array
        return ModelArgument(
            sites, vector=vector if vector and (vector.field or not frame.read) else None
        )
    return ModelArgument(sites)


def _is_opaque(frame: Frame) -> bool:
    return any(
        isinstance(each, Unknown | UnresolvedAttribute) for each in frame.entries.members.values()
    )


def as_columns(stage: Stage) -> Stage:
    """Rewrite a stage that takes one matrix as one that takes each column as an input."""
    inputs = stage.model.inputs
    shape = (inputs[0].shape or ()) if len(inputs) == 1 else ()
    if len(shape) != 2 or not 1 < (width := shape[1] or 0) <= 100_000:
        return stage
    [tensor], known = inputs, {each.position: each.categories for each in inputs[0].columns}
    column = replace(tensor, name="", shape=(None,), columns=())
    columns = tuple(replace(column, categories=known.get(n)) for n in range(width))
    model = replace(stage.model, inputs=columns, is_positional=True)
    return Stage(model, stage.role, "position", width, tuple(range(width)), stage.outputs)


def align_inputs(run: Interpreter, stage: Stage, row: ModelArgument) -> list[tuple[str, Any]]:
    """Return the name and value of the column that each model input gets; ABSENT if unknown."""
    inputs, frame, cells = stage.model.inputs, row.frame, row.cells
    has_names = bool(inputs) and all(each.name for each in inputs)
    by_name = has_names and frame is not None and frame.has_names and stage.matching != "position"
    if cells is not None and not by_name and len(cells) == (stage.width or len(inputs)):
        return [cells[position] for position in stage.positions or range(len(inputs))]
    if not has_names:
        return [("", ABSENT)] * len(inputs)
    return [(each.name, _named(run, each, row, is_strict=by_name)) for each in inputs]


def _named(run: Interpreter, wanted: Variable, row: ModelArgument, *, is_strict: bool) -> Any:
    name, frame = wanted.name, row.frame
    if frame is not None:
        rest, members = frame.entries.rest, frame.entries.members
        # A column that only the model names, and the code never does, is not a request field.
        used_names = (
            (*rest.read.members, *rest.read.written)
            if isinstance(rest, RequestValue) and rest.read
            else ()
        )
        if not isinstance(rest, RequestValue) or name in members or name in used_names:
            found = frame.find(run, name)
            if found is ABSENT and is_strict:
                return MissingColumn()
            if isinstance(found, Unknown) and len(found.sites) > 1:
                # Unfollowed code has mixed the fields, but the column is named after one.
                own = match_by_name(name, found.sites)
                found = found if own is ABSENT else own
            if found is not ABSENT and not (isinstance(found, Unknown) and name not in members):
                return found
        alike = [v for k, v in members.items() if isinstance(k, str) and folded(k) == folded(name)]
        if len(alike) == 1:
            return alike[0]
    return match_by_name(name, row.sites)


def match_by_name(name: str, sites: frozenset[Site]) -> Any:
    """Return an unknown value made from the fields that an input is named after, or ABSENT."""
    own = [site for site in sites if folded(name) in map(folded, (site.path.name, site.field))]
    prefixes = {folded(name[:end]) for end, char in enumerate(name) if char == "_"}
    own = own or [site for site in sites if site.path and folded(site.path.name) in prefixes]
    return Unknown(frozenset(own)) if own else ABSENT


def feed_of(run: Interpreter, column: str, cell: Any, *, has_fallback: bool = False) -> Feed:
    """Summarise which request fields a cell comes from, and what the code did to them."""
    trace = trace_of(run)
    if (
        isinstance(cell, UnresolvedAttribute)
        and hasattr(cell.owner, "lacks")
        and cell.owner.lacks(cell.name)
    ):
        return Feed(str(column) or cell.name, is_absent=True)
    sites = tuple(sorted(site for site in sites_in(cell) if site.operation == trace.operation))
    feed = Feed(
        str(column),
        (sites[0].path.name,) if len(sites) == 1 else (),
        sites,
        is_filler=isinstance(cell, FillValue),
        is_absent=isinstance(cell, MissingColumn),
    )
    if isinstance(cell, Either) and all(is_constant(unwrap_enum(each)) for each in cell.options):
        return replace(feed, computed=tuple(map(unwrap_enum, cell.options)))
    if isinstance(cell, ListIndex) and isinstance(cell.member, RequestValue):
        cell = cell.member.encoded_by(run, cell.names, refuses_others=cell.raises_if_missing)
    if isinstance(cell, EqualityTest):
        is_lost = cell.sent.site in trace.without_dummies
        feed = replace(feed, dummy=cell.value, needs_dummy=cell.is_strict, loses_dummy=is_lost)
        cell = cell.sent
    if not isinstance(cell, RequestValue) or not sites:
        return feed
    return replace(
        feed,
        names=(*feed.names, str(cell.name)),
        handling=_handling(run, cell),
        is_cast=cell.is_cast,
        may_be_null=cell.site not in trace.null_tested and not cell.read,
        is_none_if_absent=cell.site in trace.none_if_absent,
        special_cases=tuple(trace.special_cases.get(cell.site, ())),
        is_checked=has_fallback or cell.site in trace.checked,
        lookup=cell.lookup,
        fills=cell.fills,
    )


def _handling(run: Interpreter, sent: RequestValue) -> Handling:
    """Return how far the code has changed a field's value.

    In an undeclared field, an enforced test that could not be read as an enum hides the values.
    """
    trace = trace_of(run)
    is_enforced = sent.site in trace.enforced
    if sent.read and is_enforced and not sent.read.choices:
        return Handling.CHANGED
    return max(sent.handling, trace.changed_in_place.get(sent.site, Handling.UNCHANGED))
