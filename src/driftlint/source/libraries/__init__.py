"""What the functions of other packages do. Importing a module enters them in the library."""

from driftlint.source.libraries import builtins, files, frames, loading  # noqa: F401
