"""Compares the keywords that look at one value: bounds, patterns, formats and their like."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from driftlint.changes.change import Change, Effect, direction, restated
from driftlint.changes.reading import is_whole, written
from driftlint.core.wording import listed, quoted
from driftlint.spec import Shape

_SIZES = {"string": "Length", "array": "Items", "object": "Properties"}
_MATCHES_ALL = frozenset(
    f"{start}{middle}{end}"
    for start in ("", "^")
    for middle in (".*", "(.*)", r"[\s\S]*", ".*?")
    for end in ("", "$")
) | {"", "^"}
# Each admits all that those before it do.
_FORMAT_LADDERS = (
    ("int8", "int16", "int32", "int64", "float", "double"),
    ("uint8", "uint16", "uint32", "uint64"),
    ("uri", "uri-reference", "iri-reference"),
    ("uri", "iri", "iri-reference"),
    ("email", "idn-email"),
    ("hostname", "idn-hostname"),
)
# The formats that refuse values which their type admits. Any other is a hint for generators.
_BINDING_FORMATS = frozenset(
    {name for ladder in _FORMAT_LADDERS for name in ladder} - {"int64", "float", "double"}
    | {"date", "date-time", "time", "duration", "uuid", "ipv4", "ipv6", "regex", "json-pointer"}
)
# OpenAPI 3.1 says with these what 3.0 said with a format.
_CONTENT_FORMATS = {
    "binary": ("contentMediaType", "application/octet-stream"),
    "byte": ("contentEncoding", "base64"),
    "base64": ("contentEncoding", "base64"),
}


class _End(NamedTuple):
    strictness: tuple[float, bool]  # the greater, the fewer values pass
    keyword: str = ""
    limit: float | None = None


def compare_limits(old: Shape, new: Shape, kind: str) -> Iterator[Change]:
    if kind == "number":
        yield from _numbers(old, new)
    elif kind in _SIZES:
        for end in ("min", "max"):
            yield from compare_bound(old, new, end + _SIZES[kind])
    if kind == "string":
        yield from _patterns(old, new)
        yield from _content(old, new)
    if kind in ("string", "number"):
        yield from _formats(old, new)
    if kind == "array" and bool(unique := new.get("uniqueItems")) != bool(old.get("uniqueItems")):
        effect, verb = (Effect.NARROWS, "no longer") if unique else (Effect.WIDENS, "now")
        yield Change(effect, f"may {verb} repeat an item", unique.clause if unique else new.clause)


def compare_bound(old: Shape, new: Shape, *keywords: str, floor: int = 0) -> Iterator[Change]:
    """Of one end of a range, which several keywords may state. `floor` is a count's default."""
    was, now = _end(old, keywords, floor), _end(new, keywords, floor)
    if was.strictness == now.strictness or (was.keyword, was.limit) == (now.keyword, now.limit):
        return
    effect = Effect.NARROWS if now.strictness > was.strictness else Effect.WIDENS
    is_respelled = was.keyword and now.keyword and was.keyword != now.keyword
    before = f"{was.keyword} {was.limit}" if is_respelled else was.limit
    text = restated(now.keyword or was.keyword, before, now.limit)
    yield Change(effect, text, (new.get(now.keyword) or new).clause)


def whole_numbers(leaf: Shape, most: int) -> list[int]:
    """All that a range of integers holds, unless they are more than `most`."""
    low = _end(leaf, ("minimum", "exclusiveMinimum")).strictness[0]
    high = -_end(leaf, ("maximum", "exclusiveMaximum")).strictness[0]
    is_few = is_whole(leaf) and -math.inf < low <= high < min(low + most, math.inf)
    return list(range(int(low), int(high) + 1)) if is_few else []


def _end(shape: Shape, keywords: tuple[str, ...], floor: int = 0) -> _End:
    sign = 1 if keywords[0].startswith("min") else -1
    is_number = keywords[0].endswith("imum")

    def end(keyword: str, value: float) -> _End:
        limit, is_exclusive = sign * value, keyword.startswith("exclusive")
        if is_number and is_whole(shape):
            limit, is_exclusive = math.floor(limit) + 1 if is_exclusive else math.ceil(limit), False
        return _End((limit, is_exclusive), keyword, value)

    ends = (end(keyword, bound.value) for keyword in keywords if (bound := shape.get(keyword)))
    return max(ends, default=_End((floor if sign > 0 and not is_number else -math.inf, False)))


def _numbers(old: Shape, new: Shape) -> Iterator[Change]:
    def steps(shape: Shape) -> list[Fraction]:
        stated = [Fraction(str(each.value)) for each in shape.keywords.get("multipleOf", ())]
        return [*stated, Fraction(1)] if is_whole(shape) else stated

    def phrase(shape: Shape) -> str:
        stated = (quoted(each.value) for each in shape.keywords.get("multipleOf", ()))
        name = "an integer" if is_whole(shape) else "a number"
        return f"{name} in steps of {step}" if (step := listed(stated)) else name

    def implies(these: list[Fraction], those: list[Fraction]) -> bool:
        return all(any(this % that == 0 for this in these) for that in those)

    was, now = steps(old), steps(new)
    if effect := direction(narrows=not implies(was, now), widens=not implies(now, was)):
        where = new.get("multipleOf") or new.get("type") or new
        yield Change(effect, f"is now {phrase(new)} (was {phrase(old)})", where.clause)
    yield from compare_bound(old, new, "minimum", "exclusiveMinimum")
    yield from compare_bound(old, new, "maximum", "exclusiveMaximum")


def _patterns(old: Shape, new: Shape) -> Iterator[Change]:
    was, now = (
        {
            p.value: p.clause
            for p in shape.keywords.get("pattern", ())
            if p.value not in _MATCHES_ALL
        }
        for shape in (old, new)
    )
    lost, gained = [p for p in was if p not in now], [p for p in now if p not in was]
    if lost or gained:
        # Whether one pattern covers another is not worked out, and few clients rely on one.
        effect = Effect.UNCLEAR if lost and gained else Effect.MAY_WIDEN if lost else Effect.NARROWS
        text = restated("the pattern", *(listed(map(quoted, p)) or None for p in (lost, gained)))
        clause = now[gained[0]] if gained else new.clause
        yield Change(effect, text, clause)


def _formats(old: Shape, new: Shape) -> Iterator[Change]:
    stated = (old.get("format"), new.get("format"))
    was, now = (f.value if f and f.value not in _CONTENT_FORMATS else None for f in stated)
    if was == now:
        return
    if was and now:
        ladder = next((each for each in _FORMAT_LADDERS if was in each and now in each), None)
        is_wider = ladder and ladder.index(now) > ladder.index(was)
        effect = Effect.REPLACES if not ladder else Effect.WIDENS if is_wider else Effect.NARROWS
    elif (was or now) in _BINDING_FORMATS:
        effect = Effect.NARROWS if now else Effect.WIDENS
    else:
        effect = Effect.REMARKS
    text = restated("the format", *(quoted(name) if name else None for name in (was, now)))
    yield Change(effect, text, (stated[1] or new).clause, probe="present")


def _content(old: Shape, new: Shape) -> Iterator[Change]:
    def stated(shape: Shape, keyword: str) -> str | None:
        if (node := written(shape, keyword)) and type(node.value) is str:
            return node.value.lower()
        form = shape.get("format")
        implied_keyword, value = _CONTENT_FORMATS.get(form.value if form else "", ("", ""))
        return value if implied_keyword == keyword else None

    for keyword in ("contentMediaType", "contentEncoding"):
        if (was := stated(old, keyword)) != (now := stated(new, keyword)):
            text = restated(keyword, *(quoted(name) if name else None for name in (was, now)))
            effect = direction(narrows=bool(now), widens=bool(was))
            where = written(new, keyword) or new.get("format") or new
            yield Change(effect, text, where.clause, probe="present")
