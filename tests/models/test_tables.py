"""Models whose inputs are a table's columns: MLflow, TFDV, XGBoost and LightGBM."""

import pytest
from models.kit import (
    INTEGER,
    NUMBER,
    SAVED,
    TEXT,
    api,
    array,
    at_most,
    check,
    enum,
    notes,
    nullable,
    obj,
    positions,
    row,
    write,
)

from driftlint import UnusableInput
from driftlint.models import read_models

ORDERS, SCHEMA = SAVED / "orders", SAVED / "schema.pbtxt"
ORDER = {"amount": NUMBER, "visits": INTEGER, "seats": INTEGER}
COLUMNS = ("Unused", "Plan", "City", "Tier", "Spend 30D", "Age")


def invocations(answer=None, optional=(), **changes):
    record = obj(optional, **{name: s for name, s in (ORDER | changes).items() if s})
    return api(obj(dataframe_records=array(record)), answer, "/invocations")


def split(columns, cells):
    return api(obj(dataframe_split=obj(columns=columns, data=array(cells))), path="/invocations")


def constants(*names):
    return positions(*({"const": name} for name in names))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"amount": INTEGER, "unknown": TEXT}, set()),
        ({"amount": nullable(NUMBER)}, set()),
        ({"visits": nullable(INTEGER)}, {"null-mismatch visits"}),
        ({"visits": NUMBER}, {"type-mismatch visits"}),
        ({"visits": TEXT}, {"type-mismatch visits"}),
        ({"visits": array(INTEGER)}, {"shape-mismatch visits"}),
        ({"seats": at_most(2**31)}, {"loose-bound seats"}),
        ({"seats": at_most(2**31 - 1), "visits": at_most(2**40)}, set()),
        ({"coupon": TEXT}, {"false-required coupon"}),
        ({"optional": ["amount"]}, {"missing-required amount"}),
        ({"seats": None}, {"undocumented-field seats"}),
        ({"optional": ["basket"], "basket": NUMBER}, {"type-mismatch basket"}),
        ({"optional": ["basket"], "basket": array(obj(sku=TEXT, gift=TEXT))}, set()),
        (
            {"optional": ["basket"], "basket": array(obj(count=TEXT))},
            {
                "type-mismatch basket[].count",
                "false-required basket[].count",
                "undocumented-field basket[].sku",
            },
        ),
        (
            {"optional": ["extras"], "extras": {"type": "object", "additionalProperties": TEXT}},
            {"type-mismatch extras.*"},
        ),
    ],
)
def test_mlflow_columns(changes, expected):
    found = check(invocations(**changes), ORDERS)
    assert {key.replace("dataframe_records[].", "") for key in found} == expected


def test_mlflow_refuses_other_nested_properties():
    spec = invocations(optional=["basket"], basket=array(obj(sku=TEXT, gift=TEXT)))
    assert notes(spec, ORDERS) == {"rejects-valid dataframe_records[].basket[].gift"}


def test_behind_a_server_of_its_own_an_input_may_be_made_or_parsed():
    spec = api(obj(amount=NUMBER, visits=TEXT))
    assert notes(spec, ORDERS) == {"type-mismatch visits"}


def test_every_mlflow_param_has_a_default():
    body = obj(dataframe_records=array(obj(**ORDER)), params=obj(threshold=NUMBER, other=TEXT))
    assert check(api(body, path="/invocations"), ORDERS) == {"false-required params.threshold": []}


def test_an_mlflow_tensor_includes_its_batch_axis():
    assert check(invocations(obj(predictions=array(array(NUMBER, 3)))), ORDERS) == {}
    assert set(check(invocations(obj(predictions=array(array(NUMBER, 2)))), ORDERS)) == {
        "shape-mismatch predictions[]"
    }
    assert set(check(invocations(obj(predictions=array(NUMBER))), ORDERS)) == {
        "shape-mismatch predictions"
    }


def test_mlflow_reorders_columns_that_travel_with_their_names():
    names = constants("seats", "amount", "visits")
    assert check(split(names, positions(INTEGER, NUMBER, INTEGER)), ORDERS) == {}
    assert check(split(names, array(NUMBER)), ORDERS) == {}
    assert set(check(split(names, positions(INTEGER, TEXT, INTEGER)), ORDERS)) == {
        "type-mismatch dataframe_split.data[][]"
    }


def test_a_split_frame_that_lacks_a_column():
    assert set(check(split(constants("seats", "amount"), array({})), ORDERS)) == {
        "undocumented-field dataframe_split.columns.visits"
    }
    assert check(split(array(enum("seats", "amount", "extra")), array({})), ORDERS) == {
        "stale-enum dataframe_split.columns[]": ["visits"]
    }


def test_a_spec_may_offer_several_of_mlflows_envelopes():
    records = array(obj(("amount",), **ORDER))
    body = {"properties": {"dataframe_records": records, "instances": records}}
    assert set(check(api(body, path="/invocations"), ORDERS)) == {
        "missing-required dataframe_records[].amount",
        "missing-required instances[].amount",
    }


def test_nameless_mlflow_columns_are_counted():
    columns = """'[{"type": "double"}, {"type": "double"}, {"type": "double"}]'"""
    write("m/MLmodel", f"flavors: {{}}\nsignature:\n  inputs: {columns}\n  outputs: null\n")
    spec = api(obj(inputs=array(array(NUMBER, 4))), path="/invocations")
    assert check(spec, "m") == {"shape-mismatch inputs[]": []}


def test_a_model_without_a_signature_is_not_a_pass():
    write("m/MLmodel", "flavors:\n  sklearn:\n    pickled_model: model.pkl\nsignature: null\n")
    with pytest.raises(UnusableInput, match="declares no inputs"):
        check(invocations(), "m")


def trips(optional=("tags",), **changes):
    fields = {
        "city": enum("Zürich", "Lyon"),
        "plan": enum("basic", "pro"),
        "seats": {**INTEGER, "minimum": 1, "exclusiveMaximum": 9},
        "share": {**NUMBER, "minimum": 0.1, "maximum": 0.7},
        "tags": array(TEXT, minItems=1, maxItems=5),
    }
    return api(obj(instances=array(obj(optional, **fields | changes))), path="/trips:predict")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, set()),
        ({"city": enum("Lyon", "Rome")}, {"stale-enum city", "dead-enum city"}),
        ({"plan": enum("basic", "pro", "tolerated")}, set()),
        ({"plan": enum("basic")}, {"stale-enum plan"}),
        ({"seats": {**INTEGER, "minimum": 0, "maximum": 8}}, {"loose-bound seats"}),
        ({"seats": {**INTEGER, "minimum": 1}}, {"loose-bound seats"}),
        ({"seats": {**INTEGER, "minimum": 1, "maximum": 6}}, {"tight-bound seats"}),
        ({"seats": enum(1, 2, 9)}, {"dead-enum seats"}),
        ({"share": {**NUMBER, "minimum": 0.1, "maximum": 1}}, {"loose-bound share"}),
        ({"tags": array(TEXT, maxItems=9)}, {"loose-bound tags"}),
        ({"optional": ("tags", "seats")}, {"missing-required seats"}),
        ({"optional": ()}, {"false-required tags"}),
        ({"optional": ("tags", "label", "fax"), "label": TEXT, "fax": NUMBER}, set()),
    ],
)
def test_tfdv(changes, expected):
    found = check(trips(**changes), SCHEMA)
    assert {key.replace("instances[].", "") for key in found} == expected


def test_tfdv_octal_escapes_are_utf8():
    model = write(
        "schema.pbtxt",
        'feature { name: "city" type: BYTES string_domain { value: "Z\\303\\274rich" } }',
    )
    assert read_models([model])[0].inputs[0].categories.values == ("Zürich",)


@pytest.fixture(params=["xgboost.json", "lightgbm.txt"])
def booster(request):
    return SAVED / request.param


def test_a_booster_takes_its_columns_by_position(booster):
    assert check(api(obj(x=row(*COLUMNS))), booster) == {}
    swapped = row(*COLUMNS[:4], "Age", "Spend 30D")
    assert set(check(api(obj(x=array(swapped))), booster)) == {"feature-order x[]"}
    assert set(check(api(obj(x=row(*COLUMNS[:5]))), booster)) == {"shape-mismatch x"}


def test_a_booster_does_not_reorder_a_split_frame(booster):
    names = constants("plan", "unused", "city", "tier", "spend_30d", "age")
    assert set(check(split(names, array({})), booster)) == {"feature-order dataframe_split.columns"}


def test_named_fields_have_no_order_and_the_training_range_is_no_bound(booster):
    age = {**NUMBER, "minimum": 0, "maximum": 150}
    body = obj(
        ("age",), age=nullable(age), tier=enum(1, 2), plan=enum("pro", "team", "basic", "gold")
    )
    assert check(api(body), booster) == {"stale-enum tier": [5], "dead-enum plan": ["gold"]}


def test_xgboost_corrupts_categories_that_are_not_ascii():
    spec = api(
        obj(age=NUMBER, plan=enum("basic", "pro", "team"), city=enum("Bern", "Lyon", "Oslo"))
    )
    assert check(spec, SAVED / "xgboost.json") == {}
    assert check(spec, SAVED / "lightgbm.txt") == {"stale-enum city": ["Zürich"]}


@pytest.mark.parametrize("name", ["xgboost-array.json", "lightgbm-array.txt"])
def test_a_booster_without_names_has_only_a_width(name):
    assert check(api(obj(x=row("Column_1", "Column_0"))), SAVED / name) == {}
    assert check(api(obj(x=array(NUMBER, 3))), SAVED / name) == {"shape-mismatch x": []}


def test_lightgbm_names_may_have_accents():
    text = (SAVED / "lightgbm.txt").read_text(encoding="utf-8").replace(" age", " âge")
    assert read_models([write("m.txt", text)])[0].inputs[-1].name == "âge"


def test_a_booster_counts_its_classes(booster):
    body = obj(x=array(NUMBER, 6))
    answer = obj(label=enum("a", "b", "c"), probabilities=array(NUMBER, 2))
    assert check(api(body, answer), booster) == {"shape-mismatch probabilities": []}
