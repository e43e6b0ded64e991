"""The `App` and `Endpoint` types that every framework adapter produces, and shared helpers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from driftlint.core.field_path import FieldPath
from driftlint.source.python.containers import unwrap_enum
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.objects import Class, External, ExternalObject, Function
from driftlint.source.python.state import StateSlots
from driftlint.source.python.values import Arguments, CodePlace, Unknown, UnresolvedAttribute, Value
from driftlint.source.schemas.annotations import Annotation
from driftlint.source.schemas.fields import DeclaredField, has_record, return_annotation
from driftlint.spec.lowered import UNKNOWN

InputPart = Literal["path", "query", "header", "cookie", "body", "form"]
HTTP_METHODS = ("get", "post", "put", "patch", "delete", "head", "options", "trace")


@dataclass(eq=False)
class Input:
    """A parameter, a body, or a field of a body or form, that a framework hands to a handler."""

    part: InputPart
    declared: DeclaredField
    is_whole: bool = False  # it is the body, or a model whose fields are the parameters


InputValues = Mapping[Input, Any]


@dataclass
class Endpoint:
    """One HTTP method at one path, with its inputs, response and handler."""

    method: str
    path: str
    place: CodePlace
    handle: Callable[[InputValues], Any]  # follows the handler, and returns its result
    inputs: Sequence[Input] = ()
    response: Annotation | None = None
    handler: Function | None = None  # for its name and docstring
    status: int | None = None  # of a success; None if the framework does not declare one
    document: dict[str, Any] = field(default_factory=dict)  # further keys of the operation
    request_path: FieldPath = FieldPath()  # what the body's fields are nested under
    response_path: FieldPath = FieldPath()
    request_media: str = ""  # if it is not what the inputs imply
    response_media: str | None = "application/json"
    is_hidden: bool = False  # it is left out of the app's own document
    unknown: str = ""  # what could not be worked out about it


class App(Value):
    """The base of a framework's application object, which also keeps attributes set on it."""

    framework = ""
    default_version: str | None = None  # what the framework publishes if the app states none

    def __init__(self, run: Interpreter, arguments: Arguments, *, is_root: bool = True) -> None:
        self.place, self.arguments = run.place, arguments
        self.slots: StateSlots = {}
        self.on_start: list[Any] = []
        self.document: dict[str, Any] = {}  # further keys of the document
        if is_root:
            apps_of(run).append(self)

    def start(self, run: Interpreter) -> None:
        """Follow the startup code that runs before the first request."""
        for each in self.on_start:
            run.isolate(partial(run.call, each, Arguments()), f"the start of {self.place}")

    def endpoints(self, run: Interpreter) -> Iterable[Endpoint]:
        """Return the endpoints, in the order in which the framework matches them."""
        return ()

    def note_unknown_routes(self, run: Interpreter, place: CodePlace | None) -> None:
        """Record that the app has more routes than could be worked out."""
        self.document[UNKNOWN] = "some of the routes"
        run.gaps[f"{place}: what is added to the app here cannot be worked out"] = None

    def attribute(self, run: Interpreter, name: str) -> Any:
        return self.slots.get(name, UnresolvedAttribute(self, name))

    def set_attribute(self, run: Interpreter, name: str, value: Any) -> None:
        run.state.write(self.slots, name, value)

    def truth(self, run: Interpreter) -> bool:
        return True


class ClassApp(App):
    """An app that is a single instance of one of the project's classes."""

    def __init__(self, run: Interpreter, cls: Class) -> None:
        super().__init__(run, Arguments((), {"title": cls.name}))
        self.cls, self.place = cls, cls.place
        self.instance: Any = Unknown()

    def start(self, run: Interpreter) -> None:
        self.instance = run.isolate(partial(run.call, self.cls, Arguments()), f"`{self.cls.name}`")


def apps_of(run: Interpreter) -> list[App]:
    """Return the mutable list of the apps that the code has created so far."""
    apps: list[App] = run.adapter_state.setdefault(App, [])
    return apps


def namespace(run: Interpreter) -> ExternalObject:
    """Return a new object that accepts any attribute, as `app.state` does."""
    return ExternalObject(run.external("types.SimpleNamespace"), Arguments())


def methods_in(run: Interpreter, listed: Any) -> list[str]:
    """Return the upper-case HTTP methods in one name or a list; GET if there is neither."""
    values = [listed or "GET"] if isinstance(listed, str | None) else run.elements(listed).values
    names = (each.upper() for each in map(unwrap_enum, values) if isinstance(each, str))
    return [name for name in names if name.lower() in HTTP_METHODS]


def path_input(name: str, converter: str, view: Function | Class) -> Input:
    """Return a path parameter, typed by its Flask or Django converter, as in `<int:id>`."""
    kind = External(f"builtins.{converter if converter in ('int', 'float') else 'str'}")
    return Input("path", DeclaredField(name, Annotation(kind, view.scope, view.place), view.place))


def return_record(run: Interpreter, handler: Function | None) -> Annotation | None:
    """Return a handler's return annotation if it is a class with fields, or else None."""
    result = return_annotation(run, handler) if handler else None
    return result if result and has_record(run, result) else None


def as_keywords(input_values: InputValues) -> dict[str, Any]:
    """Return the input values keyed by parameter name."""
    return {each.declared.name: value for each, value in input_values.items()}
