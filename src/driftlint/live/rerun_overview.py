"""What became of the logged requests, and how long the servers took."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from driftlint.core.values import Json
from driftlint.core.wording import counted, duration, wrap
from driftlint.live.overview import skipped_lines
from driftlint.live.rerun import Ledger

_QUANTILES = {"p50": 0.5, "p90": 0.9, "p99": 0.99}
_WORDS = {"accepted": "accepted", "refused": "rejected", "crashed": "failed", "unknown": "unknown"}


@dataclass(frozen=True)
class ReplayOverview:
    ledger: Ledger
    is_dry_run: bool

    def as_json(self) -> Mapping[str, Json]:
        ledger = self.ledger
        replay = {
            "dry_run": self.is_dry_run,
            "stopped": ledger.stopped,
            "operations": dict(sorted(ledger.planned.items())),
            "outcomes": [
                {"logged": then, "now": now, "count": count, "first_at": at}
                for then, now, count, at in self._passages()
            ],
            "compared": ledger.compared.total(),
            "latency_ms": {
                url: {
                    "count": times.total(),
                    **{name: round(times.quantile(at), 3) for name, at in _QUANTILES.items()},
                }
                for url, times in ledger.latencies.items()
            },
            "not_sent": dict(sorted(ledger.not_sent.items())),
            "skipped": [{"operation": name, "reason": why} for name, why in ledger.skipped.items()],
        }
        return {"replay": replay}

    def as_lines(self, verbose: bool) -> list[str]:
        ledger = self.ledger
        if self.is_dry_run:
            planned = sorted(ledger.planned.items())
            lines = ["Would send:", *(f"  {name}: {counted(n, 'record')}" for name, n in planned)]
        else:
            lines = [" records  logged    now       first at"]
            lines += (f"{n:>8,}  {a:<8}  {b:<8}  {at}" for a, b, n, at in self._passages())
        if ledger.latencies:
            lines += ["", "".join(f"{name:>8}  " for name in _QUANTILES) + "latency of 2xx answers"]
        for url, times in ledger.latencies.items():
            cells = "".join(f"{duration(times.quantile(at)):>8}  " for at in _QUANTILES.values())
            lines.append(f"{cells}{url} ({times.total():,})")
        lines += skipped_lines(ledger.skipped)
        return lines + (["", *wrap(f"Stopped early: {ledger.stopped}.")] if ledger.stopped else [])

    def _passages(self) -> Iterator[tuple[str, str, int, str]]:
        """Changes first."""
        passages = self.ledger.passages
        for then, now in sorted(passages, key=lambda key: (key[0] == key[1], key)):
            yield _WORDS[then], _WORDS[now], passages[then, now].count, passages[then, now].at
