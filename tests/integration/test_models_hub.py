"""Published models from Hugging Face, compared with what their own libraries say."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from models.kit import NUMBER, TEXT, api, array, at_most, check, enum, obj
from support.environments import environment

from driftlint.models import read_models

pytestmark = pytest.mark.integration

ASK = """
import json, sys
import huggingface_hub, onnxruntime, transformers

name, weights = sys.argv[1], sys.argv[2:]
folder = huggingface_hub.snapshot_download(name, allow_patterns=["*.json", "vocab.txt", *weights])
config = transformers.AutoConfig.from_pretrained(folder)
tokens = transformers.AutoTokenizer.from_pretrained(folder).model_max_length
said = {"folder": folder, "tokens": min(tokens, config.max_position_embeddings)}
said["labels"] = [config.id2label[number] for number in range(config.num_labels)]
for path in weights:
    session = onnxruntime.InferenceSession(f"{folder}/{path}")
    said["inputs"] = [tensor.name for tensor in session.get_inputs()]
    said["width"] = session.get_outputs()[0].shape[-1]
print(json.dumps(said))
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def download(name, *weights):
    command = [environment("models") / "python", "-c", ASK, name, *weights]
    quiet = {**os.environ, "HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}
    return json.loads(subprocess.check_output(command, env=quiet))


def test_an_exported_encoder():
    said = download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    for path in (Path(said["folder"]), Path(said["folder"], "onnx", "model.onnx")):
        [model] = read_models([str(path)])
        assert [tensor.name for tensor in model.inputs] == said["inputs"]
        assert {(t.datatype, t.shape, t.is_required) for t in model.inputs} == {
            ("INT64", (None, None), True)
        }
        assert model.outputs[0].shape[-1] == said["width"] == 384
        assert (model.token_limit.value, model.labels) == (said["tokens"], ())
        assert check(api(obj(text=TEXT), obj(embedding=array(NUMBER, 384))), path) == {}
        spec = api(obj(text=TEXT, max_length=at_most(1024)), obj(embedding=array(NUMBER, 768)))
        assert set(check(spec, path)) == {"loose-bound max_length", "shape-mismatch embedding"}


def test_a_classifier_without_its_weights():
    said = download("distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    [model] = read_models([said["folder"]])
    assert list(model.labels[0].classes.values) == said["labels"]
    assert model.token_limit.value == said["tokens"]
    spec = api(obj(text=TEXT), obj(label=enum("POSITIVE", "NEUTRAL", "NEGATIVE")))
    assert check(spec, said["folder"]) == {"dead-enum label": ["NEUTRAL"]}
