"""pandas data frames and numpy arrays, as the columns of one row."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

from driftlint.source.libraries.builtins import cast
from driftlint.source.python.containers import (
    DictEntries,
    DictValue,
    FillValue,
    Seq,
    Slice,
    UnorderedItems,
    entries_of,
    unwrap_enum,
    write_unknown_key,
)
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.objects import Instance
from driftlint.source.python.operators import RECASING
from driftlint.source.python.values import (
    ABSENT,
    Arguments,
    Either,
    Items,
    Template,
    Unknown,
    UnresolvedAttribute,
    Value,
    is_constant,
    join,
    options_of,
    sites_in,
    unknown,
)
from driftlint.source.request import RequestValue

_FULL_SLICE = Slice((None, None, None))


@dataclass(frozen=True)
class MissingColumn(Value):
    """A column that is selected from a frame which is known not to have it."""

    is_scalar = True


class Frame(DictValue):
    """A data frame or an array, as one row's cells by column.

    An array's keys are positions, or the names that it once had.
    """

    def __init__(
        self, run: Interpreter, entries: DictEntries, *, has_names: bool = True, rank: int = 2
    ) -> None:
        super().__init__(run, entries)
        self.has_names, self.rank = has_names, rank
        self.transformer_file = ""  # the file of the transformer that gave these columns

    @property
    def kind(self) -> str:
        """The name of the class that it stands for."""
        return "DataFrame" if self.has_names else "ndarray"

    @property
    def length(self) -> Any:
        """The value of `len(self)`."""
        return len(self.entries.members) if self.rank == 1 and self.entries.is_exact else Unknown()

    def like(self, run: Interpreter, entries: DictEntries | None = None, **form: Any) -> Frame:
        """Return a copy of this frame, with other entries, `has_names` or `rank` if given."""
        form = {"has_names": self.has_names, "rank": self.rank, **form}
        other = Frame(run, self.entries if entries is None else entries, **form)
        has_same_columns = other.entries.members.keys() == self.entries.members.keys()
        other.place, other.transformer_file = self.place, self.transformer_file * has_same_columns
        return other

    def view(self, run: Interpreter, rank: int) -> Frame:
        """Return the same cells with another rank. Writes go through to this frame."""
        other = self.like(run, rank=rank)
        other._slots = self._slots
        return other

    def each_cell(self, run: Interpreter, change: Callable[[Any, Any], Any]) -> Frame:
        """Return a copy with `change(name, cell)` in place of each cell."""
        members = {key: change(key, cell) for key, cell in self.entries.members.items()}
        return self.like(run, replace(self.entries, members=members))

    def select(self, run: Interpreter, names: Any, fill: Any = MissingColumn()) -> Frame:
        """Return a frame with these columns in this order, and `fill` for any that is missing."""
        items = run.elements(names)
        keys = [unwrap_enum(each) for each in items.values]
        if not items.is_exact or not all(isinstance(key, str) for key in keys):
            is_mask = not isinstance(names, Seq | Either | Unknown | UnresolvedAttribute)
            rest = self.entries.rest if is_mask else unknown(self.entries.rest)
            return self.like(run, DictEntries(self.entries.members, rest, is_ordered=False))
        find = self.demand if isinstance(fill, MissingColumn) else self.find
        found = {key: find(run, key) for key in keys}
        members = {key: fill if cell is ABSENT else cell for key, cell in found.items()}
        is_ordered = len(members) == len(keys) and not isinstance(items, UnorderedItems)
        selected = self.like(run, DictEntries(members, is_ordered=is_ordered))
        selected.place, selected.transformer_file = getattr(names, "place", run.place), ""
        return selected

    def cast(self, run: Interpreter, to: Any) -> Frame:
        """Return the value of `self.astype(to)`."""
        cells = list(self.entries.members.values())
        if not self.has_names and len(cells) == 1 and not is_single(cells[0]):
            return self.like(run)  # its one cell may be a whole row
        if not isinstance(to, DictValue):
            return self.each_cell(run, lambda _, cell: cast(run, cell, to))
        types = to.entries.members
        return self.each_cell(
            run, lambda k, cell: cast(run, cell, types[k]) if k in types else cell
        )

    def changed(self, run: Interpreter) -> Frame:
        """Return a copy with the same columns and unknown values in them."""
        return self.each_cell(run, lambda _, cell: unknown(cell))

    def operated(self, run: Interpreter, kind: type, left: Any, right: Any) -> Frame:
        """Return the result of arithmetic on every cell."""
        return self.changed(run)

    def attribute(self, run: Interpreter, name: str) -> Any:
        if name == "columns":
            return FrameColumns(run, self)
        if name == "values":
            return self.like(run, has_names=False)
        if name in ("loc", "iloc", "at", "iat"):
            return Indexer(self, by_position=name.startswith("i"))
        if name == "shape":
            width = len(self.entries.members) if self.entries.is_exact else Unknown()
            return Seq(run, Items((Unknown(), width)[-self.rank :]), "tuple")
        if name == "T" and self.rank == 1:  # one column becomes one row
            return self.view(run, 2)
        is_column = self.has_names and name in self.entries.members
        is_method = f"frame.{name}" in run.library.methods
        if is_column and not is_method:
            return self.item(run, name)
        return UnresolvedAttribute(self, name)

    def set_attribute(self, run: Interpreter, name: str, value: Any) -> None:
        if name != "columns":
            self.set_item(run, name, value)
            return
        names, cells = run.elements(value), list(self.entries.members.values())
        if names.is_exact and self.entries.is_exact and len(names.values) == len(cells):
            # Names that are unknown or repeated would fall together as keys.
            keys = names.values if len(set(names.values)) == len(cells) else range(len(cells))
            members = dict(zip(keys, cells, strict=True))
            self.store(run, replace(self.entries, members=members))
        else:
            self.store(run, DictEntries(rest=unknown(self), is_ordered=False))

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name in ("get", "pop", "keys", "items"):
            return super().method(run, name, arguments)
        result = run.guarded(run.library_method, "frame", self, name, arguments, operands=(self,))
        if name != "update" and arguments.named.get("inplace", False) is False:
            return result
        if isinstance(result, Frame):
            self.store(run, result.entries)
        else:
            self.escape(run)
        return None

    def item(self, run: Interpreter, key: Any) -> Any:
        if not self._is_named_by(key) or (self.rank == 1 and type(key) is int):
            return Indexer(self, by_position=True).item(run, key)
        if isinstance(key, Seq | Either) and not isinstance(options_of(key)[0], str):
            return self.select(run, key)
        if isinstance(key, Unknown | UnresolvedAttribute):
            return self.select(run, key) if not sites_in(key) else unknown(self, key)
        if (found := self.demand(run, key)) is None:
            return math.nan  # a column of nulls has the methods that None lacks
        return unknown(self) if found is ABSENT else found

    def set_item(self, run: Interpreter, key: Any, value: Any) -> None:
        if not self._is_named_by(key):
            Indexer(self, by_position=True).set_item(run, key, value)
        elif isinstance(key, Seq) and (names := key.constants) is not None:
            is_frame = isinstance(value, Frame) and value.entries.is_exact
            cells = list(value.entries.members.values()) if is_frame else []
            if len(cells) != len(names):
                cells = [value if is_constant(value) else unknown(value)] * len(names)
            for name, cell in zip(names, cells, strict=True):
                self.set_item(run, name, cell)
        else:
            self.transformer_file = self.transformer_file if key in self.entries.members else ""
            super().set_item(run, key, value if value is ABSENT else cell_of(value))

    def _is_named_by(self, key: Any) -> bool:
        """Whether the frame has column names, given that it is indexed with this key.

        A transformer may return a data frame. Code that asks for a column by name shows that.
        """
        names = key.items.values if isinstance(key, Seq) and key.kind == "list" else [key]
        self.has_names |= bool(self.transformer_file and names) and all(
            isinstance(n, str) for n in names
        )
        return self.has_names

    def elements(self, run: Interpreter) -> Items:
        if self.rank == 1:
            return self.view_items(run, "values")
        return super().elements(run) if self.has_names else Items((self.view(run, 1),), False)

    def compared(self, run: Interpreter, other: Any) -> Any:
        return unknown(self, other)

    def truth(self, run: Interpreter) -> None:
        return None


class FrameColumns(Seq):
    """The value of `frame.columns`: a list of the column names."""

    def __init__(self, run: Interpreter, frame: Frame) -> None:
        super().__init__(run, frame.view_items(run, "keys"))
        self._frame, self.place = frame, frame.place

    def contains(self, run: Interpreter, member: Any) -> Any:
        return self._frame.contains(run, member)

    def as_keys(self, kind: str) -> FrameColumns | None:
        """Return the value of `set(self)` if the client chooses the columns, and else None."""
        if kind != "set" or not isinstance(self._frame.entries.rest, RequestValue):
            return None
        keys = copy(self)
        keys.kind = kind
        return keys

    def attribute(self, run: Interpreter, name: str) -> Any:
        return self if name == "str" else super().attribute(run, name)

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name in (*RECASING, "replace") and not arguments.named.get("regex"):
            plain_call = Arguments(arguments.positional)
            names = tuple(run.call_method(each, name, plain_call) for each in self.items.values)
            renamed = copy(self)
            renamed._slots = {"items": replace(self.items, values=names)}
            return renamed
        if name in ("difference", "drop", "intersection") and self.constants is not None:
            labels = arguments.get(0)
            if (others := names_in(run, labels)) is None:
                return unknown(self, labels)
            kept = [each for each in self.constants if (each in others) == (name == "intersection")]
            return Seq(run, Items(tuple(sorted(kept) if name == "difference" else kept)))
        return super().method(run, name, arguments)


@dataclass(frozen=True, eq=False)
class Indexer(Value):
    """The accessor behind `frame.loc[...]`, `frame.iloc[...]` and `array[...]`."""

    frame: Frame
    by_position: bool

    def item(self, run: Interpreter, key: Any) -> Any:
        frame, (row, column) = self.frame, self._axes(key)
        if column == _FULL_SLICE:
            return frame.view(run, 1 if type(row) is int else 2)
        if not self.by_position:
            return frame.item(run, column) if isinstance(column, str) else frame.select(run, column)
        pairs = list(frame.entries.members.items())
        if frame.entries.is_exact and type(column) is int:
            return pairs[column][1]
        if frame.entries.is_exact and isinstance(column, Slice) and column.known:
            return frame.like(run, DictEntries(dict(pairs[column.known])))
        positions = column.constants if isinstance(column, Seq) else None
        if frame.entries.is_exact and positions:
            return frame.like(run, DictEntries(dict(pairs[each] for each in positions)))
        return unknown(frame, key)

    def set_item(self, run: Interpreter, key: Any, value: Any) -> None:
        frame, (_, column) = self.frame, self._axes(key)
        names, cells = list(frame.entries.members), list(frame.entries.members.values())
        if column == _FULL_SLICE:
            row = frame_of(run, value, names if frame.has_names else None)
            entries = row.entries if isinstance(row, Frame) else DictEntries(rest=unknown(value))
            frame.store(run, entries)
        elif not self.by_position:
            is_masked = bool(sites_in(self._axes(key)[0])) and isinstance(column, str)
            cell = unknown(frame.find(run, column), key) if is_masked else value
            frame.set_item(run, column, cell)
        elif type(column) is int and frame.entries.is_exact:
            DictValue.set_item(frame, run, names[column], cell_of(value))
        else:
            members = dict(zip(names, write_unknown_key(run, cells, column, value), strict=True))
            frame.store(run, replace(frame.entries, members=members))

    def parts(self) -> Iterable[Any]:
        return (self.frame,)

    def _axes(self, key: Any) -> tuple[Any, Any]:
        if isinstance(key, Seq) and key.kind == "tuple" and len(key.items.values) == 2:
            return key.items.values[0], key.items.values[1]
        return (
            (_FULL_SLICE, key) if self.frame.rank == 1 and key is not None else (key, _FULL_SLICE)
        )


def cell_of(value: Any) -> Any:
    """Return the one value in a column, which may be given as a list or a one-column frame."""
    if isinstance(value, Frame):
        cells = list(value.entries.members.values())
        return cells[0] if len(cells) == 1 and value.entries.is_exact else unknown(value)
    if isinstance(value, Seq):
        return join([cell_of(each) for each in value.items.values])
    return value


def names_in(run: Interpreter, value: Any) -> tuple[Any, ...] | None:
    """Return the column names in one name or a list, or None if they are not known."""
    return (value,) if isinstance(value, str) else Seq(run, run.elements(value)).constants


def is_single(value: Any) -> bool:
    """Whether a value is certain to be one number or one string, and not a list of them."""
    if isinstance(value, RequestValue):
        return not value.is_whole
    return all(
        is_constant(unwrap_enum(each)) or hasattr(each, "sent") for each in options_of(value)
    )


def frame_of(run: Interpreter, value: Any, names: Sequence[Any] | None = None) -> Any:
    """Convert a list, a list of rows or a dict to a frame. Return any other value as it is."""
    if isinstance(value, Either):
        frames = [frame_of(run, each, names) for each in value.options if each is not None]
        if not all(isinstance(each, Frame) for each in frames):
            return next((each for each in frames if isinstance(each, Seq)), None) or unknown(value)
        frames = [each for each in frames if each.entries != DictEntries()] or frames
        merged = frames[0].like(run, DictEntries.join_all([each.entries for each in frames], value))
        merged.has_names = all(each.has_names for each in frames)
        return merged
    if isinstance(value, Seq):
        frame = _from_list(run, value)
    elif isinstance(value, Frame):
        frame = value.like(run)
    elif isinstance(value, DictValue):
        cells = {key: cell_of(cell) for key, cell in value.entries.members.items()}
        frame = Frame(run, replace(value.entries, members=cells))
        frame.place = value.place
    else:
        return value
    if names is None or not isinstance(frame, Frame):
        return frame
    wanted = Seq(run, Items(tuple(names)))
    if frame.has_names:
        return frame.select(run, wanted, FillValue())
    if not frame.entries.is_exact or len(names) != len(frame.entries.members):
        return frame
    frame.has_names = True
    frame.set_attribute(run, "columns", wanted)
    return frame


def _from_list(run: Interpreter, listed: Seq) -> Any:
    items = listed.items
    rows = [option for each in items.values for option in options_of(each)]
    if rows and all(isinstance(each, Seq | DictValue | Instance) for each in rows):
        if isinstance(rows[0], Instance):
            rows = [DictValue(run, entries_of(run, each)) for each in rows]
        frame = frame_of(run, Either(tuple(rows)) if len(rows) > 1 else rows[0])
        return frame.view(run, 2) if isinstance(frame, Frame) else frame
    if not items.is_exact or any(isinstance(each, Seq | DictValue) for each in rows):
        return listed
    entries = DictEntries(
        dict(enumerate(items.values)), is_ordered=not isinstance(items, UnorderedItems)
    )
    frame = Frame(run, entries, has_names=False, rank=1)
    frame.place = listed.place
    return frame


def concat_columns(run: Interpreter, listed: Items, *, has_names: bool) -> Any:
    """Return one frame with the columns of all the listed frames."""
    if not listed.is_exact:
        return unknown(*listed.values)
    frames = [frame_of(run, part) for part in listed.values]
    frames = [
        Frame(run, DictEntries({each.name if has_names else 0: each}))
        if isinstance(each, RequestValue) and is_single(each)
        else each
        for each in frames
    ]
    members: dict[Any, Any] = {}
    rest, is_ordered = ABSENT, True
    for number, frame in enumerate(frames):
        entries = frame.entries if isinstance(frame, Frame) else DictEntries(rest=unknown(frame))
        for key, cell in entries.members.items():
            is_own = isinstance(key, str | Template) and key not in members
            members[key if is_own else (number, key)] = cell
        rest = rest if entries.rest is ABSENT else unknown(rest, entries.rest)
        is_ordered = is_ordered and entries.is_ordered
    rank = max((each.rank for each in frames if isinstance(each, Frame)), default=2)
    return Frame(run, DictEntries(members, rest, is_ordered), has_names=has_names, rank=rank)


def is_text_column(cell: Any) -> bool | None:
    """Whether pandas treats a column as text; None if that is not known."""
    if isinstance(cell, RequestValue) and cell.type and not cell.lookup:
        return cell.type == "string" or (None if cell.is_cast and cell.type == "integer" else False)
    kinds = {isinstance(each, str) if is_constant(each) else None for each in options_of(cell)}
    return kinds.pop() if len(kinds) == 1 else None
