"""Chooses the operations that serve each model."""

from collections.abc import Mapping, Sequence
from itertools import product

from msgspec import structs

from driftlint.bind.facts import Fact, FieldBinding
from driftlint.bind.fields.slots import OperationSlots
from driftlint.bind.match.binding import OperationBinding
from driftlint.bind.match.pairing import bind_facts
from driftlint.bind.match.paths import (
    are_api_versions,
    has_selector,
    is_for_other_version,
    operations_naming,
)
from driftlint.bind.match.protocol import uses_open_inference
from driftlint.core.model import Model
from driftlint.core.names import stem_of


def bind_models(
    models: Sequence[tuple[Model, list[Fact]]],
    operations: Sequence[OperationSlots],
    configured: Mapping[tuple[int, str], list[FieldBinding]],
) -> list[OperationBinding]:
    """Return a binding for each model and each operation that is taken to serve it.

    `configured` has the bindings of `[[api.bind]]`, by the model's position and the operation's
    name. A gRPC method's HTTP bindings serve the models that it does.
    """
    first = {each.method: each for each in reversed(operations)}
    transcoded = [each for each in operations if each.method and first[each.method] is not each]
    chosen = _chosen(models, [each for each in operations if each not in transcoded], configured)
    numbers = {id(model): number for number, (model, _) in enumerate(models)}
    for binding, operation in product(tuple(chosen), transcoded):
        if operation.method == binding.operation.method:
            model, explicit = binding.model, (numbers[id(binding.model)], operation.name)
            own = _bind_operation(
                model, binding.facts, operation, [operation], configured.get(explicit, ())
            )
            own = structs.replace(own, is_named=binding.is_named)
            chosen.append(own.as_guess() if binding.is_guess else own)
    return chosen


def _chosen(
    models: Sequence[tuple[Model, list[Fact]]],
    operations: Sequence[OperationSlots],
    configured: Mapping[tuple[int, str], list[FieldBinding]],
) -> list[OperationBinding]:
    chosen: list[OperationBinding] = []
    undecided: list[list[OperationBinding]] = []
    for number, (model, facts) in enumerate(models):
        explicit = {
            op: configured[number, op.name] for op in operations if (number, op.name) in configured
        }
        own = [operation for operation in operations if not is_for_other_version(operation, model)]
        named = list(explicit) or operations_naming(model, own)
        candidates = [
            _bind_operation(model, facts, op, operations, explicit.get(op, []), is_named=True)
            for op in named
        ]
        chosen += candidates if explicit else _choose_among_named(candidates)
        if not (named or model.is_internal):
            undecided.append(_candidates_for(model, facts, own, operations))
        elif named and not explicit and all(uses_open_inference(op) for op in named if op.has_body):
            # The protocol's paths always name the model. Plainer ones may stand beside them.
            others = _candidates_for(
                model, facts, [op for op in own if not op.is_direct], operations
            )
            undecided.append([candidate for candidate in others if candidate.bound_inputs])
    # A model with the fewest best candidates goes first, which may settle another's tie.
    for candidates in sorted(filter(None, undecided), key=lambda each: len(_best_ranked(each))):
        competitors = [
            c for c in chosen if not (c.is_guess or are_one_model(c.model, candidates[0].model))
        ]
        chosen += _choose_among_unnamed(candidates, competitors)
    return [c.as_guess() if c.is_weak and _has_competitor(c, chosen) else c for c in chosen]


def are_one_model(one: Model, other: Model) -> bool:
    """Whether two models are versions of each other, by their names or their interfaces."""

    def interface(model: Model) -> object:
        names = [variable.name for variable in (*model.inputs, *model.outputs)]
        return model.format, names, [labels.classes.values for labels in model.labels]

    has_names = len(one.inputs) > 1 and all(variable.name for variable in one.inputs)
    is_alike = has_names and interface(one) == interface(other)
    return is_alike or stem_of(one.name) == stem_of(other.name)


def _bind_operation(
    model: Model,
    facts: list[Fact],
    operation: OperationSlots,
    operations: Sequence[OperationSlots],
    configured: Sequence[FieldBinding] = (),
    is_named: bool = False,
) -> OperationBinding:
    bindings = bind_facts(
        facts,
        operation,
        configured,
        is_named=is_named,
        is_only=_is_only_operation(operation, operations),
    )
    return OperationBinding(model, facts, operation, bindings, is_named)


def _is_only_operation(operation: OperationSlots, operations: Sequence[OperationSlots]) -> bool:
    return ([other for other in operations if other.has_body] or list(operations)) == [operation]


def _candidates_for(
    model: Model,
    facts: list[Fact],
    eligible: Sequence[OperationSlots],
    operations: Sequence[OperationSlots],
) -> list[OperationBinding]:
    """Return bindings to the operations that match at all, and to the only one with a body."""
    has_bodies = any(operation.has_body for operation in operations)

    def may_call(operation: OperationSlots) -> bool:
        fields = (
            c.find(tensor.name) for c in operation.request.containers for tensor in model.inputs
        )
        return operation.has_body or not has_bodies or any(fields)

    candidates = (
        _bind_operation(model, facts, operation, operations)
        for operation in filter(may_call, eligible)
    )
    return [
        candidate
        for candidate in candidates
        if candidate.bound_inputs
        or _is_only_operation(candidate.operation, operations)
        or (candidate.match_score and (candidate.operation.has_body or not has_bodies))
    ]


def _best_ranked(candidates: list[OperationBinding]) -> list[OperationBinding]:
    top = max((candidate.rank for candidate in candidates), default=None)
    return [candidate for candidate in candidates if candidate.rank == top]


def _choose_among_named(candidates: list[OperationBinding]) -> list[OperationBinding]:
    most = max((len(candidate.bound_inputs) for candidate in candidates), default=0)
    chosen = (
        [c for c in candidates if len(c.bound_inputs) == most] if most else _best_ranked(candidates)
    )

    def is_ambiguous(candidate: OperationBinding) -> bool:
        others = (
            o
            for o in chosen
            if o is not candidate and are_api_versions(o.operation, candidate.operation)
        )
        return not all(map(candidate.is_variant_of, others))

    return [candidate.as_guess() if is_ambiguous(candidate) else candidate for candidate in chosen]


def _choose_among_unnamed(
    candidates: list[OperationBinding], competitors: list[OperationBinding]
) -> list[OperationBinding]:
    named = {c.operation for c in competitors if c.is_named}
    taken = {c.operation for c in competitors}
    best = _best_ranked([c for c in candidates if c.operation not in named] or candidates)
    best = [candidate for candidate in best if candidate.operation not in taken] or best
    if not all(c.is_variant_of(best[0]) or c.has_only_settings for c in best[1:]):
        return [candidate.as_guess() for candidate in best]
    variants = [c for c in candidates if c.operation not in taken and c.is_variant_of(best[0])]
    return [candidate for candidate in candidates if candidate in best or candidate in variants]


def _has_competitor(weak: OperationBinding, chosen: list[OperationBinding]) -> bool:
    """Whether another model fits the operation better, or as well."""
    return any(
        other.operation is weak.operation
        and not are_one_model(weak.model, other.model)
        and not (other.is_weak and has_selector(weak.operation))
        for other in chosen
    )
