"""Gives each message to its request: by id if both have one, and else by source and order."""

from collections.abc import Iterable
from functools import lru_cache
from heapq import merge
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from driftlint.core.exchange import NoBody
from driftlint.traffic.messages.completion import ID_FIELDS
from driftlint.traffic.messages.crashes import UnclaimedErrors
from driftlint.traffic.messages.habits import MAX_KINDS, Habit
from driftlint.traffic.messages.held import (
    AFTER,
    BEFORE,
    NEARBY,
    REACH,
    HeldItems,
    HeldMessage,
    HeldRequest,
    of_source,
)
from driftlint.traffic.messages.notes import Note, Strength
from driftlint.traffic.messages.unexplained import SERVER_ERRORS, lacks_error
from driftlint.traffic.records.bodies import decode_body
from driftlint.traffic.records.quotes import wording_of
from driftlint.traffic.records.record import is_same_source
from driftlint.traffic.records.stats import NOT_A_REQUEST

_MAX_SECONDS = 60  # between a failure and its error, where both have a time with a zone
_UNUSUAL_SIDE = 4  # times as far away as a request on the usual side

Due = list[tuple[int, HeldMessage, Note]]  # messages that have been read, each with its index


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


class MessagePairing:
    """Pairs the messages of one file, and learns the habits of each kind."""

    def __init__(self, held: HeldItems, unclaimed: UnclaimedErrors) -> None:
        self._held, self._unclaimed = held, unclaimed
        self._habits: dict[tuple[str, ...], Habit] = {}
        self._are_as_many: dict[tuple[tuple[str, ...], int | None], bool] = {}
        self._lead = 0  # the tracebacks that have a 5xx after them, less those with one before

    def learn(self, at: int, placed: HeldMessage, note: Note) -> None:
        """Note where a message stands."""
        if len(self._habits) >= MAX_KINDS:
            del self._habits[next(iter(self._habits))]
        if not (habit := self._habits.get(note.kind)):
            # A section is cut only where bodies come first, so one misfit does not overturn that.
            habit = self._habits[note.kind] = Habit(in_runs=bool(self._held.stats.own_lines.start))
        habit.count += 1
        if at and type(latest := self._held.items[at - 1]) is HeldMessage:
            habit.in_runs += _kind(latest) == note.kind and latest.labels == placed.labels
        if note.role == "request":
            habit.are_records = placed.message.record.keys() >= {"method", "path"}
            self._note_skipped_answers(at, placed, habit)
            if habit.opens_with_one:
                self._note_opening(at, placed, habit)
        for side in (BEFORE, AFTER):
            neighbour = next(self._held.requests(at, placed, side), None)
            habit.before_any += side == BEFORE and not neighbour
            if neighbour and _fits(placed, note, neighbour[1]):
                habit.adjacent[side] += 1
                if neighbour[1].facts["status"] in SERVER_ERRORS:
                    habit.beside_server_errors += 1
                    self._lead += side * note.is_traceback

    def pair_by_id(self, due: Due, end: int) -> None:
        """Pair the messages before `end` whose id a request has."""
        for at, each, note in due:
            if note.tag and at < end and not each.is_settled:
                self._pair_by_id(at, each, note)

    def pair_by_order(self, due: Due, end: int) -> None:
        """Pair the other messages before `end`. Later ones claim only their neighbours, first."""
        self._are_as_many.clear()
        for attempt in _ATTEMPTS:
            due = [each for each in due if not each[1].is_settled]
            for at, each, note in due:
                if note.strength not in attempt.strengths or each.is_settled:
                    continue
                is_first_choice = attempt.is_adjacent and attempt.is_expected
                if at < end or (is_first_choice and not self._had_better_wait(at, note)):
                    self._pair_by_order(at, each, note, attempt)

    def give(self, placed: HeldMessage, note: Note, request: HeldRequest) -> None:
        """Give a message to a request."""
        request.given[note.role] = placed
        placed.is_settled = placed.is_given = True
        self.habit(note).given += note.role == "error"
        if note.role == "error" and request.facts["status"] == 500:
            self._unclaimed.count_bare_failure(request.entry, -1)
        self.habit(note).given_server_errors += request.facts["status"] in SERVER_ERRORS
        record = placed.message.record
        if "is_usable" not in record:
            self._held.stats.skip(NOT_A_REQUEST, record["line"], -placed.message.lines)
        elif "request_id" in record and note.role == "error":  # it is joined by its id
            record.setdefault("error", note.fields["error"])

    def give_as_answer(
        self, placed: HeldMessage, note: Note, requests: Iterable[HeldRequest]
    ) -> bool:
        """Make an error the answer of the first of some requests that seems to have succeeded."""
        for request in requests:
            is_open = "response" not in request.given and "response_body" not in request.facts
            if is_open and not request.only_reads and request.facts.get("status") == 200:
                note.role, note.fields = "response", {"failed_prediction": note.fields["error"]}
                self._held.stats.dependencies.unexplained.add("error")
                self.give(placed, note, request)
                return True
        return False

    def habit(self, note: Note) -> Habit:
        """Return what is known of a message's kind."""
        return self._habits.get(note.kind) or Habit()

    def _note_skipped_answers(self, at: int, placed: HeldMessage, habit: Habit) -> None:
        """Note the answers since a source's last body of this kind, but for the latest one."""
        answers: list[HeldRequest] = []
        for item in of_source(reversed(self._held.items[max(at - NEARBY, 0) : at]), placed):
            if isinstance(item, HeldRequest):
                answers += [] if item.only_reads or self._held.is_outgoing(item) else [item]
            elif _kind(item) == _kind(placed):
                break
        habit.after_successes += bool(answers) and answers[0].status == 200
        if skipped := [each.status for each in answers[1:] if each.path == answers[0].path]:
            habit.skipped_successes += 200 in skipped
            habit.skipped_failures += 200 not in skipped

    def _note_opening(self, at: int, placed: HeldMessage, habit: Habit) -> None:
        """Note whether the first body of a kind may be that of the answer before it."""
        if habit.count == 1:
            earlier = [e for _, e in self._held.requests(at, placed, BEFORE) if not e.only_reads]
            habit.comes_first = self._held.has_start(placed) and not earlier
            for answer in earlier[:1]:
                is_rejection = 400 <= (answer.status or 0) < 500
                habit.opening_route = None if is_rejection else answer.route
        if habit.opening_route:
            for _, answer in islice(self._held.requests(at, placed, AFTER), 1):
                habit.opens_with_one &= answer.route != habit.opening_route

    def _had_better_wait(self, at: int, note: Note) -> bool:
        """Whether the unread items may hold a request with a message's id, or a rival for it."""
        is_at_the_edge = note.strength is not Strength.SURE and at + NEARBY >= self._held.unread
        is_at_the_edge |= note.role == "request" and at + REACH // 2 >= self._held.unread
        return is_at_the_edge or bool(note.tag and not self.habit(note).given)

    def _pair_by_id(self, at: int, placed: HeldMessage, note: Note) -> None:
        request = self._held.with_tag(at, placed, note.tag) if note.tag else None
        if request and _is_identified(request, note):
            placed.is_settled = placed.has_owner = True
            self.habit(note).has_ids |= not request.has_borrowed_id
            rival = request.given.get(note.role)
            is_better = not (rival and rival.note) or note.strength < rival.note.strength
            is_better &= not request.has_borrowed_id or _fits(placed, note, request)
            if is_better and request.facts.get("status") in note.statuses:
                self.give(placed, note, request)
            elif "failed_prediction" in placed.message.record:
                self.give_as_answer(placed, note, [request])

    def _pair_by_order(self, at: int, placed: HeldMessage, note: Note, attempt: _Attempt) -> None:
        habit = self.habit(note)
        if not (attempt.is_expected or note.is_traceback):
            return
        if "request_id" in placed.message.record:  # another message may have lent it since
            self._pair_by_id(at, placed, note)
        goes_by_id = bool(note.tag and habit.has_ids)
        if placed.is_settled or (goes_by_id and note.role != "error"):
            return
        for index, request in self._candidates(at, placed, note, is_adjacent=attempt.is_adjacent):
            if (goes_by_id and request.tag) or not _fits(placed, note, request):
                continue
            placed.has_owner = True
            rival = request.given.get(note.role)
            if rival and attempt.is_adjacent and repeats(note, rival):
                placed.is_settled = True
                return
            if rival or attempt.is_expected != _is_expected(note, habit, request):
                continue
            if _lacks(request, note):
                if self._is_plausible(note, request, is_expected=attempt.is_expected):
                    self._mark_doubts(at, index, placed, note)
                    self.give(placed, note, request)
                    self._lend_id(at, placed, index, request)
                return

    def _lend_id(self, at: int, placed: HeldMessage, index: int, request: HeldRequest) -> None:
        """Give a message's id to its request, to join that with all the lines that have the id."""
        record, entry = placed.message.record, request.entry
        if "is_usable" not in record or "request_id" not in record or type(entry) is not dict:
            return
        if "request_id" in entry or self._held.with_tag(at, placed, record["request_id"]):
            record["needs_access_line"] = True
            return
        entry |= {key: record[key] for key in ID_FIELDS if key in record} | {"writer": "access"}
        request.has_borrowed_id = True
        self._held.note_tag(index, request)
        if placed.is_counted:  # see `completed`
            record["needs_access_line"] = True

    def _candidates(
        self, at: int, placed: HeldMessage, note: Note, *, is_adjacent: bool
    ) -> Iterable[tuple[int, HeldRequest]]:
        """Return the requests that a message may be about, the likeliest first."""
        side = self.habit(note).side(note.role) or self._likely_side(note)
        # Two streams of one process can reach the log out of order.
        only_failed = not is_adjacent and note.role == "error"
        if only_failed and side == BEFORE:  # a later failure's own error has not had its turn
            return self._held.failures_around(at, placed, side)
        usual = self._held.requests(at, placed, side, only_failed=only_failed)
        if not is_adjacent:
            return merge(
                usual,
                self._held.requests(at, placed, -side, only_failed=only_failed),
                key=lambda each: _distance((each[0] - at) * side, is_of_an_error=only_failed),
            )
        for index, request in islice(usual, 1):
            between = self._held.items[min(at, index) + 1 : max(at, index)]
            alike = (e for e in between if isinstance(e, HeldMessage) and _kind(e) == note.kind)
            if not any(is_same_source(each.labels, placed.labels) for each in alike):
                return [(index, request)]
        return []

    def _likely_side(self, note: Note) -> int:
        """Return the side for a message whose habit is unknown, as it is all through an outage."""
        if note.is_traceback and note.follows_its_line:
            return BEFORE
        if note.path or not note.is_traceback:  # an application writes these before it answers
            return AFTER
        if self._lead:
            return AFTER if self._lead > 0 else BEFORE
        # An outage that starts with a traceback would have shown it, unless that was before this
        # section. There a wrong guess moves the errors by one, but leaves no failure without.
        return AFTER if self._held.stats.own_lines.start else BEFORE

    def _is_plausible(self, note: Note, request: HeldRequest, *, is_expected: bool) -> bool:
        """Whether a message that does not say whose it is behaves as a failure's own error does.

        Such messages stand beside their failures, or else are about as many.
        """
        status, habit = request.facts.get("status"), self.habit(note)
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
            for each in self._held.items
            if isinstance(each, HeldRequest)
        )
        alike = sum(
            isinstance(each, HeldMessage) and _kind(each) == note.kind for each in self._held.items
        )
        return min(alike, failures) >= max(3, 0.6 * max(alike, failures))

    def _mark_doubts(self, at: int, index: int, placed: HeldMessage, note: Note) -> None:
        """Mark the messages whose requests overlapped with this one, as order cannot part them."""
        for item in of_source(self._held.items[min(at, index) + 1 : max(at, index)], placed):
            rival = item.given.get(note.role) if isinstance(item, HeldRequest) else item
            if not (rival and rival.note and rival.note.role == note.role):
                continue
            if rival.note.fields != note.fields and not repeats(note, rival):
                placed.is_doubtful = rival.is_doubtful = True
                if note.role == "error" and _cause(rival.note) != _cause(note):
                    placed.has_unlike_rival = rival.has_unlike_rival = True


def _distance(offset: int, *, is_of_an_error: bool) -> int:
    """Return how far off a request counts as, which is on the unusual side if it is negative."""
    return 0 if offset == -1 and is_of_an_error else max(offset, -offset * _UNUSUAL_SIDE)


def _kind(placed: HeldMessage) -> tuple[str, ...] | None:
    return placed.note.kind if placed.note else None


@lru_cache(maxsize=REACH)
def _cause(note: Note) -> str:
    return wording_of(decode_body(note.fields["error"], None))


def _is_identified(request: HeldRequest, note: Note) -> bool:
    """Whether a message may go by a request's id. An error does not, if that may be another's."""
    return not (request.has_borrowed_id and request.has_overlapped and note.role == "error")


def _fits(placed: HeldMessage, note: Note, request: HeldRequest) -> bool:
    """Whether nothing that a message says rules a request out."""
    facts, record = request.facts, placed.message.record
    if facts.get("status") not in note.statuses:
        return False
    if note.method and note.method != facts.get("method"):
        return False
    if note.path and not request.path.endswith(unquote(note.path)):  # a mount hides its prefix
        return False
    if request.only_reads and note.role == "request" and not note.method:
        return False
    is_identified = "request_id" in facts and _is_identified(request, note)
    if is_identified and record.get("request_id", facts["request_id"]) != facts["request_id"]:
        return False
    is_separate = "request_id" in record or "response_body" in record or not note.method
    if "is_usable" in record and is_separate and "is_access_line" not in facts:
        return False  # it may be a request of its own, in the same logger's words
    logged, answered = record.get("timestamp"), facts.get("timestamp")
    allowed = _MAX_SECONDS + (facts.get("duration_ms") or 0) / 1000
    return not (logged and answered and note.role == "error" and abs(logged - answered) > allowed)


def _is_expected(note: Note, habit: Habit, request: HeldRequest) -> bool:
    """Whether a status is one that such a message leads to, which for a traceback is a 5xx."""
    if not note.is_traceback:
        return True
    leads_to_rejections = habit.count >= 3 and habit.is_adjacent
    leads_to_rejections &= 2 * habit.beside_server_errors < habit.count
    return (request.facts["status"] in SERVER_ERRORS) != leads_to_rejections


def _lacks(request: HeldRequest, note: Note) -> bool:
    """Whether a request's own record leaves room for what a message says."""
    facts = request.facts
    if note.role == "error":
        response = facts.get("response_body", NoBody.NOT_LOGGED)
        return "error" not in facts and lacks_error(facts["status"], response)
    return f"{note.role}_body" not in facts and "body" not in facts


def repeats(note: Note, rival: HeldMessage) -> bool:
    """Whether a message reports the same failure as another logger has."""
    other = rival.note
    if not other or other.kind == note.kind or note.role != "error":
        return False
    endings = (str(each.fields.get("error")).strip()[-20:] for each in (note, other))
    return note.strength is Strength.LOOSE or len(set(endings)) == 1
