"""Reads a long log that has text between its requests in overlapping sections.

What a message is paired with depends on all that its reader has seen. So each section gets a new
reader, which sees only the file's first requests, the section and a margin on either side. A
section then gives the same requests in any process. The outer margins of a rotated file are lines
of its neighbours, as a rotation may come between the lines of a request.
"""

import sys
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from driftlint.core.values import Json
from driftlint.traffic.dedupe import usual_first_logger, without_duplicates, without_second_halves
from driftlint.traffic.io.archives import decompress_leniently
from driftlint.traffic.io.blocks import blocks_of
from driftlint.traffic.io.lines import Lines, numbered_lines
from driftlint.traffic.io.paths import Log
from driftlint.traffic.messages.read import with_messages
from driftlint.traffic.reader import EntryReader, LogEntries
from driftlint.traffic.records.fields import LogFieldReader
from driftlint.traffic.records.record import LogRecord, line_of
from driftlint.traffic.records.stats import LineDependencies, ReadStats
from driftlint.traffic.shares import WHOLE, WorkShare

SECTION, MARGIN = 2**17, 2**11  # lines
_MOST_FIRST = 256  # requests
_MOST_HELD = 2**22  # bytes of a margin, or of the first lines
_NEXT_FILE = 2**48  # the number of its first line; those of the file before are negative

_Line = tuple[int, bytes]


class _Start(NamedTuple):
    """What every section's reader is told of a file's first requests."""

    requests: list[LogRecord]  # as successes that lack nothing; they show that it logs requests
    first_logger: str | None  # if two log a request, and always in that order


class Sections:
    """The sections of one file.

    It is cut only if it has text in its first two margins, and a request in the first. Without one
    to go by, a section of nothing but errors would take them for failed requests. That is right
    only in a log that is known to be of errors.
    """

    def __init__(
        self, name: str, lines: Lines, fields: LogFieldReader, stats: ReadStats, log: Log | None
    ) -> None:
        self._name, self._lines, self._fields, self._stats = name, lines, fields, stats
        self._earlier, self._later = log and log.earlier, log and log.later
        self._ahead: deque[_Line] = deque()  # taken from `lines`, and still to be read
        self._head = self._look_ahead(MARGIN)
        self._before: deque[_Line] = deque()  # the margin that ends at `_end`
        self._end = 0  # the first line of the next section
        self._is_cut = True
        self.unknown_sample: Json = None  # see `Unwrapper`

    def requests(self, share: WorkShare = WHOLE) -> LogEntries:
        """Return an iterator of the requests and parts in a share of the sections.

        If one of those runs on into another share's, `stats.dependencies` say so.
        """
        return chain.from_iterable(self._sections(share))

    def _sections(self, share: WorkShare) -> Iterator[LogEntries]:
        for start in range(share.number * SECTION, sys.maxsize, share.total * SECTION):
            if start > self._end:
                self._skip_to(start)
            if not self._ahead:
                return
            if start == self._end:
                yield from self._section(start, share)

    def _section(self, start: int, share: WorkShare) -> Iterator[LogEntries]:
        own = replace(self._stats, dependencies=LineDependencies())
        own.own_lines = range(start, _NEXT_FILE)
        if not start and self._earlier and self._may_start_midway():
            self._before.extend(_last_lines(self._earlier))
        of_lines = replace(own)
        reader = EntryReader(self._name, self._fields, of_lines)
        runs = self._runs(start, share, reader, own, of_lines)
        entries = reader.of_lines(chain.from_iterable(runs))
        if self._before and (logger := self._start.first_logger if start else self._usual_logger()):
            middle = start - len(self._before) // 2
            entries = chain(without_second_halves(entries, logger, middle), entries)
        entries = without_duplicates(entries, own)
        if start:
            entries = chain(map(dict, self._start.requests), entries)
        requests = with_messages(entries, self._name, own)
        yield self._owned(requests, own)
        yield requests
        if not start:
            self.unknown_sample = reader.unwrapper.unknown_sample

    def _may_start_midway(self) -> bool:
        """Whether the file's first lines show that a request may have several, without an id."""
        reader = EntryReader(self._name, self._fields, stats := ReadStats())
        entries = list(without_duplicates(reader.of_lines(iter(self._head)), stats))
        is_plain = all(type(each) is dict and "is_access_line" in each for each in entries)
        return (has_text(reader, stats) and not is_plain) or self._name in self._stats.of_errors

    def _usual_logger(self) -> str | None:
        reader = EntryReader(self._name, self._fields, ReadStats())
        return usual_first_logger(reader.of_lines(chain(self._before, self._head)))

    @cached_property
    def _start(self) -> _Start:
        texts = ((n, line.decode(errors="replace").rstrip("\r\n")) for n, line in self._head)
        records = EntryReader(self._name, self._fields, ReadStats()).of_values(texts)
        requests = (each for each in records if "text" not in each or "is_usable" in each)
        first = without_duplicates(islice(requests, _MOST_FIRST), stats := ReadStats())
        successes = [each | {"status": 200} for each in first if isinstance(each, dict)]
        loggers = stats.dependencies.first_loggers
        return _Start(successes, loggers.pop() if len(loggers) == 1 else None)

    def _owned(self, requests: LogEntries, own: ReadStats) -> LogEntries:
        """Yield the requests that are not in the margins, until the file proves not to be cut."""
        for entry in requests:
            if line_of(entry) in own.own_lines:
                yield entry
            if not self._is_cut:
                return

    def _runs(
        self, start: int, share: WorkShare, reader: EntryReader, own: ReadStats, of_lines: ReadStats
    ) -> Iterator[Iterable[_Line]]:
        """Yield a section's lines in runs, and have `of_lines` count only its own."""
        if start or self._before:
            of_lines.count_in(ReadStats())
            yield self._before
            of_lines.count_in(own)
        else:
            yield self._up_to(2 * MARGIN)
            is_served = has_text(reader, own) and (not self._ahead or self._start.requests)
            if not (is_served or self._name in own.of_errors):
                self._is_cut, self._head = False, []
                self._stats.dependencies.is_wrongly_cut |= share.total > 1
                ahead, self._ahead = self._ahead, deque()
                yield chain(ahead, self._lines)
                return
        while True:
            self._end += SECTION
            yield self._up_to(self._end - MARGIN)
            yield self._margin()
            if not self._ahead:
                if self._later:
                    of_lines.count_in(ReadStats())
                    yield _first_lines(self._later)
                return
            if reader.unwrapper.is_idle and self._can_be_taken_up(own.dependencies, start):
                break
            self._stats.dependencies.is_wrongly_cut |= share.total > 1
        own.own_lines = range(start, self._end)
        of_lines.count_in(ReadStats())
        yield self._look_ahead(self._end + MARGIN)

    def _can_be_taken_up(self, dependencies: LineDependencies, start: int) -> bool:
        """Whether a reader that starts at the margin would soon pair the lines as this one does."""
        if not self._start.requests:
            return (dependencies.has_crashes or start > 0) and not dependencies.loggers
        is_in_order = dependencies.first_loggers <= {self._start.first_logger}
        is_brief = dependencies.longest_overlap <= len(self._before) // 4
        has_no_pairs = dependencies.last_pair < self._end - MARGIN
        return (has_no_pairs or (is_in_order and is_brief)) and not dependencies.has_tied_bodies

    def _skip_to(self, start: int) -> None:
        self._end = start
        deque(chain(self._up_to(start - MARGIN), self._margin()), maxlen=0)

    def _margin(self) -> Lines:
        """Yield the lines up to the section's end, and keep the last ones for the next section."""
        self._before = deque()
        return _keeping_last(self._up_to(self._end), self._before)

    def _look_ahead(self, end: int) -> list[_Line]:
        """Return the next lines before a number, as many as may be held, and leave them unread."""
        lines, size = [], 0
        for each in self._up_to(end):
            lines.append(each)
            if (size := size + len(each[1])) > _MOST_HELD:
                break
        self._ahead.extendleft(reversed(lines))
        return lines[:-1] if size > _MOST_HELD else lines

    def _up_to(self, end: int) -> Lines:
        """Yield the lines before a number. Unless the file ends, `_ahead` then has the next one."""
        ahead = self._ahead
        while ahead:
            if ahead[0][0] >= end:
                return
            yield ahead.popleft()
        for each in self._lines:
            if each[0] >= end:
                ahead.append(each)
                return
            yield each


def _keeping_last(lines: Lines, kept: deque[_Line]) -> Lines:
    """Yield some lines, and keep as many of the last as a margin may hold."""
    size = 0
    for each in lines:
        kept.append(each)
        size += len(each[1])
        while size > _MOST_HELD or len(kept) > MARGIN:
            size -= len(kept.popleft()[1])
        yield each


def _lines_of(log: Log, first: int = 1) -> Lines:
    stats = ReadStats()
    return numbered_lines(decompress_leniently(blocks_of(log), log.name, stats), stats, first)


def _first_lines(log: Log) -> Lines:
    return islice(_lines_of(log, _NEXT_FILE), MARGIN)


def _last_lines(log: Log) -> Lines:
    kept = deque[_Line]()
    deque(_keeping_last(_lines_of(log), kept), maxlen=0)
    if kept and kept[-1][1] == b"\n":  # what follows the last line end
        kept.pop()
    return enumerate((line for _, line in kept), -len(kept))


def has_text(reader: EntryReader, stats: ReadStats) -> bool:
    """Whether a reader has met an access line, or both a whole record and a line that is none.

    In the output of Compose, another container's are likely to come.
    """
    loggers = stats.dependencies.loggers
    has_others = reader.unwrapper.unknown_sample is not None or reader.unwrapper.is_compose
    return "access" in loggers or ("application" in loggers and has_others)
