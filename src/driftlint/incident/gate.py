"""The verdict of `--fail-above`: whether too many of the requests for predictions failed."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from driftlint.core.errors import UnusableInput
from driftlint.evidence.collect.tally import Tally
from driftlint.evidence.conclude.unlisted import unlisted_requests
from driftlint.validate.outcome import FAILURES, TURNED_AWAY

_SHARE = re.compile(r"(\d+[.,]?\d*|[.,]\d+)\s*(%?)")


@dataclass(frozen=True)
class Gate:
    """The failed share of the inference requests, and the most that it may be."""

    limit: float
    requests: int
    failed: int
    set_aside: int  # those of the failed that no cause has: 401, 403, 404, 429
    uncounted: int  # inference requests that neither succeeded nor failed, such as redirects
    is_cut_short: bool  # some of the log was left unread
    unknown: int = 0  # gRPC calls whose outcome the log does not give, among the uncounted

    @property
    def is_undecided(self) -> bool:
        """Whether the verdict depends on how the calls of unknown outcome ended."""
        most = self.limit * (self.requests + self.unknown)
        return self.failed <= most < self.failed + self.unknown

    @property
    def share(self) -> float | None:
        """The share that failed, or None if there was no request."""
        return self.failed / self.requests if self.requests else None

    @property
    def passes(self) -> bool:
        """Whether the log was read, has inference requests, and few enough of them failed."""
        is_known = not (self.is_cut_short or self.is_undecided)
        return is_known and self.share is not None and self.share <= self.limit


def read_share(text: str) -> float:
    """Return the share that `0.05` or `5%` stands for, or raise UnusableInput."""
    if match := _SHARE.fullmatch(text.strip()):
        share = float(match[1].replace(",", ".") + ("e-2" if match[2] else ""))
        if share < 1:
            return share
    raise UnusableInput(f"--fail-above {text}: give a share below 1 or 100%, such as 0.05 or 5%.")


def judge(
    tally: Tally, operations: Collection[str], limit: float, *, has_spec: bool, is_cut_short: bool
) -> Gate:
    """Return the verdict on the requests to some operations, and to failing unlisted routes.

    A 404 that has no cause is a failure only with a spec, which says that the route is there.
    """
    if not tally.logs_successes:
        raise UnusableInput(
            "--fail-above: the log has errors and no access lines, so it gives no share. "
            "Switch on the server's access log, or add the proxy's."
        )
    outcomes: Counter[str] = Counter()
    for (name, outcome), count in tally.outcomes.items():
        outcomes[outcome] += count if name in operations else 0
    others = (*TURNED_AWAY, *(["not found"] if has_spec else []))
    set_aside = sum(outcomes.pop(outcome, 0) for outcome in others)
    failed = set_aside + sum(outcomes.pop(outcome, 0) for outcome in ("rejected", *FAILURES))
    accepted = outcomes.pop("accepted", 0)
    # A logger that samples keeps every failure, and leaves out successes of any route.
    accepted += round(tally.left_out * accepted / max(tally.count("accepted"), 1))
    unlisted = unlisted_requests(tally)
    accepted, failed = accepted + unlisted.accepted, failed + unlisted.rejected + unlisted.failed
    unknown = min(outcomes["unknown status"], tally.without_grpc_status)
    return Gate(
        limit, accepted + failed, failed, set_aside, outcomes.total(), is_cut_short, unknown
    )
