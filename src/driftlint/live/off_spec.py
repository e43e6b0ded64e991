"""Values that the spec refuses, for a server that refuses all that the spec allows."""

from collections.abc import Iterator

from driftlint.core.values import Json, is_number
from driftlint.live.bench import Bench
from driftlint.live.names import is_prose
from driftlint.live.request import ABSENT, Place, Request, get, places_in, put
from driftlint.live.samples import resized


def off_spec(bench: Bench, request: Request) -> Iterator[Request]:
    """With a value that the server lists, another size or another type, at one place each."""
    places = list(places_in(request, bench.roots))
    for place in places:
        value, shape = get(request, place.steps), place.field.shape
        others: list[Json] = []
        if value is not ABSENT and shape.listed_values:
            others += bench.lab.hints.values_for(place.site, shape.listed_values)[:2]
        elif type(value) is list and (size := shape.fixed_size):
            others += (resized(place.field, value, size + step) for step in (1, -1, 2))
        yield from (put(request, place.steps, other) for other in others)
    for place in places:
        yield from retyped(place, request)


def retyped(place: Place, request: Request) -> Iterator[Request]:
    value = get(request, place.steps)
    if place.site.part != "body" or place.field.shape.listed_values:
        return
    if is_number(value):
        yield put(request, place.steps, str(value))
    elif type(value) is str:
        yield put(request, place.steps, [value] if is_prose(place.name) else 1)
