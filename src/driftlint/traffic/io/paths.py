"""Expands the user's paths, folders, globs and URLs into log files."""

import glob
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from driftlint.core.errors import UnusableInput
from driftlint.core.wording import listed
from driftlint.traffic.io import stores
from driftlint.traffic.io.rotation import successions
from driftlint.traffic.records.stats import ReadStats

STDIN = "-"
KAFKA = "kafka://"

_HIDDEN = "hidden"


@dataclass(frozen=True)
class Log:
    """One log to read: a local file, an object in a store, a pipe or a Kafka topic."""

    name: str  # as reports show it
    location: str  # the same from any working directory
    size: int | None  # None for a pipe or a topic, which only this process reads, and only once
    since: float | None = None  # of a topic: older records are not wanted
    is_pinned: bool = False  # it is read only up to `size`, so that all its readers see the same
    content: bytes | None = field(default=None, compare=False, repr=False)  # if fetched ahead
    # The files on either side, if a rotation has cut them from the same log.
    earlier: "Log | None" = field(default=None, compare=False, repr=False)
    later: "Log | None" = field(default=None, compare=False, repr=False)

    @property
    def is_topic(self) -> bool:
        """Whether it is a Kafka topic."""
        return self.location.startswith(KAFKA)


def find_logs(paths: Sequence[str], stats: ReadStats, since: float | None = None) -> list[Log]:
    """Return the logs that the paths name, each once and in the order given.

    The files of a folder or a glob are sorted. Those that are left out are noted in `stats`.
    """
    logs: dict[str, Log] = {}
    passed_over: dict[str, str] = {}
    for path in paths:
        if path.startswith(KAFKA):
            logs.setdefault(path.rstrip("/"), Log(path, path, None, since))
            continue
        is_url, left_out = stores.is_url(path), dict[str, str]()
        if not (found := list(_stored(path, left_out) if is_url else _local(path, left_out))):
            others = listed((f"{name} ({why})" for name, why in left_out.items()), 3)
            cause = f"there is only {others}" if others else "the folder holds no file"
            raise UnusableInput(f"{path}: {cause}. Check the path.")
        for log in found:
            logs.setdefault(_identity(log.location), log)
        passed_over |= left_out
    stats.passed_over |= {
        name: why for name, why in passed_over.items() if _identity(name) not in logs
    }
    return _with_neighbours(list(logs.values()))


def total_bytes(logs: Sequence[Log]) -> int | None:
    """Return the combined size of the logs, or None if one of them is a pipe."""
    sizes = [log.size for log in logs if log.size is not None]
    return sum(sizes) if len(sizes) == len(logs) else None


def in_batches(
    logs: Iterable[Log], size: int, count: int | None = None
) -> Iterator[tuple[Log, ...]]:
    """Yield the logs in order, up to `count` at a time, and up to `size` bytes unless alone."""
    batch: list[Log] = []
    room = size
    for log in logs:
        if batch and ((log.size or 0) > room or len(batch) == count):
            yield tuple(batch)
            batch, room = [], size
        batch.append(log)
        room -= log.size or 0
    if batch:
        yield tuple(batch)


def _with_neighbours(logs: list[Log]) -> list[Log]:
    files = {log.location: log for log in logs if log.size}
    pairs = list(successions(files))
    earlier = {second: files[first] for first, second in pairs}
    later = {first: files[second] for first, second in pairs}
    return [replace(e, earlier=earlier.get(e.location), later=later.get(e.location)) for e in logs]


def _identity(location: str) -> str:
    return location if stores.is_url(location) else os.path.realpath(location)


def _stored(url: str, left_out: dict[str, str]) -> Iterator[Log]:
    for name, below, size in stores.objects(url):
        if any(map(_is_hidden, PurePath(below).parts)):
            left_out[name] = _HIDDEN
        else:
            yield Log(name, name, size)


def _local(path: str, left_out: dict[str, str]) -> Iterator[Log]:
    if path == STDIN:
        yield Log("<stdin>", STDIN, None)
        return
    walk = _Walk(left_out)
    if os.path.isdir(path):  # noqa: PTH112 (never raises, unlike Path.is_dir)
        yield from walk.logs(Path(path))
    elif os.path.lexists(path):
        location = Path(path).absolute()
        is_process_local = path.startswith(("/dev/stdin", "/dev/fd/", "/proc/"))
        is_file = os.path.isfile(path) and not is_process_local  # noqa: PTH113 (never raises)
        yield Log(path, str(location), location.stat().st_size if is_file else None)
    elif matches := sorted(glob.glob(path, recursive=True)):  # noqa: PTH207 (it may be absolute)
        yield from (log for match in matches for log in walk.logs(Path(match)))
    else:
        is_pattern = glob.escape(path) != path
        cause = "the pattern matches no file" if is_pattern else "no such file or folder"
        raise UnusableInput(f"{path}: {cause}. Check the path.")


class _Walk:
    """Finds the files below folders, following links but entering each folder once."""

    def __init__(self, left_out: dict[str, str]) -> None:
        self._left_out = left_out
        self._entered: set[Path] = set()

    def logs(self, path: Path) -> Iterator[Log]:
        try:
            details = path.stat()
            members = self._members(path) if stat.S_ISDIR(details.st_mode) else None
        except OSError as error:
            is_broken = os.path.islink(path) and not os.path.exists(path)  # noqa: PTH110, PTH114
            self._left_out[str(path)] = "broken link" if is_broken else str(error.strerror).lower()
            return
        if stat.S_ISREG(details.st_mode):
            yield Log(str(path), str(path.absolute()), details.st_size)
        elif members is None:  # reading a pipe that nothing writes to would never end
            self._left_out[str(path)] = "not a regular file"
        for member in members or ():
            if _is_hidden(member.name):
                self._left_out[str(member)] = _HIDDEN
            else:
                yield from self.logs(member)

    def _members(self, folder: Path) -> list[Path]:
        if (real := folder.resolve()) in self._entered:
            return []
        self._entered.add(real)
        return sorted(folder.iterdir())


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "_SUCCESS"
