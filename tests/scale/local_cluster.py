"""Runs a Dask cluster on 127.0.0.1 and prints its address, until standard input ends.

A file named `kill` in the working directory makes one worker die in the midst of reading a span.
"""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from distributed import LocalCluster, WorkerPlugin

HOST = "127.0.0.1"


class Mishaps(WorkerPlugin):
    def setup(self, worker):
        from driftlint.scale import shards

        read_span = shards.read_span

        def read_until_killed(span, *rest):
            for position, entry in enumerate(read_span(span, *rest)):
                if position == 5 and span.start:
                    with suppress(FileNotFoundError):
                        if not Path("kill every time").exists():
                            Path("kill").unlink()
                        os.kill(os.getpid(), signal.SIGKILL)
                yield entry

        shards.read_span = read_until_killed


if __name__ == "__main__":
    with LocalCluster(
        n_workers=int(sys.argv[1]),
        threads_per_worker=2,
        host=HOST,
        dashboard_address=f"{HOST}:0",
        worker_dashboard_address=f"{HOST}:0",
        scheduler_kwargs={"dashboard": False, "allowed_failures": 1},
        plugins=[Mishaps()],
        local_directory=Path.cwd(),
    ) as cluster:
        print(cluster.scheduler_address, flush=True)
        sys.stdin.read()
