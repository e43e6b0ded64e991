"""Turns one file's lines or values into requests, each with what the text around it says."""

from collections.abc import Iterable, Iterator
from itertools import chain

from driftlint.core.exchange import Exchange
from driftlint.traffic.dedupe import without_duplicates
from driftlint.traffic.fastpath.lines import line_entries
from driftlint.traffic.formats.wrappers import Unwrapper
from driftlint.traffic.io.lines import Lines, decoded
from driftlint.traffic.join import exchanges_and_parts
from driftlint.traffic.messages.read import with_messages
from driftlint.traffic.records.fields import LogFieldReader
from driftlint.traffic.records.parts import RequestPart
from driftlint.traffic.records.record import LogEntry, LogRecord, time_of
from driftlint.traffic.records.stats import ReadStats

LogEntries = Iterator[LogEntry]


class EntryReader:
    """Gives an entry for each line or value of one file."""

    def __init__(self, name: str, fields: LogFieldReader, stats: ReadStats) -> None:
        self._name, self._fields, self._stats = name, fields, stats
        self.unwrapper = Unwrapper(fields, stats)

    def of_lines(self, lines: Lines) -> LogEntries:
        """Return an iterator of the entries in numbered lines."""
        name, unwrapper = self._name, self.unwrapper
        entries = line_entries(lines, name, self._fields, self._stats, unwrapper, self._line)
        return chain(entries, unwrapper.finish())

    def exchanges(
        self, lines: Lines, *, needs_joining: bool = False
    ) -> Iterator[Exchange | RequestPart]:
        """Return an iterator of the exchanges and request parts in numbered lines."""
        name, stats = self._name, self._stats
        requests = requests_among(self.of_lines(lines), name, stats)
        return exchanges_and_parts(requests, name, stats, needs_joining=needs_joining)

    def of_values(self, values: Iterable[tuple[int, object]], **outer: bool) -> Iterator[LogRecord]:
        """Yield the entries in numbered JSON values or rows."""
        for number, value in values:
            yield from self._with_cautions(self.unwrapper.value(value, {"line": number, **outer}))
        yield from self.unwrapper.finish()

    def _line(self, number: int, line: bytes) -> Iterator[LogRecord]:
        text = decoded(line, self._name, self._stats).rstrip("\r\n")
        return self._with_cautions(self.unwrapper.text(text, {"line": number}))

    def _with_cautions(self, records: Iterator[LogRecord]) -> Iterator[LogRecord]:
        for record in records:
            self._stats.note_zone(self._name, record)
            if "has_unread_time" in record and not time_of(record):
                problem = "whose format is unknown or ambiguous (use ISO 8601)"
                self._stats.caution(f"times in {self._name}, {problem}")
            if "has_unread_duration" in record:
                problem = "whose format is unknown or, as that of 1,234, ambiguous (use 1234.0)"
                self._stats.caution(f"durations in {self._name}, {problem}")
            yield record


def requests_among(entries: LogEntries, name: str, stats: ReadStats) -> LogEntries:
    """Return an iterator of a file's requests and parts, each once and with its messages."""
    return with_messages(without_duplicates(entries, stats), name, stats)
