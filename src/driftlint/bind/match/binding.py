"""The binding of a model to an operation, and measures of how well the two fit."""

import re

import msgspec

from driftlint.bind.facts import Fact, FieldBinding
from driftlint.bind.fields.choices import choices_of
from driftlint.bind.fields.slots import OperationSlots
from driftlint.bind.match.paths import has_inference_path
from driftlint.core.model import Model
from driftlint.core.names import folded
from driftlint.core.values import value_key
from driftlint.spec import MergedSchema

# How strongly a bound fact of each kind indicates that this is the model's operation.
_WEIGHTS = {
    "column": 3,
    "labels": 3,
    "output": 2,
    "input": 1,
    "row": 1,
    "param": 1,
    "token limit": 1,
}
_USUAL_NAMES = re.compile("^(instances|inputs|features)$|embed|vector|label|class|probab|score")
_REQUEST_KINDS = ("input", "column", "row")


class OperationBinding(msgspec.Struct, frozen=True, eq=False):
    """A model, an operation that may serve it, and the fields that its facts are bound to."""

    model: Model
    facts: list[Fact]
    operation: OperationSlots
    field_bindings: list[FieldBinding]
    is_named: bool  # by the path or the configuration
    is_guess: bool = False

    @property
    def bound_inputs(self) -> set[Fact]:
        """The inputs that have a field of their own, not counting matches by elimination."""
        return {
            b.fact
            for b in self.field_bindings
            if b.fact.kind == "input" and b.basis != "elimination"
        }

    @property
    def is_fed(self) -> bool:
        """Whether any input, column or row has a request field that is more than a guess."""
        return any(
            b.fact.kind in _REQUEST_KINDS and b.basis != "guess" for b in self.field_bindings
        )

    @property
    def match_score(self) -> int:
        """The summed weights of the bound facts other than `bound_inputs`."""
        facts = {b.fact for b in self.field_bindings if _counts_as_match(b)} - self.bound_inputs
        return sum(_WEIGHTS.get(fact.kind, 0) for fact in facts)

    @property
    def rank(self) -> tuple[int, int, bool, bool]:
        """A sort key that is highest for the operation that fits the model best."""
        return (
            len(self.bound_inputs),
            self.match_score,
            self.operation.has_body,
            has_inference_path(self.operation),
        )

    @property
    def is_weak(self) -> bool:
        """Whether it rests only on there being no other operation, or no other array."""
        matches = (
            b
            for b in self.field_bindings
            if b.basis in ("name", "values") and b.fact.kind != "version"
        )
        return not self.is_named and not any(matches)

    @property
    def has_only_settings(self) -> bool:
        """Whether only parameters, token limits and versions are bound.

        So it is with a language model, which may well serve `/chat` and `/completions`.
        """
        return all(b.fact.kind in ("param", "token limit", "version") for b in self.field_bindings)

    def is_variant_of(self, other: "OperationBinding") -> bool:
        """Whether this has the other's schemas and needed inputs, and no other labels or versions.

        An example is `/predict/batch` beside `/predict`.
        """
        needed = {fact for fact in other.bound_inputs if fact.variable.is_required is not False}
        shares_schemas = bool(self._schemas) and self._schemas <= other._schemas
        return shares_schemas and needed <= self.bound_inputs and self._enums <= other._enums

    def as_guess(self) -> "OperationBinding":
        """Return a copy that is marked as a guess, as is each of its field bindings."""
        return msgspec.structs.replace(
            self,
            field_bindings=[msgspec.structs.replace(b, basis="guess") for b in self.field_bindings],
            is_guess=True,
        )

    @property
    def _schemas(self) -> set[MergedSchema]:
        sent = [b for b in self.field_bindings if b.fact.kind in _REQUEST_KINDS]
        needed = [b for b in sent if b.fact.variable.is_required is not False]
        # A batch of rows is another array around the same innermost one.
        layouts = (x for b in needed or sent or self.field_bindings for x in b.slot.layouts)
        return {field.schema for layout in layouts for field in layout.axes[-1:] or layout.elements}

    @property
    def _enums(self) -> set[frozenset[str]]:
        slots = (b.slot for b in self.field_bindings if b.fact.kind in ("labels", "version"))
        lists = (frozenset(map(value_key, choices_of(slot).values)) for slot in slots)
        return set(filter(None, lists))


def _counts_as_match(binding: FieldBinding) -> bool:
    """Whether a field binding indicates that this is the model's operation.

    Among many operations, some will have an array of numbers or a `max_tokens` by chance.
    """
    model, name = binding.fact.model, folded(binding.slot.name)
    if binding.fact.kind == "token limit":
        generates_text = not model.labels and {o.name for o in model.outputs[:1]} <= {"logits"}
        return generates_text or not name.endswith("tokens")
    is_usual = binding.basis != "elimination" or bool(_USUAL_NAMES.search(name))
    return is_usual and binding.basis != "guess"
