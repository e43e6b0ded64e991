"""Builds a tally: sorts exchanges by route and outcome, and counts them.

They are counted a few at a time, which shares the cost of each step. Holding back more would
take longer, as their bodies would no longer lie in the processor's cache.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import NamedTuple

from driftlint.core.exchange import Exchange, content_type
from driftlint.core.grpc import is_grpc_call
from driftlint.core.places import Site
from driftlint.evidence.collect.accepted import AcceptedCounter
from driftlint.evidence.collect.counters import Stamp, stamps_of
from driftlint.evidence.collect.input_sample import SampledRoute, model_in
from driftlint.evidence.collect.one_pass import OnePass
from driftlint.evidence.collect.outcomes import is_from_a_client, true_outcome
from driftlint.evidence.collect.outliner import Outliner
from driftlint.evidence.collect.rejected import FailureCounter
from driftlint.evidence.collect.settings import TallySettings
from driftlint.evidence.collect.tally import Tally
from driftlint.evidence.collect.violations import ViolationCounter
from driftlint.spec import Contract, Operation
from driftlint.spec.protobuf import rpc_of
from driftlint.validate.failure import Spelling, non_finite_paths, plain_answers_test
from driftlint.validate.group import GroupValidator
from driftlint.validate.outcome import FAILURES, TURNED_AWAY, Outcome
from driftlint.validate.protobuf import normalise
from driftlint.validate.routes import Router, without_identifiers
from driftlint.validate.stated_failures import prose_of

# Without a spec, operations are named by their paths, of which scanners send any number.
_NO_OPERATION = "unknown operation"
# With these a response says which deployment served it.
_REPLICA_HEADERS = frozenset(
    (
        "azureml-model-deployment",
        "x-amzn-invoked-production-variant",
        "x-model-version",
        "x-served-by",
    )
)

_WITH_CAUSES = frozenset(("rejected", *FAILURES))

# Where the cuts fall has no effect on a tally.
MOST_RECORDS, _MOST_GROUPS = 4096, 256
_BATCH_BYTES, _LEAST_BYTES = 2**15, 400  # of a batch, and of an exchange without bodies


class _GroupKey(NamedTuple):
    name: str  # empty for a record that has no path, where no operation can be assumed
    operation: Operation | None
    model: str  # that the path names
    has_query: bool
    status: int | None
    request_type: str | None
    response_type: str | None


def collect(
    exchanges: Iterable[Exchange], contract: Contract | None, scope: TallySettings
) -> Tally:
    """Return the tally of some exchanges, validated against the contract if there is one."""
    collector = Collector(contract, scope)
    for exchange in exchanges:
        collector.add(exchange)
    return collector.finish()


class Collector:
    """Builds a tally from exchanges.

    Bodies must be within the nesting limit that the log readers enforce.
    """

    def __init__(self, contract: Contract | None, scope: TallySettings) -> None:
        self._tally = Tally()
        self._one_pass = OnePass()
        self._settings = scope
        self._window = None if scope.window.is_open else scope.window
        self._router = Router(contract) if contract else None
        self._assumed = contract.assumed_operation(scope.operation) if contract else None
        self._cached_route = lru_cache(maxsize=8192)(self._route)
        self._validator = lru_cache(maxsize=256)(GroupValidator)
        self._groups: dict[_GroupKey, _Group | _Unmatched] = {}
        self._by_request: dict[tuple[object, ...], _Group | _Unmatched] = {}
        self._held = 0
        paths = (operation.path for operation in contract.operations.values()) if contract else ()
        self._segments = None
        if scope.redaction.hides_names:
            self._segments = frozenset(segment for path in paths for segment in path.split("/"))

    def add(self, each: Exchange) -> None:
        """Tally an exchange, unless it is outside the time window."""
        if self._window:
            if each.time is None:
                self._tally.gaps["record without a time"] += 1
            if not self._window.holds(each.time):
                return
        sent, received = each.request_headers, each.response_headers
        if received and not _REPLICA_HEADERS.isdisjoint(received):
            named = {(name, received[name]) for name in _REPLICA_HEADERS & received.keys()}
            each.labels = tuple(sorted({*each.labels, *named}))
        sent_as = sent.get("content-type") if sent else None
        received_as = received.get("content-type") if received else None
        request = each.method, each.target, each.status, sent_as, received_as
        (self._by_request.get(request) or self._group(*request)).add(each)
        self._held += 1
        if self._held >= MOST_RECORDS:
            self._flush()

    def finish(self) -> Tally:
        """Return the tally of all the exchanges that were added."""
        self._flush()
        self._tally.accepted = self._one_pass.profile()
        self._tally.trim_samples()
        return self._tally

    def _flush(self) -> None:
        for key, group in self._groups.items():
            group.finish()
            self._tally.records += len(group.stamps)
            self._tally.with_query += len(group.stamps) if key.has_query else 0
        self._groups, self._by_request, self._held = {}, {}, 0

    def _group(
        self,
        method: str | None,
        target: str | None,
        status: int | None,
        sent_as: str | None,
        received_as: str | None,
    ) -> "_Group | _Unmatched":
        path, mark, _ = (target or "").partition("?")
        name, operation, model = self._cached_route(method, path)
        key = _GroupKey(name, operation, model, bool(mark), status, sent_as, received_as)
        if (group := self._groups.get(key)) is None:
            if len(self._groups) >= _MOST_GROUPS:
                self._flush()
            group = self._groups[key] = self._new_group(key)
        self._by_request[method, target, status, sent_as, received_as] = group
        return group

    def _new_group(self, key: _GroupKey) -> "_Group | _Unmatched":
        validator = None
        if self._router and key.operation:
            validator = self._validator(
                self._router, key.operation, key.status, key.request_type, key.response_type
            )
        elif self._router:
            return _Unmatched(self._tally, self._settings, key)
        return _Group(self._tally, self._settings, key, validator, self._one_pass)

    def _route(self, method: str | None, path: str) -> tuple[str, Operation | None, str]:
        """Return the name of a request's operation, that operation, and the model in its path."""
        if not path:
            unrouted = "" if self._router else self._settings.operation or _NO_OPERATION
            return self._assumed.name if self._assumed else unrouted, self._assumed, ""
        method, model = method or "POST", model_in(path) if self._settings.sampled_inputs else ""
        if route := self._router and self._router.match(method, path):
            return route.operation.name, route.operation, model
        shown = method if method.isalpha() and len(method) < 12 else "?"
        return f"{shown} {without_identifiers(path, self._segments)}", None, model


class _FailureCounters(dict[Outcome, FailureCounter]):
    """The counters of one route's failures, each made when its outcome first comes."""

    def __init__(
        self, tally: Tally, name: str, outliner: Outliner, settings: TallySettings
    ) -> None:
        self._new = partial(
            FailureCounter, tally, name, outliner=outliner, encoded=settings.encoded
        )

    def __missing__(self, outcome: Outcome) -> FailureCounter:
        return self.setdefault(outcome, self._new(outcome))

    def flush(self) -> None:
        for counter in self.values():
            counter.flush()


class _Group:
    """Counts the exchanges that share an operation, a status and their content types."""

    def __init__(
        self,
        tally: Tally,
        settings: TallySettings,
        key: _GroupKey,
        validator: GroupValidator | None,
        one_pass: OnePass,
    ) -> None:
        self.stamps: list[Stamp] = []
        self._tally, self._settings, self._key, self._one_pass = tally, settings, key, one_pass
        self._validator, operation, status = validator, key.operation, key.status or 0
        self._outliner = Outliner(validator, settings.redaction, settings.models, settings.by)
        self._spelling = Spelling(
            validator.response_field if validator else None,
            settings.redaction.known_values,
            prose_of(operation) if operation else "",
        )
        self._method = operation if operation and rpc_of(operation) else None
        self._is_success = 200 <= status < 300
        self._are_plain = plain_answers_test(self._spelling)
        self._batch: list[Exchange] = []
        self._room = _BATCH_BYTES
        self._is_unlisted = bool(
            operation and 100 <= status < 600 and not operation.response_key(status)
        )
        self._checks_errors = status >= 400 and not settings.keeps_timeline
        self._unlisted: list[Stamp] = []
        self._errors = ViolationCounter(tally.error_violations, settings.redaction)
        self._accepted: AcceptedCounter | None = None
        self._failed = _FailureCounters(tally, key.name, self._outliner, settings)

    def add(self, exchange: Exchange) -> None:
        if self._method:
            normalise(self._method, (exchange,))
        if self._settings.by:
            self._tally.by_label[self._outliner.label(exchange)].count += round(exchange.weight)
        self._batch.append(exchange)
        self._room -= exchange.size + _LEAST_BYTES
        if self._room < 0:
            self._add_batch()

    def finish(self) -> None:
        if self._batch:
            self._add_batch()
        tally, key = self._tally, self._key
        if self._settings.keeps_timeline:
            tally.span.add(self.stamps)
            tally.timeline.add(self.stamps)
            if sampled := [each for each in self.stamps if each.weight > 1]:
                tally.left_out += sum(round(each.weight) - 1 for each in sampled)
                tally.timeline.add_left_out(sampled)
        if self._unlisted:
            tally.unlisted_statuses[key.name, key.status or 0].add(self._unlisted)
        self._errors.flush()
        if self._accepted:
            self._accepted.finish()
        self._failed.flush()

    def _add_batch(self) -> None:
        batch, self._batch, self._room = self._batch, [], _BATCH_BYTES
        self.stamps += (stamps := stamps_of(batch))
        if self._is_unlisted or self._checks_errors:
            for exchange, stamp in zip(batch, stamps, strict=True):
                self._check_status(exchange, stamp)
        if self._is_success and self._are_plain([each.response for each in batch]):
            self._add_alike("accepted", batch, stamps)
            return
        groups: dict[Outcome, tuple[list[Exchange], list[Stamp]]] = defaultdict(lambda: ([], []))
        for exchange, stamp in zip(batch, stamps, strict=True):
            outcome, as_judged = true_outcome(exchange, self._spelling, self._key.operation)
            alike, their_stamps = groups[outcome]
            alike.append(as_judged)
            their_stamps.append(stamp)
        for outcome, group in groups.items():
            self._add_alike(outcome, *group)

    def _add_alike(self, outcome: Outcome, exchanges: list[Exchange], stamps: list[Stamp]) -> None:
        if outcome == "accepted":
            (self._accepted or self._start_accepting()).add(exchanges, stamps)
        elif not self._settings.is_reference:
            self._add_failed(outcome, exchanges, stamps)

    def _check_status(self, exchange: Exchange, stamp: Stamp) -> None:
        """Hold a status and its error body against `responses`, which gRPC's are not among."""
        if exchange.is_only_an_error or (exchange.grpc_status and (exchange.status or 0) >= 400):
            return
        if self._is_unlisted:
            self._unlisted.append(stamp)
        if self._checks_errors and self._validator:
            self._errors.add(exchange, stamp, self._validator.validate_error(exchange))

    def _start_accepting(self) -> AcceptedCounter:
        route = SampledRoute(self._key.name, self._key.model)
        self._accepted = AcceptedCounter(
            self._tally, self._settings, route, self._outliner, self._one_pass
        )
        return self._accepted

    def _add_failed(self, outcome: Outcome, exchanges: list[Exchange], stamps: list[Stamp]) -> None:
        tally, name = self._tally, self._key.name
        has_causes = outcome in _WITH_CAUSES
        counted_as = name if has_causes or self._validator else _NO_OPERATION
        tally.outcomes[counted_as, outcome] += len(exchanges)
        if has_causes:
            self._failed[outcome].add(exchanges, stamps)
        if outcome in TURNED_AWAY:
            refused, client = tally.turned_away[outcome], self._settings.redaction.client
            refused.seen.add(stamps)
            refused.clients.update(map(client, filter(None, {each.client for each in exchanges})))
            refused.trim_clients()
        elif outcome == "unknown status":
            tally.without_grpc_status += sum(
                is_grpc_call(each.method, each.target, content_type(each.request_headers))
                for each in exchanges
            )
        elif outcome == "non-finite":
            for exchange, stamp in zip(exchanges, stamps, strict=True):
                for path in non_finite_paths(exchange.response, self._spelling.field):
                    tally.non_finite[Site(name, "response", path)].add([stamp])


class _Unmatched:
    """Counts the exchanges of one route and status that the spec has no operation for.

    For triage, a client's failures there are failures like any other.
    """

    def __init__(self, tally: Tally, settings: TallySettings, key: _GroupKey) -> None:
        self.stamps: list[Stamp] = []
        self._tally, self._key = tally, key
        is_triaged = settings.keeps_timeline and not settings.is_reference
        self._may_fail = is_triaged and bool(key.name) and (key.status or 0) >= 400
        self._outliner = Outliner(None, settings.redaction, settings.models, settings.by)
        self._failed = _FailureCounters(tally, key.name, self._outliner, settings)
        self._failed_stamps: list[Stamp] = []

    def add(self, exchange: Exchange) -> None:
        [stamp] = stamps_of((exchange,))
        self.stamps.append(stamp)
        if not (self._may_fail and is_from_a_client(exchange)):
            return
        outcome, failure = true_outcome(exchange, Spelling(), None)
        if outcome in _WITH_CAUSES:
            self._failed_stamps.append(stamp)
            self._failed[outcome].add([failure], [stamp])
            if self._outliner.by:
                self._tally.by_label[self._outliner.label(exchange)].count += 1

    def finish(self) -> None:
        tally, key = self._tally, self._key
        if not key.name:
            tally.unrouted += len(self.stamps)
            return
        tally.unmatched[key.name].add(self.stamps)
        if key.status == 422 or 200 <= (key.status or 0) < 300:
            tally.served_unmatched[key.name].add(self.stamps)
        if self._failed_stamps:
            tally.span.add(self._failed_stamps)
            tally.timeline.add(self._failed_stamps)
            self._failed.flush()
