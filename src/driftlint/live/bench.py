"""One operation under test: sends its requests, and keeps what they show."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from driftlint.core.claim import Claim, Confidence, Stance
from driftlint.core.exchange import Exchange
from driftlint.core.places import Clause, Site
from driftlint.core.values import Json
from driftlint.judge.breach import Breach, violations
from driftlint.judge.operation import Judgement, judge_request
from driftlint.judge.routes import Router
from driftlint.live.answers import exchange_of, result_of
from driftlint.live.client import Server, Unreachable, Wire
from driftlint.live.hints import Hints
from driftlint.live.request import Place, Request, put
from driftlint.live.roots import roots_of
from driftlint.live.safety import is_harmful, is_predicting
from driftlint.live.trial import Failure, Trial
from driftlint.live.wire import Unsendable, encode
from driftlint.spec import Contract, Field, Operation

# Below the 1 MiB at which proxies refuse a body by default.
MAX_BODY_BYTES = 900_000

_MOST_TIMEOUTS = 3


class Abandoned(Exception):
    """Nothing more can be learnt of one operation. The message says why."""


@dataclass
class Lab:
    """What all operations share."""

    contract: Contract
    server: Server
    hints: Hints
    seed: int
    log_name: str  # evidence points at `log_name:N` for the Nth trial
    trials: list[Trial] = field(default_factory=list)
    last_change: "tuple[Bench, Place | None, str, Trial] | None" = None

    def __post_init__(self) -> None:
        self.router = Router(self.contract)


@dataclass(frozen=True)
class Slot(Place):
    """A place with one branch of its schema, and an accepted request that has a value there."""

    base: Trial = field(kw_only=True)
    whole: Field = field(kw_only=True)  # the union that `field` is a branch of, or `field`
    was_added: bool = field(kw_only=True, default=False)  # the server did without it before
    is_free: bool = field(kw_only=True, default=True)  # any words will do: it is no name or file


class Bench:
    def __init__(self, lab: Lab, operation: Operation, *, is_named: bool) -> None:
        self.lab = lab
        self._may_harm = is_named
        self.operation = operation
        self.is_inference = operation.method != "GET" or is_predicting(operation.path)
        self.roots = roots_of(lab.contract, operation, lab.server.headers, lab.hints.pins)
        self.base: Trial | None = None  # the first accepted request
        self.slots: list[Slot] = []
        self.trials: list[Trial] = []
        self.claims: list[Claim] = []
        self.failures: dict[tuple[str, Site], Failure] = {}
        self.touchy: set[Site] = set()  # where a valid value failed, so generation keeps away
        self.gaps: Counter[str] = Counter()
        self.shrinks = 0
        self.refused_nulls = 0  # in optional fields
        self.is_abandoned = False
        self._sent: dict[Wire, Trial] = {}

    @property
    def body_site(self) -> Site:
        return Site(self.operation.name, "body")

    def judge(self, request: Request) -> Judgement | None:
        """None for a request that cannot, or must not, be sent."""
        prepared = self._prepare(request)
        return prepared and prepared[2]

    def new_breaches(self, request: Request, base: Trial) -> frozenset[Breach] | None:
        judged = self.judge(request)
        return None if judged is None else _breaches(judged) - base.breaches

    def send(self, request: Request, *, again: bool = False) -> Trial | None:
        """A request is sent once, unless it is asked for `again`."""
        if not (prepared := self._prepare(request)):
            return None
        wire, body, judged = prepared
        if wire in self._sent and not again:
            # Two trees may give the same bytes, as an empty list in a query does.
            known = self._sent[wire]
            return known if known.request == request else replace(known, request=request)
        if self.gaps["timeout"] >= _MOST_TIMEOUTS:
            raise Abandoned("it keeps timing out")
        lab = self.lab
        answer = lab.server.send(wire)
        exchange = exchange_of(wire, body, answer, lab.log_name, len(lab.trials) + 1)
        trial = Trial(request, wire, exchange, *result_of(exchange, answer), _breaches(judged))
        self._sent[wire] = trial
        self.trials.append(trial)
        lab.trials.append(trial)
        if answer.mishap in ("timeout", "too large"):
            self.gaps[answer.mishap] += 1
        if not (lab.last_change and lab.last_change[3].result == "crashed" and again):
            lab.last_change = self, None, "a request", trial
        return trial

    def change(self, slot: Slot, value: Json, what: str) -> Trial | None:
        """Send the slot's accepted request with one other value. `what` describes that value."""
        return self.attempt(slot, put(slot.base.request, slot.steps, value), what, slot.base)

    def attempt(self, place: Place, request: Request, what: str, base: Trial) -> Trial | None:
        """Like `send`, for a request that differs from `base` at one place."""
        count, trial = len(self.trials), self.send(request)
        if trial and len(self.trials) > count:
            self.lab.last_change = self, place, what, trial
        if (
            trial
            and trial.result == "crashed"
            and ("server-error", place.site) not in self.failures
        ):
            trial = self._confirm(place, trial, what, base)
        elif trial and not trial.exchange.status and trial.result == "unknown":
            self._require_life(place, trial, what, base)
        if trial and trial.has_failed and trial.breaches <= base.breaches:
            self.touchy.add(place.site)
        return trial

    def crashed(self, place: Place | None, trial: Trial, what: str, remark: str = "") -> None:
        site = place.site if place else self.body_site
        clause = place.field.shape.clause if place else self.operation.node.clause
        where = f" in `{site.field}`" if site.field else ""
        validity = "an invalid request" if trial.breaches else "a request that the spec allows"
        message = f"the server {trial.reaction} for {what}{where}"
        self.fail("server-error", site, clause, message, trial, f"fails on {validity}{remark}")

    def fail(
        self,
        rule: str,
        site: Site,
        clause: Clause,
        message: str,
        trial: Trial,
        detail: str,
        **more: Any,
    ) -> None:
        failure = Failure(rule, site, clause, message, trial.evidence(detail), **more)
        self.failures[rule, site] = failure

    def claim(
        self,
        stance: Stance,
        site: Site,
        clause: Clause,
        trial: Trial,
        detail: str,
        confidence: Confidence = "proven",
        **facts: Any,
    ) -> None:
        evidence = trial.evidence(detail)
        self.claims.append(Claim(stance, site, clause, confidence, evidence, count=1, **facts))

    def _confirm(self, place: Place, trial: Trial, what: str, base: Trial) -> Trial | None:
        """A field is blamed if the server works without the change, and fails twice with it."""
        controls = (self.send(base.request, again=True) for _ in range(3))
        if not any(control and control.is_accepted for control in controls):
            self.crashed(place, trial, what, "; after it, so do requests that it took before")
            raise Abandoned("it no longer takes a request that it took before")
        second = self.send(trial.request, again=True)
        if second and second.result == "crashed":
            self.crashed(place, trial, what)
        elif trial.exchange.status not in (502, 503, 504):
            message = f"the server {trial.reaction} now and then"
            detail = "fails on a request, and not when it is sent again"
            clause = self.operation.node.clause
            self.fail("server-error", self.body_site, clause, message, trial, detail)
        return second

    def _require_life(self, place: Place, trial: Trial, what: str, base: Trial) -> None:
        """After a timeout: one slow request is no fault, and one that hangs the server is."""
        control = self.send(base.request, again=True)
        if control and not control.exchange.status:
            self.lab.last_change = self, place, what, trial
            raise Unreachable(f"{self.lab.server.origin} no longer answers")

    def _prepare(self, request: Request) -> tuple[Wire, Json, Judgement] | None:
        try:
            wire, body = encode(self.operation, request)
        except Unsendable:
            return None
        route = self.lab.router.match(wire.method, wire.target.partition("?")[0])
        # A path parameter's value may spell the path of another operation.
        is_astray = "path" in request and not (route and route.operation is self.operation)
        is_too_large = len(wire.body or b"") > MAX_BODY_BYTES
        if is_astray or is_too_large or (is_harmful(request) and not self._may_harm):
            return None
        headers = {**dict(wire.headers), **self.lab.server.headers}
        exchange = Exchange("", 0, wire.method, wire.target, None, body, request_headers=headers)
        return wire, body, judge_request(self.operation, exchange, route.values if route else {})


def _breaches(judged: Judgement) -> frozenset[Breach]:
    return frozenset(broken for broken, _ in violations(judged.faults))
