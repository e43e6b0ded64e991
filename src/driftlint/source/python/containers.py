"""Abstract lists, tuples, sets and dicts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from driftlint.source.python.conditions import negated
from driftlint.source.python.state import PathEnds
from driftlint.source.python.values import (
    ABSENT,
    Arguments,
    Either,
    Items,
    StoredText,
    Template,
    Unknown,
    Value,
    as_value,
    is_constant,
    is_null,
    join,
    options_of,
    unknown,
)

if TYPE_CHECKING:
    from driftlint.source.python.interpreter import Interpreter

MAX_ITEMS = 20_000


@dataclass(frozen=True)
class Slice(Value):
    """The value of `start:stop:step` in a subscript."""

    bounds: tuple[Any, Any, Any]

    @property
    def known(self) -> slice | None:
        """The equivalent built-in slice, or None unless the bounds are constants."""
        is_known = all(each is None or type(each) is int for each in self.bounds)
        return slice(*self.bounds) if is_known else None


@dataclass(frozen=True)
class FillValue(Value):
    """A default that stands in for a column which a model's file names and the row lacks."""

    is_scalar = True


class Seq(Value):
    """A list, a tuple or a set."""

    def __init__(self, run: Interpreter, items: Items, kind: str = "list") -> None:
        self.kind = kind
        self.place = run.place
        self._created_at = run.steps
        self._slots: dict[str, Items] = {}
        self.store(run, items)

    @property
    def items(self) -> Items:
        """The content on the path that is being followed."""
        return self._slots["items"]

    @property
    def constants(self) -> tuple[Any, ...] | None:
        """The items as constants, or None unless all are known."""
        values = tuple(map(unwrap_enum, self.items.values))
        return values if self.items.is_exact and all(map(is_constant, values)) else None

    def store(self, run: Interpreter, items: Items) -> None:
        """Replace the content, in a way that can be undone for another branch."""
        if len(items.values) > MAX_ITEMS:
            items = Items((unknown(*items.values),), is_exact=False)
        if self.kind == "set":
            keyed = {(v,) if is_constant(v) else id(v): v for v in items.values}
            items = Items(tuple(keyed.values()), items.is_exact, items.has_one, items.filters)
        run.state.write(self._slots, "items", items)

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        first = arguments.get(0)
        if name in ("append", "add", "extend", "update"):
            more = Items((first,)) if name in ("append", "add") else run.elements(first)
            if self._created_at < run.repeating_since:
                is_certain = more.is_nonempty and self._created_at >= run.skippable_since
                more = Items(more.values, False, is_certain)
            self.store(run, self.items + more)
            return None
        if name in ("copy", "tolist", "to_list", "astype", "keys", "unique"):
            return self.like(run, self.items)
        if name == "index":
            return self._index(run, first)
        if name in ("insert", "remove", "pop", "reverse", "sort", "clear", "discard"):
            return self._rearrange(run, name, arguments)
        return run.library_method("list", self, name, arguments)

    def attribute(self, run: Interpreter, name: str) -> Any:
        return self if name == "values" else super().attribute(run, name)

    def like(self, run: Interpreter, items: Items) -> Seq:
        """Return a sequence of the same kind and source location, with other items."""
        copy = Seq(run, items, self.kind)
        copy.place = self.place
        return copy

    def item(self, run: Interpreter, key: Any) -> Any:
        values, is_exact = self.items.values, self.items.is_exact
        if isinstance(key, Slice):
            if is_exact and key.known:
                return Seq(run, Items(values[key.known]), self.kind)
            return Seq(run, Items(values, is_exact=False), self.kind)
        if type(key) is int and is_exact:
            return values[key] if -len(values) <= key < len(values) else Unknown()
        if hasattr(key, "select_from") and is_exact:
            return key.select_from(run, dict(enumerate(values)), ABSENT)
        if is_exact or len(values) == 1:
            return read_unknown_key(values, key)
        return unknown(self, key)

    def set_item(self, run: Interpreter, key: Any, value: Any) -> None:
        values = list(self.items.values)
        if type(key) is int and self.items.is_exact and -len(values) <= key < len(values):
            values[key] = value
            self.store(run, Items(tuple(each for each in values if each is not ABSENT)))
        elif isinstance(key, Slice) or value is ABSENT:
            self.store(run, Items((unknown(self, value),), is_exact=False))
        else:
            self.store(run, Items(write_unknown_key(run, values, key, value), self.items.is_exact))

    def elements(self, run: Interpreter) -> Items:
        if self.kind == "set" and len(self.items.values) > 1:
            return UnorderedItems(**vars(self.items))
        return self.items

    def contains(self, run: Interpreter, member: Any) -> Any:
        member = unwrap_enum(member)
        if isinstance(member, Either):
            return member.each(run, lambda option: self.contains(run, option))
        if hasattr(member, "among"):
            return member.among(run, self)
        if is_constant(member) and member in map(unwrap_enum, self.items.values):
            return True
        if is_constant(member) and self.constants is not None:
            return False
        return unknown(member)

    def compared(self, run: Interpreter, other: Any) -> Any:
        if isinstance(other, Seq) and self.constants is not None and other.constants is not None:
            kind = set if self.kind == "set" else tuple
            return kind(self.constants) == kind(other.constants)
        if isinstance(other, Seq) and other.constants == ():
            return negated(run, self)
        return unknown(self, other)

    def truth(self, run: Interpreter) -> bool | None:
        return self.items.is_nonempty or (False if self.items.is_exact else None)

    def is_none(self, run: Interpreter) -> bool:
        return False

    def escape(self, run: Interpreter) -> None:
        if self.kind != "tuple" and self.constants is None:
            self.store(run, Items((unknown(self),), is_exact=False))

    def parts(self) -> Iterable[Any]:
        return (*self.items.values, *self.items.filters)

    def _index(self, run: Interpreter, member: Any) -> Any:
        constants, member = self.constants, unwrap_enum(member)
        if constants is None:
            return unknown(self, member)
        if is_constant(member):
            return constants.index(member) if member in constants else Unknown()
        return ListIndex(constants, member, raises_if_missing=not (run.forks or run.is_caught))

    def _rearrange(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        values = list(self.items.values)
        is_known = (
            self.items.is_exact and not arguments.named and self._created_at >= run.repeating_since
        )
        is_known = is_known and all(map(is_constant, arguments.positional[:1]))
        if is_known and (name not in ("sort", "remove", "discard") or self.constants is not None):
            if name == "discard":
                values = [each for each in values if each != arguments.get(0)]
            result = None if name == "discard" else getattr(values, name)(*arguments.positional)
            self.store(run, Items(tuple(values)))
            return result
        self.store(run, Items((*values, *arguments.positional[1:]), is_exact=False))
        return unknown(self)


@dataclass(frozen=True)
class UnorderedItems(Items):
    """The members of a set, which come in another order in every process."""


@dataclass(frozen=True, eq=False)
class ListIndex(Value):
    """The value of `names.index(member)`, for known names and an unknown member."""

    names: tuple[Any, ...]
    member: Any
    raises_if_missing: bool  # nothing catches the error for a value that is not in the list
    is_scalar = True

    def parts(self) -> Iterable[Any]:
        return (self.member,)


@dataclass(frozen=True, eq=False)
class StoredChoice(Value):
    """An unknown choice among the names that a file lists, such as class labels."""

    names: tuple[StoredText, ...]
    key: Any
    is_scalar = True

    def cast(self, run: Interpreter, to: Any) -> StoredChoice:
        """Return the choice unchanged, as the value of `str(self)`."""
        return self

    def joined(self, other: Any) -> Any:
        return self if isinstance(other, StoredChoice) and other.names == self.names else ABSENT

    def parts(self) -> Iterable[Any]:
        return (self.key,)


def read_unknown_key(values: Sequence[Any], key: Any) -> Any:
    """Return the result of looking up an unknown key among these values."""
    names = tuple(each for each in values if isinstance(each, StoredText))
    others = [each for each in values if not isinstance(each, StoredText)]
    if len(names) > 1 and len({each.source for each in names}) == 1 and len(others) < 2:
        return Either((StoredChoice(names, key), *others)) if others else StoredChoice(names, key)
    return join(values, key)


@dataclass(frozen=True)
class DictEntries:
    """The content of a dict or a data frame.

    A key that is a `Template` stands for all keys with its prefix, as dummy columns have.
    """

    members: Mapping[Any, Any] = field(default_factory=dict)
    rest: Any = ABSENT  # where other keys come from; ABSENT if there are none
    is_ordered: bool = True
    optional: frozenset[Any] = frozenset()  # the keys that only some paths have set

    @property
    def is_exact(self) -> bool:
        """Whether its keys are all known."""
        return self.rest is ABSENT and not any(isinstance(key, Template) for key in self.members)

    def plus(self, other: DictEntries) -> DictEntries:
        """Return these entries with the other's written over them."""
        members, rest = dict(self.members), self.rest
        if other.rest is not ABSENT:
            members = {key: unknown(value, other.rest) for key, value in members.items()}
            rest = other.rest if rest is ABSENT else unknown(rest, other.rest)
        is_ordered, optional = self.is_ordered and other.is_ordered, self.optional | other.optional
        return DictEntries({**members, **other.members}, rest, is_ordered, optional)

    @staticmethod
    def join_all(all_entries: Sequence[DictEntries], reason: Any) -> DictEntries:
        """Return the entries that hold after any one of several paths."""
        longest_first = sorted(all_entries, key=lambda each: -len(each.members))
        members = {}
        for key in dict.fromkeys(key for each in longest_first for key in each.members):
            values = [each.members[key] for each in all_entries if key in each.members]
            is_same = all(value is values[0] for value in values)
            members[key] = values[0] if is_same else join(values, reason)
        rests = [each.rest for each in all_entries if each.rest is not ABSENT]
        is_ordered = all(
            each.is_ordered and list(each.members) == list(members) for each in all_entries
        )
        certain = (each.members.keys() - each.optional for each in all_entries)
        optional = frozenset(members).difference(set.intersection(*certain))
        return DictEntries(members, join(rests) if rests else ABSENT, is_ordered, optional)


class DictValue(Value):
    """A mutable dict, whose keys may be only partly known."""

    def __init__(self, run: Interpreter, entries: DictEntries) -> None:
        self.place = run.place
        self._slots: dict[str, DictEntries] = {}
        self.attributes: dict[str, Any] = {}  # of a response that it stands for
        self.store(run, entries)

    @property
    def kind(self) -> str:
        """The name of the class that it stands for."""
        return "dict"

    @property
    def entries(self) -> DictEntries:
        """The content on the path that is being followed."""
        return self._slots["entries"]

    def store(self, run: Interpreter, entries: DictEntries) -> None:
        """Replace the content, in a way that can be undone for another branch."""
        run.spend(len(entries.members) // 50)
        run.state.write(self._slots, "entries", entries)

    def set_attribute(self, run: Interpreter, name: str, value: Any) -> None:
        run.state.write(self.attributes, name, value)

    def find(self, run: Interpreter, key: Any, default: Any = ABSENT) -> Any:
        """Return the value under a key. `default` is ABSENT where a missing key raises."""
        entries, key = self.entries, unwrap_enum(key)
        if isinstance(key, Either):
            found = [self.find(run, option, default) for option in key.options]
            return join([each for each in found if each is not ABSENT], key)
        if is_constant(key) or isinstance(key, Template):
            if key in entries.members:
                return entries.members[key]
            if isinstance(key, str) and (dummy := self._dummy(run, key)) is not ABSENT:
                return dummy
        if not is_constant(key):
            if hasattr(key, "select_from") and entries.is_exact:
                return key.select_from(run, entries.members, default)
            return read_unknown_key([*entries.members.values(), *{default} - {ABSENT}], key)
        if entries.rest is not ABSENT:
            fallback = [] if default is ABSENT else [default]
            return run.call_method(entries.rest, "get", Arguments([key, *fallback]))
        is_filler = isinstance(key, StoredText) and is_constant(default)
        return FillValue() if is_filler and any(self._sites()) else default

    def demand(self, run: Interpreter, key: Any) -> Any:
        """Return what `find` does, for code that raises if the key is not there."""
        is_own = not isinstance(key, str) or key in self.entries.members
        if not is_own and self.entries.rest is not ABSENT and self._dummy(run, key) is ABSENT:
            run.item(self.entries.rest, key)
        return self.find(run, key)

    def item(self, run: Interpreter, key: Any) -> Any:
        found = self.demand(run, key)
        return Unknown() if found is ABSENT else found

    def set_item(self, run: Interpreter, key: Any, value: Any) -> None:
        entries, key = self.entries, unwrap_enum(key)
        members = dict(entries.members)
        if is_constant(key):
            is_filler = isinstance(key, StoredText) and (value == 0 or is_null(value))
            members[key] = FillValue() if is_filler and key not in members else value
            if value is ABSENT:
                del members[key]
            is_ordered = entries.is_ordered and (key in entries.members or not run.is_unordered)
            self.store(
                run, DictEntries(members, entries.rest, is_ordered, entries.optional - {key})
            )
        elif hasattr(key, "rest_for"):
            self.store(run, entries.plus(DictEntries(rest=key.rest_for(value), is_ordered=False)))
        elif isinstance(key, Template) and key.prefix and value is not ABSENT:
            for name, old in entries.members.items():
                if isinstance(name, str) and name.startswith(key.prefix) and _is_blank(old):
                    members[name] = dummy_of(run, key, name, value)
            self.store(run, replace(entries, members={**members, key: value}))
        else:
            values = write_unknown_key(run, list(members.values()), key, value, list(members))
            members = dict(zip(members, values, strict=True))
            self.store(run, DictEntries(members, unknown(entries.rest, key, value), False))

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        first, second = arguments.get(0), arguments.get(1, "default")
        if name in ("get", "pop", "setdefault"):
            found = self.find(run, first, second)
            if name == "pop" or (name == "setdefault" and self.contains(run, first) is not True):
                self.set_item(run, first, ABSENT if name == "pop" else found)
            return found
        if name in ("keys", "values", "items"):
            return Seq(run, self.view_items(run, name))
        if name == "update":
            more = entries_of(run, first) if arguments.positional else DictEntries()
            self.store(run, self.entries.plus(more).plus(DictEntries(arguments.named)))
            return None
        if name in ("copy", "to_dict", "dict"):
            return DictValue(run, self.entries)
        if name in ("clear", "popitem"):
            self.escape(run)
        return unknown(self, *arguments.values)

    def view_items(self, run: Interpreter, view: str) -> Items:
        """Return the content of the "keys", "values" or "items" view."""
        entries = self.entries
        pairs = list(entries.members.items())
        pairs += [] if entries.rest is ABSENT else [(Unknown(), unknown(entries.rest))]
        if view == "items":
            values = [Seq(run, Items(pair), "tuple") for pair in pairs]
        else:
            values = [pair[view == "values"] for pair in pairs]
        return (Items if entries.is_ordered else UnorderedItems)(tuple(values), entries.is_exact)

    def elements(self, run: Interpreter) -> Items:
        return self.view_items(run, "keys")

    def contains(self, run: Interpreter, member: Any) -> Any:
        entries, member = self.entries, unwrap_enum(member)
        if not is_constant(member):
            return Seq(run, self.view_items(run, "keys")).contains(run, member)
        if member in entries.members:
            return Unknown() if member in entries.optional else True
        if isinstance(member, str) and self._dummy(run, member) is not ABSENT:
            return True
        return False if entries.rest is ABSENT else run.contains(entries.rest, member)

    def truth(self, run: Interpreter) -> bool | None:
        entries = self.entries
        if entries.members:
            return not entries.optional.issuperset(entries.members) or None
        return False if entries.is_exact else None

    def is_none(self, run: Interpreter) -> bool:
        return False

    def escape(self, run: Interpreter) -> None:
        if any(self._sites()):
            members = {key: unknown(value) for key, value in self.entries.members.items()}
            self.store(run, DictEntries(members, unknown(self.entries.rest), is_ordered=False))

    def parts(self) -> Iterable[Any]:
        entries = self.entries
        return (*entries.members, *entries.members.values(), entries.rest)

    def _sites(self) -> Iterable[Any]:
        return unknown(self).sites

    def _dummy(self, run: Interpreter, name: str) -> Any:
        keys = (key for key in self.entries.members if isinstance(key, Template))
        fitting = [key for key in keys if name.startswith(key.prefix or "")]
        if not fitting:
            return ABSENT
        key = max(fitting, key=lambda each: len(each.prefix or ""))
        return dummy_of(run, key, name, self.entries.members[key])


def dummy_of(
    run: Interpreter, key: Template, name: str, value: Any, *, is_strict: bool = False
) -> Any:
    """Return what the column `name` holds after `value` was written under a key with its prefix.

    `is_strict` says that a key which names no column raises.
    """
    test = run.equals(key.pieces[-1], name.removeprefix(key.prefix or ""))
    if is_strict and hasattr(test, "is_strict"):
        test = replace(test, is_strict=True)
    return test if value == 1 and isinstance(test, Value) else unknown(key, value)


def write_unknown_key(
    run: Interpreter, values: list[Any], key: Any, value: Any, names: Sequence[Any] = ()
) -> tuple[Any, ...]:
    """Return a row's values after a write under a key or at a position that is not known."""
    is_strict = False
    if isinstance(key, ListIndex) and len(key.names) == len(values):
        key, names, is_strict = key.member, key.names, key.raises_if_missing
    if isinstance(key, Template) and key.prefix and names:
        return tuple(
            dummy_of(run, key, name, value, is_strict=is_strict)
            if isinstance(name, str) and name.startswith(key.prefix) and _is_blank(old)
            else old
            for name, old in zip(names, values, strict=True)
        )
    # A constant written at an unknown key builds a one-hot row, so cells already set are kept.
    keeps_set_values = is_constant(value)
    return tuple(
        old if keeps_set_values and not _is_blank(old) else unknown(old, key, value)
        for old in values
    )


def entries_of(run: Interpreter, value: Any) -> DictEntries:
    """Return the entries of `dict(value)`. Raises PathEnds if the value can only be None."""
    found = []
    for option in options_of(value):
        if hasattr(option, "entries"):
            found.append(option.entries)
        elif isinstance(option, Seq) and option.items.is_exact:
            table = DictValue(run, DictEntries())
            for pair in option.items.values:
                table.set_item(run, run.item(pair, 0), run.item(pair, 1))
            found.append(table.entries)
        elif option is not None:
            found.append(DictEntries(rest=as_value(option)))
    if not found:
        raise PathEnds
    return found[0] if len(found) == 1 else DictEntries.join_all(found, value)


def unwrap_enum(value: Any) -> Any:
    """Return the constant behind an enum member, or any other value as it is."""
    return getattr(value, "constant", value)


def _is_blank(value: Any) -> bool:
    return is_constant(value) or isinstance(value, FillValue)
