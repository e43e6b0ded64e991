"""Parses YAML 1.2 with merge keys from libyaml's events.

PyYAML's own loaders are five times slower, read `no` as false and refuse a reused anchor name.
No tag is ever constructed: a tagged node reads as the plain node.
"""

import re
from collections.abc import Callable

import msgspec
import yaml

from driftlint.core.errors import UnusableInput
from driftlint.core.values import Json
from driftlint.documents.tree import MAX_DEPTH, TOO_DEEP, is_too_deep

MAX_EXPANDED_NODES = 5_000_000

Offsets = tuple[int, int, int]

_CONSTANTS: dict[str, Json] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]{1,4000})|(?P<based>0o[0-7]{1,1000}|0x[0-9a-fA-F]{1,1000})"
    r"|(?P<float>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<special>[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))"
)
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")}


class YamlTree(msgspec.Struct):
    """A YAML document's value, the offsets of its members, and the keys that it repeats."""

    data: Json = None
    # By the id of a mapping or list, so an alias or a merged key leads to where it is written.
    offsets: dict[int, dict[str | int, Offsets]] = {}
    repeated_keys: list[tuple[str, int]] = []  # each with its offset


def parse_yaml(text: str, name: str) -> YamlTree:
    """Return the tree of a YAML text, or raise an `UnusableInput` that names the file."""
    try:
        return _YamlTreeBuilder(text, name).build()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        line = mark.line + 1 if mark else 1
        if "nesting depth" in (error.problem or ""):  # libyaml's own limit, met as it looks ahead
            raise UnusableInput(f"{name}:{line}: {TOO_DEEP}.") from None
        has_tab = mark is not None and text[mark.index : mark.index + 1] == "\t"
        remedy = "Indent with spaces, not tabs." if has_tab else "Fix the syntax there."
        raise UnusableInput(f"{name}:{line}: not valid YAML: {error.problem}. {remedy}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise UnusableInput(f"{name}:{line}: not valid YAML: {error.reason}. Remove it.") from None


def _scalar(event: Json) -> Json:
    text = event.value
    is_plain = not event.style and event.tag is None
    if not (is_plain or event.tag in _TYPED_TAGS):
        return text
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if text[0] not in "0123456789+-." or not (number := _NUMBER.fullmatch(text)):
        return text
    if number["decimal"]:
        return int(text)
    return int(text, 0) if number["based"] else float(number["float"] or text.replace(".", ""))


def _end(event: Json) -> int:
    return int(event.end_mark.index)


class _YamlTreeBuilder:
    def __init__(self, text: str, name: str) -> None:
        self._next: Callable[[], Json] = yaml.CSafeLoader(text).get_event
        self._name = name
        self._tree = YamlTree()
        self._anchors: dict[str, tuple[Json, int]] = {}  # each value with its count of nodes
        self._nodes = 0

    def build(self) -> YamlTree:
        while type(event := self._next()) is not yaml.StreamEndEvent:
            if type(event) is yaml.DocumentStartEvent:
                data, _ = self._value(self._next(), 0)
                if data is not None and self._tree.data is not None:
                    raise self._error(event, "a second YAML document. Keep one in a file")
                self._tree.data = self._tree.data if data is None else data
        if self._anchors and is_too_deep(self._tree.data):
            raise UnusableInput(f"{self._name}: with its aliases, {TOO_DEEP}.")
        return self._tree

    def _value(self, event: Json, depth: int) -> tuple[Json, int]:
        """Return the value that starts with this event, and the offset at which it ends."""
        kind, nodes_before = type(event), self._nodes
        self._nodes += 1
        if kind is yaml.ScalarEvent:
            value, end = _scalar(event), event.end_mark.index
        elif kind is yaml.AliasEvent:
            return self._alias(event), event.end_mark.index
        elif depth >= MAX_DEPTH:
            raise self._error(event, TOO_DEEP)
        elif kind is yaml.MappingStartEvent:
            value, end = self._mapping(event, depth + 1)
        else:
            value, end = self._sequence(event, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._nodes - nodes_before
        return value, end

    def _alias(self, event: Json) -> Json:
        if event.anchor not in self._anchors:
            problem = f"the alias *{event.anchor} has no finished anchor before it"
            raise self._error(event, f"{problem}. For a cycle, use $ref")
        value, nodes = self._anchors[event.anchor]
        self._nodes += nodes
        if self._nodes > MAX_EXPANDED_NODES:
            problem = f"aliases expand past the limit of {MAX_EXPANDED_NODES:,} values"
            raise self._error(event, f"{problem}. Use $ref")
        return value

    def _sequence(self, opening: Json, depth: int) -> tuple[Json, int]:
        items: list[Json] = []
        offsets = self._tree.offsets[id(items)] = {}
        end = 0
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            value, end = self._value(event, depth)
            offsets[len(items)] = (event.start_mark.index, event.start_mark.index, end)
            items.append(value)
        return items, _end(event) if opening.flow_style else end

    def _mapping(self, opening: Json, depth: int) -> tuple[Json, int]:
        mapping: dict[str, Json] = {}
        offsets = self._tree.offsets[id(mapping)] = {}
        merged: list[Json] = []
        end = 0
        while type(key_event := self._next()) is not yaml.MappingEndEvent:
            key = self._key(key_event, depth)
            event = self._next()
            value, end = self._value(event, depth)
            if key == "<<" and not getattr(key_event, "style", None):
                merged += value if type(value) is list else [value]
                continue
            if key in mapping:
                self._tree.repeated_keys.append((key, key_event.start_mark.index))
            mapping[key] = value
            offsets[key] = (key_event.start_mark.index, event.start_mark.index, end)
        for source in merged:
            if type(source) is not dict:
                raise self._error(opening, "`<<` merges something that is not a mapping")
            for key in source:
                mapping.setdefault(key, source[key])
                offsets.setdefault(key, self._tree.offsets[id(source)][key])
        return mapping, _end(key_event) if opening.flow_style else end

    def _key(self, event: Json, depth: int) -> str:
        """Return a key as text, as in JSON, so that `200` names the status "200"."""
        if type(event) is yaml.ScalarEvent and not event.anchor:
            return str(event.value)
        key, _ = self._value(event, depth)
        if type(key) in (dict, list):
            raise self._error(event, "a key that is a mapping or a list. Put it in quotes")
        return str(key)

    def _error(self, event: Json, problem: str) -> UnusableInput:
        return UnusableInput(f"{self._name}:{event.start_mark.line + 1}: {problem}.")
