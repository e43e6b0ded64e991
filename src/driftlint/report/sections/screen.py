"""An incident as a screen: the answer first, the largest cause on top, and no more than fits."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from driftlint.core.report import Finding
from driftlint.core.wording import counted, listed, printable
from driftlint.evidence.collect.counters import MAX_DISTINCT
from driftlint.evidence.collect.tally import MOST_NAMED
from driftlint.incident.summary import CauseRow, Incident
from driftlint.report.histograms import histogram_lines
from driftlint.report.sections.breakdown import MOST_VALUES, breakdown_table, split
from driftlint.report.sections.cause import headline, labelled_facts, reasoning
from driftlint.report.sections.incident import (
    COLUMNS,
    MOST_EXPLAINED,
    MOST_ROWS,
    PARTIAL,
    cells,
    course,
    failed_starts,
    input_changes,
    opening,
    remarks,
    shown_rows,
    trend,
    verdict,
)
from driftlint.report.sections.layout import (
    ScreenLine,
    Styled,
    TextRole,
    clipped,
    labelled,
    length,
    paragraph,
    table,
)
from driftlint.report.sections.next_step import next_step

_WIDE = 100  # columns, from which the table has room for the clients
_NARROW = 70  # and below which it has none for the blame
_MOST_ON_A_TERMINAL = 20
_BRIEF_FACTS = ("error", "model", "suspect", "only if", "next")


class _Extent(NamedTuple):
    """How much of each part of the screen is shown."""

    rows: int = 1
    values: int | None = 1
    explained: int = 0
    in_full: int = 0  # of those that are explained
    is_clipped: bool = True  # a row of a table, and a closing sentence, has one line
    has_remarks: bool = False


def screen_lines(
    incident: Incident, width: int, height: int | None, verbose: bool, closing: Sequence[str] = ()
) -> list[ScreenLine]:
    """Return the totals, the table of causes, their explanations, remarks and closing sentences.

    Given a `height`, the parts are added in the order of their use, as long as they fit.
    """
    screen = _Screen(incident, width, verbose, closing)
    if height is None:
        most = len(incident.rows)
        rows, explained = (most, most) if verbose else (MOST_ROWS, MOST_EXPLAINED)
        values = None if verbose else MOST_VALUES
        return screen.lines(_Extent(rows, values, explained, explained, False, True))
    extent = _Extent()
    for steps in _additions():
        for step in steps:
            larger = extent._replace(**step)  # type: ignore[arg-type]
            if len(screen.lines(larger)) > height:
                break
            extent = larger
    lines = screen.lines(extent)
    lines = lines if len(lines) <= height else list(filter(None, lines))[:height]
    return [clipped(line, width) for line in lines]


def _additions() -> Iterator[list[dict[str, int]]]:
    """Yield runs of steps. A step that does not fit ends its run."""
    yield [{"rows": 2}, {"rows": 3}]
    yield [{"values": 2}, {"values": 3}]
    yield [{"explained": 1}]
    yield [{"is_clipped": False}]
    yield [{"rows": n} for n in range(4, 6)]
    yield [{"in_full": 1}]
    yield [{"rows": n} for n in range(6, MOST_ROWS + 1)]
    yield [{"values": n} for n in range(4, MOST_VALUES + 1)]
    yield [{"has_remarks": True}]
    yield [{"explained": n} for n in range(2, MOST_ROWS + 1)]
    yield [{"in_full": n} for n in range(2, MOST_ROWS + 1)]
    yield [{"rows": n} for n in range(MOST_ROWS + 1, _MOST_ON_A_TERMINAL + 1)]


class _Screen:
    def __init__(
        self, incident: Incident, width: int, verbose: bool, closing: Sequence[str]
    ) -> None:
        self._incident, self._width = incident, width
        self._rows = [row for row in shown_rows(incident, verbose=True) if row.requests or verbose]
        self._head = list(self._opening(verbose))
        self._remarks = [self._wrapped(text, indent=2) for text in remarks(incident, verbose)]
        drift = incident.input_drift
        self._remarks += filter(None, map(self._picture, drift if verbose else drift[:1]))
        self._closing = closing
        self._blocks: dict[tuple[int, bool], list[ScreenLine]] = {}

    def lines(self, extent: _Extent) -> list[ScreenLine]:
        rows = self._rows[: extent.rows]
        explained = min(extent.explained, len(rows))
        blocks = [line for n in range(explained) for line in self._block(n, n < extent.in_full)]
        if hint := self._hint(extent, explained, len(rows)):
            blocks += self._aside(hint, extent.is_clipped)
        closing = [self._aside(text, extent.is_clipped) for text in filter(None, self._closing)]
        parts = [
            self._head,
            self._table(rows, extent.is_clipped),
            self._breakdown(rows, extent),
            blocks,
            [line for each in self._remarks for line in each] if extent.has_remarks else [],
            [line for each in closing for line in each],
        ]
        return [line for part in parts if part for line in ([], *part)][1:]

    def _opening(self, verbose: bool) -> Iterator[ScreenLine]:
        incident = self._incident
        is_bad = incident.failures or incident.turned_away
        *lines, last = self._wrapped(opening(incident), "alarm" if is_bad else "strong")
        bars = trend(incident, self._width)
        if bars and length(last) + len(bars) + 4 <= self._width:
            yield from (*lines, [*last, (f"    {bars}", "bad")])
        else:
            yield from (*lines, last, *self._wrapped(bars, "bad"))
        yield from self._wrapped(failed_starts(incident), "alarm")
        if incident.is_partial:
            yield from self._wrapped(PARTIAL, "caution")
        if gate := incident.gate:
            yield from self._wrapped(verdict(gate), "good" if gate.passes else "alarm")
        for text in input_changes(incident, verbose):
            yield from self._wrapped(text, "caution", indent=2)

    def _picture(self, finding: Finding) -> list[ScreenLine]:
        lines = [f"`{finding.field}`:", *histogram_lines(finding.histograms)]
        return [clipped([(line, "plain")], self._width) for line in lines if finding.histograms]

    def _table(self, rows: Sequence[CauseRow], is_clipped: bool) -> list[ScreenLine]:
        if not rows:
            return []
        incident = self._incident
        texts = [cells(incident, number, row) for number, row in enumerate(rows, 1)]
        least = {"clients": _WIDE, "blame": _NARROW}
        shown = [
            at
            for at, name in enumerate(COLUMNS)
            if self._width >= least.get(name, 0) and any(each[at] != "-" for each in texts)
        ]
        body = [
            [(each[at], _role(COLUMNS[at], row)) for at in shown]
            for each, row in zip(texts, rows, strict=True)
        ]
        heading: list[Styled] = [(COLUMNS[at], "quiet") for at in shown]
        lines = table([heading, *body], self._width, {1}, is_clipped=is_clipped)
        if rest := incident.failures - sum(row.requests for row in rows):
            text = f"and {counted(rest, 'request')} with smaller causes (see --verbose)"
            lines += self._aside(text, is_clipped, "   ")
        return lines

    def _breakdown(self, rows: Sequence[CauseRow], extent: _Extent) -> list[ScreenLine]:
        texts = breakdown_table(self._incident, rows, extent.values)
        styled: list[list[Styled]] = [
            [(text, "plain" if number else "quiet") for text in row]
            for number, row in enumerate(texts)
        ]
        return table(styled, self._width, {1, 2, 3}, is_clipped=extent.is_clipped) if texts else []

    def _block(self, at: int, in_full: bool) -> list[ScreenLine]:
        if (at, in_full) not in self._blocks:
            self._blocks[at, in_full] = list(self._explanation(at + 1, self._rows[at], in_full))
        return self._blocks[at, in_full]

    def _explanation(self, number: int, row: CauseRow, in_full: bool) -> Iterator[ScreenLine]:
        incident, width, cause = self._incident, self._width, row.cause
        title = headline(incident, row).rstrip(".")
        why = f"{reasoning(incident, row)} ({cause.blamed.confidence})."
        yield from paragraph(
            [(f"{title}.", "strong"), (why, "plain")], width, (f"{number:<3}", "strong")
        )
        where = ", ".join(filter(None, (str(cause.refused.seen.at), cause.key.site.operation)))
        is_in_table = width >= _WIDE and cells(incident, number, row)[-1] == _clients(row)
        facts = (
            *labelled_facts(incident, row),
            ("when", course(incident, row)),
            ("by", split(incident, row) if incident.breakdown else ""),
            ("clients", "" if is_in_table else _clients(row)),
            ("example", where),
            ("next", next_step(incident, row)),
        )
        for label, text in facts:
            if in_full or label in _BRIEF_FACTS:
                yield from labelled((f"   {label:<9}", "label"), text, width)
        if in_full and (fix := row.finding and row.finding.fix):
            patch: tuple[tuple[str, TextRole, Sequence[tuple[int, str]]], ...] = (
                ("-", "bad", fix.removed),
                ("+", "good", fix.added),
            )
            for sign, role, lines in patch:
                for at, text in lines:
                    line = printable(f"{' ' * 12}{at} {sign} {text.strip()}")
                    yield clipped([(line, role)], width)

    def _hint(self, extent: _Extent, explained: int, rows: int) -> str:
        """Return the line that says what `--verbose` would add."""
        first = min(extent.in_full, explained) + 1
        numbers = f"{first}-{rows}" if first < rows else str(first)
        missing = [f"{numbers} in full"] if first <= rows else []
        if self._remarks and not extent.has_remarks:
            missing.append(f"{counted(len(self._remarks), 'remark')} on the log")
        return f"--verbose shows {', and '.join(missing)}." if missing else ""

    def _aside(self, text: str, is_clipped: bool, margin: str = "") -> list[ScreenLine]:
        if is_clipped:
            return [clipped([(margin + printable(text), "quiet")], self._width)]
        return paragraph([(text, "quiet")], self._width, (margin, "plain"))

    def _wrapped(self, text: str, role: TextRole = "plain", indent: int = 0) -> list[ScreenLine]:
        return paragraph([(text, role)], self._width, indent=indent)


def _clients(row: CauseRow) -> str:
    clients, named = row.cause.refused.clients, row.cause.refused.named_clients
    if named or not clients:
        return listed(named)
    count = f"{len(clients):,}{'+' if len(clients) >= MAX_DISTINCT else ''}"
    return (
        f"{count}, not named here; see the example's line" if len(clients) <= MOST_NAMED else count
    )


def _role(column: str, row: CauseRow) -> TextRole:
    if column != "when":
        return "strong" if column == "cause" else "plain"
    if row.cause.trial.has_ended:
        return "good"
    is_steady = row.is_all_along and not row.course.rose_at
    return "caution" if is_steady or row.course.has_stopped else "bad"
