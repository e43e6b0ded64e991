"""Gives each call the bodies that an interceptor logged on lines of their own, with no call id.

Lines belong together if they share a source, a method, a connection and a start time. Where calls
that share these overlap, a body is used only if it cannot be taken for another call's.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from driftlint.traffic.records.record import LogRecord, time_of
from driftlint.traffic.records.stats import ORPHAN, ReadStats

_MOST_HELD = 2000  # lines
_SAME_MOMENT_S = 0.001  # two lines of a call give its start, or its end, as exactly as this
_SHARED = ("stream", "labels", "request_id", "path", "connection", "is_call")
_BODIES = ("request_body", "response_body")

_CallKey = tuple[object, ...]


@dataclass
class _OpenCalls:
    """The lines of calls that share a key, from the first body until each has its call."""

    requests: list[LogRecord] = field(default_factory=list)
    responses: list[LogRecord] = field(default_factory=list)
    ended: list[LogRecord] = field(default_factory=list)  # and not yet told apart

    def __len__(self) -> int:
        return len(self.requests) + len(self.responses) + len(self.ended)


class CallAssembler:
    """Holds an interceptor's lines with bodies until the line that ends their call."""

    def __init__(self, stats: ReadStats) -> None:
        self._stats = stats
        self._open: dict[_CallKey, _OpenCalls] = {}
        self._held = 0

    @property
    def is_empty(self) -> bool:
        """Whether no line waits for the end of its call."""
        return not self._open

    def add(self, record: LogRecord) -> Iterator[LogRecord]:
        """Take a line with a body or a status, and yield the calls that are complete with it."""
        key = _key(record)
        if "status" in record and key not in self._open:
            key = (*key[:-1], None)  # version 1 may log a body without the start time
        if "status" in record and key not in self._open:
            yield record
            return
        # The lines of a call may lie in two spans of a file.
        self._stats.dependencies.explaining.add("any")
        self._stats.dependencies.unexplained.add("any")
        calls = self._open.setdefault(key, _OpenCalls())
        self._held -= len(calls)
        if "status" in record:
            yield from self._end(calls, record)
        else:
            (calls.requests if "request_body" in record else calls.responses).append(record)
        self._held += len(calls)
        if "status" in record and len(calls.ended) >= len(calls.requests):
            yield from self._close(key)
        while self._held > _MOST_HELD:
            yield from self._close(next(iter(self._open)))

    def flush(self) -> Iterator[LogRecord]:
        """Yield the calls that are still held at the end of the input."""
        for key in list(self._open):
            yield from self._close(key)

    def _end(self, calls: _OpenCalls, end: LogRecord) -> Iterator[LogRecord]:
        is_alone = len(calls.requests) <= 1 and not calls.ended
        if end.get("streams") == "either" and not is_alone:
            self._stats.caution("the messages of gRPC calls that stream their requests")
            calls.requests.clear()
        own = calls.requests[:] if is_alone else _nearest(end, calls.requests, _start_of)
        if calls.requests and len(own) != 1:
            calls.ended.append(end)
            return
        calls.requests = [each for each in calls.requests if each is not own[0]]
        if end["status"] == 200 and "streams" not in end:
            answers = calls.responses[:] if is_alone else _nearest(end, calls.responses, _end_of)
            if len(answers) == 1:
                calls.responses = [each for each in calls.responses if each is not answers[0]]
                own += answers
        yield _with_bodies(end, own)

    def _close(self, key: _CallKey) -> Iterator[LogRecord]:
        calls = self._open.pop(key)
        self._held -= len(calls)
        # If all ended alike, it does not matter whose each body is.
        outcomes = {repr((e.get("grpc_status"), e.get("response_body"))) for e in calls.ended}
        if len(outcomes) == 1 and len(calls.ended) == len(calls.requests):
            pairs = zip(calls.ended, calls.requests, strict=True)
            yield from (_with_bodies(end, [request]) for end, request in pairs)
        elif calls.ended:
            self._stats.caution(
                "the bodies of gRPC calls that overlapped on one connection (log a request id)"
            )
            yield from calls.ended
        elif calls.requests:
            self._stats.skipped[ORPHAN] += len(calls.requests)


def _key(record: LogRecord) -> _CallKey:
    return *map(record.get, _SHARED), record.get("started")


def _end_of(record: LogRecord) -> float | None:
    """Return a line's time, if it has a fraction of a second."""
    time = time_of(record)
    return time if time and time % 1 else None


def _start_of(record: LogRecord) -> float | None:
    time = _end_of(record)
    return time and time - record.get("duration_ms", 0) / 1000


def _nearest(
    end: LogRecord, lines: list[LogRecord], moment: Callable[[LogRecord], float | None]
) -> list[LogRecord]:
    """Return the one line that shares a moment with a call, unless another is nearly as close."""
    if (own := moment(end)) is None:
        return []
    near = [each for each in lines if abs((moment(each) or 0) - own) < 2 * _SAME_MOMENT_S]
    is_sure = len(near) == 1 and abs((moment(near[0]) or 0) - own) < _SAME_MOMENT_S
    return near if is_sure else []


def _with_bodies(end: LogRecord, lines: list[LogRecord]) -> LogRecord:
    return {name: line[name] for line in lines for name in _BODIES if name in line} | end
