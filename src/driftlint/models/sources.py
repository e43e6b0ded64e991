"""Paths, patterns and URLs as models."""

import glob
import sys
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from driftlint.core.declaration import Model
from driftlint.core.errors import UnusableInput
from driftlint.documents.document import MAX_BYTES
from driftlint.models.file_formats import read_file, text_start
from driftlint.models.files import decoded, dvc_pointer, parse_json, unreadable
from driftlint.models.folders import read_folder
from driftlint.models.json_formats import models_from_json, refusing_damage
from driftlint.models.triton import mark_steps

FETCH_TIMEOUT_S = 30

_ENDPOINTS = "/v2/models/NAME, /v2/models/NAME/config, /v1/models/NAME/metadata or /v1/models"


def read_models(paths: Sequence[str]) -> tuple[Model, ...]:
    """A model that two paths lead to is given once."""
    found: dict[tuple[str, int], Model] = {}
    for written in paths:
        is_url = written.lower().startswith(("http://", "https://"))
        for models in [_read_url(written)] if is_url else map(_read_path, _matches(written)):
            for position, model in enumerate(models):
                twins = sum(other.source == model.source for other in models[:position])
                place = model.source if is_url else str(Path(model.source).resolve())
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
    from http.client import HTTPException
    from urllib.request import Request, urlopen

    # A password or a token in the address must not reach a report.
    scheme, _, rest = url.partition("?")[0].partition("://")
    host, slash, path = rest.partition("/")
    source = f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"
    try:
        if urlsplit(url).username:
            raise ValueError("an address cannot hold a user name")
        request = Request(url, headers={"Accept": "application/json"})
        with urlopen(request, timeout=FETCH_TIMEOUT_S) as response:
            content = response.read(MAX_BYTES)
    except (OSError, ValueError, HTTPException) as error:
        cause = "not a valid address" if url in str(error) else str(error)
        raise UnusableInput(
            f"{source}: {cause}. Check that the server is up and the address ends in {_ENDPOINTS}, "
            "or save its answer to a file."
        ) from None
    return _read_answer(content, source)


def _read_answer(content: bytes, source: str) -> tuple[Model, ...]:
    with refusing_damage(source):
        is_json = text_start(content[:100]).startswith("{")
        data = parse_json(decoded(content, source), source) if is_json else None
    if models := models_from_json(data, source):
        return models
    raise UnusableInput(f"{source}: the answer is no model's metadata. Ask for {_ENDPOINTS}.")
