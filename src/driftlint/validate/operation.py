"""Validates the requests and responses of one operation."""

from dataclasses import dataclass

from driftlint.core.exchange import Cut, Exchange, NoBody, Stream, content_type
from driftlint.core.places import Site
from driftlint.core.values import JSON_TYPES, MASKED, UNSTATED, Json
from driftlint.spec import Field, Operation, Parameter
from driftlint.spec.protobuf import rpc_of
from driftlint.validate.explain import explain, has_no_remarks
from driftlint.validate.forms import (
    FORM_TYPES,
    form_pairs,
    is_called_missing,
    is_refused,
    is_upload,
    upload_sites,
)
from driftlint.validate.media import MULTIPART, json_field, nearest_field
from driftlint.validate.parameters import (
    Pairs,
    UnreadableError,
    read_form,
    read_parameter,
    split_pairs,
)
from driftlint.validate.protobuf import normal_parameter, with_field_names
from driftlint.validate.streams import stream_values
from driftlint.validate.violation import Fault, new_violation

# Keywords that cannot be checked on the start of a truncated body.
_NEEDS_WHOLE_BODY = ("required", "anyOf", "minItems", "minProperties", "contains", "not")
# The faults that a framework neither converts nor fills in between a handler and the wire.
_OF_A_VALUE = ("value", "bound", "shape")


@dataclass(slots=True)
class ValidationResult:
    """The faults of one request or response, and what was read in order to find them."""

    faults: list[Fault]
    field: Field | None = None  # the body's schema, if the body was validated against it
    body: Json = UNSTATED  # the whole body as JSON, if it is known
    gap: str | None = None  # why the body was not validated in full: "cut request body"
    parameters: dict[Parameter, Json] | None = None  # UNSTATED for one that was not sent


def validate_request(
    operation: Operation, exchange: Exchange, path_values: dict[str, str]
) -> ValidationResult:
    """Validate a request's body and parameters.

    `path_values` has the text that filled each template of the operation's path.
    """
    field = json_field(operation.request_media, content_type(exchange.request_headers))
    validation = validate_request_body(operation, field, exchange)
    parameters = validate_parameters(operation, exchange, path_values)
    validation.faults += parameters.faults
    validation.parameters = parameters.parameters
    return validation


def validate_request_body(
    operation: Operation, field: Field | None, exchange: Exchange
) -> ValidationResult:
    """Validate a request's body, be it JSON, a form, truncated or absent.

    `field` is the operation's schema for a JSON body of the exchange's content type.
    """
    body = exchange.request
    if not field and type(body) in JSON_TYPES:
        field = nearest_field(operation.request_media, content_type(exchange.request_headers), body)
    if field and type(body) in JSON_TYPES:
        faults = [] if has_no_remarks(field)(body) else explain(field, body)
        if faults and not content_type(exchange.request_headers):
            as_form = _validate_form(operation, exchange, (MULTIPART,))
            if as_form and len(as_form.faults) < len(faults):
                return as_form
        return ValidationResult(faults, field, body)
    return _validate_other_request(operation, field, exchange)


def validate_response(operation: Operation, exchange: Exchange) -> ValidationResult:
    """Validate the body or the stream of a successful response.

    Error bodies are parsed for their server errors elsewhere, and are not validated.
    """
    body = exchange.response
    offered = operation.response_media(exchange.status or 200)
    if type(body) is Stream:
        values = stream_values(offered, body)
        if values is None:
            return ValidationResult([], gap="stream that the spec does not describe")
        with_remarks = [
            (field, value) for field, value in values if not has_no_remarks(field)(value)
        ]
        return ValidationResult(
            [fault for field, value in with_remarks for fault in explain(field, value)]
        )
    sent_as = content_type(exchange.response_headers)
    field = (
        nearest_field(offered, sent_as, body)
        if type(body) in JSON_TYPES
        else json_field(offered, sent_as)
    )
    if field is None:
        return ValidationResult([])
    if type(body) in JSON_TYPES:
        return ValidationResult(
            [] if has_no_remarks(field)(body) else explain(field, body), field, body
        )
    return _validate_partial(field, body, "response")


def validate_printed(field: Field, printed: Json) -> ValidationResult:
    """Validate a printed response's values, if its keys and types show that it is the one sent."""
    faults = [] if has_no_remarks(field)(printed) else explain(field, printed)
    if all(found.kind in _OF_A_VALUE and value is not None for found, value in faults):
        return ValidationResult(faults, field, printed)
    return ValidationResult(
        [], field, gap="printed response body with other fields than the spec's"
    )


def validate_parameters(
    operation: Operation, exchange: Exchange, path_values: dict[str, str]
) -> ValidationResult:
    """Validate a request's parameters, skipping those in parts that the log does not hold."""
    values: dict[Parameter, Json] = {}
    validation = ValidationResult([], parameters=values)
    sent: dict[str, Pairs | None] = {}
    is_rpc = rpc_of(operation) is not None
    for parameter in operation.parameters:
        if parameter.part not in sent:
            sent[parameter.part] = _sent_in(parameter.part, operation, exchange, path_values)
        pairs = sent[parameter.part]
        if pairs is None or (parameter.part == "path" and parameter.name not in pairs):
            continue
        if parameter.part == "body" and is_upload(parameter.field.schema):
            if parameter.is_required and parameter.name not in pairs:
                _note_absent_file(validation, _absence(parameter), exchange)
            continue
        try:
            value = read_parameter(parameter, pairs)
        except UnreadableError:
            continue
        value = values[parameter] = normal_parameter(parameter, value) if is_rpc else value
        if value is not UNSTATED:
            validation.faults += explain(parameter.field, value)
        elif parameter.is_required:
            validation.faults.append(_absence(parameter))
    return validation


def _absence(parameter: Parameter) -> Fault:
    clause = parameter.node.clause.child("required")
    return new_violation(parameter.field.site, "absence", "required", clause), None


def _validate_other_request(
    operation: Operation, field: Field | None, exchange: Exchange
) -> ValidationResult:
    body = exchange.request
    if body is NoBody.NOT_SENT and operation.requires_body:
        clause = operation.body_node.clause.child("required")
        return ValidationResult(
            [(new_violation(Site(operation.name, "body"), "absence", "required", clause), None)]
        )
    if not operation.request_media:
        return ValidationResult([], body=body if type(body) in JSON_TYPES else UNSTATED)
    as_form = _validate_form(operation, exchange, FORM_TYPES)
    return as_form or _validate_partial(field, body, "request")


def _validate_form(
    operation: Operation, exchange: Exchange, types: tuple[str, ...]
) -> ValidationResult | None:
    """Validate a request as a form of one of some media types, or return None if it is none."""
    form = next((media for media in operation.request_media if media.type in types), None)
    if not (form and form.field) or (pairs := form_pairs(exchange)) is None:
        return None
    value, uploads = read_form(form.field, pairs), upload_sites(form)
    validation = ValidationResult([], form.field, value)
    for fault in explain(form.field, value):
        if fault[0].site not in uploads:
            validation.faults.append(fault)
        elif fault[0].kind == "absence":
            _note_absent_file(validation, fault, exchange)
    return validation


def _note_absent_file(validation: ValidationResult, absence: Fault, exchange: Exchange) -> None:
    if is_called_missing(exchange, absence[0].site):
        validation.faults.append(absence)
    elif is_refused(exchange):
        validation.gap = "unlogged uploaded file"


def _validate_partial(field: Field | None, body: Json, side: str) -> ValidationResult:
    if body is NoBody.NOT_SENT:
        return ValidationResult([])
    if body is NoBody.NOT_LOGGED:
        return ValidationResult([], field, gap=f"unlogged {side} body")
    if type(body) is not Cut:
        return ValidationResult([], field, gap=f"non-JSON {side} body")
    faults = explain(field, body.start) if field and type(body.start) in (dict, list) else []
    if body.lacks_only_data:
        faults = [f for f in faults if f[0].kind != "absence" or f[0].site.path[-1:] != ("data",)]
        gap = f"{side} body (only the values of binary tensors)"
        return ValidationResult(faults, field, body.start, gap)
    certain = [fault for fault in faults if fault[0].keyword not in _NEEDS_WHOLE_BODY]
    return ValidationResult(certain, field, gap=f"cut {side} body")


def _sent_in(
    part: str, operation: Operation, exchange: Exchange, path_values: dict[str, str]
) -> Pairs | None:
    """Return the names and values in one part of a request, or None if the log lacks that part."""
    headers = exchange.request_headers
    if part == "path":
        return {name: [value] for name, value in path_values.items()}
    if part == "query":
        query = split_pairs(exchange.target.partition("?")[2]) if exchange.target else None
        return with_field_names(operation, query) if query and rpc_of(operation) else query
    if part == "body":
        return form_pairs(exchange)
    if headers is None:
        return None
    if part == "cookie":
        cookies = headers.get("cookie", MASKED)
        return None if cookies == MASKED else split_pairs(cookies, ";")
    names = (parameter.name for parameter in operation.parameters if parameter.part == "header")
    return {name: [headers[name.lower()]] for name in names if name.lower() in headers}
