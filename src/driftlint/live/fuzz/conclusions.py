"""Turns the attempts of a fuzz run into claims about the spec and faults of the server."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from driftlint.core.claim import Claim, Confidence, Mismatch
from driftlint.core.exchange import Cut, Exchange, NoBody, Text
from driftlint.core.report import Finding, Key
from driftlint.core.wording import counted, listed, quoted
from driftlint.evidence.collect.gather import collect
from driftlint.evidence.collect.settings import TallySettings
from driftlint.evidence.collect.tally import Tally
from driftlint.evidence.conclude.conclusions import conclude
from driftlint.evidence.conclude.observations import Observations
from driftlint.findings import new_finding
from driftlint.live.fuzz.discover.refusals import LARGE_BODY
from driftlint.live.fuzz.discover.statable import graded_for_protos
from driftlint.live.fuzz.session.attempt import Attempt, ServerFault
from driftlint.live.fuzz.session.crashes import with_crashes
from driftlint.live.fuzz.session.operation import FuzzRun, OperationSession
from driftlint.live.rpc import is_rpc
from driftlint.live.transport.answers import status_name
from driftlint.live.transport.encoding import JSON
from driftlint.spec import Contract, Operation

_HANDLE = "handle the input, or refuse it with {refusal}"
_ADVICE = {
    "server-error": _HANDLE + " and state the limit in the spec",
    "hidden-failure": _HANDLE + " and state the limit in the spec",
    "non-finite-output": _HANDLE + ": strict parsers refuse NaN",
    "batch-mismatch": "give one result an item, in order and with its id, or describe the design",
    "accepts-invalid": "refuse what breaks it, or take it out of the spec",
    "misleading-error": "make the error name the real fault",
    "rejects-valid": "give a body that works with --example, or give --traffic, --model or --param",
}
_FAILURES = (Mismatch.FAILS, Mismatch.HIDES_FAILURE)


@dataclass(frozen=True)
class FuzzConclusions:
    """The claims and server faults that a run found, with the tally of its exchanges."""

    claims: Sequence[Claim]
    failures: Sequence[ServerFault]
    tally: Tally


def conclude_run(
    run: FuzzRun, sessions: list[OperationSession], observed: Observations
) -> FuzzConclusions:
    """Return what a finished run shows about the spec and the server.

    Responses are analysed as those of a log are. Claims about requests come from the probes alone,
    which prove what a log only lets one infer.
    """
    polls = (each.outcome.last_poll for each in run.attempts if not each.violations)
    exchanges = (
        *map(_as_evidence, run.attempts),
        *(each and replace(each, time=None) for each in polls),
    )
    tally = collect(filter(None, exchanges), run.contract, TallySettings())
    conclusions = conclude(run.contract, replace(observed, tally=tally, model_claims=()), "server")
    claims = [
        claim
        for claim in conclusions.claims
        if claim.site.part == "response" and claim.mismatch not in _FAILURES
    ]
    claims += graded_for_protos(_with_nulls_regraded(sessions), run.contract)
    for session in sessions:
        claims += _non_json_claims(session)
        claims += _confirmed(observed.model_claims, session)
        # A model that lacks the task sees only the server's own parser, as the others do.
        alike = [e for e in sessions if e.operation is session.operation and not session.base]
        if not any(each.has_crashed for each in (session, *alike)):
            _report_unexplained_crash(session)
        _report_refusals_in_success(session)
        _report_never_reached(session)
    failures = [f for each in sessions for f in with_crashes(each.failures, each.crashes.values())]
    return FuzzConclusions((*observed.model_claims, *claims), failures, tally)


def status_list(session: OperationSession) -> str:
    """Return the distinct statuses that an operation answered with, as a phrase."""
    return listed(sorted({status_name(attempt.exchange) for attempt in session.attempts}))


def finding_of(failure: ServerFault, contract: Contract) -> Finding:
    """Return the finding for a fault of the server itself."""
    operation = contract.operations[failure.site.operation]
    return new_finding(
        failure.rule,
        failure.message,
        contract.locate(failure.clause),
        failure.clause,
        at=failure.site,
        advice=failure.advice or _ADVICE[failure.rule].format(refusal=_refusal(operation)),
        confidence=failure.confidence,
        severity="error" if failure.is_fatal else None,
        count=1 + len(failure.more),
        evidence=[failure.evidence, *(each.evidence for each in failure.more)],
        # A baseline that accepts one crash at a field does not accept a second.
        keys=[
            Key(failure.evidence.witness, when=failure.when),
            *(Key(each.evidence.witness, each.trigger, when=each.when) for each in failure.more),
        ],
    )


def _refusal(operation: Operation) -> str:
    return "INVALID_ARGUMENT" if is_rpc(operation) else "a 4xx"


def _confirmed(model_claims: Sequence[Claim], session: OperationSession) -> Iterator[Claim]:
    """Yield a claim for each of a model's values that the server refuses, as the spec does."""
    for claim in model_claims:
        for site, value, attempt in session.refused_unlisted:
            is_same = (claim.mismatch, claim.site) == (Mismatch.ADMITS_VALUE, site)
            if is_same and value in claim.values:
                evidence = attempt.evidence(f"refuses {quoted(value)} too")
                yield replace(claim, evidence=evidence, values=(value,), count=1)


def _with_nulls_regraded(sessions: list[OperationSession]) -> Iterator[Claim]:
    """Yield all claims, with more confidence in accepted nulls if the server is mostly strict.

    A server that refuses null for most optional fields accepts one on purpose.
    """
    claims = [claim for session in sessions for claim in session.claims]
    lenient = [
        each
        for each in claims
        if (each.mismatch, each.confidence) == (Mismatch.ADMITS_NULL, "possible")
    ]
    is_strict = sum(session.refused_nulls for session in sessions) > 2 * len(lenient)
    unenforced = {
        site for each in sessions for rule, site in each.failures if rule == "accepts-invalid"
    }
    for claim in claims:
        is_deliberate = is_strict and claim in lenient and claim.site not in unenforced
        yield replace(claim, confidence="likely") if is_deliberate else claim


def _as_evidence(attempt: Attempt) -> Exchange | None:
    """Return the exchange to tally for an attempt, or None if it says nothing about the spec.

    A crash has a rule of its own, and the answer to an invalid request promises nothing.
    """
    exchange = replace(attempt.exchange, time=None)
    is_oversized = exchange.status == 413 and len(attempt.http_request.body or b"") > LARGE_BODY
    if attempt.result in ("crashed", "unknown") or is_oversized or exchange.status in (414, 431):
        return None
    if attempt.result == "refused" and (exchange.status or 0) < 300:
        return replace(exchange, response=NoBody.NOT_LOGGED)
    hides_response = attempt.is_accepted and any(
        each.kind != "absence" for each in attempt.violations
    )
    # Where the body as a whole is wrong or missing, an error has no field to name.
    hides_response |= attempt.has_failed and any(
        not each.site.field and each.kind != "union" for each in attempt.violations
    )
    return replace(exchange, response=NoBody.NOT_LOGGED) if hides_response else exchange


def _non_json_claims(session: OperationSession) -> Iterator[Claim]:
    """Yield a claim for the first answer that is not the JSON that the spec promises.

    A log may have lost a body's type or its end, so only a live answer can show this.
    """
    for attempt in (each for each in session.attempts if each.is_accepted and not each.violations):
        offered = session.operation.response_media(attempt.exchange.status or 200)
        is_promised = offered and all(media.type == JSON for media in offered)
        if is_promised and type(attempt.response) in (Text, Cut) and (field := offered[0].field):
            confidence: Confidence = "proven" if field.schema.types else "possible"
            evidence = attempt.evidence("sends an answer that is not JSON")
            clause = field.schema.clause
            yield Claim(
                Mismatch.HAS_OTHER_TYPE,
                field.site,
                clause,
                confidence,
                evidence,
                count=1,
                limit="text",
            )
            return


def _report_unexplained_crash(session: OperationSession) -> None:
    """Report a crash that happened while testing something else, and that no probe reproduced."""
    crashes = [
        each
        for each in session.attempts
        if each.result == "crashed" and each.exchange.status not in (502, 503, 504)
    ]
    if crashes:
        smallest = min(
            crashes, key=lambda each: (len(each.violations), len(each.http_request.body or b""))
        )
        session.add_crash(None, smallest, "a request")


def _report_refusals_in_success(session: OperationSession) -> None:
    """Report, once for the operation, that it refuses invalid requests with a 2xx."""
    hidden = (each for each in session.attempts if each.outcome.rule == "hidden-failure")
    refusal = next((e for e in hidden if e.result == "refused" and not e.outcome.is_late), None)
    if refusal and ("hidden-failure", session.body_site) not in session.failures:
        session.add_failure(
            "hidden-failure",
            session.body_site,
            session.operation.node.clause.child("responses"),
            f"the server refuses invalid requests with the status {status_name(refusal.exchange)}",
            refusal,
            refusal.reaction,
            advice=f"refuse them with {_refusal(session.operation)}",
        )


def _report_never_reached(session: OperationSession) -> None:
    if session.base or not session.is_inference or not session.attempts:
        return
    first, site, clause = session.attempts[0], session.body_site, session.operation.node.clause
    detail = f"accepts none of {counted(len(session.attempts), 'request')}: {status_list(session)}"
    crashes = [
        each for each in session.attempts if each.result == "crashed" and not each.violations
    ]
    if 2 * len(crashes) > sum(not each.violations for each in session.attempts):
        message = f"the server {crashes[0].reaction} for valid requests, and accepts none"
        advice = "give a body that works with --example, or read why it fails in the server's log"
        session.add_failure(
            crashes[0].outcome.rule, site, clause, message, crashes[0], detail, advice=advice
        )
        return
    # The id of something that does not exist is refused with reason, and 501 is "not here".
    status = first.exchange.status
    is_excused = status == 501 or ("path" in first.request and status == 404)
    message = f"`{session.operation.name}` never reached the model, so it is not tested"
    grade = {"confidence": "possible"} if is_excused else {"confidence": "likely", "is_fatal": True}
    session.add_failure("rejects-valid", site, clause, message, first, detail, **grade)
