"""Validates and profiles accepted requests in one walk, by functions generated from the schema.

A function is written for a field and a type when the first such value comes. It counts the value,
tests its enum and bounds in line, and leaves the wording of a fault, and every other keyword, to
the checks of `validate/`. Whatever comes from a spec is a constant in its namespace, never source.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from driftlint.core.bounds import Side
from driftlint.core.values import JSON_TYPES, UNSTATED, Json, value_key
from driftlint.evidence.collect.profile import ABSENT, FieldStats, Profile
from driftlint.spec import Field
from driftlint.validate.branches import admits_type, candidates, choose, decided_by_tag
from driftlint.validate.conditions import conditional_checks
from driftlint.validate.explain import (
    checks_of,
    explain,
    has_no_remarks,
    joined,
    key_check,
    key_violation,
)
from driftlint.validate.limits import bounds_of, has_delegated_limits, limit_checks
from driftlint.validate.violation import Fault, ValueCheck

# Counts a value that came at some time, and adds its faults to a list.
Visit = Callable[[Json, float, list[Fault]], None]
CodeLines = Iterator[str]

_NAMES = {**JSON_TYPES, int: "number", type(UNSTATED): ABSENT}
_SCALARS: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (float, int),
    "integer": (int,),
    "boolean": (bool,),
}
_MOST_IN_LINE = 2  # types of one field; a value of another costs a call
_MOST_PROPERTIES = 64  # in one function, as compiling takes 100 kB for each
_REFUSES = {Side.UPPER: (">", ">="), Side.LOWER: ("<", "<=")}  # inclusive, exclusive


class Visits(dict[type, Visit]):
    """A field's function for each Python type, which is generated on first use."""

    def __init__(self, generate: Callable[[type], Visit]) -> None:
        self._generate = generate

    def __missing__(self, kind: type) -> Visit:
        visit = self[kind] = self._generate(kind)
        return visit


class OnePass:
    """The functions for all the fields of a contract, and the stats that they count in."""

    def __init__(self) -> None:
        self._counted = Profile()
        self._visits: dict[Field, Visits] = {}

    def profile(self) -> Profile:
        """Return the stats of all the requests so far."""
        profile = Profile()
        profile.merge(self._counted)
        return profile

    def visits(self, field: Field) -> Visits:
        """Return a field's functions."""
        if field not in self._visits:
            self._visits[field] = Visits(partial(self._generate, field))
        return self._visits[field]

    def stats(self, field: Field, name: str) -> FieldStats:
        """Return the stats that a field's values of one name are counted in."""
        return self._counted.own_stats(field.site, field.branch, name)

    def by_tag(self, union: Field) -> tuple[str, dict[str, Visits]]:
        """Return the property that decides an object's branch, and the functions by its value."""
        name, branches = decided_by_tag(union)
        return name, {tag: self.visits(branch) for tag, branch in branches.items()}

    def _generate(self, field: Field, kind: type) -> Visit:
        leaf = _leaf(field, kind)
        if leaf is None:
            return self._union_visit(field, kind)
        if leaf is not field and kind in (dict, list):
            return self.visits(leaf)[kind]
        return _Writer(self).function(field, kind)

    def _union_visit(self, union: Field, kind: type) -> Visit:
        """Return a function that counts a value in the branch that it was meant for."""
        check, unplaced = _whole_check(union, kind), self.stats(union, _NAMES[kind])
        name, tagged = self.by_tag(union) if kind is dict else ("", {})

        def visit(value: Json, time: float, faults: list[Fault]) -> None:
            if tagged and type(tag := value.get(name)) is str and tag in tagged:
                tagged[tag][dict](value, time, faults)
                return
            if check:
                check(value, faults)
            if branch := choose(union, value):
                self.visits(branch)[kind](value, time, [])
            else:
                unplaced.add(1, time)

        return visit


class _Writer:
    """Writes one function, whose arguments are `value`, `time` and `faults`."""

    def __init__(self, one_pass: OnePass) -> None:
        self._pass = one_pass
        self._constants: dict[str, Any] = {"UNSTATED": UNSTATED}

    def function(self, field: Field, kind: type) -> Visit:
        if kind in (dict, list):
            lines = self._container(field, kind)
        else:
            lines = chain(_count(self._stats(field, kind)), self._scalar(field, kind, "value"))
        visit: Visit = self._compiled("value, time, faults", lines)
        return visit

    def _compiled(self, arguments: str, lines: Iterable[str]) -> Any:
        exec("\n".join((f"def visit({arguments}):", *_indented(lines))), self._constants)
        return self._constants["visit"]

    def _constant(self, value: object) -> str:
        name = f"c{len(self._constants)}"
        self._constants[name] = value
        return name

    def _scalar(self, field: Field, kind: type, value: str) -> CodeLines:
        """Yield the lines for a value that is no container, which has been counted by its type."""
        leaf = _leaf(field, kind)
        assert leaf
        check = checks_of(field)[kind] if kind in JSON_TYPES else None
        call = f"{self._constant(check)}({value}, faults)" if check else "pass"
        if kind not in (str, int, float, bool):
            yield call
        elif leaf.schema.enum:
            is_plain = _is_plain(leaf, kind) and not any(bounds_of(leaf, kind))
            yield f"listed = {self._constant(self._listed(leaf, kind))}.get({value})"
            yield "if listed is not None:"
            yield from _indented(_count("listed"))
            yield f"else: {call}" if is_plain else call
        else:
            size = "size" if kind is str else value
            yield f"size = len({value})" if kind is str else "pass"
            if kind is not bool:
                yield from _count_size(self._stats(field, kind), size)
            if check:
                is_plain = _is_plain(leaf, kind)
                yield f"if {self._refusal(leaf, kind, size)}: {call}" if is_plain else call

    def _stats(self, field: Field, kind: type) -> str:
        return self._constant(self._pass.stats(_leaf(field, kind) or field, _NAMES[kind]))

    def _listed(self, leaf: Field, kind: type) -> dict[Json, FieldStats]:
        assert leaf.schema.enum
        alike = (each for each in leaf.schema.enum.value if _NAMES[type(each)] == _NAMES[kind])
        return {each: self._pass.stats(leaf, value_key(each)) for each in alike}

    def _refusal(self, leaf: Field, kind: type, size: str) -> str:
        """Return an expression that is true if a size lies beyond one of a field's bounds."""
        tests = (
            f"{size} {_REFUSES[bound.side][bound.is_exclusive]} {self._constant(bound.limit)}"
            for bound, _ in bounds_of(leaf, kind)
        )
        return " or ".join(tests) or "False"

    def _container(self, field: Field, kind: type) -> CodeLines:
        stats = self._stats(field, kind)
        yield from _count(stats)
        yield "size = len(value)"
        if kind is list:
            yield from _count_size(stats, "size")
        is_tuple = kind is list and (field.prefix or (field.items and field.items.schema.is_false))
        if is_tuple or field.schema.enum or not _is_plain(field, kind):
            if check := _whole_check(field, kind):
                yield f"{self._constant(check)}(value, faults)"
            yield "faults = []"  # those of its members are among them
        elif check := joined(list(limit_checks(field, kind))):
            refusal = self._refusal(field, kind, "size")
            yield f"if {refusal}: {self._constant(check)}(value, faults)"
        if kind is dict:
            yield from self._members(field)
        elif field.items and not field.prefix:
            yield from self._items(field.items)

    def _items(self, field: Field) -> CodeLines:
        """Yield the lines for an array's items. Those of the likeliest type are counted at once."""
        kinds = _declared_scalars(field)
        yield "count = size"
        yield "for item in value:"
        if not kinds:
            yield from _indented(self._item(field, kinds))
            return
        yield f"    if type(item) is {kinds[0].__name__}:"
        yield from _indented(_indented(self._scalar(field, kinds[0], "item")))
        yield "    else:"
        yield from _indented(_indented(("count -= 1", *self._item(field, kinds[1:]))))
        yield "if count:"
        yield from _indented(_count(self._stats(field, kinds[0]), "count"))

    def _members(self, field: Field) -> CodeLines:
        """Yield the lines for an object's properties, and then for its other and missing keys."""
        names = list(field.properties)
        yield f"expected = {len(names)}"
        yield from self._properties(field, names[:_MOST_PROPERTIES])
        for start in range(_MOST_PROPERTIES, len(names), _MOST_PROPERTIES):
            lines = self._properties(field, names[start : start + _MOST_PROPERTIES])
            arguments = "value, time, faults, expected"
            further = self._compiled(arguments, chain(lines, ["return expected"]))
            yield f"expected = {self._constant(further)}({arguments})"
        call = f"{self._constant(self._other_keys(field))}(value, time, faults)"
        is_by_count = field.required.keys() <= field.properties.keys() and not field.schema.tag
        yield f"if len(value) != expected: {call}" if is_by_count else call

    def _properties(self, field: Field, names: list[str]) -> CodeLines:
        """Yield the lines for some properties, which count in `expected` those that are there."""
        for name in names:
            member = field.properties[name]
            is_forbidden = key_violation(field, name) is not None
            yield f"item = value.get({self._constant(name)}, UNSTATED)"
            yield "if item is UNSTATED:"
            yield from _indented(_count(self._constant(self._pass.stats(member, ABSENT))))
            yield "    expected = -1" if name in field.required else "    expected -= 1"
            yield "else:"
            if is_forbidden:
                yield f"    {self._constant(self._pass.visits(member))}[type(item)](item, time, [])"
                yield "    expected = -1"
            else:
                yield from _indented(self._item(member, _declared_scalars(member)))

    def _other_keys(self, field: Field) -> Visit:
        check, visits = key_check(field), self._pass.visits
        is_map = bool(field.schema.map_values)

        def visit(value: Json, time: float, faults: list[Fault]) -> None:
            for name, item in value.items() if is_map else ():
                if name not in field.properties and (member := field.member(name)):
                    found = [] if key_violation(field, name) else faults
                    visits(member)[type(item)](item, time, found)
            check(value, faults)

        return visit

    def _item(self, field: Field, kinds: list[type]) -> CodeLines:
        """Yield the lines for `item`, in which scalars of some types need no call."""
        keyword = "if"
        for kind in kinds:
            yield f"{keyword} type(item) is {kind.__name__}:"
            yield from _indented(_count(self._stats(field, kind)))
            yield from _indented(self._scalar(field, kind, "item"))
            keyword = "elif"
        name, tagged = ("", {}) if _leaf(field, dict) else self._pass.by_tag(field)
        if tagged:
            tag, branches = f"item.get({self._constant(name)})", self._constant(tagged)
            is_tagged = f"type(item) is dict and type(tag := {tag}) is str and tag in {branches}"
            yield f"{keyword} {is_tagged}:"
            yield f"    {branches}[tag][dict](item, time, faults)"
            keyword = "elif"
        call = f"{self._constant(self._pass.visits(field))}[type(item)](item, time, faults)"
        yield call if keyword == "if" else f"else: {call}"


def _leaf(field: Field, kind: type) -> Field | None:
    """Return the field that counts all values of a type, or None if a union's branch varies."""
    if not field.alternatives or kind not in JSON_TYPES:
        return field
    branches = candidates(field, kind)
    return branches[0] if len(branches) == 1 else None


def _declared_scalars(field: Field) -> list[type]:
    kinds: list[type] = []
    for leaf in field.leaves:
        kinds += (
            kind for name in sorted(leaf.schema.types or ()) for kind in _SCALARS.get(name, ())
        )
        kinds += map(type, leaf.schema.enum.value) if leaf.schema.enum else ()
    scalars = (kind for kind in dict.fromkeys(kinds) if kind not in (dict, list, type(None)))
    return [kind for kind in scalars if _leaf(field, kind)][:_MOST_IN_LINE]


def _is_plain(leaf: Field, kind: type) -> bool:
    """Whether only an enum, a bound or its members can make a value of some type invalid."""
    must_be_whole = kind is float and "number" not in (leaf.schema.types or ("number",))
    return admits_type(leaf, kind) and not (
        must_be_whole
        or has_delegated_limits(leaf, kind)
        or any(conditional_checks(leaf, kind, explain))
    )


def _whole_check(field: Field, kind: type) -> ValueCheck | None:
    """Return a check of a value and all that it holds, which runs if the validator objects."""
    check = checks_of(field)[kind]
    if not check or kind not in (dict, list):
        return check
    is_clean = has_no_remarks(field)
    return lambda value, faults: None if is_clean(value) else check(value, faults)


def _count(stats: str, count: str = "1") -> CodeLines:
    yield f"{stats}.count += {count}"
    yield f"if time > {stats}.last: {stats}.last = time"


def _count_size(stats: str, size: str) -> CodeLines:
    """Yield the lines for a number or a length, which seldom is a new extreme."""
    yield f"if not {stats}.low <= {size} < {stats}.floor:"
    yield f"    peak = {stats}.peaks.get({size})"
    yield f"    if peak is None: {stats}.add_size({size}, time)"
    yield "    else:"
    yield from _indented(_indented(_count("peak")))


def _indented(lines: Iterable[str]) -> CodeLines:
    return (f"    {line}" for line in lines)
