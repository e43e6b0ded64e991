"""Errors that an application logs by themselves, and that must find their requests."""

import json
from collections import Counter
from datetime import UTC, datetime

import pytest
from scale.processes import sharded
from support.cli import driftlint
from traffic.logs import TIME, jsonl, read, read_text

from driftlint.core.exchange import NoBody

COUNT, FAILED = 200, 20
FRAME = 'Traceback (most recent call last):\n  File "/app/main.py", line 9, in predict\n    f()\n'
SAID = {
    "a key": {"event": "prediction failed", "error": "unknown category 'new'"},
    "the message": {"event": "prediction failed: unknown category 'new'"},
    "a traceback": {"event": "prediction failed", "exception": f"{FRAME}KeyError: 'new'"},
}


def body(number):
    return {"tier": "new" if number % 10 == 3 else "ab"[number % 2], "size": number}


def access(status, client="192.0.2.1"):
    return f'INFO:     {client}:0 - "POST /predict HTTP/1.1" {status} X'


def events(said, status, *, level="error", has_access_lines=False, count=COUNT):
    for number in range(count):
        own = {"time": TIME + number, "request_id": f"{number:032x}", "level": "info"}
        has_failed = body(number)["tier"] == "new"
        answer = status if has_failed else 200
        yield own | {"event": "started", "method": "POST", "path": "/predict", "body": body(number)}
        yield from [own | said | {"level": level}] * has_failed
        yield own | {"event": "finished", "status": answer}
        yield from [access(answer)] * has_access_lines


def triaged(folder, lines):
    (folder / "log").write_text(jsonl(*lines))
    return driftlint("triage", "log", "--format", "json", cwd=folder).report


def causes(report):
    return [(each["field"], each["count"]) for each in report["causes"]]


@pytest.mark.parametrize("has_access_lines", [False, True])
@pytest.mark.parametrize("status", [200, 500])
@pytest.mark.parametrize("said", SAID)
def test_an_error_is_joined_with_the_events_of_its_id(said, status, has_access_lines, tmp_path):
    lines = list(events(SAID[said], status, has_access_lines=has_access_lines))
    report = triaged(tmp_path, lines)
    assert (report["coverage"]["records"], causes(report)) == (COUNT, [("tier", FAILED)])
    exchanges, _ = read(tmp_path / "log")
    told = Counter(each.request["tier"] for each in exchanges if "new" in str(each.response))
    assert told == {"new": FAILED}


@pytest.mark.parametrize("status", [200, 500])
def test_workers_join_such_an_error_too(status, tmp_path):
    (tmp_path / "log").write_text(jsonl(*events(SAID["the message"], status, count=1000)))
    alone, spread = (sharded("triage", tmp_path, "--format=json", "--jobs", n) for n in (1, 3))
    assert (causes(alone.report), spread) == ([("tier", 100)], alone)


def test_a_logged_error_outranks_an_earlier_message(tmp_path):
    lines = list(events(SAID["a key"], 500, count=4))
    lines.insert(-2, lines[-2] | {"event": "the feature store is slow", "level": "warning"})
    del lines[-3]["error"]
    exchanges, stats = read_text(tmp_path, jsonl(*lines))
    assert (exchanges[-1].logged_error.text, stats.skipped) == ("unknown category 'new'", {})


@pytest.mark.parametrize(
    ("message", "failed"),
    [
        ("ERROR Prediction failed: unknown category 'new'", FAILED),
        ("ERROR Error during inference: unknown category 'new'", FAILED),
        ("ERROR\xa0Inference\xa0error", FAILED),
        ("ERROR Prediction failed, falling back to the average", 0),
        ("ERROR Shadow prediction failed: unknown category 'new'", 0),
        ("ERROR Could not write the audit record", 0),
        ("WARNING Prediction failed: unknown category 'new'", 0),
    ],
)
def test_a_200_has_failed_if_its_handler_could_not_predict(message, failed, tmp_path):
    lines = []
    for number in range(COUNT):
        lines += [*[message] * (body(number)["tier"] == "new"), access(200)]
    report = triaged(tmp_path, lines)
    assert (report["coverage"]["records"], report["failed"]) == (COUNT, failed)


@pytest.mark.parametrize("has_ids", [False, True])
def test_the_line_that_raised_behind_a_200_is_named(has_ids, tmp_path):
    lines = [f"ERROR Inference error\n{FRAME}KeyError: 'new'", *[access(200)] * 10] * FAILED
    triaged(tmp_path, events(SAID["a traceback"], 200) if has_ids else lines)
    assert "app/main.py:9" in driftlint("triage", "log", cwd=tmp_path).out


def test_a_log_of_two_seconds_cannot_show_that_a_cause_was_there_all_along(tmp_path):
    lines = [
        {"time": TIME + number / 100, "method": "POST", "path": "/predict"}
        | {"status": 500 if number > 80 and number % 5 == 0 else 200}
        for number in range(COUNT)
    ]
    assert triaged(tmp_path, lines)["failed"] == 23
    assert "all along" not in driftlint("triage", "log", cwd=tmp_path).out


def test_a_body_that_is_printed_after_a_traceback_is_no_part_of_it(tmp_path):
    lines = []
    for number in range(COUNT):
        has_failed = body(number)["tier"] == "new"
        lines += [f"Received: {body(number)}", access(500 if has_failed else 200)]
        lines += [f"ERROR:    Exception in ASGI application\n{FRAME}KeyError: 'new'"] * has_failed
    exchanges, _ = read_text(tmp_path, jsonl(*lines))
    assert [each.request for each in exchanges] == [*map(body, range(COUNT))]


@pytest.mark.parametrize("printed", ["Received: ", "Received: {'size': 1}", "body: {'a': [1]}"])
def test_an_access_line_that_ran_into_a_print_is_still_a_request(printed, tmp_path):
    exchanges, _ = read_text(tmp_path, jsonl(access(200), printed + access(422), "", access(200)))
    assert [each.status for each in exchanges] == [200, 422, 200]


def proxied(number, status, sent, client="192.0.2.1"):
    line = {"msec": f"{TIME + number / 10:.3f}", "request": "POST /predict HTTP/1.1"}
    return line | {"status": status, "remote_addr": client, "request_body": json.dumps(sent)}


def served(number, status, error):
    clock = datetime.fromtimestamp(TIME + number / 10, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    crash = f"\nERROR:    Exception in ASGI application\n{FRAME}{error}" * (status == 500)
    return "\n".join(
        f"{clock} {line}" for line in (access(status, "192.0.2.9") + crash).split("\n")
    )


@pytest.mark.parametrize("is_quoted", [True, False])
def test_a_proxys_body_goes_with_the_error_that_quotes_it(is_quoted, tmp_path):
    proxy, server = [], []
    for number in range(COUNT):
        status, tier = (500, f"new{number % 8}") if number % 4 == 3 else (200, "a")
        proxy.append(proxied(number, status, {"tier": tier}))
        server.append(served(number, status, f"KeyError: '{tier if is_quoted else number}'"))
    (tmp_path / "proxy").write_text(jsonl(*proxy))
    (tmp_path / "server").write_text(jsonl(*server))
    failures = [e for e in read(tmp_path / "proxy", tmp_path / "server")[0] if e.status == 500]
    kept = [each for each in failures if each.request is not NoBody.NOT_LOGGED]
    assert (len(failures), len(kept)) == (COUNT // 4, COUNT // 4 * is_quoted)
    assert all(each.logged_error.text.endswith(f"'{each.request['tier']}'") for each in kept)


def test_failures_without_a_body_count_under_the_cause_of_those_with_one(tmp_path):
    lines = []
    for number in range(COUNT):
        line = {"time": TIME + number, "method": "POST", "path": "/predict", "status": 200}
        if body(number)["tier"] == "new":
            line |= {"status": 500, "error": f"{FRAME}KeyError: 'new'"}
        lines.append(
            line
            | ({"request_body": body(number)} if number % 30 == 3 or "error" not in line else {})
        )
    report = triaged(tmp_path, lines)
    assert causes(report) == [("tier", FAILED)]
    assert "distinct" not in driftlint("triage", "log", cwd=tmp_path).out


def test_a_probes_outage_ends_with_the_one_around_it(tmp_path):
    lines = []
    for second in range(600):
        own = {"time": TIME + second, "status": 502 if 200 <= second < 300 else 200}
        lines.append(own | {"method": "POST", "path": "/predict", "request_body": body(second)})
        lines += [own | {"method": "GET", "path": "/health"}] * (second in (10, 230, 290, 400))
    (tmp_path / "log").write_text(jsonl(*lines))
    out = driftlint("triage", "log", cwd=tmp_path).out
    assert (out.count("outage  ended"), "since" in out) == (2, False)


def test_a_proxys_error_has_one_name_for_every_route(tmp_path):
    lines = []
    for second in range(600):
        clock, is_down = f"10:{second // 60:02}:{second % 60:02}", 200 <= second < 300
        for request in ["POST /predict", *["GET /health"] * (second % 10 == 0)]:
            lines += [
                f"2026/02/03 {clock} [error] 29#29: *{second} connect() failed (111: Connection "
                "refused) while connecting to upstream, client: 192.0.2.1, server: _, request: "
                f'"{request} HTTP/1.1", upstream: "http://127.0.0.1:8000/", host: "example.com"'
            ] * is_down
            answer = f'"{request} HTTP/1.1" {502 if is_down else 200} 157 "-" "curl"'
            lines.append(f"192.0.2.1 - - [03/Feb/2026:{clock} +0000] {answer}")
    assert [each["message"] for each in triaged(tmp_path, lines)["causes"]] == [
        f"connection refused or reset in {each}" for each in ("POST /predict", "GET /health")
    ]
    assert "repeats" not in driftlint("triage", "log", cwd=tmp_path).out
