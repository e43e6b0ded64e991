"""Divides the work on logs that cannot be cut among processes, which each go through all."""

from typing import NamedTuple


class WorkShare(NamedTuple):
    """One of `total` sets into which requests, stripes or sections are divided."""

    number: int
    total: int

    def holds(self, key: int) -> bool:
        """Whether the request with this line number is in the share."""
        # Multiplied, as every request may have an even line.
        return (key * 0x9E3779B1 >> 32) % self.total == self.number

    def of(self, size: int) -> int:
        """Return the share's part of a size, such that those of all shares add up to it."""
        return (size + self.number) // self.total


WHOLE = WorkShare(0, 1)
