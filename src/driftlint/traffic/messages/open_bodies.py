"""Tells whether a body that was printed without an id is surely that of the answer after it.

It is if no other body was open, however orderly the lines look. So each body is counted as open
until an answer comes. That count is too low after an answer that printed none, as a framework's
rejection, and if the log began while requests were open. Bodies are then in doubt for as long as
an open one tends to last in this log, and up to any answer that finds none left.

Several clients that each send again at once can give the very lines of one client, and so can
bodies that follow their answers. So lines that never overlap count only from the server's start,
or if probes or times show it idle more than busy.
"""

from collections import Counter, deque
from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import NamedTuple

from driftlint.core.exchange import LogLabels
from driftlint.traffic.messages.habits import MAX_KINDS
from driftlint.traffic.messages.held import HeldMessage, HeldRequest
from driftlint.traffic.messages.notes import Note
from driftlint.traffic.records.record import LogRecord, is_same_source, time_of

_RECENT = 512  # bodies, by which the traffic is judged
_FEW = 4  # bodies
_NEARLY_ALWAYS = 8  # to one
_TOLERATED = 0.015  # the chance that a body is open and not counted


class _Kind(NamedTuple):
    """Answers that are likely to be alike in whether they print a body."""

    route: str
    failure: int  # the status, or 0


@dataclass(eq=False, slots=True)
class _Answer:
    """An answer that was counted as closing a body."""

    request: HeldRequest
    kind: _Kind
    body: LogRecord | None  # unless the open bodies differed
    seems_last: bool  # to have left no body open
    is_exposed: bool = False  # as having taken a later one's body


@dataclass(slots=True)
class _Odds:
    """How often something was so and how often not, with more weight for the recent times."""

    yes: float = 0
    no: float = 0

    def add(self, *, is_so: bool) -> None:
        kept = 1 - 1 / _RECENT
        self.yes, self.no = self.yes * kept + is_so, self.no * kept + (not is_so)

    @property
    def share(self) -> float:
        return self.yes and self.yes / (self.yes + self.no)


class _Traffic:
    """What a file has shown of its requests. Replicas are taken to be alike."""

    def __init__(self) -> None:
        self.with_body, self.without_body = Counter[_Kind](), Counter[_Kind]()
        self.overlap = _Odds()  # that a body comes while another is open
        # That the next body comes before the one that an answer left open is closed. It nearly
        # always does if clients send again at once, whose lines can then look like one client's.
        self.outlasting = _Odds()
        self.distrusted = 0  # bodies to come, after a long orderly run proved to overlap

    def kind_of(self, route: str, status: int) -> _Kind:
        success = _Kind(route, 0)
        if success not in self.with_body and len(self.with_body) >= MAX_KINDS:
            success = _Kind("", 0)
        self.with_body.setdefault(success, 0)
        return success if status < 400 else _Kind(success.route, status)

    def prints(self, kind: _Kind) -> bool:
        """Whether such answers are known to have a body, which takes more for a rejection."""
        lacking = self.without_body[kind]
        is_rejection = 400 <= kind.failure < 500
        return self.with_body[kind] > (_NEARLY_ALWAYS * (lacking + 1) if is_rejection else lacking)


class _Source:
    """The count of one source's open bodies."""

    def __init__(self, traffic: _Traffic, *, has_start: bool) -> None:
        self._traffic = traffic
        self._is_count_known = has_start
        self.open = self._since_idle = 0
        self._body: LogRecord | None = None
        self._has_left_one = False  # the latest line was an answer that left one body open
        self._early: _Kind | None = None  # of the latest answer, if its body may yet come
        self._idle_probes = 0  # less those that came while a body was open
        self._idle_seconds = 0.0  # less those in which one was
        self._opened: float | None = None  # the time of the latest body
        self._closed: float | None = None  # of the latest answer to one, at the latest
        self._kinds_by_tag: dict[str, tuple[str, ...]] = {}  # of each one's first message
        self._statuses: set[Container[int]] = set()
        self._methods: set[str | None] = set()
        self._held: deque[_Answer] = deque()
        self._risk: float | None = None  # that more were open than counted, at the last release

    @property
    def shows_count(self) -> bool:
        """Whether its lines show that no more bodies are open than seem to be, or that some are."""
        is_mostly_idle = self._idle_probes > 0 or self._idle_seconds > 0
        return is_mostly_idle or self._traffic.overlap.share > 1 / _RECENT

    def arrive(self, placed: HeldMessage, note: Note) -> bool:
        """Count a body as open, and return whether it is of a request that is not yet counted."""
        if note.tag:
            if self._kinds_by_tag.setdefault(note.tag, note.kind) != note.kind:
                return False
            if len(self._kinds_by_tag) > _RECENT:
                del self._kinds_by_tag[next(iter(self._kinds_by_tag))]
        self._statuses.add(note.statuses)
        self._methods.add(note.method)
        if self._early and self.open:  # the answer only overtook its body, in another stream
            self._early = self._body = None
            return True
        self._traffic.overlap.add(is_so=self.open > 0)
        if self._has_left_one:
            self._traffic.outlasting.add(is_so=True)
        self._has_left_one = False
        self._time_the_pause(time_of(placed.times) if self._idle_probes <= 0 else None)
        if not self.open:
            self._body, self._since_idle = _content(note), 0
        elif _content(note) != self._body:
            self._body = None
        if note.prints > 1:
            self._body = None
        self._since_idle += note.prints
        self.open += note.prints
        return True

    def _time_the_pause(self, now: float | None) -> None:
        opened, closed = self._opened, self._closed
        if now and opened and closed and opened <= closed:  # some access lines have the start
            self._idle_seconds += (now - closed) - (closed - opened)
        self._opened, self._closed = now, None

    def answer(self, request: HeldRequest) -> None:
        method, status = request.facts.get("method"), request.status or 0
        if method not in self._methods and (method in ("GET", "HEAD") or None not in self._methods):
            self._idle_probes += -1 if self.open else 1
        elif any(status in each for each in self._statuses):
            self.settle()
            kind = self._traffic.kind_of(request.route, status)
            if self.open:
                self._close(request, kind)
            else:
                self._find_none(kind)

    def end(self) -> None:
        """Take an end with no body open for an idle server's, unless other signs deny that."""
        self._is_count_known |= not self.open and min(self._idle_probes, self._idle_seconds) >= 0

    def _close(self, request: HeldRequest, kind: _Kind) -> None:
        traffic = self._traffic
        if self._has_left_one and traffic.prints(kind):
            traffic.outlasting.add(is_so=False)
        self.open -= 1
        if time := time_of(request.facts):
            self._closed = time + (time % 1 == 0)  # it may be cut to whole seconds
        self._has_left_one = self.open == 1
        request.has_overlapped = self._body is None
        traffic.with_body[kind] += self._since_idle == 1
        self._held.append(_Answer(request, kind, self._body, seems_last=not self.open))

    def _find_none(self, kind: _Kind) -> None:
        traffic = self._traffic
        self._early = kind if traffic.prints(kind) else None
        traffic.without_body[kind] += 1
        # Clients that each send again at once give the same lines as a swap does.
        if self._idle_probes <= 0 and traffic.outlasting.yes >= traffic.outlasting.no:
            self.settle()

    def settle(self) -> None:
        """Doubt the bodies back to the answer that took that of a success which found none."""
        kind, self._early = self._early, None
        if not kind or kind.failure:
            return
        traffic, orderly = self._traffic, 0
        for answer in reversed(self._held):
            orderly += answer.seems_last
            answer.body, answer.seems_last = None, False
            if not (answer.is_exposed or traffic.prints(answer.kind)):
                answer.is_exposed = True
                break
        for left in reversed(range(orderly)):
            traffic.outlasting.add(is_so=left > 0)
        if orderly > 2 * _FEW:
            traffic.distrusted = 2 * _RECENT

    def release(self, request: HeldRequest) -> LogRecord | None:
        """Return what the message of the oldest request surely said, if that is known."""
        if not (self._held and self._held[0].request is request):
            return None
        answer, traffic = self._held.popleft(), self._traffic
        self._is_count_known = self._is_count_known or self.shows_count
        if not self._is_count_known:
            if arrival := request.given.get("request"):
                arrival.is_amid_others = True
            return None
        lasting = max(traffic.overlap.share, traffic.outlasting.share)
        if self._risk is None or not traffic.prints(answer.kind):
            self._risk = min(1, (self._risk or 0) + lasting)
        if traffic.distrusted:
            traffic.distrusted, self._risk = traffic.distrusted - 1, 1
        is_sure = self._risk < _TOLERATED
        if answer.seems_last:
            self._risk *= lasting
        return answer.body if is_sure else None


class OpenBodies:
    """Follows a file's items as they are read, and judges their bodies as they are released."""

    def __init__(self, has_start: Callable[[HeldMessage], bool]) -> None:
        self._traffic, self._has_start = _Traffic(), has_start
        self._sources: dict[LogLabels, _Source] = {}
        self._of_answers: dict[LogLabels, _Source | None] = {}

    def __bool__(self) -> bool:
        """Whether any body has been counted."""
        return bool(self._sources)

    @property
    def hide_overlap(self) -> bool:
        """Whether a reader that started here could not tell if requests overlap."""
        odds, sources = self._traffic.outlasting, self._sources.values()
        return odds.yes > _NEARLY_ALWAYS * (odds.no + 1) or not all(e.shows_count for e in sources)

    def arrive(self, placed: HeldMessage, note: Note, *, opens_log: bool) -> None:
        """Count a body as open. Its kind `opens_log` if it precedes all answers that need one."""
        if placed.labels not in self._sources:
            if len(self._sources) >= MAX_KINDS:
                del self._sources[next(iter(self._sources))]
            has_start = opens_log and self._has_start(placed)
            self._sources[placed.labels] = _Source(self._traffic, has_start=has_start)
            self._of_answers.clear()
        placed.is_counted = self._sources[placed.labels].arrive(placed, note)

    def answer(self, request: HeldRequest) -> None:
        """Count a request as ended."""
        if source := self._source_of(request.labels):
            source.answer(request)

    def finish(self, *, has_ended: bool) -> None:
        """Take note that no more items will come, as the log `has_ended` or only a section."""
        for source in self._sources.values():
            if has_ended:
                source.end()
            source.settle()

    def release(self, item: HeldRequest | HeldMessage) -> None:
        """Take the oldest item, and mark a request's body as doubtful unless it is sure."""
        source = self._source_of(item.labels)
        if isinstance(item, HeldMessage):
            if source and source.open and item.is_counted and not item.has_owner:
                source.open -= 1
            return
        sure = source.release(item) if source else None
        if (arrival := item.given.get("request")) and arrival.is_counted and arrival.note:
            arrival.is_doubtful |= sure != _content(arrival.note)

    def _source_of(self, labels: LogLabels) -> _Source | None:
        if source := self._sources.get(labels):
            return source
        if labels not in self._of_answers:
            if len(self._of_answers) >= MAX_KINDS:
                self._of_answers.clear()
            alike = (each for own, each in self._sources.items() if is_same_source(own, labels))
            self._of_answers[labels] = next(alike, None)
        return self._of_answers[labels]


def _content(note: Note) -> LogRecord:
    """Return what tells a message from others. By its id, further lines may be joined to it."""
    return note.fields | {"request_id": note.tag} if note.tag else note.fields
