"""What to do about a cause. A change is advised only if no accepted request speaks against it."""

import json

from driftlint.core.bounds import Bound, Side
from driftlint.core.claim import Direction, Mismatch, Sample
from driftlint.core.condition import when_phrase
from driftlint.core.conditional_schema import conditional_schema
from driftlint.core.values import UNSTATED
from driftlint.core.wording import counted, duration, listed, listed_values, quoted
from driftlint.evidence.attribution.trait import Trait
from driftlint.evidence.conclude.causes import Cause
from driftlint.evidence.conclude.circumstances import (
    AfterIdle,
    Aftermath,
    Crowding,
    DeadRoute,
    OwnClients,
    Repeats,
    SameSucceeds,
    Trigger,
)
from driftlint.incident.summary import CauseRow, Incident
from driftlint.report.sections.circumstance import place_name, trait_phrase

_FAR_SLOWER = 10  # times the slowest successes
_LOG_BODIES = "log the bodies with `driftlint.middleware`"


def next_step(incident: Incident, row: CauseRow) -> str:
    """Return what to do about a cause."""
    cause, trial = row.cause, row.cause.trial
    if trial.has_ended and cause.is_placed:
        is_stale = cause.reason.validity == "invalid" and row.spec_location
        rest = f"; {_widening(row)} the spec, which still refuses it" if is_stale else ""
        return f"leave the server as it is, since such requests succeed now{rest}"
    if step := _about_the_server(incident, row):
        return step
    if trial.is_contradicted and not cause.key.keyword and row.error:
        return f"do as the error says; the request at {cause.refused.seen.at} shows it"
    if not cause.is_placed:
        return _without_a_field(incident, row)
    if trial.is_contradicted and trial.alike and cause.blamed.basis != "model admits":
        pair = (
            f"compare the failure at {cause.refused.seen.at} with the success at {trial.alike.at}"
        )
        if not trial.alike.example:
            pair = f"compare the failure at {cause.refused.seen.at} with a success"
        if cause.blamed.basis == "accepted elsewhere":
            return f"{pair}; if a replica is behind, update it, then {_widening(row)} the spec"
        return f"{pair}, as nothing in the log tells them apart"
    if row.trait:
        return _about_a_trait(row, row.trait)
    return _about_the_request(row) or _about_the_contract(incident, row)


def clients_of(cause: Cause) -> str:
    """Return the clients' names if they are few and not private, or else their count."""
    if named := cause.refused.named_clients:
        return listed(named)
    count = len(cause.refused.clients)
    return f"the {counted(count, 'client')}" if count > 1 else "the client"


def _about_the_server(incident: Incident, row: CauseRow) -> str | None:
    """Return the advice for a replica, a model or the server's own setup, if one is at fault."""
    cause, at = row.cause, row.cause.refused.seen.at
    if where := when_phrase(tuple(each for each in row.when if each.part == "log")):
        replica = f"the replica where {where}"
        if cause.last_success is not None:
            return f"restart {replica}, and read its log at {at}"
        if not cause.is_placed:
            return f"take {replica} out of service, and bring it into line with the others"
        if cause.blamed.basis == "one replica":
            other = ", or have clients change" if cause.outcome == "rejected" else ""
            return f"see what was deployed to {replica}; roll it back{other}"
        is_stale = cause.reason.validity == "invalid" and row.spec_location
        rest = f", then {_widening(row)} the spec" if is_stale else ""
        return f"bring {replica} into line with the others{rest}"
    if cause.blamed.basis == "suspect" and (command := incident.confirm_with.get("fuzz")):
        return f"confirm it with `{command}`; as there may be other causes too, {_LOG_BODIES}"
    if cause.blamed.basis == "own answer":
        return "fix the handler, or the response model that refuses its answer"
    if cause.error.options and cause.key.blame != "client" and not cause.trial.has_ended:
        return f"change how the server is started, as its error says: {listed(cause.error.options)}"
    if cause.is_bare_lookup and cause.error.frame:
        return f"read the code at {cause.error.frame}, to see which of the two it is"
    if cause.may_be_own_key:
        key = f"`{cause.key.site.path.name}`"
        return f"see in the traceback whether {key} is looked for in the request, or in the setup"
    if cause.is_of_one_model and not cause.trial.is_contradicted:
        what = listed_values(row.values, 3) or f"that {place_name(cause.key.site[1:])}"
        instead = f"; until then, use {_alternatives(row)}" if row.works.sample else ""
        return f"repair or roll back {what} on the server, if it is meant to be served{instead}"
    return None


def _about_a_timeout(incident: Incident, cause: Cause, timeout_ms: float) -> str:
    timings, timeout = incident.timings.get(cause.key.site.operation), duration(timeout_ms)
    if timings and _FAR_SLOWER * (usual := timings.total.quantile(0.99)) < timeout_ms:
        step = "restart the server, and " if cause.last_success is not None else ""
        return (
            f"{step}find what they hang on: nearly all successes take {duration(usual)} or less, "
            f"so a timeout longer than {timeout} is unlikely to help"
        )
    return f"raise the timeout of {timeout} that ends them all, or make them quicker"


def _about_an_outage(cause: Cause) -> str:
    if cause.blamed.basis == "everything fails":
        return "see what was deployed, or which dependency failed, when this began"
    if cause.statuses == {404}:
        return "see that the proxy forwards this path, and that the deployed version serves it"
    if cause.last_success is not None:
        return "see whether the server is still running, and what happened to it when this began"
    return "check the service's capacity and health, and the proxy's timeouts"


def _about_a_trait(row: CauseRow, trait: Trait) -> str:
    cause, clients = row.cause, clients_of(row.cause)
    if trait.kind == "host":
        host = f"the host of the URL at {cause.refused.seen.at}"
        return f"let the server fetch from {host}, or have {clients} use another"
    first = "do as the error says, or " if cause.outcome == "rejected" and row.error else ""
    return f"have {clients} {first}{_for_the_client(row)}; or have the server take it"


def _without_a_field(incident: Incident, row: CauseRow) -> str:
    cause = row.cause
    if step := _by_circumstance(incident, row):
        return step
    if cause.trial.has_ended:
        at, frame = cause.refused.seen.at, cause.error.frame
        where = f"the code at {frame}, and the log at" if frame else "the server's own log for"
        return f"it is over; to learn why, read {where} {at}"
    if row.suspects and cause.key.blame != "outage":
        return f"send the request at {cause.refused.seen.at} again, changing one suspect at a time"
    if timeout := cause.timeout_ms:
        return _about_a_timeout(incident, cause, timeout)
    if cause.statuses == {405}:
        return f"have {clients_of(cause)} use the method that this path takes"
    if cause.key.blame == "outage":
        return _about_an_outage(cause)
    if not (cause.refused.requests.count or str(cause.error)):
        step = f"triage the application's own log, or {_LOG_BODIES}"
        command = incident.confirm_with.get("fuzz")
        return f"{step}; `{command}` may find it without" if command else step
    if not row.spec_location and cause.outcome == "rejected" and not str(cause.error):
        return "run again with --spec, to see whether the spec or the client is wrong"
    command = incident.confirm_with.get("replay") if cause.refused.requests.count else None
    again = f"; `{command}` shows whether it still fails" if command else ""
    if cause.outcome == "non-finite":
        return f"discard these answers, and try the model in float32{again}"
    return _what_to_read(incident, cause) + again


def _what_to_read(incident: Incident, cause: Cause) -> str:
    at, frame = cause.refused.seen.at, cause.error.frame
    step = f"read the exchange at {at}, and the server's own log for it"
    step = f"read the code at {frame}, and the log at {at}" if frame else step
    is_of_some_field = cause.error.is_from_model and not cause.key.site.path
    command = None if cause.refused.requests.count else incident.confirm_with.get("fuzz")
    return f"{step}; `{command}` may find the field" if is_of_some_field and command else step


def _by_circumstance(incident: Incident, row: CauseRow) -> str | None:
    """Return the advice that follows from what sets some failures apart, if anything does."""
    cause, clients, at = row.cause, clients_of(row.cause), row.cause.refused.seen.at
    match cause.circumstance:
        case Trigger(_, first, _):
            restart = "restart the server; then " if cause.last_success is not None else ""
            return f"{restart}have the server refuse a request like {first} early"
        case Aftermath(first, _):
            return (
                f"start with the failure at {first}; such ones may crash a worker, or open a "
                "circuit breaker"
            )
        case DeadRoute(working, has_like_bodies) if working and cause.statuses != {405}:
            is_astray = cause.statuses == {404} or (incident.has_spec and row.is_outside_spec)
            if is_astray or (has_like_bodies and cause.outcome == "rejected"):
                return f"have {clients} call {working}, or have the server serve this route"
            what = (
                f"the code at {cause.error.frame}"
                if cause.error.frame
                else "what serves this route"
            )
            return f"fix {what} on the server, unless the error is true of the request at {at}"
        case OwnClients():
            return (
                f"compare how {clients} builds or encodes the request at {at} with another client"
            )
        case Repeats(place, _):
            what = f"a new {place_name(place)} each time" if place else "each request once"
            return f"have the server handle a repeat; until then, have {clients} send {what}"
        case SameSucceeds() if not cause.trial.has_ended:
            return f"have {clients} retry, and read the server's own log for {at}"
        case AfterIdle():
            return "keep the server and its connections warm, or have it wait until they are ready"
        case Crowding() if cause.key.blame == "outage":
            return (
                f"add capacity or a longer queue for the bursts, or have {clients} spread them out"
            )
        case Crowding():
            return "fix how the server batches concurrent requests; until then, serve one at a time"
    return None


def _for_the_client(row: CauseRow) -> str:
    """Return what a client can do to avoid a fault, as a phrase after "have the client"."""
    cause, reason, trial = row.cause, row.cause.reason, row.cause.trial
    field, usual = place_name(cause.key.site[1:]), _alternatives(row)
    is_unused = reason.kind == "other" and trial.is_tested and not reason.keyword
    step = "avoid this"
    if row.trait:
        step = f"stop sending {trait_phrase(row.trait)} in {field}"
    elif reason.kind == "extra" or (is_unused and not reason.unit and cause.key.site.path.names):
        step = f"leave out {field}"
    elif reason.kind == "absence":
        step = f"send {field}"
    elif reason.kind == "shape" and cause.limit is not None:
        step = f"send {cause.limit:,} items in {field}"
    elif reason.keyword == "pattern" and reason.is_guess:
        step = f"send no blank {field}"
    elif reason.keyword == "multipleOf" and reason.limit is not UNSTATED:
        step = f"send a multiple of {quoted(reason.limit)} as {field}"
    elif bound := reason.bound:
        step = _within(bound, field, row.works.sample) or step
    elif usual:
        step = f"send {field} as {usual}"
    elif reason.kind == "value" and row.values:
        step = f"stop sending {listed_values(row.values, 3)}"
        step += f" as {field}" if cause.key.site.path else ""
    is_found = row.when and (trial.when or reason.is_guess)
    return f"{step} when {when_phrase(row.when)}" if is_found else step


def _within(bound: Bound, field: str, working: Sample | None) -> str | None:
    """Return the step that keeps to a stated bound, or else to the furthest that has worked."""
    is_upper, unit = bound.side is Side.UPPER, bound.measure.unit
    if bound.has_limit and unit and not is_upper and bound.limit == 1:
        return f"send no empty {field}"
    if bound.has_limit:
        words = ("over", "under") if bound.is_exclusive else ("to at least", "to at most")
        return f"keep {field} {words[is_upper]} {bound.limit:,} {unit}".rstrip()
    if not (working and working.extremes):
        return None
    furthest = f"{working.extremes[-is_upper]:,} {unit}".rstrip()
    return f"keep {field} to at {'most' if is_upper else 'least'} {furthest}, which works"


def _alternatives(row: CauseRow) -> str:
    """Return the values or types that work in place of a fault, joined by "or"."""
    values = row.works.sample.values[:3] if row.works.sample else ()
    return " or ".join((*map(quoted, values), *row.works.types))


def _about_the_request(row: CauseRow) -> str | None:
    """Return the advice for a fault that no keyword of the spec states, if the cause is one."""
    cause, reason, trial = row.cause, row.cause.reason, row.cause.trial
    clients, field, limit = clients_of(cause), f"`{cause.key.site.field}`", cause.limit
    if cause.blamed.basis == "wrong content type":
        return f"have {clients} send `Content-Type: application/json`"
    if reason.unit == "bytes" and cause.key.keyword != "size":
        return f"see why the bodies from {clients} are so small; every accepted one is larger"
    if cause.key.keyword == "size":
        return (
            "raise the limit of the server or its proxy (nginx: client_max_body_size), or send less"
        )
    sent_as = [c for c in row.when if c.part == "header" and c.path == ("content-type",)]
    if sent_as or (cause.key.site.part, cause.key.site.field) == ("header", "content-type"):
        working = f" ({row.works.sample})" if row.works.sample and not sent_as else ""
        step = f"have {clients} send the Content-Type that works{working}"
        return f"{step}, or have the server read this one"
    if reason.unit == "tokens":
        what = (
            f"ask for fewer tokens in {field}" if reason.is_conditional else f"send less in {field}"
        )
        return f"have {clients} {what}; the prompt and the answer share {limit:,} tokens"
    if reason.unit == "rows":
        return f"have {clients} send at most {limit:,} rows at once, or raise `max_batch_size`"
    if reason.unit == "columns":
        return f"have {clients} send rows of {limit:,} values, or serve the model that they expect"
    if reason.is_tensor and cause.blamed.blame == "client":
        return f"have {clients} {_for_the_tensor(row)}"
    if renaming := _about_a_key(row):
        return renaming
    if cause.blamed.blame == "client" and trial.when:
        return f"fix {clients}; the spec is right when {when_phrase(row.when)}"
    return None


def _about_a_key(row: CauseRow) -> str | None:
    """Return the advice for a field that is sent under another key or at another level."""
    cause, reason, trial = row.cause, row.cause.reason, row.cause.trial
    clients, field = clients_of(cause), f"`{cause.key.site.field}`"
    if trial.sent_as:
        step = f"have {clients} send `{trial.sent_as}` as `{cause.key.site.path.name}`"
        is_stale = reason.validity == "valid"
        return f"{step}, and require that at {row.spec_location}" if is_stale else step
    if reason.keyword == "contains" and reason.is_guess and reason.limit is not UNSTATED:
        return f"have {clients} put {quoted(reason.limit)} in {field}, as the successes do"
    if trial.is_wrapper:
        return f"have {clients} send what is in {field} one level up, as the successes do"
    if trial.meant:
        return f"have {clients} spell it `{trial.meant}`"
    return None


def _about_the_contract(incident: Incident, row: CauseRow) -> str:
    cause, place = row.cause, row.spec_location
    blamed, reason = cause.blamed, cause.reason
    meanwhile = f"have {clients_of(cause)} {_for_the_client(row)}"
    if blamed.blame == "client":
        return f"fix {clients_of(cause)}{'; leave the spec alone' if place else ''}"
    if blamed.basis == "model admits":
        return f"{_widening(row)} the server's validator{' and the spec' if place else ''}"
    if blamed.basis == "model refuses" and reason.kind == "value":
        return f"{_narrowing(row)} at {place}, or retrain the model with it"
    if blamed.basis == "accepted elsewhere":
        return "find what was deployed at that moment; roll it back, or have clients change"
    if reason.validity == "valid":
        remedy = "accept" if cause.outcome == "rejected" else "handle"
        if row.is_in_model:
            return f"have the server {remedy} it, as the model does"
        is_conditional = cause.trial.when or (reason.when and (reason.is_guess or reason.is_tensor))
        edit = _conditional(row) if is_conditional else f"{_narrowing(row)} at {place}"
        if cause.outcome != "rejected":
            return f"have the server handle it; until then, {meanwhile}, and {edit}"
        return f"{meanwhile}; then {edit}, or have the server accept it"
    if cause.outcome != "rejected" and not reason.is_from_model:
        meanwhile = f"have the server handle or refuse it; until then, {meanwhile}"
    if reason.validity == "unknown" and (row.when or (incident.has_spec and not place)):
        return meanwhile
    if not place:
        return f"{meanwhile}; run with --spec to see if the spec is wrong"
    if reason.kind == "value" and not incident.has_model:
        return "run again with --model, to see whether the model knows the value"
    return _what_to_read(incident, cause)


def _for_the_tensor(row: CauseRow) -> str:
    reason = row.cause.reason
    name = quoted(row.when[0].values[0]) if row.when else "it"
    if reason.keyword == "contains":
        return f"send the tensor {quoted(reason.limit)} too"
    if reason.keyword == "shape":
        axes = ", ".join("any" if size < 0 else str(size) for size in reason.limit)
        return f"send {name} with the axes [{axes}]"
    if reason.keyword == "type":
        return f"send the data of {name} as numbers"
    if reason.unit:
        return f"send as many values for {name} as its shape says"
    wanted = listed_values(reason.limit) if type(reason.limit) is list else ""
    if row.when:
        return f"send {name} as {wanted}"
    return f"use the model's own names{f': {wanted}' if wanted else ''}"


def _widening(row: CauseRow) -> str:
    cause = row.cause
    field = f"`{cause.key.site.field}`"
    return {
        "value": f"add {Sample(row.values)} to",
        "absence": f"make {field} optional in",
        "null": f"allow null for {field} in",
        "extra": f"add {field} to",
    }.get(cause.reason.kind, f"relax the `{cause.key.keyword}` of {field} in")


def _narrowing(row: CauseRow) -> str:
    cause, reason = row.cause, row.cause.reason
    keyword, field = cause.key.keyword, f"`{cause.key.site.field}`"
    if reason.kind == "absence":
        return f"require {field}"
    if reason.kind == "value" and reason.clause and reason.clause.steps[-1:] == ("enum",):
        return f"remove {Sample(row.values)}"
    if reason.kind == "value" and reason.limit is UNSTATED:
        return f"list the values that {field} takes"
    if reason.kind == "shape" and cause.limit is not None:
        return f"state that {field} has {cause.limit:,} items"
    if reason.kind == "extra":
        return f"rule out {field}"
    if keyword in ("type", "contains") or reason.limit is UNSTATED:
        return f"state what the server takes for {field}"
    if not cause.key.site.field and keyword == "enum":
        return "state the server's rule"
    return f"set `{keyword}: {json.dumps(reason.limit, ensure_ascii=False)}`"


def _conditional(row: CauseRow) -> str:
    """Return the advice to state a conditional refusal, with its schema if one can state it."""
    cause, reason = row.cause, row.cause.reason
    is_of_presence = reason.kind == "extra" or (reason.kind == "other" and not reason.keyword)
    kind = "other" if is_of_presence else reason.kind
    found = None
    if kind in ("value", "null", "bound", "absence") or is_of_presence:
        mismatch = Mismatch.of(kind, Direction.REFUSES)
        found = conditional_schema(
            cause.key.site,
            mismatch,
            reason.keyword,
            reason.limit,
            row.values,
            row.when,
            row.version,
        )
    if not found or row.when != cause.when:
        return f"describe this rule for when {when_phrase(row.when)}"
    keywords = json.dumps(found.keywords, ensure_ascii=False)
    return f"add `{keywords}` to {f'`{found.holder}`' if found.holder else 'the body'} in the spec"
