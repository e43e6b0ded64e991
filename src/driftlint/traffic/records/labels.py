"""Finds the keys of a log line that say which replica, release or tenant a request belongs to."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import msgspec

from driftlint.core.exchange import LogLabels
from driftlint.core.names import folded
from driftlint.core.values import MASKED, Json
from driftlint.traffic.records.names import ENVELOPES, LABEL_GROUPS, LABEL_PLACES, LABELS

_LONGEST = 253  # of a Kubernetes name or a host name
_MAX_DEPTH = 6


class LabelKey(NamedTuple):
    """A key that is a label, or whose object may hold labels."""

    spelled: str = ""  # dotted, without the envelopes around it
    name: str = ""  # in the table of names; empty where any label may follow
    depth: int = 0


_TOP = LabelKey()


@lru_cache(maxsize=4096)
def label_key(parent: LabelKey, key: str) -> LabelKey | None:
    """Return the `LabelKey` for a member of `parent`, or None if no label can be at or below it."""
    if parent.depth > _MAX_DEPTH:
        return None
    if not parent.spelled and (folded(key) in ENVELOPES or key == "_source"):
        return LabelKey(depth=parent.depth + 1)
    steps = list(map(folded, key.split(".")))
    while steps and not parent.name and steps[0] in LABEL_PLACES:
        del steps[0]
    name = parent.name + "".join(steps)
    if name in LABELS or name in LABEL_GROUPS or (not name and folded(key)):
        spelled = f"{parent.spelled}.{key}" if parent.spelled else key
        return LabelKey(spelled, name, parent.depth + 1)
    return None


def labels_in(source: dict[str, Json]) -> LogLabels:
    """Return the labels of a logged object."""
    keys = _label_keys(_TOP, tuple(source))
    return labels_at((key, source[name]) for name, key in keys) if keys else ()


def labels_at(members: Iterable[tuple[LabelKey, Json]]) -> LogLabels:
    """Return the labels at or below some keys, given their values. Each key is listed once."""
    return tuple(dict(sorted(_labels(members))).items())


def label_text(value: Json) -> str | None:
    """Return a value of any type as a label, or None if it was not logged."""
    if value is None:
        return None
    text = value.strip() if type(value) is str else msgspec.json.encode(value).decode()
    return None if text in ("", "-", MASKED) else text[:_LONGEST]


def _labels(members: Iterable[tuple[LabelKey, Json]]) -> Iterator[tuple[str, str]]:
    for key, value in members:
        if type(value) is dict:
            inner = _label_keys(key, tuple(value))
            yield from _labels((child, value[name]) for name, child in inner)
        elif key.name in LABELS and type(value) in (str, int, float):
            text = str(value).strip()
            if text not in ("", "-") and len(text) <= _LONGEST and not text.startswith("HTTP/"):
                yield key.spelled, text


@lru_cache(maxsize=256)
def _label_keys(parent: LabelKey, names: tuple[str, ...]) -> list[tuple[str, LabelKey]]:
    return [(name, key) for name in names if (key := label_key(parent, name))]
