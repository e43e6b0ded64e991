"""A server's list of models, held against the `model` field of every operation.

The list is the whole offer, but does not say which operation serves which model.
"""

from collections.abc import Iterator, Sequence

from driftlint.bind.choices import Choices, choices_of, compare_values
from driftlint.bind.limits import compare_tokens, token_slots
from driftlint.bind.outcome import Link, Outcome, Witness
from driftlint.bind.slots import Scope
from driftlint.core.claim import Claim, Stance
from driftlint.core.declaration import Model, Offer, ValueSet
from driftlint.core.wording import quoted


def compare_listings(listings: Sequence[Model], scopes: Sequence[Scope]) -> Iterator[Outcome]:
    """Several listings are one offer, as of two servers behind a gateway."""
    sources = {offer: model.source for model in listings for offer in model.offers}
    fields = [(scope, choices) for scope in scopes for choices in _model_field(scope)]
    everywhere = [choices for _, choices in fields]
    homes = {offer: _homes(offer, everywhere) for offer in sources}
    is_certain = len({choices.values for choices in everywhere}) == 1
    for scope, choices in fields:
        served = [offer for offer in sources if choices.is_open or choices in homes[offer]]
        source = sources[served[0]] if served else listings[0].source
        yield Link("listing", "models", "id", choices.site, choices.leaves[0].shape.clause, "name")
        known = ValueSet(tuple(offer.id for offer in served))
        for outcome in _compare_ids(known, choices, Witness(source, "proven"), sources):
            if isinstance(outcome, Claim) and outcome.stance is Stance.ADMITS_VALUE:
                new = [offer for offer in served if offer.id in outcome.values]
                is_placed = is_certain or all(offer.parent in choices.values for offer in new)
                witness = Witness(source, "proven" if is_placed else "likely")
                says = outcome.evidence.detail.removeprefix(f"{source} ")
                outcome = witness.claim(
                    outcome.stance, outcome.site, outcome.clause, says, values=outcome.values
                )
            yield outcome
        yield from _compare_room(served, scope, sources)


def _compare_ids(
    known: ValueSet, choices: Choices, witness: Witness, sources: dict[Offer, str]
) -> Iterator[Outcome]:
    if known.values:
        yield from compare_values(known, choices, witness)
        return
    for enum in choices.enums:
        values = tuple(value for value in enum.value if value is not None)
        says = f"lists {len(sources)} models, and none of these"
        yield witness.claim(Stance.REFUSES_VALUE, choices.site, enum.clause, says, values=values)


def _model_field(scope: Scope) -> Iterator[Choices]:
    """One for each site, with the alternatives of every branch that has the field."""
    found = [choices_of(slot) for slot in scope.request.slots if slot.site.field == "model"]
    for site in dict.fromkeys(choices.site for choices in found):
        leaves = tuple(leaf for choices in found if choices.site == site for leaf in choices.leaves)
        if leaves and "string" in Choices(site, leaves).types:
            yield Choices(site, leaves)


def _homes(offer: Offer, fields: list[Choices]) -> list[Choices]:
    """The enums that list it, or else that list its parent, or else the most similar name."""

    def likeness(choices: Choices) -> tuple[bool, bool, int]:
        shared = (_common_start(offer.id, str(value)) for value in choices.values)
        return offer.id in choices.values, offer.parent in choices.values, max(shared)

    enums = [choices for choices in fields if choices.values]
    best = max(map(likeness, enums), default=None)
    return [choices for choices in enums if likeness(choices) == best]


def _common_start(one: str, other: str) -> int:
    return next((n for n, char in enumerate(one) if other[n : n + 1] != char), len(one))


def _compare_room(
    served: list[Offer], scope: Scope, sources: dict[Offer, str]
) -> Iterator[Outcome]:
    if not served or not all(offer.token_limit for offer in served):
        return
    largest = max(served, key=lambda offer: offer.token_limit or 0)
    limit, witness = largest.token_limit or 0, Witness(sources[largest], "proven")
    says = f"has room for {limit:,} tokens at most, with {quoted(largest.id)}"
    for slot in token_slots(scope):
        yield Link(
            "listing", "token limit", "max_model_len", slot.site, slot.field.shape.clause, "name"
        )
        yield from compare_tokens(slot, limit, witness, says)
