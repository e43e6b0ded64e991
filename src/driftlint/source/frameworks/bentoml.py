"""BentoML: a service class whose API methods take the body's fields, and the older `Service`."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from driftlint.source.frameworks.interface import App, Endpoint, Given, Input, by_name
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.library import function
from driftlint.source.python.objects import (
    Class,
    Function,
    Hook,
    Module,
    arguments_of,
    decorator,
    package_of,
    short_name,
)
from driftlint.source.python.values import Arguments, Unknown
from driftlint.source.request import JSON, trace_of
from driftlint.source.schemas.annotations import Annotation, branches_of
from driftlint.source.schemas.fields import Declared, parameters_of, result_of


class Service(App):
    """A class under `@bentoml.service`."""

    framework = "BentoML"

    def __init__(self, run: Interpreter, cls: Class) -> None:
        super().__init__(run, Arguments((), {"title": cls.name}))
        self._cls, self.place = cls, cls.place
        self._instance: Any = Unknown()

    def start(self, run: Interpreter) -> None:
        self._instance = run.attempt(
            partial(run.call, self._cls, Arguments()), f"`{self._cls.name}`"
        )

    def endpoints(self, run: Interpreter) -> Iterator[Endpoint]:
        for name, member in self._cls.members().items():
            if isinstance(member, Function) and (mark := decorator(member, "api")):
                handler, named = member.bound(self._instance), arguments_of(mark).named
                inputs = [
                    Input("body", each)
                    for each in parameters_of(run, handler)
                    if short_name(each.annotation.value) != "Context"
                ]
                if "input_spec" in named:
                    inputs = [_whole(named["input_spec"], handler)]
                elif (
                    isinstance(handler.node, ast.FunctionDef | ast.AsyncFunctionDef)
                    and len(handler.node.args.posonlyargs) == 2
                ):
                    inputs[0].is_whole = True
                if any(
                    b.name in ("Path", "Image")
                    for each in inputs
                    for b in branches_of(run, each.declared.annotation)
                ):
                    inputs = [replace(each, part="form") for each in inputs]
                handle = partial(_handle, run, handler, is_spread="input_spec" in named)
                route = "/" + str(named.get("route", name)).lstrip("/")
                yield Endpoint(
                    "POST", route, handler.place, handle, inputs, result_of(run, handler), handler
                )


def find_apps(run: Interpreter, entry: Module) -> None:
    """Make an app of each service class that no other service depends on."""
    classes = [each for each in entry.scope.variables.values() if isinstance(each, Class)]
    services = [each for each in classes if package_of(decorator(each, "service")) == "bentoml"]
    inner = [getattr(value, "cls", None) for each in services for value in each.members().values()]
    for each in services:
        if each not in inner:
            Service(run, each)


def _whole(kind: Any, handler: Function) -> Input:
    annotation = Annotation(kind, handler.scope, handler.place)
    return Input("body", Declared("body", annotation, handler.place), is_whole=True)


def _handle(run: Interpreter, handler: Function, given: Given, *, is_spread: bool) -> Any:
    named = dict(getattr(next(iter(given.values())), "slots", {})) if is_spread else by_name(given)
    return run.call(handler, Arguments((), named))


@function("bentoml.depends")
def _depends(run: Interpreter, given: Arguments) -> Any:
    return run.call(given.get(0), Arguments())


@function("bentoml.Service")
class OldService(App):
    """A `bentoml.Service`, whose `@svc.api(input=JSON(pydantic_model=...))` declares each endpoint."""

    framework = "BentoML"

    def __init__(self, run: Interpreter, arguments: Arguments) -> None:
        super().__init__(run, arguments)
        self._apis: list[tuple[Function, Arguments]] = []

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        return (
            Hook(lambda given: self._apis.append((given.get(0), arguments)))
            if name == "api"
            else Unknown()
        )

    def endpoints(self, run: Interpreter) -> Iterator[Endpoint]:
        for handler, given in self._apis:
            sent, answered = given.get(0, "input"), given.get(1, "output")
            request, response = (
                arguments_of(each).named.get("pydantic_model") for each in (sent, answered)
            )

            def handle(
                given: Given,
                handler: Function = handler,
                is_json: bool = short_name(sent) == "JSON",
            ) -> Any:
                body = [trace_of(run).root("body", JSON) if is_json else Unknown()]
                return run.call(handler, Arguments([*given.values()] or body))

            route = "/" + str(given.named.get("route", handler.name)).lstrip("/")
            inputs = [_whole(request, handler)] if request else []
            result = response and Annotation(response, handler.scope, handler.place)
            yield Endpoint("POST", route, handler.place, handle, inputs, result, handler)
