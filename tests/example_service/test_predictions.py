"""The healthy service's answers."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from support.service import service

from example_service.client import SAMPLES, recommend
from example_service.runtime import MODELS

INSTANCES = [{"id": f"é-{name}", "pixels": image} for name, image in SAMPLES.items()]


def answer(running, path, body):
    return running.http.post(path, json=body).raise_for_status().json()


def reference(file, **inputs):
    """The outputs by an evaluator that shares no code with ONNX Runtime."""
    return ReferenceEvaluator(str(MODELS / file)).run(None, inputs)


@pytest.mark.parametrize("version", ["v1.0.0", "v2.0.0"])
def test_each_version_is_routed_to_its_own_model(healthy, version):
    images = np.array([*SAMPLES.values()], np.float32)
    probabilities, embeddings = reference(f"digits-{version}.onnx", pixels=images)
    for at, (name, image) in enumerate(SAMPLES.items()):
        body = {"model_version": version, "pixels": image}
        assert answer(healthy, "/v1/classify", body) == {
            "model_version": version,
            "label": name,
            "probabilities": pytest.approx(probabilities[at].tolist(), abs=1e-5),
        }
        embedding = answer(healthy, "/v1/embed", body)["embedding"]
        assert embedding == pytest.approx(embeddings[at].tolist(), abs=1e-5)


def test_the_defaults_are_those_in_the_spec(healthy):
    body = {"pixels": SAMPLES["eight"]}
    spelt_out = {**body, "model_version": "v2.0.0", "temperature": 1}
    assert answer(healthy, "/v1/classify", body) == answer(healthy, "/v1/classify", spelt_out)
    spelt_out = recommend("vip", 9, 9, top_k=3, temperature=1)
    assert answer(healthy, *recommend("vip", 9, 9)) == answer(healthy, *spelt_out)


def test_a_batch_and_a_stream_match_single_requests(healthy):
    body = {"instances": INSTANCES, "temperature": 5}
    batch = answer(healthy, "/v1/classify/batch", body)["predictions"]
    for instance, prediction in zip(INSTANCES, batch, strict=True):
        single = answer(healthy, "/v1/classify", {"pixels": instance["pixels"], "temperature": 5})
        assert (prediction["id"], prediction["label"]) == (instance["id"], single["label"])
        assert prediction["probabilities"] == pytest.approx(single["probabilities"], abs=1e-5)
    stream = healthy.http.post("/v1/classify/stream", json=body)
    assert stream.headers["content-type"].startswith("text/event-stream")
    events = stream.text.removesuffix("\n\n").split("\n\n")
    assert [json.loads(event.removeprefix("data: ")) for event in events] == batch


def test_recommendations_are_the_models_best_scores(healthy):
    [[scores]] = reference(
        "recommender-v2.1.3.onnx",
        user_segment=np.array([3]),
        monthly_spend=np.array([[2400]], np.float32),
        days_since_order=np.array([[2]], np.float32),
        temperature=np.array([[2]], np.float32),
    )
    items = ["books", "garden", "kitchen", "music", "sports", "travel"]
    best = sorted(zip(scores.tolist(), items, strict=True), reverse=True)[:2]
    assert answer(healthy, *recommend("vip", 2400, 2.0, top_k=2.0, temperature=2)) == {
        "model_version": "v2.1.3",
        "recommendations": [
            {"item": item, "score": pytest.approx(score, abs=1e-5)} for score, item in best
        ],
    }


def test_open_inference_metadata_is_enough_to_call_infer(healthy):
    metadata = healthy.http.get("/v2/models/digits").json()
    [tensor] = metadata["inputs"]
    assert tensor == {"name": "pixels", "datatype": "FP32", "shape": [-1, 64]}
    tensor |= {"shape": [2.0, 64], "data": SAMPLES["three"] + SAMPLES["six"]}
    result = answer(healthy, "/v2/models/digits/infer", {"id": "a", "inputs": [tensor]})
    assert result["id"] == "a"
    shapes = {output["name"]: output["shape"] for output in result["outputs"]}
    assert shapes == {"probabilities": [2, 10], "embedding": [2, 32]}
    assert np.reshape(result["outputs"][0]["data"], (2, 10)).argmax(axis=1).tolist() == [3, 6]


def test_the_listing_has_every_version(healthy):
    assert healthy.http.get("/v1/models").json()["data"] == [
        {"id": "digits", "versions": ["v1.0.0", "v2.0.0"]},
        {"id": "recommender", "versions": ["v2.1.3"]},
    ]


def test_concurrent_callers_each_get_their_own_answer():
    bodies = [
        {"pixels": image, **options}
        for image in SAMPLES.values()
        for options in ({}, {"temperature": 3}, {"temperature": 9}, {"model_version": "v1.0.0"})
    ]
    with service() as batching, service("--no-batching") as plain, ThreadPoolExecutor(20) as pool:
        merged = [*pool.map(lambda body: answer(batching, "/v1/classify", body), bodies)]
        single = [*pool.map(lambda body: answer(plain, "/v1/classify", body), bodies)]
        assert plain.http.get("/healthz").json()["model_runs"] == len(bodies)
    for ours, theirs in zip(merged, single, strict=True):
        assert ours["probabilities"] == pytest.approx(theirs["probabilities"], abs=1e-5)
