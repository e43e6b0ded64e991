import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.apis import check, fields, record, spec_for, write_log, write_spec
from support.cli import COMMAND, FIXTURES, driftlint

import driftlint as package

SPEC = spec_for(fields(mode={"enum": ["a"]}, top_k={"maximum": 1}))
DRIFTED = [record({"mode": "b", "top_k": 2}, at=0)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "openapi.yaml: is empty"),
        ('{"status": 200}\n{"status": 200}\n', "not a spec, but a log"),
        ("<!DOCTYPE html>\n<title>Swagger UI</title>", "not a spec, but an HTML page"),
        ("name: a\n", "has no `openapi` or `swagger` key"),
        ("openapi: 4.0.0\n", "version 4.0.0 is not understood"),
        ("openapi: 3.1.0\npaths: {}\n", "has no operations"),
        ("openapi: 3.1.0\npaths:\n\t/a: {}\n", "openapi.yaml:3: not valid YAML"),
        ("openapi: 3.1.0\npaths: &p {/a: *p}\n", "openapi.yaml:2: the alias *p"),
    ],
)
def test_an_unusable_spec_exits_2_with_the_cause(tmp_path, text, cause):
    run = check(tmp_path, text)
    assert (run.code, run.out) == (2, "")
    assert cause in run.err


@pytest.mark.parametrize(
    ("log", "options", "cause"),
    [
        ([], (), "log.jsonl"),
        (
            [record(path="/cart/items")],
            (),
            "The log has POST /cart/items; the spec has POST /predict",
        ),
        ([record({}, 401)], (), "so nothing was checked"),
        (DRIFTED, ("--since", "2027-01-01"), "no record lies between"),
        (DRIFTED, ("--since", "yesterday"), "Give a time such as"),
        (DRIFTED, ("--select", "stale-enums"), "Did you mean `stale-enum`?"),
        (DRIFTED, ("--operation", "POST /predicts"), "Did you mean `POST /predict`?"),
        (DRIFTED, ("--model", "absent.onnx"), "absent.onnx"),
    ],
)
def test_a_run_that_checked_nothing_does_not_pass(tmp_path, log, options, cause):
    run = check(tmp_path, SPEC, log, *options)
    assert (run.code, run.out) == (2, "")
    assert cause in run.err


def test_a_torn_line_is_skipped_and_counted(tmp_path):
    write_spec(tmp_path, SPEC)
    log = json.dumps(DRIFTED[0]) + '\n{"method": "POST", "pa'
    run = driftlint(
        "check", "openapi.yaml", "--traffic=-", "--format=json", cwd=tmp_path, stdin=log.encode()
    )
    coverage = run.report["coverage"]
    assert (coverage["records"], sum(coverage["skipped"].values()), run.code) == (1, 1, 1)


@pytest.mark.parametrize(
    ("options", "code", "rules"),
    [
        ((), 1, {"stale-enum", "tight-bound"}),
        (("--fail-on", "never"), 0, {"stale-enum", "tight-bound"}),
        (("--ignore", "stale-enum"), 0, {"tight-bound"}),
        (("--select", "tight-bound,dead-enum", "--fail-on", "warning"), 1, {"tight-bound"}),
    ],
)
def test_selection_and_exit_status(tmp_path, options, code, rules):
    run = check(tmp_path, SPEC, DRIFTED, *options)
    assert (run.code, {rule for rule, _, _ in run.findings}) == (code, rules)


def test_no_values_keeps_the_findings_and_withholds_the_values(tmp_path):
    log = [record({"mode": "unusual", "top_k": 777})]
    run = check(tmp_path, SPEC, log, "--no-values")
    assert run.findings == check(tmp_path, SPEC, log).findings
    assert "unusual" not in run.out
    assert "777" not in run.out


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spec_saved_on_windows_gives_the_same_report(tmp_path, encoding):
    clean = check(tmp_path, SPEC, DRIFTED, output="text")
    text = yaml.safe_dump(SPEC, sort_keys=False).replace("\n", "\r\n")
    (tmp_path / "openapi.yaml").write_bytes(text.encode(encoding))
    assert driftlint("check", "openapi.yaml", "--traffic", "log.jsonl", cwd=tmp_path) == clean


def test_many_findings_fold_to_a_screen_of_80_columns(tmp_path):
    body = fields(**{f"field_{n}": {"type": "integer", "default": "x"} for n in range(200)})
    lines = check(tmp_path, spec_for(body), output="text").out.splitlines()
    assert len(lines) < 25
    assert max(map(len, lines)) <= 80
    assert "also: 196 more places with invalid-default (see --verbose)" in lines
    verbose = check(tmp_path, spec_for(body), None, "--verbose", output="text").out
    assert verbose.count("warning[invalid-default]") == 200


def test_a_spec_on_one_line_shows_only_the_clause_and_its_surroundings(tmp_path):
    lines = check(
        tmp_path, json.dumps(SPEC), DRIFTED, "--select=stale-enum", output="text"
    ).out.splitlines()
    excerpt, carets = lines[3:5]
    assert excerpt[carets.index("^") : carets.rindex("^") + 1] == '["a"]'
    assert len(excerpt) <= 80


def test_colour_adds_nothing_to_the_text(tmp_path):
    plain = check(tmp_path, SPEC, DRIFTED, output="text").out
    ours, theirs = pty.openpty()
    environment = {"TERM": "xterm", "PATH": os.environ["PATH"]}
    arguments = [*COMMAND, "check", "openapi.yaml", "--traffic", "log.jsonl"]
    subprocess.run(arguments, cwd=tmp_path, stdout=theirs, env=environment, check=False)
    coloured = os.read(ours, 65536).decode()
    from rich.text import Text

    assert "\x1b[1;31merror[stale-enum]" in coloured
    assert Text.from_ansi(coloured.replace("\r\n", "\n")).plain.strip() == plain.strip()


def test_the_same_input_gives_the_same_bytes():
    arguments = ["check", "--config", FIXTURES / "demo/driftlint.toml", "--verbose"]
    runs = {driftlint(*arguments, env={**os.environ, "PYTHONHASHSEED": seed}) for seed in "123"}
    assert [run.code for run in runs] == [1]


def test_checking_a_model_imports_no_framework():
    script = (
        "import sys, driftlint; driftlint.check(options=driftlint.Options(sys.argv[1]));"
        "print(*{'onnx', 'onnxruntime', 'numpy', 'hypothesis', 'jsonschema'} & set(sys.modules))"
    )
    arguments = [sys.executable, "-c", script, FIXTURES / "demo/driftlint.toml"]
    assert subprocess.run(arguments, capture_output=True, check=True).stdout == b"\n"


def test_python_callers_get_the_same_report(tmp_path, monkeypatch):
    write_spec(tmp_path, SPEC)
    write_log(tmp_path, DRIFTED)
    monkeypatch.chdir(tmp_path)
    report = package.check("openapi.yaml", traffic=["log.jsonl"])
    assert report.fails()
    assert package.render(report) == check(tmp_path, SPEC, DRIFTED, output="text").out
    with pytest.raises(package.UnusableInput):
        package.check("absent.yaml")


@pytest.mark.parametrize("kind", [str, Path])
def test_python_callers_may_give_one_path_for_a_list(tmp_path, monkeypatch, kind):
    write_spec(tmp_path, SPEC)
    write_log(tmp_path, DRIFTED)
    monkeypatch.chdir(tmp_path)
    for run in (
        lambda logs: package.triage(logs),
        lambda logs: package.triage(logs, "openapi.yaml"),
        lambda logs: package.check("openapi.yaml", traffic=logs),
        lambda logs: package.diff("openapi.yaml", "openapi.yaml", logs),
    ):
        assert package.render(run(kind("log.jsonl"))) == package.render(run(["log.jsonl"]))


def test_explain_shows_a_page_or_the_list():
    assert "stale-enum" in driftlint("explain").out
    assert "## Example" in driftlint("explain", "dead-enum").out
    assert "Did you mean `dead-enum`?" in driftlint("explain", "dead").err


@pytest.mark.parametrize(
    ("mode", "status", "remarks"), [("a", 422, 1), ("a", 200, 0), ("b", 422, 0)]
)
def test_a_pass_says_that_requests_failed(tmp_path, mode, status, remarks):
    log = [record({"mode": mode})] * 9 + [record({"top_k": 2 if status == 422 else 1}, status)] * 2
    said = check(tmp_path, SPEC, log).report["remarks"]
    assert said == ["2 logged requests failed. `driftlint triage` looks for the cause."] * remarks
