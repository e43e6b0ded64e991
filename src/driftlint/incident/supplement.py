"""An incident as part of a `Report`."""

from collections.abc import Mapping
from dataclasses import dataclass

from driftlint.core.values import Json
from driftlint.core.wording import moment
from driftlint.evidence.timings import Durations
from driftlint.incident.screen import screen
from driftlint.incident.summary import Incident, Row


@dataclass(frozen=True)
class Triage:
    incident: Incident

    def as_lines(self, verbose: bool) -> list[str]:
        return screen(self.incident, verbose)

    def as_json(self) -> Mapping[str, Json]:
        incident, bins = self.incident, self.incident.bins
        return {
            "causes": [_cause(row) for row in incident.rows],
            "rejected": incident.rejected,
            "rose_at": moment(incident.rose_at) if incident.rose_at else None,
            "timeline": bins
            and {
                "start": moment(bins.start),
                "step_s": bins.width,
                "requests": incident.traffic,
                "rejected": incident.history,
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
            "set_aside": incident.set_aside,
        }


def _cause(row: Row) -> Json:
    cause, seen = row.cause, row.cause.refused.seen
    site = cause.key.site
    is_placed = bool(site.field or cause.key.keyword)
    return {
        "operation": site.operation,
        "in": site.part if is_placed else None,
        "field": site.field if is_placed else None,
        "constraint": cause.key.keyword or None,
        "values": row.values,
        "count": seen.count,
        "sole": cause.sole,
        "distinct_requests": cause.refused.requests.count or None,
        "clients": len(cause.refused.clients),
        "first_seen": moment(seen.first) if seen.is_timed else None,
        "last_seen": moment(seen.last) if seen.is_timed else None,
        "blame": cause.key.blame,
        "confidence": cause.verdict.confidence,
        "message": row.headline,
        "example": seen.at,
        "next": row.next_step,
    }


def _quantiles(durations: Durations) -> Json:
    if not durations:
        return None
    return {"p50": round(durations.quantile(0.5), 2), "p99": round(durations.quantile(0.99), 2)}
