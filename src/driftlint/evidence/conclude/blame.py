"""Decides who is at fault for a failure: the contract, the server, the client or an outage."""

import json
from typing import Literal, NamedTuple

from driftlint.core.claim import Confidence, Evidence
from driftlint.core.values import UNSTATED, Json
from driftlint.core.wording import counted
from driftlint.evidence.attribution.reason import Reason
from driftlint.evidence.collect.counters import Occurrences
from driftlint.evidence.collect.redaction import HIDDEN, KeptValue
from driftlint.evidence.collect.tally import Rejections, Signature
from driftlint.evidence.conclude.observations import Observations, is_change_over_time
from driftlint.evidence.conclude.spelling import is_next_version, misspelling_of
from driftlint.evidence.conclude.trial import Trial
from driftlint.validate.violation import admitting

Blame = Literal["stale-contract", "stricter-server", "client", "outage", "undetermined"]
BlameBasis = Literal[
    "model admits",  # spec and server refuse what the model can take
    "model refuses",
    "accepted elsewhere",  # the same violation got a 2xx: another replica, or before a change
    "one replica",  # no success has a body, but the same clients succeed on the others
    "spec admits",
    "typo",  # a misspelling of a valid value
    "many clients",  # keep sending a value that no other witness confirms
    "spec refuses",  # so spec and server agree
    "wrong content type",
    "wrong tensor",  # the model takes another name, shape or datatype
    "own answer",  # the server's response fails the server's own validation
    "everything fails",  # for a while, whatever the requests hold
    "unavailable",  # the status or the error is about capacity
    "suspect",  # the model and the contract disagree, and the log does not show what was sent
    "too little known",
]

MANY_CLIENTS = 3


class BlameResult(NamedTuple):
    """Who is at fault for a failure, how certain that is, and why."""

    blame: Blame
    confidence: Confidence
    basis: BlameBasis
    evidence: Evidence | None = None
    meant: str | None = None  # the valid value that was misspelled


UNDETERMINED = BlameResult("undetermined", "possible", "too little known")


def blame_for(
    reason: Reason,
    kept: KeptValue,
    refused: Rejections,
    sizes: Occurrences,
    observed: Observations,
    trial: Trial,
) -> BlameResult:
    """Return who is at fault for the failures that have one reason and one value.

    `refused` is all the requests that show this reason with this value, and `sizes` has their
    offending numbers or lengths. Only a reason that has passed its `trial` is proven.
    """
    result = _by_evidence(reason, kept, refused, sizes, observed, trial)
    is_unchecked = reason.is_guess and not (
        trial.is_tested or result.evidence or reason.is_from_model
    )
    is_doubted = trial.is_contradicted and result.basis != "model admits"
    if result.confidence == "proven" and (is_doubted or is_unchecked):
        return result._replace(confidence="likely")
    return result


def blame_without_reason(signature: Signature, *, is_outage: bool) -> BlameResult:
    """Return who is at fault for failures that nothing in their requests explains."""
    if is_outage:
        is_stated = signature.outcome == "overload"
        return BlameResult("outage", "likely", "unavailable" if is_stated else "everything fails")
    if signature.is_complete and signature.outcome == "rejected":
        return BlameResult("stricter-server", "likely", "spec admits")
    return UNDETERMINED


def _by_evidence(
    reason: Reason,
    kept: KeptValue,
    refused: Rejections,
    sizes: Occurrences,
    observed: Observations,
    trial: Trial,
) -> BlameResult:
    value = UNSTATED if kept == HIDDEN else json.loads(kept)
    certainty: Confidence = "proven" if reason.is_named else "likely"
    # What the model or other requests admit under another condition says nothing of this one.
    is_conditional = any(each.part != "log" for each in trial.when)
    if result := _by_protocol(reason, value, certainty, observed, trial):
        return result
    if is_conditional:
        result = None
    elif reason.kind == "value" and value is not UNSTATED:
        result = _by_vocabulary(reason, value, observed, trial)
    else:
        result = _by_model_claims(reason, value, sizes, observed)
    if result:
        return result
    if trial.when and not (is_conditional or trial.is_tested):
        return BlameResult("stricter-server", "likely", "one replica")
    if reason.validity == "valid":
        if reason.is_from_model and not (trial.alike or trial.when):
            return BlameResult("stale-contract", certainty, "model refuses")
        return BlameResult("stricter-server", certainty, "spec admits")
    if not is_conditional and (
        result := _by_acceptance(reason, kept, refused, sizes, observed, trial)
    ):
        return result
    if reason.kind == "value" and not is_conditional:
        return _by_spelling_and_spread(reason, value, refused)
    if reason.keyword == "contentMediaType":
        return BlameResult("client", "likely", "wrong content type")
    if reason.validity == "invalid" or reason.keyword == "syntax":
        return BlameResult("client", certainty, "spec refuses")
    return UNDETERMINED


def accepted_alike(
    reason: Reason, kept: KeptValue, sizes: Occurrences, observed: Observations
) -> Occurrences | None:
    """Return the accepted requests that violate the spec in the same way or further, if any."""
    if reason.kind == "other" or (kept == HIDDEN and reason.kind in ("value", "extra")):
        return None
    accepted = observed.tolerated(reason.site, reason.kind, kept or None)
    bound = reason.bound
    if bound and accepted.measures and any(map(accepted.reach(bound).refuses, sizes.measures)):
        return None
    return accepted if accepted.count else None


def _by_protocol(
    reason: Reason, value: Json, certainty: Confidence, observed: Observations, trial: Trial
) -> BlameResult | None:
    """Return the blame for a response, a content type or a tensor, if one is at fault."""
    if reason.site.part == "response":
        return BlameResult("stale-contract", certainty, "own answer")
    if reason.validity == "invalid" and reason.site[1:] == ("header", ("content-type",)):
        return BlameResult("client", "likely", "spec refuses")
    if not reason.is_tensor or reason.unit == "rows" or trial.has_flipped or trial.when:
        return None
    is_name = reason.kind == "value" and reason.validity == "valid" and not reason.when
    is_in_spec = is_name and observed.denying(reason.site, value)
    return None if is_in_spec else BlameResult("client", certainty, "wrong tensor")


def _by_vocabulary(
    reason: Reason, value: Json, observed: Observations, trial: Trial
) -> BlameResult | None:
    if declaring := observed.declaring(reason.site, value):
        if reason.validity != "valid":
            return BlameResult(
                "stale-contract", declaring.confidence, "model admits", declaring.evidence
            )
    elif denying := observed.denying(reason.site, value):
        if trial.alike and not trial.has_flipped:
            return None  # the value works, so this is not the only model that serves it
        if reason.validity == "valid":
            return BlameResult(
                "stale-contract", denying.confidence, "model refuses", denying.evidence
            )
        meant = misspelling_of(value, denying.values)
        basis: BlameBasis = "typo" if meant else "model refuses"
        return BlameResult("client", denying.confidence, basis, denying.evidence, meant)
    return None


def _by_model_claims(
    reason: Reason, value: Json, sizes: Occurrences, observed: Observations
) -> BlameResult | None:
    is_unnamed = reason.kind in ("value", "extra") and value is UNSTATED
    if (
        reason.validity != "invalid"
        or is_unnamed
        or reason.kind == "other"
        or reason.kind == "union"
    ):
        return None
    site = reason.site.child(value) if reason.kind == "extra" else reason.site
    mismatch = admitting(reason.kind)
    for claim in observed.model_claims:
        if (claim.site, claim.mismatch) != (site, mismatch) or claim.confidence == "possible":
            continue
        if reason.kind == "bound":
            bound = claim.bound if claim.keyword == reason.keyword else None
            if not bound or all(bound.has_limit and bound.refuses(n) for n in sizes.measures):
                continue
        elif reason.kind in ("shape", "type") and claim.limit not in (value, *sizes.measures):
            continue
        return BlameResult("stale-contract", claim.confidence, "model admits", claim.evidence)
    return None


def _by_acceptance(
    reason: Reason,
    kept: KeptValue,
    refused: Rejections,
    sizes: Occurrences,
    observed: Observations,
    trial: Trial,
) -> BlameResult | None:
    # That a framework converted "3" to 3 says nothing of "12,50".
    if reason.kind in ("type", "other") and not reason.is_tensor:
        return None
    accepted = accepted_alike(reason, kept, sizes, observed)
    if reason.validity == "unknown" and (trial.has_flipped or trial.has_ended or trial.when):
        accepted = accepted or trial.alike
    if not accepted:
        return None
    has_flipped = is_change_over_time(accepted.count, accepted.last, refused.seen)
    when = "until the refusals began" if has_flipped else "too"
    detail = f"accepted in {counted(accepted.count, 'request')} {when}, first at {accepted.at}"
    evidence = Evidence("traffic", accepted.at, detail)
    blame: Blame = (
        "stricter-server" if has_flipped or reason.validity == "unknown" else "stale-contract"
    )
    return BlameResult(blame, "likely", "accepted elsewhere", evidence)


def _by_spelling_and_spread(reason: Reason, value: Json, refused: Rejections) -> BlameResult:
    listed = reason.limit if type(reason.limit) is list else []
    if meant := misspelling_of(value, listed):
        return BlameResult("client", "likely", "typo", meant=meant)
    if value is not UNSTATED and len(refused.clients) >= MANY_CLIENTS:
        return BlameResult("undetermined", "possible", "many clients")
    is_narrow = 0 < len(refused.clients) < MANY_CLIENTS and refused.requests.count < MANY_CLIENTS
    if reason.validity == "invalid" and is_narrow and not is_next_version(value, listed):
        return BlameResult("client", "possible", "spec refuses")
    return UNDETERMINED
