"""Divides logs into shards: large files of lines into pieces, and others by file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from driftlint.scale.job import Job
from driftlint.scale.shards import FileShard, LogShare, Shard, ShardWithParts
from driftlint.scale.workers import Workers
from driftlint.traffic.by_id import IdPattern, id_pattern
from driftlint.traffic.io.paths import Log, in_batches, total_bytes
from driftlint.traffic.shares import WorkShare
from driftlint.traffic.spans import (
    Division,
    LogSpan,
    LogStripes,
    SpanScan,
    divisions_of,
    scan_span,
    split_into_spans,
)

SMALLEST_SHARD = 4 * 2**20
LARGEST_SHARD = 128 * 2**20
# Each of these goes through the whole file, so more would gain little.
_MOST_READERS = 8


@dataclass
class ShardPlan:
    """How some logs are read."""

    shards: list[Shard]  # whole files first
    # Files with parts, which are read last and together, each with whether it has sections.
    joined: dict[Log, bool]
    second_tries: dict[Log, list[LogStripes]]  # for a file whose pieces turn out to be tied


def plan(logs: Sequence[Log], workers: Workers) -> ShardPlan:
    """Return a plan for the logs, less any pipes. The workers scan the large files for cuts."""
    files = FileShard(tuple(log for log in logs if log.size is not None))
    total = files.size
    # Each shard's samples cost as much as 15 MB of log, so the shards are few and of equal size.
    rounds = total // (workers.count * LARGEST_SHARD) + 1
    size = max(total // (rounds * workers.count) + 1, SMALLEST_SHARD)
    large = [log for log in logs if (log.size or 0) > size]
    divisions = dict(workers.each(_divisions_of, large))
    pieces: list[LogSpan | LogStripes] = []
    ranges, joined, second_tries = {}, {}, {}
    for log in large:
        readers = round(workers.count * (log.size or 0) / total)
        is_for_many = readers > 2 * _MOST_READERS and "ranges" in divisions[log]
        first = "ranges" if is_for_many else next(iter(divisions[log]), None)
        if first == "ranges":
            ranges[log] = list(_byte_ranges(log, size))
        elif first == "joined":
            joined[log] = "sections" in divisions[log]
            continue
        elif first in ("stripes", "sections"):
            pieces += _stripes(log, readers, are_sections=first == "sections")
        if first != "sections" and "sections" in divisions[log]:
            second_tries[log] = _stripes(log, readers, are_sections=True)
    # Line numbers go into the tally, so each span must know its first before it is read.
    scans = dict(workers.each(_scan_span, [span for each in ranges.values() for span in each]))
    for log, each in ranges.items():
        pieces += split_into_spans(log, [scans[byte_range] for byte_range in each])
    divided = joined.keys() | {piece.log for piece in pieces}
    batches = map(FileShard, in_batches((log for log in files.logs if log not in divided), size))
    return ShardPlan(
        [*sorted(batches, key=lambda batch: -batch.size), *pieces], joined, second_tries
    )


def shares_of(logs: Sequence[Log], workers: Workers) -> list[LogShare]:
    """Return the shares of some files' requests, if the ids can be told in most of their bytes."""
    files = FileShard(tuple(replace(log, is_pinned=True) for log in logs))
    if (most := min(workers.count, files.size // SMALLEST_SHARD, _MOST_READERS)) < 2:
        return []
    large = [log for log in logs if 4 * (log.size or 0) > SMALLEST_SHARD]
    patterns = {log.name: found for log, found in workers.each(_id_pattern, large) if found}
    if 2 * sum(log.size or 0 for log in logs if log.name in patterns) < files.size:
        return []
    return [LogShare(files, each, patterns) for each in _shares(most)]


def shards_with_parts(
    logs: Sequence[Log], planned: ShardPlan, workers: Workers
) -> list[ShardWithParts]:
    """Return the sections and batches of some files with parts, or none if there is only one."""
    total = max(total_bytes(logs) or 0, 1)
    pieces: list[Shard] = []
    whole = []
    for log in logs:
        readers = round(workers.count * (log.size or 0) / total) * planned.joined.get(log, False)
        pieces += (
            replace(e, needs_joining=True) for e in _stripes(log, readers, are_sections=True)
        )
        whole += [log] * (readers < 2)
    pieces += map(FileShard, in_batches(whole, max(total // workers.count + 1, SMALLEST_SHARD)))
    names = tuple(log.name for log in logs)
    return [ShardWithParts(each, names) for each in pieces] if len(pieces) > 1 else []


def _shares(total: int) -> list[WorkShare]:
    return [WorkShare(number, total) for number in range(total)]


def _stripes(log: Log, readers: int, *, are_sections: bool) -> list[LogStripes]:
    """Return a log's stripes or sections for each of its readers, or none if it has only one."""
    shares = _shares(min(readers, _MOST_READERS)) if readers > 1 else []
    return [LogStripes(log, each, are_sections) for each in shares]


def _byte_ranges(log: Log, size: int) -> Iterator[LogSpan]:
    total = log.size or 0
    return (LogSpan(log, start, min(start + size, total)) for start in range(0, total, size))


def _divisions_of(job: Job, log: Log) -> tuple[Division, ...]:
    return divisions_of(log, job.fields, is_of_errors=log.name in job.layers.of_errors)


def _id_pattern(job: Job, log: Log) -> IdPattern | None:
    return id_pattern(log, job.fields)


def _scan_span(_: Job, span: LogSpan) -> SpanScan:
    return scan_span(span)
