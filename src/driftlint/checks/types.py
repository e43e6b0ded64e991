"""Types, nulls and tensor shapes on which the spec and a witness disagree."""

from collections.abc import Iterator

from driftlint.checks.inputs import Inputs, once_a_site, rule
from driftlint.core.claim import Stance
from driftlint.core.complaint import UNSTATED
from driftlint.core.report import Finding


@rule("type-mismatch")
def type_mismatch(inputs: Inputs) -> Iterator[Finding]:
    for dispute in inputs.disputes(Stance.HAS_OTHER_TYPE):
        lead = dispute.lead
        written = inputs.contract.node(lead.clause).value
        who = dispute.by(model="model has", server="server takes", response="server sends")
        if lead.keyword == "anyOf":
            message = f"the {who} a form of {dispute.subject} that fits none of its branches"
        elif lead.limit is UNSTATED:
            message = f"the {who} another type for {dispute.subject} than the spec gives"
        else:
            ours = f", not {written}" if type(written) is str else ""
            message = f"the {who} type {lead.limit} for {dispute.subject}{ours}"
        advice = "describe the type that really travels here"
        yield inputs.disputed("type-mismatch", dispute, message, advice)


@rule("null-mismatch")
def null_mismatch(inputs: Inputs) -> Iterator[Finding]:
    for dispute in inputs.disputes(Stance.ADMITS_NULL):
        who = dispute.by(model="model takes", server="server accepts", response="server sends")
        message = f"{dispute.subject} may not be null, but the {who} null"
        yield inputs.disputed("null-mismatch", dispute, message, _allow_null(inputs))
    for dispute in inputs.disputes(Stance.REFUSES_NULL):
        who = dispute.by(model="model", server="server", response="server")
        message = f"{dispute.subject} may be null, but the {who} refuses null"
        yield inputs.disputed("null-mismatch", dispute, message, "do not allow null")


@rule("shape-mismatch")
def shape_mismatch(inputs: Inputs) -> Iterator[Finding]:
    for dispute in inputs.disputes(Stance.HAS_OTHER_SHAPE):
        who = dispute.by(model="model has", server="server takes", response="server sends")
        size = dispute.lead.limit
        theirs = "another shape" if size is UNSTATED else f"size {size}"
        written = inputs.contract.node(dispute.lead.clause).value
        ours = (
            f"not {written}" if type(written) is int and size is not UNSTATED else "unlike the spec"
        )
        message = f"the {who} {theirs} for {dispute.subject}, {ours}"
        advice = "describe its real shape" if size is UNSTATED else f"set the size to {size}"
        yield inputs.disputed("shape-mismatch", dispute, message, advice)


@rule("ineffective-nullable")
def ineffective_nullable(inputs: Inputs) -> Iterator[Finding]:
    is_modern = inputs.contract.version >= (3, 1)
    why = "OpenAPI 3.1 dropped it" if is_modern else "the enum does not list null"
    advice = _allow_null(inputs) if is_modern else "add `null` to the enum"
    name = "ineffective-nullable"
    seen = [
        inputs.disputed(
            name,
            d,
            f"{d.subject} is null at times, and its `nullable` has no effect: {why}",
            advice,
            "warning",
        )
        for d in inputs.disputes(Stance.USES_IDLE_NULLABLE)
    ]
    written = [
        inputs.found(name, clause, f"`nullable` has no effect: {why}", advice, at=field.site)
        for field in inputs.fields_with("nullable")
        if (clause := field.shape.idle_nullable)
    ]
    yield from once_a_site(seen + written)


def _allow_null(inputs: Inputs) -> str:
    version = inputs.contract.version
    if version >= (3, 1):
        return 'add "null" to its types'
    return "add `nullable: true`" if version == (3, 0) else "add `x-nullable: true`"
