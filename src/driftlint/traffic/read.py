"""Reads the logs at given paths into exchanges, in this process."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain

from driftlint.config import LogFields
from driftlint.core.errors import UnusableInput
from driftlint.core.exchange import Exchange
from driftlint.core.window import TimeWindow
from driftlint.core.wording import counted, listed
from driftlint.traffic.aside import BatchKeeper, set_aside
from driftlint.traffic.detect import read_file
from driftlint.traffic.io import stores
from driftlint.traffic.io.blocks import ByteCounter, blocks_of, fetched_ahead
from driftlint.traffic.io.paths import Log, find_logs
from driftlint.traffic.join import joined
from driftlint.traffic.layers import Layers, layers_of
from driftlint.traffic.overlap import Overlap, counted_once
from driftlint.traffic.records.fields import LogFieldReader
from driftlint.traffic.records.parts import RequestPart
from driftlint.traffic.records.stats import SEVERAL_ERRORS, ReadStats, UnreadableLog


def read_traffic(
    paths: Sequence[str], fields: LogFields, stats: ReadStats, since: float | None = None
) -> Iterator[Exchange]:
    """Yield the exchanges in files, folders, globs, URLs and `-`, nearly in their order.

    Requests that are joined from several lines come last. Those before `since` may be left out.
    """
    logs = find_logs(paths, stats, since)
    layers, has_requests = layers_of(logs, fields), False
    stats.of_errors = layers.of_errors
    with closing(Overlap()) as overlap:
        alone = read_together(logs, layers, fields, stats, overlap.keep)
        for exchange in chain(alone, counted_once(overlap.rows(layers, stats), stats)):
            has_requests = True
            yield exchange
    if not has_requests:
        raise no_requests_error(logs, stats)
    finalize_stats(stats)


def read_together(
    logs: Sequence[Log],
    layers: Layers,
    fields: LogFields,
    stats: ReadStats,
    keep: BatchKeeper,
    advance: ByteCounter | None = None,
    *,
    is_eager: bool = False,
) -> Iterator[Exchange]:
    """Yield the requests in some logs, each once, however many lines it has.

    Those that another layer may have logged too go to `keep`. See `joined` for `is_eager`.
    """
    entries, has_layers = read_logs(logs, fields, stats, advance), bool(layers)
    for entry in entries:
        if type(entry) is Exchange and not (has_layers or stats.containers):
            yield entry
            continue
        exchanges = joined(chain([entry], entries), stats, is_eager=is_eager)
        for exchange in exchanges:
            if has_layers or stats.containers:  # Compose prints several layers as one log
                yield from set_aside(chain([exchange], exchanges), layers, stats, keep)
            else:
                yield exchange


def read_logs(
    logs: Sequence[Log], fields: LogFields, stats: ReadStats, advance: ByteCounter | None = None
) -> Iterator[Exchange | RequestPart]:
    """Return an iterator of the exchanges and unjoined request parts of each log in turn.

    A file that gives no record is noted in `stats.unreadable`.
    """
    return chain.from_iterable(_entries_by_file(logs, LogFieldReader(fields), stats, advance))


def noting_dropped(
    exchanges: Iterator[Exchange], window: TimeWindow, stats: ReadStats
) -> Iterator[Exchange]:
    """Return all the exchanges, and count those whose time is outside the window or unknown."""
    return exchanges if window.is_open else _noting_dropped(exchanges, window, stats)


def _noting_dropped(
    exchanges: Iterator[Exchange], window: TimeWindow, stats: ReadStats
) -> Iterator[Exchange]:
    for exchange in exchanges:
        if exchange.time is None:
            is_probe = exchange.method in ("GET", "HEAD") and "?" not in (exchange.target or "")
            if not (is_probe and (exchange.status or 0) < 400):
                stats.untimed[exchange.file] += 1
        elif not window.holds(exchange.time):
            stats.outside_window[exchange.file] += 1
        yield exchange


def no_requests_error(logs: Sequence[Log], stats: ReadStats) -> UnusableInput:
    """Return the error that explains why none of the logs gave a request."""
    if stats.failed_starts:
        (file, line), failure = max(stats.failed_starts.items())
        cause = f"no request was found, as the server failed to start: {failure}"
        return UnusableInput(f"{file}:{line}: {cause}. Read the traceback there.")
    causes = [stats.unreadable[log.name] for log in logs if log.name in stats.unreadable]
    if not causes:
        cause = "holds only responses whose requests are not in it"
        names = listed((log.name for log in logs), 3)
        return UnusableInput(f"{names}: {cause}. Give the whole log.")
    # An unknown layout has more to say than an empty file beside it.
    message, others = max(causes, key=len), len(logs) - 1
    rest = f"\n\nNo request was found in {counted(others, 'other file')} either."
    return UnusableInput(message + rest if others else message)


def finalize_stats(stats: ReadStats) -> None:
    """Sort the stats, and note the files that gave no request, or whose errors found none.

    Sorting makes them independent of the order of reading.
    """
    stats.skipped = +Counter(dict(sorted(stats.skipped.items())))
    for file, unpaired in stats.unpaired.items():
        if min(unpaired.failures, unpaired.tracebacks) >= SEVERAL_ERRORS:
            tracebacks = f"{unpaired.tracebacks:,} tracebacks in {file}"
            remedy = "give standard output and standard error as two files"
            stats.caution(f"{tracebacks}, which are too far from their failures ({remedy})")
    stats.cautions.sort()
    stats.passed_over |= dict.fromkeys(stats.unreadable, "no request found")


def _entries_by_file(
    logs: Sequence[Log],
    fields: LogFieldReader,
    stats: ReadStats,
    advance: ByteCounter | None,
) -> Iterator[Iterator[Exchange | RequestPart]]:
    for log in fetched_ahead(logs):
        if log.is_topic:
            from driftlint.traffic.topics import read_topic

            yield read_topic(log, fields, stats, advance)
            continue
        is_on_disk = log.size is not None and not stores.is_url(log.location)
        blocks, seekable = blocks_of(log, advance=advance), log.location if is_on_disk else None
        try:
            yield read_file(log.name, blocks, fields, stats, seekable, log=log)
        except UnreadableLog as problem:
            stats.unreadable[log.name] = str(problem)
