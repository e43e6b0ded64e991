"""Spreads the unions of a shape into plain alternatives."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from driftlint.core.places import Clause
from driftlint.spec.schema import Schema, Union

if TYPE_CHECKING:
    from driftlint.spec.shape import Shape

# Unions that `allOf` joins multiply. Past this count, those still open constrain nothing.
MAX_ALTERNATIVES = 512


class Tag(NamedTuple):
    """The values by which a discriminator names a branch that does not state them itself."""

    name: str
    values: tuple[str, ...]
    clause: Clause


def open_unions(shape: Shape) -> Iterator[Union]:
    """Those not yet narrowed to one member. One whose member is a part already is met."""
    unions = [
        union for part in shape.parts for union in part.unions if union.clause not in shape.chosen
    ]
    parts = set(shape.parts) if unions else set()
    return (u for u in unions if not any(parts.issuperset(m.closure) for m in u.members))


def spread(shape: Shape) -> tuple[Shape, ...]:
    pending = _branches(shape)[::-1]
    found: list[Shape] = []
    while pending:
        branch = pending.pop()
        if not branch.union:
            found.append(branch)
        elif len(found) + len(pending) < MAX_ALTERNATIVES:
            pending += _branches(branch)[::-1]
        else:
            shape.shapes.simplified.add(shape.clause)
            given_up = (union.clause for union in open_unions(branch))
            found.append(shape.shapes.of(branch.parts, (*branch.chosen, *given_up), branch.tag))
    return tuple(dict.fromkeys(found))


def _branches(shape: Shape) -> list[Shape]:
    union = shape.union
    assert union
    chosen = (*shape.chosen, union.clause)
    members = (*union.members, union.owner) if union.is_inherited else union.members
    return [
        shape.shapes.of(
            (*shape.parts, member), chosen, _tag(shape, union, member, chosen) or shape.tag
        )
        for member in members
    ]


def _tag(shape: Shape, union: Union, member: Schema, chosen: tuple[Clause, ...]) -> Tag | None:
    """The discriminator stands beside the union, or in a schema that its members extend."""
    inherited = (part for part in member.closure[1:] if part.tag_name)
    owner = union.owner if union.owner.tag_name else next(inherited, None)
    target = member.target or member
    if not (owner and owner.tag_name) or target is owner.default_branch:
        return None
    branch = shape.shapes.of([member], chosen)
    own_tag = branch.properties.get(owner.tag_name)
    listed = own_tag.listed_values if own_tag else ()
    if branch.union or len(listed) == 1:
        return None
    values = [tag for tag, schema in owner.tag_mapping.items() if schema is target]
    # Unless it is mapped, a branch goes by its component's name, if the tag can hold that.
    name = target.component_name
    if (
        name
        and not values
        and (not listed or name in listed or (union.is_inherited and owner.tag_mapping))
    ):
        values = [name]
    clause = owner.clause.child("discriminator")
    return Tag(owner.tag_name, tuple(values), clause) if values else None
