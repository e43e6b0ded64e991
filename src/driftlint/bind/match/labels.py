"""Binds a model's classes to the response fields that name, number or score them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from driftlint.bind.facts import Fact, FieldBinding
from driftlint.bind.fields.choices import Choices, choices_of
from driftlint.bind.fields.layout import NUMBERS, size_of
from driftlint.bind.fields.positions import names_by_number, names_by_position, names_overlap
from driftlint.bind.fields.score_maps import score_map
from driftlint.bind.fields.slots import OperationSlots, Slot
from driftlint.bind.match.by_elimination import is_top_k
from driftlint.bind.match.by_values import bind_by_values, shared_count
from driftlint.bind.results import Basis
from driftlint.core.model import ValueSet
from driftlint.core.names import folded
from driftlint.core.values import distinct, without
from driftlint.models.parsing.class_names import OUTSIDE_TAG
from driftlint.spec import Field

_LABEL_NAME = re.compile(r"(predicted|top)?(label|class)(s|es|name|id|index)?|predictions?")
_METADATA_NAME = re.compile("status|state|reason|version|model|object|error")
_SCORES_NAME = re.compile(r"(class|label)?(probabilit(y|ies)|probas?|probs|logits|scores)")
_MEASURE_NAME = re.compile(
    "score|prob|conf|logit|value|pred|time|latency|width|height|^[xy](min|max|\\d)?$"
)
_TAG = re.compile(r"[BIESLU][-_](.+)")  # an entity's type, after the token's place in the entity


def bind_labels(
    fact: Fact, peers: list[Fact], operation: OperationSlots, bindings: Sequence[FieldBinding]
) -> list[FieldBinding]:
    """Return the bindings of one set of labels to response fields.

    `peers` are all of the model's sets of labels, and `bindings` those that are already made.
    """
    classes, is_alone = fact.variable.categories, len(peers) == 1
    assert classes
    outputs = {b.slot: b for b in bindings if b.fact.kind == "output"}
    slots = [slot for slot in operation.response.slots if slot.position is None]
    found: dict[Slot, Basis] = {}
    for slot in slots:
        output = outputs.get(slot)
        own = output if output and output.fact.variable.name == fact.variable.name else None
        if scores := score_map(slot):
            basis = _map_basis(fact, slot, scores, is_alone)
        else:
            basis = _basis(labels_in(classes, choices_of(slot)), slot, own, is_alone)
        if basis:
            found[slot] = basis
    named = [set(map(str, choices_of(s).values)) for s in found if found[s] != "guess"]
    for binding in _bind_by_values(fact, peers, [*operation.response.slots, *_map_keys(slots)]):
        # Beside a `label`, a `status` that shares a value with the labels is something else.
        is_copy = not any(named) or set(map(str, choices_of(binding.slot).values)) in named
        if is_copy and found.get(binding.slot, "guess") == "guess":
            found[binding.slot] = binding.basis
    if not found and is_alone and are_placeholders(classes):
        found = _sole_enum(classes, slots)
    return [FieldBinding(fact, slot, basis) for slot, basis in found.items()]


def labels_in(classes: ValueSet, choices: Choices) -> ValueSet:
    """Return the labels as a field gives them: a tagger's as tags, or as whole entities' types."""
    entities = _entity_types(classes)
    if entities is None:
        return classes
    tags = replace(classes, fillers=entities.fillers)
    is_grouped = choices.shared_with(entities.values) > choices.shared_with(tags.values)
    return entities if is_grouped else tags


def score_array(slot: Slot) -> Field | None:
    """Return the slot's innermost array, if it could have one position for each class."""
    for layout in slot.layouts:
        is_numeric = "number" in layout.types and layout.types <= NUMBERS
        if layout.axes and (is_numeric or (layout.is_tuple and names_by_position(layout.axes[-1]))):
            return layout.axes[-1]
    return None


def are_placeholders(classes: ValueSet) -> bool:
    """Whether the classes have no real names: none is text other than `LABEL_0` and the like."""
    return all(type(v) is not str or re.fullmatch(r"LABEL_\d+", v) for v in classes.values)


def _entity_types(classes: ValueSet) -> ValueSet | None:
    """Return the types that tags such as `B-PER` mark, or None if the labels are no such tags."""
    fillers = distinct((*classes.fillers, OUTSIDE_TAG))
    tags = [_TAG.fullmatch(str(value)) for value in without(classes.values, fillers)]
    types = distinct(tag[1] for tag in tags if tag)
    if OUTSIDE_TAG not in classes.values or not types or not all(tags):
        return None
    return replace(classes, values=types, fillers=fillers)


def _bind_by_values(fact: Fact, peers: list[Fact], slots: list[Slot]) -> Iterator[FieldBinding]:
    yield from bind_by_values(fact, peers, slots)
    if fact.variable.categories and (entities := _entity_types(fact.variable.categories)):
        grouped = structs.replace(fact, variable=replace(fact.variable, categories=entities))
        yield from bind_by_values(grouped, [peer for peer in peers if peer is not fact], slots)


def _map_basis(fact: Fact, slot: Slot, scores: Field, is_alone: bool) -> Basis | None:
    """Return the basis for taking an object's keys as the names of the classes."""
    classes, keys = fact.variable.categories, set(map(folded, scores.properties))
    assert classes
    names = {folded(str(value)) for value in without(classes.values, classes.fillers)}
    is_scores = is_alone and bool(_SCORES_NAME.fullmatch(folded(slot.name)))
    shared = len(keys & names)
    if 2 * shared >= min(len(keys), len(names)) and (shared > 1 or (shared and is_scores)):
        return "values"
    if not is_alone or any(map(_MEASURE_NAME.search, keys)):
        return None
    # TorchServe's classifiers answer with such a map, and take its keys from the archive.
    if fact.model.format == "torchserve" and not slot.holder:
        return "elimination"
    # Another server may be renaming the classes, but that leaves their number as it is.
    is_counted = are_placeholders(classes) or len(keys) != len(names)
    is_each_class = "prob" in folded(slot.name) and not is_top_k(slot)
    return None if not is_scores else "elimination" if is_counted and is_each_class else "guess"


def _basis(
    classes: ValueSet, slot: Slot, output: FieldBinding | None, is_alone: bool
) -> Basis | None:
    name, choices = folded(slot.name), choices_of(slot)
    if array := score_array(slot):
        if names_overlap(names_by_position(array), classes.values):
            return "values"
        is_scores = is_alone and _SCORES_NAME.fullmatch(name) and not is_top_k(slot)
        return "elimination" if is_scores and size_of(array) is not None else None
    if names_overlap(names_by_number(choices), classes.values):
        return "name" if _LABEL_NAME.fullmatch(name) else "values"
    if output and output.basis != "elimination" and output.fact.variable.type != "number":
        return output.basis
    if (
        not is_alone
        or not _LABEL_NAME.fullmatch(name)
        or not choices.types <= {"string", "integer"}
    ):
        return None
    if not choices.values:
        return "name" if choices.types == {"string"} and not are_placeholders(classes) else None
    if are_placeholders(classes) or choices.types == {"integer"}:
        return "elimination"
    if shared_count(classes, choices):
        return "name"
    # With nothing in common, the server may be renaming the classes.
    return "values" if choices.shared_with(classes.values) else "guess"


def _sole_enum(classes: ValueSet, slots: list[Slot]) -> dict[Slot, Basis]:
    """Return the only enum of words that could name the classes, with the basis for that.

    Nameless classes can only be counted, so an enum of another size is no more than a guess.
    """
    enums = [slot for slot in slots if len(choices_of(slot).words) > 1]
    enums = [slot for slot in enums if not _METADATA_NAME.search(folded(slot.name))]
    if len(enums) != 1:
        return {}
    is_equal = len(choices_of(enums[0]).values) == len(classes.values)
    return {enums[0]: "elimination" if is_equal else "guess"}


def _map_keys(slots: list[Slot]) -> Iterator[Slot]:
    """Yield a slot for each `propertyNames`, where a map from label to score lists its keys."""
    for leaf in (e for slot in slots for layout in slot.layouts for e in layout.elements):
        if keys := leaf.schema.nested("propertyNames"):
            yield Slot("", leaf.below(keys, leaf.site))
