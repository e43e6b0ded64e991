"""What a sentence says was broken: the keyword, its limit and the value. Not the field."""

import re
from collections.abc import Callable
from functools import lru_cache

from driftlint.core.complaint import UNSTATED, Complaint
from driftlint.core.values import Json
from driftlint.dialects.bounds import read_bounds
from driftlint.dialects.literals import NUMBER, QUOTED, TYPES, read_choices, read_number, read_word

MAX_SENTENCE_LENGTH = 2000

_TYPE = "|".join(
    name for name in sorted(TYPES, key=len, reverse=True) if name not in ("model", "set")
)
_WORD = rf"{QUOTED}|{NUMBER}(?![\w-])"
_NOUN = r"(?:field|param(?:eter)?|propert(?:y|ies)|key|arg(?:ument)?|attribute|option|name)s?\b"
_LIMITS: dict[str, Callable[[str], Json]] = {
    "choices": read_choices,
    "type": lambda name: TYPES.get(name.lower(), UNSTATED),
    "number": read_number,
    "pattern": lambda text: text[1:-1] if text[0] in "'\"`/" and text[-1] == text[0] else text,
    "format": lambda name: name.lower().replace("url", "uri").replace("datetime", "date-time"),
}

# A keyword, the words for it, and the limit that they imply. The first to match wins.
_BEFORE_BOUNDS = (
    ("syntax", r"(?:invalid|malformed|bad|not(?: a)?(?: be)? valid) json\b(?! (?:schema|payload r))"),
    ("syntax", r"json.?(?:decode|parse|syntax)|(?:pars|decod)(?:e|ing) (?:\w+ ){0,4}json\b(?! sch)"),
    ("syntax", r"(?:token|end) .{0,40}json|expecting (?:value|property name|'.' delim)|be valid json"),
    ("enum", r"(?<!least )(?<!exactly )(?<!only )(?<!most )\bone of(?: the)?(?: (?:allowed|following"
             r"|supported|valid|these))?(?: \w+(?=:)| values)?:? ?(?P<choices>.*)"),
    ("enum", r"\b(?:allowed|permitted|supported|valid|accepted|available|possible)(?: \w+)?"
             r"(?: (?:are|include):?|(?<!not allowed)(?<!not supported)(?<!not valid):) (?P<choices>.+)"),
    ("enum", r"(?:choose from:?|be in(?= [\[({]['\"a-z])|not in(?= [\[({]['\"a-z])) (?P<choices>.+)"),
    ("enum", rf"(?:(?:must|should) be|expected)(?: either)? (?!`(?:{_TYPE})\b)(?P<choices>['\"`].+)"),
    ("enum", r"(?:must|should) be either (?P<choices>.+)"),
    ("pattern", r"match(?:es)?(?: the)?(?: required)?(?: (?:pattern|regex|regular expression):?"
                r"|(?= ['\"/]))(?: (?P<pattern>'.*'|\".*\"|`.*`|\S+))?"),
    ("multipleOf", rf"(?:multiple of|divisible by) (?P<number>{NUMBER})"),
)  # fmt: skip
_AFTER_BOUNDS = (
    ("additionalProperties", rf"\b(?:unknown|unexpected|unrecogni[sz]ed|extra|additional|unpermitted"
                             rf"|unsupported|unevaluated) (?:request |keyword |query )?{_NOUN}"
                             r"|extra inputs|should not exist|\" is not allowed$"),
    ("type", r"(?:not|n't) be (?:null|none)|(?:none|null) is not (?:an )?allowed"),
    ("minLength", r"(?:not|n't|not allowed to) be (?:an? )?(?:empty|blank)|non-?empty|is (?:empty|blank)"
                  r"|\bempty (?:string|array|list)"),
    ("required", r"\b(?:is|are|field) (?:a )?(?:required|mandatory)|\bmissing\b|^required\b"
                 r"|required (?:property|field|key)|must be (?:provided|specified|present|set$)"
                 r"|not (?:provided|present)|\b(?:needs|requires) [`'\"\w]+\.?$|received undefined"),
    ("format", r"(?:valid|format) \"?(?P<format>e-?mail|url|uri|uuid|date-?time|date|ipv[46])\b"),
    ("type", rf"(?:\bbe|expected|not|of type|to|type:)(?: an?)?(?: valid| json| of type)? [`'\"]?"
             rf"(?P<type>{_TYPE})\b(?! of(?! \w+s\b))"),
    ("type", r"(?:invalid|wrong|incorrect|unexpected) (?:input |data ?)?type|type mismatch"),
    ("uniqueItems", r"duplicate|non-unique|be unique"),
    ("anyOf", r"schema in (?:any|one)of|any of the given schemas|any variant of untagged"),
    ("maxLength", r"too long"),
    ("minLength", r"too short"),
    ("maxItems", r"too many (?:items|elements)"),
    ("maximum", r"too (?:large|big|high)"),
    ("minimum", r"too (?:small|low)"),
    ("enum", r"valid (?:choice|enum|option)|not included in the list|equal to constant|has no \w+ "
             r"(?:called|named)|\bno \w+ (?:is )?(?:called|named)|(?:unsupported|unknown|unrecogni[sz]ed)"
             r" (?!error|media)|not (?:an? )?(?:supported|known|recogni[sz]ed)|does not support ['\"`]"),
)  # fmt: skip
_IMPLIED_LIMITS = {"uniqueItems": True}

_ECHOES = (
    rf"\b(?:got|received|given|found|was|not):? (?P<value>{_WORD})(?! (?:\w+ )?(?:items|tokens))",
    rf"\b(?:called|named|support|value:?|variant) (?P<value>{_WORD})(?!:| does| is not supported)",
    r"\b(?:called|named|got:?) (?P<value>[\w.-]{1,64}?)\.?$",
    rf"(?:^|: |\w )(?P<value>{_WORD}) (?:is not (?:one of|a valid|in)|does not exist)",
    rf"\b(?:unsupported|unknown|invalid|unrecogni[sz]ed) (?!{_NOUN})\w+:? (?P<value>{_WORD})(?!:)",
    r"\b(?:unsupported|unknown|invalid) \w+: (?P<value>[\w.-]{1,64}?)\.?$",
)
_CONDITION = (
    r"\b(?:with|for|by|on|in) (?:this|that|the (?:selected|requested|current)) model|\bunless\b"
    r"|\b(?:when|if) (?!pars|valid|you)|[\w`] \+ [\w`]|together|mutually|\bboth\b|at the same time"
    r"|combin(?:ed|ation)|(?:used|set|compatible) with|\bwithout\b|(?:least|exactly|only) one of"
)
_ELSEWHERE = re.compile(r"[\w`] \+ [\w`]|(?:least|exactly|only) one of")


def clip(message: str) -> str:
    """The start and the end of a long message, as either may hold the cause."""
    if len(message) <= MAX_SENTENCE_LENGTH:
        return message
    half = MAX_SENTENCE_LENGTH // 2 - 1
    return f"{message[:half]}\n{message[-half:]}"


def read_rule(message: Json) -> tuple[Complaint, ...]:
    """At least one complaint, with no field. Its keyword is None if the message gives none."""
    return _read_rule(clip(message).strip()) if type(message) is str else (Complaint(),)


def search(pattern: str, text: str) -> re.Match[str] | None:
    """Patterns are compiled on first use, as most runs read no prose."""
    return _compile(pattern).search(text)


@lru_cache(maxsize=256)
def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


@lru_cache(maxsize=2048)
def _read_rule(sentence: str) -> tuple[Complaint, ...]:
    value = _echoed_value(sentence)
    complaints = (
        _match(_BEFORE_BOUNDS, sentence, value)
        or read_bounds(sentence, value)
        or _match(_AFTER_BOUNDS, sentence, value)
        or (Complaint(value=value),)
    )
    if _ELSEWHERE.search(sentence):
        return (Complaint(is_conditional=True),)
    if search(_CONDITION, sentence):
        return tuple(complaint._replace(is_conditional=True) for complaint in complaints)
    return complaints


def _match(phrases: tuple[tuple[str, str], ...], text: str, value: Json) -> tuple[Complaint, ...]:
    for keyword, pattern in phrases:
        if match := search(pattern, text):
            stated = (_LIMITS[name](words) for name, words in match.groupdict().items() if words)
            limit = next(stated, _IMPLIED_LIMITS.get(keyword, UNSTATED))
            if keyword == "minLength" and "short" not in match[0].lower():
                keyword, limit = "minItems" if search(r"array|list\b", text) else keyword, 1
            if keyword in ("required", "syntax", "additionalProperties"):
                value = UNSTATED
            return (Complaint((), keyword, None, limit, value),)
    return ()


def _echoed_value(sentence: str) -> Json:
    for pattern in _ECHOES:
        if match := search(pattern, sentence):
            is_type_name = match["value"].strip("`") in TYPES and match["value"] != "null"
            return UNSTATED if is_type_name else read_word(match["value"])
    return UNSTATED
