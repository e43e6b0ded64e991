"""Follows a handler with a request, and finds the labels in its response."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from driftlint.core.model import ValueSet
from driftlint.core.places import Part, Site
from driftlint.core.serving import LabelUse
from driftlint.core.source import in_file
from driftlint.source.frameworks.interface import Endpoint, Input
from driftlint.source.libraries.artifacts import models_of
from driftlint.source.libraries.predictions import ModelOutput
from driftlint.source.presence import required_fields
from driftlint.source.python.containers import DictValue, Seq, StoredChoice, unwrap_enum
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.state import PathEnds
from driftlint.source.python.values import (
    Arguments,
    Either,
    Template,
    is_constant,
    options_of,
    sites_in,
)
from driftlint.source.schemas.annotations import Annotation, branches_of
from driftlint.source.schemas.fields import is_record
from driftlint.source.schemas.instances import ModelInstance, dump_model, receive_field
from driftlint.source.trace import RequestTrace, trace_of

_MAX_DEPTH = 8


def trace_handler(run: Interpreter, endpoint: Endpoint) -> tuple[RequestTrace, list[LabelUse]]:
    """Follow a handler with one request, and return its trace and the labels it responds with.

    Its changes to the program state are undone for the next handler.
    """
    operation, models = f"{endpoint.method} {endpoint.path}", models_of(run)
    calls, conflicts = dict(models.calls), list(models.conflicts)
    trace = RequestTrace(operation, endpoint.place)
    labels = _follow(run, endpoint, trace)
    if trace.open_fields:
        required = required_fields(run, trace, lambda t: _follow(run, endpoint, t) is not None)
        # What reaches a model is taken from a last run, which knows the fields that are required.
        models.calls, models.conflicts = calls, conflicts
        trace = RequestTrace(operation, endpoint.place, required=required)
        labels = _follow(run, endpoint, trace)
    return trace, labels or []


def _follow(run: Interpreter, endpoint: Endpoint, trace: RequestTrace) -> list[LabelUse] | None:
    """Follow a handler once, and return the labels in its response, or None if it gives none."""
    run.adapter_state[RequestTrace], before = trace, run.state.merge_point()

    def handle() -> list[LabelUse]:
        input_values = {
            each: receive_field(run, each.declared, _site(endpoint, each, trace.operation))
            for each in endpoint.inputs
        }
        # A body that is one row or a list of them takes another way through the code for each.
        body = next((each for each in input_values if each.is_whole), None)
        forms = (
            [{**input_values, body: form} for form in options_of(input_values[body])]
            if body
            else [input_values]
        )
        result = run.fork([partial(endpoint.handle, each) for each in forms], None)
        site = Site(trace.operation, "response", endpoint.response_path)
        return _label_uses(run, site, _as_declared(run, result, endpoint.response))

    try:
        labels = run.isolate(handle, f"{endpoint.place}: the handler of {trace.operation}")
    except PathEnds:
        return None
    finally:
        run.state.rewind(before)
        del run.adapter_state[RequestTrace]
    return labels if isinstance(labels, list) else []


def _site(endpoint: Endpoint, each: Input, operation: str) -> Site:
    part: Part = "body" if each.part == "form" else each.part
    site = Site(operation, part, endpoint.request_path)
    return site if each.is_whole else site.child(each.declared.key() or each.declared.name)


def _as_declared(run: Interpreter, result: Any, declared: Annotation | None) -> Any:
    """Return a handler's result as it is after the response model has validated it."""
    branches = branches_of(run, declared) if declared else []
    branch = next((each for each in branches if each.cls or each.arguments), None)

    def validated(value: Any) -> Any:
        if branch and isinstance(value, DictValue) and is_record(branch.cls):
            return run.call(branch.cls, Arguments((), dict(value.entries.members)))
        if branch and isinstance(value, Seq) and branch.arguments:
            items = (_as_declared(run, each, branch.arguments[0]) for each in value.items.values)
            return value.like(run, replace(value.items, values=tuple(items)))
        return value

    return Either(tuple(map(validated, options_of(result))))


def _label_uses(run: Interpreter, site: Site, result: Any) -> list[LabelUse]:
    values: dict[Site, list[Any]] = {}
    for where, value in _leaves(run, site, result, 0):
        values.setdefault(where, []).append(value)
    uses = []
    for where, found in values.items():
        fillers = tuple(unwrap_enum(each) for each in found if is_constant(unwrap_enum(each)))
        labelled = [(each, known) for each in found if (known := _labels_of(each))]
        is_complete = len(labelled) == 1 and len(fillers) + 1 == len(found)
        for value, known in labelled:
            known = replace(
                known,
                fillers=(*known.fillers, *fillers, *trace_of(run).compared_labels),
                is_complete=known.is_complete and is_complete,
            )
            artifact = getattr(value, "artifact", None)
            source, loaded_at = (
                (artifact.source, str(artifact.place))
                if artifact
                else (known.at.file if known.at else "", "")
            )
            uses.append(LabelUse(where, known, PurePosixPath(source).stem, source, loaded_at))
    return uses


def _labels_of(value: Any) -> ValueSet | None:
    if isinstance(value, StoredChoice) and sites_in(value):
        return ValueSet(tuple(map(str, value.names)), at=in_file(value.names[0].source))
    return value.labels if isinstance(value, ModelOutput) and value.kind == "label" else None


def _leaves(run: Interpreter, site: Site, result: Any, depth: int) -> Iterator[tuple[Site, Any]]:
    for value in options_of(result) if depth < _MAX_DEPTH else ():
        if isinstance(value, ModelInstance):
            value = dump_model(run, value, {"by_alias": True})
        if isinstance(value, Seq) and value.kind == "tuple" and not depth and value.items.values:
            yield from _leaves(run, site, value.items.values[0], depth + 1)  # with a status
        elif isinstance(value, DictValue):
            for key, member in value.entries.members.items():
                if isinstance(key, str):
                    yield from _leaves(run, site.child(key), member, depth + 1)
        elif isinstance(value, Seq):
            for item in value.items.values:
                yield from _leaves(run, site.item(), item, depth + 1)
        elif isinstance(value, Template) and len(value.pieces) == 1:
            yield site, value.pieces[0]
        else:
            yield site, value
