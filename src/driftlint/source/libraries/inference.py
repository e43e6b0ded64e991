"""Records what a handler passes to a model, and works out what the model returns."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from driftlint.core.model import Conflict, Stage
from driftlint.core.serving import Handling, ModelCall
from driftlint.source.libraries.artifacts import Artifact, models_of
from driftlint.source.libraries.frames import Frame
from driftlint.source.libraries.predictions import (
    SCORING_METHODS,
    decode_labels,
    prediction,
    session_outputs,
)
from driftlint.source.libraries.rows import (
    ModelArgument,
    align_inputs,
    as_columns,
    feed_of,
    row_of,
)
from driftlint.source.libraries.stand_ins import (
    as_stage,
    stage_from_side_files,
    user_stand_ins,
    with_side_file_names,
)
from driftlint.source.python.containers import DictEntries, DictValue, Seq
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.values import (
    ABSENT,
    Arguments,
    Items,
    sites_in,
    unknown,
)
from driftlint.source.request import EqualityTest, RequestValue
from driftlint.source.trace import trace_of

INFERENCE_METHODS = (
    *SCORING_METHODS,
    *("predict", "score_samples", "transform", "inverse_transform", "kneighbors"),
)


def call_model(
    run: Interpreter, artifact: Artifact, stage: Stage | None, method: str, arguments: Arguments
) -> Any:
    """Record a call of a loaded object, and return its result."""
    value = _data_in(method, arguments)
    if method == "inverse_transform":
        return decode_labels(run, artifact, stage, value)
    sites = sites_in(value)
    if not trace_of(run).operation:
        return unknown(value)
    trace_of(run).calls_model = True
    artifact.operations.add(trace_of(run).operation)
    artifact.is_called |= bool(sites) or not artifact.problem
    row = row_of(run, value, is_column=stage is not None and stage.role == "label encoder")
    if method == "transform" and stage is None:
        # The model that stands in for a missing estimator may have this step in it.
        return value if artifact.problem and models_of(run).user_models else unknown(value)
    if method != "transform":
        artifact.is_estimator = True
        for model in user_stand_ins(run, artifact, row):
            artifact.stand_in = model.source
            _record(run, artifact.source, "", as_stage(model), row)
    is_replaced = any(each.source == artifact.stand_in for each in models_of(run).user_models)
    stage = stage or (None if is_replaced else stage_from_side_files(run, artifact, row))
    if stage is None:
        return unknown(value)
    stage = with_side_file_names(run, artifact, as_columns(stage), row)
    cells = _record(run, artifact.source, str(artifact.place), stage, row)
    if method == "transform":
        return _transformed(run, stage, cells, value)
    if method == "run" and stage.model.format == "onnx":
        names = arguments.get(0, "output_names")
        return session_outputs(run, artifact, stage.model, names, unknown(value))
    return prediction(artifact, stage.model, method, unknown(value))


def _data_in(method: str, arguments: Arguments) -> Any:
    feed = arguments.get(1, "input_feed")
    if method != "run" or not isinstance(feed, DictValue):
        return arguments.get(0, "X", "x", "data", "y")
    tensors = list(feed.entries.members.values())
    return tensors[0] if len(tensors) == 1 else feed


def _record(
    run: Interpreter, source: str, loaded_at: str, stage: Stage, row: ModelArgument
) -> list[Any]:
    """Add a call to the app's record, and return the cell that each model input gets."""
    frame, cells, models = row.frame, row.cells, models_of(run)
    inputs = align_inputs(run, stage, row)
    is_by_position = stage.matching == "position" or not (frame and frame.has_names)
    if frame and cells is not None and stage.width not in (None, len(cells)):
        sources = {getattr(name, "source", None) for name, _ in cells}
        origin = frame.transformer_file or (sources.pop() if len(sources) == 1 else None)
        if origin and (is_by_position or frame.transformer_file):
            conflict = Conflict("width", origin, len(cells), source, stage.width)
            models.conflicts.append((conflict, run.place.clause))
            cells = None  # the files disagree on the width, so the handler is not to blame
    handlers = [each for around in run.handlers[-1:] for each in around]
    has_fallback = any(_recovers(each) for each in handlers) and stage.role != "estimator"
    place = frame.place if frame and not isinstance(frame.place.node, ast.Call) else run.place
    is_own_row = cells is not None and not (frame and frame.transformer_file)
    call = ModelCall(
        trace_of(run).operation,
        stage,
        place.clause,
        loaded_at,
        tuple(
            None if cell is ABSENT else feed_of(run, name, cell, has_fallback=has_fallback)
            for name, cell in inputs
        ),
        tuple(feed_of(run, name, cell) for name, cell in cells or ()) if is_own_row else None,
        has_names=bool(frame and frame.has_names),
        vector=row.vector,
        is_followed=frame is not None or row.vector is not None,
        is_later_step=bool(frame and frame.transformer_file),
        is_conditional=bool(run.forks),
        is_retried=any(".predict" in ast.unparse(each) for each in handlers),
    )
    key = call.operation, call.clause, stage.model.source, stage.model.inputs
    models.calls.setdefault((*key, call.inputs, call.row, call.vector), call)
    return [cell for _, cell in inputs]


def _recovers(handler: ast.ExceptHandler) -> bool:
    last = handler.body[-1]
    is_default = isinstance(last, ast.Return) and isinstance(last.value, ast.Constant | ast.UnaryOp)
    return is_default or not isinstance(last, ast.Raise | ast.Return)


def _transformed(run: Interpreter, stage: Stage, cells: Sequence[Any], value: Any) -> Any:
    if stage.role == "label encoder":
        return Seq(run, Items((unknown(value),)))
    if stage.outputs is None:
        return unknown(value)
    members: dict[Any, Any] = {}
    for position, column in enumerate(stage.outputs):
        source_cells = [cells[each] for each in column.sources]
        cell: Any = unknown(value) if ABSENT in source_cells else unknown(*source_cells)
        if len(source_cells) == 1 and isinstance(
            source := source_cells[0], RequestValue | EqualityTest
        ):
            if not column.keeps_nulls:
                trace_of(run).null_tested.update(sites_in(source))
            if isinstance(source, EqualityTest):
                cell = source
            elif column.keeps_values:
                cell = source.filled(*column.fills)
            elif column.keeps_nulls:
                cell = replace(source.handled(Handling.SCALED), type="number", lookup=None)
        members[column.name if column.name and column.name not in members else position] = cell
    frame = Frame(run, DictEntries(members), has_names=False)
    frame.transformer_file = stage.model.source
    return frame
