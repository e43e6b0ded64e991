"""The interpreter, which follows statements and calls. Its only I/O is reading project files."""

from __future__ import annotations

import ast
import builtins
import typing
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NoReturn

from driftlint.source.project import Project
from driftlint.source.python.containers import DictEntries, DictValue, Seq, Slice, unwrap_enum
from driftlint.source.python.expressions import EXPRESSIONS
from driftlint.source.python.library import LIBRARY
from driftlint.source.python.modules import Modules
from driftlint.source.python.objects import External, Function, Module, NameScope
from driftlint.source.python.operators import text_method
from driftlint.source.python.state import MergePoint, PathEnds, ProgramState
from driftlint.source.python.statements import STATEMENTS
from driftlint.source.python.values import (
    ABSENT,
    Arguments,
    CodePlace,
    Either,
    Items,
    Unknown,
    UnresolvedAttribute,
    Value,
    as_value,
    is_constant,
    join,
    options_of,
    unknown,
)

MAX_STEPS = 400_000  # for each statement of a module, and for each handler
MAX_CALL_DEPTH = 30
_STEPS_PER_JOIN = 20  # a join takes about as long as this many steps

# What an operation raises when its operands are not of the kind that it expects.
_OPERAND_ERRORS = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError)


class StepLimitExceeded(Exception):
    """The code takes more steps to follow than the limit allows."""


@dataclass
class CallFrame:
    """One call that is being followed."""

    returned: MergePoint
    function: Function | None = None
    results: list[Any] = field(default_factory=list)
    reasons: list[Any] = field(default_factory=list)  # the unknown conditions that it met
    yielded: list[Any] = field(default_factory=list)
    loops: list[tuple[MergePoint, MergePoint]] = field(default_factory=list)  # break, continue


def _unpacked(targets: Sequence[ast.expr], values: tuple[Any, ...]) -> tuple[Any, ...]:
    """Return the values with one unknown in place of those that a starred target takes."""
    for start, target in enumerate(targets):
        end = len(values) - (len(targets) - start - 1)
        if isinstance(target, ast.Starred) and start <= end:
            return *values[:start], unknown(*values[start:end]), *values[end:]
    return values


class Interpreter:
    """Evaluates the code of one app on abstract values, taking every branch that may run."""

    def __init__(self, project: Project, entry: str) -> None:
        self.project, self.library, self.state = project, LIBRARY, ProgramState()
        self.gaps: dict[str, None] = {}  # what could not be followed, each with its place
        self.modules: Modules = Modules(self, entry)
        self.scope = Module(entry, None).scope
        self.frames = [CallFrame(self.state.merge_point())]
        self.handlers: list[list[ast.ExceptHandler]] = []  # of each enclosing `try`
        self.steps, self._last_step, self._budget = 0, MAX_STEPS, MAX_STEPS
        self.forks = 0  # the unknown conditions that the current path lies under
        self.failures = self.raises = 0  # the failed loads and the `raise`s met so far
        self.repeating_since = 0  # the step at which a loop of unknown length began
        self.skippable_since = 0  # the step at which a loop that may not run at all began
        self.is_unordered = False  # a loop around the current path has no known order
        self.on_enforced: Callable[[Sequence[Any]], None] = lambda _: None
        self.on_undecided: Callable[[ast.If, Any], None] = lambda *_: None  # a refusing condition
        # Set while only the paths that serve a request are wanted. It tells a result that does not.
        self.is_refusal: Callable[[Any], bool] | None = None
        self.on_fault: Callable[[ast.AST], None] | None = None  # set along with it
        self.adapter_state: dict[type, Any] = {}  # what library adapters keep for one app
        self._node: ast.AST = ast.Pass(lineno=1, col_offset=0)

    @property
    def frame(self) -> CallFrame:
        """The innermost call."""
        return self.frames[-1]

    @property
    def depth(self) -> int:
        """The number of nested calls that are being followed."""
        return len(self.frames) - 1

    @property
    def place(self) -> CodePlace:
        """The source location of the node that is being followed."""
        assert self.scope.module.file
        return CodePlace(self.scope.module.file, self._node)

    @property
    def is_caught(self) -> bool:
        """Whether a `try` around the current code goes on after an error."""
        ends = (handler.body[-1] for around in self.handlers for handler in around)
        return not all(isinstance(each, ast.Raise | ast.Return) for each in ends)

    def isolate(self, action: Callable[[], Any], what: str) -> Any:
        """Run an action with its own step budget, and return its result, or unknown if it fails.

        `what` names the code in the gap that is recorded if the budget runs out.
        """
        self._last_step = self.steps + self._budget
        try:
            return action()
        except PathEnds:
            if self.is_refusal:
                raise
            return Unknown()
        except (StepLimitExceeded, RecursionError):
            self.gaps[f"{what} is too long or too deeply nested to follow"] = None
            # Each overrun takes a second, and what it called is likely to be called again.
            self._budget = MAX_STEPS // 20
            return Unknown()
        finally:
            self._last_step = self.steps + self._budget

    def spend(self, steps: int) -> None:
        """Count steps against the budget. Raises StepLimitExceeded once it is used up."""
        self.steps += steps
        if self.steps > self._last_step:
            raise StepLimitExceeded

    def evaluate(self, node: ast.expr) -> Any:
        """Return the value of an expression."""
        return self._follow(EXPRESSIONS, node)

    def execute(self, block: Sequence[ast.stmt]) -> None:
        """Follow statements. Raises PathEnds if no path gets past the last one."""
        for node in block:
            self._follow(STATEMENTS, node)

    def execute_module(self, module: Module) -> None:
        """Follow a module's body, going on after a statement that fails.

        A statement that fails here may pass in production.
        """
        assert module.file
        self.frames.append(CallFrame(self.state.merge_point()))
        around = self.forks, self.repeating_since, self.is_unordered, self.handlers
        self.forks, self.repeating_since, self.is_unordered, self.handlers = 0, 0, False, []
        is_refusal, self.is_refusal = self.is_refusal, None
        try:
            with self.inside(module.scope):
                for node in module.file.tree.body:
                    self.isolate(partial(self.execute, [node]), str(CodePlace(module.file, node)))
        finally:
            self.forks, self.repeating_since, self.is_unordered, self.handlers = around
            self.is_refusal = is_refusal
            self.frames.pop()

    @contextmanager
    def inside(self, scope: NameScope, node: ast.AST | None = None) -> Iterator[None]:
        """Switch to another scope for the length of a `with` block."""
        outer = self.scope, self._node
        self.scope, self._node = scope, node or self._node
        try:
            yield
        finally:
            self.scope, self._node = outer

    @contextmanager
    def conditionally(self) -> Iterator[None]:
        """Mark the code followed in a `with` block as reached by only some runs."""
        self.forks += 1
        try:
            yield
        finally:
            self.forks -= 1

    def fork(self, branches: Sequence[Callable[[], Any]], reason: Any) -> Any:
        """Follow each branch from the same state, and join their results and effects."""
        if len(branches) == 1:
            return branches[0]()
        self.spend(_STEPS_PER_JOIN * len(branches))
        merge_point, results = self.state.merge_point(), []
        self.frame.reasons.append(reason)
        for branch in branches:
            self.state.rewind(merge_point)
            with suppress(PathEnds), self.conditionally():
                results.append(branch())
                self.state.arrive(merge_point)
        self.state.merge(merge_point, partial(join, reason=reason))
        return join(results, reason)

    def guarded(self, action: Callable[..., Any], *args: Any, operands: Sequence[Any]) -> Any:
        """Return `action(*args)`, or an unknown made from `operands` if they do not suit it."""
        try:
            return action(*args)
        except _OPERAND_ERRORS:
            return unknown(*operands)

    def lookup(self, name: str) -> Any:
        """Return the value of a variable."""
        if holder := self.scope.defining_scope(name):
            return holder.variables[name]
        if hasattr(builtins, name):
            return External(f"builtins.{name}")
        star_imports = self.scope.module.star_imports
        if "typing" in star_imports and name in typing.__all__:
            return External(f"typing.{name}")
        others = [each for each in star_imports if each != "typing"]
        known = (each for each in others if self.library.function(f"{each}.{name}"))
        return self.external(f"{next(known, others[-1])}.{name}") if others else Unknown()

    def external(self, name: str) -> Any:
        """Return the value of a dotted name from another package."""
        constant = self.library.constant(name)
        return constant(self) if constant else External(name)

    def assign_name(self, name: str, value: Any) -> None:
        """Set a variable, honouring `global` and `nonlocal`."""
        self.state.write(self.scope.outer_names.get(name, self.scope).variables, name, value)

    def assign(self, target: ast.expr, value: Any) -> None:
        """Follow `target = value`."""
        if isinstance(target, ast.Name):
            self.assign_name(target.id, value)
        elif isinstance(target, ast.Attribute):
            owner = as_value(self.evaluate(target.value))
            self.guarded(owner.set_attribute, self, target.attr, value, operands=())
        elif isinstance(target, ast.Subscript):
            owner, key = as_value(self.evaluate(target.value)), self.evaluate(target.slice)
            try:
                owner.set_item(self, key, value)
            except _OPERAND_ERRORS:
                owner.escape(self)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, unknown(value))
        elif isinstance(target, ast.Tuple | ast.List):
            lists = [self.elements(each) for each in options_of(value) if each is not None]
            rows = [_unpacked(target.elts, each.values) for each in lists if each.is_exact]
            rows = [row for row in rows if len(row) == len(target.elts)]
            for position, each in enumerate(target.elts):
                found = [row[position] for row in rows]
                self.assign(each, join(found, value) if found else unknown(value))

    def attribute(self, owner: Any, name: str) -> Any:
        """Return the value of `owner.name`."""
        if not isinstance(owner, Value):
            return UnresolvedAttribute(owner, name)
        return self.guarded(owner.attribute, self, name, operands=(owner,))

    def item(self, owner: Any, key: Any) -> Any:
        """Return the value of `owner[key]`."""
        if isinstance(owner, str):
            index = key.known if isinstance(key, Slice) else key
            return self.guarded(owner.__getitem__, index, operands=(key,))
        return self.guarded(as_value(owner).item, self, key, operands=(owner, key))

    def call(self, callee: Any, arguments: Arguments) -> Any:
        """Return the value of `callee(...)`."""
        return self.guarded(as_value(callee).call, self, arguments, operands=arguments.values)

    def call_method(self, owner: Any, name: str, arguments: Arguments) -> Any:
        """Return the value of `owner.name(...)`."""
        operands = (owner, *arguments.values)
        if isinstance(owner, str):
            return self.guarded(text_method, self, owner, name, arguments, operands=operands)
        if not isinstance(owner, Value):
            return unknown(*operands)
        if not isinstance(owner, Either) and not (isinstance(owner, Seq) and name == "values"):
            found = self.attribute(owner, name)
            if not (
                isinstance(found, UnresolvedAttribute)
                and found.owner is owner
                and found.name == name
            ):
                return self.call(found, arguments)
        return self.guarded(owner.method, self, name, arguments, operands=operands)

    def library_method(self, kind: str, owner: Any, name: str, arguments: Arguments) -> Any:
        """Call a method that `LIBRARY` has for a "list", a "frame" or any "object"."""
        method = self.library.methods.get(f"{kind}.{name}")
        return method(self, owner, arguments) if method else unknown(owner, *arguments.values)

    def call_function(self, function: Function, arguments: Arguments) -> Any:
        """Follow a call of one of the project's functions, and return its joined results."""
        depth = sum(
            each.function is not None and each.function.node is function.node
            for each in self.frames
        )
        if depth > 1 or len(self.frames) > MAX_CALL_DEPTH:
            return Unknown().call(self, arguments)
        outer = function.scope
        around = outer.parent if outer.is_class_body else outer
        scope = NameScope(
            outer.module, around, self._parameters(function, arguments), owner=outer.owner
        )
        frame = CallFrame(self.state.merge_point(), function)
        self.frames.append(frame)
        try:
            with self.inside(scope, function.node), suppress(PathEnds):
                if isinstance(function.node, ast.Lambda):
                    self.follow_return(self.evaluate(function.node.body))
                self.execute(function.node.body)
                self.follow_return(None)
        finally:
            self.frames.pop()
        self.state.merge(frame.returned, join)
        if frame.yielded:
            return join(frame.yielded)
        is_choice = len(frame.results) > 1 and all(map(is_constant, frame.results))
        return join(frame.results, unknown(*frame.reasons) if is_choice else None)

    def follow_return(self, result: Any) -> NoReturn:
        """Record the result of a `return`, and end the current path."""
        if self.is_refusal and self.depth == 1 and self.is_refusal(result):
            raise PathEnds
        self.frame.results.append(result)
        self.state.arrive(self.frame.returned)
        raise PathEnds

    def fail(self) -> NoReturn:
        """End the current path with an exception, which the `try`s around it may catch."""
        self.failures += 1
        raise PathEnds

    def fault_if(self, is_certain: bool) -> None:
        """Report that the current node raises, if the values that it has are the real ones."""
        if is_certain and self.is_refusal and self.on_fault:
            self.on_fault(self._node)

    def elements(self, value: Any) -> Items:
        """Return the items that a loop over a value yields."""
        if isinstance(value, str):
            return Items(tuple(value))
        return as_value(value).elements(self)

    def contains(self, container: Any, member: Any) -> Any:
        """Return the value of `member in container`."""
        if isinstance(container, str) and isinstance(member, str):
            return member in container
        return as_value(container).contains(self, member)

    def equals(self, left: Any, right: Any) -> Any:
        """Return the value of `left == right`."""
        left, right = unwrap_enum(left), unwrap_enum(right)
        if isinstance(left, Value):
            return left.compared(self, right)
        return right.compared(self, left) if isinstance(right, Value) else left == right

    def truth(self, value: Any) -> bool | None:
        """Whether a value counts as true; None if that is not known."""
        return value.truth(self) if isinstance(value, Value) else bool(value)

    def is_none(self, value: Any) -> bool | None:
        """Whether a value is None; None if that is not known."""
        return value.is_none(self) if isinstance(value, Value) else value is None

    def escape(self, *values: Any) -> None:
        """Forget what code that is not followed could change in the values."""
        for value in values:
            as_value(value).escape(self)

    def _follow(self, table: dict[type, Callable[[Interpreter, Any], Any]], node: ast.AST) -> Any:
        self.spend(1)
        if not (action := table.get(type(node))):
            return Unknown()
        outer, self._node = self._node, node
        try:
            return action(self, node)
        finally:
            self._node = outer

    def _parameters(self, function: Function, arguments: Arguments) -> dict[str, Any]:
        written = function.node.args
        positional_values = [function.receiver] * (function.receiver is not ABSENT) + [
            *arguments.positional
        ]
        names = [each.arg for each in (*written.posonlyargs, *written.args)]
        variables, named = dict(zip(names, positional_values, strict=False)), dict(arguments.named)
        for name in (*names[len(positional_values) :], *(each.arg for each in written.kwonlyargs)):
            if name in named or not arguments.spread:
                variables[name] = named.pop(name, function.defaults.get(name, Unknown()))
            else:
                lookup = Arguments([name, function.defaults.get(name)])
                variables[name] = self.call_method(arguments.spread[-1], "get", lookup)
        rest = arguments.spread[-1] if arguments.spread else ABSENT
        if written.vararg:
            more = Items(
                (*positional_values[len(names) :], *arguments.spread), not arguments.spread
            )
            variables[written.vararg.arg] = Seq(self, more, "tuple")
        if written.kwarg:
            variables[written.kwarg.arg] = DictValue(self, DictEntries(named, rest))
        return variables
