"""Binds one model's facts to the fields of one operation, by each strategy in turn."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from driftlint.bind.facts import Fact, FieldBinding, of_kind
from driftlint.bind.fields.choices import choices_of
from driftlint.bind.fields.layout import size_of
from driftlint.bind.fields.slots import MessageSlots, OperationSlots, Slot
from driftlint.bind.match.by_elimination import bind_sole_input, bind_sole_output
from driftlint.bind.match.by_name import bind_anywhere, bind_inputs, is_enough_overlap
from driftlint.bind.match.by_values import bind_by_values
from driftlint.bind.match.labels import bind_labels
from driftlint.bind.match.protocol import bind_tensors, uses_open_inference
from driftlint.bind.match.settings import bind_version, token_slots
from driftlint.core.model import Variable


def bind_facts(
    facts: list[Fact],
    operation: OperationSlots,
    configured: Sequence[FieldBinding],
    *,
    is_named: bool,
    is_only: bool,
) -> list[FieldBinding]:
    """Return the configured bindings, and those found for the remaining facts.

    `is_named` means that the path or the configuration says that this is the model's operation, and
    `is_only` that no other operation could be.
    """
    bindings = list(configured)

    def unbound(*kinds: str) -> list[Fact]:
        bound = {binding.fact for binding in bindings}
        return [fact for fact in facts if fact.kind in kinds and fact not in bound]

    def free(message: MessageSlots) -> list[Slot]:
        taken = {binding.slot for binding in bindings}
        return [slot for slot in message.slots if slot not in taken]

    request, response = operation.request, operation.response
    if uses_open_inference(operation):
        bindings += bind_tensors(unbound("input", "output"), operation, is_sure=is_named or is_only)
    else:
        named = list(bind_inputs(unbound("input"), operation, configured))
        if is_named or is_enough_overlap(named, of_kind(facts, "input"), is_only):
            bindings += named
        bindings += bind_anywhere(unbound("param"), request, free(request))
        fed = (binding.fact for binding in bindings if binding.fact.kind in ("input", "row"))
        if all(fact.variable.is_required is False for fact in fed):
            bindings += bind_sole_input(unbound("input", "row"), operation, free(request))
        bindings += _bind_columns(facts, unbound("input", "column"), free(request))
        bindings += bind_anywhere(unbound("output"), response, free(response))
        if not any(b.fact.kind == "output" and b.fact.variable.type == "number" for b in bindings):
            bindings += bind_sole_output(unbound("output"), operation, free(response))
    for fact in unbound("labels"):
        bindings += bind_labels(fact, of_kind(facts, "labels"), operation, bindings)
    for fact in unbound("version"):
        bindings += bind_version(fact, free(request), free(response))
    for fact in unbound("token limit"):
        bindings += (FieldBinding(fact, slot, "name") for slot in token_slots(operation))
    return bindings if is_named else list(_demote_response_bindings(facts, bindings))


def _bind_columns(
    facts: list[Fact], unbound_facts: list[Fact], slots: list[Slot]
) -> Iterator[FieldBinding]:
    peers = of_kind(facts, "input", "column")
    for fact in (fact for fact in unbound_facts if fact.variable.categories):
        # A column whose name is not in the spec is another column, until the user says otherwise.
        is_nameless = not fact.variable.name or len(fact.model.inputs) == 1
        for binding in bind_by_values(fact, peers, slots):
            yield binding if is_nameless else structs.replace(binding, basis="guess")


def _demote_response_bindings(
    facts: list[Fact], bindings: list[FieldBinding]
) -> Iterator[FieldBinding]:
    """Yield the bindings, with weak ones in the response as guesses if no feature is bound.

    If no feature is in the request, the model may be another service's, `label` or not.
    """
    features = [fact for fact in of_kind(facts, "input") if _is_feature(fact.variable)]
    is_fed = any(b.fact.kind in ("input", "column", "row") and b.basis != "guess" for b in bindings)
    for binding in bindings:
        known = binding.fact.variable.categories
        if known:
            is_distinctive = bool(choices_of(binding.slot).shared_with(known.values))
            is_distinctive = is_distinctive or binding.basis == "values"
        else:
            sizes = (size_of(axis) for layout in binding.slot.layouts for axis in layout.axes)
            is_distinctive = len(features) == 1 and any(sizes)
        is_doubted = features and not is_fed and binding.fact.is_in_response and not is_distinctive
        yield structs.replace(binding, basis="guess") if is_doubted else binding


def _is_feature(variable: Variable) -> bool:
    """Whether an input is a feature that clients must send as it is.

    Tokens, text, sound and images are not, since a server makes them out of something else.
    """
    shape = variable.shape or ()
    is_derived = len(shape) > 2 or shape[1:] == (None,) or variable.name == "input_ids"
    is_text = variable.type == "string" and not (variable.categories or variable.columns)
    return variable.is_required is not False and not (is_derived or is_text)
