"""Log records, and their conversion to exchanges.

A record is what one line says of a request. With all its lines joined, it is an exchange.
"""

import marshal
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote

import msgspec

from driftlint.core.exchange import Body, Cut, Exchange, LogLabels, NoBody, content_type
from driftlint.core.values import Json
from driftlint.traffic.records import grpc, values
from driftlint.traffic.records.bodies import decode_body
from driftlint.traffic.records.parts import DecodedPart
from driftlint.traffic.records.times import epoch_seconds, stage_times
from driftlint.traffic.records.tracebacks import plain_error

# Keyed by the fields of `names.FIELDS`, with bodies not yet decoded, and by these:
#   line            where it starts
#   writer          tells apart two loggers that each write a line for the same request
#   local_time      in place of `timestamp`, if it has no zone; a wrapper's time with one wins
#   labels          see `Exchange`
#   request_type    a content type logged outside the headers; response_type likewise
#   is_access_line  it is a line of text, which the application may also have logged
#   is_capture      its layout has no method or path
#   is_outgoing     the service made the call, and did not serve it
#   is_pathless     only a gateway's route was logged, and that takes any path
#   is_mapped       the user's configuration named its path
#   is_noise        its layout has a path, but this line has none: TLS bytes on a plain port
#   is_rebuilt      see `Exchange`
#   is_sparse       a null in a body may stand for an absent field
#   has_ended       its layout has a status, but this request got none
#   has_output      a model's output was logged, in a layout without a status
#   has_unread_time its time is in no known spelling; has_unread_duration likewise
#   is_beside_access_line  it repeats a request, if the log has access lines at all
#   has_access_line that line was dropped as its duplicate
#   needs_access_line  an access line counts its request, and may not be joined to it
#   is_call         a client logged it, which in a server's log makes it an outgoing call
#   grpc_status     see `Exchange`; `status` is then the HTTP status of the same meaning
#   connection      of a gRPC call that an interceptor logged; `started` is its start, as logged
#   is_call_start   the line only says that such a call has begun
#   streams         the call is a stream of "responses", or of "either" side's messages
#   stream          the process and the stream that wrote it, as far as a wrapper tells
#   tag             what looks like a request's id in its text
#   text            it is no whole request, and this is its line, for `messages` to read
#   loose           the record of a request that this text may be the only line for
#   is_only_an_error  see `Exchange`; has_doubtful_error and printed_response likewise
#   error_message   a message with its id reported this, which counts if it has no `error`
#   failed_prediction  the error of a handler that could not predict, and may have answered 200
#   is_event        that text is the message of a structured line; `level` is that line's
#   is_usable       though it has a `text`, it can stand for a request or be joined to one by id
LogRecord = dict[str, Any]

_NOT_LOGGED: Body = NoBody.NOT_LOGGED  # looking up an enum's member is slow
_BODIES = ("request_body", "response_body", "body")
_CLIENT_HEADERS = ("x-client-id", "x-forwarded-for", "x-real-ip", "user-agent")
_RETRY_HEADERS = ("idempotency-key", "amz-sdk-invocation-id")
_ERROR_KEYS = {"error", "errors", "detail", "error_code"}
_OTHER_ERROR_KEYS = {"message", "code", "status", "statusCode", "type", "title", "error_type"}
_TAG = re.compile(r"(?<![\w/-])(?:[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{16,32}|(?<=\[)[0-9a-f]{8,})\b")
_NAMED_CLIENT = re.compile(r"(?<!\S)client(?:[_-]?(?:id|name))?=([^\s,;]++)")
_VARIABLE = re.compile(r"\{(\w+)\+?\}")


class RereadableExchange(msgspec.Struct):
    """An exchange from the fast path whose record may be needed, to join or to pair it.

    It keeps its raw line, from which a record is made only if one is needed.
    """

    exchange: Exchange | DecodedPart  # the latter in a log whose other lines are parts
    writer: str | None
    line: bytes
    read: Callable[[int, bytes], Iterator[LogRecord]]
    stream: str | None  # see `LogRecord`
    cached_record: LogRecord | None = None
    added: LogRecord | None = None  # to the exchange, from another line

    def record(self) -> LogRecord:
        """Return the general reader's record of the line, which is read on first use."""
        if self.cached_record is None:
            [self.cached_record] = self.read(self.exchange.line, self.line)
            self.cached_record |= self.added or {}
        return self.cached_record


class RereadablePart(msgspec.Struct, gc=False):
    """A line from the fast path that is no whole request, and so may also be read as a message."""

    part: DecodedPart
    line: bytes
    read: Callable[[int, bytes], Iterator[LogRecord]]
    stream: str | None  # see `LogRecord`
    words: tuple[object, ...] | None  # its levels and messages, or None if it is no event

    def record(self) -> LogRecord:
        """Return the general reader's record of the line."""
        [record] = self.read(self.part.line, self.line)
        return record


LogEntry = Exchange | RereadableExchange | RereadablePart | LogRecord


def line_of(entry: LogEntry) -> int:
    """Return the number of an entry's first line."""
    if isinstance(entry, dict):
        line: int = entry["line"]
        return line
    if isinstance(entry, RereadableExchange):
        return entry.exchange.line
    return entry.part.line if isinstance(entry, RereadablePart) else entry.line


def size_of(entry: LogEntry) -> int:
    """Return roughly how many bytes an entry's bodies take."""
    if isinstance(entry, dict):
        if entry.keys().isdisjoint(_BODIES):
            return 0
        bodies = [*map(entry.get, _BODIES)]
        try:
            return len(marshal.dumps(bodies, 2))
        except ValueError:  # one is decoded already, as a `Cut`
            return len(repr(bodies))
    return entry.size if isinstance(entry, Exchange) else len(entry.line)


def is_request(record: LogRecord) -> bool:
    """Whether a record has enough fields to count as a request.

    A path and a status are not enough, as a start-up event can have them too.
    """
    has_body = "request_body" in record or "response_body" in record
    if "path" not in record:
        has_request = "request_body" in record and "is_noise" not in record
        return has_request or ("is_capture" in record and (has_body or "status" in record))
    if "method" in record:
        return has_body or "status" in record or "has_ended" in record or "body" in record
    return has_body or ("status" in record and ("client" in record or "is_mapped" in record))


def time_of(record: LogRecord) -> float | None:
    """Return a record's time, preferring one that has a zone."""
    time: float | None = record.get("timestamp") or record.get("local_time")
    return time


def time_fields(record: LogRecord) -> LogRecord:
    """Return a record's times under their own keys, for another record to take."""
    return {key: record[key] for key in ("timestamp", "local_time") if key in record}


def tag_in(text: str) -> str | None:
    """Return the first UUID or long hexadecimal number in a text that is not part of a path."""
    return tag[0] if (tag := _TAG.search(text, 0, 1000)) else None


def client_named_in(text: str) -> str | None:
    """Return the value of `client=` or `client_id=` in a text."""
    return values.client(named[1]) if (named := _NAMED_CLIENT.search(text, 0, 1000)) else None


def is_same_source(one: LogLabels, other: LogLabels) -> bool:
    """Whether two lines can be from one replica, as no label that both have differs."""
    if one == other or not (one and other):
        return True
    known = dict(one)
    return all(known.get(key, value) == value for key, value in other)


def merged(outer: LogRecord, inner: LogRecord) -> LogRecord:
    """Return a record with the fields and the labels of both, preferring those of `inner`."""
    record = outer | inner
    if "labels" in outer and "labels" in inner:
        record["labels"] = merged_labels(outer["labels"], inner["labels"])
    return record


@lru_cache(maxsize=256)
def merged_labels(outer: LogLabels, inner: LogLabels) -> LogLabels:
    """Return the labels of both, preferring those of `inner`."""
    return tuple(sorted(dict(outer + inner).items()))


def exchange_of(record: LogRecord, file: str) -> Exchange:
    """Return the exchange for a complete record, with its bodies decoded."""
    get = record.get
    sent, received = _request_headers(record), get("response_headers")
    if received and "grpc-status" in received and "grpc_status" not in record:
        grpc.add_status(record, None)
    target, status = _target(record), get("status")
    if status == 200 and ("grpc_status" in record or sent or "." in (target or "")):
        status = grpc.settled_status(record, content_type(sent))
    request = _NOT_LOGGED
    if (logged := get("request_body", get("body"))) is not None:
        request = _body(record, logged, get("request_type"), sent)
    response = error = _NOT_LOGGED
    if (status or 0) >= 400 and (said := get("error", get("error_message"))) is not None:
        response = error = _body(record, plain_error(said), None, None)
    elif status == 200 and "failed_prediction" in record:
        response, error = failed_answer(record)
    if "response_body" in record:
        response = _body(record, record["response_body"], get("response_type"), received)
    if status is None and "has_output" in record and not _is_error(response):
        status = 200
    exchange = Exchange(
        file, record["line"], get("method"), target, status, request, response, sent, received,
        get("timestamp") or get("local_time"), get("client"), get("duration_ms"),
        get("validation_ms"), "is_rebuilt" in record, get("labels", ()), error, get("weight", 1),
        get("request_id"), get("grpc_status"), "is_only_an_error" in record, size_of(record),
    )  # fmt: skip
    exchange.has_doubtful_error = "has_doubtful_error" in record
    exchange.printed_response = get("printed_response")
    if "stages" in record:
        _add_stage_times(exchange, record["stages"])
    if sent or received:
        add_from_headers(exchange)
    return exchange


def failed_answer(record: LogRecord) -> tuple[Body, Body]:
    """Return the response that stands for a record's failed prediction, and its error."""
    said = record["failed_prediction"]
    return {"error": said}, _body(record, said, None, None)


def add_from_headers(exchange: Exchange) -> None:
    """Fill in an exchange's missing client, time and durations from its headers."""
    if exchange.client is None and (sent := exchange.request_headers):
        exchange.client = client_in(sent)
    if received := exchange.response_headers:
        if exchange.time is None:
            exchange.time = epoch_seconds(received.get("date"))
        if "server-timing" in received:
            _add_stage_times(exchange, received["server-timing"])


def client_in(headers: Mapping[str, str]) -> str | None:
    """Return the client that a request's headers name."""
    return values.client(next(filter(None, map(headers.get, _CLIENT_HEADERS)), None))


def _request_headers(record: LogRecord) -> dict[str, str] | None:
    sent: dict[str, str] | None = record.get("request_headers")
    for name in _RETRY_HEADERS:
        if name in record:
            sent = {name: record[name], **(sent or {})}
    if "content_type" in record:
        sent = {"content-type": record["content_type"], **(sent or {})}
    return sent


def _target(record: LogRecord) -> str | None:
    if (path := record.get("path")) is None:
        return None
    if filled := record.get("path_values"):  # the route was logged: /jobs/{id}
        path = _VARIABLE.sub(lambda name: quote(str(filled.get(name[1], name[0])), "/{}"), path)
    return f"{path}?{record['query']}" if "query" in record and "?" not in path else str(path)


def _add_stage_times(exchange: Exchange, stages: Json) -> None:
    validation, total = stage_times(stages)
    if exchange.validation_ms is None:
        exchange.validation_ms = validation
    if exchange.duration_ms is None:
        exchange.duration_ms = total


def _body(
    record: LogRecord, raw: Json, media: str | None, headers: Mapping[str, str] | None
) -> Body:
    if raw is None:
        return NoBody.NOT_LOGGED
    if "is_sparse" in record and (known := _without_nulls(raw)) != raw:
        return Cut(known)
    return decode_body(raw, media or content_type(headers))


def _without_nulls(value: Json) -> Json:
    if type(value) is dict:
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if type(value) is list else value


def _is_error(body: Body) -> bool:
    if type(body) is not dict or not body.keys() <= _ERROR_KEYS | _OTHER_ERROR_KEYS:
        return False
    return any(map(body.get, _ERROR_KEYS))
