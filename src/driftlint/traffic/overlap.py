"""Counts a request once that both a proxy and the server behind it have logged."""

import marshal
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import fields
from typing import Any, NamedTuple
from zlib import crc32

from driftlint.core.errors import UnusableInput
from driftlint.core.exchange import Cut, Event, Exchange, NoBody, Stream, Text
from driftlint.core.grpc import is_grpc_call
from driftlint.traffic.layers import SHORTEST_UNIQUE_ID, Layers
from driftlint.traffic.records.signs import outwards
from driftlint.traffic.records.stats import LOGGED_TWICE, ORPHAN, ReadStats

_SKEW_S = 2  # one log has whole seconds, and the clocks differ a little
_ZONE_STEP_S, _MAX_ZONE_S = 900, 14 * 3600
_MOST_ERRORS = 0.6  # of the errors must find a failure, or they are another program's
_MOST = 0.8  # of the requests of the smaller log must be in both, or the two are of different ones

_FIELDS = [each.name for each in fields(Exchange)]
_BODIES = ("request", "response", "logged_error")
_KINDS = (Cut, Text, Stream, Event)

_TABLES = """
    CREATE TABLE requests (layer, source, key, path, id, time, seconds, place, error, status, rpc);
    CREATE TABLE contents (exchange);
    CREATE TABLE pairs (outer_row INTEGER PRIMARY KEY, inner_row, is_sure);
    CREATE INDEX by_inner_row ON pairs (inner_row);
    CREATE TABLE proposed (outer_row, inner_row, is_sure);
"""
_INNER = "layer < :layer AND rowid NOT IN (SELECT outer_row FROM pairs)"
_OUTER = "layer = :layer"
_NUMBERED = "SELECT rowid AS row, id, row_number() OVER (PARTITION BY id ORDER BY time) AS attempt"
_BY_ID = f"""
    INSERT INTO proposed SELECT a.row, b.row, 1
    FROM ({_NUMBERED} FROM requests WHERE {_OUTER} AND id NOT NULL) AS a
    JOIN ({_NUMBERED} FROM requests WHERE {_INNER} AND id NOT NULL) AS b USING (id, attempt)
"""
# Logs without times are aligned at their ends, and replicas by how far into its file a line is.
_PLACES = """
    UPDATE requests SET place = found.place FROM (
        SELECT rowid AS row, cume_dist() OVER (PARTITION BY source ORDER BY rowid) AS place
        FROM requests
    ) AS found WHERE requests.rowid = found.row
"""
# If a log lacks the statuses of gRPC calls, the method alone is the key. A call that its proxy
# answered itself keeps its own.
_WITHOUT_GRPC_STATUS = """
    WITH lacking AS (SELECT DISTINCT source FROM requests WHERE rpc NOT NULL AND status IS NULL)
    UPDATE requests SET key = rpc WHERE rpc NOT NULL AND EXISTS (SELECT * FROM lacking)
        AND NOT (source IN lacking AND coalesce(status, 0) > 500)
"""
_SORTED = """
    SELECT key, time, seconds, path, rowid,
        min(error) OVER (PARTITION BY key) IS max(error) OVER (PARTITION BY key)
    FROM requests WHERE {} ORDER BY key DESC, {} DESC, rowid DESC
"""
# A request of which only an error was logged is of no layer.
_CRASHES = "layer IS NULL"
_UNEXPLAINED = """
    layer NOT NULL AND (status = 424 OR status >= 500) AND NOT error
    AND rowid NOT IN (SELECT outer_row FROM pairs)
"""
# The last column says that no other error came so near that the two may have changed places.
_IN_TIME = f"""
    SELECT '', time, seconds, path, rowid, min(error) OVER near IS max(error) OVER near
    FROM requests WHERE {{0}}
    WINDOW near AS (ORDER BY {{1}} RANGE BETWEEN {_SKEW_S} PRECEDING AND {_SKEW_S} FOLLOWING)
    ORDER BY {{1}} DESC, rowid DESC
"""
_ORPHANS = f"""
    DELETE FROM contents WHERE rowid IN (
        SELECT rowid FROM requests WHERE source = ? AND {_CRASHES}
        AND rowid NOT IN (SELECT outer_row FROM pairs)
    )
"""
_KEPT = """
    SELECT exchange, rowid FROM contents WHERE rowid NOT IN (SELECT outer_row FROM pairs)
"""
_DUPLICATES = """
    SELECT exchange, is_sure FROM pairs JOIN contents ON contents.rowid = outer_row
    WHERE inner_row = ? ORDER BY outer_row
"""


class _Row(NamedTuple):
    key: str
    time: float
    seconds: float
    path: str
    number: int
    has_one_error: bool  # all requests with its key have the same error, or none


class _Extent(NamedTuple):
    requests: int
    timed: int
    first: float
    last: float


def counted_once(
    exchanges: Iterable[Exchange], layers: Layers, stats: ReadStats
) -> Iterator[Exchange]:
    """Yield the exchanges, with those that several layers logged made one.

    Without `layers`, those are the containers in Compose's output. Requests are paired by id,
    or else by method, path, status and time or order. Until then they wait
    in an unnamed temporary database.
    """
    has_proxy, with_access_lines = not layers or any(layers.values()), set[str]()
    try:
        with closing(sqlite3.connect("")) as database:
            database.executescript(_TABLES)
            for exchange in exchanges:
                source = exchange.file if layers else dict(exchange.labels).get("container")
                has_failed = exchange.status == 424 or (exchange.status or 0) >= 500
                is_layered = source in (layers or stats.containers) and (has_proxy or has_failed)
                if not exchange.is_only_an_error:
                    with_access_lines.add(source or "")
                if exchange.is_only_an_error or is_layered:
                    _insert(database, exchange, source or "")
                else:
                    yield exchange
            layers = layers or _layers_of_containers(stats)
            database.execute("CREATE INDEX by_source ON requests (source)")
            named = ((layer, ascii(source)) for source, layer in layers.items())
            layering = "UPDATE requests SET layer = ? WHERE source = ? AND layer NOT NULL"
            database.executemany(layering, named)
            database.execute(_PLACES)
            database.execute(_WITHOUT_GRPC_STATUS)
            for layer in range(1, max(layers.values()) + 1):
                _pair(database, {"layer": layer}, may_shift=bool(stats.without_zone))
            _pair_crashes(database, may_shift=bool(stats.without_zone))
            _drop_orphans(database, with_access_lines, stats)
            for content, row in database.execute(_KEPT):
                exchange = _unpacked(content)
                for duplicate, is_sure in database.execute(_DUPLICATES, (row,)):
                    if (other := _unpacked(duplicate)).is_only_an_error:
                        _add_traceback(exchange, other, is_sure=is_sure)
                    else:
                        stats.skipped[LOGGED_TWICE] += 1
                        _fill(exchange, other, is_sure=is_sure)
                yield exchange
    except sqlite3.OperationalError as error:
        remedy = "Set TMPDIR to a folder with room for a copy of the logs"
        raise UnusableInput(f"Cannot compare the logs' requests: {error}. {remedy}.") from None


def _layers_of_containers(stats: ReadStats) -> Layers:
    ranks = {name: outwards(signs) for name, (_, signs) in stats.containers.items()}
    order = sorted(set(ranks.values()))
    return {name: order.index(rank) for name, rank in ranks.items()}


def _insert(database: sqlite3.Connection, exchange: Exchange, source: str) -> None:
    path = ascii((exchange.target or "").partition("?")[0].rstrip("/"))[1:-1]
    is_grpc = exchange.grpc_status or is_grpc_call(exchange.method, exchange.target, None)
    key = f"{exchange.method} {exchange.status} {path.rpartition('/')[2]}"  # less any prefix
    request_id = exchange.request_id or ""
    has_error = exchange.logged_error is not NoBody.NOT_LOGGED
    row = (
        *(None if exchange.is_only_an_error else 0, ascii(source), key, path),
        ascii(request_id) if len(request_id) >= SHORTEST_UNIQUE_ID else None,
        *(exchange.time, (exchange.duration_ms or 0) / 1000),
        crc32(ascii(exchange.logged_error).encode()) if has_error else 0,
        *(exchange.status, path if is_grpc else None),
    )
    database.execute("INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, 0, ?, ?, ?)", row)
    database.execute("INSERT INTO contents VALUES (?)", (_packed(exchange),))


def _packed(exchange: Exchange) -> bytes:
    values = {name: getattr(exchange, name) for name in _FIELDS}
    values |= {name: _as_plain(values[name]) for name in _BODIES}
    return marshal.dumps((values, exchange.response is exchange.logged_error))


def _unpacked(content: bytes) -> Exchange:
    values, has_only_error = marshal.loads(content)
    exchange = Exchange(**values | {name: _as_body(values[name]) for name in _BODIES})
    exchange.response = exchange.logged_error if has_only_error else exchange.response
    return exchange


def _as_plain(body: Any) -> Any:
    """Return a body with each of our types as a tuple, which no JSON value is."""
    if type(body) is NoBody:
        return NoBody.__name__, body.value
    if type(body) is tuple:
        return tuple.__name__, *map(_as_plain, body)
    if type(body) in _KINDS:
        return type(body).__name__, *(_as_plain(getattr(body, e.name)) for e in fields(body))
    return body


def _as_body(plain: Any) -> Any:
    if type(plain) is not tuple:
        return plain
    members = tuple(map(_as_body, plain[1:]))
    kinds = {kind.__name__: kind for kind in (NoBody, *_KINDS)}
    return kinds[plain[0]](*members) if plain[0] in kinds else members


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
    order = "place" if shift is None else "coalesce(time, 0)"
    inner_rows, outer_rows = (
        map(_Row._make, database.execute(query.format(each, order), layer)) for each in sides
    )
    found = _in_step(inner_rows, outer_rows, shift)
    return database.executemany("INSERT INTO proposed VALUES (?, ?, ?)", found).rowcount


def _drop_orphans(
    database: sqlite3.Connection, with_access_lines: set[str], stats: ReadStats
) -> None:
    """Drop the errors that no failure has claimed, if their source has no access lines."""
    sources = database.execute(f"SELECT DISTINCT source FROM requests WHERE {_CRASHES}").fetchall()
    known = set(map(ascii, with_access_lines))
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
) -> Iterator[tuple[int, int, bool]]:
    """Yield the pairs of two lists of rows that each descend by key and time."""
    inner, outer = next(inner_rows, None), next(outer_rows, None)
    while inner and outer:
        lead = 0.0 if shift is None else (outer.time or 0) - shift - (inner.time or 0)
        is_near = abs(lead) <= _SKEW_S + max(inner.seconds, outer.seconds)
        is_route = outer.path.endswith(inner.path) or inner.path.endswith(outer.path)
        if inner.key == outer.key and is_near and is_route:
            yield outer.number, inner.number, inner.has_one_error and outer.has_one_error
            inner, outer = next(inner_rows, None), next(outer_rows, None)
        elif (outer.key, lead) > (inner.key, 0):
            outer = next(outer_rows, None)
        else:
            inner = next(inner_rows, None)


def _add_traceback(kept: Exchange, crash: Exchange, *, is_sure: bool) -> None:
    """Add an error, and drop the body if the error may be another request's."""
    kept.logged_error = crash.logged_error
    if kept.response is NoBody.NOT_LOGGED:
        kept.response = kept.logged_error
    if not is_sure:
        kept.request = NoBody.NOT_LOGGED


def _fill(kept: Exchange, proxied: Exchange, *, is_sure: bool) -> None:
    """Add what only the proxy knows. A body is added only where it cannot be another request's."""
    is_identified = kept.request_id is not None and kept.request_id == proxied.request_id
    has_answer = kept.response is not NoBody.NOT_LOGGED and kept.response is not kept.logged_error
    has_body = kept.request is not NoBody.NOT_LOGGED
    if is_identified or (is_sure and not (has_answer or has_body)):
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
