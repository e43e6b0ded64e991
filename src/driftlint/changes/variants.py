"""Which branch of an old union became which of a new one."""

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from driftlint.changes.graph import Graph, Pair
from driftlint.changes.reading import enum_values, open_leaves
from driftlint.core.values import Json
from driftlint.spec import Shape

_COMPONENTS = (("schemas",), ("definitions",), ("$defs",))
_LEAST_LIKENESS = 0.5


class Variant(NamedTuple):
    """A branch, once for each value of the union's tag that selects it."""

    leaf: Shape
    name: str | None  # of its component
    tag: Json  # None: it has no closed list of them


def tag_name(olds: Sequence[Shape], news: Sequence[Shape]) -> str | None:
    """The property whose values best tell the branches of either version apart."""

    def told_apart(name: str) -> int:
        sides = ({frozenset(_tags(leaf, name)) for leaf in side} for side in (olds, news))
        return max(len(side - {frozenset()}) for side in sides)

    leaves = [*olds, *news]
    names = [leaf.tag.name for leaf in leaves if leaf.tag]
    names += [name for leaf in leaves for name, member in leaf.properties.items() if member.enum]
    best = max(dict.fromkeys(names), key=told_apart, default=None)
    return best if best is not None and told_apart(best) > 1 else None


def variants(union: Shape, leaves: Sequence[Shape], tag: str | None) -> list[Variant]:
    return [
        Variant(leaf, _component(union, leaf), value)
        for leaf in leaves
        for value in (_tags(leaf, tag) if tag is not None else ()) or (None,)
    ]


def can_meet(old: Variant, new: Variant) -> bool:
    return old.tag is None or new.tag is None or old.tag == new.tag


def pair_of(old: Variant, new: Variant, kind: str | None, tag: str | None) -> Pair:
    return Pair(old.leaf, new.leaf, kind, None if None in (old.tag, new.tag) else tag)


def match(
    graph: Graph, olds: list[Variant], news: list[Variant], kind: str | None, tag: str | None
) -> dict[Variant, Variant]:
    """One to one: by name, then by meaning, then by likeness, then by elimination."""
    matched: dict[Variant, Variant] = {}

    def take(score: Callable[[Variant, Variant], float]) -> None:
        taken = set(matched.values())
        for old in (each for each in olds if each not in matched):
            best, top = None, 0.0
            for new in (each for each in news if can_meet(old, each) and each not in taken):
                if top < 1 and (found := score(old, new)) > top:
                    best, top = new, found
            if best and top >= _LEAST_LIKENESS:
                matched[old] = best
                taken.add(best)

    def is_equal(old: Variant, new: Variant) -> bool:
        is_alike = _likeness(old.leaf, new.leaf) == 1
        return is_alike and not graph.meaning(pair_of(old, new, kind, tag))

    take(lambda old, new: old.name is not None and old.name == new.name)
    take(is_equal)
    take(lambda old, new: _likeness(old.leaf, new.leaf) if old.tag == new.tag else 0)
    take(lambda old, new: old.tag is not None and old.tag == new.tag)
    take(lambda old, new: _likeness(old.leaf, new.leaf))
    if len(olds) == len(news) == len(matched) + 1:
        take(lambda old, new: not (old.name and new.name))
    return matched


def _tags(leaf: Shape, name: str) -> tuple[Json, ...]:
    if leaf.tag and leaf.tag.name == name:
        return leaf.tag.values
    member = leaf.properties.get(name)
    if member is None or open_leaves(member):
        return ()
    return tuple(value for value in enum_values(member) if type(value) not in (dict, list))


def _component(union: Shape, leaf: Shape) -> str | None:
    shared = union.parts if union.alternatives else ()
    own = next((part for part in leaf.parts if part not in shared and not part.unions), None)
    if own is None or not own.clause.file:
        return None
    if not own.clause.steps:
        return PurePosixPath(own.clause.file).stem
    return str(own.clause.steps[-1]) if own.clause.steps[-2:-1] in _COMPONENTS else None


def _likeness(old: Shape, new: Shape) -> float:
    was, now = _traits(old), _traits(new)
    return len(was & now) / len(was | now) if was or now else 1


def _traits(leaf: Shape) -> set[str]:
    return {*leaf.properties, *(open_leaves(leaf.items) if leaf.items else ())}
