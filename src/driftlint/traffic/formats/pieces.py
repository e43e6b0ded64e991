"""Reassembles lines that a container runtime split, and JSON objects that span lines."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from driftlint.traffic.io.lines import MAX_LINE
from driftlint.traffic.records.record import LogRecord
from driftlint.traffic.records.stats import TOO_LONG, TORN, ReadStats

_MAX_STREAMS = 1000

LogLine = tuple[str, LogRecord]  # empty while its end is still to come


@dataclass
class _Unfinished:
    outer: LogRecord
    pieces: list[str] = field(default_factory=list)
    size: int = 0

    def add(self, piece: str) -> None:
        self.size += len(piece) + 50  # what Python spends on a string, however short
        if self.size <= MAX_LINE:
            self.pieces.append(piece)


class LineAssembler:
    """Buffers the pieces of split lines and indented objects, by stream, until each is complete."""

    def __init__(self, stats: ReadStats) -> None:
        self._stats = stats
        self._lines: dict[str, _Unfinished] = {}
        self._objects: dict[str, _Unfinished] = {}

    @property
    def has_split_lines(self) -> bool:
        """Whether any line waits for its last piece."""
        return bool(self._lines)

    @property
    def is_empty(self) -> bool:
        """Whether neither a line nor an object waits for its end."""
        return not (self._lines or self._objects)

    def join_split_line(self, stream: str, piece: str, outer: LogRecord, is_last: bool) -> LogLine:
        """Add a piece, and return the whole line if it is the last, or else an empty line."""
        if stream not in self._lines:
            if is_last or len(self._lines) >= _MAX_STREAMS:
                return piece, outer
            self._lines[stream] = _Unfinished(outer)
        self._lines[stream].add(piece)
        return self._finished(self._lines.pop(stream)) if is_last else ("", outer)

    def join_indented_object(self, source: str, line: str, outer: LogRecord) -> LogLine:
        """Buffer a line of an indented object, and return the whole object at its last line.

        An object runs from a `{` on a line of its own to the next `}` in the first column. A line
        between them that is not indented was written by another logger, and like any line outside
        an object is returned unchanged.
        """
        if line[:1] == "{" and line.rstrip() == "{" and len(self._objects) < _MAX_STREAMS:
            if source in self._objects:
                self._stats.skipped[TORN] += 1
            self._objects[source] = _Unfinished(outer)
        elif source not in self._objects or not line.startswith((" ", "\t", "}")):
            return line, outer
        if line.startswith("}"):
            self._objects[source].add("}")
            finished = self._finished(self._objects.pop(source))
            if line.rstrip() == "}{":
                self.join_indented_object(source, "{", outer)
            return finished
        self._objects[source].add(line)
        return "", outer

    def flush(self) -> Iterator[LogLine]:
        """Yield the lines and objects that are still incomplete at the end of the input."""
        for waiting in (*self._lines.values(), *self._objects.values()):
            self._stats.dependencies.ends_open = True
            yield self._finished(waiting)

    def _finished(self, waiting: _Unfinished) -> LogLine:
        self._stats.dependencies.has_pieces = True
        if waiting.size > MAX_LINE:
            self._stats.skipped[TOO_LONG] += 1
            return "", waiting.outer
        return "".join(waiting.pieces), waiting.outer
