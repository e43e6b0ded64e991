"""Finds the apps in a project, and reads each into an OpenAPI document and its model usage."""

from __future__ import annotations

import ast
import re
import sys
from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import driftlint.source.libraries  # noqa: F401 (enters the libraries' functions)
from driftlint.core.errors import UnusableInput
from driftlint.core.model import Model
from driftlint.core.places import Clause, Location, Steps
from driftlint.core.serving import LabelUse, Load, Serving
from driftlint.core.values import Json
from driftlint.source.frameworks import FINDERS
from driftlint.source.frameworks.interface import App, Endpoint, apps_of
from driftlint.source.handlers import trace_handler
from driftlint.source.libraries.artifacts import Artifact, ModelFiles, models_of
from driftlint.source.operations import lower_operation
from driftlint.source.presence import note_undecided
from driftlint.source.project import Project, SourceFile
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.objects import Class, Function, Module
from driftlint.source.python.values import Arguments, CodePlace
from driftlint.source.request import enforce
from driftlint.source.schemas.located import LocatedDict
from driftlint.source.schemas.lowering import Lowering
from driftlint.source.signs import STARTS_APP
from driftlint.spec.lowered import INFERRED

_ADDS_ROUTES = re.compile(
    r"@\w+\.(route|get|post|put|patch|delete)\("
    r"|\.(include_router|register_blueprint|add_resource|add_url_rule)\("
)
_RECURSION_LIMIT = 6_000


@dataclass(frozen=True, eq=False)
class LoweredApp:
    """An app as an OpenAPI document, with the code that each part comes from."""

    project: Project
    path: str  # of its entry file, in the project
    name: str  # that file, as reports show it
    attribute: str  # the variable or class that holds it; empty if none does
    framework: str
    document: LocatedDict
    files: Mapping[str, SourceFile]
    serving: Serving
    gaps: Sequence[str]
    hidden: Collection[str]  # the operations that it serves and leaves out of its document
    unparsed: Mapping[str, str]  # the files that it imports and that do not parse, with the errors

    @property
    def declares_requests(self) -> bool:
        """Whether a schema in the code describes the request of at least one operation."""
        return any(
            part and INFERRED not in part and part.get("in") != "path"
            for item in self.document["paths"].values()
            for operation in item.values()
            for part in (operation.get("requestBody"), *operation.get("parameters", ()))
        )

    def locate(self, clause: Clause) -> Location:
        """Return the source location of a clause, which is a document path or code offsets."""
        if clause.is_code:
            start, end = map(int, clause.steps)
            return _location(self.files[clause.file], start, end, "")
        place = self.document.place
        for parent, step in self._along(clause.steps):
            place = getattr(parent, "place", place)
            place = getattr(parent, "places", {}).get(step, place)
        return _location(place.file, *_highlight_span(place), clause.pointer)

    def at(self, steps: Steps) -> Any:
        """Return the part of the document at a path, or the deepest part that exists."""
        return [*self._along(steps)][-1][0]

    def twins(self, schema: Any) -> dict[Steps, LocatedDict]:
        """Return the schemas that share this one's list of values, or else its declaration."""
        return self._by_origin.get(_origin(schema), {}) if _origin(schema) else {}

    @cached_property
    def _by_origin(self) -> dict[object, dict[Steps, LocatedDict]]:
        found: dict[object, dict[Steps, LocatedDict]] = {}
        pending: list[tuple[Steps, Any]] = [((), self.document)]
        for steps, value in pending:
            if origin := _origin(value):
                found.setdefault(origin, {})[steps] = value
            if isinstance(value, dict | list):
                members = value.items() if isinstance(value, dict) else enumerate(value)
                pending += (((*steps, step), member) for step, member in members)
        return found

    def _along(self, steps: Steps) -> Iterator[tuple[Any, Any]]:
        value: Any = self.document
        for step in steps:
            yield value, step
            try:
                value = value[step]
            except (LookupError, TypeError):
                return
        yield value, None


def read_apps(project: Project, entry: str, user_models: Sequence[Model] = ()) -> list[LoweredApp]:
    """Return the apps that an entry file creates.

    `user_models` stand in for the models that the apps load. Raises UnusableInput if the file
    itself does not parse.
    """
    project.source(entry)
    run = Interpreter(project, entry)
    run.on_enforced = partial(enforce, run)
    run.on_undecided = partial(note_undecided, run)
    run.adapter_state[ModelFiles] = ModelFiles(user_models)
    with _deep_recursion():
        module = run.isolate(partial(run.modules.load, entry), project.shown(entry))
        if not isinstance(module, Module):
            cause = next(reversed(run.gaps), f"{project.shown(entry)} cannot be followed")
            raise UnusableInput(cause)
        with run.inside(module.scope):
            apps = _find_apps(run, module)
            return [_lowered(run, app, module, entry) for app in apps]


def _find_apps(run: Interpreter, module: Module) -> list[App]:
    for find in FINDERS:
        find(run, module)
    for factory in list(module.scope.variables.values()):
        if not apps_of(run) and _makes_app(factory):
            make = partial(run.call, factory, Arguments())
            run.isolate(make, f"{factory.place}: `{factory.name}`")
    for path in run.project.own_files if apps_of(run) else ():
        if (
            path.endswith(".py")
            and path not in run.modules.loaded
            and _adds_routes(run, path, module)
        ):
            run.isolate(partial(run.modules.load, path), run.project.shown(path))
    # A factory that is called twice makes one app. Another file's app is read from that file.
    own = {app.place.node: app for app in reversed(apps_of(run))}
    return [
        app
        for app in reversed(own.values())
        if app.place.file is module.file or app in module.scope.variables.values()
    ]


def _makes_app(value: Any) -> bool:
    if not isinstance(value, Function | Class):
        return False
    start, end = value.place.file.span(value.place.node)
    return bool(STARTS_APP.search(value.place.file.text, start, end))


def _adds_routes(run: Interpreter, path: str, entry: Module) -> bool:
    """Whether a file that the app does not import adds routes to it, by importing the app."""
    text = run.project.text(path)
    stem = entry.path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
    names = [name for name, value in entry.scope.variables.items() if isinstance(value, App)]
    imports = re.compile(
        rf"(?m)^from\s+([\w.]*\b{re.escape(stem)}|\.+)\s+import\s[^\n]*\b({'|'.join(names)})\b"
    )
    return bool(names and imports.search(text) and _ADDS_ROUTES.search(text))


def _lowered(run: Interpreter, app: App, module: Module, entry: str) -> LoweredApp:
    models, lowering = models_of(run), Lowering(run)
    models.calls, models.conflicts = {}, []
    app.start(run)
    found = run.isolate(lambda: list(app.endpoints(run)), f"{app.place}: the list of routes")
    endpoints: list[Endpoint] = found if isinstance(found, list) else []
    paths: dict[str, dict[str, Json]] = {}
    labels: list[LabelUse] = []
    for endpoint in (each for each in endpoints if not each.is_hidden):
        methods = paths.setdefault(endpoint.path, {})
        if endpoint.method.lower() not in methods:  # the first route that matches is served
            trace, uses = trace_handler(run, endpoint)
            lower = partial(lower_operation, run, lowering, endpoint, trace)
            operation = run.isolate(lower, f"{endpoint.place}: a schema")
            if not isinstance(operation, LocatedDict):
                operation = lowering.unknown(endpoint.place, "the operation")
            methods[endpoint.method.lower()] = operation
            labels += uses
    return LoweredApp(
        run.project,
        entry,
        run.project.shown(entry),
        _variable_of(app, module),
        app.framework,
        _document(app, paths, lowering.components),
        {each.file.name: each.file for each in run.modules.loaded.values() if each.file},
        _serving(models, labels),
        [
            *run.gaps,
            *(gap for file, gap in models.unknown_loads.items() if file not in models.artifacts),
        ],
        {f"{each.method} {each.path}" for each in endpoints if each.is_hidden},
        run.modules.unparsed,
    )


def _variable_of(app: App, module: Module) -> str:
    for name, value in module.scope.variables.items():
        if value is app or getattr(value, "place", None) == app.place:
            return name
    return ""


def _document(app: App, paths: Json, schemas: Json) -> LocatedDict:
    named = app.arguments.named
    title, version = named.get("title"), named.get("version", app.default_version)
    info: dict[str, Json] = {"title": title if isinstance(title, str) else app.framework}
    # OpenAPI demands a version, so one is made up where none is known.
    info |= (
        {"version": version} if isinstance(version, str) else {"version": "0.1.0", INFERRED: True}
    )
    components = {**app.document.get("components", {}), "schemas": schemas}
    parts = {**app.document, "paths": paths, "components": components}
    return LocatedDict(app.place, {"openapi": "3.1.0", "info": info, **parts})


def _serving(models: ModelFiles, labels: Sequence[LabelUse]) -> Serving:
    loads = (_load(e, models) for e in models.artifacts.values() if e.is_load or e.is_called)
    stages = (stage for stage in models.stages.values() if stage and stage.role != "label encoder")
    calls = tuple(models.calls.values())
    is_followed = any(call.is_followed for call in calls)
    idle = () if is_followed else tuple(stage.model for stage in stages)
    conflicts = tuple(dict.fromkeys(models.conflicts))
    return Serving(tuple(loads), calls, tuple(labels), conflicts, idle)


def _origin(schema: Any) -> tuple[str, int, int] | None:
    is_text = isinstance(schema, LocatedDict) and schema.get("type") == "string"
    place = getattr(schema, "listing", None) or (schema.declaration if is_text else None)
    return (place.file.name, *place.file.span(place.node)) if place else None


def _load(artifact: Artifact, models: ModelFiles) -> Load:
    predicting = {c.operation for c in models.calls.values() if c.stage.role == "estimator"}
    return Load(
        artifact.source,
        artifact.place.clause,
        artifact.problem,
        artifact.is_called,
        artifact.stand_in,
        artifact.is_estimator,
        artifact.is_optional,
        artifact.is_conditional and not artifact.stand_in and artifact.operations <= predicting,
    )


@contextmanager
def _deep_recursion() -> Iterator[None]:
    """Raise the recursion limit, as each followed call takes dozens of Python frames."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def _highlight_span(place: CodePlace) -> tuple[int, int]:
    """Return the offsets of a node, or of its name if it is a definition."""
    node, file = place.node, place.file
    start, end = file.span(node)
    if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
        start = max(file.text.find(f" {node.name}", start, end) + 1, start)
        return start, start + len(node.name)
    return start, end


def _location(file: SourceFile, start: int, end: int, pointer: str) -> Location:
    line = bisect_right(file.line_starts, start)
    line_start = file.line_starts[line - 1]
    line_end = file.line_starts[line] if line < len(file.line_starts) else None
    text = file.text[line_start:line_end].rstrip()
    width = min(end, line_start + len(text)) - start
    return Location(file.name, line, start - line_start + 1, pointer, max(width, 1), text)
