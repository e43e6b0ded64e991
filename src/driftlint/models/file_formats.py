"""Choose a file's reader from its name and its first bytes."""

import json
import re
from dataclasses import replace
from pathlib import Path

from driftlint.core.declaration import Model
from driftlint.core.errors import UnusableInput
from driftlint.models.boosters import read_lightgbm
from driftlint.models.files import (
    decoded,
    parse_json,
    read_json,
    read_text,
    refuse_pointer,
    unreadable,
)
from driftlint.models.hugging_face import is_config, read_hugging_face
from driftlint.models.json_formats import models_from_json, refusing_damage, well_typed
from driftlint.models.mlflow import read_mlflow
from driftlint.models.sentence_transformers import read_sentence_transformer
from driftlint.models.tensorflow import read_saved_model
from driftlint.models.triton import read_triton

PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth", ".bin", ".ckpt", ".skops")
LIGHTGBM_START = re.compile(r"tree\s+version=")

_HEAD_BYTES = 4096
_UBJSON_START = re.compile(r"\{[LUiIl][\x00-\x1f]")
_TRANSFORMERS_INPUTS = {"input_ids", "pixel_values", "input_values", "input_features"}


def read_file(path: Path) -> tuple[Model, ...]:
    """Empty for JSON that describes no model. Any other foreign file is refused."""
    with refusing_damage(path):
        head = head_of(path)
        if path.suffix.lower() in PICKLES or re.match(rb"\x80[\x02-\x05]", head):
            raise pickle_refusal(path)
        refuse_pointer(path, head)
        if not head and path.name != "config.pbtxt":  # Triton fills that in from the weights
            raise unreadable(path, "is empty")
        start = text_start(head)
        if _UBJSON_START.match(head.decode("latin-1")):
            raise UnusableInput(
                f"{path}: XGBoost's binary UBJSON, which is not read. "
                'Save the model as JSON: `booster.save_model("model.json")`.'
            )
        if start.startswith(("{", "[")):
            return _read_json_file(path)
        return well_typed([_read_other(path, head, start)])


def head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def text_start(head: bytes) -> str:
    return head.decode(json.detect_encoding(head), errors="ignore").lstrip()


def pickle_refusal(path: Path) -> UnusableInput:
    return UnusableInput(
        f"{path}: a pickle, which is never loaded because that would run its code. Export the "
        "model to ONNX, save it with an MLflow signature, or give the Hugging Face folder."
    )


def _read_json_file(path: Path) -> tuple[Model, ...]:
    data = parse_json(decoded(path.read_bytes(), path), path)
    modules = path.with_name("modules.json")
    if path.name in ("config.json", modules.name) and modules.is_file():
        return well_typed([read_sentence_transformer(modules)])
    models = models_from_json(data, str(path))
    return well_typed([read_hugging_face(path)]) if not models and is_config(data) else models


def _read_other(path: Path, head: bytes, start: str) -> Model:
    suffix = path.suffix.lower()
    if suffix == ".mar" or head.startswith(b"PK"):
        from driftlint.models.torchserve import read_archive

        return read_archive(path)
    if suffix == ".pb":
        return read_saved_model(path)
    if suffix == ".onnx" or head.startswith(b"\x08"):
        return _read_onnx_with_config(path)
    if LIGHTGBM_START.match(start):
        return read_lightgbm(path)
    if path.name.lower() == "mlmodel" or re.search("^flavors:", start, re.MULTILINE):
        return read_mlflow(path)
    if suffix in (".pbtxt", ".textproto", ".txtpb"):
        return _read_protobuf_text(path)
    if suffix == ".safetensors":
        raise unreadable(path, "holds weights alone. Give the folder that has its config.json")
    raise unreadable(path, "not a model")


def _read_protobuf_text(path: Path) -> Model:
    if not re.search(r"^[^#\n]*\bfeature\s*:?\s*[{<\[]", read_text(path), re.MULTILINE):
        return read_triton(path)
    from driftlint.models.tfdv import read_tfdv

    return read_tfdv(path)


def _read_onnx_with_config(path: Path) -> Model:
    """An exported transformer leaves its labels and its token limit in `config.json`."""
    from driftlint.models.onnx import read_onnx

    model = read_onnx(path)
    folder = path.parent.parent if path.parent.name == "onnx" else path.parent
    configs = [place / "config.json" for place in (path.parent, folder)]
    config = next(filter(Path.is_file, configs), None)
    is_transformer = any(tensor.name in _TRANSFORMERS_INPUTS for tensor in model.inputs)
    if not (is_transformer and config and is_config(read_json(config))):
        return model
    [beside] = _read_json_file(config)
    return replace(
        model,
        outputs=beside.outputs if beside.format == "sentence-transformers" else model.outputs,
        params=beside.params,
        labels=model.labels or beside.labels,
        token_limit=beside.token_limit,
    )
