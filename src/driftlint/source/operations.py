"""An endpoint as an OpenAPI operation, after its handler has been followed with a request."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from driftlint.core.values import Json
from driftlint.source.frameworks.interface import Endpoint, Input
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.request import FORM, JSON, MULTIPART, Trace
from driftlint.source.schemas.annotations import Annotation, branches_of
from driftlint.source.schemas.fields import Declared, fields_of
from driftlint.source.schemas.located import Located
from driftlint.source.schemas.lowering import Lowering
from driftlint.source.schemas.serializers import is_serializer, serializer_fields
from driftlint.spec.lowered import INFERRED

_VALIDATION_ERROR = {
    "type": "object",
    "properties": {"detail": {"type": "array", "items": {"type": "object"}}},
}


def lower_operation(
    run: Interpreter, lowering: Lowering, endpoint: Endpoint, trace: Trace
) -> Located:
    """The operation object."""
    operation, handler = Located(endpoint.place), endpoint.handler
    if handler and not isinstance(handler.node, ast.Lambda):
        operation["summary"] = handler.name.replace("_", " ").strip().title()
        operation |= {"description": text} if (text := ast.get_docstring(handler.node)) else {}
    operation |= endpoint.document
    if parameters := list(_parameters(run, lowering, endpoint, trace)):
        operation["parameters"] = parameters
    if body := _request_body(lowering, endpoint, trace):
        operation["requestBody"] = body
    operation["responses"] = _responses(lowering, endpoint)
    if endpoint.unknown:
        operation |= lowering.unknown(endpoint.place, f"in {trace.operation}, {endpoint.unknown}")
    return operation


def _parameters(
    run: Interpreter, lowering: Lowering, endpoint: Endpoint, trace: Trace
) -> Iterator[Located]:
    named = set()
    for each in (each for each in endpoint.inputs if each.part not in ("body", "form")):
        for field in _flattened(run, each):
            if field.settings.get("include_in_schema") is False:
                continue
            named.add((each.part, name := field.key() or field.name))
            is_required = field.is_required or each.part == "path"
            schema = lowering.field(field)
            yield Located(
                field.place,
                {"name": name, "in": each.part, "required": is_required, "schema": schema},
            )
    for name in re.findall(r"\{(\w+)\}", endpoint.path):
        if ("path", name) not in named:
            yield Located(
                endpoint.place,
                {
                    "name": name,
                    "in": "path",
                    "required": True,
                    "schema": {"type": "string"},
                    INFERRED: True,
                },
            )
    for name, read in trace.roots["query"].members.items() if "query" in trace.roots else ():
        if ("query", name) not in named:
            schema = lowering.inferred(read, is_text=True)
            yield Located(
                read.place,
                {
                    "name": name,
                    "in": "query",
                    "required": read.is_required,
                    "schema": schema,
                    INFERRED: True,
                },
            )
    if "query" in trace.roots and (declared := trace.roots["query"].declared):
        for field in _flattened(
            run, Input("query", Declared("", declared, declared.place), is_whole=True)
        ):
            yield Located(
                field.place,
                {
                    "name": field.key() or field.name,
                    "in": "query",
                    "required": field.is_required,
                    "schema": lowering.field(field),
                },
            )


def _flattened(run: Interpreter, each: Input) -> list[Declared]:
    if not each.is_whole:
        return [each.declared]
    fields = []
    for branch in branches_of(run, each.declared.annotation):
        if branch.cls:
            fields += (
                serializer_fields(run, branch.cls)
                if is_serializer(branch.cls)
                else fields_of(run, branch)
            )
    if each.part == "header" and each.declared.settings.get("convert_underscores") is not False:
        return [
            replace(field, alias=field.alias or field.name.replace("_", "-")) for field in fields
        ]
    return fields


def _request_body(lowering: Lowering, endpoint: Endpoint, trace: Trace) -> Located | None:
    inputs = [each for each in endpoint.inputs if each.part in ("body", "form")]
    read = trace.roots.get("body")
    is_read = read is not None and bool(read.members or read.item or read.declared)
    if not inputs and (
        read is None or endpoint.method == "GET" or not (is_read or endpoint.status is None)
    ):
        return None
    fields = [each.declared for each in inputs]
    if read and (not inputs or (is_read and inputs[0].is_whole)):
        schema = lowering.inferred(read, is_text=bool(trace.media) and JSON not in trace.media)
    elif inputs[0].is_whole:
        schema = lowering.field(fields[0])
    else:
        schema = lowering.record(endpoint.place, fields)
    if endpoint.request_key:
        required = {"required": [endpoint.request_key]} if "required" in schema else {}
        schema = Located(
            endpoint.place,
            {"type": "object", "properties": {endpoint.request_key: schema}, **required},
        )
    media = [MULTIPART] if MULTIPART in trace.media else list(trace.media) or [JSON]
    if inputs:
        is_form = any(each.part == "form" for each in inputs)
        has_file = any(each.maker == "File" for each in fields) or _has_file(lowering, schema)
        media = [
            endpoint.request_media
            or (MULTIPART if is_form and has_file else FORM if is_form else JSON)
        ]
    body = Located(
        fields[0].place if inputs else endpoint.place,
        {"content": {each: {"schema": schema} for each in media}},
    )
    if any(each.is_required for each in fields) or (
        not inputs and ("required" in schema or read.declared)
    ):  # type: ignore[union-attr]
        body["required"] = True
    return (
        body
        if inputs
        else Located(body.place, body | ({} if read and read.declared else {INFERRED: True}))
    )


def _has_file(lowering: Lowering, schema: Json) -> bool:
    if isinstance(schema, dict):
        return schema.get("format") in ("binary", "path") or _has_file(
            lowering, list(schema.values())
        )
    return isinstance(schema, list) and any(_has_file(lowering, each) for each in schema)


def _responses(lowering: Lowering, endpoint: Endpoint) -> dict[str, Json]:
    media, status = endpoint.response_media, endpoint.status
    schema = _response_schema(lowering, endpoint.response) if media == JSON else {"type": "string"}
    if endpoint.response_key:
        schema = {
            "type": "object",
            "properties": {endpoint.response_key: {"anyOf": [schema, {"type": "null"}]}},
        }
    success: dict[str, Json] = {"description": "Successful Response"}
    if status is None:
        content = {"content": {JSON: {"schema": schema}}} if endpoint.response else {}
        return {"2XX": success | content, "default": {"description": "Any other response"}}
    if media and status >= 200 and status not in (204, 205, 304):
        success["content"] = {media: {"schema": schema}}
    responses = {str(status): success}
    for key, written in endpoint.document.get("responses", {}).items():
        response = responses.setdefault(
            key if key == "default" else key.upper(), {"description": "Response"}
        )
        content = {**written.get("content", {})} if type(written.get("content", {})) is dict else {}
        for name, old in response.get("content", {}).items():
            content[name] = old | content.get(name, {})
        if "model" in written:
            own = media or JSON
            content[own] = content.get(own, {}) | {
                "schema": _response_schema(lowering, written["model"])
            }
        response |= {"description": written["description"]} if "description" in written else {}
        response |= {"content": content} if content else {}
    if endpoint.inputs and not responses.keys() & {"422", "4XX", "default"}:
        responses["422"] = {
            "description": "Validation Error",
            "content": {JSON: {"schema": _VALIDATION_ERROR}},
        }
    return responses


def _response_schema(lowering: Lowering, annotation: Annotation | None) -> Json:
    return lowering.schema(annotation, is_output=True) if annotation else {}
