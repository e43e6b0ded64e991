"""Models saved by the real libraries, read by us and compared with what each library says."""

import json
import os
import subprocess

import pytest
from support.cli import FIXTURES
from support.environments import environment

from driftlint.models import read_models

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("saved")


@pytest.fixture(scope="module")
def said(folder):
    command = [environment("models") / "python", FIXTURES / "models" / "regenerate.py", folder]
    quiet = {**os.environ, "MLFLOW_DISABLE_TELEMETRY": "true", "ORT_DISABLE_TELEMETRY": "1"}
    return json.loads(subprocess.check_output(command, cwd=folder, env=quiet))


def read(path):
    [model] = read_models([str(path)])
    return model


def categories(model):
    return {v.name: list(v.categories.values) for v in model.inputs if v.categories}


@pytest.mark.parametrize(
    "name", ["pipeline", "grouped", "array", "network", "unnamed", "converted"]
)
def test_onnx_converters(folder, said, name):
    model, truth = read(folder / f"{name}.onnx"), said[name]
    assert {tensor.name: list(tensor.shape) for tensor in model.inputs} == truth["inputs"]
    assert [tensor.name for tensor in model.outputs] == truth["outputs"]
    assert [list(labels.classes.values) for labels in model.labels] == [truth["labels"]]
    assert categories(model) == truth.get("categories", {})
    columns = [list(column.categories.values) for column in model.inputs[0].columns]
    assert columns == truth.get("columns", [])


def test_lightgbm(folder, said):
    model, truth = read(folder / "lightgbm.txt"), said["boosters"]
    assert [column.name for column in model.inputs] == truth["lightgbm"]
    assert categories(model) == truth["categories"]
    assert len(model.labels[0].classes.values) == truth["classes"]


def test_xgboost(folder, said):
    model, truth = read(folder / "xgboost.json"), said["boosters"]
    assert [column.name for column in model.inputs] == truth["xgboost"]
    intact = {name: v for name, v in truth["categories"].items() if str(v).isascii()}
    assert categories(model) == intact != truth["categories"]
    assert len(model.labels[0].classes.values) == truth["classes"]


def test_mlflow(folder, said):
    model, truth = read(folder / "orders"), said["signature"]
    assert [column.name for column in model.inputs] == truth["inputs"]
    assert [column.name for column in model.inputs if column.is_required] == truth["required"]
    assert {param.name: param.default for param in model.params} == truth["defaults"]
    assert [size or -1 for size in model.outputs[0].shape] == truth["output"]


def test_tfdv(folder, said):
    assert categories(read(folder / "schema.pbtxt"))["city"] == said["tfdv"]["cities"]


def test_torchserve(folder, said):
    assert list(read(folder / "birds.mar").labels[0].classes.values) == said["archive"]["labels"]
