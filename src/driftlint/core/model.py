"""What a model says that it takes and gives, in one form for every format.

`None` and `()` mean that the format does not say, which is never the same as "no". A fact's `at`
is the file and line that state it; where it is None, that is the model's own `at`.
Snapshots store these fields by name, so a field may be added and never renamed.
"""

from dataclasses import dataclass, field
from typing import Literal

from driftlint.core.source import Source, SourceKind
from driftlint.core.values import Json

JsonType = Literal["string", "integer", "number", "boolean", "array", "object"]
Axes = tuple[int | None, ...]  # None: an axis of any size

# By the Open Inference Protocol's name for a tensor's elements.
DATATYPES: dict[str, JsonType] = {
    "BOOL": "boolean",
    "BYTES": "string",
    **{f"{sign}INT{bits}": "integer" for sign in ("", "U") for bits in (8, 16, 32, 64)},
    **dict.fromkeys(("FP16", "BF16", "FP32", "FP64"), "number"),
}
UNREAD_CURVE = "a custom step"  # as `Preprocessing.curve`, for code that is not read


@dataclass(frozen=True)
class ValueSet:
    """A model's categories, labels or versions, in its own order.

    Labels may repeat.
    """

    values: tuple[Json, ...]
    is_complete: bool = True  # the model knows no others
    fillers: tuple[Json, ...] = ()  # a spec may list these or not: an imputer's fill, "N/A"
    at: Source | None = None
    refuses_others: bool = False  # the model raises on any other value
    is_advisory: bool = False  # the server, not the model, decides what becomes of another value
    # Among those of its encoder, which is how the encoder's errors name it.
    column: int | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Limit:
    """A numeric limit of a model, with the source that states it."""

    value: int
    at: Source | None = None
    is_advisory: bool = False  # the model is meant for no more, but does not fail beyond it


@dataclass(frozen=True)
class Column:
    """A position on a tensor's last axis that has categories of its own."""

    position: int
    categories: ValueSet


@dataclass(frozen=True)
class Training:
    """What a model's file states of one input's training values, in the input's raw units."""

    low: float | None = None  # the least value seen, which is no limit on what the model takes
    high: float | None = None
    centre: float | None = None  # a scaler's mean or median
    spread: float | None = None  # its standard deviation or interquartile range
    is_mean: bool = False  # they are known to be the mean and the standard deviation
    at: Source | None = None


@dataclass(frozen=True)
class Preprocessing:
    """What a model does to one column: it fills a gap, applies a curve, and scales the result."""

    fill: Json = None  # what a missing value becomes, in the input's raw units
    imputer: str = ""  # how the fill was chosen, such as "median" or "constant"
    marker: float | None = None  # the number that the imputer takes for missing, if not NaN
    curve: str = ""  # a step that is not linear, such as "log1p"
    scaler: str = ""  # its class, if the format names it
    offset: float = 0.0  # scaling gives `(value - offset) / scale`
    scale: float = 1.0
    is_complete: bool = False  # followed up to the estimator, so nothing else is done
    at: Source | None = None

    @property
    def is_scaled(self) -> bool:
        """Whether a scaler is known to act on the column."""
        return bool(self.scaler) or (self.offset, self.scale) != (0, 1)


@dataclass(frozen=True)
class ProcessorSetting:
    """A setting of what turns text, an image or sound into a model's tensors."""

    processor: str  # such as "tokenizer" or "image processor"
    name: str
    value: Json
    at: Source | None = None


@dataclass(frozen=True)
class Variable:
    """An input, an output or a parameter: a tensor, a table's column or a part of one."""

    name: str  # empty if it has none
    type: JsonType | None = None  # of a tensor's elements
    datatype: str | None = None  # a key of DATATYPES
    shape: Axes | None = None  # with the batch axis, so a table's column is (None,)
    is_required: bool | None = None
    default: Json = None
    refuses_null: bool = False
    is_imputed: bool = False  # the model fills in a missing value, though it needs the tensor
    categories: ValueSet | None = None
    is_encoded: bool = False  # the server turns a category into an index or a one-hot row
    columns: tuple[Column, ...] = ()
    minimum: int | float | None = None
    maximum: int | float | None = None
    min_items: int | None = None  # of a list whose length varies
    max_items: int | None = None
    members: "tuple[Variable, ...]" = ()  # an object's properties
    ignores_others: bool = False  # of an object; otherwise it takes no other properties
    item: "Variable | None" = None  # an array's items, or a map's values
    possible_categories: tuple[ValueSet, ...] = ()  # lists whose column the file leaves in doubt
    # One for a column, or one for each position on a tensor's last axis.
    training: tuple[Training, ...] = ()
    preprocessing: tuple[Preprocessing, ...] = ()  # laid out as `training` is
    at: Source | None = None

    @property
    def limits(self) -> dict[str, int | float | None]:
        """Its bounds, by their JSON Schema keywords."""
        sizes = {"minItems": self.min_items, "maxItems": self.max_items}
        return {"minimum": self.minimum, "maximum": self.maximum, **sizes}

    @property
    def signature(self) -> str:
        """The type and shape as text, such as `FP32 [any, 3]`.

        A table's column has a type alone.
        """
        kind = self.datatype or self.type or "any type"
        axes = ", ".join("any" if size is None else str(size) for size in self.shape or ())
        return kind if axes in ("", "any") else f"{kind} [{axes}]"


@dataclass(frozen=True)
class Labels:
    """The classes that a model tells apart, in column order."""

    classes: ValueSet
    output: str = ""  # the output that holds or scores them, if known


@dataclass(frozen=True)
class Offer:
    """An entry of a server's list of models."""

    id: str
    token_limit: int | None = None
    parent: str | None = None  # the model that an adapter adapts


@dataclass(frozen=True)
class Conflict:
    """One fact that two descriptions of a model state differently."""

    about: Literal[
        "width", "inputs", "outputs", "tensor", "order", "categories", "labels", "class count"
    ]
    one: str  # the file that states `one_says`; in a chain of steps, the earlier one
    one_says: Json  # a count, a tensor's signature, or a list of names or values
    other: str
    other_says: Json
    input: str = ""  # the tensor that differs, or whose categories do
    at: Source | None = None  # the line of `other`
    is_in_code: bool = False  # `other` is a line of an app, which lists the classes itself


@dataclass(frozen=True)
class SkippedFile:
    """A file that may be a model or a part of one, and that nothing was read from."""

    path: str
    reason: str  # reads on after the path and a comma

    def __str__(self) -> str:
        return f"{self.path}, {self.reason}"


@dataclass(frozen=True)
class Resolution:
    """A reference to a model in a registry, and the version that it led to."""

    reference: str  # as the user wrote it
    version: str  # such as "version 3", or "commit" and its id

    def __str__(self) -> str:
        return f"{self.reference} ({self.version})"


@dataclass(frozen=True)
class Model:
    """The interface of one model: its inputs, outputs, labels and limits."""

    name: str
    format: str  # such as "onnx", "triton" or "mlflow"
    source: str = ""  # the file, folder or URL that it was read from
    inputs: tuple[Variable, ...] = ()
    outputs: tuple[Variable, ...] = ()
    params: tuple[Variable, ...] = ()  # settings of a whole request, such as `temperature`
    is_positional: bool = False  # the inputs are the columns of a row, and go by position
    labels: tuple[Labels, ...] = ()
    versions: ValueSet | None = None
    max_batch_size: Limit | None = None  # rows in one request
    token_limit: Limit | None = None
    offers: tuple[Offer, ...] = ()  # all that a server offers, if this is its listing
    is_internal: bool = False  # a step of an ensemble, which clients do not call
    conflicts: tuple[Conflict, ...] = ()  # among its own files, or with another export of it
    source_kind: SourceKind = "file"
    skipped: tuple[SkippedFile, ...] = ()  # in the folder that it was found in
    rows_key: str = ""  # the one key of a body under which its own server takes a list of rows
    processor_settings: tuple[ProcessorSetting, ...] = ()
    # Saved beside it, for the target or for columns that the files do not name. Each is one tensor.
    side_scalers: tuple[Variable, ...] = ()
    has_separate_encoder: bool = False  # saved apart from the weights that rely on its order
    resolved: Resolution | None = None  # if it was read from a registry

    @property
    def at(self) -> Source:
        """The file, folder or URL that the model was read from, as a source of evidence."""
        return Source(self.source_kind, self.source)


@dataclass(frozen=True)
class OutputColumn:
    """A column that a transformer gives."""

    name: str  # as `get_feature_names_out` spells it; empty if unknown
    sources: tuple[int, ...]  # the positions of the inputs that it is made from
    keeps_values: bool = False  # it holds what its one source held, gaps aside
    keeps_nulls: bool = False  # a null in its source is still a gap here
    fills: tuple[Json, ...] = ()  # the constants that an imputer writes in place of a gap
    preprocessing: Preprocessing | None = None  # what was done to its one source, if that is known


@dataclass(frozen=True)
class Stage:
    """One fitted object that an app can call: an estimator, a pipeline, a scaler, an encoder."""

    model: Model
    role: Literal["estimator", "transformer", "label encoder"]
    # How it takes a table that has column names. A bare array always goes by position.
    matching: Literal["name", "name and order", "position"] = "position"
    # Of a bare array. It counts the columns that are dropped, which `model.inputs` leaves out.
    width: int | None = None
    positions: tuple[int, ...] = ()  # of each of `model.inputs` in a bare array
    outputs: tuple[OutputColumn, ...] | None = None  # of a transformer; None if unknown
    unread_steps: tuple[str, ...] = ()  # by class; what passes through them is not followed
