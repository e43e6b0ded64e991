"""Reads and writes the baseline file: JSON with one sorted line for each entry."""

import json
import os
from collections.abc import Iterable

import msgspec

from driftlint.baseline.entry import Entry, Identity
from driftlint.core.decoding import decode, loads
from driftlint.core.errors import UnusableInput
from driftlint.core.values import value_key
from driftlint.documents import Document, parse_document, read_bytes

KEY = "driftlint_baseline"
VERSION = 2


class Baseline(msgspec.Struct, frozen=True):
    """The entries of one file."""

    lines: tuple[tuple[Entry, ...], ...] = ()  # a line of version 1 can stand for several
    document: Document | None = None

    @property
    def entries(self) -> list[Entry]:
        """The entries of all its lines."""
        return [entry for line in self.lines for entry in line]


def read_baseline(path: str) -> Baseline:
    """Read a baseline of this version or an earlier one, or raise UnusableInput."""
    if not os.path.exists(path):  # noqa: PTH110 (never raises)
        raise UnusableInput(f"{path}: no such baseline. Create it with --write-baseline.")
    remedy = "Restore it, or delete it and run with --write-baseline."
    content = read_bytes(path)
    try:
        data = loads(decode(content))
    except UnicodeDecodeError:
        raise UnusableInput(f"{path}: not UTF-8 text. {remedy}") from None
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", 1)
        raise UnusableInput(f"{path}:{line}: not a baseline, as it is not JSON. {remedy}") from None
    if type(data) is not dict or type(data.get(KEY)) is not int:
        raise UnusableInput(
            f"{path}: not a baseline, as `{KEY}` gives no version number. Check the path."
        )
    if data[KEY] > VERSION:
        raise UnusableInput(
            f"{path}: a baseline of version {data[KEY]}, and this release reads up to version "
            f"{VERSION}. Upgrade driftlint."
        )
    try:
        entries = msgspec.convert(data.get("accepted"), tuple[Entry, ...])
    except msgspec.ValidationError as error:
        problem = str(error).replace("$", "accepted")
        raise UnusableInput(f"{path}: a damaged baseline: {problem}. {remedy}") from None
    if data[KEY] == VERSION:
        return Baseline(tuple((entry,) for entry in entries), parse_document(path, content))
    from driftlint.baseline.version_1 import migrated

    return Baseline(tuple(map(migrated, entries)), parse_document(path, content))


def baseline_text(entries: Iterable[Entry]) -> str:
    """Return a baseline file's content, with the entries in a stable order, one on each line."""

    def order(entry: Entry) -> Identity:
        value = "" if entry.value is msgspec.UNSET else value_key(entry.value)
        return (entry.spec or "", *entry.address[:-1], entry.about or "", value, *entry.identity)

    lines = ",".join(f"\n    {_line(entry)}" for entry in sorted(entries, key=order))
    accepted = f"[{lines}\n  ]" if lines else "[]"
    return f'{{\n  "{KEY}": {VERSION},\n  "accepted": {accepted}\n}}\n'


def _line(entry: Entry) -> str:
    fields = msgspec.to_builtins(entry)
    text = json.dumps(fields, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(fields)
