"""Learns the wrapper around a log's JSON lines: a container's prefix, or a JSON envelope.

A wrapped line is split into its time, the line inside, and the rest, which repeats. The general
reader says once what that rest means, by reading a probe record in it.
"""

import re
from collections.abc import Callable, Hashable, Iterator
from datetime import datetime
from functools import partial
from typing import Annotated, Any, NamedTuple, Protocol

import msgspec

from driftlint.core.exchange import Exchange, LogLabels
from driftlint.core.names import folded
from driftlint.core.values import Json
from driftlint.traffic.formats import captures
from driftlint.traffic.formats.wrappers import CONTAINER_PREFIX, DOCKER_PIECE, Unwrapper
from driftlint.traffic.records.fields import LogFieldReader
from driftlint.traffic.records.names import FIELDS, MESSAGES
from driftlint.traffic.records.parts import DecodedPart
from driftlint.traffic.records.record import LogRecord, merged_labels
from driftlint.traffic.records.stats import ReadStats
from driftlint.traffic.records.times import (
    EARLIEST,
    LATEST,
    epoch_seconds,
    parse_rfc_3339,
)

_MAX_KEYS = 50
_MAX_ORIGINS = 1000
_LONGEST_REST = 4000  # bytes

_PROBE = {"method": "GET", "path": "/probe", "status": 200}
_PROBE_LINE = msgspec.json.encode(_PROBE).decode()
_PROBE_TIME = "2001-02-03T04:05:06Z"
# What a wrapper may add to a whole request. Its exchange has only the time and the labels.
_ADDED = {"line", "writer", "timestamp", "labels", "stream", "level", "is_event", "hostname", "pid"}

_match_prefix = re.compile(CONTAINER_PREFIX.pattern.encode()).match
_decode_time = msgspec.json.Decoder(datetime).decode
_encode = msgspec.json.Encoder().encode


class Origin(NamedTuple):
    """What a wrapper says of who wrote a line."""

    labels: LogLabels
    stream: str | None  # see `LogRecord`
    container: str | None  # as Compose names it
    hostname: str | None
    pid: str | None
    level: str | None


class LineWrapper(Protocol):
    """Splits the lines that one kind of wrapper holds."""

    marks_ends: bool  # a whole line can be told from a piece, whatever the lines before it were

    def split(self, line: bytes) -> tuple[Hashable, Any, bytes]:
        """Return the part that repeats, the time and the inner line, or raise `ValueError`."""

    def seconds(self, time: Any) -> float | None:
        """Return a time from `split` in seconds since the epoch, or None if it is unusable."""

    def probe(self, line: bytes) -> str | None:
        """Return the line with the probe's time and record in place of its own, if it can be."""


class _Prefix:
    """What kubectl, Compose or a CRI runtime writes before a line."""

    marks_ends = True

    def split(self, line: bytes) -> tuple[Hashable, bytes | None, bytes]:
        prefix = _match_prefix(line)
        assert prefix  # every part is optional
        source, time, stream, tag = prefix.groups()
        if not (source or (time and (time[-1] == 90 or b"]:" not in line))):  # Z, or maybe syslog
            raise ValueError
        return (source, stream, tag), time, line[prefix.end() :]

    def seconds(self, time: bytes) -> float | None:
        try:  # nearly every line has its own time, which no cache would hold
            seconds = _decode_time(b'"%b"' % time).timestamp()
        except ValueError:
            return epoch_seconds(time.decode())
        return seconds if EARLIEST < seconds < LATEST else None

    def probe(self, line: bytes) -> str | None:
        _, time, inner = self.split(line)
        prefix = line.removesuffix(inner).decode(errors="replace")
        if len(prefix) > _LONGEST_REST or not (prefix.isascii() and prefix.isprintable()):
            return None
        return (prefix.replace(time.decode(), _PROBE_TIME) if time else prefix) + _PROBE_LINE


class _Envelope:
    """An object that holds a line as text, as Docker and log shippers write it."""

    def __init__(self, sample: dict[str, Json], line_key: str, time_key: str | None) -> None:
        self._line_key, self._time_key = line_key, time_key
        self.marks_ends = sample[line_key].endswith("\n")
        names = {f"key{at}": key for at, key in enumerate(sample)}
        names = {name: key for name, key in names.items() if key not in (line_key, time_key)}
        members: list[Any] = [("line", str), *((name, msgspec.Raw) for name in names)]
        names["line"] = line_key
        if time_key:
            members.append(("time", Annotated[datetime, msgspec.Meta(tz=True)]))
            names["time"] = time_key
        namespace = {} if time_key else {"time": None}
        struct = msgspec.defstruct(
            "Envelope", members, namespace=namespace, rename=names, forbid_unknown_fields=True
        )
        self._decode: Callable[[bytes], Any] = msgspec.json.Decoder(struct).decode

    def split(self, line: bytes) -> tuple[Hashable, datetime | None, bytes]:
        envelope = self._decode(line)
        time, inner = envelope.time, envelope.line.encode()
        has_end = inner[-1:] == b"\n"
        if line[0] != 123 or has_end != self.marks_ends:
            raise ValueError
        if not has_end and len(inner) >= DOCKER_PIECE:
            raise ValueError
        envelope.line = None
        if time:
            envelope.time = None
        if len(rest := _encode(envelope)) > _LONGEST_REST:
            raise ValueError
        return rest, time, inner

    def seconds(self, time: datetime) -> float | None:
        return seconds if EARLIEST < (seconds := time.timestamp()) < LATEST else None

    def probe(self, line: bytes) -> str | None:
        own = {self._line_key: _PROBE_LINE + "\n" * self.marks_ends}
        own |= {self._time_key: _PROBE_TIME} if self._time_key else {}
        try:
            return _encode(msgspec.json.decode(line) | own).decode()
        except (ValueError, RecursionError):
            return None


class WrappedLines:
    """Takes one wrapper off a file's lines, and adds what it says to their exchanges."""

    def __init__(
        self,
        file: str,
        fields: LogFieldReader,
        stats: ReadStats,
        unwrapper: Unwrapper,
        wrapper: LineWrapper,
        sample: bytes,
    ) -> None:
        self._file, self._fields, self._stats = file, fields, stats
        self._unwrapper, self._wrapper = unwrapper, wrapper
        self.reread = partial(_read_alone, fields)
        self._origins: dict[Hashable, Origin | None] = {}  # by the part that repeats
        self.inner(sample)
        self.origin()

    def inner(self, line: bytes) -> bytes:
        """Return the line inside the next wrapped line, or raise `ValueError`."""
        self._line = line
        self.rest, self.time, inner = self._wrapper.split(line)
        return inner

    def seconds(self) -> float | None:
        """Return the time that the latest line's wrapper has, or None if it is unusable."""
        return self._wrapper.seconds(self.time)

    def may_join(self) -> bool:
        """Whether the latest line may be a piece of a longer one."""
        return self._unwrapper.may_join(self._wrapper.marks_ends)

    def origin(self) -> Origin | None:
        """Return the latest line's origin, or None if its wrapper says more than that."""
        if self.rest not in self._origins and len(self._origins) < _MAX_ORIGINS:
            self._origins[self.rest] = _origin_of(self._line, self._wrapper, self._fields)
        return self._origins.get(self.rest)

    def add_to(self, entry: Exchange | DecodedPart, has_zone: bool) -> Origin | None:
        """Add what the wrapper says to the latest line's entry, and return the line's origin.

        The result is None if the general reader has to see the line. `has_zone` is false unless
        the line inside has a time with a zone.
        """
        if not (origin := self._origins.get(self.rest)):
            self.origin()
            return None
        if self._unwrapper.may_join(self._wrapper.marks_ends):
            return None
        if (
            origin.container
            and entry.method
            and entry.status
            and not self._unwrapper.knows_layer(origin.container, entry.method, entry.line)
        ):
            return None
        if not has_zone:
            if self.time:
                entry.time = self._wrapper.seconds(self.time)
                if entry.time is None:
                    return None
            elif entry.time is not None:
                self._stats.without_zone.add(self._file)
        if labels := origin.labels:
            entry.labels = merged_labels(labels, entry.labels) if entry.labels else labels
        if type(entry) is DecodedPart:
            entry.has_zone = has_zone or bool(self.time) or entry.time is None
            entry.hostname, entry.pid = entry.hostname or origin.hostname, entry.pid or origin.pid
        return origin


def wrapper_of(line: bytes, fields: LogFieldReader) -> LineWrapper | None:
    """Return the wrapper that a line may have. Raises `ValueError` for broken JSON."""
    if not line.startswith(b"{"):
        return _Prefix()
    sample = msgspec.json.decode(line, type=dict)
    # The user's names are looked up in the inner line too, which then adds to the envelope.
    if fields.configured or fields.label_keys:
        return None
    if len(sample) > _MAX_KEYS or not captures.MARKS.isdisjoint(sample):
        return None
    line_key, time_key = _key_among(MESSAGES, sample), _key_among(FIELDS["timestamp"], sample)
    if not line_key or type(sample[line_key]) is not str:
        return None
    if time_key and not parse_rfc_3339(sample[time_key]):
        return None
    return _Envelope(sample, line_key, time_key)


def _origin_of(line: bytes, wrapper: LineWrapper, fields: LogFieldReader) -> Origin | None:
    """Return a wrapped line's origin, or None if its wrapper says more than that and a time."""
    stats, probe = ReadStats(), wrapper.probe(line)
    records = list(Unwrapper(fields, stats).text(probe, {"line": 0})) if probe else []
    if len(records) != 1:
        return None
    [record] = records
    time = epoch_seconds(_PROBE_TIME) if wrapper.split(line)[1] else None
    if {key: record[key] for key in record.keys() - _ADDED} != _PROBE:
        return None
    if record.get("timestamp") != time:
        return None
    container = next(iter(stats.containers), None)
    get = record.get
    return Origin(
        get("labels", ()), get("stream"), container, get("hostname"), get("pid"), get("level")
    )


def _read_alone(fields: LogFieldReader, number: int, line: bytes) -> Iterator[LogRecord]:
    """Yield the record of a whole wrapped line, whatever pieces of others have come since."""
    text = line.decode(errors="replace").rstrip("\r\n")
    return Unwrapper(fields, ReadStats()).text(text, {"line": number})


def _key_among(names: tuple[str, ...], sample: dict[str, Json]) -> str | None:
    keys = {folded(key): key for key in sample}
    return next((keys[name] for name in names if name in keys), None)
