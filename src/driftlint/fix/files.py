"""Puts new content in place of a file's, whole or not at all; or shows it as a patch."""

import codecs
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from difflib import unified_diff
from pathlib import Path
from typing import NamedTuple

from driftlint.core.errors import UnusableInput
from driftlint.spec.lowered import Text


class Revision(NamedTuple):
    old: Text
    new: Text


def write_revisions(revisions: Sequence[Revision]) -> None:
    contents = {}
    for old, new in revisions:
        try:
            content = Path(old.name).read_bytes() if Path(old.name).is_file() else b""
        except OSError as error:
            raise UnusableInput(f"{old.name}: {error.strerror}. Nothing was written.") from None
        if content.decode(old.encoding, "replace") != old.text:
            raise UnusableInput(
                f"{old.name}: changed while it was checked, so nothing was written. Run again."
            )
        # The codec that reads UTF-16 in either byte order writes only one.
        is_big_endian = content.startswith(codecs.BOM_UTF16_BE)
        text, encoding = ("\ufeff", "utf-16-be") if is_big_endian else ("", old.encoding)
        contents[old.name] = (text + new.text).encode(encoding)
    replace_files(contents)


def replace_files(contents: Mapping[str, bytes]) -> None:
    """All are staged before the first is replaced. A link stays a link, and a mode stays."""
    staged: dict[Path, Path] = {}
    try:
        for name, content in contents.items():
            target = Path(name).resolve()
            if target in staged:
                raise UnusableInput(f"{name}: the spec has this file under two names. Use one.")
            staged[target] = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
            _stage(staged[target], target, content)
        for target, copy in staged.items():
            name = os.path.relpath(target)
            copy.replace(target)
    except OSError as error:
        raise UnusableInput(
            f"{name}: {error.strerror}, so it was not written. Make it and its folder writable."
        ) from None
    finally:
        for copy in staged.values():
            with suppress(OSError):
                copy.unlink()


def _stage(copy: Path, target: Path, content: bytes) -> None:
    status = target.stat() if target.exists() else None
    if status and not (status.st_mode & 0o222 and os.access(target, os.W_OK)):
        raise PermissionError(0, "Read-only file")
    with copy.open("xb") as file:
        if status:
            with suppress(PermissionError, AttributeError):  # only root may; Windows has none
                os.chown(copy, status.st_uid, status.st_gid)
            shutil.copymode(target, copy)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def as_patch(revisions: Sequence[Revision]) -> str:
    """For `git apply` or `patch -p1`, in the working directory."""
    lines: list[str] = []
    for old, new in revisions:
        name = Path(os.path.relpath(Path(old.name).resolve())).as_posix()
        lines += unified_diff(_lines(old), _lines(new), _header(f"a/{name}"), _header(f"b/{name}"))
    ending = "\n\\ No newline at end of file\n"
    return "".join(line if line.endswith("\n") else line + ending for line in lines)


def _header(name: str) -> str:
    """A file's name as git writes it in a patch."""
    if name.isprintable():
        return name + "\t" * (" " in name)  # which tells `patch` where the name ends
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(name)) + '"'


def _lines(document: Text) -> list[str]:
    mark = "\ufeff" if document.encoding == "utf-8-sig" else ""
    return re.findall(r"[^\n]*\n|[^\n]+", mark + document.text)
