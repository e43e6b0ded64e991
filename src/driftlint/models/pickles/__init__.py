"""Pickles read as data. Nothing that a file names is imported or called."""

from driftlint.models.pickles.containers import read_pickle
from driftlint.models.pickles.records import Record
from driftlint.models.pickles.stages import stage_of

__all__ = ["Record", "read_pickle", "stage_of"]
