"""The files that the user's paths, folders and globs name."""

import glob
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from driftlint.core.errors import UnusableInput

STDIN = "-"


def log_files(paths: Sequence[str]) -> list[str]:
    """In the order given, each file once, and sorted within a folder or a glob."""
    files: dict[str, str] = {}
    for path in paths:
        found = [STDIN] if path == STDIN else [f for m in _matches(path) for f in _files(m)]
        if not found:
            raise UnusableInput(f"{path}: the folder holds no file. Check the path.")
        for file in found:
            files.setdefault(os.path.realpath(file), file)
    return list(files.values())


def total_bytes(files: Sequence[str]) -> int | None:
    """None if one of them is a pipe."""
    if all(file != STDIN and Path(file).is_file() for file in files):
        return sum(Path(file).stat().st_size for file in files)
    return None


def _matches(path: str) -> list[str]:
    if os.path.lexists(path):
        return [path]
    if matches := sorted(glob.glob(path, recursive=True)):  # noqa: PTH207 (it may be absolute)
        return matches
    cause = "no such file or folder" if glob.escape(path) == path else "the pattern matches no file"
    raise UnusableInput(f"{path}: {cause}. Check the path.")


def _files(path: str) -> Iterator[str]:
    if not os.path.isdir(path):  # noqa: PTH112 (never raises, unlike Path.is_dir)
        yield path
        return
    for file in sorted(Path(path).rglob("*")):
        is_hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
        if file.is_file() and not is_hidden and file.name != "_SUCCESS":
            yield str(file)
