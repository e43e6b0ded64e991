"""Finds a failure inside a successful response: an error, a failed job, or NaN."""

import math
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import msgspec

from driftlint.core.exchange import Body, Cut, Event, NoBody, Stream
from driftlint.core.field_path import Every, FieldPath
from driftlint.core.names import folded
from driftlint.core.privacy import may_keep
from driftlint.core.values import Json, is_number, value_key
from driftlint.spec import Field
from driftlint.validate.stated_failures import failure_events, failure_signs, is_a_label

_ERRORS = frozenset(
    ("error", "err", "exception", "errormessage", "errormsg", "errmsg", "traceback")
)
_STATES = frozenset(("status", "state", "jobstatus", "taskstatus", "type", "object"))
_FLAGS = frozenset(("success", "ok", "succeeded", "issuccess"))
_CODES = frozenset(("code", "status", "statuscode", "httpstatus"))
_MARKERS = _ERRORS | _STATES | _FLAGS | _CODES | {"errors"}
_WRAPPERS = frozenset(("result", "output", "data", "response", "body"))

_FAILED = frozenset(("failed", "failure", "fail", "error", "errored"))
_WORKED = frozenset(("ok", "success", "succeeded", "successful", "passed", "pass"))
_NO_ERROR = _WORKED | {"", "none", "null", "false", "no", "noerror", "na", "0"}
_ANSWER = re.compile("confidence|prob|score|predict|label|class|result|output|data|answer")
_MEASURED = re.compile("confidence|prob|score")
# MessagePack's spelling of NaN and of either infinity.
_NON_FINITE = re.compile(rb"\xcb[\x7f\xff][\xf0\xf8]\x00{6}")
# serde, orjson, pydantic and JavaScript write NaN as null, and one NaN spreads over a whole vector.
_FEWEST_NULLS = 3
_NULLS = b"\xc0" * _FEWEST_NULLS
_VECTOR = re.compile("embed|vector|logit|probabilit")
_MOST_IDLE_KEYS = 256
_NOT_LOGGED = NoBody.NOT_LOGGED  # looking up an enum's member is slow
_pack = msgspec.msgpack.Encoder().encode


class Spelling(NamedTuple):
    """What is known of how an operation's answers are spelled."""

    field: Field | None = None  # the response's schema
    labels: frozenset[str] = frozenset()  # the values that a model lists, as JSON text
    prose: str = ""  # the descriptions of the operation and its responses


def failure_in(body: Body, spelling: Spelling) -> Json | None:
    """Return the part of a 2xx body that says that the request failed, or None if none does.

    A label called "failed" comes with an answer, and the items of a listing are not looked at.
    """
    if type(body) is dict:
        return _failure_in_object(body, spelling)
    if type(body) is Stream:
        failed = (event for event in body.events if _is_failed_event(event, spelling))
        return next((event.data or {"error": event.name} for event in failed), None)
    if type(body) is Cut:
        start = body.start
        return start if type(start) is dict and _has_error_text(_by_name(start)) else None
    # FastAPI sends a handler's `return {...}, 400` as a list.
    if type(body) is list and len(body) == 2 and type(body[0]) is dict and _is_status(body[1]):
        return body[0]
    return None


def plain_answers_test(spelling: Spelling) -> Callable[[list[Body]], bool]:
    """Return a quick test of whether some 2xx bodies surely hold neither a failure nor NaN."""
    has_signs = bool(spelling.field and failure_signs(spelling.field, spelling.prose))
    idle_keys: set[str] = set()  # under which no failure can be reported

    def are_plain(bodies: list[Body]) -> bool:
        objects = [each for each in bodies if each is not _NOT_LOGGED]
        if not {dict}.issuperset(map(type, objects)):
            return False
        keys = set().union(*objects)
        if has_signs or not idle_keys.issuperset(keys):
            if len(idle_keys) < _MOST_IDLE_KEYS:
                idle_keys.update(_roles(tuple(keys)).idle)
            if any(_failure_in_object(each, spelling) is not None for each in objects):
                return False
        elif "choices" in keys and any(map(_has_failed_choice, objects)):
            return False
        return not may_hold_non_finite(objects)

    return are_plain


def may_hold_non_finite(body: Body) -> bool:
    """Whether a body may hold NaN or infinity, at far less cost than walking it."""
    try:
        content = _pack(body)
    except OverflowError:
        return True
    # Looking for one byte is many times as fast as looking for several.
    if 0xC0 in content and content.find(_NULLS) >= 0:
        return True
    return 0xCB in content and _NON_FINITE.search(content) is not None


def non_finite_paths(body: Body, field: Field | None = None) -> set[FieldPath]:
    """Return the fields of a body, or of a stream's events, that hold NaN or infinity.

    A vector of nulls counts. An inner key that the response's schema does not define may be
    private, and is `*`.
    """
    if type(body) is Stream:
        return set(_non_finite([event.data for event in body.events], FieldPath(), field))
    return set(_non_finite([body.start if type(body) is Cut else body], FieldPath(), field))


def _non_finite(
    values: list[Json], path: FieldPath, at: Field | None, name: str = ""
) -> Iterator[FieldPath]:
    if any(type(value) is float and not math.isfinite(value) for value in values):
        yield path
    leaves = at.leaves if at else ()
    if items := list(chain.from_iterable(value for value in values if type(value) is list)):
        inner = next((leaf.items for leaf in leaves if leaf.items), None)
        is_vector = _VECTOR.search(name.lower()) or (path and not name)
        if is_vector and any(map(_is_all_null, values)) and not (inner and _names_null(inner)):
            yield path.child(Every.ITEM)
        yield from _non_finite(items, path.child(Every.ITEM), inner, name)
    for value in values:
        for key, member in value.items() if type(value) is dict else ():
            inner = next((leaf.properties[key] for leaf in leaves if key in leaf.properties), None)
            is_named = inner is not None or (not path.names and may_keep(key))
            yield from _non_finite([member], path.child(key if is_named else Every.KEY), inner, key)


def _is_all_null(value: Json) -> bool:
    return type(value) is list and _FEWEST_NULLS <= len(value) == value.count(None)


def _names_null(field: Field) -> bool:
    return any("null" in (leaf.schema.types or ()) for leaf in field.leaves)


def _is_failed_event(event: Event, spelling: Spelling) -> bool:
    data = event.data if type(event.data) is dict else {}
    names = [
        each for each in (event.name, data.get("type"), data.get("event")) if type(each) is str
    ]
    stated = failure_events(spelling.prose)
    is_named = any(name in stated or name.rpartition(".")[2] in _FAILED for name in names)
    # With a score beside it, the event's type is what the model found.
    is_failed = is_named and not _has_answer(_by_name(data), _MEASURED)
    return event.is_error or is_failed or failure_in(event.data, spelling) is not None


def _failure_in_object(body: dict[str, Json], spelling: Spelling) -> Json | None:
    for sign in failure_signs(spelling.field, spelling.prose) if spelling.field else ():
        if sign.is_in(body) and (sign.is_stated or not _has_answer(_by_name(body), _MEASURED)):
            return None if _is_label(body, spelling) else body
    if _has_failed_choice(body):
        return body
    markers, wrappers, _ = _roles(tuple(body))
    for key, name in markers:
        if _may_say_failed(name, body[key]):
            if _says_failed(body, spelling):
                return body
            break
    for inner in map(body.__getitem__, wrappers):
        if type(inner) is dict and _roles(tuple(inner))[0] and _is_error_object(_by_name(inner)):
            return inner
    return None


def _has_failed_choice(body: dict[str, Json]) -> bool:
    for choice in choices if type(choices := body.get("choices")) is list else ():
        if type(choice) is dict and choice.get("finish_reason") == "error":
            return True
    return False


class _Roles(NamedTuple):
    markers: tuple[tuple[str, str], ...]  # the keys that can report a failure, also as folded
    wrappers: tuple[str, ...]  # those that may hold an object which does
    idle: tuple[str, ...]


@lru_cache(maxsize=1024)
def _roles(keys: tuple[str, ...]) -> _Roles:
    markers = {key: name for key in keys if (name := folded(key)) in _MARKERS}
    return _Roles(
        tuple(markers.items()),
        tuple(key for key in keys if key in _WRAPPERS),
        tuple(key for key in keys if key not in markers and key not in _WRAPPERS),
    )


def _may_say_failed(name: str, value: Json) -> bool:
    if name in _ERRORS or name == "errors":
        return bool(value)
    return folded(value) in _FAILED if type(value) is str else value is False or _is_status(value)


def _says_failed(body: dict[str, Json], spelling: Spelling) -> bool:
    members = _by_name(body)
    states = {folded(v) for k in _STATES & members.keys() if type(v := members[k]) is str}
    flags = [members[key] for key in _FLAGS & members.keys() if type(members[key]) is bool]
    is_failed = (
        not _FAILED.isdisjoint(states)
        or False in flags
        or any(_is_status(members[key]) for key in _CODES & members.keys())
    )
    is_measured = _has_answer(members, _MEASURED)
    if is_failed:
        # A handler that catches an exception often fills in a score of 0.
        is_scored = _has_answer({key: value for key, value in members.items() if value}, _MEASURED)
        if _has_error_text(members) and not is_scored:
            return True
        return not _has_answer(members, _ANSWER) and not _is_label(body, spelling)
    if not any(members[key] for key in (_ERRORS | {"errors"}) & members.keys()):
        return False
    if True in flags or not _WORKED.isdisjoint(states) or is_measured:
        return False
    if _has_error_text(members):
        return not _is_label(body, spelling)
    # A list of errors is also what a proofreader or a validator answers with.
    others = (value for key, value in members.items() if key not in ("errors", "error", "message"))
    is_flagged = members.get("error") is True and "message" in members
    return (
        is_flagged
        or (bool(members.get("errors")) and members.get("data", 0) is None)
        or (
            type(members.get("errors")) in (list, dict)
            and not any(others)
            and not _defines(spelling.field, "errors")
        )
    )


def _is_error_object(members: dict[str, Json]) -> bool:
    is_marked = "error" in (members.get(key) for key in _STATES) or any(
        _is_status(members.get(key)) for key in _CODES
    )
    has_words = _has_error_text(members) or (is_marked and type(members.get("message")) is str)
    return has_words and not _has_answer(members, _MEASURED)


def _by_name(body: dict[str, Json]) -> dict[str, Json]:
    return {folded(key): value for key, value in body.items()}


def _has_error_text(members: dict[str, Json]) -> bool:
    for error in map(members.__getitem__, _ERRORS & members.keys()):
        if type(error) is dict:
            error = next((v for v in error.values() if type(v) is str and v), None)
        if type(error) is str and folded(error[:40]) not in _NO_ERROR:
            return True
    return False


def _has_answer(members: dict[str, Json], names: re.Pattern[str]) -> bool:
    return any(
        names.search(key) and (value or is_number(value)) and key != "metadata"
        for key, value in members.items()
        if not key.startswith("error")
    )


def _is_label(body: dict[str, Json], spelling: Spelling) -> bool:
    """Whether the word for failure is a label, by a model or by the spec."""
    for key, value in body.items():
        if type(value) is str and folded(key) in _STATES | _ERRORS:
            leaves = spelling.field.leaves if spelling.field else ()
            members = (leaf.properties[key] for leaf in leaves if key in leaf.properties)
            listing = (each for each in members if each.schema.listed_values)
            if value_key(value) in spelling.labels or any(map(is_a_label, listing)):
                return True
    return False


def _defines(field: Field | None, name: str) -> bool:
    return field is not None and name in field.schema.names


def _is_status(value: Json) -> bool:
    return type(value) is int and 400 <= value < 600
