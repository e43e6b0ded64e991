"""Reads the rows of CSV and Parquet files as objects."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

import msgspec

from driftlint.core.names import folded
from driftlint.core.values import Json
from driftlint.traffic.io.archives import BLOCK, Blocks
from driftlint.traffic.io.lines import MAX_LINE, decoded, numbered_lines
from driftlint.traffic.records.names import FIELDS, MESSAGES
from driftlint.traffic.records.stats import TOO_LONG, TORN, ReadStats, UnreadableLog

Rows = Iterator[tuple[int, dict[str, Json]]]

_MAX_TITLE_LINES = 20
_COLUMN_NAME = re.compile(r"(?:[^\W\d]|[@$#])[\w .:()\[\]{}@/*%-]{0,99}|")
_AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL = re.compile(
    r"(?:\d+|\d{1,3}(?:[., ]\d{3})+)([.,])(?:\d{1,2}|\d{4,})|(?:0|\d{4,})([.,])\d{3}"
)
_encode = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode


@dataclass(frozen=True)
class CsvHeader:
    """The line number, delimiter and column names of a CSV file's header."""

    line: int
    delimiter: str
    columns: list[str]


def csv_header(head: str, is_known: Callable[[str], bool]) -> CsvHeader | None:
    """Return the header of a CSV log that starts with `head`, or None if it has none.

    It is the line that names the most known columns. What is above it is a title.
    """
    best, most = None, 0
    for number, line in enumerate(head.split("\n")[:_MAX_TITLE_LINES], 1):
        if line.lstrip().startswith("{"):
            break
        delimiter = max(",;\t|", key=line.count)
        cells = csv.reader([line[:BLOCK].replace("\r", " ")], delimiter=delimiter)
        columns = [cell.strip(' "') for cell in next(cells, [])]
        is_source_code = line.startswith("    ") and "(" in line  # in a traceback
        if is_source_code or not all(map(_COLUMN_NAME.fullmatch, columns)):
            continue
        known = sum(map(is_known, columns))
        has_lines = number == 1 and any(folded(column) in MESSAGES for column in columns)
        if known > most and (known >= 2 or has_lines or (known and len(columns) >= 4)):
            best, most = CsvHeader(number, delimiter, columns), known
    return best


def csv_rows(blocks: Blocks, header: CsvHeader, name: str, stats: ReadStats) -> Rows:
    """Yield each row below the header, with the number of its first line.

    1,234 and 1.234 are read by the decimal mark that their column's first rows show.
    """
    rows = _csv_rows(blocks, header, name, stats)
    ahead = list(_first_rows(rows))
    marks = {column: _decimal_marks(column, ahead) for column in header.columns}
    known = {column: found.pop() for column, found in marks.items() if len(found) == 1}
    for number, row in chain(ahead, rows):
        for column, mark in known.items():
            if _AMBIGUOUS_NUMBER.fullmatch(cell := row.get(column, "")):
                row[column] = cell.replace(mark, ".") if mark in cell else cell[:-4] + cell[-3:]
        yield number, row


def _first_rows(rows: Rows) -> Rows:
    size = 0
    while size < BLOCK and (row := next(rows, None)):
        size += 1 + sum(map(len, row[1].values()))
        yield row


def _decimal_marks(column: str, rows: list[tuple[int, dict[str, Json]]]) -> set[str]:
    numbers = filter(None, (_DECIMAL.fullmatch(row.get(column, "")) for _, row in rows))
    return {number[1] or number[2] for number in numbers}


def _csv_rows(blocks: Blocks, header: CsvHeader, name: str, stats: ReadStats) -> Rows:
    first = 0

    def lines() -> Iterator[str]:
        nonlocal first
        for number, line in numbered_lines(blocks, stats):
            if number > header.line:
                first = first or number
                yield decoded(line, name, stats)

    # A row that ends before its path was cut short.
    paths = (at for at, column in enumerate(header.columns) if folded(column) in FIELDS["path"])
    path_column = next(paths, 0)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    rows = csv.reader(lines(), delimiter=header.delimiter, skipinitialspace=True)
    while True:
        first = 0
        try:
            cells = [cell.strip(" ") for cell in next(rows)]
        except StopIteration:
            return
        except csv.Error:
            stats.skipped[TOO_LONG] += 1
            continue
        if any(cells) and len(cells) <= path_column:
            stats.skipped[TORN] += 1
        elif any(cells) and cells != header.columns:
            yield first, dict(zip(header.columns, cells, strict=False))


def parquet_rows(source: str | Blocks, name: str) -> Rows:
    """Yield each row of a Parquet file, given as a path or as blocks, numbered from 1.

    Parquet is read from its end, so blocks are copied to a temporary file first.
    """
    from tempfile import TemporaryFile

    try:
        import pyarrow
    except ImportError:
        remedy = "Install the extra: pip install 'driftlint[parquet]'"
        raise UnreadableLog(f"{name}: reading Parquet needs pyarrow. {remedy}.") from None
    try:
        if isinstance(source, str):
            yield from enumerate(_parquet_rows(source), 1)
            return
        with TemporaryFile() as copy:
            copy.writelines(source)
            yield from enumerate(_parquet_rows(copy), 1)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError):
        raise UnreadableLog(
            f"{name}: a truncated or damaged Parquet file. Export it again."
        ) from None


def _parquet_rows(source: Json) -> Iterator[dict[str, Json]]:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(source, buffer_size=BLOCK, pre_buffer=False) as file:
        for batch in file.iter_batches(batch_size=256, use_threads=False):
            for cells in zip(*map(_column_values, batch.columns), strict=True):
                yield dict(zip(batch.schema.names, cells, strict=True))


def _column_values(column: Json) -> Json:
    import pyarrow

    if pyarrow.types.is_timestamp(column.type):  # Python has no nanoseconds
        column = column.cast(pyarrow.timestamp("us"), safe=False)
    values = column.to_pylist()
    if pyarrow.types.is_map(column.type):
        values = [pairs and dict(pairs) for pairs in values]
    return [
        value.decode(errors="replace") if type(value) is bytes else _as_json(value)
        for value in values
    ]


def _as_json(value: Json) -> Json:
    if value is None or type(value) in (str, int, float):
        return value
    return msgspec.json.decode(_encode(value))
