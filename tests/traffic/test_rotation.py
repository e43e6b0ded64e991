"""A log that a rotation has cut into files gives the requests of the whole."""

import gzip
from collections import Counter

import pytest
from scale import kit
from traffic.logs import read

from driftlint.traffic import sections
from driftlint.traffic.io.rotation import successions


def access_first(record, number):
    yield from reversed([*kit.uvicorn_pairs(record, number)])


def alike_pairs(record, number):
    yield from kit.uvicorn_pairs(record | {"path": "/v1/embeddings", "status": 200}, number)


def said(*logs):
    exchanges, stats = read(*logs)
    facts = ((e.target, e.status, e.request, e.logged_error, e.client) for e in exchanges)
    return Counter(map(repr, facts)), stats.skipped


@pytest.mark.parametrize(
    "names",
    [
        ["app.log.10.gz", "app.log.9.gz", "app.log.8"],
        ["ab12-json.log.2", "ab12-json.log.1", "ab12-json.log"],
        ["0.log.20260314-020000.gz", "0.log.20260314-030000", "0.log"],
        ["app.log-20260313.gz", "app.log-20260314", "app.log"],
        ["app.log.2026-03-13", "app.log.2026-03-14_02", "app.log"],
        ["app.2026-03-13_02-00-00_000001.log", "app.2026-03-14_02-00-00_000001.log", "app.log"],
    ],
)
def test_rotated_files_are_put_in_order(names):
    assert list(successions(names[::-1])) == [tuple(names[:2]), tuple(names[1:])]


@pytest.mark.parametrize(
    "names",
    [
        ["app.log.3", "app.log.1"],
        ["pod-1.log", "pod-2.log"],
        ["a/app.log.1", "b/app.log"],
        ["app.log", "app.log.gz"],
        ["access.log.1", "error.log"],
    ],
)
def test_other_files_do_not_follow_each_other(names):
    assert list(successions(names)) == []


@pytest.mark.parametrize("margin", [101, 102])
@pytest.mark.parametrize(
    "layout",
    [
        *kit.WITH_ERRORS,
        *(kit.uvicorn_pairs, access_first, alike_pairs, kit.printed_bodies),
        *(kit.bodies_after_answers, kit.opening_events, kit.events_and_access_lines),
    ],
)
def test_a_rotation_may_come_between_any_two_lines(layout, margin, tmp_path, monkeypatch):
    monkeypatch.setattr(sections, "MARGIN", margin)
    whole = kit.write(tmp_path / "whole", layout)
    expected, lines = said(whole), whole.read_bytes().splitlines(keepends=True)
    (folder := tmp_path / "rotated").mkdir()
    for cut in range(len(lines) - 40, len(lines) - 31):
        (folder / "app.log.2.gz").write_bytes(gzip.compress(b"".join(lines[: cut // 2])))
        (folder / "app.log.1").write_bytes(b"".join(lines[cut // 2 : cut]))
        (folder / "app.log").write_bytes(b"".join(lines[cut:]))
        assert said(folder) == expected
