"""Paths, patterns and URLs as models."""

import glob
import sys
from collections.abc import Sequence
from pathlib import Path

from driftlint.core.declaration import Model
from driftlint.core.errors import UnusableInput
from driftlint.documents.document import MAX_BYTES
from driftlint.documents.sources import fetch, is_url, without_secrets
from driftlint.models.file_formats import read_file, text_start
from driftlint.models.files import decoded, dvc_pointer, parse_json, unreadable
from driftlint.models.folders import read_folder
from driftlint.models.json_formats import models_from_json, refusing_damage
from driftlint.models.triton import mark_steps

_ENDPOINTS = "/v2/models/NAME, /v2/models/NAME/config, /v1/models/NAME/metadata or /v1/models"


def read_models(paths: Sequence[str]) -> tuple[Model, ...]:
    """A model that two paths lead to is given once."""
    found: dict[tuple[str, int], Model] = {}
    for written in paths:
        is_remote = is_url(written)
        for models in [_read_url(written)] if is_remote else map(_read_path, _matches(written)):
            for position, model in enumerate(models):
                twins = sum(other.source == model.source for other in models[:position])
                place = model.source if is_remote else str(Path(model.source).resolve())
                found.setdefault((place, twins), model)
    return mark_steps(tuple(found.values()))


def _matches(written: str) -> list[Path]:
    with refusing_damage(written):
        if written == "-" or Path(written).exists():
            return [Path(written)]
    if matches := sorted(glob.glob(written, recursive=True)):  # noqa: PTH207
        return list(map(Path, matches))
    path = Path(written)
    for tracked in (path, *path.parents):
        if tracked.name and (pointer := tracked.with_name(f"{tracked.name}.dvc")).is_file():
            raise dvc_pointer(pointer)
    raise UnusableInput(f"{written}: no such file or folder. Check the model's path.")


def _read_path(path: Path) -> tuple[Model, ...]:
    if str(path) == "-":
        return _read_answer(sys.stdin.buffer.read(MAX_BYTES), "standard input")
    if path.is_dir():
        return read_folder(path)
    if models := read_file(path):
        return models
    raise unreadable(path, "JSON that describes no model")


def _read_url(url: str) -> tuple[Model, ...]:
    remedy = (
        f"Check that the server is up and the address ends in {_ENDPOINTS}, "
        "or save its answer to a file."
    )
    return _read_answer(fetch(url, remedy, {"Accept": "application/json"}), without_secrets(url))


def _read_answer(content: bytes, source: str) -> tuple[Model, ...]:
    with refusing_damage(source):
        is_json = text_start(content[:100]).startswith("{")
        data = parse_json(decoded(content, source), source) if is_json else None
    if models := models_from_json(data, source):
        return models
    raise UnusableInput(f"{source}: the answer is no model's metadata. Ask for {_ENDPOINTS}.")
