"""Gives each message to its request: by id if both have one, and else by source and order."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from heapq import merge
from itertools import chain, islice
from operator import itemgetter
from typing import NamedTuple
from urllib.parse import unquote

import msgspec

from driftlint.core.exchange import Exchange, LogLabels, NoBody
from driftlint.traffic.messages.assembly import LogMessage, MessageAssembler, UnreadMessage
from driftlint.traffic.messages.crashes import (
    UnclaimedErrors,
    failed_request,
    failed_start,
    is_other_error,
    is_uncaught,
)
from driftlint.traffic.messages.notes import (
    Note,
    Role,
    Strength,
    are_quiet,
    is_quiet,
    read_note,
)
from driftlint.traffic.messages.unexplained import SERVER_ERRORS, lacks_error, note_lack
from driftlint.traffic.records.bodies import decode_body
from driftlint.traffic.records.record import (
    LogEntry,
    LogRecord,
    RereadableExchange,
    RereadablePart,
    is_same_source,
    time_of,
)
from driftlint.traffic.records.stats import NOT_A_REQUEST, OUTGOING, ReadStats

REACH = 256  # requests and messages, on either side of a message
_MAX_SECONDS = 60  # between a failure and its error, where both have a time with a zone
_MAX_KINDS = 1000
_NEARBY = 32
_USUALLY = 0.8
_UNUSUAL_SIDE = 4  # times as far away as a request on the usual side
_BEFORE, _AFTER = -1, 1
_ID_FIELDS = ("request_id", "hostname", "pid")
_NOT_LOGGED = NoBody.NOT_LOGGED  # looking up an enum's member is slow
_TIMES = ("timestamp", "local_time")
_OF_A_WRAPPER = ("line", "labels", "stream", *_TIMES)


class _Attempt(NamedTuple):
    """One round of pairing by order."""

    strengths: tuple[Strength, ...]
    is_adjacent: bool
    is_expected: bool = True  # otherwise, tracebacks that found no 5xx try the other failures


_ATTEMPTS = (
    *(
        _Attempt((each,), near)
        for each in (Strength.SURE, Strength.LIKELY)
        for near in (True, False)
    ),
    *(_Attempt(tuple(Strength), near, is_expected=False) for near in (True, False)),
    *(_Attempt((Strength.LOOSE,), near) for near in (True, False)),
)


class _Request(msgspec.Struct, eq=False):
    """A request in the window, and the messages that it was given."""

    entry: Exchange | RereadableExchange | LogRecord
    given: dict[Role, "_Placed"] = {}
    cached_facts: LogRecord | None = None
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
        entry = self.entry
        if isinstance(entry, dict):
            return entry.get("status")
        return entry.status if isinstance(entry, Exchange) else entry.exchange.status

    @property
    def path(self) -> str:
        return unquote((self.facts.get("path") or "").partition("?")[0])

    @property
    def labels(self) -> LogLabels:
        if isinstance(self.entry, RereadableExchange):
            return self.entry.exchange.labels
        if isinstance(self.entry, Exchange):
            return self.entry.labels
        labels: LogLabels = self.facts.get("labels", ())
        return labels

    @property
    def tag(self) -> str | None:
        if isinstance(self.entry, RereadableExchange) and self.entry.exchange.request_id:
            return self.entry.exchange.request_id
        tag: str | None = self.facts.get("request_id") or self.facts.get("tag")
        return tag


@dataclass(eq=False)
class _Placed:
    """A message in the window."""

    message: LogMessage
    note: Note | None = None
    is_settled: bool = False
    is_given: bool = False
    has_owner: bool = False  # it is about a request that is counted without it
    is_doubtful: bool = False  # it may have changed places with one that says something else

    @property
    def labels(self) -> LogLabels:
        labels: LogLabels = self.message.record.get("labels", ())
        return labels


@dataclass
class _Habit:
    """What the messages of one kind have shown so far."""

    count: int = 0
    adjacent: Counter[int] = field(default_factory=Counter)  # to a request that fits, by side
    beside_server_errors: int = 0
    given: int = 0
    given_server_errors: int = 0
    has_ids: bool = False

    def side(self, role: Role) -> int:
        """Return the side of a message on which its request stands, or 0 while that is unknown."""
        lead = self.adjacent[_AFTER] - self.adjacent[_BEFORE]
        # A body fits the requests on both sides, so only the ends of a run of them differ.
        is_clear = role == "request" or lead**2 >= self.adjacent.total()
        return (lead > 0) - (lead < 0) if is_clear else 0

    @property
    def is_adjacent(self) -> bool:
        return max(self.adjacent.values(), default=0) >= _USUALLY * self.count


class _OpenBodies:
    """Counts, by source, the logged bodies whose requests have not ended.

    While there is one, the next access line may be its own, however orderly the lines look.
    """

    def __init__(self) -> None:
        self._counts = Counter[LogLabels]()
        self._paths: set[str] = set()  # whose bodies are logged
        self._logs_rejected = False  # a handler that logs a body never sees such a request

    @property
    def is_idle(self) -> bool:
        """Whether a request that was given no message would change nothing."""
        return not self._paths

    def follow(self, item: _Request | _Placed) -> None:
        """Take the next item, and mark a request's body as doubtful if another is open."""
        if len(self._counts) + len(self._paths) > _MAX_KINDS:
            self._counts, self._paths = +self._counts, set()
        if isinstance(item, _Placed):
            if item.note and item.note.role == "request" and not item.note.tag:
                self._counts[item.labels] += item.has_owner and not item.is_given
        elif arrival := item.given.get("request"):
            self._follow_answered(item, arrival)
        elif self._paths and item.path in self._paths and self._counts[item.labels]:
            is_rejected = 400 <= (item.facts.get("status") or 0) < 500
            self._counts[item.labels] -= self._logs_rejected or not is_rejected

    def _follow_answered(self, request: _Request, arrival: _Placed) -> None:
        if arrival.note and arrival.note.tag and arrival.note.tag == request.tag:
            return
        self._paths.add(request.path)
        arrival.is_doubtful |= self._counts[arrival.labels] > 0
        if 400 <= request.facts["status"] < 500:
            notes = (each.note for role, each in request.given.items() if role != "response")
            bodies = [e.fields["request_body"] for e in notes if e and "request_body" in e.fields]
            arrival.is_doubtful |= bodies[:1] != bodies[-1:]
            self._logs_rejected |= not arrival.is_doubtful
            self._counts[arrival.labels] += not self._logs_rejected


class MessageWindow:
    """The latest requests and messages of a file, in its order."""

    def __init__(self, file: str, stats: ReadStats) -> None:
        self._file, self._stats = file, stats
        self._assembler = MessageAssembler()
        self._items: list[_Request | _Placed | UnreadMessage] = []
        # Indexes of items: the first that is not read, the last request, and the last request that
        # a part could tell more than joining will, as it lacks an id or a time.
        self._unread, self._last_request, self._last_lacking = 0, -1, -1
        self._due: list[tuple[int, _Placed, Note]] = []  # read, and not yet settled
        self._habits: dict[tuple[str, ...], _Habit] = {}
        self._open_bodies = _OpenBodies()
        self._are_as_many: dict[tuple[tuple[str, ...], int | None], bool] = {}
        self._indexed: dict[bool, list[tuple[int, _Request]]] = {}  # by whether only the failed
        self._is_server = self._prints_bodies = False
        self._quiet_habits: dict[Hashable, _Habit] = {}  # by `_wording`
        self._with_own_lines: set[LogLabels] = set()  # sources that log requests in a known layout
        self._has_loose_lines = self._has_requests = self._has_unanswered = False
        self._unclaimed = UnclaimedErrors(stats)
        self._last_crash: _Placed | None = None

    def read(self, entries: Iterable[LogEntry]) -> Iterator[LogEntry]:
        """Yield the requests among the entries, in order, with what their messages say."""
        items, assembler = self._items, self._assembler
        for entry in entries:
            if isinstance(entry, RereadablePart):
                items.append(assembler.add_unread(entry))
                if entry.part.labels not in self._with_own_lines:
                    self._note_own_lines(entry.part.labels)
            elif type(entry) is dict and "loose" in entry and self._is_only_line(entry):
                self._add_loose_line(entry)
            elif type(entry) is dict and "text" in entry:
                self._is_server |= "Started server process" in entry["text"]
                self._has_requests |= "is_usable" in entry
                if not (message := assembler.add(entry)):
                    continue
                items.append(_Placed(message))
            else:
                self._add_request(entry)
            if len(items) >= 3 * REACH + REACH // 2:  # the last messages may still go on
                yield from self._release(settled=2 * REACH, released=REACH)
                yield from self._unclaimed.due(has_requests=self._has_requests)
        yield from self._release(settled=len(items), released=len(items))
        yield from self._unclaimed.due(has_requests=self._has_requests, is_last=True)

    def _is_only_line(self, text: LogRecord) -> bool:
        """Whether a line that mentions a request is from a source that has no others for it."""
        labels = text.get("labels", ())
        return not any(is_same_source(labels, each) for each in self._with_own_lines)

    def _add_loose_line(self, text: LogRecord) -> None:
        self._has_loose_lines = True
        self._stats.dependencies.loggers.add("loose")
        self._stats.skip(NOT_A_REQUEST, text["line"], -1)
        self._add_request(self._placed_as(text["loose"], text), text)

    def _placed_as(self, request: LogRecord, text: LogRecord) -> LogRecord:
        """Return a request's record with what the wrapper of the text that it is from says."""
        record = request | {key: text[key] for key in _OF_A_WRAPPER if key in text}
        if "local_time" in record and "timestamp" not in record:
            self._stats.without_zone.add(self._file)
        return record

    def _note_own_lines(self, labels: LogLabels) -> None:
        """Note that a source logs its requests, so that its loose lines were only messages."""
        self._has_requests = True
        if len(self._with_own_lines) < _MAX_KINDS:
            self._with_own_lines.add(labels)
        for at, item in enumerate(self._items if self._has_loose_lines else ()):
            if type(item) is _Request and item.text and is_same_source(item.labels, labels):
                message = LogMessage(item.text, item.text["text"], is_queued=True)
                self._items[at] = _Placed(message)
                self._stats.skip(NOT_A_REQUEST, item.text["line"])

    def _add_request(
        self, entry: Exchange | RereadableExchange | LogRecord, text: LogRecord | None = None
    ) -> None:
        self._last_request = at = len(self._items)
        self._items.append(request := _Request(entry, text=text))
        self._has_requests = True
        stream, is_identified, is_call = None, False, False
        if isinstance(entry, dict):
            stream, is_call = entry.get("stream"), "is_call" in entry
            is_identified = "request_id" in entry and bool(time_of(entry))
        elif isinstance(entry, RereadableExchange):
            stream = entry.stream
            is_identified = bool(entry.exchange.request_id and entry.exchange.time)
        if not is_identified:
            self._last_lacking = at
            self._stats.dependencies.unexplained.add("id")
        self._assembler.interrupt(stream)
        if (status := request.status) != 200:
            note_lack(entry, self._stats)
            if status == 500:
                self._unclaimed.count_bare_failure(entry)
            self._has_unanswered |= type(entry) is dict and _is_unanswered(entry)
        if is_call:
            self._stats.dependencies.explaining.add("any")
        else:
            self._stats.dependencies.unexplained.add("any")
            self._is_server = True
            if not text and request.labels not in self._with_own_lines:
                self._note_own_lines(request.labels)

    def _release(self, settled: int, released: int) -> list[LogEntry]:
        """Pair the messages before one index, and return the requests before another."""
        self._settle(settled)
        entries: list[LogEntry] = []
        is_idle = self._open_bodies.is_idle
        for item in self._items[:released]:
            if isinstance(item, UnreadMessage):
                entries.append(item.entry)
                continue
            if isinstance(item, _Placed) or item.given or not is_idle:
                self._open_bodies.follow(item)
                is_idle = self._open_bodies.is_idle
            if isinstance(item, _Placed):
                entries += self._left_over(item)
            elif type(item.entry) is dict and "is_call" in item.entry and self._is_server:
                self._stats.skip(OUTGOING, item.entry["line"])
            else:
                entries.append(_completed(item) if item.given else item.entry)
        del self._items[:released]
        self._unread -= released
        self._last_request -= released
        self._last_lacking -= released
        self._due = [(at - released, each, note) for at, each, note in self._due if at >= settled]
        return entries

    def _is_outgoing(self, request: _Request) -> bool:
        return self._is_server and type(request.entry) is dict and "is_call" in request.entry

    def _left_over(self, placed: _Placed) -> Iterator[LogRecord]:
        """Yield a message's own record, if it is a request or may be joined to one by its id."""
        record = placed.message.record
        if "is_usable" in record and ("request_id" in record or not placed.has_owner):
            del record["text"]
            yield record

    def _settle(self, end: int) -> None:
        self._are_as_many.clear()
        self._indexed.clear()
        # Later messages claim their own neighbours first, so that no earlier one takes those.
        self._read_up_to(min(end + REACH, len(self._items)))
        due = [(at, each, note) for at, each, note in self._due if not each.is_settled]
        for at, each, note in due:
            if note.tag and at < end:
                self._pair_by_id(at, each, note)
        for attempt in _ATTEMPTS:
            due = [each for each in due if not each[1].is_settled]
            for at, each, note in due:
                if note.strength not in attempt.strengths or each.is_settled:
                    continue
                is_first_choice = attempt.is_adjacent and attempt.is_expected
                if at < end or (is_first_choice and not self._had_better_wait(at, note)):
                    self._pair_by_order(at, each, note, attempt)
        for at, each, note in due:
            if at < end and note.role == "error" and not each.is_settled:
                self._settle_unclaimed(at, each, note)

    def _had_better_wait(self, at: int, note: Note) -> bool:
        """Whether the unread items may hold a request with a message's id, or a surer message."""
        is_at_the_edge = note.strength is not Strength.SURE and at + _NEARBY >= self._unread
        return is_at_the_edge or bool(note.tag and not self._habit(note).given)

    def _settle_unclaimed(self, at: int, placed: _Placed, note: Note) -> None:
        """Take an error that no failure has claimed for one of a request that the log omits."""
        habit, message = self._habit(note), placed.message
        if note.is_traceback and self._has_unanswered and self._give_to_a_hang(at, placed, note):
            return
        if "is_usable" in message.record or 2 * habit.given >= habit.count:
            return
        if failure := failed_start(message, note):
            if self._is_server or not self._has_requests:
                self._stats.note_failed_start(self._file, message.record["line"], failure)
            return
        is_crash = is_uncaught(note)
        if not is_crash and (self._has_requests or not is_other_error(message, note)):
            return
        if any(each.status == 500 for _, each in self._failures_around(at, placed, _BEFORE)):
            return
        before, after = (
            [each for _, each in islice(self._requests(at, placed, side), _NEARBY)]
            for side in (_BEFORE, _AFTER)
        )
        if note.follows_its_line and self._has_requests:
            self._give_to_a_stream(placed, note, before)
        elif note.is_traceback and self._last_crash and _repeats(note, self._last_crash):
            self._last_crash = None
        else:
            record = failed_request(message, note, [each.facts for each in before + after])
            record = self._placed_as(record, message.record)
            self._unclaimed.add(message.lines, record, is_uncaught=is_crash)
            self._last_crash = placed if note.is_traceback else self._last_crash

    def _give_to_a_hang(self, at: int, placed: _Placed, note: Note) -> bool:
        """Give an error to the next request that ended without a status, if there is one."""
        for _, request in self._requests(at, placed, _AFTER, only_failed=True):
            if type(record := request.entry) is dict and _is_unanswered(record):
                record |= {"status": 500, "is_only_an_error": True}
                if raised_at := placed.message.record.get("timestamp"):  # its line came late
                    record["timestamp"] = raised_at
                self._unclaimed.count_bare_failure(record)
                self._stats.dependencies.unexplained.add("error")
                self._give(placed, note, request)
                return True
        return False

    def _give_to_a_stream(self, placed: _Placed, note: Note, earlier: list[_Request]) -> None:
        """Give a traceback to the latest success, whose status was sent before it was raised."""
        for request in earlier:
            is_work = request.facts.get("method") not in ("GET", "HEAD")
            is_open = "response" not in request.given and "response_body" not in request.facts
            if is_work and is_open and request.facts.get("status") == 200:
                note.role, note.fields = "response", {"response_body": note.fields}
                self._stats.dependencies.unexplained.add("error")
                self._give(placed, note, request)
                return

    def _read_up_to(self, end: int) -> None:
        """Read the messages before an index, but for parts that can tell no request anything."""
        items, has_requests, quiet = self._items, self._last_request >= 0, []
        has_parts = False
        for at, item in enumerate(items[self._unread : end], self._unread):
            if type(item) is _Placed and "is_usable" not in item.message.record:
                self._read(at)
            elif not isinstance(item, _Request):
                has_parts = True
                if has_requests and self._is_quiet(item):
                    quiet.append(at)
                elif has_requests:
                    self._read(at)
        if has_parts:
            self._stats.dependencies.explaining.add("id")
        self._unread = max(self._unread, end)
        if self._last_lacking >= 0 or self._prints_bodies:
            for at in quiet:
                self._read(at)
        else:
            self._read_one_of_each(quiet)
        self._due.sort(key=itemgetter(0))

    def _read_one_of_each(self, quiet: list[int]) -> None:
        """Read enough quiet parts to learn whether those of each wording find requests by id."""
        if len(self._quiet_habits) >= _MAX_KINDS:
            self._quiet_habits.clear()
        for wording, at in {_wording(self._items[at]): at for at in reversed(quiet)}.items():
            is_known = wording in self._quiet_habits and self._quiet_habits[wording].has_ids
            if not is_known and (note := self._read(at, is_quiet=True)):
                self._quiet_habits[wording] = self._habit(note)

    def _is_quiet(self, item: _Placed | UnreadMessage) -> bool:
        if isinstance(item, _Placed):
            return is_quiet(item.message)
        if not item.message and item.entry.words is not None and are_quiet(item.entry.words):
            return True
        return is_quiet(self._assembler.read(item))

    def _read(self, at: int, *, is_quiet: bool = False) -> Note | None:
        placed = self._items[at]
        if isinstance(placed, UnreadMessage):
            self._items[at] = placed = _Placed(self._assembler.read(placed))
        assert isinstance(placed, _Placed)
        if not (note := read_note(placed.message)):
            return None
        placed.note = note
        self._due.append((at, placed, note))
        if not is_quiet:
            self._stats.dependencies.explaining.add("error" if note.role == "error" else "any")
        self._prints_bodies |= note.role != "error" and not note.tag
        self._stats.dependencies.has_bodies_in_order |= self._prints_bodies
        if len(self._habits) >= _MAX_KINDS:
            del self._habits[next(iter(self._habits))]
        habit = self._habits.setdefault(note.kind, _Habit())
        habit.count += 1
        for side in (_BEFORE, _AFTER):
            neighbour = next(self._requests(at, placed, side), None)
            if neighbour and _fits(placed, note, neighbour[1]):
                habit.adjacent[side] += 1
                habit.beside_server_errors += neighbour[1].facts["status"] in SERVER_ERRORS
        return note

    def _requests(
        self, at: int, placed: _Placed, side: int, *, only_failed: bool = False
    ) -> Iterator[tuple[int, _Request]]:
        """Yield the requests of a message's source on one side of it, the nearest first."""
        if only_failed not in self._indexed:
            self._indexed[only_failed] = [
                (index, item)
                for index, item in enumerate(self._items)
                if type(item) is _Request
                and not (only_failed and 0 < (item.status or 0) < 400)
                and not self._is_outgoing(item)
            ]
        requests, labels = self._indexed[only_failed], placed.labels
        start = bisect_left(requests, at, key=itemgetter(0))
        for position in (
            range(start - 1, -1, -1) if side == _BEFORE else range(start, len(requests))
        ):
            index, item = requests[position]
            if abs(index - at) >= REACH:
                return
            if is_same_source(item.labels, labels):
                yield index, item

    def _pair_by_id(self, at: int, placed: _Placed, note: Note) -> None:
        for side in (_AFTER, _BEFORE):
            for _, request in self._requests(at, placed, side):
                if request.tag == note.tag:
                    self._habit(note).has_ids = placed.is_settled = placed.has_owner = True
                    rival = request.given.get(note.role)
                    is_better = not (rival and rival.note) or note.strength < rival.note.strength
                    if is_better and request.facts.get("status") in note.statuses:
                        self._give(placed, note, request)
                    return

    def _pair_by_order(self, at: int, placed: _Placed, note: Note, attempt: _Attempt) -> None:
        habit = self._habit(note)
        if not (attempt.is_expected or note.is_traceback):
            return
        if note.tag and (habit.has_ids or self._follows_its_id(at, placed)):
            return
        for index, request in self._candidates(at, placed, note, is_adjacent=attempt.is_adjacent):
            if not _fits(placed, note, request):
                continue
            placed.has_owner = True
            rival = request.given.get(note.role)
            if rival and attempt.is_adjacent and _repeats(note, rival):
                placed.is_settled = True
                return
            if rival or attempt.is_expected != _is_expected(note, habit, request):
                continue
            if _lacks(request, note):
                if self._is_plausible(note, request, is_expected=attempt.is_expected):
                    self._mark_doubts(at, index, placed, note)
                    self._give(placed, note, request)
                return

    def _candidates(
        self, at: int, placed: _Placed, note: Note, *, is_adjacent: bool
    ) -> Iterable[tuple[int, _Request]]:
        """Return the requests that a message may be about, the likeliest first."""
        # Until the log shows otherwise, a server's traceback follows its request. One that names
        # the route is a framework's, which like all other messages is written before the answer.
        is_late = note.is_traceback and (note.follows_its_line or not note.path)
        side = self._habit(note).side(note.role) or (_BEFORE if is_late else _AFTER)
        # Two streams of one process can reach the log out of order.
        if not is_adjacent and note.role == "error":
            return self._failures_around(at, placed, side)
        usual = self._requests(at, placed, side)
        if not is_adjacent:
            return merge(
                usual,
                self._requests(at, placed, -side),
                key=lambda each: max((each[0] - at) * side, (at - each[0]) * side * _UNUSUAL_SIDE),
            )
        for index, request in islice(usual, 1):
            between = self._items[min(at, index) + 1 : max(at, index)]
            alike = (e for e in between if isinstance(e, _Placed) and _kind(e) == note.kind)
            if not any(is_same_source(each.labels, placed.labels) for each in alike):
                return [(index, request)]
        return []

    def _failures_around(
        self, at: int, placed: _Placed, side: int
    ) -> Iterator[tuple[int, _Request]]:
        """Yield the requests that did not succeed, first on one side of a message."""
        for each in (side, -side):
            yield from self._requests(at, placed, each, only_failed=True)

    def _follows_its_id(self, at: int, placed: _Placed) -> bool:
        """Whether another message with this one's id has found the request, which now has it."""
        if (request_id := placed.message.record.get("request_id")) is None:
            return False
        nearby = chain(self._requests(at, placed, _AFTER), self._requests(at, placed, _BEFORE))
        return any(request.facts.get("request_id") == request_id for _, request in nearby)

    def _is_plausible(self, note: Note, request: _Request, *, is_expected: bool) -> bool:
        """Whether a message that does not say whose it is behaves as a failure's own error does.

        Such messages stand beside their failures, or else are about as many.
        """
        status, habit = request.facts.get("status"), self._habit(note)
        if is_expected and note.strength is not Strength.LOOSE:
            return True
        if not is_expected and 2 * habit.given_server_errors >= habit.count:
            return False
        if habit.is_adjacent or (note.path and not is_expected):
            return True
        if (note.kind, status) not in self._are_as_many:
            self._are_as_many[note.kind, status] = self._is_as_frequent(note, status)
        return self._are_as_many[note.kind, status]

    def _is_as_frequent(self, note: Note, status: int | None) -> bool:
        failures = sum(
            each.facts.get("status") == status
            and ("error" not in each.given or _kind(each.given["error"]) == note.kind)
            for each in self._items
            if isinstance(each, _Request)
        )
        alike = sum(isinstance(each, _Placed) and _kind(each) == note.kind for each in self._items)
        return min(alike, failures) >= max(3, 0.6 * max(alike, failures))

    def _mark_doubts(self, at: int, index: int, placed: _Placed, note: Note) -> None:
        """Mark the messages whose requests overlapped with this one, as order cannot part them."""
        for item in self._items[min(at, index) + 1 : max(at, index)]:
            if isinstance(item, UnreadMessage) or not is_same_source(item.labels, placed.labels):
                continue
            rival = item.given.get(note.role) if isinstance(item, _Request) else item
            if not (rival and rival.note and rival.note.role == note.role):
                continue
            if rival.note.fields != note.fields and not _repeats(note, rival):
                placed.is_doubtful = rival.is_doubtful = True
        if note.role == "request":
            placed.is_doubtful |= self._is_overtaken(index, placed, note)

    def _is_overtaken(self, index: int, placed: _Placed, note: Note) -> bool:
        """Whether a rejection that logged no body came between a body and its own request."""
        request = self._items[index]
        if not isinstance(request, _Request) or not 400 <= request.facts["status"] < 500:
            return False
        for at, item in enumerate(self._items[index + 1 : index + REACH], index + 1):
            labels = item.entry.part.labels if isinstance(item, UnreadMessage) else item.labels
            if not is_same_source(labels, placed.labels):
                continue
            if not isinstance(item, _Request):
                note_there = item.note if isinstance(item, _Placed) else None
                if at >= self._unread or (note_there and note_there.role == "request"):
                    return False
            else:
                is_alike = item.path == request.path and _fits(placed, note, item)
                if is_alike and not 400 <= item.facts["status"] < 500:
                    return True
        return False

    def _give(self, placed: _Placed, note: Note, request: _Request) -> None:
        request.given[note.role] = placed
        placed.is_settled = placed.is_given = True
        self._habit(note).given += note.role == "error"
        if note.role == "error" and request.facts["status"] == 500:
            self._unclaimed.count_bare_failure(request.entry, -1)
        self._habit(note).given_server_errors += request.facts["status"] in SERVER_ERRORS
        record = placed.message.record
        if "is_usable" not in record:
            self._stats.skip(NOT_A_REQUEST, record["line"], -placed.message.lines)
        elif "request_id" in record:  # it is joined by its id, with any other lines that have it
            if note.role == "error":
                record.setdefault("error", note.fields["error"])
            note.fields = {}
            if type(request.entry) is dict and "request_id" not in request.entry:
                request.entry |= {key: record[key] for key in _ID_FIELDS if key in record}
                request.entry["writer"] = "access"

    def _habit(self, note: Note) -> _Habit:
        return self._habits.get(note.kind) or _Habit()


def _wording(item: _Request | _Placed | UnreadMessage) -> Hashable:
    if isinstance(item, UnreadMessage):
        return item.entry.words, item.entry.part.status
    assert isinstance(item, _Placed)
    return item.message.text, item.message.record.get("status")


def _is_unanswered(record: LogRecord) -> bool:
    return "has_ended" in record and "status" not in record and "grpc_status" not in record


def _kind(placed: _Placed) -> tuple[str, ...] | None:
    return placed.note.kind if placed.note else None


def _fits(placed: _Placed, note: Note, request: _Request) -> bool:
    """Whether nothing that a message says rules a request out."""
    facts, record = request.facts, placed.message.record
    if facts.get("status") not in note.statuses:
        return False
    if note.method and note.method != facts.get("method"):
        return False
    if note.path and not request.path.endswith(unquote(note.path)):  # a mount hides its prefix
        return False
    if facts.get("method") in ("GET", "HEAD") and note.role == "request" and not note.method:
        return False
    if "request_id" in record and facts.get("request_id") not in (None, record["request_id"]):
        return False
    is_separate = "request_id" in record or "response_body" in record or not note.method
    if "is_usable" in record and is_separate and "is_access_line" not in facts:
        return False  # it may be a request of its own, in the same logger's words
    logged, answered = record.get("timestamp"), facts.get("timestamp")
    allowed = _MAX_SECONDS + (facts.get("duration_ms") or 0) / 1000
    return not (logged and answered and note.role == "error" and abs(logged - answered) > allowed)


def _is_expected(note: Note, habit: _Habit, request: _Request) -> bool:
    """Whether a status is one that such a message leads to, which for a traceback is a 5xx."""
    if not note.is_traceback:
        return True
    leads_to_rejections = habit.count >= 3 and habit.is_adjacent
    leads_to_rejections &= 2 * habit.beside_server_errors < habit.count
    return (request.facts["status"] in SERVER_ERRORS) != leads_to_rejections


def _lacks(request: _Request, note: Note) -> bool:
    """Whether a request's own record leaves room for what a message says."""
    facts = request.facts
    if note.role == "error":
        response = facts.get("response_body", NoBody.NOT_LOGGED)
        return "error" not in facts and lacks_error(facts["status"], response)
    return f"{note.role}_body" not in facts and "body" not in facts


def _repeats(note: Note, rival: _Placed) -> bool:
    """Whether a message reports the same failure as another logger has."""
    other = rival.note
    if not other or other.kind == note.kind or note.role != "error":
        return False
    endings = (str(each.fields.get("error")).strip()[-20:] for each in (note, other))
    return note.strength is Strength.LOOSE or len(set(endings)) == 1


def _completed(request: _Request) -> LogEntry:
    """Return a request's entry with what its messages say, and no body that may be another's."""
    facts, given = request.facts, request.given
    added: LogRecord = {}
    for role in ("request", "response", "error"):
        placed = given.get(role)
        if not (placed and placed.note):
            continue
        is_about_failure = role != "request" and facts["status"] >= 400
        if placed.is_doubtful and not is_about_failure:
            continue
        if placed.is_doubtful:
            added["request_body"] = None
        added |= placed.note.fields
    # Not an error's time: were only the failures timed, they would seem to be all the traffic.
    if (arrival := given.get("request")) and not time_of(facts):
        event = arrival.message.record
        added |= {key: event[key] for key in _TIMES if key in event and "is_usable" in event}
    is_replaced = any(each.is_doubtful for role, each in given.items() if role != "request")
    if isinstance(request.entry, Exchange):
        _add_to_exchange(request.entry, added, is_replaced=is_replaced)
        return request.entry
    if is_replaced and "request_body" in added:
        facts.pop("body", None)
        facts.pop("request_body", None)
    facts |= {key: value for key, value in added.items() if key not in facts and value is not None}
    return request.entry


def _add_to_exchange(exchange: Exchange, added: LogRecord, *, is_replaced: bool) -> None:
    if "request_body" in added and (is_replaced or exchange.request is NoBody.NOT_LOGGED):
        exchange.request = decode_body(added["request_body"], None)
    exchange.logged_error = decode_body(added.get("error"), None)
    if exchange.response is NoBody.NOT_LOGGED:
        has_response = "response_body" in added
        response = decode_body(added.get("response_body"), None)
        exchange.response = response if has_response else exchange.logged_error
    exchange.time = exchange.time or time_of(added)
