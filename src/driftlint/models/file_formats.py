"""Chooses a file's reader from its name and its first bytes."""

import re
from dataclasses import replace
from pathlib import Path

from driftlint.core.decoding import decode
from driftlint.core.model import Model
from driftlint.models import formats
from driftlint.models.json_formats import models_from_json, reporting_read_errors, validated
from driftlint.models.parsing import ubjson
from driftlint.models.parsing.files import (
    decoded,
    head_of,
    parse_json,
    read_json,
    read_text,
    refuse_pointer,
    unreadable,
)
from driftlint.models.parsing.signatures import CATBOOST_MAGIC, GGUF_MAGIC
from driftlint.models.parsing.stand_ins import stand_in_at

PICKLE_NAME = re.compile(
    r"\.(pkl|pickle|joblib|jbl|sav|dill|cloudpickle|skops|pt|pth|ckpt)"
    r"(\.(z|gz|bz2|xz|lzma|lz4|zip|tar))?$",
    re.IGNORECASE,
)
LIGHTGBM_START = re.compile(r"tree\s+version=")

# A protocol's number, one of joblib's compressions, or torch's archive.
_PICKLE_START = re.compile(
    rb"\x80[\x02-\x05]|\x78[\x01\x5e\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ|\x5d\0\0|\x04\x22\x4d\x18"
    rb"|PK\x03\x04.{26}[^\0]*/data\.pkl",
    re.DOTALL,
)
_OF_R = (".rds", ".rda", ".rdata")
_TRANSFORMERS_INPUTS = {"input_ids", "pixel_values", "input_values", "input_features"}


def read_file(path: Path) -> tuple[Model, ...]:
    """Return the models in a file that is no pickle.

    JSON, HDF5 or GGUF without a model gives none. Any other unknown file raises UnusableInput.
    """
    with reporting_read_errors(path):
        if not path.exists() and (stand_in := stand_in_at(path)):
            raise stand_in.error
        head = head_of(path)
        refuse_pointer(path, head)
        if not head and path.name != "config.pbtxt":  # Triton fills that in from the weights
            raise unreadable(path, "is empty")
        start = text_start(head)
        if ubjson.START.match(head):
            with path.open("rb") as file:
                return validated([formats.boosters.read_xgboost(ubjson.load(file), str(path))])
        if head.startswith(CATBOOST_MAGIC):
            return validated([formats.catboost.read_catboost(path)])
        if head.startswith(GGUF_MAGIC):
            return validated([model] if (model := formats.gguf.read_gguf(path)) else [])
        if head.startswith(b"\x89HDF"):
            return validated([model] if (model := formats.keras.read_hdf5(path)) else [])
        if start.startswith(("{", "[")) and not start.startswith(("{%", "{#", "{{")):
            return _read_json_file(path)
        return validated([_read_other(path, head, start)])


def is_pickle(path: Path) -> bool:
    """Whether a file is for `read_pickle`, by its first bytes or else by its name."""
    with reporting_read_errors(path):
        head = head_of(path)
    if ubjson.START.match(head) or head.startswith((b"{", b"\x89HDF", CATBOOST_MAGIC)):
        return False
    if path.suffix.lower() in _OF_R:  # compressed as joblib's are
        return False
    return bool(PICKLE_NAME.search(path.name)) or bool(_PICKLE_START.match(head))


def text_start(head: bytes) -> str:
    """Return a file's first bytes as text, without leading space or undecodable bytes."""
    return decode(head, "ignore").lstrip()


def _read_json_file(path: Path) -> tuple[Model, ...]:
    data = parse_json(decoded(path.read_bytes(), path), path)
    modules = path.with_name("modules.json")
    if path.name in ("config.json", modules.name) and modules.is_file():
        return validated([formats.sentence_transformers.read_sentence_transformer(modules)])
    models = models_from_json(data, str(path))
    if not models and formats.hugging_face.is_config(data):
        return validated([formats.hugging_face.read_hugging_face(path)])
    return models


def _read_other(path: Path, head: bytes, start: str) -> Model:
    suffix = path.suffix.lower()
    if suffix == ".mar" or head.startswith(b"PK"):
        return _read_zip(path)
    if suffix == ".pb":
        return formats.tensorflow.read_saved_model(path)
    if suffix == ".onnx" or head.startswith(b"\x08"):
        return _read_onnx_with_config(path)
    if LIGHTGBM_START.match(start):
        return formats.boosters.read_lightgbm(path)
    if path.name.lower() == "mlmodel" or re.search("^flavors:", start, re.MULTILINE):
        return formats.mlflow.read_mlflow(path)
    if suffix in (".pbtxt", ".textproto", ".txtpb"):
        return _read_protobuf_text(path)
    if suffix == ".safetensors":
        raise unreadable(path, "holds weights alone. Give the folder that has its config.json")
    if suffix in _OF_R:
        raise unreadable(path, "R's models are not read. Leave it out, or export it to ONNX")
    raise unreadable(path, "not a model")


def _read_zip(path: Path) -> Model:
    import zipfile
    import zlib

    keras, torchserve = formats.keras, formats.torchserve
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            is_keras = keras.CONFIG in names and torchserve.MANIFEST not in names
            return (keras.read_keras if is_keras else torchserve.read_archive)(archive, path)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise unreadable(path, "cut short, or not a Keras or TorchServe archive") from None


def _read_protobuf_text(path: Path) -> Model:
    if not re.search(r"^[^#\n]*\bfeature\s*:?\s*[{<\[]", read_text(path), re.MULTILINE):
        return formats.triton.read_triton(path)
    return formats.tfdv.read_tfdv(path)


def _read_onnx_with_config(path: Path) -> Model:
    """Read an ONNX file, with the labels and token limit in a transformer's `config.json`."""
    model = formats.onnx.read_onnx(path)
    folder = path.parent.parent if path.parent.name == "onnx" else path.parent
    configs = [place / "config.json" for place in (path.parent, folder)]
    config = next(filter(Path.is_file, configs), None)
    is_transformer = any(tensor.name in _TRANSFORMERS_INPUTS for tensor in model.inputs)
    if not (is_transformer and config and formats.hugging_face.is_config(read_json(config))):
        return model
    [beside] = _read_json_file(config)
    return replace(
        model,
        outputs=beside.outputs if beside.format == "sentence-transformers" else model.outputs,
        params=beside.params,
        labels=model.labels or beside.labels,
        token_limit=beside.token_limit,
        processor_settings=beside.processor_settings,
    )
