"""Holds a file's entries back for as long as a message may be about one of them."""

import re
from collections.abc import Hashable, Iterable, Iterator
from itertools import islice
from operator import itemgetter

from driftlint.core.exchange import Exchange, LogLabels
from driftlint.traffic.messages.assembly import LogMessage, MessageAssembler, UnreadMessage
from driftlint.traffic.messages.completion import ID_FIELDS, completed
from driftlint.traffic.messages.crashes import UnclaimedErrors, is_failed_prediction, is_uncaught
from driftlint.traffic.messages.habits import MAX_KINDS, Habit
from driftlint.traffic.messages.held import (
    AFTER,
    BEFORE,
    REACH,
    HeldItems,
    HeldMessage,
    HeldRequest,
    is_unanswered,
)
from driftlint.traffic.messages.notes import Note, are_quiet, is_quiet, read_note
from driftlint.traffic.messages.open_bodies import OpenBodies
from driftlint.traffic.messages.pairing import Due, MessagePairing
from driftlint.traffic.messages.responses import answer_for
from driftlint.traffic.messages.unclaimed import ErrorPlacer
from driftlint.traffic.messages.unexplained import note_lack
from driftlint.traffic.records.record import (
    LogEntry,
    LogRecord,
    RereadableExchange,
    RereadablePart,
    is_same_source,
    line_of,
    size_of,
    time_of,
)
from driftlint.traffic.records.stats import NOT_A_REQUEST, OUTGOING, ReadStats

_MOST_HELD, _FEWEST_HELD = 2**24, 7  # bytes of bodies; items, whatever their size
_KEPT_OF_AN_ERROR = ("line", "timestamp", "local_time", "failed_prediction", *ID_FIELDS)
_OVERLAP = "whose requests may have overlapped"
_NEVER_IDLE = "that may be other requests', as it never shows the server idle"
_UNPLACED = "that may be another route's or service's (log each with its status and path)"
_SERVER_START = re.compile(
    r"Started server process|Starting \w+ server|(?:[Rr]unning|[Ll]istening|Serving) (?:on|at)\b"
)


class MessageWindow:
    """Takes a file's entries, has their messages read and paired, and releases the requests."""

    def __init__(self, file: str, stats: ReadStats) -> None:
        self._held, self._stats = HeldItems(file, stats), stats
        self._assembler, self._unclaimed = MessageAssembler(), UnclaimedErrors(file, stats)
        self._pairing = MessagePairing(self._held, self._unclaimed)
        self._placer = ErrorPlacer(self._held, self._pairing, self._unclaimed)
        # Indexes of items: the last request, and the last request that a part could tell more than
        # joining will, as it lacks an id or a time.
        self._last_request = self._last_lacking = -1
        self._due: Due = []  # not yet settled
        self._open_bodies = OpenBodies(self._held.has_start)
        self._quiet_habits: dict[Hashable, Habit] = {}  # by `_wording`
        self._with_own_lines: set[LogLabels] = set()  # sources that log requests in a known layout
        self._has_loose_lines = self._has_bodies = self._has_parts = False
        self._prints_bodies = False  # without an id

    def read(self, entries: Iterable[LogEntry]) -> Iterator[LogEntry]:
        """Yield the requests among the entries, in order, with what their messages say."""
        items, assembler, added = self._held.items, self._assembler, 0
        for entry in entries:
            if isinstance(entry, RereadablePart):
                added += len(entry.line)
                items.append(assembler.add_unread(entry))
                if entry.part.labels not in self._with_own_lines:
                    self._note_own_lines(entry.part.labels)
            elif type(entry) is dict and "loose" in entry and self._is_only_line(entry):
                self._add_loose_line(entry)
            elif type(entry) is dict and "text" in entry:
                self._note_start(entry)
                self._held.has_requests |= "is_usable" in entry
                if not (message := assembler.add(entry)):
                    continue
                items.append(HeldMessage(message))
            else:
                added += size_of(entry)
                self._add_request(entry)
            if len(items) >= 3 * REACH + REACH // 2 or added > _MOST_HELD // 4:
                yield from self._make_room(has_large_items=added > _MOST_HELD // 4)
                added = 0
        yield from self._release(settled=len(items), released=len(items))
        yield from self._unclaimed.due(has_requests=self._held.has_requests, is_last=True)

    def _make_room(self, *, has_large_items: bool) -> Iterator[LogEntry]:
        """Release the oldest items if there are too many, or if their bodies are too large."""
        items = self._held.items
        while len(items) >= 3 * REACH + REACH // 2 or (
            has_large_items and len(items) > _FEWEST_HELD and sum(map(_size, items)) > _MOST_HELD
        ):
            reach = 2 * len(items) // 7  # the last messages stay unread, as they may still go on
            yield from self._release(settled=2 * reach, released=reach)
            yield from self._unclaimed.due(has_requests=self._held.has_requests)

    def _note_start(self, text: LogRecord) -> None:
        self._held.is_server |= "Started server process" in text["text"]
        labels = text.get("labels", ())
        is_new = labels not in self._with_own_lines and len(self._held.started) < MAX_KINDS
        if is_new and _SERVER_START.search(text["text"], 0, 300):
            self._held.started.add(labels)

    def _is_only_line(self, text: LogRecord) -> bool:
        """Whether a line that mentions a request is from a source that has no others for it."""
        labels = text.get("labels", ())
        return not any(is_same_source(labels, each) for each in self._with_own_lines)

    def _add_loose_line(self, text: LogRecord) -> None:
        self._has_loose_lines = True
        self._stats.dependencies.loggers.add("loose")
        self._stats.skip(NOT_A_REQUEST, text["line"], -1)
        self._add_request(self._held.placed_as(text["loose"], text), text)

    def _note_own_lines(self, labels: LogLabels) -> None:
        """Note that a source logs its requests, so that its loose lines were only messages."""
        self._held.has_requests = True
        if len(self._with_own_lines) < MAX_KINDS:
            self._with_own_lines.add(labels)
        for at, item in enumerate(self._held.items if self._has_loose_lines else ()):
            if type(item) is HeldRequest and item.text and is_same_source(item.labels, labels):
                message = LogMessage(item.text, item.text["text"], is_queued=True)
                self._held.items[at] = HeldMessage(message)
                self._stats.skip(NOT_A_REQUEST, item.text["line"])

    def _add_request(
        self, entry: Exchange | RereadableExchange | LogRecord, text: LogRecord | None = None
    ) -> None:
        self._last_request = at = len(self._held.items)
        self._held.items.append(request := HeldRequest(entry, text=text))
        self._held.has_requests = True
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
            self._held.has_unanswered |= type(entry) is dict and is_unanswered(entry)
        if is_call:
            self._stats.dependencies.explaining.add("any")
        else:
            self._stats.dependencies.unexplained.add("any")
            self._held.is_server = True
            if not text and request.labels not in self._with_own_lines:
                self._note_own_lines(request.labels)

    def _release(self, settled: int, released: int) -> list[LogEntry]:
        """Pair the messages before one index, and return the requests before another."""
        self._settle(settled, read=settled + released)
        entries: list[LogEntry] = []
        has_open_bodies = bool(self._open_bodies)
        for item in self._held.items[:released]:
            if isinstance(item, UnreadMessage):
                entries.append(item.entry)
                continue
            if has_open_bodies:
                self._judge_body(item)
            if isinstance(item, HeldMessage):
                entries += self._left_over(item)
            elif self._held.is_outgoing(item):
                self._stats.skip(OUTGOING, line_of(item.entry))
            else:
                entries.append(entry := completed(item) if item.given else item.entry)
                if type(entry) is dict:  # another line may have lent it a time
                    self._stats.note_zone(self._held.file, entry)
        if has_open_bodies:
            self._stats.dependencies.hides_overlap = self._open_bodies.hide_overlap
        del self._held.items[:released]
        self._held.unread -= released
        self._last_request -= released
        self._last_lacking -= released
        self._due = [(at - released, each, note) for at, each, note in self._due if at >= settled]
        return entries

    def _judge_body(self, item: HeldRequest | HeldMessage) -> None:
        self._open_bodies.release(item)
        if type(item) is not HeldRequest or not (arrival := item.given.get("request")):
            return
        if not (arrival.is_doubtful and (note := arrival.note) and "request_body" in note.fields):
            return
        is_joined = note.tag and note.tag == item.tag and not item.has_borrowed_id
        if not is_joined and line_of(item.entry) in self._stats.own_lines:
            doubt, remedy = _OVERLAP, "log each body with its status, or ids in access lines"
            if arrival.is_amid_others:
                doubt, remedy = _NEVER_IDLE, "export it from the server's start"
                remedy += "" if time_of(item.facts) else ", or with times"
            self._stats.caution(f"bodies in {self._held.file} {doubt} ({remedy})")

    def _left_over(self, placed: HeldMessage) -> Iterator[LogRecord]:
        """Yield a message's record, if it is a request or may be joined to one by its id."""
        record, note = placed.message.record, placed.note
        if "is_usable" in record:
            if "request_id" in record or not placed.has_owner:
                del record["text"]
                yield record
            return
        is_unplaced = "request_id" in record and not (placed.has_owner or placed.is_given)
        if is_unplaced and self._has_parts and note and note.role == "error":
            self._stats.skip(NOT_A_REQUEST, record["line"], -placed.message.lines)
            kept = {key: record[key] for key in _KEPT_OF_AN_ERROR if key in record}
            yield kept | {"error_message": note.fields["error"]}

    def _settle(self, end: int, read: int) -> None:
        self._held.reindex()
        start = self._held.unread
        self._read_up_to(min(read, len(self._held.items)))
        self._pairing.pair_by_id(self._due, end)
        if self._has_bodies:
            self._count_bodies(start)
        if end == len(self._held.items):
            self._open_bodies.finish(has_ended=self._has_own_last_request())
        self._pairing.pair_by_order(self._due, end)
        for at, each, note in self._due:
            if at < end and note.role == "printed":
                self._place_response(at, each, note)
            elif at < end and note.role == "error" and not each.is_settled:
                self._placer.place(at, each, note)
                if not each.is_given and is_uncaught(note):
                    self._unclaimed.count_traceback(each.message.record["line"])

    def _place_response(self, at: int, placed: HeldMessage, note: Note) -> None:
        if answer := answer_for(self._held, at, placed, note):
            if answer.status in note.statuses and "printed" not in answer.given:
                self._pairing.give(placed, note, answer)
        elif placed.message.record["line"] in self._stats.own_lines:
            following = islice(self._held.requests(at, placed, AFTER), 1)
            if any("response_body" not in each.facts for _, each in following):
                self._stats.caution(f"responses printed in {self._held.file} {_UNPLACED}")

    def _has_own_last_request(self) -> bool:
        """Whether the items end as the log does, and not with a margin."""
        last = self._held.items[self._last_request] if self._last_request >= 0 else None
        return type(last) is HeldRequest and line_of(last.entry) in self._stats.own_lines

    def _count_bodies(self, start: int) -> None:
        """Count the bodies that come before their answers, and those, from one index on."""
        for item in self._held.items[start : self._held.unread]:
            if type(item) is HeldRequest and not self._held.is_outgoing(item):
                self._open_bodies.answer(item)
            elif type(item) is HeldMessage and (note := item.note) and note.role == "request":
                habit = self._pairing.habit(note)
                if note.tag and (habit.has_ids or "status" in item.message.record):
                    continue
                follows_its_answer = habit.side(note.role) == BEFORE
                self._stats.dependencies.has_bodies_after_answers |= follows_its_answer
                if habit.counts_as_open(note):
                    self._open_bodies.arrive(item, note, opens_log=habit.opens_with_one)
                    item.is_doubtful |= follows_its_answer

    def _read_up_to(self, end: int) -> None:
        """Read the messages before an index, but for parts that can tell no request anything."""
        items, has_requests, quiet = self._held.items, self._last_request >= 0, []
        has_parts = False
        for at, item in enumerate(items[self._held.unread : end], self._held.unread):
            if type(item) is HeldMessage and "is_usable" not in item.message.record:
                self._read(at)
            elif not isinstance(item, HeldRequest):
                has_parts = True
                if has_requests and self._is_quiet(item):
                    quiet.append(at)
                elif has_requests or (
                    type(item) is HeldMessage and is_failed_prediction(item.message)
                ):
                    self._read(at)
        if has_parts:
            self._has_parts = True
            self._stats.dependencies.explaining.add("id")
        self._held.unread = max(self._held.unread, end)
        if self._last_lacking >= 0 or self._prints_bodies:
            for at in quiet:
                self._read(at)
        else:
            self._read_one_of_each(quiet)
        self._due.sort(key=itemgetter(0))

    def _read_one_of_each(self, quiet: list[int]) -> None:
        """Read enough quiet parts to learn whether those of each wording find requests by id."""
        if len(self._quiet_habits) >= MAX_KINDS:
            self._quiet_habits.clear()
        for wording, at in {_wording(self._held.items[at]): at for at in reversed(quiet)}.items():
            is_known = wording in self._quiet_habits and self._quiet_habits[wording].has_ids
            if not is_known and (note := self._read(at, may_explain=False)):
                self._quiet_habits[wording] = self._pairing.habit(note)

    def _is_quiet(self, item: HeldMessage | UnreadMessage) -> bool:
        if isinstance(item, HeldMessage):
            return is_quiet(item.message)
        if not item.message and item.entry.words is not None and are_quiet(item.entry.words):
            return True
        return is_quiet(self._assembler.read(item))

    def _read(self, at: int, *, may_explain: bool = True) -> Note | None:
        placed = self._held.items[at]
        if isinstance(placed, UnreadMessage):
            self._held.items[at] = placed = HeldMessage(self._assembler.read(placed))
        assert isinstance(placed, HeldMessage)
        if not (note := read_note(placed.message)):
            return None
        placed.note = note
        if note.role == "error" and is_failed_prediction(placed.message):
            placed.message.record["failed_prediction"] = note.fields["error"]
        self._due.append((at, placed, note))
        if may_explain:
            self._stats.dependencies.explaining.add("error" if note.role == "error" else "any")
        if note.role == "printed":
            placed.is_settled = True  # as far as pairing goes
            return note
        self._has_bodies |= note.role == "request"
        self._prints_bodies |= note.role != "error" and not note.tag
        self._pairing.learn(at, placed, note)
        return note


def _size(item: HeldRequest | HeldMessage | UnreadMessage) -> int:
    return 0 if isinstance(item, HeldMessage) else size_of(item.entry)


def _wording(item: HeldRequest | HeldMessage | UnreadMessage) -> Hashable:
    if isinstance(item, UnreadMessage):
        return item.entry.words, item.entry.part.status
    assert isinstance(item, HeldMessage)
    return item.message.text, item.message.record.get("status")
