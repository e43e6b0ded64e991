"""The log layouts, one module for each family."""

__all__ = [
    "captures",
    "json_stream",
    "queues",
    "record_lists",
    "newest_first",
    "recordings",
    "tables",
    "text_lines",
    "wrappers",
]
