"""Finds the objects and arrays that a message prints, as JSON, Python or Node.js writes them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import msgspec

from driftlint.core.values import UNSTATED, Json
from driftlint.error_parsers.literals import read_literal
from driftlint.traffic.records.json_text import MAX_DEPTH, parse

# How the label of a printed body ends.
BODY_LABEL = (
    r"(?i:(?:body|payload|request|received|incoming|input|sent)(?:[ _.](?:data|json))?"
    r"|got (?:data|json))"
)
# The label of a response that names no other service or model, from its start.
RESPONSE_LABEL = (
    r"(?i:(?:(?:sending|returning|outgoing|final|prediction)[ _])?response"
    r"(?:[ _](?:body|data|json|payload|sent))?"
    r"|returning|responding with)"
)
_MAX_LITERALS = 16
_STRING = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'"""
_OPENING = re.compile(r"""\bb['"]\s*[{\[]|\{\s*(?:['"}]|\w+: )|(?<![\w\]])\[\s*[{\['"]""")
_LABEL = re.compile(r"(?i:prompt|text|input|content|question|query|body|payload)s?(?:=|: | = )")
_USERS_TEXT = re.compile(rf"(?!.[{{\[])(?:{_STRING})")
_STRING_OR_BRACKET = re.compile(rf"""{_STRING}|[\[\]{{}}'"]""", re.DOTALL)
# What is no Python literal: an object's repr, and the bare keys and words of Node.js.
_STRING_OR_FOREIGN = re.compile(
    rf"{_STRING}|(?P<null><[^<>]{{1,300}}>|\[(?:Object|Array)\]|\b(?:undefined|null|nan|inf)\b)"
    r"|\b(?P<key>[A-Za-z_]\w*+)(?=:)|\b(?P<flag>true|false)\b|`(?P<template>[^`]*+)`",
    re.DOTALL,
)


class Printed(NamedTuple):
    """An object or an array in a message. One that cannot be parsed has its text for a value.

    A quoted prompt, or other text that a user sent, has the value None.
    """

    start: int
    end: int
    value: Json


def printed_values(text: str) -> Iterator[Printed]:
    """Yield the outermost objects and arrays in a text, and none that a string in them quotes."""
    end = 0
    for _ in range(_MAX_LITERALS):
        opening = _OPENING.search(text, end)
        start = opening.start() if opening else len(text)
        labels = _LABEL.finditer(text, end, start)
        if quoted := next(filter(None, (_USERS_TEXT.match(text, e.end()) for e in labels)), None):
            end = quoted.end()
            yield Printed(quoted.start(), end, None)
        elif not opening:
            return
        elif (value := _plain_repr(text[start:])) is not UNSTATED:
            yield Printed(start, len(text), value)
            return
        else:
            end = _end_of(text, start)
            yield Printed(start, end, _value(text[start:end]))


@lru_cache(maxsize=1)  # a line with a JSON value in it is asked about twice
def with_json_values(text: str) -> str:
    """Return a line of `key=value` pairs with reprs written as JSON, and other objects left out.

    Those have no key, and their strings may hold what looks like a pair.
    """
    for start, end, value in reversed(list(printed_values(text))):
        before = text[start - 1 : start]
        if value is None:
            continue
        if before == "=" and type(value) is not str:
            text = text[:start] + json.dumps(value) + text[end:]
        elif before not in ("=", "'", '"') and (type(value) is not str or text[start] == "{"):
            text = text[:start] + text[end:]
    return text


def _end_of(text: str, start: int) -> int:
    """Return where the value at `start` ends, which for a truncated one is where the text does."""
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if token[0] in "'\"" or depth > MAX_DEPTH:
            break
        if not depth:
            return token.end()
    return len(text)


def _plain_repr(text: str) -> Json:
    """Return the value of a repr that differs from JSON only in its quotes and words, or UNSTATED.

    That is most of them, and is far quicker than Python's parser.
    """
    if text[-1] not in "]}" or '"' in text or "\\" in text:
        return UNSTATED
    parts = text.split("'")
    outside = "'".join(parts[::2])
    outside = outside.replace("True", "true").replace("False", "false").replace("None", "null")
    parts[::2] = outside.split("'")
    if outside.count("{") + outside.count("[") <= MAX_DEPTH:
        with suppress(ValueError):
            return msgspec.json.decode('"'.join(parts))
    return UNSTATED


def _value(text: str) -> Json:
    if text[0] == "b":
        escaped = text[2:].removesuffix(text[1]).encode()
        raw = escaped.decode("unicode_escape", "replace").encode("latin-1", "replace")
        text = raw.decode(errors="replace")
    if (value := _plain_repr(text)) is not UNSTATED:
        return value
    with suppress(ValueError):
        return parse(text)
    if (value := read_literal(text)) is UNSTATED:
        value = read_literal(_STRING_OR_FOREIGN.sub(_as_python, text))
    return text if value is UNSTATED else value


def _as_python(token: re.Match[str]) -> str:
    if token["null"]:
        return "None"
    if token["flag"]:
        return token["flag"].title()
    return repr(token[token.lastgroup]) if token.lastgroup else token[0]
