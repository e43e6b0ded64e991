"""The functions that load a model or a side file, and the values that they give."""

from __future__ import annotations

import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from driftlint.core.declaration import Stage
from driftlint.core.errors import UnusableInput
from driftlint.documents import parse_document
from driftlint.models import read_stage, side_facts
from driftlint.source.libraries.files import FilePath, found_at, path_of
from driftlint.source.libraries.inference import INFERENCE_METHODS, Artifact, call_model, models_of
from driftlint.source.project import MAX_SOURCE_BYTES, WILDCARD
from driftlint.source.python.containers import MAX_ITEMS, Entries, Seq, Slice, Table, plain
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.library import LIBRARY, function
from driftlint.source.python.objects import Attributes, Class, Instance, Made, package_of
from driftlint.source.python.values import (
    ABSENT,
    Arguments,
    Items,
    Method,
    Stored,
    Unknown,
    Value,
    is_constant,
    join,
    options_of,
    sites_in,
    unknown,
)
from driftlint.source.request import Sent

Reader = Callable[[Interpreter, str, Artifact], Any]

_DEEPEST = 8
_INPUT_NAMES = ("feature_names_in_", "feature_names_", "feature_name_", "feature_names")
_BOOSTERS = ("xgboost", "lightgbm", "catboost")


@dataclass(frozen=True, eq=False)
class Loaded(Value):
    """A fitted object from a file, or whatever a file that could not be read holds."""

    artifact: Artifact
    record: Any = None  # its record, if the file is a pickle
    stage: Stage | None = None

    def attribute(self, run: Interpreter, name: str) -> Any:
        attrs = self.record.attrs if self.record else {}
        if name in attrs and name not in INFERENCE_METHODS:
            return from_file(run, attrs[name], self.artifact)
        pairs = {"named_steps": "steps", "named_transformers_": "transformers_"}
        if pairs.get(name) in attrs:
            return from_file(run, {row[0]: row[1] for row in attrs[pairs[name]]}, self.artifact)
        if (stated := self._stated(name)) is not None:
            return from_file(run, stated, self.artifact)
        return self if name == "booster_" else Method(self, name)

    def has_attribute(self, run: Interpreter, name: str) -> Any:
        """The value of `hasattr(self, name)`."""
        if not isinstance(self.attribute(run, name), Method) or name == "predict":
            return True
        is_nameless = self.stage and self.stage.model.inputs and name in _INPUT_NAMES
        return False if is_nameless and not self.stage.model.inputs[0].name else Unknown()  # type: ignore[union-attr]

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name in INFERENCE_METHODS:
            return call_model(run, self.artifact, self.stage, name, arguments)
        if name in ("get_booster", "eval", "to", "cpu", "set_output", "unwrap_python_model"):
            return self
        if name == "get" and not self.stage:
            return self.item(run, arguments.get(0))
        outputs = self.stage.outputs if self.stage else None
        stated: Any = None
        if name in ("get_feature_names_out", "get_feature_names") and outputs:
            stated = [each.name or f"x{position}" for position, each in enumerate(outputs)]
            if arguments.values and not self._stated("feature_names_in_"):
                return Seq(run, Items(tuple(Unknown() for _ in outputs)))
        elif name == "feature_name":
            stated = self._stated("feature_names")
        elif name == "get_inputs" and self.stage:
            inputs = self.stage.model.inputs
            return Seq(run, Items(tuple(Attributes({"name": each.name}) for each in inputs)))
        return from_file(run, stated, self.artifact) if stated else unknown(*arguments.values)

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
        is_same = isinstance(other, Loaded) and other.artifact is self.artifact
        return self if is_same and other.record is self.record else ABSENT

    @property
    def is_missing(self) -> bool:
        """Whether its file could not be read."""
        return bool(self.artifact.problem)

    @property
    def class_name(self) -> str | None:
        """The name of its class, where that is known."""
        return self.record.name if self.record else None

    def _stated(self, name: str) -> Any:
        """What the library computes on demand, such as a pipeline's `classes_`."""
        if self.stage is None:
            return None
        model, attrs = self.stage.model, self.record.attrs if self.record else {}
        first = attrs["steps"][0][1] if attrs.get("steps") else None
        names = (
            getattr(first, "attrs", {}).get("feature_names_in_") if name in _INPUT_NAMES else None
        )
        if name in _INPUT_NAMES and model.inputs and all(each.name for each in model.inputs):
            return names or [each.name for each in model.inputs]
        if name == "classes_" and len(model.labels) == 1:
            return list(model.labels[0].classes.values)
        return self.stage.width if name == "n_features_in_" else None


def from_file(run: Interpreter, data: Any, artifact: Artifact, depth: int = 0) -> Any:
    """A file's content as a value. Its text remembers the file."""
    run.spend(1)
    if isinstance(data, str):
        return Stored.of(data, artifact.source)
    if is_constant(data):
        return data
    if depth > _DEEPEST or (isinstance(data, dict | list | tuple | set) and len(data) > MAX_ITEMS):
        return Unknown()
    inner = partial(from_file, run, artifact=artifact, depth=depth + 1)
    if isinstance(data, dict):
        return Table(run, Entries({inner(k): inner(v) for k, v in data.items() if is_constant(k)}))
    if isinstance(data, list | tuple | set):
        kind = "list" if isinstance(data, list) else "tuple" if isinstance(data, tuple) else "set"
        return Seq(run, Items(tuple(map(inner, data))), kind)
    return _object(run, data, artifact, inner) if hasattr(data, "attrs") else Unknown()


def _object(run: Interpreter, record: Any, artifact: Artifact, inner: Callable[[Any], Any]) -> Any:
    """An object of one of the project's own classes has that class's methods."""
    from driftlint.models.pickles import stage_of

    home = record.kind.rpartition(".")[0]
    is_main = home in ("__main__", "__mp_main__")
    module = run.modules.loaded.get(run.modules.entry) if is_main else run.modules.named(home)
    if isinstance(cls := run.attribute(module, record.name), Class) and "steps" not in record.attrs:
        instance = Instance(cls)
        instance.slots |= {name: inner(value) for name, value in record.attrs.items()}
        return instance
    stages = models_of(run).stages
    if record not in stages:
        stages[record] = stage_of(record, artifact.source)
    return Loaded(artifact, record, stages[record]) if record.package != "numpy" else Unknown()


def _load(reader: Reader, run: Interpreter, given: Arguments, *, is_model: bool = True) -> Any:
    written = given.get(0, *_PATH_ARGUMENTS)
    if sites_in(written) and WILDCARD == _file_of(written).text:
        return unknown(written)  # an upload
    results = []
    for path in (_file_of(each) for each in options_of(written) if each is not None):
        found = found_at(run, path) if path.text != WILDCARD else []
        if len(found) > 1 and not path.is_chosen:
            found = []
        results += [_read(reader, run, each, is_model) for each in found]
        if not found:
            run.failures += 1
            results.append(_absent(run, path) if is_model else Unknown())
    return join(results, written)


def _file_of(value: Any) -> FilePath:
    return replace(value, is_read=False) if isinstance(value, FilePath) else path_of(value)


def _absent(run: Interpreter, path: FilePath) -> Loaded:
    is_address = bool(re.match(r"\w\w+:/", path.text))
    near = [] if is_address else found_at(run, path.at(posixpath.dirname(path.text) or "."))
    folder = near[0] if len(near) == 1 else None
    name, problem = path.text.replace(WILDCARD, "*"), "is not in the project"
    if name == "*":
        name = ""
    elif folder:
        name = run.project.shown(posixpath.join(folder, posixpath.basename(name)))
    else:
        name = run.project.intended(name, run.modules.roots[0])
    if is_address:
        problem = "is kept outside the project"
    elif WILDCARD in path.text:
        problem = "is chosen at run time"
    elif found_at(run, path.at(f"{path.text}.dvc")):
        problem = "is kept in DVC, and has not been pulled"
    return Loaded(models_of(run).artifact(run, name, folder, problem))


def _read(reader: Reader, run: Interpreter, path: str, is_model: bool) -> Any:
    source, folder = run.project.shown(path), posixpath.dirname(path) or "."
    artifact = Artifact(source, run.place, folder)
    if is_model:
        artifact = models_of(run).artifact(run, source, folder)
    try:
        return reader(run, path, artifact)
    except UnusableInput as error:
        run.failures += 1
        cause = (
            str(error)
            .removeprefix(str(run.project.local(path)))
            .lstrip(": ")
            .split(" The formats")[0]
        )
        artifact.problem = f"cannot be read: {cause.rstrip('.')}"
        return Loaded(artifact) if is_model else Unknown()


def _pickled(run: Interpreter, path: str, artifact: Artifact) -> Any:
    from driftlint.models.pickles import read_pickle

    cache = run.project.parsed
    if path not in cache:
        cache[path] = read_pickle(run.project.local(path))
    return _noted(run, cache[path], artifact)


def _native(run: Interpreter, path: str, artifact: Artifact) -> Any:
    cache = run.project.parsed
    if path not in cache:
        cache[path] = read_stage(run.project.local(path))
    models_of(run).stages[artifact] = cache[path]
    return Loaded(artifact, None, cache[path])


def _text(
    parse: Callable[[str, bytes], Any], run: Interpreter, path: str, artifact: Artifact
) -> Any:
    content = run.project.read(path)
    if len(content) > MAX_SOURCE_BYTES // 4:
        return Unknown()
    return _noted(run, parse(artifact.source, content), artifact)


def _noted(run: Interpreter, data: Any, artifact: Artifact) -> Any:
    if facts := side_facts(data):
        models_of(run).side_files[artifact.source] = facts
    return from_file(run, data, artifact)


def _document(name: str, content: bytes) -> Any:
    return parse_document(name, content).data


@function("json.loads", "json.load", "yaml.safe_load", "yaml.load", "yaml.full_load")
def _parse(run: Interpreter, given: Arguments) -> Any:
    source = plain(given.get(0, "fp", "stream"))
    if isinstance(source, Sent):
        return source if source.is_whole else unknown(source)
    if isinstance(source, Table):  # as `json.dumps` and `model_dump_json` give it
        return Table(run, source.entries)
    if not any(isinstance(each, FilePath) for each in options_of(source)):
        return unknown(source)
    return _load(partial(_text, _document), run, given, is_model=False)


@function("json.dumps", "flask.jsonify", "fastapi.jsonable_encoder")
def _serialise(run: Interpreter, given: Arguments) -> Any:
    value = given.get(0) if given.positional else Table(run, Entries(given.named))
    return (
        run.call_method(value, "model_dump", Arguments([], {"by_alias": True}))
        if (isinstance(value, Instance))
        else value
    )


@function("pycaret.load_model")
def _pycaret_model(run: Interpreter, given: Arguments) -> Any:
    name = path_of(given.get(0, "model_name"))
    return _load(_pickled, run, Arguments([name.at(f"{name.text}.pkl")]))


@function("pycaret.predict_model")
def _pycaret_predict(run: Interpreter, given: Arguments) -> Any:
    rows = given.get(1, "data")
    return unknown(run.call_method(given.get(0, "estimator"), "predict", Arguments([rows])), rows)


@function("lightgbm.Booster", "xgboost.Booster")
def _booster(run: Interpreter, given: Arguments) -> Any:
    if "model_file" in given.named:
        return _load(_native, run, Arguments([given.named["model_file"]]))
    return Made(run.external("xgboost.Booster.__init__"), given)


def _load_into(run: Interpreter, owner: Any, given: Arguments) -> Any:
    """`booster.load_model(path)`, after which the booster is that model."""
    if package_of(owner) not in _BOOSTERS:
        return unknown(*given.values)
    owner.set_attribute(run, Made.DELEGATE, loaded := _load(_native, run, given))
    return loaded


@function(
    *("bentoml.load_model", "bentoml.get", "bentoml.BentoModel"),
)
def _stored_elsewhere(run: Interpreter, given: Arguments) -> Any:
    tag = path_of(given.get(0, "tag", "tag_like", "repo_id")).text.replace(WILDCARD, "*")
    return Remote(
        models_of(run).artifact(run, tag, None, "is kept outside the project", is_load=False)
    )


def _pretrained(run: Interpreter, given: Arguments) -> Any:
    """A folder of the project is read. Any other name is a model hub's."""
    name = given.get(None, "model") or given.get(
        0, "pretrained_model_name_or_path", "model_name_or_path"
    )
    found = found_at(run, path_of(name)) if WILDCARD not in path_of(name).text else []
    is_model = found and run.project.has(f"{found[0]}/config.json")
    return _load(_native, run, Arguments([name])) if is_model else Unknown()


LIBRARY.functions |= dict.fromkeys(
    ("*.from_pretrained", "transformers.pipeline", "sentence_transformers.SentenceTransformer"),
    _pretrained,
)


@dataclass(frozen=True, eq=False)
class Remote(Loaded):
    """An entry of a model store. Whatever is got from it is the same missing model."""

    def attribute(self, run: Interpreter, name: str) -> Any:
        return self if name in ("custom_objects", "path") else Method(self, name)

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name in ("to_runner", "load_model", "path_of"):
            return self
        return super().method(run, "predict" if name == "async_run" else name, arguments)


_PATH_ARGUMENTS = (
    *("filename", "file", "f", "fp", "stream", "filepath", "fname", "path", "model_uri"),
    *("path_or_bytes", "filepath_or_buffer"),
)
_READERS: dict[Reader, Iterable[str]] = {
    _pickled: (
        *(
            f"{name}.{load}"
            for name in ("pickle", "cloudpickle", "dill")
            for load in ("load", "loads")
        ),
        *("joblib.load", "skops.load", "torch.load", "pandas.read_pickle", "_pickle.load"),
    ),
    _native: (
        *("onnxruntime.InferenceSession", "mlflow.load_model", "saved_model.load"),
        *("keras.load_model", "tensorflow.load_model", "tf_keras.load_model"),
    ),
}
for _reader, _names in _READERS.items():
    LIBRARY.functions |= dict.fromkeys(_names, partial(_load, _reader))
LIBRARY.functions["tomllib.load"] = partial(
    _load, partial(_text, lambda _, content: tomllib.loads(content.decode())), is_model=False
)
LIBRARY.methods["object.load_model"] = _load_into
