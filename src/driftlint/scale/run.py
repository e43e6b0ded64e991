"""Chooses whether logs are read in this process, in a pool or on a cluster, and tallies them."""

import math
import os
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from driftlint.config import LogFields
from driftlint.core.report import Progress
from driftlint.evidence.collect.settings import TallySettings
from driftlint.evidence.collect.tally import Tally
from driftlint.scale.job import Job, open_every_file, spec_files
from driftlint.scale.plan import plan
from driftlint.scale.progress import keeper
from driftlint.scale.shards import (
    FileShard,
    ShardResult,
    read_joined,
    tally_exchanges,
    tally_together,
)
from driftlint.scale.spread import spread
from driftlint.spec import Contract
from driftlint.traffic.io.blocks import ByteCounter
from driftlint.traffic.io.paths import Log, find_logs, total_bytes
from driftlint.traffic.io.stopping import is_stop_requested
from driftlint.traffic.layers import Layers, LogSample, layers_of, sample_of
from driftlint.traffic.read import finalize_stats, no_requests_error
from driftlint.traffic.records.stats import ReadStats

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
    result, remaining = ShardResult(), logs
    files = FileShard(tuple(log for log in logs if log.size is not None))
    is_remote = cluster is not None and files.logs
    layers = {} if is_remote else layers_of(logs, fields)
    if cluster is not None and is_remote:
        result, remaining, layers = _on_cluster(
            logs, Job(fields, settings, spec_files(contract)), cluster, advance
        )
    elif files.size >= MIN_POOL_BYTES and (count := jobs or _cores()) > 1:
        job = Job(fields, settings, spec_files(contract), layers)
        if layers:
            result, remaining = _layers_in_pool(logs, job, contract, count, advance), []
        else:
            result, remaining = _in_pool(logs, job, count, advance)
    total = tally_together(FileShard(tuple(remaining), layers), fields, contract, settings, advance)
    total.merge(result)
    stats.merge(total.stats)
    if not total.has_requests:
        raise no_requests_error(logs, stats)
    finalize_stats(stats)
    return total.tally, stats


def _in_pool(
    logs: list[Log], job: Job, jobs: int, advance: ByteCounter
) -> tuple[ShardResult, list[Log]]:
    """Return the pool's result, and the logs that remain for this process to read."""
    from driftlint.scale.pool import Pool

    with Pool(job, jobs, advance) as pool:
        planned = plan(logs, pool)
        # A stop cuts the plan's scans short.
        if (len(planned.shards) == 1 and not planned.shared) or is_stop_requested():
            return ShardResult(), logs
        return spread(logs, planned, pool, advance)


def _layers_in_pool(
    logs: list[Log], job: Job, contract: Contract | None, jobs: int, advance: ByteCounter
) -> ShardResult:
    """Return the result for logs that the pool reads, and whose requests this process pairs."""
    from driftlint.traffic.overlap import Overlap

    with closing(Overlap()) as overlap:
        keeper.set(overlap.keep)
        result, remaining = _in_pool(logs, job, jobs, advance)
        rest = FileShard(tuple(remaining), job.layers)
        result.merge(
            tally_together(rest, job.fields, contract, job.settings, advance, is_paired_later=True)
        )
        paired = overlap.requests(job.layers, result.stats)
        result.merge(tally_exchanges(paired, contract, job.settings, ReadStats()))
    return result


def _on_cluster(
    logs: list[Log], job: Job, address: str, advance: ByteCounter
) -> tuple[ShardResult, list[Log], Layers]:
    from driftlint.scale.cluster import connected

    with connected(address, job) as cluster:
        layers = layers_of(logs, job.fields, partial(cluster.each, _sample_of))
        result, remaining = ShardResult(), logs
        if not layers:
            result, remaining = spread(logs, plan(logs, cluster), cluster, advance)
        if not remaining or total_bytes(remaining) is None:  # a pipe may hold their other parts
            return result, remaining, layers
        [(_, joined_result)] = cluster.each(read_joined, [FileShard(tuple(remaining), layers)])
        result.merge(joined_result)
    return result, [], {}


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
