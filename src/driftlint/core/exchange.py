"""One request and its response, from a log or from the live server."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from driftlint.core.grpc import GrpcStatus
from driftlint.core.source import Source
from driftlint.core.values import Json


class NoBody(Enum):
    """The reason why an exchange has no request or response body."""

    NOT_LOGGED = "not logged"
    NOT_SENT = "not sent"  # known to have been empty, which a log can seldom tell


@dataclass(frozen=True, slots=True)
class Cut:
    """A body that the logger truncated.

    `start` holds the values that ended before the cut. With `lacks_only_data`, it is the whole
    JSON of an inference request or response, some of whose tensors travelled outside it.
    """

    start: Json
    lacks_only_data: bool = False


@dataclass(frozen=True, slots=True)
class Text:
    """A body that is not JSON: prose, a form, CSV or malformed JSON."""

    text: str


@dataclass(frozen=True, slots=True)
class Event:
    """One event of a streamed response.

    `data` is its JSON, or a `Text`; `name` is the SSE `event:` line.
    """

    data: Json
    name: str | None = None

    @property
    def is_error(self) -> bool:
        """Whether the event reports an error, by its name or its data."""
        data = self.data if type(self.data) is dict else {}
        return "error" in (self.name, data.get("type"), data.get("object")) or bool(
            data.get("error")
        )


@dataclass(frozen=True, slots=True)
class Stream:
    """Server-sent events or JSON lines, without comments, `[DONE]` or a cut tail."""

    events: tuple[Event, ...]
    is_sse: bool


# A complete JSON value, or one of NoBody, Cut, Text and Stream.
Body = Json

# Which replica or release served a request: each key as the log spells it, and its value, sorted.
LogLabels = tuple[tuple[str, str], ...]


@dataclass(slots=True)
class Exchange:
    """One HTTP request and its response, as far as they were recorded.

    `None` means that the log does not say. It is not frozen, as one is built for every record.
    """

    file: str
    line: int
    method: str | None = None  # upper case
    target: str | None = None  # path and query as sent, without scheme or host
    status: int | None = None
    request: Body = NoBody.NOT_LOGGED
    response: Body = NoBody.NOT_LOGGED
    request_headers: Mapping[str, str] | None = None  # names in lower case
    response_headers: Mapping[str, str] | None = None
    time: float | None = None  # seconds since the epoch
    client: str | None = None
    duration_ms: float | None = None
    validation_ms: float | None = None  # the stage's share of `duration_ms`
    is_rebuilt: bool = False  # the log holds only the bodies' rows, so their other keys are unknown
    labels: LogLabels = ()
    # What the application logged of a failure. Without a response, it also stands for that.
    logged_error: Body = NoBody.NOT_LOGGED
    weight: float = 1  # the requests that it stands for, in a log that keeps only a sample
    request_id: str | None = field(default=None, compare=False)
    # Of a gRPC call. `status` is then its `http_status_of`, and an error's response is its message,
    # or a google.rpc.Status as JSON.
    grpc_status: GrpcStatus | None = None
    is_only_an_error: bool = False  # no line gives its status, which is taken to be 500
    size: int = field(default=0, compare=False)  # roughly, in bytes; it limits how many are held
    # It may have changed errors with a request that failed at the same time for another cause.
    has_doubtful_error: bool = False
    # Printed as a response near it, but may be a draft or another service's.
    printed_response: Json = None

    @property
    def source(self) -> Source:
        """The record's place in its log."""
        return Source("log", self.file, self.line)


def content_type(headers: Mapping[str, str] | None) -> str | None:
    """Return the `Content-Type` header, or None if it was not recorded."""
    return headers.get("content-type") if headers else None
