"""What the order of a file's messages and requests has shown so far."""

from collections import Counter
from dataclasses import dataclass, field

from driftlint.core.exchange import LogLabels
from driftlint.traffic.messages.held import AFTER, BEFORE, HeldMessage, HeldRequest
from driftlint.traffic.messages.notes import Role

MAX_KINDS = 1000
_USUALLY = 0.8


@dataclass
class Habit:
    """What the messages of one kind have shown so far."""

    count: int = 0
    adjacent: Counter[int] = field(default_factory=Counter)  # to a request that fits, by side
    beside_server_errors: int = 0
    given: int = 0
    given_server_errors: int = 0
    has_ids: bool = False

    def side(self, role: Role) -> int:
        """Return the side of a message on which its request stands, or 0 while that is unknown."""
        lead = self.adjacent[AFTER] - self.adjacent[BEFORE]
        # A body fits the requests on both sides, so only the ends of a run of them differ.
        is_clear = role == "request" or lead**2 >= self.adjacent.total()
        return (lead > 0) - (lead < 0) if is_clear else 0

    @property
    def is_adjacent(self) -> bool:
        """Whether such messages usually stand right beside a request that fits."""
        return max(self.adjacent.values(), default=0) >= _USUALLY * self.count


class OpenBodies:
    """Counts, by source, the logged bodies whose requests have not ended.

    While there is one, the next access line may be its own, however orderly the lines look.
    """

    def __init__(self) -> None:
        self._counts = Counter[LogLabels]()
        self._paths: set[str] = set()  # whose bodies are logged
        # The rejections that surely logged a body, less those that surely did not. A handler that
        # logs bodies never sees the requests that its framework rejects.
        self._lead = 0

    @property
    def is_idle(self) -> bool:
        """Whether a request that was given no message would change nothing."""
        return not self._paths

    def follow(self, item: HeldRequest | HeldMessage) -> None:
        """Take the next item, and mark a request's body as doubtful if another is open."""
        if len(self._counts) + len(self._paths) > MAX_KINDS:
            self._counts, self._paths = +self._counts, set()
        if isinstance(item, HeldMessage):
            if item.note and item.note.role == "request" and not item.note.tag:
                self._counts[item.labels] += item.has_owner and not item.is_given
        elif arrival := item.given.get("request"):
            self._follow_answered(item, arrival)
        elif self._paths and item.path in self._paths:
            is_rejected = 400 <= (item.facts.get("status") or 0) < 500
            if self._counts[item.labels]:
                self._counts[item.labels] -= self._lead > 0 or not is_rejected
            else:
                self._lead -= is_rejected

    def _follow_answered(self, request: HeldRequest, arrival: HeldMessage) -> None:
        if arrival.note and arrival.note.tag and arrival.note.tag == request.tag:
            return
        self._paths.add(request.path)
        arrival.is_doubtful |= self._counts[arrival.labels] > 0
        if 400 <= request.facts["status"] < 500:
            notes = (each.note for role, each in request.given.items() if role != "response")
            bodies = [e.fields["request_body"] for e in notes if e and "request_body" in e.fields]
            arrival.is_doubtful |= bodies[:1] != bodies[-1:]
            self._lead += not arrival.is_doubtful
            self._counts[arrival.labels] += arrival.is_doubtful and self._lead <= 0
