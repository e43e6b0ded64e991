"""What a run without configuration chooses, and what it says of the rest."""

import json
import sys

import pytest
from live.servers import serving
from source.kit import app, check, commit, git, model, project, said, write
from support.cli import driftlint as command

import driftlint

STALE = ["stale-enum vehicle drone"]


@pytest.mark.parametrize(
    "leftover", ["venv/lib", ".venv", "node_modules/x", "tests", "build/lib", "env/site-packages"]
)
def test_environments_tests_and_builds_are_passed_over(tmp_path, leftover):
    project(tmp_path / leftover, app(model="retrained"))
    write(tmp_path, {"venv/pyvenv.cfg": ""})
    assert check(project(tmp_path, app())) == []


def test_an_environment_in_the_apps_own_folder_hides_only_itself(tmp_path):
    project(tmp_path / "server", app(model="retrained"), **{"pyvenv.cfg": ""})
    project(tmp_path / "server" / "Lib", app(zone="str"))
    assert check(tmp_path) == STALE


def test_each_app_is_checked_with_its_own_model(tmp_path):
    for name, served in (("old", "pipeline"), ("new", "retrained")):
        source = app(model=None, setup='model = joblib.load("model.pkl")')
        write(tmp_path / name, {"main.py": source, "model.pkl": model(served)})
    run = command("check", "--format", "json", cwd=tmp_path)
    assert [each["location"]["file"] for each in run.report["findings"]] == ["new/main.py"]


def test_the_report_says_what_was_chosen_and_what_was_not(tmp_path):
    other = 'from flask import Flask\napp = Flask("a")\n@app.get("/")\ndef home(): return ""'
    project(tmp_path, app(), **{"admin.py": other, "unused.joblib": model("retrained")})
    run = command("check", cwd=tmp_path)
    assert (run.code, " ".join(run.out.split())) == (
        0,
        "No errors or warnings. Checked main.py (1 operation, 4 of 4 inputs of pipeline.joblib). "
        "Not checked: traffic, as none was given; admin.py, which loads no model.",
    )


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"train.py": "print(1)"}, "no API was found"),
        ({"main.py": app("return 1", None)}, "main.py: loads no model file"),
        ({"main.py": app() + "def (:"}, "main.py:25: not valid Python"),
    ],
)
def test_a_run_that_checks_nothing_is_refused(tmp_path, files, cause):
    run = command("check", cwd=write(tmp_path, files))
    assert run.code == 2
    assert cause in run.err


@pytest.mark.parametrize("name", ["api/main.py", "api/main.py:app", "api.main:app", ".", "api"])
def test_every_name_of_an_app_gives_the_same_findings(tmp_path, monkeypatch, name):
    project(tmp_path / "api", app(model="retrained"))
    monkeypatch.chdir(tmp_path)
    assert check(name) == STALE


def test_a_wrong_attribute_is_refused_with_the_right_one(tmp_path):
    run = command("check", "main:ap", cwd=project(tmp_path, app()))
    assert run.code == 2
    assert "has no app `ap`" in run.err
    assert "`app`" in run.err


def test_a_folder_is_the_whole_project(tmp_path):
    write(tmp_path, {"driftlint.toml": '[severity]\nstale-enum = "off"'})
    project(tmp_path / "api", app(model="retrained"))
    assert command("check", "api", cwd=tmp_path).code == 1


def test_init_writes_nothing_that_the_next_model_outdates(tmp_path):
    load = 'model = joblib.load("models/{}/model.pkl")'
    files = {"main.py": app(model=None, setup=load.format("v1"))}
    driftlint.init(write(tmp_path, {**files, "models/v1/model.pkl": model("pipeline")}))
    assert check(tmp_path) == []
    files = {"main.py": app(model=None, setup=load.format("v2"))}
    assert check(write(tmp_path, {**files, "models/v2/model.pkl": model("retrained")})) == STALE


def test_init_lists_the_folder_above_a_specs_model_versions(tmp_path):
    spec = json.dumps(driftlint.export(project(tmp_path / "app", app())))
    folder = write(tmp_path / "spec", {"openapi.json": spec, "models/v1/m.pkl": model("pipeline")})
    assert 'models = ["models"]' in driftlint.init(folder)
    assert check(write(folder, {"models/v2/m.pkl": model("retrained")})) != []


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, []),
        ({"note": "str"}, ["stale-spec note"]),
        ({"parcels": "int = Field(le=9)"}, ["stale-spec parcels"]),
        ({"parcels": 'int = Field(description="How many")'}, []),
    ],
)
def test_a_committed_spec_is_compared_with_the_code(tmp_path, change, expected):
    spec = json.dumps(driftlint.export(project(tmp_path, app())), indent=2)
    report = driftlint.check(project(tmp_path, app(**change), **{"openapi.json": spec}))
    assert said(report) == expected
    assert all(each.location.file.endswith("openapi.json") for each in report.findings)


def test_a_baseline_accepts_a_finding_until_it_is_gone(tmp_path):
    project(tmp_path, app(zone="str", setup='other = joblib.load("gone.pkl")'))
    assert command("check", "--write-baseline", cwd=tmp_path).code == 0
    baseline = ["--baseline", "driftlint-baseline.json", "--format", "json"]
    project(tmp_path, "\n\n" + app(zone="str", setup='other = joblib.load("gone.pkl")'))
    assert command("check", *baseline, cwd=tmp_path).findings == set()
    project(tmp_path, app(zone="str", vehicle="str"))
    assert command("check", *baseline, cwd=tmp_path).findings == {
        ("missing-enum", "body", "vehicle")
    }


def test_diff_reads_every_file_of_the_old_app_from_git(tmp_path):
    source = app(setup="from kinds import Vehicle", vehicle="Vehicle")
    kinds = "from typing import Literal\nVehicle = Literal[{}]"
    commit(project(tmp_path, source, **{"kinds.py": kinds.format('"bike", "car", "van"')}))
    assert command("diff", cwd=tmp_path).code == 0
    write(tmp_path, {"kinds.py": kinds.format('"bike", "car"')})
    for arguments in ([], ["main.py"], ["HEAD:main.py", "main:app"]):
        run = command("diff", *arguments, "--format", "json", cwd=tmp_path)
        finding = run.finding("breaking-change")
        assert (finding["field"], finding["values"]) == ("vehicle", ["van"])
        assert finding["location"]["file"] == "kinds.py"


def test_diff_says_that_it_did_not_compare_a_retrained_model(tmp_path):
    commit(write(project(tmp_path, app()), {"own.joblib": "first"}))
    assert "Not checked" not in command("diff", cwd=tmp_path).out
    run = command("diff", cwd=write(tmp_path, {"own.joblib": "second"}))
    assert (run.code, "Not checked: the change to own.joblib" in run.out) == (0, True)


def test_diff_passes_an_app_that_is_new(tmp_path):
    commit(write(tmp_path, {"README": ""}))
    run = command("diff", cwd=project(tmp_path, app()))
    assert run.code == 0
    assert "main.py, which is new since HEAD" in run.out


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_triage_takes_an_app_for_its_spec(tmp_path, jobs):
    body = {"vehicle": "drone", "zone": "centre", "distance_km": 1, "parcels": 1}
    record = {"method": "POST", "path": "/forecast", "status": 422, "request": body}
    logs = {f"logs/{n}.jsonl": f"{json.dumps(record)}\n" * 40_000 for n in range(2)}
    project(tmp_path, app(model="retrained"), **logs)
    run = command(
        "triage", "logs", "--spec", "main.py", "--jobs", jobs, "--format", "json", cwd=tmp_path
    )
    finding = run.finding("stale-enum")
    assert (finding["values"], finding["count"]) == (["drone"], 80_000)
    assert finding["location"]["file"] == "main.py"


SERVED = """
import sys, uvicorn
from typing import Literal
from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()

class Delivery(BaseModel):
    vehicle: Literal["bike", "van"]
    parcels: int

@app.post("/predict")
def predict(delivery: Delivery) -> dict[str, float]:
    return {"minutes": {"bike": 9}[delivery.vehicle]}

if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]))
"""


def test_fuzz_takes_an_app_for_its_spec(tmp_path):
    script = write(tmp_path, {"main.py": SERVED}) / "main.py"
    with serving(sys.executable, script, ready="/openapi.json") as running:
        run = command("fuzz", "main:app", "--url", running.origin, "--format", "json", cwd=tmp_path)
    [finding] = [each for each in run.report["findings"] if each["field"] == "vehicle"]
    assert (finding["location"]["file"], finding["location"]["line"]) == ("main.py", 10)


def services(folder, **models):
    """An app in each folder, all with the same code and their own `model.pkl`."""
    for name, served in models.items():
        files = {"main.py": app(model=None, setup='model = joblib.load("model.pkl")')}
        write(folder / name, files | ({"model.pkl": model(served)} if served else {}))
    return folder


def test_an_app_is_never_checked_with_another_apps_model(tmp_path):
    assert check(services(tmp_path, a="pipeline", b=None)) == ["unguarded-model"]


def test_an_app_that_does_not_parse_fails_beside_one_that_does(tmp_path):
    services(tmp_path, a="pipeline", b="retrained", backup="retrained")
    for name in ("b", "backup"):
        write(tmp_path / name, {"main.py": app() + "def (:"})
    [finding] = driftlint.check(tmp_path).findings
    assert (finding.rule, finding.severity) == ("unguarded-model", "error")
    assert "b/main.py:25: not valid Python" in finding.message


def test_a_baseline_of_one_app_accepts_nothing_in_another(tmp_path):
    command("check", "--write-baseline", cwd=services(tmp_path, a="retrained"))
    services(tmp_path, b="retrained")
    run = command(
        "check", "--baseline", "driftlint-baseline.json", "--format", "json", cwd=tmp_path
    )
    assert [each["location"]["file"] for each in run.report["findings"]] == ["b/main.py"]


def test_a_generated_spec_is_stale_once_its_route_is_renamed(tmp_path):
    spec = json.dumps(driftlint.export(project(tmp_path, app())))
    project(tmp_path, app().replace("/forecast", "/v2/forecast"), **{"openapi.json": spec})
    assert check(tmp_path) == ["stale-spec", "stale-spec"]


def test_diff_follows_an_app_that_moved_and_reports_one_that_is_gone(tmp_path):
    commit(services(tmp_path, a="pipeline", b="pipeline"))
    source = (tmp_path / "a/main.py").read_text()
    (tmp_path / "a/main.py").unlink()
    write(tmp_path, {"a/api/server.py": source})
    assert command("diff", cwd=tmp_path).code == 0
    write(tmp_path, {"a/api/server.py": source.replace(', "van"', "")})
    assert command("diff", "a", "--format", "json", cwd=tmp_path).findings == {
        ("breaking-change", "body", "vehicle"),
        ("unversioned-change", None, None),
    }
    git(tmp_path, "clean", "--force", "-d")
    git(tmp_path, "checkout", ".")
    git(tmp_path, "rm", "-r", "b")
    assert "the app in b/main.py was removed" in command("diff", cwd=tmp_path).out


def test_diff_takes_what_it_cannot_read_for_no_change(tmp_path):
    source = app(setup="from kinds import Vehicle", vehicle="Vehicle")
    commit(project(tmp_path, source, **{"kinds.py": "Vehicle = int"}))
    write(tmp_path, {"kinds.py": "from private import Vehicle"})
    run = command("diff", "--format", "json", cwd=tmp_path)
    assert run.report["findings"] == []
    assert "cannot be worked out" in run.out


def test_options_that_are_used_again_remember_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(project(tmp_path, app()))
    options, given = driftlint.Options(), ["pipeline.joblib"]
    assert check(None, options=options) == check("main.py", *given, options=options) == []
    before = driftlint.inspect(given, options=options).supplement.models
    write(tmp_path, {"pipeline.joblib": model("retrained")})
    assert check(None, options=options) == check("main.py", *given, options=options) == STALE
    assert driftlint.inspect(given, options=options).supplement.models != before
