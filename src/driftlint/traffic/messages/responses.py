"""Finds the answer for a response that was printed without a status.

Only its operation's schema is held against it, so any answer on the right route will do.
"""

from itertools import pairwise, takewhile

from driftlint.traffic.messages.held import NEARBY, HeldItems, HeldMessage, HeldRequest, of_source
from driftlint.traffic.messages.notes import Note

_Item = HeldRequest | HeldMessage


def answer_for(held: HeldItems, at: int, placed: HeldMessage, note: Note) -> HeldRequest | None:
    """Return the answer with a response's id, or one beside it if all those share a route."""
    if note.tag and (tagged := held.with_tag(at, placed, note.tag)):
        return tagged
    before = list(of_source(reversed(held.items[max(at - NEARBY, 0) : at]), placed))
    if before and type(before[0]) is HeldRequest and held.is_outgoing(before[0]):
        return None  # it may be what that call returned
    before, after = (
        [each for each in side if _counts(held, each)]
        for side in (before, of_source(held.items[at + 1 : at + NEARBY], placed))
    )
    if any(_is_response(each) for side in (before, after) for each in _up_to_an_answer(side)):
        return None  # requests overlap, or one prints several
    following = _leading_answers(after[len(_up_to_an_answer(after)) :])
    rivals = following[1:] + _leading_answers(before[:1])
    if any(all(map(_is_response, pair)) for side in (before, after) for pair in pairwise(side)):
        # Requests overlap nearby, so its answer may be further off.
        rivals = [each for each in before + after if isinstance(each, HeldRequest)]
    rivals = [each for each in rivals if each.status in note.statuses and not each.only_reads]
    answers = following[:1] + rivals
    return answers[0] if len({each.route for each in answers}) == 1 else None


def _counts(held: HeldItems, item: _Item) -> bool:
    """Whether an item is a step in serving some request."""
    return not held.is_outgoing(item) if isinstance(item, HeldRequest) else bool(item.note)


def _is_response(item: _Item) -> bool:
    return bool(isinstance(item, HeldMessage) and item.note and item.note.role == "printed")


def _up_to_an_answer(items: list[_Item]) -> list[_Item]:
    return list(takewhile(lambda each: type(each) is HeldMessage, items))


def _leading_answers(items: list[_Item]) -> list[HeldRequest]:
    leading = takewhile(lambda each: type(each) is HeldRequest, items)
    return [each for each in leading if isinstance(each, HeldRequest)]
