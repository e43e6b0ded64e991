"""Where a value stands in a text."""

from typing import NamedTuple


class Span(NamedTuple):
    """Offsets in characters, after any byte order mark. A list item's `key_start` is its start."""

    key_start: int
    start: int
    end: int
