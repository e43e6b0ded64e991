"""Two models, in the same format and across formats."""

import json

import pytest
from support.cli import FIXTURES, driftlint

from driftlint import diff

MODELS = FIXTURES / "models"
TENSOR = {"name": "x", "type": "number", "datatype": "FP32", "shape": [None, 4]}


def said(old, new):
    return sorted(f"{f.rule.split('-')[0]}: {f.message}" for f in diff(old, new).findings)


def snapshot(path, *models):
    stated = [{"name": "m", "format": "onnx", **model} for model in models]
    path.write_text(json.dumps({"driftlint_snapshot": 1, "models": stated}))
    return path


def taking(*inputs, **more):
    return {"inputs": list(inputs), **more}


def segment(*values, **more):
    return taking({"name": "segment", "categories": {"values": list(values)}, **more})


def labels(*values):
    return {"labels": [{"classes": {"values": list(values)}}]}


def features(*names):
    return taking(*({"name": name, "type": "number"} for name in names), is_positional=True)


CASES = [
    (taking(TENSOR), taking(TENSOR)),
    (
        taking(TENSOR),
        taking({**TENSOR, "shape": [None, 5]}),
        "breaking: input `x` is now FP32 [any, 5] (was FP32 [any, 4])",
    ),
    (
        taking(TENSOR),
        taking({**TENSOR, "shape": [None, None]}),
        "safe: input `x` is now FP32 [any, any] (was FP32 [any, 4])",
    ),
    (
        {"outputs": [TENSOR]},
        {"outputs": [{**TENSOR, "shape": [None, None]}, {"name": "y"}]},
        "breaking: output `x` is now FP32 [any, any] (was FP32 [any, 4])",
        "safe: output `y` is new",
    ),
    (
        taking(TENSOR),
        taking({**TENSOR, "datatype": "FP16"}),
        "risky: input `x` is now FP16 [any, 4] (was FP32 [any, 4])",
    ),
    (taking(TENSOR), taking(TENSOR, {"name": "y"}), "breaking: input `y` is new, and required"),
    (taking(TENSOR), taking(TENSOR, {"name": "y", "default": 1}), "safe: input `y` is new"),
    (taking(TENSOR, {"name": "y"}), taking({"name": "y"}, TENSOR)),
    (taking(TENSOR), taking({**TENSOR, "maximum": 1}), "breaking: input `x` now has maximum 1"),
    (
        taking({"name": "o", "members": [{"name": "a", "is_required": False}]}),
        taking({"name": "o", "members": [{"name": "a", "is_required": True}]}),
        "breaking: input `o.a` is now required",
    ),
    (
        {"params": [{"name": "t", "default": 1}]},
        {"params": [{"name": "t", "default": 0.5}]},
        "risky: parameter `t` now has the default 0.5 (was 1)",
    ),
    (
        segment("a", "b"),
        segment("c", "a"),
        'breaking: input `segment` may no longer be "b"',
        'safe: input `segment` may now be "c"',
    ),
    (
        segment("a", "c", is_encoded=True),
        segment("a", "b", "c", is_encoded=True),
        'breaking: input `segment` has moved: "c" from position 1 to 2',
        'safe: input `segment` may now be "b"',
    ),
    (
        labels("ham", "spam"),
        labels("spam", "ham"),
        'breaking: the label has moved: "ham" from position 0 to 1, "spam" from position 1 to 0',
    ),
    (labels("a", "b"), labels("a", "b", "c"), 'breaking: the label may now be "c"'),
    (labels("a", "b", "c"), labels("a", "b"), 'risky: the label may no longer be "c"'),
    (labels("a", "N/A", "N/A"), labels("a", "N/A", "N/A")),
    (
        features("age", "spend"),
        features("spend", "age"),
        'breaking: the features have moved: "age" from position 0 to 1, '
        '"spend" from position 1 to 0',
    ),
    (features("", ""), features("", "", ""), "breaking: a row now has 3 features (had 2)"),
    (features("", ""), features("age", "spend")),
    (
        {"max_batch_size": {"value": 64}},
        {"max_batch_size": {"value": 8}},
        "breaking: the batch now has a limit of 8 rows (was 64 rows)",
    ),
    (
        {"offers": [{"id": "a"}, {"id": "b", "token_limit": 8}]},
        {"offers": [{"id": "b", "token_limit": 16}]},
        'breaking: the model may no longer be "a"',
        "safe: `b` now has a limit of 16 tokens (was 8 tokens)",
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_each_kind_of_fact(tmp_path, case):
    old, new, *expected = case
    files = snapshot(tmp_path / "old.json", old), snapshot(tmp_path / "new.json", new)
    assert said(*files) == sorted(expected)


@pytest.mark.parametrize("name", ["pipeline.onnx", "orders", "xgboost.json", "birds.mar"])
def test_a_model_is_the_same_as_its_snapshot(tmp_path, name):
    driftlint("inspect", MODELS / name, "--format", "json", "--output", tmp_path / "saved.json")
    assert said(tmp_path / "saved.json", MODELS / name) == []


def test_the_same_table_in_two_formats():
    assert said(MODELS / "lightgbm.txt", MODELS / "xgboost.json") == []
    assert said(MODELS / "xgboost-array.json", MODELS / "network.onnx") == []


def test_other_tables_in_two_formats():
    assert said(MODELS / "lightgbm.txt", MODELS / "network.onnx") == [
        "breaking: a row now has 2 features (had 6)",
        'breaking: the label may now be "high", "low", "medium"',
        "risky: the label may no longer be 0, 1, 2",
    ]
    found = said(MODELS / "pipeline.onnx", MODELS / "schema.pbtxt")
    assert [each for each in found if "`city`" in each or "`plan`" in each] == [
        'breaking: input `city` may no longer be "Bern", "Oslo"',
        'risky: input `plan` may no longer be "team"',
    ]


def test_onnx_against_the_triton_configuration_that_serves_it(tmp_path):
    (tmp_path / "labels.txt").write_text("low\nhigh\nmedium\n")
    (tmp_path / "config.pbtxt").write_text(
        'name: "network" max_batch_size: 8\n'
        'input { name: "X" data_type: TYPE_FP32 dims: 3 }\n'
        'output { name: "probabilities" data_type: TYPE_FP32 dims: 3 label_filename: "labels.txt" }'
    )
    assert said(MODELS / "network.onnx", tmp_path / "config.pbtxt") == [
        "breaking: input `X` is now FP32 [any, 3] (was FP32 [any, 2])",
        'breaking: the label has moved: "high" from position 0 to 1, "low" from position 1 to 0',
        "risky: output `label` was removed",
    ]


def test_several_models_are_paired_by_name(tmp_path):
    old = snapshot(tmp_path / "old.json", *({"name": n, **labels("x")} for n in "ab"))
    new = snapshot(tmp_path / "new.json", *({"name": n, **labels("x", "y")} for n in "cb"))
    assert said(old, new) == [
        "breaking: model `a` was removed",
        'breaking: the label of `b` may now be "y"',
        "safe: model `c` is new",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("birds.mar", "schema.pbtxt"), "nothing was compared"),
        (("network.onnx", "../diff/new.yaml"), "Give two contracts or two models"),
        (("../diff/new.yaml", "network.onnx"), "Give two contracts or two models"),
        (("network.onnx", "network.onnx", "--traffic", "x"), "--traffic needs two specs"),
        (("../../LICENSE", "network.onnx"), "LICENSE: not a model"),
    ],
)
def test_what_cannot_be_compared_is_refused(arguments, message):
    run = driftlint("diff", *arguments, cwd=MODELS)
    assert run.code == 2
    assert message in run.err
