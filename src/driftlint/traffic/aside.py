"""Sets aside the exchanges that another log may hold too, as rows for `overlap` to pair."""

import marshal
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple
from zlib import crc32

from driftlint.core.exchange import Body, Cut, Event, Exchange, LogLabels, NoBody, Stream, Text
from driftlint.core.grpc import is_grpc_call
from driftlint.core.values import JSON_TYPES
from driftlint.traffic.layers import SHORTEST_UNIQUE_ID, Layers
from driftlint.traffic.records.quotes import wording_of
from driftlint.traffic.records.stats import ReadStats

COLUMNS = "file, line, layer, source, key, path, id, time, seconds, error, status, rpc, exchange"
BATCH_BYTES = 2**18

_NOT_LOGGED = NoBody.NOT_LOGGED  # looking up an enum's member is slow
_FIELDS = [each.name for each in fields(Exchange)]
_BODIES = [_FIELDS.index(name) for name in ("request", "response", "logged_error")]
_KINDS = {kind.__name__: kind for kind in (Cut, Text, Stream, Event)}
_values_of = attrgetter(*_FIELDS)


class Batch(NamedTuple):
    """Some exchanges that were set aside, each as a row of `COLUMNS`."""

    reading: bytes  # see `ReadStats.readings`
    rows: list[tuple[Any, ...]]


BatchKeeper = Callable[[Batch], None]


def set_aside(
    exchanges: Iterable[Exchange], layers: Layers, stats: ReadStats, keep: BatchKeeper
) -> Iterator[Exchange]:
    """Yield the exchanges that need no pairing, and give the others to `keep`.

    Without a proxy, only failures need pairing, with their errors.
    """
    files, has_proxy, batch, size = layers.of_files, layers.has_proxy, Batch(os.urandom(8), []), 0
    for exchange in exchanges:
        source = exchange.file if files else _container_in(exchange.labels)
        if not exchange.is_only_an_error:
            stats.with_access_lines.add(source)
            has_failed = exchange.status == 424 or (exchange.status or 0) >= 500
            if not ((has_proxy or has_failed) and (source in files if files else source)):
                yield exchange
                continue
        stats.readings.add(batch.reading)
        batch.rows.append(row := _row(exchange, source))
        if (size := size + len(row[-1])) > BATCH_BYTES:
            keep(batch)
            batch, size = Batch(batch.reading, []), 0
    if batch.rows:
        keep(batch)


def unpacked(content: bytes) -> Exchange:
    """Return the exchange that a row holds."""
    has_only_error, values = marshal.loads(content)
    for at in _BODIES:
        values[at] = _NOT_LOGGED if values[at] is ... else _as_body(values[at])
    exchange = Exchange(*values)
    if has_only_error:
        exchange.response = exchange.logged_error
    return exchange


@lru_cache(maxsize=256)
def _container_in(labels: LogLabels) -> str:
    return dict(labels).get("container", "")


def _row(exchange: Exchange, source: str) -> tuple[Any, ...]:
    method, target, status = exchange.method, exchange.target, exchange.status
    path = ascii((target or "").partition("?")[0].rstrip("/"))[1:-1]
    is_grpc = exchange.grpc_status or ("." in path and is_grpc_call(method, target, None))
    key = f"{method} {status} {path.rpartition('/')[2]}"  # less any prefix
    request_id, error = exchange.request_id or "", exchange.logged_error
    return (
        _escaped(exchange.file), exchange.line, None if exchange.is_only_an_error else 0,
        _escaped(source), key, path,
        ascii(request_id) if len(request_id) >= SHORTEST_UNIQUE_ID else None,
        exchange.time, (exchange.duration_ms or 0) / 1000,
        0 if error is _NOT_LOGGED else _checksums(error),
        status, path if is_grpc else None, _packed(exchange),
    )  # fmt: skip


def _checksums(error: Body) -> int:
    """Return the checksum of an error's wording, and in the lowest 32 bits that of all of it."""
    return crc32(ascii(wording_of(error)).encode()) >> 1 << 32 | crc32(ascii(error).encode())


_escaped = lru_cache(maxsize=256)(ascii)  # SQLite takes no half of a surrogate pair


def _packed(exchange: Exchange) -> bytes:
    values = list(_values_of(exchange))
    for at in _BODIES:
        if type(body := values[at]) not in JSON_TYPES:
            values[at] = ... if body is _NOT_LOGGED else _as_plain(body)
    return marshal.dumps((exchange.response is exchange.logged_error, values), 2)


def _as_plain(body: Any) -> Any:
    """Return a body with each of our types as a tuple, which no JSON value is."""
    if type(body) is NoBody:
        return NoBody.__name__, body.value
    if type(body) is tuple:
        return tuple.__name__, *map(_as_plain, body)
    if type(body).__name__ in _KINDS:
        return type(body).__name__, *(_as_plain(getattr(body, e.name)) for e in fields(body))
    return body


def _as_body(plain: Any) -> Any:
    if type(plain) is not tuple:
        return plain
    if plain[0] == NoBody.__name__:
        return NoBody(plain[1])
    members = tuple(map(_as_body, plain[1:]))
    return _KINDS[plain[0]](*members) if plain[0] in _KINDS else members
