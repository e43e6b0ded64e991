"""The access lines that do not put a quoted request before their status, one row for each."""

import re
from collections.abc import Callable
from typing import NamedTuple

from driftlint.traffic.formats.captures import without_none
from driftlint.traffic.records import values
from driftlint.traffic.records.record import LogRecord
from driftlint.traffic.records.times import epoch_seconds


class AccessLayout(NamedTuple):
    """An access line's pattern, whose groups are `method`, `target`, `status` and `duration`."""

    mark: str  # a line without this text is not searched
    pattern: re.Pattern[str]
    own_fields: Callable[[re.Match[str]], LogRecord]


_HAPROXY = re.compile(
    r"(?<![^\s>])(?P<client>[\w.:]++) \[(?P<time>\d\d/\w{3}/[\d:.]++)\] \S++ (?P<server>\S++)"
    r" (?:-?\d++/){4}\+?(?P<duration>-?\d++) (?P<status>-?\d++) \+?\d++ \S++ \S++ \S{4}"
    r" [\d/+]++ [\d/]++ (?:\{[^}]*+\} ){0,2}"
    r'"(?P<method>[A-Z]{3,7}) (?P<target>[^\s"]++)'  # a long request is cut off
)
_BENTOML = re.compile(
    r"(?:\[(?P<component>\w++):\S++ )?(?<!\S)(?P<client>\S++) "
    r"\(scheme=\w++,method=(?P<method>[A-Z]++),path=(?P<target>.{1,2048}?)"
    r"(?:,type=(?P<type>[^,]*+))?(?:,length=\d*+)?\) \(status=(?P<status>\d++)[^)]*+\)"
    r" (?P<duration>[\d.]++)ms(?: \(trace=(?P<trace>[0-9a-f]{16,}+))?"
)
# The formats dev, tiny and short, and those that users make from them.
_MORGAN = re.compile(
    r"(?<![^\s:])(?:(?P<client>[\da-f]*+[.:][\da-f.:]*+) \S++ (?=\S++ \S++ HTTP/))?"
    r"(?P<method>[A-Z]{3,7}) (?P<target>/\S*+)(?: HTTP/[\d.]++)? (?P<status>\d{3}|-)"
    r"(?: \d++| -)?(?: -)? (?P<duration>\d++\.\d{3}|-) ms(?: - (?:\d++|-))?$"
)


def haproxy_labels(server: str) -> LogRecord:
    """Return a record with HAProxy's `backend/server` as a label, unless no server was chosen."""
    return {} if server.endswith(">") else {"labels": (("upstream", server),)}


def _haproxy(line: re.Match[str]) -> LogRecord:
    return haproxy_labels(line["server"]) | without_none(
        client=_address(line["client"]), local_time=epoch_seconds(line["time"])
    )


def _bentoml(line: re.Match[str]) -> LogRecord:
    return without_none(
        client=_address(line["client"]),
        content_type=values.READERS["content_type"](line["type"]),
        request_id=line["trace"],
        # The entry service calls the others over a socket file, which has no address.
        is_outgoing=(line["component"] in ("service", "runner") and line["client"] == "_") or None,
    )


def _with_client(line: re.Match[str]) -> LogRecord:
    return without_none(client=values.client(line["client"]))


def _address(with_port: str) -> str | None:
    return values.client(with_port.rpartition(":")[0])


ACCESS_LAYOUTS = (
    AccessLayout("(scheme=", _BENTOML, _bentoml),
    AccessLayout(" ms", _MORGAN, _with_client),
    AccessLayout(' "', _HAPROXY, _haproxy),
)
