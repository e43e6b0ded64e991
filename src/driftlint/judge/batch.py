"""Judges many like exchanges at once, so that those with nothing to say cost almost nothing."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from operator import attrgetter, not_

from driftlint.core.exchange import Exchange
from driftlint.core.values import JSON_TYPES, Json
from driftlint.judge.explain import explain, is_quiet
from driftlint.judge.media import json_field
from driftlint.judge.operation import (
    Judgement,
    judge_parameters,
    judge_request_body,
    judge_response,
)
from driftlint.judge.routes import Router
from driftlint.spec import Field, Operation

Judged = Iterator[tuple[Exchange, Judgement]]


class Lane:
    """What the exchanges of one operation, status and pair of content types share."""

    def __init__(
        self,
        router: Router,
        operation: Operation,
        status: int | None,
        request_type: str | None,
        response_type: str | None,
    ) -> None:
        self.operation = operation
        self.request_field = json_field(operation.request_media, request_type)
        offered = operation.response_media(status or 200)
        self.response_field = json_field(offered, response_type)
        self.offers_a_body = bool(offered)
        self._router = router
        self._by_target: dict[str | None, Judgement] = {}
        self._is_all_in_target = all(p.part in ("path", "query") for p in operation.parameters)

    def judge_request(self, exchange: Exchange) -> Judgement:
        judgement = judge_request_body(self.operation, self.request_field, exchange)
        if self.operation.parameters:
            parameters = self.judge_parameters(exchange)
            judgement.faults += parameters.faults
            judgement.parameters = parameters.parameters
        return judgement

    def judge_parameters(self, exchange: Exchange) -> Judgement:
        if known := self._by_target.get(exchange.target):
            return known
        path = (exchange.target or "").partition("?")[0]
        route = self._router.match(self.operation.method, path) if path else None
        judgement = judge_parameters(self.operation, exchange, route.values if route else {})
        if self._is_all_in_target:
            self._by_target[exchange.target] = judgement
        return judgement


def loud_requests(lane: Lane, exchanges: Sequence[Exchange]) -> Judged:
    """All judgements but those of quiet JSON bodies; those of body and parameters apart."""
    field, bodies = lane.request_field, list(map(attrgetter("request"), exchanges))
    if field and _are_json(bodies):
        yield from _loud(field, exchanges, bodies)
    else:
        yield from ((each, judge_request_body(lane.operation, field, each)) for each in exchanges)
    for exchange in exchanges if lane.operation.parameters else ():
        if (judgement := lane.judge_parameters(exchange)).faults:
            yield exchange, judgement


def loud_responses(lane: Lane, exchanges: Sequence[Exchange]) -> Judged:
    field, bodies = lane.response_field, list(map(attrgetter("response"), exchanges))
    if field and _are_json(bodies):
        yield from _loud(field, exchanges, bodies)
    elif lane.offers_a_body or not _are_json(bodies):
        yield from ((each, judge_response(lane.operation, each)) for each in exchanges)


def _are_json(bodies: Iterable[Json]) -> bool:
    return set(map(type, bodies)) <= JSON_TYPES.keys()


def _loud(field: Field, exchanges: Sequence[Exchange], bodies: list[Json]) -> Judged:
    loudness = map(not_, map(is_quiet(field), bodies))
    for exchange, body in compress(zip(exchanges, bodies, strict=True), loudness):
        yield exchange, Judgement(explain(field, body), field, body)
