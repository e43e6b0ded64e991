"""Runs work on a Dask cluster that is already running."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.metadata import version
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

from driftlint.core.errors import UnusableInput
from driftlint.scale.job import Job
from driftlint.scale.workers import Item, WorkItem, WorkResult
from driftlint.traffic.records.stats import MoreLayers

CONNECT_S = 10
WITHOUT_WORKERS_S = 120  # an adaptive cluster starts its workers only once there is work
_BACKLOG = 64


@contextmanager
def connected(address: str, job: Job) -> Iterator["Cluster"]:
    """Connect to the Dask scheduler at `address`, and disconnect on leaving the context."""
    remedy = "Give a running Dask scheduler, as tcp://HOST:PORT"
    host, _, port = address.rpartition("://")[2].rpartition(":")
    if not host or not (port.isdecimal() and len(port) < 6 and 0 < int(port) < 2**16):
        raise UnusableInput(f"--cluster {address}: not a host and a port. {remedy}.")
    try:
        distributed = import_module("distributed")
    except ImportError:
        extra = "Install the extra: pip install 'driftlint[cluster]'"
        raise UnusableInput(f"--cluster needs Dask's `distributed`. {extra}.") from None
    try:
        client = distributed.Client(
            address, timeout=CONNECT_S, set_as_default=False, direct_to_workers=False
        )
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise UnusableInput(f"--cluster {address}: {_first_line(error)}. {remedy}.") from None
    log = logging.getLogger("distributed.client")
    log.addFilter(_is_no_traceback)  # a lost scheduler is reported as the shard that was not read
    try:
        yield Cluster(client, address, job)
    finally:
        client.close()  # which cancels what has not started
        log.removeFilter(_is_no_traceback)


class Cluster:
    """The `Workers` of a Dask cluster, which must have the same version of driftlint."""

    def __init__(self, client: Any, address: str, job: Job) -> None:
        self._client, self._address = client, address
        self._version = version("driftlint")
        self.count = max(sum(client.nthreads().values()), 1)
        # Sent once. Unlike scattered data, a task's result outlives the worker that held it.
        self._job = client.submit(_identity, job, pure=False)

    def each(
        self, work: Callable[[Job, Item], WorkResult], items: Iterable[Item]
    ) -> Iterator[tuple[Item, WorkResult]]:
        """Yield each item with its result as it finishes, keeping a bounded number submitted."""
        waiting = iter(items)
        running: dict[Any, Item] = {}
        done: SimpleQueue[Any] = SimpleQueue()
        while True:
            for item in islice(waiting, self.count + _BACKLOG - len(running)):
                task = (_run_if_version_matches, self._version, work, self._job, item)
                running[future := self._client.submit(*task, pure=False)] = item
                future.add_done_callback(done.put)
            if not running:
                return
            future = self._next_done(done, next(iter(running.values())))
            item = running.pop(future)
            yield item, self._result(future, item)

    def _next_done(self, done: SimpleQueue[Any], oldest: WorkItem) -> Any:
        last_had_workers = time.monotonic()
        while time.monotonic() - last_had_workers <= WITHOUT_WORKERS_S:
            with suppress(Empty):
                return done.get(timeout=1)
            if self._has_workers():
                last_had_workers = time.monotonic()
        raise UnusableInput(f"{oldest.name}: not read, as {self._address} has no worker. Add one.")

    def _has_workers(self) -> bool:
        try:
            return bool(self._client.nthreads())
        except (OSError, RuntimeError):
            return False

    def _result(self, future: Any, item: WorkItem) -> Any:
        try:
            return future.result()
        except MoreLayers:
            raise
        except UnusableInput as error:
            raise UnusableInput(f"{error} (On a worker of {self._address}.)") from None
        except Exception as error:  # its text may quote the log
            raise UnusableInput(
                f"{item.name}: not read by {self._address} ({type(error).__name__}). See the "
                f"cluster's logs. Its scheduler and workers need driftlint {self._version}."
            ) from None


def _identity(job: Job) -> Job:
    return job


def _run_if_version_matches(
    wanted: str, work: Callable[[Job, Item], WorkResult], job: Job, item: Item
) -> WorkResult:
    if (found := version("driftlint")) != wanted:
        cause = f"not read, as driftlint {found} could count otherwise"
        raise UnusableInput(f"{item.name}: {cause}. Install driftlint {wanted}.")
    return work(job, item)


def _is_no_traceback(record: logging.LogRecord) -> bool:
    return not record.exc_info


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".")
