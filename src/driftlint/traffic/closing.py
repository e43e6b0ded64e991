"""Makes a whole record of a request's closing line, if an access line beside it bears that out.

An application often logs the route as a request starts, and only the id and the status as it ends.
With the route added, its access line is a plain duplicate, and need not be paired by order.
A middleware's line of text may repeat the whole request. Its access line then takes what it adds.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from itertools import chain, islice

import msgspec

from driftlint.traffic.messages.notes import are_quiet
from driftlint.traffic.records.filling import fill_from_access_line
from driftlint.traffic.records.record import (
    LogEntry,
    LogRecord,
    RereadableExchange,
    RereadablePart,
    size_of,
    time_fields,
    time_of,
)
from driftlint.traffic.records.stats import LOGGED_TWICE, ReadStats

_TRIAL = 4096  # entries; a log that has no such lines among them is spared the search
_NEARBY, _MOST_HELD = 32, 2**22  # entries, and their bytes
_MOST_OPEN = 8192
_OF_A_MESSAGE = ("text", "is_usable", "is_event", "level")

_Route = tuple[str, str]
_Key = tuple[str, str, int]  # a method, a path without its query, and a status
_Part = RereadablePart | LogRecord
_PARTS = RereadablePart, dict


class _Held(msgspec.Struct, eq=False):
    entry: LogEntry | None  # unless it was dropped
    size: int
    length: float  # a line of text counts for little, as a traceback has many
    key: _Key | None = None  # while it waits for its other line
    route: _Route | None = None  # of a closing line
    repeated: LogRecord | None = None  # the request that a line of text reports


def with_closing_records(entries: Iterator[LogEntry], stats: ReadStats) -> Iterator[LogEntry]:
    """Return an iterator of the entries in order, with each such pair of lines as one record."""
    return chain(_Closer(stats).pass_on(entries), entries)


class _Closer:
    def __init__(self, stats: ReadStats) -> None:
        self._stats, self._has_closed, self._repeats_successes = stats, False, False
        self._open: dict[Hashable, _Route] = {}
        self._waiting: list[_Held] = []

    def pass_on(self, entries: Iterator[LogEntry]) -> Iterator[LogEntry]:
        """Yield the entries, or only the first ones if they have no such lines."""
        queue, size, length, latest = deque[_Held](), 0, 0.0, None
        for number, entry in enumerate(entries):
            key = route = repeated = None
            if type(entry) is dict and "is_access_line" in entry:
                key = _key(entry.get("method", ""), entry.get("path", ""), entry.get("status", 0))
            elif type(entry) is dict and "loose" in entry:
                repeated = entry["loose"] | time_fields(entry)
                key = _key(repeated["method"], repeated.get("path", ""), repeated["status"])
            elif isinstance(entry, _PARTS) and (closed := self._follow(entry)):
                route, key = closed[0], _key(*closed[0], closed[1])
            if key or queue:
                is_text = (
                    not key and type(entry) is dict and "is_usable" not in entry and "text" in entry
                )
                held = _Held(entry, size_of(entry), 1 / 8 if is_text else 1, key, route, repeated)
                queue.append(held)
                size, length = size + held.size, length + held.length
                # Neighbours come first, or a stray line would shift all the later pairs.
                if latest and latest.key and not self._pair(latest, held):
                    self._pair_with_earlier(latest)
                latest = held
            else:
                yield entry
            while queue and (not queue[0].key or length > _NEARBY or size > _MOST_HELD):
                held = queue.popleft()
                size, length = size - held.size, length - held.length
                if held.key and self._waiting:
                    del self._waiting[0]
                held.key = None
                if held.entry is not None:
                    yield held.entry
            if number == _TRIAL and not self._has_closed:
                break
        if latest and latest.key:
            self._pair_with_earlier(latest)
        yield from (each.entry for each in queue if each.entry is not None)

    def _pair_with_earlier(self, line: _Held) -> None:
        """Pair a line with the first that waits for it, or else have it wait."""
        for at, earlier in enumerate(self._waiting):
            if earlier.key == line.key and self._pair(earlier, line):
                del self._waiting[at]
                return
        self._waiting.append(line)

    def _pair(self, one: _Held, other: _Held) -> bool:
        """Pair an access line with the line that closes or repeats its request, if these are."""
        closing, access = (one, other) if one.route or one.repeated else (other, one)
        if one.key != other.key or access.route or access.repeated:
            return False
        assert isinstance(access.entry, dict)
        if closing.route:
            assert isinstance(closing.entry, _PARTS)
            closing.entry = _whole(closing.entry, closing.route)
            fill_from_access_line(closing.entry, access.entry)
            self._stats.skip(LOGGED_TWICE, access.entry["line"])
            access.entry = None
        elif closing.repeated:
            self._add_repeated(closing.repeated, access.entry)
        else:
            return False
        self._stats.dependencies.loggers.update(("access", "application"))
        self._has_closed = True
        one.key = other.key = None
        return True

    def _add_repeated(self, repeated: LogRecord, access: LogRecord) -> None:
        # Were only the failures timed, they would seem to be all the traffic.
        self._repeats_successes |= repeated["status"] < 400
        if self._repeats_successes and not time_of(access):
            access |= time_fields(repeated)
        for key in ("tag", "duration_ms"):
            if key in repeated:
                access.setdefault(key, repeated[key])
        if "client" in repeated:
            access["client"] = repeated["client"]

    def _follow(self, entry: _Part) -> tuple[_Route, int] | None:
        """Note a request's start or, if a line closes one and says no more, return its facts."""
        if isinstance(entry, RereadablePart):
            part = entry.part
            name = part.request_id, part.hostname, part.pid
            method, path, status = part.method, part.target, part.status
        elif "is_usable" not in entry:
            return None
        else:
            get = entry.get
            name = get("request_id"), get("hostname"), get("pid")
            method, path, status = get("method"), get("path"), get("status")
        if method and path and not status and name[0] is not None:
            if len(self._open) >= _MOST_OPEN:
                self._open = dict(islice(self._open.items(), _MOST_OPEN // 2, None))
            self._open[name] = method, path
        elif status and not (method or path) and (route := self._open.pop(name, None)):
            return None if _says_more(entry, status) else (route, status)
        return None


def _whole(entry: _Part, route: _Route) -> LogEntry:
    added = {"method": route[0], "path": route[1], "has_access_line": True}
    if not isinstance(entry, RereadablePart):
        return _without_text(entry) | added
    entry.part.method, entry.part.target = route
    read = partial(_read_whole, entry.read)
    return RereadableExchange(entry.part, None, entry.line, read, entry.stream, added=added)


def _key(method: str, path: str, status: int) -> _Key:
    return method, path.partition("?")[0], status


def _says_more(entry: _Part, status: int) -> bool:
    """Whether a closing line has to be read as a message, for an error or a body in it."""
    if isinstance(entry, RereadablePart):
        if status < 400 or (entry.words is not None and are_quiet(entry.words)):
            return False
        entry = entry.record()
    is_quiet = status < 400 or are_quiet((entry.get("level"), entry["text"]))
    return not (is_quiet and entry.keys().isdisjoint(("error", "body", "request_body")))


def _read_whole(
    read: Callable[[int, bytes], Iterator[LogRecord]], number: int, line: bytes
) -> Iterator[LogRecord]:
    return map(_without_text, read(number, line))


def _without_text(record: LogRecord) -> LogRecord:
    return {key: value for key, value in record.items() if key not in _OF_A_MESSAGE}
