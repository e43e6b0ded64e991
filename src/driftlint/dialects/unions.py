"""A union fails once for each of its branches. Only the branch that was meant is worth telling."""

from collections.abc import Sequence

from driftlint.core.complaint import UNSTATED, Complaint
from driftlint.core.places import Steps
from driftlint.core.values import Json

_VAGUE = ("type", "anyOf")


def keep_telling(complaints: Sequence[Complaint]) -> tuple[Complaint, ...]:
    """Drop a type failure where another branch got further, and merge those that are alike."""
    if len(complaints) < 2:
        return tuple(complaints)
    got_further: set[tuple[str | None, Steps]] = set()
    for each in complaints:
        depths = range(min(len(each.steps), 64) + (each.keyword not in _VAGUE))
        got_further.update((each.part, each.steps[:depth]) for depth in depths)
    typed = {(each.part, each.steps) for each in complaints if each.keyword == "type"}
    kept: dict[tuple[str | None, Steps, str | None], Complaint] = {}
    for each in complaints:
        place = each.part, each.steps
        if each.keyword in _VAGUE and place in got_further:
            continue
        if each.keyword == "anyOf" and place in typed:
            continue
        first = kept.setdefault((*place, each.keyword), each)
        if first is not each and each.keyword in ("type", "enum"):
            kept[*place, each.keyword] = first._replace(limit=_either(first.limit, each.limit))
    return tuple(kept.values())


def _either(first: Json, second: Json) -> Json:
    if first is UNSTATED or second is UNSTATED:
        return UNSTATED
    if first == second:
        return first
    return [
        *(first if type(first) is list else [first]),
        *(second if type(second) is list else [second]),
    ]
