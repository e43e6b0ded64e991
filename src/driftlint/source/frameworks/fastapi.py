"""The FastAPI adapter: routers, their prefixes, and the settings of a route."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from http import HTTPStatus
from typing import Any

from driftlint.source.frameworks.fastapi_dependencies import DependencyResolver
from driftlint.source.frameworks.interface import (
    HTTP_METHODS,
    App,
    Endpoint,
    InputValues,
    methods_in,
    namespace,
)
from driftlint.source.libraries.responses import with_status
from driftlint.source.python.containers import DictEntries, DictValue, entries_of, unwrap_enum
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.library import LIBRARY, function, register
from driftlint.source.python.objects import (
    Class,
    Function,
    Instance,
    StubFunction,
    short_name,
)
from driftlint.source.python.values import ABSENT, Arguments, Unknown, options_of
from driftlint.source.schemas.annotations import (
    Annotation,
    items_of,
)
from driftlint.source.schemas.fields import return_annotation
from driftlint.source.schemas.located import to_json

_RESPONSE_MEDIA = {
    **dict.fromkeys(("JSONResponse", "ORJSONResponse", "UJSONResponse"), "application/json"),
    **dict.fromkeys(("Response", "FileResponse", "StreamingResponse", "RedirectResponse")),
    "HTMLResponse": "text/html",
    "PlainTextResponse": "text/plain",
}
_OPERATION_KEYS = {
    "operation_id": "operationId",
    "summary": "summary",
    "description": "description",
    "deprecated": "deprecated",
}
_MAX_DEPTH = 16

LIBRARY.constants |= {
    f"{package}.HTTP_{each.value}_{name}": partial(lambda code, _: code, each.value)
    for package in ("fastapi", "starlette")
    for name, each in HTTPStatus.__members__.items()
}


@dataclass(frozen=True)
class RouteSettings:
    """The settings that an app, a router or `include_router` passes down to its routes."""

    prefix: str = ""
    dependencies: tuple[Any, ...] = ()
    named: dict[str, Any] = field(default_factory=dict)
    responses: dict[Any, Any] = field(default_factory=dict)
    is_hidden: bool = False
    unknown: str = ""

    def nested(self, run: Interpreter, arguments: Arguments, prefix: Any) -> RouteSettings:
        """Return these settings combined with the arguments of the next level down."""
        named, prefix = arguments.named, unwrap_enum(prefix)
        responses = entries_of(run, named["responses"]) if named.get("responses") else DictEntries()
        is_known = isinstance(prefix, str) and not arguments.spread and responses.is_exact
        inherited = {"deprecated": True} if named.get("deprecated") is True else {}
        if "default_response_class" in named:
            inherited["response_class"] = named["default_response_class"]
        return RouteSettings(
            self.prefix + (prefix if isinstance(prefix, str) else ""),
            (*self.dependencies, *items_of(named.get("dependencies"))),
            self.named | inherited,
            {**self.responses, **responses.members},
            self.is_hidden or named.get("include_in_schema") is False,
            self.unknown or ("" if is_known else "a path, a prefix or a list of responses"),
        )


class ApiRouter(App):
    """A `FastAPI` or `APIRouter` object, with the handlers and routers added to it."""

    framework = "FastAPI"
    default_version = "0.1.0"

    def __init__(self, run: Interpreter, arguments: Arguments, *, is_root: bool) -> None:
        super().__init__(run, arguments, is_root=is_root)
        self.slots |= {"state": namespace(run), "router": self}
        self.on_start += items_of(arguments.named.get("on_startup"))
        self._entries: list[tuple[Any, Arguments]] = []  # a handler or a router, as it was added
        if isinstance(root := arguments.named.get("root_path"), str) and root:
            self.document["servers"] = [{"url": root}]

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name in HTTP_METHODS or name == "api_route":
            if name in HTTP_METHODS:
                arguments = replace(arguments, named={**arguments.named, "methods": name.upper()})
            return StubFunction(lambda decorated: self._add(decorated.get(0), arguments))
        if name in ("add_api_route", "include_router"):
            self._add(arguments.get(int(name == "add_api_route"), "endpoint", "router"), arguments)
        elif name == "on_event" and arguments.get(0) == "startup":
            return StubFunction(lambda decorated: self.on_start.append(decorated.get(0)))
        elif name == "add_event_handler" and arguments.get(0) == "startup":
            self.on_start.append(arguments.get(1, "func"))
        elif name == "mount" and isinstance(mounted := arguments.get(1, "app"), ApiRouter):
            mounted.document["servers"] = [{"url": str(arguments.get(0, "path"))}]
        return Unknown()

    def start(self, run: Interpreter, app: App | None = None, depth: int = 0) -> None:
        app = app or self
        if lifespan := self.arguments.named.get("lifespan", self.slots.get("lifespan_context")):
            enter = partial(run.call, lifespan, Arguments([app]))
            state = run.isolate(enter, f"the lifespan at {self.place}")
            for name, value in (
                state.entries.members.items() if isinstance(state, DictValue) else ()
            ):
                app.slots["state"].set_attribute(run, name, value)
        super().start(run)
        for entry, _ in self._entries if depth < _MAX_DEPTH else ():
            if isinstance(entry, ApiRouter):
                entry.start(run, app, depth + 1)

    def endpoints(self, run: Interpreter) -> Iterator[Endpoint]:
        is_rewritten = "openapi" in self.slots
        return self._nested_endpoints(
            run, self, RouteSettings(unknown="what replaces `openapi`" * is_rewritten), 0
        )

    def _add(self, entry: Any, arguments: Arguments) -> Any:
        options = (each for each in options_of(entry) if each is not None)
        self._entries += ((getattr(each, "app", each), arguments) for each in options)
        return entry

    def _nested_endpoints(
        self, run: Interpreter, app: ApiRouter, outer: RouteSettings, depth: int
    ) -> Iterator[Endpoint]:
        own = outer.nested(run, self.arguments, self.arguments.named.get("prefix", ""))
        for entry, arguments in self._entries:
            if isinstance(entry, ApiRouter) and depth < _MAX_DEPTH:
                settings = own.nested(run, arguments, arguments.named.get("prefix", ""))
                yield from entry._nested_endpoints(run, app, settings, depth + 1)
            elif isinstance(entry, Function):
                settings = own.nested(run, arguments, arguments.get(0, "path"))
                settings = replace(settings, named=settings.named | arguments.named)
                for method in methods_in(run, arguments.named.get("methods")):
                    yield _endpoint(run, app, method, entry, settings)
            else:
                app.note_unknown_routes(run, arguments.place)


LIBRARY.functions["fastapi.FastAPI"] = partial(ApiRouter, is_root=True)
LIBRARY.functions["fastapi.APIRouter"] = partial(ApiRouter, is_root=False)


@register(LIBRARY.bases, "FastAPI", "APIRouter")
class RouterSubclass(Instance):
    """An instance of the project's own router subclass, which delegates to an `ApiRouter`."""

    app: ApiRouter

    @classmethod
    def create(cls, run: Interpreter, owner: Class, arguments: Arguments) -> Any:
        instance = cls(owner)
        instance.app = ApiRouter(run, arguments, is_root=owner.extends("FastAPI"))
        instance.slots["state"] = instance.app.slots["state"]
        run.call_method(instance, "__init__", arguments)
        return instance

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name == "__init__":
            self.app.arguments = arguments
        return self.app.method(run, name, arguments)


@function("fastapi.JSONResponse", "starlette.JSONResponse", "fastapi.ORJSONResponse")
def _json_response(run: Interpreter, arguments: Arguments) -> Any:
    return with_status(run, arguments.get(0, "content"), arguments.get(1, "status_code"))


def _endpoint(
    run: Interpreter, app: ApiRouter, method: str, handler: Function, settings: RouteSettings
) -> Endpoint:
    path, named = re.sub(r"\{(\w+):\w+\}", r"{\1}", settings.prefix), settings.named
    resolver = DependencyResolver(run, app, path)
    others = [resolver.dependency(each, None, 0) for each in settings.dependencies]
    call = resolver.callable(handler, 0)

    def handle(input_values: InputValues) -> Any:
        for each in others:
            run.isolate(partial(each, input_values), f"a dependency of {method} {path}")
        return call(input_values)

    inputs, response = resolver.collected_inputs(), _response(run, handler, named)
    endpoint = Endpoint(method, path, handler.place, handle, inputs, response, handler)
    endpoint.is_hidden, endpoint.unknown = settings.is_hidden, settings.unknown or resolver.unknown
    media = (each.declared.settings.get("media_type") for each in inputs)
    endpoint.request_media = next((each for each in media if isinstance(each, str)), "")
    _add_success(endpoint, named)
    for setting, key in _OPERATION_KEYS.items():
        if isinstance(named.get(setting), str | bool):
            endpoint.document[key] = to_json(named[setting])
    endpoint.document |= {"security": resolver.security} if resolver.security else {}
    endpoint.document["responses"] = {
        str(unwrap_enum(status)): _other_response(written, handler)
        for status, written in settings.responses.items()
    }
    return endpoint


def _add_success(endpoint: Endpoint, named: dict[str, Any]) -> None:
    """Set the status and the media type of a successful response."""
    kind = named.get("response_class")
    name = _external_name(kind) if kind else "JSONResponse"
    status = named.get("status_code") or (307 if name == "RedirectResponse" else 200)
    endpoint.status = status if type(status) is int else 200
    endpoint.response_media = _RESPONSE_MEDIA.get(name)
    is_own_media = isinstance(kind, Class) and kind.lookup("media_type") is not ABSENT
    is_known = name in _RESPONSE_MEDIA and type(status) is int and not is_own_media
    if not is_known or "openapi_extra" in named or _streams(endpoint):
        endpoint.unknown = "the response, or what is added to the operation"


def _external_name(kind: Any) -> str:
    """Return the name of an external class, or of the one that a project's class extends."""
    return short_name(next(iter(kind.external_bases), None) if isinstance(kind, Class) else kind)


def _streams(endpoint: Endpoint) -> bool:
    name = short_name(endpoint.response.value) if endpoint.response else ""
    yields = bool(endpoint.handler and endpoint.handler.is_generator)
    is_json = endpoint.response_media == "application/json"
    return name.endswith(("Iterable", "Iterator", "Generator")) or (yields and is_json)


def _response(run: Interpreter, handler: Function, named: dict[str, Any]) -> Annotation | None:
    if "response_model" in named:
        model = named["response_model"]
        return Annotation(model, handler.scope, handler.place) if model else None
    result = return_annotation(run, handler)
    is_raw = result and (result.value is None or _external_name(result.value).endswith("Response"))
    return None if is_raw else result


def _other_response(written: Any, handler: Function) -> dict[str, Any]:
    members = written.entries.members if isinstance(written, DictValue) else {}
    response = {
        key: value for key, each in members.items() if (value := to_json(each)) is not ABSENT
    }
    if members.get("model") is not None:
        response["model"] = Annotation(members["model"], handler.scope, handler.place)
    return response
