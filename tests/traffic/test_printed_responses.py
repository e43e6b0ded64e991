"""Responses that a handler prints without a status, which may or may not be the ones sent."""

import json
from random import Random

import numpy as np
import pytest
from scale import kit
from support.cli import driftlint
from traffic.logs import jsonl, read_text

from driftlint.core.exchange import NoBody

CALL = 'INFO:httpx:HTTP Request: POST http://model/infer "HTTP/1.1 200 OK"'
START = "INFO:     Started server process [7]"
STALE = {("stale-enum", "response", "label")}


def access(path="/v1/classify", status=200):
    return f'INFO:     192.0.2.1:0 - "POST {path} HTTP/1.1" {status} X'


def answer(label="pos", **more):
    return {"label": label, "score": 0.9, **more}


def operation(*labels):
    fields = {"label": {"type": "string", "enum": labels}, "score": {"type": "number"}}
    schema = {"type": "object", "required": [*fields], "properties": fields}
    content = {"application/json": {"schema": schema}}
    return {"post": {"responses": {"200": {"description": "", "content": content}}}}


def written(folder, lines):
    paths = {"/v1/classify": operation("pos", "neg"), "/v2/classify": operation("pos", "mixed")}
    spec = {"openapi": "3.1.0", "info": {"title": "", "version": "1"}, "paths": paths}
    (folder / "openapi.json").write_text(json.dumps(spec))
    (folder / "app.log").write_text(jsonl(START, *lines))
    return folder / "openapi.json", folder / "app.log"


def checked(folder, lines):
    spec, log = written(folder, lines)
    run = driftlint("check", spec, "--traffic", log, "--format", "json")
    return run.findings, " ".join(run.report["coverage"]["not_checked"])


def printed(folder, *lines):
    return [(e.target, e.printed_response) for e in read_text(folder, jsonl(*lines))[0]]


def with_a_new_label(count=40):
    answers = (answer("mixed" if number % 10 == 9 else "pos") for number in range(count))
    return [line for each in answers for line in (f"INFO:app:Response: {each}", access())]


@pytest.mark.parametrize(
    ("prefix", "label"),
    [
        ("", "Response: "),
        ("", "response "),
        ("INFO:app:", "Response: "),
        ("INFO:app:", "Prediction response: "),
        ("2026-03-14 02:00:00,001 - app - INFO - ", "Response body: "),
        ("2026-03-14 02:00:00,001 INFO app.main ", "Returning response: "),
        ("2026-03-14 02:00:00.001 | INFO     | main:classify:12 - ", "Sending response: "),
        ("[2026-03-14 02:00:00,001] DEBUG in app: ", "returning "),
    ],
)
@pytest.mark.parametrize("spell", [repr, json.dumps])
def test_the_usual_labels(prefix, label, spell, tmp_path):
    log = jsonl(f"{prefix}Request: {{'a': 1}}", prefix + label + spell(answer()), access())
    [exchange], stats = read_text(tmp_path, log)
    assert (exchange.request, exchange.printed_response) == ({"a": 1}, answer())
    assert (exchange.response, stats.not_checked) == (NoBody.NOT_LOGGED, [])


@pytest.mark.parametrize(
    "label",
    ["Model response", "INFO:app:Feature store response", "INFO upstream response", "llm-response"],
)
def test_a_label_that_names_something_else_is_not_the_servers(label, tmp_path):
    assert printed(tmp_path, f"{label}: {answer()}", access()) == [("/v1/classify", None)]


@pytest.mark.parametrize(
    ("message", "is_own"),
    [("prediction done", True), ("response", True), ("", True), ("model server answered", False)],
)
def test_an_event_may_have_it_under_a_key(message, is_own, tmp_path):
    event = {"levelname": "INFO", "message": message, "response": answer()}
    assert printed(tmp_path, event, access()) == [("/v1/classify", answer() if is_own else None)]


@pytest.mark.parametrize(
    "scalar", [np.str_("pos"), np.float32(0.5), np.float64(-1.5), np.int64(3), np.True_]
)
def test_numpys_scalars_are_their_values(scalar, tmp_path):
    [(_, response)] = printed(tmp_path, f"Response: {answer(scalar)}", access())
    assert json.dumps(response) == json.dumps(answer(scalar.item()))


@pytest.mark.parametrize("prints_requests", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_overlapping_requests_of_two_routes_keep_to_their_own(seed, prints_requests, tmp_path):
    dice, time, lines = Random(seed), 0, []
    for _ in range(1000):
        time += dice.expovariate(1)
        path, done = dice.choice(["/v1/classify", "/v2/classify"]), time + dice.expovariate(1)
        lines += [(time, "INFO Request: {'a': 1}")] * prints_requests
        lines += [
            (done, f"INFO Response: {answer(path)}"),
            (done + dice.random() / 5, access(path)),
        ]
    found = [each for each in printed(tmp_path, *(line for _, line in sorted(lines))) if each[1]]
    assert found
    assert [path for path, _ in found] == [response["label"] for _, response in found]


def test_a_new_label_is_found(tmp_path):
    spec, log = written(tmp_path, with_a_new_label())
    said = " ".join(driftlint("check", spec, "--traffic", log).out.split())
    assert said.startswith("warning[stale-enum]")
    assert '"mixed" in 4 of 40 successful responses' in said
    assert "printed by the handler, and not seen as sent = confidence: likely" in said
    assert "covers 4 successful responses" in said
    run = driftlint("check", spec, "--traffic", log, "--fix", "--unsafe-fixes")
    assert run.code == 0
    assert json.loads(spec.read_text())["paths"]["/v1/classify"] == json.loads(
        json.dumps(operation("pos", "neg", "mixed"))
    )


def test_a_response_may_follow_its_access_line(tmp_path):
    lines = [
        line
        for response in with_a_new_label()[::2]
        for line in ("INFO:app:Request: {'a': 1}", access(), response)
    ]
    assert checked(tmp_path, lines)[0] == STALE


@pytest.mark.parametrize("order", [1, -1])
def test_routes_with_the_same_fields_do_not_get_each_others(order, tmp_path):
    turns = [("/v1/classify", "neg")] * 3 + [("/v2/classify", "mixed")] * 2
    pairs = ([f"INFO Response: {answer(label)}", access(path)] for path, label in turns * 9)
    findings, gaps = checked(tmp_path, [line for pair in pairs for line in pair[::order]])
    assert (findings, "may be another route's" in gaps) == (set(), True)


@pytest.mark.parametrize(
    "lines",
    [
        [f"Response: {answer('mixed')}", access(), access("/v2/classify")],
        [f"INFO Response: {answer('neg')}", f"INFO Response: {answer('mixed')}", access()],
        [START, CALL, f"INFO Response: {answer('mixed')}", access()],
        [f"Response: {answer('mixed')}", access(status=500)],
    ],
)
def test_one_that_may_be_another_requests_or_services_is_left_out(lines, tmp_path):
    assert {response for _, response in printed(tmp_path, *lines)} == {None}


def test_probes_and_other_replicas_are_no_rivals(tmp_path):
    lines = [f"INFO Response: {answer()}", access("/v2/classify"), access(), kit.PROBE]
    pods = (f"[pod/{pod}/api] {line}" for pod, line in zip("abaa", lines, strict=True))
    assert printed(tmp_path, *pods)[:2] == [("/v2/classify", None), ("/v1/classify", answer())]


def test_an_id_tells_overlapping_responses_apart(tmp_path):
    one, other = (f"[{letter * 16}]" for letter in "ab")
    lines = [f"INFO {one} Response: {answer('neg')}", f"INFO {other} Response: {answer('mixed')}"]
    lines += [f"{access('/v2/classify')} {other}", f"{access()} {one}"]
    expected = [("/v2/classify", answer("mixed")), ("/v1/classify", answer("neg"))]
    assert printed(tmp_path, *lines) == expected


@pytest.mark.parametrize(
    "value",
    [
        repr({"label": "mixed"}),
        repr(answer("mixed", logits=[1, 2])),
        repr(answer("mixed") | {"score": "0.9"}),
        repr([answer("mixed")]),
        "{'label': <Label.pos: 'pos'>, 'score': 0.9}",
    ],
)
def test_one_with_other_fields_or_types_is_not_checked(value, tmp_path):
    findings, gaps = checked(tmp_path, [*with_a_new_label(9), f"INFO Response: {value}", access()])
    assert (findings, "1 printed response body with other fields" in gaps) == (set(), True)


def test_a_models_output_that_the_handler_converts_is_no_finding(tmp_path):
    findings, gaps = checked(tmp_path, [f"INFO Response: {answer('LABEL_1')}", access()] * 20)
    assert findings == set()
    assert "20 printed responses of POST /v1/classify, of which 20 break the spec" in gaps


def test_a_failed_prediction_still_fails_the_request_whose_default_is_printed(tmp_path):
    failed = ["ERROR Prediction failed: bad", f"INFO Response: {answer()}", access()]
    exchanges, _ = read_text(tmp_path, jsonl(*[*with_a_new_label(9), *failed] * 3))
    assert sum(each.response == {"error": "Prediction failed: bad"} for each in exchanges) == 3


def test_any_number_of_jobs_gives_the_same_report(tmp_path, monkeypatch):
    spec, log = written(tmp_path, with_a_new_label(600))
    whole = kit.checked(log, spec=spec, jobs=1)
    kit.use_small_shards(monkeypatch, 3000)
    kit.use_small_sections(monkeypatch)
    assert "60 of 600" in whole[0]
    assert kit.checked(log, spec=spec, jobs=4) == whole
