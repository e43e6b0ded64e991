"""Plain-text summaries of an incident's causes, for the Markdown and HTML reports."""

from collections.abc import Iterator

from driftlint.core.privacy import is_stand_in
from driftlint.core.wording import counted, listed
from driftlint.incident.summary import CauseRow, Incident
from driftlint.report.details import advice
from driftlint.report.sections.breakdown import split
from driftlint.report.sections.cause import labelled_facts, reasoning
from driftlint.report.sections.incident import COLUMNS, cells, course, share_of

_MOST_NAMED = 3


def columns(incident: Incident, row: CauseRow) -> dict[str, str]:
    """Return a cause's row of the terminal table and its share, by column name."""
    by_name = dict(zip(COLUMNS, cells(incident, 0, row), strict=True))
    return {**by_name, "share": share_of(incident, row)}


def extent(incident: Incident, row: CauseRow) -> str:
    """Return a phrase for how many requests a cause affects, and from whom.

    For example: "1,102 requests to POST /predict (86% of failures), from 14 clients".
    """
    cell, refused = columns(incident, row), row.cause.refused
    share = cell["share"].replace("<", "under ")
    requests = (counted(row.requests, "request"), row.cause.key.site.operation)
    status = "" if incident.has_only_errors else f", status {cell['status']}"
    text = f"{' to '.join(filter(None, requests))} ({share} of failures{status})"
    clients = sorted(refused.clients)
    if len(clients) > _MOST_NAMED:
        return f"{text}, from {cell['clients']} clients"
    if any(map(is_stand_in, clients)):
        return f"{text}, from {counted(len(clients), 'client')}"
    return f"{text}, from {listed(clients)}" if clients else text


def blame_sentence(incident: Incident, row: CauseRow) -> str:
    """Return the sentence that explains a cause's blame, with its confidence."""
    return f"{reasoning(incident, row)} ({row.cause.blamed.confidence})."


def cause_facts(incident: Incident, row: CauseRow) -> Iterator[tuple[str, str]]:
    """Yield a cause's labelled facts, then an example's location and the fix, if any."""
    yield from labelled_facts(incident, row)
    if when := course(incident, row):
        yield "when", when
    if incident.breakdown:
        yield "by", split(incident, row)
    yield "example", str(row.cause.refused.seen.at)
    if row.finding and row.finding.fix:
        yield "fix", advice(row.finding.fix)
