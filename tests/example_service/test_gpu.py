"""`pytest -m gpu`, in an environment that has the `gpu` extra."""

import shutil
import subprocess

import pytest
from support.service import service

from example_service.client import SAMPLES, recommend
from example_service.runtime import CUDA, load_models, onnxruntime

pytestmark = pytest.mark.gpu
TOLERANCE = 5e-3


@pytest.fixture(scope="module", autouse=True)
def _needs_a_gpu():
    """Not decided by starting the service: a node without a CUDA kernel must fail, not skip."""
    tool = shutil.which("nvidia-smi")
    if not tool or b"GPU" not in subprocess.run([tool, "-L"], capture_output=True).stdout:
        pytest.skip("no GPU: nvidia-smi is missing or lists none")
    if CUDA not in onnxruntime.get_available_providers():
        pytest.skip("this ONNX Runtime has no CUDA provider: install the `gpu` extra")


def numbers(running):
    """Every score of every model, by a name that does not depend on ranking."""

    def answer(path, body):
        return running.http.post(path, json=body).raise_for_status().json()

    found = {}
    instances = [{"id": name, "pixels": image} for name, image in SAMPLES.items()]
    for version in ("v1.0.0", "v2.0.0"):
        body = {"model_version": version, "pixels": SAMPLES["eight"]}
        found[version] = answer("/v1/embed", body)["embedding"]
    for options in ({}, {"temperature": 0.1}, {"temperature": 10}):
        for version in ("v1.0.0", "v2.0.0"):
            body = {"model_version": version, "instances": instances, **options}
            for each in answer("/v1/classify/batch", body)["predictions"]:
                found[version, each["id"], str(options)] = each["probabilities"]
        for segment in ("new", "returning", "business", "vip"):
            ranking = answer(*recommend(segment, 900, 30, top_k=6, **options))["recommendations"]
            found |= {(segment, each["item"], str(options)): each["score"] for each in ranking}
    return found


def test_every_node_is_on_cuda():
    for model in load_models("cuda"):
        parts = model.session.get_provider_graph_assignment_info()
        placed = [(node.name, part.ep_name) for part in parts for node in part.get_nodes()]
        assert {provider for _, provider in placed} == {CUDA}, placed


def test_cuda_answers_match_the_cpu(healthy):
    with service(device="cuda") as gpu:
        assert gpu.http.get("/healthz").json()["providers"] == [CUDA]
        on_gpu = numbers(gpu)
    on_cpu = numbers(healthy)
    assert on_gpu == {name: pytest.approx(on_cpu[name], abs=TOLERANCE) for name in on_cpu}
