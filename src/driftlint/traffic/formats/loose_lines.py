"""Reads an access line in a layout that is not known: by its method, its path and its status."""

import re
from http import HTTPStatus

from driftlint.traffic.formats.captures import without_none
from driftlint.traffic.formats.text_lines import is_inside_a_message, time_in
from driftlint.traffic.records import values
from driftlint.traffic.records.record import LogRecord, client_named_in, tag_in
from driftlint.traffic.records.times import milliseconds

_LONGEST = 4096
_STATUSES = frozenset(map(str, (*(each.value for each in HTTPStatus if each >= 200), 499)))
_REQUEST = re.compile(
    rf"""(?<![\w/=.-])["']?(?:HTTP/[\d.]++ )?(?P<method>{"|".join(values.METHODS)})[ |]++"""
    r"""(?:https? )?["']?"""
    r"""(?P<origin>https?://[^/\s"']++)?(?P<target>/[^\s"']*?)[,:?]?(?=["'\s]|$)"""
)
# A number that stands by itself, and counts nothing.
_NUMBER = re.compile(
    r"(?:(?<![^\s(\[|\"])|(?<=[a-z]:))(?<!\bin )(?<!\btook )(?<!\bline )(\d{3})(?![^\s)\]|,:\"])"
    r"(?! ?(?:[mnuµ]?s(?:ec(?:ond)?s?)?|[kKM]?B|bytes|rows|items|tokens)\b)"
)
_DURATION = re.compile(r"(?<![\w.,])(\d[\d.,]*+) ?([mnuµ]?s)(?:ecs?)?\b")
_ADDRESS = re.compile(r"(?<![^\s(\[|:])(?:::ffff:)?\d{1,3}(?:\.\d{1,3}){3}(?::\d++)?(?![^\s)\]|,])")


def loose_request(line: str) -> LogRecord | None:
    """Return the record of the request that a line seems to report, or None if it has none.

    Any message may mention a request, so this counts only in a log that has no other lines for it.
    """
    if line[:1].isspace() and line.lstrip()[:1] not in "-<x":  # source code, and no arrow
        return None
    if "/" not in line or len(line) > _LONGEST or not (request := _REQUEST.search(line)):
        return None
    before, after = line[: request.start()], line[request.end() :]
    numbers = (*_NUMBER.findall(after), *_NUMBER.findall(before)[::-1])
    status = next(filter(_STATUSES.__contains__, numbers), None)
    address = _ADDRESS.search(before) or _ADDRESS.search(after)
    is_outgoing = request["origin"] and not address
    if not status or is_outgoing or is_inside_a_message(line, request.start()):
        return None
    took = _DURATION.search(after) or _DURATION.search(before)
    return time_in(line) | without_none(
        method=request["method"],
        path=values.target(request["target"]),
        status=int(status),
        client=client_named_in(after) or (address and values.client(address[0])),
        tag=tag_in(line),
        duration_ms=took and milliseconds(took[1] + took[2]),
        is_access_line=True,
        has_ended=True,
    )
