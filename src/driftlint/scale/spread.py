"""Reads shards on workers, and keeps a result only if one process would have got the same."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing

from driftlint.scale.feeding import tally_rows
from driftlint.scale.job import Job
from driftlint.scale.plan import ShardPlan, shards_with_parts, shares_of
from driftlint.scale.progress import keeper
from driftlint.scale.shards import (
    FileShard,
    Shard,
    ShardResult,
    read_shard,
    read_share,
    read_without_parts,
)
from driftlint.scale.workers import Workers
from driftlint.traffic.io.blocks import ByteCounter
from driftlint.traffic.io.paths import Log, total_bytes
from driftlint.traffic.io.stopping import is_stop_requested
from driftlint.traffic.part_store import PartBatch, PartStore, joined_rows
from driftlint.traffic.records.stats import ReadStats
from driftlint.traffic.spans import LogSpan, LogStripes


def spread(
    logs: Sequence[Log], plan: ShardPlan, workers: Workers, advance: ByteCounter
) -> tuple[ShardResult, list[Log]]:
    """Return the merged result of a plan for some logs, and those that still need joining.

    A file whose pieces turn out to depend on each other is read again, in sections or whole. The
    files that need joining are read in shares if they can be, unless a pipe may hold their parts.
    """
    merger = _ResultMerger(advance)
    merger.read(plan.shards, workers)
    retried = [log for log in merger.wrongly_cut if plan.second_tries.get(log)]
    merger.wrongly_cut = [log for log in merger.wrongly_cut if log not in retried]
    merger.read([each for log in retried for each in plan.second_tries[log]], workers)
    merger.read([FileShard((log,)) for log in merger.wrongly_cut], workers)
    joined = merger.need_joining | plan.joined.keys()
    remaining = [log for log in logs if log in joined or log.size is None]
    if _can_be_divided(remaining) and (shares := shares_of(remaining, workers)):
        sizes = {each.share: each.share.of(each.files.size) for each in shares}
        read = ((sizes[each.share], result) for each, result in workers.each(read_share, shares))
        if result := _all_or_none(read, advance, lambda stats: stats.dependencies.has_conflict):
            merger.merged.merge(result)
            return merger.merged, []
    return merger.merged, remaining


def join_through_parent(
    logs: Sequence[Log], plan: ShardPlan, job: Job, workers: Workers, advance: ByteCounter
) -> ShardResult | None:
    """Return the result for files whose parts are gathered here, or None if that cannot be done."""
    if not (_can_be_divided(logs) and (shards := shards_with_parts(logs, plan, workers))):
        return None
    keep = keeper.get()
    with closing(PartStore()) as store:
        keeper.set(lambda batch: (store.keep if isinstance(batch, PartBatch) else keep)(batch))
        read = workers.each(read_without_parts, shards)
        sized = ((item.shard.size, result) for item, result in read)
        merged = _all_or_none(sized, advance, lambda stats: stats.are_sections_tied)
        keeper.set(keep)
        if merged:
            merged.merge(tally_rows(store.rows(), joined_rows, job, workers, are_paired=False))
    return merged


def _can_be_divided(logs: Sequence[Log]) -> bool:
    return total_bytes(logs) is not None and not is_stop_requested()


def _all_or_none(
    results: Iterable[tuple[int, ShardResult | None]],
    advance: ByteCounter,
    are_tied: Callable[[ReadStats], bool],
) -> ShardResult | None:
    """Merge the results for some numbers of bytes, unless one failed or depended on another."""
    merged, done, is_whole = ShardResult(), 0, True
    for size, result in results:
        is_whole &= result is not None
        if result:
            merged.merge(result)
            done += size
            advance(size)
    if is_whole and (is_stop_requested() or not are_tied(merged.stats)):
        return merged
    advance(-done)
    return None


class _ResultMerger:
    def __init__(self, advance: ByteCounter) -> None:
        self.merged = ShardResult()
        self.need_joining: set[Log] = set()
        self.wrongly_cut: list[Log] = []
        self._advance = advance
        self._pieces_left = Counter[Log]()
        self._unfinished: dict[Log, ShardResult] = {}

    def read(self, shards: Sequence[Shard], workers: Workers) -> None:
        self._pieces_left.update(each.log for each in shards if not isinstance(each, FileShard))
        for shard, result in workers.each(read_shard, shards):
            self._add(shard, result)
            del result  # or it would be held while the next one arrives

    def _add(self, shard: Shard, result: ShardResult | None) -> None:
        if not isinstance(shard, FileShard):
            self._add_piece(shard, result)
        elif result is None:
            self.need_joining.update(shard.logs)
        else:
            self.merged.merge(result)
            self._advance(shard.size)

    def _add_piece(self, piece: LogSpan | LogStripes, result: ShardResult | None) -> None:
        log, so_far = piece.log, self._unfinished.setdefault(piece.log, ShardResult())
        self._advance(piece.size)
        if result is None:
            self.need_joining.add(log)
        else:
            so_far.merge(result)
        self._pieces_left[log] -= 1
        if not self._pieces_left[log]:
            self._finish_log(log, self._unfinished.pop(log))

    def _finish_log(self, log: Log, result: ShardResult) -> None:
        # A file with no request is read again whole, to explain why it has none.
        is_valid = result.has_requests and not result.stats.are_pieces_tied
        # After a stop, there is no time to read it again.
        if (is_valid or is_stop_requested()) and log not in self.need_joining:
            self.merged.merge(result)
            return
        self._advance(-(log.size or 0))
        if log not in self.need_joining:
            self.wrongly_cut.append(log)
