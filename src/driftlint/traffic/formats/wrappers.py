"""Strips container, export and prefix wrappers from a line until it finds a request."""

import json
import re
from collections.abc import Iterator

from driftlint.core.values import Json
from driftlint.traffic.formats import captures, recordings, text_lines
from driftlint.traffic.formats.api_gateway import gateway_fields
from driftlint.traffic.formats.client_lines import client_call
from driftlint.traffic.formats.grpc_calls import CallAssembler
from driftlint.traffic.formats.loose_lines import loose_request
from driftlint.traffic.formats.pieces import LineAssembler
from driftlint.traffic.formats.queues import QueueMessage, queue_message
from driftlint.traffic.formats.record_lists import as_object, follow, path_to_records
from driftlint.traffic.formats.syslog import without_syslog_prefix
from driftlint.traffic.records.fields import LogFieldReader
from driftlint.traffic.records.json_text import TooDeep, parse_several, parse_truncated
from driftlint.traffic.records.record import LogRecord, is_request, merged, tag_in
from driftlint.traffic.records.reprs import with_json_values
from driftlint.traffic.records.signs import outwards, signs_in
from driftlint.traffic.records.stats import (
    LOGGED_TWICE,
    NO_PATH,
    NOT_A_REQUEST,
    OUTGOING,
    TOO_DEEP,
    TORN,
    LayerSign,
    MoreLayers,
    ReadStats,
)
from driftlint.traffic.records.times import epoch_seconds
from driftlint.traffic.records.tracebacks import HEADING
from driftlint.traffic.records.unread import note_objects

_MAX_WRAPPERS = 8
_MAX_CONTAINERS = 1000
DOCKER_PIECE = 16_000  # bytes; Docker splits at 16 KiB, less a character that it would break

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
CONTAINER_PREFIX = re.compile(
    r"(?:(?P<source>\[[^\s\]]+/[^\s\]]+\]|[\w.-]+ +\|) )?"  # kubectl --prefix, docker compose
    r"(?:(?P<time>\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[-+]\d\d:\d\d))"  # kubectl --timestamps
    r"(?: (?P<stream>stdout|stderr) (?P<tag>[FP])(?::\S*)?)?(?: |$))?"  # CRI
)
_SOURCE_NAME = re.compile(r"\[pod/(?P<pod>[^/\]]+)|(?P<container>[a-z][\w.-]*)")
_OBJECT_START = re.compile(r'\{\s*"')
_JOINABLE_FIELDS = frozenset(
    ("path", "query", "status", "request_body", "response_body", "body", "error", "stages"),
) | {"request_headers", "response_headers", "validation_ms", "path_values"}
# Words after which a JSON object is a body, and no log record.
_BEFORE_A_BODY = re.compile(
    r"(?:prompt|body|payload|input|received|sent|got|[a-z] (?:for|with))\W*$|\{'", re.IGNORECASE
)
_STACK_KEY = re.compile(r"exc|stack|trace|^tb$", re.IGNORECASE)  # loguru has `text` beside `record`
_ERROR_KEYS = ("error", "err", "exception")
_LINE_KEYS = ("textPayload", "message", "log")
LEVEL_KEYS = ("level", "levelname", "severity", "log.level")
_EVENT_FIELDS = frozenset(("level", "error", "status", "path", "request_body", "body"))
_KEPT_BY_CAPTURES = ("line", "timestamp", "local_time", "labels")
_JSON_LAYOUTS = (
    recordings.har_entry,
    recordings.json_interaction,
    captures.sagemaker_capture,
    captures.inference_event,
    captures.vertex_row,
)

Records = Iterator[LogRecord]


class Unwrapper:
    """Turns the lines and JSON values of one file into records.

    In each method, `outer` holds the line number and the fields that the wrappers have supplied.
    """

    def __init__(self, fields: LogFieldReader, stats: ReadStats) -> None:
        self._fields = fields
        self._stats = stats
        self._assembler = LineAssembler(stats)
        self._calls = CallAssembler(stats)
        self._docker_ends_lines = self.is_compose = False
        self.unknown_sample: Json = None  # to show what was found, should nothing be read

    def text(self, line: str, outer: LogRecord, depth: int = 0) -> Records:
        """Yield the records in a line of text, or buffer it if it is only a piece of one."""
        line, source, container = line.lstrip("\ufeff\x00\x1e"), "", None
        if not line.startswith('{"'):
            line, outer, source = without_syslog_prefix(_COLOUR.sub("", line), outer)
            outer = _from_stream(outer, source) if source else outer
            prefix = CONTAINER_PREFIX.match(line)
            if prefix and prefix[0]:
                line, source = line[prefix.end() :], source + (prefix["source"] or "")
                outer = outer | captures.without_none(timestamp=epoch_seconds(prefix["time"]))
                if named := _SOURCE_NAME.match(prefix["source"] or ""):
                    labels = captures.without_none(**named.groupdict()).items()
                    outer = merged(outer, {"labels": tuple(labels)})
                    outer, container = _from_stream(outer, source), named["container"]
                elif source.endswith("|"):  # `ERROR | message`
                    outer = outer | {"level": source.rstrip(" |").lower()}
                if prefix["tag"]:
                    stream, is_last = source + prefix["stream"], prefix["tag"] == "F"
                    outer = _from_stream(outer, prefix["stream"])
                    line, outer = self._assembler.join_split_line(stream, line, outer, is_last)
        line, outer = self._assembler.join_indented_object(source, line, outer)
        if not line or line.isspace():
            return
        for record in self._whole_line(line, outer, depth):
            if container and "text" not in (request := record.get("loose", record)):
                self._note_layer(container, line, request.get("method"), outer.get("line", 0))
            yield record

    @property
    def is_assembling(self) -> bool:
        """Whether the next line of text may be a piece of a longer line, or of an object."""
        return not self._assembler.is_empty

    @property
    def is_idle(self) -> bool:
        """Whether all the lines so far have given their records."""
        return self._assembler.is_empty and self._calls.is_empty

    def may_join(self, marks_end: bool) -> bool:
        """Whether the next wrapped line may be a piece of a longer one."""
        return self._assembler.has_split_lines or (self._docker_ends_lines and not marks_end)

    def knows_layer(self, container: str, method: str | None, line: int) -> bool:
        """Whether a container's request would add nothing to what is noted of its layer."""
        if known := self._stats.containers.get(container):
            return (method == "GET", line) > known[:2]
        return len(self._stats.containers) >= _MAX_CONTAINERS

    def _note_layer(self, container: str, text: str, method: str | None, line: int) -> None:
        self.is_compose = True
        if not self.knows_layer(container, method, line):
            rank = outwards(signs_in(text))
            self._stats.note_container(container, LayerSign(method == "GET", line, rank))
            if self._stats.has_more_layers(self._stats.most_layers):
                raise MoreLayers

    def value(self, value: Json, outer: LogRecord, depth: int = 0) -> Records:
        """Yield the records in a JSON value: a wrapped line, a single record or a batch."""
        if depth > _MAX_WRAPPERS:
            self._stats.skipped[TOO_DEEP] += 1
        elif type(value) is str:
            yield from self.text(value, outer, depth + 1)
        elif type(value) is dict and not _is_usable(outer) and (queued := queue_message(value)):
            yield from self._queued(queued, outer, depth + 1)
        elif (row := as_object(value)) is not None:
            yield from self._object(row, outer, depth + 1)
        elif not _is_usable(outer) and (path := path_to_records(value)):
            for item in follow(value, path):
                yield from self.value(item, outer, depth + 1)
        else:
            yield from self.emit({}, outer, value)

    def finish(self) -> Records:
        """Yield the records of the lines that are still incomplete at the end of the file."""
        for line, outer in self._assembler.flush():
            yield from self._whole_line(line, outer, 0)
        yield from self._calls.flush()

    def emit(self, record: LogRecord, outer: LogRecord, source: Json) -> Records:
        """Yield the record merged with `outer`, and with its text unless it is a whole request.

        One that is no part of a request either is counted as skipped, until a request claims it.
        """
        record = merged(outer, record)
        if "is_outgoing" in record:
            self._stats.skipped[OUTGOING] += 1
        elif "is_pathless" in record:
            self._stats.skipped[NO_PATH] += 1
        elif "connection" in record and ("status" in record or _has_body(record)):
            yield from self._calls.add(record)
        elif "is_call_start" in record:
            self._stats.skipped[LOGGED_TWICE] += 1
        elif _is_usable(record):
            if not _is_whole(record):
                record |= _as_message(record, source) | {"is_usable": True}
            elif type(source) is str and "status" in record:
                record |= captures.without_none(tag=tag_in(source))
            yield record
        else:
            is_torn = type(source) is str and _is_torn(source)
            self._stats.skipped[TORN if is_torn else NOT_A_REQUEST] += 1
            if _is_better_sample(source, self.unknown_sample):
                self.unknown_sample = source
            loose = loose_request(source) if type(source) is str and "\n" not in source else None
            yield record | _as_message(record, source) | captures.without_none(loose=loose)

    def _queued(self, message: QueueMessage, outer: LogRecord, depth: int) -> Records:
        if message.delivery_id in self._stats.delivered:
            self._stats.skipped[LOGGED_TWICE] += 1
            return
        if message.delivery_id:
            self._stats.delivered.add(message.delivery_id)
        if message.content is not None:
            outer = outer | captures.without_none(timestamp=message.time)
            yield from self.value(message.content, outer, depth)

    def _whole_line(self, indented: str, outer: LogRecord, depth: int) -> Records:
        line, start = indented.strip(), 0
        if not line.startswith(("{", "[{", '[["', '"{')) or line.startswith(("{'", "[{'")):
            first = line.partition("\n")[0]  # what a message has on further lines, it quotes
            record = text_lines.execution_step(line) or text_lines.access_line(first)
            if record is None and '" ' in first and (printed := text_lines.unfinished_print(first)):
                yield from self.emit({}, outer, printed)
                yield from self._whole_line(line[len(printed) :], outer, depth)
                return
            record = client_call(first) if record is None else record
            if not record and (fields := gateway_fields(first)):
                record = self._fields.read(fields)[0] | {"is_access_line": True}
            opening = _OBJECT_START.search(line) if record is None else None
            if not opening or self._is_a_value(line, opening.start()):
                record = merged(self._pairs(first), outer) if record is None else record
                yield from self.emit(record, outer, indented)
                return
            start = opening.start()
            outer = merged(text_lines.time_in(line[:start]) | self._pairs(line[:start]), outer)
        try:
            found = _values_in(line[start:])
        except ValueError as error:
            if start or _is_usable(outer) or indented[0].isspace():
                yield from self.emit({}, outer, indented)
            else:
                self._stats.skipped[TOO_DEEP if type(error) is TooDeep else TORN] += 1
            return
        has_prefix = start or indented[0] not in "{["
        for value in found[:1] if _is_usable(outer) else found:
            for record in self.value(value, outer, depth):
                if has_prefix and "text" in record and not _is_usable(record):
                    record = outer | {"text": indented}  # the object was only part of a message
                yield record

    def _is_a_value(self, line: str, start: int) -> bool:
        """Whether the JSON object at `start` is a value that the line prints, and no record."""
        if line[start - 1] in "='" and _is_usable(self._pairs(line)):
            return True
        if line[start - 1] == "\t" and '"grpc.service":' in line:  # zap's fields, after "sent"
            return False
        return bool(_BEFORE_A_BODY.search(line, 0, min(start, 2000)))

    def _pairs(self, line: str) -> LogRecord:
        if "=" not in line or not (pairs := text_lines.key_value_pairs(with_json_values(line))):
            return {}
        return text_lines.time_in(line) | self._read(pairs)[0]

    def _read(self, source: dict[str, Json]) -> tuple[LogRecord, str | None]:
        record, line = self._fields.read(source)
        lacks_body = "request_body" not in record and "body" not in record
        if (
            lacks_body
            and record.get("method") != "GET"
            and ("path" in record or "request_id" in record)
        ):
            note_objects(source, self._stats.unread_objects)
        return record, line

    def _object(self, source: dict[str, Json], outer: LogRecord, depth: int) -> Records:
        known = (layout(source) for layout in _JSON_LAYOUTS)
        record = next((found for found in known if found is not None), None)
        if record is None:
            record = captures.server_span(source, self._fields)
        if record is not None:
            outer = {key: outer[key] for key in _KEPT_BY_CAPTURES if key in outer}
            yield from self.emit(record, outer, source)
            return
        record, line = self._read(source)
        if not (is_whole := _is_whole(record)) or record.get("status", 0) >= 400:
            record |= _problem_in(source, line, is_whole=is_whole)
        is_part = "connection" in record and ("is_call_start" in record or _has_body(record))
        if line is None or is_part or (is_whole and is_request(record) and '{"' not in line):
            yield from self.emit(record, outer, source)
            return
        outer = merged(outer, record)
        if _EVENT_FIELDS.isdisjoint(record):
            outer = _from_stream(outer, f"{source.get('stream')}{record.get('labels')}")
        else:
            outer["is_event"] = True
        if "stream" in source and line == source.get("log"):
            self._docker_ends_lines |= (is_last := line.endswith("\n"))
            is_last |= not self._docker_ends_lines and len(line.encode()) < DOCKER_PIECE
            if is_last:
                self._stats.dependencies.docker_line_ends.add(self._docker_ends_lines)
            line, outer = self._assembler.join_split_line(
                str(source["stream"]), line, outer, is_last
            )
        elif _is_better_sample(source, self.unknown_sample) and not line.startswith("{"):
            self.unknown_sample = source
        yield from self.value(line, outer, depth)


def may_hold_a_traceback(key: str) -> bool:
    """Whether a traceback is looked for under a key, or in the object under it."""
    return key in _ERROR_KEYS or bool(_STACK_KEY.search(key))


def _is_usable(record: LogRecord) -> bool:
    return is_request(record) or (
        "request_id" in record and not _JOINABLE_FIELDS.isdisjoint(record)
    )


def _has_body(record: LogRecord) -> bool:
    return "request_body" in record or "response_body" in record


def _is_whole(record: LogRecord) -> bool:
    """Whether a record needs no access line: it is one, or its layout has none."""
    if "is_capture" in record or record.get("writer") == "execution":
        return True
    if "is_beside_access_line" in record:
        return False
    return "path" in record and "method" in record and ("status" in record or "has_ended" in record)


def _from_stream(outer: LogRecord, name: str) -> LogRecord:
    return outer | {"stream": outer.get("stream", "") + name}


def _as_message(record: LogRecord, source: Json) -> LogRecord:
    if type(source) is str:
        return {"text": source}
    if _EVENT_FIELDS.isdisjoint(record):  # a value that a message prints on lines of its own
        is_blank = type(source) is dict and any(source.get(key) == "" for key in _LINE_KEYS)
        return {"text": "" if is_blank else json.dumps(source, default=str)}
    return {"text": "", "is_event": True}


def _problem_in(source: dict[str, Json], line: str | None, *, is_whole: bool) -> LogRecord:
    """Return an object's level, and a traceback under any key that is not a body's or a message."""
    levels = (each.lower() for key in LEVEL_KEYS if type(each := source.get(key)) is str)
    level = next(levels, None)
    match source:
        case {"record": {"level": {"name": str(name)}}}:  # loguru
            level = name.lower()
    # A log service calls all that comes on standard error an error, line by line.
    is_stream = "textPayload" in source or "stream" in source
    found = {} if is_whole or is_stream else captures.without_none(level=level)
    nested = (obj for key in _ERROR_KEYS if type(obj := source.get(key)) is dict)
    for holder in (source, *nested):
        for key, value in holder.items():
            is_traceback = type(value) is str and value is not line and HEADING in value
            if is_traceback and (_STACK_KEY.search(key) or (key == "text" and "record" in source)):
                return found | {"error": value}
    return found


def _is_torn(line: str) -> bool:
    """Whether a line of text ends inside an access line's request, or inside a JSON record."""
    if line[:1].isspace():  # source code, or more of a message
        return False
    if opening := _OBJECT_START.search(line):
        is_body = _BEFORE_A_BODY.search(line, 0, min(opening.start(), 2000))
        return not is_body and parse_truncated(line[opening.start() :]) is not None
    return text_lines.is_torn_access_line(line)


def _values_in(line: str) -> list[Json]:
    try:
        return parse_several(line)
    except ValueError:
        if "\\x" not in line:
            raise
    return parse_several(text_lines.without_byte_escapes(line))


def _is_better_sample(source: Json, other: Json) -> bool:
    """Whether `source` is the better unrecognised line to show: the object with the most keys."""
    if type(source) is dict:
        return type(other) is not dict or len(source) > len(other)
    return other is None
