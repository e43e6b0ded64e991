"""The same records as the programs that teams run would have logged them."""

import json
from collections.abc import Callable, Iterator
from datetime import datetime
from http import HTTPStatus

from benchmarks.atlas.requests import Json

Layout = Callable[[Json, int], Iterator[str]]  # gives the lines of a record, which has a number

dump = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode

_CRASH = """\
ERROR:    Exception in ASGI application
Traceback (most recent call last):
{frames}\
  File "/srv/app/main.py", line 41, in predict
    scores = model.predict_proba(rows)
ValueError: Found unknown categories ['kiosk'] in column 1 during transform""".format(
    frames="".join(
        f'  File "/usr/lib/python3.11/site-packages/starlette/routing.py", line {n}, in app\n'
        "    await self.app(scope, receive, send)\n"
        for n in range(60, 80)
    )
)
PROBED_EVERY = 200  # requests


def plain(record: Json, _: int) -> Iterator[str]:
    yield dump(record)


def kubectl(record: Json, number: int) -> Iterator[str]:
    yield f"[pod/atlas-{number % 3}/server] {record['timestamp']} {dump(record)}"


def docker(record: Json, _: int) -> Iterator[str]:
    yield dump({"log": f"{dump(record)}\n", "stream": "stdout", "time": record["timestamp"]})


def nginx(record: Json, _: int) -> Iterator[str]:
    """It has the request's body, and never the response's."""
    variables = {
        "msec": f"{datetime.fromisoformat(record['timestamp']).timestamp():.3f}",
        "request": f"{record['method']} {record['path']} HTTP/1.1",
        "status": record["status"],
        "request_time": f"{record['duration_ms'] / 1000:.3f}",
        "http_user_agent": record["client"],
        "request_body": dump(record["request_body"]),
    }
    yield dump(variables)


def two_lines(record: Json, number: int) -> Iterator[str]:
    for keys in (("method", "path", "request_body"), ("status", "response_body")):
        own = {key: record[key] for key in keys}
        yield dump({"ts": record["timestamp"], "request_id": f"{number:012x}", **own})


def with_access_lines(record: Json, number: int) -> Iterator[str]:
    """A middleware's record, and then uvicorn's own line."""
    yield dump(record)
    yield _access_line(record, record["status"], number)


def events_and_access_lines(record: Json, number: int) -> Iterator[str]:
    yield from two_lines(record, number)
    yield _access_line(record, record["status"], number)


def printed_bodies(record: Json, number: int) -> Iterator[str]:
    yield f"INFO received payload {record['request_body']!r}"
    yield _access_line(record, record["status"], number)
    if number % PROBED_EVERY == 0:  # which shows that the server is idle between requests
        yield 'INFO:     10.0.0.1:40000 - "GET /health HTTP/1.1" 200 OK'


def container(record: Json, _: int) -> Iterator[str]:
    yield f"api-1  | {dump(record)}"


def compose(record: Json, number: int) -> Iterator[str]:
    yield from container(record, number)
    yield from (f"proxy-1  | {line}" for line in proxy(record, number))


def proxy(record: Json, _: int) -> Iterator[str]:
    time = f"{datetime.fromisoformat(record['timestamp']):%d/%b/%Y:%H:%M:%S %z}"
    request = f"{record['method']} {record['path']} HTTP/1.1"
    yield f'10.0.0.7 - - [{time}] "{request}" {record["status"]} 9 "-" "{record["client"]}"'


def uvicorn(record: Json, number: int) -> Iterator[str]:
    """Its default access lines. Each request that failed is a crash, with a traceback."""
    has_failed = record["status"] != 200
    yield _access_line(record, 500 if has_failed else 200, number)
    if has_failed:
        yield _CRASH


def _access_line(record: Json, status: int, number: int) -> str:
    request, phrase = f"{record['method']} {record['path']} HTTP/1.1", HTTPStatus(status).phrase
    return f'INFO:     10.0.0.7:{40000 + number % 9000} - "{request}" {status} {phrase}'
