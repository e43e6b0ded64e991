"""One operation under test: sends its requests, and keeps what they show."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from driftlint.core.claim import Claim, Confidence, Mismatch
from driftlint.core.condition import Condition, When
from driftlint.core.exchange import Exchange
from driftlint.core.model import Model
from driftlint.core.places import Clause, Site
from driftlint.core.values import Json
from driftlint.live.fuzz.session.attempt import Attempt, ServerFault
from driftlint.live.fuzz.session.crashes import INVALID, MAX_AT_A_SITE, OTHER, Crash
from driftlint.live.fuzz.session.given import Given
from driftlint.live.fuzz.session.harmless import harmless
from driftlint.live.fuzz.session.hints import Hints
from driftlint.live.fuzz.session.patience import send_patiently
from driftlint.live.fuzz.session.refusal import with_crash_told_apart, with_refusal_told_apart
from driftlint.live.fuzz.session.roots import roots_of
from driftlint.live.request import ABSENT, RequestField, RequestTree, get, put
from driftlint.live.rpc import MODEL_FIELDS
from driftlint.live.safety.exclusion import excluding
from driftlint.live.safety.guard import GuardedServer
from driftlint.live.safety.methods import route_of
from driftlint.live.safety.operations import is_predicting
from driftlint.live.safety.switches import is_harmful
from driftlint.live.transport.answers import FAILURE_RULES, exchange_of
from driftlint.live.transport.client import Unreachable
from driftlint.live.transport.encoding import Unsendable, encode, file_sites
from driftlint.live.transport.interface import Answer, HttpRequest
from driftlint.live.transport.outcomes import UNFINISHED_JOB, OutcomeReader
from driftlint.live.transport.secrets import MASK
from driftlint.spec import Contract, Field, Operation
from driftlint.validate.explain import explain
from driftlint.validate.operation import ValidationResult, validate_request
from driftlint.validate.protobuf import normalise
from driftlint.validate.routes import Router
from driftlint.validate.violation import Fault, Violation, new_violation, without_remarks

# Below the 1 MiB at which proxies refuse a body by default.
MAX_BODY_BYTES = 900_000

_MAX_TIMEOUTS = 3
_MAX_UNFINISHED_JOBS = 3
_OF_FILES = ("required", "minItems", "maxItems")


class Abandoned(Exception):
    """Nothing more can be learnt of one operation. The message says why."""


@dataclass
class FuzzRun:
    """The state that all operations of one run share."""

    contract: Contract
    server: GuardedServer
    hints: Hints
    seed: int
    log_name: str  # evidence points at `log_name:N` for the Nth attempt
    excluded: Sequence[str] = field(kw_only=True, default=())  # not called, even to follow a job
    attempts: list[Attempt] = field(default_factory=list)
    last_change: "tuple[OperationSession, RequestField | None, str, Attempt] | None" = None
    # The latest request without its answer, and how many had been sent before it.
    latest: tuple[Exchange, int] | None = None

    def __post_init__(self) -> None:
        self.router = Router(self.contract)

    @property
    def exchanges(self) -> list[Exchange]:
        """The exchange of each attempt, and of a last request that was sent and not answered."""
        exchanges = [attempt.exchange for attempt in self.attempts]
        if self.latest:
            exchange, spent = self.latest
            exchanges += [exchange] * (
                exchange.line > len(exchanges) and self.server.budget.spent > spent
            )
        return exchanges


@dataclass(frozen=True)
class FuzzTarget(RequestField):
    """A field to probe: one branch of its schema, and an accepted request with a value there."""

    base: Attempt = field(kw_only=True)
    whole_field: Field = field(kw_only=True)  # the union that `field` is a branch of, or `field`
    was_added: bool = field(kw_only=True, default=False)  # the server did without it before
    is_free_text: bool = field(kw_only=True, default=True)  # not a name or a file


class OperationSession:
    """Sends the requests for one operation, and collects its claims and server faults.

    With `is_named`, the user included the operation, so requests that look harmful are sent too.
    """

    def __init__(self, run: FuzzRun, operation: Operation, *, is_named: bool) -> None:
        self.run = run
        self._is_included = is_named
        self.operation = operation
        method, path = route_of(operation)
        self.is_inference = method != "GET" or is_predicting(path)
        self.roots = roots_of(run.contract, operation, run.server.headers, run.hints.pinned_params)
        self.given = Given()
        self.model: Condition | None = None  # which of several this session tests
        self.base: Attempt | None = None  # the first accepted request
        self.targets: list[FuzzTarget] = []
        self.attempts: list[Attempt] = []
        self.claims: list[Claim] = []
        self.failures: dict[tuple[str, Site], ServerFault] = {}
        self.crashes: dict[tuple[str, Site, str], Crash] = {}  # by rule, site and trigger
        self.failing_sites: set[Site] = set()  # where a valid value failed: not varied again
        self.gaps: Counter[str] = Counter()
        self.shrinks = 0
        self.refused_nulls = 0  # in optional fields
        self.refused_unlisted: list[tuple[Site, Json, Attempt]] = []  # values that an enum lacks
        self.is_abandoned = False
        self._sent: dict[HttpRequest, Attempt] = {}
        self._outcomes = OutcomeReader(run.server, run.contract, operation, excluding(run.excluded))

    @property
    def body_site(self) -> Site:
        """The site of the request body as a whole."""
        return Site(self.operation.name, "body")

    def declared_models(self, request: RequestTree, path: str) -> list[Model]:
        """Return the models with declared inputs that a request to a path may be for."""
        name = get(request, ("body", MODEL_FIELDS.get(self.operation.path, "")))
        return self.run.hints.models_at(path, name)

    def without_credentials(self, request: RequestTree) -> HttpRequest:
        """Return a request as it may be shown or saved, with its pinned credentials masked."""
        for part in request.keys() - {"body"}:
            for name in request[part].keys() & self.run.hints.pinned_credentials:
                request = put(request, (part, name), MASK)
        return encode(self.operation, request)[0]

    def validate(self, request: RequestTree) -> ValidationResult | None:
        """Validate a request against the spec, or return None if it cannot or must not be sent."""
        prepared = self._prepare(request)
        return prepared and prepared[2]

    def new_violations(self, request: RequestTree, base: Attempt) -> frozenset[Violation] | None:
        """Return the request's violations that `base` lacks, or None if it is not to be sent."""
        validated = self.validate(request)
        return None if validated is None else _violations(validated) - base.violations

    def send(
        self, request: RequestTree, *, again: bool = False, may_refuse: bool = False
    ) -> Attempt | None:
        """Send a request and return the attempt, or None if it cannot or must not be sent.

        A request that was sent before gets its earlier attempt, unless `again` is set. With
        `may_refuse`, it holds something that a server has every reason to refuse.
        """
        if self.base is None:
            request = harmless(self.run.server.guard, self.operation, request, self.attempts)
        if not (prepared := self._prepare(request)):
            return None
        http_request, body, validated = prepared
        if http_request in self._sent and not again:
            # Two trees may give the same bytes, as an empty list in a query does.
            known = self._sent[http_request]
            return known if known.request == request else replace(known, request=request)
        # A crash on the last new request is still confirmed.
        if self.run.server.guard.media_calls_left(self.operation.name) <= (0 if again else 2):
            raise Abandoned("it makes images, audio or video (see --allow generation)")
        if self.gaps["timeout"] >= _MAX_TIMEOUTS:
            raise Abandoned("it keeps timing out")
        if self.gaps[UNFINISHED_JOB] >= _MAX_UNFINISHED_JOBS:
            raise Abandoned("its jobs do not end in time (see --timeout)")
        run = self.run
        at = run.log_name, len(run.attempts) + 1
        shown = self.without_credentials(request) if run.hints.pinned_credentials else http_request
        unanswered = exchange_of(shown, body, Answer(transport_error="dropped"), *at)
        run.latest = unanswered, run.server.budget.spent
        answer = send_patiently(
            run.server, http_request, self.base.http_request if self.base else None
        )
        exchange = exchange_of(shown, body, answer, *at)
        violations = _violations(validated)
        is_valid = violations <= (self.base.violations if self.base else frozenset())
        outcome = with_refusal_told_apart(
            self._outcomes.read(exchange, answer),
            exchange,
            is_valid=is_valid,
            may_refuse=may_refuse,
        )
        # Until a request is accepted, any error is a hint at what the server wants.
        if self.base and is_valid and not may_refuse:
            outcome = with_crash_told_apart(outcome, exchange)
        attempt = Attempt(request, http_request, exchange, outcome, violations)
        self.gaps.update(filter(None, [outcome.gap] * self.is_inference))
        self._sent[http_request] = attempt
        self.attempts.append(attempt)
        run.attempts.append(attempt)
        if answer.transport_error in ("timeout", "too large"):
            self.gaps[answer.transport_error] += 1
        if not (run.last_change and run.last_change[3].result == "crashed" and again):
            run.last_change = self, None, "a request", attempt
        return attempt

    def send_value(
        self,
        target: FuzzTarget,
        value: Json,
        phrase: str,
        trigger: str = OTHER,
        *,
        may_refuse: bool = False,
    ) -> Attempt | None:
        """Send the target's accepted request with another value, which `phrase` describes."""
        return self.send_change(
            target,
            put(target.base.request, target.steps, value),
            phrase,
            target.base,
            trigger,
            may_refuse=may_refuse,
        )

    def send_change(
        self,
        request_field: RequestField,
        request: RequestTree,
        phrase: str,
        base: Attempt,
        trigger: str = OTHER,
        *,
        may_refuse: bool = False,
    ) -> Attempt | None:
        """Send a request that differs from `base` in one field, and check any crash or timeout.

        `trigger` is the kind of the changed value. A field has one crash of each kind.
        """
        count, attempt = len(self.attempts), self.send(request, may_refuse=may_refuse)
        if attempt and len(self.attempts) > count:
            self.run.last_change = self, request_field, phrase, attempt
        if attempt and self._is_new_crash(request_field.site, attempt, trigger):
            attempt = self._confirm_crash(request_field, attempt, phrase, base, trigger)
        elif attempt and not attempt.exchange.status and attempt.result == "unknown":
            self._require_responsive(request_field, attempt, phrase, base)
        if attempt and attempt.has_failed and attempt.violations <= base.violations:
            self.failing_sites.add(request_field.site)
        return attempt

    @property
    def has_crashed(self) -> bool:
        """Whether a crash of any kind has been recorded."""
        return bool(self.crashes) or any(rule in FAILURE_RULES for rule, _ in self.failures)

    def crashes_at(self, site: Site, rule: str | None = None) -> list[Crash]:
        """Return the crashes that are laid on a site, of one rule or of all."""
        return [c for c in self.crashes.values() if c.site == site and rule in (None, c.rule)]

    def add_crash(
        self,
        request_field: RequestField | None,
        attempt: Attempt,
        phrase: str,
        trigger: str = OTHER,
        remark: str = "",
        when: When = (),
    ) -> None:
        """Record a crash at a field or the whole body, in place of one with the same trigger."""
        site = request_field.site if request_field else self.body_site
        clause = request_field.field.schema.clause if request_field else self.operation.node.clause
        trigger = self._trigger_of(attempt, trigger)
        crash = Crash(site, clause, attempt, trigger, phrase, remark, when)
        self.crashes = {
            key: each
            for key, each in self.crashes.items()
            if each.site != site
            or each.attempt.request != attempt.request
            or each.trigger == trigger
        } | {(crash.rule, site, trigger): crash}

    def add_failure(
        self,
        rule: str,
        site: Site,
        clause: Clause,
        message: str,
        attempt: Attempt,
        detail: str,
        **more: Any,
    ) -> None:
        """Record a server fault, replacing any earlier one of the same rule and site."""
        failure = ServerFault(rule, site, clause, message, attempt.evidence(detail), **more)
        self.failures[rule, site] = failure

    def add_claim(
        self,
        mismatch: Mismatch,
        site: Site,
        clause: Clause,
        attempt: Attempt,
        detail: str,
        confidence: Confidence = "proven",
        **facts: Any,
    ) -> None:
        """Record a mismatch between the server and the spec, with the attempt as its evidence."""
        evidence = attempt.evidence(detail)
        self.claims.append(Claim(mismatch, site, clause, confidence, evidence, count=1, **facts))

    def _trigger_of(self, attempt: Attempt, trigger: str) -> str:
        """Return the trigger of a crash. All invalid requests have one, as one check stops them."""
        return INVALID if self.base and attempt.violations - self.base.violations else trigger

    def _is_new_crash(self, site: Site, attempt: Attempt, trigger: str) -> bool:
        if attempt.result != "crashed":
            return False
        known, trigger = (
            self.crashes_at(site, attempt.outcome.rule),
            self._trigger_of(attempt, trigger),
        )
        return len(known) < MAX_AT_A_SITE and not any(
            each.trigger == trigger or each.attempt.request == attempt.request for each in known
        )

    def _confirm_crash(
        self,
        request_field: RequestField,
        attempt: Attempt,
        phrase: str,
        base: Attempt,
        trigger: str,
    ) -> Attempt | None:
        """Repeat the base request and the crashing one, record the fault, and return the repeat.

        A field is blamed if the server works without the change, and fails twice with it.
        """
        controls = (self.send(base.request, again=True) for _ in range(3))
        if not any(control and control.is_accepted for control in controls):
            remark = "; after it, so do requests that it took before"
            self.add_crash(request_field, attempt, phrase, trigger, remark)
            raise Abandoned("it no longer takes a request that it took before")
        second = self.send(attempt.request, again=True)
        if second and second.result == "crashed":
            self.add_crash(request_field, attempt, phrase, trigger)
        elif attempt.exchange.status not in (502, 503, 504):
            message = f"the server {attempt.reaction} now and then"
            detail = "fails on a request, and not when it is sent again"
            clause = self.operation.node.clause
            self.add_failure(attempt.outcome.rule, self.body_site, clause, message, attempt, detail)
        return second

    def _require_responsive(
        self, request_field: RequestField, attempt: Attempt, phrase: str, base: Attempt
    ) -> None:
        """Raise Unreachable if the base request also goes unanswered after a timeout.

        One slow request is no fault, but one that hangs the server is.
        """
        control = self.send(base.request, again=True)
        if control and not control.exchange.status:
            self.run.last_change = self, request_field, phrase, attempt
            raise Unreachable(f"{self.run.server.origin} no longer answers")

    def _prepare(self, request: RequestTree) -> tuple[HttpRequest, Json, ValidationResult] | None:
        if not self.given.is_kept(request):
            return None
        try:
            http_request, body = encode(self.operation, request)
        except Unsendable:
            return None
        route = self.run.router.match(http_request.method, http_request.target.partition("?")[0])
        # A path parameter's value may spell the path of another operation.
        is_misrouted = "path" in request and not (route and route.operation is self.operation)
        is_too_large = len(http_request.body or b"") > MAX_BODY_BYTES
        if (
            is_misrouted
            or is_too_large
            or not self.run.server.carries(http_request)
            or (is_harmful(request, self.operation) and not self._is_included)
        ):
            return None
        if hazard := self.run.server.objection(http_request):
            if hazard.field:
                self.gaps[f"the address in `{hazard.field.site.field}` (give one with --set)"] = 1
            return None
        headers = {**dict(http_request.headers), **self.run.server.headers}
        exchange = Exchange(
            "", 0, http_request.method, http_request.target, None, body, request_headers=headers
        )
        normalise(self.operation, [exchange])  # a message's absent field is a zero
        validated = validate_request(self.operation, exchange, route.values if route else {})
        validated.faults += self._faults_of_files(request)
        return http_request, body, validated

    def _faults_of_files(self, request: RequestTree) -> list[Fault]:
        """Return what the spec has against a form's files, of which a log would tell nothing."""
        sites, faults = file_sites(self.operation), []
        for root in self.roots if sites else ():
            if (value := get(request, root.steps)) is not ABSENT:
                faults += explain(root.field, value)
            elif root.requirement:
                faults.append(
                    (new_violation(root.site, "absence", "required", root.requirement), None)
                )
        return [each for each in faults if each[0].site in sites and each[0].keyword in _OF_FILES]


def _violations(validated: ValidationResult) -> frozenset[Violation]:
    return frozenset(violation for violation, _ in without_remarks(validated.faults))
