"""Says what a run did and did not check."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from driftlint.checks.substance import LOG_GRPC_STATUS, Checked, unread_body_key
from driftlint.core.report import Coverage
from driftlint.core.wording import counted, listed
from driftlint.spec import Contract

if TYPE_CHECKING:
    from driftlint.bind import Comparison
    from driftlint.core.model import Model
    from driftlint.distribution.change import InputDrift
    from driftlint.evidence.collect.tally import Tally
    from driftlint.evidence.inputs import LoadedInputs


def coverage_of(
    contract: Contract | None,
    models: Sequence[Model],
    comparison: Comparison | None,
    logged: LoadedInputs | None,
    *,
    is_triage: bool = False,
) -> Coverage:
    """Return what a run on one API checked, and what it could not, from its loaded inputs."""
    tally, stats = (logged.observed.tally, logged.stats) if logged else (None, None)
    records = tally.records if tally else 0
    checked = [counted(len(contract.operations), "operation")] if contract else []
    served = comparison.checked if comparison else {}
    others = [m for m in models if m.source not in served and not m.resolved]
    checked += dict.fromkeys(str(model.resolved) for model in models if model.resolved)
    checked += [*served.values(), *([counted(len(others), "model")] if others else [])]
    links = comparison.links if comparison else ()
    if declared := {link.model for link in links if link.kind == "values"}:
        checked.append(counted(len(declared), "file of values", "files of values"))
    checked += [counted(tally.count(), "request")] if tally and records else []
    not_checked = [
        *(stats.not_checked if stats else ()),
        *(_unvalidated(tally) if tally else ()),
        *(comparison.not_checked if comparison else ()),
    ]
    details = [*(comparison.details if comparison else ()), *(_unmatched(tally) if tally else ())]
    details += stats.details if stats else ()
    if contract and logged and (key := unread_body_key(contract, logged)):
        not_checked.append(f"the bodies under `{key}` (name it as `request-body` in [log-fields])")
    if contract and contract.source and (gaps := contract.source.gaps):
        summary = f"{counted(len(gaps), 'place')} in the code, such as {gaps[0]}"
        not_checked += gaps if len(gaps) <= 2 else [summary]
        details += (f"{gap}." for gap in gaps if len(gaps) > 2)
    not_checked += contract.bundle.not_checked if contract else ()
    if contract and (simplified := contract.registry.simplified):
        not_checked.append(f"some branches of {counted(len(simplified), 'union')} with too many")
        details += (
            f"Too many branches: {contract.locate(clause)}."
            for clause in sorted(simplified, key=repr)
        )
    if tally and records and not is_triage:  # which lists the requests by category
        aside, seen = _by_evidence(tally)
        if aside:
            not_checked.append(f"{counted(aside, 'request')} whose status says nothing of fields")
        if contract and (idle := [name for name in contract.operations if name not in seen]):
            not_checked.append(f"traffic of {counted(len(idle), 'operation')}, as the log has none")
            details.append(f"No traffic for: {listed(idle, 20)}.")
    skipped = dict(stats.skipped) if stats else {}
    bindings = tuple(dict.fromkeys(link.binding for link in links if link.basis != "guess"))
    return Coverage(
        tuple(checked),
        tuple(not_checked),
        tuple(details),
        records,
        skipped,
        bindings=bindings,
    )


def joined(coverages: Sequence[tuple[str, Coverage]], *, is_found: bool = False) -> Coverage:
    """Merge the coverage of several specs, each under its name.

    A single spec is named only if `is_found`, which means that the user did not name it.
    """
    if len(coverages) == 1:
        [(name, only)] = coverages
        return replace(only, checked=(f"{name} ({', '.join(only.checked)})",)) if is_found else only
    return Coverage(
        checked=tuple(f"{name} ({', '.join(each.checked)})" for name, each in coverages),
        not_checked=tuple(
            f"in {name}, {gap}" for name, each in coverages for gap in each.not_checked
        ),
        details=tuple(detail for _, each in coverages for detail in each.details),
        records=sum(each.records for _, each in coverages),
        skipped=sum((Counter(each.skipped) for _, each in coverages), Counter()),
        bindings=tuple(binding for _, each in coverages for binding in each.bindings),
    )


def check_coverage(checked: Checked, models: Sequence[Model]) -> Coverage:
    """Return the coverage of `check`, which also names the inputs that were not given."""
    api, contract, comparison, logged, _ = checked
    coverage = coverage_of(contract, models, comparison, logged)
    inputs = {"model": comparison, "traffic": api.traffic}
    if absent := [name for name, given in inputs.items() if not given]:
        gap = f"{' or '.join(absent)}, as none was given"
        coverage = replace(coverage, not_checked=(*coverage.not_checked, gap))
    return coverage


def unexplained_failures(checks: Sequence[Checked]) -> Iterator[str]:
    """Yield a sentence on the logs' failed requests, for a run that blames none on a contract."""
    if not (tallies := [each.logged.observed.tally for each in checks if each.logged]):
        return
    from driftlint.validate.outcome import FAILURES

    if failed := sum(tally.count(each) for tally in tallies for each in ("rejected", *FAILURES)):
        yield f"{counted(failed, 'logged request')} failed. `driftlint triage` looks for the cause."


def with_input_drift(coverage: Coverage, drift: InputDrift | None) -> Coverage:
    """Return the coverage with the fields whose distribution was compared, and those whose not."""
    if drift is None:
        return coverage
    against = {"reference": "the reference", "model": "training", "earlier": "the log's start"}
    checked = (f"{counted(n, 'field')} against {against[by]}" for by, n in drift.compared.items())
    gaps, details = [], []
    for reason, fields in drift.gaps.items():
        names = listed(dict.fromkeys(f"`{name}`" for _, name in fields), 2)
        gaps.append(f"input drift of {counted(len(fields), 'field')} {reason} ({names})")
        places = (f"{name} in {operation}" for operation, name in fields)
        details.append(f"Fields {reason}: {listed(places, 40)}.")
    if drift.left_out:
        details.append(f"Left out as ids, times or free text: {listed(drift.left_out, 40)}.")
    return replace(
        coverage,
        checked=(*coverage.checked, *checked),
        not_checked=(*coverage.not_checked, *gaps),
        details=(*coverage.details, *details),
    )


def unseen_parts(contract: Contract) -> Iterator[str]:
    """Yield the parts of a contract that a diff could not look into."""
    if dangling := contract.bundle.dangling:
        yield f"what is behind {counted(len(dangling), 'broken `$ref`')}"
    yield from contract.bundle.not_checked
    yield from contract.source.gaps if contract.source else ()


def _by_evidence(tally: Tally) -> tuple[int, set[str]]:
    """Return how many requests say nothing of fields, and the operations of those that do."""
    from driftlint.validate.outcome import EVIDENCE

    aside = tally.count() - sum(map(tally.count, EVIDENCE)) - tally.without_grpc_status
    return aside, {name for name, outcome in tally.outcomes if outcome in EVIDENCE}


def _unvalidated(tally: Tally) -> Iterator[str]:
    for gap, count in sorted(tally.gaps.items()):
        plural = (
            gap.replace("body", "bodies").replace("stream", "streams").replace("record", "records")
        )
        yield counted(count, gap, plural)
    for name, printed in sorted(tally.printed.items()):
        if not printed.seem_sent:
            yield (
                f"{counted(printed.count, 'printed response')} of {name}, of which "
                f"{printed.invalid:,} break the spec (log them with their status to check them)"
            )
    if tally.without_grpc_status:
        calls = counted(tally.without_grpc_status, "gRPC call")
        yield f"the outcome of {calls} without a gRPC status ({LOG_GRPC_STATUS})"
    if unmatched := tally.records - tally.count():
        commonest = max(tally.unmatched.ranked(), key=lambda entry: entry[1].count, default=None)
        such_as = f", such as {commonest[0]}" if commonest else ""
        yield f"{counted(unmatched, 'request')} for no operation of the spec{such_as}"
    tally.attempts.trim()
    if tally.attempts.rest:
        yield "short retry storms, as only a sample of so many rejections is chained"


def _unmatched(tally: Tally) -> Iterator[str]:
    commonest = sorted(tally.unmatched.ranked(), key=lambda entry: -entry[1].count)
    if commonest:
        paths = (f"{name} ({seen.count:,})" for name, seen in commonest)
        yield f"Not in the spec: {listed(paths, 10)}."
