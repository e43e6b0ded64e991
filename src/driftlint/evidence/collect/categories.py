"""Tallies the values in accepted requests that a model input has no category for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from driftlint.core.claim import Vocabulary
from driftlint.core.exchange import Exchange
from driftlint.core.values import JSON_TYPES, MASKED, Json
from driftlint.evidence.collect.redaction import KeptValue, Redaction
from driftlint.evidence.collect.samples import note_distinct
from driftlint.evidence.collect.tally import CategoryPlace, Tally
from driftlint.spec import Field
from driftlint.validate.branches import choose_each
from driftlint.validate.group import GroupValidator
from driftlint.validate.operation import ValidationResult

# A value of another kind than the categories is converted by the server, as "3" is to 3.
_KINDS: dict[type, type] = {str: str, bool: bool, int: float, float: float}

_Sent = tuple[Exchange, Json]


class Categories(NamedTuple):
    """The values that the models know at one place in a request."""

    place: CategoryPlace
    values: frozenset[Json]
    kinds: frozenset[type]


def by_place(vocabularies: Iterable[Vocabulary]) -> dict[CategoryPlace, list[Vocabulary]]:
    """Group the vocabularies of model inputs by place, keeping places where all are complete."""
    groups: dict[CategoryPlace, list[Vocabulary]] = defaultdict(list)
    for each in vocabularies:
        if each.is_input:
            groups[CategoryPlace(each.site, each.branch, each.position)].append(each)
    return {place: group for place, group in groups.items() if all(v.is_complete for v in group)}


def categories_of(vocabularies: Iterable[Vocabulary]) -> tuple[Categories, ...]:
    """Return the known categories at each place, in the form that `tally_unknown` takes."""
    found = []
    for place, group in by_place(vocabularies).items():
        values = [value for each in group for value in each.values if type(value) in _KINDS]
        kinds = frozenset(_KINDS[type(value)] for value in values)
        found.append(Categories(place, frozenset((*values, MASKED)), kinds))
    return tuple(found)


def tally_unknown(
    tally: Tally,
    validator: GroupValidator,
    exchanges: Sequence[Exchange],
    validated: Sequence[tuple[Exchange, ValidationResult]],
    categories: Sequence[Categories],
    redaction: Redaction,
) -> None:
    """Tally the values in accepted requests that are not among the models' categories.

    `validated` has the bodies that the validator's `request_field` does not cover, such as forms.
    """
    for root, sent in _sent(validator, exchanges, validated).items():
        values = [value for _, value in sent]
        for known in categories:
            # Most batches have no other value, and are passed in one look at the whole column.
            if root.site.part != known.place.site.part or not _unknown(root, values, known):
                continue
            alike: dict[tuple[KeptValue, ...], list[Exchange]] = defaultdict(list)
            for exchange, value in sent:
                if unknown := _unknown(root, [value], known):
                    alike[redaction.kept_values("value", unknown)].append(exchange)
            for kept, records in alike.items():
                seen = tally.unknown_categories[known.place][kept]
                seen.add(records)
                note_distinct(seen, records)


def _sent(
    validator: GroupValidator,
    exchanges: Sequence[Exchange],
    validated: Sequence[tuple[Exchange, ValidationResult]],
) -> dict[Field, list[_Sent]]:
    """Return the bodies and parameter values that were sent, by their root field."""
    sent: dict[Field, list[_Sent]] = defaultdict(list)
    if validator.request_field:
        sent[validator.request_field] = [(each, each.request) for each in exchanges]
    for exchange, validation in validated:
        if validation.field:
            sent[validation.field].append((exchange, validation.body))
    for exchange in exchanges if validator.operation.parameters else ():
        for parameter, value in (validator.validate_parameters(exchange).parameters or {}).items():
            sent[parameter.field].append((exchange, value))
    return sent


def _unknown(root: Field, values: list[Json], known: Categories) -> list[Json]:
    column = chain.from_iterable(_columns(root, values, known.place))
    return [v for v in column if _KINDS.get(type(v)) in known.kinds and v not in known.values]


def _columns(at: Field, values: list[Json], place: CategoryPlace) -> Iterator[list[Json]]:
    """Yield the values at the place, given those at a field on the way there."""
    if not values or not at.site.leads_to(place.site):
        return
    if at.alternatives:
        for branch, chosen in _by_branch(at, values).items():
            yield from _columns(branch, chosen, place)
    elif at.site == place.site:
        if at.branch[: len(place.branch)] == place.branch:
            yield values
    else:
        for member, inner in _children(at, values, place):
            # A recursive schema leads back to an outer field at last.
            if len(member.site.path) > len(at.site.path):
                yield from _columns(member, inner, place)


def _children(
    at: Field, values: list[Json], place: CategoryPlace
) -> Iterator[tuple[Field, list[Json]]]:
    for name, member in at.properties.items():
        if member.site.leads_to(place.site):
            yield member, [each[name] for each in values if type(each) is dict and name in each]
    arrays = [each for each in values if type(each) is list] if at.items or at.prefix else []
    for position, cell in enumerate(at.prefix):
        if position == place.position:
            yield cell, [each[position] for each in arrays if position < len(each)]
    if at.items and not at.prefix:
        yield at.items, list(chain.from_iterable(arrays))


def _by_branch(union: Field, values: list[Json]) -> dict[Field, list[Json]]:
    groups: dict[Field, list[Json]] = defaultdict(list)
    for kind in dict.fromkeys(map(type, values)):
        alike = [value for value in values if type(value) is kind] if kind in JSON_TYPES else []
        branches = choose_each(union, kind, alike) if alike else []
        for branch, value in zip(branches, alike, strict=True):
            if branch:
                groups[branch].append(value)
    return groups
