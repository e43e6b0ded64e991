"""Puts an export in the order of time, as many log services give the newest line first."""

import marshal
from collections.abc import Iterable, Iterator
from itertools import islice
from tempfile import TemporaryFile
from typing import TypeVar

from driftlint.traffic.io.room import needing_room
from driftlint.traffic.records.record import LogRecord, time_of

_Item = TypeVar("_Item")

_MOST_SAMPLED, _STEPS = 256, 8  # records, and changes of time among them
_BATCH = 16


def runs_backwards(records: Iterable[LogRecord]) -> bool:
    """Whether a log's first records all have times, which fall, and text, whose order matters."""
    latest, back, forth, has_text = None, 0, 0, False
    for record in islice(records, _MOST_SAMPLED):
        if not (time := time_of(record)) or forth > 1:
            return False
        step = time - (latest or time)
        if latest and not (time % 1 and latest % 1):  # an access line has only whole seconds
            step = int(time) - int(latest)
        back, forth = back + (step < 0), forth + (step > 0)
        latest, has_text = time, has_text or "text" in record or "is_access_line" in record
        if back == _STEPS:
            break
    return has_text and back > 2 * forth + 1


def last_first(items: Iterable[_Item]) -> Iterator[_Item]:
    """Yield lines or JSON values in reverse. Meanwhile they wait in an unnamed temporary file."""
    items, ends = iter(items), [0]
    with needing_room("put the log in the order of time", OSError), TemporaryFile() as file:
        while batch := list(islice(items, _BATCH)):
            ends.append(ends[-1] + file.write(marshal.dumps(batch)))
        while len(ends) > 1:
            size = ends.pop() - file.seek(ends[-1])
            yield from reversed(marshal.loads(file.read(size)))
