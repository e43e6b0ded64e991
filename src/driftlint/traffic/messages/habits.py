"""Where a file's messages of each kind have stood, relative to their requests."""

import re
from collections import Counter
from dataclasses import dataclass, field

from driftlint.traffic.messages.held import AFTER, BEFORE
from driftlint.traffic.messages.notes import Note, Role

MAX_KINDS = 1000
_USUALLY = 0.8
_CLEARLY = 4  # times as many
_OF_ARRIVAL = re.compile("receiv|incoming", re.IGNORECASE)


@dataclass
class Habit:
    """What the messages of one kind have shown so far."""

    count: int = 0
    adjacent: Counter[int] = field(default_factory=Counter)  # to a request that fits, by side
    in_runs: int = 0  # right after another of its kind
    after_successes: int = 0
    # Since the last of its kind, a success, or else a failure, had none of them after it.
    skipped_successes: int = 0
    skipped_failures: int = 0
    beside_server_errors: int = 0
    given: int = 0
    given_server_errors: int = 0
    has_ids: bool = False
    are_records: bool = False  # with a method and a path, as a middleware writes for probes too
    before_any: int = 0  # request of their source
    are_arrivals: bool = False  # bodies that are printed as their requests come
    opening_route: str | None = None  # of the answer before the first, if that may have a body
    opens_with_one: bool = True  # the log has such a body before any answer that needs one
    comes_first: bool = False  # the server's first body is before all answers but probes

    def side(self, role: Role) -> int:
        """Return the side of a message on which its request stands, or 0 while that is unknown."""
        if self.comes_first:
            return AFTER
        if role == "request":  # it fits the requests on both sides, so only the misfits tell
            before, after = (self.count - self.adjacent[side] for side in (BEFORE, AFTER))
            if 2 * self.after_successes > self.count:  # then every success should have one
                if _CLEARLY * self.skipped_successes > self.skipped_failures:
                    return AFTER
                after += self.skipped_failures
            return BEFORE if _CLEARLY * (before + self.in_runs) < after else AFTER
        lead = self.adjacent[AFTER] - self.adjacent[BEFORE]
        return (lead > 0) - (lead < 0) if lead**2 >= self.adjacent.total() else 0

    def counts_as_open(self, note: Note) -> bool:
        """Whether such bodies are printed as their requests come.

        They may stand right after answers even so, if each client sends again at once. That they
        do follow theirs is shown by the answers that have none after them, or by their routes.
        """
        self.are_arrivals = (
            self.are_arrivals
            or self.side(note.role) == AFTER
            or self.before_any > 1
            or not (self.skipped_failures or self.skipped_successes or self.are_records)
            or any(map(_OF_ARRIVAL.match, note.kind))
        )
        return self.are_arrivals

    @property
    def is_adjacent(self) -> bool:
        """Whether such messages usually stand right beside a request that fits."""
        return max(self.adjacent.values(), default=0) >= _USUALLY * self.count
