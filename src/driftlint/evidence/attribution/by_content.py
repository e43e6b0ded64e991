"""Locates an error that names no field of the request, by the value or the size that it gives.

Servers speak of "batch size 200" or "932 tokens" where the request has `input` or `messages`.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import islice

from driftlint.core.bounds import BOUNDS, MEASURES, Measure, size_of_value
from driftlint.core.claim import Vocabulary
from driftlint.core.exchange import Exchange, Text
from driftlint.core.field_path import Every, FieldPath
from driftlint.core.places import Steps
from driftlint.core.server_error import ServerError
from driftlint.core.values import UNSTATED, Json, is_number
from driftlint.error_parsers import message_of
from driftlint.evidence.attribution.location import ErrorLocation, descend, locate, root_of
from driftlint.spec import Operation
from driftlint.validate.operation import ValidationResult

Located = tuple[ServerError, ErrorLocation]

_MAX_SEARCHED = 5000
_COUNT = re.compile(r"(?<![\w.])\d{1,3}(?:,\d{3})+(?!\d)|(?<![\w.])\d{1,12}(?!\w|\.\d)")
_OF_ITEMS = re.compile(r"batch|rows|inputs|instances|documents|texts|records|many|number of", re.I)
_BUDGET = re.compile(r"token|max_?(?:new_?)?len|predict", re.IGNORECASE)


def locate_all(
    server_errors: Sequence[ServerError],
    name: str,
    operation: Operation | None,
    request: ValidationResult,
    exchange: Exchange,
    encoded: Sequence[Vocabulary] = (),
) -> list[Located]:
    """Return the errors that can be placed in the request, each with its location.

    `encoded` has the categories of the model's inputs.
    """
    located = []
    for error in server_errors:
        if error.keyword == "syntax" and not error.steps and type(request.body) in (dict, list):
            continue  # the body is JSON, so the server objects to something else
        location = locate(error, name, operation, request)
        if _needs_content(error, location):
            root = root_of(name, request)
            found = _by_content(error, root, request, exchange, message_of(exchange.response))
            if not found and root.value is UNSTATED and (error.is_from_model or _is_lookup(error)):
                found = _by_schema(error, root, name, encoded)
            if found:
                located.append(found)
                continue
            if not error.steps and not _may_be_about_body(error, root):
                continue
        if location and error.keyword is None:
            location = _nearest_sent(location)
        if location:
            located.append((error, location))
    return located


def csv_rows(exchange: Exchange) -> list[list[str]]:
    """Return the first rows of a body that was sent as CSV, or none for any other body."""
    headers, body = exchange.request_headers or {}, exchange.request
    text = body.text if type(body) is Text else body if type(body) is str else ""
    if "csv" not in headers.get("content-type", "csv" if re.match(r"[-\d.]+,", text) else ""):
        return []
    try:
        return [row for row in islice(csv.reader(text[:100_000].splitlines()), 100) if row]
    except csv.Error:
        return []


def _nearest_sent(location: ErrorLocation) -> ErrorLocation | None:
    """Return a location, or else the one around it, that the request or the spec has."""
    while location.is_absent and not location.field:
        if not (location.parent and location.parent.site.path):
            return None
        location = location.parent
    return location


def _needs_content(error: ServerError, location: ErrorLocation | None) -> bool:
    if not error.steps:
        return error.part is None and error.keyword not in ("syntax", "size")
    if not error.is_guess:
        return False
    if error.unit == "tokens" and location and is_number(location.value):
        return bool(location.value <= error.limit)  # so the prompt counts too
    return location is None or _is_lookup(error) or error.unit == "tokens" or error.is_from_model


def _is_lookup(error: ServerError) -> bool:
    """Whether it is a KeyError, whose key may be a missing field or one of the request's values."""
    return error.keyword == "required" and error.is_guess and error.value is not UNSTATED


def _may_be_about_body(error: ServerError, root: ErrorLocation) -> bool:
    """Whether an error without a field can be about the body as a whole."""
    if error.unit == "tokens":
        return root.value is UNSTATED
    if error.keyword == "enum":
        return error.is_from_model and root.value is UNSTATED and error.value is not UNSTATED
    if error.value is not UNSTATED:
        return root.value in (UNSTATED, error.value)
    is_size = error.keyword in BOUNDS or error.keyword == "shape"
    is_of_a_member = error.keyword == "type" and error.limit not in ("object", "array")
    return not ((is_size or is_of_a_member) and type(root.value) is dict)


def _by_content(
    error: ServerError,
    root: ErrorLocation,
    request: ValidationResult,
    exchange: Exchange,
    message: str,
) -> Located | None:
    error = error._replace(steps=(), is_guess=True)
    if error.keyword == "shape" and is_number(error.limit):
        return _by_width(error, root, exchange)
    if error.unit == "tokens":
        return _by_tokens(error, root, _counts(message))
    if error.keyword in BOUNDS and is_number(error.limit):
        return _by_limit(error, root, message)
    if error.value is UNSTATED or error.unit:
        return None
    if error.keyword == "required":  # a KeyError for one of the request's values
        error = error._replace(keyword="enum")
    for parameter, value in (request.parameters or {}).items():
        if parameter.part == "path" and str(value) == error.value:
            return error, ErrorLocation(parameter.field.site, parameter.field, value)
    same = (steps for steps, value in _nodes(root.value) if _is_same(value, error.value))
    return (error, descend(root, steps)) if (steps := _only(same)) is not None else None


def _by_schema(
    error: ServerError, root: ErrorLocation, name: str, encoded: Sequence[Vocabulary]
) -> Located | None:
    """Locate a model's error in a request that was not logged, by the spec and the model."""
    fields = list(islice(root.field.walk(), _MAX_SEARCHED)) if root.field else []
    error = error._replace(is_guess=True)
    if error.keyword == "shape":
        rows = [f.site.path for f in fields if f.items and "number" in (f.items.schema.types or ())]
        rows = [FieldPath(("inputs", Every.ITEM, "shape"))] if name.endswith("/infer") else rows
        paths = rows if len(rows) == 1 else [] if fields else [FieldPath(map(str, error.steps))]
        error = error._replace(unit="columns")
    elif error.keyword == "required":
        paths = [f.site.path for f in fields if error.value in f.schema.listed_values]
        error = error._replace(keyword="enum")
    elif error.keyword == "enum":
        paths = [f.site.path for f in fields if error.value in f.schema.listed_values]
        closed = {f.site.path for f in fields if f.schema.enum and f.site.path not in paths}
        own = [each for each in encoded if each.site.operation in ("", name)]
        lacking = [
            each.site.path
            for position, each in enumerate(own)
            if error.column in (None, position if each.column is None else each.column)
            and error.value not in each.values
            and each.site.path not in closed
        ]
        paths = lacking if len(set(lacking)) == 1 else paths
    else:
        return None
    if len(set(paths)) != 1:
        return None
    steps = tuple(0 if type(step) is Every else str(step) for step in paths[0])
    return error._replace(steps=steps), descend(root, steps)


def _by_width(error: ServerError, root: ErrorLocation, exchange: Exchange) -> Located | None:
    if any(len(row) == error.size for row in csv_rows(exchange)):
        return error._replace(unit="columns"), ErrorLocation(root.site.item())
    nodes = list(_nodes(root.value))
    shapes = (s for s, v in nodes if s[-1:] == ("shape",) and type(v) is list and error.size in v)
    if (steps := _only(shapes)) is not None:
        return error._replace(unit="columns"), descend(root, steps)
    rows = (
        steps
        for steps, value in nodes
        if type(value) is list and len(value) == error.size and not _is_nested(value)
    )
    found = [steps for steps in rows if "columns" not in steps]
    return (error, descend(root, steps)) if (steps := _only(iter(found))) is not None else None


def _by_limit(error: ServerError, root: ErrorLocation, message: str) -> Located | None:
    bound, counts = BOUNDS[error.keyword].at(error.limit), _counts(message)
    beyond = [
        (steps, MEASURES[type(value)], size)
        for steps, value in _nodes(root.value)
        if type(value) is not dict
        and (size := size_of_value(value)) is not None
        and bound.refuses(size)
    ]
    is_of_items = bound.measure is Measure.NUMBER and _OF_ITEMS.search(message)
    measure = Measure.ITEMS if is_of_items else bound.measure
    echoed = [each for each in beyond if each[2] in counts or each[2] == error.value]
    fitting = [each for each in echoed or beyond if each[1] is measure] or echoed
    outermost = min((len(steps) for steps, _, _ in fitting), default=0)
    fitting = [
        each for each in fitting if measure is not Measure.ITEMS or len(each[0]) == outermost
    ]
    if (steps := _only(steps for steps, _, _ in fitting)) is None:
        return None
    if fitting[0][1] is not Measure.NUMBER:
        bound = (bound.on_integers() if bound.is_exclusive else bound).on(fitting[0][1])
    error = error._replace(keyword=bound.keyword, limit=bound.limit, value=UNSTATED)
    return error, descend(root, steps)


def _by_tokens(error: ServerError, root: ErrorLocation, counts: set[int]) -> Located | None:
    """Return the field that asks for an answer's tokens if less would do, or else the prompt."""
    nodes = list(_nodes(root.value))
    total = max((count for count in counts if count > error.limit), default=None)
    for steps, asked in nodes:
        if type(asked) is int and steps and _BUDGET.search(str(steps[-1])) and asked in counts:
            if asked > error.limit:
                return error, descend(root, steps)
            others = counts - {asked, error.limit}
            parts = (count for count in others if count + asked in others)
            prompt = next(parts, max(others, default=0))
            prompt -= asked if prompt == total and len(others) == 1 else 0
            if prompt < error.limit < prompt + asked:
                error = error._replace(size=prompt + asked, is_conditional=True)
                return error, descend(root, steps)
            total = prompt if prompt >= error.limit else total
    lengths: Counter[FieldPath] = Counter()
    firsts: dict[FieldPath, Steps] = {}
    for steps, value in nodes:
        if type(value) is str:
            lengths[path := FieldPath.of(steps)] += len(value)
            firsts.setdefault(path, steps)
    if lengths.total() < error.limit:  # a token has at least one character
        return None
    longest = firsts[max(lengths, key=lengths.__getitem__)]
    return error._replace(size=total, is_conditional=False), descend(root, longest)


def _counts(message: str) -> set[int]:
    return {int(n.replace(",", "")) for n in _COUNT.findall(message)}


def _nodes(body: Json) -> Iterator[tuple[Steps, Json]]:
    """Yield the values of a body with their steps, the outermost first, up to a limit."""
    pending: deque[tuple[Steps, Json]] = deque([] if body is UNSTATED else [((), body)])
    room = _MAX_SEARCHED
    while pending:
        yield (node := pending.popleft())
        steps, value = node
        if type(value) in (dict, list) and room > 0:
            members = value.items() if type(value) is dict else enumerate(value)
            pending += (((*steps, step), member) for step, member in islice(members, room))
            room -= len(value)


def _only(found: Iterator[Steps]) -> Steps | None:
    """Return the first of some places, if they are all one field."""
    places = list(found)
    return places[0] if len(set(map(FieldPath.of, places))) == 1 else None


def _is_same(value: Json, echoed: Json) -> bool:
    return type(value) is type(echoed) and bool(value == echoed)


def _is_nested(items: list[Json]) -> bool:
    return any(type(item) in (dict, list) for item in items)
