"""Applies the baseline and the ignores to what a command found."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from driftlint.baseline.file import Baseline, baseline_text, read_baseline
from driftlint.baseline.filtering import Filtered, apply
from driftlint.baseline.ignores import (
    IgnoreIndex,
    LocatedIgnore,
    configured_ignores,
    marked_ignores,
)
from driftlint.baseline.run import RunScope
from driftlint.baseline.upkeep import obsolete_entries, obsolete_ignores, rewritten
from driftlint.config import Api, FoundApi
from driftlint.core.report import Finding, Report
from driftlint.core.wording import counted
from driftlint.documents.sources import is_path, without_secrets
from driftlint.options import Options
from driftlint.spec import Contract

DEFAULT_BASELINE = "driftlint-baseline.json"


def suppressed(report: Report, options: Options, contract: Contract | None = None) -> Report:
    """Return a report, whose `command` must be set, without what is baselined or ignored.

    With `options.write_baseline`, the baseline is written. The contract is the spec that the
    findings are about: it has the `x-driftlint-ignore` marks, and its `baseline` is the default.
    """
    suppressions = Suppressions(options)
    api = options.apis(contract.file, (), ())[0] if contract else Api("")
    left = suppressions.left(report.findings, report.command, api, contract)
    return suppressions.close(replace(report, findings=left))


class Suppressions:
    """The baselines and ignores of one command, which may check several specs.

    Only `close` writes.
    """

    def __init__(self, options: Options) -> None:
        self.options = options
        self._baselines: dict[str | None, Baseline] = {None: Baseline()}
        self._marks: dict[Contract | None, list[LocatedIgnore]] = {None: []}
        self._results: list[tuple[Api, Filtered]] = []
        self._configured: list[LocatedIgnore] = []
        if ignores := options.config.ignore:
            file = str(options.config_path)
            self._configured = list(configured_ignores(ignores, file))

    def baseline(self, api: Api) -> Baseline:
        """Return an API's baseline, which is read once, and is empty if there is none."""
        path = self._path(api)
        if path and path not in self._baselines:
            is_new = self.options.write_baseline and not Path(path).exists()
            self._baselines[path] = Baseline() if is_new else read_baseline(path)
        return self._baselines[path]

    def apply(self, findings: Sequence[Finding], api: Api, run: RunScope) -> Filtered:
        """Filter findings through the ignores and the baseline, without recording the result."""
        contract, path = run.contract, self._path(api)
        if contract and contract not in self._marks:
            self._marks[contract] = list(marked_ignores(contract))
        ignores = [*self._configured, *self._marks[contract]]
        if not (ignores or path):
            return Filtered(run, list(findings))
        if path and api.spec and (len(self.options.config.api) > 1 or isinstance(api, FoundApi)):
            name = without_secrets(api.spec)
            name = os.path.relpath(name, Path(path).parent) if is_path(name) else name
            run = structs.replace(run, spec=name.replace(os.sep, "/"))
        ignores_for, entries = IgnoreIndex(ignores, contract).covering, self.baseline(api).entries
        return apply(findings, run, ignores_for, entries, accepts_all=self.options.write_baseline)

    def left(
        self, findings: Sequence[Finding], command: str, api: Api, contract: Contract | None
    ) -> tuple[Finding, ...]:
        """Filter findings, record the result, and return those that are not suppressed."""
        filtered = self.apply(findings, api, RunScope(command, self.options.wants, contract))
        self.record(api, filtered)
        return tuple(filtered.left)

    def record(self, api: Api, filtered: Filtered) -> None:
        """Keep an API's final result for `close`."""
        self._results.append((api, filtered))

    def close(self, report: Report) -> Report:
        """Return the report with the suppressed counts, and notes on obsolete suppressions.

        With `--write-baseline`, it also writes the baselines.
        """
        results = [filtered for _, filtered in self._results]
        marks = [mark for filtered in results for mark in self._marks[filtered.run.contract]]
        if not (marks or self._configured or any(self._baselines)):
            return report
        # An ignore in the configuration may be for a spec that was not checked.
        checked = {Path(api.spec).resolve() for api, _ in self._results}
        is_whole = all(Path(api.spec).resolve() in checked for api in self.options.config.api)
        ignores = [*self._configured, *marks] if is_whole else marks
        notes = list(obsolete_ignores(ignores, results))
        remarks = []
        for path, baseline in self._baselines.items():
            own = [filtered for api, filtered in self._results if self._path(api) == path]
            if path and self.options.write_baseline:
                remarks.append(self._write(path, baseline, own))
            else:
                notes += obsolete_entries(baseline, own)
        exempted = sum((filtered.exempted for filtered in results), Counter[str]())
        return replace(
            report,
            findings=(*report.findings, *self.options.settle(notes)),
            exempted=dict(sorted(exempted.items())),
            remarks=(*report.remarks, *remarks),
        )

    def _path(self, api: Api) -> str | None:
        options = self.options
        path = options.baseline or api.baseline
        return path or (DEFAULT_BASELINE if options.write_baseline else None)

    def _write(self, path: str, baseline: Baseline, results: Sequence[Filtered]) -> str:
        from driftlint.documents.writing import replace_files

        entries = rewritten(baseline.entries, results)
        replace_files({path: baseline_text(entries).encode()})
        is_named = self.options.baseline or any(api.baseline == path for api, _ in self._results)
        hint = "" if is_named else " Name it with --baseline, or as `baseline` under [[api]]."
        return f"Wrote {counted(len(entries), 'entry', 'entries')} to {path}.{hint}"
