"""Gathers the parts that several processes have read, and hands them out again by request."""

import marshal
import sqlite3
from collections.abc import Iterable, Iterator, Sequence, Sized
from functools import partial

from driftlint.core.exchange import Exchange
from driftlint.traffic import sections
from driftlint.traffic.aside import BATCH_BYTES, Batch, BatchKeeper
from driftlint.traffic.io.room import needing_room
from driftlint.traffic.join import joined
from driftlint.traffic.records.parts import RequestPart, as_part, as_plain, id_checksum
from driftlint.traffic.records.stats import ReadStats

_needing_room = partial(needing_room, "join the log's lines by id", sqlite3.OperationalError)


class PartBatch(Batch):
    """Some parts, each as its id's checksum, its file's position, its section and its content."""


def without_parts(
    entries: Iterable[Exchange | RequestPart],
    files: Sequence[str],
    keep: BatchKeeper,
    *,
    is_cut: bool,
) -> Iterator[Exchange]:
    """Yield the exchanges among some entries of the `files`, and give the parts to `keep`."""
    positions = {name: at for at, name in enumerate(files)}
    batch, size = PartBatch(b"", []), 0
    for entry in entries:
        if isinstance(entry, Exchange):
            yield entry
            continue
        content = marshal.dumps(as_plain(entry))
        section = entry.line // sections.SECTION if is_cut else 0
        batch.rows.append((id_checksum(entry), positions[entry.file], section, content))
        if (size := size + len(content)) > BATCH_BYTES:
            keep(batch)
            batch, size = PartBatch(b"", []), 0
    if batch.rows:
        keep(batch)


def joined_rows(rows: Iterable[tuple[int, bytes]], stats: ReadStats) -> Iterator[Exchange]:
    """Return the requests in some of a store's rows, which must have all the parts of each id."""
    parts = (as_part(marshal.loads(content)) for _, content in rows)
    return joined(parts, stats, are_few=isinstance(rows, Sized))


class PartStore:
    """Holds parts in an unnamed temporary database."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("PRAGMA journal_mode = OFF")
        self._database.execute("CREATE TABLE parts (id, file, section, content)")

    def close(self) -> None:
        """Remove the database."""
        self._database.close()

    def keep(self, batch: Batch) -> None:
        """Add a batch, from any process."""
        with _needing_room():
            self._database.executemany("INSERT INTO parts VALUES (?, ?, ?, ?)", batch.rows)

    def rows(self) -> Iterator[tuple[int, bytes]]:
        """Yield each part with its id's checksum, those of one together and in the logs' order."""
        query = "SELECT id, content FROM parts ORDER BY id, file, section, rowid"
        with _needing_room():
            yield from self._database.execute(query)
