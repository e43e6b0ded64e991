"""A real Dask cluster on 127.0.0.1."""

import json
import signal
import socket
import subprocess

import pytest
from scale import kit
from scale.processes import GUARDED, SMALL_SHARDS, cluster, command, sharded

from benchmarks.atlas.logs import SPEC


@pytest.fixture(scope="module")
def workplace(tmp_path_factory):
    return tmp_path_factory.mktemp("cluster")


@pytest.fixture(scope="module")
def address(workplace):
    with cluster(workplace) as found:
        yield found


@pytest.fixture
def triage(tmp_path):
    return "triage", kit.write(tmp_path / "a.log", kit.plain, count=900), "--spec", SPEC


@pytest.mark.parametrize("start", [("check", SPEC, "--traffic"), ("triage",)])
def test_the_report_is_that_of_one_process(start, address, tmp_path):
    kit.write_every_kind(tmp_path / "logs")
    arguments = *start, "logs", "--format", "json"
    alone = sharded(*arguments, "--jobs", 1, cwd=tmp_path)
    assert alone.report["coverage"]["records"] > 5000
    # The client must not fall back on reading them itself.
    before = f"{SMALL_SHARDS}; import driftlint.traffic.io.blocks as blocks; blocks._opened = None"
    assert sharded(*arguments, "--cluster", address, cwd=tmp_path, before=before) == alone


def test_the_output_of_compose_is_paired_as_by_one_process(address, tmp_path):
    arguments = "triage", kit.write(tmp_path / "log", kit.compose), "--format", "json"
    alone = sharded(*arguments, "--jobs", 1)
    assert alone.report["coverage"]["records"] == 300
    assert sharded(*arguments, "--cluster", address) == alone


def test_workers_are_sent_every_file_of_the_spec_and_the_names_of_fields(address, tmp_path):
    union = {
        "oneOf": [{"$ref": "../schemas/cat.json"}],
        "discriminator": {"propertyName": "kind", "mapping": {"dog": "../schemas/dog.json"}},
    }
    post = {"requestBody": {"content": {"application/json": {"schema": union}}}, "responses": {}}
    files = {
        "api/openapi.json": {"openapi": "3.1.0", "paths": {"/pets": {"post": post}}},
        "schemas/cat.json": {"required": ["lives"], "properties": {"size": {"$ref": "size.json"}}},
        "schemas/dog.json": {"properties": {"breed": {"$ref": "breed.json"}}},
        "schemas/size.json": {"enum": ["small"]},
        "schemas/breed.json": {"enum": ["collie"]},
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(content), encoding="utf-16")
    bodies = [{"kind": "cat", "lives": 9, "size": "huge"}, {"kind": "dog", "breed": "pug"}]
    lines = ({"method": "POST", "path": "/pets", "rc": 200, "in": body} for body in bodies)
    (tmp_path / "log").write_text("\n".join(map(json.dumps, lines)))
    (tmp_path / "driftlint.toml").write_text('[log-fields]\nstatus = "rc"\nrequest-body = "in"')
    arguments = "check", "api/openapi.json", "--traffic", "log", "--format", "json"
    alone = sharded(*arguments, cwd=tmp_path)
    assert ("stale-enum", "body", "size") in alone.findings
    assert sharded(*arguments, "--cluster", address, cwd=tmp_path) == alone


def test_standard_input_is_read_here_and_joined_with_the_files(address, tmp_path):
    logs = kit.write_every_kind(tmp_path / "logs")
    arguments = "triage", logs / "halves-1.log", "-", logs / "plain.log", "--format", "json"
    piped = (logs / "halves-2.log").read_bytes()
    alone = sharded(*arguments, "--jobs", 1, stdin=piped)
    assert alone.report["coverage"]["records"] == 600
    assert sharded(*arguments, "--cluster", address, stdin=piped) == alone


def test_a_worker_that_is_killed_midway_changes_nothing(address, workplace, triage):
    (workplace / "kill").touch()
    assert sharded(*triage, "--cluster", address) == sharded(*triage, "--jobs", 1)
    assert not (workplace / "kill").exists()


def test_a_shard_that_kills_every_worker_fails_the_run_by_name(triage, tmp_path):
    (tmp_path / "kill every time").touch()
    with cluster(tmp_path, workers=1) as doomed:
        run = sharded(*triage, "--cluster", doomed)
    assert (run.code, run.out) == (2, "")
    assert "a.log, from byte" in run.err
    assert "KilledWorker" in run.err


def test_a_file_that_workers_cannot_read_fails_the_run_by_name(address, triage, tmp_path):
    (tmp_path / "b.log").write_text("version https://git-lfs.github.com/spec/v1\n")
    run = sharded(*triage, tmp_path / "b.log", "--cluster", address)
    assert (run.code, run.out) == (2, "")
    assert "b.log: a Git LFS pointer" in run.err


def test_workers_of_another_version_are_refused(address, triage):
    before = "from driftlint.scale import cluster; cluster.version = lambda _: '0.0.1'"
    run = sharded(*triage, "--cluster", address, before=before)
    assert (run.code, "Install driftlint 0.0.1" in run.err) == (2, True)


def test_a_cluster_without_workers(triage, tmp_path):
    with cluster(tmp_path, workers=0) as empty:
        before = "from driftlint.scale import cluster; cluster.WITHOUT_WORKERS_S = 0.5"
        run = sharded(*triage, "--cluster", empty, before=before)
    assert (run.code, f"a.log: not read, as {empty} has no worker" in run.err) == (2, True)


@pytest.mark.parametrize(("victim", "code"), [("command", 130), ("scheduler", 2)])
def test_an_end_while_work_is_waiting(victim, code, triage, tmp_path):
    waits = "cluster.Cluster._has_workers = lambda _: not print(flush=True)"
    before = f"from driftlint.scale import cluster; {waits}; cluster.CONNECT_S = 3"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with cluster(tmp_path, workers=0) as empty:
        arguments = command(*triage, "--cluster", empty, before=before)
        process = subprocess.Popen(arguments, env=GUARDED, **pipes)
        process.stdout.readline()
        if victim == "command":
            process.send_signal(signal.SIGINT)
            process.wait(60)
    _, err = process.communicate(timeout=60)
    assert (process.returncode, b"Traceback" in err) == (code, False), err.decode()
    assert (b"a.log: not read" in err) == (victim == "scheduler")


def test_a_scheduler_that_is_down(triage):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        down = f"127.0.0.1:{reserved.getsockname()[1]}"
        before = "from driftlint.scale import cluster; cluster.CONNECT_S = 1"
        run = sharded(*triage, "--cluster", down, before=before)
    assert (run.code, "Give a running Dask scheduler" in run.err) == (2, True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--cluster", ""), "not a host and a port"),
        (("--cluster", "127.0.0.1:99999"), "not a host and a port"),
        (("--cluster", "127.0.0.1:1", "--jobs", 2), "Give one"),
        (("--cluster", "127.0.0.1:1"), "pip install 'driftlint[cluster]'"),
        (("--jobs", 0), "give 1 or more"),
    ],
)
def test_options_that_cannot_work(options, cause, triage):
    run = sharded(*triage, *options, before="sys.modules['distributed'] = None")
    assert (run.code, cause in run.err) == (2, True), run.err
