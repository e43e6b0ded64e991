"""A bounded sample of distinct requests, which is the same in any order and under any sharding."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from driftlint.core.exchange import Body, Cut, Exchange, NoBody, Text
from driftlint.core.privacy import SEVERAL_REQUESTS
from driftlint.core.values import JSON_TYPES, Json
from driftlint.evidence.collect.counters import Occurrences
from driftlint.evidence.collect.packing import digest, packed, unpacked
from driftlint.evidence.collect.redaction import KeptValue

if TYPE_CHECKING:
    from driftlint.evidence.collect.outliner import Outliner

NO_CEILING = 2**64
LARGE_SAMPLE = 512
SMALL_SAMPLE = 64
# Most sampled requests are dropped again, so a small one is outlined only at the end.
LARGEST_DEFERRED = 8192

ReasonValues = tuple[tuple[KeptValue, ...], ...]  # a failure's values, for each of its reasons


class SampledHeaders(NamedTuple):
    """The headers that are a part of a sampled request."""

    names: tuple[str, ...]
    besides_type: frozenset[str]  # which most requests have none of


@dataclass(slots=True)
class SampledRequest:
    """One client's request, with all its attempts."""

    outline: bytes | Callable[[], bytes]  # packed
    client: str
    example: tuple[str, int]
    identity: int | None  # see `request_hash`
    variant: ReasonValues | None = None
    label: str = ""  # see `Tally.by_label`
    count: int = 0
    first: float = math.inf
    last: float = -math.inf

    def packed_outline(self) -> bytes:
        """Return the outline, which is built on first use, as only a failure gives it one."""
        if callable(self.outline):
            self.outline = self.outline()
        return self.outline

    def merge(self, other: "SampledRequest") -> None:
        """Add the attempts of the same request in another part of the log."""
        self.count += other.count
        self.first, self.last = min(self.first, other.first), max(self.last, other.last)
        if other.example < self.example:
            self.example, self.outline, self.variant = other.example, other.outline, other.variant


@dataclass(slots=True)
class RequestSample:
    """The distinct requests with the smallest hashes, each with its exact count and times."""

    size: int = SMALL_SAMPLE
    by_hash: dict[int, SampledRequest] = field(default_factory=dict)
    ceiling: int = field(default=NO_CEILING, compare=False)  # no greater hash can be among them

    @property
    def is_whole(self) -> bool:
        """Whether no request was left out."""
        return self.ceiling == NO_CEILING

    def add(
        self,
        key: int,
        content: bytes,
        exchange: Exchange,
        outliner: "Outliner",
        variant: ReasonValues | None = None,
    ) -> None:
        """Count an accepted request or, if its reasons' values are given, a failed one.

        `key` is the `digest` of what `contents_of` gives for it.
        """
        if key > self.ceiling:
            return
        by_hash, origin = self.by_hash, (exchange.file, exchange.line)
        request = by_hash.get(key)
        if request is None:
            client = outliner.redaction.client(exchange.client)
            message = "" if variant is None else outliner.message(exchange)
            later = _outline_of(exchange, content, partial(outliner.packed, message=message))
            identity = None if variant is None else request_hash(exchange)
            request = by_hash[key] = SampledRequest(
                later, client, origin, identity, variant, outliner.label(exchange)
            )
        elif origin < request.example:
            request.example, request.variant = origin, variant
        request.count += 1
        if (time := exchange.time) is not None:
            if time < request.first:
                request.first = time
            if time > request.last:
                request.last = time
        if len(by_hash) > 2 * self.size:
            self.trim()

    def merge(self, other: "RequestSample") -> None:
        """Add another sample's requests to this one."""
        self.size = max(self.size, other.size)
        self.ceiling = min(self.ceiling, other.ceiling)
        for key, request in other.by_hash.items():
            if key in self.by_hash:
                self.by_hash[key].merge(request)
            else:
                self.by_hash[key] = replace(request)
        self.trim()

    def trim(self) -> None:
        """Drop all but the `size` requests with the smallest hashes."""
        kept = sorted(key for key in self.by_hash if key <= self.ceiling)
        if len(kept) > self.size:
            self.ceiling = kept[self.size - 1]
        self.by_hash = {key: self.by_hash[key] for key in kept[: self.size]}


def contents_of(exchanges: Iterable[Exchange], headers: SampledHeaders) -> list[bytes]:
    """Return what a sample tells each request from others by, with its body last."""
    contents, is_plain = [], headers.besides_type.isdisjoint
    for each in exchanges:
        body, sent = each.request, each.request_headers
        held: Json = None
        if sent:
            held = sent.get("content-type") if is_plain(sent) else [*map(sent.get, headers.names)]
        if type(body) not in JSON_TYPES:
            body = _in_place_of_body(each)
        contents.append(packed((each.target, each.client, each.labels, held, body)))
    return contents


def request_hash(exchange: Exchange, takes_body: bool | None = None) -> int | None:
    """Return a hash of the request, if enough of it was logged to tell it from another.

    `takes_body` says whether its operation has one, where a spec tells.
    """
    body = exchange.request
    if type(body) is Text:
        body = body.text
    elif type(body) not in JSON_TYPES:
        takes_body = exchange.method != "GET" if takes_body is None else takes_body
        if takes_body and body is not NoBody.NOT_SENT:
            return None
        body = None
    return digest(packed((exchange.target, body)))


def note_distinct(seen: Occurrences, exchanges: Sequence[Exchange]) -> None:
    """Note which distinct requests some records are, until there are several."""
    for exchange in exchanges:
        if len(seen.requests) >= SEVERAL_REQUESTS:
            return
        seen.requests |= {request_hash(exchange) or digest(str(exchange.source).encode())}


def request_only(each: Exchange, body: Body) -> Exchange:
    """Return an exchange's request with some body, to be held without its response."""
    return Exchange(
        *(each.file, each.line, each.method, each.target, each.status, body),
        request_headers=each.request_headers,
        time=each.time,
        client=each.client,
        labels=each.labels,
        grpc_status=each.grpc_status,
    )


def _in_place_of_body(exchange: Exchange) -> Json:
    body = exchange.request
    if type(body) is Text or type(body) is Cut:
        return repr(body)
    # Without their bodies, no two requests are known to be the same.
    return None if exchange.method == "GET" else (exchange.time, exchange.line)


def _outline_of(
    exchange: Exchange, data: bytes, outline: Callable[[Exchange], bytes]
) -> bytes | Callable[[], bytes]:
    if len(data) > LARGEST_DEFERRED:
        return outline(exchange)
    if type(exchange.request) not in JSON_TYPES:
        return partial(outline, request_only(exchange, exchange.request))
    bodiless = request_only(exchange, NoBody.NOT_LOGGED)
    return lambda: outline(request_only(bodiless, unpacked(data)[-1]))
