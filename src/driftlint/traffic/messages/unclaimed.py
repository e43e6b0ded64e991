"""Finds a place for each error that no failure has claimed."""

from itertools import islice

from driftlint.traffic.messages.crashes import (
    UnclaimedErrors,
    failed_request,
    failed_start,
    is_other_error,
    is_uncaught,
)
from driftlint.traffic.messages.held import (
    AFTER,
    BEFORE,
    NEARBY,
    HeldItems,
    HeldMessage,
    is_unanswered,
)
from driftlint.traffic.messages.notes import Note
from driftlint.traffic.messages.pairing import MessagePairing, repeats


class ErrorPlacer:
    """Takes such an error for a hang's, a stream's, a failed start's or an unlogged request's."""

    def __init__(
        self, held: HeldItems, pairing: MessagePairing, unclaimed: UnclaimedErrors
    ) -> None:
        self._held, self._pairing, self._unclaimed = held, pairing, unclaimed
        self._stats = held.stats
        self._last_crash: HeldMessage | None = None

    def place(self, at: int, placed: HeldMessage, note: Note) -> None:
        """Give an error its place, or leave it if it seems to be no request's."""
        habit, message = self._pairing.habit(note), placed.message
        if (
            note.is_traceback
            and self._held.has_unanswered
            and self._give_to_a_hang(at, placed, note)
        ):
            return
        if "is_usable" in message.record or 2 * habit.given >= habit.count:
            return
        if failure := failed_start(message, note):
            if self._held.is_server or not self._held.has_requests:
                self._stats.note_failed_start(self._held.file, message.record["line"], failure)
            return
        is_crash = is_uncaught(note)
        is_beside_successes = 2 * max(habit.adjacent.values(), default=0) < habit.count
        if not is_crash and is_beside_successes and "failed_prediction" in message.record:
            following = islice(self._held.requests(at, placed, AFTER), NEARBY)
            if self._pairing.give_as_answer(placed, note, (each for _, each in following)):
                note.fields["has_doubtful_error"] = True  # another may have been answered first
                return
        if not is_crash and (self._held.has_requests or not is_other_error(message, note)):
            return
        if any(each.status == 500 for _, each in self._held.failures_around(at, placed, BEFORE)):
            return
        before, after = (
            [each for _, each in islice(self._held.requests(at, placed, side), NEARBY)]
            for side in (BEFORE, AFTER)
        )
        if note.follows_its_line and self._held.has_requests:
            self._pairing.give_as_answer(placed, note, before)  # whose status was sent already
        elif note.is_traceback and self._last_crash and repeats(note, self._last_crash):
            self._last_crash = None
        else:
            record = failed_request(message, note, [each.facts for each in before + after])
            record = self._held.placed_as(record, message.record)
            self._unclaimed.add(message.lines, record, is_uncaught=is_crash)
            self._last_crash = placed if note.is_traceback else self._last_crash

    def _give_to_a_hang(self, at: int, placed: HeldMessage, note: Note) -> bool:
        """Give an error to the next request that ended without a status, if there is one."""
        for _, request in self._held.requests(at, placed, AFTER, only_failed=True):
            if type(record := request.entry) is dict and is_unanswered(record):
                record |= {"status": 500, "is_only_an_error": True}
                if raised_at := placed.message.record.get("timestamp"):  # its line came late
                    record["timestamp"] = raised_at
                self._unclaimed.count_bare_failure(record)
                self._stats.dependencies.unexplained.add("error")
                self._pairing.give(placed, note, request)
                return True
        return False
