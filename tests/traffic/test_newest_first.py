"""Exports of a log service that start with the newest line."""

import csv
import io
import json

import pytest
from traffic.logs import jsonl, read_text
from traffic.test_messages import access, plain, uncaught

from driftlint.core.exchange import Text


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows([("Date", "Service", "Content"), *rows])
    return text.getvalue()


def as_json_lines(rows):
    return jsonl(*({"timestamp": time, "textPayload": line} for time, _, line in rows))


def as_document(rows):
    return json.dumps(
        [{"timestamp": time, "textPayload": line} for time, _, line in rows], indent=2
    )


def as_text(rows):
    return "".join(f"{time} {line}\n" for time, _, line in rows)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("export", [as_csv, as_json_lines, as_document, as_text])
def test_each_failure_has_its_traceback_in_either_order(export, order, tmp_path):
    rows = []
    for n in range(60):
        lines = (
            [access(200)] if n % 3 < 2 else [access(500), *uncaught(f"KeyError: {n}").split("\n")]
        )
        rows += [(f"2026-03-14T02:00:{n:02}.000Z", "api", line) for line in lines]
    exchanges, _ = read_text(tmp_path, export(rows[::order]))
    errors = {int(e.time % 60): e.logged_error for e in exchanges if e.status == 500}
    assert len(exchanges) == 60
    assert errors == {n: Text(plain(f"KeyError: {n}")) for n in range(2, 60, 3)}


def test_access_lines_with_whole_seconds_do_not_hide_the_order(tmp_path):
    rows = []
    for n in range(200):
        time, status = f"2026-03-14T02:00:{n // 10:02}.{n % 10}5Z", 500 if n % 2 else 200
        line = f'::1 - - [14/Mar/2026:02:00:{n // 10:02} +0000] "POST /a?n={n} HTTP/1.1" {status} 9'
        crash = f"ERROR in app: Exception on /a [POST]\n{plain(f'KeyError: {n}')}"
        rows += [(time, "api", each) for each in [crash] * (n % 2) + [line]]
    exchanges, _ = read_text(tmp_path, as_csv(rows[::-1]))
    errors = {each.target: each.logged_error for each in exchanges if each.status == 500}
    assert errors == {f"/a?n={n}": Text(plain(f"KeyError: {n}")) for n in range(1, 200, 2)}
