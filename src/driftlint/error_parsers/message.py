"""Finds the sentence in which an error body says what went wrong, and the exception's type."""

import re
from collections.abc import Iterator
from functools import lru_cache

from driftlint.core.exchange import Body
from driftlint.core.values import UNSTATED, Json
from driftlint.error_parsers.prose.phrases import clip
from driftlint.error_parsers.prose.vocabulary import PAGE_START
from driftlint.error_parsers.tracebacks import without_frames
from driftlint.error_parsers.wrappers import unwrap, upstream_error

MAX_DEPTH = 6

_SENTENCE_KEYS = (
    *("OriginalMessage", "Message"),
    *("message", "msg", "error_message", "errorMessage", "error_msg", "errmsg", "detail", "error"),
    *("errors", "err", "exception", "description", "reason", "failure_reason", "FailureReason"),
    *("last_error", "traceback", "title", "body"),
)
_TYPE_KEYS = ("name", "type", "error_type", "errorType", "exception", "exception_type", "error")
_EXCEPTION = re.compile(r"(?<![\w'\"`])(?:[a-z_]\w*\.)*([A-Z][A-Za-z]{1,50}(?:Error|Exception))\b")
# As a traceback ends.
_RAISED = re.compile(r"(?:(?:[a-z_]\w*\.)+|(?=SystemExit))([A-Z][A-Za-z]{1,50})(?::|$)")
_PAGE_TITLE = re.compile(r"<(?:title|h1|pre)>([^<]{1,300})", re.IGNORECASE)
_CAPACITY = re.compile(
    r"overload|capacity|(?:currently|still|is) (?:loading|starting)|warming up|not ready"
    r"|(?:try|retry) (?:again )?(?:later|in \d|shortly)|temporarily|rate.?limit|too many requests"
    r"|no (?:available |healthy )?(?:worker|upstream|replica)|queue (?:is )?full"
    r"|back.?pressure|(?:server|service|model) (?:is )?(?:too )?busy"
    r"|service unavailable|bad gateway|gateway time",
    re.IGNORECASE,
)


def message_of(body: Body, depth: int = 0) -> str:
    """Return an error's own sentence, which of a traceback is the last exception's.

    It is logged text, and may repeat the request.
    """
    texts = list(_texts(unwrap(body), _SENTENCE_KEYS, 0))
    text = next((each for each in texts if " " in each.strip()), texts[0] if texts else "")
    text = without_frames(text)
    if depth < MAX_DEPTH and (upstream := upstream_error(text)) is not UNSTATED:
        return message_of(upstream, depth + 1) or clip(text).strip()
    if re.match(PAGE_START, text):
        text = title[1] if (title := _PAGE_TITLE.search(text)) else ""
    return clip(text).strip()


def exception_of(body: Body, message: str) -> str:
    """Return the name of the exception's class, from a key of the body or from its message."""
    named = (_EXCEPTION.fullmatch(each[:200]) for each in _texts(unwrap(body), _TYPE_KEYS, 0))
    found = _RAISED.match(message) or _EXCEPTION.search(message)
    found = found or next(filter(None, named), None)
    return found[1] if found else ""


@lru_cache(maxsize=256)
def is_about_capacity(message: str) -> bool:
    """Whether an error asks the client to come back later, and so says nothing of the request."""
    # A GPU's "total capacity" is passed by a large input too.
    return bool(_CAPACITY.search(message)) and "out of memory" not in message


def _texts(value: Json, keys: tuple[str, ...], depth: int) -> Iterator[str]:
    if type(value) is str and value:
        yield value
    elif type(value) is list and value and depth < MAX_DEPTH:
        yield from _texts(value[0], keys, depth + 1)
    elif type(value) is dict and depth < MAX_DEPTH:
        for key in keys:
            yield from _texts(value.get(key), keys, depth + 1)
