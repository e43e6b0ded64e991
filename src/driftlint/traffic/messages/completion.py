"""Adds what its messages say to a request."""

from driftlint.core.exchange import Exchange, NoBody
from driftlint.traffic.messages.held import HeldMessage, HeldRequest
from driftlint.traffic.records.bodies import decode_body
from driftlint.traffic.records.quotes import is_about
from driftlint.traffic.records.record import LogEntry, LogRecord, failed_answer, time_of

ID_FIELDS = ("request_id", "hostname", "pid")


def completed(request: HeldRequest) -> LogEntry:
    """Return a request's entry with what its messages say, and no body that may be another's."""
    facts, given = request.facts, request.given
    if request.has_borrowed_id and not _keeps_its_id(request):
        for key in (*ID_FIELDS, "writer"):
            facts.pop(key, None)
    added: LogRecord = {}
    for role in ("request", "response", "error", "printed"):
        placed = given.get(role)
        if not (placed and placed.note) or _is_joined(placed, request):
            continue
        is_about_failure = role != "request" and facts["status"] >= 400
        if placed.is_doubtful and not is_about_failure:
            continue
        if placed.is_doubtful and not _quotes_its_body(placed.note.fields, added | facts):
            added["request_body"] = None
            added |= {"has_doubtful_error": True} if placed.has_unlike_rival else {}
        added |= placed.note.fields
    # Not an error's time: were only the failures timed, they would seem to be all the traffic.
    arrival = given.get("request")
    if arrival and arrival.note and 200 in arrival.note.statuses and not time_of(facts):
        added |= arrival.times
    is_replaced = any(each.is_doubtful for role, each in given.items() if role != "request")
    if isinstance(request.entry, Exchange):
        _add_to_exchange(request.entry, added, is_replaced=is_replaced)
        return request.entry
    if is_replaced and "request_body" in added:
        facts.pop("body", None)
        facts.pop("request_body", None)
    facts |= {key: value for key, value in added.items() if key not in facts and value is not None}
    return request.entry


def _quotes_its_body(message: LogRecord, request: LogRecord) -> bool:
    body = request.get("request_body", request.get("body"))
    return body is not None and is_about(
        decode_body(message.get("error"), None), decode_body(body, None)
    )


def _is_joined(placed: HeldMessage, request: HeldRequest) -> bool:
    """Whether a message's own record will be joined to a request by its id."""
    record = placed.message.record
    return "is_usable" in record and record.get("request_id", "") == request.tag


def _keeps_its_id(request: HeldRequest) -> bool:
    """Whether no other request was open, or the error or answer with that id fits this one."""
    joined = (each for each in request.given.values() if _is_joined(each, request))
    return any(not (each.is_counted and each.is_doubtful) for each in joined)


def _add_to_exchange(exchange: Exchange, added: LogRecord, *, is_replaced: bool) -> None:
    if "request_body" in added and (is_replaced or exchange.request is NoBody.NOT_LOGGED):
        exchange.request = decode_body(added["request_body"], None)
    exchange.logged_error = decode_body(added.get("error"), None)
    if "failed_prediction" in added:
        exchange.response, exchange.logged_error = failed_answer(added)
    elif exchange.response is NoBody.NOT_LOGGED:
        has_response = "response_body" in added
        response = decode_body(added.get("response_body"), None)
        exchange.response = response if has_response else exchange.logged_error
    exchange.has_doubtful_error = "has_doubtful_error" in added
    exchange.printed_response = added.get("printed_response")
    exchange.time = exchange.time or time_of(added)
