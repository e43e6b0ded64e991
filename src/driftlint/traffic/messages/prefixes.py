"""Learns what a server or a supervisor writes before each line of a traceback, as Apache does."""

import re
from typing import NamedTuple

from driftlint.traffic.formats.text_lines import without_time
from driftlint.traffic.records.tracebacks import HEADING

_MOST, _LONGEST = 8, 300
# A number, an id, or the name of a day or a month. A day of one digit has a space before it.
_VARIABLE = re.compile(r"( +(?=\d)|\b[A-Z][a-z]{2}\b|\w*\d\w*)")


class PrefixedLine(NamedTuple):
    """A line without its prefix."""

    rest: str
    writer: str  # the prefix without its time, which tells processes and threads apart
    is_new: bool  # its kind of prefix was not known before


class LinePrefixes:
    """The kinds of prefix that have stood before both a traceback's heading and its first frame."""

    def __init__(self) -> None:
        self._known: list[re.Pattern[str]] = []
        self._candidate: re.Pattern[str] | None = None

    def split(self, line: str) -> PrefixedLine | None:
        """Take the next line, and return it without its prefix if it has a known one."""
        if not (self._known or self._candidate or HEADING in line):  # the usual, for speed
            return None
        candidate, self._candidate = self._candidate, None
        padded = f"{line} "  # a blank line may have lost the space after its prefix
        for pattern in (*self._known, *filter(None, [candidate])):
            if found := pattern.match(padded):
                rest, is_new = line[found.end() :], pattern is candidate
                if is_new and not rest.startswith('  File "'):
                    break
                self._known += [pattern] if is_new else []
                return PrefixedLine(rest, without_time(found[0]), is_new)
        prefix, heading, after = line.partition(f"{HEADING}:")
        is_prefixed = heading and not after.strip() and prefix.strip(" \t|+")
        if is_prefixed and len(prefix) < _LONGEST and len(self._known) < _MOST:
            self._candidate = _pattern_of(prefix)
        return None


def _pattern_of(prefix: str) -> re.Pattern[str]:
    pieces = enumerate(_VARIABLE.split(prefix))
    return re.compile(
        "".join(
            (" ++" if piece.isspace() else r"\w++") if at % 2 else re.escape(piece)
            for at, piece in pieces
        )
    )
