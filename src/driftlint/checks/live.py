"""Findings for the faults that only a running server shows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from driftlint import catalog
from driftlint.core.report import Finding
from driftlint.live.trial import Failure
from driftlint.spec import Contract

_ADVICE = {
    "server-error": "handle the input, or refuse it with a 4xx and state the limit in the spec",
    "batch-mismatch": "give one result an item, in order and with its id, or describe the design",
    "accepts-invalid": "refuse what breaks it, or take it out of the spec",
    "misleading-error": "make the error name the real fault",
    "rejects-valid": "add an example that works to the spec, or give --traffic, --model or --param",
}
# The other rules that rest on no claim are about the spec alone, or about real clients.
_FROM_THE_TALLY = ("undocumented-status", "opaque-error")


def witnessed(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Of the findings that the rules for logs give, those that a live run has evidence for."""
    for finding in findings:
        is_claimed = any(claim.evidence.witness != "spec" for claim in finding.claims)
        if is_claimed or finding.rule in _FROM_THE_TALLY:
            evidence = tuple(
                replace(each, witness="server") if each.witness == "traffic" else each
                for each in finding.evidence
            )
            yield replace(finding, evidence=evidence)


def finding_of(failure: Failure, contract: Contract) -> Finding:
    severity = "error" if failure.is_fatal else catalog.rule(failure.rule).severity
    return Finding(
        failure.rule,
        "note" if failure.confidence == "possible" else severity,
        failure.confidence,
        failure.message,
        failure.clause,
        contract.locate(failure.clause),
        *failure.site,
        count=1,
        evidence=(failure.evidence,),
        help=failure.advice or _ADVICE[failure.rule],
    )
