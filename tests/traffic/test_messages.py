"""The text around access lines: tracebacks, handlers' errors and bodies."""

import gzip
import json
import re
from collections import Counter
from datetime import UTC, datetime
from random import Random

import pytest
from support.cli import FIXTURES, driftlint
from traffic.logs import ISO, PLAIN, TIME, jsonl, read, read_text

from driftlint.core.exchange import NoBody, Text
from driftlint.traffic.records.reprs import printed_values
from driftlint.traffic.records.tracebacks import plain_error

NONE = NoBody.NOT_LOGGED
HEADING = "Traceback (most recent call last):"
UNKNOWN = "Found unknown categories ['apac'] in column 1 during transform"
LIBRARY, OWN = "/usr/lib/python3/site-packages/lib.py", "/app/main.py"

# Each program got 30 requests, the last 20 from six threads. Six had a plan that the validator
# refuses, and six a region on which the model raises. The others' handlers log no 422.
PROGRAMS = sorted(each.name.removesuffix(".log.gz") for each in (FIXTURES / "logs/apps").iterdir())
SILENT_ON_422 = {"aiohttp", "django", "flask", "litestar"}


def access(status, path="/v1/score", method="POST"):
    return f'INFO:     192.0.2.1:0 - "{method} {path} HTTP/1.1" {status} X'


def traceback(message, file=OWN):
    return f'{HEADING}\n  File "{file}", line 7, in score\n    return model(row)\n{message}'


def plain(message, *files):
    frames = (f'  File "{file}", line 7, in score' for file in files or [OWN])
    return "\n".join((HEADING, *frames, message))


def uncaught(message):
    return f"ERROR:    Exception in ASGI application\n{traceback(message)}"


def faults(value):
    return [{"type": "literal_error", "loc": ["body", "plan"], "msg": "Wrong", "input": value}]


def outcomes(folder, *lines):
    exchanges, _ = read_text(folder, jsonl(*lines))
    return [
        (e.status, e.request, getattr(e.logged_error, "text", e.logged_error)) for e in exchanges
    ]


def assert_the_incident(exchanges, program):
    crashed = 400 if program == "as400" else 500
    assert Counter(each.status for each in exchanges) == {200: 18, 422: 6, crashed: 6}
    for each in exchanges:
        error, body = each.logged_error, each.request
        if each.status == crashed:
            assert error.text.endswith(UNKNOWN)
            assert "QUINCE" not in error.text  # a local
            assert program == "stre" or 'model.py", line 5, in encode\nValueError: ' in error.text
        elif each.status == 422 and program not in SILENT_ON_422:
            assert [(fault["loc"], fault["input"]) for fault in error] == [
                (["body", "plan"], "vip")
            ]
        else:
            assert error is NONE
        if body is not NONE:
            expected = (each.status == 422, each.status == crashed)
            assert (body["plan"] == "vip", body["region"] == "apac") == expected


@pytest.mark.parametrize("program", PROGRAMS)
def test_what_real_programs_wrote(program):
    assert_the_incident(read(FIXTURES / f"logs/apps/{program}.log.gz")[0], program)


def docker(line):
    return json.dumps({"log": line + "\n", "stream": "stderr", "time": ISO})


WRAPPERS = [
    docker,
    lambda line: f"{ISO} stderr F {line}",
    lambda line: f"[pod/api-1/api] {ISO} {line}",
    lambda line: f"api-1  | {line}",
    lambda line: f"2026-03-14T02:00:00+0000 box uvicorn[7]: {line}",
    lambda line: json.dumps({"textPayload": line, "severity": "ERROR", "timestamp": ISO}),
    lambda line: json.dumps({"timestamp": TIME * 1000, "message": line}),
]


@pytest.mark.parametrize("wrap", WRAPPERS)
@pytest.mark.parametrize("program", ["group", "structlog", "pprint", "jsonlogger", "loguru"])
def test_each_line_in_a_wrapper(program, wrap, tmp_path):
    lines = gzip.decompress((FIXTURES / f"logs/apps/{program}.log.gz").read_bytes()).decode()
    exchanges, _ = read_text(tmp_path, jsonl(*map(wrap, lines.splitlines())))
    assert_the_incident(exchanges, program)


@pytest.mark.parametrize("form", ["text", "json", "html"])
@pytest.mark.parametrize("program", ["rich", "structlog-dict", "loguru", "pprint"])
def test_locals_and_bodies_reach_no_output(program, form):
    run = driftlint("triage", FIXTURES / f"logs/apps/{program}.log.gz", "--format", form, "-v")
    assert (run.code, "plan" in run.out) == (0, True)
    assert not any(private in run.out + run.err for private in ("QUINCE", "ines@"))


CAUSE = "\n\nThe above exception was the direct cause of the following exception:\n\n"
CONTEXT = "\n\nDuring handling of the above exception, another exception occurred:\n\n"


@pytest.mark.parametrize(
    ("logged", "expected"),
    [
        (traceback("A: x\n more"), plain("A: x\n more")),
        (traceback("A: x", LIBRARY) + CAUSE + traceback("B: y"), plain("A: x", OWN, LIBRARY)),
        (plain("A: x", OWN, LIBRARY) + CONTEXT + plain("B: y"), plain("A: x", OWN, OWN, LIBRARY)),
        (traceback("A: x", LIBRARY) + CONTEXT + traceback("B: y"), plain("B: y")),
        (traceback("A: x") + CONTEXT + traceback("B: y", LIBRARY), plain("B: y", LIBRARY)),
        (traceback("anyio.EndOfStream") + CONTEXT + traceback("B: y"), plain("B: y")),
        (traceback("A: x").splitlines(keepends=True), plain("A: x")),
        (f"{HEADING}\n  File ", f"{HEADING}\n  File "),
        ([{"loc": ["body"]}], [{"loc": ["body"]}]),
    ],
)
def test_the_real_exception_of_a_chain(logged, expected):
    assert plain_error(logged) == expected


def simulated(dice, workers):
    """The lines of overlapping requests, and each one's status by the number in its body."""
    statuses, running, lines = dice.choices([200, 422, 500], [6, 2, 1], k=700), [], []
    lines.append("INFO:     Started server process [7]")
    for number, status in enumerate(statuses):
        body = {"plan": f"p{number}"}
        steps = [f"INFO app request body: {body}"] if status != 422 else []
        steps += [f"WARNING app invalid: {faults(body['plan'])} body={body}"] * (status == 422)
        steps += [access(status), *[uncaught(f"KeyError: 'p{number}'")] * (status == 500)]
        running.append(steps)
        while running and (len(running) >= workers or number == len(statuses) - 1):
            steps = dice.choice(running)
            lines.append(steps.pop(0))
            running = [each for each in running if each]
            if dice.random() < 0.05:
                lines.append(f"ERROR app nightly job failed\n{traceback('OSError: disk')}")
    return lines, statuses


@pytest.mark.parametrize(("seed", "workers"), [(0, 1), (1, 2), (2, 3), (3, 8), (4, 16)])
def test_totals_are_right_and_no_body_has_another_requests_error(seed, workers, tmp_path):
    dice = Random(seed)
    pods = {name: simulated(dice, workers) for name in "ab"}
    streams = [
        [f"[pod/{name}/api] {line}" for line in "\n".join(lines).split("\n")][::-1]
        for name, (lines, _) in pods.items()
    ]
    mixed = []
    while streams := [each for each in streams if each]:
        mixed.append(dice.choice(streams).pop())
    exchanges, _ = read_text(tmp_path, jsonl(*mixed))
    for name, (_, statuses) in pods.items():
        own = [each for each in exchanges if each.labels == (("pod", name),)]
        assert Counter(each.status for each in own) == Counter(statuses)
        raised = {each.logged_error.text.split("'")[1] for each in own if each.status == 500}
        refused = {each.logged_error[0]["input"] for each in own if each.status == 422}
        for status, found in ((500, raised), (422, refused)):
            assert found == {f"p{n}" for n, each in enumerate(statuses) if each == status}
        bodies = [each for each in own if each.request is not NONE]
        assert workers > 1 or len(bodies) == len(own)
        for each in bodies:
            assert statuses[int(each.request["plan"][1:])] == each.status
            assert each.status == 200 or re.search(
                rf"{each.request['plan']}\b", str(each.logged_error)
            )


@pytest.mark.parametrize(
    "message",
    [
        f"Exception in thread Thread-1 (loop):\n{traceback('OSError: disk')}",
        f"ERROR:asyncio:Task exception was never retrieved\n{traceback('OSError: disk')}",
        "ERROR:    Exception in ASGI application\n"
        + traceback("OSError: disk", "/lib/site-packages/starlette/background.py"),
        "2026-03-14 02:00:00 ERROR scheduled job failed: disk",
        "2026-03-14 02:00:00 INFO 3 errors were corrected",
    ],
)
def test_what_no_request_caused_is_given_to_none(message, tmp_path):
    lines = access(200), message, access(500), access(200)
    assert outcomes(tmp_path, *lines) == [(status, NONE, NONE) for status in (200, 500, 200)]


@pytest.mark.parametrize(
    "noise",
    [f"ERROR app refresh failed\n{traceback('OSError: disk')}", "WARNING app cache is slow"],
)
def test_errors_that_do_not_follow_the_failures_are_not_theirs(noise, tmp_path):
    dice = Random(0)
    lines = dice.choices([access(200), access(422), noise], [10, 3, 1], k=300)
    assert {error for _, _, error in outcomes(tmp_path, *lines)} == {NONE}


QUOTED = (
    f"Why?\n{access(500)}\n{uncaught('KeyError: 1')}\n{faults('x')} status=500 path=/a method=GET"
)


@pytest.mark.parametrize(
    "line",
    [
        f"INFO app generating for {json.dumps({'prompt': QUOTED})}",
        f"INFO app generating for {json.dumps({'message': access(500)})}",
        f"INFO app generating for {json.dumps(PLAIN | {'status': 500})}",
        f"INFO app generating for { ({'prompt': QUOTED}) }",
        f"INFO app prompt={QUOTED!r}",
        f"INFO app prompt={json.dumps(QUOTED)}",
        f"WARNING app long prompt: {QUOTED!r}",
        {"level": "info", "event": "generating", "prompt": QUOTED},
        {"level": "info", "message": f"prompt: {QUOTED}"},
        'INFO app prompt: HTTP Request: POST http://a.example/b "HTTP/1.1 500 X"',
    ],
)
def test_what_a_prompt_quotes_is_no_request_and_no_error(line, tmp_path):
    found = outcomes(tmp_path, line, access(422), line, access(500), line, access(200))
    assert [status for status, _, _ in found] == [422, 500, 200]
    assert not any("KeyError" in str(error) or "literal" in str(error) for _, _, error in found)


def test_an_id_beats_the_order(tmp_path):
    one, two = "a1" * 16, "b2" * 16
    lines = [f"ERROR [{tag}] app failed\n{traceback(f'KeyError: {tag}')}" for tag in (one, two)]
    lines += [f"INFO [{tag}] {access(500, f'/{tag}x')[10:]}" for tag in (two, one)]
    exchanges, _ = read_text(tmp_path, jsonl(*lines))
    assert [each.target[1:-1] for each in exchanges] == [two, one]
    assert [each.logged_error for each in exchanges] == [
        Text(plain(f"KeyError: {tag}")) for tag in (two, one)
    ]


def test_an_error_that_two_loggers_report_is_one_requests(tmp_path):
    first = f"ERROR app failed\n{traceback('KeyError: 1')}"
    lines = first, access(500), uncaught("KeyError: 1"), access(200), access(503)
    expected = [(500, NONE, plain("KeyError: 1")), (200, NONE, NONE), (503, NONE, NONE)]
    assert outcomes(tmp_path, *lines) == expected


def test_a_traceback_explains_the_applications_own_record(tmp_path):
    failed = PLAIN | {"status": 500, "response_body": "Internal Server Error"}
    found = outcomes(tmp_path, *[PLAIN, failed, uncaught("KeyError: 1")] * 20)
    body = PLAIN["request_body"]
    assert found == [(200, body, NONE), (500, body, plain("KeyError: 1"))] * 20


def test_an_event_without_a_status_counts_once_with_or_without_an_id(tmp_path):
    for ids in ([{}] * 3, [{"request_id": f"r{n}"} for n in range(3)]):
        event = {"method": "POST", "path": "/v1/score", "body": {"plan": "x"}}
        lines = [
            line
            for known in ids
            for line in (event | known, event | known | {"errors": faults("x")}, access(422))
        ]
        assert outcomes(tmp_path, *lines) == [(422, {"plan": "x"}, faults("x"))] * 3


def test_the_calls_in_a_servers_log_are_not_its_requests(tmp_path):
    call = 'INFO:httpx:HTTP Request: POST https://llm.example/v1/chat "HTTP/1.1 400 Bad Request"'
    error = "ERROR:app:Error code: 400 - {'error': {'message': 'No', 'param': 'model'}}"
    expected = {"error": {"message": "No", "param": "model"}}
    assert outcomes(tmp_path, call, error) == [(400, NONE, expected)]
    exchanges, stats = read_text(tmp_path, jsonl(call, error, access(502)))
    assert ([each.status for each in exchanges], stats.skipped["outgoing call"]) == ([502], 1)


@pytest.mark.parametrize("after", ["", " (took {'ms': 3})"])
def test_a_printed_value_is_read_as_it_was(after):
    dice = Random(0)
    scalars = [None, True, False, 0, -1.5, 1e22, 10**30, "None", "True'", 'a"', "é\\", "]}", "\n"]

    def value(depth):
        members = (value(depth - 1) for _ in range(dice.randrange(3) * bool(depth)))
        keyed = {dice.choice(("None", "it's", "k")): each for each in members}
        return dice.choice((keyed, list(keyed.values()), dice.choice(scalars)))

    for sent in ({"a": value(3)} for _ in range(500)):
        printed = next(printed_values(f"got {sent!r}{after}"))
        assert (printed.start, printed.end) == (4, 4 + len(repr(sent)))
        assert repr(printed.value) == repr(sent)


@pytest.mark.parametrize(
    "body",
    ["{'a': " * 3000 + "1" + "}" * 3000, "{'a': __import__('os').getpid() + 1}", "{'a': 'x" * 9000],
)
def test_a_repr_is_never_run_and_never_breaks_the_reader(body, tmp_path):
    [(status, request, error)] = outcomes(tmp_path, f"ERROR {faults(1)} body={body}", access(422))
    assert (status, type(request), error) == (422, Text, faults(1))


def test_since_refuses_a_log_of_which_only_some_lines_have_a_time(tmp_path):
    late = datetime.fromtimestamp(TIME, UTC).isoformat()
    event = {"timestamp": late, "method": "POST", "path": "/v1/score", "errors": faults("x")}
    for lines in ([access(200)], [event, access(422), access(200)], [PLAIN, access(500)]):
        (tmp_path / "log").write_text(jsonl(*lines * 5))
        run = driftlint("triage", tmp_path / "log", "--since", "2026-03-14")
        assert (run.code, run.out, "kubectl logs --timestamps" in run.err) == (2, "", True)
    (tmp_path / "log").write_text(jsonl(*[PLAIN, access(200, "/health", "GET")] * 5))
    assert driftlint("triage", tmp_path / "log", "--since", "2026-03-14").code == 0


def test_a_stack_from_node_goes_to_the_crash_and_not_to_a_rejection_between(tmp_path):
    stack = "TypeError: x is undefined\n    at score (/app/main.js:3:9)"
    expected = [(500, NONE, "TypeError: x is undefined"), (422, NONE, NONE)]
    assert outcomes(tmp_path, access(500), access(422), stack) == expected


@pytest.mark.parametrize("tag", ["", " uid=0123456789abcdef"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_traceback_beats_a_vaguer_line_all_through_a_long_log(tag, order, tmp_path):
    sure = f"ERROR Exception on /v1/score [POST]{tag}\n{traceback('KeyError: 7')}"
    reports = [sure, "ERROR the worker gave up"][::order]
    lines = [line for n in range(700) for line in (*reports, access(500), *[access(200)] * (n % 3))]
    errors = {error for status, _, error in outcomes(tmp_path, *lines) if status == 500}
    assert errors == {plain("KeyError: 7")}


def test_a_source_line_near_the_start_is_no_header_of_a_table(tmp_path):
    call = "self.handle_request(listener, req, client, addr)"
    crash = uncaught("KeyError: 1").replace("return model(row)", call)
    [exchange], _ = read_text(tmp_path, jsonl(access(500), crash))
    assert exchange.logged_error == Text(plain("KeyError: 1"))


def test_errors_that_their_access_lines_overtook_are_still_theirs(tmp_path):
    lines = []
    for number in range(600):
        pair = [f"WARNING app invalid: {faults(number)}", access(422)]
        lines += [*pair[:: -1 if number % 5 < 2 else 1], access(200)]
    exchanges, _ = read_text(tmp_path, jsonl(*lines))
    assert [e.logged_error for e in exchanges if e.status == 422] == [*map(faults, range(600))]


@pytest.mark.parametrize(
    "layout", ["POST /v1/score {} 0.5ms", '192.0.2.1:0 - "POST /v1/score HTTP/1.1" {} X']
)
def test_an_id_in_brackets_keeps_the_bodies_of_overlapping_requests(layout, tmp_path):
    statuses = [200, 400, 200, 200, 500, 200]
    lines = [f"INFO [{n:012x}] Request body: {{'n': {n}}}" for n in range(6)]
    lines += [f"INFO [{n:012x}] {layout.format(statuses[n])}" for n in (3, 1, 0, 5, 4, 2)]
    exchanges, _ = read_text(tmp_path, jsonl(*lines))
    assert sorted((each.request["n"], each.status) for each in exchanges) == [*enumerate(statuses)]


def test_a_line_in_an_unknown_layout_may_name_its_client(tmp_path):
    [exchange], _ = read_text(tmp_path, "INFO 192.0.2.1 POST /v1/score 400 0.5ms client=ios")
    assert exchange.client == "ios"


@pytest.mark.parametrize(
    ("line", "time"),
    [
        (f"{ISO} | INFO | Received request: {{'a': 1}}", TIME),
        (f"INFO | Received request: {{'at': '{ISO}'}}", None),
    ],
)
def test_an_access_line_without_a_time_takes_that_of_its_bodys_line(line, time, tmp_path):
    [exchange], _ = read_text(tmp_path, jsonl(line, access(200)))
    assert (exchange.request is not NONE, exchange.time) == (True, time)


@pytest.mark.parametrize(
    ("label", "is_body"),
    [
        *(
            (each, True)
            for each in ("Input", "Got data", "Received data", "Incoming JSON", "input_data")
        ),
        *(
            (each, False)
            for each in (
                "Wanted a list, got",
                "Model input",
                "Processed input",
                "Scaled input data",
            )
        ),
    ],
)
def test_the_labels_of_a_printed_body(label, is_body, tmp_path):
    [exchange], _ = read_text(tmp_path, jsonl(f"{label}: {{'a': 1}}", access(200)))
    assert exchange.request == ({"a": 1} if is_body else NONE)


def test_an_error_that_is_printed_after_a_body(tmp_path):
    lines = ["Input: {'a': 1}", "Error: 'plan'", access(400)] * 5
    exchanges, _ = read_text(tmp_path, jsonl(*lines))
    assert {(str(e.request), e.logged_error) for e in exchanges} == {("{'a': 1}", Text(lines[1]))}


def test_a_scheme_may_stand_between_the_method_and_the_path(tmp_path):
    [exchange], _ = read_text(tmp_path, "INFO app : 192.0.2.1 POST http /predict? 500 INTERNAL")
    assert (exchange.target, exchange.status, exchange.client) == ("/predict", 500, "192.0.2.1")


@pytest.mark.parametrize("order", [1, -1])
def test_a_middlewares_line_lends_its_id_time_and_client_to_the_access_line(order, tmp_path):
    lines = [f"WARNING [{n:032x}] app: batch of {n} is too large" for n in (2, 1)]
    for n, status in enumerate((200, 413, 413)):
        repeated = f"{ISO} INFO [{n:032x}] app: POST /v1/score -> {status} (2 ms) client=c{n}"
        lines += [repeated, access(status)][::order]
    exchanges, _ = read_text(tmp_path, jsonl(*lines))
    assert [(each.client, each.time) for each in exchanges] == [(f"c{n}", TIME) for n in range(3)]
    assert [each.logged_error.text.split()[-4] for each in exchanges[1:]] == ["1", "2"]


@pytest.mark.parametrize(("frames", "client"), [(40, "c2"), (200, "192.0.2.1")])
def test_a_traceback_between_a_middlewares_line_and_its_access_line(frames, client, tmp_path):
    def lines(n, frames):
        crash = plain(f"KeyError: {n}", *[OWN] * 2 * frames)
        return (
            f"ERROR [{n:032x}] app: failed\n{crash}",
            f"INFO [{n:032x}] POST /v1/score 500 client=c{n}",
        )

    log = jsonl(*lines(1, 1), access(500), access(500), *lines(2, frames))
    exchanges, _ = read_text(tmp_path, log)
    found = [(each.client, each.logged_error.text[-1]) for each in exchanges]
    assert found == [("c1", "1"), (client, "2")]


def test_lines_for_failures_alone_lend_no_time(tmp_path):
    lines = [access(200), f"{ISO} INFO app: POST /v1/score -> 413", access(413)] * 3
    assert {each.time for each in read_text(tmp_path, jsonl(*lines))[0]} == {None}


@pytest.mark.parametrize("said", ["Error during prediction: bad", "Prediction failed: bad"])
def test_a_failed_prediction_that_is_printed_without_a_level(said, tmp_path):
    fine = ["request: {'a': 1}", access(200)]
    lines = [*fine * 9, "request: {'a': 2}", said, access(200), *fine * 9] * 3
    exchanges, _ = read_text(tmp_path, jsonl(*lines))
    failed = [(each.request, each.response) for each in exchanges if each.response is not NONE]
    assert failed == [({"a": 2}, {"error": said})] * 3


def test_the_next_body_is_no_part_of_a_printed_error(tmp_path):
    lines = ["request: {'a': 1}", "Error: 'plan'", "request: {'a': 2}", access(400), access(200)]
    [failed, _], _ = read_text(tmp_path, jsonl(*lines))
    assert (failed.logged_error, failed.request) == (Text(lines[1]), NONE)


@pytest.mark.parametrize("prefix", ["[2026-03-14 02:00:00,001] INFO in app:", "[INFO]", "INFO"])
def test_json_after_a_loggers_prefix_is_no_part_of_the_message_before(prefix, tmp_path):
    lines = f"{prefix} Request: {{'a': 1}}", f'{prefix} Prediction: {{"score": 1}}', access(200)
    assert outcomes(tmp_path, *lines) == [(200, {"a": 1}, NONE)]


def test_a_bodys_line_may_name_its_client(tmp_path):
    line = access(200).replace("192.0.2.1", "127.0.0.1")
    [exchange], _ = read_text(tmp_path, jsonl("INFO client=ios input={'a': 1} took=3ms", line))
    assert (exchange.client, exchange.request) == ("ios", {"a": 1})


def test_a_call_to_another_service_answers_no_request(tmp_path):
    call = 'INFO:httpx:HTTP Request: POST http://store/features "HTTP/1.1 200 OK"'
    lines = [e for n in range(30) for e in (f"INFO Request body: {{'n': {n}}}", call, access(200))]
    exchanges, _ = read_text(tmp_path, jsonl(*lines))
    assert [each.request for each in exchanges] == [{"n": n} for n in range(30)]


def test_nginxs_own_keys_and_a_server_behind_it_give_each_request_once(tmp_path):
    sizes = [40 + n if n % 3 == 0 else 2 for n in range(60)]
    proxy, server = [], []
    for size in sizes:
        status, body = 422 if size > 32 else 200, {"texts": ["a"] * size}
        proxy.append({"method": "POST", "uri": "/v1/score", "status": status, "request_body": body})
        server += [f"WARNING app: Batch too large: {size} texts (max 32)"] * (size > 32)
        server.append(access(status).replace("HTTP/1.1", "HTTP/1.0"))
    (tmp_path / "proxy").write_text(jsonl(*proxy))
    (tmp_path / "server").write_text(jsonl(*server))
    assert [len(each.request["texts"]) for each in read(tmp_path)[0]] == sizes
