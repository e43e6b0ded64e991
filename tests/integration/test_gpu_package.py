"""onnxruntime-gpu offers CUDA whether or not there is a GPU. The service must not believe it."""

import subprocess

import pytest
from support.environments import environment
from support.service import DidNotStart, service

from example_service.client import SAMPLES

pytestmark = pytest.mark.integration


@pytest.fixture
def python(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")  # hides a GPU, on a machine that has one
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    return environment("gpu") / "python"


def test_the_package_offers_cuda(python):
    ask = "import onnxruntime; print(onnxruntime.get_available_providers())"
    assert "CUDAExecutionProvider" in subprocess.check_output([python, "-c", ask], text=True)


def test_auto_serves_on_the_cpu_and_says_so(python):
    with service(device="auto", python=python) as running:
        assert "Using the CPU: CUDA did not start" in running.startup_messages
        assert running.http.get("/healthz").json()["providers"] == ["CPUExecutionProvider"]
        answer = running.http.post("/v1/classify", json={"pixels": SAMPLES["six"]}).json()
        assert answer["label"] == "six"


def test_cuda_refuses_to_start(python):
    with pytest.raises(DidNotStart) as failure, service(device="cuda", python=python):
        pass
    code, message = failure.value.args
    assert code == 2
    assert "Cannot use --device cuda: CUDA did not start" in message
    assert "Traceback" not in message
