"""Stats on what was skipped while logs were read, and why."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from driftlint.core.errors import UnusableInput
from driftlint.core.wording import counted, listed
from driftlint.traffic.records.unread import UnreadObjects

NOT_A_REQUEST = "not a request"
NOT_TEXT = "binary message"
TORN = "torn line"
TOO_LONG = "line over the limit"
TOO_DEEP = "nested too deeply"
LOGGED_TWICE = "logged twice"
ORPHAN = "request not in the log"
OUTGOING = "outgoing call"
NO_PATH = "route without its path"

MOST_FAILED_STARTS = 1000
SEVERAL_ERRORS = 3
_FILES_SHOWN = 3


@dataclass
class LineDependencies:
    """The state that makes the reading of a line depend on the lines before it.

    Spans of a file give together what the whole file would, provided that they gave no
    `RequestPart`, and that their merged dependencies have no conflict.
    """

    loggers: set[str] = field(default_factory=set)  # an access line may duplicate another line
    writers: set[str | None] = field(default_factory=set)  # two that log ids need joining
    docker_line_ends: set[bool] = field(default_factory=set)  # kept, or assumed to be stripped
    # What messages give and what requests lack: an "error", an "id", or "any" other part.
    explaining: set[str] = field(default_factory=set)
    unexplained: set[str] = field(default_factory=set)
    has_crashes: bool = False  # uncaught exceptions that no failure has claimed
    # Of bodies that are printed without an id: what a reader that starts later may not see.
    has_bodies_after_answers: bool = False
    hides_overlap: bool = False  # just now; see `OpenBodies`
    # Of the requests that have both an access line and a record: the loggers that wrote first.
    first_loggers: set[str] = field(default_factory=set)
    longest_overlap: int = 0  # lines, all through which one of some like requests was half logged
    last_pair: float = -math.inf  # its line
    has_pieces: bool = False  # of a split line or an indented object
    ends_open: bool = False  # inside one of those
    is_wrongly_cut: bool = False  # a span other than the last did so

    @property
    def has_conflict(self) -> bool:
        """Whether the lines mix loggers, writers or Docker line endings, or depend on others."""
        kinds = max(len(self.loggers), len(self.writers), len(self.docker_line_ends))
        return kinds > 1 or self.is_wrongly_cut or not self.explaining.isdisjoint(self.unexplained)

    @property
    def has_tied_bodies(self) -> bool:
        """Whether a reader that started here could give printed bodies to the wrong requests."""
        return self.has_bodies_after_answers or self.hides_overlap

    def end_span(self, *, is_last: bool) -> None:
        """Note that a span has been read, after which the file goes on unless it is the last."""
        self.is_wrongly_cut |= self.ends_open and not is_last
        self.ends_open = False

    def merge(self, other: "LineDependencies") -> None:
        """Add the dependencies of another span."""
        self.is_wrongly_cut |= other.is_wrongly_cut
        self.has_pieces |= other.has_pieces
        self.loggers |= other.loggers
        self.writers |= other.writers
        self.docker_line_ends |= other.docker_line_ends
        self.explaining |= other.explaining
        self.unexplained |= other.unexplained


@dataclass
class Unpaired:
    """A file's failures and tracebacks that did not find each other."""

    failures: int = 0  # with status 500
    tracebacks: int = 0  # of uncaught exceptions
    fewest_crashes: float = math.inf  # that were taken for requests of their own at one time

    def explains(self, crashes: float) -> bool:
        """Whether so many failures lack an error that some crashes are likely to be theirs."""
        return 2 * self.failures >= crashes

    def merge(self, other: "Unpaired") -> None:
        """Add those of other sections."""
        self.failures += other.failures
        self.tracebacks += other.tracebacks
        self.fewest_crashes = min(self.fewest_crashes, other.fewest_crashes)


class LayerSign(NamedTuple):
    """The line that shows a container's layer: its first request, if possible other than a GET."""

    is_probe: bool
    line: int
    rank: tuple[bool, bool, tuple[str, ...]]  # see `outwards`


class MoreLayers(Exception):
    """Compose's containers are of more layers than a reading allowed for, so it is done again."""


@dataclass
class ReadStats:
    """The lines and files that gave no record, and cautions about the rest."""

    skipped: Counter[str] = field(default_factory=Counter)  # lines that gave no record, by reason
    cautions: list[str] = field(default_factory=list)  # phrases for "Not checked"
    unreadable: dict[str, str] = field(default_factory=dict)  # by file: the cause and the remedy
    passed_over: dict[str, str] = field(default_factory=dict)  # by file: why it gave no record
    outside_window: Counter[str] = field(default_factory=Counter)  # records, by file
    # Requests that a time window could not place, by file. Successful probes are left out.
    untimed: Counter[str] = field(default_factory=Counter)
    without_zone: set[str] = field(default_factory=set, compare=False)  # files with such times
    containers: dict[str, LayerSign] = field(default_factory=dict, compare=False)  # of Compose
    most_layers: float = field(default=math.inf, compare=False)  # of those
    of_errors: frozenset[str] = field(default=frozenset(), compare=False)  # files; see `Layers`
    delivered: set[str] = field(default_factory=set, compare=False)  # ids of a queue's messages
    # Each reading that set exchanges aside has a random name, so those of one that was discarded
    # can be left out. Files or containers with access lines are noted for their pairing too.
    readings: set[bytes] = field(default_factory=set, compare=False)
    with_access_lines: set[str] = field(default_factory=set, compare=False)
    # By file and line: the exception and frame of a start that failed.
    failed_starts: dict[tuple[str, int], str] = field(default_factory=dict)
    unread_objects: UnreadObjects = field(default_factory=dict, compare=False)
    unpaired: dict[str, Unpaired] = field(
        default_factory=partial(defaultdict, Unpaired), compare=False
    )  # by file
    dependencies: LineDependencies = field(default_factory=LineDependencies, compare=False)
    # The other lines are read only for their context, and are counted in another section.
    own_lines: range = field(default=range(sys.maxsize), compare=False)

    @property
    def not_checked(self) -> list[str]:
        """The skipped lines by reason and then the cautions, as phrases for "Not checked"."""
        lines = (f"{counted(count, 'line')} ({why})" for why, count in sorted(self.skipped.items()))
        files = (f"{listed(names, _FILES_SHOWN)} ({why})" for why, names in self._files_by_reason)
        return [*lines, *self.cautions, *files, *self.dropped_as_utc]

    @property
    def details(self) -> list[str]:
        """Sentences that name all the files that were passed over, where a phrase has no room."""
        many = (
            (why, names) for why, names in self._files_by_reason if len(names) > _FILES_SHOWN + 1
        )
        return [f"Passed over ({why}): {', '.join(names)}." for why, names in many]

    @property
    def dropped_as_utc(self) -> list[str]:
        """The phrase for records that the time window left out by a time without a zone, if any."""
        files = sorted(self.without_zone & self.outside_window.keys())
        records = counted(sum(self.outside_window[file] for file in files), "record")
        phrase = (
            f"{records} outside --since and --until in {listed(files, _FILES_SHOWN)}, whose times "
            "have no zone and were read as UTC (give both by the log's clock, without a zone)"
        )
        return [phrase] if files else []

    @property
    def damaged_lines(self) -> int:
        """The number of lines that could not be read, unlike those that hold no request."""
        return self.skipped[TORN] + self.skipped[TOO_LONG] + self.skipped[TOO_DEEP]

    @property
    def are_pieces_tied(self) -> bool:
        """Whether these pieces of a file may have given other requests than the whole would."""
        return self.dependencies.has_conflict or self.are_sections_tied

    @property
    def are_sections_tied(self) -> bool:
        """Whether these sections of some files may have given other requests than one reader's."""
        is_doubtful = (each.explains(each.fewest_crashes) for each in self.unpaired.values())
        return self.dependencies.is_wrongly_cut or any(is_doubtful)

    @property
    def _files_by_reason(self) -> list[tuple[str, list[str]]]:
        files = sorted(self.passed_over.items())
        reasons = sorted(set(self.passed_over.values()))
        return [(why, [name for name, reason in files if reason == why]) for why in reasons]

    def layers_of_containers(self) -> dict[str, int]:
        """Return each container's layer."""
        order = sorted({each.rank for each in self.containers.values()})
        return {name: order.index(each.rank) for name, each in self.containers.items()}

    def has_more_layers(self, most: float) -> bool:
        """Whether the containers are of more than some number of layers."""
        return len({each.rank for each in self.containers.values()}) > most

    def note_container(self, name: str, container: LayerSign) -> None:
        """Note a container's request, unless an earlier one shows its layer as well."""
        self.containers[name] = min(container, self.containers.get(name, container))

    def skip(self, reason: str, line: int, count: int = 1) -> None:
        """Count lines from one on as skipped or, with a negative count, as used after all."""
        if line in self.own_lines:
            self.skipped[reason] += count
            if not self.skipped[reason]:
                del self.skipped[reason]

    def count_in(self, other: "ReadStats") -> None:
        """Have all that is noted here from now on go to other stats."""
        vars(self).update(vars(other))

    def caution(self, phrase: str) -> None:
        """Add a phrase for "Not checked", unless it is already there."""
        if phrase not in self.cautions:
            self.cautions.append(phrase)

    def note_zone(self, file: str, record: Container[str]) -> None:
        """Note a file if the time of a record in it has no zone."""
        if "local_time" in record and "timestamp" not in record:
            self.without_zone.add(file)

    def note_failed_start(self, file: str, line: int, failure: str) -> None:
        """Note a traceback that kept the server from starting, up to a limit."""
        self.dependencies.explaining.add("error")  # a span may have cut another in two
        self.dependencies.unexplained.add("error")
        if line in self.own_lines and len(self.failed_starts) < MOST_FAILED_STARTS:
            self.failed_starts[file, line] = failure

    def merge(self, other: "ReadStats") -> None:
        """Add the stats of another file or span to these."""
        self.skipped.update(other.skipped)
        self.cautions = list(dict.fromkeys(self.cautions + other.cautions))
        self.unreadable |= other.unreadable
        self.passed_over |= other.passed_over
        self.outside_window.update(other.outside_window)
        self.untimed.update(other.untimed)
        self.without_zone |= other.without_zone
        self.readings |= other.readings
        for name, container in other.containers.items():
            self.note_container(name, container)
        self.with_access_lines |= other.with_access_lines
        self.failed_starts |= other.failed_starts
        for key, shapes in other.unread_objects.items():
            self.unread_objects.setdefault(key, set()).update(shapes)
        for file, unpaired in other.unpaired.items():
            self.unpaired[file].merge(unpaired)
        self.dependencies.merge(other.dependencies)


class UnreadableLog(UnusableInput):
    """A file that gives no record.

    It stops the run only if no other file gives one.
    """
