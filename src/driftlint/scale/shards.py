"""Shards, the units of work on logs, and the functions that read them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, groupby

from driftlint.config import LogFields
from driftlint.core.exchange import Exchange
from driftlint.core.wording import listed
from driftlint.evidence.collect.gather import collect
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
from driftlint.traffic.layers import Layers
from driftlint.traffic.read import noting_dropped, read_logs, read_together
from driftlint.traffic.records.parts import RequestPart
from driftlint.traffic.records.stats import LineDependencies, ReadStats
from driftlint.traffic.shares import WorkShare
from driftlint.traffic.spans import LogSpan, LogStripes, read_span, read_stripes


@dataclass(frozen=True)
class FileShard:
    """Files that are read whole, one after the other."""

    logs: tuple[Log, ...]
    layers: Layers = field(default_factory=dict, compare=False)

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
    """A share of the requests in some files. Its reader has to go through all their lines."""

    files: FileShard
    share: WorkShare
    # By a file's name. The other shares' lines in such a file are passed over unread.
    id_patterns: dict[str, IdPattern] = field(default_factory=dict, compare=False)

    @property
    def name(self) -> str:
        """The names of the first few files, for error messages."""
        return self.files.name


Shard = FileShard | LogSpan | LogStripes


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


class _NeedsJoining(Exception):
    pass


def read_shard(job: Job, shard: Shard) -> ShardResult | None:
    """Return the result of reading a shard on its own, or None if it needs joining.

    It does if it holds a part of a request, whose other parts may be in any shard, the output of
    Compose, where two containers may log one request, or messages that SQS may give twice.
    """
    stats = ReadStats()
    if isinstance(shard, LogSpan):
        entries = read_span(shard, job.fields, stats)
    elif isinstance(shard, LogStripes):
        entries = read_stripes(shard, job.fields, stats, counter_for(shard.share))
    else:
        entries = read_logs(shard.logs, job.fields, stats)
    try:
        exchanges = _complete_only(entries, stats)
        return tally_exchanges(exchanges, contract_of(job), job.settings, stats, job.layers)
    except _NeedsJoining:
        return None


def read_share(job: Job, shard: LogShare) -> ShardResult | None:
    """Return the result for a share of some files' requests, or None if they cannot be shared.

    They cannot in the output of Compose, where any two requests may turn out to be one, nor by a
    pattern that misses an id.
    """

    def read(is_eager: bool, advance: ByteCounter) -> ShardResult:
        stats = ReadStats()
        exchanges = joined(_entries_of(shard, job.fields, stats, advance), stats, is_eager=is_eager)
        return tally_exchanges(exchanges, contract_of(job), job.settings, stats, job.layers)

    try:
        return _eagerly(read, counter_for(shard.share))
    except _NeedsJoining:
        return None


def read_joined(job: Job, files: FileShard) -> ShardResult:
    """Return the result of reading files together, with each request counted once."""
    return tally_together(files, job.fields, contract_of(job), job.settings, lambda _: None)


def tally_together(
    files: FileShard,
    fields: LogFields,
    contract: Contract | None,
    settings: TallySettings,
    advance: ByteCounter,
    *,
    is_paired_later: bool = False,
) -> ShardResult:
    """Return the result of reading logs together in this process."""
    logs, layers = files.logs, files.layers

    def read(is_eager: bool, advance: ByteCounter) -> ShardResult:
        stats = ReadStats()
        exchanges = read_together(
            logs, layers, fields, stats, advance, is_eager=is_eager, is_paired_later=is_paired_later
        )
        aside = layers if is_paired_later else None
        return tally_exchanges(exchanges, contract, settings, stats, aside)

    is_rereadable = total_bytes(files.logs) is not None
    return _eagerly(read, advance) if is_rereadable else read(False, advance)


def tally_exchanges(
    exchanges: Iterator[Exchange],
    contract: Contract | None,
    settings: TallySettings,
    stats: ReadStats,
    layers: Layers | None = None,
) -> ShardResult:
    """Collect the exchanges into a result, which notes whether there were any.

    Those that have to be paired across `layers` go to the `keeper` instead.
    """
    if (first := next(exchanges, None)) is None:
        return ShardResult(stats=stats)
    exchanges = chain([first], exchanges)
    if layers:
        exchanges = set_aside(exchanges, layers, stats, keeper.get())
    if not settings.window.is_open:
        exchanges = noting_dropped(exchanges, settings.window, stats)
    tally = collect(exchanges, contract, settings)
    tally.attempts.trim()
    return ShardResult(tally, stats, has_requests=True)


def _complete_only(
    entries: Iterable[Exchange | RequestPart], stats: ReadStats
) -> Iterator[Exchange]:
    for entry in entries:
        if isinstance(entry, RequestPart) or stats.containers or stats.delivered:
            raise _NeedsJoining
        yield entry


def _eagerly(read: Callable[[bool, ByteCounter], ShardResult], advance: ByteCounter) -> ShardResult:
    """Return the result of joining eagerly or, if a late line spoils that, of reading again."""
    done = 0

    def counting(size: int) -> None:
        nonlocal done
        done += size
        advance(size)

    with suppress(LateLine):
        return read(True, counting)
    advance(-done)
    return read(False, advance)


def _entries_of(
    shard: LogShare, fields: LogFields, stats: ReadStats, advance: ByteCounter
) -> Iterator[Exchange | RequestPart]:
    """Yield the entries of a share, or raise `_NeedsJoining`."""
    share, patterns = shard.share, shard.id_patterns
    # Every share reads all of the other files, so the first one's stats stand for all.
    of_lines = ReadStats() if share.number else replace(stats, dependencies=LineDependencies())
    for has_pattern, logs in groupby(shard.files.logs, lambda log: log.name in patterns):
        if not has_pattern:
            for entry in read_logs(list(logs), fields, of_lines, advance):
                if of_lines.containers:
                    raise _NeedsJoining
                if share.holds(entry.line) if isinstance(entry, Exchange) else is_in(entry, share):
                    yield entry
            continue
        for log in logs:
            for entry in read_by_id(log, patterns[log.name], share, fields, stats, advance):
                if stats.containers or not (isinstance(entry, Exchange) or is_in(entry, share)):
                    raise _NeedsJoining
                yield entry
    if patterns and are_tied(stats):
        raise _NeedsJoining
