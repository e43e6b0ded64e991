"""The content of a model file or a side file, as values that code can use."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from driftlint.core.model import Stage
from driftlint.source.libraries.artifacts import Artifact, models_of
from driftlint.source.libraries.inference import INFERENCE_METHODS, call_model
from driftlint.source.python.containers import MAX_ITEMS, DictEntries, DictValue, Seq, Slice
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.objects import Class, Instance, StubObject
from driftlint.source.python.state import PathEnds
from driftlint.source.python.values import (
    ABSENT,
    Arguments,
    Items,
    StoredText,
    Unknown,
    UnresolvedAttribute,
    Value,
    is_constant,
    unknown,
)

_MAX_DEPTH = 8
_INPUT_NAMES = ("feature_names_in_", "feature_names_", "feature_name_", "feature_names")


@dataclass(frozen=True, eq=False)
class LoadedObject(Value):
    """A fitted object from a file, or the content of a file that could not be read."""

    artifact: Artifact
    record: Any = None  # its record, if the file is a pickle
    stage: Stage | None = None
    is_candidate: bool = False  # its file is one of several that a path with unknown parts matches

    def attribute(self, run: Interpreter, name: str) -> Any:
        attrs = self.record.attrs if self.record else {}
        if name in attrs and name not in INFERENCE_METHODS:
            return from_file(run, attrs[name], self.artifact)
        pairs = {"named_steps": "steps", "named_transformers_": "transformers_"}
        if pairs.get(name) in attrs:
            return from_file(run, {row[0]: row[1] for row in attrs[pairs[name]]}, self.artifact)
        if (computed := self._computed_attribute(name)) is not None:
            return from_file(run, computed, self.artifact)
        return self if name == "booster_" else UnresolvedAttribute(self, name)

    def has_attribute(self, run: Interpreter, name: str) -> Any:
        """Return the value of `hasattr(self, name)`."""
        if not isinstance(self.attribute(run, name), UnresolvedAttribute) or name == "predict":
            return True
        inputs = self.stage.model.inputs if self.stage else ()
        return False if name in _INPUT_NAMES and inputs and not inputs[0].name else Unknown()

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if self.is_candidate and self.stage and not _has_method(self.stage, name):
            raise PathEnds  # the code cannot have meant this file
        if name in INFERENCE_METHODS:
            return call_model(run, self.artifact, self.stage, name, arguments)
        if name in ("get_booster", "eval", "to", "cpu", "set_output", "unwrap_python_model"):
            return self
        if name == "get" and not self.stage:
            return self.item(run, arguments.get(0))
        outputs = self.stage.outputs if self.stage else None
        computed: Any = None
        if name in ("get_feature_names_out", "get_feature_names") and outputs:
            computed = [each.name or f"x{position}" for position, each in enumerate(outputs)]
            if arguments.values and not self._computed_attribute("feature_names_in_"):
                return self._named_after(run, computed, arguments.values[0])
        elif name == "feature_name":
            computed = self._computed_attribute("feature_names")
        elif name in ("get_inputs", "get_outputs") and self.stage:
            tensors = self.stage.model.inputs if name == "get_inputs" else self.stage.model.outputs
            return Seq(run, Items(tuple(StubObject({"name": each.name}) for each in tensors)))
        return from_file(run, computed, self.artifact) if computed else unknown(*arguments.values)

    def call(self, run: Interpreter, arguments: Arguments) -> Any:
        return call_model(run, self.artifact, self.stage, "__call__", arguments)

    def item(self, run: Interpreter, key: Any) -> Any:
        steps = self.record.attrs.get("steps") if self.record else None
        if not steps:
            # A bundle that could not be read stands for each of its members.
            return self if self.artifact.problem else unknown(key)
        if isinstance(key, Slice) and key.known:
            part = type(self.record)(self.record.kind, {"steps": steps[key.known]})
            return from_file(run, part, self.artifact)
        step = dict(map(tuple, steps))[key] if isinstance(key, str) else steps[key][1]
        return from_file(run, step, self.artifact)

    def elements(self, run: Interpreter) -> Items:
        return Items((self if self.artifact.problem else Unknown(),), is_exact=False)

    def truth(self, run: Interpreter) -> bool:
        return True

    def joined(self, other: Any) -> Any:
        is_same = isinstance(other, LoadedObject) and other.artifact is self.artifact
        return self if is_same and other.record is self.record else ABSENT

    @property
    def is_missing(self) -> bool:
        """Whether its file could not be read."""
        return bool(self.artifact.problem)

    @property
    def class_name(self) -> str | None:
        """The name of its class, where that is known."""
        return self.record.name if self.record else None

    def _named_after(self, run: Interpreter, outputs: list[str], inputs: Any) -> Any:
        """Return a transformer's output names, with the input names in place of `x0`, `x1`, …."""
        if (names := Seq(run, run.elements(inputs)).constants) is None:
            return Seq(run, Items(tuple(Unknown() for _ in outputs)))
        named = [re.sub(r"^x(\d+)", lambda x: str(names[int(x[1])]), each) for each in outputs]
        return from_file(run, named, self.artifact)

    def _computed_attribute(self, name: str) -> Any:
        """Return an attribute that the library computes, such as a pipeline's `classes_`."""
        if self.stage is None:
            return None
        model, attrs = self.stage.model, self.record.attrs if self.record else {}
        first = attrs["steps"][0][1] if attrs.get("steps") else None
        if name in _INPUT_NAMES and model.inputs and all(each.name for each in model.inputs):
            names = getattr(first, "attrs", {}).get("feature_names_in_")
            return names or [each.name for each in model.inputs]
        if name == "classes_" and len(model.labels) == 1:
            return list(model.labels[0].classes.values)
        return self.stage.width if name == "n_features_in_" else None


def _has_method(stage: Stage, name: str) -> bool:
    return name not in INFERENCE_METHODS or (stage.role == "estimator") != ("transform" in name)


def from_file(run: Interpreter, data: Any, artifact: Artifact, depth: int = 0) -> Any:
    """Convert a file's content to a value, whose strings remember the file."""
    run.spend(1)
    if isinstance(data, str):
        return StoredText.of(data, artifact.source)
    if is_constant(data):
        return data
    if depth > _MAX_DEPTH or (
        isinstance(data, dict | list | tuple | set) and len(data) > MAX_ITEMS
    ):
        return Unknown()
    inner = partial(from_file, run, artifact=artifact, depth=depth + 1)
    if isinstance(data, dict):
        return DictValue(
            run, DictEntries({inner(k): inner(v) for k, v in data.items() if is_constant(k)})
        )
    if isinstance(data, list | tuple | set):
        kind = "list" if isinstance(data, list) else "tuple" if isinstance(data, tuple) else "set"
        return Seq(run, Items(tuple(map(inner, data))), kind)
    return _object(run, data, artifact, inner) if hasattr(data, "attrs") else Unknown()


def _object(run: Interpreter, record: Any, artifact: Artifact, inner: Callable[[Any], Any]) -> Any:
    """Convert a pickled object. One of a project's own class gets that class's methods."""
    from driftlint.models.formats.pickles import stage_of_pickled

    home = record.kind.rpartition(".")[0]
    is_main = home in ("__main__", "__mp_main__")
    module = run.modules.loaded.get(run.modules.entry) if is_main else run.modules.named(home)
    if isinstance(cls := run.attribute(module, record.name), Class) and "steps" not in record.attrs:
        instance = Instance(cls)
        instance.slots |= {name: inner(value) for name, value in record.attrs.items()}
        return instance
    stages = models_of(run).stages
    if record not in stages:
        stages[record] = stage_of_pickled(record, artifact.source)
    return (
        LoadedObject(artifact, record, stages[record]) if record.package != "numpy" else Unknown()
    )


@dataclass(frozen=True, eq=False)
class ModelStoreEntry(LoadedObject):
    """An entry of a model store. Everything taken from it is the same unreadable model."""

    def attribute(self, run: Interpreter, name: str) -> Any:
        return self if name in ("custom_objects", "path") else UnresolvedAttribute(self, name)

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name in ("to_runner", "load_model", "path_of"):
            return self
        return super().method(run, "predict" if name == "async_run" else name, arguments)
