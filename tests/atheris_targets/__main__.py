"""Fuzz the parsers with atheris, one after another: `python -m tests.atheris_targets`."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.atheris_targets.targets import TARGETS
from tests.support.environments import ROOT, environment


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"by default all: {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=int, default=150, help="for each target")
    parser.add_argument("--corpus", type=Path, action="append", default=[], help="more seeds")
    parser.add_argument("--out", type=Path, help="of an earlier run, to go on from its corpus")
    given = parser.parse_args()
    for unknown in set(given.targets) - set(TARGETS):
        parser.error(f"there is no target {unknown}")
    out = (given.out or Path(tempfile.mkdtemp(prefix="driftlint-atheris-"))).resolve()
    seeds = [ROOT / "fixtures", *(folder.resolve() for folder in given.corpus)]
    command = [environment("atheris") / "python", "-m", "tests.atheris_targets.engine"]
    is_clean = True
    for name in given.targets or TARGETS:
        folder = out / name
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "log.txt").open("w") as log:
            arguments = [name, str(given.seconds), folder, *seeds]
            done = subprocess.run([*command, *arguments], stderr=log, check=False)
        ending = (folder / "log.txt").read_text(errors="replace").splitlines()[-1]
        crashes = sorted(folder.glob("crashes/*"))
        print(f"{name}: {ending}; {len(crashes)} crashes; see {folder}", flush=True)
        for crash in crashes:
            print(f"  {crash.name}", flush=True)
        is_clean &= not (crashes or done.returncode)
    return 0 if is_clean else 1


sys.exit(main())
