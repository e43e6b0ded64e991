"""Dynamic batching: requests that arrive while the model is busy share its next run."""

import asyncio
import logging
from collections import deque
from dataclasses import dataclass

import numpy as np

from example_service.errors import Refusal
from example_service.runtime import Model, Tensors


@dataclass(frozen=True)
class _Job:
    inputs: Tensors
    rows: int
    outputs: asyncio.Future[Tensors]


class Batcher:
    """One queue a model. A lone request never waits for company."""

    def __init__(self, model: Model, *, merges: bool, queue_size: int) -> None:
        self.model = model
        self.runs = 0
        self.requests = 0
        self._most_rows = model.max_batch_size if merges else 0
        self._queue_size = queue_size
        self._waiting: deque[_Job] = deque()
        self._worker: asyncio.Task[None] | None = None

    async def infer(self, inputs: Tensors) -> Tensors:
        if len(self._waiting) >= self._queue_size:
            raise Refusal("overloaded", "The model's queue is full. Try again in a second.")
        rows = len(next(iter(inputs.values())))
        job = _Job(inputs, rows, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._drain())
        # Shielded, so that a cancelled request cannot spoil the batch that it is part of.
        return await asyncio.shield(job.outputs)

    async def _drain(self) -> None:
        while self._waiting:
            jobs = self._next_batch()
            self.runs += 1
            self.requests += len(jobs)
            try:
                results = await asyncio.to_thread(self._run, jobs)
            except Exception:
                logging.exception("%s %s failed", self.model.name, self.model.version)
                for job in jobs:
                    job.outputs.set_exception(Refusal("model_failed", "The model failed."))
            else:
                for job, outputs in zip(jobs, results, strict=True):
                    job.outputs.set_result(outputs)

    def _next_batch(self) -> list[_Job]:
        """The oldest job, and those that fit in with it.

        Jobs that leave an input to the model's default cannot share a run with jobs that set it.
        """
        first = self._waiting.popleft()
        jobs, room = [first], self._most_rows - first.rows
        if room > 0:
            waiting, self._waiting = self._waiting, deque()
            for job in waiting:
                if job.rows <= room and job.inputs.keys() == first.inputs.keys():
                    jobs.append(job)
                    room -= job.rows
                else:
                    self._waiting.append(job)
        return jobs

    def _run(self, jobs: list[_Job]) -> list[Tensors]:
        outputs = self.model.run(
            {name: np.concatenate([job.inputs[name] for job in jobs]) for name in jobs[0].inputs}
        )
        if not all(np.isfinite(tensor).all() for tensor in outputs.values()):
            raise ArithmeticError("an output is NaN or infinite")
        ends = np.cumsum([job.rows for job in jobs])
        return [
            {name: tensor[end - job.rows : end] for name, tensor in outputs.items()}
            for job, end in zip(jobs, ends, strict=True)
        ]
