"""A batch against its items sent singly: count, ids, order and values."""

from collections.abc import Iterator
from dataclasses import dataclass

from driftlint.core.places import Steps
from driftlint.core.values import Json, value_key
from driftlint.core.wording import counted
from driftlint.live.bench import Bench, Slot
from driftlint.live.probes.batching import Batching, batching_at
from driftlint.live.probes.results import (
    Design,
    columns_of,
    design_of,
    differing,
    is_sorted,
    position_key,
)
from driftlint.live.request import ABSENT, get
from driftlint.live.trial import Trial

_SIZE = 5


@dataclass(frozen=True)
class _Fault:
    message: str  # completes "a batch in `records` ..."
    detail: str
    is_about_values: bool = False


@dataclass
class _Column:
    """One list of results, and what each known item gets in it when it is sent alone."""

    steps: Steps
    alone: dict[str, Json]  # by the item's content
    telling: set[str]  # the fields of a result that differ between items, and not between runs
    has_ids: bool


def batches(bench: Bench, slot: Slot) -> None:
    if not (batching := batching_at(bench, slot)):
        return
    items = batching.items(0, min(_SIZE, batching.most))
    if not (first := batching.send(items)) or not first.is_accepted:
        return
    sent = [(item, batching.send([item])) for item in items[:1]]
    if not sent[0][1] or not _may_be_batch(first, sent[0][1], batching.ids(items)):
        return
    sent += [(item, batching.send([item])) for item in items[1:]]
    singles = [(item, trial) for item, trial in sent if trial and trial.is_accepted]
    repeat = batching.send(items, again=True)
    if len(singles) < len(items) or not repeat or not repeat.is_accepted:
        return
    design = design_of(bench.operation)
    columns = list(_columns(batching, singles, first, repeat, design))
    for batch in batching.batches(items) if columns else ():
        if not (trial := batching.send(batch)) or not trial.is_accepted:
            continue
        for column in columns:
            fault = _fault(batching, column, batch, trial, design)
            if fault and fault.is_about_values:
                _drop_unsteady(batching, column, singles)
                fault = _fault(batching, column, batch, trial, design)
            if fault:
                place = batching.place
                subject = f"a batch in `{place.site.field}`" if place.site.field else "a batch"
                clause, message = place.field.shape.clause, f"{subject} {fault.message}"
                bench.fail("batch-mismatch", place.site, clause, message, trial, fault.detail)
                return


def _may_be_batch(batch: Trial, single: Trial, ids: list[Json]) -> bool:
    """A conversation is a list too, and has one answer however long it is."""
    alone = columns_of(single, ids) if single.is_accepted else {}
    together = columns_of(batch, ids)
    return any(len(alone[key]) == 1 < len(together.get(key, ())) for key in alone)


def _columns(
    batching: Batching,
    singles: list[tuple[Json, Trial]],
    first: Trial,
    repeat: Trial,
    design: Design,
) -> Iterator[_Column]:
    items = [item for item, _ in singles]
    ids = batching.ids(items)
    answers = [columns_of(trial, ids) for _, trial in singles]
    again = columns_of(repeat, ids)
    for steps, results in columns_of(first, ids).items():
        if len(results) < 2 or any(len(answer.get(steps, ())) != 1 for answer in answers):
            continue
        alone = [answer[steps][0] for answer in answers]
        returned = batching.ids(alone)
        if len(results) != len(items) and not (design.promises_each or (ids and returned == ids)):
            continue
        telling = {name for result in alone for name in differing(alone[0], result)}
        for pair in zip(results, again.get(steps, ()), strict=False):
            telling -= differing(*pair)
        has_ids = bool(ids) and (returned == ids or _are_stand_ins(batching.ids(results), returned))
        contents = map(batching.content, items)
        yield _Column(
            steps, dict(zip(contents, alone, strict=True)), telling - {batching.id_key}, has_ids
        )


def _are_stand_ins(together: list[Json], alone: list[Json]) -> bool:
    """Positions or blanks in place of the caller's ids, unlike ids that the server makes up."""
    return bool(together) and bool(alone) and len(set(map(value_key, alone))) == 1


def _drop_unsteady(batching: Batching, column: _Column, singles: list[tuple[Json, Trial]]) -> None:
    """A sampled label may well be the same twice, so a difference is checked once more."""
    for item, _ in singles:
        trial = batching.send([item], again=True)
        results = columns_of(trial, batching.ids([item])).get(column.steps) if trial else None
        before = column.alone[batching.content(item)]
        column.telling -= differing(before, results[0]) if results else set(column.telling)


def _fault(
    batching: Batching, column: _Column, batch: list[Json], trial: Trial, design: Design
) -> _Fault | None:
    ids = batching.ids(batch)
    results = columns_of(trial, ids).get(column.steps)
    if results is None:
        return None
    if len(results) != len(batch):
        if design.may_thin_out:
            return None
        verb = "loses" if len(results) < len(batch) else "gains"
        detail = f"gives {counted(len(results), 'result')} for {counted(len(batch), 'item')}"
        has_twins = len(set(map(batching.content, batch))) < len(batch)
        return _Fault(f"{verb} results", detail + ", of which some are alike" * has_twins)
    is_keyed = True
    if column.has_ids:
        returned = [get(result, (batching.id_key or "",)) for result in results]
        if ABSENT in returned or sorted(map(value_key, returned)) != sorted(map(value_key, ids)):
            return _Fault("loses its ids", f"gives results whose `{batching.id_key}` was not sent")
        order = [returned.index(each) for each in ids]
    elif key := position_key(results):
        order = sorted(range(len(results)), key=lambda at: results[at][key])
    else:
        order, is_keyed = list(range(len(results))), False
    if design.promises_order and order != sorted(order):
        return _Fault("comes back in another order", "gives results out of the promised order")
    return _value_fault(batching, column, batch, [results[at] for at in order], design, is_keyed)


def _value_fault(
    batching: Batching,
    column: _Column,
    batch: list[Json],
    results: list[Json],
    design: Design,
    is_keyed: bool,
) -> _Fault | None:
    def unlike(expected: Json, result: Json) -> set[str]:
        return differing(expected, result) & column.telling

    known = [
        (at, column.alone[content])
        for at, content in enumerate(map(batching.content, batch))
        if content in column.alone
    ]
    wrong = [(at, expected) for at, expected in known if unlike(expected, results[at])]
    if not wrong or design.may_mix:
        return None
    at, expected = wrong[0]
    which = f"item {at + 1} of {len(batch)}"
    if all(any(not unlike(each, result) for result in results) for _, each in known):
        is_ranked = design.may_reorder or (not design.promises_order and is_sorted(results))
        if is_ranked and not is_keyed:
            return None
        return _Fault("comes back in another order", f"gives {which} the result of another", True)
    if design.may_reorder and not is_keyed:
        return None
    name = min(unlike(expected, results[at])).replace("[]", "").strip(".")
    what = f"another `{name}`" if name else "another result"
    return _Fault("changes its results", f"gives {which} {what} than it gets alone", True)
