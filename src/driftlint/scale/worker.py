"""A process of the pool. Work comes on standard input, and answers go to standard output."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

from driftlint.core.errors import UnusableInput

_LENGTH_BYTES = 8


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Windows, it reaches the whole console
    gc.set_threshold(200_000, 50, 50)  # records have no cycles
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    requests: SimpleQueue[bytes] = SimpleQueue()
    Thread(target=_listen, args=(requests,), daemon=True).start()
    while True:
        answer = _answer(*ForkingPickler.loads(requests.get()))
        try:
            send(answers, answer)
        except OSError:
            os._exit(0)
        del answer  # or it would be held through the next shard


def send(pipe: IO[bytes], message: object) -> None:
    content = ForkingPickler.dumps(message)
    pipe.write(len(content).to_bytes(_LENGTH_BYTES))
    pipe.write(content)
    pipe.flush()


def result_of(content: bytes) -> Any:
    if isinstance(answer := ForkingPickler.loads(content), UnusableInput):
        raise answer
    return answer


def receive(pipe: IO[bytes]) -> bytes:
    length = int.from_bytes(pipe.read(_LENGTH_BYTES))
    if not length or len(content := pipe.read(length)) < length:
        raise EOFError
    return content


def _answer(work: Callable[..., object], *arguments: object) -> object:
    try:
        return work(*arguments)
    except UnusableInput as error:
        return error


def _listen(requests: SimpleQueue[bytes]) -> None:
    """Ends the process, even in the midst of a shard, as soon as its parent is gone."""
    try:
        # Not `sys.stdin`, whose lock the interpreter takes when it exits.
        with open(0, "rb", closefd=False) as pipe:
            while True:
                requests.put(receive(pipe))
    finally:
        os._exit(0)
