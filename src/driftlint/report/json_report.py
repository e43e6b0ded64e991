"""The JSON report. It always holds every finding, notes included."""

import json
import math
from dataclasses import asdict

from driftlint.core.report import Finding, Report
from driftlint.core.values import Json

VERSION = 1


def render(report: Report, verbose: bool) -> str:
    coverage = report.coverage
    document = {
        "version": VERSION,
        "findings": [_finding(finding) for finding in report.findings],
        "causes": [],
        **(report.supplement.as_json() if report.supplement else {}),
        "coverage": {
            "records": coverage.records,
            "skipped": dict(sorted(coverage.skipped.items())),
            "requests": coverage.requests,
            "checked": coverage.checked,
            "not_checked": coverage.not_checked,
            "details": coverage.details,
        },
    }
    return json.dumps(_finite(document), indent=2) + "\n"


def _finding(finding: Finding) -> Json:
    location, fix = finding.location, finding.fix
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "confidence": finding.confidence,
        "operation": finding.operation,
        "in": finding.part,
        "field": finding.field,
        "values": finding.values,
        "count": finding.count,
        "message": finding.message,
        "help": finding.help,
        "location": {key: getattr(location, key) for key in ("file", "line", "column", "pointer")},
        "evidence": [asdict(evidence) for evidence in finding.evidence],
        "fix": fix and {"title": fix.title, "safety": fix.safety, "effect": fix.effect},
        "reproduce": finding.reproduce,
    }


def _finite(value: Json) -> Json:
    """JSON has no NaN or infinity, which logs and YAML do."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
