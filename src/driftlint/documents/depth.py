"""The limit on nesting, which lets every later step recurse into a value."""

from driftlint.core.values import Json

MAX_DEPTH = 200
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels. Use $ref"

_CONTAINERS = frozenset((dict, list, tuple))


def is_too_deep(value: Json) -> bool:
    level = [value] if type(value) in _CONTAINERS else []
    for _ in range(MAX_DEPTH):
        inside = (
            item for each in level for item in (each.values() if type(each) is dict else each)
        )
        level = [item for item in inside if type(item) in _CONTAINERS]
    return bool(level)
