"""Counts a request once that both a proxy and the server behind it have logged."""

import sqlite3
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from driftlint.core.exchange import Exchange, NoBody
from driftlint.traffic.aside import COLUMNS, Batch, unpacked
from driftlint.traffic.io.room import needing_room
from driftlint.traffic.layers import Layers
from driftlint.traffic.records.quotes import is_about
from driftlint.traffic.records.stats import LOGGED_TWICE, ORPHAN, ReadStats

_SKEW_S = 2  # one log has whole seconds, and the clocks differ a little
_ZONE_STEP_S, _MAX_ZONE_S = 900, 14 * 3600
_MOST_ERRORS = 0.6  # of the errors must find a failure, or they are another program's
_MOST = 0.8  # of the requests of the smaller log must be in both, or the two are of different ones
# A request that only a proxy logged did not fail for being on that "replica".
_OF_THE_WRITER = ("container", "pod")

_TABLES = f"""
    PRAGMA journal_mode = OFF;
    CREATE TABLE arrived (reading, {COLUMNS.removesuffix(", exchange")});
    CREATE TABLE contents (exchange);
    CREATE TABLE readings (reading PRIMARY KEY);
    CREATE TABLE layers (source PRIMARY KEY, layer);
    CREATE TABLE pairs (outer_row INTEGER PRIMARY KEY, inner_row INTEGER, doubt);
    CREATE INDEX by_inner_row ON pairs (inner_row);
    CREATE TABLE proposed (outer_row, inner_row, doubt);
"""
# In the order of the logs, whichever process sent its batches first.
_REQUESTS = """
    CREATE TABLE requests AS SELECT
        arrived.layer + coalesce(layers.layer, 0) AS layer, source, key, path, id, time, seconds,
        0.0 AS place, error, status, rpc, arrived.rowid AS content
    FROM arrived LEFT JOIN layers USING (source) WHERE reading IN readings
    ORDER BY file, line, id, content
"""
_INNER = "layer < :layer AND rowid NOT IN (SELECT outer_row FROM pairs)"
_OUTER = "layer = :layer"
_NUMBERED = "SELECT rowid AS row, id, row_number() OVER (PARTITION BY id ORDER BY time) AS attempt"
_BY_ID = f"""
    INSERT INTO proposed SELECT a.row, b.row, 0
    FROM ({_NUMBERED} FROM requests WHERE {_OUTER} AND id NOT NULL) AS a
    JOIN ({_NUMBERED} FROM requests WHERE {_INNER} AND id NOT NULL) AS b USING (id, attempt)
"""
# Logs without times are aligned at their ends, and replicas by how far into its file a line is.
_PLACES = """
    UPDATE requests SET place = found.place FROM (
        SELECT rowid AS row, cume_dist() OVER (PARTITION BY source ORDER BY rowid) AS place
        FROM requests WHERE ({}) OR ({})
    ) AS found WHERE requests.rowid = found.row
"""
# If a log lacks the statuses of gRPC calls, the method alone is the key. A call that its proxy
# answered itself keeps its own.
_WITHOUT_GRPC_STATUS = """
    WITH lacking AS (SELECT DISTINCT source FROM requests WHERE rpc NOT NULL AND status IS NULL)
    UPDATE requests SET key = rpc WHERE rpc NOT NULL AND EXISTS (SELECT * FROM lacking)
        AND NOT (source IN lacking AND coalesce(status, 0) > 500)
"""
# How the errors of requests that may have changed places differ: in values, or in wording too.
_IN_WORDING = 2
_DOUBT = """
    (min(error) OVER near != max(error) OVER near)
    + (min(error >> 32) OVER near != max(error >> 32) OVER near)
"""
_SORTED = f"""
    SELECT key, time, seconds, path, rowid, {_DOUBT} FROM requests WHERE {{}}
    WINDOW near AS (PARTITION BY key) ORDER BY key DESC, {{}} DESC, rowid DESC
"""
# A request of which only an error was logged is of no layer.
_CRASHES = "layer IS NULL"
_UNEXPLAINED = """
    layer NOT NULL AND (status = 424 OR status >= 500) AND NOT error
    AND rowid NOT IN (SELECT outer_row FROM pairs)
"""
_IN_TIME = f"""
    SELECT '', time, seconds, path, rowid, {_DOUBT} FROM requests WHERE {{0}}
    WINDOW near AS (ORDER BY {{1}} RANGE BETWEEN {_SKEW_S} PRECEDING AND {_SKEW_S} FOLLOWING)
    ORDER BY {{1}} DESC, rowid DESC
"""
_ORPHANS = f"""
    DELETE FROM requests WHERE source = ? AND {_CRASHES}
    AND rowid NOT IN (SELECT outer_row FROM pairs)
"""
_KEPT = """
    SELECT kept.rowid, own.exchange, other.exchange, doubt,
        kept.layer IN (SELECT layer FROM pairs JOIN requests ON requests.rowid = outer_row)
    FROM requests AS kept
    CROSS JOIN contents AS own ON own.rowid = kept.content
    LEFT JOIN pairs ON inner_row = kept.rowid
    LEFT JOIN requests AS twin ON twin.rowid = outer_row
    LEFT JOIN contents AS other ON other.rowid = twin.content
    WHERE kept.rowid NOT IN (SELECT outer_row FROM pairs) ORDER BY kept.rowid, outer_row
"""


PairedRow = tuple[int, bytes, bytes | None, int, bool | None]  # of `_KEPT`

_needing_room = partial(needing_room, "compare the logs' requests", sqlite3.OperationalError)


class _Row(NamedTuple):
    key: str
    time: float
    seconds: float
    path: str
    number: int
    doubt: int  # see `_DOUBT`


class _Extent(NamedTuple):
    requests: int
    timed: int
    first: float
    last: float


class Overlap:
    """Holds the exchanges that were set aside, in an unnamed temporary database, and pairs them."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(_TABLES)
        self.size = 0  # of the exchanges, in bytes

    def close(self) -> None:
        """Remove the database."""
        self._database.close()

    def keep(self, batch: Batch) -> None:
        """Add a batch, from any process."""
        self.size += sum(len(row[-1]) for row in batch.rows)
        rows = ((batch.reading, *row[:-1]) for row in batch.rows)
        with _needing_room():
            marks = ", ".join("?" * len(batch.rows[0]))
            self._database.executemany(f"INSERT INTO arrived VALUES ({marks})", rows)
            contents = (row[-1:] for row in batch.rows)
            self._database.executemany("INSERT INTO contents VALUES (?)", contents)

    def rows(self, layers: Layers, stats: ReadStats) -> Iterator[PairedRow]:
        """Pair the exchanges of the readings in `stats`, and yield the rows for `counted_once`.

        They are paired by id, or else by method, path, status and time or order.
        """
        database, may_shift = self._database, bool(stats.without_zone)
        of_sources = layers.of_files or stats.layers_of_containers()
        with _needing_room():
            database.executemany("INSERT INTO readings VALUES (?)", zip(stats.readings))
            named = zip(map(ascii, of_sources), of_sources.values(), strict=True)
            database.executemany("INSERT INTO layers VALUES (?, ?)", named)
            database.execute(_REQUESTS)
            database.execute(_WITHOUT_GRPC_STATUS)
            for layer in range(1, max(of_sources.values(), default=0) + 1):
                _pair(database, {"layer": layer}, may_shift=may_shift)
            _pair_crashes(database, may_shift=may_shift)
            _drop_orphans(database, stats)
            yield from database.execute(_KEPT)


def counted_once(rows: Iterable[PairedRow], stats: ReadStats) -> Iterator[Exchange]:
    """Return the exchanges in some rows, with those that several layers logged made one."""
    return (_as_one(alike, stats) for _, alike in groupby(rows, itemgetter(0)))


def _as_one(rows: Iterable[PairedRow], stats: ReadStats) -> Exchange:
    exchange = None
    for _, own, duplicate, doubt, is_a_proxys in rows:
        exchange = exchange or unpacked(own)
        if is_a_proxys:
            exchange.labels = tuple(e for e in exchange.labels if e[0] not in _OF_THE_WRITER)
        if duplicate is None:
            break
        if (other := unpacked(duplicate)).is_only_an_error:
            _add_traceback(exchange, other, doubt)
        else:
            stats.skipped[LOGGED_TWICE] += 1
            _fill(exchange, other, doubt)
    assert exchange
    return exchange


def _pair(database: sqlite3.Connection, layer: dict[str, int], *, may_shift: bool) -> None:
    """Pair one layer's requests with those of the layers behind it, if they are the same ones."""
    is_same = database.execute(_BY_ID, layer).rowcount > 0
    inner, outer = (_extent(database, each, layer) for each in (_INNER, _OUTER))
    for shift in () if is_same else _shifts(inner, outer, may_shift=may_shift):
        count = _propose(database, _SORTED, (_INNER, _OUTER), layer, shift)
        if is_same := count >= _MOST * _at_most_shared(database, layer, inner, outer, shift) > 0:
            break
    if is_same:
        database.execute("INSERT INTO pairs SELECT * FROM proposed")
    database.execute("DELETE FROM proposed")


def _pair_crashes(database: sqlite3.Connection, *, may_shift: bool) -> None:
    """Pair the errors that have no access line with the other logs' failures that have no error."""
    sides = _UNEXPLAINED, _CRASHES
    failures, crashes = (_extent(database, each, {}) for each in sides)
    for shift in _shifts(failures, crashes, may_shift=may_shift):
        count = _propose(database, _IN_TIME, sides, {}, shift)
        # Without times, only their numbers show that the errors are those of the failures.
        due = (max if shift is None else min)(failures.requests, crashes.requests)
        if count >= _MOST_ERRORS * due:
            database.execute("INSERT INTO pairs SELECT * FROM proposed")
            return


def _propose(
    database: sqlite3.Connection,
    query: str,
    sides: tuple[str, str],
    layer: dict[str, int],
    shift: float | None,
) -> int:
    """Replace the proposed pairs with those of an inner and an outer side, and count them."""
    database.execute("DELETE FROM proposed")
    if shift is None:
        database.execute(_PLACES.format(*sides), layer)
    order = "place" if shift is None else "coalesce(time, 0)"
    inner_rows, outer_rows = (
        map(_Row._make, database.execute(query.format(each, order), layer)) for each in sides
    )
    found = _in_step(inner_rows, outer_rows, shift)
    return database.executemany("INSERT INTO proposed VALUES (?, ?, ?)", found).rowcount


def _drop_orphans(database: sqlite3.Connection, stats: ReadStats) -> None:
    """Drop the errors that no failure has claimed, if their source has no access lines."""
    sources = database.execute(f"SELECT DISTINCT source FROM requests WHERE {_CRASHES}").fetchall()
    known = set(map(ascii, stats.with_access_lines))
    orphaned = [row for row in sources if known and row[0] not in known]
    if (count := database.executemany(_ORPHANS, orphaned).rowcount) > 0:
        stats.skipped[ORPHAN] += count


def _extent(database: sqlite3.Connection, which: str, layer: dict[str, int]) -> _Extent:
    query = f"SELECT count(*), count(time), min(time), max(time) FROM requests WHERE {which}"
    return _Extent(*database.execute(query, layer).fetchone())


def _shifts(inner: _Extent, outer: _Extent, *, may_shift: bool) -> list[float | None]:
    """Return the seconds by which the outer log's clock may be ahead, or None to go by order."""
    if not (inner.requests and outer.requests):
        return []
    if inner.timed < _MOST * inner.requests or outer.timed < _MOST * outer.requests:
        return [None]
    gaps = (outer.last - inner.last, outer.first - inner.first) if may_shift else ()
    zones = (round(gap / _ZONE_STEP_S) * _ZONE_STEP_S for gap in gaps if abs(gap) < _MAX_ZONE_S)
    return list(dict.fromkeys((0, *zones)))


def _at_most_shared(
    database: sqlite3.Connection,
    layer: dict[str, int],
    inner: _Extent,
    outer: _Extent,
    shift: float | None,
) -> int:
    """Return the number of requests of the smaller log, in the time that both cover.

    GET requests count only where there are no others, as probes and static files reach one layer.
    """
    counts = []
    for side, other, ahead in ((_INNER, outer, -(shift or 0)), (_OUTER, inner, shift or 0)):
        query = f"SELECT count(*), total(key NOT LIKE 'GET %') FROM requests WHERE {side}"
        span = {}
        if shift is not None:
            query += " AND time BETWEEN :first AND :last"
            span = {"first": other.first + ahead - _SKEW_S, "last": other.last + ahead + _SKEW_S}
        every, work = database.execute(query, layer | span).fetchone()
        counts.append(int(work or every))
    return min(counts)


def _in_step(
    inner_rows: Iterator[_Row], outer_rows: Iterator[_Row], shift: float | None
) -> Iterator[tuple[int, int, int]]:
    """Yield the pairs of two lists of rows that each descend by key and time."""
    inner, outer = next(inner_rows, None), next(outer_rows, None)
    while inner and outer:
        lead = 0.0 if shift is None else (outer.time or 0) - shift - (inner.time or 0)
        is_near = abs(lead) <= _SKEW_S + max(inner.seconds, outer.seconds)
        is_route = outer.path.endswith(inner.path) or inner.path.endswith(outer.path)
        if inner.key == outer.key and is_near and is_route:
            yield outer.number, inner.number, max(inner.doubt, outer.doubt)
            inner, outer = next(inner_rows, None), next(outer_rows, None)
        elif (outer.key, lead) > (inner.key, 0):
            outer = next(outer_rows, None)
        else:
            inner = next(inner_rows, None)


def _add_traceback(kept: Exchange, crash: Exchange, doubt: int) -> None:
    """Add an error, and drop the body if the error may be another request's."""
    kept.logged_error = crash.logged_error
    if kept.response is NoBody.NOT_LOGGED:
        kept.response = kept.logged_error
    if doubt and not is_about(kept.logged_error, kept.request):
        kept.request, kept.has_doubtful_error = NoBody.NOT_LOGGED, doubt == _IN_WORDING


def _fill(kept: Exchange, proxied: Exchange, doubt: int) -> None:
    """Add what only the proxy knows. A body is added only where it cannot be another request's."""
    is_identified = kept.request_id is not None and kept.request_id == proxied.request_id
    has_answer = kept.response is not NoBody.NOT_LOGGED and kept.response is not kept.logged_error
    has_body = kept.request is not NoBody.NOT_LOGGED
    is_quoted = bool(doubt) and is_about(kept.logged_error, proxied.request)
    if is_identified or ((is_quoted or not doubt) and not (has_answer or has_body)):
        kept.has_doubtful_error &= not (is_quoted and proxied.client)
        if not has_body:
            kept.request = proxied.request
            kept.request_headers = kept.request_headers or proxied.request_headers
        if not has_answer and proxied.response is not NoBody.NOT_LOGGED:
            kept.response = proxied.response
        kept.client = proxied.client or kept.client
    if kept.logged_error is NoBody.NOT_LOGGED and is_identified:
        kept.logged_error = proxied.logged_error
    if not kept.status or proxied.status in (499, 502, 503, 504):  # the client got no other answer
        kept.status, kept.grpc_status = proxied.status, proxied.grpc_status
    kept.time = proxied.time or kept.time
    kept.duration_ms = kept.duration_ms or proxied.duration_ms
