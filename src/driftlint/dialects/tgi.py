"""The checks of TGI and TEI, which name a parameter's leaf in backticks."""

import re

from driftlint.core.complaint import Complaint
from driftlint.dialects.phrases import clip, read_rule_at

_PREFIX = "Input validation error: "
_NAME = re.compile(r"`(\w+)`")


def read_message(message: str) -> tuple[Complaint, ...] | None:
    if not message.startswith(_PREFIX):
        return None
    words = clip(message).removeprefix(_PREFIX)
    names = _NAME.findall(words.partition("Given")[0])
    if not names:
        return None
    if " + " in words:
        return tuple(Complaint((name,), is_conditional=True) for name in names)
    return read_rule_at(words, Complaint((names[0],)))
