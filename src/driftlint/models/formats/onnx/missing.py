"""Follows a NaN in each input through the graph, to the nodes that fill it in or are spoiled."""

from typing import NamedTuple

import msgspec

from driftlint.models.formats.onnx.encoders import (
    MAX_WIDTH,
    VALUE_PRESERVING_OPS,
    column_count,
    selected_positions,
)
from driftlint.models.formats.onnx.graph import OnnxGraph, attribute, tensor_type
from driftlint.models.parsing.protos import Message

InputColumn = tuple[bytes, int]  # an input's name, and a position on its last axis

_ELEMENTWISE = (
    *VALUE_PRESERVING_OPS,
    *("Scaler", "Add", "Sub", "Mul", "Div", "Pow", "Neg", "Abs", "Log", "Exp", "Sqrt"),
    *("Reciprocal", "Tanh", "Sigmoid"),
)
_SELECTING = ("Gather", "ArrayFeatureExtractor", "Slice")
# One NaN turns all that these compute from its row into NaN.
_MIXING = (
    *("MatMul", "Gemm", "Conv", "Normalizer", "LinearClassifier", "LinearRegressor"),
    *("SVMClassifier", "SVMRegressor"),
)
# These give a number whatever they get.
_ABSORBING = (
    *("OneHotEncoder", "LabelEncoder", "Binarizer", "Less", "Greater", "LessOrEqual", "Equal"),
    *("GreaterOrEqual", "ArgMax", "ArgMin", "Shape"),
)
_HANDLING = ("Imputer", "IsNaN", "TreeEnsemble")
FLOAT_TYPES = (1, 10, 11, 16)


class MissingValues(msgspec.Struct):
    """What becomes of a NaN, by the input columns that may hold one."""

    filled: set[InputColumn]  # it may reach an imputer
    tested: set[InputColumn]  # it may reach a test for NaN, or a tree, which has a branch for it
    spoiling: set[InputColumn]  # it is sure to reach arithmetic after which nothing handles it


class _NanSources(NamedTuple):
    """The input columns whose NaN a tensor holds."""

    placed: tuple[InputColumn, ...] = ()  # by position on its last axis, if all are known
    certain: frozenset[InputColumn] = frozenset()  # somewhere in it
    possible: frozenset[InputColumn] = frozenset()  # with those that are certain


def trace_missing_values(graph: OnnxGraph) -> MissingValues:
    """Return where the NaN of each floating-point input goes."""
    found = MissingValues(set(), set(), set())
    tensors = {
        value.name: _placed([(value.name, n) for n in range(column_count(value))])
        for value in graph.inputs
        if value.name not in graph.initializers and tensor_type(value).elem_type in FLOAT_TYPES
    }
    handled = _handled_tensors(graph)
    for node in graph.nodes:
        parts = [tensors[name] for name in node.input if name in tensors]
        if not parts:
            continue
        whole = parts[0] if len(parts) == 1 else _merged(parts)
        if node.op_type == "Imputer":
            found.filled |= whole.possible
        elif _handles_nan(node):
            found.tested |= whole.possible
        elif node.op_type in _MIXING and handled.isdisjoint(node.output):
            found.spoiling |= whole.certain
        elif not _absorbs_nan(node):
            tensors |= dict.fromkeys(node.output, _result(graph, node, parts, whole))
    return found


def _handled_tensors(graph: OnnxGraph) -> set[bytes]:
    """Return the tensors from which some way leads to a node that handles NaN."""
    handled: set[bytes] = set()
    for node in reversed(graph.nodes):
        if _handles_nan(node) or not handled.isdisjoint(node.output):
            handled.update(node.input)
    return handled


def _result(
    graph: OnnxGraph, node: Message, parts: list[_NanSources], whole: _NanSources
) -> _NanSources:
    if node.op_type in _ELEMENTWISE:
        return whole
    if node.op_type == "Concat":
        is_known = len(parts) == len(node.input) and all(part.placed for part in parts)
        is_known = is_known and sum(len(part.placed) for part in parts) <= MAX_WIDTH
        if is_known and attribute(node, "axis") in ((1,), (-1,)):
            return whole._replace(placed=tuple(c for part in parts for c in part.placed))
        return whole._replace(placed=())
    is_selection = node.op_type in _SELECTING and len(node.input) > 1
    if is_selection and (positions := selected_positions(graph, node, len(whole.placed))):
        return _placed([whole.placed[position] for position in positions])
    return _NanSources(possible=whole.possible)


def _handles_nan(node: Message) -> bool:
    is_self_comparison = node.op_type == "Equal" and len(set(node.input)) == 1  # false only of NaN
    return bool(is_self_comparison or node.op_type.startswith(_HANDLING))


def _absorbs_nan(node: Message) -> bool:
    if node.op_type == "Cast":
        return not set(attribute(node, "to")) <= set(FLOAT_TYPES)
    return node.op_type in _ABSORBING


def _placed(columns: list[InputColumn]) -> _NanSources:
    return _NanSources(tuple(columns), frozenset(columns), frozenset(columns))


def _merged(parts: list[_NanSources]) -> _NanSources:
    certain = frozenset[InputColumn]().union(*(part.certain for part in parts))
    return _NanSources((), certain, certain.union(*(part.possible for part in parts)))
