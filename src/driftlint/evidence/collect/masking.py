"""Masks all in a server's own words that may have come from the request, or may be private."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from urllib.parse import unquote_plus

from driftlint.core.exchange import Exchange, NoBody, Text
from driftlint.core.privacy import may_keep
from driftlint.core.values import JSON_TYPES, Json
from driftlint.error_parsers import (
    exception_of,
    is_from_a_model,
    is_status_phrase,
    message_of,
    own_frame,
    template_of,
)
from driftlint.evidence.collect.common_words import in_common_words
from driftlint.evidence.collect.error_text import (
    FIGURE,
    MASK,
    SENT,
    ErrorText,
    Figures,
    with_single_masks,
)
from driftlint.evidence.collect.traits import is_tag

LONGEST = 280

# Quoted or bracketed text, to the end of the line if it was cut, and what follows a secret's name.
_VARIABLE = re.compile(
    r"""(?<!\w)[bu]?(?:'.*?(?:'(?!\w)|$)|".*?(?:"(?!\w)|$)|`.*?(?:`|$)|[“‘«「].*?(?:[”’»」]|$))
    |\[(?:[^\[\]]|\[[^\[\]]*\])*+\]|\{.*\}|[\[{].*|<[^<>]*>
    |(?i:(?<=[\s(])(?:password|passwd|pwd|secret|token|key|user(?:name)?)[=:]\s*\S+)
    |(?i:bearer\s+\S+)""",  # noqa: RUF001
    re.VERBOSE,
)
_NUMBER = r"\d{1,4}\.\d{1,2}|\d{1,6}"
# Brackets around words, and not around a list's items.
_ASIDE = re.compile(r"\[\(?([^\[\]{},]*?[A-Za-z] [^\[\]{},]*?)\)?\]")
_SHAPE = re.compile(r"\[-?\d{1,4}(?:, ?-?\d{1,4}){1,5}\]")
_PLAIN_WORD = re.compile(
    rf"""(?:[(\[]|--)?
    (?:[^\W\d]+(?:[-'][^\W\d]+)*(?:\(\))?|[A-Za-z]+-?\d{{1,2}}|\dD
      |(?:[a-z_]+[=:])?-?(?:{_NUMBER})(?:[x,]-?\d{{1,4}}(?<!,\d\d\d))*s?
      |(?=[a-z.]*_)[a-z_]+(?:\.[a-z_]+)+|(?:application|text|image|audio|multipart)/[a-z-]+)
    [.,:;!?)\]]*|[<>=!:()-]+""",
    re.VERBOSE,
)
_MOST_MASKS = 3
_FIGURE = re.compile(rf"(?:(?<=\dx)|(?<!\w)(?<!\w-))(?:{_NUMBER})(?=s?\b|x\d)")
_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\dA-Za-z_]+")
# Any prompt has these, and no secret lies in them.
_FUNCTION_WORDS = frozenset(
    "a an and are as at be but by for has in is it no not of on or the to was with".split()  # noqa: SIM905
)


def error_text(exchange: Exchange, named: Collection[str] = ()) -> tuple[ErrorText, Figures]:
    """Return what may be shown of the error that a request got, which names some of its fields.

    The wording is shown with all else that the request holds masked or, unless the request was
    logged whole, only as a known message or in common words. Its numbers and names come apart,
    as figures.
    """
    text, figures = _wording(exchange, named)
    logged = exchange.logged_error  # a response's trace may be an echo of the request
    frame = own_frame(logged.text) if type(logged) is Text and text.exception else ""
    return text._replace(frame=frame), figures


def _wording(exchange: Exchange, named: Collection[str]) -> tuple[ErrorText, Figures]:
    error = exchange.response
    message = message_of(error)
    exception, (masked, template, is_from_model) = exception_of(error, message), _read(message)
    if not (masked or exception):
        return ErrorText(), ()
    if masked == template and not exception:
        return ErrorText("", template, 0, is_from_model), ()
    if (texts := _texts_of(exchange, named)) is None:
        common = "" if template else in_common_words(_without_type(message, exception))
        if common and (exception or not is_status_phrase(common.rstrip(f": {MASK}"))):
            return ErrorText(exception, common), ()
        unshown = ErrorText(exception, _FIGURE.sub(FIGURE, masked), 0, is_from_model)
        return unshown.without_words(template), ()
    values, names = map(_SentText, texts)
    if any(exception.casefold() in each.folded for each in (values, names)):
        exception = ""
    # A field's name is also a part of its values in a protobuf enum, as `tier` is of `TIER_FREE`.
    keys = exchange.request.keys() & named if type(exchange.request) is dict else ()
    own = {key for key in keys if f"{key.upper()}_" in texts[0]}
    words, figures = [], list[str]()
    for word in masked.split():
        fixed, name = _FIGURE.sub(FIGURE, word), word.strip(".,:;!?()")
        if name not in own and values.has(fixed):
            words.append(MASK)
        elif fixed == word and names.has(word):
            words.append(word.replace(name, FIGURE, 1))
            figures.append(name)
        else:
            words.append(fixed)
            figures += (
                SENT if values.has_number(each) or names.has_number(each) else each
                for each in _FIGURE.findall(word)
            )
    shown = with_single_masks(" ".join(words))
    if template and not (exception or is_from_model) and shown.count(MASK) > _MOST_MASKS:
        return ErrorText("", template), ()  # as a proxy's line, which is mostly of its request
    return ErrorText(exception, shown if shown != MASK else "", 0, is_from_model), tuple(figures)


def _without_type(message: str, exception: str) -> str:
    line = message.partition("\n")[0]
    return line.partition(f"{exception}: ")[2] or line if exception else line


class _SentText:
    """Some of the text that a request's sender chose."""

    def __init__(self, text: str) -> None:
        self._text, self.folded = text, text.casefold()

    def has(self, word: str) -> bool:
        """Whether a word, or a part of it, may have been taken from the text."""
        if word.startswith("--"):  # an option of the server's own
            return word.casefold().rstrip(".,") in self.folded
        for part in map(str.casefold, _PARTS.findall(word)):
            if not part.isascii():  # such a script may have no spaces, so any two letters count
                if any(part[at : at + 2] in self.folded for at in range(max(1, len(part) - 1))):
                    return True
            elif part in self.folded and not part.isdigit() and part not in _FUNCTION_WORDS:
                is_cut = word.endswith("..")
                if is_cut or len(part) > 6 or part in self._words:
                    return True
        return False

    def has_number(self, digits: str) -> bool:
        """Whether a number may have been taken from the text, in full or rounded down."""
        edge = r"[\w.]" if len(digits) < 3 else r"\d"  # encoded files have every short number
        after = "" if "." in digits else r"(?!\w)" if len(digits) < 3 else r"(?!\d)"
        return bool(re.search(f"(?<!{edge}){re.escape(digits)}{after}", self.folded))

    @cached_property
    def _words(self) -> set[str]:
        return set(map(str.casefold, _PARTS.findall(self._text)))


@lru_cache(maxsize=2048)
def _read(message: str) -> tuple[str, str, bool]:
    """Return a message's first line without what varies, its template, and whose it is."""
    line = _ASIDE.sub(r" (\1) ", message.partition("\n")[0])
    words = _VARIABLE.sub(_in_place_of, line).split()
    masked = with_single_masks(" ".join(word if _is_plain(word) else MASK for word in words))
    if len(masked) > LONGEST:
        masked = masked[:LONGEST].rpartition(" ")[0] + f" {MASK}"
    template = template_of(message)
    if template and not template_of(message.partition("\n")[0]):
        masked = f"{masked} {template}"
    return masked, template, is_from_a_model(message)


def _in_place_of(found: re.Match[str]) -> str:
    """Return a mask for a variable part, unless it is a tensor's shape."""
    return f" {found[0]}" if _SHAPE.fullmatch(found[0]) else f" {MASK} "


def _is_plain(word: str) -> bool:
    """Whether a word may be the server's own. A number of five or six digits must be round."""
    numbers = map(int, re.findall(r"\d{5,}", word)) if _PLAIN_WORD.fullmatch(word) else None
    is_round = numbers is not None and all(n % 100 == 0 or n % 256 == 0 for n in numbers)
    return is_round and may_keep(word)


def _texts_of(exchange: Exchange, named: Collection[str]) -> tuple[str, str] | None:
    """Return the values that a request's sender chose, and its inner keys, tags and path segments.

    The result is None if some of the request was not logged.
    """
    body = exchange.request
    if type(body) is Text:
        body = [body.text, unquote_plus(body.text)]
    elif body is NoBody.NOT_SENT or (body is NoBody.NOT_LOGGED and exchange.method == "GET"):
        body = None
    elif type(body) not in JSON_TYPES or exchange.is_rebuilt:
        return None
    path, _, query = unquote_plus(exchange.target or "").partition("?")
    headers = exchange.request_headers or {}
    chosen = (value for name, value in headers.items() if not name.startswith(("content-", "acce")))
    # A path's first steps and a body's own keys are the API's words.
    members = list(body.values()) if type(body) is dict else [body]
    names = path.split("/")[2:]
    values = [each for each in _strings(members, names) if each not in named]
    return (
        "\n".join((query, exchange.client or "", *chosen, *values)),
        "\n".join(each for each in names if each not in named),
    )


def _strings(values: list[Json], keys: list[str]) -> Iterator[str]:
    """Yield the texts and numbers in some values, and add their keys and tags to a list."""
    for value in values:
        if type(value) is str:
            yield value
        elif type(value) in (int, float):
            yield str(value)
        elif type(value) is list:
            is_tensor = len(value) > 64 and type(value[0]) is float  # which names no one
            yield from () if is_tensor else _strings(value, keys)
        elif type(value) is dict:
            keys += value
            keys += (each for key, each in value.items() if is_tag(key, each))
            yield from _strings([v for key, v in value.items() if not is_tag(key, v)], keys)
