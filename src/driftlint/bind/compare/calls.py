"""Compares the calls that an app makes of its models with the fields that feed them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from driftlint.bind.compare.agreement import ComparedModel, agreed_by_branches, agreed_by_models
from driftlint.bind.compare.categories import claim_missing_enum, compare_categories, compare_values
from driftlint.bind.compare.dummies import compare_dummies
from driftlint.bind.compare.presence import compare_null, compare_presence
from driftlint.bind.compare.rows import compare_row, realigned
from driftlint.bind.compare.shapes import clause_of, size_clause
from driftlint.bind.fields.choices import Choices, choices_of
from driftlint.bind.fields.layout import NUMBERS, size_of
from driftlint.bind.fields.slots import OperationSlots, Slot
from driftlint.bind.match.categories import with_matching_categories
from driftlint.bind.results import Basis, Compared, Link, ModelWitness
from driftlint.core.claim import Claim, Mismatch
from driftlint.core.model import ValueSet, Variable
from driftlint.core.names import folded
from driftlint.core.places import Site
from driftlint.core.serving import Feed, Handling, LabelUse, ModelCall, Serving
from driftlint.core.source import in_file
from driftlint.core.values import UNSTATED, without
from driftlint.core.wording import counted
from driftlint.spec import Contract
from driftlint.spec.sites import fields_along

# A column that is computed from more fields than this is not listed as bound to each of them.
_MAX_SOURCES = 4


class SlotIndex:
    """The slots of a contract, by site."""

    def __init__(self, contract: Contract, operations: Sequence[OperationSlots]) -> None:
        self._contract = contract
        self._operations = {operation.name: operation for operation in operations}
        self._known: dict[Site, list[Slot]] = {}

    def at(self, site: Site) -> list[Slot]:
        """Return the slots at a site, one for each union branch that has the field."""
        if (operation := self._operations.pop(site.operation, None)) is not None:
            for slot in (*operation.request.slots, *operation.response.slots):
                self._known.setdefault(slot.site, []).append(slot)
        if site not in self._known:
            fields = fields_along(self._contract, site)
            self._known[site] = [Slot("", field) for field in fields if field.site == site]
        return self._known[site]


def compare_calls(serving: Serving, slots: SlotIndex) -> Iterator[tuple[str, Compared]]:
    """Yield the results for an app's model calls and labels, each with its model's file."""
    by_call = [(call, list(_compare_call(call, slots))) for call in serving.calls]
    for call, results in by_call:
        alternatives = [theirs for other, theirs in by_call if _are_alternatives(call, other)]
        agreed = agreed_by_models(ComparedModel(results), [*map(ComparedModel, alternatives)], ())
        yield from ((call.stage.model.source, each) for each in agreed)
    for use in serving.labels:
        yield from ((use.source, each) for each in _compare_labels(use, slots))


def _are_alternatives(one: ModelCall, other: ModelCall) -> bool:
    """Whether a request may decide which of two estimators gets it."""
    return (
        one.operation == other.operation
        and one.stage.role == other.stage.role == "estimator"
        and one.stage.model.source != other.stage.model.source
        and (one.is_conditional or other.is_conditional)
    )


def _named_by_values(call: ModelCall, slots: SlotIndex) -> ModelCall:
    """Name a nameless encoder's inputs after the fields that list their values, if some moved."""
    model = call.stage.model
    if any(each.name for each in model.inputs):
        return call
    enums = {
        position: (feed.names[0], choices_of(slot))
        for position, feed in enumerate(call.inputs)
        if feed and feed.names and feed.handling is Handling.UNCHANGED
        for slot in slots.at(feed.sites[0])[:1]
    }
    inputs, has_moved = [], False
    for position, each in enumerate(model.inputs):
        values = each.categories.values if each.categories else ()
        fitting = [n for n, (_, choices) in enums.items() if choices.shared_with(values)]
        has_moved |= (is_moved := len(fitting) == 1 and position not in fitting)
        inputs.append(
            replace(each, name=enums[fitting[0]][0] if is_moved else f"input[{position}]")
        )
    stage = replace(call.stage, model=replace(model, inputs=tuple(inputs)), matching="position")
    return replace(call, stage=stage) if has_moved else call


def _compare_call(call: ModelCall, slots: SlotIndex) -> Iterator[Compared]:
    call = _named_by_values(call, slots)
    model = call.stage.model
    witness = ModelWitness(model.at, "proven", call.loaded_at)
    yield from compare_row(call, witness.doubting(call.is_retried))
    if call.vector:
        yield from _compare_vector(call, slots.at(call.vector), witness)
    dummies: dict[Site, list[Feed]] = {}
    for position, (variable, feed) in enumerate(zip(model.inputs, realigned(call), strict=True)):
        if feed is None:
            continue
        name = variable.name or feed.column or f"input[{position}]"
        yield from _links(call, name, variable, feed, slots)
        if feed.dummy is not UNSTATED:
            if folded(name).endswith(folded(str(feed.dummy))) and (variable.name or feed.column):
                dummies.setdefault(feed.sites[0], []).append(feed)
        elif feed.handling < Handling.CHANGED:
            named = replace(variable, name=name)
            branches = [
                list(_compare_feed(named, feed, s, witness)) for s in slots.at(feed.sites[0])
            ]
            yield from agreed_by_branches(branches)
    for site, feeds in dummies.items():
        yield from agreed_by_branches(
            [list(_compare_dummies(feeds, s, witness)) for s in slots.at(site)]
        )


def _links(
    call: ModelCall, name: str, variable: Variable, feed: Feed, slots: SlotIndex
) -> Iterator[Link]:
    if len(feed.sites) > _MAX_SOURCES or call.is_later_step:
        return
    model, is_unchanged = call.stage.model.name, feed.handling is Handling.UNCHANGED
    fed = (variable,) if is_unchanged and feed.dummy is UNSTATED else ()
    basis: Basis = "code" if call.is_followed else "name"
    for site in feed.sites:
        for slot in slots.at(site)[:1]:
            yield Link(model, "input", name, site, slot.field.schema.clause, basis, fed)


def _compare_feed(
    variable: Variable, feed: Feed, slot: Slot, witness: ModelWitness
) -> Iterator[Compared]:
    choices = structs.replace(choices_of(slot), is_passed_on=True)
    if known := feed.lookup or with_matching_categories(variable, choices).categories:
        stated = witness.stated_at(known.at)
        known = replace(
            known,
            fillers=(*known.fillers, *feed.fills, *without(feed.special_cases, known.values)),
            refuses_others=known.refuses_others and not feed.is_checked,
            is_advisory=known.is_advisory or feed.is_checked,
        )
        if feed.handling is Handling.UNCHANGED:
            yield from compare_categories(known, choices, stated)
            yield from () if feed.is_cast else _compare_type(known, choices, stated)
        elif feed.handling is Handling.NORMALISED:
            yield from claim_missing_enum(known, choices, stated)
    if feed.may_be_null and variable.refuses_null:
        nulls = list(compare_null(variable, slot, witness, is_passed_on=True))
        yield from nulls
        if feed.is_none_if_absent and not nulls:
            yield from compare_presence(replace(variable, is_required=True), slot, witness)


def _compare_type(known: ValueSet, choices: Choices, witness: ModelWitness) -> Iterator[Claim]:
    """Yield a claim if a numeric or boolean field feeds categories that are text."""
    is_number = bool(choices.types) and choices.types <= NUMBERS | {"boolean"}
    if is_number and not choices.could_hold(tuple(without(known.values, known.fillers))):
        clause, says = clause_of(choices.leaves[0], "type"), "has text for its categories"
        is_mild = not known.refuses_others
        yield witness.claim(
            Mismatch.HAS_OTHER_TYPE, choices.site, clause, says, limit="string", is_mild=is_mild
        )


def _compare_dummies(
    feeds: Sequence[Feed], slot: Slot, witness: ModelWitness
) -> Iterator[Compared]:
    suffixes = [str(feed.dummy) for feed in feeds]
    choices = structs.replace(choices_of(slot), is_passed_on=True)
    is_unchanged = all(feed.handling is Handling.UNCHANGED for feed in feeds)
    is_strict = all(feed.needs_dummy and not feed.is_checked for feed in feeds)
    for result in compare_dummies(
        suffixes, choices, witness, is_followed=True, refuses_others=is_strict
    ):
        mismatch = result.mismatch if isinstance(result, Claim) else None
        if isinstance(result, Claim) and mismatch is Mismatch.REFUSES_VALUE and is_unchanged:
            # Where few values have a column, training has kept only the columns that matter.
            is_selection = 2 * len(set(suffixes)) < len(choices.values)
            yield replace(result, confidence="possible") if is_selection else result
        elif is_unchanged or mismatch is Mismatch.LACKS_ENUM:
            yield result


def _compare_vector(
    call: ModelCall, slots: list[Slot], witness: ModelWitness
) -> Iterator[Compared]:
    model, width = call.stage.model, call.stage.width
    for slot in slots if width else ():
        clause = slot.field.schema.clause
        fed = () if call.is_later_step else model.inputs
        yield Link(model.name, "row", "row", slot.site, clause, "code", fed)
        says = f"takes {counted(width or 0, 'column')}"
        for array in (each for each in slot.field.non_null_leaves if each.schema.is_only("array")):
            if size_of(array) not in (None, width):
                yield witness.claim(
                    Mismatch.HAS_OTHER_SHAPE, array.site, size_clause(array), says, limit=width
                )
            elif size_of(array) is None:
                yield witness.doubting().claim(
                    Mismatch.HAS_OTHER_SHAPE, array.site, array.schema.clause, says, limit=width
                )


def _compare_labels(use: LabelUse, slots: SlotIndex) -> Iterator[Compared]:
    witness, branches = ModelWitness(in_file(use.source), "proven", use.loaded_at), []
    for slot in slots.at(use.site):
        choices = choices_of(slot)
        if choices.types and (choices.values or type(use.labels.values[0]) is str):
            yield Link(use.model, "labels", "labels", use.site, slot.field.schema.clause, "code")
            branches.append(list(compare_values(use.labels, choices, witness)))
    yield from agreed_by_branches(branches)
