"""What `--fix` did, or what `--diff` would do."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from driftlint.core.report import Finding
from driftlint.core.values import Json
from driftlint.core.wording import counted, wrap
from driftlint.fix.describe import title_of
from driftlint.fix.step import Step


@dataclass(frozen=True)
class Repairs:
    made: Sequence[Step] = ()
    refused: Sequence[Step] = ()  # each with its `obstacle`
    admitted: int = 0  # rejected requests that only the new spec admits
    rejected: int = 0
    patch: str | None = None  # if it is given, nothing was written

    def __add__(self, other: "Repairs") -> "Repairs":
        return Repairs(
            (*self.made, *other.made),
            (*self.refused, *other.refused),
            self.admitted + other.admitted,
            self.rejected + other.rejected,
            None if other.patch is None else (self.patch or "") + other.patch,
        )

    def as_json(self) -> Mapping[str, Json]:
        return {
            "fixed": [_as_json(steps) for steps in _by_finding(self.made)],
            "not_fixed": [
                {**_as_json(steps), "why": steps[0].obstacle} for steps in _by_finding(self.refused)
            ],
            "patch": self.patch,
        }

    def as_lines(self, verbose: bool) -> list[str]:
        made = _by_finding(self.made)
        verb = "Fixed" if self.patch is None else "Would fix"
        lines = [f"{verb} {counted(len(made), 'finding')}:" if made else f"{verb} nothing."]
        for steps in made:
            lines += wrap(_described(steps), "  ", "    ")
        if self.admitted:
            rejected = counted(self.rejected, "rejected request")
            lines += wrap(
                f"The new spec admits {self.admitted:,} of {rejected}; the old one refused them."
            )
        for steps in _by_finding(self.refused):
            lines += wrap(f"Not fixed, as {steps[0].obstacle}:")
            lines += wrap(_described(steps), "  ", "    ")
        return lines


def _by_finding(steps: Sequence[Step]) -> list[list[Step]]:
    groups: dict[object, list[Step]] = defaultdict(list)
    for step in steps:
        claim = step.claim
        groups[step.finding.rule, claim.stance, claim.site, claim.clause.file].append(step)
    return list(groups.values())


def _described(steps: Sequence[Step]) -> str:
    finding: Finding = steps[0].finding
    field = f"`{finding.field}` in " if finding.field else ""
    return f"{finding.location}: {field}{finding.operation}: {title_of(steps)}"


def _as_json(steps: Sequence[Step]) -> dict[str, Json]:
    finding = steps[0].finding
    return {
        "rule": finding.rule,
        "operation": finding.operation,
        "in": finding.part,
        "field": finding.field,
        "file": finding.location.file,
        "title": title_of(steps),
        "safety": "safe" if all(step.safety == "safe" for step in steps) else "unsafe",
    }
