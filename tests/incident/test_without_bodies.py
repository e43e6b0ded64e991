"""What triage says where only errors and access lines are logged."""

from datetime import UTC, datetime

import pytest
from support.apis import fields, pydantic_error, record, spec_for, write_spec
from support.cli import driftlint
from traffic.logs import TIME, jsonl
from traffic.test_messages import UNKNOWN, uncaught

MISSING = "WARNING invalid: [{'type': 'missing', 'loc': ('body', 'sales_channel'), 'msg': 'x'}]"


def logged(second, client, status, *messages, pod="a"):
    time = datetime.fromtimestamp(TIME + second, UTC).isoformat()
    line = f'INFO:     192.0.2.{client}:0 - "POST /predict HTTP/1.1" {status} X'
    lines = "\n".join((line, *messages) if status == 500 else (*messages, line)).split("\n")
    return jsonl(*(f"[pod/{pod}/api] {time} {each}" for each in lines))


def triaged(folder, log, *options):
    return driftlint("triage", *options, cwd=folder, stdin="".join(log).encode())


def causes(folder, log, *options):
    return triaged(folder, log, "--format=json", *options).report["causes"]


@pytest.mark.parametrize(
    ("pod_of", "blame"),
    [
        (lambda n: "new" if n >= 200 else "old", "stricter-server"),
        (lambda n: "new" if n >= 100 else "old", "client"),  # it worked there at first
        (lambda n: "old" if n % 4 == 0 else "new", "client"),  # each client keeps to one
        (lambda n: "old", "client"),
    ],
)
def test_clients_are_not_blamed_for_what_a_new_replica_refuses(pod_of, blame, tmp_path):
    write_spec(tmp_path, spec_for(fields(["sales_channel"], sales_channel={"type": "string"})))
    log = [
        logged(n, n % 4, *(422, MISSING) if n >= 200 and n % 4 else (200,), pod=pod_of(n))
        for n in range(400)
    ]
    [cause] = causes(tmp_path, log, "--spec", "openapi.yaml")
    assert (cause["count"], cause["blame"]) == (150, blame)
    assert ('`pod` is "new"' in cause["next"]) == (blame != "client")


@pytest.mark.parametrize(
    ("key", "client", "blame"),
    [("pod", "web", "stricter-server"), ("tenant", "web", "client"), ("pod", None, "client")],
)
def test_a_tenant_is_no_replica_and_unknown_clients_show_nothing(key, client, blame, tmp_path):
    write_spec(tmp_path, spec_for(fields(["plan"], plan={"type": "string"})))
    refused = record(None, 422, pydantic_error("missing", "plan")) | {key: "b"}
    log = jsonl(*(each | {"client": client} for each in [record() | {key: "a"}, refused] * 100))
    assert [each["blame"] for each in causes(tmp_path, log, "--spec", "openapi.yaml")] == [blame]


@pytest.mark.parametrize(("failures", "values"), [(30, ["apac"]), (1, [])])
def test_a_category_that_the_model_keeps_refusing_is_named(failures, values, tmp_path):
    crash = uncaught(f"ValueError: {UNKNOWN}")
    log = [logged(n, 1, *(500, crash) if n % 2 and n < 2 * failures else (200,)) for n in range(60)]
    [cause] = causes(tmp_path, log)
    assert (cause["count"], cause["field"], cause["values"]) == (failures, "", values)
    assert "apac" not in triaged(tmp_path, log, "--no-values").out


def test_a_key_in_another_spelling_is_missing_and_the_error_true(tmp_path):
    error = f"{MISSING} body={{'salesChannel': 'web'}}"
    log = [logged(n, 1, *(422, error) if n % 2 else (200,)) for n in range(60)]
    [cause] = causes(tmp_path, log)
    assert (cause["field"], cause["sent_as"]) == ("sales_channel", "salesChannel")
    assert "misleads" not in triaged(tmp_path, log).out


def test_a_wave_of_401s_has_its_clients_its_times_and_an_example(tmp_path):
    log = [logged(n, n % 2, 401 if n % 2 and n > 20 else 200) for n in range(60)]
    said = "Turned away by auth: 20 requests of 1 client, from 02:00:21 to 02:00:59; one is at"
    assert f"{said} <stdin>:22." in " ".join(triaged(tmp_path, log).out.split())


def test_a_proxy_that_answers_for_a_dead_server_is_no_bad_replica(tmp_path):
    log = []
    for n in range(180):
        status, time = (
            502 if 60 <= n < 120 else 200,
            f"14/Mar/2026:02:{n // 60:02}:{n % 60:02} +0000",
        )
        request = f'"POST /predict HTTP/1.1" {status}'
        log += [f"api-1  | INFO:     192.0.2.9:0 - {request} OK\n"] * (status == 200)
        log.append(f'nginx-1  | 192.0.2.{n % 4} - - [{time}] {request} 9 "-" "web"\n')
    [cause] = causes(tmp_path, log)
    assert (cause["count"], cause["blame"], cause["ended"]) == (60, "outage", True)
    assert "nginx-1" not in str(cause)


@pytest.mark.parametrize(("path", "counts"), [("/v1/predict", [20]), ("/api/v1/login", [])])
def test_404s_on_an_inference_route_are_failures_and_a_scanners_are_not(path, counts, tmp_path):
    log = [logged(n, 1, 200) for n in range(40)]
    log += [logged(n, 2, 404).replace("/predict", path) for n in range(20, 40)]
    assert [each["count"] for each in causes(tmp_path, log)] == counts
