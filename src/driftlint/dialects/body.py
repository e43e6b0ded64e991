"""From a body to its complaints."""

from driftlint.core.complaint import Complaint
from driftlint.core.exchange import Body, Text
from driftlint.dialects import pydantic2
from driftlint.dialects.prose import read_prose
from driftlint.dialects.unions import keep_telling


def read_complaints(body: Body) -> tuple[Complaint, ...]:
    """The faults that an error body names."""
    if type(body) is Text:
        body = body.text
    if type(body) is str:
        return read_prose(body)
    if type(body) is list:
        entries = (pydantic2.read_entry(entry) for entry in body if type(entry) is dict)
        return keep_telling([complaint for found in entries for complaint in found or ()])
    if type(body) is dict:
        for key in ("detail", "message", "error"):
            if found := read_complaints(body.get(key)):
                return found
    return ()
