"""An incident as JSON, and the phrases that its other formats share."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from driftlint.checks.probes import BUILT_IN_ROUTES
from driftlint.core.condition import when_as_json
from driftlint.core.privacy import is_stand_in
from driftlint.core.values import Json
from driftlint.core.wording import WIDTH, counted, duration, listed, moment
from driftlint.evidence.collect.counters import MAX_DISTINCT
from driftlint.evidence.collect.tally import Rejections
from driftlint.evidence.collect.timings import Durations
from driftlint.incident.gate import Gate
from driftlint.incident.summary import CauseRow, Incident
from driftlint.report.sections.breakdown import breakdown_json, split_json
from driftlint.report.sections.cause import headline
from driftlint.report.sections.next_step import next_step

MOST_ROWS = 8
MOST_EXPLAINED = 3
COLUMNS = ("#", "requests", "status", "cause", "blame", "when", "clients")
PARTIAL = "Partial report: the reading was interrupted, so this is the log so far."

_BARS = "▁▂▃▄▅▆▇█"
_DAY_S = 86_400


def lines(incident: Incident, verbose: bool) -> list[str]:
    """Return the triage screen as plain text, whatever its height."""
    from driftlint.report.sections.screen import screen_lines

    screen = screen_lines(incident, WIDTH, None, verbose)
    return ["".join(text for text, _ in line) for line in screen]


def shown_rows(incident: Incident, verbose: bool) -> list[CauseRow]:
    """Return the causes by size: up to `MOST_ROWS` that have requests, or all if `verbose`."""
    rows = sorted(
        (row for row in incident.rows if row.requests or verbose), key=lambda r: -r.requests
    )
    return rows if verbose else rows[:MOST_ROWS]


def opening(incident: Incident) -> str:
    """Return the first line: how many requests failed, and over what period."""
    failures, total = incident.failures, incident.requests
    verb = "rejected" if incident.rejected and not incident.failed else "failed"
    text = f"{failures:,} of {counted(total, 'request')} {verb} ({failures / total:.1%})"
    if incident.has_only_errors:
        text = f"{counted(total, 'request')} failed (no access lines, so no share)"
    # A wave of 401s or 429s must not read as all clear.
    if (others := incident.turned_away) > failures:
        text += f", but {others:,} ({others / total:.0%}) were turned away by auth or rate limits"
    if unknown := incident.without_grpc_status:
        text += f", but the outcome of {'all' if unknown == total else f'{unknown:,}'} is unknown"
    if not incident.span.is_timed:
        return f"{text}; the log gives them no times"
    first, last = incident.span.first, incident.span.last
    if first // _DAY_S != last // _DAY_S:
        return f"{text}, {_stamp(first, '%Y-%m-%d %H:%M')} to {_stamp(last, '%Y-%m-%d %H:%M')} UTC"
    return (
        f"{text}, {_stamp(first, '%Y-%m-%d')} {clock(incident, first)}-{clock(incident, last)} UTC"
    )


def trend(incident: Incident, most: int = WIDTH) -> str:
    """Return a sparkline of failures and when they rose, or "" if there is no history.

    Bins are added up until it is no wider than `most`.
    """
    if not any(incident.history) or len(incident.history) < 2:
        return ""
    rise = f" rose at {clock(incident, incident.rose_at)}" if incident.rose_at else ""
    step = -(-len(incident.history) // max(most - len(rise), 2))
    groups = (incident.history[at : at + step] for at in range(0, len(incident.history), step))
    counts = [-(-sum(group) // len(group)) for group in groups]
    return "".join(_BARS[-(-count * (len(_BARS) - 1) // max(counts))] for count in counts) + rise


def verdict(gate: Gate) -> str:
    """Return the sentence that says whether the log passes `--fail-above`, and why."""
    if gate.is_undecided:
        calls = counted(gate.unknown, "gRPC call")
        return f"Gate failed: it depends on {calls} whose status the log does not give."
    if gate.share is None:
        return "Gate failed: the log has no inference request that succeeded or failed."
    is_above = gate.share > gate.limit
    # As many digits as tell the two apart.
    digits = next((n for n in range(1, 7) if f"{gate.share:.{n}%}" != f"{gate.limit:.{n}%}"), 1)
    text = (
        f"Gate {'passed' if gate.passes else 'failed'}: {gate.failed:,} of "
        f"{counted(gate.requests, 'inference request')} failed ({gate.share:.{digits}%}), "
        f"{'above' if is_above else 'not above'} {gate.limit * 100:g}%"
    )
    text += ", but the log was not read to its end" if gate.is_cut_short and not is_above else ""
    text += f"; that includes {gate.set_aside:,} turned away" if gate.set_aside else ""
    return text + (f"; {gate.uncounted:,} more have another status." if gate.uncounted else ".")


def notices(incident: Incident) -> list[str]:
    """Return the sentences that follow the first line: failed starts, a cut, and the verdict."""
    gate = verdict(incident.gate) if incident.gate else ""
    return list(filter(None, (failed_starts(incident), PARTIAL * incident.is_partial, gate)))


def failed_starts(incident: Incident) -> str:
    """Return the sentence on the starts of the server that failed, or "" if none did."""
    if not incident.failed_starts:
        return ""
    (file, line), failure = max(incident.failed_starts.items())
    return (
        f"The server failed to start {counted(len(incident.failed_starts), 'time')}, last with "
        f"{failure} ({file}:{line}). It logged no request while it was down."
    )


def input_changes(incident: Incident, verbose: bool) -> Iterator[str]:
    """Yield a sentence for each of the first few breaks in what accepted requests hold."""
    findings = incident.input_drift if verbose else incident.input_drift[:MOST_EXPLAINED]
    yield from (f"Accepted, but changed: {each.message} ({each.operation})." for each in findings)
    if rest := len(incident.input_drift) - len(findings):
        yield f"And {counted(rest, 'more field')} (see --verbose)."


def course(incident: Incident, row: CauseRow) -> str:
    """Return a phrase for when a cause began and whether it is over, or "" without times."""
    seen = row.cause.refused.seen
    if not seen.is_timed:
        return ""
    first, last = clock(incident, seen.first), clock(incident, seen.last)
    rise = f", more often since {clock(incident, row.course.rose_at)}" if row.course.rose_at else ""
    if incident.has_only_errors:
        return f"from {first} to {last}; no success is logged that could show whether it is over"
    if row.cause.bursts > 1 and not row.cause.trial.has_ended:
        bursts = f"{'at least ' * row.cause.may_have_more_bursts}{row.cause.bursts} bursts"
        return f"in {bursts} from {first} to {last}; not known to be over"
    if row.is_all_along:
        return f"all along{rise}, last at {last}"
    is_first = first == clock(incident, incident.span.first)
    began = "from the log's start" if is_first else f"from {first}"
    period = f"at {first}" if first == last else f"{began} to {last}"
    if row.cause.trial.has_ended:
        return f"{period}; ended, as such requests succeed now"
    if row.course.has_stopped:
        return f"{period}; none since, but no success shows that it is fixed"
    return (
        period if seen.count == 1 else f"since {first}{rise}, last at {last}; not known to be over"
    )


def clock(incident: Incident, time: float) -> str:
    """Format a time in UTC, as exactly as the length of the log calls for."""
    length = incident.span.last - incident.span.first
    return _stamp(
        time, "%H:%M:%S" if length < 900 else "%H:%M" if length < _DAY_S else "%m-%d %H:%M"
    )


def cells(incident: Incident, number: int, row: CauseRow) -> tuple[str, ...]:
    """Return a cause's row of the table, with one cell for each of `COLUMNS`."""
    refused, statuses = row.cause.refused, sorted(row.cause.status_names)
    statuses = [] if incident.has_only_errors else statuses
    clients = sorted(refused.clients)
    who = f"{len(clients):,}{'+' if len(clients) >= MAX_DISTINCT else ''}" if clients else "-"
    if len(clients) == 1 and len(clients[0]) <= 12 and not is_stand_in(clients[0]):
        who = clients[0]
    return (
        str(number),
        f"{row.requests:,}",
        f"{statuses[0]}{'+' if statuses[1:] else ''}" if statuses else "-",
        headline(incident, row),
        row.cause.key.blame.replace("-", " "),
        _period(incident, row),
        who,
    )


def share_of(incident: Incident, row: CauseRow) -> str:
    """Return a cause's share of all failures, such as "86%"."""
    share = row.requests / incident.failures
    return f"{share:.0%}" if share >= 0.005 else "<1%"


def remarks(incident: Incident, verbose: bool) -> Iterator[str]:
    """Yield sentences on unknown categories, retry storms, latency and requests set aside."""
    for finding in incident.unknown_categories:
        yield f"In {counted(finding.count, 'request')} to {finding.operation}, {finding.message}."
    for storm in incident.storms:
        yield f"Retry storm on {storm.operation}: {storm.message}; {storm.detail}."
    work = [e for e in incident.timings.items() if verbose or not BUILT_IN_ROUTES.fullmatch(e[0])]
    busiest = sorted(work, key=lambda entry: -entry[1].total.total())
    for position, (name, timings) in enumerate(busiest):
        if verbose or timings.is_slow or position == 0:
            p50, p99 = (duration(timings.total.quantile(share)) for share in (0.5, 0.99))
            text = f"Latency of accepted {name}: p50 {p50}, p99 {p99}"
            if timings.validation:
                p50, p99 = (duration(timings.validation.quantile(share)) for share in (0.5, 0.99))
                text += f"; {'slow ' if timings.is_slow else ''}validation p50 {p50}, p99 {p99}"
            yield f"{text}."
    if (crashes := incident.only_errors) and not incident.has_only_errors:
        yield f"Counted as 500: {counted(crashes, 'failure')} with an error and no status."
    if aside := incident.other_outcomes:
        kinds = listed(f"{count:,} {kind}" for kind, count in aside.items())
        yield f"Set aside, as not about the contract: {kinds}."
    for outcome, refused in incident.who_was_turned_away.items():
        if verbose or incident.turned_away > incident.failures:
            yield _turned_away(incident, outcome, refused)


def _turned_away(incident: Incident, outcome: str, refused: Rejections) -> str:
    """Return a sentence that says whom auth or a rate limit refused, when, and where to read it."""
    seen, clients = refused.seen, refused.clients
    who = counted(len(clients), "client") + " or more" * (len(clients) >= MAX_DISTINCT)
    who = listed(named) if (named := refused.named_clients) else who
    text = f"Turned away by {outcome}: {counted(seen.count, 'request')}"
    text += f" of {who}" if clients else ""
    if seen.is_timed:
        text += f", from {clock(incident, seen.first)} to {clock(incident, seen.last)}"
    return f"{text}; one is at {seen.at}."


def as_json(incident: Incident) -> Mapping[str, Json]:
    """Return the keys that an incident adds to the JSON report, such as `causes` and `timeline`."""
    bins = incident.bins
    return {
        "causes": [cause_json(incident, row) for row in incident.rows],
        "rejected": incident.rejected,
        "failed": incident.failed + incident.turned_away,
        "rose_at": moment(incident.rose_at) if incident.rose_at else None,
        "timeline": bins
        and {
            "start": moment(bins.start),
            "step_s": bins.width,
            "requests": incident.traffic,
            "rejected": incident.rejection_history,
            "failed": [
                max(n - r, 0)
                for n, r in zip(incident.history, incident.rejection_history, strict=True)
            ],
        },
        "storms": [
            {
                "operation": storm.operation,
                "attempts": storm.seen.count,
                "distinct_requests": storm.chains,
                "clients": storm.clients,
                "interval_ms": round(storm.interval_s * 1000),
            }
            for storm in incident.storms
        ],
        "timings": [
            {
                "operation": name,
                "total_ms": _quantiles(timings.total),
                "validation_ms": _quantiles(timings.validation),
                "slow_validation": timings.is_slow,
            }
            for name, timings in incident.timings.items()
        ],
        "set_aside": incident.other_outcomes,
        "partial": incident.is_partial,
        "failed_starts": [
            {"at": f"{file}:{line}", "error": failure}
            for (file, line), failure in sorted(incident.failed_starts.items())
        ],
        **({"by": breakdown_json(incident.breakdown)} if incident.breakdown else {}),
        **({"gate": _gate(incident.gate)} if incident.gate else {}),
    }


def _period(incident: Incident, row: CauseRow) -> str:
    seen = row.cause.refused.seen
    if not seen.is_timed:
        return "-"
    first, last = clock(incident, seen.first), clock(incident, seen.last)
    period = first if first == last else f"{first}{' to ' if ' ' in first else '-'}{last}"
    if row.cause.trial.has_ended:
        return f"ended {last if row.course.is_from_start else period}"
    if row.cause.bursts > 1:
        return f"{row.cause.bursts}{'+' * row.cause.may_have_more_bursts} bursts"
    if row.is_all_along:
        return f"rose {clock(incident, row.course.rose_at)}" if row.course.rose_at else "all along"
    if row.course.has_stopped or seen.count == 1 or incident.has_only_errors:
        return f"at {first}" if first == last else period
    return f"since {first}"


def _gate(gate: Gate) -> Json:
    counts = {"requests": gate.requests, "failed": gate.failed, "share": gate.share}
    return {"limit": gate.limit, **counts, "passed": gate.passes}


def _stamp(time: float, layout: str) -> str:
    return datetime.fromtimestamp(time, UTC).strftime(layout)


def cause_json(incident: Incident, row: CauseRow) -> Json:
    """Return a cause as the JSON report has it."""
    cause, seen = row.cause, row.cause.refused.seen
    site = cause.key.site
    is_placed = cause.is_placed
    return {
        "operation": site.operation,
        "in": site.part if is_placed else None,
        "field": site.field if is_placed else None,
        "constraint": cause.key.keyword or None,
        "values": row.values,
        **when_as_json(row.when),
        "statuses": [] if incident.has_only_errors else sorted(cause.statuses),
        **({"grpc_statuses": sorted(cause.grpc_statuses)} if cause.grpc_statuses else {}),
        "limit": cause.limit,
        "sent_as": cause.trial.sent_as,
        "ended": cause.trial.has_ended,
        "all_along": row.is_all_along,
        "error": row.error or None,
        "count": seen.count,
        "sole": cause.sole,
        "distinct_requests": cause.refused.requests.count or None,
        "clients": len(cause.refused.clients),
        "first_seen": moment(seen.first) if seen.is_timed else None,
        "last_seen": moment(seen.last) if seen.is_timed else None,
        "blame": cause.key.blame,
        "confidence": cause.blamed.confidence,
        "message": headline(incident, row),
        "example": str(seen.at),
        "next": next_step(incident, row),
        **({"by": split_json(incident, row)} if incident.breakdown else {}),
    }


def _quantiles(durations: Durations) -> Json:
    if not durations:
        return None
    return {"p50": round(durations.quantile(0.5), 2), "p99": round(durations.quantile(0.99), 2)}
