"""The statuses of the responses that handlers build."""

from __future__ import annotations

import re
from http import HTTPStatus
from typing import Any

from driftlint.source.python.containers import DictValue, Seq
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.objects import ExternalObject, short_name
from driftlint.source.python.values import Items

_STATUS_NAME = re.compile(r"HTTP_(\d{3})_\w+")
_ERROR_CLASS = re.compile(r"(HttpResponse)?(BadRequest|UnprocessableEntity)")


def with_status(run: Interpreter, content: Any, status: Any) -> Any:
    """Return a response's content, paired as in Flask with its status if that is an error's."""
    return Seq(run, Items((content, status)), "tuple") if _is_error(status) else content


def has_error_status(response: Any) -> bool:
    """Whether a response is known to have a status of 400 or more."""
    if isinstance(response, Seq) and response.kind == "tuple":
        return any(map(_is_error, response.items.values[1:2]))
    if isinstance(response, DictValue):
        return _is_error(response.attributes.get("status_code"))
    if not isinstance(response, ExternalObject):
        return False
    given = response.arguments.get(1, "status", "status_code")
    is_error = _is_error(response.slots.get("status_code", given))
    return is_error or bool(_ERROR_CLASS.fullmatch(short_name(response)))


def _is_error(status: Any) -> bool:
    name = short_name(status)
    if numbered := _STATUS_NAME.fullmatch(name):
        status = int(numbered[1])
    status = HTTPStatus.__members__.get(name, status)
    return isinstance(status, int) and 400 <= status < 600
