"""Files, folders, patterns and URLs, and what is refused."""

import json
import pickle
import random
import shutil
import threading
import tracemalloc
from contextlib import suppress
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import onnx
import pytest
from models.kit import SAVED, TEXT, api, encoder, enum, graph, obj, write
from support.cli import driftlint

from driftlint import UnusableInput
from driftlint.models import find_models, models_from_json, read_models

LFS = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'ab' * 32}\nsize 90405214\n"
DVC = "outs:\n- md5: 0123\n  size: 90405214\n  path: model.onnx\n"
LISTING = {"object": "list", "data": [{"id": "quill", "object": "model"}]}
READABLE = ["pipeline.onnx", "xgboost.json", "lightgbm.txt", "schema.pbtxt", "birds.mar"]


def refusal(path):
    run = driftlint("check", api(obj(plan=TEXT)), "--model", path)
    assert (run.code, run.out) == (2, "")
    return run.err


class Trap:
    def __reduce__(self):
        return open, ("loaded", "w")


@pytest.mark.parametrize("name", ["model.pkl", "model.joblib", "model.pt", "model.bin", "m.onnx"])
def test_a_pickle_is_never_loaded(name):
    with pytest.raises(UnusableInput, match=f"{name}: describes no model"):
        read_models([write(name, pickle.dumps(Trap()))])
    assert not Path("loaded").exists()


@pytest.mark.parametrize(
    ("name", "content", "given", "message"),
    [
        ("model.onnx", LFS, "model.onnx", "git lfs pull"),
        ("models/a.onnx", LFS, "models", "git lfs pull"),
        ("model.onnx.dvc", DVC, "model.onnx", "dvc pull"),
        ("model.onnx.dvc", DVC, "model.onnx.dvc", "dvc pull"),
        ("models.dvc", DVC, "models/a.onnx", "dvc pull"),
        ("models/a.onnx.dvc", DVC, "models", "dvc pull"),
        ("models/model.pkl", "x", "models", "truncated, damaged or not a pickle"),
        ("models/notes.md", "x", "models", "holds no model"),
        ("other", "x", "model.onnx", "no such file"),
        ("model.onnx", "", "model.onnx", "is empty"),
        ("model.onnx", "<html>Sign in</html>", "model.onnx", "not an ONNX model"),
        ("model.json", '{"openapi": "3.1.0"}', "model.json", "describes no model"),
        ("model.json", '{"name": "m", "inputs": [{"datatype": 1}]}', "model.json", "not laid out"),
        ("m/config.pbtxt", 'name: "m"\ninput { dims: [', "m", "config.pbtxt:2: not valid protobuf"),
        ("saved_model.pb", "text", "saved_model.pb", "not a TensorFlow"),
        ("s.json", '{"driftlint_snapshot": 2}', "s.json", "Upgrade driftlint"),
    ],
)
def test_refusals_name_the_cause(name, content, given, message):
    write(name, content)
    with pytest.raises(UnusableInput, match=message):
        read_models([given])


def test_xgboosts_binary_format_states_what_its_json_does():
    binary, text = read_models([str(SAVED / "xgboost.model"), str(SAVED / "xgboost-array.json")])
    assert binary.inputs == text.inputs != ()


@pytest.mark.parametrize("name", READABLE)
def test_a_truncated_file_names_itself_and_the_formats(name):
    content = (SAVED / name).read_bytes()
    message = refusal(write(name, content[: len(content) * 2 // 3 + 1]))
    assert name in message
    assert "The formats that are understood: ONNX" in message


@pytest.mark.parametrize("name", [*READABLE, "orders/MLmodel"])
def test_a_damaged_file_is_read_or_refused(name):
    chance, content = random.Random(name), (SAVED / name).read_bytes()
    read = 0
    for _ in range(100):
        damaged = bytearray(content)
        damaged[chance.randrange(len(damaged))] = chance.choice(b'\x00\xff\x08"[{1-a')
        with suppress(UnusableInput):
            read += len(read_models([write(name, bytes(damaged))]))
    assert 0 < read < 100


@pytest.mark.parametrize("name", ["xgboost.json", "lightgbm.txt", "schema.pbtxt", "orders/MLmodel"])
def test_a_file_that_windows_saved(name):
    text = "\ufeff" + (SAVED / name).read_text(encoding="utf-8").replace("\n", "\r\n")
    [clean], [saved] = (
        read_models([str(SAVED / name)]),
        read_models([write(f"my files/{name}", text)]),
    )
    assert [(v.name, v.categories) for v in saved.inputs] == [
        (v.name, v.categories) for v in clean.inputs
    ]


def test_weights_are_stepped_over():
    model = onnx.load(graph("(float[N,4] x) => (float[N,2] y)", labels=["a", "b"]))
    weights = onnx.numpy_helper.from_array(np.zeros(2**21, "f"), "w")
    model.graph.initializer.append(weights)
    model.graph.node.append(onnx.helper.make_node("Constant", [], ["c"], value=weights))
    onnx.save(model, "model.onnx")
    read_models(["model.onnx"])  # imports the reader
    tracemalloc.start()
    [read] = read_models(["model.onnx"])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert read.labels[0].classes.values == ("a", "b")
    assert peak < 2**20


def test_a_folder_holds_models_of_any_format():
    for name in READABLE:
        shutil.copy(SAVED / name, Path(write("models/README.txt", "Models.")).parent)
    shutil.copytree(SAVED / "orders", "models/orders")
    write("models/bert/config.json", {"model_type": "bert"})
    write("models/bert/onnx/model.onnx", LFS)
    write("models/bert/pytorch_model.bin", "weights")
    write("models/request.json", {"inputs": [{"name": "x", "datatype": "FP32", "data": [1]}]})
    for hidden in (".cache", "node_modules", "env"):
        encoder(f"models/{hidden}/stray.onnx", plan=["a"])
    write("models/env/pyvenv.cfg", "")
    Path("models/loop").symlink_to(".")
    found = [path.name for path in find_models(Path())]
    assert found == sorted([*READABLE, "bert", "orders"])
    formats = [model.format for model in read_models(["models", "models/*.onnx"])]
    assert formats == [
        "hugging-face",
        "torchserve",
        "lightgbm",
        "mlflow",
        "onnx",
        "tfdv",
        "xgboost",
    ]


@pytest.mark.parametrize("data", [None, [], {}, {"data": []}, {"error": "no"}, {"metadata": 1}])
def test_json_in_no_known_format(data):
    assert models_from_json(data, "answer") == ()


@pytest.fixture
def server(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_a_running_server(server):
    write("served/v1/models", LISTING)
    spec = api(obj(model=enum("retired")))
    run = driftlint("check", spec, "--model", f"{server}/v1/models?key=secret", "--format", "json")
    assert run.finding("stale-enum")["evidence"][0]["at"] == f"{server}/v1/models"
    assert "secret" not in run.out


def test_a_url_that_gives_no_metadata(server):
    write("served/page", "<html>")
    assert "404" in refusal(f"{server}/v2/models/none")
    assert "no model's metadata" in refusal(f"{server}/page")
    assert "secret" not in refusal(server.replace("://", "://user:secret@"))


def test_standard_input():
    spec = api(obj(model=enum("quill", "retired")))
    run = driftlint(
        "check", spec, "--model", "-", "--format", "json", stdin=json.dumps(LISTING).encode()
    )
    assert run.findings == {("dead-enum", "body", "model")}
