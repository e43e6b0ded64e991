"""The outline of one request: its fields' types, sizes and short values, with no private text."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from zlib import crc32

from driftlint.core.condition import ConditionPart
from driftlint.core.field_path import Every, FieldPath
from driftlint.core.names import folded
from driftlint.core.values import JSON_TYPES
from driftlint.evidence.attribution.reason import Reason
from driftlint.evidence.collect.packing import compressed, decompressed

# What a place holds goes by a JSON type, a value's key, a trait's name, or one of these.
PARTIAL = "partial"  # some of the objects around it lack it
INCOMPLETE = "incomplete"  # it has more places than an outline holds
BLANK = "blank"  # text of nothing but white space
EMPTY = "empty"  # an object without members
FRACTION = "fraction"
NON_FINITE = "non-finite"
FITS, MISFITS = "!fits", "!misfits"  # of a body's tensors, against the model that they are for
TYPE_NAMES = {**JSON_TYPES, int: "number"}

Place = tuple[ConditionPart, FieldPath]
BODY_SIZE: Place = "header", FieldPath(("content-length",))  # of a body that is not JSON
TENSORS: Place = "body", FieldPath(("inputs",))
Held = dict[str, tuple[float, float] | None]  # with the least and greatest number or length


@dataclass(slots=True)
class Outline:
    """What one request held at each place, and which words its error had."""

    places: dict[Place, Held] = field(default_factory=dict)
    words: frozenset[int] = frozenset()  # each as its `word_hash`
    quoted: frozenset[int] = frozenset()  # likewise

    def packed(self) -> bytes:
        """Return it in a tenth of the memory."""
        places = [(_plain(place), held) for place, held in self.places.items()]
        return compressed((places, sorted(self.words), sorted(self.quoted)))

    @classmethod
    def unpacked(cls, data: bytes) -> "Outline":
        """Return the outline that `packed` gave these bytes for."""
        places, words, quoted = decompressed(data)
        by_place = {_place(plain): held for plain, held in places}
        return cls(by_place, frozenset(words), frozenset(quoted))


@lru_cache(maxsize=4096)
def _plain(place: Place) -> tuple[str | int, ...]:
    return place[0], *(step if type(step) is str else int(step) for step in place[1])


@lru_cache(maxsize=4096)  # so that all outlines share it
def _place(plain: tuple[Any, ...]) -> Place:
    return plain[0], FieldPath(step if type(step) is str else Every(step) for step in plain[1:])


def word_hash(word: str) -> int:
    """Return a number that stands for a word in any case and with any separators."""
    return crc32(folded(word).encode())


def stand_in_for(text: str) -> str:
    """Return the name under which an outline holds a text that may not be kept."""
    return f"#{crc32(text.encode(errors='replace')):x}"


def tensor_mark(reason: Reason) -> str:
    """Return the name under which an outline notes that a request has a tensor's fault."""
    tensor = reason.when[0].values[0] if reason.when else reason.limit_json
    return f"!{reason.keyword} {tensor}"
