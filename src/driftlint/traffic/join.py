"""Joins lines that share a request id into one exchange, wherever they are in the logs."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain

from driftlint.core.exchange import Body, Exchange, NoBody, content_type
from driftlint.traffic.grouping import PartGroups
from driftlint.traffic.records.bodies import decode_body
from driftlint.traffic.records.parts import DecodedPart, RecordPart, RequestPart, logged_body
from driftlint.traffic.records.record import (
    LogEntry,
    LogRecord,
    RereadableExchange,
    RereadablePart,
    add_from_headers,
    exchange_of,
    is_request,
    merged,
    merged_labels,
    size_of,
)
from driftlint.traffic.records.stats import LOGGED_TWICE, ORPHAN, ReadStats

_LOOK_AHEAD, _LOOK_AHEAD_IF_LARGE = 32, 4
_LARGE = 2**18  # bytes
_NOT_LOGGED = NoBody.NOT_LOGGED  # looking up an enum's member is slow


def exchanges_and_parts(
    entries: Iterable[LogEntry], file: str, stats: ReadStats, *, needs_joining: bool = False
) -> Iterator[Exchange | RequestPart]:
    """Yield an exchange for each entry that stands alone, and a part for each that needs joining.

    Most logs with ids have one line for each request, and need no joining. So complete records
    are held back only briefly, to see whether this file is of the other kind, unless that is known.
    """
    waiting: deque[RereadableExchange | LogRecord] = deque()
    writers: set[str | None] = set()
    for entry in entries:
        if type(entry) is Exchange:
            yield entry
        elif type(entry) is RereadablePart:
            needs_joining = True
            while waiting:
                yield _part(waiting.popleft(), file)
            yield entry.part
        else:
            if type(entry) is RereadableExchange:
                if entry.exchange.request_id is None:
                    yield _unjoined_exchange(entry, file)
                    continue
                writers.add(entry.writer)
            else:
                assert type(entry) is dict
                if "request_id" not in entry:
                    yield exchange_of(entry, file)
                    continue
                writers.add(entry.get("writer"))
                needs_joining = needs_joining or not _is_complete(entry)
            waiting.append(entry)
            if needs_joining or len(writers) > 1:
                needs_joining = True
                while waiting:
                    yield _part(waiting.popleft(), file)
            else:
                most = _LOOK_AHEAD if size_of(entry) < _LARGE else _LOOK_AHEAD_IF_LARGE
                while len(waiting) > most:
                    yield _unjoined_exchange(waiting.popleft(), file)
    if not needs_joining:
        stats.dependencies.writers |= writers
    yield from (_unjoined_exchange(entry, file) for entry in waiting)


def renumbered(
    entries: Iterable[Exchange | RequestPart], number: Callable[[int], int]
) -> Iterator[Exchange | RequestPart]:
    """Yield the entries, each with another number in place of its line's."""
    for entry in entries:
        if isinstance(entry, RecordPart):
            entry.record["line"] = number(entry.record["line"])
        else:
            entry.line = number(entry.line)
        yield entry


def joined(
    entries: Iterable[Exchange | RequestPart],
    stats: ReadStats,
    *,
    is_eager: bool = False,
    are_few: bool = False,
) -> Iterator[Exchange]:
    """Yield the exchanges as they come, and those that are joined from the parts.

    Those come last, as the last line may still add to any. With `is_eager` the successes do not
    wait for that, and `LateLine` is raised if a line does add to one. With `are_few`, all are
    held in memory.
    """
    with closing(PartGroups(is_eager=is_eager, are_few=are_few)) as groups:
        for parts in chain(groups.take(entries), groups):
            if isinstance(parts, Exchange):
                yield parts
            elif type(parts) is list and len(parts) == 2 and (exchange := _of_two(*parts)):
                yield exchange
            else:
                yield from _requests((each.record | {"file": each.file} for each in parts), stats)


def _part(entry: RereadableExchange | LogRecord, file: str) -> RequestPart:
    if not isinstance(entry, RereadableExchange):
        return RecordPart(file, entry)
    if type(entry.exchange) is DecodedPart and entry.cached_record is None:
        return entry.exchange
    return RecordPart(file, entry.record())


def _unjoined_exchange(entry: RereadableExchange | LogRecord, file: str) -> Exchange:
    if isinstance(entry, dict):
        return exchange_of(entry, file)
    if entry.cached_record is None and type(entry.exchange) is Exchange:
        return entry.exchange
    return exchange_of(_part(entry, file).record, file)


def _of_two(start: RequestPart, end: RequestPart) -> Exchange | None:
    """Return what `_requests` would for a request's line and then its response's, but quickly."""
    if type(start) is not DecodedPart or type(end) is not DecodedPart:
        return None
    if start.status or not (start.target and end.status):
        return None
    if start.has_zone is not end.has_zone or start.body_field != end.body_field:
        return None
    sent = start.request_headers or end.request_headers
    received = start.response_headers or end.response_headers
    if media := start.content_type or end.content_type:
        sent = {"content-type": media, **(sent or {})}
    exchange = Exchange(
        start.file, start.line, start.method, start.target, end.status,
        _body(start.request or end.request, sent), _body(start.response or end.response, received),
        sent, received, start.time or end.time, start.client or end.client,
        end.duration_ms if start.duration_ms is None else start.duration_ms,
        end.validation_ms if start.validation_ms is None else start.validation_ms,
        False,
        start.labels if start.labels == end.labels else merged_labels(end.labels, start.labels),
        _NOT_LOGGED, start.weight or end.weight or 1, start.request_id, None, False,
        start.size + end.size,
    )  # fmt: skip
    if sent or received:
        add_from_headers(exchange)
    return exchange


def _body(text: bytes | None, headers: dict[str, str] | None) -> Body:
    body = logged_body(text)
    if type(body) is dict and "inputs" not in body and "outputs" not in body:
        return body
    return decode_body(body, content_type(headers))


def _requests(parts: Iterable[LogRecord], stats: ReadStats) -> Iterator[Exchange]:
    """Yield the exchanges of one id, which a retry or a restart can give several requests."""
    request: LogRecord = {}
    writers: set[str | None] = set()
    is_first = True
    for part in chain(parts, [{}]):
        if not part or _is_another_request(request, part, writers):
            if "needs_access_line" in request and is_first and not (part or writers):
                stats.skipped[LOGGED_TWICE] += 1
            elif is_request(request) or (is_first and "method" in request and "path" in request):
                yield exchange_of(request, request["file"])
            else:
                stats.skipped[ORPHAN] += 1
            request, writers, is_first = {}, set(), False
        if "body" in part and "path" not in part:
            part["response_body" if "status" in part else "request_body"] = part.pop("body")
        if _is_complete(part):
            writers.add(part.get("writer"))
        opens = "request_body" in part and "has_output" in request and "request_body" not in request
        request = merged(request, part) if opens else merged(part, request)


def _is_complete(record: LogRecord) -> bool:
    return "status" in record and is_request(record)


def _is_another_request(request: LogRecord, part: LogRecord, writers: set[str | None]) -> bool:
    if "path" in request and "path" in part and _route(request) != _route(part):
        return "status" in request
    if _is_complete(part):
        return part.get("writer") in writers
    if "path" in request and "path" in part and "status" in request:
        return part.get("writer") == request.get("writer")
    is_response = "response_body" in part or "error" in part
    return "request_body" in request and "request_body" in part and not is_response


def _route(record: LogRecord) -> str:
    return str(record["path"]).partition("?")[0]
