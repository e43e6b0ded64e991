"""Says what accepted requests hold where failed ones have their fault."""

import json
from typing import NamedTuple

from driftlint.core.claim import Sample
from driftlint.core.condition import When
from driftlint.core.field_path import FieldPath
from driftlint.core.privacy import SEVERAL_REQUESTS, may_keep_number
from driftlint.core.values import Json
from driftlint.evidence.attribution.reason import Reason
from driftlint.evidence.attribution.trait import Trait
from driftlint.evidence.collect.outline import Place
from driftlint.evidence.conclude.sampled import SampleIndex, is_shown

_MOST_VALUES = 6
_TYPES = ("string", "number", "boolean", "array", "object")


class WhatWorks(NamedTuple):
    """What some accepted requests have at one place. It is empty if that may not be shown."""

    sample: Sample | None = None  # the values, or the range of numbers or sizes
    types: tuple[str, ...] = ()
    traits: tuple[Trait, ...] = ()


def what_works(reason: Reason, place: Place, when: When, accepted: SampleIndex) -> WhatWorks:
    """Return what accepted requests under a cause's conditions have in place of its fault."""
    among = accepted.meeting(when) & accepted.present(place)
    is_stated = reason.validity == "invalid" and place[0] != "header"  # by the spec
    if among.bit_count() < SEVERAL_REQUESTS or is_stated or reason.is_tensor or reason.unit:
        return WhatWorks()
    if reason.trait:
        return WhatWorks(traits=_like(reason.trait, place, among, accepted))
    if bound := reason.bound:
        extents = accepted.sizes(place, bound.measure.value, among).values()
        ends = sorted(end for extent in extents for end in extent)
        ends = [int(end) if end == int(end) else end for end in ends[:1] + ends[-1:]]
        is_harmless = ends and all(map(may_keep_number, ends))
        return WhatWorks(Sample((), tuple(ends), bound.measure.unit) if is_harmless else None)
    is_of_some_field = reason.is_from_model and not place[1]
    if is_of_some_field or reason.kind not in ("value", "absence", "null", "type"):
        return WhatWorks()
    types = tuple(name for name in _TYPES if accepted.holding(place, name) & among)
    values = _usual_values(place, among, accepted)
    if reason.kind == "absence" and types == ("object",):
        values = _usual_object(place, among, accepted)
    if values and reason.kind != "type":
        return WhatWorks(Sample(values))
    return WhatWorks(types=types if reason.kind in ("null", "type") else ())


def _usual_values(place: Place, among: int, accepted: SampleIndex) -> tuple[Json, ...]:
    """Return the values at a place, commonest first, if they are few and each keeps coming."""
    held = accepted.values(place, among)
    usual = [k for k, mask in held.items() if is_shown(k) and mask.bit_count() >= SEVERAL_REQUESTS]
    if len(held) > _MOST_VALUES or among & ~accepted.holding(place, *held):
        return ()
    return tuple(map(json.loads, sorted(usual, key=lambda k: (-held[k].bit_count(), k))))


def _usual_object(place: Place, among: int, accepted: SampleIndex) -> tuple[Json, ...]:
    """Return the object at a place, if it is always the same one."""
    part, path = place
    members = {}
    for inner in sorted(p for at, p in accepted.held if at == part and p and p[:-1] == path):
        values = _usual_values((part, FieldPath(inner)), among, accepted)
        if len(values) != 1 or type(inner[-1]) is not str:
            return ()
        members[inner[-1]] = values[0]
    return (members,) if members else ()


def _like(trait: Trait, place: Place, among: int, accepted: SampleIndex) -> tuple[Trait, ...]:
    """Return the accepted traits that stand where a failing one does, such as other formats."""
    held = accepted.held[place]
    found = [
        other
        for name in sorted(held)
        if (other := Trait.named(name)) and (held[name] & among).bit_count() >= SEVERAL_REQUESTS
    ]
    if trait.kind == "after":  # what else follows such an item
        return tuple(e for e in found if e.kind == "after" and e.details[1:] == trait.details[1:])
    if trait.kind in ("host", "parameter", "order") or trait.details[1:]:
        return ()
    kind = "file" if trait.kind == "unknown file" else trait.kind
    return tuple(each for each in found if each.kind == kind and len(each.details) == 1)
