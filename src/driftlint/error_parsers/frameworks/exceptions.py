"""Parses the exceptions of ML libraries, which servers pass on in their error bodies."""

import re
from functools import lru_cache
from http import HTTPStatus
from typing import NamedTuple

from driftlint.core.server_error import ServerError
from driftlint.core.values import UNSTATED, Json
from driftlint.error_parsers.literals import QUOTED, read_choices, read_word
from driftlint.error_parsers.prose.phrases import clip, search


class KnownException(NamedTuple):
    """One message of a library.

    Its pattern's groups are `names` or `typed` (of columns), `key`, `values` with their
    `column`, a `field` with its `level`, or the sizes `sent` and `wanted` of an `input`.
    """

    pattern: str
    template: str  # the message without its variable parts, which is safe to show
    keyword: str | None = None
    is_about_data: bool = True


_LIST = r"[\[{].*?[\]}]"
KNOWN_EXCEPTIONS = tuple(
    KnownException(*row)
    for row in (
        # scikit-learn
        (
            rf"Found unknown categor(?:ies|y) (?P<values>{_LIST})(?: in column (?P<column>\d+))?",
            "Found unknown categories",
            "enum",
        ),
        (
            rf"contains previously unseen labels: (?P<values>{_LIST}|\S+)",
            "contains previously unseen labels",
            "enum",
        ),
        (rf"columns are missing: (?P<names>{_LIST})", "columns are missing", "required"),
        (
            r"seen at fit time, yet now missing:\n(?P<names>(?:- .*\n?)+)",
            "Feature names seen at fit time, yet now missing",
            "required",
        ),
        (
            r"Feature names unseen at fit time:\n(?P<names>(?:- .*\n?)+)",
            "Feature names unseen at fit time",
            "additionalProperties",
        ),
        (r"Feature names must be in the same order", "Feature names must be in the same order"),
        (
            r"X has (?P<sent>\d+) features.{1,80}? expecting (?P<wanted>\d+)",
            "X has a number of features that the model is not expecting",
            "shape",
        ),
        (r"Expected 2D array, got", "Expected 2D array"),
        (r"Found array with 0 sample", "Found array with 0 samples"),
        (r"Input (?:X )?contains (?:NaN|infinity)", "Input contains NaN or infinity"),
        # Python and pandas
        (
            rf"could not convert string to float: (?P<values>{QUOTED})",
            "could not convert string to float",
            "type",
        ),
        (
            rf"invalid literal for int\(\) with base 10: (?P<values>{QUOTED})",
            "invalid literal for int()",
            "type",
        ),
        (r"(?P<names>\[[^\[]*\]) not in index", "not in index", "required"),
        (rf"None of \[Index\((?P<names>{_LIST})", "None of these are in the columns", "required"),
        (rf"(?:KeyError[:(] ?|^(?='\S*'$))(?P<key>{QUOTED})", "", "required"),
        (
            r"(?P<wanted>\d+) columns passed, passed data had (?P<sent>\d+)",
            "passed data had another number of columns",
            "shape",
        ),
        # XGBoost and LightGBM
        (r"expected (?P<names>[\w, .-]+) in input data", "feature_names mismatch", "required"),
        (
            r"(?:bad pandas dtypes: |Invalid columns: ?)(?P<typed>[^\n]+)",
            "a column has another dtype than int, float or bool",
            "type",
        ),
        (r"feature_names mismatch", "feature_names mismatch"),
        (
            r"Feature shape mismatch, expected: (?P<wanted>\d+), got (?P<sent>\d+)",
            "Feature shape mismatch",
            "shape",
        ),
        (
            r"(?:features in data \(|Feature size of \w+ inference data )(?P<sent>\d+)"
            r"\D{1,80}(?P<wanted>\d+)",
            "The number of features in data is not the same as in training",
            "shape",
        ),
        (
            r"category not in the training set.{1,80}: `(?P<values>[^`]+)`",
            "Found a category not in the training set",
            "enum",
        ),
        # ONNX Runtime and torch
        (
            r"Got invalid dimensions for input: (?P<input>\S+).{1,60}?\s+index: [1-9] "
            r"Got: (?P<sent>\d+) "
            r"Expected: (?P<wanted>\d+)",
            "Got invalid dimensions for input",
            "shape",
        ),
        (r"Got invalid dimensions for input", "Got invalid dimensions for input"),
        (r"Attempting to broadcast an axis by", "an axis has a length that the model cannot take"),
        (r"Invalid rank for input", "Invalid rank for input"),
        (r"Unexpected input data type", "Unexpected input data type"),
        (
            r"shapes cannot be multiplied \(\d+x(?P<sent>\d+) and (?P<wanted>\d+)x",
            "mat1 and mat2 shapes cannot be multiplied",
            "shape",
        ),
        (r"size of tensor a \(\d+\) must match", "The size of tensor a must match that of b"),
        (r"index out of range in self", "index out of range in self"),
        # R
        (r"factor (?P<field>\S+) has new levels? (?P<level>.+)", "factor has a new level", "enum"),
        (
            r"variable '(?P<typed>[^']+)' was fitted with type",
            "variable was fitted with another type",
            "type",
        ),
        # The machine, and what the service depends on
        (r"out of memory", "out of memory", None, False),
        (r"worker timed out", "the worker timed out", None, False),
        (r"\btimed out\b", "timed out", None, False),
        (r"connection (?:refused|reset)", "connection refused or reset", None, False),
        (r"database is locked", "database is locked", None, False),
    )
)
_STATUS_PHRASES = {
    phrase.lower(): phrase
    for phrase in (*(each.phrase for each in HTTPStatus), "Prediction failed")
}


def read_message(message: str) -> tuple[ServerError, ...] | None:
    """Return the errors that a library's exception states, or None for any other message."""
    if not (found := _known(message)):
        return None
    known, parts = found[0], found[1].groupdict()
    base = ServerError(keyword=known.keyword, is_from_model=True)
    if "names" in parts:
        return tuple(base._replace(steps=(str(name),)) for name in _items(parts["names"]))
    if "typed" in parts:
        names = (pair.rsplit(": ", 1)[0] for pair in parts["typed"].split(", "))
        return tuple(base._replace(steps=(name,)) for name in names if name)
    if "level" in parts:
        levels = parts["level"].split(", ")
        return tuple(base._replace(steps=(parts["field"],), value=level) for level in levels)
    if "key" in parts:  # of the request, or one of its values that the code looked up
        key = str(read_word(parts["key"]))
        return (ServerError((key,), "required", value=key, is_guess=True),)
    if "values" in parts:
        limit = "number" if known.keyword == "type" else UNSTATED
        base = base._replace(column=int(parts["column"]) if parts.get("column") else None)
        return tuple(base._replace(value=value, limit=limit) for value in _items(parts["values"]))
    if "sent" in parts:
        # The input's name may be the exporter's, and no field's.
        steps = (name,) if (name := parts.get("input")) and "input" not in name else ()
        base = base._replace(steps=steps, is_guess=bool(steps))
        return (base._replace(limit=int(parts["wanted"]), size=int(parts["sent"])),)
    return ()


def template_of(message: str) -> str:
    """Return the fixed words of a known message or of a status, or nothing for any other."""
    found = _known(message)
    return found[0].template if found else _STATUS_PHRASES.get(_plain(message), "")


def is_status_phrase(message: str) -> bool:
    """Whether a message says no more than a status does."""
    return _plain(message) in _STATUS_PHRASES


def is_from_a_model(message: str) -> bool:
    """Whether a library raised this over the data that it was given."""
    found = _known(message)
    return found is not None and found[0].is_about_data and bool(found[0].template)


def _plain(message: str) -> str:
    return re.sub(r"^\d{3}:? |\.$", "", message[:60].lower())


@lru_cache(maxsize=256)
def _known(message: str) -> tuple[KnownException, re.Match[str]] | None:
    text = clip(message)
    matches = ((known, search(known.pattern, text)) for known in KNOWN_EXCEPTIONS)
    return next(((known, match) for known, match in matches if match), None)


def _items(text: str) -> list[Json]:
    if text.startswith("- "):
        return [line[2:] for line in text.splitlines() if line != "- ..."]
    text = re.sub(r"np\.\w+\(([^)]*)\)?", r"\1", text)
    found = read_choices(text.lstrip("[{("))
    values = [read_word(text)] if found is UNSTATED else found
    return [None if value == "nan" else value for value in values]
