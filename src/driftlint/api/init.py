"""`driftlint init`."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from driftlint.config import LogFields, find_config
from driftlint.core.errors import UnusableInput
from driftlint.documents import read_document
from driftlint.models import find_models
from driftlint.traffic import Account, read_traffic

_FOREIGN_FOLDERS = frozenset(("node_modules", "site-packages", "__pycache__", "build", "dist"))
_TEST_FOLDERS = frozenset(("test", "tests", "testdata", "test_data", "fixtures"))
_SPEC_SUFFIXES = (".yaml", ".yml", ".json")
_LOG_NAME = re.compile(r"\.(jsonl|ndjson|har|log)(\.\d+)?(\.(gz|zst|bz2|xz))?$")


def init(folder: str | Path = ".") -> str:
    """Write `driftlint.toml` for the specs, models and logs below a folder, and return its text."""
    root = Path(folder)
    existing = find_config(root.resolve())
    if existing and existing.resolve().parent == root.resolve():
        raise UnusableInput(f"{existing}: driftlint is configured already. Edit that file.")
    files = list(_files(root))
    specs = [path for path in files if path.suffix.lower() in _SPEC_SUFFIXES and _is_spec(path)]
    specs = _outside_tests(root, specs) or specs
    if not specs:
        remedy = "Save one first; FastAPI serves its own at /openapi.json."
        raise UnusableInput(f"{root}: no OpenAPI spec found. {remedy}")
    models = _outside_tests(root, find_models(root))
    logs = [
        path
        for path in _outside_tests(root, files)
        if _LOG_NAME.search(path.name) and _is_log(path)
    ]
    text = "\n".join(
        _table(root, spec, _nearest_to(spec, specs, models), _nearest_to(spec, specs, logs))
        for spec in specs
    )
    target = root / "driftlint.toml"
    try:
        target.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UnusableInput(f"{target}: {error.strerror}. Run it where you may write.") from None
    return text


def _files(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(
            name
            for name in folders
            if not (
                name.startswith(".")
                or name in _FOREIGN_FOLDERS
                or Path(folder, name, "pyvenv.cfg").exists()
            )
        )
        yield from (Path(folder, name) for name in sorted(names))


def _outside_tests(root: Path, paths: Sequence[Path]) -> list[Path]:
    """A test's tiny model and made-up requests are no witnesses."""
    return [
        path for path in paths if _TEST_FOLDERS.isdisjoint(Path(os.path.relpath(path, root)).parts)
    ]


def _is_spec(path: Path) -> bool:
    try:
        data = read_document(path).data
    except UnusableInput:
        return False
    return type(data) is dict and "paths" in data and ("openapi" in data or "swagger" in data)


def _is_log(path: Path) -> bool:
    try:
        return any(islice(read_traffic([str(path)], LogFields(), Account()), 1))
    except UnusableInput:
        return False


def _nearest_to(spec: Path, specs: Sequence[Path], paths: Sequence[Path]) -> list[Path]:
    """Those that share more of their folders with this spec than with any other."""

    def shared(path: Path, other: Path) -> int:
        return len(set(path.resolve().parents) & set(other.resolve().parents))

    return [path for path in paths if max(specs, key=lambda each: shared(path, each)) == spec]


def _table(root: Path, spec: Path, models: Sequence[Path], logs: Sequence[Path]) -> str:
    def written(path: Path) -> str:
        return json.dumps(Path(os.path.relpath(path, root)).as_posix(), ensure_ascii=False)

    lines = ["[[api]]", f"spec = {written(spec)}"]
    for key, paths, example in (("models", models, "models/"), ("traffic", logs, "logs/*.jsonl")):
        found = f"{key} = [{', '.join(map(written, paths))}]"
        lines.append(found if paths else f'# {key} = ["{example}"]')
    return "\n".join(lines) + "\n"
