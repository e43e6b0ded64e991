"""Tells a spec from the other files that get given in its place, and the other way round."""

import re
from pathlib import Path

_SPEC = re.compile(
    rb"""(?m)(?:^|\A\s*\{\s*|^\s{1,4})["']?(?:openapi|swagger)["']?\s*:\s*["']?[23]\.\d"""
)
_OTHERS = (
    (
        rb"(?i)\A\s*<(?:!doctype html|html)",
        "an HTML page. FastAPI serves its spec at /openapi.json",
    ),
    (rb"\Aversion https://git-lfs", "a Git LFS pointer. Run `git lfs pull`"),
    (
        rb"\A[\x00-\x08\x1f]|\APK\x03|\APAR1",
        "a binary file. Give a model with --model, and a log with --traffic",
    ),
    (
        rb'\A\s*\{[^\n]*\}\s*\n\s*\{|\A[^\n]*"[A-Z]{3,7} /\S* HTTP/',
        "a log. Give it with --traffic, or to `driftlint triage`",
    ),
)


def what_else(content: bytes) -> str | None:
    """For a file that did not read as a spec: what it is instead, and what to do."""
    start = content[:65_536]
    return next((kind for sign, kind in _OTHERS if re.search(sign, start)), None)


def looks_like_spec(path: str) -> bool:
    if Path(path).suffix.lower() not in (".json", ".yaml", ".yml") or not Path(path).is_file():
        return False
    try:
        with Path(path).open("rb") as file:
            return bool(_SPEC.search(file.read(1024)))
    except OSError:
        return False
