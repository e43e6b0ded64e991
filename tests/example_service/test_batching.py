"""The batcher on a real model. Requests gathered in one step are all waiting when it starts."""

import asyncio

import numpy as np
import pytest

from example_service.batching import Batcher
from example_service.client import SAMPLES
from example_service.runtime import load_models

IMAGES = np.array([*SAMPLES.values()], np.float32)
SINGLES = [{"pixels": image[None]} for image in IMAGES]


@pytest.fixture(scope="module")
def digits():
    return load_models("cpu")[1]


def together(batcher, jobs):
    async def gather():
        return await asyncio.gather(*map(batcher.infer, jobs), return_exceptions=True)

    return asyncio.run(gather())


@pytest.mark.parametrize(("merges", "runs"), [(True, 1), (False, 10)])
def test_waiting_requests_share_a_run(digits, merges, runs):
    batcher = Batcher(digits, merges=merges, queue_size=10)
    results = together(batcher, SINGLES)
    assert [result["probabilities"].argmax() for result in results] == [*range(10)]
    assert batcher.runs == runs


def test_a_run_keeps_to_the_models_limit(digits):
    batcher = Batcher(digits, merges=True, queue_size=10)
    results = together(batcher, [{"pixels": IMAGES}] * 7)
    assert [len(result["embedding"]) for result in results] == [10] * 7
    assert batcher.runs == 2


def test_each_request_keeps_its_own_temperature(digits):
    batcher = Batcher(digits, merges=True, queue_size=10)
    warm = [{**SINGLES[8], "temperature": np.array([[value]], np.float32)} for value in (3, 9)]
    jobs = [warm[0], SINGLES[8], warm[1], SINGLES[2]]
    for job, result in zip(jobs, together(batcher, jobs), strict=True):
        assert result["probabilities"] == pytest.approx(digits.run(job)["probabilities"], abs=1e-5)
    assert batcher.runs == 2


def test_a_full_queue_says_when_to_come_back(digits):
    *served, refusal = together(Batcher(digits, merges=True, queue_size=2), SINGLES[:3])
    assert [result["probabilities"].argmax() for result in served] == [0, 1]
    assert (refusal.status, refusal.body["code"]) == (429, "overloaded")
    assert refusal.headers == {"retry-after": "1"}


@pytest.mark.parametrize("pixels", [IMAGES[:1, :5], np.full((1, 64), np.inf, np.float32)])
def test_a_model_failure_is_its_own_error_and_serving_goes_on(digits, pixels):
    batcher = Batcher(digits, merges=True, queue_size=10)
    [refusal] = together(batcher, [{"pixels": pixels}])
    assert (refusal.status, refusal.body["code"]) == (500, "model_failed")
    [result] = together(batcher, [SINGLES[4]])
    assert result["probabilities"].argmax() == 4
