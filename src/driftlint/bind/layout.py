"""A field as a tensor: the arrays that it nests, and what is inside the last of them."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from driftlint.core.values import json_type
from driftlint.spec import Field

NUMBERS = frozenset({"number", "integer"})

_DEEPEST = 6
_MOST_LAYOUTS = 1024


class Layout(NamedTuple):
    """One form that a field may take. Neither its arrays nor its elements are unions."""

    axes: tuple[Field, ...]
    elements: tuple[Field, ...]  # several for a tuple; none if the spec does not say

    @property
    def types(self) -> frozenset[str]:
        return frozenset().union(*map(types_of, self.elements))

    @property
    def is_tuple(self) -> bool:
        return bool(self.axes and self.axes[-1].prefix)


def layouts_of(field: Field) -> tuple[Layout, ...]:
    return tuple(islice(_layouts(field, ()), _MOST_LAYOUTS))


def types_of(leaf: Field) -> frozenset[str]:
    """The types that a schema states or implies, null aside. Empty: any."""
    shape = leaf.shape
    if shape.properties.keys() == {"b64"}:  # how TF Serving takes bytes
        return frozenset({"string"})
    if shape.enum:
        found = frozenset(map(json_type, shape.enum.value))
    elif shape.types is not None:
        found = shape.types
    elif shape.items or shape.prefix:
        found = frozenset({"array"})
    else:
        found = frozenset({"object"} if shape.properties else ())
    return found - {"null"}


def solid_leaves(field: Field) -> list[Field]:
    """A field's alternatives, without those that only let a null through."""
    return [leaf for leaf in field.leaves if not _is_void(leaf)]


def size_of(array: Field) -> int | None:
    """The size that an array claims: equal bounds, or a tuple with nothing after it."""
    shape = array.shape
    if shape.fixed_size is not None:
        return shape.fixed_size
    is_closed = shape.items is None or shape.items.is_false
    return len(shape.prefix) if shape.prefix and is_closed else None


def _layouts(field: Field, axes: tuple[Field, ...]) -> Iterator[Layout]:
    for leaf in solid_leaves(field):
        types = types_of(leaf)
        if "array" not in types:
            yield Layout(axes, (leaf,) if types else ())
        elif leaf.prefix:
            elements = tuple(e for position in leaf.prefix for e in solid_leaves(position))
            is_flat = all(types_of(e) and "array" not in types_of(e) for e in elements)
            yield Layout((*axes, leaf), elements if is_flat else ())
        elif leaf.items and len(axes) < _DEEPEST:
            yield from _layouts(leaf.items, (*axes, leaf))
        else:
            yield Layout((*axes, leaf), ())


def _is_void(leaf: Field) -> bool:
    shape = leaf.shape
    only_null = shape.types == frozenset({"null"}) or (shape.enum and shape.enum.value == (None,))
    return shape.is_false or bool(only_null)
