"""A masked value was sent, and nothing else is known of it."""

from urllib.parse import quote

import pytest
from support.apis import check, fields, record, spec_for

from driftlint.core.values import MASKED

KEY = {"type": "string", "pattern": "^k-", "maxLength": 8}
TIER = {"enum": ["gold"]}


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (KEY, MASKED),
        (KEY, f"see {MASKED}"),
        ({"enum": ["a", "b"]}, MASKED),
        ({"type": "string", "format": "uuid", "minLength": 36}, MASKED),
        ({"anyOf": [KEY, {"const": "none"}]}, MASKED),
        ({"type": "array", "items": KEY, "uniqueItems": True, "contains": KEY}, [MASKED, MASKED]),
        ({"oneOf": [fields(["a"], a=KEY), fields(["a"], a={"type": "integer"})]}, {"a": MASKED}),
        ({"oneOf": [fields(a={"const": "x"}), fields(a={"const": "y"})]}, {"a": MASKED}),
        ({"if": fields(a=KEY), "else": {"required": ["b"]}}, {"a": MASKED}),
    ],
)
def test_only_the_field_beside_a_masked_one_has_a_fault(tmp_path, schema, value):
    body = fields(["secret"], secret=schema, tier=TIER)
    log = [
        record({"secret": value, "tier": "vip"}, 200, {"secret": value}, at=n) for n in range(30)
    ]
    run = check(tmp_path, spec_for(body, body), log)
    assert run.findings == {("stale-enum", "body", "tier")}
    assert MASKED not in run.out


def test_masked_parameters_are_present_and_valid(tmp_path):
    pair = {"type": "array", "minItems": 2, "items": {"type": "integer"}}
    parameters = [
        {"name": name, "in": part, "required": True, "schema": schema}
        for name, part, schema in [
            *(("key", "query", KEY), ("keys", "query", pair), ("sid", "cookie", KEY)),
            *(("x-count", "header", {"type": "integer"}), ("x-tier", "header", TIER)),
        ]
    ]
    path = f"/predict?key={quote(MASKED)}&keys={quote(MASKED)}"
    headers = {"x-count": MASKED, "cookie": MASKED, "x-tier": "vip"}
    log = [record({}, path=path, request_headers=headers, at=n) for n in range(30)]
    run = check(tmp_path, spec_for(fields(), parameters=parameters), log)
    assert run.findings == {("stale-enum", "header", "x-tier")}
