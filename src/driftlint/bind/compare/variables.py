"""Compares all that a model says about one input, parameter or output with its field."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from driftlint.bind.compare.categories import compare_categories, compare_values
from driftlint.bind.compare.order import compare_numbered
from driftlint.bind.compare.presence import claim_unlisted, compare_null, compare_presence
from driftlint.bind.compare.shapes import compare_shape
from driftlint.bind.compare.types import compare_bound, compare_range, compare_type
from driftlint.bind.facts import FieldBinding
from driftlint.bind.fields.choices import choices_of
from driftlint.bind.fields.layout import NUMBERS, types_of
from driftlint.bind.fields.slots import OperationSlots, Slot, members_of
from driftlint.bind.match.categories import with_matching_categories
from driftlint.bind.results import Compared, ModelWitness
from driftlint.core.claim import Mismatch
from driftlint.core.model import Variable
from driftlint.spec import Field

# These formats come with a server that adds no batch axis and takes none away.
_EXACT_FORMATS = ("tensorflow", "mlflow")


def compare_variable(binding: FieldBinding, operation: OperationSlots) -> Iterator[Compared]:
    """Yield the results for a variable's presence, nulls, categories, type, shape and bounds."""
    slot, witness = binding.slot, binding.witness
    variable = with_matching_categories(binding.fact.variable, choices_of(slot))
    binding = structs.replace(binding, fact=structs.replace(binding.fact, variable=variable))
    is_named = binding.basis != "elimination"
    if is_named:
        # Text or an upload in front of a tensor may be one of several ways to make that tensor.
        is_derived = _is_free_text(slot) and variable.type in NUMBERS and not variable.is_encoded
        doubtful = witness.doubting(is_derived and not operation.is_direct)
        yield from compare_presence(variable, slot, doubtful)
        yield from compare_null(variable, slot, doubtful)
    yield from _compare_categories(binding)
    if variable.is_encoded or slot.is_only_named:
        return
    if variable.type in ("array", "object"):
        yield from _compare_nested(variable, _one_row(variable, slot), witness, operation.is_direct)
        return
    leaves = [element for layout in slot.layouts for element in layout.elements]
    wrong_type = list(compare_type(variable, leaves, witness, operation.is_direct))
    yield from wrong_type
    # Text or an upload in front of a tensor has no shape to compare.
    is_converted = bool(wrong_type) and not any(types_of(leaf) & NUMBERS for leaf in leaves)
    if not is_converted or (operation.is_direct and all(layout.axes for layout in slot.layouts)):
        is_table = binding.fact.model.format == "mlflow" and variable.shape == (None,)
        is_exact = operation.is_direct and binding.fact.model.format in _EXACT_FORMATS
        is_list = bool(binding.fact.model.rows_key) and not binding.fact.is_in_response
        is_exact = is_exact and (slot.batch is not None or not is_table or is_list)
        is_rank_uncertain = not is_exact and (binding.fact.is_in_response or not is_named)
        yield from compare_shape(
            variable, slot, witness, is_exact=is_exact, is_rank_uncertain=is_rank_uncertain
        )
    if not slot.field.is_response and not wrong_type:
        yield from _compare_bounds(variable, slot, witness)


def _is_free_text(slot: Slot) -> bool:
    choices = choices_of(slot)
    return choices.types == {"string"} and not choices.values


def _compare_categories(binding: FieldBinding) -> Iterator[Compared]:
    known, choices = binding.fact.variable.categories, choices_of(binding.slot)
    if not known or binding.slot.is_only_named:
        return
    if binding.fact.variable.is_encoded and not choices.could_hold(known.values):
        yield from compare_numbered(known, choices, binding.witness.at_most("likely"))
        return
    if binding.fact.kind in ("input", "column"):
        yield from compare_categories(known, choices, binding.witness)
        return
    # Whisper takes "english" as well as the "en" that it lists.
    is_translated = binding.fact.kind == "param" and not choices.shared_with(known.values)
    yield from compare_values(known, choices, binding.witness.doubting(is_translated))


def _compare_bounds(variable: Variable, slot: Slot, witness: ModelWitness) -> Iterator[Compared]:
    if len(slot.layouts) != 1 or slot.layouts[0].is_tuple:
        return
    [layout] = slot.layouts
    if layout.types & NUMBERS:
        yield from compare_range(variable, layout.elements[0], witness)
    for keyword, limit in (("minItems", variable.min_items), ("maxItems", variable.max_items)):
        if limit is not None and layout.axes:
            end = "least" if keyword == "minItems" else "most"
            says = f"takes at {end} {limit} of `{variable.name}`"
            # An empty list is how a table says that a feature is absent.
            is_absence = keyword == "minItems" and limit == 1
            doubtful = witness.doubting(is_absence and not variable.is_required)
            yield from compare_bound(layout.axes[-1], keyword, limit, doubtful, says)


def _one_row(variable: Variable, slot: Slot) -> Field:
    """Return the field for one row's value, since a column may be sent as a list of them."""
    depth, inner = 0, variable
    while inner.type == "array" and inner.item:
        depth, inner = depth + 1, inner.item
    layout = slot.layouts[0] if slot.layouts else None
    if slot.batch or not variable.shape or not layout or len(layout.axes) != depth + 1:
        return slot.field
    return layout.axes[0].items or slot.field


def _compare_nested(
    variable: Variable, field: Field, witness: ModelWitness, is_direct: bool
) -> Iterator[Compared]:
    leaves = field.non_null_leaves
    yield from compare_type(variable, leaves, witness, is_direct)
    matching = [leaf for leaf in leaves if variable.type in types_of(leaf)]
    if len(matching) != 1:
        return
    [leaf] = matching
    if variable.item and (inner := leaf.items if variable.type == "array" else leaf.member("*")):
        yield from _compare_nested(
            replace(variable.item, name=variable.name), inner, witness, is_direct
        )
    for name, listed in leaf.properties.items() if variable.type == "object" else ():
        if variable.item:  # a map's values, under the keys that the spec lists
            yield from _compare_nested(
                replace(variable.item, name=name), listed, witness, is_direct
            )
    if variable.members and leaf.properties:
        yield from _compare_members(variable, leaf, witness, is_direct)
    if variable.type == "integer" and not leaf.is_response:
        yield from compare_range(variable, leaf, witness)


def _compare_members(
    variable: Variable, leaf: Field, witness: ModelWitness, is_direct: bool
) -> Iterator[Compared]:
    container = members_of(leaf)
    found = [(member, container.find(member.name)) for member in variable.members]
    for member, slots in found:
        for slot in slots[:1]:
            yield from compare_presence(member, slot, witness)
            yield from compare_null(member, slot, witness)
            yield from _compare_nested(member, slot.field, witness, is_direct)
    if not is_direct or leaf.is_response:
        return
    absent = [member for member, slots in found if member.is_required and not slots]
    yield from claim_unlisted(absent, container, witness)
    for slot in () if variable.ignores_others else container.slots:
        if not any(slot in slots for _, slots in found):
            says = f"has no `{slot.name}` in `{variable.name}`, and refuses other properties there"
            clause = slot.field.schema.clause
            yield witness.doubting().claim(Mismatch.REFUSES_VALID, slot.site, clause, says)
