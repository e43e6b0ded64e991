"""Reads logs as they grow, and gives each request within two seconds of its line.

The readers look ahead, to join a request's lines, and so hold requests back until their input ends.
Here they are given the newest lines of a log again and again, each time as a whole input. A request
is taken from them once its line is old enough for the lines that belong to it to have come too.
"""

import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from operator import attrgetter

from driftlint.config import LogFields
from driftlint.core.errors import UnusableInput
from driftlint.core.exchange import Exchange
from driftlint.core.window import TimeWindow
from driftlint.traffic.detect import is_uncompressed_lines, read_lines
from driftlint.traffic.io.archives import BLOCK
from driftlint.traffic.io.growing import MOST_AT_ONCE, GrowingLogs, LogStream
from driftlint.traffic.io.lines import MAX_LINE
from driftlint.traffic.io.paths import Log, find_logs
from driftlint.traffic.join import joined, renumbered
from driftlint.traffic.layers import layers_of
from driftlint.traffic.read import read_logs
from driftlint.traffic.records.fields import LogFieldReader
from driftlint.traffic.records.parts import RecordPart, RequestPart
from driftlint.traffic.records.stats import TOO_LONG, ReadStats

_SETTLE_S = 0.6  # a line waits for between this and twice this
_CONTEXT_LINES, _CONTEXT_BYTES = 2000, 2**18  # on each side of the lines that requests are taken of
_MOST_WAITING = 20_000  # requests that have begun and not ended
_TICK_S = 1e-6

_Entry = Exchange | RequestPart
_Kind = tuple[str | None, str, int | None]


class Follower:
    """Gives the requests that have been added to some logs since it was last asked."""

    def __init__(self, paths: Sequence[str], fields: LogFields, window: TimeWindow) -> None:
        """If `window` is open, a request without a time gets the time at which it was read."""
        self.stats = ReadStats()
        self.is_behind = False  # more has been written than was read
        self.first_content = b""
        self._logs = GrowingLogs(paths, self.stats, window.since)
        self._fields, self._reader = fields, LogFieldReader(fields)
        self._windows: dict[LogStream, _RecentLines] = {}
        self._waiting: dict[object, list[RequestPart]] = {}  # by request id, oldest first
        self._first_file: Log | None = None
        self._has_begun = self._has_layers = False
        with suppress(UnusableInput):  # a folder may be empty so far
            files = (log for log in find_logs(self._logs.paths, ReadStats()) if log.size)
            self._has_layers = bool(layers_of([replace(e, size=0) for e in files], fields))
        self._adds_times, self._last_time = window.is_open, 0.0

    @property
    def has_ended(self) -> bool:
        """Whether every log was a pipe, and is closed."""
        return self._logs.has_ended

    def exchanges(self, *, is_last: bool = False) -> Iterator[Exchange]:
        """Yield the new requests, without waiting. With `is_last`, none is held back."""
        self.is_behind = False
        parts: list[RequestPart] = []
        for entry in self._entries(is_last):
            if isinstance(entry, RequestPart):
                parts.append(RecordPart(entry.file, entry.record))  # whose record is at hand
            else:
                yield self._timed(entry)
        yield from map(self._timed, joined(self._complete(parts, is_last), self.stats))
        self._has_begun = True
        if is_last:
            self._logs.close()

    def _entries(self, is_last: bool) -> Iterator[_Entry]:
        # Not the time after parsing, by when unread lines may be waiting.
        now = time.monotonic()
        for stream, content in self._logs.additions():
            self.is_behind |= len(content) >= MOST_AT_ONCE
            self.first_content = self.first_content or content[:BLOCK]
            if content and stream not in self._windows:
                if not (stream.offset_of or is_uncompressed_lines(iter([content]), self._reader)):
                    yield from self._whole(stream)
                    continue
                if self._is_of_another_layer(stream):
                    continue
                self._windows[stream] = _RecentLines(stream.log.name, self._reader, self.stats)
            if stream in self._windows:
                self._windows[stream].add(content)
                yield from self._settled(stream, now, stream.has_ended)
        self.is_behind |= self._logs.is_behind
        for stream in list(self._windows):
            yield from self._settled(stream, now, is_last or stream.has_ended)
            if stream.has_ended:
                del self._windows[stream]

    def _settled(self, stream: LogStream, now: float, is_last: bool) -> Iterator[_Entry]:
        window = self._windows[stream]
        entries = window.settled(now, is_last=is_last)
        if self._has_layers or any(each.has_access_lines for each in self._windows.values()):
            # Another log has the lines of these requests.
            entries = (e for e in entries if window.has_access_lines or not _is_crash(e))
        return renumbered(entries, stream.offset_of) if stream.offset_of else entries

    def _is_of_another_layer(self, stream: LogStream) -> bool:
        """Whether to pass over a file, as it may hold the requests of the first one again."""
        if stream.log.size is None:
            return False
        log = replace(stream.log, size=0)  # it may be truncated at any time
        self._first_file = first = self._first_file or log
        with suppress(UnusableInput):  # the first one is gone
            layers = layers_of([first, log] if log != first else [], self._fields)
            stream.is_ignored = any(layers.of_files.values())
        if stream.is_ignored and not self._has_begun:
            raise UnusableInput(
                f"{first.name} and {log.name} may be two logs of the same requests, such as a "
                "proxy's and a server's, which --follow cannot pair. Follow one of them."
            )
        if stream.is_ignored:
            self.stats.passed_over[log.name] = f"may repeat the requests of {first.name}"
        return stream.is_ignored

    def _whole(self, stream: LogStream) -> Iterator[_Entry]:
        """Yield the entries of a file that cannot be read by the line, such as an archive."""
        stream.is_ignored, log = True, stream.log
        if log.size is None:
            raise UnusableInput(
                f"{log.name}: --follow reads plain lines of text or JSON, and this is compressed, "
                "a table or one document. Decompress it, or leave out --follow."
            )
        if stream.is_new:  # a rotation has packed what was read already
            self.stats.passed_over[log.name] = "not plain lines, and added later"
            return
        self.stats.caution(f"what is added to {log.name}, which is not plain lines")
        yield from read_logs([log], self._fields, self.stats)

    def _complete(self, parts: Sequence[RequestPart], is_last: bool) -> Iterator[RequestPart]:
        """Yield the parts of each request that has an outcome, and no line that is too new."""
        for part in parts:
            self._waiting.setdefault(part.request_id, []).append(part)
        if not (parts or is_last):
            return
        unsettled = {each for window in self._windows.values() for each in window.unsettled_ids}
        overdue = list(self._waiting)[: None if is_last else -_MOST_WAITING]
        for key in dict.fromkeys((*overdue, *(part.request_id for part in parts))):
            own = self._waiting[key]
            is_closed = any("status" in e.record or "has_output" in e.record for e in own)
            if (is_closed and key not in unsettled) or len(own) > _CONTEXT_LINES:
                yield from self._waiting.pop(key)
        for key in overdue:
            yield from self._waiting.pop(key, ())

    def _timed(self, exchange: Exchange) -> Exchange:
        if exchange.time is None and self._adds_times:
            if not self._last_time:
                self.stats.caution("when lines without a time were written (shown as when read)")
            exchange.time = self._last_time = max(time.time(), self._last_time + _TICK_S)
        return exchange


class _RecentLines:
    """The newest lines of one log, after some older ones that may belong with them."""

    def __init__(self, name: str, fields: LogFieldReader, stats: ReadStats) -> None:
        self._name, self._fields, self._stats = name, fields, stats
        self._lines: list[bytes] = []
        self._first = 1  # the number of the first of them
        self._unfinished = b""
        self._is_too_long = self.has_access_lines = False
        self._read = self._settled = 0  # line numbers
        self._arrivals: deque[tuple[float, int]] = deque()  # when the lines up to a number came
        self._unsettled: list[_Entry] = []
        # How many more requests of a kind the log has than were given. A line that is given, and
        # then turns out to be one request with a later line, is made up for by this.
        self._due = Counter[_Kind]()
        self._kinds, self._skipped = Counter[_Kind](), Counter[str]()  # of the lines, as last read

    @property
    def unsettled_ids(self) -> Iterator[object]:
        return (each.request_id for each in self._unsettled if isinstance(each, RequestPart))

    def add(self, content: bytes) -> None:
        lines = BytesIO(self._unfinished + content).readlines()
        self._unfinished = lines.pop() if lines and not lines[-1].endswith(b"\n") else b""
        if lines and self._is_too_long:
            self._stats.skipped[TOO_LONG] += 1
            lines[0], self._is_too_long = b"\n", False
        if len(self._unfinished) > MAX_LINE:
            self._unfinished, self._is_too_long = b"", True
        if lines:
            self._lines += lines
            self._arrivals.append((time.monotonic(), self._first + len(self._lines) - 1))

    def settled(self, now: float, *, is_last: bool) -> Iterator[_Entry]:
        if is_last and self._unfinished:
            self.add(b"\n")
        settled_at = now - _SETTLE_S
        last, reach = self._first + len(self._lines) - 1, _reach(self._lines, len(self._lines))
        is_full = last - self._settled > 2 * reach
        if not (
            self._arrivals and (is_last or is_full or self._arrivals[0][0] < settled_at - _SETTLE_S)
        ):
            return
        if last > self._read:
            self._read_again()
            self._read = last
        self._settled = max(self._settled, last - reach)
        while self._arrivals and (is_last or self._arrivals[0][0] < settled_at):
            self._settled = max(self._settled, self._arrivals.popleft()[1])
        entries = self._unsettled
        self._unsettled = [each for each in entries if each.line > self._settled]
        for entry in entries[: len(entries) - len(self._unsettled)]:
            if self._due[kind := _kind_of(entry)] > 0:
                self._due[kind] -= 1
                yield entry
        if len(self._due) > _MOST_WAITING:
            self._due = Counter(map(_kind_of, self._unsettled))
        older = self._settled - self._first + 1
        if 2 * (dropped := older - _reach(self._lines, older)) > older:
            del self._lines[:dropped]
            self._first += dropped
            self._parse()

    def _read_again(self) -> None:
        """Read all the lines, and count what they hold beyond those that were read before."""
        kinds, skipped = self._kinds, self._skipped
        entries, stats = self._parse()
        self._due.update(self._kinds)
        self._due.subtract(kinds)
        unsettled = (each for each in entries if each.line > self._settled)
        self._unsettled = sorted(unsettled, key=attrgetter("line"))
        stats.skipped.subtract(skipped)
        self._stats.merge(stats)
        self._stats.skipped = +self._stats.skipped

    def _parse(self) -> tuple[list[_Entry], ReadStats]:
        stats, blocks = ReadStats(), iter([b"".join(self._lines)])
        entries = list(read_lines(self._name, blocks, self._first, self._fields, stats))
        self._kinds, self._skipped = Counter(map(_kind_of, entries)), stats.skipped.copy()
        self.has_access_lines |= not all(map(_is_crash, entries))
        return entries, stats


def _reach(lines: list[bytes], end: int) -> int:
    """Return how many of the lines before `end` may belong with those after it."""
    size = count = 0
    while count < min(end, _CONTEXT_LINES) and size < _CONTEXT_BYTES:
        count += 1
        size += len(lines[end - count])
    return count


def _is_crash(entry: _Entry) -> bool:
    return type(entry) is Exchange and entry.is_only_an_error


def _kind_of(entry: _Entry) -> _Kind:
    return entry.method, (entry.target or "").partition("?")[0], entry.status
