"""What was left out while reading."""

from collections import Counter
from dataclasses import dataclass, field

NOT_A_REQUEST = "not a request"
TORN = "torn line"


@dataclass
class Account:
    skipped: Counter[str] = field(default_factory=Counter)  # lines that gave no record, by reason
    cautions: list[str] = field(default_factory=list)  # phrases for "Not checked"
