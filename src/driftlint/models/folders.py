"""Find the models below a folder."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from driftlint.core.declaration import Model
from driftlint.core.errors import UnusableInput
from driftlint.models.file_formats import (
    LIGHTGBM_START,
    PICKLES,
    head_of,
    pickle_refusal,
    read_file,
    text_start,
)
from driftlint.models.files import dvc_pointer, unreadable
from driftlint.models.json_formats import refusing_damage, well_typed

# A folder that has one of these files is one model, whatever else is in it.
_MARKERS = ("config.pbtxt", "MLmodel", "saved_model.pb", "MAR-INF/MANIFEST.json")
_BINARY = (".onnx", ".mar", ".ubj")
_SKIPPED = ("node_modules", "site-packages", "__pycache__")
_TRANSFORMERS_KEY = re.compile(r'"(model_type|architectures|id2label|sentence_transformers\.\S*)"')
_JSON_KEY = re.compile(
    r'"(driftlint_snapshot|learner|signature_def|datatype|data_type|max_batch_size|owned_by'
    r'|implementation)"\s*:|"object"\s*:\s*"model"'
)
_PROTOBUF_KEY = re.compile(r"^\s*(feature\s*:?\s*[{<]|max_batch_size\s*:)", re.MULTILINE)
_LARGEST_TRIED = 2**20


def find_models(folder: Path) -> list[Path]:
    """The files, and the folders that are one model each, that look like models."""
    return [path for path in _candidates(folder) if _seems_a_model(path)]


def read_folder(folder: Path) -> tuple[Model, ...]:
    with refusing_damage(folder):
        paths = list(_candidates(folder))
    models = [model for path in paths for model in _read_candidate(path)]
    if not models:
        raise _nothing_in(folder)
    return tuple(models)


def _candidates(folder: Path) -> Iterator[Path]:
    if _marker(folder):
        yield folder
        return
    with suppress(PermissionError):
        for path in sorted(folder.iterdir()):
            if path.name.startswith(".") or path.name in _SKIPPED:
                continue
            if not path.is_dir():
                if path.is_file() and _looks_like_a_model(path):
                    yield path
            elif not _is_environment(path) and not _leads_back(path):
                yield from _candidates(path)


def _is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()


def _leads_back(folder: Path) -> bool:
    return folder.is_symlink() and folder.resolve() in (p.resolve() for p in folder.parents)


def _marker(folder: Path) -> Path | None:
    """The file that describes the model, if the folder is one."""
    for path in (folder / name for name in _MARKERS):
        if path.is_file():
            return path
    for path in (folder / "modules.json", folder / "config.json"):
        if path.is_file() and _TRANSFORMERS_KEY.search(text_start(head_of(path))):
            return path
    versions = (path for path in folder.glob("*/saved_model.pb") if path.parent.name.isdecimal())
    return max(versions, key=lambda path: int(path.parent.name), default=None)


def _looks_like_a_model(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix == ".dvc":
        return path.with_suffix("").suffix in _BINARY and not path.with_suffix("").exists()
    if suffix not in (".json", ".pbtxt", ".txt", ".model", ".lgb"):
        return suffix in _BINARY
    start = text_start(head_of(path))
    if start.startswith("version https://git-lfs."):
        return "model" in path.name.lower()
    if suffix == ".json":
        return path.name == "model-settings.json" or bool(_JSON_KEY.search(start))
    return bool(_PROTOBUF_KEY.search(start) if suffix == ".pbtxt" else LIGHTGBM_START.match(start))


def _seems_a_model(path: Path) -> bool:
    """A spec or a sample request has the same keys as a model's metadata, so JSON is tried."""
    if path.suffix.lower() != ".json" or path.is_dir():
        return True
    if path.stat().st_size > _LARGEST_TRIED:
        return '"learner"' in text_start(head_of(path))
    try:
        return bool(read_file(path))
    except UnusableInput:
        return False


def _read_candidate(path: Path) -> tuple[Model, ...]:
    marker = _marker(path) if path.is_dir() else None
    if marker is None:
        return read_file(path)
    if marker.name == "MANIFEST.json":
        from driftlint.models.torchserve import read_unpacked

        with refusing_damage(marker):
            return well_typed([read_unpacked(path)])
    if marker.suffix == ".json":
        return _read_export(path) or read_file(marker)
    if not (models := read_file(marker)):
        raise unreadable(marker, "JSON that describes no model")
    if marker.parent != path and (versions := models[0].versions):
        # TF Serving serves the highest version folder, and no other.
        return (replace(models[0], versions=replace(versions, is_complete=True, at=str(path))),)
    return models


def _read_export(folder: Path) -> tuple[Model, ...]:
    """A transformer's ONNX export says more than its config, but weights may be absent."""
    for path in (folder / "model.onnx", folder / "onnx" / "model.onnx"):
        if path.is_file() and head_of(path).startswith(b"\x08"):
            return read_file(path)
    return ()


def _nothing_in(folder: Path) -> UnusableInput:
    for path in sorted(folder.iterdir()):
        if path.suffix == ".dvc" and path.is_file():
            return dvc_pointer(path)
        if path.suffix.lower() in PICKLES:
            return pickle_refusal(path)
    return unreadable(folder, "holds no model")
