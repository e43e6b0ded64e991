"""Takes from a request and its answer the values whose distribution can be followed.

It needs no schema, so that a log gives the same values with a contract and without one.
"""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple
from unicodedata import normalize
from urllib.parse import unquote_plus
from zlib import crc32

from driftlint.core.exchange import Exchange, Text
from driftlint.core.field_path import Every
from driftlint.core.places import Part
from driftlint.core.privacy import LONGEST_KEPT, may_keep
from driftlint.core.values import MASKED, Json
from driftlint.evidence.attribution.by_content import csv_rows
from driftlint.validate.forms import form_pairs
from driftlint.validate.parameters import split_pairs

WIDEST_VECTOR = 256  # of a longer one, a few evenly spaced values are kept
_POOLED = 16
_MOST_ROWS = 64
_MOST_CELLS = {"body": 1024, "query": 64, "response": 128}
_MOST_KEYS = 512
_LARGEST = 1e150  # so that no sum or product overflows
_ITEM = int(Every.ITEM)

# A number, a boolean, None for a missing value, text that may be shown, or other text's digest.
Cell = float | str | bytes | None
A_TIME: Cell = b"t"
_DIGEST_SIZE = 6

# A part, the steps of a path, and the name that a tensor or a table's column is sent with.
CellPlace = tuple[Part, tuple[str | int, ...], str]

_MISSING = frozenset(("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "\\n"))
_BOOLEANS = {"true": True, "false": False}
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?", re.ASCII)
_TIME = re.compile(r"\d{4}[-/]\d\d?\b|\d\d?([-/.])\w{1,3}\1\d\d(?:\d\d)?\b|\d\d?:\d\d\b")


class RequestCells(NamedTuple):
    """The values of one request and its answer, in types that `marshal` takes."""

    scalars: dict[CellPlace, list[Cell]]  # one for each row of a batch that has the field
    vectors: dict[CellPlace, list[list[Cell]]]  # likewise
    pooled: dict[CellPlace, list[Cell]]  # some values of an array that is too long or too deep
    rows: dict[CellPlace, int]  # at the top of a part and in each array, which shows what is absent


def cells_of(exchange: Exchange) -> RequestCells:
    """Return the values of an exchange's body, query and response, with no private text."""
    cells, body = RequestCells({}, {}, {}, {}), exchange.request
    if rows := csv_rows(exchange):
        has_header = len(rows) > 1 and not any(map(_NUMBER.fullmatch, rows[0]))
        body = [dict(zip(rows[0], row, strict=False)) for row in rows[1:]] if has_header else rows
    elif type(body) is Text and (pairs := form_pairs(exchange)):
        body = {name: unquote_plus(values[0]) for name, values in pairs.items()}
    parts: dict[Part, Json] = {"body": body, "response": exchange.response}
    if query := (exchange.target or "").partition("?")[2]:
        parts["query"] = {name: unquote_plus(each[0]) for name, each in split_pairs(query).items()}
    for part, value in parts.items():
        if type(value) in (dict, list, int, float):
            cells.rows[part, (), ""] = 1
            _CellReader(cells, part).read((), value)
    return cells


def cell_of(value: Json) -> Cell:
    """Return a JSON value or a table's cell in one form, so that "3", 3 and 3.0 are equal."""
    kind = type(value)
    if kind is float or kind is int:
        if -_LARGEST < value < _LARGEST:
            return float(value)
        is_missing = kind is float and not math.isfinite(value)
        return None if is_missing else _LARGEST if value > 0 else -_LARGEST
    if kind is str:
        return _text_cell(value) if len(value) <= LONGEST_KEPT else _long_text(value)
    return value if kind is bool or value is None else b""


def is_free_text(cell: Cell) -> bool:
    """Whether a cell stands for long text, or for something else that is no category."""
    return isinstance(cell, bytes) and len(cell) != _DIGEST_SIZE


def digest_of(text: str) -> bytes:
    """Return the digest of a category. Stored profiles hold these, so it can never change."""
    return blake2b(
        normalize("NFC", text).encode(errors="replace"), digest_size=_DIGEST_SIZE
    ).digest()


def evenly(items: Sequence[Json], most: int) -> Sequence[Json]:
    """Return up to `most` items, evenly spaced."""
    return items if len(items) <= most else [items[n * len(items) // most] for n in range(most)]


def _long_text(text: str) -> Cell:
    return crc32(text.encode(errors="replace")).to_bytes(4)  # enough to tell a retry


@lru_cache(maxsize=8192)
def _text_cell(text: str) -> Cell:
    word = text.strip().lower()
    if word in _MISSING:
        return None
    if word in _BOOLEANS:
        return _BOOLEANS[word]
    if _NUMBER.fullmatch(word):
        return cell_of(float(word))
    if _TIME.match(word):
        return A_TIME
    return text if may_keep(text) and text != MASKED else digest_of(text)


class _CellReader:
    def __init__(self, cells: RequestCells, part: Part) -> None:
        self._cells, self._part, self._room = cells, part, _MOST_CELLS[part]

    def read(self, path: tuple[str | int, ...], value: Json, name: str = "") -> None:
        if type(value) is dict:
            self._object(path, value)
        elif type(value) is not list:
            self._room -= 1
            self._cells.scalars.setdefault((self._part, path, name), []).append(cell_of(value))
        elif value:
            self._array((*path, _ITEM), value, name)

    def _object(self, path: tuple[str | int, ...], value: dict[str, Json]) -> None:
        data, name, columns = value.get("data"), value.get("name"), value.get("columns")
        if type(data) is list and type(name) is str and "shape" in value:  # a tensor
            if may_keep(name):
                self._tensor((*path, "data"), name, data, value["shape"])
        elif type(data) is list and type(columns) is list:  # pandas' "split"
            for row in evenly(data, self._rows_that_fit(len(columns))):
                for column, cell in zip(columns, row if type(row) is list else (), strict=False):
                    if may_keep(str(column)) and type(cell) not in (dict, list):
                        self.read((*path, "data", _ITEM, _ITEM), cell, str(column))
        else:
            for key, inner in islice(value.items(), _MOST_KEYS):
                if may_keep(key):
                    self.read((*path, key), inner)

    def _tensor(self, path: tuple[str | int, ...], name: str, data: Json, shape: Json) -> None:
        """Read a tensor as its rows, whether `data` is flat or nested."""
        axes = shape if type(shape) is list and all(type(n) is int for n in shape) else []
        width = math.prod(axes[1:])
        if len(axes) > 2 or not 0 < width <= WIDEST_VECTOR:
            self._pool((*path, _ITEM), data, name)
            return
        flat = [cell for row in data for cell in (row if type(row) is list else [row])]
        for start in evenly(range(0, len(flat), width), self._rows_that_fit(width)):
            row = flat[start : start + width]
            if width > 1:
                self._vector((*path, _ITEM), row, name)
            elif type(row[0]) not in (dict, list):
                self.read((*path, _ITEM), row[0], name)

    def _array(self, path: tuple[str | int, ...], items: list[Json], name: str) -> None:
        first = items[0]
        if type(first) not in (dict, list):
            if len(items) > WIDEST_VECTOR:
                self._pool(path, items, name)
            else:
                self._vector(path, items, name)
        elif type(first) is list and first and type(first[0]) is list:
            self._pool(path, items, name)
        else:
            place, rows = (self._part, path, ""), self._cells.rows
            for row in evenly(items, self._rows_that_fit(len(first))):
                if self._room > 0 or place not in rows:
                    rows[place] = rows.get(place, 0) + 1
                    self.read(path, row)

    def _vector(self, path: tuple[str | int, ...], items: list[Json], name: str) -> None:
        self._room -= len(items)
        self._cells.vectors.setdefault((self._part, path, name), []).append([*map(cell_of, items)])

    def _pool(self, path: tuple[str | int, ...], items: list[Json], name: str) -> None:
        self._room -= _POOLED
        pooled = self._cells.pooled.setdefault((self._part, path, name), [])
        for n, item in enumerate(evenly(items * (1 + _POOLED // (len(items) + 1)), _POOLED)):
            while type(item) is list and item:
                item = item[n * 7919 % len(item)]  # a prime, so that the picks are not in line
            pooled.append(cell_of(item))

    def _rows_that_fit(self, width: int) -> int:
        return max(1, min(_MOST_ROWS, self._room // max(1, min(width, WIDEST_VECTOR))))
