"""Edits that take members out of a mapping or a list, and put others in."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import msgspec

from driftlint.documents import Span
from driftlint.fix.change import ManualError
from driftlint.fix.edit.spelling import FileStyle

_COMMA = re.compile(r"(?:\s|#[^\n]*\n)*+,")
_REST_OF_LINE = re.compile(r"[ \t]*,?[ \t]*(?:#[^\r\n]*)?(?=\r?\n|\Z)")
_SPACES = re.compile(r"[ \t]*")
_DASH = re.compile(r"[ -]*- +")


class Edit(NamedTuple):
    """A replacement of the characters from `start` up to `end` by `text`."""

    start: int
    end: int
    text: str = ""


class CollectionLayout(msgspec.Struct, frozen=True, dict=True):
    """The positions of the members of one mapping or list in a file's text.

    Edits must leave at least one of the members in place.
    """

    text: str
    members: Sequence[Span]
    style: FileStyle

    def before(self, member: Span) -> str:
        """Return the text that precedes a member on its first line."""
        return self.text[self.text.rfind("\n", 0, member.key_start) + 1 : member.key_start]

    def line_end(self, member: Span) -> int:
        """Return the offset at which a member's last line ends, before the line break."""
        found = self.text.find("\n", end_of(self.text, member))
        return len(self.text) if found < 0 else found - (self.text[found - 1] == "\r")

    def lines(self, member: Span) -> Edit:
        """Return the edit that removes a member's lines.

        It takes the line break before them, as a file's last line may have none after it.
        """
        start = member.key_start - len(self.before(member))
        if not start:
            return Edit(0, self.text.find("\n", self.line_end(member)) + 1)
        return Edit(start - 1 - (self.text[start - 2] == "\r"), self.line_end(member))


class BlockLayout(CollectionLayout, frozen=True):
    """A YAML block collection, whose members are set apart by lines and indentation."""

    def edits(
        self, removed: Set[int], added: Mapping[int, list[str]], *, is_list: bool
    ) -> Iterator[Edit]:
        """Yield the edits that remove the members at some positions, and insert new ones.

        `added` holds the texts of the new members by the position that they follow.
        """
        if is_list and not self._has_plain_dashes:
            raise ManualError("the list's entries do not stand beside their dashes")
        for position in removed:
            member = self.members[position]
            is_first_on_line = self.before(member).strip() == ("-" if is_list else "")
            yield self.lines(member) if is_first_on_line else self._after_dash(position)
        for position, texts in added.items():
            member = self.members[position]
            lead = self.before(member)
            lead = re.sub(r"-(?=.*-)", " ", lead) if is_list else " " * len(lead)
            end = self.line_end(member)
            yield Edit(end, end, "".join(self.style.newline + lead + text for text in texts))

    @cached_property
    def _has_plain_dashes(self) -> bool:
        return all(_DASH.fullmatch(self.before(each)) for each in self.members)

    def _after_dash(self, position: int) -> Edit:
        """Return the edit that removes the key that follows a list entry's dash.

        The next key moves up, unless a comment is between them.
        """
        member, following = self.members[position], self.members[position + 1]
        end = self.line_end(member)
        if self.text[end : following.key_start].isspace():
            return Edit(member.key_start, following.key_start)
        return Edit(member.key_start - 1, end)


class FlowLayout(CollectionLayout, frozen=True):
    """A JSON or YAML flow collection, whose members are in brackets and set apart by commas."""

    def edits(self, removed: Set[int], added: Mapping[int, list[str]]) -> Iterator[Edit]:
        """Yield the edits that remove and insert members, and keep the commas right.

        `added` holds the texts of the new members by the position that they follow.
        """
        last = last_kept(len(self.members), removed)
        has_last_comma = self._comma(self.members[-1]) is not None
        added = {last: [], **added}
        if self._has_loose_bracket(last):
            texts = "".join(f",{self._separator(last)}{text}" for text in added.pop(last))
            yield Edit(self.members[last].end, self.members[-1].end, texts)
            removed = {position for position in removed if position < last}
        for first, final in self._runs(removed):
            run = self.members[first]._replace(end=self.members[final].end)
            yield from self._removal(run, is_at_end=first > last)
        for position, new in added.items():
            yield from self._insertion(position, new, position < last or has_last_comma)

    def has_own_line(self, member: Span) -> bool:
        """Whether a member shares its lines with nothing but a comma and a comment."""
        return self._is_first_on_line(member) and bool(_REST_OF_LINE.match(self.text, member.end))

    def _has_loose_bracket(self, last: int) -> bool:
        """Whether the closing bracket is to move up to a member, as all after that one go.

        It does if it stands beside the final member, and no comment is in the way.
        """
        tail = self.members[last:]
        gaps = (self.text[one.end : other.key_start] for one, other in pairwise(tail))
        is_beside = len(tail) > 1 and not _REST_OF_LINE.match(self.text, tail[-1].end)
        return is_beside and not any("#" in gap for gap in gaps)

    def _runs(self, positions: Set[int]) -> list[tuple[int, int]]:
        """Return the first and last position of each run of neighbours on one line."""
        runs: list[tuple[int, int]] = []
        for position in sorted(positions):
            is_joined = position - 1 in positions and not self._ends_line(position - 1)
            runs.append((runs.pop()[0] if is_joined else position, position))
        return runs

    def _removal(self, member: Span, is_at_end: bool) -> Iterator[Edit]:
        comma = self._comma(member)
        if self.has_own_line(member):
            yield self.lines(member)
        elif is_at_end and self._is_first_on_line(member):
            # The indentation stays: YAML 1.2 refuses a bracket to the left of its block.
            yield Edit(member.key_start, member.end)
        elif is_at_end or _REST_OF_LINE.match(self.text, member.end):
            yield Edit(self._start_of_spaces(member), member.end)
        else:
            spaces = _SPACES.match(self.text, member.end if comma is None else comma + 1)
            assert spaces
            yield Edit(member.key_start, spaces.end())
        if comma is not None:
            yield Edit(comma, comma + 1)

    def _insertion(self, position: int, texts: list[str], needs_comma: bool) -> Iterator[Edit]:
        """Yield the edits that insert members after a position.

        `needs_comma` says whether a comma is to follow the last of them.
        """
        member = self.members[position]
        comma = self._comma(member)
        separator = self._separator(position)
        if texts and self.has_own_line(member) and (comma or 0) < self.line_end(member):
            if comma is None:
                yield Edit(member.end, member.end, ",")
            lines = ",".join(separator + text for text in texts) + ("," if needs_comma else "")
            yield Edit(self.line_end(member), self.line_end(member), lines)
            return
        if texts:
            yield Edit(member.end, member.end, "".join(f",{separator}{text}" for text in texts))
        if comma is not None and not needs_comma:
            yield Edit(comma, comma + 1)

    def _separator(self, position: int) -> str:
        """Return the white space before a member that is inserted after a position."""
        member = self.members[position]
        is_spread = self._is_first_on_line(member) and self._ends_line(position)
        return self.style.newline + self.before(member) if is_spread else self._gap()

    def _ends_line(self, position: int) -> bool:
        """Whether no other member follows the one at a position on its last line."""
        member, *following = self.members[position : position + 2]
        return not following or "\n" in self.text[member.end : following[0].key_start]

    def _is_first_on_line(self, member: Span) -> bool:
        return self.text.endswith("\n", 0, self._start_of_spaces(member))

    def _start_of_spaces(self, member: Span) -> int:
        start = member.key_start
        while self.text.endswith((" ", "\t"), 0, start):
            start -= 1
        return start

    def _gap(self) -> str:
        if len(self.members) > 1:
            between = self.text[self.members[0].end : self.members[1].key_start]
            if between.strip(" ") == ",":
                return between.partition(",")[2]
        return self.style.comma[1:]

    def _comma(self, member: Span) -> int | None:
        found = _COMMA.match(self.text, member.end)
        return found.end() - 1 if found else None


def last_kept(count: int, removed: Set[int]) -> int:
    """Return the last of `count` positions that is not removed, or -1 if all are."""
    return next((position for position in reversed(range(count)) if position not in removed), -1)


def end_of(text: str, member: Span) -> int:
    """Return where a member ends, without the line breaks in a block scalar's span."""
    end = member.end
    while end > member.key_start and text[end - 1].isspace():
        end -= 1
    return end


def edited(text: str, edits: Sequence[Edit], start: int = 0, end: int | None = None) -> str:
    """Return the text from `start` to `end` with the edits applied.

    Removals may overlap.
    """
    pieces = []
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[start : edit.start], edit.text]
        start = max(start, edit.end)
    return "".join([*pieces, text[start:end]])
