"""Lowers the services of a `ProtoSet` to the OpenAPI document that everything else reads.

A method is `POST /package.Service/Method`, and each of its HTTP bindings is one more operation.
"""

from collections.abc import Collection, Iterator, Mapping
from types import MappingProxyType
from typing import Any

from driftlint.core import protobuf as marks
from driftlint.core.errors import UnusableInput
from driftlint.core.places import Clause, Location, Steps
from driftlint.core.serving import Serving
from driftlint.core.values import Json
from driftlint.protos.descriptors import ProtoPlace, ProtoSet
from driftlint.protos.http_rules import HttpBinding, PathVariable, http_bindings
from driftlint.protos.schemas import WELL_KNOWN, ProtoSchemas
from driftlint.protos.text import ProtoText

_JSON, _LINES = "application/json", "application/x-ndjson"
_METHODS = ("get", "put", "post", "delete", "patch", "head", "options", "trace")
_MOST_QUERY_DEPTH = 3
_RAW_BODY = "google.api.HttpBody"  # over HTTP, its bytes are the body

FieldNames = tuple[str, ...]


class LoweredProtos:
    """The OpenAPI document of some services, and the way from its clauses back to their files."""

    serving = Serving()
    hidden: Collection[str] = ()
    unparsed: Mapping[str, str] = MappingProxyType({})
    declares_requests = True

    def __init__(self, protos: ProtoSet) -> None:
        self.protos = protos
        self._schemas = ProtoSchemas(protos)
        self._paths: dict[str, dict[str, Json]] = {}
        self.methods: dict[str, Any] = {}  # the `MethodDescriptor` of each operation, by name
        for method in (each for service in protos.services for each in service.methods):
            self._add_call(method)
            rule = protos.options(method.full_name).get("[google.api.http]", {})
            for binding in http_bindings(rule):
                self._add_binding(method, binding)
        title = ", ".join(service.full_name for service in protos.services)
        self.document: Json = {
            "openapi": "3.1.0",
            "info": {"title": title, "version": "0"},
            "paths": self._paths,
            "components": {"schemas": self._schemas.components()},
        }
        self.gaps = [
            *self._schemas.gaps,
            *(f"{e}: is missing, so its options are not read" for e in protos.missing_imports),
        ]

    @property
    def files(self) -> Mapping[str, ProtoText]:
        """The project's `.proto` files that were compiled, by their paths."""
        return {file.name: file for file in self.protos.texts.values()}

    def place(self, steps: Steps) -> ProtoPlace | None:
        """Return the element that a clause stands for, or else the nearest one around it."""
        places = self._schemas.places
        around = (steps[:length] for length in range(len(steps), 0, -1))
        return next((places[each] for each in around if each in places), None)

    def locate(self, clause: Clause) -> Location:
        """Return where a clause of the document is written."""
        place = self.place(clause.steps) or next(iter(self._schemas.places.values()), None)
        if place is None:
            return Location(self.protos.name, 1, 1, clause.pointer)
        return self.protos.locate(place, clause.pointer)

    def _add_call(self, method: Any) -> None:
        path = f"/{method.containing_service.full_name}/{method.name}"
        operation = self._operation(method, "post", path, "grpc")
        request, response = map(self._schemas.reference, (method.input_type, method.output_type))
        operation["requestBody"] = {"content": {_JSON: {"schema": request}}}
        operation["responses"] = _responses(response, method.server_streaming)

    def _add_binding(self, method: Any, binding: HttpBinding) -> None:
        if binding.method not in _METHODS or binding.method in self._paths.get(binding.path, ()):
            at = self.protos.locate(self._schemas.place(method.full_name))
            route = f"{binding.method.upper()} {binding.path}"
            self._schemas.gaps[f"{at}: `{method.name}` is not checked as {route}"] = None
            return
        operation = self._operation(method, binding.method, binding.path, "http")
        steps: Steps = ("paths", binding.path, binding.method)
        in_path = [each.field for each in binding.variables if each.field]
        parameters: list[Json] = []
        for variable in binding.variables:
            at_next = (*steps, "parameters", len(parameters))
            parameters.append(self._path_parameter(method, variable, at_next))
        taken = {*in_path, (binding.body,)}
        for names, field in () if binding.body == "*" else _in_query(method.input_type, taken):
            at_next = (*steps, "parameters", len(parameters))
            parameters.append(self._query_parameter(names, field, at_next))
        if parameters:
            operation["parameters"] = parameters
        if binding.body:
            at_body = (*steps, "requestBody", "content", _JSON, "schema")
            body = self._body(method, method.input_type, binding.body, in_path, at_body)
            operation["requestBody"] = {
                "content": {_JSON: {"schema": body}} if body else {"*/*": {}}
            }
        at_body = (*steps, "responses", "200", "content", _JSON, "schema")
        body = self._body(method, method.output_type, binding.response_body or "*", (), at_body)
        operation["responses"] = _responses(body, method.server_streaming)

    def _operation(self, method: Any, verb: str, path: str, transport: str) -> dict[str, Json]:
        count = sum(each.full_name == method.full_name for each in self.methods.values())
        self.methods[f"{verb.upper()} {path}"] = method
        operation = {
            "operationId": f"{method.full_name}.{count}" if count else method.full_name,
            **self._schemas.described(method.full_name, ("paths", path, verb)),
            marks.RPC: {
                "service": method.containing_service.full_name,
                "method": method.name,
                "client_streaming": method.client_streaming,
                "server_streaming": method.server_streaming,
                "transport": transport,
            },
        }
        self._schemas.places.setdefault(("paths", path), self._schemas.place(method.full_name))
        self._paths.setdefault(path, {})[verb] = operation
        return operation

    def _body(
        self, method: Any, message: Any, name: str, in_path: Collection[FieldNames], at: Steps
    ) -> Json:
        """Return the schema of a binding's body, or None if that is not JSON."""
        field = None if name == "*" else self._field(method, message, (name,))
        if getattr(field.message_type if field else message, "full_name", "") == _RAW_BODY:
            return None
        if field:
            inner = [path[1:] for path in in_path if path[0] == name]
            return self._schemas.field(field, at, inner)[0]
        if in_path and message.full_name not in WELL_KNOWN:
            return self._schemas.message(message, at, in_path)
        return self._schemas.reference(message)

    def _path_parameter(self, method: Any, variable: PathVariable, at: Steps) -> Json:
        schema = {"type": "string"}
        if variable.field:
            field = self._field(method, method.input_type, variable.field)
            self._schemas.places[at] = self._schemas.place(field.full_name)
            if variable.is_whole:
                schema = self._schemas.field(field, (*at, "schema"))[0]
        parameter = {"name": variable.name, "in": "path", "required": True, "schema": schema}
        return parameter | ({marks.ANY_SEGMENTS: True} if variable.spans_segments else {})

    def _query_parameter(self, names: FieldNames, field: Any, at: Steps) -> Json:
        self._schemas.places[at] = self._schemas.place(field.full_name)
        schema, is_required = self._schemas.field(field, (*at, "schema"))
        may_be_zero = marks.ZERO in schema and marks.ZERO_IS_UNSET not in schema
        is_required = is_required and len(names) == 1 and not may_be_zero
        return {"name": ".".join(names), "in": "query", "required": is_required, "schema": schema}

    def _field(self, method: Any, message: Any, names: FieldNames) -> Any:
        for name in names:
            if not (field := message and message.fields_by_name.get(name)):
                at = self.protos.locate(self._schemas.place(method.full_name))
                raise UnusableInput(
                    f"{at}: the HTTP binding of `{method.name}` names `{'.'.join(names)}`, which "
                    "is no field of its message. Correct the `google.api.http` option."
                )
            message = field.message_type
        return field


def _in_query(
    message: Any, taken: Collection[FieldNames], above: FieldNames = ()
) -> Iterator[tuple[FieldNames, Any]]:
    """Yield the fields that a query can hold, and that neither the path nor the body does."""
    for field in message.fields:
        names, kind = (*above, field.name), field.message_type
        if names in taken:
            continue
        if not kind or WELL_KNOWN.get(kind.full_name, {}).get("type", "object") != "object":
            yield names, field
        elif not field.is_repeated and kind.full_name not in WELL_KNOWN:
            yield from _in_query(kind, taken, names) if len(names) < _MOST_QUERY_DEPTH else ()


def _responses(schema: Json, is_stream: bool) -> Json:
    types = (_JSON, _LINES) if is_stream else (_JSON,)
    content = {each: {"schema": schema} for each in types} if schema is not None else {"*/*": {}}
    return {
        "200": {"description": "OK", "content": content},
        "default": {"description": "Any other gRPC status"},
    }
