"""Chooses where the logs are read."""

import math
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from driftlint.config import LogFields
from driftlint.evidence.gather import Scope
from driftlint.evidence.tally import Tally
from driftlint.scale.job import Job, open_every_file, spec_files
from driftlint.scale.plan import plan
from driftlint.scale.shards import Files, Reading, read_together, tallied
from driftlint.scale.spread import spread
from driftlint.spec import Contract
from driftlint.traffic.account import Account
from driftlint.traffic.blocks import Advance
from driftlint.traffic.joining import joined
from driftlint.traffic.paths import Log, find_logs, total_bytes
from driftlint.traffic.reading import close_account, nothing_found, read_logs

Progress = Callable[[int, int | None], None]  # bytes done, and of how many

WORTH_A_POOL = 16 * 2**20  # less is read by the time that workers have started
CPU_LIMIT = Path("/sys/fs/cgroup/cpu.max")


def tally_logs(
    paths: Sequence[str],
    contract: Contract | None,
    fields: LogFields,
    scope: Scope,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> tuple[Tally, Account]:
    logs = find_logs(paths)
    advance = _meter(progress, total_bytes(logs))
    if contract:
        open_every_file(contract)
    reading, left = Reading(), logs
    files = Files(tuple(log for log in logs if log.size is not None))
    if cluster is not None and files.logs:
        reading, left = _on_cluster(
            logs, Job(fields, scope, spec_files(contract)), cluster, advance
        )
    elif files.size >= WORTH_A_POOL and (count := jobs or _cores()) > 1:
        reading, left = _in_pool(logs, Job(fields, scope, spec_files(contract)), count, advance)
    account = Account()
    exchanges = joined(read_logs(left, fields, account, advance), account)
    here = tallied(exchanges, contract, scope, account)
    here.merge(reading)
    if not here.has_requests:
        raise nothing_found(logs, account)
    close_account(logs, account)
    return here.tally, account


def _in_pool(logs: list[Log], job: Job, jobs: int, advance: Advance) -> tuple[Reading, list[Log]]:
    """With the logs that are left to this process."""
    from driftlint.scale.pool import Pool

    with Pool(job, jobs) as pool:
        shards = plan([log for log in logs if log.size is not None], pool)
        if len(shards) == 1:
            return Reading(), logs
        reading, need_joining = spread(shards, pool, advance)
    return reading, [log for log in logs if log in need_joining or log.size is None]


def _on_cluster(
    logs: list[Log], job: Job, address: str, advance: Advance
) -> tuple[Reading, list[Log]]:
    from driftlint.scale.cluster import connected

    with connected(address, job) as cluster:
        shards = plan([log for log in logs if log.size is not None], cluster)
        reading, need_joining = spread(shards, cluster, advance)
        left = [log for log in logs if log in need_joining or log.size is None]
        if not left or total_bytes(left) is None:  # a pipe may hold their other parts
            return reading, left
        [(_, joined_up)] = cluster.each(read_together, [Files(tuple(left))])
        reading.merge(joined_up)
    return reading, []


def _meter(progress: Progress | None, total: int | None) -> Advance:
    done = 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        if progress:
            progress(done, total)

    return advance


def _cores() -> int:
    """Those that this process may use, which in a container are seldom all that it sees."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError):  # "max" is no limit
        quota, period = map(int, CPU_LIMIT.read_text().split())
        return min(cores or 1, math.ceil(quota / period))
    return cores or 1
