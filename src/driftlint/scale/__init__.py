"""Logs to a tally, in one process, in several or on a cluster, always with the same result."""

from driftlint.scale.run import Progress, tally_logs

__all__ = ["Progress", "tally_logs"]
