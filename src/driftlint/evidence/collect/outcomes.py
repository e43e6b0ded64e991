"""Tells what became of a logged exchange, whose body may overrule its status."""

import re
from dataclasses import replace

from driftlint.core.exchange import Body, Exchange, NoBody, Stream
from driftlint.core.values import UNSTATED
from driftlint.error_parsers import (
    exception_of,
    is_about_capacity,
    is_status_phrase,
    message_of,
    read_server_errors,
)
from driftlint.spec import Operation
from driftlint.validate.failure import Spelling, failure_in, may_hold_non_finite, non_finite_paths
from driftlint.validate.outcome import Outcome, outcome_of
from driftlint.validate.routes import INFERENCE_WORD, without_identifiers

_ABOUT_A_MODEL = re.compile(r"\b(?:model|deployment|servable|voice)s?\b", re.IGNORECASE)
_ABOUT_REACH = re.compile("Unavailable|Timeout|Connect|Overload|Busy|Pool|HTTP|API")


def true_outcome(
    exchange: Exchange, spelling: Spelling, operation: Operation | None
) -> tuple[Outcome, Exchange]:
    """Return an exchange's outcome, and the exchange with its error for a response."""
    body, is_success = exchange.response, 200 <= (exchange.status or 0) < 300
    outcome = "accepted" if is_success and type(body) is not Stream else outcome_of(exchange)
    if outcome != "accepted":
        failed = _with_fuller_error(exchange)
        outcome = _reread(failed, outcome, is_success)
        return _not_found(failed, operation) if outcome == "not found" else outcome, failed
    if (error := failure_in(body, spelling)) is not None:
        return "hidden failure", replace(exchange, response=error)
    is_suspect = is_success and may_hold_non_finite(body)
    is_non_finite = is_suspect and non_finite_paths(body, spelling.field)
    return "non-finite" if is_non_finite else outcome, exchange


def is_from_a_client(exchange: Exchange) -> bool:
    """Whether a failed request to a route that no spec lists is the API's work, and no scanner's.

    A scanner guesses at other programs' paths, and is turned away before any handler runs.
    """
    path, has_query, _ = (exchange.target or "").partition("?")
    is_handled = exchange.status in (413, 422, 424, 500)
    if (exchange.method or "POST") not in ("POST", "PUT", "PATCH"):
        return is_handled and bool(has_query)
    is_json = type(exchange.request) in (dict, list)
    usual = without_identifiers(path.replace(":", "/"), frozenset()).split("/")
    is_like_inference = not {"", "{id}", "api"}.issuperset(usual)
    if exchange.status in (404, 405):
        is_unlogged = exchange.request is NoBody.NOT_LOGGED
        return is_like_inference and (
            is_json or (is_unlogged and bool(INFERENCE_WORD.fullmatch(usual[-1])))
        )
    return is_handled or is_json or is_like_inference or bool(exchange.grpc_status)


def _not_found(exchange: Exchange, operation: Operation | None) -> Outcome:
    """Return whether a 404 or 405 is a client's wrong route, a route out of reach, or neither."""
    if operation is None:
        return "rejected" if is_from_a_client(exchange) else "not found"
    # A handler says what it did not find. A proxy or a router says no more than the status.
    is_always_there = "{" not in operation.path and "404" not in operation.responses
    is_empty = (exchange.response_headers or {}).get("content-length") == "0"
    is_logged = is_empty or exchange.response is not NoBody.NOT_LOGGED
    is_bare = is_logged and _is_bare(exchange.response)
    is_unrouted = operation.method == "POST" and exchange.status == 404 and is_bare
    return "overload" if is_always_there and is_unrouted else "not found"


def _is_bare(response: Body) -> bool:
    return not (message := message_of(response)) or is_status_phrase(message)


def _with_fuller_error(exchange: Exchange) -> Exchange:
    """Return a failure with its logged error for a response, if that only repeats the status."""
    response, error = exchange.response, exchange.logged_error
    if error is response or error is NoBody.NOT_LOGGED or read_server_errors(response):
        return exchange
    is_fuller = _is_bare(response) or exchange.status == 500
    return replace(exchange, response=error) if is_fuller else exchange


def _reread(exchange: Exchange, outcome: Outcome, is_hidden: bool) -> Outcome:
    """Return the outcome of a failure whose status may blame the wrong side."""
    status = exchange.status
    if is_hidden:
        return "hidden failure" if outcome in ("server error", "overload") else outcome
    if status == 415 or (status == 405 and exchange.method in ("GET", "PUT")):
        return "rejected"
    if outcome != "server error" and status not in (404, 503):
        return outcome
    message = message_of(exchange.response)
    if is_about_capacity(message):
        return "overload"
    if outcome == "server error":
        return outcome
    errors = read_server_errors(exchange.response)
    blames_input = any(
        (each.steps and (each.keyword or not each.is_guess)) or each.value is not UNSTATED
        for each in errors
    )
    if status == 404:
        return "rejected" if blames_input or _ABOUT_A_MODEL.search(message) else outcome
    is_unknown = _ABOUT_A_MODEL.search(message) and re.search("not (found|exist)|unknown", message)
    raised = exception_of(exchange.response, message)
    is_crash = raised and not _ABOUT_REACH.search(raised)
    return "server error" if blames_input or is_unknown or is_crash else outcome
