"""Train the models: `python -m example_service.train`, with requirements/training.txt.

The graphs are built by hand from Gemm, Relu, Softmax and the like, because the `ai.onnx.ml`
operators that converters choose have no CUDA kernels.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from sklearn.datasets import load_digits  # type: ignore[import-not-found]
from sklearn.model_selection import train_test_split  # type: ignore[import-not-found]
from sklearn.neural_network import MLPClassifier  # type: ignore[import-not-found]

HERE = Path(__file__).parent
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
SEGMENTS = ["new", "returning", "business", "vip"]
ITEMS = ["books", "garden", "kitchen", "music", "sports", "travel"]
EMBEDDING_WIDTH = 32
MAX_BATCH_SIZE = 64


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def weight(self, name: str, values: Any) -> str:
        self.weights.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
        return name

    def node(self, operator: str, inputs: list[str], output: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [output], output, **attributes))
        return output

    def dense(self, source: str, weights: Any, bias: Any, output: str) -> str:
        learned = [self.weight(f"{output}.weights", weights), self.weight(f"{output}.bias", bias)]
        return self.node("Gemm", [source, *learned], output)

    def softmax(self, logits: str, output: str) -> str:
        # An input that has an initializer is optional, and the initializer is its default.
        scaled = self.node("Div", [logits, self.weight("temperature", [[1.0]])], "scaled")
        return self.node("Softmax", [scaled], output, axis=1)

    def save(self, name: str, inputs: list[Any], outputs: list[Any], facts: dict[str, str]) -> None:
        temperature = helper.make_tensor_value_info("temperature", TensorProto.FLOAT, [None, 1])
        graph = helper.make_graph(self.nodes, name, [*inputs, temperature], outputs, self.weights)
        opsets = [helper.make_opsetid("", 17)]
        model = helper.make_model(graph, ir_version=10, opset_imports=opsets)
        helper.set_model_props(model, {**facts, "max_batch_size": str(MAX_BATCH_SIZE)})
        onnx.checker.check_model(model, full_check=True)
        onnx.save(model, HERE / "models" / f"{name}-{facts['model_version']}.onnx")


def rows(name: str, width: int) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", width])


def split(features: Any, truth: Any) -> Any:
    return train_test_split(features, truth, random_state=0, stratify=truth)


def fit(title: str, features: Any, truth: Any, widths: tuple[int, ...]) -> Any:
    taught, held_out, taught_truth, held_out_truth = split(features, truth)
    network = MLPClassifier(widths, max_iter=1000, random_state=0).fit(taught, taught_truth)
    score = network.score(held_out, held_out_truth)
    print(f"{title}: {score:.1%} of {len(held_out):,} held-out rows right")
    return network


def train_digits(version: str, widths: tuple[int, ...]) -> None:
    pixels, truth = load_digits(return_X_y=True)
    network = fit(f"digits {version}", pixels / 16, truth, widths)
    weights, biases = [network.coefs_[0] / 16, *network.coefs_[1:]], network.intercepts_
    graph, source = Graph(), "pixels"
    for layer in range(len(widths)):
        dense = graph.dense(source, weights[layer], biases[layer], f"dense{layer}")
        is_last = layer == len(widths) - 1
        source = graph.node("Relu", [dense], "embedding" if is_last else f"hidden{layer}")
    graph.softmax(graph.dense(source, weights[-1], biases[-1], "logits"), "probabilities")
    outputs = [rows("probabilities", len(DIGITS)), rows("embedding", EMBEDDING_WIDTH)]
    facts = {"model_version": version, "labels": json.dumps(DIGITS)}
    graph.save("digits", [rows("pixels", 64)], outputs, facts)


def synthetic_orders(count: int) -> tuple[Any, Any, Any]:
    """Made-up shoppers: a segment, two numbers from 0 to 1, and what each of them bought."""
    random = np.random.default_rng(0)
    segments = np.eye(len(SEGMENTS))[random.integers(len(SEGMENTS), size=count)]
    numbers = random.random((count, 2))
    tastes = random.normal(scale=2, size=(len(SEGMENTS) + 2, len(ITEMS)))
    appeal = np.hstack([segments, numbers]) @ tastes + random.gumbel(size=(count, len(ITEMS)))
    return segments, numbers, appeal.argmax(axis=1)


def train_recommender(version: str) -> None:
    segments, numbers, bought = synthetic_orders(4000)
    network = fit(f"recommender {version}", np.hstack([segments, numbers]), bought, (16,))
    (first, last), (first_bias, last_bias) = network.coefs_, network.intercepts_
    ranges = {"monthly_spend": 5000, "days_since_order": 365}
    per_unit = first[len(SEGMENTS) :] / np.array([*ranges.values()])[:, None]
    graph = Graph()
    # Looking up a row is the same as multiplying by a one-hot vector.
    table = graph.weight("segment_table", first[: len(SEGMENTS)])
    segment = graph.node("Gather", [table, "user_segment"], "segment")
    joined = graph.node("Concat", [*ranges], "numbers", axis=1)
    habits = graph.dense(joined, per_unit, first_bias, "habits")
    hidden = graph.node("Relu", [graph.node("Add", [segment, habits], "shopper")], "hidden")
    graph.softmax(graph.dense(hidden, last, last_bias, "logits"), "scores")
    index = helper.make_tensor_value_info("user_segment", TensorProto.INT64, ["batch"])
    facts = {
        "model_version": version,
        "labels": json.dumps(ITEMS),
        "categories": json.dumps({"user_segment": SEGMENTS}),
    }
    inputs = [index, *(rows(name, 1) for name in ranges)]
    graph.save("recommender", inputs, [rows("scores", len(ITEMS))], facts)


def save_samples() -> None:
    """One held-out image of each digit, for the client and the tests to send."""
    _, pixels, _, truth = split(*load_digits(return_X_y=True))
    lines = [
        f'  "{name}": {pixels[truth == digit][0].astype(int).tolist()}'
        for digit, name in enumerate(DIGITS)
    ]
    (HERE / "samples.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    train_digits("v1.0.0", (EMBEDDING_WIDTH,))
    train_digits("v2.0.0", (256, EMBEDDING_WIDTH))
    train_recommender("v2.1.3")
    save_samples()
