"""YAML and JSON files as plain values, with the place of each value in the text."""

from driftlint.documents.document import Document, parse_document, read_bytes, read_document
from driftlint.documents.span import Span

__all__ = ["Document", "Span", "parse_document", "read_bytes", "read_document"]
