"""What each operation answers, given a body that the spec has already admitted."""

import math

import numpy as np
from numpy.typing import NDArray

from example_service.batching import Batcher
from example_service.drift import Drift
from example_service.errors import Json, invalid
from example_service.runtime import Tensors


class Endpoints:
    def __init__(self, batchers: list[Batcher], schemas: Json, drift: Drift) -> None:
        self._batchers = batchers
        self._digits = {
            each.model.version: each for each in batchers if each.model.name == "digits"
        }
        self._newest_digits = self._digits[schemas["DigitsVersion"]["default"]]
        [self._recommender] = [each for each in batchers if each.model.name == "recommender"]
        self._default_top_k = schemas["RecommendRequest"]["properties"]["top_k"]["default"]
        self._drift = drift

    async def classify(self, body: Json) -> Json:
        digits = self._digits_for(body)
        [prediction] = await _predictions(digits, [body["pixels"]], body)
        return {"model_version": digits.model.version, **prediction}

    async def classify_batch(self, body: Json) -> Json:
        digits, instances = self._digits_for(body), body["instances"]
        predictions = await _predictions(digits, [each["pixels"] for each in instances], body)
        named = zip(self._drift.ids(instances), predictions, strict=True)
        return {
            "model_version": digits.model.version,
            "predictions": [{"id": name, **prediction} for name, prediction in named],
        }

    async def classify_stream(self, body: Json) -> Json:
        return (await self.classify_batch(body))["predictions"]

    async def embed(self, body: Json) -> Json:
        digits = self._digits_for(body)
        outputs = await digits.infer({"pixels": _floats([body["pixels"]])})
        [embedding] = _rounded(outputs["embedding"])
        return {"model_version": digits.model.version, "embedding": embedding}

    async def recommend(self, body: Json) -> Json:
        model = self._recommender.model
        segment = model.categories["user_segment"].index(body["user_segment"])
        outputs = await self._recommender.infer(
            {
                "user_segment": np.array([segment], np.int64),
                "monthly_spend": _floats([[body["monthly_spend"]]]),
                "days_since_order": _floats([[body["days_since_order"]]]),
                **_temperature(body, rows=1),
            }
        )
        [scores] = outputs["scores"]
        top_k = int(body.get("top_k", self._default_top_k))  # 2.0 is an integer too
        best = np.argsort(-scores, kind="stable")[:top_k]
        ranked = [{"item": model.labels[at], "score": _rounded(scores[at])} for at in best]
        return {"model_version": model.version, "recommendations": ranked}

    async def infer(self, body: Json) -> Json:
        [tensor] = body["inputs"]
        shape, data = [int(size) for size in tensor["shape"]], tensor["data"]
        if len(data) != (needed := math.prod(shape)):
            message = f"`data` has {len(data)} values, but `shape` {shape} needs {needed}"
            raise invalid([{"type": "value_error", "loc": ["body", "inputs", 0], "msg": message}])
        digits = self._newest_digits
        outputs = await digits.infer({"pixels": _floats(data).reshape(shape)})
        return {
            "model_name": digits.model.name,
            "model_version": digits.model.version,
            **({"id": body["id"]} if "id" in body else {}),
            "outputs": [
                {**_tensor(name, list(values.shape)), "data": _rounded(values.ravel())}
                for name, values in outputs.items()
            ],
        }

    async def metadata(self) -> Json:
        model = self._newest_digits.model
        inputs, outputs = model.session.get_inputs(), model.session.get_outputs()
        return {
            "name": model.name,
            "versions": [model.version],
            "platform": "onnx_onnxv1",
            "inputs": [_tensor(each.name, [-1, *each.shape[1:]]) for each in inputs],
            "outputs": [_tensor(each.name, [-1, *each.shape[1:]]) for each in outputs],
        }

    async def models(self) -> Json:
        versions: dict[str, list[str]] = {}
        for batcher in self._batchers:
            versions.setdefault(batcher.model.name, []).append(batcher.model.version)
        listed = [{"id": name, "versions": served} for name, served in versions.items()]
        return {"object": "list", "data": listed}

    async def health(self) -> Json:
        providers = {name for batcher in self._batchers for name in batcher.model.providers}
        return {
            "status": "ok",
            "providers": sorted(providers),
            "requests": sum(batcher.requests for batcher in self._batchers),
            "model_runs": sum(batcher.runs for batcher in self._batchers),
        }

    def _digits_for(self, body: Json) -> Batcher:
        return self._digits[body.get("model_version", self._newest_digits.model.version)]


async def _predictions(digits: Batcher, images: list[Json], body: Json) -> list[Json]:
    outputs = await digits.infer({"pixels": _floats(images), **_temperature(body, len(images))})
    return [
        {"label": digits.model.labels[row.argmax()], "probabilities": _rounded(row)}
        for row in outputs["probabilities"]
    ]


def _temperature(body: Json, rows: int) -> Tensors:
    """One a row, so that requests can share a run. Left out, it is the model's own default."""
    return {"temperature": _floats([[body["temperature"]]] * rows)} if "temperature" in body else {}


def _tensor(name: str, shape: list[int]) -> Json:
    return {"name": name, "datatype": "FP32", "shape": shape}


def _floats(values: Json) -> NDArray[np.float32]:
    return np.array(values, np.float32)


def _rounded(values: NDArray[np.float32]) -> Json:
    return values.astype(float).round(6).tolist()
