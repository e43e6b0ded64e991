"""An incident, as every format of `triage` shows it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from driftlint.core.report import Finding
from driftlint.core.wording import listed_values, quoted
from driftlint.evidence.causes import Cause
from driftlint.evidence.counters import Seen, Timeline, merged
from driftlint.evidence.errors import Misled, misleading_errors
from driftlint.evidence.knowledge import Knowledge
from driftlint.evidence.storms import Storm, find_storms
from driftlint.evidence.timings import Timings
from driftlint.incident.advice import headline, next_step, reasoning
from driftlint.incident.trend import Bins, bins_for, rise
from driftlint.judge.outcome import Outcome
from driftlint.spec import Contract

_FAILURES: tuple[Outcome, ...] = ("auth", "rate limit", "overload", "server error")
_SET_ASIDE = {"server error": "server or model exception", "overload": "overload or upstream down"}


@dataclass(frozen=True)
class Row:
    cause: Cause
    headline: str
    reasoning: str
    facts: tuple[tuple[str, str], ...]  # each under a short label: "model", "spec", "also"
    next_step: str
    values: tuple[object, ...]
    finding: Finding | None  # what `check` says of the same field, with its fix
    history: tuple[int, ...]  # the requests that it leads in, by bin

    @property
    def requests(self) -> int:
        """Each rejected request is counted in one row: that of its largest cause."""
        return self.cause.leading.seen.count


@dataclass(frozen=True)
class Incident:
    requests: int
    rejected: int
    rows: tuple[Row, ...]
    span: Seen
    bins: Bins | None  # None: the log has no times
    history: tuple[int, ...]  # all rejections, by bin
    traffic: tuple[int, ...]  # all requests, by bin
    rose_at: float | None
    storms: tuple[Storm, ...]
    timings: Mapping[str, Timings]
    set_aside: Mapping[str, int]
    failed_otherwise: int  # by auth, rate limits or the server's own failures
    unknown_categories: tuple[Finding, ...] = ()  # accepted, so no row has them


def summarise(
    contract: Contract | None,
    known: Knowledge,
    causes: Sequence[Cause],
    findings: Sequence[Finding],
) -> Incident:
    tally = known.tally
    bins = bins_for(tally.span) if tally.span.is_timed else None
    rejections = merged((cause.leading.timeline for cause in causes), Timeline())
    unknown = [finding for finding in findings if finding.rule == "unknown-category"]
    writer = _RowWriter(contract, known, causes, [f for f in findings if f not in unknown], bins)
    aside: Counter[str] = Counter()
    for (_, outcome), count in sorted(tally.outcomes.items()):
        if outcome not in ("accepted", "rejected"):
            aside[_SET_ASIDE.get(outcome, outcome)] += count
    return Incident(
        requests=tally.count(),
        rejected=tally.count("rejected"),
        rows=tuple(map(writer.row, causes)),
        span=tally.span,
        bins=bins,
        history=bins.of(rejections) if bins else (),
        traffic=bins.of(tally.timeline) if bins else (),
        rose_at=rise(tally.timeline, rejections, [cause.refused.seen.first for cause in causes]),
        storms=tuple(find_storms(tally.attempts)),
        timings={name: each for name, each in sorted(tally.timings.items()) if each.total},
        failed_otherwise=sum(map(tally.count, _FAILURES)),
        set_aside=dict(aside.most_common()),
        unknown_categories=tuple(f for f in unknown if f.severity != "note"),
    )


class _RowWriter:
    def __init__(
        self,
        contract: Contract | None,
        known: Knowledge,
        causes: Sequence[Cause],
        findings: Sequence[Finding],
        bins: Bins | None,
    ) -> None:
        self._contract, self._known, self._bins = contract, known, bins
        self._headlines = {cause.key: headline(cause, known) for cause in causes}
        self._misled: dict[object, Misled] = {m.site: m for m in misleading_errors(known.tally)}
        self._findings = {(f.operation, f.part, f.field): f for f in reversed(findings) if f.claims}

    def row(self, cause: Cause) -> Row:
        known, contract = self._known, self._contract
        spec_at = self._spec_at(cause)
        has_model = bool(known.vocabularies or known.model_claims)
        is_ours = cause.verdict.blame in ("stale-contract", "stricter-server")
        return Row(
            cause,
            self._headlines[cause.key],
            reasoning(cause, known, has_spec=contract is not None),
            self._facts(cause, spec_at),
            next_step(cause, known, spec_at, has_model=has_model),
            known.shown(cause.values),
            self._findings.get(cause.key.site) if is_ours else None,
            self._bins.of(cause.leading.timeline) if self._bins else (),
        )

    def _spec_at(self, cause: Cause) -> str | None:
        contract = self._contract
        operation = contract and contract.operations.get(cause.key.site.operation)
        if not (contract and operation):
            return None
        return str(contract.locate(cause.reason.clause or operation.node.clause))

    def _facts(self, cause: Cause, spec_at: str | None) -> tuple[tuple[str, str], ...]:
        reason, refused, facts = cause.reason, cause.refused, []
        if evidence := cause.verdict.evidence:
            facts.append((str(evidence.witness), evidence.detail))
        if reason.standing == "invalid" and spec_at:
            facts.append(("spec", f"{spec_at} {_demand(cause)}"))
        elif reason.kind == "value" and type(reason.limit) is list:
            facts.append(("server", f"allows {listed_values(reason.limit)}"))
        if (
            cause.sizes.measures
            and reason.kind in ("bound", "shape")
            and reason.keyword != "pattern"
        ):
            facts.append(("sent", self._known.size_range(reason.keyword, cause.sizes)))
        if misled := self._misled.get(cause.key.site):
            facts.append(("error", f"misleads: {misled.message}"))
        distinct = refused.requests
        if 0 < distinct.count * 1.5 < refused.seen.count and distinct.is_exact:
            facts.append(
                ("repeats", f"{refused.seen.count:,} attempts, {distinct.count:,} distinct")
            )
        if stuck := refused.seen.count - cause.sole:
            other = self._headlines[
                min(cause.alongside, key=lambda key: (-cause.alongside[key], key))
            ]
            facts.append(
                ("also", f"{stuck:,} of {refused.seen.count:,} would still fail, most on {other}")
            )
        return tuple(facts)


def _demand(cause: Cause) -> str:
    reason = cause.reason
    if reason.kind == "value" and type(reason.limit) is list:
        return f"allows {listed_values(reason.limit)}"
    if reason.kind in ("bound", "shape") and reason.limit is not None:
        return f"sets `{reason.keyword}: {quoted(reason.limit)}`"
    return {"absence": "requires it", "extra": "allows no other properties"}.get(
        reason.kind, "refuses it"
    )
