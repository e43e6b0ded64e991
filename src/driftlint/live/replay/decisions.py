"""Classifies what differs between two answers to one request, such as a flipped decision."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from driftlint.core.field_path import Every, FieldPath
from driftlint.core.places import Steps
from driftlint.core.privacy import may_keep
from driftlint.core.values import MASKED, Json, is_number
from driftlint.core.wording import counted, quoted
from driftlint.live.differences import differences
from driftlint.live.names import stems, words
from driftlint.live.request import ABSENT
from driftlint.live.transport.secrets import MASK, UUID_MASK

# Words of fields that describe the call or the server, and not the prediction.
_METADATA = """created timestamp time date latency duration elapsed took ms seconds uptime version
    fingerprint revision device provider providers host hostname node pod trace at"""
_METADATA_WORDS = frozenset(_METADATA.split())
_METADATA_NAMES = {"id", "model", "model name", "request id", "trace id", "prediction id", "uuid"}
_DECISIONS = {"label", "class", "category", "decision", "prediction", "intent", "verdict"}


class AnswerChange(NamedTuple):
    """How one field of an answer changed: a flipped decision, a moved number or something else."""

    field: FieldPath
    flip: tuple[Json, Json] | None = None  # a decision, before and after; ABSENT if it is private
    distance: float = 0  # how far a number moved
    description: str = ""  # for any other change


def changes(before: Json, after: Json, tolerance: float) -> Iterator[AnswerChange]:
    """Yield the changes between two answers, ignoring metadata such as ids and timings."""
    for steps, old, new in differences(before, after, tolerance):
        # Where a server repeats a credential, the log has another one, or the same unmasked.
        if _is_metadata(steps) or (
            type(old) is type(new) is str and (MASK in new or UUID_MASK in new)
        ):
            continue
        if type(old) is type(new) is str and MASKED in old:
            continue
        field = _field(steps)
        if new is ABSENT:
            yield AnswerChange(field, description="is gone")
        elif type(old) is list and type(new) is list:
            yield AnswerChange(
                field, description=f"has {counted(len(new), 'item')} in place of {len(old):,}"
            )
        elif is_number(old) and is_number(new) and float in (type(old), type(new)):
            yield AnswerChange(field, distance=_distance(old, new))
        elif type(old) is type(new) and _is_decision(str(FieldPath.of(steps)), old, new):
            yield AnswerChange(field, flip=(_unless_private(old), _unless_private(new)))
        else:
            yield AnswerChange(
                field, description="differs" if type(old) is type(new) else "has another type"
            )
    yield from _argmax_flips(before, after, ())


def flip_phrase(flip: tuple[Json, Json]) -> str:
    """Return a flipped decision as "before to after", with "another" for a private value."""
    return " to ".join("another" if side is ABSENT else quoted(side) for side in flip)


def _field(steps: Steps) -> FieldPath:
    """Return the path of a value, with `*` for a private key."""
    return FieldPath.of(Every.KEY if type(s) is str and not may_keep(s) else s for s in steps)


def _is_metadata(steps: Steps) -> bool:
    names = [words(step) for step in steps if type(step) is str]
    if not names or not names[-1]:
        return False
    if len(names) == 1 and " ".join(names[0]) in _METADATA_NAMES:
        return True
    # `delivery_time: 32.5` is a prediction, and `inference_time` is not.
    is_measured = {"time", "date", "duration", "seconds"} & set(names[-1]) and len(names[-1]) > 1
    serving_words = {"inference", "processing", "response", "request", "server", "compute", "total"}
    if is_measured and not serving_words & set(names[-1]):
        return False
    return names[-1][-1] in _METADATA_WORDS or names[0] in (("timing",), ("timings",))


def _distance(old: float, new: float) -> float:
    return abs(new - old) if max(abs(old), abs(new)) < 1e308 and new == new else math.inf


def _is_decision(field: str, old: Json, new: Json) -> bool:
    if type(old) is str:
        return bool(stems(field) & _DECISIONS) or " " not in old + new
    return type(old) is bool or (type(old) is int and bool(stems(field) & _DECISIONS))


def _unless_private(value: Json) -> Json:
    return value if type(value) is not str or may_keep(value) else ABSENT


def _argmax_flips(before: Json, after: Json, steps: Steps) -> Iterator[AnswerChange]:
    """Yield a flip for each probability vector whose most likely class changed.

    That can happen while every probability stays within the tolerance.
    """
    if _are_probabilities(before) and _are_probabilities(after) and len(before) == len(after):
        old, new = before.index(max(before)), after.index(max(after))
        if before[new] < before[old] and after[old] < after[new]:
            yield AnswerChange(_field((*steps, 0)), flip=(f"class {old}", f"class {new}"))
    elif type(before) is dict and type(after) is dict:
        for key in before.keys() & after.keys():
            yield from _argmax_flips(before[key], after[key], (*steps, key))
    elif type(before) is list and type(after) is list:
        for at, pair in enumerate(zip(before, after, strict=False)):
            yield from _argmax_flips(*pair, (*steps, at))


def _are_probabilities(value: Json) -> bool:
    is_vector = type(value) is list and len(value) > 1 and all(map(is_number, value))
    return is_vector and all(0 <= each <= 1 for each in value) and abs(sum(value) - 1) < 0.01
