"""Hostile sizes neither crash nor hang, under a cap on memory and on processor time."""

import json
import resource
import subprocess

import pytest
from support.apis import fields, pydantic_error, record, spec_for, write_spec
from support.cli import COMMAND, Run

MEMORY_CAP = 1024 * 2**20
CPU_CAP_S = 120
TREE = {"$ref": "#/components/schemas/Tree"}
HEAD = "openapi: 3.1.0\ninfo: {title: a, version: '1'}\npaths: {/a: {get: {}}}\n"
SPEC = spec_for(
    {
        **fields(
            mode={"enum": ["a"]},
            code={"type": "string", "pattern": "^(a+)+$"},
            echo={"type": "string", "pattern": r"^(a+)+\1$"},
            n={"type": "number", "maximum": 10, "multipleOf": 0.1},
            tree=TREE,
            tags={"type": "array", "uniqueItems": True},
        ),
        "additionalProperties": False,
    },
    components={
        "schemas": {"Tree": {"anyOf": [fields(["a"], a=TREE), fields(["b"], a=TREE, b={})]}}
    },
)
GOOD = json.dumps(record({"mode": "good"}))


def capped(folder, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_CAP_S, CPU_CAP_S))

    command = [*COMMAND, *arguments]
    done = subprocess.run(command, cwd=folder, preexec_fn=cap, capture_output=True, check=False)
    assert done.returncode in (0, 1, 2) and b"Traceback" not in done.stderr, done.stderr[-2000:]
    return Run(done.returncode, done.stdout.decode(), done.stderr.decode())


def with_body(text, status=200, error="null"):
    head = '{"method": "POST", "path": "/predict", "timestamp": "2026-02-03T02:00:00Z"'
    return f'{head}, "status": {status}, "request_body": {text}, "response_body": {error}}}'


BODIES = {
    "nesting": lambda: '{"tree": ' + '{"a": ' * 200_000 + "1" + "}" * 200_001,
    "nesting under the limit": lambda: '{"tree": ' + '{"a": ' * 120 + "1" + "}" * 121,
    "nested arrays as an enum value": lambda: '{"mode": ' + "[" * 120 + "]" * 120 + "}",
    "backtracking": lambda: json.dumps({"code": "a" * 5000 + "!", "echo": "a" * 5000 + "!"}),
    "not a number": lambda: '{"n": NaN, "mode": NaN, "tags": [NaN, Infinity]}',
    "infinity": lambda: '{"n": Infinity, "mode": -Infinity}',
    "huge integer": lambda: '{"n": ' + "9" * 4000 + ', "mode": ' + "9" * 4000 + "}",
    "huger integer": lambda: '{"n": ' + "9" * 100_000 + "}",
    "lone surrogates": lambda: r'{"mode": "\ud800", "\udc00": 1, "code": "\ud800"}',
    "a million keys": lambda: json.dumps({f"key_{n}": n for n in range(1_000_000)}),
}


@pytest.mark.parametrize("name", BODIES)
def test_the_good_record_beside_a_hostile_one_is_reported(tmp_path, name):
    write_spec(tmp_path, SPEC)
    body, error = BODIES[name](), json.dumps(pydantic_error("literal_error", "mode"))
    (tmp_path / "log").write_text("\n".join([with_body(body), with_body(body, 422, error), GOOD]))
    run = capped(tmp_path, "check", "openapi.yaml", "--traffic=log", "--format=json")
    assert "good" in run.finding("stale-enum", "mode")["values"]
    assert capped(tmp_path, "triage", "log", "--spec=openapi.yaml").code == 0


def test_a_flood_of_distinct_values_keeps_the_count_and_the_short_names(tmp_path):
    write_spec(tmp_path, spec_for(fields(modes={"type": "array", "items": {"enum": ["a"]}})))
    flood = [json.dumps({"modes": [f"value-{n}-{m}" for m in range(1000)]}) for n in range(1000)]
    lines = [*map(with_body, flood), *(with_body(body, 422) for body in flood[:300])]
    (tmp_path / "log").write_text("\n".join([*lines, with_body('{"modes": ["vip"]}')]))
    finding = capped(tmp_path, "check", "openapi.yaml", "--traffic=log", "--format=json").finding(
        "stale-enum"
    )
    assert (finding["count"], "vip" in finding["values"]) == (1001, True)


def aliases(depth):
    levels = [f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, depth)]
    return "\n".join([HEAD, "x-0: &a0 [1]", *levels])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.yaml", lambda: aliases(12), "aliases expand past the limit"),
        ("a.yaml", lambda: HEAD + "x-deep: " + "[" * 200_000, "nested deeper than the limit"),
        ("a.json", lambda: '{"x": ' + "[" * 200_000, "nested deeper than the limit"),
        (
            "a.json",
            lambda: '{"x": ' + '{"a": ' * 600 + "1" + "}" * 601,
            "nested deeper than the limit",
        ),
        ("a.yaml", lambda: HEAD + "#" * 65 * 2**20, "over the limit of 64 MiB"),
    ],
)
def test_a_spec_past_a_limit_is_refused(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text())
    run = capped(tmp_path, "check", name)
    assert (run.code, cause in run.err) == (2, True), run.err


def reference(name):
    return {"$ref": f"#/components/schemas/{name}"}


@pytest.mark.parametrize(
    "schemas",
    [
        {"A": reference("A")},
        {"A": reference("B"), "B": {"allOf": [reference("A")]}},
        {
            "A": {"oneOf": [reference("A"), reference("B")]},
            "B": {"anyOf": [reference("A"), {"type": "object"}]},
        },
        {"A": {"not": reference("A")}},
        {"A": {"if": reference("A"), "then": reference("A"), "else": reference("A")}},
        {"A": {"if": {}, "then": reference("A"), "dependentSchemas": {"a": reference("A")}}},
        {
            "A": {
                "allOf": [
                    {"anyOf": [{"required": [f"a{n}"]}, {"maxProperties": n}]} for n in range(40)
                ]
            }
        },
        {"A": reference("S0"), **{f"S{n}": fields(a=reference(f"S{n + 1}")) for n in range(3000)}},
        {
            "A": reference("S0"),
            **{f"S{n}": {"allOf": [reference(f"S{n + 1}")]} for n in range(3000)},
        },
    ],
    ids=["self", "allOf", "unions", "not", "if", "then", "product", "long chain", "long allOf"],
)
def test_cycles_and_products_end(tmp_path, schemas):
    body = fields(mode={"enum": ["a"]}, x=reference("A"))
    write_spec(tmp_path, json.dumps(spec_for(body, components={"schemas": schemas})))
    (tmp_path / "log").write_text(with_body('{"mode": "good", "x": {"a": {"a": 1}}}'))
    run = capped(tmp_path, "check", "openapi.yaml", "--traffic=log", "--format=json")
    assert run.finding("stale-enum")["values"] == ["good"]
