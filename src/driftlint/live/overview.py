"""What a fuzzing run did, operation by operation."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from driftlint.core.values import Json
from driftlint.core.wording import wrap


@dataclass(frozen=True)
class Effort:
    operation: str
    requests: int = 0
    accepted: int = 0
    remark: str | None = None


@dataclass(frozen=True)
class FuzzOverview:
    seed: int
    efforts: Sequence[Effort]
    skipped: Mapping[str, str]
    stopped: str | None = None
    is_dry_run: bool = False

    def as_json(self) -> Mapping[str, Json]:
        operations = [{**asdict(each), "reached": bool(each.accepted)} for each in self.efforts]
        skipped = [{"operation": name, "reason": why} for name, why in self.skipped.items()]
        run = {"seed": self.seed, "dry_run": self.is_dry_run, "stopped": self.stopped}
        return {"fuzz": {**run, "operations": operations, "skipped": skipped}}

    def as_lines(self, verbose: bool) -> list[str]:
        if self.is_dry_run:
            lines = ["Would call:", *(f"  {each.operation}" for each in self.efforts)]
        else:
            lines = [f"requests   2xx  operation (seed {self.seed})"]
            for each in self.efforts:
                share = f"{each.accepted / each.requests:.0%}" if each.requests else "-"
                remark = f": {each.remark}" if each.remark else ""
                first = f"{each.requests:>8,}  {share:>4}  "
                lines += wrap(each.operation + remark, first, " " * len(first))
        lines += skipped_lines(self.skipped)
        return lines + (["", *wrap(f"Stopped early: {self.stopped}.")] if self.stopped else [])


def skipped_lines(skipped: Mapping[str, str]) -> list[str]:
    lines = [line for name, why in skipped.items() for line in wrap(f"{name}: {why}", "  ", "    ")]
    return ["", "Skipped (call one with --include):", *lines] if lines else []
