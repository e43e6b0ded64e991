"""What the middleware masked is never sent as data."""

from urllib.parse import quote, unquote

import pytest
from live.mock import TEXT, mock, post, write_log, write_spec

from driftlint import fuzz, replay
from driftlint.core.values import MASKED

MASKED_RECORDS = [
    {"request_body": {"text": "optional", "api_key": MASKED}, "response_body": {"echo": MASKED}},
    {"request_body": {"text": f"my key is {MASKED}"}},
    {"request_body": {"text": "token", "token": MASKED}},
    {"request_body": {"text": "query"}, "path": f"/predict?source={quote(MASKED)}"},
    {"request_body": {"text": "header"}, "request_headers": {"x-shop": MASKED, "accept": MASKED}},
]


def spec(folder, required, needs_header):
    operation = post({"text": TEXT, "api_key": TEXT, "token": TEXT}, required)
    operation["post"]["parameters"] = [
        {"name": "source", "in": "query", "schema": TEXT},
        {"name": "x-shop", "in": "header", "schema": TEXT, "required": needs_header},
    ]
    return write_spec(folder, {"/predict": operation})


@pytest.mark.parametrize(
    ("required", "needs_header", "sent"),
    [
        (["text"], False, ["optional", "header"]),
        (["text"], True, ["optional"]),
        (["text", "api_key"], False, ["header"]),
    ],
)
def test_replay_sends_only_what_does_without_it(tmp_path, required, needs_header, sent):
    log = write_log(tmp_path, *MASKED_RECORDS)
    with mock(lambda call: {"echo": "none"}) as server:
        report = replay([log], server.url, spec=spec(tmp_path, required, needs_header))
    assert [call.body for call in server.calls] == [{"text": text} for text in sent]
    assert MASKED not in unquote(repr(server.calls))
    assert "prediction-changed" not in {each.rule for each in report.findings}


def test_fuzz_takes_no_masked_value_from_a_log(tmp_path):
    log = write_log(tmp_path, *MASKED_RECORDS[1:])
    with mock(lambda call: {} if call.body == {"text": "query"} else (422, {})) as server:
        fuzz(spec(tmp_path, ["text"], False), server.url, traffic=[log])
    assert b'"query"' in b"".join(call.content for call in server.calls)
    assert "masked by" not in unquote(repr(server.calls))
