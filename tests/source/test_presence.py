"""Which fields a handler requires, where no schema declares them."""

import json
from textwrap import dedent, indent

import pytest
from source.kit import said, write
from support.cli import driftlint as command

import driftlint
from driftlint.api.export import export

MARK = "x-driftlint-may-be-required"
REFUSE = "return jsonify(message='no'), 400"
COMPREHENSION = f"missing = [k for k in NAMES if k not in data]\nif missing:\n    {REFUSE}"
LOOP = f"for k in NAMES:\n    if k not in data:\n        {REFUSE}"
FRAME = "import pandas as pd\ndf = pd.DataFrame([data])\n"
PICKED = "import pandas as pd\ndf = pd.DataFrame([{k: data.get(k) for k in NAMES}])\n"
HIDDEN = f"if not rules.accept(data):\n    {REFUSE}"


def flask_app(check, names=("age", "income")):
    """An app that reads its fields with `get`, so that only `check` can require them."""
    return f"""\
import rules
from flask import Flask, Response, abort, jsonify, make_response, render_template, request

NAMES = {names!r}
NEEDED = frozenset(NAMES)
app = Flask(__name__)

@app.post("/score")
def score():
    data = request.get_json()
{indent(dedent(check), "    ")}
    return jsonify(seen=[data.get(k) for k in NAMES], note=data.get("note", ""))
"""


def contract(folder, source):
    return export(write(folder, {"main.py": source}) / "main.py")


def body_of(folder, source):
    [item] = contract(folder, source)["paths"].values()
    [media] = item["post"]["requestBody"]["content"].values()
    return media["schema"]


def presence(schema):
    """The required properties, and those that may be."""
    unknown = [name for name, each in schema["properties"].items() if MARK in each]
    return sorted(schema.get("required", [])), sorted(unknown)


LACKS_ONE = [
    "[k for k in ('age', 'income') if k not in data]",
    "missing := [k for k in NAMES if k not in data]",
    "len([k for k in NAMES if k not in data.keys()]) > 0",
    "len([k for k in NAMES if not data.get(k)]) != 0",
    "[k for k in NAMES if data.get(k) in (None, '')] != []",
    "{k: 'needed' for k in NAMES if k not in data}",
    "sorted(k for k in NAMES if k not in data or data[k] is None)",
    "list(filter(lambda k: k not in data, NAMES))",
    "next((k for k in NAMES if k not in data), None)",
    "set(NAMES) - data.keys()",
    "NEEDED - set(data)",
    "sorted(NEEDED - set(data.keys()))",
    "NEEDED.difference(data)",
    "not NEEDED.issubset(data)",
    "not NEEDED <= data.keys()",
    "not set(data) >= NEEDED",
    "not set(data).issuperset(NAMES)",
    "not all(k in data for k in NAMES)",
    "any(k not in data for k in NAMES)",
    "any(data.get(k) is None for k in NAMES)",
    "not all([data.get('age'), data.get('income')])",
    "None in (data.get('age'), data.get('income'))",
    "(age := data.get('age')) is None or data.get('income') is None",
    "not data or 'age' not in data or 'income' not in data",
    "not all(isinstance(data.get(k), (int, float)) for k in NAMES)",
]
REFUSALS = [
    "abort(422)",
    "answer = jsonify(fields=missing); answer.status_code = 400; return answer",
    "raise ValueError(missing)",
    "return {'error': f'lacks {missing}'}",
    "return make_response(jsonify(fields=missing), 400)",
    "return Response('no', status=400)",
    "return jsonify(success=False)",
    "return jsonify(status='failed')",
    "return render_template('form.html', error='Fill in every field')",
]
RAISE_WITHOUT = [
    "assert all(k in data for k in NAMES)",
    "x = [data.get(k).strip() for k in NAMES]",
    "x = [data.get(k)[0] for k in NAMES]",
    "x = data.get('age') * 2, 0 < data.get('income')",
    "x = len(data.get('age')), float(data.get('income', ''))",
    "x = [{'low': 0}[data.get(k)] for k in NAMES]",
    "own = dict(data)\nx = own['age'], own['income']",
    FRAME + "x = df[list(NAMES)]",
    FRAME + "x = df['age'], df.loc[:, 'income']",
    FRAME + "x = [data[k] for k in NAMES if k in data], df[list(NAMES)]",
    """
    from pydantic import BaseModel
    class Row(BaseModel):
        age: int
        income: float
        note: str | None
    Row(age=data.get("age"), income=data.get("income"), note=data.get("note"))
    """,
]
REQUIRE_BOTH = [
    *RAISE_WITHOUT,
    FRAME + f"if set(NAMES) - set(df.columns):\n    {REFUSE}",
    f"store = None\nstore.open()\n{LOOP}",  # it may be set where driftlint does not look
    *(f"if {test}:\n    {REFUSE}" for test in LACKS_ONE),
    *(COMPREHENSION.replace(REFUSE, each) for each in REFUSALS),
    LOOP,
    f"""
    def problem(row):
        for k in NAMES:
            if k not in row:
                return f"give {{k}}"
        return None
    if text := problem(data):
        {REFUSE}
    """,
    f"""
    def check(row):
        lacking = [k for k in NAMES if k not in row]
        if lacking:
            return False, lacking
        return True, None
    ok, why = check(data)
    if not ok:
        {REFUSE}
    """,
    f"""
    faults = []
    for k in NAMES:
        if k not in data:
            faults.append(k)
        elif data[k] < 0:
            faults.append(k)
    if faults:
        {REFUSE}
    """,
    f"""
    faults = {{}}
    for k in NAMES:
        if data.get(k) is None:
            faults[k] = "needed"
    if faults:
        {REFUSE}
    """,
    f"""
    if all(k in data for k in NAMES):
        print("complete")
    else:
        {REFUSE}
    """,
    f"""
    try:
        values = [data[k] for k in NAMES if data[k] is not None]
    except KeyError:
        {REFUSE}
    """,
]
REQUIRE_NEITHER = [
    "",
    "missing = [k for k in NAMES if k not in data]\nif missing:\n    print(missing)",
    "for k in [k for k in NAMES if k not in data]:\n    data[k] = 0",
    "missing = []\nfor k in NAMES:\n    if k not in data:\n        missing.append(k)",
    f"for k in NAMES:\n    data.setdefault(k, 0)\n{COMPREHENSION}",
    f"if 'age' not in data:\n    data.update(age=0, income=0)\nif 'age' not in data:\n    {REFUSE}",
    f"if not any(k in data for k in NAMES):\n    {REFUSE}",
    f"if data.get('age') is None and data.get('income') is None:\n    {REFUSE}",
    f"if 'age' in data and 'income' not in data:\n    {REFUSE}",
    f"if [k for k in NAMES if k in data and data[k] < 0]:\n    {REFUSE}",
    f"if set(data) - NEEDED:\n    {REFUSE}",
    f"if [k for k in data.keys() if k not in NAMES]:\n    {REFUSE}",
    f"if request.args.get('strict'):\n{indent(COMPREHENSION, '    ')}",
    "try:\n    age = data['age']\nexcept KeyError:\n    age = 0",
    "age = float(dict(data).get('age', 0))",
    "import contextlib\nwith contextlib.suppress(KeyError):\n    age = data['age']",
    "own = {'age': 0, 'income': 0, **data}\nx = own['age'], own['income']",
    "x = [data.get(k) and data.get(k).strip() for k in NAMES]",
    FRAME + "for k in set(NAMES) - set(df.columns):\n    df[k] = 0\nx = df[list(NAMES)]",
    FRAME + "x = df.reindex(columns=list(NAMES))[list(NAMES)]",
    FRAME + "x = df[[k for k in NAMES if k in df]]",
    PICKED + "x = df['age'].fillna(0), df.income * 2",
    "import pandas as pd\nx = pd.Series([data.get('age')]).fillna(0)",
    "import pandas as pd\nx = pd.to_numeric(data.get('age')) * 2",
    "import numpy as np\nx = np.float32(data.get('age')) * 2",
    """
    def number(value, default=0):
        try:
            return float(value)
        except (TypeError, ValueError):
            return default
    x = [number(data.get(k)) for k in NAMES]
    """,
]
CANNOT_BE_FOLLOWED = [
    HIDDEN,
    "rules.validate(data)",
    "rules.Validator(NAMES).validate(data)",
    f"if len(data) < 2:\n    {REFUSE}",
    f"if [k for k in rules.NAMES if k not in data]:\n    {REFUSE}",
    f"if [k for k in NAMES if rules.is_blank(data.get(k))]:\n    {REFUSE}",
    f"if rules.matters([k for k in NAMES if k not in data]):\n    {REFUSE}",
]
BOTH = ["age", "income"]


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        *((each, (BOTH, [])) for each in REQUIRE_BOTH),
        *((each, ([], [])) for each in REQUIRE_NEITHER),
        *((each, ([], BOTH)) for each in CANNOT_BE_FOLLOWED),
    ],
)
def test_a_field_is_required_if_every_request_without_it_is_refused(tmp_path, check, expected):
    assert presence(body_of(tmp_path, flask_app(check))) == expected


def test_a_subscript_requires_a_field_behind_a_test_that_cannot_be_followed(tmp_path):
    source = flask_app(f"{HIDDEN}\nif data['age'] is None:\n    print('no age')")
    assert presence(body_of(tmp_path, source)) == (["age"], ["income"])


def test_many_fields_are_all_settled(tmp_path):
    names = tuple(f"v{n:03}" for n in range(100))
    assert presence(body_of(tmp_path, flask_app(LOOP, names))) == (list(names), [])


def test_many_optional_fields_are_settled_around_a_required_one(tmp_path):
    names = tuple(f"v{n:03}" for n in range(300))
    check = f"x = [data[k] for k in NAMES if k in data]\nif 'v200' not in data:\n    {REFUSE}"
    assert presence(body_of(tmp_path, flask_app(check, names))) == (["v200"], [])


@pytest.mark.parametrize(
    ("text", "expected"), [("Error: no {k}", (BOTH, [])), ("About average", ([], BOTH))]
)
def test_a_page_that_is_sent_in_place_of_a_prediction_is_read_for_an_error(
    tmp_path, text, expected
):
    check = LOOP.replace(REFUSE, f"return render_template('a.html', text=f'{text}')")
    check += "\nimport joblib\njoblib.load('absent.pkl').predict([[data['age'], data['income']]])"
    assert presence(body_of(tmp_path, flask_app(check))) == expected


@pytest.mark.parametrize("read", ["data[k]", "data.get(k).strip()"])
def test_a_field_is_required_if_a_caught_error_keeps_the_model_from_being_called(tmp_path, read):
    check = f"""
    import joblib
    try:
        joblib.load("absent.pkl").predict([[{read} for k in NAMES]])
    except Exception as problem:
        print(problem)
    """
    assert presence(body_of(tmp_path, flask_app(check))) == (BOTH, [])


def test_the_items_of_a_batch_and_an_optional_object_have_required_fields(tmp_path):
    check = f"""
    for n, row in enumerate(data["rows"]):
        if NEEDED - row.keys():
            {REFUSE}
    if "options" in data and "unit" not in data["options"]:
        {REFUSE}
    """
    body = body_of(tmp_path, flask_app(check))
    assert presence(body) == (["rows"], [])
    assert presence(body["properties"]["rows"]["items"]) == (BOTH, [])
    assert presence(body["properties"]["options"]) == (["unit"], [])


def test_a_hook_can_require_a_field(tmp_path):
    hook = f"@app.before_request\ndef guard():\n    data = request.json\n{indent(LOOP, '    ')}\n"
    assert presence(body_of(tmp_path, flask_app("") + hook)) == (BOTH, [])


def test_a_response_object_with_an_error_status_is_a_refusal(tmp_path):
    source = """
    from fastapi import FastAPI, status
    from fastapi.responses import JSONResponse
    app = FastAPI()
    @app.post("/score")
    def score(data: dict):
        if missing := {"age", "income"} - data.keys():
            return JSONResponse({"lacks": list(missing)}, status.HTTP_400_BAD_REQUEST)
        return {"note": data.get("note")}
    """
    assert presence(body_of(tmp_path, source)) == (BOTH, [])


@pytest.mark.parametrize(
    ("test", "enum"),
    [
        ("elif data['age'] not in ('young', 'old'):", ["young", "old"]),
        ("if request.args.get('strict'):\n  if data['age'] not in ('young', 'old'):", None),
    ],
)
def test_a_required_field_has_an_enum_only_if_every_request_is_tested(tmp_path, test, enum):
    body = body_of(tmp_path, flask_app(f"{COMPREHENSION}\n{test}\n    {REFUSE}"))
    assert body["properties"]["age"].get("enum") == enum


MORE = ("age", "income", "term")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (flask_app(COMPREHENSION), flask_app(LOOP), []),
        (flask_app(COMPREHENSION), flask_app(COMPREHENSION, MORE), ["breaking-change term"]),
        (flask_app(HIDDEN), flask_app(LOOP), []),
        (flask_app(HIDDEN), flask_app(HIDDEN, MORE), ["risky-change term?"]),
        (flask_app(""), flask_app("", MORE), []),
    ],
    ids=["refactor", "new required", "was unknown", "new unknown", "new optional"],
)
def test_diff_grades_a_change_by_what_is_known_to_be_required(tmp_path, old, new, expected):
    write(tmp_path, {"old/main.py": old, "new/main.py": new})
    assert said(driftlint.diff(tmp_path / "old/main.py", tmp_path / "new/main.py")) == expected


@pytest.mark.parametrize(("check", "rules"), [(HIDDEN, set()), ("", {"missing-required"})])
def test_only_a_field_that_is_known_to_be_optional_is_reported_as_needed(tmp_path, check, rules):
    sent = {"method": "POST", "path": "/score"}
    error = {"detail": [{"type": "missing", "loc": ["body", "age"], "msg": "Field required"}]}
    records = [
        *({**sent, "status": 200, "request_body": {"age": n, "income": n}} for n in range(30)),
        *(
            {**sent, "status": 422, "request_body": {"income": n}, "response_body": error}
            for n in range(10)
        ),
    ]
    log = "\n".join(map(json.dumps, records))
    write(tmp_path, {"main.py": flask_app(check), "log.jsonl": log})
    run = command("check", "main.py", "--traffic", "log.jsonl", "--format", "json", cwd=tmp_path)
    assert {rule for rule, _, _ in run.findings} == rules
    assert ("whether a request needs `age`" in run.out) == (not rules)


def test_a_spec_that_is_kept_by_hand_is_to_be_edited(tmp_path):
    spec = json.dumps(contract(tmp_path, flask_app(COMPREHENSION)))
    files = {"openapi.json": spec, "driftlint.toml": '[[api]]\nspec = "openapi.json"'}
    write(tmp_path, files | {"main.py": flask_app(COMPREHENSION, MORE)})
    run = command("check", cwd=tmp_path)
    assert "`term` is new" in run.out
    assert "help: edit openapi.json, so that it says what the code does" in run.out


def test_a_column_list_stands_in_for_a_missing_model_behind_a_test_for_fields(tmp_path):
    predict = """
    import joblib, json, pandas as pd
    columns = json.load(open("columns.json"))
    joblib.load("absent.pkl").predict(pd.DataFrame([data])[columns])
    """
    source = flask_app(COMPREHENSION + dedent(predict))
    write(tmp_path, {"main.py": source, "columns.json": json.dumps(BOTH)})
    [checked] = driftlint.check(tmp_path).coverage.checked
    assert "2 of 2 inputs of" in checked
