"""Makes a failed request of an error that no access line stands for.

Many servers write no access lines by default, and some write none for a request that raises.
"""

import re
from collections.abc import Iterator

from driftlint.core.exchange import Text
from driftlint.error_parsers import exception_of, is_of_a_library, message_of, own_frame
from driftlint.traffic.formats.captures import without_none
from driftlint.traffic.formats.text_lines import time_in
from driftlint.traffic.messages.assembly import PRINTED_FAILURE, LogMessage
from driftlint.traffic.messages.notes import Note, Strength
from driftlint.traffic.records.record import LogEntry, LogRecord, line_of
from driftlint.traffic.records.stats import NOT_A_REQUEST, SEVERAL_ERRORS, ReadStats
from driftlint.traffic.records.tracebacks import HEADING

MOST_HELD = 10_000

_FRAME = re.compile(r'\n  File "(.*)", line \d+, in (\S+)')
# The client has gone, or the server is stopping.
_NO_FAILURE = re.compile(
    r"\n[\w.]*(?:Disconnect\w*|BrokenPipeError|CancelledError|KeyboardInterrupt)\b"
)
_LOGGED = re.compile(r"\b(?:ERROR|WARN(?:ING)?)\b")
_ERROR_LEVEL = re.compile(r"\b(?:ERROR|FATAL|CRITICAL)\b|Error\b|\[error\]")
_PREDICTION = r"(?:predict(?:ion|ing)?|inference|scoring)"
_FAILED_PREDICTION = re.compile(
    rf"\b{_PREDICTION}[ _](?:failed|failure|error)\b"
    rf"|\b(?:error|exception|failed|failure) (?:\w+ ){{1,3}}{_PREDICTION}\b",
    re.IGNORECASE,
)
_RECOVERY = re.compile(
    r"fall(?:ing)?[ _-]?back|retr[yi]|attempt|shadow|default|cache", re.IGNORECASE
)


class UnclaimedErrors:
    """One file's errors that no failure has claimed, each as the record of a failed request.

    They are held back, as the file may still turn out to have their access lines.
    """

    def __init__(self, file: str, stats: ReadStats) -> None:
        self._stats, self._unpaired = stats, stats.unpaired[file]
        # Each with the number of its lines.
        self._uncaught: list[tuple[int, LogRecord]] = []
        self._others: list[tuple[int, LogRecord]] = []
        # A log of errors is cut into sections only after a crash.
        self._has_crashes = file in stats.of_errors and stats.own_lines.start > 0
        self._has_others = False

    def add(self, lines: int, record: LogRecord, *, is_uncaught: bool) -> None:
        """Hold the request of a message that has some lines."""
        self._stats.dependencies.has_crashes |= is_uncaught
        if record["line"] in self._stats.own_lines:
            (self._uncaught if is_uncaught else self._others).append((lines, record))

    def count_bare_failure(self, request: LogEntry, change: int = 1) -> None:
        """Count a 500 that has no error or, with a negative change, one that was given it."""
        if line_of(request) in self._stats.own_lines:
            self._unpaired.failures += change

    def count_traceback(self, line: int) -> None:
        """Count an uncaught exception that was given to no request."""
        self._unpaired.tracebacks += line in self._stats.own_lines

    def due(self, *, has_requests: bool, is_last: bool = False) -> Iterator[LogRecord]:
        """Yield the requests at the file's end, or before if there are too many to hold.

        Errors that are no uncaught exceptions count only if the file has nothing else.
        """
        if is_last or len(self._uncaught) >= MOST_HELD:
            held, self._uncaught = self._uncaught, []
            if not self._unpaired.explains(len(held)):
                self._has_crashes = True
                self._unpaired.tracebacks -= len(held)
                self._unpaired.fewest_crashes = min(self._unpaired.fewest_crashes, len(held))
                yield from self._given(held)
        if is_last or len(self._others) >= MOST_HELD:
            held, self._others = self._others, []
            self._has_others |= len(held) >= SEVERAL_ERRORS
            if self._has_others and not (has_requests or self._has_crashes or self._uncaught):
                yield from self._given(held)

    def _given(self, held: list[tuple[int, LogRecord]]) -> Iterator[LogRecord]:
        self._stats.dependencies.unexplained.add("error")
        for lines, record in held:
            self._stats.skip(NOT_A_REQUEST, record["line"], -lines)
            yield record


def is_uncaught(note: Note) -> bool:
    """Whether a message is the traceback of an exception that a handler left to its server."""
    error = str(note.fields.get("error"))
    frames = _FRAME.findall(error) if note.is_traceback else []
    if not frames or note.strength is not Strength.SURE or _NO_FAILURE.search(error):
        return False
    # A server also raises over an idle connection or a scanner's bytes, and calls no handler then.
    has_handler = bool(note.path) or not all(is_of_a_library(file) for file, _ in frames)
    is_of_a_socket = any("websocket" in file for file, _ in frames)
    return is_of_a_library(frames[0][0]) and has_handler and not is_of_a_socket


def is_other_error(message: LogMessage, note: Note) -> bool:
    """Whether a message reports an error, of which nothing shows whether it ended a request."""
    if (error := str(note.fields.get("error"))).startswith(HEADING):
        return not _NO_FAILURE.search(error)
    # A structured line may be a request's own, under keys that are not known.
    is_text = note.role == "error" and "is_event" not in message.record
    return is_text and bool(message.has_script_frames or _ERROR_LEVEL.search(message.text, 0, 120))


def is_failed_prediction(message: LogMessage) -> bool:
    """Whether a handler says as an error that it could not predict, and names no way around it."""
    words = " ".join(message.text[:200].partition("\n")[0].split())
    level = message.record.get("level", "").upper()
    if not (
        _ERROR_LEVEL.search(f"{level} {words[:120]}")
        or (not level and PRINTED_FAILURE.match(words))
    ):
        return False
    own = _LOGGED.sub("", words, 1)
    return bool(_FAILED_PREDICTION.search(own) and not _RECOVERY.search(words))


def failed_start(message: LogMessage, note: Note) -> str | None:
    """Return the exception's type and frame, if a traceback ends while the program is imported."""
    error = str(note.fields.get("error"))
    if not (message.traceback and error.startswith(HEADING)) or _NO_FAILURE.search(error):
        return None
    frames = _FRAME.findall(error)
    own = [function for file, function in frames if not is_of_a_library(file)]
    if own[:1] != ["<module>"]:
        return None
    if not is_of_a_library(frames[0][0]) and _LOGGED.search(message.text):  # it was caught
        return None
    exception = exception_of(Text(error), message_of(Text(error))) or "an exception"
    return f"{exception} at {frame}" if (frame := own_frame(error)) else exception


def failed_request(message: LogMessage, note: Note, nearby: list[LogRecord]) -> LogRecord:
    """Return the record of an error's request.

    `nearby` has the requests around it, the latest before it first. They give a time that it lacks,
    and a route if all successes with a body have the same.
    """
    routes = {
        (each["method"], each["path"].partition("?")[0])
        for each in nearby
        if each.get("status") == 200 and each.get("path") and each.get("method") == "POST"
    }
    method, path = (note.method, note.path) if note.path or len(routes) != 1 else routes.pop()
    request = without_none(method=method or (path and "POST"), path=path, status=500)
    times = {key: each.get(key) for each in nearby[:1] for key in ("timestamp", "local_time")}
    time = time_in(message.text) or without_none(**times)
    if type(error := note.fields["error"]) is str:  # it is held, and mostly libraries' frames
        error = _FRAME.sub(lambda frame: "" if is_of_a_library(frame[1]) else frame[0], error)
    return time | request | note.fields | {"error": error, "is_only_an_error": True}
