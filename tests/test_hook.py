"""The hooks through real pre-commit, which installs driftlint from a git URL."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from onnx import TensorProto, helper
from support.apis import fields, spec_for, write_spec
from support.cli import FIXTURES, ROOT

BIN = Path(sys.executable).parent
PACKAGED = ["src", "rules", "pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"]


def run(folder, *command):
    names = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL")
    environment = {
        **os.environ,
        **dict.fromkeys(names, "test"),
        "PRE_COMMIT_HOME": str(folder.parent / "cache"),
    }
    return subprocess.run(
        command,
        cwd=folder,
        env=environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )


def commit(folder):
    run(folder, "git", "add", "--all")
    return run(folder, "git", "commit", "--message", "Change")


def save_model(folder, segments):
    node = helper.make_node(
        "OneHotEncoder", ["segment"], ["hot"], domain="ai.onnx.ml", cats_strings=segments
    )
    segment = helper.make_tensor_value_info("segment", TensorProto.STRING, [None, 1])
    hot = helper.make_tensor_value_info("hot", TensorProto.FLOAT, None)
    onnx.save(
        helper.make_model(helper.make_graph([node], "g", [segment], [hot])), folder / "model.onnx"
    )


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hook") / "driftlint"
    folder.mkdir()
    for name in PACKAGED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    run(folder, "git", "init")
    commit(folder)
    return folder


def hooked(origin, name):
    """A new repository with both hooks."""
    (project := origin.parent / name).mkdir()
    revision = run(origin, "git", "rev-parse", "HEAD").stdout.strip()
    hooks = "[{id: driftlint}, {id: driftlint-diff}]"
    config = f"repos: [{{repo: '{origin.as_uri()}', rev: '{revision}', hooks: {hooks}}}]"
    (project / ".pre-commit-config.yaml").write_text(config)
    run(project, "git", "init")
    run(project, BIN / "pre-commit", "install")
    return project


def test_without_configuration_the_hook_stops_a_commit_that_only_replaces_the_pickle(origin):
    project, models = hooked(origin, "delivery"), FIXTURES / "projects" / "models"
    shutil.copytree(FIXTURES / "delivery", project, dirs_exist_ok=True)
    schemas, served = project / "app" / "schemas.py", project / "models" / "eta.joblib"
    schemas.write_text(
        schemas.read_text().replace("zone: str", 'zone: Literal["centre", "suburb"]')
    )
    shutil.copy(models / "pipeline.joblib", served)
    first = commit(project)
    assert first.returncode == 0, first.stdout

    shutil.copy(models / "retrained.joblib", served)
    stopped = commit(project)
    assert stopped.returncode == 1
    assert 'error[stale-enum]: `vehicle` lacks "drone"' in stopped.stdout
    assert "--> app/schemas.py:7:14" in stopped.stdout

    assert run(project, BIN / "driftlint", "check", "--fix").returncode == 0
    assert commit(project).returncode == 0


def test_the_hooks_stop_a_retrained_model_and_a_breaking_edit(origin):
    project = hooked(origin, "service")
    (project / "driftlint.toml").write_text(
        '[[api]]\nspec = "openapi.yaml"\nmodels = ["model.onnx"]\n'
    )

    def write_contract(segments, **more):
        write_spec(
            project, spec_for(fields(["segment", *more], segment={"enum": segments}, **more))
        )

    write_contract(["new", "active"])
    save_model(project, ["active", "new"])
    first = commit(project)
    assert first.returncode == 0, first.stdout

    save_model(project, ["active", "new", "vip"])
    stopped = commit(project)
    assert stopped.returncode == 1
    assert 'error[stale-enum]: `segment` lacks "vip", which the model declares' in stopped.stdout

    write_contract(["new", "active", "vip"])
    assert commit(project).returncode == 0

    write_contract(["new", "active", "vip"], tenant={"type": "string"})
    stopped = commit(project)
    assert stopped.returncode == 1
    assert "error[breaking-change]" in stopped.stdout


def test_a_built_wheel_works_outside_the_checkout(origin):
    work = origin.parent
    built = run(origin, sys.executable, "-m", "build", "--no-isolation", "--outdir", work / "dist")
    assert built.returncode == 0, built.stdout
    [wheel] = (work / "dist").glob("*.whl")
    run(work, BIN / "uv", "venv", "--python", sys.executable, "env")
    installed = run(work, BIN / "uv", "pip", "install", "--python", "env", wheel)
    assert installed.returncode == 0, installed.stdout
    command, demo = work / "env/bin/driftlint", ROOT / "fixtures/demo/driftlint.toml"
    assert "## Example" in run(work, command, "explain", "stale-enum").stdout
    assert "error[stale-enum]" in run(work, command, "check", "--config", demo).stdout
