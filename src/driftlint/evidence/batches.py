"""Cuts a stream of exchanges into batches, which are judged a column at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from time import perf_counter

from driftlint.core.exchange import Exchange

MOST_RECORDS = 320  # more would not stay in the processor's cache
# Parsing takes time in proportion to size, so this bounds a batch's memory, whatever it holds.
# Where the cuts fall has no effect on a tally.
MOST_READING_S = 0.01


def batches(exchanges: Iterable[Exchange]) -> Iterator[list[Exchange]]:
    remaining = iter(exchanges)
    while True:
        batch, deadline = [], perf_counter() + MOST_READING_S
        for exchange in islice(remaining, MOST_RECORDS):
            batch.append(exchange)
            if perf_counter() > deadline:
                break
        if not batch:
            return
        yield batch
