"""Maps the keys of a logged object, whatever its logger calls them, to the fields of a record."""

from collections.abc import Mapping
from functools import lru_cache

import msgspec

from driftlint.config import LogFields
from driftlint.core.exchange import LogLabels
from driftlint.core.names import folded
from driftlint.core.values import Json
from driftlint.traffic.records import grpc, values
from driftlint.traffic.records.direction import DIRECTION_KEYS, is_outgoing
from driftlint.traffic.records.labels import label_text, labels_in
from driftlint.traffic.records.names import (
    ENVELOPES,
    FIELDS,
    GROUPS,
    GRPC_MARKERS,
    MESSAGES,
    METADATA,
)
from driftlint.traffic.records.record import LogRecord
from driftlint.traffic.records.times import epoch_seconds, is_unparsed_duration, time_field

Members = dict[str, Json]  # by folded name

KNOWN = frozenset(name for names in (*FIELDS.values(), MESSAGES) for name in names)
SIDES = ("request", "response")
_TRAEFIK, _CADDY = "downstreamstatus", "errtrace"
# Keys of API Gateway, Envoy, Traefik and Caddy, whose presence changes what other fields mean.
VENDOR_MARKERS = ("resourcepath", "routekey", "responseflags", _TRAEFIK, _CADDY, *DIRECTION_KEYS)
NOISE_MARKERS = ("method", "requestmethod", "requesturi", "remoteaddr")  # on a line without a path
_ECS_BODIES = ("httprequestbody", "httpresponsebody")
_SPLUNK = "result"
ONE_IN = "samplerate"  # spelled just so, it is Honeycomb's: 100 where one request in 100 is kept
SOMETIMES_OPENED = (*_ECS_BODIES, _SPLUNK)  # depending on what they hold
_FALLBACK_FIELDS = {
    "whole_request": "request_body",
    "whole_response": "response_body",
    "duration_s": "duration_ms",
    "duration_ns": "duration_ms",
    "duration": "duration_ms",
}
FULL_TARGETS = ("url", "httpurl", "urlfull", "uri", "requrl", "requesturl", "httptarget")
_DURATION_NAMES = {
    "duration_ms": {*FIELDS["duration_ms"], *FIELDS["duration_s"], *FIELDS["duration"]},
    "validation_ms": set(FIELDS["validation_ms"]),
}
# Litestar logs a response on a line of its own, with the same keys as a request.
_LITESTAR_RESPONSE = {"request_headers": "response_headers", "body": "response_body"}
_NO_STATUS = (None, "", "-", 0, "0", "000")
_TIME_NAMES = ("timestamp", "time", "date", "asctime", "datetime")


class LogFieldReader:
    """Finds a record's fields by the user's `[log-fields]`, or else by the table of known names."""

    def __init__(self, configured: LogFields) -> None:
        named = msgspec.structs.asdict(configured)
        self.label_keys: tuple[str, ...] = named.pop("labels")
        self.configured: dict[str, str] = {field: name for field, name in named.items() if name}

    def knows(self, column: str) -> bool:
        """Whether a column has a known or a configured name, as those in a log's header do."""
        name = folded(column)
        configured = (folded(path.partition(".")[0]) for path in self.configured.values())
        return name in KNOWN or name in ("reqtype", "bytes", *GRPC_MARKERS, *configured)

    def read(self, source: dict[str, Json]) -> tuple[LogRecord, str | None]:
        """Return the record of the fields in `source`, and the log line that it wraps, if any."""
        members = _members(source, "", {})
        record = _by_name(members)
        if _TRAEFIK in members:
            record = _traefik_fields(source, members) | record
        for field, name in self.configured.items():
            self._override(record, field, _look_up(source, folded(name)))
        _resolve_target(record, members)
        if "cookies" in members and "status" in record and "path" not in record:
            record = {_LITESTAR_RESPONSE.get(field, field): each for field, each in record.items()}
        _resolve_time(record, members)
        for fallback, field in _FALLBACK_FIELDS.items():
            if fallback in record:
                record.setdefault(field, record.pop(fallback))
        _flag_unset_fields(record, members)
        self._add_grpc_call(record, members, source)
        if _has_unparsed_duration(record, members):
            record["has_unread_duration"] = True
        _resolve_error(record, members)
        if ONE_IN in source and (weight := values.weight_of_one_in(source[ONE_IN])):
            record["weight"] = weight
        labels = labels_in(source)
        if self.label_keys:
            labels = self.with_named_labels(labels, source, record.get("request_headers"))
        if labels:
            record["labels"] = labels
        if "realtimetimestamp" in members:
            members["message"] = _journal_message(members.get("message"))
        lines = (members.get(name) for name in MESSAGES)
        return record, next((line for line in lines if type(line) is str and line), None)

    def with_named_labels(
        self, labels: LogLabels, source: dict[str, Json], headers: Mapping[str, str] | None
    ) -> LogLabels:
        """Return the labels with those that the user named, from a line or its request headers."""
        found = dict(labels)
        for key in self.label_keys:
            logged = (_look_up(place, folded(key)) for place in (source, headers))
            if text := next(filter(None, map(label_text, logged)), None):
                found[key] = text
        return tuple(sorted(found.items()))

    def _add_grpc_call(self, record: LogRecord, members: Members, source: dict[str, Json]) -> None:
        if "status" in self.configured and "status" not in record and grpc.is_call(record):
            members["grpcstatus"] = _look_up(source, folded(self.configured["status"]))
        is_flagged = members.get("responseflags") not in (None, "-")
        if "method" not in record or is_flagged or not GRPC_MARKERS.isdisjoint(members):
            grpc.add_call(record, members)

    def _override(self, record: LogRecord, field: str, logged: Json) -> None:
        if logged is None:
            return
        record.pop(field, None)
        reads_as = "request_line" if field == "path" else field
        if (value := values.READERS.get(reads_as, values.word)(logged)) is not None:
            record[reads_as] = value
        elif field.endswith("_ms") and is_unparsed_duration(logged):
            record["has_unread_duration"] = True
        if field == "path":
            record["is_mapped"] = True
        elif field == "timestamp":
            record["logged_time"] = logged


def _members(source: dict[str, Json], prefix: str, members: Members) -> Members:
    for key, value in source.items():
        name = prefix + folded(key)
        if type(value) is not dict:
            if members.get(name) is None:
                members[name] = value
        elif name in ENVELOPES or key == "_source" or (name == _SPLUNK and "_raw" in value):
            members.update(_members(value, "", {}) | members)
        elif _is_a_group(name, value, members):
            _members(value, name, members)
        else:
            members[name] = value
    return members


def _is_a_group(name: str, value: dict[str, Json], members: Members) -> bool:
    """Whether an object holds fields of the log, as some names stand for that or for a body."""
    if name in _ECS_BODIES:
        return value.keys() <= {"content", "bytes"}
    if name not in SIDES:
        return name in GROUPS
    names = set(map(folded, value))
    if names <= METADATA or "headers" in names or values.method(value.get("method")):
        return True
    return "requestmethod" in members and not names.isdisjoint(("status", "statuscode"))


@lru_cache(maxsize=256)
def _candidates(names: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(field, name) for field in FIELDS for name in FIELDS[field] if name in names]


def _by_name(members: Members) -> LogRecord:
    record: LogRecord = {}
    for field, name in _candidates(tuple(filter(KNOWN.__contains__, members))):
        if field not in record:
            value = values.READERS.get(field, values.word)(members[name])
            if value is not None:
                record[field] = value
                if field == "method":
                    record["writer"] = name
                elif field == "timestamp":
                    record["logged_time"] = members[name]
    if "responseflags" in members and "duration" in members:  # Envoy counts in milliseconds
        record.setdefault("duration_ms", values.READERS["duration_ms"](members["duration"]))
    return record


def _traefik_fields(source: dict[str, Json], members: Members) -> LogRecord:
    """Return Traefik's duration, which is in nanoseconds, and its headers, which are a key each."""
    found = {"duration_ms": values.READERS["duration_ns"](members.get("duration"))}
    for field, prefix in (("request_headers", "request_"), ("response_headers", "downstream_")):
        found[field] = values.headers(
            {
                key.removeprefix(prefix): value
                for key, value in source.items()
                if key.startswith(prefix) and value != "REDACTED"
            }
        )
    return {field: value for field, value in found.items() if value is not None}


def _journal_message(message: Json) -> Json:
    """Return journald's message, which is a list of bytes if it has a control character."""
    if type(message) is list and all(type(byte) is int and 0 <= byte < 256 for byte in message):
        return bytes(message).decode(errors="replace")
    return message


def _look_up(source: Json, name: str) -> Json:
    for key, value in source.items() if type(source) is dict else ():
        step = folded(key)
        if step == name:
            return value
        if name.startswith(step) or step in ENVELOPES or key == "_source":
            found = _look_up(values.parsed(value), name.removeprefix(step))
            if found is not None:
                return found
    return None


def _resolve_target(record: LogRecord, members: Members) -> None:
    route = record.pop("route", None)
    line = record.pop("request_line", None)
    for method, path in filter(None, (line, route)):
        record.setdefault("path", path)
        if method:
            record.setdefault("method", method)
    if not (path := record.get("path")) or ("+}" in path and "path_values" not in record):
        if record.pop("path", None) or members.get("routekey") == "$default":
            record["is_capture" if "request_body" in record else "is_pathless"] = True
        return
    if "?" not in path and "query" not in record:  # another field may have the path with its query
        others = [line and line[1], *(values.target(members.get(n)) for n in FULL_TARGETS)]
        path = next((other for other in others if other and other.startswith(f"{path}?")), path)
    is_from_api_gateway = "resourcepath" in members or "routekey" in members or "stage" in record
    if is_from_api_gateway:
        path = _without_stage(path, record.get("stage"), route and route[1])
    record["path"] = path


def _without_stage(path: str, stage: str | None, route: str | None) -> str:
    first, slash, rest = path[1:].partition("/")
    if route and "+}" not in route:
        is_staged = path.partition("?")[0].count("/") == route.count("/") + 1
    else:
        is_staged = first == stage
    return slash + rest if is_staged and slash else path


def _flag_unset_fields(record: LogRecord, members: Members) -> None:
    """Flag the kind of line, which a key reveals even when it has no usable value."""
    statuses = (members[name] for name in FIELDS["status"] if name in members)
    if "status" not in record and any(status in _NO_STATUS for status in statuses):
        record["has_ended"] = True
    if not members.keys().isdisjoint(DIRECTION_KEYS) and is_outgoing(members):
        record["is_outgoing"] = True
    if "path" not in record:
        if not members.keys().isdisjoint(NOISE_MARKERS):
            record["is_noise"] = True
        elif all(side in members for side in SIDES) or "databricksrequestid" in members:
            record["is_capture"] = True


def _has_unparsed_duration(record: LogRecord, members: Members) -> bool:
    return any(
        is_unparsed_duration(members[name])
        for field, names in _DURATION_NAMES.items()
        if field not in record
        for name in members.keys() & names
    )


def _resolve_error(record: LogRecord, members: Members) -> None:
    if "error" in record and (part := members.get("errvalidationcontext")):  # Fastify
        record["error"] = {"validation": record["error"], "validationContext": part}
    if _CADDY in members and "path" in record and (message := members.get("msg")):
        record |= {"error": message, "is_beside_access_line": True}


def _resolve_time(record: LogRecord, members: Members) -> None:
    logged = record.pop("logged_time", None)
    if not (seconds := record.pop("timestamp", None)):
        seconds = epoch_seconds(logged := f"{members.get('date')} {members.get('time')}")
    if seconds:
        record[time_field(logged)] = seconds
    elif any(values.word(members.get(name)) for name in _TIME_NAMES):
        record["has_unread_time"] = True
