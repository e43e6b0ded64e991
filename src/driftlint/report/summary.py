"""The sentences that end a report: what was found, and what was and was not checked."""

from collections import Counter

from driftlint.core.report import SEVERITIES, Finding, Report
from driftlint.core.wording import counted

_PARTS = {
    "body": "request body",
    "query": "query parameter",
    "header": "header",
    "path": "path parameter",
    "cookie": "cookie",
    "response": "response",
}


def whereabouts(finding: Finding) -> str:
    """As in "POST /v1/predict, request body"."""
    return ", ".join(filter(None, (finding.operation, _PARTS.get(finding.part or ""))))


def closing_sentences(report: Report, verbose: bool) -> list[str]:
    coverage = report.coverage
    checked = f" Checked {', '.join(coverage.checked)}." if coverage.checked else ""
    sentences = [f"{'' if report.supplement else _totals(report, verbose)}{checked}".strip()]
    if coverage.not_checked:
        hint = " (see --verbose)" if coverage.details and not verbose else ""
        sentences.append(f"Not checked: {'; '.join(coverage.not_checked)}{hint}.")
    return [*report.remarks, *sentences]


def _totals(report: Report, verbose: bool) -> str:
    counts = Counter(finding.severity for finding in report.findings)
    phrases = [counted(counts[severity], severity) for severity in SEVERITIES if counts[severity]]
    loud = [finding for finding in report.findings if finding.severity != "note"]
    places = {(finding.rule, finding.location) for finding in loud}
    if len(places) < len({(f.rule, f.location, f.operation, f.part, f.field) for f in loud}):
        last_loud = -2 if counts["note"] else -1
        phrases[last_loud] += f" at {counted(len(places), 'place')} in the contract"
    if counts["note"] and not verbose:
        phrases[-1] += " (see --verbose)"
    if not counts["error"] and not counts["warning"]:
        phrases.insert(0, "No errors or warnings")
    safeties = Counter(finding.fix.safety for finding in report.findings if finding.fix)
    if safeties["safe"]:
        phrases.append(f"{safeties['safe']:,} fixable with --fix")
    if safeties["unsafe"]:
        phrases.append(f"{safeties['unsafe']:,} fixable with --fix --unsafe-fixes")
    phrases += (f"{count:,} {why}" for why, count in report.exempted.items())
    return ", ".join(phrases) + "."
