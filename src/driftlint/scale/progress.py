"""Tells the parent of a pool how far a process is with its shard, and what it has set aside."""

from collections.abc import Callable
from contextvars import ContextVar

from driftlint.traffic.aside import BatchKeeper
from driftlint.traffic.io.blocks import ByteCounter
from driftlint.traffic.shares import WorkShare

STEP = 2**20  # bytes

# Unset where there is no one to tell, as on a cluster.
listener = ContextVar[Callable[[int], None] | None]("listener", default=None)
keeper = ContextVar[BatchKeeper]("keeper")  # set in the parent too, which reads what remains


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
