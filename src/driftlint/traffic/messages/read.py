"""Passes on a file's requests, and starts to pair messages with them at its first text."""

from collections.abc import Iterable, Iterator
from itertools import chain

from driftlint.core.exchange import Exchange
from driftlint.traffic.messages.unexplained import note_lack
from driftlint.traffic.records.record import LogEntry, RereadableExchange, RereadablePart
from driftlint.traffic.records.stats import ReadStats

_STARTS_TEXT = {"text", "is_call", "is_access_line"}


def with_messages(entries: Iterable[LogEntry], file: str, stats: ReadStats) -> Iterator[LogEntry]:
    """Yield the requests among the entries, in order, with what the text around them says.

    At most a few times `held.REACH` entries are held back.
    """
    entries, latest = iter(entries), None
    # Until a log shows any text, only its latest request can be the subject of some.
    for entry in entries:
        plain = entry.exchange if type(entry) is RereadableExchange else entry
        if type(plain) is not Exchange or plain.status != 200:
            if isinstance(entry, RereadablePart) or (
                type(entry) is dict and not entry.keys().isdisjoint(_STARTS_TEXT)
            ):
                from driftlint.traffic.messages.window import MessageWindow

                rest = chain(filter(None, [latest]), [entry], entries)
                yield from MessageWindow(file, stats).read(rest)
                return
            note_lack(entry, stats)
        if latest is not None:
            yield latest
        latest = entry
    if latest is not None:
        stats.dependencies.unexplained.update(("any", "id"))
        yield latest
