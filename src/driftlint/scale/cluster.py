"""The workers of a Dask cluster that is already running."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.metadata import version
from itertools import islice
from typing import Any

from driftlint.core.errors import UnusableInput
from driftlint.scale.job import Job
from driftlint.scale.workers import Item, Named, Result

CONNECT_S = 10
WITHOUT_WORKERS_S = 120  # an adaptive cluster starts its workers only once there is work
_BACKLOG = 64


@contextmanager
def connected(address: str, job: Job) -> Iterator["Cluster"]:
    try:
        distributed = import_module("distributed")
    except ImportError:
        remedy = "Install the extra: pip install 'driftlint[cluster]'"
        raise UnusableInput(f"--cluster needs Dask's `distributed`. {remedy}.") from None
    remedy = "Give a running Dask scheduler, such as tcp://10.0.0.5:8786"
    host, _, port = address.rpartition("://")[2].rpartition(":")
    if not host or not port.isdigit():
        raise UnusableInput(f"--cluster {address}: not a host and a port. {remedy}.")
    try:
        client = distributed.Client(
            address, timeout=CONNECT_S, set_as_default=False, direct_to_workers=False
        )
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise UnusableInput(f"--cluster {address}: {_first_line(error)}. {remedy}.") from None
    try:
        yield Cluster(client, address, job)
    finally:
        client.close()  # which cancels what has not started


class Cluster:
    def __init__(self, client: Any, address: str, job: Job) -> None:
        self._client, self._address = client, address
        self._version = version("driftlint")
        self.count = max(sum(client.nthreads().values()), 1)
        # Sent once. Unlike scattered data, a task's result outlives the worker that held it.
        self._job = client.submit(_as_it_is, job, pure=False)

    def each(
        self, work: Callable[[Job, Item], Result], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Result]]:
        waiting = iter(items)
        running: dict[Any, Item] = {}
        while True:
            for item in islice(waiting, self.count + _BACKLOG - len(running)):
                task = (_checked, self._version, work, self._job, item)
                running[self._client.submit(*task, pure=False)] = item
            if not running:
                return
            future = self._first_done(running)
            item = running.pop(future)
            yield item, self._result(future, item)

    def _first_done(self, running: dict[Any, Item]) -> Any:
        wait, staffed = import_module("distributed").wait, time.monotonic()
        while not (done := next((future for future in running if future.done()), None)):
            with suppress(TimeoutError):
                wait(list(running), timeout=1, return_when="FIRST_COMPLETED")
                continue
            if self._has_workers():
                staffed = time.monotonic()
            elif time.monotonic() - staffed > WITHOUT_WORKERS_S:
                name = next(iter(running.values())).name
                raise UnusableInput(f"{name}: not read, as {self._address} has no worker. Add one.")
        return done

    def _has_workers(self) -> bool:
        try:
            return bool(self._client.nthreads())
        except (OSError, RuntimeError):
            return False

    def _result(self, future: Any, item: Named) -> Any:
        try:
            return future.result()
        except UnusableInput as error:
            raise UnusableInput(f"{error} (On a worker of {self._address}.)") from None
        except Exception as error:  # its text may quote the log
            raise UnusableInput(
                f"{item.name}: not read by {self._address} ({type(error).__name__}). See the "
                f"cluster's logs; its scheduler and workers need driftlint {self._version}."
            ) from None


def _as_it_is(job: Job) -> Job:
    return job


def _checked(wanted: str, work: Callable[[Job, Item], Result], job: Job, item: Item) -> Result:
    if (found := version("driftlint")) != wanted:
        cause = f"not read, as driftlint {found} could count otherwise"
        raise UnusableInput(f"{item.name}: {cause}. Install driftlint {wanted}.")
    return work(job, item)


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".")
