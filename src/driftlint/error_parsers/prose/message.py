"""Guesses which field a message in free prose is about, and what it says of that field."""

import re
from functools import lru_cache

from driftlint.core.places import Part
from driftlint.core.server_error import ServerError
from driftlint.core.values import UNSTATED
from driftlint.error_parsers.paths import PARTS, read_path, split_likely_part
from driftlint.error_parsers.prose.phrases import clip, read_rule, search
from driftlint.error_parsers.prose.vocabulary import PAGE_START

MAX_CLAUSES = 20

_PATH = r"(?:\$\.)?[a-z_][\w-]{0,63}(?:[./][\w-]{1,64}|\[\d{1,9}\]){0,12}"
_NAME = rf"(?<![\w'\"`./-])(?P<quote>['\"`]?)(?P<name>{_PATH})(?P=quote)(?![\w-])"
_QUOTED_NAME = rf"(?<!\w)(?P<quote>['\"`])(?P<name>{_PATH})(?P=quote)"
_NOUN = r"(?:field|param(?:eter)?|propert(?:y|ies)|key|arg(?:ument)?|attribute|column|header)"
_NOUNS = rf"{_NOUN}(?:s|\(s\))?"
_VERB = (
    r"(?:must|should|is|are|was|has|have|cannot|can't|can|may|does|needs|requires|exceeds?"
    r"|contains|expects|not|too|out of|required|missing|only|longer|shorter)\b"
)
_REFUSAL = r"(?:missing|invalid|unknown|unsupported|unexpected|unrecogni[sz]ed|bad|empty|extra)"

# Patterns that capture a field's name, most reliable first.
_NAME_PATTERNS = (
    rf"^(?:either|(?:at least|exactly|only) one of) {_NAME}",
    rf"\bmust (?:provide|specify) (?:an? |the )?{_NAME} {_NOUN}",
    rf"\b(?:needs|requires) (?=\w+_|['\"`]){_NAME}\.?$",
    rf"\b{_NOUNS}(?: supplied| provided| named)?:? \[?{_QUOTED_NAME}",
    rf"\b(?:{_REFUSAL}|required) (?:\w+ )?{_NOUNS}(?: supplied)?:? \[?{_NAME}",
    rf"(?:^|[:,] )(?:the )?(?:(?:value|length|size|number) of |{_NOUN} )?{_NAME}"
    rf"(?: {_NOUN}| value| length| size| list| array| tokens)?"
    rf"(?: \(.{{1,20}}\)|=\S{{1,20}}| -?[\d.]{{1,20}})? (?:{_VERB}|\+)",
    rf"(?:^|: ){_NAME}: ",
    rf"\b(?:for|at|in|of) (?:the )?(?:{_NOUN} )?(?=['\"`]|\w+[_.]\w){_NAME}",
    rf"\b(?:value|type) for (?:the )?(?:{_NOUN} )?{_NAME}",
    rf"\b{_REFUSAL} (?:required )?{_NAME}(?: {_NOUN}| value| name| id)?(?:[:.,;]|$| ['\"`(\d-])",
    rf"\b{_REFUSAL} {_QUOTED_NAME}",
    rf"\b{_REFUSAL} {_NAME} (?:name|id|value)\b",
    rf"\b(?:no|the(?: requested)?) {_NAME} (?:(?:is )?(?:called|named|provided)|['\"`])",
    rf"^{_NAME} ['\"`]",
    rf"\b(?:too many|is not a valid) {_NAME}(?:[:.,]|$)",
    rf"(?=`|[a-z]+_[a-z]){_NAME}",
)
# Words that the patterns capture, but that are field names only when quoted.
_ORDINARY_WORDS = """
    a an the this that it there you we they i and or but of in is are was be not no one all
    any some each both either which what something nothing input value values request
    requests body payload json data field fields parameter parameters param property properties key
    argument string number integer array list object type item items element length size error
    errors exception failed failure invalid missing required unknown unexpected expected validation
    warning note detail details message reason got given allowed permitted server service method
    resource route endpoint access token credentials authentication authorization permission limit
    quota could would will did do syntax entity found
    supported unsupported too ensure must should cannot
    may can does provided maximum minimum only
"""
_ORDINARY = frozenset(_ORDINARY_WORDS.split())
# Ordinary words that are also field names when they open a sentence in lower case.
_COMMON_FIELD_NAMES = (
    "size",
    "limit",
    "type",
    "length",
    "message",
    "items",
    "method",
    "data",
    "key",
)
_NOT_ABOUT_INPUT = (
    r"overloaded|(?:currently|still) loading|not ready|timed? ?out\b(?! must)|try again later"
    rf"|rate limit|too many requests|out of memory|api key|{PAGE_START}|traceback \(most"
)
_NEXT_CLAUSE = re.compile(rf"[;\n]\s*|(?:[,.]| and) (?=[\w.'\"`]{{1,80}} {_VERB})")
# `messages.1.content`, or after the name of the request's type: `Request.contents[3].parts[0]`.
_INDEXED_PATH = re.compile(
    r"(?<![\w./-])(?:[A-Z]\w+\.)?((?:[a-z_]\w*\.)*[a-z_]\w*s(?:\[\d{1,4}\]|\.\d{1,4}(?!\w))"
    r"(?:\.\w+|\[\d{1,4}\])*)"
)
_EXCEPTION = re.compile(r"(?:Error|Exception|_error)$|^(?:[a-z_]+\.)+(?:[A-Z][a-z]+){2,}$")
_SECOND = re.compile(rf" and (['\"`])({_PATH})\1 {_VERB}")  # "`a` and `b` must be"
_MORE_NAMES = re.compile(
    rf"(?:, ?| and )['\"`]?({_PATH})['\"`]?(?=,| and | not |[.\])]?$)", re.IGNORECASE
)


def read_prose(message: str) -> tuple[ServerError, ...]:
    """Return the errors in a prose message, whose fields are marked as guesses.

    There are none if the message names no field and no keyword.
    """
    return _read_prose(clip(message).strip())


@lru_cache(maxsize=2048)
def _read_prose(message: str) -> tuple[ServerError, ...]:
    clauses = _NEXT_CLAUSE.split(message)[:MAX_CLAUSES]
    if len(clauses) > 1:
        specific = [c for clause in clauses for c in _read_clause(clause) if c.steps and c.keyword]
        if len({server_error.steps for server_error in specific}) > 1:
            return tuple(specific)
    return _read_clause(message)


def _read_clause(sentence: str) -> tuple[ServerError, ...]:
    if " " not in sentence or search(_NOT_ABOUT_INPUT, sentence):
        return ()
    rules = read_rule(sentence)
    if indexed := _INDEXED_PATH.search(sentence):
        return _at_path(indexed[1], sentence, rules)
    if rules[0].keyword == "syntax":
        return (ServerError(keyword="syntax", part="body"),)
    names = _guess_names(sentence, rules[0])
    if not names:
        return tuple(r for r in rules if (r.keyword or r.unit) and r.limit is not UNSTATED)
    part = _named_part(sentence, names[0])
    return tuple(
        split_likely_part(rule._replace(steps=read_path(name), part=part, is_guess=True))
        for name in names
        for rule in rules
    )


def _at_path(path: str, sentence: str, rules: tuple[ServerError, ...]) -> tuple[ServerError, ...]:
    """Return the errors at a path with a position in it, which is no ordinary word."""
    names = _guess_names(sentence, rules[0])
    if names and path.endswith(names[0]):
        is_of_path = True
    else:  # the sentence may be about something that the place holds
        is_of_path = not names and rules[0].keyword != "required"
    steps = read_path(path)
    return tuple(
        split_likely_part(
            (rule if is_of_path else ServerError())._replace(steps=steps, is_guess=True)
        )
        for rule in (rules if is_of_path else rules[:1])
    )


def _guess_names(sentence: str, rule: ServerError) -> list[str]:
    for pattern in _NAME_PATTERNS:
        start = 0
        while match := search(pattern, sentence, start):
            if name := _field_name(match, rule):
                is_list = rule.keyword in ("required", "additionalProperties")
                if rule.keyword and not is_list and (pair := _SECOND.match(sentence, match.end())):
                    return [name, pair[2]]
                return [name, *(_more_names(sentence, match.end()) if is_list else ())]
            start = match.end("name")
    return []


def _field_name(match: re.Match[str], rule: ServerError) -> str | None:
    name = match["name"]
    if name == rule.value or (type(rule.limit) is list and name in rule.limit):
        return None
    is_subject = match.start("name") == 0 and bool(rule.keyword)
    if match["quote"] or (is_subject and name in _COMMON_FIELD_NAMES):
        return name
    if name.lower() in _ORDINARY or _EXCEPTION.search(name):
        return None
    if name.isalpha() and name.istitle():  # the first word of a sentence
        return name.lower() if rule.keyword or rule.value is not UNSTATED else None
    return None if name.isupper() else name


def _more_names(sentence: str, position: int) -> list[str]:
    names = []
    while match := _MORE_NAMES.match(sentence, position):
        names.append(match[1])
        position = match.end()
    return names


def _named_part(sentence: str, name: str) -> Part | None:
    """Return the part of the request that a sentence puts a name in. A file has a header too."""
    beside = rf"\bheaders?\W{{1,4}}{re.escape(name)}|{re.escape(name)}\W{{1,4}}(?:\w+ )?header"
    if match := search(r"\b(query|path|header|cookie) param", sentence):
        return PARTS.get(match[1].lower())
    is_header = search(r"\bheader\b", sentence) and (
        "-" in name or re.search(beside, sentence, re.IGNORECASE)
    )
    return "header" if is_header else None
