"""Groups the parts of requests by their ids, exactly and in bounded memory.

Parts are grouped in memory while their id is recent. An older group that has to wait for more is
appended to an unnamed temporary file. Only the ids that did come again are sorted on disk.
"""

import marshal
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import IO
from zlib import crc32

from driftlint.core.exchange import Exchange
from driftlint.traffic.io.room import needing_room
from driftlint.traffic.io.stopping import is_stop_requested
from driftlint.traffic.records.parts import (
    DecodedPart,
    PlainPart,
    RecordPart,
    RequestPart,
    as_part,
    as_plain,
)
from driftlint.traffic.records.record import time_of

# An id is recent for this much of the log, which stays in the processor's cache. Where requests
# overlap for longer, that is doubled a few times.
RECENT_BYTES, _MOST_DOUBLINGS = 2**18, 3
_TOLERATED_REPEATS = 0.15  # of the groups in one write
_SPOOLED_BYTES = 2**22  # so that a small log needs no temporary folder
_PART_BYTES = 300  # what Python spends on a part besides its text
_FILTER_BYTES = 2**22
_LENGTH_BYTES = 8
_MOST_REMEMBERED = 2**14  # ids that were given, by which a late line is noticed at once

# Ids in the order of their first line, and each one's lines by time, the closing line last.
_IN_ORDER = """
    SELECT id, part FROM (
        SELECT rowid AS row, min(rowid) OVER (PARTITION BY id) AS first FROM parts
        ORDER BY first, time, closes, rowid LIMIT -1
    ) CROSS JOIN parts ON parts.rowid = row
"""
_ANY_LATE = "SELECT 1 FROM parts WHERE id IN (SELECT id FROM given) LIMIT 1"

# A `RecordPart` is marshalled, so that its size is known. In the file a `DecodedPart` is a tuple.
_Packed = DecodedPart | PlainPart
_Groups = list[tuple[bytes, list[PlainPart]]]


_needing_room = partial(needing_room, "join the log's lines by id")


class LateLine(Exception):
    """An id came again after its request was given, so the logs have to be read again."""


class PartGroups:
    """Takes the parts of requests, and gives those of each id in their order.

    With `is_eager`, a request that has succeeded is given as soon as its id is no longer recent,
    and `LateLine` is raised if that proves wrong. Otherwise none is given before the end.
    With `are_few`, all are held in memory.
    """

    def __init__(self, *, is_eager: bool, are_few: bool = False) -> None:
        self._is_eager, self._are_few = is_eager, are_few
        self._recent: dict[bytes, list[_Packed]] = {}
        self._older = 0  # how many of them were there when groups were last written
        self._doublings = 0
        self._written: _WrittenGroups | None = None
        self._given_lately: set[bytes] = set()
        self._files = ExitStack()

    def close(self) -> None:
        """Remove the temporary files."""
        self._files.close()

    def take(
        self, entries: Iterable[Exchange | RequestPart]
    ) -> Iterator[Exchange | list[RequestPart]]:
        """Add the parts among some entries, and yield the others and the groups that are done."""
        recent, room = self._recent, math.inf if self._are_few else RECENT_BYTES
        packed: _Packed
        for entry in entries:
            # Fastify's `req-1` is unique only within a process.
            if type(entry) is DecodedPart:
                key = f"{entry.request_id}\0{entry.hostname}\0{entry.pid}".encode()
                packed, size = entry, entry.size
            elif isinstance(entry, RecordPart):
                get = entry.record.get
                name = f"{get('request_id')}\0{get('hostname')}\0{get('pid')}"
                key = name.encode(errors="surrogatepass")
                size = len(packed := as_plain(entry))
            else:
                assert type(entry) is Exchange
                yield entry
                continue
            recent.setdefault(key, []).append(packed)
            if (room := room - size - _PART_BYTES) < 0:
                yield from self._settle_older()
                room = RECENT_BYTES << self._doublings

    def __iter__(self) -> Iterator[Iterable[RequestPart]]:
        """Yield each remaining id's parts by time, in a list unless they are very many.

        Ids come in the order of their first line, those whose lines lie far apart last.
        """
        if not self._written:
            yield from map(_in_order, self._recent.values())
            return
        self._older = len(self._recent)
        yield from self._settle_older()
        import sqlite3

        with (
            _needing_room(OSError, sqlite3.OperationalError),
            closing(sqlite3.connect("")) as table,
        ):
            table.execute("CREATE TABLE parts (id, time, closes, part)")
            table.execute("CREATE TABLE given (id)")
            for whole, scattered, given in self._written.read():
                yield from map(_in_order, whole)
                table.executemany("INSERT INTO parts VALUES (?, ?, ?, ?)", _rows(scattered))
                table.executemany("INSERT INTO given VALUES (?)", zip(given))
            if table.execute(_ANY_LATE).fetchone():
                _refuse_late_line()
            for _, rows in groupby(table.execute(_IN_ORDER), itemgetter(0)):
                parts = (as_part(marshal.loads(row[1])) for row in rows)
                first = list(islice(parts, 3))
                yield first if len(first) < 3 else chain(first, parts)

    def _settle_older(self) -> list[list[RequestPart]]:
        """Return the older groups that are done, and write the others."""
        recent, done = self._recent, list[list[RequestPart]]()
        if keys := list(islice(recent, self._older)):
            if not self._written:
                from tempfile import SpooledTemporaryFile

                file = SpooledTemporaryFile(_SPOOLED_BYTES)  # noqa: SIM115 (see `close`)
                self._written = _WrittenGroups(self._files.enter_context(file))
            repeats = self._written.note(keys)
            if not repeats.isdisjoint(self._given_lately):
                _refuse_late_line()
            if len(repeats) > _TOLERATED_REPEATS * len(keys):
                self._doublings = min(self._doublings + 1, _MOST_DOUBLINGS)
            waiting, given = [], []
            for key in keys:
                group = recent.pop(key)
                if self._is_eager and key not in repeats and (parts := _if_succeeded(group)):
                    done.append(parts)
                    given.append(key)
                else:
                    waiting.append((key, [_plain(each) for each in group]))
            with _needing_room(OSError):
                self._written.append(waiting, given)
            if len(self._given_lately) > _MOST_REMEMBERED:
                self._given_lately.clear()
            self._given_lately.update(given)
        self._older = len(recent)
        return done


class _WrittenGroups:
    """A file of groups and given ids, and two Bloom filters: of its ids, and of those in it twice.

    An id that is wrongly taken to repeat is sorted on disk, which only takes longer.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._seen, self._repeated = bytearray(2 * _FILTER_BYTES), bytearray(_FILTER_BYTES)

    def note(self, keys: list[bytes]) -> set[bytes]:
        """Note some ids, and return those that seem to have been noted before."""
        seen, repeated, repeats = self._seen, self._repeated, set()
        for key in keys:
            checksum = crc32(key)
            at, bit = checksum % (2 * _FILTER_BYTES), 1 << (checksum >> 29)
            if seen[at] & bit:
                repeated[at % _FILTER_BYTES] |= bit
                repeats.add(key)
            seen[at] |= bit
        return repeats

    def append(self, groups: _Groups, given: list[bytes]) -> None:
        """Write some groups, and the ids of those that were given instead."""
        content = marshal.dumps((groups, given))
        self._file.write(len(content).to_bytes(_LENGTH_BYTES))
        self._file.write(content)
        self._file.flush()

    def read(self) -> Iterator[tuple[list[list[PlainPart]], _Groups, Iterator[bytes]]]:
        """Yield each write's whole groups, and its groups and given ids that may repeat."""
        self._file.seek(0)
        self._seen.clear()  # as the tally of the requests now needs the memory
        while length := int.from_bytes(self._file.read(_LENGTH_BYTES)):
            whole, scattered = [], []
            groups, given = marshal.loads(self._file.read(length))
            for group in groups:
                if self._may_repeat(group[0]):
                    scattered.append(group)
                else:
                    whole.append(group[1])
            yield whole, scattered, filter(self._may_repeat, given)

    def _may_repeat(self, key: bytes) -> int:
        checksum = crc32(key)
        return self._repeated[checksum % _FILTER_BYTES] >> (checksum >> 29) & 1


def _refuse_late_line() -> None:
    if not is_stop_requested():  # after which there is no time to read again
        raise LateLine


def _plain(packed: _Packed) -> PlainPart:
    return as_plain(packed) if isinstance(packed, DecodedPart) else packed


def _in_order(group: Sequence[_Packed]) -> list[RequestPart]:
    if len(group) == 2 and type(one := group[0]) is tuple and type(other := group[1]) is tuple:
        start, end = DecodedPart(*one), DecodedPart(*other)
        if not start.status and (start.time or 0) <= (end.time or 0):  # the usual, for speed
            return [start, end]
    return sorted(map(as_part, group), key=_rank)


def _if_succeeded(group: list[_Packed]) -> list[RequestPart] | None:
    """Return a group's parts in order if they have a path and end in a success.

    A failure waits, as its retries and its error often come later under its id.
    """
    start, end = group[0], group[-1]
    if len(group) == 2 and type(start) is DecodedPart and type(end) is DecodedPart:
        is_usual = start.target and not start.status and (start.time or 0) <= (end.time or 0)
        if is_usual and end.status == 200:  # for speed
            return [start, end]
    parts = _in_order(group)
    status = max(part.status or 0 for part in parts)
    return parts if any(part.target for part in parts) and 200 <= status < 400 else None


def _rank(part: RequestPart) -> tuple[float, bool]:
    """Return a part's time, and whether it closes a request at that time."""
    if isinstance(part, DecodedPart):
        time, closes = part.time, bool(part.status)
    else:
        time, closes = time_of(part.record), "status" in part.record or "has_output" in part.record
    return (time, closes) if time else (0, False)


def _rows(groups: _Groups) -> Iterator[tuple[bytes, float, bool, bytes]]:
    for key, group in groups:
        for packed in group:
            yield key, *_rank(as_part(packed)), marshal.dumps(packed)
