"""Abstract versions of pandas' constructors and module-level functions."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from driftlint.core.field_path import Every
from driftlint.source.libraries.builtins import cast
from driftlint.source.libraries.frames import (
    Frame,
    cell_of,
    concat_columns,
    frame_of,
    is_text_column,
    names_in,
)
from driftlint.source.python.containers import (
    DictEntries,
    DictValue,
    FillValue,
    Seq,
)
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.library import function
from driftlint.source.python.values import (
    ABSENT,
    Arguments,
    Either,
    Template,
    is_constant,
    options_of,
    sites_in,
    text_of,
    unknown,
)
from driftlint.source.request import RequestValue
from driftlint.source.trace import trace_of


def _opaque_columns(run: Interpreter, names: Any, source: Any) -> Frame:
    """Return a frame with these columns, each derived from the source in an unknown way."""
    items = run.elements(names)
    fill = FillValue() if is_constant(source) else unknown(source)
    if items.is_exact and all(isinstance(each, str) for each in items.values):
        return Frame(run, DictEntries(dict.fromkeys(items.values, fill)))
    return Frame(run, DictEntries(rest=unknown(source), is_ordered=False))


@function(
    "pandas.DataFrame",
    "pandas.DataFrame.from_records",
    "pandas.DataFrame.from_dict",
    "polars.DataFrame",
)
def data_frame(run: Interpreter, arguments: Arguments) -> Any:
    """Return the value of `DataFrame(...)`."""
    data, columns = arguments.get(0, "data"), arguments.get(2, "columns")
    if arguments.named.get("orient") == "index":
        column = _undeclared_records(run, data, has_index=True) or frame_of(run, data)
        return column.view(run, 1) if isinstance(column, Frame) else unknown(data)
    frame = _undeclared_records(run, data, has_index="index" in arguments.named) or frame_of(
        run, data
    )
    if columns is None:
        return Frame(run, DictEntries()) if data is None else frame
    names = run.elements(columns)
    if isinstance(frame, Frame) and frame.has_names:
        return frame.select(run, columns, FillValue())
    if isinstance(frame, Frame) and names.is_exact and (frame.rank == 2 or len(names.values) == 1):
        frame = frame.view(run, 2)
        named = frame_of(run, frame, names.values)
        if named.has_names or frame.entries.is_exact:
            return named
    return _opaque_columns(run, columns, data)


def _undeclared_records(run: Interpreter, data: Any, *, has_index: bool) -> Frame | None:
    """Return a frame of whatever columns the client sent, if the data is a raw JSON object."""
    options = options_of(data)
    listed = [v for each in options if isinstance(each, Seq) for v in each.items.values]
    record = listed[0] if len(listed) == 1 else options[0]
    if not (isinstance(record, RequestValue) and record.is_whole):
        return None
    if not (listed or has_index or (record.read and record.read.members)):
        [record] = run.elements(record).values
    return Frame(run, DictEntries(rest=record, is_ordered=False))


@function("pandas.json_normalize")
def _normalize(run: Interpreter, arguments: Arguments) -> Any:
    frame = data_frame(run, Arguments([arguments.get(0, "data")], {"index": None}))
    cells = frame.entries.members.values() if isinstance(frame, Frame) else ()
    return unknown(frame) if any(isinstance(each, DictValue) for each in cells) else frame


@function("pandas.Series")
def _series(run: Interpreter, arguments: Arguments) -> Any:
    data, index = arguments.get(0, "data"), arguments.get(1, "index")
    if isinstance(data, DictValue):
        return frame_of(run, data).view(run, 1)
    if index is None:
        return math.nan if (cell := cell_of(data)) is None else cell
    named = frame_of(run, data, run.elements(index).values)
    if not getattr(named, "has_names", False):
        named = _opaque_columns(run, index, data)
    return named.view(run, 1)


@function("pandas.concat")
def _concat(run: Interpreter, arguments: Arguments) -> Any:
    items = run.elements(arguments.get(0, "objs"))
    if arguments.named.get("axis") in (1, "columns"):
        return concat_columns(run, items, has_names=True)
    return frame_of(run, Either(items.values))


@function("pandas.get_dummies")
def _get_dummies(run: Interpreter, arguments: Arguments) -> Any:
    frame, chosen = arguments.get(0, "data"), arguments.get(None, "columns")
    separator, prefix = arguments.get(2, "prefix_sep", default="_"), arguments.get(1, "prefix")
    if isinstance(frame, RequestValue):
        name = text_of([prefix, separator, frame]) if prefix else None
        return Frame(run, DictEntries({name: 1}) if name else DictEntries(rest=unknown(frame)))
    frame, names = frame_of(run, frame), chosen and names_in(run, chosen)
    if not isinstance(frame, Frame) or (chosen is not None and names is None):
        return unknown(frame)
    cells = {**frame.entries.members, **{name: frame.find(run, name) for name in names or ()}}
    prefixes = prefix.entries.members if isinstance(prefix, DictValue) else {}
    if isinstance(prefix, Seq | str) and names:
        prefixes = dict(zip(names, names_in(run, prefix) or (), strict=False))
    members: dict[Any, Any] = {}
    for name, cell in cells.items():
        is_text = name in names if names else is_text_column(cell)
        if is_text is not True:
            members[name] = cell
        if is_text is not False and isinstance(name, str):
            value = cell if isinstance(cell, RequestValue) else unknown(cell)
            if arguments.named.get("drop_first") is True and _is_only_value(cell):
                trace_of(run).without_dummies.add(cell.site)
            members[Template((prefixes.get(name, name), separator, value))] = 1
    rest = frame.entries.rest
    return frame.like(run, DictEntries(members, rest if names or rest is ABSENT else unknown(rest)))


def _is_only_value(cell: Any) -> bool:
    """Whether a column has one row, and no list of categories that says what else there is."""
    return isinstance(cell, RequestValue) and not (cell.is_cast or Every.ITEM in cell.site.path)


@function("pandas.to_numeric")
def _to_numeric(run: Interpreter, arguments: Arguments) -> Any:
    return cast(run, arguments.get(0), "float")


@function("pandas.Categorical")
def _categorical(run: Interpreter, arguments: Arguments) -> Any:
    cell, listed = cell_of(arguments.get(0)), arguments.get(1, "categories")
    if not isinstance(cell, RequestValue):
        return cell
    cell = replace(cell, is_cast=True)
    if not (isinstance(listed, Seq) and listed.constants):
        return cell
    return cell.encoded_by(run, listed.constants, refuses_others=False) or cell


@function("pandas.isna", "pandas.isnull", "pandas.notna", "pandas.notnull", "numpy.isnan")
def note_null_test(run: Interpreter, arguments: Arguments) -> Any:
    """Record that the code handles nulls in the arguments, and return the value of `isna(...)`."""
    trace_of(run).null_tested.update(sites_in(*arguments.values))
    return unknown(*arguments.values)
