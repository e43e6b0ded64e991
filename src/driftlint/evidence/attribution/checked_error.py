"""Checks a server's error against the request itself, and turns it into reasons."""

import json
from collections.abc import Iterator

from driftlint.core.bounds import BOUNDS, MEASURES, Bound, Measure, bound_of, size_of_value
from driftlint.core.privacy import may_keep, may_keep_number
from driftlint.core.server_error import ServerError
from driftlint.core.values import UNSTATED, Json, is_number, json_type, value_key
from driftlint.evidence.attribution.location import ErrorLocation, tags_around
from driftlint.evidence.attribution.reason import Reason, Validity, reason_for
from driftlint.spec import Field
from driftlint.spec.protobuf import zero_of
from driftlint.validate.branches import choose
from driftlint.validate.explain import explain
from driftlint.validate.violation import ViolationKind, without_remarks

_KINDS: dict[str | None, ViolationKind] = {
    **dict.fromkeys((*BOUNDS, "pattern", "multipleOf", "uniqueItems"), "bound"),
    "enum": "value",
    "required": "absence",
    "type": "type",
    "shape": "shape",
    "additionalProperties": "extra",
}


def checked_keyword(server_error: ServerError, location: ErrorLocation) -> str | None:
    """Return the keyword that the request really violates where the error points.

    It is empty if no keyword describes the fault, and None if the error is untrue of the request.
    """
    keyword, value, limit = server_error.keyword or "", location.value, server_error.limit
    if server_error.unit == "tokens" and is_number(value) and value > limit:
        return "maximum"
    if server_error.unit:
        return keyword  # the request cannot be measured in it
    if server_error.is_conditional and keyword != "enum":
        return ""
    if location.is_absent:
        # Some validators report an absent field as one of the wrong value or type.
        is_absence = keyword == "required" or (
            keyword in ("enum", "type") and server_error.value is UNSTATED
        )
        return "required" if is_absence else None if keyword in BOUNDS else ""
    if value is UNSTATED:
        return keyword
    if keyword == "type" and not location.site.path and limit == json_type(value):
        return "contentMediaType"  # the body has that type, so the server did not read it as JSON
    if keyword == "required":
        return _keyword_for_missing(value, location)
    if keyword == "enum" and type(limit) is list and value_key(value) in map(value_key, limit):
        return None
    if (
        keyword == "multipleOf"
        and type(value) is type(limit) is int
        and limit
        and not value % limit
    ):
        return None
    if bound := bound_of(keyword, limit):
        return _checked_bound(bound, value)
    return keyword


def stated_reasons(
    server_error: ServerError, location: ErrorLocation, keyword: str, *, has_spec: bool
) -> Iterator[tuple[Reason, Json]]:
    """Yield the reasons that an error states, each with its value, which may be UNSTATED.

    `keyword` is the error's `checked_keyword`.
    """
    is_logged = location.is_absent or location.value is not UNSTATED
    value, field = location.value if is_logged else server_error.value, location.field
    # An error that echoes a plain value lets us validate a request that was not logged.
    is_echoed = value is not UNSTATED and type(value) not in (dict, list)
    is_echoed &= bool(location.site.path) or not server_error.is_from_model  # of some field
    if (
        field
        and not is_logged
        and is_echoed
        and location.site.part == "body"
        and keyword != "required"
    ):
        is_logged = True
        if faults := without_remarks(explain(field, value)):
            yield from ((reason_for(violation, is_named=True), item) for violation, item in faults)
            return
    if field and field.alternatives and value is not UNSTATED:
        field = choose(field, value) or field
    kind = _kind(keyword, value, field, server_error)
    owner = location.parent.field if location.parent else None
    written = field.schema.get(keyword or "enum") if field and kind != "absence" else None
    nearest = field or owner
    validity: Validity = (
        "valid" if is_logged and has_spec else _validity_by_limits(server_error, location, keyword)
    )
    # Formats are not validated, so where the spec has one the server's error is trusted.
    if (keyword == "format" and written) or keyword == "contentMediaType":
        validity = "invalid"
    reason = Reason(
        location.parent.site if kind == "extra" and location.parent else location.site,
        keyword,
        kind or "other",
        validity,
        is_named=True,
        clause=written.clause if written else nearest.schema.clause if nearest else None,
        limit_json=_kept_limit(server_error, keyword),
        branch=field.branch if field else (),
        # An error about a whole object, which no keyword states, is about how its fields relate.
        is_conditional=server_error.is_conditional or (not keyword and type(value) is dict),
        when=tags_around(location),
        unit=server_error.unit,
        is_guess=server_error.is_guess,
        is_from_model=server_error.is_from_model,
    )
    if keyword != (server_error.keyword or ""):
        reason = reason._replace(unit="")
    if reason.unit:
        value = UNSTATED if server_error.size is None else server_error.size
        reason = reason._replace(kind="other", is_conditional=server_error.is_conditional)
    yield reason, location.name if kind == "extra" else value


def _kind(
    keyword: str, value: Json, field: Field | None, server_error: ServerError
) -> ViolationKind | None:
    if value is None and keyword in ("type", "enum"):
        return "null"
    if not keyword and field and value is not UNSTATED and not server_error.is_conditional:
        # Whatever the wording, all that can be wrong with a listed value is the value.
        is_listed = value_key(value) in map(value_key, field.schema.listed_values)
        return "value" if is_listed else None
    return _KINDS.get(keyword)


def _validity_by_limits(
    server_error: ServerError, location: ErrorLocation, keyword: str
) -> Validity:
    """Return an unlogged request's validity, by whether the spec has the error's constraint."""
    owner = location.parent.field if location.parent else None
    if keyword == "required" and owner:
        is_required = any(location.name in leaf.required for leaf in owner.leaves)
        return "invalid" if is_required else "valid"
    if keyword == "additionalProperties" and owner and not owner.alternatives:
        return "invalid" if owner.schema.forbidding(location.name) else "valid"
    if keyword in BOUNDS and is_number(server_error.limit) and location.field:
        bounds = [leaf.schema.get(keyword) for leaf in location.field.leaves]
        if any(bound and bound.value == server_error.limit for bound in bounds):
            return "invalid"
    if keyword == "type" and location.field and not server_error.is_from_model:
        wanted = server_error.limit if type(server_error.limit) is list else [server_error.limit]
        taken = [*wanted, "integer"] if "number" in wanted else wanted
        stated = (leaf.schema.types for leaf in location.field.leaves)
        if all(types and all(name in taken for name in types) for types in stated):
            return "invalid"
    return "unknown"


def _kept_limit(server_error: ServerError, keyword: str) -> str:
    """Return the error's limit as JSON text, or nothing if it may be private.

    An error's text is logged text, so only numbers and harmless names are taken from it.
    """
    limit = server_error.limit
    items = limit if type(limit) is list else [limit]
    is_own = keyword == (server_error.keyword or "") and keyword not in ("", "pattern")
    is_relevant = keyword in BOUNDS or is_own or bool(server_error.unit)
    if limit is UNSTATED or not is_relevant or len(items) > 256:
        return ""
    is_harmless = all(
        may_keep_number(item, 10**8) if is_number(item) else type(item) not in (list, dict)
        for item in items
    ) and all(may_keep(item) for item in items if type(item) is str)
    return json.dumps(limit) if is_harmless else ""


def _keyword_for_missing(value: Json, location: ErrorLocation) -> str | None:
    """Return the keyword behind an error that calls a present value missing.

    Many servers say so of a null or empty value, which is not worth reporting as a misstatement.
    """
    if value is None:
        return "type"
    if location.field and value == zero_of(location.field.schema):
        return "required"
    if not location.name:
        return ""  # the body or a tensor lacks something that the error does not locate
    if type(value) is str and not value.strip():
        return "minLength"
    return {"[]": "minItems", "{}": "minProperties"}.get("" if value else value_key(value))


def _checked_bound(bound: Bound, value: Json) -> str | None:
    size, measure = size_of_value(value), MEASURES.get(type(value))
    is_sequence = measure in (Measure.LENGTH, Measure.ITEMS)
    # Errors say "at most 5" alike of a number, a text and a list.
    if (
        measure
        and is_sequence
        and not bound.is_exclusive
        and bound.measure is not Measure.PROPERTIES
    ):
        bound = bound.on(measure)
    if size is None or is_number(value) != (bound.measure is Measure.NUMBER):
        return ""
    if not bound.has_limit or bound.refuses(size):
        return bound.keyword
    # The server may count bytes, strip blanks first, or mean each item of a list.
    return "" if is_sequence else None
