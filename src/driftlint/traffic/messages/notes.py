"""Reads what a message says of a request: its error or a body, and which request it may be."""

import re
from collections.abc import Container
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import Literal

from driftlint.core.values import Json
from driftlint.error_parsers import is_of_a_library
from driftlint.traffic.messages.assembly import PRINTED_FAILURE, LogMessage
from driftlint.traffic.messages.unexplained import SERVER_ERRORS
from driftlint.traffic.records import values
from driftlint.traffic.records.record import LogRecord, client_named_in, tag_in
from driftlint.traffic.records.reprs import BODY_LABEL, RESPONSE_LABEL, Printed, printed_values
from driftlint.traffic.records.tracebacks import HEADING, plain_error

Role = Literal["error", "request", "response", "printed"]  # the last is a response with no status

FAILURES = range(400, 600)
_REJECTIONS = (400, 413, 415, 422)
_SUCCESSES = range(200, 300)
_ANY_STATUS = range(100, 600)

_PROBLEM_LEVEL = re.compile(
    r"\b(?:WARN(?:ING)?|ERROR|CRITICAL|FATAL)\b|(?:\[|level=\W?|^)(?:warn|err|crit|fatal)"
    r"|^\[?[EW] ?\d|^[<\[]?[\w.]*(?:Error|Exception)\b|^[\w.]+\(status\w*=[45]\d\d\b"
)
_QUIET_LEVEL = re.compile(r"\b(?:INFO|DEBUG|TRACE)\b|(?:\[|level=\W?|^)(?:info|debug)")
_METHODS = "|".join(values.METHODS)
_ROUTE = re.compile(
    rf"(?:\b(?:{_METHODS})|(?i:\b(?:on|for|at|to|serving|handling|path|route|url|uri|endpoint)|Error|Request))"
    r"""[ =:]+['"`]?((?:https?://[^/\s]+)?/[^\s'"`,|)]*?)[.:]?(?=[\s'"`,|)]|$)"""
)
_METHOD = re.compile(rf"\b(?:{_METHODS})\b")
_STATUS = re.compile(
    r"(?i:\b(?:status(?:[_ ]?code)?|code|answered|returned|responded|HTTP|error)['\"]?[ =:]+)"
    r"([1-5]\d\d)\b(?![.,]\d)|(?<![\w.:,-])([45]\d\d)(?=: | (?:Client|Server) Error)"
)
_LABEL = re.compile(r"[A-Za-z][A-Za-z_. ]{0,40}(?=\W{0,6}$)")
_BODY_LABEL = re.compile(rf"{BODY_LABEL}$")
_PRINTED_LABEL = re.compile(rf"[A-Za-z ]{{0,30}}?{BODY_LABEL}:")
_OTHER_LABEL = re.compile(
    r"header|cookie|query|param|extra|config|upstream|sending|calling|forward|outgoing|options"
    r"|processed|transformed|encoded|scaled|model.input"
)
_RESPONSE_LABEL = re.compile(r"\bresponse|answered|returned|error code", re.IGNORECASE)
# What stands before the label is a logger's prefix, and no part of the sentence.
_OWN_RESPONSE = re.compile(
    rf"(?:^|[:\]|>] *|- +|\b(?:INFO|DEBUG) +(?:[a-z_][\w.]* +(?=[A-Z]))?){RESPONSE_LABEL}[ :=]*$"
)
_OWN_EVENT = re.compile(rf"{RESPONSE_LABEL}|(?i:(?:predict(?:ion)?|request)(?:[ _.]\w+)?)|")
_ERROR_LABEL = re.compile(r"error|detail|problem|issue|violation|exc|reason|fail|invalid")
_FAULT_KEYS = frozenset(("loc", "instancePath", "errorCode", "keyword", "msg", "message"))
_REPORT_KEYS = frozenset(("detail", "error", "errors", "issues"))
_VALIDATION = re.compile(r"\d+ validation errors?\b|ValidationError\b")
# Work that no request waits for, by the words of the message or by the frames that run it.
_BACKGROUND = re.compile(
    r"(?<![a-z])(?:jobs?|schedul\w+|cron|celery|background|periodic|nightly|consumer|warm.?up"
    r"|start.?up|shutdown|lifespan)(?![a-z])|Exception in (?:thread|callback)|never retrieved"
    r"|Exception ignored|Task \S+ raised",
    re.IGNORECASE,
)
_BACKGROUND_FRAME = re.compile(r"[/\\](?:background\.py|apscheduler|celery|rq|schedule|huey)\b")
_SERVER_FRAME = re.compile(
    r"-packages[/\\](?:uvicorn|starlette|fastapi|flask|werkzeug|django|litestar|hypercorn|granian"
    r"|gunicorn|aiohttp|sanic|tornado|falcon|quart|litserve|_?bentoml\w*)[/\\]"
)
_SERVING = re.compile(r"[aw]sgi|http|rout(?:er|ing)|request|\bweb|\bviews?\b", re.IGNORECASE)
_FRAME = re.compile(r'\n  File ".*')
_RAW_PROMPT = re.compile(r"[^\n|]{0,200}\b(?i:prompt|question|completion)s? ?[=:] ?\w")
_RAISED = re.compile(r"\n([^\s:]+)")
_WORD = re.compile(r"[A-Za-z_]{3,}")
_LEAD_IN = re.compile(r".{0,300}?\b(?:WARN(?:ING)?|ERROR|CRITICAL|FATAL|warning|error) *[\]|:-]* +")
_BEFORE_AN_ERROR = re.compile(r".{0,300}?(?<!\S)(?=\w*(?:Error|Exception)\b[^\n:]{0,40}: )")
# An error as R or Node.js prints it, or the repr of an HTTP exception.
_PRINTED_ERROR = re.compile(
    r"[<\[]\w*Error(?: in .*?\))?: (?P<bracketed>(?s:.*))[>\]]"
    r"""|[\w.]+\(status\w*=\d+, (?:detail|message)=(['"])(?P<quoted>.*)\2\)"""
)
_VALUE_START = re.compile(r"""[{\[='"]""")
_OF_UVICORN = "Exception in ASGI application"
_LONGEST_QUIET = 300
_EVENT_FIELDS = ("request_headers", "response_headers", "content_type", "query", "duration_ms")


class Strength(IntEnum):
    """How surely a message is about a request. Surer ones choose their request first."""

    SURE = 0  # a validator's errors, a body, or a traceback through the server
    LIKELY = 1  # any other traceback, or words that name a route or a status
    LOOSE = 2  # other words at the level of a warning or above


@dataclass(eq=False)
class Note:
    """What a message adds to the record of its request, and what it says of which one that is."""

    role: Role
    fields: LogRecord
    statuses: Container[int]
    strength: Strength
    kind: tuple[str, ...]  # the same for the messages of one place in the program
    method: str | None
    path: str | None
    tag: str | None
    is_traceback: bool = False
    follows_its_line: bool = False  # its server writes an access line for every request
    prints: int = 1  # more if threads have printed into each other's line


@dataclass
class _Content:
    """The values that a message prints, by what they are, and its words without them."""

    words: str = ""
    report: Json = None  # of a validator
    error: Json = None
    body: Json = None
    response: Json = None
    printed: Json = None  # labelled as the program's own response


def read_note(message: LogMessage) -> Note | None:
    """Return what a message says of a request, or None if it is about none."""
    record, content = message.record, _content(message)
    words = content.words[:2000]
    if _RAW_PROMPT.match(words) and not _is_problem(message, words):
        return None
    route = _ROUTE.search(words)
    path = record.get("path") or (route and values.target(route[1]))
    method = record.get("method") or (path and (named := _METHOD.search(words)) and named[0])
    stated = _STATUS.search(words)
    status = record.get("status") or (stated and int(stated[1] or stated[2]))
    fields = _request_fields(record, content.body, words)
    role: Role = "error"
    statuses: Container[int] = _ANY_STATUS
    strength, traceback = Strength.SURE, _traceback(message)
    if traceback:
        fields["error"], statuses = traceback, FAILURES
        frames = _FRAME.findall(traceback)
        own = [at for at, frame in enumerate(frames) if not is_of_a_library(frame.split('"')[1])]
        is_served = path or _passes_through_a_server(frames, own)
        if _runs_in_the_background(frames, own) or (not is_served and _BACKGROUND.search(words)):
            return None
        strength = Strength.SURE if is_served else Strength.LIKELY
        statuses = SERVER_ERRORS if _OF_UVICORN in words else statuses
    elif content.report is not None:
        fields["error"], statuses = content.report, _REJECTIONS
        if not (path or _is_about_a_request(content.report)) and _BACKGROUND.search(words):
            return None
    elif content.response is not None and status:
        role, fields["response_body"] = "response", content.response
    elif content.body is not None and content.error is None and _only_prints(content.words):
        role, statuses = "request", FAILURES if _PROBLEM_LEVEL.search(words[:120]) else statuses
    elif (error := content.error or _error_in_words(message, content.words)) is not None:
        if not path and _BACKGROUND.search(words):
            return None
        is_validation = type(error) is str and _VALIDATION.search(error)
        is_tied = path or status or is_validation or message.has_script_frames
        fields["error"], statuses = error, FAILURES
        strength = Strength.LIKELY if is_tied else Strength.LOOSE
    elif content.body is not None or "is_usable" in record:
        role = "request"
    elif content.printed is not None:
        role, fields, statuses = "printed", {"printed_response": content.printed}, _SUCCESSES
    else:
        return None
    return Note(
        role,
        fields,
        (status,) if status and (status >= 400 or role != "error") else statuses,
        strength,
        (role, *_WORD.findall(_ROUTE.sub("", words[:200]))[:3], _exception_type(traceback)),
        method or None,
        path.partition("?")[0] if path and "{" not in path and "site-pack" not in path else None,
        record.get("request_id") or tag_in(words),
        bool(traceback) or (message.has_script_frames and content.report is None),
        _OF_UVICORN in words,
        words.count(label[0])
        if role == "request" and (label := _PRINTED_LABEL.match(words))
        else 1,
    )


def _request_fields(record: LogRecord, body: Json, words: str) -> LogRecord:
    fields = {name: record[name] for name in _EVENT_FIELDS if name in record}
    if body is not None:
        fields["request_body"] = body
        fields |= {"client": client} if (client := client_named_in(words)) else {}
    return fields


def is_quiet(message: LogMessage) -> bool:
    """Whether a message is only a part of a request, by its id, and surely reports no error."""
    record = message.record
    if "error" in record or not record.keys() >= {"is_usable", "is_event", "request_id"}:
        return False
    is_short = message.lines == 1 and not (message.traceback or message.has_script_frames)
    return is_short and are_quiet((record.get("level"), message.text[: _LONGEST_QUIET + 1]))


@lru_cache(maxsize=256)
def are_quiet(words: tuple[object, ...]) -> bool:
    """Whether none of an event's levels and messages can show a problem, or print a value."""
    return not any(
        len(each) > _LONGEST_QUIET
        or _VALUE_START.search(each)
        or _VALIDATION.search(each)
        or _PROBLEM_LEVEL.search(each.lower())
        or _PROBLEM_LEVEL.search(each)
        for each in words
        if type(each) is str
    )


def _runs_in_the_background(frames: list[str], own: list[int]) -> bool:
    """Whether a task runner calls the program's `own` frames, and is not only called by them."""
    return any(map(_BACKGROUND_FRAME.search, frames[: own[-1] + 1] if own else frames))


def _passes_through_a_server(frames: list[str], own: list[int]) -> bool:
    """Whether a frame is of a known server, or one before the program's `own` has such words."""
    callers = frames[: own[0]] if own else ()
    inner_paths = (each.rpartition("-packages")[2].rpartition("/lib/")[2] for each in callers)
    return any(map(_SERVER_FRAME.search, frames)) or any(map(_SERVING.search, inner_paths))


def _exception_type(traceback: str | None) -> str:
    raised = traceback and _RAISED.search(traceback)
    return raised[1] if raised else ""


def _traceback(message: LogMessage) -> str | None:
    error = plain_error(message.record.get("error"))
    if type(error) is str and error.startswith(HEADING):
        return error
    return message.traceback.plain() if message.traceback else None


def _content(message: LogMessage) -> _Content:
    record, text, end = message.record, message.text, 0
    content, unlabelled = _Content(), []
    for printed in printed_values(text):
        content.words += text[end : printed.start]
        label = _LABEL.search(content.words[-60:])
        if type(printed.value) in (dict, list) and _OWN_RESPONSE.search(content.words[-100:]):
            content.printed = printed.value
        if not _sort(printed, label[0].strip().lower() if label else "", content):
            unlabelled.append(printed.value)
        content.words, end = content.words + " | ", printed.end
    content.words += text[end:]
    _add_fields(record, content)
    if content.body is None and content.report is not None:
        content.body = next((each for each in unlabelled if _fits(each, content.report)), None)
    return content


def _sort(printed: Printed, label: str, content: _Content) -> bool:
    """Put a value where it belongs in the content, and return whether that is known."""
    value, is_answer = printed.value, _RESPONSE_LABEL.search(content.words)
    if value is None or _OTHER_LABEL.search(label):
        return True
    if _BODY_LABEL.search(label) and not _is_report(value):
        if is_answer:
            content.response = value
        elif not _OTHER_LABEL.search(content.words.partition(" | ")[0][-60:].lower()):
            content.body = value
    elif _is_report(value):
        faults = [value] if type(value) is dict and "loc" in value else value
        is_more = type(content.report) is type(faults) is list
        content.report = content.report + faults if is_more else faults
    elif type(value) is dict and not _REPORT_KEYS.isdisjoint(value):
        content.error = value
    else:
        return False
    return True


def _add_fields(record: LogRecord, content: _Content) -> None:
    """Add what the keys of a structured event hold, which is surer than what its words do."""
    error = record.get("error") if "is_event" in record else None
    if type(error) is str and error.startswith(("[", "{")):
        error = next((each.value for each in printed_values(error)), error)
    if _is_report(error):
        content.report = error
    elif error is not None and content.report is None:
        content.error = error
    is_response = "status" in record and "path" not in record and error is None
    response = record.get("response_body", record.get("body") if is_response else None)
    content.response = content.response if response is None else response
    if type(response) in (dict, list) and _OWN_EVENT.fullmatch(content.words.strip(" .:")):
        content.printed = response
    body = record.get("request_body", None if is_response else record.get("body"))
    if type(body) is str and body.startswith("{'"):
        body = next(printed_values(body)).value
    is_known = "is_event" in record or ("is_usable" in record and content.body is None)
    content.body = body if is_known and body is not None else content.body


def _is_report(value: Json) -> bool:
    """Whether a value is a validator's list of faults, or an object around one."""
    if type(value) is str:  # too long to parse, or truncated
        return value.startswith(("[{'type': '", "[{'loc': ("))
    if type(value) is dict:
        inner = (value.get(key) for key in _REPORT_KEYS)
        is_fault = {"loc", "msg"} <= value.keys()
        return is_fault or any(type(each) is list and _is_report(each) for each in inner)
    first = value[0] if type(value) is list and value else None
    return type(first) is dict and len(first) > 1 and not _FAULT_KEYS.isdisjoint(first)


def _is_about_a_request(report: Json) -> bool:
    place = report[0].get("loc") if type(report) is list else None
    return type(place) is list and place[:1] in (["body"], ["query"], ["path"], ["header"])


def _fits(body: Json, report: Json) -> bool:
    """Whether pydantic's first fault quotes this value, or the part of it that it names."""
    if not _is_about_a_request(report) or "input" not in (fault := report[0]):
        return False
    for step in fault["loc"][1 : -1 if fault.get("type") == "missing" else None]:
        try:
            body = body[step]
        except (LookupError, TypeError):
            return False
    return bool(body == fault["input"])


def _only_prints(words: str) -> bool:
    """Whether a message has no more words than a label for the value that it prints."""
    lead_in = _LEAD_IN.match(words)
    rest = words[lead_in.end() if lead_in else 0 :].lower()
    return len(_WORD.findall(rest)) <= 5 and not _ERROR_LABEL.search(rest)


def _is_problem(message: LogMessage, words: str) -> bool:
    """Whether a message is a warning or worse, or, with no level, reads like an error."""
    level = message.record.get("level") or words[:120]
    problem, quiet = _PROBLEM_LEVEL.search(level), _QUIET_LEVEL.search(level)
    if quiet:
        return bool(problem and problem.start() < quiet.start())
    is_said = PRINTED_FAILURE.match(words) or _VALIDATION.search(words)
    return bool(problem or message.has_script_frames or is_said)


def _error_in_words(message: LogMessage, words: str) -> str | None:
    """Return the text of a message that reports a problem, without its time and level."""
    if not _is_problem(message, words):
        return None
    text = message.text
    if error := _PRINTED_ERROR.match(text):
        return error["bracketed"] or error["quoted"]
    for printed in reversed(list(printed_values(text))):
        label = _LABEL.search(text[max(0, printed.start - 60) : printed.start])
        is_error = label and _ERROR_LABEL.search(label[0].lower())
        if printed.value is None or (type(printed.value) is dict and not is_error):
            text = text[: printed.start] + text[printed.end :]
    lead_in = (_BEFORE_AN_ERROR if message.has_script_frames else _LEAD_IN).match(text)
    return text[lead_in.end() if lead_in else 0 :].strip() or None
