"""Two models, or two folders of models, against each other."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

from driftlint.api.git import Revision
from driftlint.api.versions import Version
from driftlint.changes.change import Change, Effect
from driftlint.changes.findings import Sides, findings_of
from driftlint.changes.models import compare_models, stated_facts
from driftlint.core.declaration import Model
from driftlint.core.errors import UnusableInput
from driftlint.core.places import Clause, Location
from driftlint.core.report import Coverage, Report
from driftlint.core.wording import counted, listed
from driftlint.documents import read_bytes
from driftlint.models import find_models, read_models

# What a model's readers look for in its folder, and in the folders directly below.
_COMPANION = re.compile(r".*config.*\.json|modules\.json")
_WEIGHTS = (".safetensors", ".bin", ".gguf", ".plan", ".onnx_data")


@dataclass(frozen=True)
class _Loaded:
    version: Version
    models: Sequence[Model]
    shown: Callable[[str], str]  # a path of what was read, as the user knows it


def diff_models(old: Version, new: Version) -> Report:
    with _loaded(old) as before, _loaded(new) as after:
        changes: list[Change] = []
        gaps: list[str] = []
        pairs = _paired(before, after)
        for was, now in pairs:
            whose = f" of `{now.name}`" if now and len(pairs) > 1 else ""
            for change in _changes(was, now, new.path):
                path = (now.name, *change.path) if whose and now and was else change.path
                subject = f"{change.subject}{whose}" if was else change.subject
                changes.append(change._replace(subject=subject, path=path))
            if was and now and (lopsided := set(stated_facts(was)) ^ set(stated_facts(now))):
                gaps.append(f"{listed(sorted(lopsided))}{whose}, which only one version states")
        if not changes and not any(
            a and b and {*stated_facts(a)} & {*stated_facts(b)} for a, b in pairs
        ):
            raise UnusableInput(
                f"{old} and {new} state no fact of the same kind, so nothing was compared. See "
                "what each declares with `driftlint inspect`."
            )
        sides = Sides(lambda clause: _locate(clause.file, after), lambda _: str(old), "model")
        findings = tuple(findings_of(changes, sides))
    checked = f"{counted(len(after.models), 'model')} against {old}"
    return Report(findings, Coverage((checked,), tuple(gaps)), command="diff")


def committed_files(revision: Revision, pattern: str) -> dict[Path, bool]:
    """The files that reading a model may open, each with whether its content matters."""
    path = fixed_part(pattern)
    path = path.parent if path.name == "config.pbtxt" else path  # with its versions and labels
    if revision.kind(path) != "blob":
        return {file: file.suffix.lower() not in _WEIGHTS for file in revision.files(path)}
    folder = path.parent.parent if path.parent.name == "onnx" else path.parent
    near = (file for file in revision.files(folder) if len(file.relative_to(folder).parts) <= 2)
    return dict.fromkeys([path, *(file for file in near if _COMPANION.fullmatch(file.name))], True)


def ignored_models(pattern: str, revision: Revision) -> list[str]:
    """The models in a folder that git cannot say have changed."""
    folder = fixed_part(pattern)
    found = map(str, find_models(folder)) if folder.is_dir() else ()
    return [path for path in found if not revision.may_hold(path)]


def fixed_part(pattern: str) -> Path:
    """The file or folder that holds all that a pattern can match."""
    path = Path(pattern)
    if path.exists():
        return path
    return Path(*takewhile(lambda part: not glob.has_magic(part), path.parts))


@contextmanager
def _loaded(version: Version) -> Iterator[_Loaded]:
    if (revision := version.revision) is None:
        yield _Loaded(version, read_models([version.path]), lambda path: path)
        return
    with TemporaryDirectory(prefix="driftlint-") as scratch:
        top = Path(scratch) / revision.root.name

        def shown(text: str) -> str:
            return text.replace(f"{top}{os.sep}", f"{revision.name}:")

        for file, is_read in committed_files(revision, version.path).items():
            target = top / str(revision.in_repository(file))
            target.parent.mkdir(parents=True, exist_ok=True)
            if is_read:
                revision.copy(file, target)
            else:
                target.touch()
        try:
            models = read_models([str(top / str(revision.in_repository(version.path)))])
        except UnusableInput as error:
            raise UnusableInput(shown(str(error))) from None
        yield _Loaded(version, models, shown)


def _paired(before: _Loaded, after: _Loaded) -> list[tuple[Model | None, Model | None]]:
    """By name and file, then by name alone. Two single models are versions of each other."""
    was, now = ([m for m in side.models if not m.is_internal] for side in (before, after))
    if len(was) == len(now) == 1:
        return [(was[0], now[0])]
    pairs: list[tuple[Model | None, Model | None]] = []
    for depth in (3, 2, 1, 0):

        def key(model: Model, depth: int = depth) -> tuple[str, ...]:
            return model.name, *Path(model.source).parts[::-1][:depth]

        for model in list(was):
            if twin := next((each for each in now if key(each) == key(model)), None):
                pairs.append((model, twin))
                was.remove(model)
                now.remove(twin)
    return [*pairs, *((model, None) for model in was), *((None, model) for model in now)]


def _changes(old: Model | None, new: Model | None, folder: str) -> Iterator[Change]:
    if old and new:
        yield from compare_models(old, new)
    elif model := old or new:
        effect, text = (Effect.WIDENS, "is new") if new else (Effect.NARROWS, "was removed")
        clause, name = Clause(new.source if new else folder), model.name
        yield Change(effect, text, clause, (name,), (name,), subject=f"model `{name}`")


def _locate(at: str, side: _Loaded) -> Location:
    """A fact's place is `file:line`, or a file that has no lines."""
    place = re.fullmatch(r"(.*):(\d+)", at)
    if place is None or not Path(place[1]).is_file():
        return Location(side.shown(at), 1, 1, "")
    lines = read_bytes(place[1]).decode("utf-8-sig", "replace").split("\n")
    text = "".join(lines[int(place[2]) - 1 : int(place[2])]).rstrip()
    indent = len(text) - len(text.lstrip())
    return Location(
        side.shown(place[1]), int(place[2]), indent + 1, "", max(len(text) - indent, 1), text
    )
