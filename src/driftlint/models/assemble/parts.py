"""The parts that files hold: fitted objects, and lists of columns, categories or classes."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from driftlint.core.errors import UnusableInput
from driftlint.core.model import Labels, Model, Stage, ValueSet
from driftlint.core.source import in_file
from driftlint.documents import parse_document
from driftlint.models.formats.declared import lines_of
from driftlint.models.formats.side_files import (
    MAX_SIDE_FILE_BYTES,
    SideFacts,
    names_class_list,
    names_column_list,
    side_facts,
)
from driftlint.models.parsing.files import model_name_from, read_text
from driftlint.models.stages import BOOSTERS

# These and pickles get their preprocessing from other files. The other formats hold their own.
ASSEMBLED_FORMATS = (*BOOSTERS, "keras")

_SIDE_SUFFIXES = (".json", ".yaml", ".yml", ".txt")
_MAX_MEMBERS = 256  # of a bundle. A longer list or dict is data
_BUNDLE_DEPTH = 2


class ModelPart(msgspec.Struct, frozen=True, eq=False, dict=True):
    """A fitted object or a side file's lists, alone in its file or a member of a bundle."""

    name: str  # its key in a bundle, or else its file's stem
    source: str
    stage: Stage | None = None
    facts: SideFacts | None = None
    is_given: bool = False  # the user named its file

    @property
    def is_model(self) -> bool:
        """Whether it can be checked by itself."""
        return self.stage is not None

    @cached_property
    def folder(self) -> Path:
        """The folder that holds its file."""
        return Path(self.source).parent.resolve()

    @property
    def role(self) -> str:
        """The stage's role, or an empty string for a side file."""
        return self.stage.role if self.stage else ""


def parts_of(path: Path) -> list[ModelPart]:
    """Return the parts in a pickle. One that holds only data has none."""
    from driftlint.models.formats.pickles import PickledObject, read_pickle, stage_of_pickled
    from driftlint.models.formats.pickles.limits import PickleBudget

    tree, source, stem, budget = read_pickle(path), str(path), _stem(path), PickleBudget()
    members = list(_members(stem, tree, _BUNDLE_DEPTH, set()))
    records = [(name, value) for name, value in members if isinstance(value, PickledObject)]
    stages = ((name, stage_of_pickled(value, source, budget)) for name, value in records)
    parts = [ModelPart(name, source, stage) for name, stage in stages if stage]
    facts = side_facts(tree)
    if not parts and facts.classes and any(value.package == "torch" for _, value in records):
        labels = (Labels(ValueSet(facts.classes, at=in_file(source))),)
        checkpoint = Model(model_name_from(path), "torch", source, labels=labels)
        return [ModelPart(stem, source, Stage(checkpoint, "estimator"))]
    if parts and not isinstance(tree, dict):
        lists = [found for _, value in members[1:] if (found := side_facts(value)).columns]
        return [*parts, *(ModelPart("", source, facts=found) for found in lists)]
    return [*parts, *_list_parts(stem, source, tree, facts)]


def side_parts(path: Path) -> list[ModelPart]:
    """Return what a JSON, YAML or text file lists. Any other file lists nothing."""
    suffix, stem = path.suffix.lower(), _stem(path)
    is_named = names_column_list(stem) or names_class_list(stem)
    if suffix not in _SIDE_SUFFIXES or (suffix == ".txt" and not is_named):
        return []
    if not path.is_file() or path.stat().st_size > MAX_SIDE_FILE_BYTES:
        return []
    try:
        text = read_text(path)
        data = lines_of(text) if suffix == ".txt" else parse_document(str(path), text.encode()).data
    except UnusableInput:
        if is_named:
            raise
        return []
    return _list_parts(stem, str(path), data, side_facts(data))


def parts_beside(found: Sequence[Model | ModelPart]) -> Iterator[ModelPart]:
    """Yield the side files in the folders of the models that may need some."""
    taken = {Path(each.source) for each in found}
    folders = {
        Path(each.source).parent: None
        for each in found
        if (each.is_model if isinstance(each, ModelPart) else each.format in ASSEMBLED_FORMATS)
    }
    for folder in folders:
        for path in sorted(set(folder.iterdir()) - taken):
            yield from side_parts(path) if not path.name.startswith(".") else ()


def _stem(path: Path) -> str:
    return path.name.partition(".")[0]


def _members(name: str, value: Any, depth: int, seen: set[int]) -> Iterator[tuple[str, Any]]:
    if id(value) in seen or len(seen) > 2 * _MAX_MEMBERS:
        return
    seen.add(id(value))
    yield name, value
    if depth and isinstance(value, dict | list | tuple) and len(value) <= _MAX_MEMBERS:
        keyed = value.items() if isinstance(value, dict) else (("", item) for item in value)
        for key, item in keyed:
            if type(item) not in (str, int, float):
                yield from _members(key if type(key) is str else "", item, depth - 1, seen)


def _list_parts(stem: str, source: str, data: object, facts: SideFacts) -> list[ModelPart]:
    """Return a part for the lists in a file's data, if there are any.

    A bare list, or a map between names and numbers, holds what its file's name says.
    """
    is_keyed = isinstance(data, dict) and not all(
        type(v) in (str, int, float) for v in data.values()
    )
    if not is_keyed:
        words = stem.replace("-", "_").split("_")
        tails = ["_".join(words[n:]) for n in range(len(words))]
        columns = facts.columns if any(map(names_column_list, tails)) else ()
        facts = msgspec.structs.replace(
            facts,
            columns=columns,
            classes=facts.classes if any(map(names_class_list, tails)) else (),
        )
    return [ModelPart(stem, source, facts=facts)] if facts else []
