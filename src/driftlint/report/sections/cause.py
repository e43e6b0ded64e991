"""A cause in words: what is wrong, and why the blame falls where it does."""

from textwrap import shorten

from driftlint.core.bounds import Bound, Measure, Side
from driftlint.core.condition import when_phrase
from driftlint.core.field_path import Every
from driftlint.core.values import UNSTATED
from driftlint.core.wording import duration, listed, listed_values, quoted
from driftlint.error_parsers import template_of
from driftlint.evidence.conclude.causes import Cause
from driftlint.evidence.conclude.circumstances import Crowding, DeadRoute
from driftlint.evidence.conclude.observations import values_of
from driftlint.evidence.conclude.sampled import Predicate
from driftlint.incident.summary import CauseRow, Incident
from driftlint.report.sections.circumstance import circumstance_sentence, place_name, trait_phrase
from driftlint.report.sections.next_step import clients_of

_LONGEST_HEADLINE = 72
_PHRASES_BY_KEYWORD = {
    "required": "missing",
    "additionalProperties": "not allowed",
    "pattern": "does not match the pattern",
    "anyOf": "fits no branch",
    "shape": "wrong shape",
    "syntax": "not valid JSON",
    "size": "too large",
    "contentMediaType": "not read as JSON",
}
_FIXED_REASONING = {
    "wrong content type": "The body is JSON, yet the server did not read it as JSON",
    "wrong tensor": "The model takes other tensors than these requests send",
    "suspect": "The log has no bodies or errors, but the model and the spec disagree on this",
    "own answer": "The server's own answer fails the server's validation",
    "unavailable": "The server was overloaded, starting or out of reach, so no field is blamed",
}
_OF_A_CALL = "What the code calls there was busy, slow or out of reach, so no field is blamed"


def headline(incident: Incident, row: CauseRow) -> str:
    """Return a phrase such as `model_version: "v3" not in enum`."""
    cause, site = row.cause, row.cause.key.site
    is_found = cause.trial.when or cause.reason.is_guess
    condition = f" if {when_phrase(row.when).replace('`', '')}" if row.when and is_found else ""
    if not cause.is_placed:
        is_one_of_several = site.operation and incident.failing_operations > 1
        is_of_route = is_one_of_several or isinstance(cause.circumstance, DeadRoute)
        rest = (f" in {site.operation}" if is_of_route else "") + condition
        return _without_a_field(row).removesuffix("." if rest else "") + rest
    name = "each row" if site.path == (Every.ITEM,) else site.field or "body"
    if not site.path and cause.reason.kind in ("type", "value") and cause.reason.is_from_model:
        name = "a field"  # which the error does not name
    if cause.blamed.basis == "suspect":
        return f"perhaps {name}: {listed_values(row.values, 2) or f'its `{cause.key.keyword}`'}"
    if cause.reason.is_tensor and row.when:
        name = f"{name} of {quoted(row.when[0].values[0])}"
    namesakes = {
        each.cause.key.site.operation
        for each in incident.rows
        if (each.cause.key.site[1:], each.cause.key.keyword) == (site[1:], cause.key.keyword)
    }
    condition += f" in {site.operation}" if len(namesakes) > 1 else ""
    return f"{name if site.part == 'body' else f'{site.part} {name}'}: {_fault(row)}{condition}"


def reasoning(incident: Incident, row: CauseRow) -> str:
    """Return the sentence that says why the blame falls where it does."""
    cause, has_spec = row.cause, incident.has_spec
    blamed, reason = cause.blamed, cause.reason
    it = listed_values(row.values, 3) if reason.kind == "value" else ""
    it = it or "this"
    refusers = "the spec and the server both refuse" if has_spec else "the server refuses"
    if sentence := _by_circumstances(incident, row):
        return sentence
    match blamed.basis:
        case "spec admits":
            return _allowed_by_spec(cause)
        case "model admits":
            return f"The model takes {it}; {refusers} it"
        case "model refuses" if blamed.blame == "stale-contract":
            verb = "know" if reason.kind == "value" else "take"
            return f"The spec allows {it}, which the model does not {verb}"
        case "model refuses":
            return f"The model does not know {it}{' either' if has_spec else ''}"
        case "accepted elsewhere":
            return f"The server has also accepted {it}"
        case "typo":
            return (
                f"{'Typos, such as one' if row.values[1:] else 'A typo'} for {quoted(blamed.meant)}"
            )
        case "many clients":
            return f"Several clients send {it}, so it is no typo; {refusers} it"
        case "spec refuses":
            return f"{refusers.capitalize()} {it}"
        case "everything fails":
            period = (
                "failed for a while" if cause.trial.has_ended else "has failed since this began"
            )
            return f"Every request {period}, so none of their fields is blamed"
        case "too little known":
            return _missing_evidence(cause, has_spec and not row.is_outside_spec)
    is_of_a_call = blamed.basis == "unavailable" and cause.error.frame
    return _OF_A_CALL if is_of_a_call else _FIXED_REASONING[blamed.basis]


def _by_circumstances(incident: Incident, row: CauseRow) -> str:
    """Return the sentence for a cause that lies in the server or the route, if it is one."""
    cause, operation = row.cause, row.cause.key.site.operation
    is_unlisted = incident.has_spec and row.is_outside_spec
    if cause.circumstance:
        sentence = circumstance_sentence(cause.circumstance, operation, clients_of(cause))
        if cause.blamed.basis == "unavailable" and isinstance(cause.circumstance, Crowding):
            return f"The server was overloaded, so no field is blamed. {sentence}"
        return f"The spec lacks this route. {sentence}" if is_unlisted else sentence
    if cause.blamed.basis == "unavailable" and cause.statuses == {404}:
        return f"The spec has {operation}, and a bare 404 shows that these requests never reach it"
    if is_unlisted:
        return f"The spec lacks {operation}, so these requests were not validated"
    if cause.last_success is not None and row.when:
        return "Such requests worked until this began, and none has since; the others still do"
    if sentence := _by_replica(row):
        return sentence
    if cause.last_success is not None and cause.blamed.basis == "unavailable":
        return "No request has succeeded since this began, so none of their fields is blamed"
    if cause.is_of_one_model and not (cause.trial.alike or row.when):
        return "Every request for it fails in the server, whatever else it holds, while others work"
    if cause.is_bare_lookup:
        return "The code looks it up in vain, as a field of the request or as one of its values"
    if cause.may_be_own_key:
        return "The error is only this key, which may be the server's own, as no request succeeded"
    if timeout := None if cause.is_placed else cause.timeout_ms:
        return f"They all end after {duration(timeout)}, so a time limit ends them"
    return ""


def _by_replica(row: CauseRow) -> str:
    cause, counts = row.cause, [len(each.values) for each in row.when if each.part == "log"]
    only = "Only these replicas fail" if max(counts, default=0) > 1 else "Only this replica fails"
    if cause.blamed.basis == "one replica":
        return f"{only} so, and the same clients succeed on the others"
    is_unexplained = counts and not cause.is_placed and cause.key.blame != "outage"
    return f"{only} so, and no field of the requests is blamed" if is_unexplained else ""


def labelled_facts(incident: Incident, row: CauseRow) -> tuple[tuple[str, str], ...]:
    """Return the facts of a cause, each under a short label such as "model" or "spec"."""
    cause, spec_location = row.cause, row.spec_location
    reason, refused, facts = cause.reason, cause.refused, []
    title = headline(incident, row)
    if row.when and when_phrase(row.when).replace("`", "") not in title and not reason.is_tensor:
        facts.append(("only if", when_phrase(row.when)))
    if row.error and row.error not in title:
        is_in_title = f"{title}, at {cause.error.frame}" == row.error
        facts.append(("error", f"at {cause.error.frame}" if is_in_title else row.error))
    facts += _doubts(row)
    if evidence := cause.blamed.evidence:
        facts.append((str(evidence.witness), evidence.detail))
    if reason.validity == "invalid" and spec_location:
        facts.append(("spec", f"{spec_location} {_spec_requirement(cause)}"))
    elif reason.kind == "value" and type(reason.limit) is list and not reason.is_tensor:
        facts.append(("server", f"allows {listed_values(reason.limit)}"))
    if row.sizes is not None and str(row.sizes) not in title:
        facts.append(("sent", str(row.sizes)))
    works = row.works
    if phrase := str(works.sample or "") or listed(
        (*works.types, *map(trait_phrase, works.traits))
    ):
        is_known = any(phrase in text for _, text in facts)
        facts += [] if is_known else [("works", phrase)]
    if misleading := row.misleading:
        facts.append(("error", f"misleads: {misleading.message}"))
    distinct, attempts = refused.requests, refused.seen.count - refused.without_identity
    is_polled = cause.key.blame == "outage" and cause.key.site.operation.startswith("GET ")
    if 0 < distinct.count * 1.5 < attempts and distinct.is_exact and not is_polled:
        facts.append(("repeats", f"{attempts:,} attempts, {distinct.count:,} distinct"))
    if cause.blamed.basis != "suspect" and (still_failing := refused.seen.count - cause.sole):
        most = max(cause.alongside.values())
        others = (r for r in incident.rows if cause.alongside[r.cause.key] == most)
        faults = listed((headline(incident, other) for other in others), 8)
        share = f"{still_failing:,} of {refused.seen.count:,}"
        facts.append(("also", f"{share} would still fail, most on {faults}"))
    return tuple(facts)


def _doubts(row: CauseRow) -> list[tuple[str, str]]:
    cause, facts = row.cause, []
    if row.suspects:
        names = listed(dict.fromkeys(map(_suspect, row.suspects)), 3)
        where = " under this condition" if row.when else ""
        facts.append(("suspect", f"{names}: in all these requests, and in no success{where}"))
    is_definite = cause.key.keyword and not cause.blamed.evidence
    if cause.trial.is_contradicted and cause.trial.alike and is_definite:
        example = f", such as {cause.trial.alike.at}" if cause.trial.alike.example else ""
        facts.append(("but", f"like requests succeed too{example}"))
    if cause.is_estimated:
        facts.append(("count", "estimated from a sample of the requests with this error"))
    return facts


def _without_a_field(row: CauseRow) -> str:
    """Return what stands for a cause that blames no field: its error, or the kind of failure."""
    cause, error = row.cause, row.cause.error
    is_bare = (
        not error.exception and row.error == template_of(row.error) and not error.is_from_model
    )
    if row.error and not (is_bare and cause.outcome == "rejected" and not cause.circumstance):
        is_long = len(row.error) > _LONGEST_HEADLINE
        text = row.error.removesuffix(f", at {error.frame}") if is_long else row.error
        return shorten(text, _LONGEST_HEADLINE, placeholder=" \N{HORIZONTAL ELLIPSIS}")
    if cause.key.blame == "outage":
        return "unavailable" if cause.outcome == "overload" else "everything fails"
    return "failed inside the answer" if cause.outcome == "hidden failure" else "no cause found"


def _fault(row: CauseRow) -> str:
    cause = row.cause
    reason = cause.reason
    refused = "refused" if cause.outcome == "rejected" else "fails"
    if cause.is_bare_lookup:
        return "no such key"
    if row.trait:
        return trait_phrase(row.trait)
    if reason.unit:
        return _in_another_unit(row)
    if reason.kind == "null":
        return "null"
    if reason.kind == "value":
        values = listed_values(row.values, 2) or "a value"
        if reason.is_from_model or (reason.is_tensor and not reason.when):
            return f"{values} unknown to the model"
        is_open = reason.validity == "valid" or (reason.is_guess and reason.limit is UNSTATED)
        return f"{values} {refused if is_open or reason.is_tensor else 'not in enum'}"
    if reason.kind == "type":
        return _other_type(cause, row.works.types)
    if reason.kind == "shape" and (row.values or row.sizes) and reason.keyword == "shape":
        shape = quoted(reason.limit).replace("-1", "any") if reason.limit is not UNSTATED else ""
        return f"{listed_values(row.values, 2) or row.sizes}{shape and f', not {shape}'}"
    return _by_keyword(cause) or refused


def _by_keyword(cause: Cause) -> str:
    reason, keyword = cause.reason, cause.key.keyword
    if keyword == "contains" and reason.limit is not UNSTATED and reason.validity != "invalid":
        return f"lacks {quoted(reason.limit)}"
    if sent_as := cause.trial.sent_as:
        return f"missing; sent as {sent_as}"
    if cause.trial.is_wrapper:
        return "holds the fields that belong beside it"
    if keyword == "multipleOf" and reason.limit is not UNSTATED:
        return f"no multiple of {quoted(reason.limit)}"
    if keyword == "pattern" and reason.is_guess:
        return "blank"
    if bound := reason.bound:
        return _beyond_bound(bound)
    return _PHRASES_BY_KEYWORD.get(keyword, keyword and f"breaks `{keyword}`")


def _in_another_unit(row: CauseRow) -> str:
    """Return a phrase such as "5 rows, and the limit is 4"."""
    unit, limit, is_size = row.cause.reason.unit, row.cause.limit, row.cause.key.keyword == "size"
    if limit is None and unit == "bytes":
        return ("too large" if is_size else "too small") + (
            f", at {row.sizes}" if row.sizes else ""
        )
    if limit is None and unit == "values":
        return f"{row.sizes}, which its shape does not give"
    if limit is None:
        return f"too many {unit}"
    but = "and the model takes" if unit == "columns" else "and the limit is"
    return (
        f"{row.sizes}, {but} {limit:,}" if row.sizes and not is_size else f"over {limit:,} {unit}"
    )


def _other_type(cause: Cause, working: tuple[str, ...]) -> str:
    sent, limit = (
        " or ".join(values_of(each.kept for each in cause.reason_values)),
        cause.reason.limit,
    )
    wanted = limit if type(limit) is list else [limit]
    expected = " or ".join(name for name in wanted if type(name) is str)
    if sent == "array" and cause.key.site.path.is_item and expected != "string":
        return "nested one level too deep"
    expected = expected or ("" if sent in working else " or ".join(working))
    if not expected or expected == sent:
        return f"wrong type {'' if expected else sent}".strip()
    return f"{sent or 'wrong type'}, not {expected}"


def _suspect(predicate: Predicate) -> str:
    name = place_name(predicate.place)
    if predicate.is_of_size:
        return f"the size of {name}"
    return f"the absence of {name}" if predicate.test == "absent" else name


def _beyond_bound(bound: Bound) -> str:
    """Return a phrase such as "over 512 characters"."""
    is_upper, unit = bound.side is Side.UPPER, bound.measure.unit
    if not bound.has_limit:
        words = {Measure.NUMBER: ("low", "high"), Measure.LENGTH: ("short", "long")}
        return f"too {words.get(bound.measure, (f'few {unit}', f'many {unit}'))[is_upper]}"
    if unit and not is_upper and bound.limit == 1:
        return "empty"
    beyond = ("not over", "not under") if bound.is_exclusive else ("under", "over")
    return f"{beyond[is_upper]} {bound.limit:,} {unit}".rstrip()


def _allowed_by_spec(cause: Cause) -> str:
    if cause.reason.is_named:
        verb = "refuses" if cause.outcome == "rejected" else "blames"
        return f"The spec allows this, and the server's error {verb} it"
    if cause.is_placed and cause.trial.has_ended:
        return "The spec allows this; it failed for a while, and works now"
    if cause.is_placed and cause.trial.is_contradicted:
        return "The spec allows this, and it fails only at times"
    if cause.is_placed and cause.trial.has_flipped:
        return "The spec allows this; it worked until these failures began, and never since"
    if cause.is_placed and cause.reason.is_tensor:
        return "The spec allows this, and the model does not"
    if cause.is_placed:
        return "The spec allows this; it is true of all these requests, and of no accepted one"
    return "The requests fit the spec, and no logged error names a field that they have"


def _missing_evidence(cause: Cause, has_spec: bool) -> str:
    if not cause.is_placed:
        lacking = "their bodies are not known"
        if cause.refused.requests.count:
            lacking = "no one field sets them apart from the successes"
        if cause.refused.requests.count and not cause.trial.is_tested:
            lacking = "no request to this operation succeeded"
        return f"No logged error names a field of these requests, and {lacking}"
    if cause.key.keyword == "size" and not cause.reason.is_guess:
        return "The status is 413, and a spec cannot state a limit on a body's size"
    if cause.reason.validity == "invalid":
        return "The spec and the server both refuse this, and no other evidence supports it"
    lacking = (
        "the request was not logged in full" if has_spec else "there is no spec to compare with"
    )
    witness = "The server's error says so" if cause.reason.is_named else "No success has this"
    return f"{witness}; {lacking}"


def _spec_requirement(cause: Cause) -> str:
    reason = cause.reason
    if reason.kind == "value" and type(reason.limit) is list:
        return f"allows {listed_values(reason.limit)}"
    if reason.kind in ("bound", "shape") and reason.limit is not None:
        return f"sets `{reason.keyword}: {quoted(reason.limit)}`"
    return {"absence": "requires it", "extra": "allows no other properties"}.get(
        reason.kind, "refuses it"
    )
