"""A server's error body as `Complaint`s: which field broke which constraint."""

from driftlint.dialects.body import read_complaints

__all__ = ["read_complaints"]
