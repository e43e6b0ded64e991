"""The command and a cluster as real processes, which can reach no host but this one."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from support.cli import Run

HERE = Path(__file__).parent
GUARDED = os.environ | {"PYTHONPATH": str(HERE / "guard")}
SMALL_SHARDS = "run.MIN_POOL_BYTES = 0; plan.SMALLEST_SHARD = plan.LARGEST_SHARD = 60_000"


def command(*arguments, before=SMALL_SHARDS):
    # A suite that is started in the background inherits an ignored SIGINT.
    script = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"from driftlint import cli; from driftlint.scale import plan, run, shards; {before}"
    )
    return [sys.executable, "-c", f"{script}; cli.main()", *map(str, arguments)]


def sharded(*arguments, cwd=None, stdin=b"", env=GUARDED, before=SMALL_SHARDS):
    """The command, with shards so small that a test's log makes many."""
    done = subprocess.run(
        command(*arguments, before=before),
        cwd=cwd,
        input=stdin,
        env=env,
        capture_output=True,
        timeout=300,
    )
    run = Run(done.returncode, done.stdout.decode(), done.stderr.decode())
    assert "Traceback" not in run.err, run.err
    return run


@contextmanager
def cluster(folder, workers=2, env=GUARDED):
    """Gives its address. It works in `folder`, which has neither the spec nor the logs."""
    script = [sys.executable, "-P", HERE / "local_cluster.py", str(workers)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        (folder / "cluster.log").open("wb") as log,
        subprocess.Popen(script, cwd=folder, env=env, stderr=log, **pipes) as process,
    ):
        address = process.stdout.readline().decode().strip()
        assert address.startswith("tcp://127.0.0.1:"), (folder / "cluster.log").read_text()
        yield address
    assert "Traceback: socket" not in (folder / "cluster.log").read_text()
