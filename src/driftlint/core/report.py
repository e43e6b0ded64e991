"""What every command returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from driftlint.core.claim import Claim, Confidence, Evidence
from driftlint.core.places import Clause, Location, Part, Site
from driftlint.core.values import Json

Severity = Literal["error", "warning", "note"]
Safety = Literal["safe", "unsafe", "manual"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


@dataclass(frozen=True)
class Fix:
    title: str
    safety: Safety
    removed: tuple[tuple[int, str], ...] = ()  # numbered lines of the patch, before and after
    added: tuple[tuple[int, str], ...] = ()
    effect: str | None = None  # what it does to the logged requests


@dataclass(frozen=True)
class Finding:
    """There is one for each rule, operation, part and field."""

    rule: str
    severity: Severity
    confidence: Confidence
    message: str
    clause: Clause
    location: Location
    operation: str | None = None
    part: Part | None = None
    field: str | None = None
    values: tuple[Json, ...] = ()
    count: int = 0
    evidence: tuple[Evidence, ...] = ()
    help: str | None = None
    fix: Fix | None = None
    reproduce: str | None = None  # a shell command that shows it
    claims: tuple[Claim, ...] = ()  # what it rests on; fixes are planned from them


class Binding(NamedTuple):
    """An input, output or other fact of a model, and the field that it was compared with."""

    model: str
    kind: str
    name: str
    site: Site
    basis: str

    def as_json(self) -> dict[str, Json]:
        """Returns it as the JSON reports spell it."""
        place = {"operation": self.site.operation, "in": self.site.part, "field": self.site.field}
        fact = {"model": self.model, "kind": self.kind, "name": self.name}
        return {**fact, **place, "by": self.basis}


@dataclass(frozen=True)
class Coverage:
    """What was and was not checked. The phrases end every text report."""

    checked: tuple[str, ...] = ()  # "4 operations", "1 model"
    not_checked: tuple[str, ...] = ()  # "37 cut bodies"
    details: tuple[str, ...] = ()  # sentences for --verbose
    records: int = 0
    skipped: Mapping[str, int] = field(default_factory=dict)
    requests: int = 0
    bindings: tuple[Binding, ...] = ()


class Supplement(Protocol):
    """What one command reports besides findings, such as the causes that `triage` found."""

    def as_json(self) -> Mapping[str, Json]:
        """Keys to add at the top of the JSON report."""

    def as_lines(self, verbose: bool) -> list[str]:
        """Plain text, at most 80 columns wide."""


@dataclass(frozen=True)
class Report:
    findings: tuple[Finding, ...]
    coverage: Coverage
    supplement: Supplement | None = None  # shown in place of the findings
    overview: Supplement | None = None  # shown after them
    command: str = "check"
    exempted: Mapping[str, int] = field(default_factory=dict)  # "baselined", "ignored"
    remarks: tuple[str, ...] = ()  # sentences on what the run wrote

    def fails(self, threshold: Severity | Literal["never"] = "error") -> bool:
        if threshold == "never":
            return False
        failing = SEVERITIES[: SEVERITIES.index(threshold) + 1]
        return any(finding.severity in failing for finding in self.findings)
