"""Detects a file's layout from its content, never from its name, and reads its records."""

import codecs
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from driftlint.core.errors import UnusableInput
from driftlint.core.exchange import Exchange
from driftlint.traffic.dedupe import without_duplicates
from driftlint.traffic.fastpath.lines import line_entries
from driftlint.traffic.formats.json_stream import document_records, document_records_path
from driftlint.traffic.formats.recordings import OPENS_A_CASSETTE, cassette_records
from driftlint.traffic.formats.tables import csv_header, csv_rows, parquet_rows
from driftlint.traffic.formats.wrappers import Unwrapper
from driftlint.traffic.io.archives import BLOCK, Blocks, decompress_leniently, is_compressed, peek
from driftlint.traffic.io.lines import decoded, numbered_lines
from driftlint.traffic.join import exchanges_and_parts
from driftlint.traffic.messages.read import with_messages
from driftlint.traffic.records.fields import LogFieldReader
from driftlint.traffic.records.parts import RequestPart
from driftlint.traffic.records.record import LogEntry, LogRecord, time_of
from driftlint.traffic.records.stats import ReadStats, UnreadableLog
from driftlint.traffic.refusals import no_request_message

LogEntries = Iterator[LogEntry]


def read_file(
    name: str,
    blocks: Blocks,
    fields: LogFieldReader,
    stats: ReadStats,
    seekable: str | None = None,
    *,
    is_lines: bool = False,
) -> Iterator[Exchange | RequestPart]:
    """Return an iterator of the exchanges and request parts in one file.

    Raises `UnreadableLog` if there is no record. `seekable` is a path with the same bytes. With
    `is_lines` the bytes are known to be plain lines.
    """
    file = _LogFileReader(name, fields, stats)
    cautions, skipped = len(stats.cautions), stats.skipped.copy()
    logged = file.line_entries(blocks, 1) if is_lines else file.entries(blocks, seekable)
    entries = file.exchanges(logged)
    if (first := next(entries, None)) is None:
        damage, reasons = stats.cautions[cautions:], stats.skipped - skipped
        raise UnreadableLog(
            no_request_message(name, file.unwrapper.unknown_sample, reasons, damage)
        )
    return chain([first], entries)


def is_uncompressed_lines(blocks: Blocks, fields: LogFieldReader) -> bool:
    """Whether the file that starts with these blocks is read line by line, as it is stored.

    That is not so if it has to be decompressed or recoded.
    """
    head, blocks = peek(blocks, 4)
    file = _LogFileReader("", fields, ReadStats())
    if not is_compressed(head):
        with suppress(UnusableInput):
            file.entries(blocks, None)
    return file.is_lines and not file.is_recoded


def read_lines(
    name: str, blocks: Blocks, first: int, fields: LogFieldReader, stats: ReadStats
) -> Iterator[Exchange | RequestPart]:
    """Return an iterator of the exchanges and request parts in a range of uncompressed lines.

    `first` is the number of the first line.
    """
    file = _LogFileReader(name, fields, stats)
    return file.exchanges(file.line_entries(blocks, first))


class _LogFileReader:
    def __init__(self, name: str, fields: LogFieldReader, stats: ReadStats) -> None:
        self._name, self._fields, self._stats = name, fields, stats
        self.unwrapper = Unwrapper(fields, stats)
        self.is_lines = self.is_recoded = False

    def exchanges(self, entries: LogEntries) -> Iterator[Exchange | RequestPart]:
        name, stats = self._name, self._stats
        requests = with_messages(without_duplicates(entries, stats), name, stats)
        return exchanges_and_parts(requests, name, stats)

    def entries(self, blocks: Blocks, seekable: str | None) -> LogEntries:
        magic, blocks = peek(blocks, 4)
        head, blocks = peek(decompress_leniently(blocks, self._name, self._stats), BLOCK)
        self._reject_non_logs(head)
        if head.startswith(b"PAR1"):
            source = seekable if seekable and magic.startswith(b"PAR1") else blocks
            rows = parquet_rows(source, self._name)
            return self._unwrapped(rows, is_sparse=True)
        if (encoding := json.detect_encoding(head)) != "utf-8" and head[0] > 127:  # a BOM
            self.is_recoded = True
            blocks = (text.encode() for text in codecs.iterdecode(blocks, encoding, "replace"))
            head, blocks = peek(blocks, BLOCK)
        if b"\r" in head and b"\n" not in head:  # a spreadsheet's "CSV (Macintosh)"
            self.is_recoded = True
            head, blocks = peek((block.replace(b"\r", b"\n") for block in blocks), BLOCK)
        return self._text_entries(head[: 4 * BLOCK].decode(errors="replace"), blocks)

    def _text_entries(self, head: str, blocks: Blocks) -> LogEntries:
        name, stats = self._name, self._stats
        if path := document_records_path(head):
            return self._unwrapped(document_records(blocks, path, name, stats))
        if OPENS_A_CASSETTE.search(head, 0, 1000):
            records = cassette_records(blocks, name)
            return chain.from_iterable(
                self.unwrapper.emit(r, {"line": n}, None) for n, r in records
            )
        if header := csv_header(head, self._fields.knows):
            return self._unwrapped(csv_rows(blocks, header, name, stats))
        self.is_lines = True
        return self.line_entries(blocks, 1)

    def line_entries(self, blocks: Blocks, first: int) -> LogEntries:
        name, lines = self._name, numbered_lines(blocks, self._stats, first)
        entries = line_entries(lines, name, self._fields, self._stats, self.unwrapper, self._line)
        return chain(entries, self.unwrapper.finish())

    def _line(self, number: int, line: bytes) -> Iterator[LogRecord]:
        text = decoded(line, self._name, self._stats).rstrip("\r\n")
        return self._with_cautions(self.unwrapper.text(text, {"line": number}))

    def _unwrapped(
        self, values: Iterator[tuple[int, object]], **outer: bool
    ) -> Iterator[LogRecord]:
        for number, value in values:
            yield from self._with_cautions(self.unwrapper.value(value, {"line": number, **outer}))
        yield from self.unwrapper.finish()

    def _with_cautions(self, records: Iterator[LogRecord]) -> Iterator[LogRecord]:
        for record in records:
            if "local_time" in record and "timestamp" not in record:
                self._stats.without_zone.add(self._name)
            if "has_unread_time" in record and not time_of(record):
                problem = "whose format is unknown or ambiguous (use ISO 8601)"
                self._stats.caution(f"times in {self._name}, {problem}")
            if "has_unread_duration" in record:
                problem = "whose format is unknown or, as that of 1,234, ambiguous (use 1234.0)"
                self._stats.caution(f"durations in {self._name}, {problem}")
            yield record

    def _reject_non_logs(self, head: bytes) -> None:
        if head.startswith(b"version https://git-lfs"):
            raise UnusableInput(f"{self._name}: a Git LFS pointer, not a log. Run `git lfs pull`.")
        if head.startswith(b"PK\x03\x04") or head[257:262] == b"ustar":
            remedy = "Unpack it and give the folder; save a workbook as CSV"
            raise UnreadableLog(f"{self._name}: a zip or tar archive. {remedy}.")
