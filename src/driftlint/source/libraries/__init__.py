"""Abstract versions of library functions. Importing a module registers them in `LIBRARY`."""

from driftlint.source.libraries import (  # noqa: F401
    builtins,
    enums,
    files,
    frame_methods,
    loading,
    numpy,
    pandas,
)

__all__ = ["artifacts", "builtins", "files", "predictions", "responses"]
