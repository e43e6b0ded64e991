"""What a field's schema says, in the terms that probes ask in."""

import math

from driftlint.core.values import Json
from driftlint.judge.breach import violations
from driftlint.judge.explain import explain
from driftlint.spec import Field

_IMPLIED_TYPES = {"minimum": "number", "maximum": "number", "minItems": "array"}


def fits(field: Field, value: Json) -> bool:
    return not violations(explain(field, value))


def written_values(field: Field) -> list[Json]:
    """Its examples and its default, valid or not."""
    found = []
    for shape in (field.shape, *field.shape.alternatives):
        found += [each.value for each in shape.keywords.get("example", ())]
        found += [value for each in shape.keywords.get("examples", ()) for value in each.value]
        found += [each.value for each in shape.keywords.get("default", ())]
    return [value for value in found if value is not None]


def real_leaves(field: Field) -> list[Field]:
    return [leaf for leaf in field.leaves if not leaf.shape.is_only("null")] or [field.leaves[0]]


def type_of(field: Field) -> str | None:
    shape = field.shape
    for name in ("object", "array", "string", "number", "integer", "boolean"):
        if name in (shape.types or ()):
            return name
    if shape.properties or shape.items or shape.prefix:
        return "object" if shape.properties else "array"
    return next((name for key, name in _IMPLIED_TYPES.items() if key in shape.keywords), None)


def bound(field: Field, keyword: str, otherwise: Json = None) -> Json:
    return written.value if (written := field.shape.get(keyword)) else otherwise


def number_range(field: Field) -> tuple[float, float]:
    """The least and the greatest value that is allowed, or near enough."""
    step = 1 if type_of(field) == "integer" else 0.001
    low = max(
        bound(field, "minimum", -math.inf), bound(field, "exclusiveMinimum", -math.inf) + step
    )
    high = min(bound(field, "maximum", math.inf), bound(field, "exclusiveMaximum", math.inf) - step)
    return low, high
