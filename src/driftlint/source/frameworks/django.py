"""The adapter for Django and Django REST framework: URL patterns, views and viewsets."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from driftlint.source.frameworks.interface import (
    App,
    Endpoint,
    InputValues,
    as_keywords,
    methods_in,
    path_input,
)
from driftlint.source.frameworks.request_object import RequestObject
from driftlint.source.libraries.responses import with_status
from driftlint.source.python.containers import Seq, entries_of
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.library import LIBRARY, function, register
from driftlint.source.python.objects import (
    Class,
    Function,
    Instance,
    Module,
    StubFunction,
    StubObject,
    arguments_of,
    decorator,
)
from driftlint.source.python.values import ABSENT, Arguments, Items, Unknown, Value, options_of

_METHODS = ("get", "post", "put", "patch", "delete")
_CREATES = ("CreateAPIView", "ListCreateAPIView", "CreateModelMixin", "ModelViewSet")
_VIEWSET_ROUTES = {
    "": {"get": "list", "post": "create"},
    "<pk>": {"get": "retrieve", "put": "update", "patch": "partial_update", "delete": "destroy"},
}
_CONVERTER = re.compile(r"<(?:(\w+):)?(\w+)>")
_MAX_DEPTH = 16


class DjangoProject(App):
    """A Django project, as its settings module describes it."""

    framework = "Django"

    def start(self, run: Interpreter) -> None:
        installed = run.elements(_setting(run, "INSTALLED_APPS")).values
        for name in (each for each in installed if isinstance(each, str)):
            package = run.modules.named(f"{name.partition('.apps.')[0]}.apps")
            for each in package.scope.variables.values() if isinstance(package, Module) else ():
                if isinstance(each, Class) and isinstance(each.lookup("ready"), Function):
                    self.on_start.append(each.lookup("ready").bound(each))
        super().start(run)

    def endpoints(self, run: Interpreter) -> Iterator[Endpoint]:
        return _included(run, _setting(run, "ROOT_URLCONF"), "/", 0)


def find_apps(run: Interpreter, entry: Module) -> None:
    """Register an app if the entry file is a Django settings module."""
    if "ROOT_URLCONF" in entry.scope.variables:
        DjangoProject(run, Arguments())


def _setting(run: Interpreter, name: str) -> Any:
    return run.attribute(run.modules.loaded.get(run.modules.entry), name)


LIBRARY.constants["django.conf.settings"] = lambda run: run.modules.loaded.get(run.modules.entry)


@dataclass(frozen=True, eq=False)
class UrlPattern(Value):
    """The value of `path(route, view)`, where the view may be a list of more patterns."""

    route: Any
    view: Any
    actions: dict[str, str] | None = None  # of a viewset: the handler of each method


@function("django.path")
def _path(run: Interpreter, arguments: Arguments) -> Any:
    return UrlPattern(arguments.get(0, "route"), arguments.get(1, "view"))


@function("django.re_path", "django.url")
def _re_path(run: Interpreter, arguments: Arguments) -> Any:
    route = re.sub(r"\(\?P<(\w+)>[^()]*\)", r"<\1>", arguments.get(0)).strip("^$").removesuffix("?")
    return UrlPattern(
        Unknown() if re.search(r"[\\(\[*+]", route) else route, arguments.get(1, "view")
    )


@function("django.include", "django.csrf_exempt", "rest_framework.format_suffix_patterns")
def _unwrap_first(run: Interpreter, arguments: Arguments) -> Any:
    first = arguments.get(0, "data")
    return first.items.values[0] if isinstance(first, Seq) and first.kind == "tuple" else first


@function("django.JsonResponse", "rest_framework.Response")
def _response(run: Interpreter, arguments: Arguments) -> Any:
    return with_status(run, _unwrap_first(run, arguments), arguments.get(1, "status"))


class ViewSetRouter(Value):
    """A Django REST framework router, which turns registered viewsets into URL patterns."""

    def __init__(self, run: Interpreter, arguments: Arguments) -> None:
        self._slash = "" if arguments.named.get("trailing_slash") is False else "/"
        self._patterns: list[UrlPattern] = []

    def attribute(self, run: Interpreter, name: str) -> Any:
        if name == "urls":
            return Seq(run, Items(tuple(self._patterns)))
        return super().attribute(run, name)

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        prefix, views = arguments.get(0, "prefix"), arguments.get(1, "viewset")
        routes = dict(_VIEWSET_ROUTES)
        for own, member in views.members().items():
            if isinstance(member, Function) and (marker := decorator(member, "action")):
                named = arguments_of(marker).named
                route = "<pk>/" * (named.get("detail") is True) + named.get("url_path", own)
                methods = methods_in(run, named.get("methods"))
                routes[route] = dict.fromkeys(map(str.lower, methods), own)
        for route, actions in routes.items():
            path = "/".join(filter(None, (prefix, route)))
            self._patterns.append(UrlPattern(path and path + self._slash, views, actions))


LIBRARY.functions |= dict.fromkeys(
    ("rest_framework.DefaultRouter", "rest_framework.SimpleRouter"), ViewSetRouter
)


def _included(run: Interpreter, patterns: Any, prefix: str, depth: int) -> Iterator[Endpoint]:
    if isinstance(patterns, str):
        patterns = run.isolate(partial(run.modules.named, patterns), patterns)
    if isinstance(patterns, Module):
        patterns = run.attribute(patterns, "urlpatterns")
    listed = run.elements(patterns).values if depth <= _MAX_DEPTH else ()
    for pattern in (option for each in listed for option in options_of(each)):
        if not (isinstance(pattern, UrlPattern) and isinstance(pattern.route, str)):
            continue
        if isinstance(pattern.view, UrlPattern):
            pattern = replace(pattern.view, route=pattern.route)
        if isinstance(pattern.view, Function | Class):
            yield from _endpoints(run, prefix + pattern.route, pattern)
        else:
            yield from _included(run, pattern.view, prefix + pattern.route, depth + 1)


def _endpoints(run: Interpreter, path: str, pattern: UrlPattern) -> Iterator[Endpoint]:
    view, template = pattern.view, _CONVERTER.sub(r"{\2}", path)
    if isinstance(view, Function):
        names = dict.fromkeys(_allowed_methods(run, view), "")
    else:
        names = _handler_names(view, pattern.actions or {name: name for name in _METHODS})
    for method, name in names.items():
        found = view.lookup(name) if name else view
        handler = found if isinstance(found, Function) else None
        inputs = [path_input(own, kind, handler or view) for kind, own in _CONVERTER.findall(path)]
        handle = partial(_handle, run, view, name)
        yield Endpoint(method, template, (handler or view).place, handle, inputs, None, handler)


def _allowed_methods(run: Interpreter, view: Function) -> list[str]:
    if marker := decorator(view, "api_view", "require_http_methods"):
        return methods_in(run, arguments_of(marker).get(0, "http_method_names"))
    methods = ["GET", "POST"]
    return [each for each in methods if decorator(view, f"require_{each}")] or methods


def _handler_names(view: Class, actions: dict[str, str]) -> dict[str, str]:
    """Return, for each HTTP method, the name of the view's method that handles it."""
    names = {m.upper(): own for m, own in actions.items() if isinstance(view.lookup(own), Function)}
    if actions.get("post") in ("post", "create") and view.extends(*_CREATES):
        names.setdefault("POST", "create")
    return names


def _handle(run: Interpreter, view: Any, name: str, input_values: InputValues) -> Any:
    arguments = Arguments([request := RequestObject()], as_keywords(input_values))
    if not name:
        return run.call(view, arguments)
    instance = run.call(view, Arguments())
    instance.set_attribute(run, "request", request)
    return run.call_method(instance, name, arguments)


@register(
    LIBRARY.bases,
    *("APIView", "GenericAPIView", "View", "TemplateView", "FormView", "ListAPIView", *_CREATES),
    *("ViewSet", "GenericViewSet", "ReadOnlyModelViewSet"),
)
class DjangoView(Instance):
    """An instance of a view class, with the methods of the REST framework's generic views."""

    @classmethod
    def class_attribute(cls, run: Interpreter, owner: Class, name: str) -> Any:
        if name != "as_view":
            return super().class_attribute(run, owner, name)

        def as_view(arguments: Arguments) -> UrlPattern:
            actions = arguments.get(0, "actions")
            return UrlPattern(
                "", owner, dict(entries_of(run, actions).members) if actions else None
            )

        return StubFunction(as_view)

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name == "get_serializer_class":
            return run.attribute(self, "serializer_class")
        if name == "get_serializer":
            return run.call(run.call_method(self, "get_serializer_class", Arguments()), arguments)
        if name in ("create", "post"):
            data = run.attribute(arguments.get(0), "data")
            serializer = run.call_method(self, "get_serializer", Arguments((), {"data": data}))
            if self.cls.lookup("perform_create") is not ABSENT:
                run.call_method(self, "perform_create", Arguments([serializer]))
        return Unknown()


@function("rest_framework.JSONParser")
def _parser(run: Interpreter, arguments: Arguments) -> Any:
    return StubObject(
        {"parse": StubFunction(lambda request: run.attribute(request.get(0), "data"))}
    )
