"""The request object that a framework hands to a handler, and its uploads."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.objects import StubFunction
from driftlint.source.python.state import StateSlots
from driftlint.source.python.values import (
    Arguments,
    Unknown,
    Value,
    unknown,
)
from driftlint.source.request import RequestValue, whole_part
from driftlint.source.trace import FORM, JSON, MULTIPART, trace_of


class RequestObject(Value):
    """The request object of Starlette, Flask or Django."""

    def __init__(self, app: Any = None, *, json_is_method: bool = False) -> None:
        self._slots: StateSlots = {"app": app or Unknown()}
        self._json_is_method = json_is_method

    def attribute(self, run: Interpreter, name: str) -> Any:
        trace = trace_of(run)
        method = trace.operation.partition(" ")[0]
        if name in self._slots or name == "method":
            return self._slots.get(name, method)
        if name == "state":
            return run.attribute(self._slots["app"], name)
        if name in ("args", "query_params", "GET") or (name, method) == ("values", "GET"):
            return whole_part(run, "query")
        if name in ("files", "FILES"):
            return UploadedFiles(whole_part(run, "body", MULTIPART))
        media = {"json": JSON, "get_json": JSON, "data": JSON, "body": JSON, "get_data": JSON}
        media |= dict.fromkeys(("form", "values", "POST"), FORM)
        if name not in media:
            return Unknown()
        body = whole_part(run, "body", media[name])
        is_method = self._json_is_method or name.startswith("get_")
        return StubFunction(lambda _: body) if is_method else body

    def set_attribute(self, run: Interpreter, name: str, value: Any) -> None:
        run.state.write(self._slots, name, value)

    def truth(self, run: Interpreter) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class UploadedFiles(Value):
    """The value of `request.files`, which marks each field read from it as a file."""

    form: RequestValue

    def item(self, run: Interpreter, key: Any) -> Any:
        return self._upload(self.form.member(run, key, raises_if_absent=True))

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        return self._upload(self.form.member(run, arguments.get(0)))

    def contains(self, run: Interpreter, member: Any) -> Any:
        return self.form.contains(run, member)

    def _upload(self, sent: Any) -> Any:
        if isinstance(sent, RequestValue) and sent.read:
            sent.read.is_file = True
        return None if sent is None else unknown(sent)
