"""Times whole processes."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

Command = Sequence[str | Path]

_QUIET = {"REDOCLY_TELEMETRY": "off", "REDOCLY_SUPPRESS_UPDATE_NOTICE": "true"}
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_LONG_S = 20  # a run this long is not repeated


@dataclass(frozen=True)
class Timing:
    cpu_s: float  # of the process and its workers
    wall_s: float
    peak_mb: float  # of the largest of them
    output: bytes


def side_by_side(commands: Mapping[str, Command], rounds: int, folder: Path) -> dict[str, Timing]:
    """Best times and worst memory. The commands take turns, so a busy spell falls on all."""
    runs: dict[str, list[Timing]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            if not runs[name] or runs[name][0].cpu_s < _LONG_S:
                runs[name].append(_timed(command, folder))
    return {
        name: Timing(
            min(run.cpu_s for run in each),
            min(run.wall_s for run in each),
            max(run.peak_mb for run in each),
            each[-1].output,
        )
        for name, each in runs.items()
    }


def _timed(command: Command, folder: Path) -> Timing:
    with TemporaryFile() as output, TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=output, stderr=errors, cwd=folder, env=os.environ | _QUIET
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        complaint = errors.read(4000).decode(errors="replace")
        if process.returncode not in (0, 1) or "Traceback" in complaint:  # 1 is for findings
            sys.exit(f"{' '.join(map(str, command))} failed:\n{complaint}")
        peak_mb = usage.ru_maxrss * _RSS_UNIT / 1e6
        # A child's peak starts from its parent's, so this process must stay small.
        return Timing(usage.ru_utime + usage.ru_stime, wall_s, peak_mb, output.read(2**20))
