"""The record of how a handler uses a request."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from driftlint.core.places import Part, Site
from driftlint.core.serving import Handling
from driftlint.source.python.containers import Seq
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.state import StateSlots
from driftlint.source.python.values import ABSENT, CodePlace

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"


@dataclass(eq=False)
class InferredField:
    """A part of a request that no schema declares, as the handler's code uses it."""

    place: CodePlace
    owner: Site | None = None  # the object that it is a property of
    forks: int = 0  # the unknown conditions around its first use
    members: dict[str, InferredField] = field(default_factory=dict)
    item: InferredField | None = None
    type: str | None = None  # the JSON type that the handler casts it to
    default: Any = ABSENT
    raises_if_absent: bool = False  # on every path
    is_tested: bool = False  # the handler asks whether it is there
    is_settled: bool = False  # a parser's argument, or a request without it, gave `is_required`
    is_required: bool | None = False  # None: that cannot be worked out
    is_file: bool = False
    choices: Seq | None = None  # the handler refuses any other value
    declared: Any = None  # the schema class that the handler gives it to
    # What the handler has written into it; under "" if the key is unknown.
    written: StateSlots = field(default_factory=dict)

    @property
    def needs_presence(self) -> bool | None:
        """Whether a request without it is certain to fail; None if that is not known."""
        return self.is_required if self.is_settled else self.raises_if_absent and not self.is_tested


@dataclass(eq=False)
class RequestTrace:
    """The record of what one operation's handler does with a request."""

    operation: str
    place: CodePlace
    omitted: tuple[Site, ...] = ()  # the fields that this request lacks, all of one object
    required: Mapping[Site, bool | None] = field(default_factory=dict)  # as earlier runs showed
    fields: dict[Site, InferredField] = field(default_factory=dict)  # the properties that are read
    checked_unseen: set[Site] = field(default_factory=set)  # objects that other code may validate
    undecided: set[tuple[object, frozenset[Site]]] = field(default_factory=set)  # by `if`
    calls_model: bool = False
    has_raised: bool = False  # for want of an omitted field, on some path
    roots: dict[Part, InferredField] = field(default_factory=dict)
    media: dict[str, None] = field(default_factory=dict)  # the types that the body is read as
    declared: set[Site] = field(default_factory=set)  # by a schema or a parameter
    null_tested: set[Site] = field(default_factory=set)
    checked: set[Site] = field(default_factory=set)  # tested against a list of values
    none_if_absent: set[Site] = field(default_factory=set)
    special_cases: dict[Site, list[Any]] = field(default_factory=dict)  # compared with `==`
    changed_in_place: dict[Site, Handling] = field(default_factory=dict)
    without_dummies: set[Site] = field(default_factory=set)  # by `drop_first` on a single row
    compared_labels: list[Any] = field(default_factory=list)  # that predictions are compared with
    enforced: set[Site] = field(default_factory=set)  # those whose other values are refused

    @property
    def open_fields(self) -> dict[Site, InferredField]:
        """The properties for which only a request without them can show whether they are needed."""
        fields = self.fields.items()
        return {site: e for site, e in fields if not (e.is_settled or e.needs_presence)}

    def lacks_member(self, site: Site) -> bool:
        """Whether the omitted fields are properties of the object at a site."""
        return any(each == site.child(each.path[-1]) for each in self.omitted[:1])

    def lacks_inside(self, site: Site) -> bool:
        """Whether the omitted fields lie inside a site, which the request therefore has."""
        return any(e.part == site.part and site.path.holds(e.path) for e in self.omitted[:1])

    def with_read_fields(self, sites: Iterable[Site]) -> frozenset[Site]:
        """Return the sites, plus the fields that the code reads from any whole body or query."""
        roots = (site for site in sites if not site.path and site.part in self.roots)
        below = (root.child(name) for root in roots for name in self.roots[root.part].members)
        return frozenset((*sites, *below))


def trace_of(run: Interpreter) -> RequestTrace:
    """Return the trace of the handler that is being followed, or an empty one outside handlers."""
    return run.adapter_state.get(RequestTrace) or RequestTrace("", run.place)
