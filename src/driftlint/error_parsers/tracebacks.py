"""Reads a Python or Node stack trace: its exception, and the frame in the project's own code."""

import re
from functools import lru_cache

_REMEMBERED = 16  # traces, each of which is read several times, and may be long
_HEADER = "Traceback (most recent call last)"
_EXCEPTION_LINE = re.compile(r"^[ |]*(?=(?:\w+\.)*[A-Z]\w*(?:: |$))", re.MULTILINE)
_PYTHON_FRAME = re.compile(r'File "([^"\n]{1,300})", line (\d{1,6})')
_NODE_FRAME = re.compile(r"^\s+at (?:.{0,200}?\()?([^()\s]{1,300}):(\d{1,6}):\d+\)?$", re.MULTILINE)
_NODE_LINE = re.compile(r"^\s+at .*\n?", re.MULTILINE)
_OF_A_LIBRARY = re.compile(
    r"(?:site|dist)-packages|[/\\]lib[/\\]python|node_modules|__torch__|^node:|^<|\.p(?:yx|xi)$"
)
_ABSOLUTE = re.compile(r"/|[A-Za-z]:|file:")
_PLAIN_NAME = re.compile(r"(?:[a-z_][a-z\d_-]{0,30}/)?\w{1,40}\.(?:py|[cm]?[jt]s)$")


@lru_cache(maxsize=_REMEMBERED)
def without_frames(text: str) -> str:
    """Return a stack trace's last exception with its message, and any other text as it is."""
    if (start := text.rfind(_HEADER)) < 0:
        return _NODE_LINE.sub("", text) if "\n    at " in text else text
    frames = list(_PYTHON_FRAME.finditer(text, start))
    after = frames[-1].end() if frames else start + len(_HEADER)
    lines = (
        each for each in _EXCEPTION_LINE.finditer(text, after) if len(each[0]) < 4 or "|" in each[0]
    )
    return text[found.end() :] if (found := next(lines, None)) else ""


@lru_cache(maxsize=1024)
def is_of_a_library(file: str) -> bool:
    """Whether a frame's file belongs to the runtime or to an installed package."""
    return bool(_OF_A_LIBRARY.search(file))


@lru_cache(maxsize=_REMEMBERED)
def own_frame(text: str) -> str:
    """Return the innermost frame that lies in no library, such as `app/main.py:41`, or nothing.

    The folders above the file's own may hold a person's name, and are left out.
    """
    frames = _PYTHON_FRAME.findall(text)[::-1] or _NODE_FRAME.findall(text)
    # Where paths are absolute, a relative one is that of a compiled library's source.
    for path, line in sorted(frames, key=lambda frame: not _ABSOLUTE.match(frame[0])):
        if not is_of_a_library(path) and (name := _PLAIN_NAME.search(path)):
            is_in_a_home = re.search(r"(?:home|Users)/$", path[: name.start()])
            return f"{name[0].rpartition('/')[2] if is_in_a_home else name[0]}:{line}"
    return ""
