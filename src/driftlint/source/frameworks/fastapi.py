"""FastAPI: routers, their prefixes, and the dependencies that declare a request."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from http import HTTPStatus
from typing import Any

from driftlint.source.frameworks.interface import (
    HTTP_METHODS,
    App,
    Endpoint,
    Given,
    Input,
    methods_in,
    namespace,
)
from driftlint.source.python.containers import Table, plain
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.library import LIBRARY, function, register
from driftlint.source.python.objects import (
    ENUMS,
    Class,
    Function,
    Hook,
    Instance,
    Made,
    arguments_of,
    package_of,
    short_name,
)
from driftlint.source.python.values import ABSENT, Arguments, Unknown, options_of
from driftlint.source.request import Request
from driftlint.source.schemas.annotations import (
    ARRAYS,
    MAPS,
    SETS,
    TUPLES,
    Annotation,
    Branch,
    branches_of,
    items_of,
    metadata_of,
)
from driftlint.source.schemas.fields import Declared, fields_of, is_record, parameters_of, result_of
from driftlint.source.schemas.lowering import SCALARS, to_json

_PARTS: dict[str, Any] = {
    **{name: name.lower() for name in ("Path", "Query", "Header", "Cookie", "Body", "Form")},
    "File": "form",
}
_INJECTED = (
    "Request",
    "HTTPConnection",
    "Response",
    "BackgroundTasks",
    "WebSocket",
    "SecurityScopes",
)
_RESPONSE_MEDIA = {
    **dict.fromkeys(("JSONResponse", "ORJSONResponse", "UJSONResponse"), "application/json"),
    **dict.fromkeys(("Response", "FileResponse", "StreamingResponse", "RedirectResponse")),
    "HTMLResponse": "text/html",
    "PlainTextResponse": "text/plain",
}
_SCHEMES: dict[str, dict[str, Any]] = {
    "HTTPBearer": {"type": "http", "scheme": "bearer"},
    "HTTPBasic": {"type": "http", "scheme": "basic"},
    "OAuth2PasswordBearer": {"type": "http", "scheme": "bearer"},
    **{
        f"APIKey{place}": {"type": "apiKey", "in": place.lower()}
        for place in ("Header", "Query", "Cookie")
    },
}
_DEEPEST = 16

LIBRARY.constants |= {
    f"status.HTTP_{each.value}_{name}": partial(lambda code, _: code, each.value)
    for name, each in HTTPStatus.__members__.items()
}


@dataclass(frozen=True)
class Settings:
    """What an app, a router or an inclusion passes down to the routes below it."""

    prefix: str = ""
    dependencies: tuple[Any, ...] = ()
    named: dict[str, Any] = field(default_factory=dict)
    responses: dict[Any, Any] = field(default_factory=dict)
    is_hidden: bool = False
    unknown: str = ""

    def below(self, run: Interpreter, given: Arguments, prefix: Any) -> Settings:
        """With one more level's arguments."""
        named, prefix = given.named, plain(prefix)
        responses = named.get("responses")
        is_known = isinstance(prefix, str) and not given.spread
        is_known = is_known and (
            responses is None or (isinstance(responses, Table) and responses.entries.is_exact)
        )
        inherited = (
            {"response_class": named["default_response_class"]}
            if "default_response_class" in named
            else {}
        )
        return Settings(
            self.prefix + (prefix if isinstance(prefix, str) else ""),
            (*self.dependencies, *items_of(run, named.get("dependencies"))),
            self.named
            | inherited
            | ({"deprecated": True} if named.get("deprecated") is True else {}),
            self.responses
            | (dict(responses.entries.members) if isinstance(responses, Table) else {}),
            self.is_hidden or named.get("include_in_schema") is False,
            self.unknown or ("" if is_known else "a path, a prefix or a list of responses"),
        )


class Router(App):
    """A `FastAPI` or an `APIRouter`."""

    framework = "FastAPI"

    def __init__(self, run: Interpreter, arguments: Arguments, *, is_root: bool) -> None:
        super().__init__(run, arguments, is_root=is_root)
        self.slots |= {"state": namespace(run), "router": self}
        self.on_start += items_of(run, arguments.named.get("on_startup"))
        self._entries: list[tuple[Any, Arguments]] = []  # a handler or a router, as it was added
        if isinstance(root := arguments.named.get("root_path"), str) and root:
            self.document["servers"] = [{"url": root}]

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name in HTTP_METHODS or name == "api_route":
            if name in HTTP_METHODS:
                arguments = replace(arguments, named={**arguments.named, "methods": name.upper()})
            return Hook(lambda given: self._add(given.get(0), arguments))
        if name in ("add_api_route", "include_router"):
            self._add(arguments.get(int(name == "add_api_route"), "endpoint", "router"), arguments)
        elif name == "on_event" and arguments.get(0) == "startup":
            return Hook(lambda given: self.on_start.append(given.get(0)))
        elif name == "add_event_handler" and arguments.get(0) == "startup":
            self.on_start.append(arguments.get(1, "func"))
        elif name == "mount" and isinstance(mounted := arguments.get(1, "app"), Router):
            mounted.document["servers"] = [{"url": str(arguments.get(0, "path"))}]
        return Unknown()

    def start(self, run: Interpreter, app: App | None = None, depth: int = 0) -> None:
        app = app or self
        if lifespan := self.arguments.named.get("lifespan", self.slots.get("lifespan_context")):
            state = run.attempt(
                lambda: run.call(lifespan, Arguments([app])), f"the lifespan at {self.place}"
            )
            for name, value in state.entries.members.items() if isinstance(state, Table) else ():
                app.slots["state"].set_attribute(run, name, value)
        super().start(run)
        for entry, _ in self._entries if depth < _DEEPEST else ():
            if isinstance(entry, Router):
                entry.start(run, app, depth + 1)

    def endpoints(self, run: Interpreter) -> Iterator[Endpoint]:
        is_rewritten = "openapi" in self.slots
        return self._below(run, self, Settings(unknown="what replaces `openapi`" * is_rewritten), 0)

    def _add(self, entry: Any, arguments: Arguments) -> Any:
        self._entries += (
            (getattr(each, "app", each), arguments)
            for each in options_of(entry)
            if each is not None
        )
        return entry

    def _below(
        self, run: Interpreter, app: Router, outer: Settings, depth: int
    ) -> Iterator[Endpoint]:
        own = outer.below(run, self.arguments, self.arguments.named.get("prefix", ""))
        for entry, given in self._entries:
            if isinstance(entry, Router) and depth < _DEEPEST:
                yield from entry._below(
                    run, app, own.below(run, given, given.named.get("prefix", "")), depth + 1
                )
            elif not isinstance(entry, Function):
                app.note_unknown_routes(run, given.place)
            else:
                settings = own.below(run, given, given.get(0, "path"))
                listed = given.named.get("methods")
                for method in [listed] if isinstance(listed, str) else methods_in(run, listed):
                    yield _endpoint(
                        run,
                        app,
                        method,
                        entry,
                        replace(settings, named=settings.named | given.named),
                    )


LIBRARY.functions["fastapi.FastAPI"] = partial(Router, is_root=True)
LIBRARY.functions["fastapi.APIRouter"] = partial(Router, is_root=False)


@register(LIBRARY.bases, "FastAPI", "APIRouter")
class RouterSubclass(Instance):
    """An object of the project's own subclass, which passes on what it does not define."""

    app: Router

    @classmethod
    def create(cls, run: Interpreter, made: Class, arguments: Arguments) -> Any:
        instance = cls(made)
        instance.app = Router(run, arguments, is_root=made.extends("FastAPI"))
        instance.slots["state"] = instance.app.slots["state"]
        run.call_method(instance, "__init__", arguments)
        return instance

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name == "__init__":
            self.app.arguments = arguments
        return self.app.method(run, name, arguments)


@function("fastapi.JSONResponse", "starlette.JSONResponse", "fastapi.ORJSONResponse")
def _json_response(run: Interpreter, given: Arguments) -> Any:
    return given.get(0, "content")


def _endpoint(
    run: Interpreter, app: Router, method: str, handler: Function, settings: Settings
) -> Endpoint:
    path, named = re.sub(r"\{(\w+):\w+\}", r"{\1}", settings.prefix), settings.named
    solver = _Dependencies(run, app, path)
    others = [solver.dependency(each, None, 0) for each in settings.dependencies]
    call = solver.callable(handler, 0)

    def handle(given: Given) -> Any:
        for each in others:
            run.attempt(partial(each, given), f"a dependency of {method} {path}")
        return call(given)

    kind = named.get("response_class")
    name = (
        short_name(
            kind.foreign_bases[0] if isinstance(kind, Class) and kind.foreign_bases else kind
        )
        if kind
        else "JSONResponse"
    )
    status = named.get("status_code") or (307 if name == "RedirectResponse" else 200)
    endpoint = Endpoint(
        method,
        path,
        handler.place,
        handle,
        solver.settled(),
        _response(run, handler, named),
        handler,
    )
    endpoint.status = status if type(status) is int else 200
    endpoint.is_hidden = settings.is_hidden
    endpoint.response_media = _RESPONSE_MEDIA.get(name)
    endpoint.unknown = settings.unknown or solver.unknown
    is_own_media = isinstance(kind, Class) and kind.lookup("media_type") is not ABSENT
    if (
        name not in _RESPONSE_MEDIA
        or is_own_media
        or type(status) is not int
        or "openapi_extra" in named
        or _streams(endpoint)
    ):
        endpoint.unknown = "the response, or what is added to the operation"
    bodies = (each.declared.settings.get("media_type") for each in endpoint.inputs)
    endpoint.request_media = next((each for each in bodies if isinstance(each, str)), "")
    notes = {
        "operationId": "operation_id",
        **{key: key for key in ("summary", "description", "deprecated")},
    }
    endpoint.document = {
        k: to_json(named[n]) for k, n in notes.items() if isinstance(named.get(n), str | bool)
    }
    endpoint.document |= {"security": solver.security} if solver.security else {}
    endpoint.document["responses"] = {
        str(plain(k)): _other_response(v, handler) for k, v in settings.responses.items()
    }
    return endpoint


def _streams(endpoint: Endpoint) -> bool:
    name = short_name(endpoint.response.value) if endpoint.response else ""
    return name.endswith(("Iterable", "Iterator", "Generator")) or (
        endpoint.handler is not None
        and endpoint.handler.is_generator
        and endpoint.response_media == "application/json"
    )


def _response(run: Interpreter, handler: Function, named: dict[str, Any]) -> Annotation | None:
    if "response_model" in named:
        return named["response_model"] and Annotation(
            named["response_model"], handler.scope, handler.place
        )
    result = result_of(run, handler)
    is_raw = result and (
        result.value is None
        or short_name(result.value).endswith("Response")
        or (
            isinstance(result.value, Class)
            and any(short_name(b).endswith("Response") for b in result.value.foreign_bases)
        )
    )
    return None if is_raw else result


def _other_response(written: Any, handler: Function) -> dict[str, Any]:
    members = written.entries.members if isinstance(written, Table) else {}
    response = {
        key: value for key, each in members.items() if (value := to_json(each)) is not ABSENT
    }
    if members.get("model") is not None:
        response["model"] = Annotation(members["model"], handler.scope, handler.place)
    return response


Thunk = Callable[[Given], Any]


class _Dependencies:
    """Collects what a handler and its dependencies take from a request."""

    def __init__(self, run: Interpreter, app: Router, path: str) -> None:
        self._run, self._app = run, app
        self._templates = re.findall(r"\{(\w+)\}", path)
        self._inputs: dict[tuple[str, str], Input] = {}
        self.security: list[dict[str, list[str]]] = []
        self.unknown = ""

    def settled(self) -> list[Input]:
        """The inputs. A sole body, or a sole model of parameters, is the whole of its part."""
        for part in ("body", "form", "query", "header", "cookie"):
            parts = ("body", "form") if part in ("body", "form") else (part,)
            alike = [each for each in self._inputs.values() if each.part in parts]
            if (
                len(alike) == 1
                and alike[0].part == part
                and alike[0].declared.settings.get("embed") is not True
            ):
                is_model = any(
                    is_record(b.cls) for b in branches_of(self._run, alike[0].declared.annotation)
                )
                alike[0].is_whole = part == "body" or is_model
        return list(self._inputs.values())

    def dependency(self, mark: Any, annotation: Annotation | None, depth: int) -> Thunk:
        """For `Depends(...)`."""
        target = arguments_of(mark).get(0, "dependency")
        if target is None and annotation:
            target = branches_of(self._run, annotation)[0].value
        if scheme := _SCHEMES.get(short_name(target)):
            name = short_name(target)
            key = {"name": str(arguments_of(target).named.get("name"))} if "in" in scheme else {}
            components = self._app.document.setdefault("components", {})
            components.setdefault("securitySchemes", {})[name] = scheme | key
            self.security += [{name: []}] * ({name: []} not in self.security)
            return lambda _: Unknown()
        return self.callable(target, depth + 1)

    def callable(self, target: Any, depth: int) -> Thunk:
        """For a function, a class or a callable object."""
        run = self._run
        parameters = self._parameters(target) if depth < _DEEPEST else None
        if parameters is None:
            self.unknown = "what a dependency takes from the request"
            return lambda _: Unknown()
        thunks = {each.name: self._parameter(each, depth) for each in parameters}
        return lambda given: run.call(
            target, Arguments((), {name: thunk(given) for name, thunk in thunks.items()})
        )

    def _parameters(self, target: Any) -> Sequence[Declared] | None:
        run = self._run
        if isinstance(target, Class) and isinstance(init := target.lookup("__init__"), Function):
            return parameters_of(run, init.bound(target))
        if isinstance(target, Class) and is_record(target):
            fields = fields_of(run, Branch(Annotation(target, target.scope, target.place)))
            return [] if target.extends("BaseSettings") else fields
        if isinstance(target, Class) and not target.foreign_bases:
            return []
        if isinstance(target, Instance):
            target = run.attribute(target, "__call__")
        return parameters_of(run, target) if isinstance(target, Function) else None

    def _parameter(self, declared: Declared, depth: int) -> Thunk:
        run = self._run
        for mark in (declared.default, *reversed(metadata_of(run, declared.annotation))):
            if isinstance(mark, Made) and short_name(mark) in ("Depends", "Security"):
                return self.dependency(mark, declared.annotation, depth)
        solid = [each for each in branches_of(run, declared.annotation) if each.value is not None]
        if (
            solid
            and solid[0].name in _INJECTED
            and package_of(solid[0].value) in ("fastapi", "starlette")
        ):
            return lambda _: (
                Request(self._app, json_is_method=True) if solid[0].name == "Request" else Unknown()
            )
        part = _PARTS.get(declared.maker) or (
            "path" if declared.name in self._templates else self._implied(solid)
        )
        if part is None or declared.is_unknown:
            self.unknown = f"where `{declared.name}` travels"
            return lambda _: Unknown()
        if (
            part == "header"
            and declared.alias is None
            and declared.settings.get("convert_underscores") is not False
        ):
            is_model = any(is_record(each.cls) for each in solid)
            declared = (
                declared if is_model else replace(declared, alias=declared.name.replace("_", "-"))
            )
        found = self._inputs.setdefault((part, str(declared.key())), Input(part, declared))
        return lambda given: given[found]

    def _implied(self, solid: Sequence[Branch]) -> Any:
        inner = [
            b
            for each in solid
            for a in each.arguments[:1]
            for b in branches_of(self._run, a)
            if each.name in ARRAYS
        ]
        if any(each.name == "UploadFile" for each in (*solid, *inner)):
            return "form"
        if any(
            is_record(each.cls) or each.name in (*ARRAYS, *SETS, *TUPLES, *MAPS) for each in solid
        ):
            return "body"
        is_scalar = all(
            each.name in (*SCALARS, "Literal", "Decimal") or (each.cls and each.cls.extends(*ENUMS))
            for each in solid
        )
        return "query" if is_scalar else None
