"""The interface to the source code behind a contract that was lowered from an app."""

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

from driftlint.core.places import Clause, Location
from driftlint.core.serving import Serving

# Marks in the document. The first is on what could not be worked out, and so constrains nothing.
UNKNOWN = "x-driftlint-unknown"
INFERRED = "x-driftlint-inferred"  # no schema declares it; the handler's code implies it
MAY_BE_REQUIRED = "x-driftlint-may-be-required"  # a test for the field could not be followed


class EditableFile(Protocol):
    """A spec file or source file that a fix can edit.

    `text.encode(encoding)` gives its bytes back.
    """

    @property
    def name(self) -> str:
        """The file's name, as clauses and locations spell it."""

    @property
    def text(self) -> str:
        """The file's decoded contents."""

    @property
    def encoding(self) -> str:
        """The codec that turns `text` back into the file's bytes."""


class AppCode(Protocol):
    """The code that a document was made from."""

    @property
    def files(self) -> Mapping[str, EditableFile]:
        """The app's source files, by name."""

    @property
    def serving(self) -> Serving:
        """What the code does with models."""

    @property
    def gaps(self) -> Sequence[str]:
        """What could not be read or worked out, each with its place."""

    @property
    def hidden(self) -> Collection[str]:
        """The operations that it serves and leaves out of its document."""

    @property
    def unparsed(self) -> Mapping[str, str]:
        """The files that it imports and that do not parse, each with its error."""

    @property
    def declares_requests(self) -> bool:
        """Whether a schema in the code describes the request of at least one operation."""

    def locate(self, clause: Clause) -> Location:
        """Return the code that a clause of the document, or one of code offsets, stands for."""
