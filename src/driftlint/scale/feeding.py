"""Has a pool tally the requests that only its parent could put together, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from driftlint.core.exchange import Exchange
from driftlint.evidence.collect.storms import new_retries
from driftlint.evidence.collect.tally import Tally
from driftlint.scale.job import Job, contract_of
from driftlint.scale.shards import ShardResult, Tallying, of_one_layer
from driftlint.scale.workers import Workers
from driftlint.traffic.records.stats import ReadStats

BATCH_BYTES, _MOST_BYTES = 2**20, 2**24

Row = tuple[Any, ...]  # its first column tells which others it belongs with
RowReader = Callable[[Iterable[Row], ReadStats], Iterator[Exchange]]


@dataclass(frozen=True)
class _Rows:
    read: RowReader
    are_paired: bool  # across layers
    rows: Iterable[Row] = ()
    name: str = "the logs' requests"


# A worker's, from its first batch until it is asked for each half of its result.
_tallying: list[Tallying] = []
_second_half: list[ShardResult] = []


def tally_rows(
    rows: Iterable[Row], read: RowReader, job: Job, workers: Workers, *, are_paired: bool
) -> ShardResult:
    """Return the result for the requests that `read` makes of some rows.

    A worker keeps one tally for all its batches, as a tally's samples are costly.
    """
    empty = _Rows(read, are_paired)
    try:
        for _ in workers.each(_add, _batches(rows, empty, job)):
            pass
    finally:
        merged = _all_but_retries(job, empty)
        merged.merge(_retries(job, empty))
    for half in (_all_but_retries, _retries):  # two whole tallies would take too much memory here
        for _, result in workers.each(half, [empty] * workers.count):
            merged.merge(result)
            del result
    return merged


def _batches(rows: Iterable[Row], empty: _Rows, job: Job) -> Iterator[_Rows]:
    batch, size = list[Row](), 0
    for together in map(itemgetter(1), groupby(rows, itemgetter(0))):
        for row in together:
            batch.append(row)
            if (size := size + len(row[1])) > _MOST_BYTES:  # too many to hold, so they stay here
                _add(job, replace(empty, rows=chain(batch, together)))
                batch, size = [], 0
        if size > BATCH_BYTES:
            yield replace(empty, rows=batch)
            batch, size = [], 0
    if batch:
        yield replace(empty, rows=batch)


def _add(job: Job, batch: _Rows) -> None:
    if not _tallying:
        _tallying.append(Tallying(contract_of(job), job.settings, ReadStats()))
    stats = _tallying[0].stats
    exchanges = batch.read(batch.rows, stats)
    _tallying[0].add(exchanges if batch.are_paired else of_one_layer(exchanges, job, stats))


def _all_but_retries(_: Job, __: _Rows) -> ShardResult:
    if not _tallying:
        return ShardResult()
    result = _tallying.pop().finish()
    retries, result.tally.attempts = result.tally.attempts, new_retries()
    _second_half.append(ShardResult(Tally(attempts=retries), has_requests=result.has_requests))
    return result


def _retries(_: Job, __: _Rows) -> ShardResult:
    return _second_half.pop() if _second_half else ShardResult()
