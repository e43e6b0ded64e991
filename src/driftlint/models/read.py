"""Reads models from paths, glob patterns, URLs and standard input."""

import glob
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

from msgspec import structs

from driftlint.core.errors import UnusableInput
from driftlint.core.model import Model, SkippedFile, Stage
from driftlint.core.source import Source, kind_of_path
from driftlint.documents.document import MAX_BYTES
from driftlint.documents.sources import fetch, is_grpc_url, is_in_registry, is_url, without_secrets
from driftlint.models import formats
from driftlint.models.assemble import ModelPart, assemble, parts_of, side_parts
from driftlint.models.discover import read_folder
from driftlint.models.file_formats import is_pickle, read_file, text_start
from driftlint.models.json_formats import models_from_json, reporting_read_errors
from driftlint.models.parsing.files import decoded, parse_json, unreadable
from driftlint.models.parsing.stand_ins import stand_in_at
from driftlint.models.stages import stage_from

_ENDPOINTS = "/v2/models/NAME, /v2/models/NAME/config, /v1/models/NAME/metadata or /v1/models"


def read_models(paths: Sequence[str]) -> tuple[Model, ...]:
    """Return the models at these paths, patterns, URLs or registries, assembled from their parts.

    One that two paths lead to is returned once.
    """
    found: dict[tuple[str, int], Model | ModelPart] = {}
    skipped: dict[SkippedFile, None] = {}
    for written in filterfalse(is_in_registry, paths):
        is_remote = is_url(written) or is_grpc_url(written)
        for read in [_read_url(written)] if is_remote else map(_read_path, _matches(written)):
            seen = Counter[str]()
            for each in read:
                if isinstance(each, SkippedFile):
                    skipped[each] = None
                    continue
                source = each.source if is_remote else str(Path(each.source).resolve())
                found.setdefault((source, seen[source]), each)
                seen[source] += 1
    models = assemble(list(found.values()))
    if any(model.format == "triton" for model in models):
        models = formats.triton.mark_ensemble_steps(models)
    for written in dict.fromkeys(filter(is_in_registry, paths)):
        from driftlint.models.registries import read_registered

        models += read_registered(written, read_models)
    return (*(replace(each, skipped=(*each.skipped, *skipped)) for each in models[:1]), *models[1:])


def read_stage(path: Path) -> Stage:
    """Return the estimator in a file that is no pickle, or in a folder that is one model."""
    found = (each for match in _matches(str(path)) for each in _read_path(match))
    if model := next((each for each in found if isinstance(each, Model)), None):
        return stage_from(model)
    raise unreadable(path, "describes no model")


def _matches(written: str) -> list[Path]:
    with reporting_read_errors(written):
        if written == "-" or Path(written).exists():
            return [Path(written)]
    if matches := sorted(glob.glob(written, recursive=True)):  # noqa: PTH207
        return list(map(Path, matches))
    if stand_in := stand_in_at(Path(written)):
        raise stand_in.error
    raise UnusableInput(f"{written}: no such file or folder. Check the model's path.")


def _read_path(path: Path) -> Sequence[Model | ModelPart | SkippedFile]:
    if str(path) == "-":
        return _read_response(sys.stdin.buffer.read(MAX_BYTES), Source("stream", "standard input"))
    if path.is_dir():
        return read_folder(path)
    if path.suffix == ".safetensors" and path.is_file() and (path.parent / "config.json").is_file():
        return read_folder(path.parent)  # the weights say nothing of the interface
    if not path.exists() and (stand_in := stand_in_at(path)):
        raise stand_in.error
    if is_pickle(path):
        found: Sequence[Model | ModelPart] = parts_of(path)
    else:
        found = side_parts(path) if path.suffix.lower() != ".json" else ()
        found = found or read_file(path) or side_parts(path)
    if not found:
        raise unreadable(path, "describes no model")
    kind = kind_of_path(path)
    return [
        structs.replace(each, is_given=True)
        if isinstance(each, ModelPart)
        else replace(each, source_kind=kind)
        for each in found
    ]


def _read_url(url: str) -> tuple[Model, ...]:
    if is_grpc_url(url):
        from driftlint.models.grpc_server import read_grpc_model

        return read_grpc_model(url)
    remedy = (
        f"Check that the server is up and the address ends in {_ENDPOINTS}, "
        "or save its answer to a file."
    )
    content = fetch(url, remedy, {"Accept": "application/json"})
    return _read_response(content, Source("url", without_secrets(url)))


def _read_response(content: bytes, at: Source) -> tuple[Model, ...]:
    source = at.file
    with reporting_read_errors(source):
        is_json = text_start(content[:100]).startswith("{")
        data = parse_json(decoded(content, source), source) if is_json else None
    if models := models_from_json(data, source):
        return tuple(replace(model, source_kind=at.kind) for model in models)
    raise UnusableInput(f"{source}: the answer is no model's metadata. Ask for {_ENDPOINTS}.")
