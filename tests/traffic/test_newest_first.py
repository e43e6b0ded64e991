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
