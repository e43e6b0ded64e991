"""How a classifier's labels reach a response, for ONNX files that skl2onnx saved."""

from textwrap import dedent, indent

import pytest
from source.kit import DUMPED, app, project, said, write
from support.cli import FIXTURES

import driftlint

FEED = """{
        "plan": np.array([[c.plan]]), "city": np.array([["Bern"]]), "channel": np.array([["app"]]),
    }"""
UNCOMPARED = "`risk` of the response against the labels of"


def checked(folder, handler, listed='"low", "high"', model="grouped"):
    source = f"""\
from typing import Literal
import numpy as np, onnxruntime as ort
from fastapi import FastAPI
from pydantic import BaseModel

app, session = FastAPI(), ort.InferenceSession("risk.onnx")

class Customer(BaseModel):
    plan: Literal["basic", "pro", "team"]

class Answer(BaseModel):
    risk: Literal[{listed}]

@app.post("/risk")
def risk(c: Customer) -> Answer:
    feed = {FEED}
{indent(dedent(handler), "    ")}
"""
    write(folder, {"main.py": source, "risk.onnx": FIXTURES / "models" / f"{model}.onnx"})
    report = driftlint.check(folder)
    return said(report), UNCOMPARED in " ".join(report.coverage.not_checked)


PASSED_ON = [
    "label, high, low, medium = session.run(None, feed)\nreturn Answer(risk=label[0])",
    "label, *scores = session.run(None, feed)\nreturn {'risk': str(label[0])}",
    "outputs = session.run(None, feed)\nreturn {'risk': outputs[0][0]}",
    "return {'risk': session.run([], feed)[0].tolist()[0]}",
    "return {'risk': session.run(['output_label'], feed)[0][0]}",
    "_, label = session.run(['slow', 'output_label'], feed)\nreturn {'risk': f'{label[0]}'}",
    """
    name = session.get_outputs()[0].name
    [labels] = session.run(output_names=[name], input_feed=feed)
    return {"risk": labels.item()}
    """,
]
LABEL = "label = session.run(None, feed)[0][0]\n"


@pytest.mark.parametrize("handler", PASSED_ON)
def test_a_returned_label_is_compared_with_the_enum(tmp_path, handler):
    assert checked(tmp_path, handler) == (["stale-enum risk medium"], False)
    assert checked(tmp_path, handler, '"low", "medium", "high"') == ([], False)


def test_the_label_is_found_beside_a_map_of_scores(tmp_path):
    handler = """
    feed |= {name: np.array([[1]]) for name in ("tier", "spend_30d", "age")}
    label, scores = session.run(None, feed)
    return {"risk": label[0]}
    """
    assert checked(tmp_path, handler, model="pipeline") == (["stale-enum risk medium"], False)


@pytest.mark.parametrize(
    "handler",
    [
        "return {'risk': {'medium': 'high'}.get(label, label)}",
        "return {'risk': 'high' if label == 'medium' else label}",
        "match label:\n    case 'medium':\n        label = 'high'\nreturn {'risk': label}",
    ],
)
def test_a_label_that_code_replaces_is_not_demanded(tmp_path, handler):
    assert checked(tmp_path, LABEL + handler) == ([], False)


@pytest.mark.parametrize(
    "handler",
    [
        LABEL + "return {'risk': {'low': 'low', 'medium': 'high', 'high': 'high'}[label]}",
        LABEL + "import words\nreturn {'risk': words.shown(label)}",
        "return {'risk': 'high' if session.run(['shigh'], feed)[0][0] > 0.5 else 'low'}",
        "import words\nreturn {'risk': session.run(words.OUTPUTS, feed)[0][0]}",
    ],
)
def test_an_enum_that_the_labels_do_not_reach_is_named_as_not_checked(tmp_path, handler):
    assert checked(tmp_path, handler) == ([], True)


def test_that_holds_for_a_pickle_too(tmp_path):
    setup = 'class Forecast(BaseModel):\n    risk: Literal["EARLY", "LATE"]'
    source = app(f"return Forecast(risk={DUMPED}[0].upper())", setup=setup)
    source = source.replace('"/forecast"', '"/forecast", response_model=Forecast')
    report = driftlint.check(project(tmp_path, source))
    assert said(report) == []
    assert UNCOMPARED in " ".join(report.coverage.not_checked)


def test_numbered_classes_have_no_labels_to_compare(tmp_path):
    setup = 'class Forecast(BaseModel):\n    risk: Literal["EARLY", "LATE"]'
    is_late = "model.predict([[d.distance_km, d.parcels]])[0] == 1"
    source = app(f"return Forecast(risk='LATE' if {is_late} else 'EARLY')", "numbered", setup)
    source = source.replace('"/forecast"', '"/forecast", response_model=Forecast')
    report = driftlint.check(project(tmp_path, source))
    assert report.coverage.bindings
    assert UNCOMPARED not in " ".join(report.coverage.not_checked)


def test_a_list_in_the_code_that_is_too_short_is_not_blamed_on_training(tmp_path):
    source = app(f"return ['early', 'late'][np.argmax({DUMPED.replace('ict', 'ict_proba')})]")
    [finding] = driftlint.check(project(tmp_path, source)).findings
    assert finding.rule == "model-conflict"
    assert finding.help == "give each of the model's classes a name here, in the model's order"
