"""The values that the configuration says a field has."""

from pathlib import Path

from driftlint.config import DeclaredValues, suggestion
from driftlint.core.declaration import ValueSet
from driftlint.core.errors import UnusableInput
from driftlint.core.places import Steps
from driftlint.core.values import Json
from driftlint.documents import parse_document
from driftlint.models.class_names import class_names
from driftlint.models.files import read_text


def read_declared_values(declared: DeclaredValues) -> ValueSet:
    path = Path(declared.file)
    text = read_text(path)
    if declared.pointer is None and path.suffix.lower() not in (".json", ".yaml", ".yml"):
        found = ValueSet(lines_of(text), at=str(path))
    else:
        document = parse_document(str(path), text.encode())
        steps, value = _follow(document.data, declared.pointer or "", path)
        found = _value_set(value, str(document.locate(steps)))
    if not found.values:
        raise UnusableInput(f"{found.at}: lists no values for `{declared.field}`. Check the file.")
    return found


def lines_of(text: str) -> tuple[str, ...]:
    return tuple(filter(None, (line.strip() for line in text.split("\n"))))


def _follow(value: Json, pointer: str, path: Path) -> tuple[Steps, Json]:
    steps: Steps = ()
    written = pointer.removeprefix("#").removeprefix("/")
    for token in written.split("/") if written else ():
        key = token.replace("~1", "/").replace("~0", "~")
        keys = range(len(value)) if type(value) is list else value if type(value) is dict else ()
        known = {str(step): step for step in keys}
        if key not in known:
            hint = suggestion(key, known) if type(value) is dict else "Check the pointer."
            raise UnusableInput(f"{path}: has nothing at `{pointer}`. {hint}")
        steps, value = (*steps, known[key]), value[known[key]]
    return steps, value


def _value_set(value: Json, at: str) -> ValueSet:
    """A list's items, a map's keys, the names in a map from numbers, or one value."""
    if type(value) is dict:
        return class_names(value, at) or ValueSet(tuple(value), at=at)
    values = value if type(value) is list else [] if value is None else [value]
    if any(type(item) in (list, dict) for item in values):
        raise UnusableInput(f"{at}: holds objects or lists. Point at a list of plain values.")
    return ValueSet(tuple(values), at=at)
