"""What is timed, and the target for each. A wrong count ends the run."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchmarks import peers
from benchmarks.atlas import layouts, logs
from benchmarks.atlas.large_spec import write_large_spec
from benchmarks.atlas.logs import SPEC, Truth, write_log
from benchmarks.atlas.requests import Json
from benchmarks.growth import GROWTHS
from benchmarks.middleware import CASES, added_cpu_us
from benchmarks.peers import DRIFTLINT, LOOP, SPEC_VALIDATOR
from benchmarks.python_project import write_project
from benchmarks.stopwatch import Command, Timing, side_by_side

MAX_MB = 100
MAX_GROWN_MB = 400
ONE_PROCESS = ("--jobs", "1")
OURS, BARE, VALIDATOR = "driftlint", "json.loads loop", "openapi-spec-validator"
DEMO = peers.ROOT / "fixtures/demo"
SMALL_HOOK = DRIFTLINT, "check", DEMO / "openapi.yaml", "--model", DEMO / "recommender.onnx"


@dataclass(frozen=True)
class Figure:
    work: str
    measured: float
    at_most: float
    unit: str


@dataclass
class Bench:
    folder: Path
    records: int
    rounds: int
    large_spec: Path | None
    has_peers: bool
    timings: list[tuple[str, dict[str, Timing]]] = field(default_factory=list)

    def time(self, work: str, commands: dict[str, Command], inside: str = "") -> dict[str, Timing]:
        print(f"Timing: {work}", file=sys.stderr)
        self.timings.append((work, side_by_side(commands, self.rounds, self.folder / inside)))
        return self.timings[-1][1]

    def log(
        self,
        records: Iterable[Json],
        name: str = "traffic.jsonl",
        layout: layouts.Layout = layouts.plain,
    ) -> Path:
        return write_log(self.folder / name, records, layout)


def check(bench: Bench) -> Iterator[Figure]:
    truth = Truth()
    log = bench.log(logs.mixed(bench.records, truth))
    others: dict[str, Command] = {"driftlint, all cores": _check(SPEC, log)}
    if bench.has_peers:
        others["python-jsonschema loop"] = (*LOOP, log, SPEC)
    others |= _redocly(bench, logs.mixed(bench.records, Truth()))
    yield _against_parsing(bench, "`check`, 5% drift", 1.5, _check(SPEC, log), log, truth, others)


def all_drift(bench: Bench) -> Iterator[Figure]:
    truth = Truth()
    log = bench.log(logs.mixed(bench.records, truth, drift_share=1))
    others = _redocly(bench, logs.mixed(bench.records, Truth(), drift_share=1))
    yield _against_parsing(bench, "`check`, all drift", 2.5, _check(SPEC, log), log, truth, others)


def extra_keys(bench: Bench) -> Iterator[Figure]:
    truth = Truth()
    log = bench.log(
        {"level": "info", "logger": "access", "request_id": f"{truth.records:032x}", **record}
        for record in logs.mixed(bench.records, truth)
    )
    work = "`check`, with a level and a request id"
    yield _against_parsing(bench, work, 2.0, _check(SPEC, log), log, truth)


def triage(bench: Bench) -> Iterator[Figure]:
    truth = Truth()
    log = bench.log(logs.mixed(bench.records, truth, rejected_share=1))
    others = _redocly(bench, logs.mixed(bench.records, Truth(), rejected_share=1))
    work = "`triage`, nothing but 422s"
    yield _against_parsing(bench, work, 3.0, _triage(log), log, truth, others)


def wrapped(bench: Bench) -> Iterator[Figure]:
    """The loop reads the same records as plain JSON lines."""
    truth = Truth()
    plain = bench.log(logs.mixed(bench.records, truth))
    for name, layout, at_most in (
        ("`kubectl logs --prefix --timestamps`", layouts.kubectl, 2.5),
        ("Docker's json-file", layouts.docker, 2.5),
        ("nginx with bodies", layouts.nginx, 2.5),
        ("two lines a request, joined by id", layouts.two_lines, 4.0),
        ("uvicorn with tracebacks", layouts.uvicorn, 2.5),
    ):
        command = _triage(bench.log(logs.mixed(bench.records, Truth()), "server.log", layout))
        has_errors = layout not in (layouts.nginx, layouts.uvicorn)
        known = truth if has_errors else replace(truth, causes=Counter())
        others = {"driftlint, all cores": command}
        yield _against_parsing(bench, f"`triage`, {name}", at_most, command, plain, known, others)


def paired(bench: Bench) -> Iterator[Figure]:
    """A request may have lines that share no id. The target is that of lines with one."""
    truth = Truth()
    plain = bench.log(logs.mixed(bench.records, truth))
    for name, layout, beside in (
        ("a record and an access line a request", layouts.with_access_lines, ()),
        ("two events with an id, and an access line", layouts.events_and_access_lines, ()),
        ("bodies printed as reprs, and access lines", layouts.printed_bodies, ()),
        ("a proxy's log beside the records", layouts.proxy, (plain,)),
        ("Compose, with one container", layouts.container, ()),
        ("Compose, with a proxy", layouts.compose, ()),
    ):
        log = bench.log(logs.mixed(bench.records, Truth()), "server.log", layout)
        command = (*_triage(log), *beside)
        known = truth
        if layout is layouts.printed_bodies:
            probes = len(range(0, truth.records, layouts.PROBED_EVERY))
            known = replace(truth, records=truth.records + probes, causes=Counter())
        others = {"driftlint, all cores": command}
        yield _against_parsing(bench, f"`triage`, {name}", 4.0, command, plain, known, others)


def embeddings(bench: Bench) -> Iterator[Figure]:
    truth, spec = Truth(), bench.folder / "embeddings.yaml"
    spec.write_text(logs.long_embeddings_spec(), encoding="utf-8")
    log = bench.log(logs.long_embeddings(bench.records // 20, truth))
    yield _against_parsing(bench, "1,536-float embeddings", 2.0, _check(spec, log), log, truth)


def prompts(bench: Bench) -> Iterator[Figure]:
    truth = Truth()
    log = bench.log(logs.long_prompts(bench.records // 4, truth))
    work = "20 KB prompts that all violate"
    yield _against_parsing(bench, work, 2.0, _check(SPEC, log), log, truth)


def memory(bench: Bench) -> Iterator[Figure]:
    cpu_s = []
    for count in (bench.records, 10 * bench.records):
        truth = Truth()
        log = bench.log(logs.mixed(count, truth))
        for verb, command in (("check", _check(SPEC, log)), ("triage", _triage(log))):
            commands = {OURS: (*command, *ONE_PROCESS), "driftlint, all cores": command}
            work = f"`{verb}`, {count:,} records"
            timings = bench.time(work, commands)
            _verify(timings, truth, is_triage=verb == "triage")
            cpu_s += [timings[OURS].cpu_s] if verb == "check" else []
            peak_mb = max(timing.peak_mb for timing in timings.values())
            yield Figure(f"Memory of {work}", peak_mb, MAX_MB, "MB a process")
    yield Figure("Ten times the records", cpu_s[1] / cpu_s[0], 11, "times the CPU")


def hook(bench: Bench) -> Iterator[Figure]:
    work = "A small spec and an ONNX model"
    timings = bench.time(
        work, {OURS: SMALL_HOOK, VALIDATOR: (SPEC_VALIDATOR, DEMO / "openapi.yaml")}
    )
    if b"stale-enum" not in timings[OURS].output:
        sys.exit("The demo's stale enum was not found.")
    yield _against_peer(work, timings, VALIDATOR, 0.6)


def project(bench: Bench) -> Iterator[Figure]:
    folder, small = write_project(bench.folder / "project"), "the small hook"
    megabytes = (folder / "models/eta.joblib").stat().st_size / 1e6
    work = f"{len(list(folder.rglob('*.py')))} Python files and a {megabytes:.0f} MB random forest"
    timings = bench.time(work, {OURS: (DRIFTLINT, "check", folder), small: SMALL_HOOK})
    if not all(each in timings[OURS].output for each in (b"stale-enum", b"61 operations")):
        sys.exit("The project's stale enum, or some of its operations, were not found.")
    yield _against_peer(work, timings, small, 4)
    yield Figure(work, timings[OURS].peak_mb, MAX_MB, "MB")


def large_spec(bench: Bench) -> Iterator[Figure]:
    spec = bench.large_spec or write_large_spec(bench.folder / "generated.yaml")
    work = f"A {spec.stat().st_size / 1e6:.0f} MB spec ({spec.name})"
    commands: dict[str, Command] = {
        OURS: (DRIFTLINT, "check", spec),
        # By default it stops at the first fault, and so checks only the start of an invalid spec.
        VALIDATOR: (SPEC_VALIDATOR, "--validation-errors", "all", spec),
        f"{VALIDATOR}, to the first fault": (SPEC_VALIDATOR, spec),
    }
    if bench.has_peers and (redocly := peers.redocly()):
        commands["redocly lint"] = redocly, "lint", spec
    timings = bench.time(work, commands)
    yield _against_peer(work, timings, VALIDATOR, 0.2)
    if "redocly lint" in timings:
        yield _against_peer(work, timings, "redocly lint", 1)


def growth(bench: Bench) -> Iterator[Figure]:
    for work, write, usual in GROWTHS:
        timings = []
        for size in (usual, 10 * usual):
            (folder := bench.folder / f"{write.__name__}-{size}").mkdir()
            arguments, rule = write(folder, size)
            command = DRIFTLINT, *arguments, "--format", "json"
            timings.append(bench.time(f"{work}: {size:,}", {OURS: command}, folder.name)[OURS])
            if f'"rule": "{rule}"'.encode() not in timings[-1].output:
                sys.exit(f"{work}: {rule} was not found at size {size:,}.")
        small, large = timings
        yield Figure(f"{work}, ten times", large.cpu_s / small.cpu_s, 10, "times the CPU")
        yield Figure(f"{work}: {10 * usual:,}", large.peak_mb, MAX_GROWN_MB, "MB")


def middleware(bench: Bench) -> Iterator[Figure]:
    for case in CASES:
        print(f"Timing: {case.name}", file=sys.stderr)
        added = added_cpu_us(case, bench.folder, bench.rounds)
        yield Figure(case.name, added, case.at_most_us, "µs of added CPU a request")


WORKLOADS: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    workload.__name__.replace("_", "-"): workload
    for workload in (
        *(check, all_drift, extra_keys, triage, wrapped, paired, embeddings, prompts),
        *(memory, hook, project, large_spec, growth, middleware),
    )
}


def _check(spec: Path, log: Path) -> Command:
    return DRIFTLINT, "check", spec, "--traffic", log, "--format", "json"


def _triage(log: Path) -> Command:
    return DRIFTLINT, "triage", log, "--spec", SPEC, "--format", "json"


def _redocly(bench: Bench, records: Iterable[Json]) -> dict[str, Command]:
    """Return the command that has Redocly check some records, in a layout that it reads."""
    if not (bench.has_peers and (redocly := peers.redocly())):
        return {}
    log = bench.log(map(peers.in_redocly_layout, records), "redocly.ndjson")
    return {"redocly drift": (redocly, "drift", log, "--api", SPEC, "--server", peers.ORIGIN)}


def _against_parsing(
    bench: Bench,
    work: str,
    at_most: float,
    command: Command,
    log: Path,
    truth: Truth,
    others: dict[str, Command] | None = None,
) -> Figure:
    work = f"{work}; {truth.records:,} records"
    commands = {BARE: (*LOOP, log), OURS: (*command, *ONE_PROCESS), **(others or {})}
    timings = bench.time(work, commands)
    _verify(timings, truth, is_triage="triage" in command)
    ratio = timings[OURS].cpu_s / timings[BARE].cpu_s
    return Figure(work, ratio, at_most, "times the CPU of the json.loads loop")


def _against_peer(work: str, timings: dict[str, Timing], peer: str, at_most: float) -> Figure:
    ratio = timings[OURS].cpu_s / timings[peer].cpu_s
    return Figure(work, ratio, at_most, f"of the CPU of {peer}")


def _verify(timings: dict[str, Timing], truth: Truth, is_triage: bool = False) -> None:
    [output] = {timing.output for name, timing in timings.items() if name.startswith(OURS)}
    report = json.loads(output)
    section, kind = ("causes", "constraint") if is_triage else ("findings", "rule")
    planted = truth.causes if is_triage else truth.findings
    found = {(e[kind], e["operation"], e["in"], e["field"]): e["count"] for e in report[section]}
    wrong = [
        f"{key}: {found.get(key)}, not {n}" for key, n in planted.items() if found.get(key) != n
    ]
    if is_triage and (failed := sum(each["count"] for each in report[section])) != truth.failed:
        wrong.append(f"{failed} failures, not {truth.failed}")
    if wrong or report["coverage"]["records"] != truth.records:
        sys.exit("\n".join([f"Wrong counts in {report['coverage']['records']:,} records", *wrong]))
