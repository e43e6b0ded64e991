"""Drops a server's access line for a request that the application has logged too.

The two share a stream and no id, so they are paired by method, path, status and proximity.
"""

from collections import Counter, OrderedDict, deque
from collections.abc import Generator, Iterable, Iterator
from itertools import islice, pairwise

from driftlint.core.exchange import Exchange
from driftlint.traffic.closing import with_closing_records
from driftlint.traffic.records.filling import fill_from_access_line
from driftlint.traffic.records.record import (
    LogEntry,
    LogRecord,
    RereadableExchange,
    RereadablePart,
    line_of,
    size_of,
)
from driftlint.traffic.records.stats import LOGGED_TWICE, ReadStats

_WINDOW = 256  # requests; two loggers each buffer their own lines
_REQUEST_SIZE = 4096  # characters of text that may be held in the place of one request
_MOST_KEYS = 1000
_TEXT_SIZE = 200  # besides its characters
_BODY_DISCOUNT = 8  # bodies get more room, as a pair that is missed counts twice
_MAX_SIZE = 3 * _WINDOW * _REQUEST_SIZE

AccessLineKey = tuple[str | None, str | None, int | None]


class _PendingAccessLines:
    """Access lines that no application record has matched yet, oldest first."""

    def __init__(self) -> None:
        self.in_order: OrderedDict[int, LogRecord] = OrderedDict()
        self._by_key: dict[AccessLineKey, deque[LogRecord]] = {}

    def __contains__(self, key: AccessLineKey) -> bool:
        return _without_query(key) in self._by_key

    def add(self, line: LogRecord) -> None:
        self.in_order[id(line)] = line
        self._by_key.setdefault(_without_query(_key(line)), deque()).append(line)

    def take(self, key: AccessLineKey) -> LogRecord | None:
        if (lines := self._by_key.get(key := _without_query(key))) is None:
            return None
        line = self.in_order.pop(id(lines.popleft()))
        if not lines:
            del self._by_key[key]
        return line

    def take_oldest(self) -> LogRecord:
        oldest = next(iter(self.in_order.values()))
        self.take(_key(oldest))
        return oldest


def without_duplicates(entries: Iterable[LogEntry], stats: ReadStats) -> Iterator[LogEntry]:
    """Yield the entries in order, less the access lines that duplicate an application's record.

    The record that is kept takes a missing query string, client or time from the access line.
    """
    held, entries = _HeldEntries(stats), with_closing_records(iter(entries), stats)
    queue = held.queue
    added = yield from _until_an_application_logs(entries, stats)
    while added:
        for entry in added:
            held.add(entry)
            yield from held.release()
        if len(queue) == 1 and queue[0] is held.latest:
            added = yield from held.pass_on_run(entries)
        elif queue:
            added = list(islice(entries, 1))
        else:
            added = yield from _until_a_request(entries)
    yield from (each for each in queue if not _is_dropped(each))


def without_second_halves(
    entries: Iterator[LogEntry], first_logger: str, end: int
) -> Iterator[LogEntry]:
    """Yield the entries up to a line, less those whose request was first logged before them all.

    Each of those would pair with the next request's line, and so shift all later pairs.
    """
    waiting = Counter[AccessLineKey]()
    for entry in entries:
        if logger := _logger_of(entry):
            key = _without_query(_key(entry))
            waiting[key] += 1 if logger == first_logger else -1
            if waiting[key] < 0 and line_of(entry) < end:
                waiting[key] = 0
                continue
        yield entry
        if line_of(entry) >= end:
            return


def usual_first_logger(entries: Iterator[LogEntry]) -> str | None:
    """Return which of two loggers writes first, in entries that may start between their lines."""
    lines = ((logger, _without_query(_key(e))) for e in entries if (logger := _logger_of(e)))
    firsts = Counter(a[0] for a, b in pairwise(lines) if a[0] != b[0] and a[1] == b[1])
    is_access_first = firsts["access"] > firsts["application"] + 1  # a cut alone makes one
    return "access" if is_access_first else "application" if firsts else None


def _until_a_request(entries: Iterator[LogEntry]) -> Generator[LogEntry, None, list[LogEntry]]:
    """Yield text and parts, and return the first entry that may have a duplicate, if any."""
    for entry in entries:
        is_text = type(entry) is dict and "text" in entry and "is_access_line" not in entry
        if not (is_text or type(entry) is RereadablePart):
            return [entry]
        yield entry
    return []


def _until_an_application_logs(
    entries: Iterator[LogEntry], stats: ReadStats
) -> Generator[LogEntry, None, list[LogEntry]]:
    """Yield access lines and text as `_HeldEntries` would, and return those that it would hold.

    It is quicker, as nothing has to be looked up. At the end of the file, nothing is held.
    """
    queue: deque[tuple[LogEntry, int]] = deque()
    size = count = 0  # of the entries, and of the access lines among them
    for entry in entries:
        if not queue and type(entry) is RereadablePart:
            yield entry
            continue
        if type(entry) is dict and "is_access_line" in entry:
            stats.dependencies.loggers.add("access")
            count += 1
        elif _is_from_application(entry):
            return [*(each for each, _ in queue), entry]
        elif not queue:
            yield entry
            continue
        queue.append((entry, own := _size(entry)))
        size += own
        while queue:
            oldest, own = queue[0]
            if type(oldest) is dict and "is_access_line" in oldest:
                if count <= _WINDOW and size <= _MAX_SIZE:
                    break
                count -= 1
            size -= own
            queue.popleft()
            yield oldest
    yield from (each for each, _ in queue)
    return []


class _HeldEntries:
    """The entries from the oldest one on that may still turn out to have a duplicate."""

    def __init__(self, stats: ReadStats) -> None:
        self.queue: deque[LogEntry] = deque()
        self.unpaired: deque[AccessLineKey] = deque(maxlen=_WINDOW)  # of the application's records
        self.latest: LogEntry | None = None  # held back, in case its access line comes next
        self._access_lines = _PendingAccessLines()
        self._stats = stats
        self._size = 0
        self._overlapping_since: dict[AccessLineKey, int] = {}  # lines

    def add(self, entry: LogEntry) -> None:
        stats = self._stats
        if type(entry) is dict and "is_access_line" in entry:
            stats.dependencies.loggers.add("access")
            if self.unpaired and (key := _pair_with_earlier(entry, self.unpaired, self.latest)):
                self._note_pair("application", key, entry["line"], has_more=key in self.unpaired)
                return
            self._access_lines.add(entry)
        elif _is_from_application(entry):
            stats.dependencies.loggers.add("application")
            key, self.latest = _key(entry), entry
            if self._access_lines.in_order and (line := self._access_lines.take(key)):
                self._note_pair("access", key, line["line"], has_more=key in self._access_lines)
                fill_from_access_line(entry, line)
                line["is_dropped"] = True
            else:
                self.unpaired.append(key)
        self.queue.append(entry)
        self._size += _size(entry)

    def _note_pair(self, first: str, key: AccessLineKey, line: int, *, has_more: bool) -> None:
        self._stats.skip(LOGGED_TWICE, line)
        dependencies, since = self._stats.dependencies, self._overlapping_since
        dependencies.first_loggers.add(first)
        dependencies.last_pair = line
        if has_more or since:
            if len(since) > _MOST_KEYS:
                since.clear()
            start = since.setdefault(key, line) if has_more else since.pop(key, line)
            dependencies.longest_overlap = max(dependencies.longest_overlap, line - start)

    def pass_on_run(self, entries: Iterator[LogEntry]) -> Generator[LogEntry, None, list[LogEntry]]:
        """Yield a run of entries from the fast path, and return those that are still to be added.

        Only the latest record may be held. It is quicker than adding and releasing each.
        """
        latest, rest = self.queue[0], list[LogEntry]()
        note = self.unpaired.append
        for entry in entries:
            if type(entry) is Exchange:
                note((entry.method, entry.target, entry.status))
            elif type(entry) is RereadableExchange and not entry.added:
                note(_key(entry))
            else:
                rest.append(entry)
                if type(entry) is not RereadablePart or len(rest) > _WINDOW:
                    break
                continue
            yield latest
            latest = entry
            if rest:
                yield from rest
                rest.clear()
        self.queue[0] = self.latest = latest
        self._size = _size(latest)
        return rest

    def release(self) -> Iterator[LogEntry]:
        waiting = self._access_lines.in_order
        while self.queue:
            oldest = self.queue[0]
            is_waiting = id(oldest) in waiting
            has_room = len(waiting) <= _WINDOW and self._size <= _MAX_SIZE
            if has_room and (is_waiting or oldest is self.latest):
                return
            if is_waiting:
                self._access_lines.take_oldest()
            elif oldest is self.latest:
                self.latest = None
            self._size -= _size(self.queue.popleft())
            if not _is_dropped(oldest):
                yield oldest


def _size(entry: LogEntry) -> int:
    if type(entry) is dict and "text" in entry:
        return len(entry["text"]) + _TEXT_SIZE
    if type(entry) is RereadablePart:
        return len(entry.line) + _TEXT_SIZE
    return max(_REQUEST_SIZE, size_of(entry) // _BODY_DISCOUNT)


def _logger_of(entry: LogEntry) -> str | None:
    if type(entry) is dict and "is_access_line" in entry:
        return "access"
    return "application" if _is_from_application(entry) else None


def _is_from_application(entry: LogEntry) -> bool:
    """Whether an entry that is no access line is a request which one may repeat."""
    if type(entry) is dict:
        return not ("text" in entry or "is_call" in entry or "has_access_line" in entry)
    if type(entry) is RereadableExchange:
        return not (entry.added and "has_access_line" in entry.added)
    return type(entry) is not RereadablePart


def _is_dropped(entry: LogEntry) -> bool:
    return type(entry) is dict and "is_dropped" in entry


def _pair_with_earlier(
    line: LogRecord, unpaired: deque[AccessLineKey], latest: LogEntry | None
) -> AccessLineKey | None:
    """Take the key of an earlier record that an access line repeats, if there is one."""
    for key in (own := _key(line), _without_query(own)):
        if key in unpaired:
            if latest is not None and key == unpaired[-1] == _key(latest):
                fill_from_access_line(latest, line)
            unpaired.remove(key)
            return key
    return None


def _key(entry: LogEntry) -> AccessLineKey:
    if type(entry) is Exchange:
        return entry.method, entry.target, entry.status
    assert not isinstance(entry, RereadablePart)
    logged = (
        (entry.cached_record or entry.exchange) if isinstance(entry, RereadableExchange) else entry
    )
    if not isinstance(logged, dict):
        return logged.method, logged.target, logged.status
    status = 200 if "grpc_status" in logged else logged.get("status")  # as an access line has it
    return logged.get("method"), logged.get("path"), status


def _without_query(key: AccessLineKey) -> AccessLineKey:
    return key[0], key[1] and key[1].partition("?")[0], key[2]
