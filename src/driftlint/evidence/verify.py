"""Checks what a server's error says of a field against the request itself."""

from driftlint.core.complaint import UNSTATED, Complaint
from driftlint.core.values import Json, is_number, json_type, value_key
from driftlint.evidence.spot import Spot
from driftlint.judge.limits import BREAKS, measure

_LENGTH_BOUNDS: dict[type, dict[str, str]] = {
    str: {
        "minimum": "minLength",
        "maximum": "maxLength",
        "minItems": "minLength",
        "maxItems": "maxLength",
    },
    list: {
        "minimum": "minItems",
        "maximum": "maxItems",
        "minLength": "minItems",
        "maxLength": "maxItems",
    },
}


def checked_keyword(complaint: Complaint, spot: Spot) -> str | None:
    """The keyword that the request really breaks; empty if none says it; None if it breaks none."""
    keyword, value, limit = complaint.keyword or "", spot.value, complaint.limit
    if complaint.is_conditional and keyword != "enum":
        return ""
    if spot.is_absent:
        # Some validators report an absent field as one of the wrong value or type.
        is_absence = keyword == "required" or (
            keyword in ("enum", "type") and complaint.value is UNSTATED
        )
        return "required" if is_absence else None if keyword in BREAKS else ""
    if value is UNSTATED:
        return keyword
    if keyword == "type" and not spot.site.field and limit == json_type(value):
        return "contentMediaType"  # the body has that type, so the server did not read it as JSON
    if keyword == "required":
        return _keyword_for_missing(value, spot)
    if keyword == "enum" and type(limit) is list and value_key(value) in map(value_key, limit):
        return None
    if keyword in BREAKS:
        return _checked_bound(
            _LENGTH_BOUNDS.get(type(value), {}).get(keyword, keyword), value, limit
        )
    return keyword


def _keyword_for_missing(value: Json, spot: Spot) -> str | None:
    """Many servers call a null or empty value missing, which is no lie worth reporting."""
    if value is None:
        return "type"
    if not spot.name:
        return ""  # the body or a tensor lacks something that the error does not locate
    if type(value) is str and not value.strip():
        return "minLength"
    return {"[]": "minItems", "{}": "minProperties"}.get("" if value else value_key(value))


def _checked_bound(keyword: str, value: Json, limit: Json) -> str | None:
    size = measure(value)
    if size is None or is_number(value) != keyword.endswith("imum"):
        return ""
    if not is_number(limit) or BREAKS[keyword](size, limit):
        return keyword
    # The server may count bytes, strip blanks first, or mean each item of a list.
    return "" if type(value) in (str, list) else None
