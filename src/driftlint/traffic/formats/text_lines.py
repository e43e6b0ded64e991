"""Reads requests from text: access logs, API Gateway's execution log and `key=value` pairs."""

import re
from functools import lru_cache
from urllib.parse import urlencode

from driftlint.core.grpc import is_grpc_call
from driftlint.core.names import folded
from driftlint.core.values import Json
from driftlint.traffic.formats.access_layouts import ACCESS_LAYOUTS, haproxy_labels
from driftlint.traffic.formats.captures import without_none
from driftlint.traffic.records import grpc, values
from driftlint.traffic.records.direction import is_outgoing
from driftlint.traffic.records.json_text import parse, parse_at
from driftlint.traffic.records.record import LogRecord
from driftlint.traffic.records.reprs import BODY_LABEL, printed_values
from driftlint.traffic.records.times import epoch_seconds, milliseconds, time_field

_LONGEST_PREFIX = 512
_LONGEST_TORN = 4096
_LONGEST_LINE = 8192  # that is searched for an access line without quotes

# Hypercorn leaves out `HTTP/`. It and Granian decode the path, which may then have spaces.
_REQUEST = re.compile(
    r'"(?P<method>[A-Z]{3,7}) (?P<target>[^\s"]++(?:(?: [^\s"]++){1,20}?(?= (?:HTTP/)?[\d.]++"))??)'
    r'(?: (?:HTTP/)?[\d.]++)?" +(?P<status>\d{1,3}|-)(?!\S)'
)
_STRING = r"""(?<![\w\\])(?:"(?:[^"\\]++|\\.)*+"|b?'(?:[^'\\]++|\\.)*+')"""
_CLOSED = re.compile(rf"{_STRING}|\[[^\[\]'\"]*+\]|\{{[^{{}}'\"]*+\}}")
_LEVEL = r"\b(?:DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL)\b"
_DIGITS = str.maketrans("123456789", "0" * 9)  # so that prefixes repeat, and can be cached
_MESSAGE = re.compile(
    r"""(?<!\w)(?<!\bevent=)(?<!\bmsg=)b?['"`]|\{|\\n"""  # a string or an object is open
    r"|(?<!\S)[A-Za-z][a-z']*+(?:,? [a-z']++){2}(?:[:,.?]| [a-z']++[:,.?]?) |\w\? "  # a sentence
    r"|(?:Error|Exception): "
    r"|(?<![\w.:-])(?:\w+_)?(?i:prompt|body|payload|input|text|content|question)s?(?:=|: )"
    rf"|{_LEVEL}.*\s\w++[:=] ?{_LEVEL}"  # a second line starts
)
# `print` writes a label, a value and the line's end one by one, so that other threads come between.
_PRINT_PIECES = re.compile(rf"(?:[A-Za-z ]{{0,30}}?{BODY_LABEL}: ?+| ?+\0)++")
_OWN_PREFIX = re.compile(r"(?:INFO: +\S+ - |[\da-f.:]+ - \S+ \[[^\]]+\] )$")
_TIME = re.compile(
    r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[-+]\d\d:?\d\d)?"
    r"|\d\d/[A-Za-z]{3}/\d{4}[: ]\d\d:\d\d:\d\d(?:\.\d+)?(?: [-+]\d{4})?"
    r"|[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d(?:\.\d+)? \d{4}"  # as C's ctime
)
_CLIENT = re.compile(
    r"(?<!\S)(?:(\S+):\d+ - $|(\S+) - \S+ \["
    r"|(?:^|(?=\S+ \S+ \S+ \[|\S+ - $))(\d+(?:\.\d+){3})(?::\d+)? )"
)
_OUTGOING = re.compile(r"https?://\S+ $")  # urllib3 logs the calls that the server makes
_ENVOY = re.compile(r' \d+ \d+ (\d+) (?:\d+|-) "([^"]*)"')
# After Envoy's own fields, those that Istio adds. Old versions end before the route.
_UPSTREAM = re.compile(
    r' "[^"]*" "[^"]*" "[^"]*" "(?P<upstreamhost>[^"]*)"(?: "[^"]*")*+'
    r"(?: (?P<upstreamcluster>\S+)"
    r"(?: (?P<upstreamlocaladdress>\S+) (?P<downstreamlocaladdress>\S+)"
    r" (?P<downstreamremoteaddress>\S+)(?: \S+ (?P<routename>\S+))?)?)?"
)
_GRANIAN = re.compile(r" (\d+\.\d{3})")
_TRAEFIK = re.compile(r' \S+ "[^"]*" "[^"]*" \d+ "[^"]*" "(?:\w+://)?(?P<server>[^"]*)" (\d+)ms')
_HAPROXY_CLF = re.compile(
    r' \+?\d+ "-?" "-?" \d+ \d+ "[^"]*" "([^"]*)" "([^"]*)" (?:-?\d+ ){4}\+?(\d+) \S{4} '
)
_TORN = re.compile(r'"[A-Z]{3,7} /[^"]*$|^\S+ \S+ \S+ \[\d\d/[^"]{0,28}(?:"[A-Z]* ?)?$')
_QUOTED = re.compile(r'"((?:[^"\\]++|\\.)*+)"?')
_WORD = re.compile(r'"(.*?)"(?!\S)|\S+')  # Envoy does not escape a quote
_FORWARDED_FOR = re.compile(r"\d+(?:\.\d+){3}(?:,.*)?")
_SECONDS = re.compile(r'\b(?:rt|request_time)[=:]"?(\d+\.\d+)')
_BODY = re.compile(r'\{\s*(?:\\|"\w|\})|(?<=["=\s])\[(?:[\[{\\]|-?\d[\d.]*[,\]])')
_BYTE_ESCAPE = re.compile(rb"\\(?:x([0-9A-Fa-f]{2})|.)")
# A string that is no pair's value is matched too, so that the pairs inside it are not.
_PAIR = re.compile(
    r"""(?<!\S)([\w.-]++)=(?:"((?:[^"\\]++|\\.)*+)"|'((?:[^'\\]++|\\.)*+)'"""
    rf"|(\S+(?=, [\w.-]++=)|\S++))|{_STRING}"
)
_LITESTAR = re.compile(r"HTTP (?:Request|Response): \w+=")

_EXECUTION = re.compile(r"\(([\w=+-]{8,64})\) (.*)", re.DOTALL)
_EXECUTION_STEP = re.compile(
    r"HTTP Method: (?P<method>\w+), Resource Path: (?P<path>\S+)"
    r"|Method request path: \{(?P<path_values>.*)\}"
    r"|Method request query string: \{(?P<query>.*)\}"
    r"|Method request headers: \{(?P<request_headers>.*)"
    r"|Method response headers: \{(?P<response_headers>.*)"
    r"|Method request body before transformations: *(?P<request_body>.*)"
    r"|Method response body after transformations: *(?P<response_body>.*)"
    r"|Method completed with status: (?P<status>\d+)"
    r"|Gateway response type: \w+ with status code: (?P<gateway_status>\d+)"
    r"|Gateway response body: *(?P<gateway_body>.*)"
    r"|(?P<error>Request body does not match model schema.*)"
    r"|Endpoint re",  # what the backend was sent: JSON that must not count as one more request
    re.DOTALL,
)
_JAVA_ENTRY = re.compile(r"(?:^|, )([\w.\[\]-]+)=")


def time_in(prefix: str) -> LogRecord:
    """Return a record of the first timestamp near the start of a line, empty if there is none."""
    match = _TIME.search(prefix, 0, _LONGEST_PREFIX)
    return without_none(**{time_field(match[0]): epoch_seconds(match[0])}) if match else {}


def without_time(prefix: str) -> str:
    """Return the start of a line without its timestamps."""
    return _TIME.sub("", prefix)


def access_line(line: str) -> LogRecord | None:
    """Return the record of an access log line, or None for another kind of line."""
    if (record := _quoted_request(line)) is not None:
        return record
    for mark, pattern, own_fields in ACCESS_LAYOUTS:
        if mark in line and (found := pattern.search(line, 0, _LONGEST_LINE)):
            if is_inside_a_message(line, found.start()):
                return None
            duration = without_none(duration_ms=milliseconds(found["duration"]))
            record = _request(found)
            return record and time_in(line[: found.start()]) | record | duration | own_fields(found)
    return None


def client_and_time_places(line: str) -> tuple[slice | None, slice | None]:
    """Return where the client and the time stand before an access line's quoted request.

    There is no client's place if the client is named after the request.
    """
    request = _REQUEST.search(line)
    assert request
    before, after = line[: request.start()], line[request.end() :]
    is_forwarded = '"' in after and "client" in _after_the_status(after)
    caller = None if is_forwarded else _CLIENT.search(before)
    time = _TIME.search(before, 0, _LONGEST_PREFIX)
    return (
        slice(*caller.span(caller.lastindex or 0)) if caller else None,
        slice(*time.span()) if time else None,
    )


def is_inside_a_message(line: str, position: int) -> bool:
    """Whether what stands before a position is more than a logger's prefix.

    What follows is then only quoted, as in a prompt that asks about a log.
    """
    return position > _LONGEST_PREFIX or _is_a_message(line[:position].translate(_DIGITS))


def unfinished_print(line: str) -> str:
    """Return the printed labels and bodies whose unfinished line an access line ran into."""
    if not (request := _REQUEST.search(line)) or not _PRINT_PIECES.match(
        line.replace("{", "\0", 1)
    ):
        return ""
    outline = line = line[: request.start()]
    for start, end, value in printed_values(line):
        if type(value) in (dict, list):
            outline = outline[:start] + "\0" * (end - start) + outline[end:]
    pieces = _PRINT_PIECES.match(outline)
    is_whole = pieces and _OWN_PREFIX.match(line, pieces.end())
    return line[: pieces.end()] if pieces and is_whole else ""


def is_torn_access_line(line: str) -> bool:
    """Whether a line starts as an access line does, and ends before its request is closed."""
    return "/" in line and len(line) < _LONGEST_TORN and bool(_TORN.search(line))


def execution_step(line: str) -> LogRecord | None:
    """Return the partial record of a line in API Gateway's execution log, or None for another.

    API Gateway writes some twenty lines for a request, each prefixed with its id.
    """
    event = _EXECUTION.search(line)
    if not event or event.start() > _LONGEST_PREFIX or '{"' in line[: event.start()]:
        return None
    if not (step := _EXECUTION_STEP.match(event[2].rstrip())):
        return None
    record = time_in(line[: event.start()]) | {"request_id": event[1], "writer": "execution"}
    for name, text in without_none(**step.groupdict()).items():
        field = {"gateway_status": "status", "gateway_body": "response_body"}.get(name, name)
        record |= without_none(**{field: _execution_value(field, text)})
    return record


def key_value_pairs(line: str) -> dict[str, Json]:
    """Return a line's `key=value` pairs, with unquoted JSON objects and arrays parsed."""
    pairs, end = {}, 0
    while pair := _PAIR.search(line, end):
        name, quoted, single_quoted, bare = pair.groups()
        end = pair.end()
        if name is None:
            continue
        pairs[name] = _unescaped(quoted) if quoted else single_quoted or bare
        if bare and bare.startswith(("{", "[")):
            try:
                pairs[name], end = parse_at(line, pair.start(4))
            except ValueError:  # where it ends is unknown, so nothing after it can be trusted
                return pairs | {name: line[pair.start(4) :]}
        elif name == "body" and _LITESTAR.search(line, 0, _LONGEST_PREFIX):  # last, and unquoted
            rest = line[pair.end(1) + 1 :]
            return pairs | {name: None if rest == "None" else rest}
    return pairs


def without_byte_escapes(text: str) -> str:
    r"""Return the text with its `\xNN` escapes, which are not JSON, decoded.

    nginx writes a quote, a backslash and each non-ASCII byte that way.
    """

    def as_json(escape: re.Match[bytes]) -> bytes:
        byte = bytes.fromhex(escape[1].decode()) if escape[1] else escape[0]
        return b"\\" + byte if byte in (b'"', b"\\") else byte

    return _BYTE_ESCAPE.sub(as_json, text.encode()).decode(errors="replace")


@lru_cache(maxsize=256)
def _is_a_message(prefix: str) -> bool:
    return bool(_MESSAGE.search(_CLOSED.sub("-", prefix)))


def _quoted_request(line: str) -> LogRecord | None:
    """Return the record of a line that quotes the request before its status, as most servers do."""
    if not (request := _REQUEST.search(line)) or is_inside_a_message(line, request.start()):
        return None
    before, after = line[: request.start()], line[request.end() :]
    if _OUTGOING.search(before):
        return None
    if not (record := _request(request)):
        return {}
    caller = _CLIENT.search(before)
    client = caller and values.client(caller[1] or caller[2] or caller[3])
    record |= time_in(before) | without_none(client=client)
    if before.startswith("[") and before.endswith(" - ") and (took := _GRANIAN.fullmatch(after)):
        return record | without_none(duration_ms=milliseconds(took[1]))
    record |= _after_the_status(after) if '"' in after or "{" in after else {}
    if "." in record["path"] and is_grpc_call(record["method"], record["path"], None):
        _add_grpc_status(record, after)
    elif "grpc" in after:
        grpc.add_call(record, _folded_pairs(after))
    return record


def _add_grpc_status(record: LogRecord, text: str) -> None:
    """Add the status in an access line: under a key, or else by its name, before its message."""
    words = [word[1] or word[0] for word in _WORD.finditer(text, 0, _LONGEST_LINE)]
    named = [at for at, word in enumerate(words) if word[0].isupper() and grpc.status_named(word)]
    members: dict[str, Json] = {"responseflags": "".join(words[:1])}
    if named:
        # Other fields are a single word, and in a message gRPC encodes no spaces.
        following = words[named[-1] + 1 :][:2]
        message = next((each for each in following if " " in each), None)
        members |= {"grpcstatus": words[named[-1]], "grpcmessage": message}
        if record.get("request_headers", {}).get("user-agent") in following:
            del record["request_headers"]  # it only stood where nginx has the user agent
    grpc.add_call(record, members | _folded_pairs(text))


def _folded_pairs(text: str) -> dict[str, Json]:
    return {folded(key): value for key, value in key_value_pairs(text).items()}


def _request(found: re.Match[str]) -> LogRecord:
    method, path = values.method(found["method"]), values.target(found["target"])
    if not (method and path):
        return {}
    return without_none(
        is_access_line=True,
        has_ended=True,
        method=method,
        path=path.replace(" ", "%20"),
        status=values.status(found["status"]),
        is_pathless="+}" in path or None,
    )


def _after_the_status(text: str) -> LogRecord:
    if haproxy := _HAPROXY_CLF.match(text):
        duration = without_none(duration_ms=milliseconds(haproxy[3]))
        return haproxy_labels(f"{haproxy[1]}/{haproxy[2]}") | duration
    if envoy := _ENVOY.search(text, 0, _LONGEST_PREFIX):
        return _envoy_fields(text, envoy)
    body = _BODY.search(text)
    fields = text[: body.start()] if body else text
    quoted = _QUOTED.findall(fields)
    forwarded = filter(_FORWARDED_FOR.fullmatch, quoted[2:3])
    seconds = _SECONDS.search(fields)
    record = without_none(
        client=values.client(next(forwarded, None)),
        request_headers=without_none(**{"user-agent": values.word("".join(quoted[1:2]))}) or None,
        duration_ms=seconds and milliseconds(seconds[1], "s"),
    )
    if traefik := _TRAEFIK.fullmatch(text):
        server = values.word(traefik["server"])
        labels = server and (("upstream", server),)
        record |= without_none(duration_ms=milliseconds(traefik[2]), labels=labels)
    return record | _bodies(text, body.start()) if body else record


def _envoy_fields(text: str, envoy: re.Match[str]) -> LogRecord:
    upstream = _UPSTREAM.match(text, envoy.end())
    members = (upstream.groupdict() if upstream else {}) | {"xforwardedfor": envoy[2]}
    host = values.word(members.get("upstreamhost"))
    return without_none(
        duration_ms=milliseconds(envoy[1]),
        client=values.client(envoy[2]),
        labels=host and (("upstream_host", host),),
        is_outgoing=is_outgoing(members) or None,
    )


def _bodies(text: str, start: int) -> LogRecord:
    """Return the request body and any response body after it, quoted and escaped or as sent."""
    if '"' in text[start : start + 3] and "\\" not in text[start : start + 3]:
        try:
            return {"request_body": parse_at(text, start)[0]}
        except ValueError:
            return {"request_body": text[start:]}
    if text[start - 1] != '"':
        return {"request_body": _unescaped(text[start:].partition(' "')[0])}
    quoted = [body for body in _QUOTED.findall(text, start - 1) if body.startswith(("{", "["))]
    return dict(zip(("request_body", "response_body"), map(_unescaped, quoted), strict=False))


def _unescaped(text: str) -> str:
    try:
        return str(parse(f'"{without_byte_escapes(text)}"'))
    except ValueError:
        return text


def _execution_value(field: str, text: str) -> Json:
    if field == "path_values":
        return dict(_java_map(text)) or None
    if field == "query":
        return urlencode(_java_map(text)) or None
    if field.endswith("headers"):
        entries = _java_map(text.removesuffix("}"))
        return values.headers(entries if text.endswith("}") else entries[:-1])
    return values.READERS[field](text)


def _java_map(text: str) -> list[tuple[str, str]]:
    """Return the entries of `a=1, b=2`, where a value may hold a comma."""
    pieces = _JAVA_ENTRY.split(text)
    return list(zip(pieces[1::2], pieces[2::2], strict=True))
