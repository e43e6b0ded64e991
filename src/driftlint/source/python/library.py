"""The table of what other packages' functions, constants and base classes do."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from driftlint.source.python.objects import Class, Instance, short_name
from driftlint.source.python.values import Arguments

if TYPE_CHECKING:
    from driftlint.source.python.interpreter import Interpreter

Behaviour = Callable[["Interpreter", Arguments], Any]
MethodBehaviour = Callable[["Interpreter", Any, Arguments], Any]
T = TypeVar("T")


class Library:
    """Names are `package.name`, whichever of the package's modules exports them."""

    def __init__(self) -> None:
        self.functions: dict[str, Behaviour] = {}
        self.constants: dict[str, Callable[[Interpreter], Any]] = {}
        self.methods: dict[str, MethodBehaviour] = {}  # as "list.reshape" or "object.load_model"
        self.on_other_call: Callable[[Interpreter, str, Arguments], None] = lambda *_: None
        self.bases: dict[str, type[Instance]] = {}  # by a base class's or a decorator's name

    @cached_property
    def packages(self) -> set[str]:
        """The packages that it knows, which no folder of the project hides."""
        return {name.partition(".")[0] for name in (*self.functions, *self.constants)}

    def function(self, name: str) -> Behaviour | None:
        """What calling a dotted name does, if that is known."""
        return _find(self.functions, name)

    def constant(self, name: str) -> Callable[[Interpreter], Any] | None:
        """What gives a dotted name's value, if that is known."""
        return _find(self.constants, name)

    def instance_type(self, cls: Class) -> type[Instance]:
        """What stands for the objects of a class."""
        marks = (*cls.foreign_bases, *(each for c in cls.lineage for each in c.decorators))
        return next(filter(None, (self.bases.get(short_name(m)) for m in marks)), Instance)


LIBRARY = Library()


def register(table: dict[str, Any], *names: str) -> Callable[[T], T]:
    """A decorator that enters something in one of the library's tables."""

    def enter(value: T) -> T:
        table.update(dict.fromkeys(names, value))
        return value

    return enter


def function(*names: str) -> Callable[[Behaviour], Behaviour]:
    """A decorator for what calling these names does."""
    return register(LIBRARY.functions, *names)


def _find(table: dict[str, T], name: str) -> T | None:
    parts = name.split(".")
    for key in (name, ".".join(parts[-2:]), ".".join((parts[0], *parts[-2:])), f"*.{parts[-1]}"):
        if key in table:
            return table[key]
    is_class_member = len(parts) > 2 and parts[-2][:1].isupper()
    return None if is_class_member or "random" in parts else table.get(f"{parts[0]}.{parts[-1]}")
