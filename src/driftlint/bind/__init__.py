"""Find the fields that carry a model's facts, and compare the two."""

from driftlint.bind.comparison import Comparison, hold_against
from driftlint.bind.outcome import Link

__all__ = ["Comparison", "Link", "hold_against"]
