"""Detects a file's layout from its content, never from its name, and reads its records."""

import codecs
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, tee

from driftlint.core.errors import UnusableInput
from driftlint.core.exchange import Exchange
from driftlint.traffic.formats.json_stream import document_records, document_records_path
from driftlint.traffic.formats.newest_first import last_first, runs_backwards
from driftlint.traffic.formats.recordings import OPENS_A_CASSETTE, cassette_records
from driftlint.traffic.formats.tables import csv_header, csv_rows, parquet_rows
from driftlint.traffic.formats.text_lines import time_in
from driftlint.traffic.io.archives import BLOCK, Blocks, decompress_leniently, is_compressed, peek
from driftlint.traffic.io.lines import numbered_lines
from driftlint.traffic.io.paths import Log
from driftlint.traffic.join import exchanges_and_parts
from driftlint.traffic.reader import EntryReader, LogEntries, requests_among
from driftlint.traffic.records.fields import LogFieldReader
from driftlint.traffic.records.parts import RequestPart
from driftlint.traffic.records.stats import ReadStats, UnreadableLog
from driftlint.traffic.refusals import no_request_message
from driftlint.traffic.sections import Sections


def read_file(
    name: str,
    blocks: Blocks,
    fields: LogFieldReader,
    stats: ReadStats,
    seekable: str | None = None,
    *,
    is_lines: bool = False,
    log: Log | None = None,
) -> Iterator[Exchange | RequestPart]:
    """Return an iterator of the exchanges and request parts in one file.

    Raises `UnreadableLog` if there is no record. `seekable` is a path with the same bytes. With
    `is_lines` the bytes are known to be plain lines. `log` is given if they are all of it.
    """
    file, sections = _LogFile(name, blocks, fields, stats), None
    cautions, skipped = len(stats.cautions), stats.skipped.copy()
    if not is_lines and (logged := file.entries_unless_lines(seekable)):
        requests = requests_among(logged, name, stats)
    else:
        sections = Sections(name, numbered_lines(file.blocks, stats), fields, stats, log)
        requests = sections.requests()
    entries = exchanges_and_parts(requests, name, stats)
    if (first := next(entries, None)) is None:
        damage, reasons = stats.cautions[cautions:], stats.skipped - skipped
        sample = (sections or file.reader.unwrapper).unknown_sample
        raise UnreadableLog(no_request_message(name, sample, reasons, damage))
    return chain([first], entries)


def is_uncompressed_lines(blocks: Blocks, fields: LogFieldReader) -> bool:
    """Whether the file that starts with these blocks is read line by line, as it is stored.

    That is not so if it has to be decompressed or recoded.
    """
    head, blocks = peek(blocks, 4)
    file = _LogFile("", blocks, fields, ReadStats())
    if not is_compressed(head):
        with suppress(UnusableInput):
            return not (file.entries_unless_lines(None) or file.is_recoded)
    return False


def read_lines(
    name: str, blocks: Blocks, first: int, fields: LogFieldReader, stats: ReadStats
) -> Iterator[Exchange | RequestPart]:
    """Return an iterator of the exchanges and request parts in a range of uncompressed lines.

    `first` is the number of the first line.
    """
    return EntryReader(name, fields, stats).exchanges(numbered_lines(blocks, stats, first))


class _LogFile:
    def __init__(self, name: str, blocks: Blocks, fields: LogFieldReader, stats: ReadStats) -> None:
        self._name, self._fields, self._stats = name, fields, stats
        self.blocks, self.reader = blocks, EntryReader(name, fields, stats)
        self.is_recoded = False

    def entries_unless_lines(self, seekable: str | None) -> LogEntries | None:
        """Return the entries of a document or a table, or else leave lines of UTF-8 in `blocks`."""
        magic, blocks = peek(self.blocks, 4)
        head, blocks = peek(decompress_leniently(blocks, self._name, self._stats), BLOCK)
        self._reject_non_logs(head)
        if head.startswith(b"PAR1"):
            source = seekable if seekable and magic.startswith(b"PAR1") else blocks
            return self._oldest_first(parquet_rows(source, self._name), is_sparse=True)
        if (encoding := json.detect_encoding(head)) != "utf-8" and head[0] > 127:  # a BOM
            self.is_recoded = True
            blocks = (text.encode() for text in codecs.iterdecode(blocks, encoding, "replace"))
            head, blocks = peek(blocks, BLOCK)
        if b"\r" in head and b"\n" not in head:  # a spreadsheet's "CSV (Macintosh)"
            self.is_recoded = True
            head, blocks = peek((block.replace(b"\r", b"\n") for block in blocks), BLOCK)
        self.blocks = blocks
        return self._text_entries(head[: 4 * BLOCK].decode(errors="replace"), blocks)

    def _text_entries(self, head: str, blocks: Blocks) -> LogEntries | None:
        name, stats, reader = self._name, self._stats, self.reader
        if path := document_records_path(head):
            return self._oldest_first(document_records(blocks, path, name, stats))
        if OPENS_A_CASSETTE.search(head, 0, 1000):
            records = cassette_records(blocks, name)
            return chain.from_iterable(
                reader.unwrapper.emit(r, {"line": n}, None) for n, r in records
            )
        if header := csv_header(head, self._fields.knows):
            return self._oldest_first(csv_rows(blocks, header, name, stats))
        lines = head.split("\n")[:-1]
        is_falling = runs_backwards(time_in(line) | {"text": line} for line in lines)
        if is_falling and self._runs_backwards(enumerate(lines, 1)):
            return reader.of_lines(last_first(numbered_lines(blocks, stats)))
        return None

    def _oldest_first(self, values: Iterable[tuple[int, object]], **outer: bool) -> LogEntries:
        values, first = tee(values)
        is_backwards = self._runs_backwards(first)
        del first  # or it would hold every value
        yield from self.reader.of_values(last_first(values) if is_backwards else values, **outer)

    def _runs_backwards(self, values: Iterable[tuple[int, object]]) -> bool:
        return runs_backwards(EntryReader(self._name, self._fields, ReadStats()).of_values(values))

    def _reject_non_logs(self, head: bytes) -> None:
        if head.startswith(b"version https://git-lfs"):
            raise UnusableInput(f"{self._name}: a Git LFS pointer, not a log. Run `git lfs pull`.")
        if head.startswith(b"PK\x03\x04") or head[257:262] == b"ustar":
            remedy = "Unpack it and give the folder; save a workbook as CSV"
            raise UnreadableLog(f"{self._name}: a zip or tar archive. {remedy}.")
