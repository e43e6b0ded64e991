"""The keywords that constrain a value by themselves, read into their JSON Schema 2020-12 form.

A keyword that is malformed constrains nothing, so it is left out.
"""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import jsonschema_rs

from driftlint.core.bounds import BOUNDS, Measure
from driftlint.core.places import Clause
from driftlint.core.values import JSON_TYPES, Json, is_number
from driftlint.spec.node import Node

SpecVersion = tuple[int, int]

# The default size is too small for a count such as `\p{L}{1,256}`.
_ENGINE = jsonschema_rs.FancyRegexOptions(size_limit=40 << 20)
# With a lookaround it backtracks, and on a long text it reports a full stack as no match.
_LOOKAROUND = re.compile(r"\(\?<?[=!]")
_LONGEST_BACKTRACKED = 100_000

# "number" includes "integer", so that sets of types can be intersected.
_ONE_TYPE = {name: frozenset([name]) for name in JSON_TYPES.values()}
_ONE_TYPE["number"] |= {"integer"}

# The JSON types, without null and with integers among the numbers, and the keywords for each.
KEYWORDS_BY_TYPE: dict[str, frozenset[str]] = {
    name: frozenset((*others, *(b.keyword for b in BOUNDS.values() if b.measure.value == name)))
    for name, others in (
        ("boolean", ()),
        ("number", ("multipleOf",)),
        ("string", ("pattern",)),
        ("array", ("items", "prefixItems", "uniqueItems", "contains")),
        ("object", ("properties", "required", "additionalProperties")),
    )
}


class Constraint(NamedTuple):
    """A keyword's value, with the clause where it is written."""

    value: Json
    clause: Clause


def build_validator(schema: Json, *, asserts_formats: bool = False) -> jsonschema_rs.Validator:
    """Return a JSON Schema validator that fetches nothing.

    Build validators only here: the library's default is to fetch remote `$ref`s.
    """
    return jsonschema_rs.validator_for(
        schema, offline=True, validate_formats=asserts_formats, pattern_options=_ENGINE
    )


class Matcher(NamedTuple):
    """A compiled pattern."""

    text: str  # in the engine's syntax
    validator: jsonschema_rs.Validator
    is_exact: bool  # otherwise its counts were too large to compile, and are not checked

    def matches(self, value: Json) -> bool:
        """Whether a value matches. A text too long for the engine does."""
        if self.validator.is_valid(value):
            return True
        return len(value) > _LONGEST_BACKTRACKED and bool(_LOOKAROUND.search(self.text))


@cache
def pattern_test(pattern: str) -> Matcher | None:
    """Return a matcher for an ECMA-262 regular expression, or None if the pattern is invalid.

    Python's `re` differs, and `^(a+)+$` hangs it.
    """
    from driftlint.spec.patterns import engine_pattern

    for is_exact in (True, False):
        text = engine_pattern(pattern, keeps_counts=is_exact)
        with suppress(ValueError):
            return Matcher(text, build_validator({"pattern": text}), is_exact)
    return None


def _is_finite(value: Json) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _is_size(value: Json) -> bool:
    return _is_finite(value) and 0 <= value < 2**63 and value == int(value)


def _is_names(value: Json) -> bool:
    return type(value) is list and all(type(name) is str for name in value)


_WELL_FORMED: dict[str, Callable[[Json], bool]] = {
    **{b.keyword: _is_finite if b.measure is Measure.NUMBER else _is_size for b in BOUNDS.values()},
    **dict.fromkeys(("minContains", "maxContains"), _is_size),
    **dict.fromkeys(("uniqueItems", "readOnly", "writeOnly"), lambda value: value is True),
    **dict.fromkeys(("default", "example", "const"), lambda value: True),
    **dict.fromkeys(("format", "title"), lambda value: type(value) is str),
    **dict.fromkeys(("enum", "required", "examples"), lambda value: type(value) is list),
    "multipleOf": lambda value: _is_finite(value) and value > 0,
    "pattern": lambda value: type(value) is str and pattern_test(value) is not None,
    "dependentRequired": lambda value: type(value) is dict and all(map(_is_names, value.values())),
}


def read_keywords(node: Node, version: SpecVersion) -> dict[str, Constraint]:
    """Return the well-formed keywords of a schema object, in one form for all versions.

    `const` becomes an `enum` of one, `x-nullable` is `nullable`, and `type` is a set.
    """
    if type(node.value) is not dict:
        return {}
    written = node.value
    found = {
        keyword: Constraint(value, node.clause.child(keyword))
        for keyword, value in written.items()
        if keyword in _WELL_FORMED and _WELL_FORMED[keyword](value)
    }
    if types := _types(written.get("type")):
        found["type"] = Constraint(types, node.clause.child("type"))
    if const := found.pop("const", None):
        found["enum"] = Constraint([const.value], const.clause)
    for spelling in ("x-nullable", "nullable"):
        if written.get(spelling) is True:
            found["nullable"] = Constraint(True, node.clause.child(spelling))
    if version < (3, 1):
        for bound, flag in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
            if written.get(flag) is True and is_number(written.get(bound)) and bound in found:
                found[flag] = found.pop(bound)
        if "enum" in found and not found["enum"].value:
            del found["enum"]
    return found


def _types(written: Json) -> frozenset[str]:
    if type(written) is str:
        return _ONE_TYPE.get(written, frozenset())
    # An unquoted `null` in a YAML list of types is no string, but its meaning is plain.
    names = [name or "null" for name in written] if type(written) is list else []
    sets = [_types(name) if type(name) is str else frozenset() for name in names]
    return frozenset().union(*sets) if all(sets) else frozenset()
