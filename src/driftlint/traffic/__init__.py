"""Any log as a stream of exchanges."""

from driftlint.traffic.account import Account
from driftlint.traffic.bodies import decode_body
from driftlint.traffic.reading import read_traffic

__all__ = ["Account", "decode_body", "read_traffic"]
