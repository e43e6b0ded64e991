"""A preprocessor, an estimator, a label encoder and side files as the one model that is served."""

from driftlint.models.assembly.groups import assemble
from driftlint.models.assembly.parts import Part, parts_beside, parts_of, side_parts

__all__ = ["Part", "assemble", "parts_beside", "parts_of", "side_parts"]
