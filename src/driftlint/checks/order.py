"""Positions to which the spec gives another meaning than the model does."""

from collections.abc import Iterator

from driftlint.checks.inputs import Inputs, rule
from driftlint.core.claim import Stance
from driftlint.core.report import Finding
from driftlint.core.wording import listed_values


@rule("label-order")
def label_order(inputs: Inputs) -> Iterator[Finding]:
    for dispute in inputs.disputes(Stance.HAS_OTHER_LABEL_ORDER):
        message = f"{dispute.subject} puts the labels in another order than the model does"
        advice = f"use the model's order: {listed_values(dispute.values)}"
        yield inputs.disputed("label-order", dispute, message, advice)


@rule("feature-order")
def feature_order(inputs: Inputs) -> Iterator[Finding]:
    for dispute in inputs.disputes(Stance.HAS_OTHER_FEATURE_ORDER):
        subject = "the row" if dispute.is_in_code else dispute.subject
        message = f"{subject} puts the features in another order than the model does"
        advice = f"use the model's order: {listed_values(dispute.values)}"
        yield inputs.disputed("feature-order", dispute, message, advice)
