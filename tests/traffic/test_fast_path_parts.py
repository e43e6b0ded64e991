"""Requests over several lines, and lines of text, are read as the general reader reads them."""

import json
import tempfile
from random import Random

import pytest
from traffic.logs import (
    ANSWER,
    ISO,
    PLAIN,
    SENT,
    TIME,
    WHOLE,
    facts,
    jsonl,
    read,
    read_text,
    use_reach,
)
from traffic.test_fast_path import MEANINGFUL, ODD, USUAL, use_only_the_general_reader
from traffic.test_fast_path_wrappers import (
    BETWEEN,
    LATER,
    TIMES,
    TRACEBACK,
    WRAPPERS,
    bare,
    whole_outcome,
)

from driftlint.core.errors import UnusableInput
from driftlint.traffic import grouping
from driftlint.traffic.records.names import FIELDS
from driftlint.traffic.records.record import RereadableExchange

OF_BOTH = {
    "level": ["info", "info", "info", "error", 30],
    "msg": ["request completed", "incoming request", "", "Error in it", "status=500", "a {'b': 1}"],
    "hostname": ["a", "a", "a", "b"],
    "pid": [1, 1, 1, "1", 2],
    "pod": ["a", "b"],
    "remote_addr": ["192.0.2.1", "127.0.0.1"],
}
OF_THE_START = ("request_body", "request_headers", "content_type", "client", "weight")
OF_THE_END = ("response_body", "response_headers", "duration_ms", "validation_ms", "client")
GROUPED = {"method": "req.method", "path": "req.url", "status": "res.statusCode"}
TENSORS = {"inputs": [{"name": "a", "parameters": {"binary_data_size": 4}}]}
VALUES = USUAL | OF_BOTH | {"status": [200, 200, 422, 500], "request_time": ["0.250", 1]}
VALUES["request_body"] = [*VALUES["request_body"], TENSORS, {"é": "\ud800"}, "-", "b''"]


def _layout(dice):
    """The fields of each line of a request, and their names."""

    def some(fields):
        return [each for each in fields if dice.random() < 0.5]

    both = ["request_id", *some(OF_BOTH), *["timestamp"] * (dice.random() < 0.8)]
    route = ["method", "path"]
    lines = [
        [*both, *route, *some(OF_THE_START)],
        [*both, "status", *some([*OF_THE_END, "request_time"]), *route * (dice.random() < 0.4)],
    ]
    if dice.random() < 0.3:
        lines.insert(1, [*both, dice.choice(("request_body", "response_body", "status"))])
    if dice.random() < 0.2:
        dice.choice(lines).append(dice.choice([*MEANINGFUL, "cookies", "operation", "stream"]))
    names = GROUPED.copy() if dice.random() < 0.3 else {}
    names |= {each: dice.choice(FIELDS[each]) for each in USUAL if dice.random() < 0.07}
    return lines, names | ({"request_body": "body"} if dice.random() < 0.2 else {})


def _wrapped(dice, lines):
    wrap = dice.choice([*WRAPPERS, *[bare] * 7])
    return jsonl(*(wrap(e, int(dice.random() < 0.1), dice.choice(TIMES), True) for e in lines))


def log_of_parts(dice, requests=20, *, has_access_lines=False):
    """Overlapping requests, some of whose lines are lost, late, repeated or odd."""
    (layout, names), lines = _layout(dice), []
    noise, spelling = dice.choice((0, 0, 0.02, 0.1)), dice.choice(USUAL["timestamp"])
    for number in range(requests):
        usual = {field: dice.choice(each) for field, each in VALUES.items()}
        usual["request_id"] = f"r{number if dice.random() < 0.9 else dice.randrange(requests)}"
        for fields in layout:
            usual["timestamp"] = (
                TIME + number + dice.randrange(2)
                if spelling == TIME
                else spelling.replace(":00:00", f":00:0{dice.randrange(3)}")
            )
            line = {}
            for field in fields:
                value = dice.choice(ODD) if dice.random() < noise / 3 else usual.get(field, "a")
                group, _, key = names.get(field, field).rpartition(".")
                if dice.random() >= noise / 3 and type(line.get(group, {})) is dict:
                    line |= {group: line.get(group, {}) | {key: value}} if group else {key: value}
            late = dice.choice((0, 0, 0, 0, 1, 3, requests))
            if dice.random() > 0.03:
                lines.insert(max(0, len(lines) - dice.randint(0, late)), json.dumps(line))
            lines += dice.choice(BETWEEN) if dice.random() < noise else ()
        if has_access_lines:
            request = f"{usual['method']} {usual['path']}"
            line = dice.choice(ACCESS[:3]).format(
                ip="192.0.2.1", port=1, request=request, status=usual["status"], day=14, digit=1
            )
            lines.insert(len(lines) - dice.randrange(2), line)
            lines += CRASH * (usual["status"] == 500)
    configured = dice.choice([{"labels": ("level",)}, {"client": "pod"}, *[{}] * 10])
    return _wrapped(dice, lines), configured


def log_of_parts_and_access_lines(dice):
    return log_of_parts(dice, has_access_lines=True)


ACCESS = [
    'INFO:     {ip}:{port} - "{request} HTTP/1.1" {status} OK',
    '2026-03-{day} 02:00:0{digit},120 INFO {ip}:{port} - "{request} HTTP/1.1" {status}',
    '{ip} - - [{day}/Mar/2026:02:00:0{digit} +0000] "{request} HTTP/1.0" {status} {port} "-" "a/1"',
    '{ip} - - [{day}/Mar/2026 02:00:01] "{request} HTTP/1.1" {status} 1 "-" "a" "192.0.2.{digit}"',
    'Mar {day} 02:00:00 host{digit} app[7]: {ip}:{port} - "{request} HTTP/1.1" {status} OK',
    '[2026-03-14 02:00:00 +0000] {ip} - "{request} HTTP/1.1" {status} {digit}.250',
    '[{iso}] "{request} HTTP/1.1" {status} - 1 {port} {digit} 2 "-" "a" "id" "b" "192.0.2.4:80"',
    'INFO the user wrote this: {ip}:{port} - "{request} HTTP/1.1" {status} OK',
]
REQUESTS = ["POST /a", "POST /a", "POST /a?b=1", "GET /a/b.c", f"POST /a?t={'ab' * 8}"]
ODD_REQUESTS = ["POST /shop.v1.Scorer/Score", "POST /a#b", "POST /{a+}", "ASK /a", "POST /é"]
FRAMES = [
    '  File "/venv/site-packages/starlette/routing.py", line 7, in app',
    "    await call(a, status=500, path=b)",
    "          ^^^^",
]
CRASH = ["ERROR:    Exception in ASGI application", TRACEBACK[0], *FRAMES, *TRACEBACK[1:]]
CHAINED = [*CRASH, "", "During handling of the above exception, another one:", "", *TRACEBACK]


def log_of_text(dice, requests=40):
    """Access lines with tracebacks and other text, which another line may interrupt."""
    layout, lines = dice.choice([*ACCESS, ACCESS[0]]), []
    for _ in range(requests):
        status = dice.choice((200, 200, 200, 200, 422, 500, 500, "000"))
        line = layout.format(
            ip=dice.choice(("192.0.2.1", "192.0.2.7", "127.0.0.1")),
            port=dice.randrange(1000, 9999),
            request=dice.choice(ODD_REQUESTS if dice.random() < 0.05 else REQUESTS),
            status=status,
            day=dice.choice((*[14] * 9, 15, 45)),
            digit=dice.randrange(10),
            iso=ISO,
        )
        lines.insert(max(0, len(lines) - dice.choice((0, 0, 0, 0, 2))), line)
        lines += dice.choice((CRASH, CHAINED, TRACEBACK, ())) if status == 500 else ()
        lines += dice.choice(BETWEEN) if dice.random() < 0.08 else ()
    return _wrapped(dice, lines), {}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("make", "count"), [(log_of_parts, 80), (log_of_text, 30), (log_of_parts_and_access_lines, 40)]
)
def test_the_fast_path_agrees_with_the_general_reader(make, count, seed, tmp_path, monkeypatch):
    use_reach(monkeypatch, (256, 6)[seed])
    dice = Random(seed)
    logs = [make(dice) for _ in range(count)]
    fast = [whole_outcome(tmp_path, log) for log in logs]
    use_only_the_general_reader(monkeypatch)
    for log, result in zip(logs, fast, strict=True):
        assert result == whole_outcome(tmp_path, log), log


@pytest.mark.parametrize(("recent", "filter_bytes"), [(3000, 2**16), (0, 1)])
def test_requests_are_the_same_however_few_ids_fit_in_memory(
    recent, filter_bytes, tmp_path, monkeypatch
):
    def by_line(log):
        result = whole_outcome(tmp_path, log)
        return result if type(result) is str else (sorted(result[0], key=repr), result[2])

    dice = Random(recent)
    logs = [log_of_parts(dice) for _ in range(30)]
    in_memory = list(map(by_line, logs))
    monkeypatch.setattr(grouping, "RECENT_BYTES", recent)
    monkeypatch.setattr(grouping, "_FILTER_BYTES", filter_bytes)
    assert list(map(by_line, logs)) == in_memory


START = {"time": ISO, "method": "POST", "path": "/v1/score", "request_body": SENT}
END = {"time": ISO, "status": 200, "response_body": ANSWER}
PINO = {"level": 30, "time": TIME * 1000, "pid": 7, "hostname": "api"}
PAIRS = {
    "plain": (START, END),
    "pino": (
        PINO | {"req": {"method": "POST", "url": "/v1/score", "body": SENT}, "msg": "incoming"},
        PINO | {"res": {"statusCode": 200, "body": ANSWER}, "msg": "request completed"},
    ),
    "structlog": (
        START | {"event": "request_started", "level": "info"},
        END | {"event": "request_finished", "level": "info", "method": "POST", "path": "/v1/score"},
    ),
}


def pairs(name, count):
    return [line | {"request_id": f"r{n}"} for n in range(count) for line in PAIRS[name]]


@pytest.mark.parametrize("wrap", [bare, *WRAPPERS])
@pytest.mark.parametrize("name", PAIRS)
def test_only_the_first_parts_need_the_general_reader(name, wrap, tmp_path, slow_lines):
    lines = [wrap(json.dumps(line), 0, LATER, True) for line in pairs(name, 100)]
    assert facts(read_text(tmp_path, jsonl(*lines))[0]) == [WHOLE] * 100
    assert slow_lines & set(range(7, 201)) == set()


@pytest.mark.parametrize("wrap", [bare, *WRAPPERS[:-1]])
def test_only_the_first_lines_of_uvicorn_need_the_general_reader(wrap, tmp_path, slow_lines):
    lines = []
    for n in range(10, 60):
        access = ACCESS[0].format(ip=f"192.0.2.{n}", port=n, request=f"POST /{n}", status=500)
        lines += [access, *CRASH]
    exchanges, _ = read_text(tmp_path, jsonl(*(wrap(line, 0, LATER, True) for line in lines)))
    read = [(e.client, e.target, e.logged_error.text[-12:]) for e in exchanges]
    assert read == [(f"192.0.2.{n}", f"/{n}", "unknown tier") for n in range(10, 60)]
    assert slow_lines & set(range(30, len(lines) + 1)) == set()


@pytest.mark.parametrize("wrap", [bare, *WRAPPERS[:-1]])
@pytest.mark.parametrize(("headers", "client"), [({}, "192.0.2.7"), ({"user-agent": "ios"}, "ios")])
def test_a_record_is_filled_from_its_access_line_without_being_read_again(
    wrap, headers, client, tmp_path, monkeypatch
):
    lines, rereads, reread = [], [], RereadableExchange.record
    for n in range(50):
        lines.append(json.dumps(PLAIN | {"request_id": f"r{n}", "request_headers": headers}))
        request = f"POST /v1/score?n={n}"
        lines.append(ACCESS[0].format(ip="192.0.2.7", port=1, request=request, status=200))
    monkeypatch.setattr(RereadableExchange, "record", lambda e: rereads.append(e) or reread(e))
    exchanges, _ = read_text(tmp_path, jsonl(*(wrap(line, 0, LATER, True) for line in lines)))
    read = [(each.client, each.target) for each in exchanges]
    assert (read, rereads) == ([(client, f"/v1/score?n={n}") for n in range(50)], [])


def test_a_line_that_comes_long_after_its_request_is_still_joined(tmp_path, monkeypatch):
    monkeypatch.setattr(grouping, "RECENT_BYTES", 5000)
    (tmp_path / "a.log").write_text(jsonl(*pairs("plain", 500)))
    (tmp_path / "b.log").write_text(jsonl({"request_id": "r3", "validation_ms": 9, "time": ISO}))
    exchanges, stats = read(tmp_path)
    assert (facts(exchanges), stats.skipped) == ([WHOLE] * 500, {})
    assert [e.request_id for e in exchanges if e.validation_ms] == ["r3"]


def test_only_a_large_log_needs_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert len(read_text(tmp_path, jsonl(*pairs("plain", 100)))[0]) == 100
    monkeypatch.setattr(grouping, "RECENT_BYTES", 5000)
    monkeypatch.setattr(grouping, "_SPOOLED_BYTES", 5000)
    with pytest.raises(UnusableInput, match=r"Cannot join .* No such file.* Set TMPDIR"):
        read_text(tmp_path, jsonl(*pairs("plain", 100)))
