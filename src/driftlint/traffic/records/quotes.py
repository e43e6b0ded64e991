"""Compares errors by what they quote, where their order cannot tell whose they are."""

import json
import re

from driftlint.core.exchange import Body
from driftlint.error_parsers import message_of

_QUOTED = re.compile(r"""(?<!\w)(?:'([^'\n]*)'|"([^"\n]*)")""")
_VARIABLE = re.compile(rf"{_QUOTED.pattern}|\d+")
_COUNT = re.compile(r"(?<![\w.])\d+\b(?!\.\d)")
_FEW = 9  # items; a smaller number may be in an error by chance


def wording_of(error: Body) -> str:
    """Return an error's message without what differs between the failures of one cause."""
    return _VARIABLE.sub("", message_of(error))


def is_about(error: Body, request: Body) -> bool:
    """Whether the only text that an error quotes is one of a request's values.

    An error that quotes none may give the length of one of its lists.
    """
    quoted = {"".join(each) for each in _QUOTED.findall(message_of(error))}
    if not quoted and type(request) is dict:
        lengths = {str(len(e)) for e in request.values() if type(e) is list and len(e) > _FEW}
        return not lengths.isdisjoint(_COUNT.findall(message_of(error)))
    if len(quoted) != 1 or type(request) not in (dict, list):
        return False
    value = re.escape(json.dumps(quoted.pop()))
    return bool(re.search(rf"{value}[,\]}}]", json.dumps(request, default=str)))
