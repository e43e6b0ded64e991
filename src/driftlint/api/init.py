"""`driftlint init`."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path, PurePosixPath

from driftlint.api.projects import Workspace, nearest_to
from driftlint.config import Api, LogFields, find_config
from driftlint.core.errors import UnusableInput
from driftlint.core.names import stem_of
from driftlint.core.wording import printable
from driftlint.source.project import Project
from driftlint.traffic import Account, read_traffic

_LOG_NAME = re.compile(r"\.(jsonl|ndjson|har|log)(\.\d+)?(\.(gz|zst|bz2|xz))?$")
_FOUND_EACH_RUN = """\
# Each run finds the apps and the models that they load, so none is listed here.
fail-on = "error"

# With an [[api]] table, only the listed APIs are checked. It can add logs or a baseline:
"""


def init(folder: str | Path = ".") -> str:
    """Write `driftlint.toml` for the project in a folder, and return its text.

    It names nothing that a run finds by itself, and names folders and patterns rather than files.
    """
    root = Path(folder)
    if existing := find_config(root.resolve(), looks_above=False):
        raise UnusableInput(f"{existing}: driftlint is configured already. Edit that file.")
    workspace = Workspace(Project(root))
    apis = workspace.discover().apis
    if not apis:
        remedy = "It needs an app that loads a model, or an OpenAPI file."
        raise UnusableInput(f"{root}: no API was found. {remedy}")
    named = (
        workspace.project.local(path)
        for path in workspace.project.own_files
        if _LOG_NAME.search(path)
    )
    logs, files = list(filter(_is_log, named)), [Path(api.spec.partition(":")[0]) for api in apis]
    tables = [
        _table(root, api, files, nearest_to(file, files, logs))
        for api, file in zip(apis, files, strict=True)
    ]
    text = "\n".join(tables)
    if any(app.serving.loads for app in workspace.apps):
        kept = (line for line in text.splitlines() if line and "models = " not in line)
        text = _FOUND_EACH_RUN + "".join(
            f"# {printable(line.removeprefix('# '))}\n" for line in kept
        )
    target = root / "driftlint.toml"
    try:
        target.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UnusableInput(f"{target}: {error.strerror}. Run it where you may write.") from None
    return text


def _is_log(path: Path) -> bool:
    try:
        return any(islice(read_traffic([str(path)], LogFields(), Account()), 1))
    except UnusableInput:
        return False


def _table(root: Path, api: Api, specs: Sequence[Path], logs: Sequence[Path]) -> str:
    def inside(paths: Iterable[str | Path]) -> list[PurePosixPath]:
        return [PurePosixPath(Path(os.path.relpath(path, root)).as_posix()) for path in paths]

    shared = {folder for spec in inside(specs) for folder in spec.parents}
    lists = (
        ("models", [_lasting(path, shared) for path in inside(api.models)], "models/"),
        ("traffic", [_alike(path) for path in inside(logs)], "logs/*.jsonl"),
    )
    lines = ["[[api]]", f"spec = {_quoted(inside([api.spec])[0])}"]
    for key, paths, example in lists:
        found = f"{key} = [{', '.join(map(_quoted, dict.fromkeys(paths)))}]"
        lines.append(found if paths else f'# {key} = ["{example}"]')
    return "\n".join(lines) + "\n"


def _lasting(model: PurePosixPath, shared: set[PurePosixPath]) -> PurePosixPath:
    """What also covers a model's next version: the folder above its versions, or a pattern."""
    folders = (folder for folder in model.parents if folder not in shared)
    return next((folder for folder in folders if stem_of(folder.name)), None) or _alike(model)


def _alike(file: PurePosixPath) -> PurePosixPath:
    """The files of its kind in its folder. JSON and text are too common to be taken whole."""
    is_common = (
        file.suffix.lower() in ("", ".json", ".txt", ".gz", ".zst", ".bz2", ".xz")
        or file.suffix[1:].isdecimal()
    )
    return file if is_common else file.with_name(f"*{file.suffix}")


def _quoted(path: PurePosixPath) -> str:
    return json.dumps(str(path), ensure_ascii=False)
