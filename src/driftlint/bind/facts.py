"""Everything in a model that can be bound to a field, in one form."""

from collections.abc import Iterator
from typing import Literal

import msgspec

from driftlint.bind.fields.slots import Slot
from driftlint.bind.results import CONFIDENCE, Basis, Link, ModelWitness
from driftlint.core.model import Limit, Model, Variable

FactKind = Literal[
    "input", "column", "row", "param", "output", "labels", "version", "batch size", "token limit"
]


class Fact(msgspec.Struct, frozen=True, eq=False):
    """One thing that a model declares and a field can carry, such as an input or its labels."""

    model: Model
    kind: FactKind
    name: str  # as the configuration spells it
    variable: Variable
    position: int | None = None  # of a column in its row

    @property
    def is_in_response(self) -> bool:
        """Whether the fact is an output or a set of labels."""
        return self.kind in ("output", "labels")


class FieldBinding(msgspec.Struct, frozen=True, eq=False):
    """A fact, the slot that is taken to carry it, and the basis for that match."""

    fact: Fact
    slot: Slot
    basis: Basis
    dummy: str | None = None  # the value of the field that the input is a dummy column for

    @property
    def witness(self) -> ModelWitness:
        """The place that states the fact, with the confidence that the basis allows."""
        return ModelWitness(self.fact.model.at, CONFIDENCE[self.basis]).stated_at(
            self.fact.variable.at
        )

    @property
    def link(self) -> Link:
        """The binding as plain names and places, for a `Comparison`."""
        fact, field = self.fact, self.slot.field
        fed = {"input": (fact.variable,), "row": fact.model.inputs}.get(fact.kind, ())
        return Link(
            *(fact.model.name, fact.kind, fact.name, field.site, field.schema.clause, self.basis),
            inputs=fed if self.dummy is None else (),
            position=self.slot.position,
        )


def facts_of(model: Model) -> Iterator[Fact]:
    """Yield a model's inputs, columns, row, parameters, outputs, labels, versions and limits."""
    for position, variable in enumerate(model.inputs):
        name = variable.name or f"input[{position}]"
        yield Fact(model, "input", name, variable, position)
        for column in variable.columns:
            part = Variable("", categories=column.categories, at=variable.at)
            yield Fact(model, "column", f"{name}[{column.position}]", part, column.position)
    if row := _row(model):
        yield Fact(model, "row", "row", row)
    yield from (Fact(model, "param", variable.name, variable) for variable in model.params)
    for position, variable in enumerate(model.outputs):
        yield Fact(model, "output", variable.name or f"output[{position}]", variable)
    for labels in model.labels:
        name = "labels" if len(model.labels) == 1 else f"{labels.output}.labels"
        yield Fact(model, "labels", name, Variable(labels.output, categories=labels.classes))
    if model.versions:
        yield Fact(model, "version", "version", Variable("", categories=model.versions))
    if model.max_batch_size:
        yield Fact(model, "batch size", "max_batch_size", _maximum(model.max_batch_size))
    if model.token_limit:
        yield Fact(model, "token limit", "token_limit", _maximum(model.token_limit))


def of_kind(facts: list[Fact], *kinds: FactKind) -> list[Fact]:
    """Return the facts that are of any of these kinds, in their original order."""
    return [fact for fact in facts if fact.kind in kinds]


def is_table(model: Model) -> bool:
    """Whether a model has several inputs, and each holds one value for each row."""
    return len(model.inputs) > 1 and all(
        column.shape in ((None,), (None, 1)) and column.type not in ("array", "object")
        for column in model.inputs
    )


def _row(model: Model) -> Variable | None:
    """Return a table's columns as one tensor, for an API that takes them as a list."""
    if not is_table(model):
        return None
    is_numeric = all(column.type in ("number", "integer") for column in model.inputs)
    shape = (None, len(model.inputs))
    return Variable("", "number" if is_numeric else None, shape=shape, at=model.inputs[0].at)


def _maximum(limit: Limit) -> Variable:
    return Variable("", maximum=limit.value, at=limit.at)
