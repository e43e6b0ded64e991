"""Finds logs and reads their bytes and lines, wherever they are kept."""

__all__ = [
    "archives",
    "blocks",
    "growing",
    "kafka",
    "lines",
    "paths",
    "rereading",
    "room",
    "stopping",
    "stores",
]
