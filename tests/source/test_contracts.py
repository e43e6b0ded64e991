"""The contract that is read from FastAPI code, held against the one that FastAPI writes."""

import json
import subprocess
import sys

import pytest
from openapi_spec_validator import validate
from source.kit import app, check, project, write
from support.cli import FIXTURES
from support.cli import driftlint as command
from support.environments import environment
from support.openapi_meaning import UNKNOWN, Comparison

import driftlint

APPS = FIXTURES / "projects" / "apps"


def own_document(python, folder):
    code = "import json, main; print(json.dumps(main.app.openapi()))"
    return json.loads(subprocess.check_output([python, "-B", "-c", code], cwd=folder))


def exported(folder):
    run = command("export", folder)
    assert run.code == 0, run.err
    return json.loads(run.out)


@pytest.mark.parametrize(
    "name", ["pydantic2", pytest.param("pydantic1", marks=pytest.mark.integration)]
)
def test_the_export_agrees_with_fastapi(name):
    python = sys.executable if name == "pydantic2" else environment(name) / "python"
    ours = exported(APPS / name)
    comparison = Comparison(own_document(python, APPS / name), ours)
    assert (comparison.differences, comparison.unknowns) == ([], [])
    validate(ours)


def test_fastapis_own_document_is_not_stale(tmp_path):
    document = own_document(sys.executable, APPS / "pydantic2")
    sources = {str(p.relative_to(APPS / "pydantic2")): p for p in APPS.glob("pydantic2/**/*.py")}
    configuration = '[[api]]\nspec = "openapi.json"'
    files = {**sources, "openapi.json": json.dumps(document), "driftlint.toml": configuration}
    assert check(write(tmp_path, files)) == []
    assert command("diff", "openapi.json", "main.py", cwd=tmp_path).code == 0
    document["components"]["schemas"]["Vehicle"]["enum"].remove("van")
    stale = check(write(tmp_path, {"openapi.json": json.dumps(document)}))
    assert stale == [f"stale-spec {at}vehicle" for at in ("then.", "trips[].", "")]


def test_the_same_code_gives_the_same_bytes():
    runs = [command("export", APPS / "pydantic2", env={"PYTHONHASHSEED": each}) for each in "12"]
    assert runs[0].out == runs[1].out != ""


@pytest.mark.parametrize(
    "annotation",
    [
        "fleet.Vehicle",
        "Literal[tuple(fleet.VEHICLES)]",
        "Annotated[str, fleet.Known()]",
        "int = Field(le=fleet.MOST)",
    ],
)
def test_what_is_not_known_says_so_and_constrains_nothing(tmp_path, annotation):
    folder = project(tmp_path, app(setup="import fleet", vehicle=annotation))
    schema = driftlint.export(folder)["components"]["schemas"]["Delivery"]["properties"]["vehicle"]
    assert schema.keys() - {"type"} == {UNKNOWN}
    assert "cannot be worked out" in " ".join(driftlint.check(folder).coverage.not_checked)


def test_the_sample_project_shows_its_two_faults():
    assert check(FIXTURES / "delivery") == [
        "missing-enum zone",
        "stale-enum vehicle drone",
    ]
