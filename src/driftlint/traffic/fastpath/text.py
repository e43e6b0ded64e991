"""Reads the lines of text that repeat: access lines, and those of tracebacks.

The general reader says once what a kind of line means. Later ones get a copy of that record, with
their own number, time, client and path.
"""

import re
from collections.abc import Hashable
from functools import lru_cache

import msgspec

from driftlint.core.grpc import is_grpc_call
from driftlint.traffic.fastpath.wrapping import WrappedLines
from driftlint.traffic.formats import text_lines
from driftlint.traffic.formats.wrappers import Unwrapper
from driftlint.traffic.records import values
from driftlint.traffic.records.fields import LogFieldReader
from driftlint.traffic.records.record import LogRecord, tag_in, time_of
from driftlint.traffic.records.stats import NOT_A_REQUEST, ReadStats
from driftlint.traffic.records.times import epoch_seconds, time_field

_MAX_KINDS = 4096
_LONGEST = 1000  # bytes, with the wrapper's
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
# Printable ASCII, in the parts that vary and those that repeat. No body follows the status.
_match_access_line = re.compile(
    rb'([ !#-z|]*+"[A-Z]{3,7} )(/[!$-z|~]*+)( HTTP/[\d.]++" \d{3})'
    rb"(?:( )\d++)?((?: [ -Z^-z]*+)?)\r?\n?"
).fullmatch

_client = lru_cache(maxsize=4096)(values.client)


class _Kind(msgspec.Struct):
    """The record that some lines share, and where an access line has the rest."""

    record: LogRecord
    client: slice | None = None
    time: slice | None = None
    time_field: str = ""


class RepeatedText:
    """Gives the records of one file's lines of text, once it has seen their kind twice."""

    def __init__(self, fields: LogFieldReader, stats: ReadStats, unwrapper: Unwrapper) -> None:
        self._fields, self._stats, self._unwrapper = fields, stats, unwrapper
        self._kinds: dict[Hashable, _Kind | None] = {}
        self._seen_once: set[Hashable] = set()

    def record(
        self, number: int, whole: bytes, line: bytes, wrapped: WrappedLines | None
    ) -> LogRecord | None:
        """Return the record of a `line` from the wrapper `whole`, or None if it has to be read."""
        if len(whole) > _LONGEST or self._unwrapper.is_assembling:
            return None
        key: Hashable = line
        if access := _match_access_line(line):
            before, target, status, size, after = access.groups()
            key = before.translate(_ZEROS), status, size, after
        if wrapped:
            if wrapped.may_join():
                return None
            key = wrapped.rest, not wrapped.time, key
        if not (kind := self._kinds.get(key)):
            self._learn(key, whole, line, wrapped, is_access_line=bool(access))
            return None
        record = {**kind.record, "line": number}
        if wrapped and wrapped.time:
            record["timestamp"] = seconds = wrapped.seconds()
            if seconds is None:
                return None
        if access:
            return _with_own_fields(record, kind, line, target.decode())
        self._stats.skipped[NOT_A_REQUEST] += 1
        return record

    def _learn(
        self,
        key: Hashable,
        whole: bytes,
        line: bytes,
        wrapped: WrappedLines | None,
        *,
        is_access_line: bool,
    ) -> None:
        if len(self._seen_once) >= _MAX_KINDS:
            self._seen_once.clear()
        if len(self._kinds) >= _MAX_KINDS:
            self._kinds.clear()
        if key not in self._seen_once:  # most messages never come again
            self._seen_once.add(key)
        elif key not in self._kinds:
            is_plain = not wrapped or wrapped.origin()
            self._kinds[key] = self._kind_of(whole, line, is_access_line) if is_plain else None

    def _kind_of(self, whole: bytes, line: bytes, is_access_line: bool) -> _Kind | None:
        """Return a line's kind, unless the general reader finds more in it than we would."""
        try:
            text, stats = line.decode().rstrip("\r\n"), ReadStats()
            [bare] = Unwrapper(self._fields, ReadStats()).text(text, {})
            [record] = Unwrapper(self._fields, stats).text(whole.decode().rstrip("\r\n"), {})
        except ValueError:  # not UTF-8, or not one record
            return None
        if not is_access_line:
            is_text = bare.get("text") == text and stats.skipped == {NOT_A_REQUEST: 1}
            return _Kind(record) if is_text and not time_of(bare) else None
        if "tag" in record:  # it is each line's own
            return None
        if bare != text_lines.access_line(text) or "status" not in bare or "grpc" in text:
            return None
        client, time = text_lines.client_and_time_places(text)
        if is_grpc_call(None, bare["path"], None) or (time and not epoch_seconds(text[time])):
            return None
        if client:
            record.pop("client", None)
        return _Kind(record, client, time, time_field(text[time]) if time else "")


def _with_own_fields(record: LogRecord, kind: _Kind, line: bytes, path: str) -> LogRecord | None:
    """Complete the record of an access line, or return None if the line has to be read."""
    record["path"] = path
    if "." in path and is_grpc_call(None, path, None):
        return None
    if kind.time:
        record[kind.time_field] = seconds = epoch_seconds(line[kind.time].decode())
        if seconds is None:
            return None
    if kind.client and (client := _client(line[kind.client].decode())):
        record["client"] = client
    if "?" in path and (tag := tag_in(line.decode())):
        record["tag"] = tag
    return record
