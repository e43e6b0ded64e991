"""Finds the values that a logger masked, which were sent but are not known."""

from driftlint.core.values import MASKED, Json
from driftlint.validate.violation import Fault

# The keywords whose verdict on an object or an array depends on the strings in it.
_READS_MEMBERS = frozenset(("anyOf", "not", "contains", "uniqueItems", "enum", "const"))


def holds_masked(value: Json) -> bool:
    """Whether a value is, or has at any depth, a string that was masked in whole or in part."""
    if type(value) is str:
        return MASKED in value
    if type(value) is dict:
        return any(map(holds_masked, (*value, *value.values())))
    return type(value) is list and any(map(holds_masked, value))


def without_masked(faults: list[Fault]) -> list[Fault]:
    """Return the faults that do not rest on a masked value."""
    return [
        fault
        for fault in faults
        if not (
            MASKED in value
            if type(value := fault[1]) is str
            else fault[0].keyword in _READS_MEMBERS and holds_masked(value)
        )
    ]
