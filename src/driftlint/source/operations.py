"""Lowers an endpoint to an OpenAPI operation, once its handler has been followed."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from driftlint.core.values import Json
from driftlint.source.frameworks.interface import Endpoint, Input
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.values import CodePlace
from driftlint.source.schemas.annotations import Annotation, branches_of
from driftlint.source.schemas.fields import DeclaredField, fields_of
from driftlint.source.schemas.located import LocatedDict
from driftlint.source.schemas.lowering import Lowering
from driftlint.source.schemas.serializers import is_serializer, serializer_fields
from driftlint.source.trace import FORM, JSON, MULTIPART, InferredField, RequestTrace
from driftlint.spec.lowered import INFERRED

_VALIDATION_ERROR = {
    "type": "object",
    "properties": {
        "loc": {"type": "array", "items": {"anyOf": [{"type": "string"}, {"type": "integer"}]}},
        "msg": {"type": "string"},
        "type": {"type": "string"},
        "input": {},
        "ctx": {"type": "object"},
    },
    "required": ["loc", "msg", "type"],
}
_VALIDATION_ERRORS = {
    "type": "object",
    "properties": {"detail": {"type": "array", "items": _VALIDATION_ERROR}},
}


def lower_operation(
    run: Interpreter, lowering: Lowering, endpoint: Endpoint, trace: RequestTrace
) -> LocatedDict:
    """Return the OpenAPI operation for an endpoint's declared inputs and what its handler reads."""
    operation, handler = LocatedDict(endpoint.place), endpoint.handler
    if handler and not isinstance(handler.node, ast.Lambda):
        operation["summary"] = handler.name.replace("_", " ").strip().title()
        operation |= {"description": text} if (text := ast.get_docstring(handler.node)) else {}
    operation |= endpoint.document
    if parameters := list(_parameters(run, lowering, endpoint, trace)):
        operation["parameters"] = parameters
    if body := _request_body(lowering, endpoint, trace):
        operation["requestBody"] = body
    operation.pop("responses", None)  # as the code wrote them; they go last, lowered
    operation["responses"] = _responses(lowering, endpoint)
    if endpoint.unknown:
        operation |= lowering.unknown(endpoint.place, f"in {trace.operation}, {endpoint.unknown}")
    return operation


def _parameters(
    run: Interpreter, lowering: Lowering, endpoint: Endpoint, trace: RequestTrace
) -> Iterator[LocatedDict]:
    inputs = [each for each in endpoint.inputs if each.part not in ("body", "form")]
    query = trace.roots.get("query") or InferredField(endpoint.place)
    if query.declared:
        inputs.append(Input("query", DeclaredField("", query.declared, query.place), is_whole=True))
    named = set()
    for part, field in ((each.part, f) for each in inputs for f in _flattened(run, each)):
        named.add((part, name := field.key() or field.name))
        if (is_shown := field.settings.get("include_in_schema", True)) is not False:
            is_required = field.is_required or part == "path"
            parameter = _parameter(field.place, name, part, is_required, lowering.field(field))
            if is_shown is not True:
                parameter |= lowering.unknown(field.place, f"whether `{name}` is documented")
            yield parameter
    for name in re.findall(r"\{(\w+)\}", endpoint.path):
        if ("path", name) not in named:
            yield _inferred(_parameter(endpoint.place, name, "path", True, {"type": "string"}))
    if not query.declared:
        lowering.note_unknown_presence(query)
    for name, read in query.members.items():
        if ("query", name) not in named:
            schema = lowering.inferred(read, is_text=True)
            yield _inferred(
                _parameter(read.place, name, "query", bool(read.needs_presence), schema)
            )


def _parameter(
    place: CodePlace, name: str, part: str, is_required: bool, schema: Json
) -> LocatedDict:
    return LocatedDict(place, {"name": name, "in": part, "required": is_required, "schema": schema})


def _inferred(located: LocatedDict) -> LocatedDict:
    located[INFERRED] = True
    return located


def _flattened(run: Interpreter, each: Input) -> list[DeclaredField]:
    if not each.is_whole:
        return [each.declared]
    fields = []
    for branch in branches_of(run, each.declared.annotation):
        if branch.cls and is_serializer(branch.cls):
            fields += serializer_fields(run, branch.cls)
        elif branch.cls:
            fields += fields_of(run, branch)
    if each.part == "header" and each.declared.settings.get("convert_underscores") is not False:
        return [replace(own, alias=own.alias or own.name.replace("_", "-")) for own in fields]
    return fields


def _request_body(
    lowering: Lowering, endpoint: Endpoint, trace: RequestTrace
) -> LocatedDict | None:
    inputs = [each for each in endpoint.inputs if each.part in ("body", "form")]
    read = trace.roots.get("body")
    is_read = bool(read and (read.members or read.item or read.declared))
    if inputs:
        return _declared_body(lowering, endpoint, inputs, read if is_read else None)
    if read is None or endpoint.method == "GET" or not (is_read or endpoint.status is None):
        return None
    schema = lowering.inferred(read, is_text=bool(trace.media) and JSON not in trace.media)
    media = [MULTIPART] if MULTIPART in trace.media else list(trace.media) or [JSON]
    is_required = "required" in schema or bool(read.declared)
    body = _body(endpoint.place, media, schema, is_required)
    return body if read.declared else _inferred(body)


def _declared_body(
    lowering: Lowering, endpoint: Endpoint, inputs: list[Input], read: InferredField | None
) -> LocatedDict:
    """Return the request body for declared inputs.

    `read` is what the handler takes from a body that is declared only as a dict.
    """
    fields = [each.declared for each in inputs]
    if not inputs[0].is_whole:
        schema = lowering.record(endpoint.place, fields)
    else:
        schema = lowering.inferred(read, is_text=False) if read else lowering.field(fields[0])
    for key in reversed(endpoint.request_path.names):
        outer = {"type": "object", "properties": {key: schema}}
        schema = LocatedDict(
            endpoint.place, outer | ({"required": [key]} if "required" in schema else {})
        )
    media = JSON
    if any(each.part == "form" for each in inputs):
        has_file = any(each.field_function == "File" for each in fields) or _has_file(schema)
        media = MULTIPART if has_file else FORM
    is_required = any(each.is_required for each in fields)
    return _body(fields[0].place, [endpoint.request_media or media], schema, is_required)


def _body(
    place: CodePlace, media: list[str], schema: LocatedDict, is_required: bool
) -> LocatedDict:
    content = {each: {"schema": schema} for each in media}
    return LocatedDict(place, {"content": content} | ({"required": True} if is_required else {}))


def _has_file(schema: Json) -> bool:
    if isinstance(schema, dict):
        return schema.get("format") in ("binary", "path") or _has_file(list(schema.values()))
    return isinstance(schema, list) and any(map(_has_file, schema))


def _responses(lowering: Lowering, endpoint: Endpoint) -> dict[str, Json]:
    media, status = endpoint.response_media, endpoint.status
    schema = _response_schema(lowering, endpoint.response) if media == JSON else {"type": "string"}
    for key in reversed(endpoint.response_path.names):
        schema = {"type": "object", "properties": {key: {"anyOf": [schema, {"type": "null"}]}}}
    success: dict[str, Json] = {"description": "Successful Response"}
    if status is None:
        success |= {"content": {JSON: {"schema": schema}}} if endpoint.response else {}
        return {"2XX": success, "default": {"description": "Any other response"}}
    if media and status >= 200 and status not in (204, 205, 304):
        success["content"] = {media: {"schema": schema}}
    responses = {str(status): success}
    for key, written in endpoint.document.get("responses", {}).items():
        key = key if key == "default" else key.upper()
        known = responses.get(key, {"description": "Response"})
        responses[key] = _merged(lowering, known, written, media or JSON)
    if endpoint.inputs and not responses.keys() & {"422", "4XX", "default"}:
        content = {JSON: {"schema": _VALIDATION_ERRORS}}
        responses["422"] = {"description": "Validation Error", "content": content}
    return responses


def _merged(
    lowering: Lowering, response: dict[str, Json], written: dict[str, Any], media: str
) -> dict[str, Json]:
    """Return a response combined with what the route's `responses` says of its status."""
    content = dict(written["content"]) if type(written.get("content")) is dict else {}
    for name, old in response.get("content", {}).items():
        content[name] = old | content.get(name, {})
    if "model" in written:
        schema = _response_schema(lowering, written["model"])
        content[media] = content.get(media, {}) | {"schema": schema}
    description = written.get("description", response["description"])
    return {"description": description} | ({"content": content} if content else {})


def _response_schema(lowering: Lowering, annotation: Annotation | None) -> Json:
    return lowering.schema(annotation, is_output=True) if annotation else {}
