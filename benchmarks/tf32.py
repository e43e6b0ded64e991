"""How far TF32 on a GPU moves the example models' answers. Needs torch with CUDA, onnx and sklearn.

Each graph is run node by node in torch, and compared with ONNX Runtime on the CPU.
"""

import argparse
import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import numpy_helper
from sklearn.datasets import load_digits

Inputs = dict[str, np.ndarray]

MODELS = Path(__file__).parents[1] / "example_service" / "models"
BATCH = 64  # the most rows that the service runs at once
RANDOM_ROWS = 4096
OPERATORS = {
    "Add": torch.add,
    "Concat": lambda *parts: torch.cat(parts, dim=1),
    "Div": torch.div,
    "Gather": lambda table, rows: table[rows],
    "Gemm": lambda rows, weights, bias: torch.addmm(bias, rows, weights),
    "Relu": torch.relu,
    "Softmax": lambda logits: torch.softmax(logits, dim=1),
}


def inputs_of(name: str) -> dict[str, Inputs]:
    """Sets of valid inputs by title. Random ones are uniform over what the spec allows."""
    random = np.random.default_rng(0)
    if name == "digits":
        noise = random.integers(17, size=(RANDOM_ROWS, 64))
        images = {"real": load_digits().data, "random": noise}
        return {title: {"pixels": rows.astype(np.float32)} for title, rows in images.items()}
    shoppers = {
        "user_segment": random.integers(4, size=RANDOM_ROWS),
        "monthly_spend": random.uniform(0, 5000, (RANDOM_ROWS, 1)).astype(np.float32),
        "days_since_order": random.integers(366, size=(RANDOM_ROWS, 1)).astype(np.float32),
    }
    return {"random": shoppers}


def on_gpu(graph: onnx.GraphProto, inputs: Inputs, *, tf32: bool, batch: int) -> list[np.ndarray]:
    """The graph's outputs for all rows, run `batch` rows at a time."""
    torch.backends.cuda.matmul.allow_tf32 = tf32
    weights = {
        each.name: torch.tensor(numpy_helper.to_array(each)).cuda() for each in graph.initializer
    }
    columns = [torch.tensor(rows).cuda().split(batch) for rows in inputs.values()]
    runs = []
    for rows in zip(*columns, strict=True):
        values = weights | dict(zip(inputs, rows, strict=True))
        for node in graph.node:
            values[node.output[0]] = OPERATORS[node.op_type](*(values[name] for name in node.input))
        runs.append([values[output.name] for output in graph.output])
    return [torch.cat(parts).cpu().numpy() for parts in zip(*runs, strict=True)]


def error(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """As `replay` measures it: absolute up to 1, and relative above."""
    return abs(one - other) / np.maximum(1, np.maximum(abs(one), abs(other)))


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}\n")
    print(
        "| Model | Inputs | Temperature | Output | FP32 | TF32 | Rows over 0.001 "
        "| Top label changed | TF32, alone against in a batch |\n"
        "|---|---|--:|---|--:|--:|--:|--:|--:|"
    )
    for path in sorted(MODELS.glob("*.onnx")):
        graph = onnx.load(path).graph
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3  # it warns of every input that has a default
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        for title, rows in inputs_of(graph.name).items():
            count = len(next(iter(rows.values())))
            for temperature in (1, 0.1):
                inputs = rows | {"temperature": np.full((count, 1), temperature, np.float32)}
                outputs = zip(
                    graph.output,
                    session.run(None, inputs),
                    on_gpu(graph, inputs, tf32=False, batch=BATCH),
                    on_gpu(graph, inputs, tf32=True, batch=BATCH),
                    on_gpu(graph, inputs, tf32=True, batch=1),
                    strict=True,
                )
                for output, cpu, fp32, tf32, alone in outputs:
                    is_embedding = output.name == "embedding"
                    if is_embedding and temperature != 1:
                        continue
                    moved = error(cpu, tf32).max(axis=1)
                    changed = "" if is_embedding else (cpu.argmax(1) != tf32.argmax(1)).sum()
                    print(
                        f"| {path.stem} | {count:,} {title} | {temperature} | {output.name} "
                        f"| {error(cpu, fp32).max():.1e} | {moved.max():.1e} "
                        f"| {(moved > 1e-3).mean():.1%} | {changed} "
                        f"| {error(alone, tf32).max():.1e} |"
                    )


if __name__ == "__main__":
    main()
