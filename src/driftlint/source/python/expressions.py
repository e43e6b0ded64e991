"""Evaluates each kind of expression node."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from driftlint.source.python.conditions import BranchTest, negated
from driftlint.source.python.containers import (
    DictEntries,
    DictValue,
    Seq,
    Slice,
    UnorderedItems,
    entries_of,
    unwrap_enum,
)
from driftlint.source.python.objects import External, Function, NameScope
from driftlint.source.python.operators import binary, comparison
from driftlint.source.python.state import PathEnds
from driftlint.source.python.values import (
    ABSENT,
    Arguments,
    Either,
    Items,
    Unknown,
    is_constant,
    join,
    text_of,
    unknown,
)

if TYPE_CHECKING:
    from driftlint.source.python.interpreter import Interpreter

ELLIPSIS = External("builtins.Ellipsis")


def _constant(run: Interpreter, node: ast.Constant) -> Any:
    if node.value is Ellipsis:
        return ELLIPSIS
    return node.value if is_constant(node.value) else Unknown()


def _items(run: Interpreter, nodes: Sequence[ast.expr]) -> Items:
    values: list[Any] = []
    is_exact = True
    for node in nodes:
        if isinstance(node, ast.Starred):
            more = run.elements(run.evaluate(node.value))
            values += more.values
            is_exact = is_exact and more.is_exact and not isinstance(more, UnorderedItems)
        else:
            values.append(run.evaluate(node))
    return Items(tuple(values), is_exact)


def _sequence(run: Interpreter, node: ast.List | ast.Tuple | ast.Set) -> Any:
    return Seq(run, _items(run, node.elts), type(node).__name__.lower())


def _dict(run: Interpreter, node: ast.Dict) -> Any:
    table = DictValue(run, DictEntries())
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            table.store(run, table.entries.plus(entries_of(run, run.evaluate(value))))
        else:
            table.set_item(run, run.evaluate(key), run.evaluate(value))
    return table


def _call(run: Interpreter, node: ast.Call) -> Any:
    callee = run.evaluate(node.func.value if isinstance(node.func, ast.Attribute) else node.func)
    run.fault_if(callee is None)
    items = _items(run, node.args)
    arguments = Arguments(items.values, place=run.place)
    if not items.is_exact:
        known = next(n for n, each in enumerate(node.args) if isinstance(each, ast.Starred))
        arguments = replace(arguments, positional=items.values[:known], spread=items.values[known:])
    for keyword in node.keywords:
        value = run.evaluate(keyword.value)
        if keyword.arg:
            arguments.named[keyword.arg] = value
            continue
        entries = entries_of(run, value)
        arguments.named |= {k: v for k, v in entries.members.items() if isinstance(k, str)}
        if not entries.is_exact:
            rest = value if entries.rest is ABSENT else entries.rest
            arguments.spread = (*arguments.spread, rest)
    if isinstance(node.func, ast.Attribute):
        return run.call_method(callee, node.func.attr, arguments)
    return run.call(callee, arguments)


def _boolean(run: Interpreter, node: ast.BoolOp) -> Any:
    short_circuit = isinstance(node.op, ast.Or)
    open_values: list[Any] = []
    for operand in node.values:
        try:
            value = run.evaluate(operand)
        except PathEnds:
            if not open_values:
                raise
            break  # only the runs that stopped at an earlier operand go on
        truth = run.truth(value)
        if truth is not (not short_circuit) or operand is node.values[-1]:
            open_values.append(value)
        if truth is short_circuit:
            break
    if len(open_values) == 1:
        return open_values[0]
    if type(last := open_values[-1]) is bool:
        if last is short_circuit:
            return short_circuit
        open_values.pop()
    if not any(isinstance(each, BranchTest) for each in open_values) and short_circuit:
        return join([each for each in open_values if each is not None])
    side = "if_false" if short_circuit else "if_true"
    passed = tuple(test for each in open_values for test in getattr(each, side, ()))
    if not passed and not short_circuit and not isinstance(last, BranchTest | Unknown | bool):
        return join([last, None], unknown(*open_values))
    return BranchTest(tuple(open_values), **{side: passed})


def _compare(run: Interpreter, node: ast.Compare) -> Any:
    values = [run.evaluate(each) for each in (node.left, *node.comparators)]
    is_ordering = isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
    run.fault_if(is_ordering and any(each is None for each in values[:2]))
    results = [
        run.guarded(comparison, run, type(op), left, right, operands=(left, right))
        for op, left, right in zip(node.ops, values, values[1:], strict=False)
    ]
    if len(results) == 1:
        return results[0]
    return all(results) if all(map(is_constant, results)) else unknown(*results)


def _unary(run: Interpreter, node: ast.UnaryOp) -> Any:
    value = run.evaluate(node.operand)
    if isinstance(node.op, ast.Not):
        return negated(run, value)
    if isinstance(value, int | float) and not isinstance(node.op, ast.Invert):
        return -value if isinstance(node.op, ast.USub) else value
    return unknown(value)


def _binary(run: Interpreter, node: ast.BinOp) -> Any:
    left, right = run.evaluate(node.left), run.evaluate(node.right)
    # `text % None` and `int | None` are sound.
    run.fault_if((left is None or right is None) and not isinstance(node.op, ast.Mod | ast.BitOr))
    return run.guarded(binary, run, type(node.op), left, right, operands=(left, right))


def _subscript(run: Interpreter, node: ast.Subscript) -> Any:
    owner, key = run.evaluate(node.value), run.evaluate(node.slice)
    is_no_key = key is None and type(owner) is DictValue and run.contains(owner, key) is False
    run.fault_if(owner is None or is_no_key)
    return run.item(owner, key)


def _conditional(run: Interpreter, node: ast.IfExp) -> Any:
    test = run.evaluate(node.test)
    if (truth := run.truth(test)) is not None:
        return run.evaluate(node.body if truth else node.orelse)
    return run.fork([lambda: run.evaluate(node.body), lambda: run.evaluate(node.orelse)], test)


def _formatted(run: Interpreter, node: ast.JoinedStr) -> Any:
    texts = [[""]]
    for each in node.values:
        value = unwrap_enum(
            run.evaluate(each.value if isinstance(each, ast.FormattedValue) else each)
        )
        if isinstance(each, ast.FormattedValue) and each.format_spec:
            value = unknown(value)
        value = getattr(value, "as_text", value)
        is_few = isinstance(value, Either) and len(value.options) * len(texts) <= 16
        is_few = is_few and not value.sites and all(map(is_constant, value.options))
        texts = [
            [*text, piece] for text in texts for piece in (value.options if is_few else [value])
        ]
    return join([text_of(text) for text in texts])


def _comprehension(
    run: Interpreter, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
) -> Any:
    result: Any = DictValue(run, DictEntries())
    collected: list[Any] = []
    certain: list[Any] = []  # the items or keys that every run has
    filters: list[Any] = []
    is_exact = True

    def visit(level: int, is_certain: bool) -> None:
        nonlocal is_exact
        if level == len(node.generators):
            if isinstance(node, ast.DictComp):
                result.set_item(run, made := run.evaluate(node.key), run.evaluate(node.value))
            else:
                collected.append(made := run.evaluate(node.elt))
            certain.extend([made] * is_certain)
            return
        loop = node.generators[level]
        items = run.elements(run.evaluate(loop.iter))
        is_exact = is_exact and items.is_exact
        unordered.append(isinstance(items, UnorderedItems))
        for value in items.values:
            run.assign(loop.target, value)
            open_tests = []
            for test in map(run.evaluate, loop.ifs):
                if (truth := run.truth(test)) is False:
                    break
                open_tests += [] if truth else [test]
            else:
                is_exact = is_exact and not open_tests
                filters.extend(open_tests)
                is_reached = is_certain and items.are_all_met and not open_tests
                with nullcontext() if is_reached else suppress(PathEnds):
                    visit(level + 1, is_reached)

    unordered: list[bool] = []
    with run.inside(NameScope(run.scope.module, run.scope, owner=run.scope.owner)):
        visit(0, True)
    if isinstance(node, ast.DictComp):
        if not is_exact or any(unordered):
            optional = frozenset(() if is_exact else result.entries.members)
            optional -= set(filter(is_constant, certain))
            result.store(run, replace(result.entries, is_ordered=False, optional=optional))
        return result
    kind = "set" if isinstance(node, ast.SetComp) else "list"
    content = tuple(collected), is_exact, bool(certain), tuple(filters)
    return Seq(run, (UnorderedItems if any(unordered) else Items)(*content), kind)


def _named(run: Interpreter, node: ast.NamedExpr) -> Any:
    value = run.evaluate(node.value)
    run.assign(node.target, value)
    return value


def _yield(run: Interpreter, node: ast.Yield) -> Any:
    run.frame.yielded.append(run.evaluate(node.value) if node.value else None)
    # What follows the `yield` of a lifespan or a dependency is its shutdown.
    if not run.frame.loops:
        run.follow_return(None)
    return Unknown()


def _slice(run: Interpreter, node: ast.Slice) -> Any:
    lower, upper, step = (
        each and run.evaluate(each) for each in (node.lower, node.upper, node.step)
    )
    return Slice((lower, upper, step))


def function_of(
    run: Interpreter, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
) -> Function:
    """Return the function that a `def` or a `lambda` creates, with its defaults evaluated."""
    written = node.args
    positional = [*written.posonlyargs, *written.args]
    pairs = [
        *zip(positional[len(positional) - len(written.defaults) :], written.defaults, strict=True),
        *zip(written.kwonlyargs, written.kw_defaults, strict=True),
    ]
    defaults = {name.arg: run.evaluate(default) for name, default in pairs if default}
    return Function(node, run.scope, run.place, defaults)


EXPRESSIONS: dict[type, Callable[[Interpreter, Any], Any]] = {
    ast.Constant: _constant,
    ast.Name: lambda run, node: run.lookup(node.id),
    ast.Attribute: lambda run, node: run.attribute(run.evaluate(node.value), node.attr),
    ast.Subscript: _subscript,
    ast.Await: lambda run, node: run.evaluate(node.value),
    ast.Slice: _slice,
    ast.Call: _call,
    ast.Dict: _dict,
    ast.BoolOp: _boolean,
    ast.Compare: _compare,
    ast.UnaryOp: _unary,
    ast.BinOp: _binary,
    ast.IfExp: _conditional,
    ast.JoinedStr: _formatted,
    ast.NamedExpr: _named,
    ast.Lambda: function_of,
    ast.Yield: _yield,
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set), _sequence),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), _comprehension),
}
