"""Where two answers differ, beyond a tolerance."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from driftlint.core.exchange import Body, Event, Stream, Text
from driftlint.core.places import Steps
from driftlint.core.values import Json, is_number
from driftlint.live.request import ABSENT

# TF32 on a GPU moves a small network's outputs by up to 1.8e-3, even between two batch sizes.
TOLERANCE = 3e-3


class Difference(NamedTuple):
    """One value that differs between two answers, and the steps that lead to it."""

    steps: Steps
    before: Json
    after: Json


def as_json(body: Body) -> Json:
    """Return a body as plain JSON, in which a stream is the list of its events."""
    if type(body) is Stream:
        return list(map(as_json, body.events))
    if type(body) is Event:
        return as_json(body.data)
    return body.text if type(body) is Text else body


def differences(
    before: Json, after: Json, tolerance: float, steps: Steps = ()
) -> Iterator[Difference]:
    """Yield each value that changed or disappeared between two answers.

    The tolerance is absolute up to 1, and relative above. A new key is no difference.
    """
    if type(before) is dict and type(after) is dict:
        for key, item in before.items():
            yield from differences(item, after.get(key, ABSENT), tolerance, (*steps, key))
    elif type(before) is list and type(after) is list and len(before) == len(after):
        for at, pair in enumerate(zip(before, after, strict=True)):
            yield from differences(*pair, tolerance, (*steps, at))
    elif not _are_alike(before, after, tolerance):
        yield Difference(steps, before, after)


def _are_alike(before: Json, after: Json, tolerance: float) -> bool:
    if not (is_number(before) and is_number(after)) or type(before) is type(after) is int:
        return type(before) is type(after) and before == after
    if max(abs(before), abs(after)) > 1e308 or before != before:
        return str(before) == str(after)
    return math.isclose(before, after, rel_tol=tolerance, abs_tol=tolerance)
