"""How the results of a batch differ from those that its items get alone."""

from dataclasses import dataclass

from driftlint.core.places import Steps
from driftlint.core.values import Json, distinct, value_key
from driftlint.core.wording import counted
from driftlint.live.probes.batching import Batching
from driftlint.live.probes.results import (
    Design,
    columns_of,
    differing,
    is_sorted,
    position_key,
)
from driftlint.live.request import ABSENT, get
from driftlint.live.trial import Trial


@dataclass(frozen=True)
class Mismatch:
    message: str  # completes "a batch in `records` ..."
    detail: str
    is_about_values: bool = False


@dataclass
class Column:
    """One list of results, and what each known item gets in it when it is sent alone."""

    steps: Steps
    alone: dict[str, Json]  # by the item's content
    telling: set[str]  # the fields of a result that differ between items, and not between runs
    has_ids: bool
    is_whole: bool  # the known items got a result each when they were sent together


def mismatch_in(
    batching: Batching, column: Column, batch: list[Json], trial: Trial, design: Design
) -> Mismatch | None:
    ids = batching.ids(batch)
    columns = columns_of(trial, ids)
    # A pattern may allow fewer ids than the batch has items.
    if (results := columns.get(column.steps)) is None or len(distinct(ids)) < len(ids):
        return None
    if len(results) != len(batch):
        is_known = len(batch) <= len(column.alone)
        has_twins = len(set(map(batching.content, batch))) < len(batch)
        # No filter or cut-off explains the loss of items that were all kept before.
        is_filtered = design.may_thin_out and not (has_twins and column.is_whole and is_known)
        if is_filtered or (has_twins and design.may_merge):
            return None
        verb = "loses" if len(results) < len(batch) else "gains"
        detail = f"gives {counted(len(results), 'result')} for {counted(len(batch), 'item')}"
        return Mismatch(f"{verb} results", detail + ", of which some are alike" * has_twins)
    is_keyed = True
    if column.has_ids:
        returned = [get(result, (batching.id_key or "",)) for result in results]
        if ABSENT in returned or sorted(map(value_key, returned)) != sorted(map(value_key, ids)):
            return Mismatch(
                "loses its ids", f"gives results whose `{batching.id_key}` was not sent"
            )
        order = [returned.index(each) for each in ids]
    elif key := position_key(results):
        order = sorted(range(len(results)), key=lambda at: results[at][key])
    else:
        order, is_keyed = list(range(len(results))), False
    if design.promises_order and order != sorted(order):
        return Mismatch("comes back in another order", "gives results out of the promised order")
    # The scores that rank them may stand in a list of their own.
    is_ranked = design.may_reorder or (
        not design.promises_order and any(map(is_sorted, columns.values()))
    )
    ordered = [results[at] for at in order]
    return _in_values(batching, column, batch, ordered, design, is_ranked and not is_keyed)


def _in_values(
    batching: Batching,
    column: Column,
    batch: list[Json],
    results: list[Json],
    design: Design,
    is_ranked: bool,
) -> Mismatch | None:
    def unlike(expected: Json, result: Json) -> set[str]:
        return differing(expected, result) & column.telling

    known = [
        (at, column.alone[content])
        for at, content in enumerate(map(batching.content, batch))
        if content in column.alone
    ]
    wrong = [(at, expected) for at, expected in known if unlike(expected, results[at])]
    if not wrong:
        return None
    at, expected = wrong[0]
    which = f"item {at + 1} of {len(batch)}"
    if all(any(not unlike(each, result) for result in results) for _, each in known):
        # Labels that depend on the whole batch can look like the same labels in another order.
        if is_ranked or (design.may_mix and len(distinct(results)) < len(known)):
            return None
        return Mismatch("comes back in another order", f"gives {which} the result of another", True)
    if design.may_mix or (is_ranked and design.may_reorder):
        return None
    name = min(unlike(expected, results[at])).replace("[]", "").strip(".")
    what = f"another `{name}`" if name else "another result"
    return Mismatch("changes its results", f"gives {which} {what} than it gets alone", True)
