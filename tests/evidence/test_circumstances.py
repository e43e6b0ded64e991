"""What triage says of failures that no field explains, and advice that the log must bear out."""

import json
import re
from random import Random

import pytest
from evidence.failure_kit import BODY, CRASH, brief, causes, failures, log_of, triaged
from support.apis import fields, pydantic_error, record, spec_for, triage

import driftlint
from driftlint.core.wording import wrap
from driftlint.evidence.conclude.circumstances import (
    AfterIdle,
    Aftermath,
    Crowding,
    DeadRoute,
    OwnClients,
    Repeats,
    SameSucceeds,
    Trigger,
)


def only_cause(log, body=None):
    [row] = triaged(log, body).supplement.rows
    return row.cause


def screen(log, body=None):
    return " ".join(driftlint.render(triaged(log, body), "text").split())


def timed(moments):
    """`moments` has each request's time and status."""
    return [record({"note": f"note {n}"}, status, at=at) for n, (at, status) in enumerate(moments)]


def gated(folder, log):
    report = triage(folder, spec_for(BODY), log, "--fail-above", "10%").report
    rows = [(each["operation"], each["count"]) for each in report["causes"]]
    return report["gate"]["failed"], report["gate"]["requests"], report["gate"]["passed"], rows


@pytest.mark.parametrize("status", [400, 404, 422, 424, 500, 503])
def test_failures_on_a_route_that_the_spec_lacks_fail_the_gate(tmp_path, status):
    log = [record({})] * 30 + [record({"text": "hi"}, status, path="/v2/predict")] * 10
    assert gated(tmp_path, log) == (10, 40, False, [("POST /v2/predict", 10)])
    assert screen(log, BODY).startswith("10 of 40 requests")


def test_such_a_routes_successes_count_too(tmp_path):
    log = [record({})] * 5 + [record({}, s, path="/v2/predict") for s in [200] * 92 + [422] * 3]
    assert gated(tmp_path, log) == (3, 100, True, [("POST /v2/predict", 3)])
    assert only_cause(log, BODY).circumstance is None


def test_scanners_and_probes_are_no_failures(tmp_path):
    noise = [
        *(record(None, status, method="GET", path="/.env") for status in (400, 404, 502)),
        *(record(None, status, path="/xmlrpc.php") for status in (400, 403, 404, 405, 502)),
        record({"query": "{a}"}, 404, path="/api/graphql"),
        record(None, 500, method="GET", path="/healthz"),
    ]
    assert gated(tmp_path, [record({})] * 5 + noise) == (0, 5, True, [])


def test_a_wrong_path_is_a_cause_without_a_spec():
    log = log_of(lambda _, n: None if n % 5 else (404, "Not Found", {"path": "/v1/v1/predict"}))
    assert only_cause(log).circumstance == DeadRoute("POST /predict", True)
    assert "have the client call POST /predict" in screen(log)


def test_a_client_that_always_fails():
    log = log_of(
        lambda _, n: (200, {}, {"client": "web"}) if n % 5 else (*CRASH, {"client": "cron"})
    )
    assert only_cause(log).circumstance == OwnClients(120)


def test_requests_that_arrive_together():
    pairs = [(60 * n + 30 + gap, 500) for n in range(0, 60, 4) for gap in (0, 0.01)]
    log = timed(sorted([*((60 * n, 200) for n in range(60)), *pairs]))
    assert isinstance(only_cause(log).circumstance, Crowding)
    assert "30 of these came within 10 ms of another, and 0 of 60 successes did" in screen(log)


def test_the_first_request_after_a_pause():
    log = timed((n + n // 10 * 900, 500 if n and not n % 10 else 200) for n in range(60))
    assert only_cause(log).circumstance == AfterIdle(901, 5)


def test_an_id_that_was_used_before():
    log = log_of(
        lambda _, n: CRASH if n % 5 == 4 else None,
        change=lambda body, n: {**body, "job": f"job-{n - (n % 5 == 4)}"},
    )
    assert isinstance(only_cause(log).circumstance, Repeats)
    assert "They repeat the `job` of a request that was accepted before" in screen(log)


def test_a_retry_that_succeeds():
    log = log_of(lambda *_: None)
    log += [record(log[n]["request_body"], 500, at=n * 10 - 5) for n in range(5, 150, 15)]
    assert only_cause(log).circumstance == SameSucceeds(10, 10)


def with_outages(crashes):
    def answer(_, number):
        if 50 <= number < 62 or 110 <= number < 122:
            return 503, "No available workers"
        return CRASH if number in crashes else None

    log = log_of(answer, change=lambda body, n: {**body, "note": None} if n in crashes else body)
    rows = triaged(log, None).supplement.rows
    return next(row.cause for row in rows if row.cause.statuses == {503}), screen(log)


def test_an_outage_that_follows_crashes():
    cause, text = with_outages({9, 30, 47, 48, 49, 80, 107, 108, 109})
    assert isinstance(cause.circumstance, Aftermath)
    assert "Each of its 2 spells directly follows requests that fail in another way" in text
    assert "start with the failure at log.jsonl:48" in text


@pytest.mark.parametrize("crashes", [{9, 30, 47, 48, 49, 80}, set(range(1, 150, 3))])
def test_crashes_before_only_some_spells_or_by_chance_explain_no_outage(crashes):
    assert with_outages(crashes)[0].circumstance is None


def test_a_duration_is_not_wrapped_before_its_unit():
    assert wrap("the slowest took 2.4 s in all", width=21) == ["the slowest took", "2.4 s in all"]


def test_a_probes_latency_is_not_shown():
    probe = record(None, method="GET", path="/ping", duration_ms=1)
    text = screen([*[probe] * 9, record({}, duration_ms=40), record({}, 500)])
    assert ("accepted GET /ping" in text, "accepted POST /predict" in text) == (False, True)


def test_a_refused_format_comes_with_the_servers_words():
    refusal = pydantic_error("url_scheme", "source", msg="URL scheme should be http")
    assert "scheme should be http" in screen([record({"source": "ftp://a"}, 422, refusal)])


def hanging(odd):
    return log_of(
        lambda _, n: (
            (200, {}, {"duration_ms": 40}) if n < 90 else (504, "", {"duration_ms": 30000})
        ),
        change=lambda body, n: {**body, **odd} if n == 90 else body,
    )


def test_the_request_after_which_everything_fails():
    log = hanging({"note": None})
    assert isinstance(only_cause(log).circumstance, Trigger)
    assert "a request that has null for `note`, as no success has (log.jsonl:91)" in screen(log)


@pytest.mark.parametrize("odd", [{}, {"voice": "rowan"}, {"AlexSample": 1}])
def test_a_hang_gets_no_longer_timeout_and_no_trigger_by_chance(odd):
    [cause] = causes(hanging(odd), None)
    assert cause["next"].startswith("restart the server, and find what they hang on")


@pytest.mark.parametrize(("length", "has_ended"), [(150, False), (400, True)])
def test_bursts_are_over_only_after_a_much_longer_pause(length, has_ended):
    log = timed((10 * n, 503 if 20 <= n < 32 or 90 <= n < 102 else 200) for n in range(length))
    text = screen(log)
    assert brief(log, "ended", body=None) == [(has_ended,)]
    assert ("in 2 bursts" in text, "log's start to" in text) == (not has_ended, False)


def test_bursts_that_a_sample_may_have_missed_are_not_counted_as_exact():
    text = screen(timed((n, 503 if n % 300 >= 200 else 200) for n in range(3000)))
    assert int(re.search(r"in at least (\d+) bursts", text)[1]) <= 10
    assert re.search(r"\d\+ bursts", text)


@pytest.mark.parametrize("share", [0.05, 0.3])
def test_chance_gives_no_circumstance(share):
    for seed in range(15):
        dice, at, log = Random(seed), 0, []
        for number in range(120):
            at += dice.expovariate(0.05)
            status = 500 if dice.random() < share else 200
            log.append(record({"id": f"r{number}"}, status, at=at, client=dice.choice("abcd")))
        found = [row.cause for row in triaged(log, None).supplement.rows]
        assert all((each.circumstance, each.bursts) == (None, 1) for each in found), seed


def test_a_model_that_always_crashes_is_repaired_and_not_struck_from_the_spec():
    log = log_of(lambda body, _: CRASH if body["model"] == "owl" else None)
    [row] = triaged(log).supplement.rows
    assert row.finding is None
    assert 'next repair or roll back "owl" on the server' in screen(log, BODY)


def test_a_crash_is_the_servers_to_fix_first_and_what_works_is_shown():
    log = log_of(lambda body, _: CRASH if body["voice"] == "willow" else None)
    [cause] = causes(log)
    assert cause["next"].startswith("have the server handle it; until then, have the client send")
    assert all(name in cause["next"] for name in ("birch", "alder"))
    assert "birch" not in json.dumps(causes(log, no_values=True))


def test_a_count_in_an_error_is_no_bound_on_values():
    error = {"detail": "Exactly 3 readings are required"}
    log = [record({"data": [n / 10, 1, 7]}, 400, error, at=n) for n in range(20)]
    body = fields(data={"type": "array", "items": {"type": "number"}})
    assert brief(log, "field", "error", body=body) == [(None, error["detail"])]


def test_a_files_header_is_no_http_header():
    error = {"error": "frame_rate must match the value in the AVI header"}
    log = [record({"clip": {"frameRate": 25}, "n": n}, 400, error) for n in range(5)]
    assert brief(log, "in", "field", body=None) == [("body", "clip.frameRate")]


def test_of_two_fields_in_an_error_the_one_that_breaks_the_rule_is_blamed():
    error = {"error": "`rows` and `cols` must be divisible by 4"}
    log = [record({"rows": 8, "cols": 1 + 4 * n}, 400, error) for n in range(5)]
    assert brief(log, "message", body=None) == [("cols: no multiple of 4",)]


def test_running_out_of_memory_on_large_inputs_is_no_outage():
    answer = 500, "CUDA out of memory (GPU 0; 16 GiB total capacity)"
    log = log_of(lambda body, _: answer if len(body["texts"]) > 4 else None)
    assert brief(log, "field", "constraint", "count") == [("texts", "maxItems", failures(log))]


@pytest.mark.parametrize("body", [BODY, None])
def test_an_error_is_one_cause_though_some_of_its_bodies_were_not_logged(body):
    frame = '  File "/app/main.py", line 7, in score'
    crash = f"Traceback (most recent call last):\n{frame}\nZeroDivisionError: division by zero"
    log = log_of(lambda _, n: (500, None, {"error": crash}) if n % 5 == 0 else None)
    for each in log[::15]:
        del each["request_body"]
    assert brief(log, "count", body=body) == [(30,)]
