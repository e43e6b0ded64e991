"""What an app's code does with its models: the files that it loads and the rows that it passes."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import msgspec

from driftlint.core.model import Conflict, Model, Stage, ValueSet
from driftlint.core.places import Clause, Site
from driftlint.core.report import Severity
from driftlint.core.values import UNSTATED, Json


class Handling(IntEnum):
    """What happens to a field's value on its way to a model.

    The higher the member, the less is known of the value.
    """

    UNCHANGED = 0
    NORMALISED = 1  # recased, trimmed or given synonyms, so free text is still free
    SCALED = 2  # by a fitted step that passes a null on
    CHANGED = 3


@dataclass(frozen=True)
class Feed:
    """One column of a row, and the request fields that it is made from."""

    column: str = ""  # the name that the code gives it, if any
    names: tuple[str, ...] = ()  # of its one field, in the code and as it travels
    sites: tuple[Site, ...] = ()
    handling: Handling = Handling.CHANGED
    is_cast: bool = False
    may_be_null: bool = False  # nothing tests for a null or replaces it
    is_checked: bool = False  # the handler tests it against a list of values, or has a fallback
    is_none_if_absent: bool = False
    special_cases: tuple[Json, ...] = ()  # values that the handler singles out with `==`
    fills: tuple[Json, ...] = ()  # that are put in place of a null
    dummy: Json = UNSTATED  # the column is 1 where the field has this value
    needs_dummy: bool = False  # a value without such a column raises
    loses_dummy: bool = False  # the column is always 0, as the only value of the row is dropped
    lookup: ValueSet | None = None  # the keys of a side file that encodes the field
    computed: tuple[Json, ...] = ()  # the constants that code chooses among
    is_filler: bool = False  # a constant, put in because the row lacked the column
    is_absent: bool = False  # the row is known to lack the column


@dataclass(frozen=True)
class ModelCall:
    """One call of a fitted object while a request is handled."""

    operation: str
    stage: Stage
    clause: Clause  # where the row is built, or else passed
    loaded_at: str  # `file:line`; empty for a model that the user gave
    inputs: tuple[Feed | None, ...]  # for each of the model's inputs; None if it is not known
    row: tuple[Feed, ...] | None = None  # as it is passed, if its width and order are certain
    has_names: bool = False  # the model is told the names of the row's columns
    vector: Site | None = None  # the array field that is passed on as the row
    is_followed: bool = True  # otherwise fields and inputs are paired by name alone
    is_later_step: bool = False  # the row is what another fitted object gave
    is_conditional: bool = False  # only some requests reach it
    is_retried: bool = False  # if it raises, the handler calls a model in another way


class LabelUse(msgspec.Struct, frozen=True):
    """A response field that carries one of a model's labels."""

    site: Site
    labels: ValueSet
    model: str
    source: str
    loaded_at: str


class Load(msgspec.Struct, frozen=True):
    """A model file that an app loads."""

    path: str  # as the user would type it; empty if the code does not say
    clause: Clause
    problem: str = ""  # why it was not read; it reads on after the path
    is_called: bool = False  # a handler passes it a request's data
    stand_in: str = ""  # the file whose facts were checked in its place
    is_estimator: bool = False  # a handler asks it for a prediction
    is_optional: bool = False  # the app goes on if it cannot load the file
    has_fallback: bool = False  # and each handler that would call it calls another estimator


class UnguardedModel(msgspec.Struct, frozen=True):
    """A model that a run should have checked, and did not."""

    path: str
    reason: Literal["unread", "unnamed", "unlisted", "replaced", "sibling"]
    clause: Clause | None = None  # where it is loaded
    problem: str = ""
    stand_in: str = ""
    severity: Severity | None = None  # if it is less than the rule's


class Serving(msgspec.Struct, frozen=True):
    """All that an app does with models."""

    loads: tuple[Load, ...] = ()
    calls: tuple[ModelCall, ...] = ()
    labels: tuple[LabelUse, ...] = ()
    conflicts: tuple[tuple[Conflict, Clause], ...] = ()  # each with the call that it breaks
    idle: tuple[Model, ...] = ()  # loaded, though no call of any model could be followed
