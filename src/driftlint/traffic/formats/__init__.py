"""The log layouts, one module for each family."""

__all__ = [
    "captures",
    "json_stream",
    "newest_first",
    "queues",
    "record_lists",
    "recordings",
    "tables",
    "text_lines",
    "wrappers",
]
