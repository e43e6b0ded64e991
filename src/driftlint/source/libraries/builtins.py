"""Python's built-in functions, and the standard library's helpers that pass values through."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from driftlint.source.python.conditions import BranchTest, Length, filtered
from driftlint.source.python.containers import (
    MAX_ITEMS,
    DictEntries,
    DictValue,
    Seq,
    UnorderedItems,
    entries_of,
    unwrap_enum,
)
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.library import LIBRARY, function
from driftlint.source.python.objects import (
    Class,
    External,
    ExternalObject,
    Function,
    Instance,
    Module,
    StubFunction,
    Super,
    short_name,
)
from driftlint.source.python.operators import is_subset, select
from driftlint.source.python.state import PathEnds
from driftlint.source.python.values import (
    ABSENT,
    Arguments,
    Either,
    Items,
    StoredText,
    Template,
    Unknown,
    UnresolvedAttribute,
    as_value,
    is_constant,
    join,
    options_of,
    unknown,
)

_SCALARS: dict[str, type] = {"int": int, "float": float, "str": str, "bool": bool}

LIBRARY.constants["typing.TYPE_CHECKING"] = lambda _: False
LIBRARY.constants["math.nan"] = lambda _: math.nan


def cast(run: Interpreter, value: Any, to: Any) -> Any:
    """Return the value converted to a type, which is given as a class or by its name."""
    if isinstance(value, Either):
        return join([cast(run, each, to) for each in value.options if each is not None], value)
    if hasattr(value := unwrap_enum(value), "cast"):
        return value.cast(run, to)
    kind = _SCALARS.get(short_name(to))
    if kind is str and isinstance(value, StoredText | Template):
        return value
    if value is None and not kind:
        return math.nan  # as numpy and pandas convert it
    if kind and is_constant(value):
        return run.guarded(kind, value, operands=())
    return value if is_constant(value) and not kind else unknown(value)


def _convert(name: str, run: Interpreter, arguments: Arguments) -> Any:
    run.fault_if(name in ("int", "float") and arguments.get(0, default=0) in (None, ""))
    return cast(run, arguments.get(0), External(f"builtins.{name}"))


for _name in _SCALARS:
    LIBRARY.functions[f"builtins.{_name}"] = partial(_convert, _name)


def _collect(kind: str, run: Interpreter, arguments: Arguments) -> Any:
    source = arguments.get(0)
    if hasattr(source, "as_keys") and (keys := source.as_keys(kind)):
        return keys
    items = run.elements(source) if arguments.positional else Items()
    result = Seq(run, items, kind)
    result.place = source.place if isinstance(source, Seq) else result.place
    return result


for _name, _kind in {"list": "list", "tuple": "tuple", "set": "set", "frozenset": "set"}.items():
    LIBRARY.functions[f"builtins.{_name}"] = partial(_collect, _kind)


LIBRARY.methods |= {
    "list.issubset": lambda run, own, arguments: is_subset(run, own, arguments.get(0)),
    "list.difference": lambda run, own, given: select(run, own, given.get(0), is_inside=False),
    "list.intersection": lambda run, own, given: select(run, own, given.get(0), is_inside=True),
}


@function("builtins.dict", "collections.OrderedDict")
def _dict(run: Interpreter, arguments: Arguments) -> Any:
    entries = entries_of(run, arguments.get(0)) if arguments.positional else DictEntries()
    rest = arguments.spread[-1] if arguments.spread else ABSENT
    return DictValue(run, entries.plus(DictEntries(arguments.named, rest)))


@function("builtins.dict.fromkeys")
def _from_keys(run: Interpreter, arguments: Arguments) -> Any:
    table = DictValue(run, DictEntries())
    for key in run.elements(arguments.get(0)).values:
        table.set_item(run, key, arguments.get(1))
    return table


@function("builtins.len")
def _len(run: Interpreter, arguments: Arguments) -> Any:
    value = arguments.get(0)
    run.fault_if(value is None)
    if hasattr(value, "length"):
        return value.length
    is_counted = isinstance(value, Seq | DictValue | Class | str) and run.elements(value).is_exact
    if is_counted and not (isinstance(value, DictValue) and value.entries.optional):
        return len(run.elements(value).values)
    return Length(value) if isinstance(value, Seq | DictValue) else unknown(value)


@function("builtins.range")
def _range(run: Interpreter, arguments: Arguments) -> Any:
    if (
        all(type(each) is int for each in arguments.values)
        and len(range(*arguments.values)) <= MAX_ITEMS
    ):
        return Seq(run, Items(tuple(range(*arguments.values))))
    return unknown(*arguments.values)


def _pairs(run: Interpreter, lists: Sequence[Items]) -> Seq:
    is_exact = all(each.is_exact for each in lists)
    # Beside a list of unknown length, each of a known list's items meets any of the other's.
    columns = [each.values if each.is_exact else (join(each.values),) * MAX_ITEMS for each in lists]
    count = min((len(each.values) for each in lists if each.is_exact), default=1)
    rows = (Seq(run, Items(tuple(column[n] for column in columns)), "tuple") for n in range(count))
    kind = UnorderedItems if any(isinstance(each, UnorderedItems) for each in lists) else Items
    return Seq(run, kind(tuple(rows), is_exact, all(each.is_nonempty for each in lists)))


@function("builtins.zip")
def _zip(run: Interpreter, arguments: Arguments) -> Any:
    return _pairs(run, [run.elements(each) for each in arguments.positional])


@function("builtins.enumerate")
def _enumerate(run: Interpreter, arguments: Arguments) -> Any:
    items, start = run.elements(arguments.get(0)), arguments.get(1, "start", default=0)
    if not items.is_exact or isinstance(items, UnorderedItems):
        rows = (Seq(run, Items((Unknown(), value)), "tuple") for value in items.values)
        return Seq(run, replace(items, values=tuple(rows)))
    return _pairs(run, [Items(tuple(range(start, start + len(items.values)))), items])


@function("builtins.map")
def _map(run: Interpreter, arguments: Arguments) -> Any:
    items = run.elements(arguments.get(1))
    values = tuple(run.call(arguments.get(0), Arguments([value])) for value in items.values)
    return Seq(run, replace(items, values=values))


@function("builtins.filter")
def _filter(run: Interpreter, arguments: Arguments) -> Any:
    test, items = arguments.get(0), run.elements(arguments.get(1))
    tests = [each if test is None else run.call(test, Arguments([each])) for each in items.values]
    return Seq(run, filtered(run, items, tests))


def _ordered(run: Interpreter, arguments: Arguments) -> list[Any] | None:
    items, key = run.elements(arguments.get(0)), arguments.named.get("key")
    keys = [run.call(key, Arguments([each])) if key else each for each in items.values]
    keys = [getattr(each, "sort_key", unwrap_enum(each)) for each in keys]
    keys = [each.constants if isinstance(each, Seq) else each for each in keys]
    if not all(each is not None and (is_constant(each) or type(each) is tuple) for each in keys):
        # Git keeps no times, so the newest of several files is taken to be the last by name.
        keys = [_natural_key(getattr(each, "sort_key", None)) for each in items.values]
    if not items.is_exact or None in keys:
        return None
    order = sorted(
        range(len(keys)), key=keys.__getitem__, reverse=arguments.named.get("reverse") is True
    )
    return [items.values[position] for position in order]


def _natural_key(name: str | None) -> str | None:
    return name and re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


@function("builtins.sorted")
def _sorted(run: Interpreter, arguments: Arguments) -> Any:
    if (values := _ordered(run, arguments)) is None:
        items = run.elements(arguments.get(0))
        return Seq(run, Items(items.values, False, items.is_nonempty, items.filters))
    return Seq(run, Items(tuple(values)))


def _min_or_max(position: int, run: Interpreter, arguments: Arguments) -> Any:
    if len(arguments.positional) != 1 or not isinstance(arguments.get(0), Seq | DictValue):
        return unknown(*arguments.values)
    if values := _ordered(run, arguments):
        return values[position]
    found = run.elements(arguments.get(0)).values
    return join(found, unknown(*arguments.values)) if "key" in arguments.named else unknown(*found)


LIBRARY.functions["builtins.min"] = partial(_min_or_max, 0)
LIBRARY.functions["builtins.max"] = partial(_min_or_max, -1)


@function("builtins.reversed")
def _reversed(run: Interpreter, arguments: Arguments) -> Any:
    items = run.elements(arguments.get(0))
    return Seq(run, replace(items, values=items.values[::-1]))


@function("builtins.next")
def _next(run: Interpreter, arguments: Arguments) -> Any:
    items = run.elements(arguments.get(0))
    if items.is_exact:
        return items.values[0] if items.values else arguments.get(1, default=Unknown())
    return join([*items.values, *(() if items.has_one else arguments.positional[1:])])


def _any_or_all(short_circuit: bool, run: Interpreter, arguments: Arguments) -> Any:
    items = run.elements(arguments.get(0))
    truths = [run.truth(each) for each in items.values]
    if items.is_exact and (short_circuit in truths or None not in truths):
        return short_circuit if short_circuit in truths else not short_circuit
    side = "if_false" if short_circuit else "if_true"
    passed = tuple(test for each in items.values for test in getattr(each, side, ()))
    return BranchTest(items.values, **{side: passed})


LIBRARY.functions["builtins.any"] = partial(_any_or_all, True)
LIBRARY.functions["builtins.all"] = partial(_any_or_all, False)


@function("builtins.isinstance")
def _isinstance(run: Interpreter, arguments: Arguments) -> Any:
    kinds = arguments.get(1)
    kinds = kinds.items.values if isinstance(kinds, Seq) else getattr(kinds, "arguments", (kinds,))
    answers = {_is_instance(run, option, kinds) for option in options_of(arguments.get(0))}
    return answer if len(answers) == 1 and (answer := answers.pop()) is not None else Unknown()


def _is_instance(run: Interpreter, value: Any, kinds: Sequence[Any]) -> bool | None:
    names = {short_name(kind).lower() for kind in kinds}
    if isinstance(value, Instance):
        if any(kind in value.cls.mro or kind in value.cls.external_bases for kind in kinds):
            return True
        return False if names <= {"", "list", "dict", "tuple", "str", "dataframe"} else None
    own = value.kind if isinstance(value, Seq | DictValue) else getattr(value, "class_name", None)
    if is_constant(value):
        own = "str" if isinstance(value, str) else type(value).__name__
    if own is None:
        run.is_none(value)
        return None
    plain = {"list", "dict", "tuple", "set", "str", "dataframe", "ndarray", "float"}
    plain |= {"int", "bool"} if value is None else set()
    return own.lower() in names or (False if names <= plain else None)


@function("builtins.getattr")
def _getattr(run: Interpreter, arguments: Arguments) -> Any:
    owner, name = arguments.get(0), unwrap_enum(arguments.get(1))
    if not isinstance(name, str):
        return unknown(owner, name)
    has = _hasattr(run, arguments) if len(arguments.positional) > 2 else True
    if has is False:
        return arguments.get(2)
    found = run.attribute(owner, name)
    return found if has is True or not isinstance(found, UnresolvedAttribute) else unknown(owner)


@function("builtins.hasattr")
def _hasattr(run: Interpreter, arguments: Arguments) -> Any:
    answers: list[Any] = []
    for owner in options_of(arguments.get(0)):
        if hasattr(owner, "has_attribute"):
            answers.append(owner.has_attribute(run, arguments.get(1)))
        elif isinstance(owner, Instance | Module | Class | ExternalObject):
            is_found = not isinstance(
                run.attribute(owner, arguments.get(1)), UnresolvedAttribute | Unknown
            )
            is_closed = type(owner) is Instance and not owner.cls.external_bases
            answers.append(is_found or (False if is_closed else Unknown()))
        else:
            answers.append(False if owner is None else Unknown())
    return join(answers)


@function("builtins.setattr")
def _setattr(run: Interpreter, arguments: Arguments) -> Any:
    if isinstance(name := arguments.get(1), str):
        as_value(arguments.get(0)).set_attribute(run, name, arguments.get(2))
    else:
        run.escape(arguments.get(0))


@function("builtins.vars")
def _vars(run: Interpreter, arguments: Arguments) -> Any:
    return run.attribute(arguments.get(0), "__dict__")


@function("builtins.super")
def _super(run: Interpreter, arguments: Arguments) -> Any:
    called, owner = run.frame.function, run.scope.owner
    if not (called and owner and called.node.args.args):
        return Unknown()
    return Super(run.lookup(called.node.args.args[0].arg), owner)


@function("builtins.globals")
def _globals(run: Interpreter, arguments: Arguments) -> Any:
    return DictValue(run, DictEntries(dict(run.scope.module.scope.variables)))


@function("builtins.locals")
def _locals(run: Interpreter, arguments: Arguments) -> Any:
    return DictValue(run, DictEntries(dict(run.scope.variables)))


@function("sys.exit", "builtins.exit", "flask.abort")
def _exit(run: Interpreter, arguments: Arguments) -> Any:
    raise PathEnds


@function("builtins.iter", "asyncio.run", "asyncio.create_task", "asyncio.wait_for", "tqdm.tqdm")
def _first(run: Interpreter, arguments: Arguments) -> Any:
    return arguments.get(0)


@function("typing.cast", "typing.NewType", "typing_extensions.TypeAliasType")
def _second(run: Interpreter, arguments: Arguments) -> Any:
    return arguments.get(1)


@function("copy.copy", "copy.deepcopy")
def _copy(run: Interpreter, arguments: Arguments) -> Any:
    value = arguments.get(0)
    return (
        run.call_method(value, "copy", Arguments()) if isinstance(value, Seq | DictValue) else value
    )


@function("functools.partial")
def _partial(run: Interpreter, first: Arguments) -> Any:
    def call(more: Arguments) -> Any:
        positional = [*first.positional[1:], *more.positional]
        both = replace(more, positional=positional, named=first.named | more.named)
        return run.call(first.get(0), both)

    return StubFunction(call)


@function(
    "asyncio.to_thread",
    "fastapi.run_in_threadpool",
    "starlette.run_in_threadpool",
    "anyio.run_sync",
)
def _call_first(run: Interpreter, arguments: Arguments) -> Any:
    return run.call(arguments.get(0), replace(arguments, positional=arguments.positional[1:]))


LIBRARY.methods["object.run_in_executor"] = lambda run, _, arguments: _call_first(
    run, replace(arguments, positional=arguments.positional[1:])
)


# A validator of another package may refuse or fill in what it is given.
LIBRARY.methods["object.validate"] = lambda run, _, arguments: Unknown().call(run, arguments)


@function("threading.Thread")
def _thread(run: Interpreter, arguments: Arguments) -> Any:
    if isinstance(target := arguments.named.get("target"), Function):
        run.call(target, Arguments(run.elements(arguments.named.get("args", "")).values))
    return Unknown()


@function("importlib.import_module")
def _import(run: Interpreter, arguments: Arguments) -> Any:
    return run.modules.named(arguments.get(0), run.scope.module)
