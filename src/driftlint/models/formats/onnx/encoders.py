"""Follows each input's columns through the graph to the encoders and imputers that read them."""

import itertools
import math

import msgspec

from driftlint.core.model import ValueSet
from driftlint.core.values import Json, distinct
from driftlint.models.formats.onnx.graph import OnnxGraph, attribute
from driftlint.models.parsing.protos import Message

VALUE_PRESERVING_OPS = ("Cast", "Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze")
MAX_WIDTH = 100_000

_ENCODERS = {"OneHotEncoder": "cats_", "LabelEncoder": "keys_", "CategoryMapper": "cats_strings"}
# What a missing value in the training data is called once it has become a category.
_MISSING_AS_TEXT = ("nan", "None")


class ColumnUsage(msgspec.Struct):
    """What the graph does with one column of an input."""

    values: list[Json] = []
    fillers: list[Json] = []
    is_imputed: bool = False
    refuses_others: bool = False
    position: int | None = None  # among the encoded columns

    @property
    def categories(self) -> ValueSet | None:
        """The values that the column's encoders know, or None if there are none."""
        values = distinct(filter(_is_json, self.values))
        fillers = (
            *filter(_is_json, self.fillers),
            *(text for text in _MISSING_AS_TEXT if text in values),
        )
        known = ValueSet(
            values,
            fillers=distinct(fillers),
            refuses_others=self.refuses_others,
            column=self.position,
        )
        return known if values else None


# A tensor's last axis. None: a column that no longer holds what the client sent.
EncodedColumns = list[ColumnUsage | None]


def trace_inputs(graph: OnnxGraph) -> dict[bytes, list[ColumnUsage]]:
    """Return the usage of each column, by the input's name.

    An input whose width is not fixed has one usage for the whole of it.
    """
    usages = {
        value.name: [ColumnUsage() for _ in range(column_count(value))] for value in graph.inputs
    }
    tensors: dict[bytes, EncodedColumns] = {name: list(found) for name, found in usages.items()}
    tests, positions = _missing_value_tests(graph), itertools.count()
    for node in graph.nodes:
        if not (node.input and node.output):
            continue
        if node.op_type in _ENCODERS and node.output[0] not in tests:
            for usage in filter(None, tensors.get(node.input[0], ())):
                usage.position = next(positions) if usage.position is None else usage.position
                usage.values += attribute(node, _ENCODERS[node.op_type])
                # The other encoders, and this one by default, give an unknown value a default.
                usage.refuses_others |= attribute(node, "zeros") == (0,)
        if columns := _result(graph, node, tensors):
            tensors[node.output[0]] = columns
    return usages


def _result(
    graph: OnnxGraph, node: Message, tensors: dict[bytes, EncodedColumns]
) -> EncodedColumns:
    first = tensors.get(node.input[0], [])
    if node.op_type in VALUE_PRESERVING_OPS:
        return first
    if node.op_type == "Concat" and attribute(node, "axis") in ((1,), (-1,)):
        return _joined([tensors.get(name) for name in node.input])
    if node.op_type in ("Gather", "ArrayFeatureExtractor", "Slice") and len(node.input) > 1:
        return [first[position] for position in selected_positions(graph, node, len(first))]
    if node.op_type == "Imputer":
        return _impute_numbers(node, first)
    if node.op_type == "Where" and len(node.input) == 3:
        return _impute_by_test(graph, node, tensors.get(node.input[2], []))
    return [None] * len(first) if node.op_type == "Scaler" else []


def _joined(parts: list[EncodedColumns | None]) -> EncodedColumns:
    """Concatenate the parts, up to the first of unknown width. After it no position is known."""
    known = parts[: parts.index(None)] if None in parts else parts
    return [usage for part in known for usage in part or ()][:MAX_WIDTH]


def selected_positions(graph: OnnxGraph, node: Message, width: int) -> list[int]:
    """Return the columns that a Gather, Slice or extractor picks, or none if that is unknown."""
    operands = [graph.constant(name) for name in node.input[1:]]
    if not all(type(number) is int for operand in operands for number in operand):
        return []
    if node.op_type == "Slice":
        is_one_cut = len(operands) > 2 and all(len(operand) == 1 for operand in operands)
        if not is_one_cut or operands[2][0] not in (1, -1) or operands[3:] not in ([], [(1,)]):
            return []
        return list(range(width)[operands[0][0] : operands[1][0]])
    if node.op_type == "Gather" and attribute(node, "axis") not in ((1,), (-1,)):
        return []
    return list(operands[0]) if all(-width <= index < width for index in operands[0]) else []


def _impute_numbers(node: Message, columns: EncodedColumns) -> EncodedColumns:
    fills = attribute(node, "imputed_value_")
    for position, usage in enumerate(columns):
        if usage and fills:
            usage.is_imputed = True
            usage.fillers += (fills[position % len(fills)], *attribute(node, "replaced_value_"))
    return columns


def _impute_by_test(graph: OnnxGraph, where: Message, columns: EncodedColumns) -> EncodedColumns:
    """Mark the columns that pass through `Where(is missing, fill, value)` as imputed.

    For text, encoders make both the test and the fill.
    """
    test = graph.origin(where.input[0], VALUE_PRESERVING_OPS)
    if not test or test.op_type not in ("LabelEncoder", "IsNaN", "Equal"):
        return []
    fill = graph.origin(where.input[1], (*VALUE_PRESERVING_OPS, "ArrayFeatureExtractor", "Gather"))
    fills = (attribute(fill, "values_") if fill else ()) or graph.constant(where.input[1])
    for usage in filter(None, columns):
        usage.is_imputed = True
        usage.fillers += (*attribute(test, "keys_"), *fills)
    return columns


def _missing_value_tests(graph: OnnxGraph) -> set[bytes]:
    """Return the outputs of the encoders that only test for a missing value."""
    conditions = (node.input[0] for node in graph.nodes if node.op_type == "Where" and node.input)
    return {
        test.output[0] for name in conditions if (test := graph.origin(name, VALUE_PRESERVING_OPS))
    }


def column_count(value: Message) -> int:
    """Return the number of columns that an input is followed as."""
    axes = value.type.tensor.shape.dim
    return axes[-1].value if len(axes) == 2 and 0 < axes[-1].value <= MAX_WIDTH else 1


def _is_json(value: Json) -> bool:
    return type(value) is not float or math.isfinite(value)
