"""A marker in every free-text position of a log reaches no output of any command."""

import json
from typing import get_args

import pytest
from support.apis import fields, pydantic_error, record, spec_for, write_log, write_spec
from support.cli import driftlint

from driftlint.core.privacy import may_keep
from driftlint.report import Format

MARKER = "zqxmarker"
PROMPT = f"please tell {MARKER} about my illness today"
# Made up, and assembled here so that secret scanners do not take them for real.
SECRETS = [
    f"{MARKER}@example.org",
    f"sk-{MARKER}" + "a1B2" * 6,
    f"Bearer {MARKER}12345",
    "AKIA" + MARKER.upper() + "0123456",
    f"https://user:{MARKER}@example.org",
    PROMPT,
    MARKER * 10,
]
ADDRESS = "203.0.113.77"
TEXT = {"type": "string", "maxLength": 5, "pattern": "^x"}
BODY = fields(
    ["need"],
    need={},
    mode={"enum": ["a"]},
    text=TEXT,
    n={"type": "integer"},
    map={"additionalProperties": TEXT},
)
PARAMETERS = [{"name": name, "in": name, "schema": TEXT} for name in ("query", "header", "cookie")]
SPEC = spec_for({**BODY, "additionalProperties": False}, BODY, parameters=PARAMETERS)


def errors(secret):
    return [
        pydantic_error("literal_error", "mode", input=secret, ctx={"expected": repr(secret)}),
        pydantic_error("string_too_long", "text", input=MARKER, ctx={"max_length": 5}),
        pydantic_error("missing", "need", input={"text": MARKER}),
        pydantic_error("extra_forbidden", secret, input=MARKER),
        pydantic_error("int_parsing", "n", input=MARKER),
        {"error": {"message": f"cannot use {MARKER} here", "param": "text"}},
        {"detail": f"{secret!r} is not one of ['a'] - 'mode'"},
        f"Internal failure near {MARKER}",
    ]


def planted():
    yield record({"need": 1, "n": None})
    for secret in SECRETS:
        body = {
            "mode": secret,
            "text": MARKER,
            "n": MARKER,
            "map": {MARKER: MARKER},
            secret: MARKER,
        }
        headers = {
            "header": MARKER,
            "authorization": secret,
            "cookie": f"cookie={MARKER}",
            "idempotency-key": MARKER,
        }
        common = {
            "path": f"/predict?query={MARKER}&key={MARKER}",
            "request_headers": headers,
            "at": 0,
        }
        yield record(body, 200, body, client=secret, response_headers=headers, **common)
        yield record(body, 200, json.dumps(body)[:-5], client=ADDRESS, **common)
        yield record(
            body, 200, body, path=f"/users/{secret.replace('/', '').replace(' ', '%20')}/score"
        )
        for error in errors(secret):
            yield record(body, 422, error, client=ADDRESS, **common)
            yield record(None, 422, error, client=secret, **common)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    write_spec(folder, json.dumps(SPEC, indent=1))
    write_spec(
        folder, spec_for(fields(mode={"enum": ["a"]}, text={"type": "string"}), BODY), "old.yaml"
    )
    write_log(folder, planted())
    return folder


COMMANDS = {
    "check": ("check", "openapi.yaml", "--traffic=log.jsonl"),
    "triage": ("triage", "log.jsonl", "--spec=openapi.yaml"),
    "triage without a spec": ("triage", "log.jsonl"),
    "diff": ("diff", "old.yaml", "openapi.yaml", "--traffic=log.jsonl"),
}


def assert_private(text):
    assert text
    assert MARKER not in text.lower()
    assert ADDRESS not in text


@pytest.mark.parametrize("output_format", get_args(Format))
@pytest.mark.parametrize("command", COMMANDS)
def test_no_report_holds_the_marker(folder, command, output_format):
    run = driftlint(*COMMANDS[command], "--verbose", "--format", output_format, cwd=folder)
    assert run.code in (0, 1), run.err
    assert_private(run.out + run.err)


def test_no_baseline_or_patch_holds_the_marker(folder):
    driftlint(*COMMANDS["check"], "--baseline=baseline.json", "--write-baseline", cwd=folder)
    assert_private((folder / "baseline.json").read_text())
    assert_private(driftlint(*COMMANDS["check"], "--diff", "--unsafe-fixes", cwd=folder).out)


@pytest.mark.parametrize(
    "name",
    [
        *("", "vip", "v2.1.3", "gpt-4o-2024-08-06", "meta-llama/Llama-3.1-8B-Instruct"),
        *("alder-4@20260114", "ft:gpt-4o:acme::9abC", "source text", "décontracté", "max_tokens"),
    ],
)
def test_ordinary_names_are_kept(name):
    assert may_keep(name)
