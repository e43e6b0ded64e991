"""Retry storms: one client sending one rejected request again and again."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter
from statistics import median

import msgspec

from driftlint.core.exchange import Exchange
from driftlint.core.wording import counted, duration
from driftlint.evidence.collect.counters import Bounded, Occurrences, merged
from driftlint.evidence.collect.packing import digest

MIN_ATTEMPTS = 10
MAX_MEDIAN_GAP_S = 5
# A chain's attempts are kept by the minute. Past this many such runs, an even sample is kept, in
# which a long storm is still sure to show.
MAX_RUNS = 20_000
_TIMES_A_RUN = 120
_COUNT = attrgetter("count")
_CHAIN_HEADERS = ("idempotency-key", "x-idempotency-key", "amz-sdk-invocation-id")


class RetryRun(msgspec.Struct, gc=False):  # a dataclass takes twice the memory to unpickle
    """The attempts that one client made at one request within one minute."""

    times: list[float] = msgspec.field(default_factory=list)  # the earliest ones
    count: int = 0
    last: float = 0
    example: tuple[str, int] | None = None

    def add(self, time: float, origin: tuple[str, int]) -> None:
        """Count one attempt, whose `origin` is its log file and line."""
        if self.example and self.count < _TIMES_A_RUN:
            self.times.append(time)
            self.count += 1
            if time > self.last:
                self.last = time
            if origin < self.example:
                self.example = origin
        elif self.example:
            self.merge(RetryRun([time], 1, time, origin))
        else:
            self.times, self.count, self.last, self.example = [time], 1, time, origin

    def merge(self, other: "RetryRun") -> None:
        """Add another run's attempts to this one, keeping only the earliest times."""
        self.count += other.count
        self.last = max(self.last, other.last)
        if other.example and not (self.example and self.example < other.example):
            self.example = other.example
        self.times += other.times
        if len(self.times) > 2 * _TIMES_A_RUN:
            self.times = sorted(self.times)[:_TIMES_A_RUN]


# The rank of the run, the chain, its operation and its client.
Retries = Bounded[tuple[int, int, str, str], RetryRun]


@dataclass(frozen=True)
class Storm:
    """The rapid retries of rejected requests to one operation.

    A chain is one client's attempts at one request.
    """

    operation: str
    seen: Occurrences  # its attempts
    chains: int
    clients: int
    interval_s: float
    is_sampled: bool

    @property
    def message(self) -> str:
        """A sentence that says how many clients retry, and how often."""
        who = f"{self.clients:,} clients resend" if self.clients > 1 else "a client resends"
        pace = f"every {duration(self.interval_s * 1000)}" if self.interval_s else "without a pause"
        return f"{who} a rejected request {pace}"

    @property
    def detail(self) -> str:
        """A sentence that says by how much the retries multiplied the load."""
        requests = counted(self.chains, "request")
        attempts = f"{'at least ' if self.is_sampled else ''}{self.seen.count:,} attempts"
        return f"{requests} became {attempts}, {self.seen.count / self.chains:,.0f} times the load"


def new_retries() -> Retries:
    """Return an empty table of retry runs, which keeps at most MAX_RUNS."""
    return Bounded(RetryRun, MAX_RUNS, tuple)


def tally_attempt(
    attempts: Retries, operation: str, exchange: Exchange, identity: int | None, client: str
) -> None:
    """Count a rejected request as an attempt of its chain. `identity` is its hash, if known."""
    time, headers, chain = exchange.time, exchange.request_headers, identity
    # A body can carry a changing timestamp, so a client's own mark of a retry goes first.
    if headers and not headers.keys().isdisjoint(_CHAIN_HEADERS):
        mark = next(headers[name] for name in _CHAIN_HEADERS if name in headers)
        chain = digest(mark.encode())
    if chain is None or time is None:
        return
    rank = (chain + int(time // 60) * 0x9E3779B97F4A7C15) % 2**64 >> 34  # small numbers sort fast
    if attempts.last_kept is None or rank <= attempts.last_kept[0]:
        attempts[rank, chain, operation, client].add(time, (exchange.file, exchange.line))


def find_storms(attempts: Retries) -> list[Storm]:
    """Return a storm for each operation with a chain of many attempts in quick succession."""
    chains: dict[tuple[str, str, int], list[RetryRun]] = defaultdict(list)
    attempts.trim()
    for (_, chain, operation, client), run in attempts.items():
        chains[operation, client, chain].append(run)
    by_operation: dict[str, list[tuple[str, Occurrences, list[float]]]] = defaultdict(list)
    many = (each for each in chains if sum(map(_COUNT, chains[each])) >= MIN_ATTEMPTS)
    for operation, client, chain in sorted(many):
        runs = chains[operation, client, chain]
        times = sorted(time for run in runs for time in sorted(run.times)[:_TIMES_A_RUN])
        gaps = [later - earlier for earlier, later in pairwise(times)]
        if median(gaps) <= MAX_MEDIAN_GAP_S:
            parts = (Occurrences(run.count, min(run.times), run.last, run.example) for run in runs)
            by_operation[operation].append((client, merged(parts, Occurrences()), gaps))
    return [_storm(name, found, attempts.rest is not None) for name, found in by_operation.items()]


def _storm(
    operation: str, chains: list[tuple[str, Occurrences, list[float]]], is_sampled: bool
) -> Storm:
    seen = merged((attempts for _, attempts, _ in chains), Occurrences())
    gaps = [gap for _, _, chain_gaps in chains for gap in chain_gaps]
    # A log that stamps whole seconds shows a 500 ms interval as gaps of 0 and 1.
    is_coarse = all(gap == int(gap) for gap in gaps) and median(gaps) <= 1
    short = [gap for gap in gaps if gap <= MAX_MEDIAN_GAP_S]
    interval = sum(short) / len(short) if is_coarse else median(gaps)
    clients = len({client for client, _, _ in chains})
    return Storm(operation, seen, len(chains), clients, interval, is_sampled)
