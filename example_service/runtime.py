"""ONNX Runtime sessions on the device that was asked for, and the facts that their files hold."""

import json
import os
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
import onnxruntime

Device = Literal["auto", "cuda", "cpu"]
Tensors = Mapping[str, NDArray[Any]]

MODELS = Path(__file__).parent / "models"
CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


class NoCuda(Exception):
    """Why the models cannot run on a GPU here."""


@dataclass(frozen=True)
class Model:
    name: str
    version: str
    labels: tuple[str, ...]
    categories: Mapping[str, list[str]]
    max_batch_size: int
    providers: tuple[str, ...]  # those that were given nodes, not those that were asked for
    session: onnxruntime.InferenceSession

    def run(self, inputs: Tensors) -> Tensors:
        names = [output.name for output in self.session.get_outputs()]
        return dict(zip(names, self.session.run(names, inputs), strict=True))


def load_models(device: Device) -> list[Model]:
    """In order of name, then version."""
    paths = sorted(MODELS.glob("*.onnx"))
    if device != "cpu":
        try:
            return [_model(session) for session in _cuda_sessions(paths)]
        except NoCuda as reason:
            if device == "cuda":
                raise
            print(f"Using the CPU: {reason}", file=sys.stderr)
    return [_model(onnxruntime.InferenceSession(path, _options(), [CPU])) for path in paths]


def _cuda_sessions(paths: list[Path]) -> list[onnxruntime.InferenceSession]:
    if CUDA not in onnxruntime.get_available_providers():
        raise NoCuda("this ONNX Runtime has no CUDA provider; the `gpu` extra installs one.")
    with redirect_stdout(sys.stderr):
        onnxruntime.preload_dlls()
    options = _options()
    # Without this, a machine that has no GPU runs on the CPU and only logs a warning.
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    # TF32 rounds the logits, and a low temperature multiplies that error.
    providers = [(CUDA, {"use_tf32": "0"})]
    try:
        return [
            onnxruntime.InferenceSession(path, options, providers, enable_fallback=0)
            for path in paths
        ]
    except Exception as error:  # ONNX Runtime's errors share no narrower class
        raise NoCuda(
            f"CUDA did not start; check the GPU and its driver with `nvidia-smi`. ({error})"
        ) from error


def _options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the models are too small to share between threads
    options.log_severity_level = 3  # it warns of every input that has a default
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    return options


def _model(session: onnxruntime.InferenceSession) -> Model:
    header = session.get_modelmeta()
    facts = header.custom_metadata_map
    assigned = {part.ep_name for part in session.get_provider_graph_assignment_info()}
    return Model(
        name=header.graph_name,
        version=facts["model_version"],
        labels=tuple(json.loads(facts["labels"])),
        categories=json.loads(facts.get("categories", "{}")),
        max_batch_size=int(facts["max_batch_size"]),
        providers=tuple(sorted(assigned)),
        session=session,
    )
