"""The plain record, decoded straight into an exchange. Most of a large run is spent here."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec

from driftlint.core.exchange import Exchange, NoBody
from driftlint.traffic import values
from driftlint.traffic.bodies import decode_body
from driftlint.traffic.json_text import MAX_DEPTH, is_too_deep
from driftlint.traffic.lines import Lines
from driftlint.traffic.records import Record, add_from_headers, content_type
from driftlint.traffic.times import EARLIEST, LATEST

_REMEMBERED = 10_000

_Milliseconds = Annotated[float, msgspec.Meta(ge=0, lt=EARLIEST)]


class _Plain(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"]
    path: str
    status: Annotated[int, msgspec.Meta(ge=100, le=599)]
    timestamp: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    request_headers: dict[str, str] | None = None
    request_body: Any = None
    response_headers: dict[str, str] | None = None
    response_body: Any = None
    client: str | None = None
    duration_ms: _Milliseconds | None = None
    validation_ms: _Milliseconds | None = None


def plain_exchanges(
    lines: Lines, file: str, otherwise: Callable[[int, bytes], Iterator[Record]]
) -> Iterator[Exchange | Record]:
    """Gives what the general reader would, and hands it every line that is not plain."""
    decode = msgspec.json.Decoder(_Plain).decode
    clients: dict[str | None, str | None] = {}
    lower_case_names: set[str] = set()
    is_lower_case = lower_case_names.issuperset
    for number, line in lines:
        try:
            plain = decode(line)
        except (ValueError, RecursionError):
            yield from otherwise(number, line)
            continue
        path, request, response = plain.path, plain.request_body, plain.response_body
        time = plain.timestamp.timestamp() if plain.timestamp else None
        openers = len(line) - len(line.replace(b"{", b"").replace(b"[", b""))  # beats count()
        if (
            not "/" <= path < "0"  # it starts with a slash
            or "#" in path
            or " " in path
            or not (time is None or EARLIEST < time < LATEST)
            or (openers > MAX_DEPTH and is_too_deep([request, response]))
        ):
            yield from otherwise(number, line)
            continue
        sent, received = plain.request_headers, plain.response_headers
        if sent is not None and not (sent and is_lower_case(sent)):
            sent = _headers(sent, lower_case_names)
        if received is not None and not (received and is_lower_case(received)):
            received = _headers(received, lower_case_names)
        if type(request) is not dict:
            request = _body(request, sent)
        if type(response) is not dict:
            response = _body(response, received)
        client = clients.get(plain.client) or _client(plain.client, clients)
        exchange = Exchange(
            file, number, plain.method, path, plain.status, request, response, sent, received,
            time, client, plain.duration_ms, plain.validation_ms,
        )  # fmt: skip
        if received or client is None:
            add_from_headers(exchange)
        yield exchange


def _headers(logged: dict[str, str], lower_case_names: set[str]) -> dict[str, str] | None:
    headers = values.headers(logged)
    if headers and len(lower_case_names) < _REMEMBERED:
        lower_case_names.update(name for name in headers if len(name) < 100)
    return headers


def _body(raw: Any, headers: dict[str, str] | None) -> Any:
    if raw is None:
        return NoBody.NOT_LOGGED
    return decode_body(values.READERS["body"](raw), content_type(headers))


def _client(logged: str | None, clients: dict[str | None, str | None]) -> str | None:
    client = values.client(logged)
    if len(clients) < _REMEMBERED and len(logged or "") < 100:
        clients[logged] = client
    return client
