"""The BentoML adapter, for service classes and the legacy `Service` object."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from driftlint.source.frameworks.interface import (
    App,
    ClassApp,
    Endpoint,
    Input,
    InputPart,
    InputValues,
    as_keywords,
)
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.library import function
from driftlint.source.python.objects import (
    Class,
    Function,
    Module,
    StubFunction,
    arguments_of,
    decorator,
    package_of,
    short_name,
)
from driftlint.source.python.values import Arguments, Unknown
from driftlint.source.request import whole_part
from driftlint.source.schemas.annotations import Annotation, branches_of
from driftlint.source.schemas.fields import DeclaredField, parameters_of, return_annotation
from driftlint.source.trace import JSON


class Service(ClassApp):
    """A class under `@bentoml.service`, whose API methods take the body's fields."""

    framework = "BentoML"

    def endpoints(self, run: Interpreter) -> Iterator[Endpoint]:
        for member in self.cls.members().values():
            if isinstance(member, Function) and (marker := decorator(member, "api")):
                handler, named = member.bound(self.instance), arguments_of(marker).named
                inputs, result = _inputs(run, handler, named), return_annotation(run, handler)
                handle = partial(_handle, run, handler, is_spread="input_spec" in named)
                route = _route(handler, named)
                yield Endpoint("POST", route, handler.place, handle, inputs, result, handler)


def find_apps(run: Interpreter, entry: Module) -> None:
    """Register an app for each service class that no other service depends on."""
    classes = [each for each in entry.scope.variables.values() if isinstance(each, Class)]
    adapter_state = [
        each for each in classes if package_of(decorator(each, "service")) == "bentoml"
    ]
    inner = [
        getattr(value, "cls", None) for each in adapter_state for value in each.members().values()
    ]
    for each in adapter_state:
        if each not in inner:
            Service(run, each)


def _whole_body(kind: Any, handler: Function) -> Input:
    annotation = Annotation(kind, handler.scope, handler.place)
    return Input("body", DeclaredField("body", annotation, handler.place), is_whole=True)


def _inputs(run: Interpreter, handler: Function, named: dict[str, Any]) -> list[Input]:
    if "input_spec" in named:
        return [_whole_body(named["input_spec"], handler)]
    fields = [e for e in parameters_of(run, handler) if short_name(e.annotation.value) != "Context"]
    types = {branch.name for each in fields for branch in branches_of(run, each.annotation)}
    part: InputPart = "form" if types & {"Path", "Image"} else "body"
    is_whole = len(handler.node.args.posonlyargs) == 2  # `self`, and the root input
    return [Input(part, each, is_whole) for each in fields]


def _route(handler: Function, named: dict[str, Any]) -> str:
    return "/" + str(named.get("route", handler.name)).lstrip("/")


def _handle(
    run: Interpreter, handler: Function, input_values: InputValues, *, is_spread: bool
) -> Any:
    named = (
        dict(getattr(next(iter(input_values.values())), "slots", {}))
        if is_spread
        else as_keywords(input_values)
    )
    return run.call(handler, Arguments((), named))


@function("bentoml.depends")
def _depends(run: Interpreter, arguments: Arguments) -> Any:
    return run.call(arguments.get(0), Arguments())


@function("bentoml.Service")
class LegacyService(App):
    """A `bentoml.Service`, whose endpoints are under `@svc.api(input=JSON(pydantic_model=...))`."""

    framework = "BentoML"

    def __init__(self, run: Interpreter, arguments: Arguments) -> None:
        super().__init__(run, arguments)
        self._apis: list[tuple[Function, Arguments]] = []

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name == "api":
            return StubFunction(lambda decorated: self._apis.append((decorated.get(0), arguments)))
        return Unknown()

    def endpoints(self, run: Interpreter) -> Iterator[Endpoint]:
        for handler, arguments in self._apis:
            input_spec, output_spec = arguments.get(0, "input"), arguments.get(1, "output")
            request = arguments_of(input_spec).named.get("pydantic_model")
            response = arguments_of(output_spec).named.get("pydantic_model")
            inputs = [_whole_body(request, handler)] if request else []
            result = response and Annotation(response, handler.scope, handler.place)
            handle, route = (
                partial(_handle_legacy, run, handler, input_spec),
                _route(handler, arguments.named),
            )
            yield Endpoint("POST", route, handler.place, handle, inputs, result, handler)


def _handle_legacy(
    run: Interpreter, handler: Function, descriptor: Any, input_values: InputValues
) -> Any:
    body = whole_part(run, "body", JSON) if short_name(descriptor) == "JSON" else Unknown()
    return run.call(handler, Arguments([*input_values.values()] or [body]))
