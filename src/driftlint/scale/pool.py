"""Worker processes on this machine.

`multiprocessing` would fork a process that may have threads, or else run the caller's script
again. These are fresh interpreters that import nothing but driftlint.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import islice
from queue import SimpleQueue
from typing import Any, Self

from driftlint.core.errors import UnusableInput
from driftlint.scale.job import Job
from driftlint.scale.worker import receive, send
from driftlint.scale.workers import Item, Named, Result

_START = "import sys; sys.path[:] = sys.argv[1:]; from driftlint.scale.worker import serve; serve()"


class Pool:
    """Starts a process only when there is work for it."""

    def __init__(self, job: Job, count: int) -> None:
        self.count, self._job = count, job
        self._processes: list[subprocess.Popen[bytes]] = []
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
        self._threads = ThreadPoolExecutor(count)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.kill()
        self._threads.shutdown()
        for process in self._processes:
            with suppress(OSError), process:  # which closes its pipes and waits for it
                pass

    def each(
        self, work: Callable[[Job, Item], Result], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Result]]:
        if len(items) == 1:
            yield items[0], work(self._job, items[0])
            return
        while len(self._processes) < min(self.count, len(items)):
            self._start()
        waiting = iter(items)
        running: dict[Any, Item] = {}
        while True:
            # No more than this, or finished tallies could pile up.
            for item in islice(waiting, self.count + 1 - len(running)):
                running[self._threads.submit(self._ask, work, item)] = item
            if not running:
                return
            future = wait(running, return_when=FIRST_COMPLETED).done.pop()
            yield running.pop(future), future.result()

    def _start(self) -> None:
        process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C goes to this process alone, which ends them
        )
        self._processes.append(process)
        self._idle.put(process)

    def _ask(self, work: Callable[[Job, Any], Result], item: Named) -> Result:
        process = self._idle.get()
        assert process.stdin
        assert process.stdout
        try:
            send(process.stdin, (work, self._job, item))
            answer: Result = receive(process.stdout)
        except (OSError, EOFError):
            cause = f"the process that read it ended with status {process.wait()}"
            raise UnusableInput(f"{item.name}: {cause}. Run again, or use --jobs 1.") from None
        finally:
            self._idle.put(process)
        if isinstance(answer, UnusableInput):
            raise answer
        return answer
