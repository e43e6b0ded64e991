"""A Python project as contracts. Its code is read and followed, and never imported or run."""
