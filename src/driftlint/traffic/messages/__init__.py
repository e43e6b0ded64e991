"""Reads what an application logs around its requests, and gives it to the request it is about."""

__all__ = ["notes", "read"]
