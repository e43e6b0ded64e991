"""Writes new YAML and JSON values in the style of the text around them."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache

import msgspec

from driftlint.core.values import Json
from driftlint.documents import Document

# Strings that need no quotes, even in a flow collection, in both YAML 1.1 and 1.2.
_PLAIN = re.compile(r"[^\W\d_][\w./+@-]*( [\w./+@-]+)*")
_YAML_KEYWORDS = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))


class FileStyle(msgspec.Struct, frozen=True):
    """The formatting conventions of a YAML or JSON file."""

    is_json: bool
    newline: str
    indent: str
    colon: str
    comma: str
    quote: str
    list_indent: str | None  # of a list's entries under its key; None: lists are on one line


@lru_cache(maxsize=64)
def newline_of(text: str) -> str:
    """Return the line ending of a text's first line."""
    return "\r\n" if text.endswith("\r", 0, max(text.find("\n"), 0)) else "\n"


@lru_cache(maxsize=16)
def style_of(document: Document) -> FileStyle:
    """Infer a file's formatting conventions from its text."""
    text = document.text
    newline = newline_of(text)
    indented = re.search(r"\n([ \t]+)[^\s#]", text)
    indent = indented[1] if indented else ""
    if document.is_json:
        space = " " if re.match(r'\s*\{\s*"[^"]*"\s*: ', text) else ""
        list_indent = None if not indented or re.search(r'": ?\[ ?"', text) else indent
        return FileStyle(True, newline, indent, f":{space}", f",{space}", '"', list_indent)
    quote = "'" if text.count(": '") > text.count(': "') else '"'
    return FileStyle(False, newline, indent or "  ", ": ", ", ", quote, _list_indent(text))


class ValueWriter(msgspec.Struct, frozen=True):
    """Serialises values in a file's style, and with the quoting of their neighbours."""

    style: FileStyle
    quote: str
    always_quotes: bool

    def inline(self, value: Json) -> str:
        """Return a value as text on one line."""
        comma = self.style.comma
        if type(value) is list:
            return f"[{comma.join(map(self.inline, value))}]"
        if type(value) is dict:
            return f"{{{comma.join(self.key(k) + self.inline(v) for k, v in value.items())}}}"
        if type(value) is str:
            return self._text(value, self.always_quotes)
        text = json.dumps(value)
        # YAML 1.1 reads 1e-05 as text.
        return text if self.style.is_json else re.sub(r"^(-?\d+)e", r"\1.0e", text)

    def key(self, name: str) -> str:
        """Return a mapping's key, with the colon and any space that follow it."""
        return self._text(name, self.style.is_json) + self.style.colon

    def spread(self, value: Json, margin: str) -> str:
        """Return a value with a line for each member if the file is such JSON, or else inline."""
        is_spread = self.style.is_json and self.style.list_indent is not None
        if not is_spread or type(value) not in (dict, list):
            return self.inline(value)
        text = json.dumps(value, indent=self.style.indent, ensure_ascii=False)
        return text.replace("\n", self.style.newline + margin)

    def block(self, value: Json) -> list[str]:
        """Return the lines of a value in YAML's block style, with lists of scalars inline."""
        if not is_nested(value):
            return [self.inline(value)]
        lines = []
        if type(value) is list:
            for first, *rest in map(self.block, value):
                lines += [f"- {first}", *(f"  {line}" for line in rest)]
            return lines
        for name, member in value.items():
            if is_nested(member):
                inner = (self.style.indent + line for line in self.block(member))
                lines += [self.key(name).rstrip(), *inner]
            else:
                lines.append(self.key(name) + self.inline(member))
        return lines

    def _text(self, text: str, is_quoted: bool) -> str:
        if not is_quoted and _PLAIN.fullmatch(text) and text.lower() not in _YAML_KEYWORDS:
            return text
        if self.quote == "'" and text.isprintable():
            return "'" + text.replace("'", "''") + "'"
        if self.style.is_json:
            return json.dumps(text, ensure_ascii=not text.isprintable())
        quoted = json.dumps(text, ensure_ascii=False)
        return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in quoted)


def is_nested(value: Json) -> bool:
    """Whether a value is a mapping with members, or a list that holds one."""
    return (
        any(map(is_nested, value)) if type(value) is list else type(value) is dict and value != {}
    )


def writer_for(document: Document, neighbours: Sequence[str]) -> ValueWriter:
    """Return a writer that quotes strings as the neighbouring ones are quoted.

    `neighbours` are the strings beside the new value, as they are written.
    """
    style = style_of(document)
    quoted = [text for text in neighbours if text[:1] in ("'", '"')]
    quotes_needlessly = len(quoted) == len(neighbours) and any(
        _PLAIN.fullmatch(text[1:-1]) and text[1:-1].lower() not in _YAML_KEYWORDS for text in quoted
    )
    return ValueWriter(
        style, quoted[-1][0] if quoted else style.quote, style.is_json or quotes_needlessly
    )


def _list_indent(text: str) -> str | None:
    """Return the indent of the first `required` list, or else `enum`, or None if it is inline."""
    for keyword in ("required", "enum"):
        if found := re.search(rf"{keyword}:[ \t]*(?:\[|\r?\n( *)- )", text):
            column = found.start() - text.rfind("\n", 0, found.start()) - 1
            return None if found[1] is None else found[1][column:]
    return None
