"""Names match exactly, or else without case and separators. Nothing is matched by likeness."""

import unicodedata
from functools import lru_cache


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """`floorArea`, `floor_area`, `FLOOR-AREA` and `Floor Area` are one name."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFC", name).casefold()))
