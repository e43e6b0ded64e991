"""Reads request logs of any supported layout as a stream of exchanges."""

from driftlint.traffic.read import read_traffic
from driftlint.traffic.records.bodies import decode_body
from driftlint.traffic.records.stats import ReadStats

__all__ = [
    "ReadStats",
    "aside",
    "by_id",
    "decode_body",
    "follow",
    "formats",
    "grouping",
    "io",
    "join",
    "keys",
    "layers",
    "overlap",
    "part_store",
    "read",
    "read_traffic",
    "records",
    "shares",
    "spans",
]
