"""The abstract values that code is evaluated on. Constants stand for themselves."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from driftlint.core.places import Clause, Site
from driftlint.source.project import WILDCARD, SourceFile

if TYPE_CHECKING:
    from driftlint.source.python.interpreter import Interpreter

MAX_OPTIONS = 64
MAX_TEXT = 10_000
ABSENT: Any = object()  # in place of an argument, a key or an attribute that is not there


class CodePlace(NamedTuple):
    """A syntax node together with its file."""

    file: SourceFile
    node: Any

    def __str__(self) -> str:
        return f"{self.file.name}:{self.node.lineno}"

    @property
    def clause(self) -> Clause:
        """The place as findings carry it: the file, and the offsets of the code in it."""
        return Clause(self.file.name, self.file.span(self.node))


class StoredText(str):
    """Text that was read from a model file or a side file."""

    source: str

    @classmethod
    def of(cls, text: str, source: str) -> StoredText:
        """Return the text, marked with the file that it came from."""
        stored = cls(text)
        stored.source = source
        return stored


@dataclass(frozen=True)
class Items:
    """The items of a list or a loop. If it is not exact, they are only samples."""

    values: tuple[Any, ...] = ()
    is_exact: bool = True
    has_one: bool = False  # though it is not exact, it is known to have an item
    filters: tuple[Any, ...] = ()  # the unknown tests that decide which of the values it has

    @property
    def is_nonempty(self) -> bool:
        """Whether it is certain to have an item."""
        return bool(self.values) and (self.is_exact or self.has_one)

    @property
    def are_all_met(self) -> bool:
        """Whether a loop is certain to meet each value. Of several samples, it may miss any."""
        return self.is_exact or (self.has_one and len(self.values) == 1)

    def __add__(self, other: Items) -> Items:
        is_exact, has_one = self.is_exact and other.is_exact, self.is_nonempty or other.is_nonempty
        return Items(self.values + other.values, is_exact, has_one, self.filters + other.filters)


@dataclass
class Arguments:
    """The arguments of one call.

    `spread` has the `*` and `**` arguments whose members are not known.
    """

    positional: Sequence[Any] = ()
    named: dict[str, Any] = field(default_factory=dict)
    spread: Sequence[Any] = ()
    place: CodePlace | None = None

    def get(self, position: int | None, *names: str, default: Any = None) -> Any:
        """Return the argument at a position, or else the one under the first of the names given."""
        if position is not None and position < len(self.positional):
            return self.positional[position]
        return next((self.named[name] for name in names if name in self.named), default)

    @property
    def values(self) -> list[Any]:
        """The positional, named and spread arguments in one list."""
        return [*self.positional, *self.named.values(), *self.spread]


class Value:
    """The base of every abstract value that is not a constant.

    By default, every operation on it has an unknown result.
    """

    @property
    def is_scalar(self) -> bool:
        """Whether a join with other scalars may collapse to one `Unknown`."""
        return False

    def attribute(self, run: Interpreter, name: str) -> Any:
        """Return the value of `self.name`."""
        return UnresolvedAttribute(self, name)

    def set_attribute(self, run: Interpreter, name: str, value: Any) -> None:
        """Follow `self.name = value`."""

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        """Return the value of `self.name(...)`."""
        return unknown(self, *arguments.values)

    def call(self, run: Interpreter, arguments: Arguments) -> Any:
        """Return the value of `self(...)`."""
        return unknown(self, *arguments.values)

    def item(self, run: Interpreter, key: Any) -> Any:
        """Return the value of `self[key]`."""
        return unknown(self, key)

    def set_item(self, run: Interpreter, key: Any, value: Any) -> None:
        """Follow `self[key] = value`, or `del self[key]` if the value is ABSENT."""

    def elements(self, run: Interpreter) -> Items:
        """Return the items that a loop over it yields."""
        return Items((unknown(self),), is_exact=False)

    def contains(self, run: Interpreter, member: Any) -> Any:
        """Return the value of `member in self`."""
        return unknown(self, member)

    def compared(self, run: Interpreter, other: Any) -> Any:
        """Return the value of `self == other`."""
        return unknown(self, other)

    def truth(self, run: Interpreter) -> bool | None:
        """Whether it counts as true; None if that is not known."""
        return None

    def is_none(self, run: Interpreter) -> bool | None:
        """Whether it is None; None if that is not known."""
        return False if self.truth(run) is not None else None

    def joined(self, other: Any) -> Any:
        """Return one value that covers both this and the other, or ABSENT if there is none."""
        return ABSENT

    def escape(self, run: Interpreter) -> None:
        """Forget what code that is not followed could change in it."""

    def parts(self) -> Iterable[Any]:
        """Return the values and sites that it is derived from."""
        return ()


@dataclass(frozen=True)
class Unknown(Value):
    """A value of which only the request fields that went into it are known."""

    sites: frozenset[Site] = frozenset()
    is_scalar = True

    def call(self, run: Interpreter, arguments: Arguments) -> Any:
        run.escape(*arguments.values)
        return super().call(run, arguments)

    def parts(self) -> Iterable[Any]:
        return self.sites


@dataclass(frozen=True)
class UnresolvedAttribute(Value):
    """An attribute that its owner has no value for, but may implement as a method."""

    owner: Any
    name: str
    is_scalar = True

    def call(self, run: Interpreter, arguments: Arguments) -> Any:
        return run.call_method(self.owner, self.name, arguments)

    def parts(self) -> Iterable[Any]:
        return (self.owner,)


@dataclass(frozen=True, eq=False)
class Template(Value):
    """Text with pieces that are only known at run time, as an f-string makes it."""

    pieces: tuple[Any, ...]
    is_scalar = True

    @property
    def pattern(self) -> str:
        """The text, with a wildcard for each unknown piece."""
        return "".join(piece if isinstance(piece, str) else WILDCARD for piece in self.pieces)

    @property
    def prefix(self) -> str | None:
        """The fixed text, if it is followed by one unknown piece and nothing else."""
        return self.pattern[:-1] if self.pattern.find(WILDCARD) == len(self.pattern) - 1 else None

    def truth(self, run: Interpreter) -> bool | None:
        return any(isinstance(piece, str) for piece in self.pieces) or None

    def parts(self) -> Iterable[Any]:
        return self.pieces


@dataclass(frozen=True, eq=False)
class Either(Value):
    """One of several values. `sites` are the request fields that the choice rests on."""

    options: tuple[Any, ...]
    sites: frozenset[Site] = frozenset()

    def each(self, run: Interpreter, action: Any) -> Any:
        """Apply an action to each option and join the results, skipping None, which would raise."""
        options = [option for option in self.options if option is not None]
        return run.fork([lambda option=option: action(option) for option in options], self)

    def attribute(self, run: Interpreter, name: str) -> Any:
        return self.each(run, lambda option: run.attribute(option, name))

    def set_attribute(self, run: Interpreter, name: str, value: Any) -> None:
        self.each(run, lambda option: as_value(option).set_attribute(run, name, value))

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        return self.each(run, lambda option: run.call_method(option, name, arguments))

    def call(self, run: Interpreter, arguments: Arguments) -> Any:
        return self.each(run, lambda option: run.call(option, arguments))

    def item(self, run: Interpreter, key: Any) -> Any:
        return self.each(run, lambda option: run.item(option, key))

    def set_item(self, run: Interpreter, key: Any, value: Any) -> None:
        # Only one of them is in use, and whichever it is, it is written to.
        for option in self.options:
            as_value(option).set_item(run, key, value)

    def elements(self, run: Interpreter) -> Items:
        found = [run.elements(option) for option in self.options if option is not None]
        # An empty list is the placeholder for what is loaded later.
        return join_items([items for items in found if items.values] or found)

    def contains(self, run: Interpreter, member: Any) -> Any:
        return self.each(run, lambda option: run.contains(option, member))

    def compared(self, run: Interpreter, other: Any) -> Any:
        return join([run.equals(option, other) for option in self.options], self)

    def truth(self, run: Interpreter) -> bool | None:
        truths = {run.truth(option) for option in self.options}
        return truths.pop() if len(truths) == 1 else None

    def is_none(self, run: Interpreter) -> bool | None:
        answers = {run.is_none(option) for option in self.options}
        return answers.pop() if len(answers) == 1 else None

    def escape(self, run: Interpreter) -> None:
        run.escape(*self.options)

    def parts(self) -> Iterable[Any]:
        return (*self.options, *self.sites)


def is_constant(value: Any) -> bool:
    """Whether the value is None, a number, a truth value or text."""
    return value is None or isinstance(value, str | int | float)


def is_null(value: Any) -> bool:
    """Whether the value is None or NaN."""
    return value is None or (type(value) is float and math.isnan(value))


def as_value(value: Any) -> Value:
    """Return a `Value` as it is, and an `Unknown` in place of a constant."""
    return value if isinstance(value, Value) else Unknown()


def options_of(value: Any) -> tuple[Any, ...]:
    """Return the options of an `Either`, or else the value alone."""
    return value.options if isinstance(value, Either) else (value,)


def sites_in(*values: Any) -> frozenset[Site]:
    """Return the request fields that the values are derived from."""
    sites, seen, pending = set(), set(), list(values)
    while pending:
        value = pending.pop()
        if isinstance(value, Site):
            sites.add(value)
        elif isinstance(value, Value) and id(value) not in seen:
            seen.add(id(value))
            pending += value.parts()
    return frozenset(sites)


def unknown(*values: Any) -> Unknown:
    """Return an unknown value that is derived from the same request fields as these values."""
    return Unknown(sites_in(*values))


def text_of(pieces: Iterable[Any]) -> Any:
    """Concatenate the pieces into a string, or into a `Template` if some are not known."""
    flat = [p for each in pieces for p in (each.pieces if isinstance(each, Template) else [each])]
    flat = [str(piece) if is_constant(piece) else piece for piece in flat]
    if len(flat) > MAX_OPTIONS * 4 or sum(len(p) for p in flat if isinstance(p, str)) > MAX_TEXT:
        return unknown(*flat)
    flat = [piece for piece in flat if piece != ""]
    return "".join(flat) if all(isinstance(p, str) for p in flat) else Template(tuple(flat))


def join(values: Sequence[Any], reason: Any = None) -> Any:
    """Return one value that stands for any of these. `reason` decides among them."""
    if not values:
        return unknown(reason)
    if isinstance(values[0], Items):
        return join_items(values, reason)
    if hasattr(values[0], "join_all"):
        return values[0].join_all(values, reason)
    options: list[Any] = []
    for value in (option for each in values for option in options_of(each)):
        _add_option(options, value)
        if len(options) > MAX_OPTIONS:
            return unknown(*values, reason)
    if len(options) == 1:
        return options[0]
    if hasattr(reason, "choose") and (chosen := reason.choose(values)) is not ABSENT:
        return chosen
    sites = sites_in(reason).union(*(each.sites for each in values if isinstance(each, Either)))
    missing = [getattr(each, "is_missing", None) for each in options]
    if not sites and {True, False} <= set(missing):
        # The code tries one place after another, and one has the file.
        return join(
            [each for each, is_missing in zip(options, missing, strict=True) if not is_missing]
        )
    if all(is_constant(each) or each.is_scalar for each in options) and not all(
        is_constant(each) or isinstance(each, Template) for each in options
    ):
        return Unknown(sites | sites_in(*options))
    return Either(tuple(options), sites)


def join_items(lists: Sequence[Items], reason: Any = None) -> Items:
    """Join lists of equal length by position, or else pool their items as samples."""
    if not lists:
        return Items((Unknown(),), is_exact=False)
    has_one = all(each.is_nonempty for each in lists)
    if len({len(each.values) for each in lists}) == 1:
        columns = zip(*(each.values for each in lists), strict=True)
        values = tuple(c[0] if all(v is c[0] for v in c) else join(c, reason) for c in columns)
        return Items(values, all(each.is_exact for each in lists), has_one)
    samples = {id(value): value for each in lists for value in each.values}
    return Items(tuple(samples.values()), False, has_one)


def literal_place(value: Any) -> CodePlace | None:
    """Return where a list is written as a literal, if it still has that many items."""
    place: CodePlace | None = getattr(value, "place", None)
    if place and isinstance(place.node, ast.List | ast.Tuple | ast.Set):
        is_spread = any(isinstance(each, ast.Starred) for each in place.node.elts)
        if not is_spread and len(place.node.elts) == len(value.items.values):
            return place
    return None


def _add_option(options: list[Any], value: Any) -> None:
    for position, option in enumerate(options):
        if option is value or (type(option) is type(value) and option == value):
            return
        for one, other in ((option, value), (value, option)):
            if isinstance(one, Value) and (both := one.joined(other)) is not ABSENT:
                del options[position]
                _add_option(options, both)
                return
    options.append(value)
