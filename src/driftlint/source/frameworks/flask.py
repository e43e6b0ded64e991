"""The Flask adapter: blueprints, views, and the resources of Flask-RESTful and Flask-RESTX."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from driftlint.source.frameworks.interface import (
    HTTP_METHODS,
    App,
    Endpoint,
    Input,
    InputPart,
    InputValues,
    apps_of,
    as_keywords,
    methods_in,
    namespace,
    path_input,
    return_record,
)
from driftlint.source.frameworks.request_object import RequestObject
from driftlint.source.libraries.builtins import cast
from driftlint.source.libraries.files import FilePath
from driftlint.source.python.containers import DictEntries, DictValue, Seq, unwrap_enum
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.library import LIBRARY, register
from driftlint.source.python.objects import (
    Class,
    External,
    Function,
    Instance,
    NameScope,
    StubFunction,
    arguments_of,
    decorators,
    short_name,
)
from driftlint.source.python.values import Arguments, CodePlace, Unknown, Value
from driftlint.source.request import RequestValue, whole_part
from driftlint.source.schemas.fields import parameters_of
from driftlint.source.schemas.instances import apply_schema
from driftlint.source.trace import FORM, JSON, trace_of

_CONVERTER = re.compile(r"<(?:(\w+)(?:\(.*?\))?:)?(\w+)>")
_SCHEMA_DECORATORS = ("input", "arguments", "expect")  # in APIFlask, flask-smorest and Flask-RESTX
_MAX_DEPTH = 16


class Blueprint(App):
    """An app, a blueprint, or an `Api` or `Namespace` of the REST extensions."""

    framework = "Flask"

    def __init__(
        self, run: Interpreter, arguments: Arguments, prefix: Any = "", *, is_root: bool = False
    ) -> None:
        super().__init__(run, arguments, is_root=is_root)
        here = FilePath(f"{run.project.absolute}/{run.scope.module.path}").attribute(run, "parent")
        self.slots |= {
            "config": FlaskConfig(run, DictEntries()),
            "extensions": DictValue(run, DictEntries()),
            "root_path": here,
        }
        self._prefix = prefix
        self._before_request: list[Any] = []
        self._entries: list[tuple[Any, Any, Arguments]] = []  # a path, and a view or a blueprint

    def attribute(self, run: Interpreter, name: str) -> Any:
        if name in ("before_first_request", "before_serving"):
            return StubFunction(lambda arguments: self.on_start.append(arguments.get(0)))
        if name in ("before_request", "before_app_request"):
            return StubFunction(lambda arguments: self._before_request.append(arguments.get(0)))
        if name == "payload":
            return whole_part(run, "body", JSON)
        return super().attribute(run, name)

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        first = arguments.get(0, "rule", "blueprint", "resource")
        if name in HTTP_METHODS or name == "route":
            if name != "route":
                arguments = replace(arguments, named={"methods": name, **arguments.named})
            return StubFunction(
                lambda decorated: self._entries.append((first, decorated.get(0), arguments))
            )
        if name == "add_url_rule":
            self._entries.append((first, arguments.get(2, "view_func"), arguments))
        elif name == "add_resource":
            self._entries += ((path, first, arguments) for path in arguments.positional[1:])
        elif name in ("register_blueprint", "add_namespace"):
            self._entries.append((arguments.get(1, "url_prefix", "path"), first, arguments))
        elif name == "namespace":
            self._entries.append((None, child := _namespace(run, arguments), arguments))
            return child
        elif name == "init_app" and isinstance(first, Blueprint):
            first._entries.append((None, self, arguments))
        elif name == "parser":
            return RequestParser()
        elif name == "model":
            return _restx_model(run, first, arguments.get(1, "model"))
        elif name in _SCHEMA_DECORATORS:
            return External(f"flask.{name}").call(run, arguments)
        return Unknown()

    def start(self, run: Interpreter, depth: int = 0) -> None:
        super().start(run)
        for _, entry, _ in self._entries if depth < _MAX_DEPTH else ():
            if isinstance(entry, Blueprint):
                entry.start(run, depth + 1)

    def endpoints(self, run: Interpreter) -> Iterator[Endpoint]:
        return self._nested_endpoints(run, self)

    def _nested_endpoints(
        self, run: Interpreter, root: App, outer: str = "", prefix: Any = None, depth: int = 0
    ) -> Iterator[Endpoint]:
        prefix = unwrap_enum(self._prefix if prefix is None else prefix)
        base = outer + (prefix.rstrip("/") if isinstance(prefix, str) else "")
        for path, entry, arguments in self._entries:
            if isinstance(entry, Blueprint) and depth < _MAX_DEPTH:
                found = entry._nested_endpoints(run, root, base, path, depth + 1)
                yield from (self._with_hooks(run, each) for each in found)
            elif isinstance(path, str) and isinstance(entry, Function | Class):
                whole = f"{base}/{path.lstrip('/')}" if path else base
                found = _endpoints(run, whole or "/", entry, arguments)
                yield from (self._with_hooks(run, each) for each in found)
            else:
                root.note_unknown_routes(run, arguments.place)

    def _with_hooks(self, run: Interpreter, endpoint: Endpoint) -> Endpoint:
        def handle(input_values: InputValues) -> Any:
            for hook in self._before_request:
                run.isolate(partial(run.call, hook, Arguments()), f"a hook of {endpoint.path}")
            return endpoint.handle(input_values)

        return replace(endpoint, handle=handle)


class FlaskConfig(DictValue):
    """The `app.config` dict, with `from_object` and the other `from_*` methods."""

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name == "from_object":
            source = arguments.get(0)
            if isinstance(source, str):
                home, _, own = source.replace(":", ".").rpartition(".")
                module = run.modules.named(home or own)
                source = run.attribute(module, own) if home else module
            source = source.cls if isinstance(source, Instance) else source
            values = source.members() if isinstance(source, Class) else source.scope.variables
            arguments = Arguments((), {key: values[key] for key in filter(str.isupper, values)})
        return super().method(run, "update" if name.startswith("from_") else name, arguments)


def _namespace(run: Interpreter, arguments: Arguments) -> Blueprint:
    named_path = f"/{arguments.get(0, 'name')}".replace("//", "/")
    return Blueprint(run, arguments, arguments.named.get("path", named_path))


def _blueprint(run: Interpreter, arguments: Arguments) -> Blueprint:
    return Blueprint(run, arguments, arguments.named.get("url_prefix", ""))


def _restx_model(run: Interpreter, name: Any, fields: DictValue) -> Class:
    """Return the schema class that is equivalent to `api.model(name, fields)`."""
    members = dict(fields.entries.members)
    statements = {key: arguments_of(value).place or run.place for key, value in members.items()}
    scope = NameScope(run.scope.module, run.scope, members)
    return Class(
        str(name), [External("flask_restx.Schema")], scope, run.place, statements=statements
    )


def _api(run: Interpreter, arguments: Arguments) -> Blueprint:
    api = Blueprint(run, arguments, arguments.named.get("prefix", ""))
    api.method(run, "init_app", Arguments([arguments.get(0, "app")]))
    return api


def _endpoints(
    run: Interpreter, path: str, view: Function | Class, arguments: Arguments
) -> Iterator[Endpoint]:
    handlers = dict.fromkeys(methods_in(run, arguments.named.get("methods")), view)
    if isinstance(view, Class):
        handlers = {name.upper(): view.lookup(name) for name in HTTP_METHODS}
    template = _CONVERTER.sub(r"{\2}", path)
    for method, handler in handlers.items():
        if isinstance(handler, Function) and method not in ("HEAD", "OPTIONS"):
            inputs = [path_input(name, kind, handler) for kind, name in _CONVERTER.findall(path)]
            inputs += _validated_inputs(run, handler)
            handle, result = (
                partial(_handle, run, view, handler, arguments),
                return_record(run, handler),
            )
            yield Endpoint(method, template, handler.place, handle, inputs, result, handler)


def _validated_inputs(run: Interpreter, handler: Function) -> list[Input]:
    """Return the inputs that Flask-Pydantic's `@validate()` takes from the annotations."""
    parameters = parameters_of(run, handler) if any(decorators(handler, "validate")) else ()
    parts: tuple[InputPart, ...] = ("body", "query", "form")
    return [Input(p, each, is_whole=True) for each in parameters for p in parts if each.name == p]


def _handle(
    run: Interpreter, view: Any, handler: Function, route: Arguments, input_values: InputValues
) -> Any:
    positional = []
    for marker in decorators(handler, *_SCHEMA_DECORATORS):
        schema = arguments_of(marker).get(0)
        if isinstance(schema := getattr(schema, "cls", schema), Class):
            data = apply_schema(run, whole_part(run, "body", JSON), schema)
            positional += [] if short_name(marker) == "expect" else [data]
    if isinstance(view, Class):
        class_kwargs = route.named.get("resource_class_kwargs")
        named = dict(class_kwargs.entries.members) if isinstance(class_kwargs, DictValue) else {}
        handler = handler.bound(run.call(view, Arguments((), named)))
    return run.call(handler, Arguments(positional, as_keywords(input_values)))


@register(LIBRARY.bases, "MethodView")
class FlaskView(Instance):
    """An instance of a `MethodView` subclass, whose `as_view` returns the class itself."""

    @classmethod
    def class_attribute(cls, run: Interpreter, owner: Class, name: str) -> Any:
        if name == "as_view":
            return StubFunction(lambda _: owner)
        return super().class_attribute(run, owner, name)


class RequestParser(Value):
    """A `reqparse` parser, each of whose arguments counts as a direct read of the request."""

    def __init__(self) -> None:
        self._arguments: list[Arguments] = []

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name == "add_argument":
            self._arguments.append(arguments)
        if name != "parse_args":
            return self
        return DictValue(
            run, DictEntries({each.get(0): self._read(run, each) for each in self._arguments})
        )

    def _read(self, run: Interpreter, arguments: Arguments) -> Any:
        trace, location = trace_of(run), arguments.named.get("location")
        if location == "args" or trace.operation.startswith("GET"):
            root = whole_part(run, "query")
        else:
            root = whole_part(run, "body", FORM if location == "form" else JSON)
        sent = root.member(run, arguments.get(0))
        if not (isinstance(sent, RequestValue) and sent.read):
            return Unknown()
        place: CodePlace = arguments.place or run.place
        sent.read.place, sent.read.is_settled = place, True
        sent.read.is_required = arguments.named.get("required") is True
        if isinstance(choices := arguments.named.get("choices"), Seq):
            sent.read.choices = choices
        return cast(run, sent, arguments.named.get("type", "str"))


class CurrentApp(Value):
    """The `current_app` proxy, resolved on each use as it is imported before any app exists."""

    def attribute(self, run: Interpreter, name: str) -> Any:
        return run.attribute(_current_app(run), name)

    def set_attribute(self, run: Interpreter, name: str, value: Any) -> None:
        _current_app(run).set_attribute(run, name, value)


def _current_app(run: Interpreter) -> Any:
    return next((each for each in reversed(apps_of(run)) if isinstance(each, Blueprint)), Unknown())


LIBRARY.functions |= dict.fromkeys(
    ("flask.Flask", "quart.Quart", "apiflask.APIFlask"), partial(Blueprint, is_root=True)
)
for _package in ("flask", "quart", "apiflask", "flask_smorest"):
    LIBRARY.functions[f"{_package}.Blueprint"] = _blueprint
    LIBRARY.constants |= {
        f"{_package}.request": lambda run: run.adapter_state.setdefault(
            RequestObject, RequestObject()
        ),
        f"{_package}.g": lambda run: run.adapter_state.setdefault(Blueprint, namespace(run)),
        f"{_package}.current_app": lambda run: CurrentApp(),
    }
for _package in ("flask_restful", "flask_restx", "flask_restplus", "flask_smorest"):
    LIBRARY.functions |= {
        f"{_package}.Api": _api,
        f"{_package}.Namespace": _namespace,
        f"{_package}.RequestParser": lambda run, arguments: RequestParser(),
    }
