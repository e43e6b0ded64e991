"""Turns a logged request into one that is safe to send again."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from urllib.parse import quote, unquote, unquote_plus

from driftlint.core.exchange import Body, Cut, Exchange, NoBody, Stream, Text
from driftlint.core.places import Steps
from driftlint.core.values import MASKED, Json
from driftlint.live.replay.calls import as_live
from driftlint.live.request import ABSENT, put
from driftlint.live.rpc import is_rpc, takes_a_stream
from driftlint.live.safety.guard import GuardedServer
from driftlint.live.safety.methods import route_of
from driftlint.live.safety.operations import (
    Selection,
    is_predicting,
    names_of,
    unsafe_logged_reason,
    unsafe_path_reason,
    unsafe_reason,
)
from driftlint.live.safety.switches import is_harmful
from driftlint.live.transport.credentials import (
    NEGOTIATION,
    carries_credential,
    is_credential,
    without_credentials,
)
from driftlint.live.transport.encoding import JSON, as_bytes
from driftlint.live.transport.interface import HttpRequest
from driftlint.live.transport.secrets import MASK
from driftlint.spec import Contract
from driftlint.validate.explain import explain
from driftlint.validate.masked import holds_masked
from driftlint.validate.media import FORM, bare, nearest_field
from driftlint.validate.routes import Route, Router, without_identifiers

_MASKED = re.compile(r"(?i)\W*(redacted|filtered)\W*|\*+")
_LEAVES_THE_PATH = re.compile(r"(^|[/\\])\.\.?([/\\;]|$)|^//")


class NotSent(Exception):
    """A record cannot be replayed.

    The message completes a count, as in "3 records whose body was cut".
    """


class SkippedOperation(Exception):
    """An operation must not be called, with its name and the reason as arguments."""


@dataclass(frozen=True)
class Resend:
    """A logged request without its credentials, ready to be sent again."""

    operation: str
    path: str  # as logged
    spec_path: str  # without a prefix that the spec's `servers` accounts for
    query: str
    http_request: HttpRequest  # with the logged target
    body: Body
    predicts: bool  # unlike a health check or a listing

    def request_for(self, base_path: str) -> HttpRequest:
        """Return the request for a server with this base path.

        The logged path may have that base path already, or another.
        """
        path = self.spec_path if base_path else self.path
        if base_path and self.path.startswith(f"{base_path}/") and self.spec_path == self.path:
            path = self.path.removeprefix(base_path)
        return self.http_request._replace(target=path + f"?{self.query}" * bool(self.query))


class Resender:
    """Decides which logged requests may be sent again, and rebuilds them.

    `assumed` is the operation, as "METHOD /path", for records that do not name one.
    """

    def __init__(
        self,
        contract: Contract | None,
        selection: Selection,
        assumed: str | None,
        server: GuardedServer,
    ) -> None:
        self.contract, self.selection = contract, selection
        self._router = Router(contract) if contract else None
        self._server, self._guard = server, server.guard
        self._assumed = (assumed or "").partition(" ")[::2]
        self._dangers: dict[str, str | None] = {}

    def readable(self, logged: Exchange) -> Exchange:
        """Return a record as it is or, if it is of a gRPC call, with its messages as live ones."""
        methods = self._server.grpc.methods if self._server.grpc else {}
        if not (self.contract and (method := methods.get(logged.target or self._assumed[1]))):
            return logged
        return as_live(logged, self.contract.operations[f"POST {method.path}"], method)

    def prepare(self, logged: Exchange) -> Resend:
        """Return a record's request ready to send, or raise NotSent or SkippedOperation."""
        method = logged.method or self._assumed[0] or "POST"
        path, _, query = (logged.target or self._assumed[1]).partition("?")
        if not path.startswith("/") or not method.isalpha() or "{" in path:
            raise NotSent("without a method and a path (see --operation)")
        if _LEAVES_THE_PATH.search(unquote(path)):
            raise NotSent("whose path leads elsewhere")
        if MASKED in unquote(path):
            raise NotSent("whose path was masked")
        path = quote(path, safe="/%:@,=;+!$&'()*", errors="replace")
        route = self._router.match(method, path) if self._router else None
        name = route.operation.name if route else f"{method} {without_identifiers(path)}"
        names = names_of(route.operation) if route else [name, f"{method} {path}"]
        danger = self._danger(method, unquote(path), route, logged)
        if danger is None and is_harmful(logged.request, route.operation if route else None):
            danger = "some of its requests seem to manage the server"
        if reason := self.selection.skip_reason(names, danger):
            raise SkippedOperation(name, reason)
        self._require_transport(logged, route)
        parameters, contract = route.operation.parameters if route else (), self.contract
        secret = {e.name for e in parameters if contract and carries_credential(e, contract)}
        declared = {
            e.name.lower() for e in parameters if e.part == "header" and e.name not in secret
        }
        headers = _headers(logged, declared)
        required = declared & {e.name.lower() for e in parameters if e.is_required}
        if holds_masked([(logged.request_headers or {}).get(name) for name in required]):
            raise NotSent("in which a required header was masked")
        body, content = _body(method, logged.request, route, headers)
        query = _without_pairs(query, lambda key: key in secret or is_credential(key, contract))
        http_request = HttpRequest(
            method, path + f"?{query}" * bool(query), tuple(headers.items()), content
        )
        if not self._server.carries(http_request):
            raise NotSent("whose body is not the method's message")
        verb, meant = route_of(route.operation) if route and self._server.grpc else (method, path)
        predicts = verb != "GET" or is_predicting(meant)
        spec_path = _spec_path(route) if route else path
        resend = Resend(name, path, spec_path, query, http_request, body, predicts)
        return self._without_callbacks(resend)

    def _require_transport(self, logged: Exchange, route: Route | None) -> None:
        """Raise NotSent unless the server's transport is the record's."""
        is_call = is_rpc(route.operation) if route else bool(logged.grpc_status)
        if is_call and not self._server.grpc:
            raise NotSent("of gRPC calls (write --url with grpc://)")
        if self._server.grpc and not (route and is_call):
            raise NotSent("of no gRPC method that the contract has")
        if route and takes_a_stream(route.operation):
            raise NotSent("of methods that take a stream")

    def _without_callbacks(self, resend: Resend) -> Resend:
        """Return a request without its callbacks, or raise NotSent if it has another hazard.

        To change anything else would change the answer, which is what a replay compares.
        """
        name, operation, request = self._guard.read(resend.http_request)
        for hazard in reversed(list(self._guard.hazards(operation, request, name))):
            field = hazard.field
            is_required = field and field.parent and field.site.path.name in field.parent.required
            if is_required or not (hazard.is_callback or hazard.steps[0] == "header"):
                raise NotSent(f"with {hazard}")
            resend = _without(resend, hazard.steps)
        _, _, rest = self._guard.read(resend.http_request)
        for hazard in self._guard.hazards(operation, rest, name):
            raise NotSent(f"with {hazard}")
        return resend

    def _danger(self, method: str, path: str, route: Route | None, logged: Exchange) -> str | None:
        if route and self.contract:
            name = route.operation.name
            if name not in self._dangers:
                self._dangers[name] = unsafe_reason(route.operation, self.contract)
            return self._dangers[name] or unsafe_path_reason(method, _spec_path(route))
        if self.contract:
            return "it is not in the spec"
        return unsafe_logged_reason(method, path, logged)


def _without(resend: Resend, steps: Steps) -> Resend:
    """Return a request without a header, a query parameter or a member of its body."""
    request, query, body = resend.http_request, resend.query, resend.body
    if steps[0] == "header":
        request = request._replace(headers=tuple(e for e in request.headers if e[0] != steps[1]))
    elif steps[0] == "query":
        query = _without_pairs(query, lambda key: key == steps[1])
        request = request._replace(target=resend.path + f"?{query}" * bool(query))
    elif type(body) in (dict, list):
        body = put(body, steps[1:], ABSENT)
        request = request._replace(body=as_bytes(body))
    elif type(body) is Text and bare(dict(request.headers).get("content-type")) == FORM:
        body = Text(_without_pairs(body.text, lambda key: key in steps[1:2]))
        request = request._replace(body=body.text.encode())
    return replace(resend, http_request=request, query=query, body=body)


def _spec_path(route: Route) -> str:
    path = re.split(r"[?#]", route.operation.path)[0]
    for name, value in route.values.items():
        path = path.replace(f"{{{name}}}", value)
    return quote(path, safe="/%:@,=;+!$&'()*")


def _headers(logged: Exchange, declared: set[str]) -> dict[str, str]:
    """Return the logged headers that are on an allow-list, as any other may be a credential."""
    return {
        name: value
        for name, value in (logged.request_headers or {}).items()
        if (name in NEGOTIATION or (name in declared and value != MASK))
        and MASKED not in value
        and re.fullmatch(r"[!-~][ -~]*", value)
    }


def _body(
    method: str, body: Body, route: Route | None, headers: dict[str, str]
) -> tuple[Body, bytes | None]:
    takes_one = bool(route.operation.request_media) if route else method not in ("GET", "HEAD")
    if type(body) is Cut:
        raise NotSent("whose body was cut")
    if body is NoBody.NOT_LOGGED and takes_one:
        raise NotSent("whose body was not logged")
    if type(body) is NoBody:
        return NoBody.NOT_SENT, None
    if type(body) is Stream or "multipart" in headers.get("content-type", ""):
        raise NotSent("whose body was not logged byte for byte")
    if type(body) is Text:
        is_form = bare(headers.get("content-type")) == FORM
        text = _without_pairs(body.text, is_credential) if is_form else body.text
        if MASKED in unquote_plus(text):
            raise NotSent("whose body was masked")
        return Text(text), text.encode(errors="replace")
    headers.setdefault("content-type", JSON)
    sent = without_credentials(body)
    if holds_masked(body) and (holds_masked(sent) or _needs_all_of(body, sent, route)):
        raise NotSent("whose body was masked")
    return sent, as_bytes(sent)


def _needs_all_of(body: Json, rest: Json, route: Route | None) -> bool:
    """Whether the spec requires a member that was taken out of a body."""
    field = nearest_field(route.operation.request_media, JSON, body) if route else None
    return field is not None and len(explain(field, rest)) > len(explain(field, body))


def _without_pairs(query: str, is_dropped: Callable[[str], bool]) -> str:
    pairs = [(pair, *map(unquote_plus, pair.partition("=")[::2])) for pair in query.split("&")]
    kept = [(pair, value) for pair, name, value in pairs if pair and not is_dropped(name)]
    if any(_MASKED.fullmatch(value) or MASKED in value for _, value in kept):
        raise NotSent("whose query was masked")
    return quote("&".join(pair for pair, _ in kept), safe="%&=+/:@,;[]!$'()*", errors="replace")
