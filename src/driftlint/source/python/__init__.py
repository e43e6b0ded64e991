"""The abstract interpreter for Python itself. What it cannot follow becomes `Unknown`."""

__all__ = [
    "conditions",
    "containers",
    "expressions",
    "interpreter",
    "library",
    "objects",
    "operators",
    "state",
    "values",
]
