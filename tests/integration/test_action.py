"""The GitHub Action: linted through the workflows that use it, and its scripts run here."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass

import pytest
import yaml
from report.scenes import SPEC, exchange, night, project
from support.cli import ROOT

pytestmark = pytest.mark.integration

ACTION = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))
SCRIPTS = {step["id"]: step for step in ACTION["runs"]["steps"] if "run" in step}
BASH = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c"]  # as for `shell: bash`


@dataclass(frozen=True)
class Step:
    code: int
    log: str
    outputs: dict
    summary: str


def run_step(name, temporary, workspace, inputs):
    given = {key: each["default"] for key, each in ACTION["inputs"].items()} | inputs
    context = {f"inputs.{key}": value for key, value in given.items()}
    context["steps.python.outputs.python-path"] = sys.executable

    def evaluated(text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: context[found[1]], text)

    step, outputs, summary = SCRIPTS[name], temporary / "outputs", temporary / "summary"
    outputs.write_text("")
    summary.write_text("")
    runner = {
        "RUNNER_TEMP": temporary,
        "GITHUB_ACTION_PATH": ROOT,
        "GITHUB_OUTPUT": outputs,
        "GITHUB_STEP_SUMMARY": summary,
    }
    done = subprocess.run(
        [*BASH, step["run"]],
        cwd=workspace / evaluated(step.get("working-directory", ".")),
        env=os.environ | runner | {key: evaluated(text) for key, text in step["env"].items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    written = dict(line.split("=", 1) for line in outputs.read_text().splitlines())
    return Step(done.returncode, done.stdout, written, summary.read_text())


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    temporary, workspace = tmp_path_factory.mktemp("runner temp"), tmp_path_factory.mktemp("work")
    for module in ("pip.py", "venv.py"):
        (workspace / module).write_text("raise SystemExit('the checkout was imported')")
    step = run_step("install", temporary, workspace, {})
    assert step.code == 0, step.log
    return temporary


@pytest.fixture
def action(installed, tmp_path):
    (tmp_path / ".git").mkdir()
    return lambda inputs: run_step("run", installed, tmp_path, inputs)


def actionlint(folder, workflows):
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    shutil.copy(ROOT / "action.yml", folder)
    (folder / ".github/workflows").mkdir(parents=True)
    for number, text in enumerate(workflows):
        (folder / f".github/workflows/{number}.yml").write_text(text)
    return subprocess.run(["actionlint"], cwd=folder, capture_output=True, text=True, check=False)


def workflow(steps):
    return yaml.safe_dump(
        {"on": "push", "jobs": {"a": {"runs-on": "ubuntu-latest", "steps": steps}}}
    )


def test_the_documented_workflows_pass_actionlint(tmp_path):
    page = (ROOT / "docs/ci.md").read_text("utf-8")
    blocks = [each for each in re.findall(r"(?s)```yaml\n(.*?)```", page) if "uses: " in each]
    local = [re.sub(r"OWNER/driftlint@\w+", "./", each) for each in blocks]
    assert len(local) >= 2
    assert all("uses: ./" in each for each in local)
    done = actionlint(tmp_path, local)
    assert (done.returncode, done.stdout) == (0, "")


def test_actionlint_reads_the_action(tmp_path):
    done = actionlint(tmp_path, [workflow([{"uses": "./", "with": {"sarif": "a"}}])])
    assert 'input "sarif" is not defined in action "driftlint"' in done.stdout


def test_the_steps_pass_actionlint_and_shellcheck(tmp_path):
    """actionlint does not look into a composite action's steps, so they go into a workflow."""
    assert shutil.which("shellcheck"), "actionlint needs shellcheck on PATH to check scripts"
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    called = yaml.safe_load(workflow(ACTION["runs"]["steps"]))
    called["on"] = {"workflow_call": {"inputs": inputs}}
    done = actionlint(tmp_path, [yaml.safe_dump(called)])
    assert (done.returncode, done.stdout) == (0, "")
    assert not [name for name, step in SCRIPTS.items() if "${{" in step["run"]]


def test_findings_fail_the_step_and_are_reported_three_ways(action, tmp_path):
    project(tmp_path / "my api", night(400))
    step = action({"working-directory": "my api", "sarif-file": "out/drift.sarif"})
    sarif = tmp_path / "my api/out/drift.sarif"
    assert (step.code, step.outputs) == (1, {"exit-code": "1", "sarif-file": str(sarif)})
    assert "::error file=my api/openapi.yaml,line=13," in step.log
    assert "### Error (stale-enum): `model_version` lacks" in step.summary
    results = json.loads(sarif.read_text())["runs"][0]["results"]
    assert "stale-enum" in [result["ruleId"] for result in results]


def test_the_threshold_comes_from_the_input_or_else_the_configuration(action, tmp_path):
    config = project(tmp_path, [exchange(0, text="a")]) / "driftlint.toml"
    assert action({"fail-on": "never"}).code == 0
    config.write_text(f'fail-on = "never"\n{config.read_text()}')
    step = action({"summary": "false"})
    assert (step.code, step.outputs, step.summary) == (0, {"exit-code": "0"}, "")
    assert action({"fail-on": "error"}).code == 1


def test_a_diff_against_a_branch(action, tmp_path):
    spec = project(tmp_path, [exchange(0, text="a")]) / "openapi.yaml"
    git = ["git", "-C", tmp_path, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run([*git, *arguments], check=True)
    spec.write_text(SPEC.replace("[v1, v2]", "[v2]"))
    step = action({"command": "diff", "args": "--against=main"})
    assert step.code == 1, step.log
    assert "::error file=openapi.yaml,line=13," in step.log
    assert "### Breaking changes" in step.summary


def test_arguments_are_never_read_as_shell(action, tmp_path):
    name = "a $(touch made) `touch made`; 'b' \"c\" *.yaml"
    (tmp_path / name).write_text(SPEC)
    step = action({"args": f"  {name} \r\n\n--verbose\n"})
    assert step.code == 0, step.log
    assert "Checked 1 operation" in step.summary
    assert {path.name for path in tmp_path.iterdir()} == {name, ".git"}


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"args": "100%.yaml", "sarif-file": "a.sarif"}, "100%25.yaml: No such file"),
        ({"args": "absent.yaml", "summary": "false", "fail-on": "never"}, "absent.yaml: No such"),
        ({"fail-on": "x\n::warning::y"}, "Invalid value"),
        ({"command": "fuzz"}, "command must be check or diff"),
        ({"summary": "yes"}, "summary must be true or false"),
        ({"args": "--fix"}, "args cannot have --fix"),
        ({"sarif-file": "a\nexit-code=0"}, "sarif-file must be one line"),
    ],
)
def test_unusable_input_is_one_annotation_and_never_a_pass(action, tmp_path, inputs, words):
    project(tmp_path, [exchange(0, text="a")])
    step = action(inputs)
    assert (step.code, step.outputs) == (2, {"exit-code": "2"})
    [line] = step.log.splitlines()
    assert line.startswith("::error title=driftlint::")
    assert words in line
