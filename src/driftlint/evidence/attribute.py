"""The reasons for one rejection: the request's violations, and the server's error once checked."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from driftlint.core.complaint import UNSTATED, Complaint
from driftlint.core.privacy import may_keep
from driftlint.core.values import Json, is_number, json_type, value_key
from driftlint.evidence.locate import Spot, locate
from driftlint.evidence.reason import Misstatement, Reason, Standing
from driftlint.judge.branches import choose
from driftlint.judge.breach import Breach, Kind, violations
from driftlint.judge.explain import explain
from driftlint.judge.limits import BREAKS, measure
from driftlint.judge.operation import Judgement
from driftlint.spec import Operation

_KINDS: dict[str, Kind] = {
    **dict.fromkeys((*BREAKS, "pattern", "multipleOf", "uniqueItems"), "bound"),
    "enum": "value",
    "required": "absence",
    "type": "type",
    "shape": "shape",
    "additionalProperties": "extra",
}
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


@dataclass(slots=True)
class Attribution:
    reasons: dict[Reason, list[Json]] = field(default_factory=dict)  # each with its values
    misstatements: set[Misstatement] = field(default_factory=set)
    names_a_field: bool = False


def attribute(
    name: str, operation: Operation | None, request: Judgement, complaints: Sequence[Complaint]
) -> Attribution:
    result = Attribution()
    own: dict[Breach, list[Json]] = {}
    for broken, value in violations(request.faults):
        own.setdefault(broken, []).append(value)
    named: set[Breach] = set()
    true_sites = set()
    for complaint in complaints:
        if not (spot := locate(complaint, name, operation, request)):
            continue
        result.names_a_field = True
        matching = [broken for broken in own if _is_about(spot, broken, own[broken], complaint)]
        named.update(matching)
        if spot.passed_label and own and not matching:
            continue  # an error about a branch that the request was not meant for
        keyword = _checked_keyword(complaint, spot)
        if keyword is None and not any(b.keyword == complaint.keyword for b in matching):
            clause = spot.field.shape.clause if spot.field else None
            result.misstatements.add(Misstatement(spot.site, complaint.keyword or "", clause))
            continue
        true_sites.add(spot.site)
        if not matching:
            _add_servers_reason(result, complaint, spot, keyword or "", request)
    # Of "over 0 and under 1", the half that holds is no misstatement.
    result.misstatements = {m for m in result.misstatements if m.site not in true_sites}
    for broken, values in own.items():
        result.reasons.setdefault(_as_reason(broken, is_named=broken in named), []).extend(values)
    if not result.reasons:
        for misstated in result.misstatements:
            reason = Reason(
                misstated.site, "", "other", _standing(request), False, misstated.clause
            )
            result.reasons[reason] = []
    return result


def _as_reason(broken: Breach, *, is_named: bool) -> Reason:
    kind: Kind = "type" if broken.kind == "coercible" else broken.kind
    return Reason(
        broken.site, broken.keyword, kind, "invalid", is_named, broken.clause, broken.limit_json
    )


def _standing(request: Judgement) -> Standing:
    return "valid" if request.field and request.gap is None else "unknown"


def _is_about(spot: Spot, broken: Breach, values: list[Json], complaint: Complaint) -> bool:
    if broken.kind == "extra" and spot.parent and spot.parent.site == broken.site:
        return spot.name in values
    if broken.site.part != spot.site.part:
        return False
    named, faulty = spot.site.field, broken.site.field
    if broken.kind == "union":
        return named == faulty or _is_inside(named, faulty)
    is_vague = complaint.keyword in (None, "anyOf", "type", "shape") or spot.passed_label
    is_list = (
        complaint.keyword not in ("required", "minItems", "maxItems") and faulty == f"{named}[]"
    )
    return named == faulty or is_list or (is_vague and _is_inside(faulty, named))


def _is_inside(inner: str, outer: str) -> bool:
    return inner.startswith((f"{outer}.", f"{outer}[]")) or not outer


def _checked_keyword(complaint: Complaint, spot: Spot) -> str | None:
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


def _add_servers_reason(
    result: Attribution, complaint: Complaint, spot: Spot, keyword: str, request: Judgement
) -> None:
    is_logged = spot.is_absent or spot.value is not UNSTATED
    value = spot.value if is_logged else complaint.value
    field = spot.field
    if field and not is_logged and value is not UNSTATED and keyword != "required":
        is_text = spot.site.part != "body" or type(value) in (dict, list)
        if faults := [] if is_text else violations(explain(field, value)):
            for broken, item in faults:
                result.reasons.setdefault(_as_reason(broken, is_named=True), []).append(item)
            return
        is_logged = not is_text
    if field and field.alternatives and value is not UNSTATED:
        field = choose(field, value) or field
    is_judged = field is not None or (spot.parent is not None and spot.parent.field is not None)
    standing: Standing = (
        "valid" if is_logged and (is_judged or _standing(request) == "valid") else "unknown"
    )
    site, clause = spot.site, field.shape.clause if field else None
    kind = "null" if value is None and keyword in ("type", "enum") else _KINDS.get(keyword)
    if field and (written := field.shape.get(keyword)) and keyword != "required":
        clause = written.clause
    if spot.parent and spot.parent.field:
        owner = spot.parent.field
        clause = clause or owner.shape.clause
        if keyword == "required" and not is_logged:
            standing = (
                "invalid" if any(spot.name in leaf.required for leaf in owner.leaves) else "valid"
            )
    if kind == "extra" and spot.parent:
        site, value = spot.parent.site, spot.name
    limit = (
        _kept_limit(keyword, complaint.limit)
        if keyword == complaint.keyword or kind == "bound"
        else ""
    )
    branch = field.branch if field else ()
    reason = Reason(
        site,
        keyword,
        kind or "other",
        standing,
        True,
        clause,
        limit,
        branch,
        complaint.is_conditional,
    )
    result.reasons.setdefault(reason, []).extend([] if value is UNSTATED else [value])


def _kept_limit(keyword: str, limit: Json) -> str:
    """An error's text is logged text, so only numbers and harmless names are taken from it."""
    items = limit if type(limit) is list else [limit]
    if limit is UNSTATED or keyword == "pattern" or len(items) > 256:
        return ""
    is_harmless = all(json_type(i) not in ("array", "object") and may_keep(str(i)) for i in items)
    return json.dumps(limit) if is_harmless else ""
