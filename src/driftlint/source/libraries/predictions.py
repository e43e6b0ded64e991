"""A model's output, as it passes through a handler."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from driftlint.core.model import Conflict, Model, Stage, ValueSet, Variable
from driftlint.core.values import json_type
from driftlint.source.libraries.artifacts import Artifact, models_of
from driftlint.source.libraries.frames import Frame
from driftlint.source.python.containers import Seq, Slice, read_unknown_key
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.library import LIBRARY, function
from driftlint.source.python.values import (
    ABSENT,
    Arguments,
    Items,
    StoredText,
    UnresolvedAttribute,
    Value,
    is_constant,
    unknown,
)
from driftlint.source.trace import trace_of

SCORING_METHODS = ("predict_proba", "predict_log_proba", "decision_function", "__call__", "run")
_KEEP_PREDICTION = frozenset(
    (
        *("tolist", "item", "ravel", "flatten", "squeeze", "reshape", "astype", "numpy", "cpu"),
        *("detach", "softmax", "copy", "decode"),
    )
)


@dataclass(frozen=True, eq=False)
class ModelOutput(Value):
    """A model's result: a label, the scores of all labels, or the position of the best score."""

    kind: Literal["label", "scores", "position"]
    artifact: Artifact
    labels: ValueSet | None
    count: int | None  # of the classes
    row: Any = None
    is_scalar = True

    def attribute(self, run: Interpreter, name: str) -> Any:
        return self if name in ("values", "data") else UnresolvedAttribute(self, name)

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name == "argmax":
            return replace(self, kind="position")
        return self if name in _KEEP_PREDICTION else unknown(self)

    def item(self, run: Interpreter, key: Any) -> Any:
        return unknown(self) if self.kind == "label" and isinstance(key, Slice) else self

    def elements(self, run: Interpreter) -> Items:
        return Items((self,), is_exact=False)

    def cast(self, run: Interpreter, to: Any) -> Any:
        """Return the output unchanged, as the value of `int(self)` or `str(self)`."""
        return self

    def compared(self, run: Interpreter, other: Any) -> Any:
        trace_of(run).compared_labels += filter(is_constant, [other])
        return unknown(self, other)

    def among(self, run: Interpreter, allowed: Seq) -> Any:
        """Return the value of `self in allowed`."""
        trace_of(run).compared_labels += allowed.constants or ()
        return unknown(self)

    def select_from(self, run: Interpreter, table: Mapping[Any, Any], default: Any) -> Any:
        """Return the class name that a list or a dict holds for this output."""
        names = list(table.values())
        if isinstance(default, ModelOutput):  # the labels that the table lacks are passed on
            trace_of(run).compared_labels += table
        is_numbered = all(type(key) is int or str(key).isdecimal() for key in table)
        if is_numbered and default is ABSENT and all(isinstance(each, str) for each in names):
            is_stored = isinstance(names[0], StoredText)
            if is_stored or len(names) < (self.count or 0):
                self.expect_classes(run, len(names), getattr(names[0], "source", ""))
        return read_unknown_key([*names, *([] if default is ABSENT else [default])], self)

    def expect_classes(self, run: Interpreter, count: int, source: str) -> None:
        """Record a conflict if `source` names a number of classes other than the model's.

        `source` is a file, or empty if the names are written in the code.
        """
        values = self.labels.values if self.labels else ()
        is_numbered = values == tuple(range(len(values)))
        is_number = self.kind == "position" or (self.kind == "label" and is_numbered)
        if is_number and self.count not in (None, 1, count) and not self.artifact.stand_in:
            sides = self.artifact.source, self.count, source or str(run.place), count
            conflict = Conflict("class count", *sides, is_in_code=not source)
            models_of(run).conflicts.append((conflict, run.place.clause))

    def joined(self, other: Any) -> Any:
        if isinstance(other, ModelOutput):
            return self if (other.kind, other.labels) == (self.kind, self.labels) else ABSENT
        if isinstance(other, str) and self.labels:
            return replace(self, labels=replace(self.labels, fillers=(*self.labels.fillers, other)))
        return self if other is None else ABSENT

    def parts(self) -> Iterable[Any]:
        return (self.row,)


@function("numpy.argmax", "torch.argmax", "tensorflow.argmax")
def _argmax(run: Interpreter, arguments: Arguments) -> Any:
    return run.call_method(arguments.get(0), "argmax", Arguments())


LIBRARY.functions |= dict.fromkeys(
    ("torch.softmax", "tensorflow.softmax", "numpy.squeeze"), lambda _, arguments: arguments.get(0)
)


def prediction(artifact: Artifact, model: Model, method: str, row: Any) -> ModelOutput:
    """Return the output of a model's method: scores for a scoring method, or else a label.

    A model without known labels always gives scores.
    """
    labels = model.labels[0].classes if len(model.labels) == 1 else None
    widths = [each.shape[-1] for each in model.outputs if each.shape and len(each.shape) == 2]
    count = len(labels.values) if labels else widths[0] if len(widths) == 1 else None
    if method in SCORING_METHODS or labels is None:
        return ModelOutput("scores", artifact, labels, count, row)
    return ModelOutput("label", artifact, labels, count, row)


def session_outputs(
    run: Interpreter, artifact: Artifact, model: Model, names: Any, row: Any
) -> Any:
    """Return the list that an ONNX session gives for some output names, or else for all.

    Scores stand for a list of themselves too.
    """
    scores, outputs = prediction(artifact, model, "run", row), {e.name: e for e in model.outputs}
    wanted = Items(tuple(outputs)) if run.truth(names) is False else run.elements(names)
    if not (wanted.is_exact and all(each in outputs for each in wanted.values)):
        return scores
    held = tuple(_held_by(outputs[each], model, scores) for each in wanted.values)
    return scores if all(each is scores for each in held) else Seq(run, Items(held))


def _held_by(output: Variable, model: Model, scores: ModelOutput) -> ModelOutput:
    """Return the labels if an output holds them, and else the scores."""
    is_sole = [each.type for each in model.outputs].count(output.type) == 1
    for labels in model.labels:
        is_its = labels.output == output.name if labels.output else is_sole
        if is_its and json_type(labels.classes.values[0]) == output.type != "number":
            classes = labels.classes
            return replace(scores, kind="label", labels=classes, count=len(classes.values))
    return scores


def decode_labels(run: Interpreter, artifact: Artifact, stage: Stage | None, value: Any) -> Any:
    """Return the value of `inverse_transform(value)`."""
    artifact.is_called = True
    if not (stage and stage.role == "label encoder" and stage.model.labels):
        return unknown(value)
    labels = stage.model.labels[0].classes
    while isinstance(value, Seq | Frame) and len(items := run.elements(value).values) == 1:
        [value] = items
    if isinstance(value, ModelOutput):
        value.expect_classes(run, len(labels.values), artifact.source)
    return ModelOutput("label", artifact, labels, None, unknown(value))
