"""Turns a record's keys and values into an exchange."""

__all__ = [
    "bodies",
    "direction",
    "fields",
    "filling",
    "grpc",
    "grpc_details",
    "json_text",
    "labels",
    "names",
    "parts",
    "quotes",
    "record",
    "reprs",
    "signs",
    "stats",
    "suggestions",
    "times",
    "tracebacks",
    "unread",
    "values",
]
