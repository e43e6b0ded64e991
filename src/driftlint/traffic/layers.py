"""Finds the logs that may hold the same requests: a proxy's, and that of the server behind it."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from zlib import crc32

from driftlint.config import LogFields
from driftlint.core.errors import UnusableInput
from driftlint.core.exchange import Exchange
from driftlint.traffic.detect import read_file
from driftlint.traffic.io.archives import BLOCK, Blocks, decompress_leniently, peek
from driftlint.traffic.io.blocks import blocks_of, fetched_ahead
from driftlint.traffic.io.paths import Log
from driftlint.traffic.records.fields import LogFieldReader
from driftlint.traffic.records.parts import RequestPart
from driftlint.traffic.records.record import exchange_of
from driftlint.traffic.records.signs import Signs, is_forwarded, outwards, signs_in
from driftlint.traffic.records.stats import ReadStats

SHORTEST_UNIQUE_ID = 8  # a shorter one, such as `req-1`, may be a process's own counter
_HEAD, _ENOUGH_ERRORS = 2 * BLOCK, 8 * BLOCK
_MOST_SAMPLED = 32  # beyond this, files whose names differ only in numbers are taken to be alike

_NUMBERS = re.compile(r"[0-9a-f]*\d[0-9a-f]*")


@dataclass(frozen=True)
class Layers:
    """Which of some logs, or of the containers in them, may hold the same requests."""

    # By a log's name: 0 for the application's, and more for each proxy.
    of_files: dict[str, int] = field(default_factory=dict)
    of_errors: frozenset[str] = frozenset()  # those files that have no access lines
    of_containers: float = 0  # how many are allowed for, where the files are all of one

    def __bool__(self) -> bool:
        """Whether any requests are expected to need pairing."""
        return bool(self.of_files or self.of_containers)

    @property
    def has_proxy(self) -> bool:
        """Whether a success may be logged twice, and not only a failure and its error."""
        return any(self.of_files.values()) if self.of_files else self.of_containers != 1

    def new_stats(self) -> ReadStats:
        """Return the stats for a reading that is to raise `MoreLayers` if these do not hold."""
        most = math.inf if self.of_files else self.of_containers
        return ReadStats(most_layers=most, of_errors=self.of_errors)


@dataclass
class LogSample:
    """What the first lines of a log show of its writer."""

    signs: Signs
    ids: set[int]  # checksums
    has_work: bool  # a request other than a GET, which probes send past a proxy
    has_only_errors: bool = False
    is_forwarded: bool = False
    is_json: bool = False


LogSampler = Callable[[list[Log]], Iterable[tuple[Log, LogSample | None]]]


def layers_of(logs: Sequence[Log], fields: LogFields, sampler: LogSampler | None = None) -> Layers:
    """Return the layer of each log, judged by its first lines, or nothing if all are of one.

    A log of errors without access lines has to be read with the others, and is of layer 0.

    `sampler` has `sample_of` called for some logs elsewhere.
    """
    files = [log for log in logs if log.size is not None]
    if len(files) < 2:
        return Layers()
    groups: dict[str, list[Log]] = {}
    for log in files:
        name = _NUMBERS.sub("", log.name) if len(files) > _MOST_SAMPLED else log.name
        groups.setdefault(name, []).append(log)
    firsts = [alike[0] for alike in groups.values()]
    here = (sample_of(log, fields) for log in fetched_ahead(firsts))
    found = dict(sampler(firsts) if sampler else zip(firsts, here, strict=True))
    sampled = [(alike, sample) for alike in groups.values() if (sample := found[alike[0]])]
    samples = [(alike, sample) for alike, sample in sampled if not sample.has_only_errors]
    kinds = [_kind(sample, [each for _, each in samples]) for _, sample in samples]
    order = sorted(set(kinds))
    if len(order) < 2 and len(samples) in (0, len(sampled)):
        return Layers()
    layers = {log.name: 0 for alike, _ in sampled for log in alike}
    pairs = zip(samples, kinds, strict=True)
    served = {log.name: order.index(kind) for (alike, _), kind in pairs for log in alike}
    return Layers(layers | served, frozenset(layers.keys() - served.keys()))


def _kind(sample: LogSample, samples: list[LogSample]) -> tuple[bool, bool, tuple[str, ...], int]:
    """Return what is equal for replicas, and sorts the application before its proxies."""
    signs = sample.signs
    alike = [each for each in samples if each.signs - {"forwarded"} == signs - {"forwarded"}]
    if not sample.has_work:
        signs = next((each.signs for each in alike if each.has_work), signs)
    is_behind_nginx = any(each.is_forwarded for each in samples)
    if is_behind_nginx and sample.is_json and not any(each.signs for each in samples):
        signs = frozenset(["nginx"])  # whose keys are the user's own choice
    earlier = alike[: next(at for at, each in enumerate(alike) if each is sample)]
    repeats = any(_share_ids(sample, each) for each in earlier if each.signs == sample.signs)
    return *outwards(signs), repeats


def _share_ids(one: LogSample, other: LogSample) -> bool:
    """Whether two logs share more ids than retries that reach another replica would explain."""
    return 3 * len(one.ids & other.ids) > min(len(one.ids), len(other.ids)) > 0


def sample_of(log: Log, fields: LogFields) -> LogSample | None:
    """Return what the start of a log shows, or None if it has no request and no error."""
    stats, reader, exchanges = ReadStats(), LogFieldReader(fields), []
    head, blocks = peek(decompress_leniently(blocks_of(log), log.name, stats), _HEAD)
    with suppress(UnusableInput):
        entries = read_file(log.name, iter([head[:_HEAD]]), reader, stats)
        exchanges = [each for each in _as_exchanges(entries) if not each.is_only_an_error]
    if not exchanges:
        is_of_errors = _starts_with_an_error(log, blocks, reader)
        return LogSample(frozenset(), set(), False, True) if is_of_errors else None
    work = [each for each in exchanges if each.method != "GET"]
    line = b"".join(islice(head.split(b"\n"), (at := (work or exchanges)[0].line) - 1, at))
    ids = (each.request_id or "" for each in exchanges)
    checksums = {crc32(ascii(each).encode()) for each in ids if len(each) >= SHORTEST_UNIQUE_ID}
    text = line.decode(errors="replace")
    is_json = text.startswith("{") and " HTTP/1." not in text
    return LogSample(signs_in(text), checksums, bool(work), False, is_forwarded(text), is_json)


def _starts_with_an_error(log: Log, blocks: Blocks, reader: LogFieldReader) -> bool:
    """Whether the first request of a log, however far in, is known only by its error."""
    start, blocks = peek(blocks, _ENOUGH_ERRORS)
    for some in (iter([start]), blocks):  # errors are held back, so their first comes late
        with suppress(UnusableInput):
            first = next(_as_exchanges(read_file(log.name, some, reader, ReadStats())))
            return first.is_only_an_error
    return False


def _as_exchanges(entries: Iterator[Exchange | RequestPart]) -> Iterator[Exchange]:
    for entry in entries:
        yield exchange_of(entry.record, entry.file) if isinstance(entry, RequestPart) else entry
