"""Tells how far a process of the pool is with a shard that goes through a whole log."""

from collections.abc import Callable
from contextvars import ContextVar

from driftlint.traffic.io.blocks import ByteCounter
from driftlint.traffic.shares import WorkShare

STEP = 2**20  # bytes

# Unset where there is no one to tell, as on a cluster.
listener = ContextVar[Callable[[int], None] | None]("listener", default=None)


def counter_for(share: WorkShare) -> ByteCounter:
    """Return a counter of the bytes read, which now and then tells the share's part of them."""
    untold = 0

    def advance(size: int) -> None:
        nonlocal untold
        untold += size
        if abs(untold) >= STEP and (tell := listener.get()):
            tell(untold // share.total)
            untold = 0

    return advance
