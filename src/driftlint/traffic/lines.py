"""Numbered lines of bounded length."""

from collections.abc import Iterator
from itertools import chain, compress

from driftlint.traffic.account import TOO_LONG, Account
from driftlint.traffic.archives import Blocks

MAX_LINE = 32 * 2**20

Lines = Iterator[tuple[int, bytes]]


def numbered_lines(blocks: Blocks, account: Account) -> Lines:
    """Without the empty ones. No Python code runs for each line."""
    return chain.from_iterable(_lines_by_block(blocks, account))


def _lines_by_block(blocks: Blocks, account: Account) -> Iterator[Lines]:
    number, size = 1, 0
    unfinished: list[bytes] = []
    for block in chain(blocks, [b"\n"]):
        *lines, rest = block.split(b"\n")
        if lines:
            if size + len(lines[0]) > MAX_LINE:
                account.skipped[TOO_LONG] += 1
                lines[0] = b""
            else:
                lines[0] = b"".join([*unfinished, lines[0]])
            unfinished, size = [], 0
            yield compress(enumerate(lines, number), lines)
            number += len(lines)
        size += len(rest)
        if size <= MAX_LINE:
            unfinished.append(rest)
