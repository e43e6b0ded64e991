"""The contracts that are read from source, held against what the real frameworks do."""

import json
import subprocess

import pytest
from jsonschema import Draft202012Validator
from live.servers import SERVERS, STACKS, stack
from source.kit import write
from support.cli import FIXTURES
from support.environments import environment

import driftlint

pytestmark = pytest.mark.integration

APPS = FIXTURES / "projects" / "apps"
VALID = {"vehicle": "van", "distance_km": 2.5, "note": "cold"}
BODIES = [
    VALID,
    *({key: value for key, value in VALID.items() if key != gone} for gone in VALID),
    *(VALID | {"vehicle": value} for value in ("bike", "boat", "Van")),
    *(VALID | {"distance_km": value} for value in (0, -1, "far")),
    *(VALID | {"note": value} for value in ("too long", None)),
]
CLIENTS = {
    "flask_app.py": (
        "from flask_app import app\npost = lambda p, b: app.test_client().post(p, json=b)"
    ),
    "django_site/settings.py": (
        "import django, os\nos.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\ndjango.setup()\n"
        "from django.test import Client\n"
        "post = lambda p, b: Client().post(p, b, 'application/json')"
    ),
}
SENDS = """
import json, sys
paths, bodies = json.load(sys.stdin)
print(json.dumps({p: [post(p, b).status_code == 200 for b in bodies] for p in paths}))
"""


def admits(document, path, body):
    operation = document["paths"][path]["post"]
    schema = operation["requestBody"]["content"]["application/json"]["schema"]
    return Draft202012Validator({**schema, "components": document["components"]}).is_valid(body)


@pytest.mark.parametrize(("entry", "count"), [("flask_app.py", 4), ("django_site/settings.py", 3)])
def test_the_contract_admits_what_the_app_accepts(entry, count):
    document = driftlint.export(APPS / entry)
    paths = list(document["paths"])
    done = subprocess.run(
        [environment("frameworks") / "python", "-B", "-c", CLIENTS[entry] + SENDS],
        cwd=(APPS / entry).parent,
        input=json.dumps([paths, BODIES]),
        capture_output=True,
        text=True,
        check=True,
    )
    assert len(paths) == count
    assert {p: [admits(document, p, b) for b in BODIES] for p in paths} == json.loads(done.stdout)


@pytest.mark.parametrize(("name", "entry"), [("litserve", "serve.py"), ("bentoml", "service.py")])
def test_the_contract_takes_what_the_served_document_does(name, entry):
    ours = driftlint.export(SERVERS / name / entry)
    with stack(name) as running:
        theirs = running.get(STACKS[name][0]).json()
    bodies = [{}, {"rows": [[1, 2, 3, 4]]}, {"other": 1}]
    assert list(ours["paths"]) == ["/predict"]
    for document in (ours, theirs):
        assert [admits(document, "/predict", each) for each in bodies] == [False, True, False]


PREDICTOR = """
from cog import BasePredictor, Input
class Predictor(BasePredictor):
    def predict(
        self,
        distance_km: float = Input(ge=0),
        vehicle: str = Input(choices=["bike", "van"]),
        note: str = Input(default="", max_length=5),
    ) -> str: ...
"""
COG_CHECKS = """
import json, sys
from cog._inspector import check_input, create_predictor
inputs = create_predictor("predict", "Predictor").inputs
def accepts(body):
    try:
        return bool(check_input(inputs, body))
    except (ValueError, TypeError, AssertionError):
        return False
print(json.dumps([accepts(each) for each in json.load(sys.stdin)]))
"""


def test_the_contract_admits_what_cog_accepts(tmp_path):
    document = driftlint.export(write(tmp_path, {"predict.py": PREDICTOR}))
    bodies = [each for each in BODIES if None not in each.values()]
    command = [environment("frameworks") / "python", "-c", COG_CHECKS]
    accepted = subprocess.check_output(command, cwd=tmp_path, input=json.dumps(bodies), text=True)
    assert [admits(document, "/predictions", {"input": b}) for b in bodies] == json.loads(accepted)
