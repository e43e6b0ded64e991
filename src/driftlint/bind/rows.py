"""The row that a handler builds, compared with the columns that its model takes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from driftlint.bind.outcome import Witness
from driftlint.core.claim import Claim, Stance
from driftlint.core.complaint import UNSTATED
from driftlint.core.names import folded
from driftlint.core.places import Site
from driftlint.core.serving import Feed, Handling, ModelCall
from driftlint.core.values import without
from driftlint.core.wording import counted, listed, listed_values


def compare_row(call: ModelCall, witness: Witness) -> Iterator[Claim]:
    """Yields claims on the row's width and order, and on inputs that no field feeds."""
    model, stage, row = call.stage.model, call.stage, call.row
    site, names = Site(call.operation, "body"), tuple(each.name for each in model.inputs)
    fed = [
        (variable, feed) for variable, feed in zip(model.inputs, call.inputs, strict=True) if feed
    ]
    absent = [v.name or feed.column for v, feed in fed if feed.is_absent and v.is_required]
    counts_columns = stage.matching != "name" or not call.has_names
    if absent:
        says = f"cannot do without {listed(f'`{name}`' for name in absent)}"
        yield witness.claim(
            Stance.USES_UNLISTED_FIELD,
            site.child(absent[0]),
            call.clause,
            says,
            values=tuple(absent),
        )
    elif row is not None and counts_columns and stage.width not in (None, len(row)):
        says = f"takes {counted(stage.width or 0, 'column')}{_difference(names, row)}, and the row has {len(row)}"
        yield witness.claim(Stance.HAS_OTHER_SHAPE, site, call.clause, says, limit=stage.width)
    elif moved := _moved(call):
        first, (source, target) = "", next(iter(moved.items()))
        if source != target:
            first = f", and gets `{names[target]}` in place of `{names[source]}`"
        says = f"takes its columns in the order {listed_values(names)}{first}"
        yield witness.claim(Stance.HAS_OTHER_FEATURE_ORDER, site, call.clause, says, values=names)
    is_fed = any(feed.sites for _, feed in fed)
    if is_fed and (filled := [v.name or feed.column for v, feed in fed if feed.is_filler]):
        says = f"takes {listed(f'`{name}`' for name in filled)}, and gets a filler there with every request"
        stance = Stance.USES_UNLISTED_FIELD
        yield witness.claim(
            stance, site.child(filled[0]), call.clause, says, values=tuple(filled), is_mild=True
        )
    for variable, feed in fed:
        known = variable.categories
        if (
            known
            and known.is_complete
            and feed.sites
            and (unknown := without(feed.computed, (*known.values, None)))
        ):
            if len(unknown) < len(feed.computed):
                says, own = (
                    f"lists {listed_values(without(known.values, known.fillers))}",
                    site.child(variable.name or feed.column),
                )
                yield witness.claim(
                    Stance.REFUSES_VALUE, own, call.clause, says, values=unknown, is_mild=True
                )


def realigned(call: ModelCall) -> Sequence[Feed | None]:
    """Each input's feed as it was meant, so that a wrong order is reported once and not by field."""
    moved = {source: target for source, target in _moved(call).items() if source != target}
    feeds = [
        feed and replace(feed, handling=Handling.CHANGED) if n in moved else feed
        for n, feed in enumerate(call.inputs)
    ]
    for source, target in moved.items():
        feeds[target] = call.inputs[source]
    return feeds


def _moved(call: ModelCall) -> dict[int, int]:
    """For each input that gets what is meant for another, that other's position."""
    names = [folded(each.name) for each in call.stage.model.inputs]
    if call.is_later_step or not call.is_followed or len(set(names)) < len(names):
        return {}
    positions = {name: position for position, name in enumerate(names) if name}
    is_by_name = call.has_names and call.stage.matching != "position"
    if is_by_name and call.stage.matching == "name and order" and call.row is not None:
        given = [folded(feed.column) for feed in call.row]
        if sorted(given) == sorted(names) and given != names:
            first = next(n for n, name in enumerate(given) if name != names[n])
            return {first: first}
    meant = {
        n: _meant_for(feed, n, positions, is_by_name) for n, feed in enumerate(call.inputs) if feed
    }
    moved = {
        source: target
        for source, target in meant.items()
        # One field may feed its own column and one that is derived from it.
        if target not in (None, source) and meant.get(target) != target
    }
    # Under the right name, only two fields that have changed places are no renaming.
    return {
        s: t for s, t in moved.items() if t is not None and (not is_by_name or s in moved.values())
    }


def _meant_for(feed: Feed, own: int, positions: dict[str, int], is_by_name: bool) -> int | None:
    names = (
        feed.names
        if is_by_name
        else (feed.column, *feed.names)
        if not feed.column
        else (feed.column,)
    )
    if feed.dummy is not UNSTATED and not is_by_name and not feed.column:
        names = tuple(f"{name}_{feed.dummy}" for name in feed.names)
    found = [positions[folded(name)] for name in names if folded(name) in positions]
    return own if own in found else next(iter(found), None)


def _difference(names: Sequence[str], row: Sequence[Feed]) -> str:
    """The columns that only one side has, if most names are on both."""
    given = [feed.column or next(iter(feed.names), "") for feed in row]
    lacking = [name for name in names if folded(name) not in map(folded, given)]
    extra = [name for name in given if folded(name) not in map(folded, names)]
    if not all(names) or (lacking and extra):
        return ""
    return (
        f", {'with' if lacking else 'without'} {listed(f'`{name}`' for name in lacking or extra)}"
        if lacking or extra
        else ""
    )
