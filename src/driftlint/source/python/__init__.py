"""Follows Python code without running it. What cannot be followed becomes `Unknown`."""
