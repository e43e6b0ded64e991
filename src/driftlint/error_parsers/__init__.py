"""Parses a server's error body into `ServerError`s: which field violated which constraint."""

from driftlint.error_parsers.body import read_server_errors
from driftlint.error_parsers.frameworks.exceptions import (
    is_from_a_model,
    is_status_phrase,
    template_of,
)
from driftlint.error_parsers.message import exception_of, is_about_capacity, message_of
from driftlint.error_parsers.tracebacks import is_of_a_library, own_frame

__all__ = [
    "exception_of",
    "is_about_capacity",
    "is_from_a_model",
    "is_of_a_library",
    "is_status_phrase",
    "literals",
    "message_of",
    "own_frame",
    "prose",
    "read_server_errors",
    "template_of",
]
