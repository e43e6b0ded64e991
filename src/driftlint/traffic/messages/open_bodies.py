"""Tells whether a body that was printed without an id is surely that of the answer after it.

It is if no other body was open, however orderly the lines look. So each body is counted as open
until an answer comes. Some answers printed none, as those that a framework rejects. Such an answer
is exposed later, when another finds no body left, and all that lie between the two are in doubt.
"""

import re
from collections import Counter, deque
from collections.abc import Container
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

from driftlint.core.exchange import LogLabels
from driftlint.traffic.messages.habits import MAX_KINDS
from driftlint.traffic.messages.held import HeldMessage, HeldRequest
from driftlint.traffic.messages.notes import Note
from driftlint.traffic.records.record import LogRecord, is_same_source

_RECENT = 64  # bodies, by which a source's load is judged
_OFTEN = 0.25  # of them
_FEW = 4  # bodies
_SURELY = 3  # the greatest likelihood
_NEARLY_ALWAYS = 8  # to one
_without_identifiers = lru_cache(256)(partial(re.compile(r"/(?:\d+\b|[^/]{16,})").sub, "/"))


class _Kind(NamedTuple):
    """Answers that are likely to be alike in whether they print a body."""

    path: str
    failure: int  # the status, or 0

    @property
    def is_rejection(self) -> bool:
        return 400 <= self.failure < 500


@dataclass(eq=False, slots=True)
class _Answer:
    """An answer that was counted as closing a body."""

    request: HeldRequest
    kind: _Kind
    body: LogRecord | None  # unless the open bodies differed
    arrivals: int  # of its source, so far
    since_idle: int  # of those
    since_overlap: int
    others: int  # the bodies that it left open
    is_exposed: bool = False


class _Kinds:
    """Counts the answers of each kind that followed a lone body, and those that had none."""

    def __init__(self) -> None:
        self.with_body, self.without_body = Counter[_Kind](), Counter[_Kind]()

    def of(self, path: str, status: int) -> _Kind:
        path = _without_identifiers(path)
        is_new = (success := _Kind(path, 0)) not in self.with_body
        if is_new and len(self.with_body) >= MAX_KINDS:
            success = _Kind("", 0)
        self.with_body.setdefault(success, 0)
        is_alike = status < 400 or self.seldom_prints(success)
        return success if is_alike else _Kind(success.path, status)

    def always_prints(self, kind: _Kind) -> bool:
        """Whether a kind has nearly always had a body, which is not assumed of a rejection."""
        with_body, without_body = self.with_body[kind], self.without_body[kind]
        if kind.failure >= 500:  # these are too few to outweigh one that was blamed wrongly
            return with_body >= without_body
        return with_body >= _NEARLY_ALWAYS * without_body + kind.is_rejection

    def seldom_prints(self, kind: _Kind) -> bool:
        return self.without_body[kind] > _NEARLY_ALWAYS * self.with_body[kind]

    def likelihood(self, kind: _Kind, late: _Kind) -> int:
        """Return up to `_SURELY` how likely one kind is to have taken a later one's body."""
        is_its_route = kind.path == late.path
        if kind == late:
            return 0
        if self.seldom_prints(kind):
            has_bodies = self.with_body[late] > self.without_body[late]
            return _SURELY * (has_bodies or not (late.is_rejection and is_its_route))
        if late.is_rejection or not (is_its_route or self.with_body[late]):
            return 0
        is_known = self.with_body[kind] >= _FEW and self.always_prints(kind)
        return 0 if is_known else 1 + kind.is_rejection


class _Source:
    """The count of one source's open bodies."""

    def __init__(self, kinds: _Kinds) -> None:
        self._kinds = kinds
        self.open = self._arrivals = self._since_idle = 0
        self._overlapped = 0  # the number of the last arrival at which another body was open
        self._body: LogRecord | None = None
        self._early: _Kind | None = None  # of the latest answer, if no body was open
        self._idle_probes = 0  # less those that came while a body was open
        self._was_busy = False  # before the log began, it seems
        self._kinds_by_tag: dict[str, tuple[str, ...]] = {}  # of each one's first message
        self._statuses: set[Container[int]] = set()
        self._methods: set[str | None] = set()
        self._when_idle: deque[int] = deque(maxlen=_RECENT)  # the numbers of those arrivals
        self._held: deque[_Answer] = deque()
        self._unsure = Counter[_Kind]()  # released answers that may have left a body open
        self._overlaps: deque[int] = deque(maxlen=_RECENT)  # of the answers last released

    def arrive(self, note: Note) -> bool:
        """Count a body as open, and return whether it is of a request that is not yet counted."""
        if note.tag:
            if self._kinds_by_tag.setdefault(note.tag, note.kind) != note.kind:
                return False
            if len(self._kinds_by_tag) > _RECENT:
                del self._kinds_by_tag[next(iter(self._kinds_by_tag))]
        self._arrivals += 1
        self._statuses.add(note.statuses)
        self._methods.add(note.method)
        if not self.open:
            self._when_idle.append(self._arrivals)
            self._body, self._since_idle = _content(note), 0
        else:
            self._overlapped = self._arrivals
            self._body = self._body if _content(note) == self._body else None
        self._since_idle += 1
        self.open += 1
        if self._early and self.open == 2:  # it only overtook its body, in another stream
            self._early, self.open = None, 1
        return True

    def answer(self, request: HeldRequest) -> None:
        method, status = request.facts.get("method"), request.status or 0
        if method not in self._methods and (method in ("GET", "HEAD") or None not in self._methods):
            self._idle_probes += -1 if self.open else 1
            return
        if not any(status in each for each in self._statuses):
            return
        self.settle()
        kinds, held = self._kinds, self._held
        kind = kinds.of(request.path, status)
        if self.open:
            self.open -= 1
            request.has_overlapped = self._body is None
            kinds.with_body[kind] += self._since_idle == 1
            since = self._since_idle, self._arrivals - self._overlapped
            held.append(_Answer(request, kind, self._body, self._arrivals, *since, self.open))
        elif not any(self._expose_one(kind, least) for least in range(_SURELY, 0, -1)):
            self._early = kind
            # Clients that each send again at once give the same lines as a swap does.
            has_pauses = (self._overlapped or self._idle_probes > 0) and not self._was_busy
            if not (has_pauses and kinds.with_body[kind] >= _FEW and kinds.always_prints(kind)):
                self.settle()

    def settle(self) -> None:
        """Account for the latest answer that found no body, unless its own came right after it."""
        kind, kinds, held = self._early, self._kinds, self._held
        self._early = None
        if not kind:
            return
        kinds.without_body[kind] += 1
        if not kinds.with_body[kind] or kinds.seldom_prints(kind):
            return
        if not kind.is_rejection:  # it may have been open since before the log began
            self._was_busy = True
            self._doubt_from(None)
        elif held and held[-1].kind.is_rejection:  # the last body may be either's
            held[-1].body = None

    def release(self, request: HeldRequest) -> LogRecord | None:
        """Return what the message of the oldest request surely said, if that is known."""
        if not (self._held and self._held[0].request is request):
            return None
        answer, unsure, always = self._held.popleft(), self._unsure, self._kinds.always_prints
        if not (answer.is_exposed or always(answer.kind) or self._had_body(answer)):
            unsure[answer.kind] += 1
        if unsure:
            unsure = self._unsure = Counter({e: n for e, n in unsure.items() if not always(e)})
        self._overlaps.append(answer.others + sum(unsure.values()))
        # On a server that is hardly ever idle, a count of none is more likely to be wrong.
        is_believable = self._overlaps.count(0) >= int(_OFTEN / 2 * len(self._overlaps))
        return answer.body if is_believable and not unsure else None

    @property
    def hides_overlap(self) -> bool:
        """Whether some bodies have been open all along, while the lines look as if none were."""
        least = min(self._overlaps, default=0)
        return least > 0 and self._overlaps.count(least) >= _OFTEN / 2 * len(self._overlaps)

    def _had_body(self, answer: _Answer) -> bool:
        """Whether the source was idle before an answer, and often enough since to expose it."""
        kinds, kind = self._kinds, answer.kind
        if answer.since_idle > _FEW or not kinds.with_body[kind]:
            return False
        # Two clients that each send again at once look like one, from such an answer on.
        may_hide_one = answer.since_overlap < 2 * _FEW and self._overlapped <= answer.arrivals
        if may_hide_one and kinds.with_body[kind] < kinds.without_body[kind] // _FEW:
            return False
        enough, idle = int(_OFTEN * min(self._arrivals, _RECENT)) or 1, self._when_idle
        return len(idle) >= enough and idle[-enough] > self._arrivals - _RECENT

    def _expose_one(self, late: _Kind, least: int) -> bool:
        """Find an answer that is so likely to have taken the body of one for which none is left."""
        kinds = self._kinds
        if kinds.seldom_prints(late):
            return False
        unexposed = (each for each in reversed(self._held) if not each.is_exposed)
        answer = next((e for e in unexposed if kinds.likelihood(e.kind, late) >= least), None)
        released = (each for each in self._unsure if kinds.likelihood(each, late) >= least)
        if not (kind := answer.kind if answer else next(released, None)):
            return False
        if answer:
            answer.is_exposed = True
            kinds.with_body[kind] -= answer.since_idle == 1
        else:
            self._unsure -= Counter([kind])
        kinds.without_body[kind] += 1
        self._doubt_from(answer)
        return True

    def _doubt_from(self, first: _Answer | None) -> None:
        """Count one more body as open since an answer, or else during all that are held."""
        for answer in reversed(self._held):
            answer.body, answer.others = None, answer.others + 1
            if answer is first:
                break
        while self._when_idle and self._when_idle[-1] > (first.arrivals if first else 0):
            self._when_idle.pop()


class OpenBodies:
    """Follows a file's items as they are read, and judges their bodies as they are released."""

    def __init__(self) -> None:
        self._kinds = _Kinds()  # replicas have the same habits
        self._sources: dict[LogLabels, _Source] = {}
        self._of_answers: dict[LogLabels, _Source | None] = {}

    def __bool__(self) -> bool:
        """Whether any body has been counted."""
        return bool(self._sources)

    @property
    def hide_overlap(self) -> bool:
        """Whether a reader that started here would take overlapping requests for orderly ones."""
        return any(each.hides_overlap for each in self._sources.values())

    def arrive(self, placed: HeldMessage, note: Note) -> None:
        """Count a body as open."""
        if placed.labels not in self._sources:
            if len(self._sources) >= MAX_KINDS:
                del self._sources[next(iter(self._sources))]
            self._sources[placed.labels] = _Source(self._kinds)
            self._of_answers.clear()
        placed.is_counted = self._sources[placed.labels].arrive(note)

    def answer(self, request: HeldRequest) -> None:
        """Count a request as ended."""
        if source := self._source_of(request.labels):
            source.answer(request)

    def finish(self) -> None:
        """Take note that no more items will come."""
        for source in self._sources.values():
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
