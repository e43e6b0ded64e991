"""JSON values: their types, and JSON equality, which differs from Python's `==`."""

import json
import re
from collections.abc import Iterable
from typing import Any

Json = Any
# Stands where a value is not known or not given, as None is a JSON value.
UNSTATED: Json = ...

JSON_TYPES: dict[type, str] = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}

_encode = json.JSONEncoder(sort_keys=True, ensure_ascii=False).encode

# What a logger writes in place of a credential. Nothing is concluded from it.
MASKED = "[masked by driftlint]"


def json_type(value: Json) -> str:
    """Return the narrowest JSON Schema type of a value, by which 1.0 is an integer."""
    if type(value) is float and value.is_integer():
        return "integer"
    return JSON_TYPES[type(value)]


def is_number(value: Json) -> bool:
    """Whether a value is an int or a float, and not a bool."""
    return type(value) in (int, float)


def value_key(value: Json) -> str:
    """Return JSON text that is the same for equal values: 1 is 1.0, and neither is true."""
    return _encode(value if type(value) is str else _whole_floats_as_integers(value))


def distinct(values: Iterable[Json]) -> tuple[Json, ...]:
    """Return the values in order, without those that repeat by JSON equality."""
    return tuple({value_key(value): value for value in values}.values())


def without(values: Iterable[Json], others: Iterable[Json]) -> tuple[Json, ...]:
    """Return the values that equal none of the others, by JSON equality."""
    unwanted = set(map(value_key, others))
    return tuple(value for value in values if value_key(value) not in unwanted)


def column_spelling(value: Json) -> str:
    """Return a value as in a column's name, where exporters turn non-word characters into `_`."""
    return re.sub(r"\W", "_", str(value))


def _whole_floats_as_integers(value: Json) -> Json:
    if type(value) is float and value.is_integer():
        return int(value)
    if type(value) is list:
        return [_whole_floats_as_integers(item) for item in value]
    if type(value) is dict:
        return {key: _whole_floats_as_integers(item) for key, item in value.items()}
    return value
