"""Changes to an enum as the smallest edits of the Python code that states it."""

import ast
import keyword
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

from driftlint.core.values import Json, distinct, value_key
from driftlint.fix.change import Change, ManualError
from driftlint.fix.layout import Edit
from driftlint.source.apps import LoweredApp
from driftlint.source.project import SourceFile
from driftlint.source.python.values import Place
from driftlint.source.schemas.located import Located


def with_twins(app: LoweredApp, change: Change) -> Iterator[Change]:
    """Yields a change for every schema that is made from the same code as this one."""
    schema = app.at(change.holder.steps)
    twins = app.twins(schema)
    fields = {
        each.declaration.node: each.declaration for each in twins.values() if each.declaration
    }
    if len(fields) > 1:
        other = next(place for place in fields.values() if place != schema.declaration)
        raise ManualError(f"the same list also types the field at {other}")
    return (change._replace(holder=change.holder._replace(steps=steps)) for steps in twins)


def python_edits(app: LoweredApp, changes: Sequence[Change]) -> dict[SourceFile, list[Edit]]:
    """The edits of each file. Raises ManualError if the code does not write the values out."""
    listings: dict[Place, tuple[Located, list[Change]]] = {}
    edits: dict[SourceFile, dict[Edit, None]] = defaultdict(dict)
    for change in changes:
        schema = app.at(change.holder.steps)
        if change.action == "set":
            file, found = _as_literal(app, schema, change.value)
            edits[file] |= dict.fromkeys(found)
        elif listing := getattr(schema, "listing", None):
            listings.setdefault(listing, (schema, []))[1].append(change)
        else:
            raise ManualError("the code computes these values")
    for place, (schema, own) in listings.items():
        added = distinct(each.value for each in own if each.action == "add")
        dropped = {value_key(each.value) for each in own if each.action == "drop"}
        gone = [n for n, value in enumerate(schema["enum"]) if value_key(value) in dropped]
        edit = _enum_edits if isinstance(place.node, ast.ClassDef) else _list_edits
        edits[place.file] |= dict.fromkeys(edit(app, place, schema["enum"], added, gone))
    return {file: list(found) for file, found in edits.items()}


def _list_edits(
    app: LoweredApp, place: Place, old: list[Json], added: Sequence[Json], gone: list[int]
) -> Iterator[Edit]:
    file, node = (
        place.file,
        place.node.slice if isinstance(place.node, ast.Subscript) else place.node,
    )
    elements = getattr(node, "elts", [node])
    if len(elements) != len(old):
        raise ManualError("a value is written twice")
    text, spans = file.text, [file.span(each) for each in elements]
    new = [_like(file, elements[-1], value) for value in added]
    if all(_has_own_lines(text, *span) for span in spans):
        yield from (
            Edit(_line_start(text, spans[n][0]), _next_line(text, spans[n][1])) for n in gone
        )
        start, end = spans[-1]
        has_comma = text[end:].lstrip(" \t").startswith(",")
        if new and not has_comma and len(spans) - 1 not in gone:
            yield Edit(end, end, ",")
        margin, after = text[_line_start(text, start) : start], _next_line(text, end)
        lines = [
            f"{margin}{each}{',' if has_comma or n + 1 < len(new) else ''}"
            for n, each in enumerate(new)
        ]
        yield from (
            [Edit(after, after, "".join(line + _newline(text) for line in lines))] if new else ()
        )
        return
    last_kept = max(set(range(len(spans))) - set(gone), default=None)
    if last_kept is None:
        raise ManualError("no value would be left")
    removed = [(spans[n][0], spans[n + 1][0]) for n in gone if n < last_kept]
    if any(
        "#" in text[spans[n][1] : spans[n + 1][0]]
        for n in range(len(spans) - 1)
        if n in gone or n >= last_kept
    ):
        raise ManualError("a comment stands among the values")
    yield from (Edit(*span) for span in removed)
    is_lone = isinstance(place.node, ast.Tuple) and len(spans) - len(gone) + len(new) == 1
    tail = "".join(f", {each}" for each in new) + "," * (
        is_lone and not text[spans[-1][1] :].lstrip().startswith(",")
    )
    yield Edit(spans[last_kept][1], spans[-1][1], tail)


def _enum_edits(
    app: LoweredApp, place: Place, old: list[Json], added: Sequence[Json], gone: list[int]
) -> Iterator[Edit]:
    file, text = place.file, place.file.text
    members = {
        each.targets[0].id: each
        for each in place.node.body
        if isinstance(each, ast.Assign)
        and isinstance(each.targets[0], ast.Name)
        and each.targets[0].id[0] != "_"
    }
    spans = [file.span(each) for each in members.values()]
    if len(members) != len(old) or not all(_has_own_lines(text, *span) for span in spans):
        raise ManualError("the enum does not have one line for each value")
    names = list(members)
    for position in gone:
        used = re.compile(rf"\b(?:{place.node.name}|cls|self)\.{names[position]}\b")
        if any(used.search(each.text) for each in app.files.values()):
            raise ManualError(f"the code uses `{place.node.name}.{names[position]}`")
        yield Edit(_line_start(text, spans[position][0]), _next_line(text, spans[position][1]))
    (start, end), last = spans[-1], members[names[-1]].value
    taken = {getattr(each, "name", "") for each in place.node.body}
    lines = []
    for value in added:
        names.append(name := _member_name(value, names, taken))
        lines.append(
            f"{_newline(text)}{text[_line_start(text, start) : start]}{name} = {_like(file, last, value)}"
        )
    if lines and len(spans) - 1 in gone:
        yield Edit(
            *[_next_line(text, end)] * 2,
            "".join(line.lstrip("\r\n") + _newline(text) for line in lines),
        )
    elif lines:
        yield Edit(*[len(text[: _next_line(text, end)].rstrip("\r\n"))] * 2, "".join(lines))


def _member_name(value: Json, names: Sequence[str], taken: set[str]) -> str:
    """A name for a value, in the case that the other members have."""
    words = re.findall(
        r"[^\W_]+",
        unicodedata.normalize(
            "NFKC", str(value).replace("-", " minus " if type(value) is not str else " ")
        ),
    )
    name = "_".join(words)
    if (
        not name.isidentifier()
        or keyword.iskeyword(name.lower())
        or name.lower() in ("name", "value", "mro")
    ):
        name = "_".join(("value", *words))
    name = (
        name.upper()
        if all(map(str.isupper, names))
        else name.lower()
        if all(map(str.islower, names))
        else name
    )
    while name in (*names, *taken):
        name += "_"
    return name


def _as_literal(app: LoweredApp, schema: Json, values: list[Json]) -> tuple[SourceFile, list[Edit]]:
    place = getattr(schema, "declaration", None)
    annotation = getattr(place.node, "annotation", None) if place else None
    texts = (
        [each for each in ast.walk(annotation) if isinstance(each, ast.Name) and each.id == "str"]
        if annotation
        else []
    )
    if place is None or len(texts) != 1 or app.framework == "Cog":
        raise ManualError("no `str` annotation of its own declares the field")
    if schema.keys() & {"minLength", "maxLength"}:
        raise ManualError("its limits on length would have to go")
    file = place.file
    quote = "'" if file.text.count("'") > file.text.count('"') else '"'
    name, imports = _literal_import(file, place.node.lineno)
    literal = f"{name}[{', '.join(_spelled(value, quote) for value in values)}]"
    return file, [*imports, Edit(*file.span(texts[0]), literal)]


def _literal_import(file: SourceFile, line: int) -> tuple[str, list[Edit]]:
    """How the file can spell `Literal`, and the edit that imports it if none does."""
    imports = [
        each
        for each in file.tree.body
        if isinstance(each, ast.Import | ast.ImportFrom) and each.lineno < line
    ]
    typing = [
        e
        for e in imports
        if isinstance(e, ast.ImportFrom) and e.module in ("typing", "typing_extensions")
    ]
    for alias in (alias for each in typing for alias in each.names):
        if alias.name in ("Literal", "*"):
            return alias.asname or "Literal", []
    if any(
        isinstance(each, ast.Import)
        and [(a.name, a.asname) for a in each.names] == [("typing", None)]
        for each in imports
    ):
        return "typing.Literal", []
    if typing and typing[0].lineno == typing[0].end_lineno:
        later = next((alias for alias in typing[0].names if alias.name > "Literal"), None)
        start, end = file.span(later or typing[0].names[-1])
        return "Literal", [
            Edit(start, start, "Literal, ") if later else Edit(end, end, ", Literal")
        ]
    others = [each for each in imports if getattr(each, "module", "") != "__future__"]
    if not others:
        raise ManualError("`Literal` is not imported")
    start = _line_start(file.text, file.span(others[0])[0])
    return "Literal", [Edit(start, start, f"from typing import Literal{_newline(file.text)}")]


def _like(file: SourceFile, neighbour: ast.expr, value: Json) -> str:
    """A value as its neighbour is written: in the same quotes, and with a label if that has one."""
    start, end = file.span(neighbour)
    written = file.text[start:end]
    quote = next((char for char in written if char in "'\""), '"')
    if not isinstance(neighbour, ast.Tuple | ast.List):
        return _spelled(value, quote)
    pair = f"{_spelled(value, quote)}, {_spelled(str(value), quote)}"
    return f"{written[0]}{pair}{written[-1]}" if written[0] in "([" else pair


def _spelled(value: Json, quote: str) -> str:
    if not isinstance(value, str):
        return repr(value)
    escaped = (
        f"\\{char}" if char in (quote, "\\") else char if char.isprintable() else ascii(char)[1:-1]
        for char in value
    )
    return f"{quote}{''.join(escaped)}{quote}"


def _has_own_lines(text: str, start: int, end: int) -> bool:
    rest = text[end : _next_line(text, end)]
    return not text[_line_start(text, start) : start].strip() and bool(
        re.fullmatch(r"\s*,?\s*(#.*)?\s*", rest)
    )


def _line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def _next_line(text: str, offset: int) -> int:
    return text.find("\n", offset) + 1 or len(text)


def _newline(text: str) -> str:
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
