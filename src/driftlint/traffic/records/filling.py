"""Completes an application's record of a request from the server's access line for it."""

from driftlint.core.exchange import Exchange
from driftlint.traffic.records.parts import DecodedPart
from driftlint.traffic.records.record import (
    LogEntry,
    LogRecord,
    RereadableExchange,
    client_in,
    time_fields,
    time_of,
)
from driftlint.traffic.records.times import epoch_seconds


def fill_from_access_line(entry: LogEntry, line: LogRecord) -> None:
    """Give a request the query string, client and time that only its access line has."""
    if isinstance(entry, RereadableExchange):
        if entry.cached_record is None:
            entry.added = (entry.added or {}) | _fill_exchange(entry.exchange, line)
            return
        entry = entry.cached_record
    if isinstance(entry, Exchange):
        _fill_exchange(entry, line)
        return
    assert isinstance(entry, dict)
    client = entry.get("client") or client_in(entry.get("request_headers", {}))
    time = time_of(entry) or epoch_seconds(entry.get("response_headers", {}).get("date"))
    entry |= _lacking(line, entry["path"], client, time)


def _fill_exchange(exchange: Exchange | DecodedPart, line: LogRecord) -> LogRecord:
    """Add what an exchange lacks, and return that."""
    client, time = exchange.client, exchange.time
    if type(exchange) is DecodedPart:  # its headers are read only once it is joined
        sent, received = exchange.request_headers, exchange.response_headers
        client = client or (client_in(sent) if sent else None)
        time = time or (epoch_seconds(received.get("date")) if received else None)
        if not time and "timestamp" not in line and "local_time" in line:
            exchange.has_zone = False
    if added := _lacking(line, exchange.target or "", client, time):
        exchange.target = added.get("path", exchange.target)
        exchange.client = added.get("client", exchange.client)
        exchange.time = exchange.time or time_of(added)
    return added


def _lacking(line: LogRecord, target: str, client: str | None, time: float | None) -> LogRecord:
    """Return the fields of an access line that a request with some others lacks."""
    added = {} if "?" in target or target == line["path"] else {"path": line["path"]}
    if not client and "client" in line:
        added["client"] = line["client"]
    if not time:
        added |= time_fields(line)
    return added
