"""Makes a failed request of a traceback that no access line stands for.

Many servers write no access lines by default, and some write none for a request that raises.
"""

import re

from driftlint.traffic.formats.captures import without_none
from driftlint.traffic.formats.text_lines import time_in
from driftlint.traffic.messages.assembly import LogMessage
from driftlint.traffic.messages.notes import Note, Strength
from driftlint.traffic.records.record import LogRecord
from driftlint.traffic.records.tracebacks import is_of_a_library

_FRAME = re.compile(r'\n  File "(.*)", line \d+, in (\S+)')
# The client has gone, or the server is stopping.
_NO_FAILURE = re.compile(
    r"\n[\w.]*(?:Disconnect\w*|BrokenPipeError|CancelledError|KeyboardInterrupt)\b"
)


def is_uncaught(note: Note, *, has_access_lines: bool) -> bool:
    """Whether a message is the traceback of an exception that a handler left to its server.

    Beside access lines, it must also name a route or pass through a known server.
    """
    error = note.fields.get("error")
    frames = _FRAME.findall(error) if note.is_traceback and type(error) is str else []
    if not frames or _NO_FAILURE.search(str(error)) or not is_of_a_library(frames[0][0]):
        return False
    if any(function == "<module>" for _, function in frames):  # the program did not start
        return False
    reaches_own_code = not all(is_of_a_library(file) for file, _ in frames)
    return note.strength is Strength.SURE or (reaches_own_code and not has_access_lines)


def crashed_request(message: LogMessage, note: Note, route: tuple[str, str] | None) -> LogRecord:
    """Return the record of a traceback's request. `route` is that of all others, if they agree."""
    method, path = (note.method, note.path) if note.path or not route else route
    request = without_none(method=method or (path and "POST"), path=path, status=500)
    return time_in(message.text) | request | note.fields | {"has_only_traceback": True}
