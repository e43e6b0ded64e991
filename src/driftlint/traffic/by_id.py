"""Reads only the lines of one share's requests, which it tells by their ids without parsing them.

That is a guess. The ids of the parts, and `ReadStats.dependencies`, show whether it was right.
"""

import re
from collections.abc import Iterator
from itertools import islice
from zlib import crc32

from driftlint.config import LogFields
from driftlint.core.exchange import Exchange
from driftlint.traffic.head import read_head
from driftlint.traffic.io.archives import decompress_leniently
from driftlint.traffic.io.blocks import ByteCounter, blocks_of
from driftlint.traffic.io.lines import Lines, numbered_lines
from driftlint.traffic.io.paths import Log
from driftlint.traffic.reader import EntryReader
from driftlint.traffic.records.fields import LogFieldReader
from driftlint.traffic.records.parts import RequestPart, id_checksum
from driftlint.traffic.records.stats import ReadStats
from driftlint.traffic.shares import WorkShare

IdPattern = re.Pattern[bytes]

_ID = rb"""([^\s"'\\,}\])]++)"""
_KEY_AT_END = re.compile(rb"\W?[\w.-]+\W{1,6}$")
_LONGEST_KEY, _MOST_KEYS = 64, 8


def id_pattern(log: Log, fields: LogFields) -> IdPattern | None:
    """Return a pattern that finds the id in each part at a log's start, if those stand alone."""
    if not (head := read_head(log, fields)) or are_tied(head.stats) or not head.joins_every_id:
        return None
    if not (parts := [each for each in head.entries if isinstance(each, RequestPart)]):
        return None
    samples = [(head.lines[each.line], _id_of(each)) for each in parts]
    line, longest = max(reversed(samples), key=lambda each: len(each[1]))
    for found in islice(re.finditer(re.escape(longest), line), _MOST_KEYS):
        if key := _KEY_AT_END.search(line[: found.start()][-_LONGEST_KEY:]):
            pattern = re.compile(re.escape(key[0]) + _ID)
            if all(pattern.findall(text)[:1] == [each] for text, each in samples):
                return pattern
    return None


def read_by_id(
    log: Log,
    pattern: IdPattern,
    share: WorkShare,
    fields: LogFields,
    stats: ReadStats,
    advance: ByteCounter,
) -> Iterator[Exchange | RequestPart]:
    """Return an iterator of what a share's lines hold. The first share has those without an id."""
    blocks = decompress_leniently(blocks_of(log, advance=advance), log.name, stats)
    lines = _own(numbered_lines(blocks, ReadStats() if share.number else stats), pattern, share)
    return EntryReader(log.name, LogFieldReader(fields), stats).exchanges(lines, needs_joining=True)


def are_tied(stats: ReadStats) -> bool:
    """Whether any of the lines that were read depends on one with another id, or with none."""
    dependencies = stats.dependencies
    return dependencies.has_conflict or dependencies.has_pieces or bool(stats.delivered)


def is_in(part: RequestPart, share: WorkShare) -> bool:
    """Whether a part's request is one of a share's."""
    return id_checksum(part) % share.total == share.number


def _id_of(part: RequestPart) -> bytes:
    return str(part.request_id).encode(errors="surrogatepass")


def _own(lines: Lines, pattern: IdPattern, share: WorkShare) -> Lines:
    search, (number, total) = pattern.search, share
    for each in lines:
        if (crc32(found[1]) % total if (found := search(each[1])) else 0) == number:
            yield each
