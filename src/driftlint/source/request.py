"""The values of a request's fields inside a handler."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from driftlint.core.model import ValueSet
from driftlint.core.places import Part, Site
from driftlint.core.serving import Handling
from driftlint.core.source import in_file
from driftlint.source.python.conditions import BranchTest
from driftlint.source.python.containers import (
    DictValue,
    FillValue,
    Seq,
    Slice,
    entries_of,
    unwrap_enum,
)
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.objects import short_name
from driftlint.source.python.operators import RECASING, is_subset, select
from driftlint.source.python.values import (
    ABSENT,
    Arguments,
    Items,
    Unknown,
    UnresolvedAttribute,
    Value,
    is_constant,
    is_null,
    join,
    unknown,
)
from driftlint.source.trace import InferredField, trace_of

# These give the same values back, as a column, an array or one of its elements.
_VIEWS = frozenset(("value", "values", "str", "iloc", "loc", "at", "iat", "cat", "codes", "T"))
_CONVERSIONS = frozenset(
    (
        *("item", "tolist", "to_list", "to_numpy", "reshape", "ravel", "flatten", "squeeze"),
        *("copy", "to_dict", "dict", "to_frame", "unique", "reset_index", "decode"),
    )
)
_CAST_TYPES = {"int": "integer", "float": "number", "str": "string", "bool": "boolean"}


def whole_part(run: Interpreter, part: Part, media: str | None = None) -> RequestValue:
    """Return the value of the whole body, query or headers, and record its media type."""
    trace = trace_of(run)
    if media:
        trace.media[media] = None
    read = trace.roots.setdefault(part, InferredField(trace.place))
    return RequestValue(Site(trace.operation, part), read=read)


def enforce(run: Interpreter, tests: Sequence[MembershipTest]) -> None:
    """Record that the handler refuses a request which fails these tests."""
    for test in tests:
        trace_of(run).enforced.add(test.sent.site)
        is_plain = test.sent.handling is Handling.UNCHANGED and test.allowed.constants
        # For an optional field, a condition around the test is taken to be that it is there.
        read = test.sent.read
        if read and is_plain and (run.forks <= read.forks or not read.needs_presence):
            read.choices = test.allowed


@dataclass(frozen=True, eq=False)
class MembershipTest:
    """The test that a field's value is among those of a list."""

    sent: RequestValue
    allowed: Seq


@dataclass(frozen=True, eq=False)
class RequestValue(Value):
    """A request field's value, or a data frame's column of such values."""

    site: Site
    name: str = ""  # in the code; it differs from the site's if there is an alias
    type: str | None = None
    handling: Handling = Handling.UNCHANGED
    is_cast: bool = False
    read: InferredField | None = None  # if no schema declares it
    array: Site | None = None  # the array that it is an item of
    lookup: ValueSet | None = None  # the keys of the side file that has encoded it
    fills: tuple[Any, ...] = ()  # the constants that have been put in place of a null

    @property
    def is_scalar(self) -> bool:
        """Whether it is below the root, as a join must keep a whole body apart from a fallback."""
        return bool(self.site.path)

    @property
    def is_whole(self) -> bool:
        """Whether it may be an object or an array."""
        return self.type in (None, "object") and self.handling is Handling.UNCHANGED

    def handled(self, handling: Handling) -> RequestValue:
        """Return a copy whose handling is at least the given level."""
        return replace(self, handling=max(self.handling, handling))

    def filled(self, *values: Any) -> RequestValue:
        """Return a copy whose nulls are replaced, remembering the constants among the values."""
        tables = (each.entries.members.values() for each in values if isinstance(each, DictValue))
        constants = filter(is_constant, chain(values, *tables))
        return replace(self, fills=(*self.fills, *constants))

    def cast(self, run: Interpreter, to: Any) -> Any:
        """Return the value after `int(...)`, `.astype(...)` or a similar conversion."""
        name = to if isinstance(to, str) else short_name(to)
        kind = next((_CAST_TYPES[key] for key in _CAST_TYPES if name.lower().startswith(key)), None)
        if kind is None or kind == self.type:
            return replace(self, is_cast=self.is_cast or name.lower().startswith("categor"))
        trace_of(run).null_tested.add(self.site)
        if self.read and self.site.path and kind in ("integer", "number") and not self.is_cast:
            self.read.type = kind if self.read.type in (None, kind) else "number"
            # A type that is given by name is numpy's, which turns None into NaN.
            if self.read.default is ABSENT and not isinstance(to, str):
                self.read.raises_if_absent |= _is_unconditional(run)
        loses = (self.type, kind) == ("number", "integer") or kind == "boolean"
        cast = replace(self, type=kind, is_cast=True)
        return cast.handled(Handling.CHANGED) if loses else cast

    def member(self, run: Interpreter, key: Any, *, raises_if_absent: bool = False) -> Any:
        """Return a property of an object that no schema describes, and record the read."""
        if not isinstance(key := unwrap_enum(key), str) or not self.is_whole:
            return unknown(self, key)
        trace, site = trace_of(run), self.site.child(key)
        written = self.read.written if self.read else {}
        if key in written:
            return Unknown() if written[key] is ABSENT else written[key]
        if site in trace.omitted and "" not in written:
            trace.has_raised |= raises_if_absent
            return run.fail() if raises_if_absent else None
        new = InferredField(run.place, self.site, run.forks)
        read = self.read and self.read.members.setdefault(str(key), new)
        if read:
            trace.fields[site] = read
            read.raises_if_absent |= raises_if_absent and _is_unconditional(run)
            if site in trace.required:
                read.is_settled, read.is_required = True, trace.required[site]
        found = RequestValue(site, key, read=read)
        return found.handled(Handling.CHANGED) if "" in written else found

    def attribute(self, run: Interpreter, name: str) -> Any:
        is_own_method = name == "values" and self.is_whole and not self.site.path
        return self if name in _VIEWS and not is_own_method else UnresolvedAttribute(self, name)

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name == "update" and self.read and self.is_whole:
            self._update(run, arguments)
            return None
        result = self._result(run, name, arguments)
        if arguments.named.get("inplace"):  # of a column, whose frame still holds this value
            handling = result.handling if isinstance(result, RequestValue) else Handling.CHANGED
            trace_of(run).changed_in_place[self.site] = handling
        return result

    def _result(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        first = arguments.get(0)
        if name in _CONVERSIONS:
            return self
        if name in RECASING or name == "replace":
            return replace(
                self.handled(Handling.NORMALISED), type="string" if name in RECASING else self.type
            )
        if name == "astype":
            return self.cast(run, arguments.get(0, "dtype"))
        if name in ("get", "pop", "getlist", "setdefault"):
            return self._get(run, name, arguments)
        if name in ("map", "apply"):
            return self._mapped(run, first)
        if name == "isin":
            return run.contains(first, self)
        if name == "keys":
            return RequestKeys(self)
        if name == "items" and self.is_whole:
            pair = Seq(run, Items((key := AnyKey(self), AnyValue(key))), "tuple")
            return Seq(run, Items((pair,), is_exact=False))
        if name in ("fillna", "isna", "isnull", "notna", "notnull", "dropna"):
            if not (name == "fillna" and type(first) is float and is_null(first)):
                trace_of(run).null_tested.add(self.site)
            if name == "fillna":
                return self.filled(arguments.get(0, "value"))
            return self if name == "dropna" else unknown(self)
        return unknown(self, *arguments.values)

    def item(self, run: Interpreter, key: Any) -> Any:
        if isinstance(unwrap_enum(key), str):
            return self.member(run, key, raises_if_absent=True)
        if self.type == "string" and isinstance(key, Slice):
            return self.handled(Handling.CHANGED)
        return self if key == 0 and not self.is_whole else unknown(self, key)

    def set_item(self, run: Interpreter, key: Any, value: Any) -> None:
        if not self.read:
            return
        if isinstance(key := unwrap_enum(key), str):
            run.state.write(self.read.written, key, value)
        else:
            run.state.write(self.read.written, "", unknown(self, key, value))

    def elements(self, run: Interpreter) -> Items:
        if not self.is_whole:
            return Items((self,), is_exact=False)
        if not self.read or self.read.members or trace_of(run).lacks_member(self.site):
            return Items((AnyKey(self) if self.read else unknown(self),), is_exact=False)
        self.read.item = self.read.item or InferredField(run.place)
        item = RequestValue(self.site.item(), read=self.read.item, array=self.site)
        return Items((item,), False, trace_of(run).lacks_inside(item.site))

    def as_keys(self, kind: str) -> RequestKeys | None:
        """Return the value of `set(self)`, or None for another kind or a likely array."""
        is_object = self.read and (self.read.members or self.array or not self.site.path)
        return RequestKeys(self) if kind == "set" and self.is_whole and is_object else None

    def contains(self, run: Interpreter, member: Any) -> Any:
        if not (self.read and self.is_whole and isinstance(unwrap_enum(member), str)):
            return unknown(self, member)
        if unwrap_enum(member) in self.read.written:
            return BranchTest(())
        if (found := self.member(run, member)) is None:
            return False
        found.read.is_tested = True
        return trace_of(run).lacks_inside(found.site) or BranchTest((found.site,))

    def escape(self, run: Interpreter) -> None:
        trace_of(run).checked_unseen.add(self.site)

    def compared(self, run: Interpreter, other: Any) -> Any:
        if not is_constant(other) or self.handling > Handling.NORMALISED:
            return unknown(self, other)
        return EqualityTest(self, other)

    def among(self, run: Interpreter, allowed: Seq) -> Any:
        """Return the value of `self in allowed`."""
        trace_of(run).checked.add(self.site)
        if allowed.constants and None in allowed.constants:
            self.is_none(run)
            return unknown(self)
        return BranchTest((self,), if_true=(MembershipTest(self, allowed),))

    def select_from(self, run: Interpreter, table: Mapping[Any, Any], default: Any) -> Any:
        """Return the result of using this value as the key into a dict or a list."""
        values = [*table.values(), *([] if default is ABSENT else [default])]
        if isinstance(default, RequestValue) and default.site == self.site:
            return self.handled(max(default.handling, Handling.NORMALISED))
        is_code = all(isinstance(each, int | float) for each in table.values())
        if is_code and (coded := self.encoded_by(run, [*table], refuses_others=default is ABSENT)):
            return coded
        # Which constant it gets is not known, so only the names of files are worth keeping.
        is_opaque = all(is_constant(v) and not re.search(r"\.[a-z]\w+$", str(v)) for v in values)
        return unknown(self, *values) if is_opaque else join(values, self)

    def encoded_by(self, run: Interpreter, names: Sequence[Any], *, refuses_others: bool) -> Any:
        """Return the value encoded by names from one side file, or None if they are not from one.

        It is also None if the value is encoded already.
        """
        sources = {getattr(name, "source", None) for name in names}
        if len(sources) != 1 or not (source := sources.pop()) or self.lookup:
            return None
        trace_of(run).null_tested.add(self.site)
        known = ValueSet(tuple(map(str, names)), at=in_file(source), refuses_others=refuses_others)
        return replace(self, lookup=known)

    def truth(self, run: Interpreter) -> None:
        self.is_none(run)

    def is_none(self, run: Interpreter) -> bool | None:
        trace_of(run).null_tested.add(self.site)
        if self.read:
            self.read.is_tested = True
        return False if trace_of(run).lacks_inside(self.site) else None

    def joined(self, other: Any) -> Any:
        if isinstance(other, RequestValue) and other.site == self.site:
            one = self if self.lookup or not other.lookup else other
            is_mixed = (self.lookup is None) != (other.lookup is None)
            worst = max(self.handling, other.handling, Handling.CHANGED * is_mixed)
            kind = self.type if self.type == other.type else self.type or other.type
            return replace(
                one, handling=Handling(worst), type=kind, is_cast=self.is_cast or other.is_cast
            )
        if is_constant(other := unwrap_enum(other)) or other == FillValue():
            if self.lookup:
                return replace(self, lookup=replace(self.lookup, refuses_others=False))
            return self if is_null(other) else self.handled(Handling.NORMALISED)
        is_placeholder = isinstance(other, DictValue) and not other.entries.members
        return self if is_placeholder and self.is_whole else ABSENT

    def parts(self) -> Iterable[Any]:
        return (self.site,)

    def _get(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        key, default = arguments.get(0, "key"), arguments.get(1, "default")
        found = self.member(run, key, raises_if_absent=name == "pop" and len(arguments.values) == 1)
        if found is None:
            if name == "setdefault":
                self.set_item(run, key, default)
            return Seq(run, Items()) if name == "getlist" else default
        if not isinstance(found, RequestValue):
            return found
        if found.read and (default is not None or name == "setdefault"):
            found.read.is_tested = True
            found.read.default = default
        if name == "getlist":
            return Seq(run, found.elements(run))
        return found.cast(run, arguments.named["type"]) if "type" in arguments.named else found

    def _update(self, run: Interpreter, arguments: Arguments) -> None:
        for more in (*arguments.positional, *arguments.spread):
            entries = entries_of(run, more)
            for key, value in entries.members.items():
                self.set_item(run, key, value)
            if entries.rest is not ABSENT:
                self.set_item(run, Unknown(), entries.rest)
        for key, value in arguments.named.items():
            self.set_item(run, key, value)

    def _mapped(self, run: Interpreter, mapping: Any) -> Any:
        if isinstance(mapping, DictValue):
            return mapping.find(run, self, None)
        return run.call(mapping, Arguments([self]))


@dataclass(frozen=True, eq=False)
class RequestKeys(Value):
    """The keys of an object that no schema describes."""

    owner: RequestValue

    def contains(self, run: Interpreter, member: Any) -> Any:
        return self.owner.contains(run, member)

    def as_keys(self, kind: str) -> RequestKeys:
        """Return the keys unchanged, as the value of `set(self)` or `list(self)`."""
        return self

    def elements(self, run: Interpreter) -> Items:
        return Items((AnyKey(self.owner),), is_exact=False)

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name == "issuperset":
            return is_subset(run, arguments.get(0), self)
        return unknown(self, *arguments.values)

    def operated(self, run: Interpreter, kind: type, left: Any, right: Any) -> Any:
        """Return the value of `names - self` or `names & self`, and ABSENT for other operations."""
        names = left if right is self else right
        if not isinstance(names, Seq) or kind not in (ast.Sub, ast.BitAnd):
            return ABSENT
        if kind is ast.Sub and left is self:
            return Seq(run, self.elements(run), "set")
        return select(run, names, self, is_inside=kind is ast.BitAnd)

    def parts(self) -> Iterable[Any]:
        return (self.owner,)


@dataclass(frozen=True, eq=False)
class AnyKey(Value):
    """Each key in turn, in a loop over an object that no schema describes."""

    owner: RequestValue
    is_scalar = True

    def among(self, run: Interpreter, allowed: Seq) -> Any:
        """Return the value of `self in allowed`, which no absent key has a part in."""
        return BranchTest((self.owner,))

    def rest_for(self, value: Any) -> Any:
        """Return the source of a dict's entries after the value is written under each key."""
        values = value.items.values if isinstance(value, Seq) else (value,)
        return self.owner if values == (AnyValue(self),) else unknown(self, value)

    def parts(self) -> Iterable[Any]:
        return (self.owner,)


@dataclass(frozen=True)
class AnyValue(Value):
    """The value that goes with an `AnyKey`."""

    key: AnyKey
    is_scalar = True

    def parts(self) -> Iterable[Any]:
        return (self.key,)


@dataclass(frozen=True, eq=False)
class EqualityTest(Value):
    """The value of `field == constant`, which is also what a dummy column holds."""

    sent: RequestValue
    value: Any
    is_strict: bool = False  # a value that has no such column raises
    is_scalar = True

    def attribute(self, run: Interpreter, name: str) -> Any:
        return self if name in _VIEWS else UnresolvedAttribute(self, name)

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        return self if name in ("astype", "fillna", *_CONVERSIONS) else unknown(self)

    def cast(self, run: Interpreter, to: Any) -> Any:
        """Return the test unchanged, as the value of `int(self)` or a similar conversion."""
        return self

    def truth(self, run: Interpreter) -> None:
        trace_of(run).special_cases.setdefault(self.sent.site, []).append(self.value)

    def choose(self, outcomes: Sequence[Any]) -> Any:
        """Return the test itself for `1 if self else 0`, and ABSENT for any other outcomes."""
        return self if list(outcomes) == [1, 0] else ABSENT

    def joined(self, other: Any) -> Any:
        is_same = isinstance(other, EqualityTest) and other.sent.site == self.sent.site
        return (
            self if other in (0, FillValue()) or (is_same and other.value == self.value) else ABSENT
        )

    def parts(self) -> Iterable[Any]:
        return (self.sent,)


def _is_unconditional(run: Interpreter) -> bool:
    """Whether an error here is certain to be met, and to fail the request."""
    ends = (handler.body[-1] for around in run.handlers for handler in around)
    returned = (each.value for each in ends if isinstance(each, ast.Return))
    # A response is built on the spot, while a plain value may be a helper's default.
    may_be_default = not all(isinstance(e, ast.Call | ast.Dict | ast.Tuple) for e in returned)
    return not (run.forks or run.is_caught or (may_be_default and run.depth > 1))
