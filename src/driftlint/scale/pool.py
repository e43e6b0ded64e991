"""Worker processes on this machine.

`multiprocessing` would fork a process that may have threads, or else run the caller's script
again. These are fresh interpreters that import nothing but driftlint.
"""

import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, Self

from driftlint.core.errors import UnusableInput
from driftlint.scale.job import Job
from driftlint.scale.progress import keeper
from driftlint.scale.worker import STOP, BytesRead, receive, send
from driftlint.scale.workers import Item, WorkItem, WorkResult
from driftlint.traffic.aside import Batch
from driftlint.traffic.io.blocks import ByteCounter
from driftlint.traffic.io.stopping import is_stop_requested

_START = "import sys; sys.path[:] = sys.argv[1:]; from driftlint.scale.worker import serve; serve()"

_POLL_S = 0.2

Process = Any  # a `Popen` whose pipes are known to be there


class Pool:
    """The `Workers` on this machine, each a process that starts only when there is work for it."""

    def __init__(self, job: Job, count: int, advance: ByteCounter) -> None:
        self.count, self._job, self._advance = count, job, advance
        self._processes: list[Process] = []
        self._is_stopped = False
        self._watchers = ThreadPoolExecutor(count)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.kill()
        self._watchers.shutdown()
        for process in self._processes:
            with suppress(OSError), process:  # which closes its pipes and waits for it
                pass

    def each(
        self, work: Callable[[Job, Item], WorkResult], items: Iterable[Item]
    ) -> Iterator[tuple[Item, WorkResult]]:
        """Yield each item with its result as it finishes, running a lone item in this process."""
        most = len(items) if isinstance(items, Sequence) else self.count
        if most == 1:
            yield from ((item, work(self._job, item)) for item in items)
            return
        while len(self._processes) < min(self.count, most):
            self._start()
        waiting = iter(items)
        running: dict[Future[bytes], tuple[Process, Item, int]] = {}  # with the bytes told so far

        def watch(process: Process, item: Item, told: int) -> None:
            # A result stays with its worker until it is needed, so that none pile up here.
            running[self._watchers.submit(process.stdout.peek, 1)] = process, item, told

        def submit_next(process: Process) -> None:
            for item in islice(waiting, 1):
                with _reporting_exit(item, process):
                    send(process.stdin, (work, self._job, item))
                watch(process, item, 0)

        for process in self._processes:
            submit_next(process)
        while running:
            self._pass_on_stop()
            for ready in wait(running, _POLL_S, FIRST_COMPLETED).done:
                process, item, told = running.pop(ready)
                with _reporting_exit(item, process):
                    answer = receive(process.stdout)
                if isinstance(answer, BytesRead):
                    self._advance(answer.size)
                    watch(process, item, told + answer.size)
                    continue
                if isinstance(answer, Batch):
                    keeper.get()(answer)
                    watch(process, item, told)
                    continue
                if told:
                    self._advance(-told)  # the caller counts a finished item whole
                submit_next(process)
                yield item, answer
                del answer  # or it would be held while the next one arrives

    def _pass_on_stop(self) -> None:
        if is_stop_requested() and not self._is_stopped:
            self._is_stopped = True
            for process in self._processes:
                with suppress(OSError):  # its exit is reported with its item
                    send(process.stdin, STOP)

    def _start(self) -> None:
        process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C goes to this process alone, which ends them
        )
        self._processes.append(process)


@contextmanager
def _reporting_exit(item: WorkItem, process: Process) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError):
        cause = f"the process that read it ended with status {process.wait()}"
        raise UnusableInput(f"{item.name}: {cause}. Run again, or use --jobs 1.") from None
