"""From paths to exchanges."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path

from driftlint.config import LogFields
from driftlint.core.errors import UnusableInput
from driftlint.core.exchange import Exchange
from driftlint.core.wording import counted, listed
from driftlint.traffic.account import Account, Unreadable
from driftlint.traffic.archives import BLOCK, Blocks
from driftlint.traffic.fields import Fields
from driftlint.traffic.joining import Part, joined
from driftlint.traffic.layouts import read_file
from driftlint.traffic.paths import STDIN, log_files, total_bytes

Progress = Callable[[int, int | None], None]


def read_traffic(
    paths: Sequence[str], fields: LogFields, account: Account, progress: Progress | None = None
) -> Iterator[Exchange]:
    """Streams the requests of files, folders, globs and `-`, nearly in the order of the files.

    Requests that are joined from several lines come last.
    """
    run = _Run(log_files(paths), Fields(fields), account, progress)
    exchanges = joined(chain.from_iterable(run.entries_by_file()), account)
    if (first := next(exchanges, None)) is None:
        raise UnusableInput(run.refusal())
    yield first
    yield from exchanges
    if run.unreadable:
        account.caution(f"{listed(run.unreadable, 3)}, in which no request was found")


class _Run:
    def __init__(
        self, files: list[str], fields: Fields, account: Account, progress: Progress | None
    ) -> None:
        self._files, self._fields, self._account = files, fields, account
        self._progress = progress
        self._done, self._total = 0, total_bytes(files)
        self.unreadable: dict[str, str] = {}  # each file's name, with the cause and the remedy

    def entries_by_file(self) -> Iterator[Iterator[Exchange | Part]]:
        for path in self._files:
            name = _name(path)
            seekable = path if path != STDIN and Path(path).is_file() else None
            try:
                yield read_file(name, self._blocks(path), self._fields, self._account, seekable)
            except Unreadable as problem:
                self.unreadable[name] = str(problem)

    def refusal(self) -> str:
        if not self.unreadable:
            cause = "holds only responses whose requests are not in it"
            return f"{listed(map(_name, self._files), 3)}: {cause}. Give the whole log."
        # An unknown layout has more to say than an empty file beside it.
        message, others = max(self.unreadable.values(), key=len), len(self._files) - 1
        rest = f"\n\nNo request was found in {counted(others, 'other file')} either."
        return message + rest if others else message

    def _blocks(self, path: str) -> Blocks:
        try:
            with nullcontext(sys.stdin.buffer) if path == STDIN else Path(path).open("rb") as file:
                while block := file.read(BLOCK):
                    self._done += len(block)
                    if self._progress:
                        self._progress(self._done, self._total)
                    yield block
        except OSError as error:
            raise UnusableInput(f"{_name(path)}: {error.strerror}. Check the path.") from None


def _name(path: str) -> str:
    return "<stdin>" if path == STDIN else path
