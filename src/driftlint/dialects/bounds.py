"""Bounds in prose: "at most 512 characters", "must not exceed 5", "in (0, 1]"."""

import re
from collections.abc import Iterator

from driftlint.core.complaint import UNSTATED, Complaint
from driftlint.core.values import Json, is_number
from driftlint.dialects.literals import NUMBER, read_number

_WORD_NUMBERS = {"zero": 0, "one": 1, "two": 2}
_LIMIT = rf"[`'\"]?(?P<limit>{NUMBER}|(?:zero|one|two)\b)"
_OR_EQUAL = r"(?P<equal> or equals?(?: to)?|=)?"
_COMPARISON = re.compile(
    rf"(?:(?P<above>(?:greater|more|larger|higher|longer|bigger) than|above|over|>)"
    rf"|(?:less|fewer|smaller|lower|shorter) than|below|under|<){_OR_EQUAL}"
    rf" ?(?:the )?(?:allowed )?(?P<named>(?:max|min)(?:imum)? (?:of )?)?{_LIMIT}"
)
_FILLER = r"(?:[ :(=]{1,3}[a-z_'`]{1,20}){0,5}?[ :(=]{1,3}"
_INCLUSIVE = re.compile(
    rf"\b(?:(?P<least>at least|minimum|min)|at most|up to|maximum|max|exceed(?:s|ed)?|limit(?:ed)?)"
    rf"{_FILLER}{_LIMIT}"
)
_OR_MORE = re.compile(rf"(?<![\w.]){_LIMIT}(?: \w+)? or (?:(?P<least>more|greater)|less|fewer)\b")
_RANGE = re.compile(
    rf"\b(?:between|from|range|in|within|interval)(?: of)?:? ?(?P<open>[\[(])?(?P<low>{NUMBER})"
    rf"(?:, ?| and | to | ?- ?|\.\.=?)(?P<high>{NUMBER})(?P<close>\)| \(?exclusive)?"
)
_EXACTLY = re.compile(rf"(?:exactly|have length(?: of)?) {_LIMIT}(?! of)")
_SIGNS = (
    (re.compile(r"non-?negative|(?:not|n't) be negative|positive or zero"), (True, False, 0)),
    (re.compile(r"(?<!not )(?:be|expected)(?: an?)?(?: strictly)? positive"), (True, True, 0)),
    (re.compile(r"(?:must|should) be(?: an?)?(?: strictly)? negative"), (False, True, 0)),
)
_NEGATED = re.compile(r"(?:not|n't|\bno|never) (?:be |have |contain )?$")
_STATES_RULE = re.compile(
    r"\b(?:ensure|must|should|expect(?:s|ed)|be|needs?|requires?|only|use|have|contain|no)\b"
)
_UNITS = (
    (re.compile(r"\btokens?\b|\bcontext (?:length|window)|\d ?(?:bytes|[kmg]i?b)\b"), None),
    (re.compile(r"\bchar(?:acter)?s?\b|\bstring (?:too|to have|length)"), "Length"),
    (re.compile(r"\b(?:items?|elements?|entries|entry)\b|\b(?:array|list) (?:too|len)"), "Items"),
    (re.compile(r"\d (?:properties|keys)\b"), "Properties"),
    (re.compile(r"\blength\b|\b(?:long|short)(?:er)?\b"), "Length"),
)

# Whether it is a lower bound, whether it is strict, and the number.
Bound = tuple[bool, bool, int | float]


def read_bounds(sentence: str, value: Json) -> tuple[Complaint, ...]:
    """One complaint for each bound, but for those that the echoed `value` is seen to keep."""
    text = sentence.lower()
    bounds: dict[bool, Bound] = {}
    for bound in _find_bounds(text):
        bounds.setdefault(bound[0], bound)
    broken = [bound for bound in bounds.values() if is_number(value) and _breaks(value, bound)]
    unit = next((unit for pattern, unit in _UNITS if pattern.search(text)), "")
    if unit != "" and is_number(value):
        value = UNSTATED  # a count, and not the value itself
    return tuple(
        Complaint(
            keyword=None if unit is None else bound_keyword(lower, strict, unit),
            limit=limit + (1 if lower else -1) if unit and strict else limit,
            value=value,
        )
        for lower, strict, limit in broken or bounds.values()
    )


def bound_keyword(is_lower: bool, is_strict: bool, unit: str = "") -> str:
    """`unit` is "Length", "Items" or "Properties", or empty for a number's own bound."""
    if unit:
        return ("min" if is_lower else "max") + unit
    if is_strict:
        return "exclusiveMinimum" if is_lower else "exclusiveMaximum"
    return "minimum" if is_lower else "maximum"


def _find_bounds(text: str) -> Iterator[Bound]:
    if match := _RANGE.search(text):
        is_open = bool(match["close"]) and "exclusive" in match["close"]
        yield True, is_open or match["open"] == "(", read_number(match["low"])
        yield False, is_open or bool(match["open"] and match["close"]), read_number(match["high"])
    if match := _EXACTLY.search(text):
        yield from ((is_lower, False, _limit(match)) for is_lower in (True, False))
    compared = [_compare(match, text) for match in _COMPARISON.finditer(text)]
    yield from compared
    for pattern in () if compared and "at " not in text else (_INCLUSIVE, _OR_MORE):
        for match in pattern.finditer(text):
            yield bool(match["least"]), False, _limit(match)
    yield from (bound for pattern, bound in _SIGNS if pattern.search(text))


def _compare(match: re.Match[str], text: str) -> Bound:
    before = text[max(0, match.start() - 200) : match.start()]
    is_lower, is_strict = bool(match["above"]), not match["equal"]
    # "is greater than 5" tells what is wrong, and "must be greater than 5" what is right.
    is_formula = match[0][0] in "<>" and not before.rstrip()[-1:].isdigit()
    states_fault = not is_formula and not _STATES_RULE.search(before)
    if match["named"] or states_fault != bool(_NEGATED.search(before)):
        is_lower, is_strict = not is_lower, not is_strict
    return is_lower, is_strict, _limit(match)


def _limit(match: re.Match[str]) -> int | float:
    word = match["limit"]
    return _WORD_NUMBERS[word] if word in _WORD_NUMBERS else read_number(word)


def _breaks(value: float, bound: Bound) -> bool:
    is_lower, is_strict, limit = bound
    return is_strict if value == limit else (value < limit) == is_lower
