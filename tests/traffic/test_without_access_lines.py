"""Access lines of unknown layouts, and the errors that no access line stands for."""

import json

import pytest
from traffic.logs import ISO, PLAIN, TIME, jsonl, read, read_text
from traffic.test_messages import HEADING, LIBRARY, OWN, access, plain

from driftlint.core.errors import UnusableInput
from driftlint.core.exchange import NoBody
from driftlint.traffic.messages import crashes

SERVER = "/usr/lib/python3/site-packages/flask/app.py"
CRASH = plain("KeyError: 'plan'", SERVER, OWN)
QUOTED = '10.0.0.7 - - [14/Mar/2026:02:00:{:02} +0000] "POST /v1/score HTTP/1.1" {} 9 "-" "ios"'


def statuses(folder, *lines):
    return [each.status for each in read_text(folder, jsonl(*lines))[0]]


@pytest.mark.parametrize(
    ("line", "duration"),
    [
        ("[pid: 7|app: 0|req: 1/201] 192.0.2.1 () {28 vars in 404 bytes} "
         "[Sat Mar 14 02:00:00 2026] POST /v1/score => generated 200 bytes "
         "in 2 msecs (HTTP/1.1 422)", 2),
        ('[GIN] 2026/03/14 - 02:00:00 | 422 |  1.5ms | 192.0.2.1 | POST     "/v1/score"', 1.5),
        ('192.0.2.1:80 - - [14/Mar/2026 02:00:00] "HTTP/1.1 POST /v1/score" - 422 Error', None),
        ("2026-03-14 02:00:00,000 INFO api 192.0.2.1 -- POST /v1/score 422 200.5ms", 200.5),
        ("2026-03-14 02:00:00 | 192.0.2.1 | POST /v1/score | took 200 ms | status: 422", 200),
    ],
)  # fmt: skip
def test_an_access_line_of_any_layout(line, duration, tmp_path):
    [each], stats = read_text(tmp_path, line)
    assert (each.method, each.target, each.status) == ("POST", "/v1/score", 422)
    assert (each.client, each.duration_ms, stats.not_checked) == ("192.0.2.1", duration, [])
    assert each.time == (None if "GIN" in line else TIME)


@pytest.mark.parametrize(
    "line",
    [
        "<-- POST /v1/score",
        "INFO POST /v1/score took 200 ms",
        "INFO POST https://api.example/v1/embed 500 12ms",
        "INFO prompt: why does POST /v1/score 500 happen",
        "INFO the client will retry POST /v1/score 503",
        '    return send("POST /v1/score", 200)',
    ],
)
def test_a_line_that_only_mentions_a_request(line, tmp_path):
    assert statuses(tmp_path, line, "--> GET /health 200 1ms") == [200]


@pytest.mark.parametrize("own", [access(500), json.dumps(PLAIN | {"status": 500})])
@pytest.mark.parametrize("order", [1, -1])
def test_a_middlewares_line_beside_a_known_one_is_the_same_request(own, order, tmp_path):
    assert statuses(tmp_path, *["INFO POST /v1/score 500 3ms", own][::order] * 400) == [500] * 400


def test_a_crash_takes_the_route_and_the_time_of_the_requests_around_it(tmp_path):
    [*_, crash], stats = read_text(tmp_path, jsonl(QUOTED.format(0, 200), CRASH))
    assert (crash.target, crash.status, crash.time) == ("/v1/score", 500, TIME)
    assert (crash.logged_error.text, stats.not_checked) == (plain("KeyError: 'plan'"), [])


@pytest.mark.parametrize(
    "text",
    [
        plain("KeyError: 'plan'", OWN, LIBRARY),  # the handler caught it
        plain("OSError: full", LIBRARY, OWN),  # no server called it
        plain("BrokenPipeError: gone", SERVER, OWN),
        "ERROR Error handling request (no URI read)\n" + plain("SystemExit: 1", SERVER, LIBRARY),
        plain("KeyError: 'a'", "/usr/lib/python3/site-packages/uvicorn/websockets/a.py", OWN),
        plain("ImportError: x", SERVER, OWN).replace("in score", "in <module>"),
        "ERROR the scheduled job failed\n" + plain("OSError: full", LIBRARY, OWN),
        "ERROR app lost its connection",
    ],
)
def test_what_is_no_failed_request_beside_access_lines(text, tmp_path):
    assert statuses(tmp_path, *[text] * 900, access(200)) == [200]


def test_a_traceback_after_a_200_of_uvicorn_fails_that_answer(tmp_path):
    lines = access(200), access(200, "/up", "GET"), "ERROR:    Exception in ASGI application", CRASH
    exchanges, _ = read_text(tmp_path, jsonl(*lines))
    assert [each.response for each in exchanges] == [{"error": CRASH}, NoBody.NOT_LOGGED]


def test_an_error_before_a_request_that_got_no_answer_is_that_requests(tmp_path):
    error = "TypeError: Cannot read properties of null\n    at rank (/app/server.js:11:27)"
    lines = *[error, QUOTED.format(1, 200)] * 4, *[QUOTED.format(45, "-")] * 5
    assert statuses(tmp_path, *lines) == [200] * 4 + [500] * 4 + [None]


def test_a_crash_that_two_loggers_report_counts_once(tmp_path):
    twice = "ERROR worker raised", CRASH, "ERROR Exception on /v1/score [POST]", CRASH
    assert statuses(tmp_path, *twice * 5) == [500] * 5


@pytest.mark.parametrize("error", [f"ERROR failed\n{CRASH}", "ERROR bad input"])
def test_errors_are_counted_past_what_is_held(error, tmp_path, monkeypatch):
    monkeypatch.setattr(crashes, "MOST_HELD", 100)
    assert statuses(tmp_path, *[error] * 1025) == [500] * 1025


@pytest.mark.parametrize("line", ["WARNING slow", json.dumps({"level": "error", "rc": 500})])
def test_warnings_and_unknown_records_are_no_requests(line, tmp_path):
    with pytest.raises(UnusableInput, match="no request was found"):
        read_text(tmp_path, jsonl(*[line] * 9))


@pytest.mark.parametrize(
    "prefix", ["(Replica pid={n}) ", "0|api  | ", "[{ISO}] [wsgi:error] [pid {n}] ", "ERROR std: "]
)
@pytest.mark.parametrize("end", ["", "  "])
def test_a_traceback_with_a_prefix_on_each_line(prefix, end, tmp_path):
    def prefixed(n):
        return [prefix.format(n=n, ISO=ISO) + line + end for line in CRASH.splitlines()]

    lines = [line for n in (9, 10, 11) for line in (*prefixed(n), access(500))]
    assert [e.logged_error.text for e in read_text(tmp_path, jsonl(*lines))[0]] == [CRASH] * 3


def test_two_processes_whose_prefixed_tracebacks_interleave(tmp_path):
    one, two, three = ([f"(pid={n}) {each}" for each in CRASH.splitlines()] for n in (1, 2, 3))
    mixed = [line for pair in zip(two, three, strict=True) for line in pair]
    exchanges, _ = read_text(tmp_path, jsonl(*one, *mixed))
    assert [each.logged_error.text for each in exchanges] == [plain("KeyError: 'plan'")] * 3


@pytest.mark.parametrize(
    "stamp", ["[2026-03-14 02:00:{:02},5] ", "[2026-03-14 07:30:{:02},5] ", ""]
)
def test_a_log_of_errors_gives_them_to_the_proxys_failures(stamp, tmp_path):
    errors = {10: "KeyError: 'a'", 30: "KeyError: 'b'", 50: "KeyError: 'c'"}
    proxy = [QUOTED.format(at, 500 if at in errors else 200) for at in range(60)]
    app = [
        f"{stamp.format(at)}ERROR Exception on /v1/score [POST]\n{plain(error, SERVER, OWN)}"
        for at, error in errors.items()
    ]
    (tmp_path / "proxy").write_text(jsonl(*proxy))
    (tmp_path / "app").write_text(jsonl(*["INFO worker is alive"] * 9000, *app))
    exchanges, _ = read(tmp_path)
    failed = {
        e.time - TIME: e.logged_error.text.splitlines()[-1] for e in exchanges if e.status == 500
    }
    assert (len(exchanges), failed) == (60, errors)


def test_a_few_errors_without_times_are_not_those_of_many_failures(tmp_path):
    (tmp_path / "proxy").write_text(jsonl(*(QUOTED.format(at, 500) for at in range(20))))
    (tmp_path / "worker").write_text(jsonl(*[f"ERROR failed\n{CRASH}"] * 3))
    assert [each.logged_error for each in read(tmp_path)[0]] == [NoBody.NOT_LOGGED] * 20


def test_a_task_that_a_handler_waits_for_is_no_background_work(tmp_path):
    error = plain("KeyError: 'a'", SERVER, OWN, "/usr/lib/python3/site-packages/celery/result.py")
    [each], _ = read_text(tmp_path, jsonl(error, access(500)))
    assert each.logged_error.text == error


def test_an_exception_that_a_module_catches_is_no_failed_start(tmp_path):
    error = plain("ImportError: x").replace("in score", "in <module>")
    _, caught = read_text(tmp_path, jsonl("WARNING no GPU", error, access(200)))
    _, died = read_text(tmp_path, jsonl(error, access(200)))
    assert not caught.failed_starts
    assert list(died.failed_starts.values()) == ["ImportError at app/main.py:7"]


def test_another_programs_errors_are_no_requests_of_the_proxy(tmp_path):
    (tmp_path / "proxy").write_text(jsonl(QUOTED.format(0, 200)))
    (tmp_path / "worker").write_text(jsonl(*[f"ERROR failed\n{CRASH}"] * 5))
    exchanges, stats = read(tmp_path)
    assert (len(exchanges), stats.not_checked) == (1, ["5 lines (request not in the log)"])
    assert HEADING not in str(exchanges)
