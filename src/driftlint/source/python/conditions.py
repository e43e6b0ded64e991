"""Truth values that are not known, and the items that such values select."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from driftlint.source.python.values import Items, Value, unknown

if TYPE_CHECKING:
    from driftlint.source.python.interpreter import Interpreter


@dataclass(frozen=True, eq=False)
class BranchTest(Value):
    """An unknown truth value, with the tests that have passed if it is true, and if it is false."""

    subjects: tuple[Any, ...]
    if_true: tuple[Any, ...] = ()
    if_false: tuple[Any, ...] = ()
    is_scalar = True

    def parts(self) -> Iterable[Any]:
        return self.subjects


def negated(run: Interpreter, value: Any) -> Any:
    """Return the value of `not value`."""
    if (truth := run.truth(value)) is not None:
        return not truth
    return BranchTest((value,), getattr(value, "if_false", ()), getattr(value, "if_true", ()))


def filtered(run: Interpreter, items: Items, tests: Sequence[Any]) -> Items:
    """Return the items that may pass their tests, of which there is one for each."""
    kept = Items()
    for value, test in zip(items.values, tests, strict=True):
        if (truth := run.truth(test)) is None:
            kept += Items((value,), is_exact=False, filters=(test,))
        elif truth:
            kept += Items((value,), is_exact=items.is_exact)
    return kept + Items((), items.is_exact)


@dataclass(frozen=True, eq=False)
class Length(Value):
    """The length of a list or a dict, of which at most is known whether it is zero."""

    of: Value
    is_scalar = True

    def truth(self, run: Interpreter) -> bool | None:
        return run.truth(self.of)

    def compared(self, run: Interpreter, other: Any) -> Any:
        return negated(run, self.of) if other == 0 else unknown(self, other)

    def parts(self) -> Iterable[Any]:
        return (self.of,)
