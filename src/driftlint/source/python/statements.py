"""Follows each kind of statement node."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from driftlint.source.python.containers import Seq, UnorderedItems
from driftlint.source.python.expressions import function_of
from driftlint.source.python.objects import Class, Function, NameScope, StubFunction, short_name
from driftlint.source.python.operators import binary
from driftlint.source.python.state import PathEnds
from driftlint.source.python.values import ABSENT, Arguments, Items, Unknown, join, unknown

if TYPE_CHECKING:
    from driftlint.source.python.interpreter import Interpreter

_COLLECTS_ERRORS = re.compile(r"(?i)\w*(err|invalid|missing|problem)\w*(\.append\(|\[)|abort\(")


def _assign(run: Interpreter, node: ast.Assign | ast.AnnAssign) -> None:
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    if run.scope.is_class_body and run.scope.owner:
        names = (each.id for each in targets if isinstance(each, ast.Name))
        run.scope.owner.statements |= dict.fromkeys(names, run.place)
    if node.value:
        value = run.evaluate(node.value)
        for target in targets:
            run.assign(target, value)


def _augment(run: Interpreter, node: ast.AugAssign) -> None:
    old, more = run.evaluate(node.target), run.evaluate(node.value)
    if isinstance(old, Seq) and old.kind == "list" and isinstance(node.op, ast.Add):
        old.method(run, "extend", Arguments([more]))
        return
    new = run.guarded(binary, run, type(node.op), old, more, operands=(old, more))
    run.assign(node.target, unknown(new) if run.repeating_since else new)


def _delete(run: Interpreter, node: ast.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ast.Subscript):
            run.assign(target, ABSENT)


def _if(run: Interpreter, node: ast.If) -> None:
    test = run.evaluate(node.test)
    if (truth := run.truth(test)) is not None:
        run.execute(node.body if truth else node.orelse)
        return
    # A test is enforced if the request is refused wherever it has not passed.
    for passed, other in (("if_false", node.body), ("if_true", node.orelse)):
        if (tests := getattr(test, passed, ())) and _refuses(other):
            run.on_enforced(tests)
    if run.is_refusal and (_refuses(node.body) or _refuses(node.orelse)):
        run.on_undecided(node, test)
    # Every request that is served meets the `elif` after a refusal.
    is_chain = [type(each) for each in node.orelse] == [ast.If]
    is_chain = (
        is_chain and isinstance(node.body[-1], ast.Return | ast.Raise) and _refuses(node.body)
    )
    otherwise, afterwards = ([], node.orelse) if is_chain else (node.orelse, [])
    run.fork([partial(run.execute, node.body), partial(run.execute, otherwise)], test)
    run.execute(afterwards)


def _refuses(block: Sequence[ast.stmt]) -> bool:
    last = block[-1] if block else None
    if isinstance(last, ast.Raise):
        return True
    text = "\n".join(map(ast.unparse, block[-2:]))
    is_error = isinstance(last, ast.Return) and re.search(
        r"(?i)\b4\d\d\b|_4\d\d_|error|invalid", text
    )
    return bool(is_error or _COLLECTS_ERRORS.search(text))


def _assert(run: Interpreter, node: ast.Assert) -> None:
    test = run.evaluate(node.test)
    run.fault_if(run.truth(test) is False)
    run.on_enforced(getattr(test, "if_true", ()))


def _match(run: Interpreter, node: ast.Match) -> None:
    subject = run.evaluate(node.subject)
    for pattern in (each for case in node.cases for each in ast.walk(case.pattern)):
        if name := getattr(pattern, "name", None):
            run.assign_name(name, unknown(subject))
        elif isinstance(pattern, ast.MatchValue):
            run.equals(subject, run.evaluate(pattern.value))
    blocks = [*(case.body for case in node.cases), []]
    run.fork([partial(run.execute, block) for block in blocks], unknown(subject))


def _loop(run: Interpreter, node: ast.For | ast.AsyncFor | ast.While) -> None:
    is_while = isinstance(node, ast.While)
    source = run.evaluate(node.test if isinstance(node, ast.While) else node.iter)
    items = Items((Unknown(),), is_exact=False) if is_while else run.elements(source)
    done = run.state.merge_point()
    before = run.repeating_since, run.skippable_since, run.is_unordered
    run.skippable_since = run.skippable_since if items.are_all_met else run.steps
    run.repeating_since = run.repeating_since if items.is_exact else run.steps
    run.is_unordered |= isinstance(items, UnorderedItems) or not items.is_exact
    try:
        for value in items.values:
            iteration = run.state.merge_point()
            run.frame.loops.append((done, iteration))
            try:
                with suppress(PathEnds):
                    if not isinstance(node, ast.While):
                        run.assign(node.target, value)
                    run.execute(node.body)
                    run.state.arrive(iteration)
            finally:
                run.frame.loops.pop()
            if not items.are_all_met and not iteration.ends:
                iteration.ends.append({})  # the loop may not run at all
            run.state.merge(iteration, join)
        run.execute(node.orelse)
        if not done.ends:
            return
        run.state.arrive(done)
    except PathEnds:
        pass
    finally:
        run.repeating_since, run.skippable_since, run.is_unordered = before
    run.state.merge(done, join)


def _jump(run: Interpreter, node: ast.Break | ast.Continue) -> None:
    if run.frame.loops:
        run.state.arrive(run.frame.loops[-1][isinstance(node, ast.Continue)])
    raise PathEnds


def _raise(run: Interpreter, node: ast.Raise) -> None:
    run.raises += 1
    raise PathEnds


def _try(run: Interpreter, node: ast.Try) -> None:
    """Follow a `try`, and its handlers only where needed.

    That is where the body is known to fail or loads a missing file, or a handler gives a response.
    """
    after, failures, raises = run.state.merge_point(), run.failures, run.raises
    returns = len(run.frame.results)
    run.handlers.append(node.handlers)
    try:
        with suppress(PathEnds):
            run.execute(node.body)
            run.state.arrive(after)
    finally:
        run.handlers.pop()
    is_done = bool(after.ends) or len(run.frame.results) > returns
    has_failed = run.failures > failures or (run.raises > raises and not is_done)
    for handler in node.handlers:
        # What the outermost function returns is a response, whichever way it is reached.
        responds = run.depth == 1 and any(isinstance(e, ast.Return) for e in ast.walk(handler))
        if has_failed or (responds and not run.is_refusal):
            run.state.rewind(after)
            with suppress(PathEnds), run.conditionally():
                if handler.name:
                    run.assign_name(handler.name, Unknown())
                run.execute(handler.body)
                run.state.arrive(after)
    run.state.merge(after, join)
    run.execute([*node.orelse, *node.finalbody])


def _with(run: Interpreter, node: ast.With | ast.AsyncWith) -> None:
    for item in node.items:
        value = run.evaluate(item.context_expr)
        if item.optional_vars:
            run.assign(item.optional_vars, value)
        if short_name(value) == "suppress":
            handler = ast.ExceptHandler(body=[ast.copy_location(ast.Pass(), node)], name=None)
            _try(run, ast.Try(node.body, [handler], [], []))
            return
    run.execute(node.body)


def _define_function(run: Interpreter, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    _decorate(run, function_of(run, node), node)


def _define_class(run: Interpreter, node: ast.ClassDef) -> None:
    scope = NameScope(run.scope.module, run.scope, is_class_body=True)
    keywords = {each.arg: run.evaluate(each.value) for each in node.keywords if each.arg}
    bases = [run.evaluate(base) for base in node.bases]
    scope.owner = cls = Class(node.name, bases, scope, run.place, keywords)
    with run.inside(scope):
        run.execute(node.body)
    _decorate(run, cls, node)


def _decorate(
    run: Interpreter,
    defined: Function | Class,
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef,
) -> None:
    defined.decorators += [run.evaluate(each) for each in node.decorator_list]
    for decorator in reversed(defined.decorators):
        if isinstance(decorator, StubFunction):
            decorator.call(run, Arguments([defined], place=run.place))
        elif isinstance(decorator, Function) and isinstance(defined, Function):
            wrapper = run.isolate(
                partial(run.call, decorator, Arguments([defined])), str(run.place)
            )
            if isinstance(wrapper, Function) and wrapper is not defined:
                defined = replace(defined, wrapper=wrapper)
    run.assign_name(node.name, defined)


def _declare(run: Interpreter, node: ast.Global | ast.Nonlocal) -> None:
    for name in node.names:
        outer = run.scope.parent and run.scope.parent.defining_scope(name)
        is_outer = isinstance(node, ast.Nonlocal) and outer
        run.scope.outer_names[name] = outer if outer and is_outer else run.scope.module.scope


STATEMENTS: dict[type, Callable[[Interpreter, Any], object]] = {
    ast.Expr: lambda run, node: run.evaluate(node.value),
    ast.Return: lambda run, node: run.follow_return(node.value and run.evaluate(node.value)),
    ast.Import: lambda run, node: run.modules.follow_import(node),
    ast.ImportFrom: lambda run, node: run.modules.follow_import_from(node),
    ast.AugAssign: _augment,
    ast.Delete: _delete,
    ast.If: _if,
    ast.Assert: _assert,
    ast.Match: _match,
    ast.Raise: _raise,
    ast.ClassDef: _define_class,
    **dict.fromkeys((ast.Assign, ast.AnnAssign), _assign),
    **dict.fromkeys((ast.For, ast.AsyncFor, ast.While), _loop),
    **dict.fromkeys((ast.Break, ast.Continue), _jump),
    **dict.fromkeys((ast.Try, ast.TryStar), _try),
    **dict.fromkeys((ast.With, ast.AsyncWith), _with),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), _define_function),
    **dict.fromkeys((ast.Global, ast.Nonlocal), _declare),
}
if hasattr(ast, "TypeAlias"):  # from Python 3.12
    STATEMENTS[ast.TypeAlias] = lambda run, node: run.assign(node.name, run.evaluate(node.value))
