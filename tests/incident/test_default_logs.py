"""Logs as programs write them by default: unknown access lines, or none for some requests."""

import gzip
import json

import pytest
from scale.processes import sharded
from support.apis import fields, record, spec_for, write_spec
from support.cli import FIXTURES, driftlint
from support.running import running

DEFAULTS = FIXTURES / "logs/defaults"
NAN = "ValueError: Input contains NaN or infinity"
# The files, how many requests they show, and each cause's count, by the clients' own tally.
INCIDENTS = {
    "uwsgi": (351, {"ConnectionRefusedError: connection refused or reset": 67}),
    "waitress": (322, {"account_access: no such key": 24}),
    "kserve": (
        251,
        {"ModelNotFound: Model with name … does not exist in POST /v1/models/eta-v3": 40},
    ),
    "mosec": (25, {NAN: 25}),
    "caddy gunicorn": (359, {"annual_mileage: missing": 44, "connection refused": 21, "dial": 2}),
    "apache-error apache-access": (
        345,
        {'a field: "mobile_app" unknown to the model': 48, "no cause": 1},
    ),
    "torchserve": (290, {"body: 128 columns, and the model takes 64": 40}),
    "gradio": (29, {"subscription: no such key": 29}),
    "connexion": (310, {"employment_years: null": 47, "loan_amount: under 500": 2}),
    "nextjs": (30, {"an axis has a length": 29, "body: not valid JSON": 1}),
    "robyn": (56, {"prep_minutes: no such key": 56}),
    "gevent": (291, {NAN: 35, "a field: string, not number": 13}),
    "klein": (252, {"2026-12: no such key": 47}),
    "hono": (332, {"embedding: 768 columns, and the model takes 384": 48, "body: not valid": 1}),
    "nestjs": (20, {"PayloadTooLargeError: request entity too large": 20}),
    "plumber": (38, {"area_m2: wrong type": 28, 'heating: "heat_pump" unknown to the model': 10}),
    "http-server": (
        262,
        {"TypeError: Object of type float32 is not JSON serializable": 49, "no": 1},
    ),
}


def paths(names):
    return [DEFAULTS / f"{name}.log.gz" for name in names.split()]


def text_of(name):
    return gzip.decompress(paths(name)[0].read_bytes())


def assert_causes(report, records, causes):
    assert report["coverage"]["records"] == records
    found = zip(report["causes"], causes, strict=True)
    assert {each["message"][: len(start)]: each["count"] for each, start in found} == causes


@pytest.mark.parametrize("names", INCIDENTS)
def test_the_causes_and_their_counts(names, tmp_path):
    report = driftlint("triage", *paths(names), "--format", "json", cwd=tmp_path).report
    assert_causes(report, *INCIDENTS[names])


@pytest.mark.parametrize("names", ["uwsgi", "waitress", "robyn", "nestjs", "caddy gunicorn"])
def test_workers_give_the_report_of_one_process(names, tmp_path):
    for name in names.split():
        (tmp_path / name).write_bytes(text_of(name))
    alone, spread = (sharded("triage", tmp_path, "--format=json", "--jobs", n) for n in (1, 3))
    assert_causes(alone.report, *INCIDENTS[names])
    assert spread == alone


@pytest.mark.parametrize("order", [1, -1])
def test_two_logs_in_one_stream_count_each_failure_once(order):
    logs = [text_of("apache-access") * 4, text_of("apache-error") * 4][::order]
    report = driftlint("triage", "--format", "json", stdin=b"".join(logs)).report
    assert (report["coverage"]["records"], report["failed"]) == (4 * 345, 4 * 48)


def test_following_a_log_of_errors_beside_an_access_log_counts_each_failure_once(tmp_path):
    for name in ("apache-access", "apache-error"):
        (tmp_path / name).write_bytes(text_of(name))
    arguments = "apache-access", "apache-error", "--follow"
    with running("triage", *arguments, cwd=tmp_path) as command:
        command.wait_until(lambda: "no cause found" in command.out)
        run = command.end()
    assert "49 of 345 requests failed" in run.out


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_a_server_that_fails_to_start_is_no_all_clear(form, tmp_path):
    run = driftlint("triage", *paths("supervisor"), "--format", form, cwd=tmp_path)
    assert "failed to start 10 times, last with FileNotFoundError" in " ".join(run.out.split())
    assert "demand-v8" not in run.out


@pytest.mark.parametrize(
    ("frame", "raised", "shown"),
    [
        (
            '"/opt/site-packages/gunicorn/workers/base.py", line 9, in handle_abort',
            "SystemExit: 1",
            "SystemExit: the worker timed out",
        ),
        (
            '"lib/orm/_result_cy.py", line 9, in one',
            "orm.exc.NoResultFound: No row was found",
            "NoResultFound: No row was found",
        ),
    ],
)
def test_the_exception_and_the_projects_own_frame(frame, raised, shown, tmp_path):
    own = '  File "/srv/app/main.py", line 41, in predict'
    error = f"Traceback (most recent call last):\n{own}\n  File {frame}\n{raised}"
    log = json.dumps(record(status=500, error=error)).encode()
    [cause] = driftlint("triage", "--format=json", cwd=tmp_path, stdin=log).report["causes"]
    assert cause["error"] == f"{shown}, at app/main.py:41"


def test_a_message_that_only_repeats_the_status_is_no_cause(tmp_path):
    lines = b'WARNING Bad Request: /score\n::1 - - [02/Jan/2027:06:45:16] "POST /score" 400 7\n'
    report = driftlint("triage", "--format=json", cwd=tmp_path, stdin=lines * 5).report
    assert [each["message"] for each in report["causes"]] == ["no cause found in POST /score"]


def test_a_server_that_never_started(tmp_path):
    lines = (each for each in text_of("supervisor").splitlines(True) if b" HTTP/" not in each)
    run = driftlint("triage", cwd=tmp_path, stdin=b"".join(lines))
    assert (run.code, "failed to start: FileNotFoundError at app/app.py:10" in run.err) == (2, True)


def test_errors_alone_give_no_share_no_status_and_no_outage():
    text = driftlint("triage", *paths("mosec")).out
    assert text.startswith("25 requests failed (no access lines, so no share)")
    assert not any(word in text for word in ("%", "500", "outage", "all along", "succeeds"))
    gated = driftlint("triage", *paths("mosec"), "--fail-above", "5%")
    assert (gated.code, "gives no share" in gated.err) == (2, True)


def test_a_log_whose_only_access_lines_are_probes_still_has_a_share(tmp_path):
    spec = spec_for(fields(subject={"type": "string"}))
    spec["paths"]["/tickets/classify"] = spec["paths"].pop("/predict")
    write_spec(tmp_path, spec)
    lines = (each for each in text_of("waitress").splitlines(True) if b'"POST ' not in each)
    run = driftlint("triage", "--spec", "openapi.yaml", cwd=tmp_path, stdin=b"".join(lines))
    assert run.out.startswith("24 of 24 requests failed (100.0%)")


def test_errors_alone_check_no_contract(tmp_path):
    write_spec(tmp_path, spec_for(fields(age={"type": "number"})))
    run = driftlint("check", "openapi.yaml", "--traffic", *paths("mosec"), cwd=tmp_path)
    assert (run.code, "nothing was checked" in run.err) == (2, True)


def test_a_value_that_a_model_quotes_is_not_held_against_the_whole_body(tmp_path):
    spec = spec_for(fields(age={"type": "number"}))
    spec["paths"]["/api/no-show"] = spec["paths"].pop("/predict")
    write_spec(tmp_path, spec)
    arguments = *paths("gevent"), "--spec", "openapi.yaml", "--format", "json"
    cause = driftlint("triage", *arguments, cwd=tmp_path).report["causes"][1]
    assert (cause["message"], cause["confidence"]) == ("a field: string, not number", "possible")
    assert "`driftlint fuzz openapi.yaml --url URL` may find the field" in cause["next"]


@pytest.mark.parametrize("model", ["config.json", "model.safetensors"])
def test_a_key_that_is_a_label_of_the_model(model, tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"\2\0\0\0\0\0\0\0{}")
    label = {"type": "string", "enum": ["billing"]}
    spec = spec_for(fields(subject={"type": "string"}), fields(label=label))
    spec["paths"]["/tickets/classify"] = spec["paths"].pop("/predict")
    write_spec(tmp_path, spec)
    config = '{"architectures": ["BertForSequenceClassification"], "model_type": "bert", '
    (tmp_path / "config.json").write_text(
        config + '"id2label": {"0": "billing", "1": "account_access"}}'
    )
    arguments = (
        *paths("waitress"),
        "--spec",
        "openapi.yaml",
        "--model",
        model,
        "--format=json",
    )
    [cause] = driftlint("triage", *arguments, cwd=tmp_path).report["causes"]
    assert cause["message"].startswith('KeyError: the code lacks the model\'s "account_access"')


@pytest.mark.parametrize(("stated", "blame"), [("number", "client"), ("string", "undetermined")])
def test_a_type_that_the_spec_refuses_too_is_the_clients_fault(stated, blame, tmp_path):
    write_spec(tmp_path, spec_for(fields(price={"type": stated})))
    line = json.dumps(record(status=400, error="body/price must be number")) + "\n"
    arguments = "--spec", "openapi.yaml", "--format", "json"
    run = driftlint("triage", *arguments, cwd=tmp_path, stdin=line.encode() * 3)
    assert [(each["field"], each["blame"]) for each in run.report["causes"]] == [("price", blame)]
