"""Enums that lack a value, list one too many, or are missing."""

from collections.abc import Iterator

from driftlint.checks.inputs import Inputs, rule
from driftlint.core.claim import Stance
from driftlint.core.report import Finding, Severity
from driftlint.core.wording import listed_values


@rule("stale-enum")
def stale_enum(inputs: Inputs) -> Iterator[Finding]:
    for dispute in inputs.disputes(Stance.ADMITS_VALUE):
        values = listed_values(dispute.values) or "a value"
        who = dispute.by(model="model declares", server="server accepts", response="server sends")
        message = f"{dispute.subject} lacks {values}, which the {who}"
        is_union = dispute.lead.clause.steps[-1:] in (("oneOf",), ("anyOf",))
        advice = f"add a branch for {values}" if is_union else f"add {values}"
        if not dispute.values:
            advice = f"read the value at {dispute.lead.evidence.at}, and add it"
        yield inputs.disputed("stale-enum", dispute, message, advice)


@rule("suspect-enum")
def suspect_enum(inputs: Inputs) -> Iterator[Finding]:
    for dispute in inputs.disputes(Stance.DOUBTS_VALUE):
        values = listed_values(dispute.values) or "a value"
        message = f"{dispute.subject} lacks {values}, which several clients keep sending"
        advice = "the server refuses it too; run with --model to see whether the model knows it"
        yield inputs.disputed("suspect-enum", dispute, message, advice)


@rule("dead-enum")
def dead_enum(inputs: Inputs) -> Iterator[Finding]:
    for dispute in inputs.disputes(Stance.REFUSES_VALUE):
        values = listed_values(dispute.values) or "a value"
        who = dispute.by(model="model does not know", server="server refuses", response="")
        message = f"{dispute.subject} lists {values}, which the {who}"
        if dispute.is_in_code:
            message = f"the code can give {dispute.subject} the value {values}, which the {who}"
            yield inputs.disputed(
                "dead-enum", dispute, message, "compute it as training did, or retrain"
            )
            continue
        severity: Severity | None = "warning" if dispute.is_response else None
        yield inputs.disputed("dead-enum", dispute, message, f"remove {values}", severity)


@rule("missing-enum")
def missing_enum(inputs: Inputs) -> Iterator[Finding]:
    """Reports a field that takes any text, where the model knows only some values."""
    for dispute in inputs.disputes(Stance.LACKS_ENUM):
        values = listed_values(dispute.values)
        message = f"{dispute.subject} takes any text, but the model knows only {values}"
        if dispute.lead.is_partial:
            message = f"{dispute.subject} takes any text, but the model has columns for {values}"
        yield inputs.disputed("missing-enum", dispute, message, "list the values in an enum")


@rule("unknown-category")
def unknown_category(inputs: Inputs) -> Iterator[Finding]:
    """Reports the values in accepted requests that the model does not know."""
    for dispute in inputs.disputes(Stance.SENDS_UNKNOWN_VALUE):
        values = listed_values(dispute.values) or "a value"
        message = f"{dispute.subject} was accepted with {values}, which the model does not know"
        advice = f"retrain with {values}, or have the server refuse what the model does not know"
        yield inputs.disputed("unknown-category", dispute, message, advice)
