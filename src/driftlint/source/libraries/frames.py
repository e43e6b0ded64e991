"""pandas data frames and numpy arrays, as the columns of one row."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from driftlint.source.libraries.builtins import cast
from driftlint.source.python.containers import (
    MAX_ITEMS,
    Entries,
    Filler,
    Seq,
    Slice,
    Table,
    Unordered,
    entries_of,
    plain,
    written_somewhere,
)
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.library import LIBRARY, function
from driftlint.source.python.objects import Instance, short_name
from driftlint.source.python.operators import RECASING
from driftlint.source.python.values import (
    ABSENT,
    Arguments,
    Either,
    Items,
    Method,
    Template,
    Unknown,
    Value,
    is_constant,
    join,
    options_of,
    sites_in,
    text_of,
    unknown,
)
from driftlint.source.request import Sent, trace_of

LIBRARY.constants |= dict.fromkeys(("numpy.nan", "numpy.NaN", "pandas.NA"), lambda _: math.nan)
LIBRARY.constants["numpy.newaxis"] = lambda _: None

# Methods that give the same rows and columns back.
_SAME = frozenset(
    (
        *("copy", "reset_index", "infer_objects", "convert_dtypes", "head", "toarray", "todense"),
        *("to", "float", "cpu", "numpy", "detach"),
    )
)
_EVERY = Slice((None, None, None))


@dataclass(frozen=True)
class Lacking(Value):
    """A column that is selected from a frame which is known not to have it."""

    is_scalar = True


class Frame(Table):
    """A data frame or an array. An array's keys are positions, or the names that it once had."""

    def __init__(
        self, run: Interpreter, entries: Entries, *, has_names: bool = True, rank: int = 2
    ) -> None:
        super().__init__(run, entries)
        self.has_names, self.rank = has_names, rank
        self.made_by = ""  # the file of the transformer that gave these columns

    @property
    def kind(self) -> str:  # type: ignore[override]
        """Its class's name."""
        return "DataFrame" if self.has_names else "ndarray"

    @property
    def length(self) -> Any:
        """The value of `len(self)`."""
        return len(self.entries.members) if self.rank == 1 and self.entries.is_exact else Unknown()

    def like(self, run: Interpreter, entries: Entries | None = None, **form: Any) -> Frame:
        """A frame that is made from this one."""
        form = {"has_names": self.has_names, "rank": self.rank, **form}
        other = Frame(run, self.entries if entries is None else entries, **form)
        has_same_columns = other.entries.members.keys() == self.entries.members.keys()
        other.place, other.made_by = self.place, self.made_by * has_same_columns
        return other

    def view(self, run: Interpreter, rank: int) -> Frame:
        """The same cells with an axis more or less. Writes go through to this frame."""
        other = self.like(run, rank=rank)
        other._slots = self._slots
        return other

    def each_cell(self, run: Interpreter, change: Callable[[Any, Any], Any]) -> Frame:
        """With `change(name, cell)` in place of each cell."""
        members = {key: change(key, cell) for key, cell in self.entries.members.items()}
        return self.like(run, replace(self.entries, members=members))

    def select(self, run: Interpreter, names: Any, fill: Any = Lacking()) -> Frame:
        """With these columns, in this order. `fill` stands for one that it lacks."""
        items = run.elements(names)
        keys = [plain(each) for each in items.values]
        if not items.is_exact or not all(isinstance(key, str) for key in keys):
            is_mask = not isinstance(names, Seq | Either | Unknown | Method)
            rest = self.entries.rest if is_mask else unknown(self.entries.rest)
            return self.like(run, Entries(self.entries.members, rest, is_ordered=False))
        found = {key: self.find(run, key) for key in keys}
        members = {key: fill if cell is ABSENT else cell for key, cell in found.items()}
        selected = self.like(run, Entries(members, is_ordered=not isinstance(items, Unordered)))
        selected.place, selected.made_by = getattr(names, "place", run.place), ""
        return selected

    def cast(self, run: Interpreter, to: Any) -> Frame:
        """After `.astype(...)`."""
        if not isinstance(to, Table):
            return self.each_cell(run, lambda _, cell: cast(run, cell, to))
        types = to.entries.members
        return self.each_cell(
            run, lambda k, cell: cast(run, cell, types[k]) if k in types else cell
        )

    def operated(self, run: Interpreter, kind: type, left: Any, right: Any) -> Any:
        """The result of arithmetic on every cell."""
        return self.each_cell(run, lambda _, cell: unknown(cell))

    def attribute(self, run: Interpreter, name: str) -> Any:
        if name == "columns":
            return Columns(run, self)
        if name == "values":
            return self.like(run, has_names=False)
        if name in ("loc", "iloc", "at", "iat"):
            return Indexer(self, by_position=name.startswith("i"))
        if name == "shape":
            width = len(self.entries.members) if self.entries.is_exact else Unknown()
            return Seq(run, Items((Unknown(), width)[-self.rank :]), "tuple")
        if name == "T" and self.rank == 1:  # one column becomes one row
            return self.view(run, 2)
        is_column = self.has_names and name in self.entries.members and name not in METHODS
        return self.entries.members[name] if is_column else Method(self, name)

    def set_attribute(self, run: Interpreter, name: str, value: Any) -> None:
        if name != "columns":
            self.set_item(run, name, value)
            return
        names, cells = run.elements(value), list(self.entries.members.values())
        if names.is_exact and self.entries.is_exact and len(names.values) == len(cells):
            members = dict(zip(names.values, cells, strict=True))
            self.store(run, replace(self.entries, members=members))
        else:
            self.store(run, Entries(rest=unknown(self), is_ordered=False))

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name in ("get", "pop", "keys", "items"):
            return super().method(run, name, arguments)
        if name in _SAME:
            result = self.like(run)
        elif name in METHODS:
            result = run.guarded(METHODS[name], run, self, arguments, made_from=(self,))
        else:
            result = unknown(self, *arguments.values)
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
        if isinstance(key, Unknown | Method):
            return self.select(run, key) if not sites_in(key) else unknown(self, key)
        found = self.find(run, key)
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
            self.made_by = self.made_by if key in self.entries.members else ""
            super().set_item(run, key, value if value is ABSENT else cell_of(value))

    def _is_named_by(self, key: Any) -> bool:
        """A transformer may give a data frame. Code that asks it for a column by name shows so."""
        names = key.items.values if isinstance(key, Seq) and key.kind == "list" else [key]
        self.has_names |= bool(self.made_by and names) and all(isinstance(n, str) for n in names)
        return self.has_names

    def elements(self, run: Interpreter) -> Items:
        if self.rank == 1:
            return self.listed(run, "values")
        return super().elements(run) if self.has_names else Items((self.view(run, 1),), False)

    def compared(self, run: Interpreter, other: Any) -> Any:
        return unknown(self, other)

    def truth(self, run: Interpreter) -> None:
        return None


class Columns(Seq):
    """The names of a frame's columns."""

    def __init__(self, run: Interpreter, frame: Frame) -> None:
        super().__init__(run, frame.listed(run, "keys"))
        self._frame, self.place = frame, frame.place

    def contains(self, run: Interpreter, member: Any) -> Any:
        return self._frame.contains(run, member)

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
            given = arguments.get(0)
            others = (given,) if isinstance(given, str) else Seq(run, run.elements(given)).constants
            kept = [each for each in self.constants if (each in others) == (name == "intersection")]  # type: ignore[operator]
            return Seq(run, Items(tuple(sorted(kept) if name == "difference" else kept)))
        return super().method(run, name, arguments)


@dataclass(frozen=True, eq=False)
class Indexer(Value):
    """`frame.loc`, `frame.iloc`, or an array between brackets."""

    frame: Frame
    by_position: bool

    def item(self, run: Interpreter, key: Any) -> Any:
        frame, (row, column) = self.frame, self._axes(key)
        if column == _EVERY:
            return frame.view(run, 1 if type(row) is int else 2)
        if not self.by_position:
            return frame.item(run, column) if isinstance(column, str) else frame.select(run, column)
        pairs = list(frame.entries.members.items())
        if frame.entries.is_exact and type(column) is int:
            return pairs[column][1]
        if frame.entries.is_exact and isinstance(column, Slice) and column.known:
            return frame.like(run, Entries(dict(pairs[column.known])))
        positions = column.constants if isinstance(column, Seq) else None
        if frame.entries.is_exact and positions:
            return frame.like(run, Entries(dict(pairs[each] for each in positions)))
        return unknown(frame, key)

    def set_item(self, run: Interpreter, key: Any, value: Any) -> None:
        frame, (_, column) = self.frame, self._axes(key)
        names, cells = list(frame.entries.members), list(frame.entries.members.values())
        if column == _EVERY:
            row = frame_of(run, value, names if frame.has_names else None)
            frame.store(
                run, row.entries if isinstance(row, Frame) else Entries(rest=unknown(value))
            )
        elif not self.by_position:
            is_masked = bool(sites_in(self._axes(key)[0])) and isinstance(column, str)
            frame.set_item(
                run, column, unknown(frame.find(run, column), key) if is_masked else value
            )
        elif type(column) is int and frame.entries.is_exact:
            Table.set_item(frame, run, names[column], cell_of(value))
        else:
            members = dict(zip(names, written_somewhere(run, cells, column, value), strict=True))
            frame.store(run, replace(frame.entries, members=members))

    def parts(self) -> Iterable[Any]:
        return (self.frame,)

    def _axes(self, key: Any) -> tuple[Any, Any]:
        if isinstance(key, Seq) and key.kind == "tuple" and len(key.items.values) == 2:
            return key.items.values  # type: ignore[return-value]
        return (_EVERY, key) if self.frame.rank == 1 and key is not None else (key, _EVERY)


def cell_of(value: Any) -> Any:
    """The one value that a column holds, which may be given as a list or a narrow frame."""
    if isinstance(value, Frame):
        cells = list(value.entries.members.values())
        return cells[0] if len(cells) == 1 and value.entries.is_exact else unknown(value)
    if isinstance(value, Seq):
        return join([cell_of(each) for each in value.items.values])
    return value


def is_single(value: Any) -> bool:
    """Whether a value is certain to be one number or one text, and not a list of them."""
    if isinstance(value, Sent):
        return not value.is_whole
    return all(is_constant(plain(each)) or hasattr(each, "sent") for each in options_of(value))


def frame_of(run: Interpreter, value: Any, names: Sequence[Any] | None = None) -> Any:
    """A list, a list of rows or a dict as a frame. Any other value is given back as it is."""
    if isinstance(value, Either):
        frames = [frame_of(run, each, names) for each in value.options if each is not None]
        if not all(isinstance(each, Frame) for each in frames):
            return next((f for f in frames if _is_vector(f)), None) or unknown(value)
        frames = [each for each in frames if each.entries != Entries()] or frames
        merged = frames[0].like(run, Entries.join_all([each.entries for each in frames], value))
        merged.has_names = all(each.has_names for each in frames)
        return merged
    if isinstance(value, Seq):
        frame = _from_list(run, value)
    elif isinstance(value, Frame):
        frame = value.like(run)
    elif isinstance(value, Table):
        cells = {key: cell_of(cell) for key, cell in value.entries.members.items()}
        frame = Frame(run, replace(value.entries, members=cells))
        frame.place = value.place
    else:
        return value
    if names is None or not isinstance(frame, Frame):
        return frame
    wanted = Seq(run, Items(tuple(names)))
    if frame.has_names:
        return frame.select(run, wanted, Filler())
    if not frame.entries.is_exact or len(names) != len(frame.entries.members):
        return frame
    frame.has_names = True
    frame.set_attribute(run, "columns", wanted)
    return frame


def _is_vector(value: Any) -> bool:
    return isinstance(value, Seq)


def _from_list(run: Interpreter, listed: Seq) -> Any:
    items = listed.items
    rows = [option for each in items.values for option in options_of(each)]
    if rows and all(isinstance(each, Seq | Table | Instance) for each in rows):
        if isinstance(rows[0], Instance):
            rows = [Table(run, entries_of(run, each)) for each in rows]
        frame = frame_of(run, Either(tuple(rows)) if len(rows) > 1 else rows[0])
        return frame.view(run, 2) if isinstance(frame, Frame) else frame
    if not items.is_exact or any(isinstance(each, Seq | Table) for each in rows):
        return listed
    entries = Entries(dict(enumerate(items.values)), is_ordered=not isinstance(items, Unordered))
    frame = Frame(run, entries, has_names=False, rank=1)
    frame.place = listed.place
    return frame


def _unordered(run: Interpreter, names: Any, source: Any) -> Frame:
    """Columns with these names, each made from the source in a way that is not known."""
    items = run.elements(names)
    fill = Filler() if is_constant(source) else unknown(source)
    if items.is_exact and all(isinstance(each, str) for each in items.values):
        return Frame(run, Entries(dict.fromkeys(items.values, fill)))
    return Frame(run, Entries(rest=unknown(source), is_ordered=False))


@function("pandas.DataFrame", "DataFrame.from_records", "DataFrame.from_dict", "polars.DataFrame")
def _data_frame(run: Interpreter, given: Arguments) -> Any:
    data, columns = given.get(0, "data"), given.get(2, "columns")
    if given.named.get("orient") == "index":
        column = _undeclared_records(run, data, has_index=True) or frame_of(run, data)
        return column.view(run, 1) if isinstance(column, Frame) else unknown(data)
    frame = _undeclared_records(run, data, has_index="index" in given.named) or frame_of(run, data)
    if columns is None:
        if isinstance(frame, Frame):
            return frame
        return Frame(run, Entries()) if data is None else frame
    names = run.elements(columns)
    if isinstance(frame, Frame) and frame.has_names:
        return frame.select(run, columns, Filler())
    if isinstance(frame, Frame) and names.is_exact and (frame.rank == 2 or len(names.values) == 1):
        frame = frame.view(run, 2)
        named = frame_of(run, frame, names.values)
        if named.has_names or frame.entries.is_exact:
            return named
    return _unordered(run, columns, data)


def _undeclared_records(run: Interpreter, data: Any, *, has_index: bool) -> Frame | None:
    """A frame whose columns are whatever the client sent."""
    options = options_of(data)
    listed = [v for each in options if isinstance(each, Seq) for v in each.items.values]
    record = listed[0] if len(listed) == 1 else options[0]
    if not (isinstance(record, Sent) and record.is_whole):
        return None
    if not (listed or has_index or (record.read and record.read.members)):
        [record] = run.elements(record).values
    return Frame(run, Entries(rest=record, is_ordered=False))


@function("pandas.json_normalize")
def _normalize(run: Interpreter, given: Arguments) -> Any:
    frame = _data_frame(run, Arguments([given.get(0, "data")], {"index": None}))
    is_flat = not any(
        isinstance(v, Table) for v in given.get(0).parts() if isinstance(given.get(0), Table)
    )
    return frame if is_flat else unknown(frame)


@function("pandas.Series")
def _series(run: Interpreter, given: Arguments) -> Any:
    data, index = given.get(0, "data"), given.get(1, "index")
    if isinstance(data, Table):
        return frame_of(run, data).view(run, 1)
    if index is None:
        return cell_of(data)
    named = frame_of(run, data, run.elements(index).values)
    return (named if getattr(named, "has_names", False) else _unordered(run, index, data)).view(
        run, 1
    )


@function(
    *("numpy.array", "numpy.asarray", "numpy.asanyarray", "numpy.ascontiguousarray"),
    *("torch.tensor", "torch.FloatTensor", "torch.from_numpy", "tensorflow.convert_to_tensor"),
)
def _array(run: Interpreter, given: Arguments) -> Any:
    source, dtype = given.get(0, "object"), given.get(1, "dtype")
    frame = frame_of(run, source)
    if isinstance(frame, Frame):
        frame.has_names = False
        return frame.cast(run, dtype) if short_name(dtype).startswith(("float", "int")) else frame
    return frame


@function("numpy.atleast_2d", "numpy.expand_dims")
def _with_batch_axis(run: Interpreter, given: Arguments) -> Any:
    frame = _array(run, Arguments(given.positional[:1]))
    return frame.view(run, 2) if isinstance(frame, Frame) else frame


@function("numpy.reshape")
def _reshaped(run: Interpreter, given: Arguments) -> Any:
    array = _array(run, Arguments(given.positional[:1]))
    return run.call_method(array, "reshape", Arguments(given.positional[1:]))


@function("numpy.zeros")
def _zeros(run: Interpreter, given: Arguments) -> Any:
    size = given.get(0, "shape")
    axes = size.items.values if isinstance(size, Seq) else (size,)
    if type(axes[-1]) is not int or axes[-1] > MAX_ITEMS or len(axes) > 2:
        return Frame(run, Entries(rest=Unknown()), has_names=False, rank=min(len(axes), 2))
    return Frame(run, Entries(dict.fromkeys(range(axes[-1]), 0)), has_names=False, rank=len(axes))


def _side_by_side(run: Interpreter, parts: Sequence[Any], *, has_names: bool) -> Any:
    frames = [frame_of(run, part) for part in parts]
    frames = [
        Frame(run, Entries({each.name if has_names else 0: each}))
        if isinstance(each, Sent) and is_single(each)
        else each
        for each in frames
    ]
    members: dict[Any, Any] = {}
    rest, is_ordered = ABSENT, True
    for number, frame in enumerate(frames):
        entries = frame.entries if isinstance(frame, Frame) else Entries(rest=unknown(frame))
        for key, cell in entries.members.items():
            is_own = isinstance(key, str | Template) and key not in members
            members[key if is_own else (number, key)] = cell
        rest = rest if entries.rest is ABSENT else unknown(rest, entries.rest)
        is_ordered = is_ordered and entries.is_ordered
    rank = max((each.rank for each in frames if isinstance(each, Frame)), default=2)
    return Frame(run, Entries(members, rest, is_ordered), has_names=has_names, rank=rank)


@function("numpy.hstack", "numpy.column_stack", "sparse.hstack")
def _hstack(run: Interpreter, given: Arguments) -> Any:
    items = run.elements(given.get(0))
    return (
        _side_by_side(run, items.values, has_names=False)
        if items.is_exact
        else unknown(*given.values)
    )


@function("numpy.concatenate")
def _concatenate(run: Interpreter, given: Arguments) -> Any:
    joined = _hstack(run, given)
    is_by_column = given.get(1, "axis") in (1, -1) or getattr(joined, "rank", None) == 1
    return joined if is_by_column else unknown(*given.values)


@function("pandas.concat")
def _concat(run: Interpreter, given: Arguments) -> Any:
    items = run.elements(given.get(0, "objs"))
    if given.named.get("axis") in (1, "columns"):
        return (
            _side_by_side(run, items.values, has_names=True)
            if items.is_exact
            else unknown(*given.values)
        )
    return frame_of(run, Either(items.values))


@function("pandas.get_dummies")
def _get_dummies(run: Interpreter, given: Arguments) -> Any:
    frame, chosen = given.get(0, "data"), given.get(None, "columns")
    separator, prefix = given.get(2, "prefix_sep", default="_"), given.get(1, "prefix")
    if isinstance(frame, Sent):
        name = text_of([prefix, separator, frame]) if prefix else None
        return Frame(run, Entries({name: 1}) if name else Entries(rest=unknown(frame)))
    frame, names = frame_of(run, frame), chosen and Seq(run, run.elements(chosen)).constants
    if not isinstance(frame, Frame) or (chosen is not None and names is None):
        return unknown(frame)
    cells = {**frame.entries.members, **{name: frame.find(run, name) for name in names or ()}}
    prefixes = prefix.entries.members if isinstance(prefix, Table) else {}
    if isinstance(prefix, Seq | str) and names:
        prefixes = dict(
            zip(names, [prefix] if isinstance(prefix, str) else prefix.items.values, strict=False)
        )
    members: dict[Any, Any] = {}
    for name, cell in cells.items():
        is_text = name in names if names else _is_text(cell)
        if is_text is not True:
            members[name] = cell
        if is_text is not False and isinstance(name, str):
            value = cell if isinstance(cell, Sent) else unknown(cell)
            if given.named.get("drop_first") is True and _is_only_value(value):
                trace_of(run).without_dummies.add(value.site)
            members[Template((prefixes.get(name, name), separator, value))] = 1
    rest = frame.entries.rest
    return frame.like(run, Entries(members, rest if names or rest is ABSENT else unknown(rest)))


def _is_only_value(cell: Any) -> bool:
    """Whether a column has one row, and no list of categories that says what else there is."""
    return isinstance(cell, Sent) and not (cell.is_cast or "[]" in cell.site.field)


def _is_text(cell: Any) -> bool | None:
    if isinstance(cell, Sent) and cell.type and not cell.lookup:
        return cell.type == "string" or (None if cell.is_cast and cell.type == "integer" else False)
    kinds = {isinstance(each, str) if is_constant(each) else None for each in options_of(cell)}
    return kinds.pop() if len(kinds) == 1 else None


@function("pandas.to_numeric")
def _to_numeric(run: Interpreter, given: Arguments) -> Any:
    return cast(run, given.get(0), "float")


@function("pandas.Categorical")
def _categorical(run: Interpreter, given: Arguments) -> Any:
    cell, listed = cell_of(given.get(0)), given.get(1, "categories")
    if not isinstance(cell, Sent):
        return cell
    cell = replace(cell, is_cast=True)
    if not (isinstance(listed, Seq) and listed.constants):
        return cell
    return cell.encoded_by(run, listed.constants, refuses_others=False) or cell


@function("pandas.isna", "pandas.isnull", "pandas.notna", "pandas.notnull", "numpy.isnan")
def _test_nulls(run: Interpreter, given: Arguments) -> Any:
    trace_of(run).null_tested.update(sites_in(*given.values))
    return unknown(*given.values)


@function("numpy.nan_to_num")
def _fill_nulls(run: Interpreter, given: Arguments) -> Any:
    _test_nulls(run, given)
    return given.get(0)


@function("numpy.log", "numpy.log1p", "numpy.sqrt", "numpy.clip", "numpy.round", "numpy.abs")
def _each_number(run: Interpreter, given: Arguments) -> Any:
    frame = frame_of(run, given.get(0))
    return (
        frame.operated(run, ast.Add, None, None)
        if isinstance(frame, Frame)
        else unknown(*given.values)
    )


def _fitted_here(run: Interpreter, owner: Any, given: Arguments) -> Any:
    """A scaler that the app fits by itself keeps the columns, and changes what they hold."""
    if not short_name(owner).endswith(("Scaler", "Normalizer", "PowerTransformer")):
        return unknown(*given.values)
    return _array(run, Arguments([_each_number(run, given)]))


LIBRARY.methods |= dict.fromkeys(("object.transform", "object.fit_transform"), _fitted_here)


@function("xgboost.DMatrix", "catboost.Pool")
def _matrix(run: Interpreter, given: Arguments) -> Any:
    names = given.named.get("feature_names")
    return (
        _data_frame(run, Arguments([given.get(0, "data")], {"columns": names}))
        if names
        else given.get(0, "data")
    )


for _name in ("float32", "float64", "int32", "int64"):
    LIBRARY.functions[f"numpy.{_name}"] = partial(
        lambda to, run, given: cast(run, given.get(0), to), _name
    )


def _reshape(run: Interpreter, frame: Frame, given: Arguments) -> Any:
    first = given.get(0)
    axes = first.items.values if isinstance(first, Seq) else tuple(given.positional)
    width = len(frame.entries.members)
    is_same_row = len(axes) <= 2 and (axes[-1] == width or axes in ((1, -1), (-1,)))
    return frame.view(run, len(axes)) if is_same_row else unknown(frame)


def _drop(run: Interpreter, frame: Frame, given: Arguments) -> Any:
    if "columns" not in given.named and given.get(1, "axis") not in (1, "columns"):
        return frame.like(run)
    dropped = given.get(0, "columns", "labels")
    names = (dropped,) if isinstance(dropped, str) else Seq(run, run.elements(dropped)).constants
    if names is None:
        return frame.select(run, Unknown())
    members = {key: cell for key, cell in frame.entries.members.items() if key not in names}
    return frame.like(run, replace(frame.entries, members=members))


def _rename(run: Interpreter, frame: Frame, given: Arguments) -> Any:
    mapper = given.get(0, "columns", "mapper")
    members = {}
    if isinstance(mapper, Table) and frame.entries.rest is not ABSENT:
        members = {key: frame.find(run, key) for key in mapper.entries.members}

    def renamed(key: Any) -> Any:
        return (
            mapper.find(run, key, key)
            if isinstance(mapper, Table)
            else run.call(mapper, Arguments([key]))
        )

    members = {renamed(key): cell for key, cell in {**members, **frame.entries.members}.items()}
    if not all(isinstance(key, str | Template) for key in members):
        return unknown(frame)
    return frame.like(run, replace(frame.entries, members=members))


def _reindex(run: Interpreter, frame: Frame, given: Arguments) -> Any:
    is_by_column = "columns" in given.named or given.named.get("axis") in (1, "columns")
    if not is_by_column and frame.rank == 2:
        return frame.like(run)
    return frame.select(run, given.get(0, "columns", "labels", "index"), Filler())


def _assign(run: Interpreter, frame: Frame, given: Arguments) -> Any:
    result = frame.like(run)
    for name, value in given.named.items():
        is_function = hasattr(value, "node")
        result.set_item(run, name, run.call(value, Arguments([result])) if is_function else value)
    return unknown(frame) if given.spread else result


def _insert(run: Interpreter, frame: Frame, given: Arguments) -> Any:
    position, pairs = given.get(0, "loc"), list(frame.entries.members.items())
    pairs.insert(
        position if type(position) is int else 0,
        (given.get(1, "column"), cell_of(given.get(2, "value"))),
    )
    is_ordered = frame.entries.is_ordered and type(position) is int
    frame.store(run, Entries(dict(pairs), frame.entries.rest, is_ordered))


def _each_column(name: str, run: Interpreter, frame: Frame, given: Arguments) -> Any:
    return frame.each_cell(
        run, lambda _, cell: run.call_method(cell, name, given) if isinstance(cell, Sent) else cell
    )


def _replace(run: Interpreter, frame: Frame, given: Arguments) -> Any:
    old = given.get(0, "to_replace")
    if not isinstance(old, Table):
        texts = [each for each in run.elements(old).values if isinstance(each, str) and each]
        trace_of(run).null_tested.update(sites_in(frame))
        return (
            _each_column("replace", run, frame, given)
            if texts or isinstance(old, str)
            else frame.like(run)
        )
    tables = {key: each for key, each in old.entries.members.items() if isinstance(each, Table)}

    def replaced(key: Any, cell: Any) -> Any:
        if tables and key not in tables:
            return cell
        return run.call_method(cell, "replace", Arguments([tables.get(key, old)]))

    return frame.each_cell(run, replaced)


def _apply(run: Interpreter, frame: Frame, given: Arguments) -> Any:
    if given.named.get("axis") in (1, "columns"):
        return run.call(given.get(0), Arguments([frame.like(run, rank=1)]))
    return frame.each_cell(run, lambda _, cell: run.call(given.get(0), Arguments([cell])))


def _select_dtypes(run: Interpreter, frame: Frame, given: Arguments) -> Any:
    def names(value: Any) -> str:
        values = value.items.values if isinstance(value, Seq) else [value]
        return " ".join(each if isinstance(each, str) else short_name(each) for each in values)

    wanted, unwanted = names(given.get(0, "include")), names(given.get(1, "exclude"))
    wants_text = any(word in (wanted or unwanted) for word in ("object", "str")) == bool(wanted)
    kinds = {key: _is_text(cell) for key, cell in frame.entries.members.items()}
    members = {
        k: cell for k, cell in frame.entries.members.items() if kinds[k] is not (not wants_text)
    }
    is_sure = None not in kinds.values() and wants_text
    return frame.like(run, Entries(members, frame.entries.rest if is_sure else Unknown(), is_sure))


def _to_dict(run: Interpreter, frame: Frame, given: Arguments) -> Any:
    record = Table(run, frame.entries)
    return Seq(run, Items((record,), False)) if given.get(0, "orient") == "records" else record


def _to_list(run: Interpreter, frame: Frame, given: Arguments) -> Any:
    row = Seq(run, frame.listed(run, "values"))
    row.place = frame.place
    return row if frame.rank == 1 else Seq(run, Items((row,), is_exact=False))


def _rows(run: Interpreter, frame: Frame, given: Arguments) -> Any:
    pair = Seq(run, Items((Unknown(), frame.like(run, rank=1))), "tuple")
    return Seq(run, Items((pair,), is_exact=False))


def _drop_nulls(run: Interpreter, frame: Frame, given: Arguments) -> Any:
    return _fill_nulls(run, Arguments([frame.like(run)]))


METHODS: dict[str, Callable[[Interpreter, Frame, Arguments], Any]] = {
    "astype": lambda run, frame, given: frame.cast(run, given.get(0, "dtype")),
    "to_numpy": lambda run, frame, _: frame.like(run, has_names=False),
    "join": lambda run, frame, given: _side_by_side(run, [frame, given.get(0)], has_names=True),
    "pipe": lambda run, frame, given: run.call(
        given.get(0), replace(given, positional=[frame, *given.positional[1:]])
    ),
    "to_frame": lambda run, frame, _: frame.view(run, 1),
    "transpose": lambda run, frame, _: frame.attribute(run, "T"),
    **dict.fromkeys(
        ("round", "clip", "abs"), lambda run, frame, _: frame.operated(run, ast.Add, None, None)
    ),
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
        lambda run, frame, _: _test_nulls(run, Arguments([frame])),
    ),
}

# A list of unknown length that numpy was given stays that list.
LIBRARY.methods |= dict.fromkeys(
    ("list.reshape", "list.unsqueeze", "list.float", "list.to"), lambda run, listed, _: listed
)
