"""TF Serving, TorchServe, and lists of models."""

import json
import zipfile

import pytest
from models.kit import (
    INTEGER,
    NUMBER,
    SAVED,
    TEXT,
    api,
    apis,
    array,
    at_most,
    check,
    enum,
    obj,
    post,
    write,
)

from driftlint.models import read_models

PREDICT = "/v1/models/fare:predict"


def metadata(**inputs):
    def info(name, dtype, *sizes):
        dims = [{"size": str(size), "name": ""} for size in sizes]
        return {"name": f"serving_default_{name}:0", "dtype": dtype, "tensor_shape": {"dim": dims}}

    signatures = {
        "__saved_model_init_op": {"outputs": {"__saved_model_init_op": {"dtype": "DT_INVALID"}}},
        "serving_default": {
            "inputs": {name: info(name, *described) for name, described in inputs.items()},
            "outputs": {"fare": info("fare", "DT_FLOAT", -1, 1)},
            "defaults": {"hour": {"dtype": "DT_INT64"}},
        },
    }
    content = {"signature_def": {"signature_def": signatures}}
    return write("m.json", {"model_spec": {"name": "fare", "version": "7"}, "metadata": content})


def saved_model(path, width):
    """The wire format, field by field: `meta_graphs`, `signature_def`, `inputs`, `tensor_shape`."""

    def field(number, payload):
        size = len(payload)
        length = bytes([size]) if size < 128 else bytes([size & 127 | 128, size >> 7])
        return bytes([number << 3 | 2]) + length + payload

    axes = field(2, b"\x08" + b"\xff" * 9 + b"\x01") + field(2, bytes([8, width]))
    tensor = field(1, b"serving_default_x:0") + b"\x10\x01" + field(3, axes)
    signature = field(1, field(1, b"x") + field(2, tensor))
    entry = field(5, field(1, b"serving_default") + field(2, signature))
    return write(path, b"\x08\x01" + field(2, field(2, b"graph" * 2000) + entry))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (obj(instances=array(array(NUMBER, 12))), set()),
        (obj(instances=array(obj(x=array(NUMBER, 12)))), set()),
        (obj(inputs=array(array(NUMBER, 12))), set()),
        (obj(inputs=obj(x=array(array(NUMBER, 12)))), set()),
        (obj(instances=array(array(NUMBER, 10))), {"shape-mismatch instances[]"}),
        (obj(instances=array(array(TEXT, 12))), {"type-mismatch instances[][]"}),
        (obj(inputs=obj(x=array(NUMBER, 12))), {"shape-mismatch inputs.x"}),
        (obj(instances=array(obj(x=array(array(NUMBER, 12))))), {"shape-mismatch instances[].x"}),
    ],
)
def test_instances_drop_the_batch_axis_and_inputs_keep_it(body, expected):
    spec = api(body, obj(predictions=array(NUMBER)), PREDICT)
    assert set(check(spec, metadata(x=("DT_FLOAT", -1, 12)))) == expected


def test_rest_needs_even_an_input_that_has_a_default():
    model = metadata(image=("DT_STRING", -1), hour=("DT_INT64", -1), zone=("DT_INT64", -1))
    body = obj(instances=array(obj(("hour",), image=obj(b64=TEXT), hour=INTEGER)))
    assert set(check(api(body, path=PREDICT), model)) == {
        "missing-required instances[].hour",
        "undocumented-field instances[].zone",
    }


def test_the_highest_version_folder_is_served():
    saved_model("fare/9/saved_model.pb", 10)
    saved_model("fare/10/saved_model.pb", 12)
    path = "/v1/models/fare/versions/{version}:predict"
    spec = api(obj(instances=array(array(NUMBER, 12))), None, path, version=enum(9))
    assert check(spec, "fare") == {"stale-enum version": [10], "dead-enum version": [9]}
    assert check(spec, "fare/10") == {"stale-enum version": [10]}


def test_a_path_for_another_version_is_not_held_against_this_one():
    paths = {
        f"/v1/models/fare/versions/{version}:predict": post(obj(instances=array(array(NUMBER, n))))
        for version, n in ((6, 10), (7, 12))
    }
    assert check(apis(paths), metadata(x=("DT_FLOAT", -1, 12))) == {}


def test_a_torchserve_archive():
    answer = obj(label=enum("robin", "wren"))
    spec = api(TEXT, answer, "/predictions/birds/{version}", version=enum("1.0"))
    assert check(spec, SAVED / "birds.mar") == {
        "stale-enum label": ["blue heron"],
        "stale-enum version": ["3.0"],
    }


@pytest.mark.parametrize(
    "names",
    [{"1": "b", "0": "a"}, {"0": ["n1", "a"], "1": ["b"]}, {"object_type_names": ["a", "b"]}],
)
def test_every_layout_of_index_to_name(names, tmp_path):
    with zipfile.ZipFile("m.mar", "w") as archive:
        archive.writestr("MAR-INF/MANIFEST.json", json.dumps({"model": {"modelName": "m"}}))
        archive.writestr("index_to_name.json", json.dumps(names))
    assert read_models(["m.mar"])[0].labels[0].classes.values == ("a", "b")
    assert [path.name for path in tmp_path.iterdir()] == ["m.mar"]


def listing(name="models.json", **limits):
    data = [{"id": id, "object": "model", "max_model_len": n} for id, n in limits.items()]
    return write(name, {"object": "list", "data": data})


def two_operations(chat, max_tokens=100):
    return apis(
        {
            "/chat": post(obj(model=enum(*chat), max_tokens=at_most(max_tokens))),
            "/embed": post(obj(model=enum("embed1"))),
        }
    )


def test_an_id_is_stale_only_if_no_operation_lists_it():
    assert check(two_operations(["chat1"]), listing(chat1=None, embed1=None)) == {}
    assert check(
        two_operations(["chat1", "chat0"]), listing(chat1=None, embed1=None, embed2=None)
    ) == {
        "stale-enum /embed model": ["embed2"],
        "dead-enum /chat model": ["chat0"],
    }


def test_two_listings_are_one_offer():
    models = listing("a.json", chat1=None), listing("b.json", embed1=None)
    assert check(two_operations(["chat1"]), *models) == {}
    assert check(two_operations(["chat1"]), models[0]) == {"dead-enum /embed model": ["embed1"]}


@pytest.mark.parametrize(
    ("second", "max_tokens", "is_loose"),
    [(8192, 8192, False), (8192, 16, False), (8192, 8193, True), (None, 99999, False)],
)
def test_max_tokens_is_loose_only_above_the_largest_model_in_its_enum(second, max_tokens, is_loose):
    model = listing(chat1=4096, chat2=second, embed1=10**6)
    found = check(two_operations(["chat1", "chat2"], max_tokens), model)
    assert set(found) == ({"loose-bound /chat max_tokens"} if is_loose else set())


def test_an_adapter_goes_with_its_parent():
    data = [
        {"id": "chat1", "object": "model", "max_model_len": 4096},
        {"id": "embed1", "object": "model"},
        {"id": "embellish", "object": "model", "parent": "chat1", "max_model_len": None},
    ]
    model = write("models.json", {"object": "list", "data": data})
    assert check(two_operations(["chat1"]), model) == {"stale-enum /chat model": ["embellish"]}
    assert set(check(two_operations(["chat1", "embellish"], 5000), model)) == {
        "loose-bound /chat max_tokens"
    }
