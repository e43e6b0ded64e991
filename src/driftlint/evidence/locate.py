"""Finds the field that a server's error speaks of, in the request and in the spec."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

from driftlint.core.complaint import UNSTATED, Complaint
from driftlint.core.places import Site, Steps
from driftlint.core.privacy import may_keep
from driftlint.core.values import Json
from driftlint.judge.branches import choose
from driftlint.judge.operation import Judgement
from driftlint.spec import Field, Operation

_MAX_SEARCHED = 2000
_TENSOR_MEMBERS = {"shape": "shape", "type": "datatype"}


@dataclass(slots=True)
class Spot:
    site: Site
    field: Field | None = None
    value: Json = UNSTATED  # UNSTATED: absent, or not logged
    is_absent: bool = False
    parent: "Spot | None" = None
    name: str = ""
    passed_label: bool = False  # the error's path named a union branch on the way


def locate(
    complaint: Complaint, name: str, operation: Operation | None, request: Judgement
) -> Spot | None:
    """None: the error names no field, or only a word that the request and spec do not know."""
    steps = complaint.steps
    root = Spot(
        request.field.site if request.field else Site(name, "body"), request.field, request.body
    )
    if not steps:
        return root if complaint.keyword else None
    first = str(steps[0])
    if complaint.part != "body" and (complaint.part or not _key(root, first)):
        if spot := _parameter(complaint, operation, request):
            return _follow(spot, steps[1:], complaint)
        if complaint.part:
            root = Spot(Site(name, complaint.part))
    is_searchable = root.field is not None or root.value is not UNSTATED
    if is_searchable and type(steps[0]) is str and not _key(root, first):
        if spot := _search(root, first, complaint):
            return _follow(spot, steps[1:], complaint)
        is_identifier = re.search(r"[_.]|[a-z][A-Z]", first) or root.field is None
        if complaint.is_guess and not (complaint.keyword == "required" and is_identifier):
            return None
    return _follow(root, steps, complaint)


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """Servers report `floorArea` as `floor_area`, and `X-Mode` as `x_mode`."""
    return re.sub(r"[\W_]", "", name).lower()


def _parameter(
    complaint: Complaint, operation: Operation | None, request: Judgement
) -> Spot | None:
    sent = request.parameters or {}
    for parameter in operation.parameters if operation else ():
        is_named = plain(parameter.name) == plain(str(complaint.steps[0]))
        if is_named and complaint.part in (None, parameter.part):
            value = sent.get(parameter, UNSTATED)
            is_absent = parameter in sent and value is UNSTATED
            return Spot(
                parameter.field.site, parameter.field, value, is_absent, name=parameter.name
            )
    return None


def _follow(spot: Spot, steps: Steps, complaint: Complaint) -> Spot:
    for position, step in enumerate(steps, 1):
        is_last, value = position == len(steps), spot.value
        if type(value) is dict and step in value and (is_last or type(value[step]) in (dict, list)):
            spot = _member(spot, str(step))
            continue
        is_index = type(step) is int or (str(step).isdecimal() and not _key(spot, str(step)))
        if is_index and type(spot.value) is not dict:
            spot = _item(spot, int(step))
        elif _is_label(spot, str(step), complaint, is_last=is_last):
            spot = replace(spot, passed_label=True)
        else:
            spot = _member(spot, _key(spot, str(step)) or str(step))
    return spot


def _is_label(spot: Spot, step: str, complaint: Complaint, *, is_last: bool) -> bool:
    """Whether a step names a union branch, by its tag or class, and not a key."""
    value, key = spot.value, _key(spot, step)
    if value is not UNSTATED and type(value) is not dict:
        return True
    if key:
        return not is_last and type(value) is dict and type(value.get(key, {})) not in (dict, list)
    is_union = spot.field is not None and bool(spot.field.alternatives)
    if is_last:
        return is_union and complaint.keyword not in ("required", "additionalProperties")
    return is_union or type(value) is dict


def _key(spot: Spot, step: str) -> str | None:
    """The key as the request or the spec spells it."""
    known: Iterable[str] = spot.field.shape.names if spot.field else ()
    keys: Iterable[str] = spot.value if type(spot.value) is dict else ()
    if step in keys or step in known:
        return step
    return next((key for key in (*sorted(known), *keys) if plain(key) == plain(step)), None)


def _narrowed(spot: Spot) -> tuple[Field, ...]:
    field = spot.field
    if field and field.alternatives and spot.value is not UNSTATED:
        field = choose(field, spot.value) or field
    return field.leaves if field else ()


def _member(spot: Spot, key: str) -> Spot:
    field = None
    for leaf in _narrowed(spot):
        field = field or leaf.member(key)
    site = field.site if field else spot.site.child(key if may_keep(key) else "*")
    value = spot.value.get(key, UNSTATED) if type(spot.value) is dict else UNSTATED
    is_absent = spot.is_absent or (type(spot.value) is dict and value is UNSTATED)
    return Spot(site, field, value, is_absent, spot, key, spot.passed_label)


def _item(spot: Spot, position: int) -> Spot:
    field = None
    for leaf in _narrowed(spot):
        field = field or leaf.item(position)
    has_item = type(spot.value) is list and 0 <= position < len(spot.value)
    value = spot.value[position] if has_item else UNSTATED
    site = field.site if field else spot.site.item()
    return Spot(site, field, value, spot.is_absent, spot, "", spot.passed_label)


def _search(root: Spot, name: str, complaint: Complaint) -> Spot | None:
    """The nearest key or tensor of that name: some errors give only the end of the path."""
    found: list[Spot] = []
    pending, seen = deque([root]), 0
    while pending and (seen := seen + 1) < _MAX_SEARCHED:
        spot = pending.popleft()
        if key := _key(spot, name):
            found.append(_member(spot, key))
        elif type(spot.value) is dict and spot.value.get("name") == name and not complaint.is_guess:
            member = _TENSOR_MEMBERS.get(complaint.keyword or "")
            found.append(_member(spot, member) if member else spot)
        elif not found:
            pending += _inside(spot)
    # Of several rows, the error is about one that has the fault.
    wants_absent = complaint.keyword == "required"
    return min(found, key=lambda spot: spot.is_absent != wants_absent, default=None)


def _inside(spot: Spot) -> list[Spot]:
    if type(spot.value) is dict:
        return [
            _member(spot, key) for key, item in spot.value.items() if type(item) in (dict, list)
        ]
    if type(spot.value) is list:
        rows = spot.value[:_MAX_SEARCHED]
        return [_item(spot, at) for at, item in enumerate(rows) if type(item) is dict]
    if spot.value is UNSTATED and spot.field:
        names = [_member(spot, key) for key in sorted(spot.field.shape.names)]
        return [*names, _item(spot, 0)] if any(leaf.items for leaf in spot.field.leaves) else names
    return []
