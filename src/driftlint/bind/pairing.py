"""Pair one model's facts with the fields of one operation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from driftlint.bind.by_elimination import pair_sole_input, pair_sole_output
from driftlint.bind.by_name import is_convincing, pair_anywhere, pair_inputs
from driftlint.bind.by_values import pair_by_values
from driftlint.bind.facts import Fact, Pair, of_kind
from driftlint.bind.inference_protocol import pair_tensors, speaks_protocol
from driftlint.bind.labels import pair_labels
from driftlint.bind.limits import token_slots
from driftlint.bind.slots import Scope, Slot
from driftlint.bind.versions import pair_version


def pair_facts(
    facts: list[Fact], scope: Scope, pins: Sequence[Pair], *, is_named: bool, is_only: bool
) -> list[Pair]:
    """`is_named`: the path or the configuration says that this is the model's operation."""
    pairs = list(pins)

    def left(*kinds: str) -> list[Fact]:
        paired = {pair.fact for pair in pairs}
        return [fact for fact in facts if fact.kind in kinds and fact not in paired]

    def free(slots: Sequence[Slot]) -> list[Slot]:
        taken = {pair.slot for pair in pairs}
        return [slot for slot in slots if slot not in taken]

    if speaks_protocol(scope):
        pairs += pair_tensors(left("input", "output"), scope, is_sure=is_named or is_only)
    else:
        named = list(pair_inputs(left("input"), scope, pins))
        if is_named or is_convincing(named, of_kind(facts, "input"), is_only):
            pairs += named
        pairs += pair_anywhere(left("param"), scope.request, home="params")
        if not any(pair.fact.kind in ("input", "row") for pair in pairs):
            pairs += pair_sole_input(facts, scope, free(scope.request.slots))
        pairs += _pair_columns(facts, left("input", "column"), free(scope.request.slots))
        pairs += pair_anywhere(left("output"), scope.response)
        pairs += pair_sole_output(
            _without_vector(pairs, left("output")), scope, free(scope.response.slots)
        )
    for fact in left("labels"):
        pairs += pair_labels(fact, of_kind(facts, "labels"), scope, pairs)
    for fact in left("version"):
        pairs += pair_version(fact, free(scope.request.slots), free(scope.response.slots))
    for fact in left("token limit"):
        pairs += (Pair(fact, slot, "name") for slot in token_slots(scope))
    return pairs


def _pair_columns(facts: list[Fact], unpaired: list[Fact], slots: list[Slot]) -> Iterator[Pair]:
    rivals = of_kind(facts, "input", "column")
    for fact in unpaired:
        # A column whose name is not in the spec is another column, until the user says otherwise.
        is_nameless = not fact.variable.name or len(fact.model.inputs) == 1
        for pair in pair_by_values(fact, rivals, slots):
            yield pair if is_nameless else replace(pair, basis="guess")


def _without_vector(pairs: list[Pair], unpaired: list[Fact]) -> list[Fact]:
    """Once one of several tensors has found its array, the rest are not the only ones."""
    paired = (pair.fact.variable for pair in pairs if pair.fact.kind == "output")
    return [] if any(len(variable.shape or ()) > 1 for variable in paired) else unpaired
