"""Splits a file of lines into byte ranges, or an archive into stripes, to be read independently.

A cut is only a guess. Each span's `ReadStats.dependencies` show afterwards whether it was right.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from io import BufferedReader
from itertools import chain, count
from typing import Literal

from driftlint.config import LogFields
from driftlint.core.exchange import Exchange
from driftlint.traffic.detect import read_lines
from driftlint.traffic.head import read_head
from driftlint.traffic.io.archives import BLOCK, BlockFile, Blocks, decompress_leniently
from driftlint.traffic.io.blocks import ByteCounter, blocks_of
from driftlint.traffic.io.lines import numbered_lines
from driftlint.traffic.io.paths import Log
from driftlint.traffic.join import exchanges_and_parts
from driftlint.traffic.records.fields import LogFieldReader
from driftlint.traffic.records.parts import RequestPart
from driftlint.traffic.records.stats import ReadStats
from driftlint.traffic.sections import Sections
from driftlint.traffic.shares import WorkShare

# How several processes can read one log. Only with "ranges" does none go through all its lines.
# A log that is "joined" is divided together with all others that have parts.
Division = Literal["ranges", "stripes", "sections", "joined"]

STRIPE = 4 * 2**20  # bytes, decompressed
_SHORT_LINE = 256  # bytes; a section of such lines is no larger than a range
_LONGEST_LINE_BEFORE_A_CUT = 2**20
# A line of an indented object, or a piece from CRI or Docker that is not the last.
_CONTINUED_LINE = re.compile(
    rb'[ \t]|\}?\{\s*$|.{0,300}? std(?:out|err) P[ :]|\{"log":(?!.*\\n",).{16000}'
)


@dataclass(frozen=True)
class LogSpan:
    """A byte range of one log."""

    log: Log
    start: int
    end: int | None  # None is the end of the file
    line: int = 1  # the number of its first line

    @property
    def name(self) -> str:
        """The log's name and the starting offset, for error messages."""
        return f"{self.log.name}, from byte {self.start:,}"

    @property
    def size(self) -> int:
        """The length of the range in bytes."""
        return (self.end or self.log.size or 0) - self.start


@dataclass(frozen=True)
class LogStripes:
    """Every so many stripes of an archive, or sections of a log. Its reader skips the rest."""

    log: Log
    share: WorkShare
    are_sections: bool = False
    needs_joining: bool = False  # from its first line on

    @property
    def name(self) -> str:
        """The log's name, for error messages."""
        return self.log.name

    @property
    def size(self) -> int:
        """Its part of the archive's bytes."""
        return self.share.of(self.log.size or 0)


@dataclass(frozen=True)
class SpanScan:
    """The line count and the first possible cut of a span that may start anywhere in a line."""

    line_ends: int
    cut: int | None  # the first offset in it at which a record seems to start
    line_ends_before_cut: int


def divisions_of(log: Log, fields: LogFields, *, is_of_errors: bool) -> tuple[Division, ...]:
    """Return how a log may be divided, judged by its start, with the likeliest way first."""
    if not (head := read_head(log, fields)):
        return ()
    dependencies = head.stats.dependencies
    is_in_order = len(dependencies.first_loggers) < 2 and not dependencies.has_tied_bodies
    has_sections = head.has_text and is_in_order
    if any(type(each) is not Exchange for each in head.entries):
        return ("joined", "sections") if has_sections and head.joins_every_id else ("joined",)
    if dependencies.has_conflict or (head.has_text and (log.earlier or log.later)):
        return ("sections",) if has_sections or (is_of_errors and dependencies.has_crashes) else ()
    by_bytes: Division = "stripes" if head.is_compressed else "ranges"
    if not head.has_text:
        return (by_bytes,)
    # A server's own lines have tracebacks between them once it fails.
    is_short = sum(map(len, head.lines.values())) < _SHORT_LINE * len(head.lines)
    return ("sections", by_bytes) if is_short or head.stats.containers else (by_bytes, "sections")


def scan_span(span: LogSpan) -> SpanScan:
    """Count a span's line ends, and find the first offset at which a record seems to start."""
    file = BufferedReader(BlockFile(blocks_of(span.log, span.start, span.end)))
    offset, before = span.start, 0
    for line in _up_to_a_cut(file):
        offset, before = offset + len(line), before + line.endswith(b"\n")
    cut = offset if file.peek(1) else None
    after = sum(block.count(b"\n") for block in iter(lambda: file.read(BLOCK), b""))
    return SpanScan(before + after, cut, before)


def _up_to_a_cut(file: "BufferedReader[BlockFile]") -> Blocks:
    """Yield the rest of a line, and then lines until a record seems to start, or the file ends."""
    is_whole = False
    while line := file.readline(_LONGEST_LINE_BEFORE_A_CUT):
        yield line
        has_ended = line.endswith(b"\n")
        if is_whole and has_ended and not _CONTINUED_LINE.match(line):
            return
        is_whole = has_ended


def split_into_spans(log: Log, scans: Sequence[SpanScan]) -> list[LogSpan]:
    """Return spans that start at the cuts that were found, each with its first line number.

    `scans` must cover the file, in order.
    """
    spans, start, line, line_ends = [], 0, 1, scans[0].line_ends
    for each in scans[1:]:
        if each.cut is not None:
            spans.append(LogSpan(log, start, each.cut, line))
            start, line = each.cut, line_ends + each.line_ends_before_cut + 1
        line_ends += each.line_ends
    return [*spans, LogSpan(log, start, None, line)]


def read_span(
    span: LogSpan, fields: LogFields, stats: ReadStats
) -> Iterator[Exchange | RequestPart]:
    """Yield the exchanges and request parts in one span of a log."""
    blocks = blocks_of(span.log, span.start, span.end)
    yield from read_lines(span.log.name, blocks, span.line, LogFieldReader(fields), stats)
    stats.dependencies.end_span(is_last=span.end is None)


def read_stripes(
    stripes: LogStripes, fields: LogFields, stats: ReadStats, advance: ByteCounter
) -> Iterator[Exchange | RequestPart]:
    """Yield the exchanges and request parts in some stripes or sections of a log."""
    log, share, reader = stripes.log, stripes.share, LogFieldReader(fields)
    stored = blocks_of(replace(log, is_pinned=True), advance=advance)
    blocks = decompress_leniently(stored, log.name, stats)
    if stripes.are_sections:
        lines = numbered_lines(blocks, ReadStats() if share.number else stats)
        requests = Sections(log.name, lines, reader, stats, log).requests(share)
        yield from exchanges_and_parts(
            requests, log.name, stats, needs_joining=stripes.needs_joining
        )
        return
    file, line = BufferedReader(BlockFile(blocks), BLOCK), 1

    def stripe() -> Blocks:
        nonlocal line
        sizes = (min(BLOCK, left) for left in range(STRIPE, 0, -BLOCK))
        for block in chain(map(file.read, sizes), _up_to_a_cut(file)):
            line += block.count(b"\n")
            yield block

    for number in count():
        if not file.peek(1):
            return
        if number % share.total == share.number:
            yield from read_lines(log.name, stripe(), line, reader, stats)
            stats.dependencies.end_span(is_last=not file.peek(1))
        else:
            deque(stripe(), maxlen=0)
