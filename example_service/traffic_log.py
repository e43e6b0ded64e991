"""`--log`: one plain JSON record a request, as `driftlint check --traffic` reads it."""

import json
import time
from datetime import UTC, datetime
from typing import TextIO
from urllib.parse import parse_qsl, urlencode

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from example_service.bodies import LARGEST_BODY, decode
from example_service.errors import Json, Refusal

# An allow-list, as a credential can travel under any name.
_LOGGED_HEADERS = ("content-type", "user-agent", "server-timing", "retry-after")


def logged(app: ASGIApp, log: TextIO) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        arrived, start = datetime.now(UTC), time.perf_counter()
        request, response = bytearray(), bytearray()
        head: Message = {}

        async def copy_request() -> Message:
            message = await receive()
            request.extend(message.get("body", b""))
            return message

        async def copy_response(message: Message) -> None:
            response.extend(message.get("body", b""))
            if message["type"] == "http.response.start":
                head.update(message)
            elif not message.get("more_body"):
                # Written first, so that whoever has the answer finds its record in the log.
                duration_ms = round((time.perf_counter() - start) * 1000, 3)
                record = {
                    "timestamp": arrived.isoformat(timespec="milliseconds"),
                    **_exchange(scope, bytes(request), head, bytes(response)),
                    "duration_ms": duration_ms,
                }
                print(json.dumps(record, separators=(",", ":")), file=log, flush=True)
            await send(message)

        await app(scope, copy_request, copy_response)

    return serve


def _exchange(scope: Scope, request: bytes, head: Message, response: bytes) -> dict[str, Json]:
    headers = Headers(scope=scope)
    return {
        "client": headers.get("x-client-id") or scope["client"][0],
        "method": scope["method"],
        "path": _target(scope),
        "status": head["status"],
        "request_headers": _allowed(headers),
        "request_body": _body(request) if len(request) <= LARGEST_BODY else None,
        "response_headers": _allowed(Headers(raw=head["headers"])),
        "response_body": _body(response),
    }


def _target(scope: Scope) -> str:
    """No operation reads the query, so a value there is at best noise and at worst a key."""
    pairs = parse_qsl(scope["query_string"].decode("latin-1"))
    query = urlencode([(name, "REDACTED") for name, _ in pairs])
    path: str = scope["raw_path"].decode("latin-1")
    return f"{path}?{query}" if query else path


def _allowed(headers: Headers) -> dict[str, str]:
    return {name: headers[name] for name in _LOGGED_HEADERS if name in headers}


def _body(raw: bytes) -> Json:
    try:
        return decode(raw)
    except Refusal:
        return raw.decode(errors="replace") or None
