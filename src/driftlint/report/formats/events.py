"""The lines that `triage --follow` prints off a terminal, as text or as JSON."""

import json
import time

from driftlint.core.report import Report
from driftlint.core.values import Json
from driftlint.core.wording import counted, moment, printable
from driftlint.incident.watch import CauseEvent
from driftlint.report import without_commands
from driftlint.report.formats.json import document_of, portable
from driftlint.report.sections.cause import headline
from driftlint.report.sections.incident import cause_json


def event_line(event: CauseEvent, *, as_json: bool) -> str:
    """Return one line that says when a cause began or ended, by the log's clock."""
    incident, row, cause = event.incident, event.row, event.row.cause
    seen = cause.refused.seen
    when = seen.first if event.kind == "began" else seen.last
    at = moment(when if seen.is_timed else time.time())
    if as_json:
        return _json_line({"event": event.kind, "time": at, "cause": cause_json(incident, row)})
    has_status = cause.statuses and not incident.has_only_errors
    facts = [
        cause.key.site.operation,
        f"status {'/'.join(sorted(cause.status_names))}" if has_status else "",
        counted(seen.count, "request"),
        cause.key.blame.replace("-", " "),
    ]
    text = f"{at} {event.kind:<7} {headline(incident, row)} ({', '.join(filter(None, facts))})"
    if event.kind == "ended":
        text += "; such requests succeed now" if cause.trial.has_ended else "; no more have come"
    elif event.kind == "revised":
        text += "; its requests are now under another cause"
    return without_commands(printable(text), "text") + "\n"


def report_line(report: Report) -> str:
    """Return the JSON report on one line, as the last of the events."""
    return _json_line({**document_of(report), "event": "report"})


def _json_line(value: Json) -> str:
    return without_commands(json.dumps(portable(value)), "json") + "\n"
