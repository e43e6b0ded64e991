"""What an error, or the spec's prose, says of a refusal."""

import re
from collections.abc import Iterator

from driftlint.core.exchange import Stream, Text
from driftlint.core.values import Json, is_number
from driftlint.live.bench import Bench
from driftlint.live.names import alludes_to, mentions, names_a_model, words
from driftlint.live.request import ABSENT, Place, get, overlap, places_in
from driftlint.live.trial import Trial

_LONGEST = 4000
# Under these keys an error repeats the request, and so names every field in it.
_ECHOES = {"input", "body", "request", "value", "data", "received", "instance", "url", "schema"}
_ECHOED_OBJECT = re.compile(r"\{[^{}]*\}|input_value=.*?input_type")
# What validators say of any field, also of one that is not called `input` or `value`.
_BOILERPLATE = re.compile(r"\bInput (should|tag)|Value error,|Invalid input:|Extra inputs")
_RELATION = re.compile(
    r"(?i)\b(equals?|same|match(es)?|than|exceeds?|product|sum|plus|both|either|together|differ\w*"
    r"|before|after|exclusive|one of \w+ (or|and)|as many|number of|fit|divisible|multiple"
    r"|at most [a-z]\w+|at least [a-z]\w+|above|below|per|for each|needs)\b|[+<>≤≥*]"
)
_AMONG_ITEMS = re.compile(
    r"(?i)\b(duplicat\w+|unique|distinct|repeated|sum (up )?to|add up|sorted|\w+scending"
    r"|\w+creasing|same (length|size|width|number)|ragged|rectangular|alternat\w+"
    r"|(first|last) \w+ must)\b"
)
_PROHIBITION = re.compile(
    r"(?i)\b(must|otherwise|refus\w+|reject\w+|cannot|may not|not exceed|only (if|when|with)"
    r"|requires?|required (if|when|with|unless)|exclusive|either|4[02][029])\b"
)


def error_text(trial: Trial) -> str:
    if trial.result != "refused":
        return ""
    text = " ".join(_strings(trial.response))[:_LONGEST]
    return _BOILERPLATE.sub(" ", _ECHOED_OBJECT.sub(" ", text))


def others_named(bench: Bench, trial: Trial, place: Place) -> list[Place]:
    """The other fields that the error speaks of, sent or not."""
    text = error_text(trial)
    return [other for other in _others(bench, trial, place) if mentions(text, other.name)]


def states_a_relation(bench: Bench, trial: Trial, place: Place) -> bool:
    """Whether the error gives a rule across fields or items, which a schema can seldom state."""
    text = error_text(trial)
    if ("[]" in place.site.field or place.field.items) and _AMONG_ITEMS.search(text):
        return True
    # A validator's own limit holds whatever the other fields are.
    if any(is_number(each.limit) and not each.is_guess for each in trial.complaints):
        return False
    # "Exceeds the model's limit" is about no field called `model`.
    names = [each.name for each in others_named(bench, trial, place)]
    names = [name for name in names if not (names_a_model(name) or _is_unit(text, name))]
    is_measured = get(trial.request, place.steps) is not ABSENT and not place.field.shape.enum
    is_plainly_named = any(len(words(name)) > 1 or f"`{name}`" in text for name in names)
    is_related = _RELATION.search(text) or (is_measured and is_plainly_named)
    return bool(names and is_related and _is_about(text, place))


def relates(text: str, names: list[str]) -> bool:
    return bool(_RELATION.search(text)) and sum(mentions(text, name) for name in names) > 1


def is_documented(bench: Bench, trial: Trial, place: Place) -> bool:
    """Whether the spec's prose has a rule between this field and another, or among its items."""
    others = _others(bench, trial, place)
    own = _description(place)
    prose = [bench.operation.node.text("description") or "", *map(_description, others)]
    prose += map(
        _description,
        (p for p in places_in(trial.request, bench.roots) if overlap(p.steps, place.steps)),
    )
    for text in filter(None, prose):
        for sentence in filter(_PROHIBITION.search, re.split(r"(?<=[.!?])\s", text)):
            is_own = text == own or _is_about(sentence, place)
            has_other = any(text == _description(o) or mentions(sentence, o.name) for o in others)
            if is_own and (has_other or _AMONG_ITEMS.search(sentence)):
                return True
    return False


def stated_numbers(trial: Trial) -> list[Json]:
    """The limits that the error names, and then any other number in it."""
    limits = [each.limit for each in trial.complaints if is_number(each.limit)]
    found = re.findall(r"(?<![\w.])-?\d{1,12}(?:\.\d{1,6})?(?!\w)", error_text(trial))
    return list(dict.fromkeys((*limits, *(float(n) if "." in n else int(n) for n in found))))


def offered_values(trial: Trial, listed: tuple[Json, ...] = ()) -> list[Json]:
    """The values that an error gives as the right ones, in whatever form it lists them."""
    found = [
        v
        for c in trial.complaints
        if c.keyword == "enum" and type(c.limit) is list
        for v in c.limit
    ]
    text, value = error_text(trial), r"[\w][\w.:/@+-]*"
    item = rf"['\"`]?{value}['\"`]?"
    for run in re.findall(rf"{item}(?:(?:, ?(?:or |and )?| or | and | ?\| ?){item})+", text):
        names = [n.rstrip(".:") for n in re.findall(value, run) if n not in ("or", "and")]
        if any(str(each) in names for each in listed):
            found += names
    found += (v for each in _lists(trial.response) if any(v in each for v in listed) for v in each)
    if listed and all(map(is_number, listed)):
        found = [int(v) if type(v) is str and v.isdecimal() else v for v in found]
    return found


def _others(bench: Bench, trial: Trial, place: Place) -> list[Place]:
    return [
        other
        for other in places_in(trial.request, bench.roots)
        if not overlap(other.steps, place.steps) and other.name != place.name
    ]


def _is_about(text: str, place: Place) -> bool:
    return alludes_to(text, place.name)


def _is_unit(text: str, name: str) -> bool:
    """As "tokens" is in "at most 512 tokens"."""
    return not mentions(re.sub(r"\d+ \w+", "", text), name)


def _description(place: Place) -> str:
    return " ".join(
        filter(None, (part.node.text("description") for part in place.field.shape.parts))
    )


def _strings(body: Json) -> Iterator[str]:
    if type(body) is Text:
        yield body.text
    elif type(body) is str:
        yield body
    elif type(body) is Stream:
        yield from _strings([event.data for event in body.events[:1]])
    elif type(body) is list:
        yield from (text for item in body[:20] for text in _strings(item))
    elif type(body) is dict:
        for key, item in body.items():
            if key not in _ECHOES:
                yield from _strings(item)


def _lists(body: Json) -> Iterator[list[Json]]:
    if type(body) is list and all(type(item) in (str, int) for item in body):
        yield body
    elif type(body) in (dict, list):
        for item in body.values() if type(body) is dict else body:
            yield from _lists(item)
