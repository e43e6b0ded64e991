"""The requests and messages that are held back until they have been paired."""

import re
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from operator import itemgetter
from urllib.parse import unquote

import msgspec

from driftlint.core.exchange import Exchange, LogLabels, NoBody
from driftlint.traffic.formats.text_lines import time_in
from driftlint.traffic.messages.assembly import LogMessage, UnreadMessage
from driftlint.traffic.messages.notes import Note, Role
from driftlint.traffic.records.record import (
    LogRecord,
    RereadableExchange,
    is_same_source,
    time_fields,
)
from driftlint.traffic.records.stats import ReadStats

REACH = 256  # requests and messages, on either side of a message
NEARBY = 32
BEFORE, AFTER = -1, 1
_NOT_LOGGED = NoBody.NOT_LOGGED  # looking up an enum's member is slow
_OF_A_WRAPPER = ("line", "labels", "stream", "timestamp", "local_time")
_BEFORE_A_VALUE = re.compile("[{'\"]")  # a time in a body is not its line's
_without_identifiers = lru_cache(256)(partial(re.compile(r"/(?:\d+\b|[^/]{16,})").sub, "/"))


class HeldRequest(msgspec.Struct, eq=False):
    """A request in the window, and the messages that it was given."""

    entry: Exchange | RereadableExchange | LogRecord
    given: dict[Role, "HeldMessage"] = {}
    cached_facts: LogRecord | None = None
    has_borrowed_id: bool = False  # that of a message which was given to it by order
    has_overlapped: bool = False
    text: LogRecord | None = None  # the loose line that it was read from

    @property
    def facts(self) -> LogRecord:
        """Its record, or as much of one as pairing needs."""
        entry = self.entry
        if isinstance(entry, dict):
            return entry
        if isinstance(entry, RereadableExchange):
            return entry.record()
        if self.cached_facts is None:
            facts: LogRecord = {
                "method": entry.method,
                "path": entry.target,
                "status": entry.status,
            }
            facts |= {"labels": entry.labels, "timestamp": entry.time}
            bodies = ("request_body", entry.request), ("response_body", entry.response)
            self.cached_facts = facts | {
                key: body for key, body in bodies if body is not _NOT_LOGGED
            }
        return self.cached_facts

    @property
    def status(self) -> int | None:
        """Its status, without reading its line again."""
        entry = self.entry
        if isinstance(entry, dict):
            return entry.get("status")
        return entry.status if isinstance(entry, Exchange) else entry.exchange.status

    @property
    def path(self) -> str:
        """Its decoded path, without the query."""
        return unquote((self.facts.get("path") or "").partition("?")[0])

    @property
    def only_reads(self) -> bool:
        """Whether it is a GET or a HEAD, as a probe is, and so has no body."""
        return self.facts.get("method") in ("GET", "HEAD")

    @property
    def route(self) -> str:
        """Its path, less the segments that seem to be identifiers."""
        return _without_identifiers(self.path)

    @property
    def labels(self) -> LogLabels:
        """The labels of its source."""
        if isinstance(self.entry, RereadableExchange):
            return self.entry.exchange.labels
        if isinstance(self.entry, Exchange):
            return self.entry.labels
        labels: LogLabels = self.facts.get("labels", ())
        return labels

    @property
    def tag(self) -> str | None:
        """Its id, or what looks like one in its line."""
        if isinstance(self.entry, RereadableExchange) and self.entry.exchange.request_id:
            return self.entry.exchange.request_id
        tag: str | None = self.facts.get("request_id") or self.facts.get("tag")
        return tag


@dataclass(eq=False)
class HeldMessage:
    """A message in the window."""

    message: LogMessage
    note: Note | None = None
    is_settled: bool = False
    is_given: bool = False
    has_owner: bool = False  # it is about a request that is counted without it
    is_counted: bool = False  # as an open body
    is_doubtful: bool = False  # it may have changed places with one that says something else
    has_unlike_rival: bool = False  # and that one is an error of another cause
    is_amid_others: bool = False  # for all that its log shows; see `OpenBodies`

    @property
    def labels(self) -> LogLabels:
        """The labels of its source."""
        labels: LogLabels = self.message.record.get("labels", ())
        return labels

    @property
    def times(self) -> LogRecord:
        """The times of its line and of its wrapper."""
        prefix = _BEFORE_A_VALUE.split(self.message.text, 1)[0]
        return time_in(prefix) | time_fields(self.message.record)


class HeldItems:
    """The latest requests and messages of a file in its order, and what the file has shown."""

    def __init__(self, file: str, stats: ReadStats) -> None:
        self.file, self.stats = file, stats
        self.items: list[HeldRequest | HeldMessage | UnreadMessage] = []
        self.unread = 0  # the index of the first item that is not read
        self.is_server = self.has_requests = self.has_unanswered = False
        self.started: set[LogLabels] = set()  # sources whose server starts before their requests
        self._indexed: dict[bool, list[tuple[int, HeldRequest]]] = {}  # by whether only the failed
        self._by_tag: dict[str | None, list[tuple[int, HeldRequest]]] = {}

    def reindex(self) -> None:
        """Take note that the items have changed."""
        self._indexed.clear()
        self._by_tag.clear()

    def note_tag(self, index: int, request: HeldRequest) -> None:
        """Take note that a request was given an id."""
        if self._by_tag:
            insort(self._by_tag.setdefault(request.tag, []), (index, request), key=itemgetter(0))

    def with_tag(self, at: int, placed: HeldMessage, tag: str) -> HeldRequest | None:
        """Return the nearest request of a message's source with a tag, if possible after it."""
        if not self._by_tag:
            for index, item in self._requests(only_failed=False):
                self._by_tag.setdefault(item.tag, []).append((index, item))
        for side in (AFTER, BEFORE) if tag in self._by_tag else ():
            for _, request in _within_reach(self._by_tag[tag], at, placed.labels, side):
                if request.tag == tag:
                    return request
        return None

    def requests(
        self, at: int, placed: HeldMessage, side: int, *, only_failed: bool = False
    ) -> Iterator[tuple[int, HeldRequest]]:
        """Return the requests of a message's source on one side of it, the nearest first."""
        return _within_reach(self._requests(only_failed=only_failed), at, placed.labels, side)

    def _requests(self, *, only_failed: bool) -> list[tuple[int, HeldRequest]]:
        if only_failed not in self._indexed:
            self._indexed[only_failed] = [
                (index, item)
                for index, item in enumerate(self.items)
                if type(item) is HeldRequest
                and not (only_failed and 0 < (item.status or 0) < 400)
                and not self.is_outgoing(item)
            ]
        return self._indexed[only_failed]

    def failures_around(
        self, at: int, placed: HeldMessage, side: int
    ) -> Iterator[tuple[int, HeldRequest]]:
        """Yield the requests that did not succeed, first on one side of a message."""
        for each in (side, -side):
            yield from self.requests(at, placed, each, only_failed=True)

    def has_start(self, placed: HeldMessage) -> bool:
        """Whether the file has the start of the server that wrote a message."""
        return any(is_same_source(each, placed.labels) for each in self.started)

    def is_outgoing(self, request: HeldRequest) -> bool:
        """Whether a request is a call that the server made."""
        return self.is_server and type(request.entry) is dict and "is_call" in request.entry

    def placed_as(self, request: LogRecord, text: LogRecord) -> LogRecord:
        """Return a request's record with what the wrapper of the text that it is from says."""
        record = request | {key: text[key] for key in _OF_A_WRAPPER if key in text}
        self.stats.note_zone(self.file, record)
        return record


def of_source(
    items: Iterable[HeldRequest | HeldMessage | UnreadMessage], placed: HeldMessage
) -> Iterator[HeldRequest | HeldMessage]:
    """Yield the items that have been read and may be from a message's replica."""
    for item in items:
        if not isinstance(item, UnreadMessage) and is_same_source(item.labels, placed.labels):
            yield item


def _within_reach(
    requests: list[tuple[int, HeldRequest]], at: int, labels: LogLabels, side: int
) -> Iterator[tuple[int, HeldRequest]]:
    start = bisect_left(requests, at, key=itemgetter(0))
    for position in range(start - 1, -1, -1) if side == BEFORE else range(start, len(requests)):
        index, item = requests[position]
        if abs(index - at) >= REACH:
            return
        if not labels or is_same_source(item.labels, labels):
            yield index, item


def is_unanswered(record: LogRecord) -> bool:
    """Whether a request ended without a status."""
    return "has_ended" in record and "status" not in record and "grpc_status" not in record
