"""Gathers lines of text into messages: one call of a logger, with its traceback."""

import math
import re
from dataclasses import dataclass
from itertools import islice

import msgspec

from driftlint.traffic.messages.prefixes import LinePrefixes
from driftlint.traffic.records.record import LogRecord, RereadablePart
from driftlint.traffic.records.reprs import BODY_LABEL, RESPONSE_LABEL
from driftlint.traffic.records.tracebacks import HEADING, OPENING, TracebackReader, unflattened

MAX_TEXT = 2**16
_EVENT_FIELDS = ("error", "body", "request_body", "response_body")
_MAX_STREAMS = 1000
_LONGEST_WRITE_S = 2

_LEVELS = "TRACE|DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL|FATAL"
# A time or a level near the start of a line shows that a logger began a message there.
_LOGGER_PREFIX = re.compile(
    r"[\[(<]?(?:[A-Z] ?)?(?:\d{4}[-/]\d\d[-/]\d\d|\d\d/\w+/\d\d|\d\d:\d\d:\d\d|\w{3} +\d+ \d\d:)"
    rf"|(?:[\w\[(][^\s'\"]* +){{0,3}}?\W?(?:[\w.]+:)?(?:{_LEVELS})\b|time=|ts=|level="
)
_MAY_MATTER = re.compile(
    r"[{\[]\s*(?:['\"{\[]|$)|\{ ?\w+:|warn|err|critical|fatal|exception|fail|invalid|"
    r"status\w*=[45]|^\W?[EW] ?\d",
    re.IGNORECASE,
)
# rich's handler wraps a message in a column of its own, between the level and the caller's file.
_RICH_PREFIX = re.compile(
    rf"((?:\[[\d/:. -]+\]| {{8,}}) (?:{_LEVELS}) +)(.*?)(?: +[\w.-]+\.py:\d+)? *$"
)
_ESCAPED_TRACEBACK = re.compile(
    r"""\b(?:exc\w*|stack\w*|traceback|error)=(['"])([ +]*(?:Exception Group )?Traceback \("""
    r"""(?:(?!\1)[^\\]|\\.)*+)\1"""
)
_ESCAPE = re.compile(r"\\(.)")
# What begins a message even where its logger writes no prefix: a validator's errors, Django's,
# or an error in the brackets of R or Node.js.
_NEW_SUBJECT = re.compile(
    r"[^\[]{1,200}\[\{'(?:type|loc)': |[A-Z][A-Za-z ]+: /\S*$|[<\[]\w*Error\b"
)
PRINTED_FAILURE = re.compile(r"Error\b|[A-Z]\w+ (?:failed|error):")  # by `print`, so with no level
_PRINTED_BODY = re.compile(
    rf"(?:(?:(?!response)[a-z]++[ _]){{0,3}}{BODY_LABEL}[:= ]{{1,3}}){{1,4}}"
    r"(?:b['\"])?[{\[]",
    re.IGNORECASE,
)
_PRINTED_RESPONSE = re.compile(rf"{RESPONSE_LABEL}[:= ]{{1,3}}[{{\[]")
_CONTINUING = " \t)]}│╭╰>"
_OPENING_WORDS = 16  # characters
_SCRIPT_FRAME = re.compile(r"\s+at (?:.*:\d+:\d+\)?|.*\((?:<anonymous>|native|index \d+)\))( \{)?$")


@dataclass(eq=False)
class LogMessage:
    """What one call of a logger wrote."""

    record: LogRecord  # of its first line
    text: str = ""  # without the frames of a stack trace
    traceback: TracebackReader | None = None
    has_script_frames: bool = False  # as Node.js prints them
    lines: int = 1
    column: int = 0  # at which rich wraps it
    is_queued: bool = False
    is_interrupted: bool = False  # a request was logged after its last line

    def add(self, line: str) -> None:
        """Add a line to the text or the traceback."""
        if not self.traceback and HEADING in line:
            before, _, after = line.partition(HEADING)
            if escaped := _ESCAPED_TRACEBACK.search(line):
                self.add(line[: escaped.start()] + line[escaped.end() :])
                text = _ESCAPE.sub(lambda each: "\n" if each[1] == "n" else each[1], escaped[2])
                for inner in text.split("\n"):
                    self.add(inner)
                return
            if after.startswith(":   File ") and len(lines := unflattened(line)) > 1:
                for inner in lines:
                    self.add(inner)
                return
            if OPENING.match(line):
                self.traceback = TracebackReader()
            elif after.rstrip() == ":":  # `logger.error(traceback.format_exc())`
                self.add(before)
                self.traceback, line = TracebackReader(), HEADING + after
        if self.traceback:
            self.traceback.add(line)
        elif frame := _SCRIPT_FRAME.match(line[:1000]):
            self.has_script_frames = True
            self.text += frame[1] or ""
        elif (room := MAX_TEXT - len(self.text)) > 0:
            self.text += self._continuation(line[:room])

    def add_if_of_a_frame(self, line: str) -> bool:
        """Add a line if it is plainly of its traceback's frames, as most lines of text are."""
        if not (self.is_queued and self.traceback and self.traceback.add_if_of_a_frame(line)):
            return False
        self.lines += 1
        self.is_interrupted = False
        return True

    def _continuation(self, line: str) -> str:
        if not self.text:
            drawn = _RICH_PREFIX.match(line[:500])
            self.column = drawn.end(1) if drawn and line.endswith((" ", *"0123456789")) else 0
            return drawn[1] + drawn[2] if drawn and self.column else line
        is_wrapped = self.column and line[: self.column].isspace()
        return f" {line.strip()}" if is_wrapped else f"\n{line}"

    def goes_on_with(self, line: str, *, is_event: bool) -> bool:
        """Whether a line of the same stream is more of this message."""
        # A log service may give each line of a traceback a level, as if it were an event.
        if is_event and not (line and self.traceback and not self.traceback.is_complete):
            return False
        if HEADING in line and (opening := OPENING.match(line)):
            if self.traceback:
                return self.traceback.expects_another or "|" in line[:9] or "│" in opening["margin"]
            return not self.is_interrupted
        if line[:1] in _CONTINUING:
            return not _RICH_PREFIX.match(line[:500])
        if _LOGGER_PREFIX.match(line):
            return False
        if self.traceback and not self.traceback.is_complete:
            return True
        if line[:_OPENING_WORDS] == self.text[:_OPENING_WORDS]:
            return False
        if _NEW_SUBJECT.match(line) and (self.traceback or not _LOGGER_PREFIX.match(self.text)):
            return False
        if self.traceback:
            is_link = line.startswith(("During handling of", "The above exception"))
            return is_link or not (self.is_interrupted or _PRINTED_BODY.match(line))
        is_over = self.is_interrupted or self.has_script_frames or self._is_another_print(line)
        return self.is_queued and not is_over

    def _is_another_print(self, line: str) -> bool:
        if PRINTED_FAILURE.match(line):
            return not _LOGGER_PREFIX.match(self.text)
        if _PRINTED_RESPONSE.match(line):  # an error's message may quote one
            return not (_LOGGER_PREFIX.match(self.text) or PRINTED_FAILURE.match(self.text))
        is_whole = PRINTED_FAILURE.match(self.text) or _PRINTED_RESPONSE.match(self.text)
        return bool(is_whole and _PRINTED_BODY.match(line))


class UnreadMessage(msgspec.Struct):
    """A part from the fast path, which is made a message only if one is needed."""

    entry: RereadablePart
    is_interrupted: bool = False
    message: LogMessage | None = None


class MessageAssembler:
    """Holds the latest message of each stream, to which more lines may come."""

    def __init__(self) -> None:
        self._latest: dict[str | None, LogMessage | UnreadMessage] = {}
        self._prefixes = LinePrefixes()

    def add_unread(self, entry: RereadablePart) -> UnreadMessage:
        """Add a part, which starts a message."""
        self._make_room()
        unread = self._latest[entry.stream] = UnreadMessage(entry)
        return unread

    def read(self, unread: UnreadMessage) -> LogMessage:
        """Return a part's message, with any lines that continue it."""
        if not (message := unread.message):
            record = unread.entry.record()
            message = LogMessage(record, is_queued=True, is_interrupted=unread.is_interrupted)
            message.add(record["text"])
            unread.message = message
            if self._latest.get(unread.entry.stream) is unread:
                self._latest[unread.entry.stream] = message
        return message

    def add(self, record: LogRecord) -> LogMessage | None:
        """Add the record of a line, and return its message when that first proves worth reading."""
        stream = record.get("stream")
        first, *others = record["text"].rstrip("\n").split("\n")
        message = None if "is_usable" in record else self._latest.get(stream)
        is_event, writer = "is_event" in record, None
        if prefixed := self._prefixes.split(first):
            writer = f"{stream}{prefixed.writer}"
            message = message if prefixed.is_new else self._latest.get(writer)
            if type(message) is LogMessage and message.traceback:
                message.is_interrupted = False  # the request's line was another writer's
            if type(message) is LogMessage and message.goes_on_with(prefixed.rest, is_event=False):
                first = prefixed.rest
                self._latest[writer] = self._latest[stream] = message
            else:
                message = None
        if isinstance(message, UnreadMessage):
            is_logged = first[:1] not in _CONTINUING and _LOGGER_PREFIX.match(first)
            is_new = is_event or (is_logged and HEADING not in first)
            message = None if is_new else self.read(message)
        elif message and not (is_event or others) and message.add_if_of_a_frame(first):
            return None
        if message and HEADING in first and _is_later(record, message.record):
            message = None
        if message and message.goes_on_with(first, is_event=is_event):
            message.lines += bool(first.strip())
            message.is_interrupted &= not first.strip()
        else:
            self._make_room()
            message = self._latest[stream] = self._latest[writer or stream] = LogMessage(record)
        for line in (first, *others):
            message.add(line)
        if message.is_queued:
            return None
        has_stack = message.traceback or message.has_script_frames
        has_fields = is_event and not record.keys().isdisjoint(_EVENT_FIELDS)
        is_loud = _MAY_MATTER.search(record.get("level", ""))
        is_structured = has_fields or is_loud or "is_usable" in record
        message.is_queued = bool(is_structured or has_stack or _MAY_MATTER.search(record["text"]))
        return message if message.is_queued else None

    def _make_room(self) -> None:
        if len(self._latest) >= _MAX_STREAMS:  # the newer half may be in the midst of a message
            self._latest = dict(islice(self._latest.items(), _MAX_STREAMS // 2, None))

    def interrupt(self, stream: str | None) -> None:
        """Note that a request was logged, after which its stream's message is most likely over."""
        if message := self._latest.get(stream):
            message.is_interrupted = True


def _is_later(line: LogRecord, first: LogRecord) -> bool:
    """Whether a wrapper's times show that a line was not written together with another."""
    return bool(line.get("timestamp", 0) - first.get("timestamp", math.inf) > _LONGEST_WRITE_S)
