"""Names match exactly, or else without case and separators. Nothing is matched by likeness."""

import re
import unicodedata
from functools import lru_cache

_VERSION = re.compile(r"([-_.@ ](old|new|prev|previous|latest)|[-_.@ ]?v?\d+([-_.]\d+)*)$", re.I)


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """`floorArea`, `floor_area`, `FLOOR-AREA` and `Floor Area` are one name."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFC", name).casefold()))


def stem_of(model_name: str) -> str:
    """`churn-v2.1` and `churn_old` are both `churn`."""
    return folded(_VERSION.sub("", model_name))
