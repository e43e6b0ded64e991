"""Shards, the units of work on logs, and the functions that read them."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain, groupby

from driftlint.config import LogFields
from driftlint.core.exchange import Exchange
from driftlint.core.wording import listed
from driftlint.evidence.collect.gather import Collector
from driftlint.evidence.collect.settings import TallySettings
from driftlint.evidence.collect.tally import Tally
from driftlint.scale.job import Job, contract_of
from driftlint.scale.progress import counter_for, keeper
from driftlint.spec import Contract
from driftlint.traffic.aside import set_aside
from driftlint.traffic.by_id import IdPattern, are_tied, is_in, read_by_id
from driftlint.traffic.grouping import LateLine
from driftlint.traffic.io.blocks import ByteCounter
from driftlint.traffic.io.paths import Log, total_bytes
from driftlint.traffic.join import joined
from driftlint.traffic.part_store import without_parts
from driftlint.traffic.read import noting_dropped, read_logs, read_together
from driftlint.traffic.records.parts import RequestPart
from driftlint.traffic.records.stats import LineDependencies, ReadStats
from driftlint.traffic.shares import WorkShare
from driftlint.traffic.spans import LogSpan, LogStripes, read_span, read_stripes


@dataclass(frozen=True)
class FileShard:
    """Files that are read whole, one after the other."""

    logs: tuple[Log, ...]

    @property
    def name(self) -> str:
        """The names of the first few files, for error messages."""
        return listed((log.name for log in self.logs), 3)

    @property
    def size(self) -> int:
        """The combined size of the files in bytes."""
        return sum(log.size or 0 for log in self.logs)


@dataclass(frozen=True)
class LogShare:
    """A share of the requests in some files. Its reader has to look at all their lines."""

    files: FileShard
    share: WorkShare
    # By a file's name. The other shares' lines in such a file are passed over unread.
    id_patterns: dict[str, IdPattern] = field(compare=False)

    @property
    def name(self) -> str:
        """The names of the first few files, for error messages."""
        return self.files.name


Shard = FileShard | LogSpan | LogStripes


@dataclass(frozen=True)
class ShardWithParts:
    """A shard whose parts go to the parent, to be joined with those of the other `files`."""

    shard: Shard
    files: tuple[str, ...]

    @property
    def name(self) -> str:
        """The shard's name, for error messages."""
        return self.shard.name


@dataclass
class ShardResult:
    """The tally and the read stats of one or more shards."""

    tally: Tally = field(default_factory=Tally)
    stats: ReadStats = field(default_factory=ReadStats)
    has_requests: bool = False  # counting those outside the time window

    def merge(self, other: "ShardResult") -> None:
        """Add another result to this one, after which `other` must not be used."""
        if self.has_requests:
            self.tally.merge(other.tally)
        else:
            self.tally = other.tally
        self.tally.attempts.trim()  # by far its largest part
        self.stats.merge(other.stats)
        self.has_requests |= other.has_requests


class Tallying:
    """Collects exchanges, in one run or several, into a result."""

    def __init__(
        self, contract: Contract | None, settings: TallySettings, stats: ReadStats
    ) -> None:
        self._contract, self._settings, self.stats = contract, settings, stats
        self._collector: Collector | None = None  # until there is a request

    def add(self, exchanges: Iterator[Exchange]) -> None:
        """Tally some exchanges."""
        if (first := next(exchanges, None)) is None:
            return
        self._collector = self._collector or Collector(self._contract, self._settings)
        add = self._collector.add
        for each in noting_dropped(chain([first], exchanges), self._settings.window, self.stats):
            add(each)

    def finish(self) -> ShardResult:
        """Return the result for all that was added."""
        if not self._collector:
            return ShardResult(stats=self.stats, has_requests=bool(self.stats.readings))
        tally = self._collector.finish()
        tally.attempts.trim()
        return ShardResult(tally, self.stats, has_requests=True)


class _NeedsJoining(Exception):
    pass


def read_shard(job: Job, shard: Shard) -> ShardResult | None:
    """Return the result of reading a shard on its own, or None if it needs joining.

    It does if it holds a part of a request, whose other parts may be in any shard, or messages
    that SQS may give twice.
    """
    stats = job.layers.new_stats()
    with suppress(_NeedsJoining):
        return _tally_layer(_complete_only(_entries(shard, job, stats), stats), job, stats)
    return None


def read_without_parts(job: Job, item: ShardWithParts) -> ShardResult | None:
    """Return the result for the whole requests in a shard, or None if SQS may give them twice."""
    stats = job.layers.new_stats()
    entries, is_cut = _entries(item.shard, job, stats), isinstance(item.shard, LogStripes)
    exchanges = without_parts(entries, item.files, keeper.get(), is_cut=is_cut)
    result = _tally_layer(exchanges, job, stats)
    return None if stats.delivered else result


def read_share(job: Job, shard: LogShare) -> ShardResult | None:
    """Return the result for a share of some files' requests, or None if a pattern missed an id."""

    def read(is_eager: bool, advance: ByteCounter) -> ShardResult:
        stats = job.layers.new_stats()
        exchanges = joined(_entries_of(shard, job.fields, stats, advance), stats, is_eager=is_eager)
        return _tally_layer(exchanges, job, stats)

    with suppress(_NeedsJoining):
        return _eagerly(read, counter_for(shard.share))
    return None


def tally_together(
    logs: Sequence[Log], job: Job, contract: Contract | None, advance: ByteCounter
) -> ShardResult:
    """Return the result of reading logs together in this process."""
    is_rereadable = total_bytes(logs) is not None

    def read(is_eager: bool, advance: ByteCounter) -> ShardResult:
        stats = job.layers.new_stats()
        stats.most_layers = stats.most_layers if is_rereadable else math.inf
        exchanges = read_together(
            logs, job.layers, job.fields, stats, keeper.get(), advance, is_eager=is_eager
        )
        return tally_exchanges(exchanges, contract, job.settings, stats)

    return _eagerly(read, advance) if is_rereadable else read(False, advance)


def tally_exchanges(
    exchanges: Iterator[Exchange],
    contract: Contract | None,
    settings: TallySettings,
    stats: ReadStats,
) -> ShardResult:
    """Collect the exchanges into a result, which notes whether there were any."""
    tallying = Tallying(contract, settings, stats)
    tallying.add(exchanges)
    return tallying.finish()


def of_one_layer(exchanges: Iterator[Exchange], job: Job, stats: ReadStats) -> Iterator[Exchange]:
    """Return the exchanges that no other layer can have logged, and give the rest to the parent."""
    return set_aside(exchanges, job.layers, stats, keeper.get()) if job.layers else exchanges


@contextmanager
def taken_back_on(error: type[Exception], advance: ByteCounter) -> Iterator[ByteCounter]:
    """Give a counter of the bytes read, which takes them back and goes on after some error."""
    done = 0

    def counting(size: int) -> None:
        nonlocal done
        done += size
        advance(size)

    try:
        yield counting
    except error:
        advance(-done)


def _tally_layer(exchanges: Iterator[Exchange], job: Job, stats: ReadStats) -> ShardResult:
    own = of_one_layer(exchanges, job, stats)
    return tally_exchanges(own, contract_of(job), job.settings, stats)


def _entries(shard: Shard, job: Job, stats: ReadStats) -> Iterator[Exchange | RequestPart]:
    if isinstance(shard, LogSpan):
        return read_span(shard, job.fields, stats)
    if isinstance(shard, LogStripes):
        return read_stripes(shard, job.fields, stats, counter_for(shard.share))
    return read_logs(shard.logs, job.fields, stats)


def _complete_only(
    entries: Iterable[Exchange | RequestPart], stats: ReadStats
) -> Iterator[Exchange]:
    for entry in entries:
        if type(entry) is not Exchange or stats.delivered:
            raise _NeedsJoining
        yield entry


def _eagerly(read: Callable[[bool, ByteCounter], ShardResult], advance: ByteCounter) -> ShardResult:
    """Return the result of joining eagerly or, if a late line spoils that, of reading again."""
    with taken_back_on(LateLine, advance) as counting:
        return read(True, counting)
    return read(False, advance)


def _entries_of(
    shard: LogShare, fields: LogFields, stats: ReadStats, advance: ByteCounter
) -> Iterator[Exchange | RequestPart]:
    """Yield the entries of a share, or raise `_NeedsJoining`."""
    share, patterns = shard.share, shard.id_patterns
    # Every share reads all of the other files, so the first one's stats stand for all.
    of_lines = replace(stats, dependencies=LineDependencies())
    if share.number:
        of_lines = ReadStats(most_layers=stats.most_layers, of_errors=stats.of_errors)
    for has_pattern, logs in groupby(shard.files.logs, lambda log: log.name in patterns):
        if not has_pattern:
            for entry in read_logs(list(logs), fields, of_lines, advance):
                if share.holds(entry.line) if isinstance(entry, Exchange) else is_in(entry, share):
                    yield entry
            continue
        for log in logs:
            for entry in read_by_id(log, patterns[log.name], share, fields, stats, advance):
                if not (isinstance(entry, Exchange) or is_in(entry, share)):
                    raise _NeedsJoining
                yield entry
    if are_tied(stats):
        raise _NeedsJoining
