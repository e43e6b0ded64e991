"""Reduces a Python traceback, however it was drawn, to its frames and its real exception."""

import re
from collections import deque
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

from driftlint.core.values import Json
from driftlint.error_parsers import is_of_a_library
from driftlint.error_parsers.literals import MAX_LITERAL_LENGTH

HEADING = "Traceback (most recent call last)"
_MAX_FRAMES = 200
_MAX_EXCEPTIONS = 32
_LONGEST_CACHED = 300

# Plain, in an exception group's margin, or in rich's box.
OPENING = re.compile(
    r"(?P<margin>[\s|+│┃]*+)(?:(?P<box>[╭┌+][─-]* )|Exception Group )?"
    r"Traceback \(most recent call last\)(?::|[ ─╮┐+-]*)[\s│]*$"
)
_LINK = re.compile(r"[\s|│]*+(?:(?P<cause>The above exception was the direct)|During handling of)")
_FRAME = re.compile(r'[\s>]*+File "(.+)", line (\d+)(?:, in (\S+))?')
_OF_A_FRAME = re.compile(r" {2,7}[\w@]| {2,}[~^]")
_FLAT_FRAME = re.compile(r' (?=  File "[^"]+", line \d)')
_FLAT_EXCEPTION = re.compile(r"(?<=\S) (?=(?:\w+\.)*[A-Z]\w*: )")
_DRAWN_FRAME = re.compile(r"(\S.*?):(\d+) ?in ?(\S+)")
_SUB_EXCEPTION = re.compile(r"(\s*(?:\+-)?\+)-+(?: \d+ -+)?\s*$|([\s│]*╭)─+ Sub-exception")
_BORDER = re.compile(r"[\s│]*[╰└]")
_EXCEPTION = re.compile(r"([A-Za-z_][\w.<>]*)(?::(?: |$)|$)")
# These only carry another exception, or steer the event loop.
_NOT_REAL = re.compile(
    r"(?:[\w.]+\.)?(?:\w*ExceptionGroup|WouldBlock|EndOfStream|CancelledError|Stop\w*Iteration"
    r"|_?RemoteTraceback)\b|RuntimeError: No response returned"
)
_RESPONSE = re.compile(r"[\w.]*HTTP\w*Exception\b")

StackFrame = tuple[str, str, str]  # file, line and function


@dataclass
class _Raised:
    """One exception of a chain."""

    has_cause: bool = False  # it was raised `from` the one before it
    frames: deque[StackFrame] = field(default_factory=lambda: deque(maxlen=_MAX_FRAMES))
    message: str = ""  # with its type in front


class TracebackReader:
    """Takes a traceback line by line, in bounded memory, and keeps no source line or local."""

    def __init__(self) -> None:
        self._chain: deque[_Raised] = deque(maxlen=_MAX_EXCEPTIONS)
        self._margin = 0
        self._width = 0  # of rich's box, at which it also wraps the message
        self._drawn: str | None = None  # the start of a frame that rich wrapped; None in source
        self._last_length = 0
        self._has_cause = False
        self._is_in_frames = self._is_in_message = self.expects_another = False

    @property
    def is_complete(self) -> bool:
        """Whether the traceback could end here."""
        return not (self._is_in_frames or self.expects_another)

    def add(self, line: str) -> None:
        """Read the next line."""
        if HEADING in line and (opening := OPENING.match(line)):
            self._margin = opening.end("margin")
            self._width = len(line[self._margin :].rstrip(" │")) if opening["box"] else 0
            self._chain.append(_Raised(self._has_cause))
            self._drawn, self._is_in_frames = "", True
            self._is_in_message = self.expects_another = self._has_cause = False
        elif link := _LINK.match(line):
            self._has_cause, self.expects_another = bool(link["cause"]), True
            self._is_in_message = False
        elif _SUB_EXCEPTION.match(line) or (_BORDER.match(line) and not self._is_in_frames):
            self._is_in_message = False
        elif self._is_in_message:
            self._continue_message(self._inside(line))
        elif self._is_in_frames:
            self._read_frame_or_exception(self._inside(line))
        elif self.expects_another and _EXCEPTION.match(line):  # it was made and never raised
            self._chain.append(_Raised(self._has_cause, message=line))
            self.expects_another = False

    def add_if_of_a_frame(self, line: str) -> bool:
        """Read the next line if it is a frame or its source, as Python prints them."""
        if not self._is_in_frames or self._margin or self._width or len(line) > _LONGEST_CACHED:
            return False
        if (frames := _frames_in(line)) is not None:
            self._chain[-1].frames.extend(frames)
        return frames is not None

    def plain(self) -> str | None:
        """Return the traceback as Python prints one exception, or None if it was cut short."""
        return _plain([each for each in self._chain if each.message])

    def _inside(self, line: str) -> str:
        if line[: self._margin].strip(" \t|+│"):  # the margin was only that of the first line
            return line.rstrip()
        is_boxed = "│" in line[: self._margin]
        line = line[self._margin :].rstrip()
        return line.removesuffix("│").rstrip() if is_boxed else line

    def _read_frame_or_exception(self, line: str) -> None:
        if self._width and line.startswith(("│", "|")):
            self._read_drawn(line[2:-1].rstrip())
        elif frame := _FRAME.match(line):
            self._chain[-1].frames.append((frame[1], frame[2], frame[3] or "<module>"))
        elif _EXCEPTION.match(line := line.removeprefix(" ").removeprefix("builtins.")):
            self._chain[-1].message, self._last_length = line[:MAX_LITERAL_LENGTH], len(line)
            self._is_in_frames, self._is_in_message = False, True

    def _read_drawn(self, row: str) -> None:
        """Read a row of rich's box, where a frame follows a blank row and may take several."""
        if not row:
            self._drawn = ""
        elif self._drawn is None or row[0] in " ❱>╭│╰+|" or len(self._drawn) > 1000:
            self._drawn = None
        else:
            self._drawn += row
            if frame := _DRAWN_FRAME.fullmatch(self._drawn):
                self._chain[-1].frames.append((frame[1], frame[2], frame[3]))
                self._drawn = ""

    def _continue_message(self, line: str) -> None:
        raised = self._chain[-1]
        first_word = line.partition(" ")[0]
        is_wrapped = first_word and 0 < self._width <= self._last_length + len(first_word) + 1
        if len(raised.message) < MAX_LITERAL_LENGTH:
            raised.message += (" " if is_wrapped else "\n") + line[:MAX_LITERAL_LENGTH]
        self._last_length = len(line)


@lru_cache(maxsize=4096)
def _frames_in(line: str) -> tuple[StackFrame, ...] | None:
    """Return the frame in a line, or none in a line of source. Any other line gives None."""
    if not _OF_A_FRAME.match(line) or HEADING in line or _LINK.match(line):
        return None
    frame = _FRAME.match(line.rstrip())
    return ((frame[1], frame[2], frame[3] or "<module>"),) if frame else ()


def unflattened(line: str) -> list[str]:
    """Return the lines of a traceback whose line ends a logger has replaced with spaces."""
    *frames, last = _FLAT_FRAME.split(line)
    return [*frames, *_FLAT_EXCEPTION.split(last, 1)] if frames else [line]


def plain_error(error: Json) -> Json:
    """Return a logged error, as a plain traceback if it is one in any form."""
    if type(error) is list and error and all(type(each) is dict for each in error):
        return _plain(_from_structlog(error)) or error
    text = "".join(error) if type(error) is list and set(map(type, error)) == {str} else error
    if type(text) is not str or HEADING not in text or text.startswith(("{", "[{")):
        return error
    reader = TracebackReader()
    for line in text.replace(HEADING, f"\n{HEADING}", text.count(f": {HEADING}")).splitlines():
        reader.add(line)
    return reader.plain() or error


def _from_structlog(stacks: list[dict[str, Json]]) -> list[_Raised]:
    """Return the chain in what `dict_tracebacks` writes, which has the last exception first."""
    if not all(type(each.get("frames")) is list and "exc_type" in each for each in stacks):
        return []
    chain = []
    for stack, before in pairwise([*stacks[:_MAX_EXCEPTIONS], {}]):
        message = f"{stack['exc_type']}: {stack.get('exc_value', '')}"
        raised = _Raised(before.get("is_cause") is True, message=message)
        for each in (each for each in stack["frames"] if type(each) is dict):
            file, line, name = (str(each.get(key)) for key in ("filename", "lineno", "name"))
            raised.frames.append((file, line, name))
        members = stack.get("exceptions") if type(stack.get("exceptions")) is list else []
        first = members[0] if members and type(members[0]) is list else []
        chain += [*_from_structlog([each for each in first if type(each) is dict])[::-1], raised]
    return chain[::-1]


def _plain(chain: list[_Raised]) -> str | None:
    real = [each for each in chain if not _NOT_REAL.match(each.message)] or chain[-1:]
    if not real:
        return None
    raised = real.pop()
    frames = list(raised.frames)
    while real and _only_passes_on(raised, real[-1]):
        raised = real.pop()
        frames += raised.frames
    if frames and frames[-1][2] == "handle_abort":  # gunicorn says why only on another line
        raised = _Raised(message="SystemExit: worker timed out")
    lines = (f'  File "{file}", line {line}, in {name}' for file, line, name in frames)
    return "\n".join((f"{HEADING}:", *lines, raised.message.rstrip()))


def _only_passes_on(raised: _Raised, before: _Raised) -> bool:
    """Whether the exception before this one says better what went wrong.

    A library that raises while it handles an exception has dealt with that one. An application
    that catches one and raises another turns it into an answer.
    """
    is_own = bool(raised.frames) and not is_of_a_library(raised.frames[-1][0])
    is_own &= not (before.frames and is_of_a_library(before.frames[0][0]))
    return raised.has_cause or is_own or bool(_RESPONSE.match(raised.message))
