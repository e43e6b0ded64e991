"""The report that every command returns, with its findings and coverage."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple, Protocol

from driftlint.core.claim import Claim, Confidence, Evidence
from driftlint.core.condition import When
from driftlint.core.field_path import FieldPath
from driftlint.core.places import Clause, Location, Part, Site
from driftlint.core.values import UNSTATED, Json

Severity = Literal["error", "warning", "note"]
Safety = Literal["safe", "unsafe", "manual"]
ChangeKind = Literal["unit", "swap", "constant", "missing", "unseen", "range", "shift", "share"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


@dataclass(frozen=True)
class Fix:
    """A proposed change that resolves a finding, as reports show it."""

    title: str
    safety: Safety
    removed: tuple[tuple[int, str], ...] = ()  # numbered lines of the patch, before and after
    added: tuple[tuple[int, str], ...] = ()
    effect: str | None = None  # what it does to the logged requests


class Histograms(NamedTuple):
    """The shares of a field's values in some bins, in its reference and in the traffic."""

    bins: tuple[str, ...]
    reference: tuple[float, ...]  # empty if it states no distribution
    traffic: tuple[float, ...]

    @property
    def sides(self) -> dict[str, tuple[float, ...]]:
        """The two histograms, by name."""
        return {"reference": self.reference, "traffic": self.traffic}


@dataclass(frozen=True, eq=False)
class Key:
    """One part of a finding that a baseline or an ignore can accept by itself.

    It holds no wording.
    """

    witness: str
    about: str | None = None  # tells apart what one rule can say of one field: "maximum"
    value: Json = UNSTATED  # one of the offending values
    found: Json = UNSTATED  # the limit, size or type that the witness has
    stated: Json = UNSTATED  # and the one that the contract has
    when: When = ()
    is_logged: bool = False  # the value is known only from a log
    origin: object = None  # the claim or change that it is a part of


@dataclass(frozen=True)
class Finding:
    """One fault of a contract, as it is reported.

    There is one for each rule, operation, part and field.
    """

    rule: str
    severity: Severity
    confidence: Confidence
    message: str
    clause: Clause
    location: Location
    operation: str | None = None
    part: Part | None = None
    path: FieldPath | None = None
    values: tuple[Json, ...] = ()
    count: int = 0
    evidence: tuple[Evidence, ...] = ()
    help: str | None = None
    fix: Fix | None = None
    reproduce: str | None = None  # a shell command that shows it
    claims: tuple[Claim, ...] = ()  # what it rests on; fixes are planned from them
    when: When = ()
    change: ChangeKind | None = None  # in a distribution
    histograms: Histograms | None = None
    keys: tuple[Key, ...] = field(default=(), compare=False, repr=False)
    # Words it again, for the keys that are left once the others are accepted.
    reword: "Callable[[Sequence[Key]], Finding] | None" = field(
        default=None, compare=False, repr=False
    )

    @property
    def field(self) -> str | None:
        """The path as reports spell it: dotted, with `[]` for items and `*` for a map's keys."""
        return None if self.path is None else str(self.path)

    @property
    def site(self) -> Site | None:
        """Where the data travels, if the finding is about a request or a response."""
        if self.operation is None or self.part is None:
            return None
        return Site(self.operation, self.part, self.path or FieldPath())


class Binding(NamedTuple):
    """An input, output or other fact of a model, and the field that it was compared with."""

    model: str
    kind: str
    name: str
    site: Site
    basis: str

    def as_json(self) -> dict[str, Json]:
        """Return the binding as the JSON reports spell it."""
        place = {"operation": self.site.operation, "in": self.site.part, "field": self.site.field}
        fact = {"model": self.model, "kind": self.kind, "name": self.name}
        return {**fact, **place, "by": self.basis}


@dataclass(frozen=True)
class Coverage:
    """What a run did and did not check.

    The phrases end every text report.
    """

    checked: tuple[str, ...] = ()  # "4 operations", "1 model"
    not_checked: tuple[str, ...] = ()  # "37 cut bodies"
    details: tuple[str, ...] = ()  # sentences for --verbose
    records: int = 0
    skipped: Mapping[str, int] = field(default_factory=dict)
    requests: int = 0
    bindings: tuple[Binding, ...] = ()


class Supplement(Protocol):
    """What one command reports besides findings, as plain data."""

    section: ClassVar[str]  # the module of `report.sections` that words it


@dataclass(frozen=True)
class Report:
    """The result of one command: its findings, its coverage and any further sections."""

    findings: tuple[Finding, ...]
    coverage: Coverage
    supplement: Supplement | None = None  # shown in place of the findings
    overview: Supplement | None = None  # shown after them
    command: str = "check"
    exempted: Mapping[str, int] = field(default_factory=dict)  # "baselined", "ignored"
    remarks: tuple[str, ...] = ()  # sentences on what the run wrote, or what to run next

    def fails(self, threshold: Severity | Literal["never"] = "error") -> bool:
        """Whether any finding is at least as severe as the threshold."""
        if threshold == "never":
            return False
        failing = SEVERITIES[: SEVERITIES.index(threshold) + 1]
        return any(finding.severity in failing for finding in self.findings)


Progress = Callable[[int, int | None], None]  # the bytes of logs that are read, and their total
