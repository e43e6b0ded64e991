"""Bodies that are printed without an id, on simulated servers whose requests overlap."""

import json
from collections import Counter
from datetime import UTC, datetime
from random import Random

import pytest
from scale.kit import use_small_sections
from traffic.logs import TIME, read_text

from driftlint.core.exchange import NoBody, Text

PROBE = 'INFO:     192.0.2.1:0 - "GET /health HTTP/1.1" 200 OK'
START = "INFO:     Started server process [7]"


def served(
    count,
    *,
    load=None,
    clients=None,
    pause=0.001,
    silent=(422, 400),
    other=0.0,
    after=False,
    seed=0,
):
    """Requests come at random at some load, or from clients that each send again after a pause."""
    dice, time, lines = Random(seed), 0, []
    free = [dice.random() for _ in range(clients or 0)]
    for number in range(count):
        status = dice.choice([*[200] * 17, 500, 422, 400]) if number > 20 else 200
        path, seconds = "/v1/other" if dice.random() < other else "/v1/score", dice.expovariate(1)
        time = min(free) if clients else time + dice.expovariate(load)
        if clients:
            free[free.index(time)] = time + seconds + pause
        if dice.random() < 0.05:
            lines.append((time + dice.uniform(0, 50), PROBE))
        if path == "/v1/score" and status not in silent:
            printed = time + (seconds + 1e-6) * after
            lines.append((printed, f"INFO request body: {{'n': {number}}}"))
        request = f"POST {path}?n={number} HTTP/1.1"
        lines.append((time + seconds, f'INFO:     192.0.2.1:0 - "{request}" {status} X'))
    return [line for _, line in sorted(lines)]


def kept_and_wrong(tmp_path, lines):
    exchanges, _ = read_text(tmp_path, "\n".join(lines))
    kept = [each for each in exchanges if each.request is not NoBody.NOT_LOGGED]
    return len(kept), sum(not each.target.endswith(f"={each.request['n']}") for each in kept)


@pytest.mark.parametrize("silent", [(), (422,), (422, 400)])
@pytest.mark.parametrize(("load", "least"), [(0.001, 850), (0.3, 450), (1, 40), (2, 0), (5, 0)])
def test_a_body_is_kept_only_where_no_other_was_open(load, least, silent, tmp_path):
    kept, wrong = kept_and_wrong(tmp_path, served(1000, load=load, silent=silent))
    assert (kept >= least, wrong) == (True, 0)


@pytest.mark.parametrize("silent", [(), (422,), (422, 400)])
@pytest.mark.parametrize("clients", [2, 4])
def test_clients_that_send_again_at_once_are_not_taken_for_one(clients, silent, tmp_path):
    assert kept_and_wrong(tmp_path, served(1000, clients=clients, silent=silent))[1] == 0


def test_a_route_that_prints_no_bodies_takes_none(tmp_path):
    kept, wrong = kept_and_wrong(tmp_path, served(1000, load=0.3, other=0.3))
    assert (kept > 300, wrong) == (True, 0)


def test_a_log_that_starts_in_a_rush_gives_no_wrong_body(tmp_path):
    assert kept_and_wrong(tmp_path, served(1000, load=5)[301:])[1] == 0


@pytest.mark.parametrize("load", [0.01, 5])
def test_bodies_that_follow_their_answers_are_kept_at_any_load(load, tmp_path):
    lines = served(1000, load=load, after=True)
    assert kept_and_wrong(tmp_path, lines) == (sum("body" in line for line in lines), 0)


def test_a_handlers_one_rejection_among_the_frameworks_costs_no_body(tmp_path):
    lines = served(1000, load=0.0001)
    at = next(at for at in range(900, 999) if "?n=" in lines[at] and lines[at].endswith("200 X"))
    lines[at] = lines[at].replace("200 X", "422 X")
    assert kept_and_wrong(tmp_path, lines) == (sum("body" in line for line in lines), 0)


@pytest.mark.parametrize(
    "traffic", [{"load": 0.3}, {"load": 5}, {"clients": 2, "silent": ()}, {"load": 1, "after": 1}]
)
def test_sections_give_no_wrong_body_and_lose_few(traffic, tmp_path, monkeypatch):
    lines = served(6000, **traffic)
    uncut, _ = kept_and_wrong(tmp_path, lines)
    use_small_sections(monkeypatch, 6501, 2048)
    kept, wrong = kept_and_wrong(tmp_path, lines)
    assert (kept >= 0.9 * uncut, wrong) == (True, 0)


def test_an_answer_that_overtakes_its_body_costs_few_others(tmp_path):
    lines = served(1000, load=0.01, silent=())
    at = next(at for at in range(900, 999) if "body" in lines[at] and "200 X" in lines[at + 1])
    lines[at : at + 2] = lines[at + 1], lines[at]
    kept, wrong = kept_and_wrong(tmp_path, lines)
    assert (kept > 950, wrong) == (True, 0)


def with_ids(load, *, has_end, lag):
    """An application logs events with an id, and the server's access lines have none."""
    dice, time, lines, statuses = Random(0), 0, [], []
    for number in range(1000):
        time += dice.expovariate(load)
        statuses.append(status := dice.choice([*[200] * 8, 422, 500]))
        end, shared = time + 0.01 + dice.expovariate(1), {"request_id": f"r{number}"}
        opened = {"method": "POST", "path": "/v1/score", "request_body": {"n": number}}
        events = [(time, {"level": "info", "event": "started", **opened})]
        events += [(end - 0.003, {"level": "error", "error": f"KeyError: {number}"})] * (
            status == 500
        )
        events += [(end, {"level": "info", "event": "finished", "status": status})] * has_end
        lines += [(at, json.dumps({"time": TIME + at, **shared, **each})) for at, each in events]
        lines.append((end + lag, f'INFO:     192.0.2.1:0 - "POST /v1/score HTTP/1.1" {status} X'))
    return "\n".join(line for _, line in sorted(lines)), statuses


@pytest.mark.parametrize("lag", [0.001, -0.001])
@pytest.mark.parametrize("load", [0.01, 1, 5])
def test_events_with_a_status_keep_their_bodies_beside_access_lines(load, lag, tmp_path):
    log, statuses = with_ids(load, has_end=True, lag=lag)
    exchanges, stats = read_text(tmp_path, log)
    assert sorted((each.request["n"], each.status) for each in exchanges) == [*enumerate(statuses)]
    assert {each.client for each in exchanges} == {"192.0.2.1"} or load > 0.01
    assert stats.skipped == {"logged twice": 1000}
    for each in (each for each in exchanges if each.status == 500):
        assert each.logged_error.text == f"KeyError: {each.request['n']}"


@pytest.mark.parametrize(("load", "least"), [(0.01, 950), (1, 150), (5, 40)])
def test_an_opening_event_is_not_joined_to_another_requests_access_line(load, least, tmp_path):
    log, statuses = with_ids(load, has_end=False, lag=0)
    exchanges, _ = read_text(tmp_path, log)
    assert Counter(each.status for each in exchanges) == Counter(statuses)
    kept = [each for each in exchanges if each.request is not NoBody.NOT_LOGGED]
    assert len(kept) >= least
    assert [statuses[each.request["n"]] for each in kept] == [each.status for each in kept]
    errors = {each.logged_error for each in exchanges if each.status == 500}
    assert errors == {Text(f"KeyError: {n}") for n, each in enumerate(statuses) if each == 500}


@pytest.mark.parametrize("lag", [0.001, -0.001])
@pytest.mark.parametrize("load", [0.01, 5])
def test_a_section_may_start_between_an_event_and_its_access_line(load, lag, tmp_path, monkeypatch):
    log, statuses = with_ids(load, has_end=True, lag=lag)
    for lines in range(700, 704):
        use_small_sections(monkeypatch, lines, 300)
        exchanges, stats = read_text(tmp_path, log)
        found = sorted((each.request["n"], each.status) for each in exchanges)
        assert (found, stats.skipped) == ([*enumerate(statuses)], {"logged twice": 1000})


def test_an_id_that_every_body_is_printed_with_tells_none_apart(tmp_path):
    lines = [
        line.replace("INFO request", f"INFO [{'a1' * 8}] request") for line in served(1000, load=1)
    ]
    kept, wrong = kept_and_wrong(tmp_path, lines)
    assert (kept > 40, wrong) == (True, 0)


@pytest.mark.parametrize(("load", "cautions"), [(0.00001, 0), (1, 1)])
def test_the_report_says_when_bodies_are_left_out(load, cautions, tmp_path):
    _, stats = read_text(tmp_path, "\n".join(served(200, load=load)))
    assert sum("may have overlapped" in each for each in stats.not_checked) == cautions


@pytest.mark.parametrize("start", [301, 502])
@pytest.mark.parametrize("clients", [2, 3])
@pytest.mark.parametrize("traffic", [{"silent": (422,)}, {"silent": (), "pause": 0.02}])
def test_a_log_may_start_amid_clients_that_send_again_at_once(traffic, clients, start, tmp_path):
    assert kept_and_wrong(tmp_path, served(1000, clients=clients, **traffic)[start:])[1] == 0


@pytest.mark.parametrize("silent", [(), (422,), (422, 400)])
def test_probes_during_one_clients_requests_move_no_body(silent, tmp_path):
    lines = [START, PROBE, *served(1000, clients=1, pause=0.02, silent=silent)]
    assert kept_and_wrong(tmp_path, lines) == (sum("body" in line for line in lines), 0)
    assert kept_and_wrong(tmp_path, lines[403:])[1] == 0


def queued(count, clients, pause, *, probes=False, times=None):
    """Clients wait in turn for a model that takes a second, and the framework refuses a few."""
    lines, free, done = [], [n / 100 for n in range(clients)], 0
    for number in range(count):
        time, status = min(free), 422 if number % 23 == 22 else 200
        if status == 200:
            lines.append((time, f"INFO Received payload: {{'n': {number}}}"))
            done = max(done, time) + 1
        end = done if status == 200 else time + 0.001
        request = f"POST /v1/score?n={number} HTTP/1.1"
        lines.append((end, f'INFO:     192.0.2.1:0 - "{request}" {status} X'))
        free[free.index(time)] = end + pause
    lines += [(at * 9.73, PROBE) for at in range(1, int(done / 9.73) * probes)]
    if times:
        lines = [(at, f"{stamp(TIME + at, times)} {line}") for at, line in lines]
    return [line for _, line in sorted(lines)]


def stamp(time, precision):
    return datetime.fromtimestamp(time, UTC).isoformat(timespec=precision).replace("+00:00", "Z")


SIGNS = [{"probes": True}, {"times": "microseconds"}, {"times": "seconds"}]


@pytest.mark.parametrize("end", [1500, 1501])
@pytest.mark.parametrize("start", [100, 1301])
@pytest.mark.parametrize("clients", [2, 8])
@pytest.mark.parametrize("signs", SIGNS)
def test_clients_that_wait_in_turn_are_not_taken_for_one(signs, clients, start, end, tmp_path):
    exchanges, stats = read_text(tmp_path, "\n".join(queued(900, clients, 0.1, **signs)[start:end]))
    assert {each.request for each in exchanges} == {NoBody.NOT_LOGGED}
    [caution] = (each for each in stats.not_checked if "never shows the server idle" in each)
    assert ("with times" in caution) == ("times" not in signs)


def test_without_any_sign_a_log_that_ends_amid_requests_keeps_no_body(tmp_path):
    lines = queued(900, 3, 0.1)[100:1500]
    del lines[max(at for at, line in enumerate(lines) if "payload" in line) + 1 :]
    assert kept_and_wrong(tmp_path, lines) == (0, 0)


def test_clients_that_finish_show_that_they_were_several(tmp_path):
    assert kept_and_wrong(tmp_path, queued(900, 3, 0.1)[100:])[1] == 0


@pytest.mark.parametrize("signs", SIGNS)
def test_probes_or_times_show_that_a_server_is_mostly_idle(signs, tmp_path):
    lines = queued(900, 1, 5, **signs)
    lines = lines[next(at for at in range(100, 200) if "payload" in lines[at]) :]
    assert kept_and_wrong(tmp_path, lines) == (sum("payload" in line for line in lines), 0)


def test_one_replicas_start_says_nothing_of_another(tmp_path):
    logs = {"a": [START, *queued(300, 1, 0.1)], "b": queued(900, 3, 0.1, probes=True)[100:1500]}
    lines = [f"[pod/{pod}/api] {line}" for pod, lines in logs.items() for line in lines]
    assert kept_and_wrong(tmp_path, lines) == (sum("payload" in line for line in logs["a"]), 0)


def test_rejections_without_a_body_show_that_bodies_follow_their_answers(tmp_path):
    lines = [line for line in served(1000, load=0.5, after=True) if line != PROBE]
    assert kept_and_wrong(tmp_path, lines) == (sum("body" in line for line in lines), 0)


def unbroken(count, **traffic):
    return [line for line in served(count, silent=(), **traffic) if line != PROBE]


@pytest.mark.parametrize("count", [300, 1000])
@pytest.mark.parametrize("start", [0, 1, 2])
def test_bodies_after_answers_with_no_break_go_to_no_other_answer(start, count, tmp_path):
    exchanges, stats = read_text(tmp_path, "\n".join(unbroken(count, load=1, after=True)[start:]))
    assert {each.request for each in exchanges} == {NoBody.NOT_LOGGED}
    assert sum("never shows the server idle" in each for each in stats.not_checked) == 1


@pytest.mark.parametrize(
    "before",
    [
        [START],
        [" * Running on http://127.0.0.1:5000"],
        ["[2026-03-14 02:00:00 +0000] [1] [INFO] Listening at: http://0.0.0.0:8000 (1)"],
        [START, PROBE],
        [START, 'INFO:     192.0.2.1:0 - "POST /login HTTP/1.1" 200 OK'],
        [START, 'INFO:     192.0.2.1:0 - "POST /v1/score HTTP/1.1" 422 X'],
    ],
)
def test_the_start_of_a_log_may_show_that_bodies_come_first(before, tmp_path):
    assert kept_and_wrong(tmp_path, before + unbroken(1000, clients=1)) == (1000, 0)


def test_the_end_of_a_short_log_shows_that_bodies_come_first(tmp_path):
    assert kept_and_wrong(tmp_path, unbroken(300, clients=1)[1:]) == (299, 0)


def test_a_servers_start_does_not_put_bodies_before_their_answers(tmp_path):
    assert kept_and_wrong(tmp_path, [START, *unbroken(1000, load=1, after=True)]) == (0, 0)


@pytest.mark.parametrize(
    "torn", ["payload: {'n': -1}payload: \n{'n': -2}", "payload:payload: {'n': -1}\n {'n': -2}"]
)
def test_two_threads_that_print_into_one_line_cost_few_other_bodies(torn, tmp_path):
    lines = [line.replace("INFO request body", "payload") for line in served(400, load=0.001)]
    at = next(at for at in range(400, 499) if lines[at].startswith("payload"))
    crash = 'Traceback (most recent call last):\n  File "a.py", line 9, in f\nKeyError: 1'
    lines[at:at] = crash, torn, *['INFO:     192.0.2.1:0 - "POST /v1/score HTTP/1.1" 200 X'] * 2
    kept, wrong = kept_and_wrong(tmp_path, lines)
    assert (kept > 340, wrong) == (True, 0)
