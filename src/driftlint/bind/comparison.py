"""Compares models and declared values with a contract."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import msgspec

from driftlint.bind.compare.agreement import ComparedModel, agreed_by_models
from driftlint.bind.compare.declared import compare_declared
from driftlint.bind.compare.listing import compare_listings
from driftlint.bind.compare.operation import compare_operation
from driftlint.bind.compare.unfed import claim_unfed
from driftlint.bind.coverage import (
    checked_phrases,
    unbound_details,
    unbound_phrases,
    unchecked_phrases,
    uncompared_enum_phrases,
)
from driftlint.bind.facts import facts_of
from driftlint.bind.fields.slots import OperationSlots
from driftlint.bind.match.binding import OperationBinding
from driftlint.bind.match.configured import configured_bindings
from driftlint.bind.match.operations import are_one_model, bind_models
from driftlint.bind.match.paths import has_selector
from driftlint.bind.match.tables import has_named_columns, is_left_to_traffic, is_unbound_table
from driftlint.bind.results import Compared, Link
from driftlint.config import Api
from driftlint.core.claim import Claim, Vocabulary
from driftlint.core.model import Model
from driftlint.core.serving import Serving
from driftlint.spec import Contract


class Comparison(msgspec.Struct, frozen=True):
    """The result of comparing models with a contract, with what was and was not checked."""

    claims: tuple[Claim, ...] = ()
    vocabularies: tuple[Vocabulary, ...] = ()  # every bound value set, be the spec right or wrong
    links: tuple[Link, ...] = ()  # guesses among them
    not_checked: tuple[str, ...] = ()  # phrases for the report's last line
    details: tuple[str, ...] = ()  # sentences, with the configuration that would bind a fact
    checked: Mapping[str, str] = {}  # a phrase for each served file
    unbound_tables: tuple[str, ...] = ()  # the files of tabular models with no column bound
    # The files of all the models, if only requests can be held against them.
    left_to_traffic: tuple[str, ...] = ()

    @property
    def bound(self) -> int:
        """The number of links between a fact and a field that are more than guesses."""
        return sum(link.basis != "guess" for link in self.links)


class Inspection(msgspec.Struct, frozen=True):
    """What the models declare and, if a spec was given, how that binds to its fields."""

    section: ClassVar[str] = "inspection"
    models: tuple[Model, ...]
    comparison: Comparison | None = None


def compare_models(contract: Contract, models: Sequence[Model], api: Api) -> Comparison:
    """Bind the facts of each model to the contract's fields, and compare them.

    This also covers the models that the contract's app loads, servers' lists of models, and the
    values that the configuration declares.
    """
    operations = [OperationSlots(operation) for operation in contract.operations.values()]
    serving = contract.source.serving if contract.source else Serving()
    has_app = contract.source and not contract.protos
    served = _compare_served(contract, operations, serving) if has_app else []
    served_links = [(source, each) for source, each in served if isinstance(each, Link)]
    # Where the code shows how fields reach a model, their names add nothing.
    followed = {Path(source).resolve() for source, link in served_links if link.basis == "code"}
    if not api.bind:
        models = [model for model in models if Path(model.source).resolve() not in followed]
    idle = [] if models else serving.idle
    facts_by_model = [
        (model, list(facts_of(model))) for model in (*models, *idle) if not model.offers
    ]
    bindings = bind_models(
        facts_by_model, operations, configured_bindings(api.bind, facts_by_model, operations)
    )
    by_binding = {each: list(compare_operation(each)) for each in bindings}
    unbound_tables = [model for model in models if is_unbound_table(model, operations, bindings)]
    is_general = not (has_app or api.values) and all(
        is_left_to_traffic(model, operations, bindings) for model in models
    )
    general = tuple(dict.fromkeys(model.source for model in models)) if is_general else ()
    # Where an app's code was followed, it shows what feeds a model.
    for each in () if serving.calls else bindings:
        if has_named_columns(each.model) and (each.is_fed or each.model in unbound_tables):
            by_binding[each] += claim_unfed(each, bindings)
    results = [r for each in by_binding for r in _agreed_with_other_models(each, by_binding)]
    if idle and not api.bind:
        results = [_as_possible(each) for each in results if not isinstance(each, Vocabulary)]
    results += (result for _, result in served)
    not_checked, details = list(unchecked_phrases(serving)), list[str]()
    all_links = [result for result in results if isinstance(result, Link)]
    not_checked += uncompared_enum_phrases(serving, operations, all_links)
    checked = dict(checked_phrases(serving, served_links))
    not_checked += (f"the contract against {each}, as it admits any tensor" for each in general)
    for model, facts in () if general else facts_by_model:
        own = (r for each in by_binding if each.model is model for r in by_binding[each])
        links = [result for result in own if isinstance(result, Link)]
        if model in idle:
            if any(link.basis != "guess" for link in links):
                checked.setdefault(model.source, f"the names in {model.source}")
            not_checked += [] if serving.calls else [f"how fields reach {model.source}"]
        if (links or not model.is_internal) and (model not in idle or not serving.calls):
            not_checked += unbound_phrases(model, facts, links)
            details += unbound_details(model, facts, links)
    not_checked += (str(file) for model in models for file in model.skipped)
    if listings := [model for model in models if model.offers]:
        listing_results = list(compare_listings(listings, operations))
        results += listing_results
        if not listing_results:
            for source in (listing.source for listing in listings):
                not_checked.append(f"the list of models in {source} matches no field")
                details.append(f"{source} lists models, and no request has a `model` field.")
    results += (r for declared in api.values for r in compare_declared(declared, operations))
    return Comparison(
        _distinct_claims([result for result in results if isinstance(result, Claim)]),
        tuple(result for result in results if isinstance(result, Vocabulary)),
        tuple(dict.fromkeys(result for result in results if isinstance(result, Link))),
        tuple(dict.fromkeys(not_checked)),
        tuple(details),
        checked,
        tuple(dict.fromkeys(model.source for model in unbound_tables)),
        general,
    )


def _compare_served(
    contract: Contract, operations: Sequence[OperationSlots], serving: Serving
) -> list[tuple[str, Compared]]:
    # Start-up is most of a hook's time, and a spec without an app needs none of this.
    from driftlint.bind.compare.calls import SlotIndex, compare_calls

    return list(compare_calls(serving, SlotIndex(contract, operations)))


def _as_possible(result: Compared) -> Compared:
    """Return a claim as only "possible", since code that was not followed feeds the model."""
    return replace(result, confidence="possible") if isinstance(result, Claim) else result


def _agreed_with_other_models(
    own: OperationBinding, by_binding: dict[OperationBinding, list[Compared]]
) -> Iterator[Compared]:
    others = [
        other
        for other in by_binding
        if other.operation is own.operation and other is not own and not other.is_guess
    ]
    versions = [
        other
        for other in others
        if has_selector(other.operation) or are_one_model(own.model, other.model)
    ]
    return agreed_by_models(
        ComparedModel(by_binding[own], own),
        [ComparedModel(by_binding[other], other) for other in versions],
        [ComparedModel(by_binding[other], other) for other in others if other not in versions],
    )


def _distinct_claims(claims: list[Claim]) -> tuple[Claim, ...]:
    """Return the claims without duplicates.

    An output and its labels, or two inputs in one batch, may find the same fault.
    """
    found: dict[object, Claim] = {}
    for claim in claims:
        about = claim.mismatch, claim.site, claim.clause, claim.keyword, claim.confidence
        found.setdefault((about, claim.is_mild, repr((claim.values, claim.limit))), claim)
    return tuple(found.values())
