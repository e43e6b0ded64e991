"""Experiments that start from an accepted request, and change one thing in it."""
