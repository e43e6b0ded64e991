"""Finds every fault of a value, with closures compiled from the schema as data calls for them.

The validator's own error objects cost many times the parsing of a large body, and a stale enum on
a common field makes most records fail.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from driftlint.core.values import Json, distinct
from driftlint.judge.branches import admits_type, by_tag, candidates, fitting, likeliest
from driftlint.judge.breach import Fault, breach, violations
from driftlint.judge.limits import Check, limit_checks
from driftlint.spec import Field
from driftlint.spec.json_schema import verdict
from driftlint.spec.schema import Schema

_CONVERTIBLE = re.compile(r"[-+]?\d{1,30}(\.\d{0,30})?([eE][-+]?\d{1,3})?|(?i:true|false)")


class Checks(dict[type, Check | None]):
    """A field's check for each Python type; None where any such value will do."""

    def __init__(self, field: Field) -> None:
        self._field = field

    def __missing__(self, kind: type) -> Check | None:
        self[kind] = None  # a condition may lead back to its own schema
        check = self[kind] = _compile(self._field, kind)
        return check


@lru_cache(maxsize=65536)
def checks_of(field: Field) -> Checks:
    return Checks(field)


def explain(field: Field, value: Json) -> list[Fault]:
    faults: list[Fault] = []
    if check := checks_of(field)[type(value)]:
        check(value, faults)
    return faults


def _compile(field: Field, kind: type) -> Check | None:
    if kind is type(None):
        return _null_check(field)
    if field.alternatives:
        branches = candidates(field, kind)
        if len(branches) == 1:
            return checks_of(branches[0])[kind]
        return _union_check(field, kind) if branches else _wrong_type(field)
    if not admits_type(field, kind):
        return _wrong_type(field)
    checks = [*limit_checks(field, kind), *_conditional_checks(field, kind)]
    if kind is dict:
        checks.append(_object_check(field))
    elif kind is list and (field.items or field.prefix):
        checks.append(_array_check(field))
    elif kind is float and field.shape.types and "number" not in field.shape.types:
        return _whole_number_check(field, _joined(checks))
    return _joined(checks)


def _joined(checks: list[Check]) -> Check | None:
    def check_all(value: Json, faults: list[Fault]) -> None:
        for check in checks:
            check(value, faults)

    return check_all if len(checks) > 1 else next(iter(checks), None)


def _null_check(field: Field) -> Check | None:
    if not field.shape.admits_null:
        wrong = _type_breach(field)
        found = wrong._replace(kind="null")
    elif field.shape.idle_nullable:
        found = breach(field.site, "idle-null", "nullable", field.shape.idle_nullable)
    else:
        return _joined(list(_conditional_checks(field, type(None))))
    return lambda value, faults: faults.append((found, value))


def _type_breach(field: Field) -> Json:
    shape = field.shape
    leaves = [leaf for leaf in shape.leaves if not leaf.is_only("null")] or shape.leaves
    names = {name for leaf in leaves for name in leaf.types or ()}
    names -= {"integer"} if "number" in names else set()
    written = leaves[0].get("type") or leaves[0].enum
    clause = written.clause if written else shape.clause
    if shape.union and len(leaves) > 1:
        clause = shape.union.clause
    keyword = "enum" if not names and shape.listed_values else "type"
    return breach(field.site, "type", keyword, clause, sorted(names))


def _wrong_type(field: Field) -> Check:
    wrong = _type_breach(field)
    wanted = set(wrong.limit)
    coercible = wrong if field.is_response else wrong._replace(kind="coercible")

    def check(value: Json, faults: list[Fault]) -> None:
        faults.append((coercible if _converts(value, wanted) else wrong, value))

    return check


def _converts(value: Json, wanted: set[str]) -> bool:
    is_scalar_wanted = bool(wanted & {"integer", "number", "boolean"})
    if type(value) is str:
        return is_scalar_wanted and bool(_CONVERTIBLE.fullmatch(value))
    is_flag = value in (0, 1) and is_scalar_wanted
    return type(value) in (int, float, bool) and ("string" in wanted or is_flag)


def _whole_number_check(field: Field, rest: Check | None) -> Check:
    wrong = _type_breach(field)

    def check(value: float, faults: list[Fault]) -> None:
        if not value.is_integer():
            faults.append((wrong, value))
        elif rest:
            rest(value, faults)

    return check


def _object_check(field: Field) -> Check:
    shape = field.shape
    members = {
        name: checks_of(member)
        for name, member in field.properties.items()
        if not shape.forbidding(name) and not member.shape.is_false
    }
    required = frozenset(field.required)
    absences = {
        name: breach(field.site.child(name), "absence", "required", clause)
        for name, clause in field.required.items()
    }
    unlisted = breach(field.site, "unlisted", "properties", shape.clause)
    tag = shape.tag

    def check_other(name: str, item: Json, faults: list[Fault]) -> None:
        member = field.member(name)
        closing = member.shape.clause if member and member.shape.is_false else None
        if closing := shape.forbidding(name) or closing:
            faults.append((breach(field.site, "extra", "additionalProperties", closing), name))
        elif member:
            faults += explain(member, item)
        elif shape.lists_its_properties and name not in shape.names and name not in required:
            faults.append((unlisted, name))

    def check(value: dict[str, Json], faults: list[Fault]) -> None:
        for name, item in value.items():
            if (checks := members.get(name)) is None:
                check_other(name, item, faults)
            elif check_item := checks[type(item)]:
                check_item(item, faults)
        if not value.keys() >= required:
            faults += [(absences[name], None) for name in absences if name not in value]
        if tag and tag.name in value and value[tag.name] not in tag.values:
            unknown = breach(field.site.child(tag.name), "value", "enum", tag.clause, tag.values)
            faults.append((unknown, value[tag.name]))

    return check


def _array_check(field: Field) -> Check:
    prefix = [checks_of(position) for position in field.prefix]
    is_closed = field.items is not None and field.items.shape.is_false
    rest = checks_of(field.items) if field.items and not is_closed else None

    def check(value: list[Json], faults: list[Fault]) -> None:
        if prefix or is_closed:
            for checks, item in zip(prefix, value, strict=False):
                if check_item := checks[type(item)]:
                    check_item(item, faults)
            if field.items and is_closed and len(value) > len(prefix):
                clause = field.items.shape.clause
                faults.append((breach(field.site, "shape", "maxItems", clause, len(prefix)), value))
            value = value[len(prefix) :]
        # A vector's numbers are taken whole, by their types.
        if rest is None or (
            len(value) > 4 and not any(map(rest.__getitem__, set(map(type, value))))
        ):
            return
        for item in value:
            if check_item := rest[type(item)]:
                check_item(item, faults)

    return check


def _union_check(union: Field, kind: type) -> Check:
    assert union.shape.union
    branches = candidates(union, kind)
    no_branch = breach(union.site, "union", "anyOf", union.shape.union.clause)
    enums = [branch.shape.enum for branch in branches if branch.shape.enum]
    listed = distinct(value for enum in enums for value in enum.value)
    clause = enums[0].clause if len(enums) == 1 else no_branch.clause
    unlisted = breach(union.site, "value", "enum", clause, listed)

    def check_scalar(value: Json, faults: list[Fault]) -> None:
        attempts = [explain(branch, value) for branch in branches]
        if all(attempts):
            nearest = min(attempts, key=lambda attempt: attempt[0][0].kind == "type")
            faults += [(unlisted, value)] if enums else nearest

    def check_container(value: Json, faults: list[Fault]) -> None:
        left, unknown = by_tag(union, value) if kind is dict else (branches, None)
        branch = left[0] if len(left) == 1 and not unknown else fitting(left, value)
        if branch is None and unknown:
            site = union.site.child(unknown.name)
            tag = breach(site, "value", "enum", unknown.clause, list(unknown.branches))
            faults.append((tag, value[unknown.name]))
        elif branch := branch or likeliest(left, value):
            faults += explain(branch, value)
        else:
            faults += _shared_faults(list(left), value) or [(no_branch, value)]

    return check_container if kind in (dict, list) else check_scalar


def _shared_faults(branches: list[Field], value: Json) -> list[Fault]:
    """What is wrong whichever branch was meant."""
    first, *others = (violations(explain(branch, value)) for branch in branches)
    shared = [{(found.site, found.kind) for found, _ in faults} for faults in others]
    return [f for f in first if all((f[0].site, f[0].kind) in keys for keys in shared)]


def _conditional_checks(field: Field, kind: type) -> Iterator[Check]:
    for part in field.shape.parts:
        if (condition := part.one("if")) and not condition.dangles:
            yield _if_check(field, condition, part.one("then"), part.one("else"))
        for name, schema in part.named("dependentSchemas").items() if kind is dict else ():
            yield _dependent_check(name, _beside(field, schema))
        for keyword in ("not", "contains", "propertyNames"):
            if (nested := part.one(keyword)) and not nested.dangles:
                yield _nested_check(field, keyword, part, nested)


def _beside(field: Field, schema: Schema) -> Field:
    return field.below(field.shape.shapes.of([schema]), field.site)


def _if_check(
    field: Field, condition: Schema, then: Schema | None, otherwise: Schema | None
) -> Check:
    holds = verdict(_beside(field, condition).shape, response=field.is_response)
    outcomes = {True: then and _beside(field, then), False: otherwise and _beside(field, otherwise)}

    def check(value: Json, faults: list[Fault]) -> None:
        if outcome := outcomes[holds(value)]:
            faults += violations(explain(outcome, value))

    return check


def _dependent_check(name: str, dependent: Field) -> Check:
    def check(value: Json, faults: list[Fault]) -> None:
        if name in value:
            faults += violations(explain(dependent, value))

    return check


def _nested_check(field: Field, keyword: str, part: Schema, nested: Schema) -> Check:
    fits = verdict(_beside(field, nested).shape, response=field.is_response)
    broken = breach(field.site, "bound", keyword, nested.clause)
    least, most = part.keywords.get("minContains"), part.keywords.get("maxContains")

    def check(value: Json, faults: list[Fault]) -> None:
        if keyword == "not":
            is_valid = not fits(value)
        elif keyword == "propertyNames":
            is_valid = type(value) is not dict or all(map(fits, value))
        elif type(value) is list:
            found = sum(map(fits, value))
            is_valid = (least.value if least else 1) <= found <= (most.value if most else found)
        else:
            is_valid = True
        if not is_valid:
            faults.append((broken, value))

    return check
