"""How a request's fields reach a model. Each way is tried with and without a fault."""

import pytest
from source.kit import DUMPED, app, check, project

import driftlint

STALE, FREE = 'Literal["bike", "car"]', "str"
NUMBERS = {"vehicle": None, "zone": None}

KEEP_VALUES = {
    "dumped": DUMPED,
    "old dump": "model.predict(pd.DataFrame(d.dict(), index=[0]))",
    "vars": "model.predict_proba(pd.DataFrame([vars(d)]))",
    "dict of lists": """
        model.predict(pd.DataFrame({k: [v] for k, v in d.model_dump().items()}))
    """,
    "literal": """
        row = {"zone": d.zone, "vehicle": d.vehicle, "parcels": 1, "distance_km": d.distance_km}
        model.predict(pd.DataFrame([row]))
    """,
    "list with columns": """
        row = [d.vehicle, d.zone, d.distance_km, d.parcels]
        model.predict(pd.DataFrame([row], columns=["vehicle", "zone", "distance_km", "parcels"]))
    """,
    "the model's own columns": """
        model.predict(pd.DataFrame([d.model_dump()])[model.feature_names_in_])
    """,
    "a loop": """
        row = {}
        for name in Delivery.model_fields:
            row[name] = getattr(d, name)
        model.predict(pd.DataFrame([row]))
    """,
    "through JSON": "model.predict(pd.json_normalize(json.loads(d.model_dump_json())))",
    "a decorated helper": """
        def timed(function):
            def wrapper(*args, **kwargs):
                return function(*args, **kwargs)
            return wrapper
        @timed
        def score(row):
            return model.predict(pd.DataFrame([row]))
        score(d.model_dump())
    """,
    "a helper": """
        def as_frame(**row):
            return pd.DataFrame.from_records([row])
        try:
            return {"outcome": model.predict(as_frame(**d.model_dump()))[0]}
        except ValueError as error:
            raise HTTPException(500, str(error))
    """,
    "a number is changed": """
        frame = pd.DataFrame([d.model_dump()])
        frame["distance_km"] = np.log1p(frame["distance_km"])
        model.predict(frame)
    """,
    "the pipeline's steps": """
        model[-1].predict(model[:-1].transform(pd.DataFrame([d.model_dump()])))
    """,
}


@pytest.mark.parametrize("handler", KEEP_VALUES.values(), ids=KEEP_VALUES)
@pytest.mark.parametrize(
    ("vehicle", "expected"),
    [
        ('Literal["van", "car", "bike"]', []),
        (STALE, ["stale-enum vehicle van"]),
        ('Literal["bike", "car", "van", "boat"]', ["dead-enum vehicle boat"]),
        (FREE, ["missing-enum vehicle"]),
    ],
)
def test_a_value_that_reaches_the_encoder_is_compared(tmp_path, handler, vehicle, expected):
    assert check(project(tmp_path, app(handler, vehicle=vehicle))) == expected


CHANGE_VALUES = [
    'frame["vehicle"] = frame["vehicle"].map({"B": "bike", "C": "car", "V": "van"})',
    'frame["vehicle"] = frame["vehicle"].replace({"B": "bike"})',
    'frame["vehicle"].replace({"B": "bike"}, inplace=True)',
    'frame["vehicle"] = frame["vehicle"].apply(fleet.canonical)',
    'frame.loc[frame["vehicle"] == "B", "vehicle"] = "bike"',
    'frame["vehicle"] = d.vehicle[:4]',
    "frame = fleet.prepare(frame)",
    "fleet.prepare(frame)",
]


@pytest.mark.parametrize("change", CHANGE_VALUES)
def test_nothing_is_claimed_of_a_value_that_code_changes(tmp_path, change):
    handler = f"frame = pd.DataFrame([d.model_dump()])\n{change}\nmodel.predict(frame)"
    source = app(handler, setup="import fleet", vehicle='Literal["B", "C", "V"]')
    report = driftlint.check(project(tmp_path, source))
    assert [each for each in report.findings if each.severity != "note"] == []
    assert any("`vehicle`" in gap or "how fields" in gap for gap in report.coverage.not_checked)


FRAME = "pd.DataFrame([d.model_dump()])"
COLUMNS = 'columns = json.load(open("dummy_columns.json"))'
REINDEX = ".reindex(columns=columns, fill_value=0)"
NEWER, WITH_DRONE = (
    'newer = joblib.load("retrained.joblib")',
    'Literal["bike", "car", "drone", "van"]',
)
PREPARE = 'prepare = joblib.load("prepare.joblib")'
ENCODE = """
    frame = pd.DataFrame([d.model_dump()])
    for name, encoder in encoders.items():
        frame[name] = encoder.transform(frame[name])
    model.predict(frame[["distance_km", "parcels"]])
"""
CASES = {
    "a renamed field is compared under its own name": (
        app(
            f'model.predict({FRAME}.rename(columns={{"kind": "vehicle"}}))',
            vehicle=None,
            kind=STALE,
        ),
        ["stale-enum kind van"],
    ),
    "an alias is the field's name": (
        app(vehicle=f'{STALE} = Field(alias="Vehicle Type")'),
        ["stale-enum Vehicle Type van"],
    ),
    "a dump by alias loses the column": (
        app(
            "model.predict(pd.DataFrame([d.model_dump(by_alias=True)]))",
            parcels='int = Field(alias="Parcels")',
        ),
        ["undocumented-field parcels"],
    ),
    "an input that nothing feeds": (app(parcels=None), ["undocumented-field parcels"]),
    "an input that code computes": (
        app(f"model.predict({FRAME}.assign(parcels=1))", parcels=None),
        [],
    ),
    "a field that the model does not take": (app(note="str"), []),
    "free text before an encoder that ignores it": (
        app(model="lenient", zone=FREE),
        ["missing-enum zone?"],
    ),
    "free text stays free when it is recased": (
        app(f"d.zone = d.zone.strip().lower()\n{DUMPED}", zone=FREE),
        ["missing-enum zone"],
    ),
    "a recased enum is not compared": (
        app(f"d.zone = d.zone.lower()\n{DUMPED}", zone='Literal["CENTRE", "SUBURB"]'),
        [],
    ),
    "a null reaches a scaler and then the estimator": (
        app(distance_km="Optional[float] = None"),
        ["null-mismatch distance_km"],
    ),
    "a null is replaced first": (
        app(f"model.predict({FRAME}.fillna(0))", distance_km="Optional[float] = None"),
        [],
    ),
    "an imputer's fill is no category to list": (
        app(
            f'model.transform(imputer.transform({FRAME}[["vehicle", "zone"]]))',
            "filled",
            'imputer = joblib.load("imputer.joblib")',
        ),
        [],
    ),
    "nor is the handler's own fill": (
        app(f'model.transform({FRAME}[["vehicle", "zone"]].fillna("unstated"))', "filled"),
        [],
    ),
    "a positional row in order": (
        app("model.predict([[d.distance_km, d.parcels]])", "named", **NUMBERS),
        [],
    ),
    "a positional row out of order": (
        app("model.predict(np.array([d.parcels, d.distance_km]).reshape(1, -1))", "named"),
        ["feature-order"],
    ),
    "named columns out of order": (
        app(f'model.predict({FRAME}[["parcels", "distance_km"]])', "named"),
        ["feature-order"],
    ),
    "a column transformer takes any order": (
        app(f'model.predict({FRAME}[["parcels", "zone", "vehicle", "distance_km"]])'),
        [],
    ),
    "a nameless model has no order to keep": (
        app("model.predict([[d.parcels, d.distance_km]])", "nameless"),
        [],
    ),
    "a scaler names the columns of a nameless model": (
        app(
            "model.predict(scaler.transform([[d.parcels, d.distance_km]]))",
            "nameless",
            'scaler = joblib.load("scaler.joblib")',
        ),
        ["feature-order"],
    ),
    "a row that is too wide": (
        app("model.predict([[d.distance_km, d.parcels, d.parcels * 2]])", "nameless"),
        ["shape-mismatch"],
    ),
    "a vector of the wrong length": (
        app(
            "model.predict([d.row])",
            "nameless",
            row="list[float] = Field(min_length=3, max_length=3)",
        ),
        ["shape-mismatch row"],
    ),
    "a preprocessor and its estimator": (
        app(f"model.predict(prepare.transform({FRAME}))", "estimator", PREPARE, vehicle=STALE),
        ["stale-enum vehicle van"],
    ),
    "a preprocessor and another run's estimator": (
        app(f"model.predict(prepare.transform({FRAME}))", "narrow", PREPARE),
        ["model-conflict"],
    ),
    "a label encoder of the same run": (
        app(
            'joblib.load("labels.joblib").inverse_transform(model.predict([[1, d.parcels]]))',
            "numbered",
        ),
        [],
    ),
    "a label encoder of another run": (
        app(
            'joblib.load("two_labels.joblib").inverse_transform(model.predict([[1, d.parcels]]))',
            "numbered",
        ),
        ["model-conflict"],
    ),
    "a bundle": (
        app(f'model["model"].predict({FRAME}[model["columns"]])', "bundle", vehicle=STALE),
        ["stale-enum vehicle van"],
    ),
    "a label encoder for each column": (
        app(ENCODE, "named", 'encoders = joblib.load("encoders.joblib")', vehicle=STALE, zone=FREE),
        ["missing-enum zone", "stale-enum vehicle van"],
    ),
    "a decorator that changes a value": (
        app(
            """
            def canonical(function):
                return lambda row: function({**row, "zone": row["zone"].replace("city", "centre")})
            @canonical
            def score(row):
                return model.predict(pd.DataFrame([row]))
            score(d.model_dump())
            """,
            zone='Literal["city", "centre", "suburb"]',
        ),
        [],
    ),
    "two models that each get every request": (
        app(f"{DUMPED}\nnewer.predict({FRAME})", setup=NEWER, vehicle=WITH_DRONE),
        ["dead-enum vehicle drone"],
    ),
    "two models of which the request chooses one": (
        app(
            f'(newer if d.vehicle == "drone" else model).predict({FRAME})',
            setup=NEWER,
            vehicle=WITH_DRONE,
        ),
        [],
    ),
    "two fields that a nameless encoder gets in each other's place": (
        app('model.transform(pd.DataFrame([[d.zone, d.vehicle]]).fillna("unstated"))', "filled"),
        ["feature-order"],
    ),
    "dummy columns of a single row without the first": (
        app(
            f"model.predict(pd.get_dummies({FRAME}, drop_first=True){REINDEX})", "dummies", COLUMNS
        ),
        ["undocumented-field vehicle_bike?"],
    ),
    "dummy columns in another case": (
        app(
            f"model.predict(pd.get_dummies({FRAME}){REINDEX})",
            "dummies",
            COLUMNS,
            zone='Literal["Centre", "Suburb"]',
        ),
        ["dead-enum zone Suburb", "stale-enum zone centre suburb"],
    ),
    "a dummy column that is looked up": (
        app(
            """
            row = np.zeros(len(columns))
            row[columns.index(f"zone_{d.zone}")] = 1
            model.predict([row])
            """,
            "dummies",
            COLUMNS,
            zone=FREE,
        ),
        ["missing-enum zone"],
    ),
    "dummy columns that a difference of sets completes": (
        app(
            """
            frame = pd.get_dummies(pd.DataFrame([d.model_dump()]))
            for name in set(columns) - set(frame.columns):
                frame[name] = 0
            model.predict(frame[columns])
            """,
            "dummies",
            COLUMNS,
            vehicle=STALE,
        ),
        ["stale-enum vehicle van"],
    ),
    "a field that the handler reads under its old name": (
        app("model.predict([[d.distance_km, d.packages]])", "named"),
        ["undocumented-field parcels"],
    ),
    "a request that is stored, and read back": (
        app(
            "model.predict(pd.DataFrame([{k: store.last()[k] for k in model.feature_names_in_}]))",
            setup="import store",
        ),
        [],
    ),
    "an encoder's columns beside the numbers": (
        app(
            f"""
            frame, words = {FRAME}, ["vehicle", "zone"]
            names = encoder.get_feature_names_out(words)
            hot = pd.DataFrame(encoder.transform(frame[words].fillna("unstated")), columns=names)
            hot = hot.drop(columns=["vehicle_unstated", "zone_unstated"])
            model.predict(pd.concat([frame.drop(columns=words), hot], axis=1))
            """,
            "dummies",
            'encoder = joblib.load("filled.joblib")',
        ),
        [],
    ),
    "a list that is cast as a whole": (
        app("model.predict(np.array([d.row], dtype=np.float32))", "nameless", row="object"),
        [],
    ),
    "dummy columns": (
        app(
            f"model.predict(pd.get_dummies({FRAME}).reindex(columns=columns, fill_value=0))",
            "dummies",
            COLUMNS,
            vehicle=STALE,
        ),
        ["stale-enum vehicle van"],
    ),
}


@pytest.mark.parametrize(("source", "expected"), CASES.values(), ids=CASES)
def test_the_row_is_compared_with_the_models_inputs(tmp_path, source, expected):
    assert check(project(tmp_path, source)) == expected


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        ('Literal["early", "on_time", "late"]', []),
        ('Literal["early", "late"]', ["stale-enum outcome on_time"]),
        ("str", []),
    ],
)
def test_a_response_field_is_compared_with_the_label_that_it_carries(tmp_path, outcome, expected):
    setup = f"class Forecast(BaseModel):\n    outcome: {outcome}"
    source = app(f"return Forecast(outcome=str({DUMPED}[0]))", setup=setup)
    source = source.replace('"/forecast"', '"/forecast", response_model=Forecast')
    assert check(project(tmp_path, source)) == expected


@pytest.mark.parametrize(
    ("handler", "validator"),
    [
        ('if label == "on_time":\n    label = "early"', ""),
        ('if label in ("on_time",):\n    raise HTTPException(409)', ""),
        ("", '@field_validator("outcome", mode="before")\n    def own(cls, v): return v[:5]'),
    ],
)
@pytest.mark.parametrize("result", ['{"outcome": label}', "Forecast(outcome=label)"])
def test_a_label_that_code_replaces_is_not_demanded(tmp_path, handler, validator, result):
    setup = f'class Forecast(BaseModel):\n    outcome: Literal["early", "late"]\n    {validator}'
    source = app(f"label = {DUMPED}[0]\n{handler}\nreturn {result}", setup=setup)
    source = source.replace('"/forecast"', '"/forecast", response_model=Forecast')
    assert check(project(tmp_path, source)) == []


def test_a_step_that_hides_the_values_is_named(tmp_path):
    report = driftlint.check(project(tmp_path, app(model="custom", vehicle=FREE)))
    assert report.findings == ()
    assert "pass through `FunctionTransformer`" in " ".join(report.coverage.not_checked)


def test_a_batch_is_compared_item_by_item(tmp_path):
    source = app("model.predict(pd.DataFrame([each.model_dump() for each in d]))", vehicle=STALE)
    source = source.replace("d: Delivery", "d: list[Delivery]")
    assert check(project(tmp_path, source)) == ["stale-enum [].vehicle van"]


def test_a_finding_points_at_the_values_and_names_the_load(tmp_path):
    [finding] = driftlint.check(project(tmp_path, app(vehicle=STALE))).findings
    at = finding.location
    assert at.source_line[at.column - 1 :][: at.width] == STALE
    assert (at.file.endswith("main.py"), finding.confidence) == (True, "proven")
    assert "main.py:13" in finding.evidence[0].detail
