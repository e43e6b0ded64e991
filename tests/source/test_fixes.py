"""Fixes in Python change only the bytes of the values."""

import subprocess

import pytest
from source.kit import app, check, commit, project
from support.cli import driftlint as command

import driftlint

EDITS = {
    "one line": ('Literal["bike", "car"]', 'Literal["bike", "car", "van"]'),
    "its own quotes": ("Literal['bike','car']", "Literal['bike','car', 'van']"),
    "one value": ('Literal["bike"]', 'Literal["bike", "car", "van"]'),
    "a value a line": (
        'Literal[\n  "bike",  # é\n  "car",\n]',
        'Literal[\n  "bike",  # é\n  "car",\n  "van",\n]',
    ),
    "no last comma": (
        'Literal[\n  "bike",\n  "car"  # most\n]',
        'Literal[\n  "bike",\n  "car",  # most\n  "van"\n]',
    ),
    "optional": ('Annotated[Literal["bike", "car"], Field()]', None),
}
ENUMS = {
    "upper case": (
        '\n    BIKE = "bike"\n    CAR = "car"  # most',
        '\n    BIKE = "bike"\n    CAR = "car"  # most\n    VAN = "van"',
    ),
    "a method follows": (
        "\n\tbike = 'bike'\n\tcar = 'car'\n\n\tdef van(self): pass",
        "\n\tbike = 'bike'\n\tcar = 'car'\n\tvan_ = 'van'\n\n\tdef van(self): pass",
    ),
}


def fixed(folder, source, encode=str.encode, **settings):
    (project(folder, source) / "main.py").write_bytes(encode(source))
    left = check(folder, fix=True, **settings)
    assert check(folder) == left
    return (folder / "main.py").read_bytes(), left


@pytest.mark.parametrize(("before", "after"), EDITS.values(), ids=EDITS)
@pytest.mark.parametrize(
    "encode",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    ],
    ids=["plain", "windows", "latin-1"],
)
def test_a_value_is_added_to_a_literal(tmp_path, before, after, encode):
    after = after or before.replace('"car"', '"car", "van"')
    assert fixed(tmp_path, app(vehicle=before), encode) == (encode(app(vehicle=after)), [])


@pytest.mark.parametrize(("before", "after"), ENUMS.values(), ids=ENUMS)
def test_a_member_is_added_to_an_enum(tmp_path, before, after):
    old, new = (app(setup=f"class V(str, Enum):{each}", vehicle="V") for each in (before, after))
    assert fixed(tmp_path, old) == (new.encode(), [])


SERIALIZER = """
import joblib, pandas as pd
from django.urls import path
from rest_framework import serializers, views
ROOT_URLCONF = __name__
model = joblib.load("pipeline.joblib")
class Delivery(serializers.Serializer):
    vehicle = serializers.ChoiceField(choices={})
    zone = serializers.ChoiceField(["centre", "suburb"])
    distance_km = serializers.FloatField()
    parcels = serializers.IntegerField()
class Forecast(views.APIView):
    def post(self, request):
        delivery = Delivery(data=request.data)
        delivery.is_valid(raise_exception=True)
        model.predict(pd.DataFrame([delivery.validated_data]))
urlpatterns = [path("forecast", Forecast.as_view())]
""".replace("__name__", '"main"')


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('("bike", "car")', '("bike", "car", "van")'),
        (
            '[("bike", "Bike"), ("car", "Car")]',
            '[("bike", "Bike"), ("car", "Car"), ("van", "van")]',
        ),
    ],
)
def test_a_value_is_added_to_a_list_of_choices(tmp_path, before, after):
    assert fixed(tmp_path, SERIALIZER.format(before)) == (SERIALIZER.format(after).encode(), [])


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (
            app(setup='Kind = Literal["bike", "car"]', vehicle="Kind", courier="Kind"),
            "also types the field at",
        ),
        (
            app(setup='KINDS = ("bike", "car")', vehicle="Literal[tuple(sorted(KINDS))]"),
            "computes these values",
        ),
    ],
)
def test_a_list_that_is_shared_or_computed_is_advice_only(tmp_path, source, reason):
    left = ["stale-enum vehicle van"]
    assert fixed(tmp_path, source, unsafe_fixes=True) == (source.encode(), left)
    [finding] = driftlint.check(tmp_path).findings
    assert finding.fix.safety == "manual"
    assert reason in f"{finding.fix} {finding.help}"


@pytest.mark.parametrize(
    ("before", "after", "finding"),
    [
        ("str", 'Literal["bike", "car", "van"]', "missing-enum vehicle"),
        ('str = "car"', 'Literal["bike", "car", "van"] = "car"', "missing-enum vehicle"),
        (
            'Literal["bike", "boat", "car", "van"]',
            'Literal["bike", "car", "van"]',
            "dead-enum vehicle boat",
        ),
    ],
)
def test_a_fix_that_refuses_more_is_unsafe(tmp_path, before, after, finding):
    source = app(vehicle=before)
    assert fixed(tmp_path, source) == (source.encode(), [finding])
    assert fixed(tmp_path, source, unsafe_fixes=True) == (app(vehicle=after).encode(), [])


@pytest.mark.parametrize(
    ("before", "after", "spelled"),
    [
        ("from typing import Optional\n", "from typing import Literal, Optional\n", "Literal"),
        ("import typing\n", "import typing\n", "typing.Literal"),
        ("", "from typing import Literal\n", "Literal"),
    ],
)
def test_literal_is_imported_where_it_is_needed(tmp_path, before, after, spelled):
    def source(imports, zone):
        own = app(
            vehicle="V", zone=zone, setup='V = Enum("V", {v: v for v in ("bike", "car", "van")})'
        )
        return imports + own.replace("from typing import Annotated, Literal, Optional\n", "")

    expected = source(after, f'{spelled}["centre", "suburb"]').encode()
    assert fixed(tmp_path, source(before, "str"), unsafe_fixes=True) == (expected, [])


@pytest.mark.parametrize("use", ["V.boat", 'V["boat"]', 'V("boat")'])
def test_a_member_that_any_code_uses_is_not_removed(tmp_path, use):
    (tmp_path / "worker.py").write_text(f"from main import V\nSLOW = [{use}]")
    members = "".join(f'\n    {name} = "{name}"' for name in ("bike", "boat", "car", "van"))
    source = app(setup=f"class V(str, Enum):{members}", vehicle="V")
    left = ["dead-enum vehicle boat"]
    assert fixed(tmp_path, source, unsafe_fixes=True) == (source.encode(), left)


@pytest.mark.parametrize(("other", "is_fixed"), [("retrained", True), ("pipeline", False)])
def test_a_list_that_two_apps_share_is_fixed_only_for_one_model(tmp_path, other, is_fixed):
    kinds = 'from typing import Literal\nKind = Literal["bike", "car", "van"]\n'
    sources = [
        app(model=m, setup="from kinds import Kind", vehicle="Kind") for m in (other, "retrained")
    ]
    project(tmp_path, sources[0], **{"second.py": sources[0], "kinds.py": kinds})
    driftlint.check(project(tmp_path, sources[1]), fix=True)
    assert ("drone" in (tmp_path / "kinds.py").read_text()) == is_fixed


def test_a_patch_names_any_file_as_git_does(tmp_path):
    project(tmp_path / "a\x1b[31m\nb", app(model="retrained"))
    commit(tmp_path)
    patch = command("check", "--diff", cwd=tmp_path).out
    assert "\x1b" not in patch
    subprocess.run(["git", "apply"], cwd=tmp_path, input=patch.encode(), check=True)
    assert check(tmp_path) == []


def test_a_handlers_own_list_is_fixed_and_its_free_text_is_advice(tmp_path):
    source = """
import flask, joblib, pandas as pd
app, model = flask.Flask("a"), joblib.load("pipeline.joblib")
@app.post("/forecast")
def forecast():
    body = flask.request.json
    if body["vehicle"] not in ["bike", "car"]:
        flask.abort(400)
    model.predict(pd.DataFrame([{name: body[name] for name in model.feature_names_in_}]))
"""
    expected = source.replace('"car"', '"car", "van"').encode()
    assert fixed(tmp_path, source, unsafe_fixes=True) == (expected, ["missing-enum zone"])
    [finding] = driftlint.check(tmp_path).findings
    assert "no annotation says so" in f"{finding.fix} {finding.help}"
