"""Counts rejections over time, and finds when their share rose."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from driftlint.evidence.collect.counters import Occurrences, Timeline

MAX_BINS = 48
# Bins are cut at round times. Beyond these, they are whole weeks.
_BIN_WIDTHS_S = (
    1,
    2,
    5,
    10,
    15,
    30,
    60,
    120,
    300,
    600,
    900,
    1800,
    3600,
    7200,
    21_600,
    43_200,
    86_400,
)
_WEEK_S = 604_800
# A rise at least doubles the share, with a log-likelihood ratio that steady traffic seldom reaches.
_MIN_LOG_RATIO = 8
_MIN_REQUESTS_BEFORE = 30  # with fewer requests before it, the log only starts in the middle
_ALL_ALONG_CHANCE, _STOPPED_CHANCE = 0.002, 1e-4
_FEWEST_BUCKETS = 20
_FEWEST_ALL_ALONG = 4  # failures, and seconds of the log; fewer fit any course
_FEWEST_AFTER = 20  # requests


@dataclass(frozen=True)
class Bins:
    """Consecutive time intervals of equal width, in seconds since the epoch."""

    start: int
    width: int
    count: int

    def of(self, timeline: Timeline) -> tuple[int, ...]:
        """Return a timeline's count in each bin.

        A bucket that straddles bins is shared out by length, so that none gets a false spike.
        """
        shares = [0.0] * self.count
        for start, count in timeline.buckets.items():
            at, end = start, start + timeline.width
            while at < end:
                position = (at - self.start) // self.width
                until = min(end, self.start + (position + 1) * self.width)
                shares[min(max(position, 0), self.count - 1)] += (
                    count * (until - at) / timeline.width
                )
                at = until
        return tuple(round(share) for share in shares)


@dataclass(frozen=True)
class Course:
    """Whether a cause's first and last failure are further from the log's ends than by chance."""

    is_from_start: bool = False
    is_to_end: bool = False
    has_stopped: bool = False  # by a much stricter test than that of `is_to_end`
    rose_at: float | None = None  # if that was after it began


def course_of(requests: Timeline, seen: Occurrences, failures: Timeline) -> Course:
    """Return the course of some failures among all requests."""
    if not seen.is_timed:
        return Course()
    before = sum(n for start, n in requests.buckets.items() if start + requests.width <= seen.first)
    after = sum(n for start, n in requests.buckets.items() if start > seen.last)
    during = requests.buckets.total() - before - after
    # Retries and bursts are not independent, so those of one bucket count once.
    # A log of a few seconds has too few buckets for that.
    count = len(failures.buckets) if len(requests.buckets) >= _FEWEST_BUCKETS else seen.count

    def is_by_chance(gap: int) -> bool:
        is_short = 2 * gap <= during and _chance(count, during, gap) > _ALL_ALONG_CHANCE
        return is_short and min(seen.count, len(requests.buckets)) >= _FEWEST_ALL_ALONG

    rose_at = rise_time(requests, failures, [seen.first])
    return Course(
        is_from_start=is_by_chance(before) and rose_at != seen.first,
        is_to_end=is_by_chance(after),
        has_stopped=is_long_absence(count, during, after),
        rose_at=rose_at if rose_at and rose_at > seen.first else None,
    )


def is_long_absence(failures: int, during: int, after: int) -> bool:
    """Whether chance would hardly leave the later requests without one, at the earlier rate."""
    return after >= _FEWEST_AFTER and _chance(failures, during, after) < _STOPPED_CHANCE


def _chance(failures: int, during: int, gap: int) -> float:
    """Return the chance that steady failures miss a gap. The first of them only sets the start."""
    return float((during / max(during + gap, 1)) ** max(failures - 1, 0))


def bins_for(span: Occurrences) -> Bins:
    """Return at most MAX_BINS bins that cover a span and start at round times."""
    first, last = int(span.first), int(span.last)
    weeks = _WEEK_S * ((last - first) // _WEEK_S // (MAX_BINS - 2) + 1)
    width = next((w for w in _BIN_WIDTHS_S if last // w - first // w < MAX_BINS), weeks)
    return Bins(first // width * width, width, last // width - first // width + 1)


def rise_time(requests: Timeline, rejections: Timeline, onsets: Sequence[float]) -> float | None:
    """Return when the share of rejections stepped up, or None if it did not.

    The time is exact if a cause's onset falls there, and otherwise the start of a bucket.
    """
    aligned = Timeline(requests.width)
    aligned.merge(rejections)
    total, failed = requests.buckets.total(), aligned.buckets.total()
    best, moment, before, failed_before = float(_MIN_LOG_RATIO), None, 0, 0
    for start in sorted(requests.buckets):
        after, failed_after = total - before, failed - failed_before
        if before >= _MIN_REQUESTS_BEFORE and failed_after * before > 2 * failed_before * after:
            ratio = (
                _log_likelihood(failed_before, before)
                + _log_likelihood(failed_after, after)
                - _log_likelihood(failed, total)
            )
            if ratio > best:
                best, moment = ratio, start
        before += requests.buckets[start]
        failed_before += aligned.buckets[start]
    if moment is None:
        return None
    near = (onset for onset in onsets if moment - requests.width <= onset < moment + requests.width)
    return next(near, float(moment))


def _log_likelihood(failed: int, total: int) -> float:
    return sum(part * math.log(part / total) for part in (failed, total - failed) if part > 0)
