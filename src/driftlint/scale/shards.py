"""The pieces of work, and what comes back from each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

from driftlint.core.exchange import Exchange
from driftlint.core.wording import listed
from driftlint.evidence.gather import Scope, gather
from driftlint.evidence.tally import Tally
from driftlint.scale.job import Job, contract_of
from driftlint.spec import Contract
from driftlint.traffic.account import Account
from driftlint.traffic.joining import Part, joined
from driftlint.traffic.paths import Log
from driftlint.traffic.reading import read_logs
from driftlint.traffic.spans import Span, read_span


@dataclass(frozen=True)
class Files:
    """Files that are read whole, one after the other."""

    logs: tuple[Log, ...]

    @property
    def name(self) -> str:
        return listed((log.name for log in self.logs), 3)

    @property
    def size(self) -> int:
        return sum(log.size or 0 for log in self.logs)


Shard = Files | Span


@dataclass
class Reading:
    tally: Tally = field(default_factory=Tally)
    account: Account = field(default_factory=Account)
    has_requests: bool = False  # also outside the window of time

    def merge(self, other: "Reading") -> None:
        """`other` is used up."""
        if self.has_requests:
            self.tally.merge(other.tally)
        else:
            self.tally = other.tally
        self.tally.attempts.trim()  # by far its largest part
        self.account.merge(other.account)
        self.has_requests |= other.has_requests


class _NeedsJoining(Exception):
    pass


def read_apart(job: Job, shard: Shard) -> Reading | None:
    """None if it holds a part of a request, whose other parts may be in any shard."""
    account = Account()
    if isinstance(shard, Span):
        entries = read_span(shard, job.fields, account)
    else:
        entries = read_logs(shard.logs, job.fields, account)
    try:
        return tallied(_whole(entries), contract_of(job), job.scope, account)
    except _NeedsJoining:
        return None


def read_together(job: Job, files: Files) -> Reading:
    account = Account()
    exchanges = joined(read_logs(files.logs, job.fields, account), account)
    return tallied(exchanges, contract_of(job), job.scope, account)


def tallied(
    exchanges: Iterator[Exchange], contract: Contract | None, scope: Scope, account: Account
) -> Reading:
    if (first := next(exchanges, None)) is None:
        return Reading(account=account)
    tally = gather(chain([first], exchanges), contract, scope)
    tally.attempts.trim()
    return Reading(tally, account, has_requests=True)


def _whole(entries: Iterable[Exchange | Part]) -> Iterator[Exchange]:
    for entry in entries:
        if isinstance(entry, Part):
            raise _NeedsJoining
        yield entry
