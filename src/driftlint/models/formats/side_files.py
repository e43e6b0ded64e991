"""The lists that are saved beside a model: its columns, their categories, and its classes."""

import re
from typing import Any

import msgspec

from driftlint.core.values import Json
from driftlint.models.parsing.columns import is_missing_value, scalars

MAX_SIDE_FILE_BYTES = 2**20

# A key is read by its words. One that has any word outside these says nothing that we know.
_COLUMNS = {"feature", "features", "column", "columns", "cols", "inputs", "predictors"}
_CLASSES = {"class", "classes", "label", "labels", "target", "id2label", "label2id"}
_CATEGORIES = {"categories", "category", "values", "levels", "options", "vocabularies", "choices"}
_NUMERIC = {"numeric", "numerical", "num", "continuous"}
_CATEGORICAL = {"categorical", "cat"}
_OTHER_KINDS = {"binary", "boolean", "bool", "ordinal", "nominal", "onehot", "text"}
_KINDS = _NUMERIC | _CATEGORICAL | _OTHER_KINDS
_NEUTRAL = {
    *("name", "names", "list", "order", "ordered", "model", "data", "input", "in", "x", "all"),
    *("expected", "required", "selected", "final", "train", "training", "trained", "allowed"),
    *("valid", "unique", "to", "id", "idx", "index", "indices", "map", "mapping", "mappings"),
}
_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")


class SideFacts(msgspec.Struct, frozen=True):
    """What a side file lists. A bare list of names may be columns or classes, and is both."""

    columns: tuple[str, ...] = ()
    is_ordered: bool = False  # `columns` is one list, and not several that were joined
    categories: dict[str, tuple[Json, ...]] = {}
    classes: tuple[Json, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.columns or self.categories or self.classes)


def side_facts(data: object) -> SideFacts:
    """Return the columns, categories and classes that a side file's parsed data lists."""
    if not isinstance(data, dict):
        names = _names(data)
        return SideFacts(names, bool(names), classes=names)
    if classes := _numbered(data):
        return SideFacts(classes=classes)
    return _facts_by_key(data, depth=1) or SideFacts(categories=_value_lists(data))


def words_of(name: object) -> set[str]:
    """Return the words of a key or of a file's stem, in lower case."""
    return {word.lower() for word in _WORD.findall(name)} if type(name) is str else set()


def names_column_list(name: object) -> bool:
    """Whether a key or a file's stem says that it holds all of a model's columns."""
    return _means(words_of(name), _COLUMNS) or words_of(name) == {"input", "names"}


def names_class_list(name: object) -> bool:
    """Whether a key or a file's stem says that it holds a model's classes."""
    words = words_of(name)
    return _means(words, _CLASSES) and words != {"target"}


def _means(words: set[str], topic: set[str], also: set[str] = _NEUTRAL) -> bool:
    return bool(words & topic) and words <= topic | also


def _facts_by_key(data: dict[Any, Any], depth: int) -> SideFacts:
    whole: list[tuple[str, ...]] = []
    parts: list[str] = []
    kinds: set[str] = set()
    categories: dict[str, tuple[Json, ...]] = {}
    classes: tuple[Json, ...] = ()
    for key, value in data.items():
        words = words_of(key)
        if _means(words, _CATEGORIES | _CATEGORICAL, _NEUTRAL | _COLUMNS) and isinstance(
            value, dict
        ):
            categories |= _value_lists(value)
        if names_column_list(key) and (names := _names(value) or _object_names(value)):
            whole.append(names)
        elif _means(words, _KINDS, _NEUTRAL | _COLUMNS) and isinstance(value, list | tuple | dict):
            parts += _names(list(value))
            kinds |= words
        elif names_class_list(key):
            classes = classes or _class_list(value)
    # Only both kinds together are all of the columns.
    is_split = bool(kinds & _NUMERIC and kinds & _CATEGORICAL)
    columns = whole[0] if len(set(whole)) == 1 else tuple(dict.fromkeys(parts)) if is_split else ()
    facts = SideFacts(columns, len(set(whole)) == 1, categories, classes)
    if facts or not depth:
        return facts
    inner = [
        f
        for value in data.values()
        if type(value) is dict and (f := _facts_by_key(value, depth - 1))
    ]
    return inner[0] if len(inner) == 1 else facts


def _names(value: object) -> tuple[str, ...]:
    names = scalars(value)
    are_names = all(type(name) is str and name for name in names)
    return names if are_names and len(set(names)) == len(names) else ()


def _object_names(value: object) -> tuple[str, ...]:
    """Return the names in a list of objects such as `{"name": "age", "type": "int"}`."""
    if not isinstance(value, list) or not all(type(item) is dict for item in value):
        return ()
    return _names([item.get("name") for item in value])


def _class_list(value: object) -> tuple[Json, ...]:
    return _numbered(value) if isinstance(value, dict) else scalars(value)


def _numbered(data: dict[Any, Any]) -> tuple[str, ...]:
    """Return the names of a map between names and 0, 1, 2 and so on, in either direction."""
    if len(data) < 2:
        return ()
    for pairs in (data.items(), ((number, name) for name, number in data.items())):
        by_number = {_number(n): name for n, name in pairs if type(name) is str}
        names = [by_number.get(number) for number in range(len(data))]
        if None not in names:
            return scalars(names)
    return ()


def _number(value: object) -> object:
    """Return a map's key or value as a number, or None. JSON has a map's keys as text."""
    if type(value) is str:
        return int(value) if re.fullmatch(r"[0-9]{1,9}", value) else None
    return value if type(value) in (int, float) else None


def _value_lists(data: dict[Any, Any]) -> dict[str, tuple[Json, ...]]:
    """Return `{column: values}` if that is all that the map holds, and some values are text."""
    found = {}
    for key, value in data.items():
        listed = value if isinstance(value, list | tuple) else _coded(value)
        values = scalars([item for item in listed if not is_missing_value(item)])
        if type(key) is not str or words_of(key) & _COLUMNS:
            return {}
        if not values or len(set(values)) < len(values):
            return {}
        found[key] = values
    has_text = any(type(values[0]) is str for values in found.values())
    return found if has_text else {}


def _coded(value: object) -> tuple[Json, ...]:
    """Return the categories of a map that gives each its code."""
    return _numbered(value) if isinstance(value, dict) else ()
