"""Sets text in paragraphs and tables of a given width, as a terminal measures it."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest
from typing import Literal

from rich.cells import cell_len, chop_cells, set_cell_size

from driftlint.core.wording import printable

# What a piece of text is for. Its colour, if any, is for the command line to choose.
TextRole = Literal["plain", "strong", "quiet", "label", "bad", "alarm", "caution", "good"]
Styled = tuple[str, TextRole]
ScreenLine = list[Styled]

_GAP = "  "
_NARROWEST = 12
_COMMAND = re.compile(r"`(driftlint [^`]+)`[.,;]?")
_SHELL_WORD = re.compile(r"""(?:--\S+ (?!-))?(?:'[^']*'|"[^"]*"|\S)+""")
_NAME_PART = re.compile(r"[^./_-]*[./_-]*")


def paragraph(
    parts: Sequence[Styled], width: int, first: Styled = ("", "plain"), indent: int | None = None
) -> list[ScreenLine]:
    """Wrap text after `first`, with the other lines under its start, or at `indent`."""
    margin = cell_len(first[0]) if indent is None else indent
    lines, used, is_empty = [[first]], cell_len(first[0]), True
    for text, role in parts:
        for word in printable(text).split():
            for position, piece in enumerate(_pieces(word, max(width - margin, 2))):
                space = "" if is_empty or position else " "
                if not is_empty and used + cell_len(space + piece) > width:
                    lines.append([(" " * margin, "plain")])
                    used, space = margin, ""
                lines[-1].append((space + piece, role))
                used, is_empty = used + cell_len(space + piece), False
    return [] if is_empty else lines


def labelled(label: Styled, text: str, width: int) -> list[ScreenLine]:
    """Wrap text after a label. A command too long for its line is set so that it can be pasted."""
    margin: Styled = (" " * cell_len(label[0]), "plain")
    room = width - len(margin[0])
    if not _COMMAND.search(text) or cell_len(text) <= room:
        return paragraph([(text, "plain")], width, label)
    lines: list[ScreenLine] = []
    for position, part in enumerate(_COMMAND.split(text)):
        if position % 2:
            lines += ([margin, (line, "strong")] for line in _command_lines(part, room))
        else:
            lines += paragraph([(part, "plain")], width, margin)
    return [[label, *lines[0][1:]], *lines[1:]]


def table(
    rows: Sequence[Sequence[Styled]], width: int, right: Collection[int], *, is_clipped: bool
) -> list[ScreenLine]:
    """Set rows in columns, of which the widest are wrapped, or clipped, until they all fit."""
    columns = list(zip(*rows, strict=True))
    widths = [max(cell_len(printable(text)) for text, _ in column) for column in columns]
    # A word is broken only once no column can be wrapped between words.
    longest = ([cell_len(word) for text, _ in each for word in text.split()] for each in columns)
    words = [0 if is_clipped else max((_NARROWEST, *each)) for each in longest]
    while sum(widths) + len(_GAP) * (len(widths) - 1) > width and max(widths) > _NARROWEST:
        widest = max(range(len(widths)), key=lambda at: (widths[at] > words[at], widths[at]))
        widths[widest if widths[widest] > _NARROWEST else widths.index(max(widths))] -= 1
    lines = []
    for row in rows:
        cells = [
            [clipped([(printable(text), role)], room)]
            if is_clipped or cell_len(printable(text)) <= room
            else paragraph([(text, role)], room, indent=2)
            for (text, role), room in zip(row, widths, strict=True)
        ]
        for pieces in zip_longest(*cells, fillvalue=[]):
            line: ScreenLine = []
            for at, piece in enumerate(pieces):
                padding: Styled = (" " * (widths[at] - length(piece)), "plain")
                line += [
                    *([padding, *piece] if at in right else [*piece, padding]),
                    (_GAP, "plain"),
                ]
            while line and not line[-1][0].strip():
                line.pop()
            lines.append(line)
    return lines


def clipped(line: ScreenLine, width: int) -> ScreenLine:
    """Return a line that ends in an ellipsis where it was wider than `width`."""
    if length(line) <= width:
        return line
    kept: ScreenLine = []
    for text, role in line:
        if (room := width - 1 - length(kept)) > 0:
            kept.append((set_cell_size(text, room) if cell_len(text) > room else text, role))
    return [*kept, ("\N{HORIZONTAL ELLIPSIS}", "plain")]


def length(line: ScreenLine) -> int:
    """Return the number of columns that a line takes."""
    return sum(cell_len(text) for text, _ in line)


def _pieces(word: str, width: int) -> Iterator[str]:
    """Yield a word whole if it fits a line, and otherwise in parts that end at a separator."""
    if cell_len(word) <= width:
        yield word
    else:
        yield from (each for part in _NAME_PART.findall(word) for each in chop_cells(part, width))


def _command_lines(command: str, width: int) -> list[str]:
    lines: list[str] = []
    for word in _SHELL_WORD.findall(printable(command)):
        if lines and cell_len(f"{lines[-1]} {word} \\") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(f"  {word}" if lines else word)
    return [*(f"{line} \\" for line in lines[:-1]), lines[-1]]
