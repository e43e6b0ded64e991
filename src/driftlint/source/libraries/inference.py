"""Calls of a model: what it is passed, and what it gives back."""

from __future__ import annotations

import ast
import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any, Literal

from driftlint.core.declaration import Conflict, Model, Stage, ValueSet, Variable
from driftlint.core.errors import UnusableInput
from driftlint.core.names import folded
from driftlint.core.places import Clause
from driftlint.core.serving import Handling, ModelCall
from driftlint.documents import parse_document
from driftlint.models import SideFacts, side_facts
from driftlint.models.side_files import means_columns
from driftlint.source.libraries.frames import Frame
from driftlint.source.libraries.rows import (
    Row,
    aligned,
    as_columns,
    by_name_alone,
    feed_of,
    last_name,
    row_of,
)
from driftlint.source.python.containers import Entries, Seq, Slice, Table, any_of
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.library import LIBRARY, function
from driftlint.source.python.values import (
    ABSENT,
    Arguments,
    Items,
    Method,
    Place,
    Stored,
    Value,
    is_constant,
    sites_in,
    unknown,
)
from driftlint.source.request import Equals, Sent, trace_of

_SCORES = ("predict_proba", "predict_log_proba", "decision_function", "__call__", "run")
INFERENCE_METHODS = (
    *_SCORES,
    "predict",
    "score_samples",
    "transform",
    "inverse_transform",
    "kneighbors",
)
_KEEP_PREDICTION = frozenset(
    (
        *("tolist", "item", "ravel", "flatten", "squeeze", "reshape", "astype", "numpy", "cpu"),
        *("detach", "softmax", "copy"),
    )
)


@dataclass(eq=False)
class Artifact:
    """A file that an app loads."""

    source: str  # as reports show it; empty if the code does not say which file
    place: Place
    folder: str | None  # in the project
    problem: str = ""
    is_load: bool = True  # otherwise the code only names it, and may never load it
    is_called: bool = False
    is_estimator: bool = False
    is_optional: bool = False
    stand_in: str = ""


@dataclass
class Models:
    """What one app has loaded and called so far."""

    given: Sequence[Model] = ()  # by the user, in place of what the app loads
    artifacts: dict[object, Artifact] = field(default_factory=dict)
    side_files: dict[str, SideFacts] = field(default_factory=dict)
    stages: dict[Any, Stage | None] = field(default_factory=dict)
    calls: list[ModelCall] = field(default_factory=list)
    conflicts: list[tuple[Conflict, Clause]] = field(default_factory=list)

    def artifact(
        self,
        run: Interpreter,
        source: str,
        folder: str | None,
        problem: str = "",
        *,
        is_load: bool = True,
    ) -> Artifact:
        """The one record of a file, however often it is loaded."""
        new = Artifact(source, run.place, folder, problem, is_load, is_optional=run.is_caught)
        return self.artifacts.setdefault(source or str(run.place), new)


def models_of(run: Interpreter) -> Models:
    """What the app that is being followed has loaded and called."""
    return run.services.setdefault(Models, Models())  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False)
class Predicted(Value):
    """A model's answer: a label, the scores of all labels, or the position of the best score."""

    kind: Literal["label", "scores", "position"]
    artifact: Artifact
    labels: ValueSet | None
    count: int | None  # of the classes
    row: Any = None
    is_scalar = True

    def attribute(self, run: Interpreter, name: str) -> Any:
        return self if name in ("values", "data") else Method(self, name)

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name == "argmax":
            return replace(self, kind="position")
        return self if name in _KEEP_PREDICTION else unknown(self)

    def item(self, run: Interpreter, key: Any) -> Any:
        return unknown(self) if self.kind == "label" and isinstance(key, Slice) else self

    def elements(self, run: Interpreter) -> Items:
        return Items((self,), is_exact=False)

    def cast(self, run: Interpreter, to: Any) -> Any:
        """After `int(...)` or `str(...)`."""
        return self

    def compared(self, run: Interpreter, other: Any) -> Any:
        trace_of(run).singled_out_labels += filter(is_constant, [other])
        return unknown(self, other)

    def among(self, run: Interpreter, allowed: Seq) -> Any:
        """The value of `self in allowed`."""
        trace_of(run).singled_out_labels += allowed.constants or ()
        return unknown(self)

    def select_from(self, run: Interpreter, table: Mapping[Any, Any], default: Any) -> Any:
        """The name that a list or a dict gives to this class."""
        names = list(table.values())
        is_numbered = all(type(key) is int or str(key).isdecimal() for key in table)
        if is_numbered and default is ABSENT and all(isinstance(each, str) for each in names):
            is_stored = isinstance(names[0], Stored)
            if is_stored or len(names) < (self.count or 0):
                self.expect_classes(run, len(names), getattr(names[0], "source", str(run.place)))
        return any_of([*names, *([] if default is ABSENT else [default])], self)

    def expect_classes(self, run: Interpreter, count: int, source: str) -> None:
        """Note a conflict if something else that names this answer has another number of classes."""
        values = self.labels.values if self.labels else ()
        is_number = self.kind == "position" or (
            self.kind == "label" and values == tuple(range(len(values)))
        )
        if is_number and self.count not in (None, 1, count) and not self.artifact.stand_in:
            conflict = Conflict("class count", self.artifact.source, self.count, source, count)
            models_of(run).conflicts.append((conflict, run.place.clause))

    def joined(self, other: Any) -> Any:
        if isinstance(other, Predicted):
            return self if (other.kind, other.labels) == (self.kind, self.labels) else ABSENT
        if isinstance(other, str) and self.labels:
            return replace(self, labels=replace(self.labels, fillers=(*self.labels.fillers, other)))
        return self if other is None else ABSENT

    def parts(self) -> Iterable[Any]:
        return (self.row,)


@function("numpy.argmax", "torch.argmax", "tensorflow.argmax")
def _argmax(run: Interpreter, given: Arguments) -> Any:
    return run.call_method(given.get(0), "argmax", Arguments())


LIBRARY.functions |= dict.fromkeys(
    ("torch.softmax", "tensorflow.softmax", "numpy.squeeze"), lambda _, given: given.get(0)
)


def call_model(
    run: Interpreter, artifact: Artifact, stage: Stage | None, method: str, given: Arguments
) -> Any:
    """Record a call of a loaded object, and give what it returns."""
    value = (
        given.get(1, "input_feed")
        if method == "run" and isinstance(given.get(1, "input_feed"), Table)
        else given.get(0, "X", "x", "data", "y")
    )
    if method == "inverse_transform":
        return _decoded(run, artifact, stage, value)
    sites = sites_in(value)
    if not trace_of(run).operation:
        return unknown(value)
    artifact.is_called |= bool(sites) or not artifact.problem
    if method == "run" and isinstance(value, Table) and len(value.entries.members) == 1:
        [value] = value.entries.members.values()
    row = row_of(run, value, is_column=stage is not None and stage.role == "label encoder")
    if method == "transform" and stage is None:
        # The model that stands in for a missing estimator may have this step in it.
        return value if artifact.problem and models_of(run).given else unknown(value)
    if method != "transform":
        artifact.is_estimator = True
        for model in _stand_ins(run, artifact, row):
            artifact.stand_in = model.source
            _record(run, replace(artifact, place=None), _stage_of(model), row)  # type: ignore[arg-type]
    stage = stage or (None if artifact.stand_in else _described(run, artifact, row))
    if stage is None:
        return unknown(value)
    stage = _with_names(run, artifact, as_columns(stage), row)
    cells = _record(run, artifact, stage, row)
    if method == "transform":
        return _transformed(run, stage, cells, value)
    return _prediction(artifact, stage.model, method, unknown(value))


def _record(run: Interpreter, artifact: Artifact, stage: Stage, row: Row) -> list[Any]:
    frame, cells, models = row.frame, row.cells, models_of(run)
    inputs = aligned(run, stage, row)
    is_by_position = stage.matching == "position" or not (frame and frame.has_names)
    if frame and cells is not None and stage.width not in (None, len(cells)):
        sources = {getattr(name, "source", None) for name, _ in cells}
        maker = frame.made_by or (sources.pop() if len(sources) == 1 else None)
        if maker and (is_by_position or frame.made_by):
            conflict = Conflict("width", maker, len(cells), artifact.source, stage.width)
            models.conflicts.append((conflict, run.place.clause))
            return [ABSENT] * len(inputs)
    handlers = [each for around in run.handlers[-1:] for each in around]
    has_fallback = any(_recovers(each) for each in handlers) and stage.role != "estimator"
    place = frame.place if frame and not isinstance(frame.place.node, ast.Call) else run.place
    is_own_row = cells is not None and not (frame and frame.made_by)
    call = ModelCall(
        trace_of(run).operation,
        stage,
        place.clause,
        str(artifact.place or ""),
        tuple(
            None if cell is ABSENT else feed_of(run, name, cell, has_fallback=has_fallback)
            for name, cell in inputs
        ),
        tuple(feed_of(run, name, cell) for name, cell in cells or ()) if is_own_row else None,
        has_names=bool(frame and frame.has_names),
        vector=row.vector,
        is_followed=frame is not None or row.vector is not None,
        is_later_step=bool(frame and frame.made_by),
        is_conditional=bool(run.forks),
        is_retried=any(".predict" in ast.unparse(each) for each in handlers),
    )
    models.calls.append(call)
    return [cell for _, cell in inputs]


def _recovers(handler: ast.ExceptHandler) -> bool:
    last = handler.body[-1]
    is_default = isinstance(last, ast.Return) and isinstance(last.value, ast.Constant | ast.UnaryOp)
    return is_default or not isinstance(last, ast.Raise | ast.Return)


def _transformed(run: Interpreter, stage: Stage, cells: Sequence[Any], value: Any) -> Any:
    if stage.role == "label encoder":
        return Seq(run, Items((unknown(value),)))
    if stage.outputs is None:
        return unknown(value)
    members: dict[Any, Any] = {}
    for position, column in enumerate(stage.outputs):
        made_from = [cells[each] for each in column.sources]
        cell: Any = unknown(value) if ABSENT in made_from else unknown(*made_from)
        if len(made_from) == 1 and isinstance(source := made_from[0], Sent | Equals):
            if not column.keeps_nulls:
                trace_of(run).null_tested.update(sites_in(source))
            if isinstance(source, Equals):
                cell = source
            elif column.keeps_values:
                cell = source.filled(*column.fills)
            elif column.keeps_nulls:
                cell = replace(source.handled(Handling.SCALED), type="number", lookup=None)
        members[column.name if column.name and column.name not in members else position] = cell
    frame = Frame(run, Entries(members), has_names=False)
    frame.made_by = stage.model.source
    return frame


def _prediction(artifact: Artifact, model: Model, method: str, row: Any) -> Any:
    labels = model.labels[0].classes if len(model.labels) == 1 else None
    widths = [each.shape[-1] for each in model.outputs if each.shape and len(each.shape) == 2]
    count = len(labels.values) if labels else widths[0] if len(widths) == 1 else None
    if method in _SCORES or labels is None:
        return Predicted("scores", artifact, labels, count, row)
    return Predicted("label", artifact, labels, count, row)


def _decoded(run: Interpreter, artifact: Artifact, stage: Stage | None, value: Any) -> Any:
    artifact.is_called = True
    if not (stage and stage.role == "label encoder" and stage.model.labels):
        return unknown(value)
    labels = stage.model.labels[0].classes
    while isinstance(value, Seq | Frame) and len(items := run.elements(value).values) == 1:
        [value] = items
    if isinstance(value, Predicted):
        value.expect_classes(run, len(labels.values), artifact.source)
    return Predicted("label", artifact, labels, None, unknown(value))


def _stage_of(model: Model) -> Stage:
    matching: Any = "position" if model.is_positional else "name"
    width = len(model.inputs) if model.is_positional else None
    return as_columns(Stage(model, "estimator", matching, width))


def _stand_ins(run: Interpreter, artifact: Artifact, row: Row) -> list[Model]:
    """The models that the user gave for what is called here: a snapshot, or the next version."""
    models = models_of(run)
    others = [each for each in models.given if each.source not in models.artifacts]
    stem = folded(PurePosixPath(artifact.source).name.partition(".")[0])
    named = [each for each in others if folded(each.name) == stem]
    alike = [each for each in others if _fits([v.name for v in each.inputs], row)]
    is_sole = len(others) == 1 and not (row.frame and row.frame.made_by)
    return named or alike or (others if is_sole and artifact.problem else [])


def _fits(columns: Sequence[str], row: Row) -> bool:
    """Whether half of the shorter of two lists of names is in the other."""
    known = {key for key in row.frame.entries.members if isinstance(key, str)} if row.frame else ()
    shared = sum(
        name in known or by_name_alone(name, row.sites) is not ABSENT
        for name in filter(None, columns)
    )
    return shared > 0 and 2 * shared >= min(len(columns), len({last_name(s) for s in row.sites}))


def _column_lists(
    run: Interpreter, artifact: Artifact, row: Row
) -> Iterator[tuple[str, SideFacts]]:
    """The side files that list this row's columns: those that the app loads, then the model's own."""
    found = dict(models_of(run).side_files)
    stem = PurePosixPath(artifact.source).stem
    for path in run.project.files if artifact.folder else ():
        name = PurePosixPath(path)
        is_beside = (posixpath.dirname(path) or ".") == artifact.folder and name.suffix in (
            ".json",
            ".yaml",
            ".yml",
        )
        is_its = name.stem.startswith(stem) or means_columns(name.stem) or "metadata" in name.stem
        if is_beside and is_its and (source := run.project.shown(path)) not in found:
            try:
                found[source] = side_facts(parse_document(source, run.project.read(path)).data)
            except UnusableInput:
                continue
    return (
        (source, each)
        for source, each in found.items()
        if each.columns and _fits(each.columns, row)
    )


def _described(run: Interpreter, artifact: Artifact, row: Row) -> Stage | None:
    """A model that cannot be read, as far as its side files describe it."""
    source, facts = next(_column_lists(run, artifact, row), ("", None))
    if facts is None:
        return None
    known = {
        name: ValueSet(values, at=path)
        for path, each in models_of(run).side_files.items()
        for name, values in each.categories.items()
    }
    known |= {name: ValueSet(values, at=source) for name, values in facts.categories.items()}
    inputs = tuple(
        Variable(name, shape=(None,), categories=known.get(name)) for name in facts.columns
    )
    artifact.stand_in = source if artifact.problem else ""
    return Stage(Model(PurePosixPath(source).stem, "columns", source, inputs), "estimator", "name")


def _with_names(run: Interpreter, artifact: Artifact, stage: Stage, row: Row) -> Stage:
    """A nameless model with the names that a side file gives to its columns."""
    inputs = stage.model.inputs
    if len(inputs) < 2 or inputs[0].name or (row.frame and row.frame.made_by):
        return stage
    for source, facts in _column_lists(run, artifact, row):
        if facts.is_ordered and len(facts.columns) == stage.width:
            names = (facts.columns[each] for each in stage.positions or range(len(inputs)))
            named = (
                replace(each, name=name, at=source)
                for each, name in zip(inputs, names, strict=True)
            )
            return replace(stage, model=replace(stage.model, inputs=tuple(named)))
    return stage
