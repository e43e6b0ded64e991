"""Judges exchanges one by one, and counts what they show in a `Tally`."""

from collections.abc import Iterable
from dataclasses import dataclass

import msgspec

from driftlint.core.complaint import UNSTATED
from driftlint.core.exchange import Cut, Exchange, NoBody, Text
from driftlint.core.places import Site
from driftlint.core.privacy import client_label, may_keep
from driftlint.core.values import JSON_TYPES, Json, json_type, value_key
from driftlint.dialects import read_complaints
from driftlint.evidence.attribute import attribute
from driftlint.evidence.counters import Seen
from driftlint.evidence.profile import Profile
from driftlint.evidence.storms import chain_key, digest, note_attempt
from driftlint.evidence.tally import HIDDEN, Kept, Signature, Tally
from driftlint.evidence.timings import SLOW_SHARE
from driftlint.judge.breach import Breach, Fault, Kind
from driftlint.judge.limits import measure
from driftlint.judge.operation import Judgement, judge_request, judge_response
from driftlint.judge.outcome import Outcome, outcome_of
from driftlint.judge.routes import Route, Router, generalised
from driftlint.spec import Contract, Operation

# Without a spec, operations are named by their paths, of which scanners send any number.
_NO_OPERATION = "unknown operation"
_NAMED_BY_VALUE = ("value", "extra", "unlisted")


@dataclass(frozen=True)
class Scope:
    """Which records count, and what may be remembered of them."""

    since: float | None = None
    until: float | None = None
    operation: str | None = None  # for records that have no method or path
    known_values: frozenset[str] = frozenset()  # a model lists them, so they are not private
    keeps_timeline: bool = False


def gather(exchanges: Iterable[Exchange], contract: Contract | None, scope: Scope) -> Tally:
    gatherer = Gatherer(contract, scope)
    for exchange in exchanges:
        gatherer.add(exchange)
    return gatherer.finish()


class Gatherer:
    def __init__(self, contract: Contract | None, scope: Scope) -> None:
        self._tally = Tally()
        self._scope = scope
        self._is_windowed = scope.since is not None or scope.until is not None
        self._router = Router(contract) if contract else None
        self._assumed = _assumed_route(contract, scope.operation) if contract else None

    def add(self, exchange: Exchange) -> None:
        if self._is_windowed and not self._is_in_window(exchange.time):
            return
        self._tally.records += 1
        try:
            self._judge(exchange)
        except RecursionError:
            self._tally.gaps["body nested too deeply"] += 1

    def finish(self) -> Tally:
        self._tally.accepted.flush()
        self._tally.unexplained.flush()
        return self._tally

    def _is_in_window(self, time: float | None) -> bool:
        since, until = self._scope.since, self._scope.until
        if time is None:
            self._tally.gaps["record without a time"] += 1
            return False
        return (since is None or time >= since) and (until is None or time <= until)

    def _judge(self, exchange: Exchange) -> None:
        tally, outcome = self._tally, outcome_of(exchange)
        path, has_query, _ = (exchange.target or "").partition("?")
        tally.with_query += bool(has_query)
        route = None
        if not self._router:
            name = self._name_without_spec(exchange, path, outcome)
        elif route := self._route(exchange, path, outcome):
            name = route.operation.name
            self._note_status(route.operation, exchange)
        else:
            return
        if self._scope.keeps_timeline:
            tally.span.add(exchange.file, exchange.line, exchange.time)
            if exchange.time is not None:
                tally.timeline.add(exchange.time)
        if outcome == "accepted":
            self._accepted(name, route, exchange)
        elif outcome in ("rejected", "not found") and self._refused(name, route, exchange, outcome):
            outcome = "rejected"
        tally.outcomes[name, outcome] += 1

    def _name_without_spec(self, exchange: Exchange, path: str, outcome: Outcome) -> str:
        if not path or outcome not in ("accepted", "rejected"):
            return self._scope.operation or _NO_OPERATION
        return _stray_name(exchange, path)

    def _route(self, exchange: Exchange, path: str, outcome: Outcome) -> Route | None:
        assert self._router
        if not path:
            self._tally.unrouted += self._assumed is None
            return self._assumed
        if route := self._router.match(exchange.method or "POST", path):
            return route
        name = _stray_name(exchange, path)
        self._tally.unmatched[name].add(exchange.file, exchange.line, exchange.time)
        if outcome == "accepted" or exchange.status == 422:
            self._tally.served_strays[name].add(exchange.file, exchange.line, exchange.time)
        return None

    def _note_status(self, operation: Operation, exchange: Exchange) -> None:
        status = exchange.status
        if status and 100 <= status < 600 and not operation.response_key(status):
            seen = self._tally.unlisted_statuses[operation.name, status]
            seen.add(exchange.file, exchange.line, exchange.time)

    def _accepted(self, name: str, route: Route | None, exchange: Exchange) -> None:
        self._note_timings(name, exchange)
        if route is None:
            return
        request = judge_request(route.operation, exchange, route.values)
        response = judge_response(route.operation, exchange)
        _profile(self._tally.accepted, request, exchange)
        for judgement in (request, response):
            if judgement.gap:
                self._tally.gaps[judgement.gap] += 1
            if judgement.faults:
                self._note_breaches(judgement.faults, exchange)

    def _note_timings(self, name: str, exchange: Exchange) -> None:
        total, validation = exchange.duration_ms, exchange.validation_ms
        if total is None or (validation is None and not self._scope.keeps_timeline):
            return
        timings = self._tally.timings[name]
        timings.total.add(total)
        if validation is not None:
            timings.validation.add(validation)
            if validation > SLOW_SHARE * total:
                timings.slow.add(exchange.file, exchange.line, exchange.time)

    def _note_breaches(self, faults: list[Fault], exchange: Exchange) -> None:
        groups: dict[tuple[Site, Kind], list[Fault]] = {}
        for fault in faults:
            groups.setdefault((fault[0].site, fault[0].kind), []).append(fault)
        for (site, kind), group in groups.items():
            shown: set[tuple[Breach, Kept]] = {(b, self._kept(kind, value)) for b, value in group}
            # Each extra key is a field of its own, and is counted by itself.
            together = [tuple(sorted(shown, key=repr)) if len(shown) > 1 else tuple(shown)]
            for variant in [(one,) for one in shown] if kind in ("extra", "unlisted") else together:
                seen = self._tally.breaches[site, kind][variant]
                seen.add(exchange.file, exchange.line, exchange.time)
                if kind in ("bound", "shape"):
                    _measure(seen, [value for _, value in group])

    def _refused(
        self, name: str, route: Route | None, exchange: Exchange, outcome: Outcome
    ) -> bool:
        """Whether it was a rejection. A 404 is one only if its error names a field."""
        complaints = read_complaints(exchange.response)
        if outcome == "not found" and not any(c.steps and not c.is_guess for c in complaints):
            return False
        body = exchange.request
        if route:
            request = judge_request(route.operation, exchange, route.values)
        else:
            request = Judgement([], body=body if type(body) in JSON_TYPES else UNSTATED)
        if request.gap:
            self._tally.gaps[request.gap] += 1
        found = attribute(name, route.operation if route else None, request, complaints)
        reasons = sorted(found.reasons, key=repr) if len(found.reasons) > 1 else list(found.reasons)
        is_complete = route is not None and request.gap is None
        is_opaque = not found.names_a_field and type(exchange.response) not in (NoBody, Cut)
        misstatements = tuple(sorted(found.misstatements, key=repr))
        signature = Signature(name, tuple(reasons), misstatements, is_opaque, is_complete)
        values = tuple(
            tuple(sorted({self._kept(reason.kind, value) for value in found.reasons[reason]}))
            for reason in reasons
        )
        refusals = self._tally.rejections[signature][values]
        refusals.seen.add(exchange.file, exchange.line, exchange.time)
        for position, reason in enumerate(reasons):
            if reason.kind in ("bound", "shape", "other"):
                _measure(refusals.measures.setdefault(position, Seen()), found.reasons[reason])
        client = client_label(exchange.client) if exchange.client else ""
        if client and client not in refusals.clients:
            refusals.clients.add(client)
            refusals.trim_clients()
        identity = _identity(exchange, route)
        if identity is not None:
            refusals.requests.note(identity)
        if exchange.time is not None:
            refusals.timeline.add(exchange.time)
            if chain := chain_key(exchange.request_headers) or identity:
                at = exchange.file, exchange.line
                note_attempt(self._tally.attempts, chain, name, client, exchange.time, at)
        if is_complete and not reasons:
            _profile(self._tally.unexplained, request, exchange)
        return True

    def _kept(self, kind: str, value: Json) -> Kept:
        """The allow-list: a harmless name where one is expected, and of the rest only the type."""
        if kind in ("type", "coercible"):
            return f'"{json_type(value)}"'
        if type(value) in (dict, list) or kind not in _NAMED_BY_VALUE:
            return HIDDEN
        key = value_key(value)
        is_harmless = may_keep(value if type(value) is str else key)
        return key if is_harmless or key in self._scope.known_values else HIDDEN


def _assumed_route(contract: Contract, name: str | None) -> Route | None:
    operations = list(contract.operations.values())
    if name:
        return Route(contract.operations[name], {})
    with_body = [operation for operation in operations if operation.request_media]
    only = with_body or operations
    return Route(only[0], {}) if len(only) == 1 else None


def _stray_name(exchange: Exchange, path: str) -> str:
    method = exchange.method or "POST"
    return f"{method if method.isalpha() and len(method) < 12 else '?'} {generalised(path)}"


def _profile(profile: Profile, request: Judgement, exchange: Exchange) -> None:
    if request.field and request.body is not UNSTATED:
        profile.add(request.field, request.body, exchange.time)
    if request.parameters:
        for parameter, value in request.parameters.items():
            profile.add(parameter.field, value, exchange.time)


def _measure(seen: Seen, values: list[Json]) -> None:
    seen.measure(size for size in map(measure, values) if size is not None and abs(size) < 1e308)


def _identity(exchange: Exchange, route: Route | None) -> int | None:
    """A hash of the request, if enough of it was logged to tell it from another."""
    body = exchange.request
    takes_body = bool(route.operation.request_media) if route else exchange.method != "GET"
    if type(body) is Text:
        body = body.text
    elif type(body) not in JSON_TYPES:
        if takes_body and body is not NoBody.NOT_SENT:
            return None
        body = None
    try:
        return digest(msgspec.json.encode((exchange.target, body)))
    except UnicodeEncodeError:  # a lone surrogate
        return digest(ascii((exchange.target, body)).encode())
