"""Reads shards on workers, and keeps a result only if one process would have got the same."""

from collections import Counter
from collections.abc import Sequence

from driftlint.scale.plan import ShardPlan, is_most, shares_of
from driftlint.scale.shards import FileShard, LogShare, Shard, ShardResult, read_shard, read_share
from driftlint.scale.workers import Workers
from driftlint.traffic.io.blocks import ByteCounter
from driftlint.traffic.io.paths import Log
from driftlint.traffic.io.stopping import is_stop_requested
from driftlint.traffic.spans import LogSpan, LogStripes


def spread(
    logs: Sequence[Log], plan: ShardPlan, workers: Workers, advance: ByteCounter
) -> tuple[ShardResult, list[Log]]:
    """Return the merged result of a plan for some logs, and those that one process has to read.

    A file whose pieces turn out to depend on each other is read again, in sections or whole. The
    files that need joining are read in shares, unless a pipe may hold their parts.
    """
    merger = _ResultMerger(advance)
    merger.read(plan.shards, workers)
    retried = [log for log in merger.wrongly_cut if plan.second_tries.get(log)]
    merger.wrongly_cut = [log for log in merger.wrongly_cut if log not in retried]
    merger.read([each for log in retried for each in plan.second_tries[log]], workers)
    shared = plan.shared | {log for log in merger.wrongly_cut if is_most(log, logs)}
    merger.read([FileShard((log,)) for log in merger.wrongly_cut if log not in shared], workers)
    shared |= merger.need_joining
    remaining = [log for log in logs if log in shared or log.size is None]
    if all(log.size is not None for log in remaining) and not is_stop_requested():
        for shares in shares_of(remaining, workers):
            if result := _in_shares(shares, workers, advance):
                merger.merged.merge(result)
                return merger.merged, []
    return merger.merged, remaining


def _in_shares(
    shares: list[LogShare], workers: Workers, advance: ByteCounter
) -> ShardResult | None:
    merged, done = ShardResult(), []
    for shard, result in workers.each(read_share, shares):
        if result:
            merged.merge(result)
            done.append(shard.share.of(shard.files.size))
            advance(done[-1])
    is_tied = merged.stats.dependencies.has_conflict and not is_stop_requested()
    if len(done) == len(shares) and not is_tied:
        return merged
    advance(-sum(done))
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
