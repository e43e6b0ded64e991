"""Traits: what a value is like, beyond its type and size."""

import json
from functools import lru_cache
from typing import Literal, NamedTuple

TraitKind = Literal[
    "host",  # of a URL, as a stand-in
    "scheme",
    "extension",  # of a URL's path
    "data URL",
    "file",  # in base64: its format, and perhaps one fact from its header
    "unknown file",
    "unpadded",  # base64
    "wrapped",  # base64, in lines
    "non-ASCII",
    "control",  # text with a control character or half a surrogate pair
    "parameter",  # of a media type
    "integers",  # numbers, none of which is written with a fraction
    "uneven",  # rows
    "unequal",  # the lengths of two lists in an object, by their keys
    "order",  # of an object's keys or a list's names, as a stand-in
    "first",  # item of a list, by its tag
    "last",  # likewise; a second detail is a key that sets the item apart
    "after",  # an item's tag, then the tag of the one before it, and perhaps such a key of that
]

_MARK = "~"


class Trait(NamedTuple):
    """One property of a value, such as a URL's scheme or the order of a list's items."""

    kind: TraitKind
    details: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """The name under which an outline holds it."""
        return _name_of(self)

    @classmethod
    def named(cls, name: str) -> "Trait | None":
        """Return the trait that an outline holds under a name, if it is one."""
        if not is_trait(name):
            return None
        kind, *details = json.loads(name[1:])
        return cls(kind, tuple(details))


def is_trait(name: str) -> bool:
    """Whether a name in an outline is a trait's."""
    return name.startswith(_MARK)


@lru_cache(maxsize=1024)
def _name_of(trait: Trait) -> str:
    return _MARK + json.dumps([trait.kind, *trait.details])
