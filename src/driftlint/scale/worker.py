"""A process of the pool, which takes work on standard input and returns it on standard output."""

import gc
import os
import pickle
import signal
import sys
from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any, NamedTuple

from driftlint.core.errors import UnusableInput
from driftlint.scale import progress
from driftlint.traffic.io.stopping import request_stop
from driftlint.traffic.records.stats import MoreLayers

STOP = "stop"  # the message that has a worker return what it has read so far


class BytesRead(NamedTuple):
    """The message of a worker that has come further, and has no result yet."""

    size: int


def serve() -> None:
    """Run the work that the parent sends and send back each result, until the parent exits."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Windows, it reaches the whole console
    gc.set_threshold(200_000, 50, 50)  # records have no cycles
    results, sys.stdout = sys.stdout.buffer, sys.stderr
    requests: SimpleQueue[tuple[Any, ...]] = SimpleQueue()
    Thread(target=_listen, args=(requests,), daemon=True).start()

    def answer(message: object) -> None:
        try:
            send(results, message)
        except OSError:
            os._exit(0)

    progress.listener.set(lambda size: answer(BytesRead(size)))
    progress.keeper.set(answer)
    while True:
        answer(result := _run(*requests.get()))
        if result is not None:
            del result
            gc.collect()  # a collector has cycles, which would keep each shard's tally


def send(pipe: IO[bytes], message: object) -> None:
    """Pickle a message straight into a pipe, so that neither side holds all of its bytes."""
    pickle.dump(message, pipe)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    """Return the next message, or raise it if it is an error.

    Raises `EOFError` if the pipe is closed, also in the midst of a message.
    """
    try:
        message = pickle.load(pipe)
    except pickle.UnpicklingError:
        raise EOFError from None
    if isinstance(message, UnusableInput | MoreLayers):
        raise message
    return message


def _run(work: Callable[..., object], *arguments: object) -> object:
    try:
        return work(*arguments)
    except (UnusableInput, MoreLayers) as error:
        return error


def _listen(requests: SimpleQueue[tuple[Any, ...]]) -> None:
    """Queue incoming work, and end the process, even during a shard, once the parent is gone."""
    try:
        # Not `sys.stdin`, whose lock the interpreter takes when it exits.
        with open(0, "rb", closefd=False) as pipe:
            while True:
                if (message := receive(pipe)) == STOP:
                    request_stop()
                else:
                    requests.put(message)
    finally:
        os._exit(0)
