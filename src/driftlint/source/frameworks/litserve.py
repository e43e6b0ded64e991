"""The LitServe adapter: a `LitAPI` decodes a request, predicts and encodes the response."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from driftlint.source.frameworks.interface import App, Endpoint, Input, InputValues, return_record
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.library import LIBRARY, register
from driftlint.source.python.objects import Class, Function, Instance
from driftlint.source.python.values import Arguments
from driftlint.source.request import whole_part
from driftlint.source.schemas.annotations import items_of
from driftlint.source.schemas.fields import has_record, parameters_of
from driftlint.source.trace import JSON

_STEPS = ("decode_request", "predict", "encode_response")


@register(LIBRARY.bases, "LitAPI")
class LitApi(Instance):
    """An instance of a `LitAPI` subclass, which keeps the arguments of `LitAPI.__init__`.

    A step that it does not define passes its input on.
    """

    @classmethod
    def create(cls, run: Interpreter, owner: Class, arguments: Arguments) -> Any:
        run.call_method(instance := cls(owner), "__init__", arguments)
        return instance

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name == "__init__":
            self.slots |= arguments.named
        return arguments.get(0)


class LitServer(App):
    """A server with one POST endpoint for each `LitAPI` that it is given."""

    framework = "LitServe"

    def __init__(self, run: Interpreter, arguments: Arguments) -> None:
        super().__init__(run, arguments)
        first = arguments.get(0, "lit_api")
        self._apis = [each for each in items_of(first) or [first] if isinstance(each, LitApi)]

    def start(self, run: Interpreter) -> None:
        for api in self._apis:
            setup = partial(run.call_method, api, "setup", Arguments(["cpu"]))
            run.isolate(setup, f"`{api.cls.name}.setup`")

    def endpoints(self, run: Interpreter) -> Iterator[Endpoint]:
        for api in self._apis:
            settings = {**api.slots, **self.arguments.named}
            path = settings.get("api_path") or "/predict"
            if settings.get("spec") or not isinstance(path, str):
                self.note_unknown_routes(run, self.place)
                continue
            steps = (run.attribute(api, name) for name in _STEPS)
            if own := [each for each in steps if isinstance(each, Function)]:
                first = parameters_of(run, own[0])[:1]
                inputs = [Input("body", e, True) for e in first if has_record(run, e.annotation)]
                handle, result = partial(_handle, run, api), return_record(run, own[-1])
                yield Endpoint("POST", path, own[0].place, handle, inputs, result)


def _handle(run: Interpreter, api: LitApi, input_values: InputValues) -> Any:
    value = next(iter(input_values.values()), None) or whole_part(run, "body", JSON)
    for step in _STEPS:
        value = run.call_method(api, step, Arguments([value]))
    return value


LIBRARY.functions["litserve.LitServer"] = LitServer
