"""`driftlint triage`: finds why logged requests failed, in a whole log or in one that grows."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from driftlint import catalog
from driftlint.api.candidates import ApiChoice, ApiReading
from driftlint.api.inference import inference_operations
from driftlint.api.inputs import tallied
from driftlint.api.reference import input_drift
from driftlint.checks import RuleInputs, run_checks
from driftlint.checks.input_drift import finding_of
from driftlint.checks.probes import BUILT_IN_ROUTES
from driftlint.checks.substance import require_a_read_log, require_matches
from driftlint.config import Api
from driftlint.core.errors import UnusableInput
from driftlint.core.exchange import Exchange
from driftlint.core.report import Finding, Report
from driftlint.core.wording import counted, listed, quoted
from driftlint.documents.sources import without_secrets
from driftlint.evidence.collect.tally import Tally
from driftlint.evidence.conclude.conclusions import Conclusions, conclude
from driftlint.evidence.inputs import LoadedInputs
from driftlint.fix.describe import with_fix
from driftlint.fix.plan import Planner
from driftlint.incident.breakdown import break_down
from driftlint.incident.confirm import confirming_commands
from driftlint.incident.gate import judge, read_share
from driftlint.incident.summary import summarise
from driftlint.options import Options, Paths, names_in
from driftlint.report.no_values import shown
from driftlint.report.sections.coverage import coverage_of, with_input_drift
from driftlint.spec.mistaken import looks_like_spec
from driftlint.traffic import ReadStats, read_traffic
from driftlint.traffic.io.blocks import start_of_stdin
from driftlint.traffic.io.paths import STDIN, find_logs, total_bytes
from driftlint.traffic.io.stopping import is_stop_requested
from driftlint.traffic.keys import keys_of_logs
from driftlint.traffic.read import finalize_stats, noting_dropped
from driftlint.workspace.contracts import other_contracts

_ENOUGH_TO_CHOOSE = 20_000  # requests besides probes
_POLL_S = 0.2
# Between two reports, reading gets most of the time, as long as events stay prompt.
_LEAST_PAUSE_S, _MOST_PAUSE_S, _READING_PER_REPORTING = 0.5, 2, 5


class TriageState(NamedTuple):
    """What is known so far of a log that grows."""

    report: Report | None  # None: there is nothing to report on yet
    waiting_for: str = ""  # why not, if lines have come
    is_behind: bool = False  # more has been written than was read
    is_last: bool = False


def triage(
    logs: Paths,
    spec: str | Path | None = None,
    models: Paths = (),
    *,
    by: str | None = None,
    fail_above: str | float | None = None,
    options: Options | None = None,
) -> Report:
    """Find the root causes of the failures in logs.

    The report's `supplement` is an `Incident`. Without `spec`, the configured or found API whose
    routes match the log is used. `by` is a key of the log, and `fail_above` a share such as "5%".
    """
    run = _Triage(logs, spec, models, by, fail_above, options)
    try:
        return run.whole()
    except UnusableInput:
        if is_stop_requested():  # the log is not to blame
            raise UnusableInput("Interrupted before a request was read.") from None
        raise


def follow(
    logs: Paths,
    spec: str | Path | None = None,
    models: Paths = (),
    *,
    by: str | None = None,
    fail_above: str | float | None = None,
    options: Options | None = None,
) -> Iterator[TriageState]:
    """Yield the state of growing logs every second or so, until all are pipes that have closed.

    The arguments are those of `triage`. A state holds only until the next one is asked for.
    """
    if options and options.cluster:
        raise UnusableInput("--follow reads on this machine, and --cluster on others. Give one.")
    return _Triage(logs, spec, models, by, fail_above, options).states()


class _Triage:
    def __init__(
        self,
        logs: Paths,
        spec: str | Path | None,
        models: Paths,
        by: str | None,
        fail_above: str | float | None,
        options: Options | None,
    ) -> None:
        self._options = options = (options or Options()).for_run()
        if not logs:
            raise UnusableInput("No log to triage. Name one, or pipe it in.")
        if log := next(filter(looks_like_spec, names_in(logs)), None):
            raise UnusableInput(f"{log}: not a log, but a spec. Give it with --spec.")
        if by is not None and not any(map(str.isalnum, by)):
            raise UnusableInput("--by takes a key of the log, such as pod or client.")
        self._by, self._piped = by, b""
        self._limit = None if fail_above is None else read_share(str(fail_above))
        if spec is not None or len(options.config.api) == 1:
            [api] = options.apis(spec, models, logs)
        else:
            api = Api("", models=names_in(models), traffic=names_in(logs))
        self._logs, self._choice = api.traffic, ApiChoice(api, options, by)
        if api.spec:
            options.require_a_rule(
                "triage", {"traffic", "reference", *("model" for _ in api.models)}
            )
        fields = options.config.log_fields
        self._fields = structs.replace(fields, labels=(*fields.labels, *filter(None, [by])))

    def whole(self) -> Report:
        """Return the report on the logs, once they have ended or the reading was stopped."""
        stats = self._tally_to_choose() if self._choice.found else None
        reading, gaps = self._choice.best()
        if stats:
            tally = reading.collector.finish()
        else:
            tally, stats = tallied(
                self._logs, reading.contract, self._fields, reading.settings, self._options
            )
        self._piped = bytes(start_of_stdin) if STDIN in self._logs else b""
        is_partial = is_stop_requested()
        return self._report(reading, tally, stats, gaps, is_partial, is_cut_short=is_partial)

    def states(self) -> Iterator[TriageState]:
        """Yield the state of the logs again and again."""
        from driftlint.traffic.follow import Follower

        window = self._options.window
        follower = Follower(self._logs, self._fields, window)
        state, due, reported = TriageState(None), 0.0, None
        while not state.is_last:
            is_last, began = follower.has_ended or is_stop_requested(), time.monotonic()
            exchanges = follower.exchanges(is_last=is_last)
            self._choice.add(noting_dropped(exchanges, window, follower.stats))
            self._piped = follower.first_content
            if is_last or time.monotonic() >= due:
                began_report = time.monotonic()
                read = self._choice.given.collector.finish().records, follower.stats.skipped.total()
                if is_last or read != reported:
                    state, reported = self._state(follower.stats, is_last, follower.is_behind), read
                yield state._replace(is_behind=follower.is_behind)
                pause = _READING_PER_REPORTING * (time.monotonic() - began_report)
                due = time.monotonic() + min(max(pause, _LEAST_PAUSE_S), _MOST_PAUSE_S)
            if not (is_last or follower.is_behind or follower.has_ended):
                time.sleep(max(began + _POLL_S - time.monotonic(), 0))

    def _state(self, stats: ReadStats, is_last: bool, is_behind: bool) -> TriageState:
        reading, gaps = self._choice.best()
        tally, is_stopped = reading.collector.finish(), is_stop_requested()
        tally.attempts.trim()
        finalize_stats(stats)
        try:
            if not (tally.records or tally.gaps or stats.outside_window):
                lines = counted(stats.skipped.total(), "line")
                remedy = "Without --follow, triage says what it finds in them"
                raise UnusableInput(
                    f"{listed(self._logs, 3)}: no request in {lines}. {remedy}."
                    if stats.skipped
                    else f"{listed(self._logs, 3)}: no line has come."
                )
            report = self._report(
                reading, tally, stats, gaps, is_stopped, is_stopped and is_behind, not is_last
            )
        except UnusableInput as error:
            if is_last:
                raise
            return TriageState(None, str(error) if tally.records or stats.skipped else "")
        return TriageState(report, is_last=is_last)

    def _tally_to_choose(self) -> ReadStats | None:
        """Tally enough of the logs to choose an API, and return the stats if that was all."""
        stats, is_whole = ReadStats(), True
        can_reread = total_bytes(find_logs(self._logs, ReadStats())) is not None

        def enough(exchanges: Iterable[Exchange]) -> Iterator[Exchange]:
            nonlocal is_whole
            count = 0
            for each in exchanges:
                yield each
                if can_reread and self._options.window.holds(each.time):
                    count += not BUILT_IN_ROUTES.fullmatch(f"{each.method} {each.target}")
                if count > _ENOUGH_TO_CHOOSE and not is_stop_requested():
                    is_whole = False
                    return

        exchanges = read_traffic(self._logs, self._fields, stats, self._options.window.since)
        self._choice.add(enough(noting_dropped(exchanges, self._options.window, stats)))
        return stats if is_whole else None

    def _report(
        self,
        reading: ApiReading,
        tally: Tally,
        stats: ReadStats,
        gaps: Sequence[str],
        is_partial: bool,
        is_cut_short: bool,
        is_growing: bool = False,
    ) -> Report:
        api, contract, options = reading.api, reading.contract, self._options
        loaded = reading.compared.with_traffic(tally, stats)
        require_matches(api, contract, loaded)
        # First, as the memory that it takes is then free for the conclusions.
        drift = input_drift(api, contract, loaded, options, over_time=True)
        conclusions = conclude(contract, loaded.observed)
        if not conclusions.causes or (self._limit is not None and not is_growing):
            require_a_read_log(api, contract, loaded)
        findings = self._findings(reading, loaded, conclusions)
        changed = options.settle(finding_of(change, contract) for change in drift.changes)
        incident = replace(
            summarise(contract, loaded.observed, conclusions.causes, findings),
            confirm_with=confirming_commands(api, options),
            input_drift=changed,
            is_partial=is_partial,
            failed_starts=stats.failed_starts,
        )
        if self._by:
            if not (is_partial or is_growing or any(tally.by_label)):
                raise self._unknown_key(self._by)
            incident = replace(incident, breakdown=break_down(self._by, tally, conclusions.causes))
        if self._limit is not None:
            work = inference_operations(tally, contract)
            gate = judge(
                tally, work, self._limit, has_spec=bool(contract), is_cut_short=is_cut_short
            )
            incident = replace(incident, gate=gate)
        coverage = coverage_of(contract, loaded.models, loaded.comparison, loaded, is_triage=True)
        coverage = with_input_drift(coverage, drift)
        return Report(
            (*findings, *changed),
            replace(coverage, not_checked=(*gaps, *coverage.not_checked)),
            shown(incident, options),
            command="triage",
            remarks=(_found(api, loaded),) if reading in self._choice.found else (),
        )

    def _findings(
        self, reading: ApiReading, loaded: LoadedInputs, conclusions: Conclusions
    ) -> Sequence[Finding]:
        api, contract, options = reading.api, reading.contract, self._options
        if not contract:
            return ()
        inputs = RuleInputs(
            contract, shown(conclusions.claims, options), conclusions.causes, loaded.observed.tally
        )
        found = run_checks(
            inputs, lambda rule: options.wants(rule) and "traffic" in catalog.rule(rule).sources
        )
        planner = Planner(
            contract,
            loaded.observed.vocabularies,
            loaded.observed.tally,
            found,
            partial(other_contracts, api, options),
        )
        return options.settle(
            with_fix(each, planner, api.generated) for each in found if each.count
        )

    def _unknown_key(self, key: str) -> UnusableInput:
        from difflib import get_close_matches

        keys = keys_of_logs(self._logs, self._piped, self._options.config.log_fields)
        keys = [
            each for each in dict.fromkeys((*get_close_matches(key, keys), *keys)) if each != key
        ]
        return UnusableInput(
            f"--by: no request in {listed(self._logs, 3)} has the key {quoted(key)}. "
            f"Choose from: {listed(keys, 20)}."
        )


def _found(api: Api, loaded: LoadedInputs) -> str:
    compared = loaded.comparison.checked if loaded.comparison else ()
    models = dict.fromkeys((*compared, *(model.source for model in loaded.models)))
    with_models = f", with {listed(map(without_secrets, models), 3)}" if models else ""
    return f"Found {without_secrets(api.spec)}{with_models}."
