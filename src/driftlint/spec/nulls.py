"""Where a null is allowed: as the author meant it, and as validators read it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from driftlint.core.places import Clause

if TYPE_CHECKING:
    from driftlint.spec.shape import Shape


def admits_null(leaf: Shape) -> bool:
    return "nullable" in leaf.keywords or _plainly_admits_null(leaf)


def idle_nullable(shape: Shape) -> Clause | None:
    version = shape.shapes.schemas.version
    marks = [mark for leaf in shape.leaves if (mark := leaf.get("nullable"))]
    if not marks or version < (3, 0) or any(map(_plainly_admits_null, shape.leaves)):
        return None
    has_effect = version < (3, 1) and any(
        any("nullable" in part.keywords and not part.target for part in leaf.parts)
        and (not leaf.enum or None in leaf.enum.value)
        for leaf in shape.leaves
    )
    return None if has_effect else marks[0].clause


def _plainly_admits_null(leaf: Shape) -> bool:
    by_type = leaf.types is None or "null" in leaf.types
    return by_type and not leaf.is_false and (not leaf.enum or None in leaf.enum.value)
