"""Tells from a request's line which layer wrote it: an application, or a proxy in front of it."""

import re

# What only a proxy or the common log format writes. Replicas of one program show the same signs.
_SIGNS = re.compile(
    r'(?P<common>\[\d\d/\w{3}/\d{4}:[^\]]*\] \\?")|(?P<haproxy> (?:-?\d+/){4}\+?\d+ )'
    r'|(?P<envoy>\dZ\] \\?"[A-Z]|"response_flags\b)|(?P<traefik>"DownstreamStatus\b)'
    r'|(?P<nginx>"(?:remote_addr|request_time|body_bytes_sent|time_iso8601|msec)\b)'
    r'|(?P<upstream>"upstream_?(?:addr|status|response|uri))|(?P<gateway>"(?:routeKey|resourcePath))'
    r'|(?P<forwarded> HTTP/1\.0\\?")'  # as nginx calls the server behind it
)

Signs = frozenset[str]


def signs_in(line: str) -> Signs:
    """Return the signs of a proxy in a line, of which an application's has none."""
    found = frozenset(filter(None, (sign.lastgroup for sign in _SIGNS.finditer(line, 0, 8192))))
    return frozenset() if found == {"forwarded"} else found


def is_forwarded(line: str) -> bool:
    """Whether a line is of a request that seems to have come from nginx."""
    return any(sign.lastgroup == "forwarded" for sign in _SIGNS.finditer(line, 0, 8192))


def outwards(signs: Signs) -> tuple[bool, bool, tuple[str, ...]]:
    """Return a key that sorts an application before its proxies."""
    return bool(signs), "forwarded" not in signs, tuple(sorted(signs))
