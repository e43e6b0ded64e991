"""Run the command as a user does."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "fixtures"
COMMAND = [sys.executable, "-m", "driftlint"]


@dataclass(frozen=True)
class Run:
    code: int
    out: str
    err: str

    @property
    def report(self):
        assert self.code in (0, 1), self.err
        return json.loads(self.out)

    @property
    def findings(self):
        """The errors and warnings, for comparing as a whole."""
        loud = [item for item in self.report["findings"] if item["severity"] != "note"]
        return {(item["rule"], item["in"], item["field"]) for item in loud}

    def finding(self, rule, field=None):
        [found] = [
            item
            for item in self.report["findings"]
            if item["rule"] == rule and field in (None, item["field"])
        ]
        return found


def driftlint(*arguments, cwd=None, stdin=None, env=None):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        cwd=cwd,
        input=stdin or b"",
        env=env,
        capture_output=True,
        timeout=300,
        check=False,
    )
    run = Run(done.returncode, done.stdout.decode(), done.stderr.decode())
    assert "Traceback" not in run.err, run.err
    return run
