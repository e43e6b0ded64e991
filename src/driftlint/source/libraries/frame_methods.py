"""The methods of data frames, arrays and tensors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from driftlint.source.libraries.frames import (
    Frame,
    cell_of,
    concat_columns,
    is_text_column,
    names_in,
)
from driftlint.source.libraries.pandas import note_null_test
from driftlint.source.python.containers import (
    DictEntries,
    DictValue,
    FillValue,
    Seq,
)
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.library import LIBRARY
from driftlint.source.python.objects import short_name
from driftlint.source.python.values import (
    ABSENT,
    Arguments,
    Items,
    Template,
    Unknown,
    sites_in,
    unknown,
)
from driftlint.source.request import RequestValue
from driftlint.source.trace import trace_of

# Methods that give the same rows and columns back.
_IDENTITY_METHODS = (
    *("copy", "reset_index", "infer_objects", "convert_dtypes", "head", "toarray", "todense"),
    *("to", "float", "cpu", "numpy", "detach"),
)


def _reshape(run: Interpreter, frame: Frame, arguments: Arguments) -> Any:
    first = arguments.get(0)
    axes = first.items.values if isinstance(first, Seq) else tuple(arguments.positional)
    width = len(frame.entries.members)
    is_same_row = len(axes) <= 2 and (axes[-1] == width or axes in ((1, -1), (-1,)))
    return frame.view(run, len(axes)) if is_same_row else unknown(frame)


def _drop(run: Interpreter, frame: Frame, arguments: Arguments) -> Any:
    if "columns" not in arguments.named and arguments.get(1, "axis") not in (1, "columns"):
        return frame.like(run)
    dropped = arguments.get(0, "columns", "labels")
    if (names := names_in(run, dropped)) is None:
        return frame.select(run, Unknown())
    members = {key: cell for key, cell in frame.entries.members.items() if key not in names}
    return frame.like(run, replace(frame.entries, members=members))


def _rename(run: Interpreter, frame: Frame, arguments: Arguments) -> Any:
    mapper = arguments.get(0, "columns", "mapper")
    members = {}
    if isinstance(mapper, DictValue) and frame.entries.rest is not ABSENT:
        members = {key: frame.find(run, key) for key in mapper.entries.members}

    def renamed(key: Any) -> Any:
        if isinstance(mapper, DictValue):
            return mapper.find(run, key, key)
        return run.call(mapper, Arguments([key]))

    members = {renamed(key): cell for key, cell in {**members, **frame.entries.members}.items()}
    if not all(isinstance(key, str | Template) for key in members):
        return unknown(frame)
    return frame.like(run, replace(frame.entries, members=members))


def _reindex(run: Interpreter, frame: Frame, arguments: Arguments) -> Any:
    is_by_column = "columns" in arguments.named or arguments.named.get("axis") in (1, "columns")
    if not is_by_column and frame.rank == 2:
        return frame.like(run)
    return frame.select(run, arguments.get(0, "columns", "labels", "index"), FillValue())


def _assign(run: Interpreter, frame: Frame, arguments: Arguments) -> Any:
    result = frame.like(run)
    for name, value in arguments.named.items():
        is_function = hasattr(value, "node")
        result.set_item(run, name, run.call(value, Arguments([result])) if is_function else value)
    return unknown(frame) if arguments.spread else result


def _insert(run: Interpreter, frame: Frame, arguments: Arguments) -> Any:
    position, pairs = arguments.get(0, "loc"), list(frame.entries.members.items())
    pair = arguments.get(1, "column"), cell_of(arguments.get(2, "value"))
    pairs.insert(position if type(position) is int else 0, pair)
    is_ordered = frame.entries.is_ordered and type(position) is int
    frame.store(run, DictEntries(dict(pairs), frame.entries.rest, is_ordered))


def _each_column(name: str, run: Interpreter, frame: Frame, arguments: Arguments) -> Any:
    return frame.each_cell(
        run,
        lambda _, cell: (
            run.call_method(cell, name, arguments) if isinstance(cell, RequestValue) else cell
        ),
    )


def _replace(run: Interpreter, frame: Frame, arguments: Arguments) -> Any:
    old = arguments.get(0, "to_replace")
    if not isinstance(old, DictValue):
        texts = [each for each in run.elements(old).values if isinstance(each, str) and each]
        trace_of(run).null_tested.update(sites_in(frame))
        is_of_text = texts or isinstance(old, str)
        return _each_column("replace", run, frame, arguments) if is_of_text else frame.like(run)
    tables = {key: each for key, each in old.entries.members.items() if isinstance(each, DictValue)}

    def replaced(key: Any, cell: Any) -> Any:
        if tables and key not in tables:
            return cell
        return run.call_method(cell, "replace", Arguments([tables.get(key, old)]))

    return frame.each_cell(run, replaced)


def _apply(run: Interpreter, frame: Frame, arguments: Arguments) -> Any:
    if arguments.named.get("axis") in (1, "columns"):
        return run.call(arguments.get(0), Arguments([frame.like(run, rank=1)]))
    return frame.each_cell(run, lambda _, cell: run.call(arguments.get(0), Arguments([cell])))


def _select_dtypes(run: Interpreter, frame: Frame, arguments: Arguments) -> Any:
    def names(value: Any) -> str:
        values = value.items.values if isinstance(value, Seq) else [value]
        return " ".join(each if isinstance(each, str) else short_name(each) for each in values)

    wanted, unwanted = names(arguments.get(0, "include")), names(arguments.get(1, "exclude"))
    wants_text = any(word in (wanted or unwanted) for word in ("object", "str")) == bool(wanted)
    kinds = {key: is_text_column(cell) for key, cell in frame.entries.members.items()}
    members = {
        k: cell for k, cell in frame.entries.members.items() if kinds[k] is not (not wants_text)
    }
    is_sure = None not in kinds.values() and wants_text
    return frame.like(
        run, DictEntries(members, frame.entries.rest if is_sure else Unknown(), is_sure)
    )


def _to_dict(run: Interpreter, frame: Frame, arguments: Arguments) -> Any:
    record = DictValue(run, frame.entries)
    return Seq(run, Items((record,), False)) if arguments.get(0, "orient") == "records" else record


def _to_list(run: Interpreter, frame: Frame, arguments: Arguments) -> Any:
    row = Seq(run, frame.view_items(run, "values"))
    row.place = frame.place
    return row if frame.rank == 1 else Seq(run, Items((row,), is_exact=False))


def _rows(run: Interpreter, frame: Frame, arguments: Arguments) -> Any:
    pair = Seq(run, Items((Unknown(), frame.like(run, rank=1))), "tuple")
    return Seq(run, Items((pair,), is_exact=False))


def _drop_nulls(run: Interpreter, frame: Frame, arguments: Arguments) -> Any:
    note_null_test(run, Arguments([frame]))
    return frame.like(run)


def _join(run: Interpreter, frame: Frame, arguments: Arguments) -> Any:
    return concat_columns(run, Items((frame, arguments.get(0))), has_names=True)


def _pipe(run: Interpreter, frame: Frame, arguments: Arguments) -> Any:
    return run.call(
        arguments.get(0), replace(arguments, positional=[frame, *arguments.positional[1:]])
    )


_METHODS: dict[str, Callable[[Interpreter, Frame, Arguments], Any]] = {
    **dict.fromkeys(_IDENTITY_METHODS, lambda run, frame, _: frame.like(run)),
    "astype": lambda run, frame, arguments: frame.cast(run, arguments.get(0, "dtype")),
    "to_numpy": lambda run, frame, _: frame.like(run, has_names=False),
    "join": _join,
    "pipe": _pipe,
    "to_frame": lambda run, frame, _: frame.view(run, 1),
    "transpose": lambda run, frame, _: frame.attribute(run, "T"),
    **dict.fromkeys(("round", "clip", "abs"), lambda run, frame, _: frame.changed(run)),
    "unsqueeze": lambda run, frame, _: frame.view(run, 2),
    "fillna": partial(_each_column, "fillna"),
    "reshape": _reshape,
    "drop": _drop,
    "rename": _rename,
    "reindex": _reindex,
    "assign": _assign,
    "insert": _insert,
    "replace": _replace,
    "select_dtypes": _select_dtypes,
    "to_dict": _to_dict,
    "tolist": _to_list,
    "iterrows": _rows,
    "dropna": _drop_nulls,
    **dict.fromkeys(("apply", "map", "applymap"), _apply),
    **dict.fromkeys(("flatten", "ravel", "squeeze"), lambda run, frame, _: frame.view(run, 1)),
    **dict.fromkeys(
        ("isna", "isnull", "notna", "notnull"),
        lambda run, frame, _: note_null_test(run, Arguments([frame])),
    ),
}
LIBRARY.methods |= {f"frame.{name}": method for name, method in _METHODS.items()}

# A list of unknown length that numpy was given stays that list.
LIBRARY.methods |= dict.fromkeys(
    ("list.reshape", "list.unsqueeze", "list.float", "list.to"), lambda run, listed, _: listed
)
