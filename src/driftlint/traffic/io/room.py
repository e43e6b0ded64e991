"""Explains the failure of a temporary file, which nearly always means a full disk."""

from collections.abc import Iterator
from contextlib import contextmanager

from driftlint.core.errors import UnusableInput


@contextmanager
def needing_room(task: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn some errors into a message that says what could not be done, and what to do."""
    try:
        yield
    except errors as error:
        cause = getattr(error, "strerror", None) or error
        remedy = "Set TMPDIR to a folder with room for a copy of the logs"
        raise UnusableInput(f"Cannot {task}: {cause}. {remedy}.") from None
