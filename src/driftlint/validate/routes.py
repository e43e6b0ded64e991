"""Matches the method and path of a logged request to an operation."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from driftlint.core.grpc import is_grpc_call
from driftlint.core.privacy import may_keep
from driftlint.core.protobuf import ANY_SEGMENTS
from driftlint.spec import Contract, Operation
from driftlint.spec.node import Node
from driftlint.spec.operation import TEMPLATE

LONGEST_PATH = 2048

# Some logs hold the route, and not the path that filled it.
_UNFILLED = re.compile(r"\$?\{.*\}|:\w+|<.*>")
_ORIGIN = re.compile(r"^[^/]*//[^/]*|^[^/]+")
_IDENTIFIER = re.compile(r"\d+|(?=.*\d)[\w-]*[0-9a-f]{8,}|.*[%@].*")
INFERENCE_WORD = re.compile(
    r"predict(?:ions?)?|infer(?:ence)?|invocations|score|generate|classify|completions"
    r"|embed(?:dings)?|rerank"
)
_USUAL_WORD = re.compile(
    rf"|v\d+(?:alpha|beta)?\d?|api|me|{INFERENCE_WORD.pattern}"
    r"|chat|models?|jobs|batch|healthz?|metrics"
)
_ROUTE_WORD = re.compile(
    r"[._]?[A-Za-z]+\d{0,2}(?:[-_:]+[A-Za-z]*\d{0,2})*(?:\.(?:json|ya?ml|html?|txt|ico|js|css|png))?"
    r"|v?\d{1,2}(?:\.\d{1,2})+|\{\w+\}|:\w+"
)
_OF_MODELS = re.compile(r"models?|versions?|deployments|endpoints|engines|predictions|pipelines")
_OF_PEOPLE = re.compile(
    r"(?:user|customer|account|patient|member|employee|profile|student|token|key|session)s?|people|u"
)


class Route(NamedTuple):
    """A matched operation, with the values of its path parameters."""

    operation: Operation
    values: dict[str, str]  # of the path's templates, still percent-encoded


class Router:
    """Matches requests to a contract's operations, with or without the servers' base paths.

    `match(method, path)` returns a `Route`, or None.
    """

    def __init__(self, contract: Contract) -> None:
        self._patterns: dict[str, list[tuple[re.Pattern[str], Operation]]] = {}
        self._contract = contract
        self.match = lru_cache(maxsize=8192)(self._match)

    def _match(self, method: str, path: str) -> Route | None:
        if len(path) > LONGEST_PATH:
            return None
        if method not in self._patterns:
            operations = [op for op in self._contract.operations.values() if op.method == method]
            if not operations:
                return None
            self._patterns[method] = [
                (re.compile(_pattern(self._contract, operation)), operation)
                for operation in sorted(operations, key=_precedence)
            ]
        for pattern, operation in self._patterns[method]:
            if match := pattern.fullmatch(path):
                names = TEMPLATE.findall(operation.path)
                pairs = zip(names, match.groups(), strict=False)
                return Route(operation, {k: v for k, v in pairs if not _UNFILLED.fullmatch(v)})
        return None


@lru_cache(maxsize=8192)
def without_identifiers(path: str, known: frozenset[str] | None = None) -> str:
    """Return a logged path with `{id}` for each segment that is not plainly a part of the route.

    If `known` is given, only those segments and the usual words of inference routes are kept.
    """
    segments = path[:LONGEST_PATH].split("/")[:12]
    is_grpc = known is None and len(path) <= LONGEST_PATH and is_grpc_call(None, path, None)
    if is_grpc and all(map(may_keep, re.split(r"[./]", path))):
        return path  # it names a method, and has no variable parts
    return "/".join(
        segment if _is_of_route(segment, before.lower(), known) else "{id}"
        for before, segment in zip(("", *segments), segments, strict=False)
    )


def _is_of_route(segment: str, before: str, known: frozenset[str] | None) -> bool:
    if _USUAL_WORD.fullmatch(segment) or (known and segment in known):
        return True
    if known is not None or not may_keep(segment) or _IDENTIFIER.fullmatch(segment):
        return False
    if _OF_MODELS.fullmatch(before):
        return True
    return bool(_ROUTE_WORD.fullmatch(segment)) and not _OF_PEOPLE.fullmatch(before)


def _precedence(operation: Operation) -> tuple[object, ...]:
    """Return a sort key that puts the more specific path first.

    A literal beats a template, and `{name}:predict` beats `{name}`, from the left.
    """
    path, mark, _ = operation.path.replace("#", "?").partition("?")
    segments = path.strip("/").split("/")
    literals = [len(TEMPLATE.sub("", segment)) for segment in segments]
    ranks = [(0, 0) if "{" not in s else (1, -n) for s, n in zip(segments, literals, strict=True)]
    return "{" in path, ranks, bool(mark)


def _pattern(contract: Contract, operation: Operation) -> str:
    path = re.split(r"[?#]", operation.path)[0].rstrip("/")
    pieces = TEMPLATE.split(path)
    wide = {each.name for each in operation.parameters if each.node.has(ANY_SEGMENTS)}
    own = "".join(
        ("(.+?)" if piece in wide else "([^/]+?)") if at % 2 else _literal(piece)
        for at, piece in enumerate(pieces)
    )
    prefixes = "|".join(dict.fromkeys(_prefixes(contract, operation)))
    return f"(?:{prefixes})?{own}/?"


def _literal(text: str) -> str:
    spellings = dict.fromkeys((text, quote(text), quote(text, safe="/:@,=")))
    return f"(?:{'|'.join(map(re.escape, spellings))})"


def _prefixes(contract: Contract, operation: Operation) -> Iterator[str]:
    """Yield a pattern for each base path and its tails, as a proxy may have stripped any part."""
    holders = (operation.node, operation.path_item, contract.root)
    servers = [server for holder in holders for server in holder.get("servers").elements()]
    bases = [base for server in servers for base in _base_paths(server)]
    for base in (*bases, contract.root.text("basePath") or ""):
        segments = [
            "[^/]+" if "{" in segment else _literal(segment)
            for segment in base.split("/")
            if segment not in ("", ".")
        ]
        yield from ("/" + "/".join(segments[start:]) for start in range(len(segments)))


def _base_paths(server: Node) -> list[str]:
    """Return a server's paths, with each variable replaced by its listed values.

    A variable that lists none stays, and matches anything.
    """
    urls = [server.text("url") or ""]
    for name, variable in server.get("variables").entries():
        listed = [str(value.value) for value in variable.get("enum").elements()]
        choices = [str(variable.get("default").value), *(listed or [f"{{{name}}}"])]
        urls = [url.replace(f"{{{name}}}", choice) for url in urls for choice in choices][:256]
    return [
        url if url.startswith("/") and url[:2] != "//" else _without_origin(url) for url in urls
    ]


def _without_origin(url: str) -> str:
    is_relative = "//" not in url and not re.match(r"[^/]*[.:{]\w", url)
    return url if is_relative else _ORIGIN.sub("", url, count=1)
