"""Charts of failures over time, as inline SVG.

Horizontal positions are percentages and nothing is scaled, so that text and textures keep their
size on a phone.
"""

from collections.abc import Iterator, Sequence
from itertools import count

from driftlint.core.wording import counted
from driftlint.incident.summary import CauseRow, Incident
from driftlint.incident.trend import Bins
from driftlint.report.formats.html.fills import DISTINCT, fill_of
from driftlint.report.formats.html.markup import Markup, joined, tag
from driftlint.report.sections.cause import headline
from driftlint.report.sections.incident import clock

_UNITS = (("week", 604_800), ("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))
_PLOT_PX, _SMALL_PLOT_PX, _MARGIN_PX = 200, 36, 24
_MOST_TICKS = 6

ChartSeries = tuple[str, str, Sequence[int]]  # name, fill, count by bin


def timeline(incident: Incident, rows: Sequence[CauseRow]) -> Markup:
    """Return the figure of failures stacked by cause, above a small chart of all requests."""
    bins = incident.bins
    if bins is None:
        return Markup()  # the opening says that the log has no times
    if bins.count == 1:
        return tag("p", f"No timeline: the log spans one {_period(bins)}.", class_="quiet")
    parts = []
    if any(incident.history):
        caption = f"Failed requests per {_period(bins)}, by cause"
        parts += [tag("h2", caption), _stacked(incident, bins, _series(incident, rows), caption)]
    if incident.has_only_errors:
        return tag("figure", *parts)
    caption = f"All requests per {_period(bins)}"
    parts += [tag("p", caption, class_="caption") if parts else tag("h2", caption)]
    parts += [_small_chart(incident, bins, ("all requests", "currentColor", incident.traffic))]
    return tag("figure", *parts)


def cause_chart(incident: Incident, row: CauseRow, fill: str) -> Markup:
    """Return a small chart of one cause over time, or nothing if there is no history to show.

    It has a scale of its own, as the onset of a small cause is lost beside a large one.
    """
    bins = incident.bins
    if bins is None or bins.count == 1 or not any(row.history):
        return Markup()
    return _small_chart(incident, bins, (headline(incident, row), fill, row.history))


def _series(incident: Incident, rows: Sequence[CauseRow]) -> list[ChartSeries]:
    largest = rows[:DISTINCT]
    series: list[ChartSeries] = [
        (headline(incident, row), fill_of(rank), row.history) for rank, row in enumerate(largest)
    ]
    if sum(row.requests for row in largest) < incident.failures:
        by_bin = zip(incident.history, *(row.history for row in largest), strict=True)
        rest = [max(0, total - sum(counts)) for total, *counts in by_bin]
        series.append(("smaller causes", fill_of(DISTINCT), rest))
    return series


def _stacked(incident: Incident, bins: Bins, series: Sequence[ChartSeries], label: str) -> Markup:
    peak = max(map(sum, zip(*(counts for _, _, counts in series), strict=True)))
    steps = (factor * 10**power for power in count() for factor in (1, 2, 5))
    step = next(step for step in steps if step * 6 >= peak)
    top, axis_y = max(1, -(-peak // step)) * step, _MARGIN_PX + _PLOT_PX
    return tag(
        "svg",
        *(_grid_line(level, axis_y - _PLOT_PX * level / top) for level in range(0, top + 1, step)),
        *_bars(incident, bins, series, axis_y, _PLOT_PX / top),
        _rise(incident, bins, axis_y),
        *_ticks(incident, bins, axis_y),
        class_="chart",
        height=axis_y + _MARGIN_PX,
        role="img",
        aria_label=f"{label}; at most {peak:,}. The table below has the totals.",
    )


def _small_chart(incident: Incident, bins: Bins, series: ChartSeries) -> Markup:
    name, _, counts = series
    peak, axis_y = max(1, *counts), _SMALL_PLOT_PX + 8
    return tag(
        "svg",
        _grid_line(0, axis_y),
        _grid_line(peak, axis_y - _SMALL_PLOT_PX),
        *_bars(incident, bins, [series], axis_y, _SMALL_PLOT_PX / peak),
        *_ticks(incident, bins, axis_y),
        class_="chart lane",
        height=axis_y + _MARGIN_PX,
        role="img",
        aria_label=f"{name}, per {_period(bins)}; at most {peak:,}",
    )


def _bars(
    incident: Incident, bins: Bins, series: Sequence[ChartSeries], axis_y: float, px_each: float
) -> Iterator[Markup]:
    for index in range(bins.count):
        start, top = bins.start + index * bins.width, axis_y
        for name, fill, counts in series:
            if counts[index]:
                height = max(1, counts[index] * px_each)  # one request in a million still shows
                top -= height
                yield tag(
                    "rect",
                    tag("title", f"{clock(incident, start)}, {name}: {counts[index]:,}"),
                    x=_x_position(bins, start + bins.width * 0.06),
                    y=f"{top:.1f}",
                    width=f"{88 / bins.count:.2f}%",
                    height=f"{height:.1f}",
                    fill=fill,
                )


def _grid_line(value: int, y: float) -> Markup:
    """Return a grid line, with its label shortened to fit the gutter."""
    unit, suffix = (10**6, "M") if value >= 10**6 else (1000, "k") if value >= 10**4 else (1, "")
    label = f"{value / unit:.3g}{suffix}" if suffix else f"{value:,}"
    at = f"{y:.1f}"
    line = tag("line", x1=0, x2="100%", y1=at, y2=at)
    return joined((line, tag("text", label, x=-6, y=at, class_="level")))


def _rise(incident: Incident, bins: Bins, axis_y: int) -> Markup:
    if not incident.rose_at:
        return Markup()
    x = _x_position(bins, incident.rose_at)
    is_late = incident.rose_at > bins.start + bins.count * bins.width / 2
    text = f"rose at {clock(incident, incident.rose_at)}"
    anchor, dx = ("end", -6) if is_late else ("start", 6)
    return tag(
        "g",
        tag("line", x1=x, x2=x, y1=2, y2=axis_y),
        tag("text", text, x=x, dx=dx, y=13, text_anchor=anchor),
        class_="rise",
    )


def _ticks(incident: Incident, bins: Bins, axis_y: int) -> Iterator[Markup]:
    """Yield the time axis's ticks and labels, at round times.

    A phone hides every second label.
    """
    length = bins.count * bins.width
    step = next(
        step
        for step in count(bins.width, bins.width)
        if step * _MOST_TICKS >= length and _is_round(step)
    )
    first = -(-bins.start // step) * step
    for index, time in enumerate(range(first, bins.start + length, step)):
        x = _x_position(bins, time)
        yield tag("line", x1=x, x2=x, y1=axis_y, y2=axis_y + 5)
        kind = "tick minor" if index % 2 else "tick"
        yield tag("text", clock(incident, time), x=x, y=axis_y + 18, class_=kind)


def _is_round(seconds: int) -> bool:
    """Whether a duration divides a minute, an hour or a day evenly, or is whole days."""
    spans = ((1, 60), (60, 3600), (3600, 86_400))
    is_part = any(seconds % unit == 0 and whole % seconds == 0 for unit, whole in spans)
    return is_part or seconds % 86_400 == 0


def _x_position(bins: Bins, time: float) -> str:
    return f"{100 * (time - bins.start) / (bins.count * bins.width):.2f}%"


def _period(bins: Bins) -> str:
    name, seconds = next(unit for unit in _UNITS if bins.width % unit[1] == 0)
    return counted(bins.width // seconds, name).removeprefix("1 ")
