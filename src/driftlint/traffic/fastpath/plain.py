"""Decodes lines of one JSON object, bare or in a wrapper, straight into exchanges and parts.

Most of the time of a run is spent here.
"""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import lru_cache
from typing import Any

import msgspec

from driftlint.core.exchange import Exchange, LogLabels, NoBody, content_type
from driftlint.core.grpc import is_grpc_call
from driftlint.traffic.fastpath.shapes import LineShape
from driftlint.traffic.fastpath.wrapping import WrappedLines
from driftlint.traffic.records import values
from driftlint.traffic.records.bodies import decode_body
from driftlint.traffic.records.fields import LogFieldReader
from driftlint.traffic.records.json_text import MAX_DEPTH, is_too_deep
from driftlint.traffic.records.parts import DecodedPart, logged_body
from driftlint.traffic.records.record import (
    LogEntry,
    LogRecord,
    RereadableExchange,
    RereadablePart,
    add_from_headers,
)
from driftlint.traffic.records.times import EARLIEST, LATEST, epoch_seconds, time_field
from driftlint.traffic.records.tracebacks import HEADING

_NOT_LOGGED = NoBody.NOT_LOGGED  # looking up an enum's member is slow
_MAX_CACHED = 10_000
_LONGEST_BLANK = 12  # bytes of JSON for a body that may stand for none
_TRACEBACK, _BRACKET = HEADING.encode(), ord("(")  # one of its bytes is far quicker to find
# A message that holds no prefix, request, pair or value.
_PLAIN_WORDS = re.compile(r"(?:[A-Za-z][A-Za-z _.,:-]{0,200})?")

# Methods, paths, statuses, durations and processes repeat.
_request_line = lru_cache(maxsize=1024)(values.request_line)
_status = lru_cache(maxsize=128)(values.status)
_seconds_as_ms = lru_cache(maxsize=8192)(values.READERS["duration_s"])
_read_body = values.READERS["body"]
_word = lru_cache(maxsize=256)(values.word)


LineReader = Callable[[int, bytes], Iterator[LogRecord]]  # the general reader, of a numbered line


class JsonLines:
    """Reads the lines of one file that fit a shape.

    `exchange` and `part` take a line's number, the line, and that inside its wrapper. They raise
    `ValueError` if it does not fit, and return None if the general reader has to see it even so.
    Each spells out the steps that they share, as a call for each would double their time.
    """

    def __init__(self, file: str, fields: LogFieldReader, fallback: LineReader) -> None:
        self._file, self._fields, self._fallback = file, fields, fallback
        self._clients: dict[str | None, str | None] = {}
        self._plain_paths: set[str | None] = {None}
        self._lower_case_names: set[str] = set()
        # The general reader sees each kind of line without a body once, to note keys that may be.
        self._without_body: set[tuple[str | None, int]] = set()

    def reader(
        self, shape: LineShape, wrapped: WrappedLines | None
    ) -> Callable[[int, bytes, bytes], LogEntry | None]:
        """Take a shape and a wrapper, and return the method that reads their lines."""
        self._decode, self._writer, self._wrapped = shape.decode, shape.writer, wrapped
        self._has_text_fields, self._other_clients = shape.has_text_fields, shape.other_clients
        self._labels_of = shape.labels
        self._has_labels = bool(shape.labels or self._fields.label_keys)
        if not shape.parts:
            return self.exchange
        self._words_of, self._body_field, self._noise_key, self._has_stack_key = shape.parts
        return self.part

    def exchange(self, number: int, whole: bytes, line: bytes) -> LogEntry | None:
        """Return the entry of a line that is a whole request."""
        plain = self._decode(line)
        if self._has_text_fields:
            method, path, status, duration = _text_fields(plain)
        else:
            method, path, status = plain.method, plain.path, plain.status
            duration = plain.duration_ms
        request, response, stamp = plain.request_body, plain.response_body, plain.timestamp
        time = stamp.timestamp() if type(stamp) is datetime else epoch_seconds(stamp)
        sent, received = plain.request_headers, plain.response_headers
        if sent is not None and not (sent and self._lower_case_names.issuperset(sent)):
            sent = self._headers(sent)
        received = None if received is None else self._headers(received)
        labels = self._labels(plain, line, sent) if self._has_labels else ()
        if plain.content_type is not None:
            sent = {"content-type": plain.content_type, **(sent or {})}
        openers = len(line) - len(line.replace(b"{", b"").replace(b"[", b""))  # beats count()
        is_nested_deeply = openers > MAX_DEPTH and is_too_deep([[[request, response]]])
        if type(request) is not dict or "inputs" in request or "outputs" in request:
            request = _body(request, sent)
        if type(response) is not dict or "inputs" in response or "outputs" in response:
            response = _body(response, received)
        if (
            line[0] != 123  # an indented line may be inside a larger object
            or is_nested_deeply
            or not (path in self._plain_paths or self._is_plain_path(path))
            or (status >= 400 and _BRACKET in line and _TRACEBACK in line)
            or not (stamp is None or EARLIEST < (time or 0) < LATEST)
            or (request is _NOT_LOGGED and self._is_new((method, openers)))
            or (sent and "grpc" in sent.get("content-type", ""))
            or (received and "grpc-status" in received)
        ):
            return None
        client = self._clients.get(plain.client) or self._client(plain)
        request_id, weight = plain.request_id, plain.weight
        exchange = Exchange(
            self._file, number, method, path, status, request, response, sent, received,
            time, client, duration, plain.validation_ms, False, labels,
            _NOT_LOGGED, (weight and values.weight_of_share(weight)) or 1,
            None if request_id is None else str(request_id).strip(), None, False, len(whole),
        )  # fmt: skip
        entry: LogEntry = exchange
        if wrapped := self._wrapped:
            has_zone = type(stamp) is datetime or _has_zone(stamp)
            if not (origin := wrapped.add_to(exchange, has_zone)):
                return None
            entry = RereadableExchange(exchange, self._writer, whole, wrapped.reread, origin.stream)
        elif request_id is not None or self._has_text_fields:
            entry = RereadableExchange(exchange, self._writer, whole, self._fallback, None)
        if received or (client is None and sent):
            add_from_headers(exchange)
        return entry

    def part(self, number: int, whole: bytes, line: bytes) -> LogEntry | None:
        """Return the entry of a line in a log whose requests have several."""
        plain = self._decode(line)
        if self._has_text_fields:
            method, path, status, duration = _text_fields(plain)
        else:
            method, path, status = plain.method, plain.path, plain.status
            duration = plain.duration_ms
        request, response, stamp = plain.request_body, plain.response_body, plain.timestamp
        has_zone = type(stamp) is datetime
        time = stamp.timestamp() if has_zone else epoch_seconds(stamp)
        has_zone = has_zone or _has_zone(stamp)
        sent, received, media = plain.request_headers, plain.response_headers, plain.content_type
        sent = None if sent is None else self._headers(sent)
        received = None if received is None else self._headers(received)
        if not line.isascii():
            line.decode()  # the decoder has not checked the bodies
        if request is not None and len(request := bytes(request)) < _LONGEST_BLANK:
            request = _unless_blank(request)
        if response is not None and len(response := bytes(response)) < _LONGEST_BLANK:
            response = _unless_blank(response)
        openers = len(line) - len(line.replace(b"{", b"").replace(b"[", b""))
        request_id, words, is_event = (
            plain.request_id,
            self._words_of(plain),
            path or status or request,
        )
        if (
            line[0] != 123
            or (openers > MAX_DEPTH and is_too_deep(msgspec.json.decode(line)))
            or not (path in self._plain_paths or self._is_plain_path(path))
            or (self._has_stack_key and _TRACEBACK in line)
            or not (stamp is None or EARLIEST < (time or 0) < LATEST)
            or (request is None and self._is_new((method, openers)))
            or (sent and "grpc" in sent.get("content-type", ""))
            or (media and "grpc" in media)
            or (received and "grpc-status" in received)
            or (request_id is None and not (path and status))
            or (not method if path else method or (status and request))
            or (not is_event and (words or not response))
            or (words and not _are_plain(words))
            or (self._noise_key and not path and self._noise_key in line)
        ):
            return None
        client, weight, hostname, pid = plain.client, plain.weight, plain.hostname, plain.pid
        if client or self._other_clients:
            client = self._clients.get(client) or self._client(plain)
        part = DecodedPart(
            self._file, number, method, path, status, request, response, sent, received, time,
            client or None, duration, plain.validation_ms,
            self._labels(plain, line, sent) if self._has_labels else (),
            values.weight_of_share(weight) if weight else None,
            None if request_id is None else str(request_id).strip(),
            None if hostname is None else _word(hostname), None if pid is None else _word(pid),
            media, has_zone or time is None, self._body_field, method and self._writer, len(whole),
        )  # fmt: skip
        reread, stream = self._fallback, None
        if wrapped := self._wrapped:
            if not (origin := wrapped.add_to(part, has_zone)):
                return None
            reread, stream = wrapped.reread, origin.stream
            words = (*words, origin.level) if origin.level else words
        if path and status:
            return RereadableExchange(part, self._writer, whole, reread, stream)
        return RereadablePart(part, whole, reread, stream, words if is_event else None)

    def _headers(self, logged: dict[str, str]) -> dict[str, str] | None:
        if logged and self._lower_case_names.issuperset(logged):
            return logged
        headers = values.headers(logged)
        if headers and len(self._lower_case_names) < _MAX_CACHED:
            self._lower_case_names.update(name for name in headers if len(name) < 100)
        return headers

    def _labels(self, plain: Any, line: bytes, sent: dict[str, str] | None) -> LogLabels:
        labels = self._labels_of(plain) if self._labels_of else ()
        if self._fields.label_keys:
            return self._fields.with_named_labels(labels, msgspec.json.decode(line), sent)
        return labels

    def _client(self, plain: Any) -> str | None:
        clients = self._clients
        for name in ("client", *self._other_clients):
            if (logged := getattr(plain, name)) in clients:
                client = clients[logged]
            else:
                client = values.client(logged)
                if len(clients) < _MAX_CACHED and len(logged or "") < 100:
                    clients[logged] = client
            if client:
                return client
        return None

    def _is_plain_path(self, path: str) -> bool:
        """Whether the general reader takes a path as it is, and for a request of plain HTTP."""
        is_plain = (
            "/" <= path < "0"  # it starts with a slash
            and "#" not in path
            and " " not in path
            and "+}" not in path
            and path.isprintable()
            and not ("." in path and is_grpc_call(None, path, None))
        )
        if is_plain and len(self._plain_paths) < _MAX_CACHED and len(path) < 100:
            self._plain_paths.add(path)
        return is_plain

    def _is_new(self, kind: tuple[str | None, int]) -> bool:
        if kind in self._without_body or len(self._without_body) >= _MAX_CACHED:
            return False
        self._without_body.add(kind)
        return True


def _text_fields(plain: Any) -> tuple[str, str, int, float | None]:
    """Return a line's method, path, status and duration. The path is empty if any is unusable."""
    method, path, status, duration = plain.method, plain.path, plain.status, plain.duration_ms
    if plain.request_line is not None:
        verb, target = _request_line(plain.request_line) or (None, "")
        if verb is None:
            return "", "", 0, None
        method = method or verb
        if path is None or ("?" not in path and target.startswith(f"{path}?")):
            path = target
    if type(status) is str and (status := _status(status)) is None:
        return "", "", 0, None
    if plain.duration_s is not None and (duration := _seconds_as_ms(plain.duration_s)) is None:
        return "", "", 0, None
    return method, path, status, duration


def _has_zone(stamp: Any) -> bool:
    return stamp is not None and time_field(stamp) == "timestamp"


@lru_cache(maxsize=256)
def _are_plain(words: tuple[object, ...]) -> bool:
    return all(type(each) is not str or _PLAIN_WORDS.fullmatch(each) for each in words)


def _unless_blank(body: bytes) -> bytes | None:
    return None if logged_body(body) is None else body


def _body(raw: Any, headers: dict[str, str] | None) -> Any:
    if raw is None:
        return _NOT_LOGGED
    return decode_body(_read_body(raw), content_type(headers))
