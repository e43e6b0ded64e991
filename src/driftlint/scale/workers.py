"""The interface that a pool of processes and a cluster share."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

from driftlint.scale.job import Job


class WorkItem(Protocol):
    """Anything that a worker can be given: a log, a span or a batch of files."""

    @property
    def name(self) -> str:
        """What an error message calls the item."""


Item = TypeVar("Item", bound=WorkItem)
WorkResult = TypeVar("WorkResult")


class Workers(Protocol):
    """Runs a function on many items, up to `count` of them at a time."""

    count: int

    def each(
        self, work: Callable[[Job, Item], WorkResult], items: Iterable[Item]
    ) -> Iterator[tuple[Item, WorkResult]]:
        """Yield each item with the result of `work` on it, in the order that they finish.

        An item that fails raises an `UnusableInput` that names it.
        """
