"""A TorchServe archive. Two members are read, and nothing is extracted."""

import zipfile
import zlib
from pathlib import Path

from driftlint.core.declaration import Labels, Model, ValueSet
from driftlint.core.values import Json
from driftlint.documents.document import MAX_BYTES
from driftlint.models.class_names import class_names
from driftlint.models.files import decoded, name_from, parse_json, read_json, unreadable

MANIFEST = "MAR-INF/MANIFEST.json"
_LABELS = "index_to_name.json"


def read_archive(path: Path) -> Model:
    try:
        with zipfile.ZipFile(path) as archive:
            manifest, names = (_member(archive, name, path) for name in (MANIFEST, _LABELS))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise unreadable(path, "cut short, or not a TorchServe archive") from None
    if manifest is None:
        raise unreadable(path, f"an archive without TorchServe's {MANIFEST}")
    return _model(manifest, names, path)


def read_unpacked(folder: Path) -> Model:
    """What `--archive-format no-archive` writes."""
    names = read_json(folder / _LABELS) if (folder / _LABELS).is_file() else None
    return _model(read_json(folder / MANIFEST), names, folder)


def _member(archive: zipfile.ZipFile, name: str, path: Path) -> Json:
    if name not in archive.namelist():
        return None
    where = f"{path}/{name}"
    with archive.open(name) as member:
        content = member.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise unreadable(where, f"over the limit of {MAX_BYTES >> 20} MiB")
    return parse_json(decoded(content, where), where)


def _model(manifest: Json, names: Json, path: Path) -> Model:
    if type(names) is dict:
        names = names.get("object_type_names") or {
            number: name[-1] if type(name) is list else name for number, name in names.items()
        }
    classes, version = class_names(names), manifest["model"].get("modelVersion")
    return Model(
        manifest["model"].get("modelName") or name_from(path),
        "torchserve",
        str(path),
        labels=(Labels(classes),) if classes else (),
        versions=ValueSet((str(version),), is_complete=False) if version else None,
    )
