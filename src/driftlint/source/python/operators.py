"""Evaluates arithmetic, comparisons and string methods, on constants and abstract values."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from driftlint.source.python.conditions import BranchTest, Length, filtered, negated
from driftlint.source.python.containers import MAX_ITEMS, DictValue, Seq, entries_of, unwrap_enum
from driftlint.source.python.objects import Class, External, ExternalObject, GenericType
from driftlint.source.python.values import (
    ABSENT,
    MAX_TEXT,
    Arguments,
    Either,
    Items,
    StoredText,
    Template,
    is_constant,
    join,
    text_of,
    unknown,
)

if TYPE_CHECKING:
    from driftlint.source.python.interpreter import Interpreter

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_ORDERINGS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_SET_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Sub: operator.sub,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}
RECASING = ("lower", "upper", "title", "capitalize", "casefold", "strip", "lstrip", "rstrip")
_TEXT_METHODS = frozenset(
    (
        *RECASING,
        *("replace", "split", "rsplit", "partition", "rpartition", "splitlines", "count", "find"),
        *("startswith", "endswith", "removeprefix", "removesuffix", "isdigit", "isupper"),
    )
)


def binary(run: Interpreter, kind: type, left: Any, right: Any) -> Any:
    """Return the value of `left OPERATOR right`."""
    left, right = unwrap_enum(left), unwrap_enum(right)
    if isinstance(left, Either):
        return join([binary(run, kind, each, right) for each in left.options], left)
    if isinstance(right, Either):
        return join([binary(run, kind, left, each) for each in right.options], right)
    if isinstance(left, int | float) and isinstance(right, int | float):
        is_small = kind in _ARITHMETIC and max(abs(left), abs(right)) < 2**64
        is_small = is_small and (kind is not ast.Pow or (left >= 0 and abs(right) <= 64))
        return _ARITHMETIC[kind](left, right) if is_small else unknown()
    for one in (left, right):
        result = one.operated(run, kind, left, right) if hasattr(one, "operated") else ABSENT
        if result is not ABSENT:
            return result
    if kind is ast.Add and any(isinstance(each, str | Template) for each in (left, right)):
        return text_of((left, right))
    if kind is ast.Mod and isinstance(left, str):
        values = right.items.values if isinstance(right, Seq) else [right]
        template = re.sub("%[sd]", "{}", left)
        return unknown(right) if "%" in template else _formatted(template, Arguments(values))
    if isinstance(left, Seq) or isinstance(right, Seq):
        return _of_lists(run, kind, left, right)
    if kind is ast.BitOr and isinstance(left, DictValue):
        return DictValue(run, left.entries.plus(entries_of(run, right)))
    if kind is ast.BitOr and any(map(_is_type, (left, right))):
        return GenericType(External("typing.Union"), (left, right), run.place)
    return unknown(left, right)


def comparison(run: Interpreter, kind: type, left: Any, right: Any) -> Any:
    """Return the value of `left COMPARATOR right`."""
    if kind in (ast.In, ast.NotIn):
        result = run.contains(right, left)
    elif kind in _ORDERINGS:
        left, right = unwrap_enum(left), unwrap_enum(right)
        if is_constant(left) and is_constant(right):
            return _ORDERINGS[kind](left, right)
        return _ordered(run, kind, left, right)
    elif right is None:
        is_none = run.is_none(left)
        result = BranchTest((left,)) if is_none is None else is_none
    else:
        result = run.equals(left, right)
    return negated(run, result) if kind in (ast.NotIn, ast.NotEq, ast.IsNot) else result


def is_subset(run: Interpreter, names: Any, container: Any) -> Any:
    """Return the value of `set(names) <= container`."""
    return negated(run, select(run, names, container, is_inside=False))


def select(run: Interpreter, names: Any, container: Any, *, is_inside: bool) -> Seq:
    """Return the set of the names that are in a container, or of those that are not."""
    items = run.elements(names)
    tests = [run.contains(container, each) for each in items.values]
    tests = tests if is_inside else [negated(run, each) for each in tests]
    return Seq(run, filtered(run, items, tests), "set")


def _ordered(run: Interpreter, kind: type, left: Any, right: Any) -> Any:
    """Return the value of `<` or the like, for a subset or a length that is compared with zero."""
    small, large = (left, right) if kind in (ast.Lt, ast.LtE) else (right, left)
    is_strict = kind in (ast.Lt, ast.Gt)
    if isinstance(small, Seq) and small.kind == "set" and not is_strict:
        return is_subset(run, small, large)
    if isinstance(large, Length) and small == (0 if is_strict else 1):
        return negated(run, negated(run, large.of))
    if isinstance(small, Length) and large == (1 if is_strict else 0):
        return negated(run, small.of)
    return unknown(left, right)


def text_method(run: Interpreter, text: str, name: str, arguments: Arguments) -> Any:
    """Return the value of `text.name(...)`."""
    if name == "join" and (items := run.elements(arguments.get(0))).is_exact:
        return text_of([piece for value in items.values for piece in (text, value)][1:])
    if name == "format":
        return _formatted(text, arguments)
    values = [
        each.constants if isinstance(each, Seq) else unwrap_enum(each)
        for each in arguments.positional
    ]
    is_known = all(is_constant(each) or type(each) is tuple for each in values)
    if name not in _TEXT_METHODS or not is_known:
        return unknown(*arguments.values)
    if name == "replace" and len(text) * len(str(values[1])) > MAX_TEXT * 100:
        return unknown()

    def marked(result: Any) -> Any:
        if isinstance(text, StoredText) and isinstance(result, str):
            return StoredText.of(result, text.source)
        return result

    result = getattr(text, name)(*values)
    if isinstance(result, list | tuple):
        return Seq(run, Items(tuple(map(marked, result))))
    return marked(result)


def _formatted(text: str, arguments: Arguments) -> Any:
    pieces, unnamed = re.split(r"\{(\w*)\}", text), iter(arguments.positional)
    if any("{" in piece for piece in pieces):
        return unknown(*arguments.values)
    for position in range(1, len(pieces), 2):
        name = pieces[position]
        number = int(name) if name.isdecimal() else None
        value = unwrap_enum(arguments.get(number, name) if name else next(unnamed, None))
        pieces[position] = getattr(value, "as_text", value)
    return text_of(pieces)


def _of_lists(run: Interpreter, kind: type, left: Any, right: Any) -> Any:
    if kind is ast.Add and (isinstance(left, Seq) and not is_constant(right)):
        return Seq(run, left.items + run.elements(right), left.kind)
    if kind is ast.Add and not is_constant(left) and isinstance(right, Seq):
        return Seq(run, run.elements(left) + right.items, right.kind)
    if kind is ast.Mult and isinstance(left, Seq) and left.kind != "array":
        if type(right) is int and right * len(left.items.values) <= MAX_ITEMS:
            return Seq(run, Items(left.items.values * right, left.items.is_exact))
        return Seq(run, Items(left.items.values, is_exact=False))
    if kind in _SET_OPERATORS and isinstance(left, Seq) and isinstance(right, Seq):
        return _of_sets(run, kind, left, right)
    return unknown(left, right)


def _of_sets(run: Interpreter, kind: type, left: Seq, right: Seq) -> Any:
    mine, theirs = left.constants, right.constants
    if mine is not None and theirs is None and kind is ast.Sub:
        theirs = _with_dummies(right, mine)
        if lacking := [
            name for name in mine if theirs is None and right.contains(run, name) is False
        ]:
            return Seq(run, Items((*lacking, unknown(right)), False, True), "set")
    if mine is None or theirs is None:
        for one, other in ((left, right), (right, left)):
            for value in one.items.values if other.constants else ():
                other.contains(run, value)
        return unknown(left, right)
    kept = _SET_OPERATORS[kind](set(mine), set(theirs))
    values: Sequence[Any] = [each for each in (*mine, *theirs) if each in kept]
    return Seq(run, Items(tuple(values)), "set")


def _with_dummies(columns: Seq, names: Sequence[Any]) -> tuple[Any, ...] | None:
    """Return a frame's columns, plus those of the names that its dummy columns stand for."""
    values = columns.items.values
    prefixes = tuple(each.prefix for each in values if isinstance(each, Template) and each.prefix)
    own = tuple(each for each in values if isinstance(each, str))
    if not prefixes or len(own) + len(prefixes) < len(values):
        return None
    return *own, *(name for name in names if str(name).startswith(prefixes))


def _is_type(value: Any) -> bool:
    return value is None or isinstance(value, External | Class | GenericType | ExternalObject)
