import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftlint.core.exchange import Cut, Event, NoBody, Stream, Text
from driftlint.traffic import decode_body


@pytest.mark.parametrize(
    ("raw", "content_type", "body"),
    [
        *[(raw, None, NoBody.NOT_LOGGED) for raw in (None, "", b"", "-", " \n", "[REDACTED]")],
        ({"a": 1}, None, {"a": 1}),
        (b'\xef\xbb\xbf{"a": "\xc3\xa9"}', "text/plain", {"a": "é"}),
        ("0.93", "application/json", 0.93),
        ("0.93", "text/csv", Text("0.93")),
        ("[ERROR] no such model", None, Text("[ERROR] no such model")),
        ('{"a": 1,}', None, Text('{"a": 1,}')),
        ('{"a": "\\ud800"}', None, {"a": "\ufffd"}),
        ('{"a": 1, "b": [true, 12', None, Cut({"a": 1, "b": [True]})),
        ('{"a": "x, }", "tier": "vi', None, Cut({"a": "x, }"})),
        ('{"a": 1, "b": 2 [TRUNCATED]', None, Cut({"a": 1})),
        ('{"a": [1, 2, ...]}', None, Cut({"a": [1, 2]})),
        ("[" * 200_000 + "]" * 200_000, None, Cut([])),
        ('{"a": 1}\n{"a": 2}\n{"a', None, Stream((Event({"a": 1}), Event({"a": 2})), False)),
        ('{"a": 1}\n', "application/x-ndjson", Stream((Event({"a": 1}),), False)),
        ('{"a": 1}', "text/event-stream", {"a": 1}),
        (
            ': ping\r\n\r\nevent: delta\r\ndata: {"a":\r\ndata: 1}\r\n\r\ndata: [DONE]\r\n\r\n',
            None,
            Stream((Event({"a": 1}, "delta"),), True),
        ),
        ('data: hi\n\ndata: {"a": "b', "text/event-stream", Stream((Event(Text("hi")),), True)),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_body(raw, content_type, body):
    assert decode_body(raw, content_type) == body


def test_numbers_that_strict_parsers_refuse():
    nan, large, huge = decode_body(f"[NaN, {10**30}, {'9' * 100_000}]", None)
    assert math.isnan(nan)
    assert (large, huge) == (10**30, math.inf)


def is_start_of(start, whole):
    if type(start) is dict:
        return all(is_start_of(value, whole[key]) for key, value in start.items())
    if type(start) is list:
        return all(map(is_start_of, start, whole))
    return start == whole


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('a"\\,]}.é'),
    lambda inner: st.lists(inner) | st.dictionaries(st.text('k"{'), inner),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(VALUES, st.sampled_from([None, 1]))
def test_a_cut_anywhere_invents_no_value(value, indent):
    text = json.dumps({"a": value}, indent=indent)
    for end in range(1, len(text)):
        body = decode_body(text[:end], None)
        assert type(body) is Cut
        assert is_start_of(body.start, {"a": value})
