"""JSON as loggers write it: with NaN, too deep, or cut short."""

import gc
import json
import re

import msgspec

from driftlint.core.values import Json

MAX_DEPTH = 128

_decode = msgspec.json.Decoder().decode
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{},]', re.DOTALL)
_CLOSERS = {"{": "}", "[": "]"}


class TooDeep(ValueError):
    pass


def _integer(digits: str) -> int | float:
    """Python neither reads nor prints an integer of more than 4,300 digits."""
    return int(digits) if len(digits) <= 4000 else float(digits)


LENIENT = json.JSONDecoder(parse_int=_integer, strict=False)


def parse(text: str) -> Json:
    """Raises ValueError, which is TooDeep past the nesting limit."""
    try:
        try:
            value = _decode(text)
        except ValueError:
            value = LENIENT.decode(text)  # NaN, lone surrogates and raw control characters
    except RecursionError:
        raise TooDeep from None
    if len(text) > 2 * MAX_DEPTH and is_too_deep(value):
        raise TooDeep
    return value


def is_too_deep(value: Json) -> bool:
    """The collector lists the members of a whole level in one call, at the speed of C."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        if not (level := gc.get_referents(*level)):
            return False
    return True


def parse_start(text: str) -> Json:
    """The values that end before the cut in an object or array; None if it is not cut."""
    closers, end, closers_at_end = "", 0, ""
    for token in _TOKEN.finditer(text):
        mark = token[0]
        if mark in _CLOSERS and not text.startswith(("[TRUNC", "[trunc", "[..."), token.start()):
            closers = _CLOSERS[mark] + closers
        elif mark in ("]", "}"):
            closers = closers[1:]
        elif mark[0] == '"':
            continue
        elif mark != ",":
            break
        if not closers:
            return None
        if len(closers) > MAX_DEPTH:
            raise TooDeep
        end, closers_at_end = token.end() - (mark == ","), closers
    try:
        return parse(text[:end] + closers_at_end)
    except ValueError:
        return {} if text.lstrip().startswith("{") else []
