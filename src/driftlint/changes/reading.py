"""What a shape admits, in terms that do not depend on how it is written."""

from driftlint.core.places import Clause
from driftlint.core.values import Json, distinct, json_type
from driftlint.spec import Shape
from driftlint.spec.json_schema import verdict
from driftlint.spec.node import Node
from driftlint.spec.shape import Shapes

# The JSON types, null aside and integers among the numbers, with the keywords that speak of them.
KINDS: dict[str, frozenset[str]] = {
    "boolean": frozenset(),
    "number": frozenset(
        ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
    ),
    "string": frozenset(("minLength", "maxLength", "pattern")),
    "array": frozenset(("items", "prefixItems", "minItems", "maxItems", "uniqueItems", "contains")),
    "object": frozenset(
        ("properties", "required", "additionalProperties", "minProperties", "maxProperties")
    ),
}
_LIMITING = KINDS["number"] | KINDS["string"] | {"not", "if"}


def anything(shapes: Shapes) -> Shape:
    """The schema that applies where none is written. Its clause has no file."""
    return shapes.of([shapes.schemas.at(Node(True, Clause("")))])


def written(shape: Shape, keyword: str) -> Node | None:
    return next((part.node.get(keyword) for part in shape.parts if part.node.has(keyword)), None)


def named_shapes(shape: Shape, keyword: str) -> dict[str, Shape]:
    """Under a keyword that holds a map of schemas, such as `patternProperties`."""
    tables = [part.named(keyword) for part in shape.parts]
    return {
        name: shape.shapes.of(each[name] for each in tables if name in each)
        for table in tables
        for name in table
    }


def is_marked(shape: Shape, keyword: str) -> bool:
    """Also where the mark stands on each branch of a union, a null branch aside."""
    leaves = [leaf for leaf in shape.leaves if not leaf.is_only("null")] or [shape]
    return all((mark := written(leaf, keyword)) and mark.value is True for leaf in leaves)


def speaks_of(shape: Shape, keywords: frozenset[str]) -> bool:
    nodes = (part.node.value for part in shape.parts)
    return any(type(node) is dict and not keywords.isdisjoint(node) for node in nodes)


def kind_of(value: Json) -> str:
    return json_type(value).replace("integer", "number")


def kinds(leaf: Shape) -> list[str]:
    """Authors leave out `type` beside `properties` or `items`, and still mean it."""
    if leaf.is_false:
        return []
    if leaf.types is None:
        return _implied_kinds(leaf) or list(KINDS)
    return [kind for kind in KINDS if kind.replace("number", "integer") in leaf.types]


def is_whole(leaf: Shape) -> bool:
    return leaf.types is not None and "integer" in leaf.types and "number" not in leaf.types


def open_leaves(shape: Shape) -> dict[str, list[Shape]]:
    """The branches that have no enum, under each kind of value that they admit."""
    found: dict[str, list[Shape]] = {}
    for leaf in shape.leaves:
        for kind in () if leaf.enum else kinds(leaf):
            found.setdefault(kind, []).append(leaf)
    return found


def enum_values(shape: Shape) -> tuple[Json, ...]:
    """Of all its branches, null aside."""
    return distinct(value for leaf in shape.leaves if leaf.enum for value in _possible(leaf))


def admits_null(shape: Shape) -> bool:
    return any(
        "nullable" in leaf.keywords
        or (leaf.admits_null and (leaf.types is not None or not _implied_kinds(leaf)))
        for leaf in shape.leaves
    )


def _implied_kinds(leaf: Shape) -> list[str]:
    return [kind for kind in ("object", "array") if speaks_of(leaf, KINDS[kind])]


def _possible(leaf: Shape) -> list[Json]:
    """The listed values that its other keywords let through. If none is, the list was meant."""
    assert leaf.enum
    values = [value for value in leaf.enum.value if value is not None]
    is_typed = leaf.types is None or all(json_type(value) in leaf.types for value in values)
    if is_typed and not speaks_of(leaf, _LIMITING):
        return values
    return list(filter(verdict(leaf), values)) or values
