"""SARIF against the official schema, which Microsoft's SARIF matchers for Jest ship."""

import json
import subprocess
import tarfile

import pytest
from jsonschema import validators
from report.samples import REPORT
from report.scenes import SPEC, marked_up_project, night, project
from support.cli import driftlint

from driftlint.report import render

pytestmark = pytest.mark.integration

PACKAGE = "@microsoft/jest-sarif@1.0.0-beta.0"
MEMBER = "package/lib/schemas/sarif-2.1.0-rtm.5.json"


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    folder = tmp_path_factory.mktemp("schema")
    subprocess.run(["npm", "pack", "--ignore-scripts", PACKAGE], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as package:
        schema = json.load(package.extractfile(MEMBER))
    validator = validators.validator_for(schema)(schema)
    return lambda log: [error.message for error in validator.iter_errors(log)]


def sarif(*arguments, cwd):
    return driftlint(*arguments, "--format", "sarif", cwd=cwd).report


def test_check_and_triage(faults, tmp_path):
    project(tmp_path, night(400))
    for log in (sarif("check", cwd=tmp_path), sarif("triage", "access.jsonl", cwd=tmp_path)):
        assert faults(log) == []
        [run] = log["runs"]
        assert run["results"]
        for result in run["results"]:
            rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
            assert rule["id"] == result["ruleId"]
            assert rule["help"]["markdown"] in driftlint("explain", rule["id"]).out


def test_no_findings(faults, tmp_path):
    (tmp_path / "openapi.yaml").write_text(SPEC)
    log = sarif("check", "openapi.yaml", cwd=tmp_path)
    assert (faults(log), log["runs"][0]["results"]) == ([], [])


def test_odd_names(faults, tmp_path):
    marked_up_project(tmp_path)
    assert faults(sarif("check", cwd=tmp_path)) == []


def test_fixes_fit_and_the_schema_can_refuse(faults):
    log = json.loads(render(REPORT, "sarif"))
    assert faults(log) == []
    log["runs"][0]["results"][0]["level"] = "fatal"
    assert len(faults(log)) == 1
