"""Logs in a real S3-compatible server, SeaweedFS, on 127.0.0.1."""

import json
import socket
import subprocess
import time
from contextlib import ExitStack, suppress

import pyarrow
import pyarrow.parquet
import pytest
import s3fs
from scale import kit
from scale.processes import GUARDED, cluster, sharded

from benchmarks.atlas.logs import SPEC

pytestmark = pytest.mark.integration

HOST, KEY, SECRET = "127.0.0.1", "tester", "only-for-this-test"
SERVICES = ("master", "volume", "filer", "s3")


def free_ports(count):
    with ExitStack() as stack:
        bound = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in bound]


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seaweedfs")
    user = {"name": KEY, "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
    users = {"identities": [user | {"actions": ["Admin", "Read", "Write", "List"]}]}
    (folder / "users.json").write_text(json.dumps(users))
    names = [f"{service}.port{kind}" for service in SERVICES for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [
        *("weed", "server", f"-dir={folder}", f"-ip={HOST}", f"-ip.bind={HOST}", "-s3"),
        *("-master.telemetry=false", "-s3.config=users.json", "-s3.port.iceberg=0"),
        *("-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0"),
        *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            deadline = time.monotonic() + 90
            while not is_listening(ports["s3.port"]):
                assert server.poll() is None, (folder / "log").read_text()
                assert time.monotonic() < deadline, (folder / "log").read_text()
                time.sleep(0.1)
            yield f"http://{HOST}:{ports['s3.port']}"
        finally:
            server.kill()


def is_listening(port):
    with suppress(OSError), socket.create_connection((HOST, port)):
        return True
    return False


@pytest.fixture(scope="module")
def env(endpoint):
    return {name: value for name, value in GUARDED.items() if not is_about_access(name)} | {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": "/dev/null",
        "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
    }


def is_about_access(name):
    return name.upper().startswith(("AWS_", "FSSPEC_")) or name.upper().endswith("_PROXY")


@pytest.fixture(scope="module")
def mirror(endpoint, tmp_path_factory):
    """A folder with the files of the bucket `logs`, under a path as long as `s3://logs`."""
    folder = tmp_path_factory.mktemp("mirror")
    (folder / "here-logs").mkdir()
    day = kit.write_every_kind(folder / "here-logs/day 1")
    (day / "_SUCCESS").touch()
    kit.write(day / ".unfinished", kit.plain)
    rows = [
        {key: str(record[key]) for key in ("method", "path", "status")} for record in kit.records()
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), day / "table.parquet")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        store = s3fs.S3FileSystem(key=KEY, secret=SECRET, endpoint_url=endpoint)
        store.mkdir("logs")
        store.pipe({f"logs/day 1/{file.name}": file.read_bytes() for file in day.iterdir()})
    return folder


def triage(path, *options, **settings):
    return sharded("triage", path, "--spec", SPEC, "--format", "json", *options, **settings)


@pytest.mark.parametrize(
    "path", ["", "/day 1", "/day 1/", "/day 1/cri.log", "/**/*.gz", "/day*/halves-[12].log", "/d*"]
)
def test_objects_folders_and_globs_are_read_as_files_are(path, env, mirror):
    local = triage(f"here-logs{path}", "--jobs", 1, cwd=mirror)
    assert local.report["coverage"]["records"] >= 300
    stored = triage(f"s3://logs{path}", "--jobs", 1, env=env)
    assert stored.out == local.out.replace("here-logs", "s3://logs")


def test_a_pool_and_a_cluster_read_ranges_of_objects(env, mirror, tmp_path):
    alone = triage("s3://logs", "--jobs", 1, env=env)
    assert alone.report["coverage"]["records"] > 5000
    assert triage("s3://logs", "--jobs", 2, env=env) == alone
    with cluster(tmp_path, env=env) as address:
        assert triage("s3://logs", "--cluster", address, env=env) == alone


def test_workers_without_access_fail_the_run_by_name(env, mirror, tmp_path):
    with cluster(tmp_path, workers=1, env=env | {"AWS_SECRET_ACCESS_KEY": "wrong"}) as address:
        run = triage("s3://logs/day 1/plain.log", "--cluster", address, env=env)
    assert (run.code, run.err.startswith("error: s3://logs/day 1/plain.log: ")) == (2, True)
    assert "credentials" in run.err


@pytest.mark.parametrize(
    ("url", "change", "cause"),
    [
        ("s3://logs/absent.log", {}, "no such object"),
        ("s3://logs/*.absent", {}, "no match"),
        ("s3://absent/a.log", {}, "no such object"),
        ("s3://", {}, "names no bucket"),
        ("s3://logs/day 1", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "credentials"),
        ("s3://logs/*/*.gz", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "credentials"),
        ("s3://logs/**", {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "credentials"),
    ],
)
def test_a_url_that_cannot_be_read(url, change, cause, env, mirror):
    run = triage(url, env=env | change)
    assert (run.code, run.out) == (2, "")
    assert run.err.startswith(f"error: {url}: ")
    assert cause in run.err
