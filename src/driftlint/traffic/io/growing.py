"""Reads what is added to pipes, topics and files that grow and are rotated, without waiting."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import Empty, Queue
from threading import Thread
from typing import BinaryIO

from driftlint.core.errors import UnusableInput
from driftlint.traffic.io import stores
from driftlint.traffic.io.archives import BLOCK
from driftlint.traffic.io.paths import KAFKA, STDIN, Log, find_logs
from driftlint.traffic.records.stats import ReadStats

MOST_AT_ONCE = 4 * 2**20  # bytes of one log
_MARK = 1024  # the bytes at each end of what was read, by which a file is known again
_MOST_OPEN = 128
_LINGER_S = 60  # a server writes to a renamed file until it is told to open the new one
_PIPE_WAIT_S = 0.02


@dataclass(eq=False)
class LogStream:
    """A log's bytes: a pipe, a partition, or a file until it is truncated or replaced."""

    log: Log
    is_new: bool = False  # its file came after the following began
    has_ended: bool = False
    is_ignored: bool = False  # set by a reader that has no use for more of it
    offset_of: Callable[[int], int] | None = None  # of a partition's line


Addition = tuple[LogStream, bytes]


class GrowingLogs:
    """The logs at some paths, and those that appear there later."""

    def __init__(self, paths: Sequence[str], stats: ReadStats, since: float | None) -> None:
        if url := next(filter(stores.is_url, paths), None):
            raise UnusableInput(
                f"{url}: --follow takes files, folders, pipes and Kafka topics. Pipe it in."
            )
        self._pipes: list[_Pipe] = []
        self._files: dict[tuple[int, int], _GrowingFile] = {}
        # A folder may be empty so far, but a path that is not there is a slip.
        named = [path for path in paths if not Path(path).is_dir()]
        others = [log for log in find_logs(named, stats, since) if log.size is None]
        names = (STDIN, *(log.name for log in others))
        self.paths = [p for p in paths if p not in names and not p.startswith(KAFKA)]
        self._topics = [_GrowingTopic(log, stats) for log in others if log.is_topic]
        self._pipes = [_Pipe(log) for log in others if not log.is_topic]
        self._stats, self._has_begun = stats, False

    @property
    def has_ended(self) -> bool:
        """Whether nothing more can come, which only pipes can tell."""
        return not (self.paths or self._pipes or self._topics)

    @property
    def is_behind(self) -> bool:
        """Whether a topic is known to hold more than was read."""
        return any(each.topic.is_behind for each in self._topics)

    def additions(self) -> Iterator[Addition]:
        """Yield the next bytes of each log that has some, and nothing for one that has ended."""
        for topic in self._topics:
            yield from topic.additions()
        for pipe in self._pipes:
            if (content := pipe.read()) or pipe.stream.has_ended:
                yield pipe.stream, content
        self._pipes = [pipe for pipe in self._pipes if not pipe.stream.has_ended]
        listed = self._list()
        for position, (identity, file) in enumerate(reversed(list(self._files.items()))):
            try:
                yield from file.additions(listed.get(identity))
            except OSError as error:
                self._stats.passed_over[file.stream.log.name] = str(error.strerror).lower()
            is_idle = time.monotonic() - file.read_at > _LINGER_S
            if identity not in listed and (is_idle or not file.is_open):
                del self._files[identity]
                file.close()
                file.stream.has_ended = True
                yield file.stream, b""
            elif position >= _MOST_OPEN and identity in listed:
                file.close()
        self._has_begun = True

    def close(self) -> None:
        """Close the files and the connections."""
        while self._topics:
            self._topics.pop().topic.close()
        for file in self._files.values():
            file.close()

    def _list(self) -> dict[tuple[int, int], Log]:
        listed = {}
        for path in self.paths:
            with suppress(UnusableInput, OSError):  # it is between two names just now
                for log in find_logs([path], ReadStats() if self._has_begun else self._stats):
                    with suppress(OSError):
                        details = Path(log.location).stat()
                        listed[details.st_dev, details.st_ino] = log
        for identity, log in listed.items():
            if identity not in self._files and log.size is not None:
                self._files[identity] = _GrowingFile(log, self._has_begun, self._is_copy)
        return listed

    def _is_copy(self, log: Log, head: bytes) -> bool:
        """Whether a new file is what a rotation has copied from one that is followed."""
        return any(
            each.is_original_of(Path(log.location), head)
            for each in self._files.values()
            if not each.stream.is_ignored
        )


class _GrowingTopic:
    def __init__(self, log: Log, stats: ReadStats) -> None:
        from driftlint.traffic.io.kafka import Topic

        self.topic = Topic(log.location, log.since, stats)
        self._log, self._streams = log, dict[str, LogStream]()
        self.topic.follow(self.topic.partitions())

    def additions(self) -> Iterator[Addition]:
        for partition, content in self.topic.additions(MOST_AT_ONCE).items():
            stream = LogStream(
                replace(self._log, name=partition.name), offset_of=partition.offset_of
            )
            yield self._streams.setdefault(partition.name, stream), content


class _Pipe:
    def __init__(self, log: Log) -> None:
        self.stream = LogStream(log)
        self._blocks: Queue[bytes | OSError] = Queue(MOST_AT_ONCE // BLOCK)
        Thread(target=self._fill, daemon=True).start()

    def read(self) -> bytes:
        content, deadline = bytearray(), time.monotonic() + 5 * _PIPE_WAIT_S
        with suppress(Empty):
            while len(content) < MOST_AT_ONCE and not self.stream.has_ended:
                block = self._blocks.get(
                    bool(content) and time.monotonic() < deadline, _PIPE_WAIT_S
                )
                if isinstance(block, OSError):
                    raise UnusableInput(
                        f"{self.stream.log.name}: {block.strerror}. Check the path."
                    )
                content += block
                self.stream.has_ended = not block
        return bytes(content)

    def _fill(self) -> None:
        location = self.stream.log.location
        try:
            # Unbuffered, as the interpreter takes a buffer's lock when it exits.
            is_own = location != STDIN
            descriptor = os.open(location, os.O_RDONLY) if is_own else sys.stdin.fileno()
            while block := os.read(descriptor, BLOCK):
                self._blocks.put(block)
            self._blocks.put(b"")
        except OSError as error:
            self._blocks.put(error)


class _GrowingFile:
    def __init__(self, log: Log, is_new: bool, is_copy: Callable[[Log, bytes], bool]) -> None:
        self.stream = LogStream(log, is_new)
        self.read_at = time.monotonic()
        self._path, self._is_copy = Path(log.location), is_copy
        self._file: BinaryIO | None = None
        self._offset = 0
        self._head = self._tail = self._earlier_head = b""

    @property
    def is_open(self) -> bool:
        return self._file is not None

    def additions(self, listed: Log | None) -> Iterator[Addition]:
        if self.stream.is_ignored:
            self.close()
            return
        if self._file is None and listed and listed.size != self._offset:
            self._file = Path(listed.location).open("rb", buffering=0)  # noqa: SIM115
        if self._file is None:
            return
        if not self._is_continued_in(self._file):
            yield from self._rest_from_copy()
            self.stream.has_ended = True
            yield self.stream, b""
            self.stream = LogStream(listed or self.stream.log, is_new=True)
            self._offset, self._earlier_head, self._head, self._tail = 0, self._head, b"", b""
        if content := _read_at(self._file, self._offset, MOST_AT_ONCE):
            if not self._offset and self.stream.is_new and self._is_copy(self.stream.log, content):
                self.stream.is_ignored = True
                return
            self._offset += len(content)
            self._head = (self._head + content[:_MARK])[:_MARK]
            self._tail = (self._tail + content[-_MARK:])[-_MARK:]
            self.read_at = time.monotonic()
            yield self.stream, content

    def is_original_of(self, other: Path, content: bytes) -> bool:
        heads = filter(None, (self._head, self._earlier_head))
        return self._may_be_copied_to(other) and any(
            content[: len(head)] == head[: len(content)] for head in heads
        )

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def _may_be_copied_to(self, other: Path) -> bool:
        return other != self._path and other.name.startswith(self._path.stem)

    def _is_continued_in(self, file: BinaryIO) -> bool:
        """Whether a file holds what was read. Its size cannot tell, as it may have grown again."""
        tail = _read_at(file, self._offset - len(self._tail), len(self._tail))
        return tail == self._tail and _read_at(file, 0, len(self._head)) == self._head

    def _rest_from_copy(self) -> Iterator[Addition]:
        """Yield the lines that were written just before the file was copied and truncated."""
        others = filter(self._may_be_copied_to, self._path.parent.iterdir())
        for other in sorted(filter(Path.is_file, others)):
            with suppress(OSError), other.open("rb") as copy:
                if self._is_continued_in(copy):
                    copy.seek(self._offset)
                    while content := copy.read(MOST_AT_ONCE):
                        yield self.stream, content
                    return


def _read_at(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)
