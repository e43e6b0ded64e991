"""Each framework's way from a request to the retrained model, whose drones no contract lists."""

from textwrap import dedent

import pytest
from source.kit import project, said

import driftlint

SHARED = """
from typing import Literal
import joblib, pandas as pd
from pydantic import BaseModel

VEHICLES, ZONES = ["bike", "car", "van"], ["centre", "suburb"]
model = joblib.load("retrained.joblib")

class Delivery(BaseModel):
    vehicle: Literal["bike", "car", "van"]
    zone: Literal["centre", "suburb"]
    distance_km: float
    parcels: int

def forecast(row):
    return {"outcome": model.predict(pd.DataFrame([row]))[0]}
"""
FLASK = "from flask import Flask, abort, request\napp = Flask(__name__)\n"
ROW = "{name: body[name] for name in ('vehicle', 'zone', 'distance_km', 'parcels')}"
STALE, FREE = ["stale-enum vehicle drone"], ["missing-enum vehicle", "missing-enum zone"]
APPS = {
    "Flask reads JSON": (
        f"{FLASK}@app.post('/f')\ndef view():\n body = request.json\n return forecast({ROW})",
        "POST /f",
        FREE,
    ),
    "Flask reads a query": (
        f"{FLASK}@app.route('/f/<int:n>')\ndef view(n):\n body = request.args\n forecast({ROW})",
        "GET /f/{n}",
        FREE,
    ),
    "Flask refuses other values in a hook": (
        FLASK
        + dedent(f"""
        @app.before_request
        def guard():
            if request.form["vehicle"] not in VEHICLES or request.form["zone"] not in ZONES:
                abort(400)
        @app.route("/f", methods=["POST"])
        def view():
            body = request.form
            return forecast({ROW})
        """),
        "POST /f",
        STALE,
    ),
    "Flask makes an enum's member": (
        FLASK
        + dedent(f"""
        import enum
        class Zone(enum.Enum):
            A = "centre"
            B = "suburb"
        @app.post("/f")
        def view():
            body = request.get_json()
            return forecast({ROW} | {{"zone": Zone(body["zone"]).value}})
        """),
        "POST /f",
        ["missing-enum vehicle"],
    ),
    "Flask takes the body, or what an envelope holds": (
        FLASK
        + dedent(f"""
        @app.post("/f")
        def view():
            body = request.json["row"] if "row" in request.json else request.json
            return forecast({ROW} | {{"zone": request.json["zone"]}})
        """),
        "POST /f",
        ["missing-enum zone"],
    ),
    "Flask with pydantic": (
        f"{FLASK}@app.post('/f')\ndef view():\n forecast(Delivery(**request.json).model_dump())",
        "POST /f",
        STALE,
    ),
    "a form whose placeholder is refused": (
        FLASK
        + dedent(f"""
        from flask_wtf import FlaskForm
        from wtforms import FloatField, SelectField, validators
        class Form(FlaskForm):
            vehicle = SelectField("Vehicle", [validators.DataRequired()], choices=["", *VEHICLES])
            zone = SelectField(choices=["", *ZONES])
            distance_km = parcels = FloatField()
        @app.post("/f")
        def view():
            body = Form().data
            return forecast({ROW})
        """),
        "POST /f",
        ["dead-enum zone", *STALE],
    ),
    "Django": (
        f"""
        import json
        from django.urls import path
        from django.views.decorators.http import require_POST
        ROOT_URLCONF = "main"
        @require_POST
        def view(request):
            body = json.loads(request.body)
            return forecast({ROW})
        urlpatterns = [path("f/", view)]
        """,
        "POST /f/",
        FREE,
    ),
    "a Django form's raw data, which also has its token": (
        """
        from django import forms, urls
        ROOT_URLCONF = "main"
        small = joblib.load("nameless.joblib")
        class Form(forms.Form):
            distance_km = forms.FloatField()
            parcels = forms.IntegerField()
            zone = forms.ChoiceField(choices=[("", "Choose"), *zip(ZONES, ZONES)])
            vehicle = forms.ChoiceField(choices=list(zip(VEHICLES, VEHICLES)))
        def view(request):
            if request.method == "POST":
                form = Form(request.POST)
                small.predict([list(form.data.values())[1:]])
                forecast(form.cleaned_data)
        urlpatterns = [urls.path("f", view)]
        """,
        "POST /f",
        STALE,
    ),
    "LitServe": (
        """
        import litserve as ls
        class Api(ls.LitAPI):
            def decode_request(self, request: Delivery):
                return request.model_dump()
            def predict(self, row):
                return forecast(row)
        if __name__ == "__main__":
            ls.LitServer(Api(api_path="/f")).run()
        """,
        "POST /f",
        STALE,
    ),
    "BentoML": (
        """
        import bentoml
        @bentoml.service
        class Forecasts:
            @bentoml.api(route="/f")
            def one(self, delivery: Delivery) -> dict:
                return forecast(delivery.model_dump())
        """,
        "POST /f",
        ["stale-enum delivery.vehicle drone"],
    ),
    "BentoML before 1.2": (
        """
        import bentoml
        from bentoml.io import JSON
        svc = bentoml.Service("forecasts")
        @svc.api(input=JSON(pydantic_model=Delivery), output=JSON())
        def f(delivery):
            return forecast(delivery.dict())
        """,
        "POST /f",
        STALE,
    ),
    "Cog": (
        """
        from cog import BasePredictor, Input
        class Predictor(BasePredictor):
            def predict(self, km: float, vehicle: str = Input(choices=VEHICLES)) -> dict:
                return forecast(dict(vehicle=vehicle, zone="centre", distance_km=km, parcels=1))
        """,
        "POST /predictions",
        ["stale-enum input.vehicle drone"],
    ),
}


@pytest.mark.parametrize(("source", "operation", "expected"), APPS.values(), ids=APPS)
def test_the_app_is_found_and_held_against_its_model(tmp_path, source, operation, expected):
    report = driftlint.check(project(tmp_path, SHARED + dedent(source)))
    assert said(report) == expected
    assert {each.operation for each in report.findings} == {operation}
