"""LitServe: a `LitAPI` decodes a request, predicts and encodes the response."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from driftlint.source.frameworks.interface import App, Endpoint, Given, Input
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.library import LIBRARY, register
from driftlint.source.python.objects import Class, Function, Instance
from driftlint.source.python.values import Arguments
from driftlint.source.request import JSON, trace_of
from driftlint.source.schemas.annotations import branches_of, items_of
from driftlint.source.schemas.fields import is_record, parameters_of, result_of


@register(LIBRARY.bases, "LitAPI")
class Api(Instance):
    """Keeps the arguments of `LitAPI.__init__`. A step that it does not define passes its input on."""

    @classmethod
    def create(cls, run: Interpreter, made: Class, arguments: Arguments) -> Any:
        run.call_method(instance := cls(made), "__init__", arguments)
        return instance

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name == "__init__":
            self.slots |= arguments.named
        return arguments.get(0)


class Server(App):
    """A `LitServer`."""

    framework = "LitServe"

    def __init__(self, run: Interpreter, arguments: Arguments) -> None:
        super().__init__(run, arguments)
        first = arguments.get(0, "lit_api")
        self._apis = [each for each in items_of(run, first) or [first] if isinstance(each, Api)]

    def start(self, run: Interpreter) -> None:
        for api in self._apis:
            run.attempt(
                partial(run.call_method, api, "setup", Arguments(["cpu"])),
                f"`{api.cls.name}.setup`",
            )

    def endpoints(self, run: Interpreter) -> Iterator[Endpoint]:
        for api in self._apis:
            path = self.arguments.named.get("api_path") or api.slots.get("api_path") or "/predict"
            if "spec" in api.slots or "spec" in self.arguments.named or not isinstance(path, str):
                run.gaps[
                    f"{self.place}: the path and schemas of `{api.cls.name}` cannot be worked out"
                ] = None
                continue
            decode, predict, encode = (
                run.attribute(api, n) for n in ("decode_request", "predict", "encode_response")
            )
            first = next((each for each in (decode, predict) if isinstance(each, Function)), None)
            last = next((each for each in (encode, predict) if isinstance(each, Function)), None)
            request = parameters_of(run, first)[:1] if first else []
            inputs = [
                Input("body", e, is_whole=True) for e in request if _is_model(run, e.annotation)
            ]
            result = result_of(run, last) if last else None
            response = result if result and _is_model(run, result) else None
            yield Endpoint(
                "POST", path, (first or api.cls).place, partial(_handle, run, api), inputs, response
            )


def _is_model(run: Interpreter, annotation: Any) -> bool:
    return any(is_record(each.cls) for each in branches_of(run, annotation))


def _handle(run: Interpreter, api: Api, given: Given) -> Any:
    value = next(iter(given.values()), None) or trace_of(run).root("body", JSON)
    for step in ("decode_request", "predict", "encode_response"):
        value = run.call_method(api, step, Arguments([value]))
    return value


LIBRARY.functions["litserve.LitServer"] = Server
