"""Real worker processes on this machine."""

import gzip
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from scale import kit
from scale.processes import SMALL_SHARDS, command, sharded
from support.cli import driftlint

from benchmarks.atlas.logs import SPEC
from driftlint.config import LogFields
from driftlint.evidence.collect.gather import TallySettings
from driftlint.scale import pool, run


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Past the size at which a pool starts by itself."""
    log = kit.write(tmp_path_factory.mktemp("large") / "large.log", kit.plain, count=1000)
    lines = log.read_bytes() + b"\n"
    log.write_bytes(lines * (run.MIN_POOL_BYTES // len(lines) + 1))
    return log


@pytest.mark.parametrize("start", [("check", SPEC, "--traffic"), ("triage",)])
def test_the_report_is_that_of_one_process(start, tmp_path):
    arguments = *start, kit.write_every_kind(tmp_path / "logs"), "--format", "json"
    alone = sharded(*arguments, "--jobs", 1)
    assert alone.report["coverage"]["records"] > 5000
    assert sharded(*arguments, "--jobs", 3) == alone


@pytest.mark.parametrize(
    ("layout", "pack"),
    [
        (kit.plain, gzip.compress),
        (kit.two_lines, bytes),
        (kit.tracebacks, bytes),
        (kit.compose, bytes),
        (kit.events_and_access_lines, bytes),
    ],
)
def test_a_file_that_cannot_be_cut_into_ranges_is_read_by_workers(layout, pack, tmp_path):
    log = kit.write(tmp_path / "log", layout, count=2500)
    log.write_bytes(pack(log.read_bytes()))
    arguments = "triage", log, "--spec", SPEC, "--format", "json"
    # The command itself must be left nothing to read.
    before = f"{SMALL_SHARDS}; shards.read_together = lambda logs, *_, **__: iter(logs)"
    alone = sharded(*arguments, "--jobs", 1)
    assert alone.report["coverage"]["records"] == 2500
    assert sharded(*arguments, "--jobs", 2, before=before) == alone


def test_workers_send_back_the_requests_that_have_to_be_paired(tmp_path):
    arguments = "triage", *kit.write_layers(tmp_path / "logs"), "--format", "json"
    before = f"{SMALL_SHARDS}; shards.read_together = lambda logs, *_, **__: iter(logs)"
    alone = sharded(*arguments, "--jobs", 1)
    assert alone.report["coverage"]["skipped"]["logged twice"] == 300
    assert sharded(*arguments, "--jobs", 2, before=before) == alone


def test_progress_is_told_while_workers_go_through_one_archive(tmp_path, monkeypatch):
    lines = kit.write(tmp_path / "log", kit.access).read_bytes() + b"\n"
    padded = lines + (b" " * 1000 + b"\n") * 1000
    (tmp_path / "log").write_bytes(gzip.compress(padded * 4, compresslevel=0))
    size, calls = (tmp_path / "log").stat().st_size, []
    kit.use_small_shards(monkeypatch)
    paths, settings = [str(tmp_path / "log")], TallySettings()
    run.tally_logs(paths, None, LogFields(), settings, jobs=2, progress=lambda *c: calls.append(c))
    assert 0 < calls[0][0] < size / 4
    assert max(calls) == calls[-1] == (size, size)


def test_a_script_needs_no_main_guard(large, tmp_path):
    (tmp_path / "script.py").write_text(
        "import driftlint, resource, sys\n"
        "print('started')\n"
        "report = driftlint.triage([sys.argv[1]], options=driftlint.Options(jobs=2))\n"
        "assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime > 0\n"
        "print(driftlint.render(report, 'json'), end='')\n"
    )
    done = subprocess.run([sys.executable, tmp_path / "script.py", large], capture_output=True)
    alone = driftlint("triage", large, "--format", "json", "--jobs", 1)
    assert (done.stdout.decode(), done.stderr) == ("started\n" + alone.out, b"")


def test_no_process_starts_for_a_small_log_or_for_one_document(tmp_path, monkeypatch):
    logs = kit.write_every_kind(tmp_path / "logs")
    monkeypatch.setattr(pool.Pool, "_start", lambda _: pytest.fail("a worker was started"))
    kit.triaged(logs, jobs=4)
    kit.use_small_shards(monkeypatch, 1000)
    kit.triaged(logs / "document.json", jobs=4)


@pytest.mark.parametrize(("limit", "cores"), [("150000 100000", 2), ("max 100000", 64), (None, 64)])
def test_the_default_is_every_core_that_a_container_allows(limit, cores, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(run, "CPU_LIMIT", tmp_path / "cpu.max")
    if limit:
        run.CPU_LIMIT.write_text(limit)
    assert run._cores() == cores


def test_a_file_that_a_worker_cannot_read_fails_the_run_by_name(large, tmp_path):
    (tmp_path / "b.log").write_text("version https://git-lfs.github.com/spec/v1\n")
    failed = driftlint("triage", large, tmp_path / "b.log", "--jobs", 2)
    assert failed == driftlint("triage", large, tmp_path / "b.log", "--jobs", 1)
    assert (failed.code, "b.log: a Git LFS pointer" in failed.err) == (2, True)


@pytest.fixture
def midway(large):
    """The command and its two workers, which are stopped so that it cannot finish."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    arguments = command("triage", large, "--jobs", 2)
    with psutil.Popen(arguments, start_new_session=True, **pipes) as process:
        while len(workers := process.children()) < 2 or not all(map(has_started, workers)):
            assert process.poll() is None
            time.sleep(0.005)
        for worker in workers:
            worker.suspend()
        yield process, workers
        for each in filter(psutil.Process.is_running, (process, *workers)):
            each.kill()


def has_started(worker):
    return worker.num_threads() > 1


def test_ctrl_c_ends_the_workers_without_a_traceback(midway):
    process, workers = midway
    os.killpg(process.pid, signal.SIGINT)
    for worker in workers:
        worker.resume()
    _, err = process.communicate(timeout=60)
    assert (b"Traceback" in err, process.returncode) == (False, 130), err.decode()
    assert not any(worker.is_running() for worker in workers)


def test_workers_do_not_outlive_a_command_that_is_killed(midway):
    process, workers = midway
    process.kill()
    for worker in workers:
        worker.resume()
    assert process.communicate(timeout=60) == (b"", b"")  # the workers share its standard error


def test_a_worker_that_dies_fails_the_run_by_name(midway):
    process, workers = midway
    workers[0].kill()
    workers[1].resume()
    out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (2, b"")
    assert b"large.log, from byte" in err
    assert b"Traceback" not in err
