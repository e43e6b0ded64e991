"""Chooses whether logs are read in this process, in a pool or on a cluster, and tallies them."""

import math
import os
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from driftlint.config import LogFields
from driftlint.core.report import Progress
from driftlint.evidence.collect.settings import TallySettings
from driftlint.evidence.collect.tally import Tally
from driftlint.scale.feeding import tally_rows
from driftlint.scale.job import Job, contract_of, open_every_file, spec_files
from driftlint.scale.plan import plan
from driftlint.scale.progress import keeper
from driftlint.scale.shards import (
    FileShard,
    ShardResult,
    taken_back_on,
    tally_exchanges,
    tally_together,
)
from driftlint.scale.spread import join_through_parent, spread
from driftlint.scale.workers import Workers
from driftlint.spec import Contract
from driftlint.traffic.io.blocks import ByteCounter
from driftlint.traffic.io.paths import Log, find_logs, total_bytes
from driftlint.traffic.io.stopping import is_stop_requested
from driftlint.traffic.layers import Layers, LogSample, layers_of, sample_of
from driftlint.traffic.overlap import Overlap, counted_once
from driftlint.traffic.read import finalize_stats, no_requests_error
from driftlint.traffic.records.stats import MoreLayers, ReadStats

MIN_POOL_BYTES = 16 * 2**20  # bytes; less can be read in the time that workers take to start
CPU_LIMIT = Path("/sys/fs/cgroup/cpu.max")


def tally_logs(
    paths: Sequence[str],
    contract: Contract | None,
    fields: LogFields,
    settings: TallySettings,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> tuple[Tally, ReadStats]:
    """Return the tally of the logs at `paths`, and the stats of reading them.

    `jobs` is the most processes to use, by default one for each core, and `cluster` is the address
    of a Dask scheduler. Pipes are always read in this process.
    """
    stats = ReadStats()
    logs = find_logs(paths, stats, settings.window.since)
    advance = _progress_counter(progress, total_bytes(logs))
    if contract:
        open_every_file(contract)
    job, total = Job(fields, settings, spec_files(contract)), ShardResult()
    size = sum(log.size or 0 for log in logs)
    count = (jobs or _cores()) if size >= MIN_POOL_BYTES else 1
    if cluster is not None and any(log.size is not None for log in logs):
        total, remaining, layers = _on_cluster(logs, job, cluster, advance)
        count = 1
    else:
        remaining, layers = logs, layers_of(logs, fields)
    total.merge(_on_this_machine(remaining, replace(job, layers=layers), contract, count, advance))
    stats.merge(total.stats)
    if not total.has_requests:
        raise no_requests_error(logs, stats)
    finalize_stats(stats)
    return total.tally, stats


def _on_this_machine(
    logs: Sequence[Log], job: Job, contract: Contract | None, jobs: int, advance: ByteCounter
) -> ShardResult:
    """Return the result for some logs, which are read again if Compose's containers call for it.

    That usually shows in their first lines, and few logs have any.
    """
    is_rereadable = total_bytes(logs) is not None
    for most in (0, 1) if is_rereadable else (0,):
        with taken_back_on(MoreLayers, advance) as counting:
            return _read_and_pair(logs, _allowing(job, most), contract, jobs, counting)
    return _read_and_pair(logs, _allowing(job, math.inf), contract, jobs, advance)


def _allowing(job: Job, layers: float) -> Job:
    return replace(job, layers=replace(job.layers, of_containers=layers))


def _read_and_pair(
    logs: Sequence[Log], job: Job, contract: Contract | None, jobs: int, advance: ByteCounter
) -> ShardResult:
    with ExitStack() as stack:
        overlap = stack.enter_context(closing(Overlap()))
        keeper.set(overlap.keep)
        result, remaining, pool = ShardResult(), logs, None
        if jobs > 1:
            from driftlint.scale.pool import Pool

            pool = stack.enter_context(Pool(job, jobs, advance))
            result, remaining = _in_pool(logs, job, pool, advance)
        result.merge(tally_together(remaining, job, contract, advance))
        # No one shard need have shown them all. After a stop, there is no time to read again.
        is_short = job.layers.of_containers == 1 and result.stats.has_more_layers(1)
        if is_short and not is_stop_requested():
            raise MoreLayers
        if not result.stats.readings:
            return result
        rows = overlap.rows(job.layers, result.stats)
        if pool and overlap.size >= MIN_POOL_BYTES:
            result.merge(tally_rows(rows, counted_once, job, pool, are_paired=True))
        else:
            stats = ReadStats()
            result.merge(tally_exchanges(counted_once(rows, stats), contract, job.settings, stats))
    return result


def _in_pool(
    logs: Sequence[Log], job: Job, pool: Workers, advance: ByteCounter
) -> tuple[ShardResult, Sequence[Log]]:
    """Return the pool's result, and the logs that remain for this process to read."""
    planned = plan(logs, pool)
    # A stop cuts the plan's scans short.
    if (len(planned.shards) == 1 and not planned.joined) or is_stop_requested():
        return ShardResult(), logs
    result, remaining = spread(logs, planned, pool, advance)
    if joined := join_through_parent(remaining, planned, job, pool, advance):
        result.merge(joined)
        return result, []
    return result, remaining


def _on_cluster(
    logs: list[Log], job: Job, address: str, advance: ByteCounter
) -> tuple[ShardResult, list[Log], Layers]:
    from driftlint.scale.cluster import connected

    with connected(address, job) as cluster:
        layers = layers_of(logs, job.fields, partial(cluster.each, _sample_of))
        result, remaining = ShardResult(), logs
        if not layers:
            with taken_back_on(MoreLayers, advance) as counting:
                result, remaining = spread(logs, plan(logs, cluster), cluster, counting)
        if not remaining or total_bytes(remaining) is None:  # a pipe may hold their other parts
            return result, remaining, layers
        read = partial(_on_one_worker, layers)
        [(_, joined_result)] = cluster.each(read, [FileShard(tuple(remaining))])
        result.merge(joined_result)
    return result, [], Layers()


def _on_one_worker(layers: Layers, job: Job, files: FileShard) -> ShardResult:
    job = replace(job, layers=layers)
    return _on_this_machine(files.logs, job, contract_of(job), 1, lambda _: None)


def _sample_of(job: Job, log: Log) -> LogSample | None:
    return sample_of(log, job.fields)


def _progress_counter(progress: Progress | None, total: int | None) -> ByteCounter:
    done = 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        if progress:
            progress(done, total)

    return advance


def _cores() -> int:
    """Return how many cores this process may use, in a container seldom all that it sees."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError):  # "max" is no limit
        quota, period = map(int, CPU_LIMIT.read_text().split())
        return min(cores or 1, math.ceil(quota / period))
    return cores or 1
