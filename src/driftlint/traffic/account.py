"""What was left out while reading."""

from collections import Counter
from dataclasses import dataclass, field

from driftlint.core.errors import UnusableInput

NOT_A_REQUEST = "not a request"
TORN = "torn line"
TOO_LONG = "line over the limit"
TOO_DEEP = "nested too deeply"
LOGGED_TWICE = "logged twice"
ORPHAN = "request not in the log"


@dataclass
class Account:
    skipped: Counter[str] = field(default_factory=Counter)  # lines that gave no record, by reason
    cautions: list[str] = field(default_factory=list)  # phrases for "Not checked"

    def caution(self, phrase: str) -> None:
        if phrase not in self.cautions:
            self.cautions.append(phrase)


class Unreadable(UnusableInput):
    """A file that gives no record. It stops the run only if no other file gives one."""
