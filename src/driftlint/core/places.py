"""Where data travels, where a constraint is written, and where that is in a file."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Part = Literal["body", "query", "header", "path", "cookie", "response"]
Steps = tuple[str | int, ...]


class Site(NamedTuple):
    """Where data travels. `field` is dotted, with `[]` for items and `*` for a map's keys."""

    operation: str
    part: Part
    field: str = ""

    def child(self, name: str) -> "Site":
        return Site(self.operation, self.part, f"{self.field}.{name}" if self.field else name)

    def leads_to(self, goal: "Site") -> bool:
        """Whether this field is the goal's, or holds it."""
        path = self.field
        return not path or f"{goal.field}.".startswith((f"{path}.", f"{path}["))

    def item(self) -> "Site":
        return Site(self.operation, self.part, f"{self.field}[]")


class Clause(NamedTuple):
    """Where something is written. One clause can serve many sites, and the other way round."""

    file: str
    steps: Steps = ()

    def child(self, *steps: str | int) -> "Clause":
        return Clause(self.file, self.steps + steps)

    @property
    def parent(self) -> "Clause":
        return Clause(self.file, self.steps[:-1])

    @property
    def is_code(self) -> bool:
        """Whether it is a stretch of a handler's code, whose two steps are offsets in the file."""
        return len(self.steps) == 2 and all(type(step) is int for step in self.steps)

    @property
    def pointer(self) -> str:
        return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in self.steps)


@dataclass(frozen=True)
class Location:
    """A clause in its file's text. `column` counts characters from 1; `width` ends on the line."""

    file: str
    line: int
    column: int
    pointer: str
    width: int = 1
    source_line: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def operation_name(typed: str) -> str:
    """As findings spell it, if it is a method and a path; an operation id stays as it is."""
    method, _, path = typed.strip().partition(" ")
    return f"{method.upper()} {path.strip()}" if path else method
