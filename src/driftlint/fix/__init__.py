"""Findings as edits of the spec's text: planned cheaply, and verified before they are written."""
