"""Which logged values, keys and words a report shows. All names and numbers are invented."""

import pytest
from evidence.failure_kit import CRASH, brief, log_of, triaged
from evidence.kit import check, ok
from support.apis import fields, pydantic_error, record

import driftlint
from driftlint.core.privacy import may_keep, may_keep_number

SEGMENT = {"enum": ["new", "returning"]}


def everything(report):
    return " ".join(driftlint.render(report, each, verbose=True) for each in ("json", "html"))


@pytest.mark.parametrize(
    "text",
    [
        *("900-12-3456", "900 12 3456", "+1 202 555 0143", "(202) 555-0143", "555-0143"),
        *("4111-1111-1111-1111", "DE00 1234 5678", "QQ 12 34 56 C", "X1234567", "tel2025550143"),
        *("Tr4in!ng#77", "k3/Vb9-Qm2_xL7/pZ4-Rt8_wN1", "a1b2-c3d4-e5f6-7a8b-9c0d"),
    ],
)
def test_numbers_and_keys_fail_the_test_of_form(text):
    assert not may_keep(text)


@pytest.mark.parametrize(
    "text",
    [
        *("heron-4-1-20250805", "kite-4.1-2025-04-14", "churn-20240101-123456", "2024-06-01"),
        *("Wren3-235B-A22B-W4A16", "churn-7d9f8b6c5d-x2k4p", "1024x1024", "us-east-1", "C#"),
    ],
)
def test_dated_and_numbered_names_pass_it(text):
    assert may_keep(text)


@pytest.mark.parametrize(
    ("number", "limit", "is_kept"),
    [
        *((5200, 5000, True), (10_000_000, 4096, True), (2**31, 10, True), (999_999, 1, True)),
        *((19870423, 120, False), (2025550143, 5000, False), (4111111111111111, 10**15, False)),
        (1_234_567_890, 10**9, True),
    ],
)
def test_a_number_past_a_bound(number, limit, is_kept):
    assert may_keep_number(number, limit) == is_kept


@pytest.mark.parametrize(
    ("value", "requests", "is_shown"),
    [
        *(("vip", 1, True), ("lapsed_user", 1, True), ("New", 1, True)),
        *(("Alex Sample", 1, False), ("Alex Sample", 2, False), ("Gold Plus", 3, True)),
        *(("1987-04-23", 1, False), ("hunter2", 1, False), ("900-12-3456", 9, False)),
    ],
)
def test_a_value_at_an_enum(value, requests, is_shown):
    log = [each for number in range(requests) for each in ok(value, 4, ref=number)]
    assert (value in everything(check(SEGMENT, log))) == is_shown


@pytest.mark.parametrize(("key", "is_shown"), [("top_k", True), ("AlexSample", False)])
def test_a_key_that_one_request_has(key, is_shown):
    closed = {**fields(x={}, ref={}), "additionalProperties": False}
    assert (key in everything(check(closed, ok(1, **{key: 1})))) == is_shown


def test_the_keys_of_a_map_are_one_field_without_a_spec():
    names = ("Alex Sample", "robin.example")
    errors = (pydantic_error("float_parsing", "ratings", name) for name in names)
    log = [record({"ratings": {n: "x"}}, 422, e) for n, e in zip(names, errors, strict=True)]
    assert brief(log, "field", "count", body=None) == [("ratings.*", 2)]


@pytest.mark.parametrize(
    "message",
    [
        "cannot summarise {note}",
        "cannot summarise {note!r}",
        "no entry for asthma",
        "cannot summarise Alex has asth...",
        "patient ALEX is 47",
        "login failed for password=hunter at 203.0.113.7 by alex@example.org, case 90012345",
    ],
)
@pytest.mark.parametrize("is_logged", [True, False])
def test_a_servers_words_are_shown_without_the_requests(message, is_logged):
    body = {"note": "Alex has asthma", "age": 47}
    log = [record(body if is_logged else None, 500, f"ValueError: {message.format(**body)}")] * 5
    text = everything(report := triaged(log, None))
    [row] = report.supplement.rows
    assert row.error.startswith("ValueError")
    assert (row.error != "ValueError") == (is_logged or message.startswith("no entry for"))
    assert "47" not in row.error
    assert not [w for w in ("alex", "asth", "hunter", "203.0", "90012345") if w in text.lower()]


def test_no_values_hides_keys_paths_clients_and_conditions():
    def server(body, _):
        return (
            (*CRASH, {"client": "acme"}) if body["voice"] == "willow" and "top_p" in body else None
        )

    log = log_of(server)
    extra = pydantic_error("extra_forbidden", "hunter")
    log += [record({"hunter": n}, 422, extra, path="/robin/score") for n in range(4)]
    hidden = ("willow", "acme", "hunter", "robin")
    assert all(word in everything(triaged(log, None)) for word in hidden)
    assert not any(word in everything(triaged(log, None, no_values=True)) for word in hidden)


def error_shown(message, requests=3, **body):
    log = [record({"ref": f"r{n}x", **body}, 500, {"error": message}) for n in range(requests)]
    [(error,)] = brief(log, "error", body=None)
    return error.replace("\N{HORIZONTAL ELLIPSIS}", "...")


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("<400> the most is 250000, in [2, 64]", "... the most is 250000, in [2, 64]"),
        ("bad setting 'pool_size' [no such option]", "bad setting ... (no such option)"),
        ("no tenant `acme_corp` in 4000000000", "no tenant ... in ..."),
        ("no row for 'alex', 'Alex Sample' or 48213", "no row for ... or ..."),
        ("wrong password 'blue_horse' for user 'alex_s'", "wrong password ... for user ..."),
        ("no route to db.example or [alex, robin]", "no route to ... or ..."),
    ],
)
def test_limits_and_shapes_are_shown_and_quoted_text_never_is(message, shown):
    assert error_shown(message) == shown


def test_a_number_is_shown_if_one_request_got_it_without_sending_it():
    log = [record({"n": n}, 500, {"error": f"gave up after 7 tries on {n}"}) for n in (7, 8)]
    assert brief(log, "error", body=None) == [("gave up after 7 tries on \N{HORIZONTAL ELLIPSIS}",)]
