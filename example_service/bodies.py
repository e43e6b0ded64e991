"""Request bodies: limited in size before they are decoded, and strict JSON afterwards."""

import json
import math

from fastapi import Request
from starlette.requests import ClientDisconnect

from example_service.errors import Json, Refusal

LARGEST_BODY = 1024 * 1024
DEEPEST_NESTING = 32


async def read_body(request: Request) -> bytes:
    too_large = Refusal("too_large", f"The body is over {LARGEST_BODY} bytes.")
    if int(request.headers.get("content-length", 0)) > LARGEST_BODY:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > LARGEST_BODY:  # a chunked body states no length
                raise too_large
    except ClientDisconnect:
        raise Refusal("malformed", "The connection closed before the body ended.") from None
    media_type = request.headers.get("content-type", "").partition(";")[0]
    if body and media_type.strip().lower() != "application/json":
        raise Refusal("not_json", "Send the body with `Content-Type: application/json`.")
    return bytes(body)


def decode(body: bytes) -> Json:
    try:
        value = json.loads(body.decode("utf-8-sig"))
        _check_limits([value], DEEPEST_NESTING)
    except (ValueError, RecursionError) as error:
        raise Refusal("malformed", f"The body is not valid JSON: {error}.") from None
    return value


def _check_limits(values: Json, depth_left: int) -> None:
    """Python reads NaN, and reads 1e999 as infinity. No schema could judge either."""
    if depth_left < 0:
        raise ValueError(f"it is nested more than {DEEPEST_NESTING} deep")
    for value in values:
        kind = type(value)
        if kind is float and not math.isfinite(value):
            raise ValueError("it holds NaN or an infinite number")
        if kind is dict or kind is list:
            _check_limits(value.values() if kind is dict else value, depth_left - 1)
