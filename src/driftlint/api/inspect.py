"""`driftlint inspect`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from driftlint.api.contracts import given_models, open_contract
from driftlint.api.options import Options
from driftlint.bind import Comparison, Link, hold_against
from driftlint.config import Api
from driftlint.core.declaration import Model
from driftlint.core.report import Coverage, Report
from driftlint.core.values import Json
from driftlint.core.wording import counted, printable
from driftlint.models import describe, snapshot_of

_BASES = {"guess": "only a guess, so not bound", "elimination": "the only field that fits"}


@dataclass(frozen=True)
class Inspection:
    """What the models declare and, if a spec was given, what that binds to."""

    models: tuple[Model, ...]
    comparison: Comparison | None = None

    def as_json(self) -> Mapping[str, Json]:
        """A snapshot, which can be given wherever a model can."""
        snapshot = snapshot_of(self.models)
        if self.comparison:
            snapshot["bindings"] = [link.binding.as_json() for link in self.comparison.links]
        return snapshot

    def as_lines(self, verbose: bool) -> list[str]:
        blocks = [describe(model, is_whole=verbose) for model in self.models]
        if self.comparison:
            blocks += _binding_blocks(self.comparison.links)
            blocks += (detail.split("\n") for detail in self.comparison.details)
        return [printable(line) for block in blocks for line in ("", *block)][1:]


def inspect(
    model: str | Path | Sequence[str | Path],
    spec: str | Path | None = None,
    *,
    options: Options | None = None,
) -> Report:
    """A report without findings, whose `supplement` is an `Inspection`."""
    paths = [str(model)] if isinstance(model, str | Path) else list(map(str, model))
    options, comparison = (options or Options()).for_run(), None
    models = given_models(Api("", tuple(paths)), options)
    if spec is not None:
        [api] = options.apis(spec, paths, ())
        comparison = hold_against(open_contract(api, options), models, api)
    gaps = (comparison.not_checked, comparison.details) if comparison else ((), ())
    coverage = Coverage((counted(len(models), "model"),), *gaps)
    return Report((), coverage, Inspection(models, comparison))


def _binding_blocks(links: Sequence[Link]) -> list[list[str]]:
    rows: dict[str, dict[tuple[str, str], None]] = {}
    for link in links:
        field = link.site.field or "the whole"
        place = f"{field} ({link.site.part}, {_BASES.get(link.basis, f'by {link.basis}')})"
        rows.setdefault(f"{link.model} in {link.site.operation}", {})[link.name, place] = None
    width = max((len(link.name) for link in links), default=0)
    return [
        [heading, *(f"  {name:{width}}  ->  {place}" for name, place in pairs)]
        for heading, pairs in rows.items()
    ]
