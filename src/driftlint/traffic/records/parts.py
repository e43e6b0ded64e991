"""The lines of a request that was logged over several, until they are joined by their id."""

import marshal
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import msgspec
from msgspec.structs import astuple

from driftlint.core.exchange import LogLabels
from driftlint.core.values import Json
from driftlint.traffic.records import values
from driftlint.traffic.records.json_text import parse

_decode = msgspec.json.Decoder().decode
_read_body = values.READERS["body"]


@dataclass(frozen=True, slots=True)
class RecordPart:
    """A part from the general reader. Its record holds only plain values."""

    file: str
    record: dict[str, Any]

    @property
    def line(self) -> int:
        """The number of its first line."""
        return int(self.record["line"])

    @property
    def request_id(self) -> str | None:
        """The id by which it is joined."""
        return self.record.get("request_id")

    @property
    def method(self) -> str | None:
        """Its request's method, if it has that."""
        return self.record.get("method")

    @property
    def target(self) -> str | None:
        """Its request's path, if it has that."""
        return self.record.get("path")

    @property
    def status(self) -> int | None:
        """Its response's status, if it has that."""
        return self.record.get("status")


class DecodedPart(msgspec.Struct, gc=False):
    """A part from the fast path, with the fields of an `Exchange` and its bodies still as JSON.

    It has both a method and a target, or neither. Without them, it never has both a status and a
    request body.
    """

    file: str
    line: int
    method: str | None
    target: str | None
    status: int | None
    request: bytes | None
    response: bytes | None
    request_headers: dict[str, str] | None
    response_headers: dict[str, str] | None
    time: float | None
    client: str | None
    duration_ms: float | None
    validation_ms: float | None
    labels: LogLabels
    weight: float | None
    request_id: str | None
    hostname: str | None
    pid: str | None
    content_type: str | None
    has_zone: bool
    body_field: str  # "request_body", or "body", which other lines may have for the response
    writer: str | None
    size: int  # of its line, in bytes

    @property
    def record(self) -> dict[str, Any]:
        """The general reader's record of the line, as far as joining needs it."""
        fields = {
            "line": self.line,
            "method": self.method,
            "path": self.target,
            "status": self.status,
            self.body_field: logged_body(self.request),
            "response_body": logged_body(self.response),
            "request_headers": self.request_headers,
            "response_headers": self.response_headers,
            "timestamp" if self.has_zone else "local_time": self.time,
            "client": self.client,
            "duration_ms": self.duration_ms,
            "validation_ms": self.validation_ms,
            "labels": self.labels or None,
            "weight": self.weight,
            "request_id": self.request_id,
            "hostname": self.hostname,
            "pid": self.pid,
            "content_type": self.content_type,
            "writer": self.writer,
        }
        return {name: value for name, value in fields.items() if value is not None}


RequestPart = RecordPart | DecodedPart
PlainPart = tuple[Any, ...] | bytes


def as_plain(part: RequestPart) -> PlainPart:
    """Return a part as values that can be marshalled."""
    return (
        astuple(part) if isinstance(part, DecodedPart) else marshal.dumps((part.file, part.record))
    )


def as_part(plain: PlainPart | DecodedPart) -> RequestPart:
    """Undo `as_plain`."""
    if isinstance(plain, bytes):
        return RecordPart(*marshal.loads(plain))
    return DecodedPart(*plain) if isinstance(plain, tuple) else plain


def id_checksum(part: RequestPart) -> int:
    """Return a number for a part's id that is the same in every process."""
    return crc32(str(part.request_id).encode(errors="surrogatepass"))


def logged_body(text: bytes | None) -> Json:
    """Return what a record holds for a body, given the JSON under its key."""
    if text is None:
        return None
    try:
        value = _decode(text)
    except ValueError:  # a number out of range, or half a character
        value = parse(text.decode())
    return _read_body(value) if type(value) is str else value
