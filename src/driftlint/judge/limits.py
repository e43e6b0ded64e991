"""Checks of the keywords that look at one value, without descending into it."""

import operator
from collections.abc import Callable, Iterator

from driftlint.core.values import JSON_TYPES, Json, value_key
from driftlint.judge.breach import Breach, Check, Fault, Kind, breach
from driftlint.spec import Field
from driftlint.spec.keywords import build_validator

_NUMBER_BOUNDS = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum")
BOUNDS_BY_TYPE: dict[type, tuple[str, ...]] = {
    int: _NUMBER_BOUNDS,
    float: _NUMBER_BOUNDS,
    str: ("minLength", "maxLength"),
    list: ("minItems", "maxItems"),
    dict: ("minProperties", "maxProperties"),
}
BOUNDED_TYPES = {
    keyword: JSON_TYPES[kind]
    for kind in (float, str, list, dict)
    for keyword in BOUNDS_BY_TYPE[kind]
}
BREAKS: dict[str, Callable[[Json, Json], bool]] = {
    **dict.fromkeys(("minimum", "minLength", "minItems", "minProperties"), operator.lt),
    **dict.fromkeys(("maximum", "maxLength", "maxItems", "maxProperties"), operator.gt),
    "exclusiveMinimum": operator.le,
    "exclusiveMaximum": operator.ge,
}
# These have fine points (ECMA-262, decimal arithmetic, JSON equality) that the validator knows.
_DELEGATED: dict[type, tuple[str, ...]] = {
    int: ("multipleOf",),
    float: ("multipleOf",),
    str: ("pattern",),
    list: ("uniqueItems",),
}


def measure(value: Json) -> float | None:
    """What a bound is compared with: a number itself, or a length."""
    if type(value) in (int, float):
        return value if value == value else None
    return len(value) if type(value) in (str, list, dict) else None


def limit_checks(field: Field, kind: type) -> Iterator[Check]:
    if field.shape.enum:
        yield _enum_check(field, kind)
    for keyword in BOUNDS_BY_TYPE.get(kind, ()):
        if keyword in field.shape.keywords:
            yield _bound_check(field, keyword, is_number=kind in (int, float))
    for keyword in _DELEGATED.get(kind, ()):
        for limit, clause in field.shape.keywords.get(keyword, ()):
            fault = breach(field.site, "bound", keyword, clause, limit)
            yield _delegated_check(build_validator({keyword: limit}).is_valid, fault)


def _enum_check(field: Field, kind: type) -> Check:
    assert field.shape.enum
    values, clause = field.shape.enum
    unlisted = breach(field.site, "value", "enum", clause, values)
    texts = frozenset(value for value in values if type(value) is str)
    keys = frozenset(map(value_key, values))

    def check_text(value: str, faults: list[Fault]) -> None:
        if value not in texts:
            faults.append((unlisted, value))

    def check(value: Json, faults: list[Fault]) -> None:
        if value_key(value) not in keys:
            faults.append((unlisted, value))

    return check_text if kind is str else check


def _bound_check(field: Field, keyword: str, *, is_number: bool) -> Check:
    bound = field.shape.get(keyword)
    assert bound
    limit, breaks = bound.value, BREAKS[keyword]
    is_size = keyword.endswith("Items") and field.shape.fixed_size is not None
    kind: Kind = "shape" if is_size else "bound"
    broken = breach(field.site, kind, keyword, bound.clause, limit)

    def check(value: Json, faults: list[Fault]) -> None:
        if breaks(value if is_number else len(value), limit):
            faults.append((broken, value))

    return check


def _delegated_check(is_valid: Callable[[Json], bool], broken: Breach) -> Check:
    def check(value: Json, faults: list[Fault]) -> None:
        try:
            if not is_valid(value):
                faults.append((broken, value))
        except ValueError:  # text with a lone surrogate, on which the validator has no verdict
            return

    return check
