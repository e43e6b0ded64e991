"""Sets `driftlint fuzz` beside plain schemathesis: `python -m benchmarks.fuzz [SERVER]...`.

Each tool gets a fresh server and an empty folder, and is given the spec and the address alone.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from live.servers import STACKS, stack
from support.service import service

BIN = Path(sys.executable).parent
# The operations on which a request can show each incident, and the field to name.
INCIDENTS = {
    "healthy": None,
    "stale-version": (r"/v1/(classify|embed|recommend).*", "model_version"),
    "vip-refused": ("/v1/recommend", "user_segment"),
    "required-temperature": ("/v1/recommend", "temperature"),
    "low-cap": (r"/v1/classify/\w+", "instances"),
    "swapped-labels": ("/v1/classify.*", "probabilities"),
    "lost-batch-ids": (r"/v1/classify/\w+", "instances"),
}
# The fields in which each stack is known to crash on bad input, or to take it silently.
TENSOR_FAULTS = [("/infer", r"inputs\W.*shape"), ("/infer", r"inputs\W.*data\b")]
STACK_FAULTS = {
    "mlserver": TENSOR_FAULTS,
    "kserve": [*TENSOR_FAULTS, (":predict", "instances")],
    "bentoml": [("/predict", "rows")],
    "litserve": [("/predict", "rows")],
}
# Its coverage phase takes minutes on each list of images.
WITHOUT_SLOW_COVERAGE = """
[[operations]]
include-path-regex = "/classify/|/digits/infer"
phases.coverage.enabled = false
"""
INFERENCE = re.compile(r"/v1/(classify|embed|recommend)|predict$|/infer$|/invocations$")


@dataclass(frozen=True)
class Result:
    reports: list[tuple[str, str]]  # each operation's path, with what is said of it
    exchanges: list[tuple[str, str, int]]  # method, path and status


def driftlint(spec: str, url: str, folder: Path) -> Result:
    options = ["--url", url, "--format", "json", "--record", "run.jsonl"]
    done = subprocess.run(
        [BIN / "driftlint", "fuzz", spec, *options], cwd=folder, capture_output=True
    )
    loud = [each for each in json.loads(done.stdout)["findings"] if each["severity"] != "note"]
    records = map(json.loads, (folder / "run.jsonl").read_text().splitlines())
    return Result(
        [(each["operation"].split()[1], each["field"] or "") for each in loud],
        [(each["method"], each["path"], each["status"] or 0) for each in records],
    )


def schemathesis(spec: str, url: str, folder: Path) -> Result:
    (folder / "schemathesis.toml").write_text(WITHOUT_SLOW_COVERAGE)
    options = ["--url", url, "--seed", "1", "--continue-on-failure", "--max-examples", "30"]
    options += ["--report-junit-path", "run.xml", "--report-har-path", "run.har"]
    subprocess.run([BIN / "schemathesis", "run", spec, *options], cwd=folder, capture_output=True)
    entries = json.loads((folder / "run.har").read_text())["log"]["entries"]
    return Result(list(_failures(folder / "run.xml")), list(map(_exchange, entries)))


def _failures(report: Path) -> Iterator[tuple[str, str]]:
    """The words of each failure, without the response and the `curl` line, which name any field."""
    for case in ElementTree.parse(report).iter("testcase"):
        for failure in case.iter("failure"):
            for text in re.split(r"(?m)^\d+\. Test Case ID", failure.text or "")[1:]:
                yield case.get("name", "").split()[-1], re.split(r"(?m)^\[\d{3}\] ", text)[0]


def _exchange(entry: Any) -> tuple[str, str, int]:
    return entry["request"]["method"], entry["request"]["url"], entry["response"]["status"]


@contextmanager
def started(name: str) -> Iterator[tuple[str, str]]:
    """A spec and an address."""
    if name in INCIDENTS:
        with service(*["--drift", name] * (name != "healthy")) as running:
            yield f"{running.url}/openapi.yaml", running.url
    else:
        with stack(name) as server:
            yield server.origin + STACKS[name][0], server.origin


def row(name: str, tool: Callable[[str, str, Path], Result]) -> str:
    with started(name) as (spec, url), tempfile.TemporaryDirectory() as folder:
        result = tool(spec, url, Path(folder))
    statuses = [
        status
        for method, path, status in result.exchanges
        if method == "POST" and INFERENCE.search(path.partition("?")[0])
    ]
    share = sum(200 <= status < 300 for status in statuses) / max(len(statuses), 1)
    named = alarms = "-"
    if name in INCIDENTS:
        paths, field = INCIDENTS[name] or ("", "")
        on_it = [text for path, text in result.reports if re.fullmatch(paths, path)]
        named = "-" if not field else "yes" if any(field in text for text in on_it) else "no"
        alarms = str(len({path for path, _ in result.reports if not re.fullmatch(paths, path)}))
    elif faults := STACK_FAULTS.get(name):
        found = [
            any(path.endswith(end) and re.search(field, text) for path, text in result.reports)
            for end, field in faults
        ]
        named = f"{sum(found)} of {len(found)}"
    reach = f"{share:.0%} of {len(statuses):,}" if statuses else "none sent"
    cells = (name, tool.__name__, named, alarms, reach)
    return f"| {' | '.join(cells)} | {len(result.exchanges):,} |"


if __name__ == "__main__":
    print("| Server | Tool | Fault named | False alarms | Inference 2xx | Requests |")
    print("|---|---|---|---|---|---|")
    for server_name in sys.argv[1:] or (*INCIDENTS, *STACKS):
        for each_tool in (driftlint, schemathesis):
            print(row(server_name, each_tool), flush=True)
