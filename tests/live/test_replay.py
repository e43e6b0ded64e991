"""`replay` against small servers of our own."""

import itertools
import json

import pytest
from live.mock import DROP, healthy, mock, write_log, write_spec
from support.cli import driftlint

from driftlint import UnusableInput, render, replay
from driftlint.live.connection import Connection
from driftlint.options import Options
from driftlint.report.sections import section_json

SECRET = "sk-0123456789abcdef"


def golden(answer, text="hello"):
    return {"request_body": {"text": text}, "response_body": answer}


def changed(report):
    return {(each.rule, each.field): each for each in report.findings if each.severity != "note"}


def test_a_log_with_responses_is_golden_and_needs_no_spec(tmp_path):
    log = write_log(
        tmp_path, golden({"label": "short"}), golden({"label": "short"}, "a longer text")
    )
    with mock(healthy) as server:
        run = driftlint("replay", log, "--url", server.url, "--format", "json")
        hidden = replay([log], server.url, options=Options(no_values=True))
    finding = run.finding("prediction-changed")
    assert (run.code, finding["field"], finding["values"], finding["count"]) == (
        1,
        "label",
        ["long"],
        1,
    )
    assert (finding["location"]["file"], finding["location"]["line"]) == (str(log), 2)
    assert '"long"' not in render(hidden, "text")


@pytest.mark.parametrize(
    ("before", "after", "tolerance", "field"),
    [
        ({"score": 0.5}, {"score": 0.5007}, 1e-3, None),
        ({"score": 0.5}, {"score": 0.5007}, 1e-4, "score"),
        ({"price": 250_000.0}, {"price": 250_100.0}, 1e-3, None),
        ({"p": [0.5002, 0.4998]}, {"p": [0.4998, 0.5002]}, 1e-3, "p[]"),
        (
            {"id": "a", "created": 1, "model_version": "1", "y": 1},
            {"id": "b", "y": 1, "z": 2},
            0,
            None,
        ),
        ({"delivery_time": 30.5}, {"delivery_time": 45.5}, 1e-3, "delivery_time"),
        ({"results": [{"id": "a"}]}, {"results": [{"id": "0"}]}, 1e-3, "results[].id"),
        ({"tags": ["a", "b"]}, {"tags": ["a"]}, 1e-3, "tags"),
    ],
)
def test_two_deployments(tmp_path, before, after, tolerance, field):
    log = write_log(tmp_path, {"request_body": {"text": "hello"}})
    with mock(lambda _: after) as canary, mock(lambda _: before) as stable:
        report = replay([log], canary.url, stable.url, tolerance=tolerance)
    assert list(changed(report)) == [("prediction-changed", field)] * bool(field)
    assert list(section_json(report.overview)["replay"]["latency_ms"]) == [canary.url, stable.url]


@pytest.mark.parametrize(("after", "fields"), [(0.5018, []), (0.504, ["score"])])
def test_the_default_allows_for_the_rounding_of_tf32(tmp_path, after, fields):
    log = write_log(tmp_path, golden({"score": 0.5}))
    with mock(lambda _: {"score": after}) as server:
        assert [field for _, field in changed(replay([log], server.url))] == fields
        status = driftlint("replay", log, "--url", server.url).code
    assert status == len(fields)


def test_what_differs_between_calls_is_not_compared(tmp_path):
    draws = itertools.count()
    log = write_log(tmp_path, golden({"story": "old", "label": "a"}))
    with mock(lambda _: {"story": f"new {next(draws)}", "label": "a"}) as server:
        report = replay([log], server.url)
    assert changed(report) == {}
    assert "`story` of POST /predict" in report.coverage.not_checked[0]


def test_what_newly_fails(tmp_path):
    log = write_log(tmp_path, golden({}, ""), golden({}, "crash"), golden({}, "drop"))
    replies = {"crash": (500, {}), "drop": DROP}
    with mock(lambda call: replies.get(call.body["text"]) or healthy(call)) as server:
        findings = changed(replay([log], server.url))
    assert {key: each.count for key, each in findings.items()} == {
        ("prediction-changed", ""): 1,
        ("server-error", ""): 2,
    }


def test_what_is_not_sent(tmp_path):
    request = {"request_body": {"text": "hello"}}
    log = write_log(
        tmp_path,
        *[request] * 3,
        {"request_body": '{"text": "hel'},
        {},
        {**request, "method": "DELETE"},
        {**request, "path": "/v2/repository/models/iris/unload"},
        {**request, "path": "/orders"},
        {**request, "path": "/predict/%2e%2e/x"},
        {"request_body": {"text": "hello", "action": "reset"}},
    )
    with mock(healthy) as server:
        plan = replay([log], server.url, connection=Connection(dry_run=True))
        assert (server.calls, plan.overview.replay_stats.planned) == ([], {"POST /predict": 3})
        report = replay([log], server.url)
    assert [(call.path, call.body) for call in server.calls] == [("/predict", {"text": "hello"})]
    assert section_json(report.overview)["replay"]["not_sent"] == {
        "for skipped operations": 4,
        "whose body was cut": 1,
        "whose body was not logged": 1,
        "whose path leads elsewhere": 1,
    }


def test_logged_credentials_are_neither_sent_nor_printed(tmp_path):
    record = {
        "path": f"/predict?api_key={SECRET}&lang=en",
        "request_headers": {"Authorization": SECRET, "Cookie": SECRET, "X-Odd": SECRET},
        "request_body": {"text": "hello", "api_key": SECRET},
        "response_body": {"label": SECRET},
    }
    with mock(healthy) as server:
        connection = Connection(headers=["X-Api-Key: mine"])
        report = replay([write_log(tmp_path, record)], server.url, connection=connection)
    assert (server.calls[0].path, server.calls[0].headers["x-api-key"]) == (
        "/predict?lang=en",
        "mine",
    )
    assert report.fails()
    assert SECRET not in repr(server.calls) + render(report, "json") + render(report, "text")


@pytest.mark.parametrize(
    ("logged", "base", "has_spec", "sent"),
    [
        ("/predict", "/api", False, "/api/predict"),
        ("/api/predict", "/api", False, "/api/predict"),
        ("/api/predict", "", True, "/api/predict"),
        ("/api/predict", "/canary", True, "/canary/predict"),
    ],
)
def test_base_paths(tmp_path, logged, base, has_spec, sent):
    log = write_log(tmp_path, {"path": logged, "request_body": {"text": "hello"}})
    spec = write_spec(tmp_path, servers=[{"url": "/api"}]) if has_spec else None
    with mock(healthy) as server:
        replay([log], server.url + base, spec=spec)
    assert [call.path for call in server.calls] == [sent]


@pytest.mark.parametrize(
    ("status", "record", "message"),
    [
        (401, golden({}), "refuses our credentials"),
        (404, golden({}), "no request reached the model"),
        (503, golden({}), "no request reached the model"),
        (200, {}, "nothing to send"),
    ],
)
def test_a_replay_that_checked_nothing(tmp_path, status, record, message):
    with mock(lambda _: (status, {})) as server, pytest.raises(UnusableInput, match=message):
        replay([write_log(tmp_path, record)], server.url)


def test_a_server_that_dies(tmp_path):
    def frail(call):
        if call.body["text"] == "b":
            server.stop_listening()
        return {}

    log = write_log(tmp_path, *(golden({}, text) for text in "abcd"))
    with mock(frail) as server:
        report = json.loads(render(replay([log], server.url), "json"))
    [finding] = report["findings"]
    assert finding["evidence"][0]["at"] == f"{log}:2"
    assert report["replay"]["not_sent"] == {"that came after the run stopped": 2}
