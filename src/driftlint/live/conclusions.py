"""What a run's trials amount to: the shared weighing, and what the probes know besides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from driftlint.core.claim import Claim, Confidence, Stance
from driftlint.core.exchange import Cut, Exchange, NoBody, Text
from driftlint.core.wording import counted, listed
from driftlint.evidence.gather import Scope, gather
from driftlint.evidence.knowledge import Knowledge
from driftlint.evidence.tally import Tally
from driftlint.evidence.weigh import weigh
from driftlint.live.bench import Bench, Lab
from driftlint.live.refusals import LARGE_BODY
from driftlint.live.trial import Failure, Trial
from driftlint.live.wire import JSON


@dataclass(frozen=True)
class Conclusions:
    claims: Sequence[Claim]
    failures: Sequence[Failure]
    tally: Tally


def conclude(lab: Lab, benches: list[Bench], known: Knowledge) -> Conclusions:
    """A log's requests are weighed by inference. A probe's are proof, and take their place."""
    tally = gather(filter(None, map(_as_evidence, lab.trials)), lab.contract, Scope())
    weighed = weigh(lab.contract, replace(known, tally=tally, model_claims=()), "server")
    claims = [claim for claim in weighed.claims if claim.site.part == "response"]
    claims += _with_nulls_regraded(benches)
    for bench in benches:
        claims += _not_json(bench)
        _note_leftover_crash(bench)
        _note_never_reached(bench)
    failures = [failure for bench in benches for failure in bench.failures.values()]
    return Conclusions((*known.model_claims, *claims), failures, tally)


def statuses(bench: Bench) -> str:
    return listed(sorted({str(trial.exchange.status or "no answer") for trial in bench.trials}))


def _with_nulls_regraded(benches: list[Bench]) -> Iterator[Claim]:
    """A server that refuses null for most optional fields means it where it takes one."""
    claims = [claim for bench in benches for claim in bench.claims]
    lenient = [c for c in claims if (c.stance, c.confidence) == (Stance.ADMITS_NULL, "possible")]
    is_strict = sum(bench.refused_nulls for bench in benches) > 2 * len(lenient)
    unenforced = {site for b in benches for rule, site in b.failures if rule == "accepts-invalid"}
    for claim in claims:
        is_meant = is_strict and claim in lenient and claim.site not in unenforced
        yield replace(claim, confidence="likely") if is_meant else claim


def _as_evidence(trial: Trial) -> Exchange | None:
    """A crash has a rule of its own, and the answer to an invalid request promises nothing."""
    exchange = replace(trial.exchange, time=None)
    is_oversized = exchange.status == 413 and len(trial.wire.body or b"") > LARGE_BODY
    if trial.result in ("crashed", "unknown") or is_oversized or exchange.status in (414, 431):
        return None
    is_excused = trial.is_accepted and any(b.kind != "absence" for b in trial.breaches)
    # Where the body as a whole is wrong or missing, an error has no field to name.
    is_excused |= trial.has_failed and any(
        not b.site.field and b.kind != "union" for b in trial.breaches
    )
    return replace(exchange, response=NoBody.NOT_LOGGED) if is_excused else exchange


def _not_json(bench: Bench) -> Iterator[Claim]:
    """A log may have lost a body's type or its end. An answer of our own has not."""
    for trial in (each for each in bench.trials if each.is_accepted and not each.breaches):
        offered = bench.operation.response_media(trial.exchange.status or 200)
        is_promised = offered and all(media.type == JSON for media in offered)
        if is_promised and type(trial.response) in (Text, Cut) and (field := offered[0].field):
            confidence: Confidence = "proven" if field.shape.types else "possible"
            evidence = trial.evidence("sends an answer that is not JSON")
            clause = field.shape.clause
            yield Claim(
                Stance.HAS_OTHER_TYPE,
                field.site,
                clause,
                confidence,
                evidence,
                count=1,
                limit="text",
            )
            return


def _note_leftover_crash(bench: Bench) -> None:
    """One that happened on the way to something else, and that no probe brought about again."""
    crashes = [
        t
        for t in bench.trials
        if t.result == "crashed" and t.exchange.status not in (502, 503, 504)
    ]
    if crashes and not any(rule == "server-error" for rule, _ in bench.failures):
        smallest = min(crashes, key=lambda t: (len(t.breaches), len(t.wire.body or b"")))
        bench.crashed(None, smallest, "a request")


def _note_never_reached(bench: Bench) -> None:
    if bench.base or not bench.is_inference or not bench.trials:
        return
    first, site, clause = bench.trials[0], bench.body_site, bench.operation.node.clause
    detail = f"accepts none of {counted(len(bench.trials), 'request')}: {statuses(bench)}"
    crashes = [each for each in bench.trials if each.result == "crashed" and not each.breaches]
    if 2 * len(crashes) > sum(not each.breaches for each in bench.trials):
        message = f"the server {crashes[0].reaction} for valid requests, and accepts none"
        advice = "look in the server's log for why it fails, then run again"
        bench.fail("server-error", site, clause, message, crashes[0], detail, advice=advice)
        return
    # The id of something that does not exist is refused with reason, and 501 is "not here".
    status = first.exchange.status
    is_excused = status == 501 or ("path" in first.request and status == 404)
    message = f"`{bench.operation.name}` never reached the model, so it is not tested"
    grade = {"confidence": "possible"} if is_excused else {"confidence": "likely", "is_fatal": True}
    bench.fail("rejects-valid", site, clause, message, first, detail, **grade)
