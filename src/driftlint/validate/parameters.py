"""Parses parameters and form fields: splits text by its style and converts it by its schema."""

import re
from collections.abc import Callable
from functools import lru_cache
from urllib.parse import unquote, unquote_plus

from driftlint.core.decoding import loads
from driftlint.core.values import MASKED, UNSTATED, Json
from driftlint.spec import Field, Parameter
from driftlint.validate.branches import admits_type
from driftlint.validate.explain import explain
from driftlint.validate.violation import without_remarks

Pairs = dict[str, list[str]]  # each name with its values, which are still percent-encoded

_DECODERS: dict[str, Callable[[str], str]] = {"path": unquote, "header": str.strip}
_DELIMITERS = {
    "spaceDelimited": r"%20|\+| ",
    "pipeDelimited": r"%7[Cc]|\|",
    "tabDelimited": r"%09|\t",
}
_NUMBER = re.compile(r"[-+]?(?:(?P<whole>\d{1,400})|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)")
_ONLY_TEXT = frozenset(["string"])
_BOOLEANS = {
    **dict.fromkeys(("true", "1", "yes", "on"), True),
    **dict.fromkeys(("false", "0", "no", "off"), False),
}


class UnreadableError(Exception):
    """A parameter was sent in a form that cannot be validated against its schema."""


def split_pairs(text: str, separator: str = "&") -> Pairs:
    """Split a query string, a form or a cookie header into names and their encoded values."""
    pairs: Pairs = {}
    for pair in text.split(separator):
        name, _, value = pair.strip().partition("=")
        if name:
            pairs.setdefault(unquote_plus(name), []).append(value)
    return pairs


def read_parameter(parameter: Parameter, pairs: Pairs) -> Json:
    """Return a parameter's value as JSON, or UNSTATED if it was not sent."""
    name, field, style = parameter.name, parameter.field, parameter.style
    decode = _DECODERS.get(parameter.part, unquote_plus)
    mapping, array = _leaf(field, "object"), _leaf(field, "array")
    if mapping and style != "json" and parameter.part in ("query", "cookie") and name not in pairs:
        return _spread_object(parameter, mapping, pairs)
    texts = pairs.get(name) or pairs.get(f"{name}[]")
    if not texts:
        return UNSTATED
    if style == "json":
        return _json_or_text(decode(texts[-1]))
    if (array or mapping) and any(MASKED in decode(text) for text in texts):
        return MASKED  # its delimiters are gone too
    texts = [_unwrapped(parameter, text) for text in texts]
    if not (array or mapping):
        return convert(field, decode(texts[-1]))
    pieces = [decode(piece) for text in texts for piece in _split(parameter, text)]
    if mapping and not array:
        flat = (
            [part for piece in pieces for part in piece.split("=", 1)]
            if parameter.explode
            else pieces
        )
        return _object(mapping, dict(zip(flat[::2], flat[1::2], strict=False)))
    assert array
    items = [convert(array.item(position), piece) for position, piece in enumerate(pieces)]
    return _first_valid(field, [items, convert(field, pieces[0])] if len(pieces) == 1 else [items])


def read_form(field: Field, pairs: Pairs) -> Json:
    """Return a form's fields as a JSON object, each converted by its property's schema."""
    form = {}
    for sent_name, texts in pairs.items():
        name = sent_name if sent_name in field.schema.names else sent_name.removesuffix("[]")
        member = next(filter(None, (leaf.member(name) for leaf in field.leaves)), None)
        if member and (array := _leaf(member, "array")):
            items = [_form_value(array.items, text) for text in texts]
            # A list may also come as JSON in one field, and a union may take one value alone.
            sole = (
                [_json_or_text(unquote_plus(texts[0])), _form_value(member, texts[0])]
                if len(texts) == 1
                else []
            )
            form[name] = _first_valid(member, [items, *sole])
        else:
            form[name] = _form_value(member, texts[-1]) if texts else []
    return form


def convert(field: Field | None, text: str) -> Json:
    """Return the JSON value that a text stands for at a field.

    That is the first reading that the schema accepts, else the first of a type that it allows.
    """
    if field is None or field.schema.types == _ONLY_TEXT:
        return text
    readings: list[Json] = [text]
    if number := _NUMBER.fullmatch(text):
        readings.append(int(text) if number["whole"] else float(text))
    if text.lower() in _BOOLEANS:
        readings.append(_BOOLEANS[text.lower()])
    if text in ("", "null") and field.schema.admits_null:
        readings.append(None)
    typed = [r for r in readings if any(admits_type(leaf, type(r)) for leaf in field.leaves)]
    return _first_valid(field, typed or readings)


def _form_value(field: Field | None, encoded: str) -> Json:
    text = unquote_plus(encoded)
    is_json = field and _leaf(field, "object") and text[:1] == "{"
    return _json_or_text(text) if is_json else convert(field, text)


def _first_valid(field: Field, readings: list[Json]) -> Json:
    if len(readings) == 1:
        return readings[0]
    return next((r for r in readings if not without_remarks(explain(field, r))), readings[0])


@lru_cache(maxsize=4096)
def _leaf(field: Field, type_name: str) -> Field | None:
    return next((leaf for leaf in field.leaves if type_name in (leaf.schema.types or ())), None)


def _unwrapped(parameter: Parameter, text: str) -> str:
    if parameter.style == "matrix":
        return text.removeprefix(f";{parameter.name}=").removeprefix(";")
    return text.removeprefix(".") if parameter.style == "label" else text


def _split(parameter: Parameter, text: str) -> list[str]:
    style = parameter.style
    if parameter.explode and style != "simple":
        delimiter = {"label": r"\.", "matrix": f";(?:{re.escape(parameter.name)}=)?"}.get(style)
        delimiter = delimiter or _DELIMITERS.get(style)
    else:
        # Many clients escape the commas between items, and servers split after decoding.
        delimiter = _DELIMITERS.get(style, "," if "," in text else "%2[Cc]")
    if delimiter is None:
        return [text]
    return re.split(delimiter, text) if text else []


def _spread_object(parameter: Parameter, mapping: Field, pairs: Pairs) -> Json:
    if parameter.style == "deepObject":
        opening = f"{parameter.name}["
        own = {key[len(opening) : -1]: pairs[key] for key in pairs if key.startswith(opening)}
        own = {name.removesuffix("]["): texts for name, texts in own.items()}
        if any("][" in name for name in own):
            raise UnreadableError  # OpenAPI does not say how a nested object is spelled
    elif not mapping.properties:
        return {} if pairs else UNSTATED  # its keys cannot be told from other parameters
    else:
        own = {key: texts for key, texts in pairs.items() if key in mapping.properties}
    return read_form(mapping, own) if own else UNSTATED


def _object(mapping: Field, texts: dict[str, str]) -> Json:
    return {name: convert(mapping.member(name), text) for name, text in texts.items()}


def _json_or_text(text: str) -> Json:
    try:
        return loads(text)
    except (ValueError, RecursionError):
        return text
