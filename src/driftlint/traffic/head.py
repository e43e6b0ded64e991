"""Reads the first lines of a log, by which the work on it is planned."""

from typing import NamedTuple

from driftlint.config import LogFields
from driftlint.core.exchange import Exchange
from driftlint.traffic.detect import is_uncompressed_lines
from driftlint.traffic.io.archives import BLOCK, decompress_leniently, is_compressed, peek
from driftlint.traffic.io.blocks import blocks_of
from driftlint.traffic.io.lines import numbered_lines
from driftlint.traffic.io.paths import Log
from driftlint.traffic.reader import EntryReader
from driftlint.traffic.records.fields import LogFieldReader
from driftlint.traffic.records.parts import RequestPart
from driftlint.traffic.records.stats import ReadStats
from driftlint.traffic.sections import has_text


class LogHead(NamedTuple):
    """The first lines of a log by their numbers, and what they gave."""

    lines: dict[int, bytes]
    entries: list[Exchange | RequestPart]
    stats: ReadStats
    has_text: bool
    is_compressed: bool

    @property
    def joins_every_id(self) -> bool:
        """Whether no request with an id stands alone, which would depend on the lines before it."""
        return not any(type(e) is Exchange and e.request_id is not None for e in self.entries)


def read_head(log: Log, fields: LogFields) -> LogHead | None:
    """Return the head of a log, or None if it does not hold lines of UTF-8."""
    magic, blocks = peek(blocks_of(log), 4)
    start, blocks = peek(decompress_leniently(blocks, log.name, ReadStats()), BLOCK)
    if not is_uncompressed_lines(iter([start]), LogFieldReader(fields)):
        return None
    whole_lines, stats = peek(blocks, 2 * BLOCK)[0].rpartition(b"\n")[0], ReadStats()
    lines = dict(numbered_lines(iter([whole_lines]), stats))
    reader = EntryReader(log.name, LogFieldReader(fields), stats)
    entries = list(reader.exchanges(iter(lines.items())))
    return LogHead(lines, entries, stats, has_text(reader, stats), is_compressed(magic))
