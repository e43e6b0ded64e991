"""Starting the service, its log, and its client."""

import json
import socket
import subprocess
import sys
from urllib.parse import quote

import pytest
from support.service import ROOT, DidNotStart, service

from driftlint.core.values import MASKED
from example_service.client import ATTEMPTS, SAMPLES, USERS, play, recommend


def records(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def run_client(port):
    command = [sys.executable, "-m", "example_service.client", "--port", str(port)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


def test_health_names_the_provider_that_has_the_nodes(healthy):
    assert healthy.http.get("/healthz").json()["providers"] == ["CPUExecutionProvider"]


def test_what_stops_the_start_is_named(healthy, tmp_path):
    for options, cause in [
        (("--port", str(healthy.port)), "Choose another --port"),
        (("--log", tmp_path / "absent" / "log"), "Choose another --log"),
        (("--drift", "vip"), "vip-refused"),
    ]:
        with pytest.raises(DidNotStart) as failure, service(*options):
            pass
        code, message = failure.value.args
        assert (code, cause in message) == (2, True), message


def test_the_log_has_whole_exchanges_and_no_credentials(tmp_path):
    log, body = tmp_path / "my log.jsonl", {"pixels": SAMPLES["one"]}
    secrets = dict.fromkeys(("authorization", "cookie", "x-our-own-key"), "hunter2")
    with service("--log", log) as running:
        headers = {"x-client-id": "kiosk", **secrets}
        response = running.http.post("/v1/classify?key=hunter2", json=body, headers=headers)
        running.http.post("/v1/embed", content="[NaN", headers={"content-type": "application/json"})
    assert "hunter2" not in log.read_text()
    assert log.stat().st_mode & 0o077 == 0
    served, malformed = records(log)
    assert served == {
        "timestamp": served["timestamp"],
        **dict.fromkeys(served.keys() & {"host", "pod"}, socket.gethostname()),
        "client": "kiosk",
        "method": "POST",
        "path": f"/v1/classify?key={quote(MASKED)}",
        "status": 200,
        "request_headers": {**response.request.headers, **dict.fromkeys(secrets, MASKED)},
        "request_body": body,
        "response_headers": {
            name: response.headers[name]
            for name in ("content-type", "content-length", "server-timing")
        },
        "response_body": response.json(),
        "duration_ms": served["duration_ms"],
        "sample_rate": 1,
    }
    stages = dict(stage.split(";dur=") for stage in response.headers["server-timing"].split(", "))
    assert [*stages] == ["decode", "validate", "infer"]
    assert sum(map(float, stages.values())) <= served["duration_ms"]
    seen = malformed["client"], malformed["status"], malformed["request_body"]
    assert seen == ("127.0.0.1", 400, "[NaN")


def test_every_user_of_a_healthy_service_is_served(healthy):
    done = run_client(healthy.port)
    assert [line.split() for line in done.stdout.splitlines()] == [
        f"{name} {len(calls)} of {len(calls)} served, {len(calls)} sent".split()
        for name, calls in USERS.items()
    ]


def test_a_refused_user_gives_up_and_moves_on(healthy, monkeypatch):
    monkeypatch.setattr("example_service.client.PAUSE_SECONDS", 0)
    seen = play(healthy.port, {"ann": [recommend("gold", 1, 1), recommend("new", 1, 1)]})
    assert seen == {"ann": [422] * ATTEMPTS + [200]}


def test_the_client_says_when_nothing_listens():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        done = run_client(silent.getsockname()[1])
    assert (done.returncode, "Start `python -m example_service`" in done.stderr) == (2, True)
