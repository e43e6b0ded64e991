"""A value of the spec that knows where it is written."""

from collections.abc import Iterator
from typing import NamedTuple

from driftlint.core.places import Clause
from driftlint.core.values import Json


class Node(NamedTuple):
    """Most real specs are invalid, so a missing or ill-typed part reads as empty."""

    value: Json
    clause: Clause

    def has(self, key: str) -> bool:
        return type(self.value) is dict and key in self.value

    def get(self, key: str) -> "Node":
        return Node(self.value[key] if self.has(key) else None, self.clause.child(key))

    def text(self, key: str) -> str | None:
        value = self.value[key] if self.has(key) else None
        return value if type(value) is str else None

    def entries(self) -> Iterator[tuple[str, "Node"]]:
        if type(self.value) is dict:
            for key, value in self.value.items():
                yield key, Node(value, self.clause.child(key))

    def elements(self) -> Iterator["Node"]:
        if type(self.value) is list:
            for position, value in enumerate(self.value):
                yield Node(value, self.clause.child(position))

    def descendants_with(self, key: str) -> Iterator["Node"]:
        """Every mapping at or below this node that has the key."""
        pending = [(self.value, self.clause.steps)] if type(self.value) in (dict, list) else []
        while pending:
            value, steps = pending.pop()
            if type(value) is dict and key in value:
                yield Node(value, Clause(self.clause.file, steps))
            for step, child in value.items() if type(value) is dict else enumerate(value):
                if type(child) is dict or type(child) is list:
                    pending.append((child, (*steps, step)))
