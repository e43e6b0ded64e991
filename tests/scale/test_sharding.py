"""Wherever a log is cut, and in whatever order its shards finish, the report is the same."""

import copy
import gzip
import json
import re
import tempfile
import tracemalloc
from random import Random

import pytest
import zstandard
from scale import kit
from scale.kit import checked, triaged, use_small_sections, use_small_shards, write
from traffic.logs import read_text, use_reach
from traffic.test_fast_path_parts import log_of_parts, log_of_text
from traffic.test_fast_path_wrappers import wrapped_log

from driftlint import UnusableInput
from driftlint.config import LogFields
from driftlint.evidence.collect.settings import TallySettings
from driftlint.scale import feeding, pool, tally_logs
from driftlint.scale.shards import FileShard, LogShare, read_shard, read_share, read_without_parts
from driftlint.traffic import aside, grouping
from driftlint.traffic import read as reading
from driftlint.traffic.records.record import line_of
from driftlint.traffic.spans import LogSpan, LogStripes

ALL_LAYOUTS = [*kit.DIVISIBLE, *kit.TIED, *kit.CUT_BY_LUCK]


class Shuffled:
    """Does a pool's work in this process, in a seeded order."""

    def __init__(self):
        self.count, self.dice, self.read = 4, Random(0), []

    def __call__(self, job, *_):
        self.job = job
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def each(self, work, items):
        items = list(items)
        for item in self.dice.sample(items, len(items)):
            self.read += [item] * (work in (read_shard, read_share, read_without_parts))
            yield item, copy.deepcopy(work(self.job, item))


@pytest.fixture
def workers(monkeypatch):
    use_small_shards(monkeypatch)
    monkeypatch.setattr(pool, "Pool", shuffled := Shuffled())
    return shuffled


@pytest.mark.parametrize("layout", ALL_LAYOUTS)
def test_any_cuts_give_the_report_of_one_process(layout, workers, tmp_path, monkeypatch):
    log = write(tmp_path / "a log", layout, end="\r\n" if layout is kit.damaged else "\n")
    expected = checked(log, jobs=1), triaged(log, jobs=1)
    for size in (log.stat().st_size // 3, log.stat().st_size // 41):
        use_small_shards(monkeypatch, size)
        assert (checked(log, jobs=4), triaged(log, jobs=4)) == expected


@pytest.mark.parametrize("layout", kit.TIED)
def test_rotated_files_give_the_report_of_one_process(layout, workers, tmp_path, monkeypatch):
    lines = write(tmp_path / "whole", layout).read_bytes().splitlines(keepends=True)
    logs, cut = (tmp_path / "app.log.1", tmp_path / "app.log"), len(lines) - 131
    logs[0].write_bytes(b"".join(lines[:cut]))
    logs[1].write_bytes(b"".join(lines[cut:]))
    use_reach(monkeypatch, 6)
    use_small_sections(monkeypatch)
    use_small_shards(monkeypatch, 4000)
    assert triaged(*logs, jobs=4) == triaged(*logs, jobs=1)


@pytest.mark.parametrize("layout", ALL_LAYOUTS)
def test_sections_lose_and_repeat_nothing(layout, workers, tmp_path, monkeypatch):
    log = write(tmp_path / "log", layout)
    use_reach(monkeypatch, 6)  # as much less than a margin as it really is
    uncut = triaged(log, jobs=1)
    for lines in (61, 100):
        use_small_sections(monkeypatch, lines)
        assert triaged(log, jobs=1) == triaged(log, jobs=4) == uncut


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("layout", [*kit.WITH_ERRORS, kit.uvicorn_pairs, kit.printed_bodies])
def test_each_worker_has_its_sections_of_a_log_with_text(
    layout, pack, workers, tmp_path, monkeypatch
):
    log = write(tmp_path / "log", layout)
    requests = 300 + log.read_bytes().count(kit.PROBE.encode())
    log.write_bytes(pack(log.read_bytes()))
    use_small_shards(monkeypatch, 300)
    use_small_sections(monkeypatch)
    monkeypatch.setattr(reading, "read_file", lambda *_: pytest.fail("the file was read whole"))
    assert json.loads(triaged(log, jobs=4)[0])["coverage"]["records"] == requests
    assert [shard.are_sections for shard in workers.read[-4:]] == [True] * 4


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("lag", "lost"), [(0.01, 0), (0.3, 0), (30, 0), (0.01, 0.005)])
def test_sections_pair_access_lines_with_records_as_one_reader_does(
    lag, lost, order, tmp_path, monkeypatch
):
    dice, time, lines = Random(0), 0, []
    for number in range(1500):
        time, status = time + dice.expovariate(1), dice.choice([*[200] * 30, 404, 422])
        record = {"method": "POST", "path": "/a", "status": status, "request_body": {"n": number}}
        lines += [(time, json.dumps(record))] * (dice.random() >= lost)
        [access] = kit.access(record | {"path": f"/a?n={number}"}, number)
        lines.append((time + order * lag * dice.expovariate(1), access))
    log = "\n".join(line for _, line in sorted(lines))
    uncut, stats = read_text(tmp_path, log)
    use_small_sections(monkeypatch, 501, 200)
    cut, cut_stats = read_text(tmp_path, log)
    assert (sorted(cut, key=line_of), cut_stats) == (sorted(uncut, key=line_of), stats)
    assert len(cut) == 1500


@pytest.mark.parametrize("layout", [kit.access, kit.two_lines])
@pytest.mark.parametrize("start_up", [0, 40])
def test_errors_in_a_section_without_requests_are_no_requests(
    layout, start_up, workers, tmp_path, monkeypatch
):
    log = write(tmp_path / "log", layout)
    errors = "\nERROR the broker is unreachable" * 500
    log.write_text("model loaded\n" * start_up + log.read_text() + errors)
    use_small_shards(monkeypatch, 300)
    use_small_sections(monkeypatch)
    for jobs in (1, 4):
        coverage = json.loads(triaged(log, jobs=jobs)[0])["coverage"]
        assert coverage["records"] == 300
        assert coverage["skipped"] == {"not a request": 500 + start_up}


def in_docker(layout):
    return lambda *each: (json.dumps({"log": f"{e}\n", "stream": "stdout"}) for e in layout(*each))


def structlog(record, number):
    shared = {key: record[key] for key in ("timestamp", "method", "path")} | {"request_id": number}
    yield json.dumps(shared | {"event": "started", "request_body": record["request_body"]})
    yield json.dumps(shared | {"event": "finished", "status": record["status"]})


@pytest.mark.parametrize(
    "layout", [kit.two_lines, kit.fastify, structlog, in_docker(kit.two_lines)]
)
def test_a_worker_parses_only_the_lines_with_its_ids(layout, workers, tmp_path, monkeypatch):
    log = write(tmp_path / "log", layout)
    expected = triaged(log, jobs=1)
    use_small_shards(monkeypatch, 4000)
    monkeypatch.setattr(reading, "read_file", lambda *_: pytest.fail("the file was read whole"))
    assert triaged(log, jobs=4) == expected


@pytest.mark.parametrize(
    "odd",
    [
        json.dumps({"request_body": {"request_id": "r1"}, "request_id": "r299", "client": "odd"}),
        json.dumps({"reqId": "r298", "validation_ms": 9, "client": "odd"}),
        json.dumps({"path": "/", "request_id": "r297", "client": "odd"}, indent=1),
    ],
)
def test_a_line_whose_id_is_misjudged_is_still_joined(odd, workers, tmp_path, monkeypatch):
    log = write(tmp_path / "log", kit.two_lines)
    log.write_text(f"{log.read_text()}\n{odd}")
    use_small_shards(monkeypatch, 4000)
    assert triaged(log, jobs=4) == triaged(log, jobs=1)
    assert workers.read[0].id_patterns


@pytest.mark.parametrize("jobs", [1, 4])
@pytest.mark.parametrize("remembered", [0, 1000])
def test_a_success_is_joined_again_with_a_late_line(
    jobs, remembered, workers, tmp_path, monkeypatch
):
    log, calls = write(tmp_path / "log", kit.two_lines), []
    again = {"request_id": "r1", "verb": "POST", "status": 200, "path": kit.records()[1]["path"]}
    log.write_text(f"{log.read_text()}\n{json.dumps(again)}")
    use_small_shards(monkeypatch, 4000)
    monkeypatch.setattr(grouping, "RECENT_BYTES", 2000)
    monkeypatch.setattr(grouping, "_MOST_REMEMBERED", remembered)
    tally, _ = tally_logs(
        [str(log)],
        None,
        LogFields(),
        TallySettings(),
        jobs=jobs,
        progress=lambda *c: calls.append(c),
    )
    assert (tally.records, calls[-1]) == (300, (log.stat().st_size,) * 2)


def test_successes_are_joined_without_a_temporary_folder(tmp_path, monkeypatch):
    def successes(record, number):
        return kit.two_lines(record | {"status": 200}, number)

    log = write(tmp_path / "log", successes)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    monkeypatch.setattr(grouping, "RECENT_BYTES", 5000)
    monkeypatch.setattr(grouping, "_SPOOLED_BYTES", log.stat().st_size // 10)
    assert tally_logs([str(log)], None, LogFields(), TallySettings())[0].records == 300


@pytest.mark.parametrize("layout", [each for each in kit.DIVISIBLE if each is not kit.access])
def test_lines_that_stand_alone_are_read_once_and_in_spans(layout, workers, tmp_path, monkeypatch):
    log, calls = write(tmp_path / "log", layout), []
    size = log.stat().st_size
    use_small_shards(monkeypatch, size // 9)
    monkeypatch.setattr(reading, "read_file", lambda *_: pytest.fail("the file was read whole"))
    tally_logs(
        [str(log)], None, LogFields(), TallySettings(), jobs=4, progress=lambda *c: calls.append(c)
    )
    assert {type(shard) for shard in workers.read} == {LogSpan}
    assert len(workers.read) >= 8
    assert calls[-1] == (size, size)


def test_files_that_start_with_tied_lines_are_read_whole_and_side_by_side(workers, tmp_path):
    checked(*(write(tmp_path / name, kit.bodies_after_answers) for name in "12"), jobs=4)
    assert [type(shard) for shard in workers.read] == [FileShard, FileShard]


@pytest.mark.parametrize(
    ("layout", "pack", "kind"),
    [
        (kit.two_lines, bytes, LogShare),
        (kit.two_lines, gzip.compress, LogShare),
        (kit.plain, gzip.compress, LogStripes),
        (kit.indented, zstandard.compress, LogStripes),
        (kit.cri, lambda content: gzip.compress(content)[:-3000], LogStripes),
    ],
)
def test_each_worker_has_a_part_of_one_file(layout, pack, kind, workers, tmp_path, monkeypatch):
    log, calls = write(tmp_path / "log", layout), []
    log.write_bytes(pack(log.read_bytes()))
    expected = triaged(log, jobs=1)
    use_small_shards(monkeypatch, 4000)
    assert triaged(log, jobs=4) == expected
    assert [type(shard) for shard in workers.read] == [kind] * 4
    tally_logs(
        [str(log)], None, LogFields(), TallySettings(), jobs=4, progress=lambda *c: calls.append(c)
    )
    assert calls[-1] == (log.stat().st_size,) * 2


@pytest.mark.parametrize("has_proxy", [False, True])
@pytest.mark.parametrize(
    "layout", [kit.plain, kit.two_lines, kit.late_uvicorn_pairs, kit.late_parts]
)
def test_workers_read_the_logs_of_several_layers(layout, has_proxy, workers, tmp_path, monkeypatch):
    server, proxy, errors = kit.write_layers(tmp_path / "logs", layout)
    logs = [server, *[proxy] * has_proxy, errors]
    use_small_shards(monkeypatch, 4000)
    assert (report := triaged(*logs, jobs=4)) == triaged(*logs, jobs=1)
    assert json.loads(report[0])["coverage"]["records"] == 300
    assert "KeyError" in report[0]
    assert len(workers.read) > 4


def only_the_api(record, number):
    yield next(kit.compose(record, number))
    yield from ["db-1  | checkpoint complete"] * (number % 9 == 0)


@pytest.mark.parametrize("in_blocks", [False, True])
@pytest.mark.parametrize("layout", [kit.compose, only_the_api])
def test_workers_read_the_output_of_compose(layout, in_blocks, workers, tmp_path, monkeypatch):
    log, calls = write(tmp_path / "log", layout), []
    lines = log.read_text().split("\n")
    log.write_text("\n".join(sorted(lines, key=lambda line: line[:5] * in_blocks)))
    use_small_sections(monkeypatch)
    use_small_shards(monkeypatch, 4000)
    expected = triaged(log, jobs=1)
    assert json.loads(expected[0])["coverage"]["records"] == 300
    monkeypatch.setattr(reading, "read_file", lambda *_: pytest.fail("the file was read whole"))
    assert triaged(log, jobs=4) == expected
    tally_logs(
        [str(log)], None, LogFields(), TallySettings(), jobs=4, progress=lambda *c: calls.append(c)
    )
    assert calls[-1] == (log.stat().st_size,) * 2


def test_compose_with_one_layer_sets_no_success_aside(tmp_path, monkeypatch):
    statuses, pack = [], aside._packed
    monkeypatch.setattr(aside, "_packed", lambda each: statuses.append(each.status) or pack(each))
    triaged(write(tmp_path / "log", only_the_api), jobs=1)
    assert set(statuses) == {500}


@pytest.mark.parametrize("largest", [2**24, 500])
@pytest.mark.parametrize("layout", [kit.events_and_access_lines, kit.opening_events])
def test_workers_read_joined_lines_among_access_lines(
    layout, largest, workers, tmp_path, monkeypatch
):
    log = write(tmp_path / "log", layout)
    use_reach(monkeypatch, 6)
    use_small_sections(monkeypatch, 200, 60)
    use_small_shards(monkeypatch, 4000)
    monkeypatch.setattr(feeding, "_MOST_BYTES", largest)
    expected = triaged(log, jobs=1)
    requests = 300 + log.read_bytes().count(kit.PROBE.encode())
    assert json.loads(expected[0])["coverage"]["records"] == requests
    monkeypatch.setattr(reading, "read_file", lambda *_: pytest.fail("the file was read whole"))
    assert triaged(log, jobs=4) == expected


def test_a_log_of_errors_beside_an_access_log_is_cut(workers, tmp_path, monkeypatch):
    def line(record, number):
        return kit.access(record | {"path": "/v1/embeddings", "status": 500}, number)

    def error(_, number):
        yield from kit.crashes_without_lines({}, 0)
        yield from ["ERROR the broker is unreachable"] * 150 * (number == 200)

    logs = write(tmp_path / "out", line), write(tmp_path / "err", error)
    uncut = triaged(*logs, jobs=1)
    use_reach(monkeypatch, 6)
    use_small_sections(monkeypatch, 103)
    use_small_shards(monkeypatch, 300)
    assert triaged(*logs, jobs=4) == triaged(*logs, jobs=1) == uncut
    assert sum(isinstance(e, LogStripes) and e.log.name == str(logs[1]) for e in workers.read) > 1


def test_shares_end_at_the_same_line_of_a_growing_file(workers, tmp_path):
    log = write(tmp_path / "log", kit.two_lines)
    lines = log.read_text()

    def grow(*_):
        with log.open("a") as file:
            file.write("\n" + lines.replace('"r', f'"r{log.stat().st_size}'))

    tally, _ = tally_logs([str(log)], None, LogFields(), TallySettings(), jobs=4, progress=grow)
    assert tally.records == 300


def outcome(folder, jobs):
    try:
        return triaged(folder, spec=None, jobs=jobs)
    except UnusableInput as error:
        return str(error)


@pytest.mark.parametrize("seed", range(24))
def test_random_logs_give_the_report_of_one_process(seed, workers, tmp_path, monkeypatch):
    dice = Random(seed)
    for name in range(dice.choice((1, 1, 2, 3))):
        log = write(tmp_path / f"{name}.log", dice.choice(ALL_LAYOUTS), count=40)
        if make := dice.choice((log_of_parts, log_of_parts, log_of_text, wrapped_log, None, None)):
            log.write_text(make(dice)[0])
        log.write_bytes(dice.choice((bytes, gzip.compress))(log.read_bytes()))
    use_small_sections(monkeypatch, *dice.choice(((9, 2), (25, 8), (1000, 30))))
    monkeypatch.setattr(grouping, "RECENT_BYTES", dice.choice((2000, 2**21)))
    expected = outcome(tmp_path, 1)
    use_small_shards(monkeypatch, dice.choice((150, 400, 1500)))
    workers.count = dice.choice((2, 3, 9))
    assert outcome(tmp_path, workers.count) == expected


def test_a_folder_of_every_kind(workers, tmp_path):
    folder = kit.write_every_kind(tmp_path / "logs")
    expected = checked(folder, jobs=1)
    assert checked(folder, jobs=4) == expected
    assert triaged(folder, spec=None, jobs=4) == triaged(folder, spec=None, jobs=1)
    report = json.loads(expected[0])
    assert "retry-storm" in {finding["rule"] for finding in report["findings"]}
    reasons = ["logged twice", "not a request", "request not in the log", "torn line"]
    assert list(report["coverage"]["skipped"]) == reasons


def test_a_window_of_time_that_leaves_some_spans_empty(workers, tmp_path):
    log, window = write(tmp_path / "log", kit.damaged), {"since": "2026-02-03T02:03"}
    assert checked(log, jobs=4, **window) == checked(log, jobs=1, **window)


def test_a_log_without_a_request_is_refused_in_the_same_words(workers, tmp_path):
    log, messages = write(tmp_path / "log", kit.no_requests), set()
    for jobs in (1, 4):
        with pytest.raises(UnusableInput, match=r"not a request: 300.*key5") as error:
            checked(log, jobs=jobs)
        messages.add(str(error.value))
    assert len(messages) == 1


@pytest.mark.parametrize(
    ("harm", "cause"),
    [(lambda log: log.write_text("{}\n"), "became shorter"), (lambda log: log.unlink(), "No such")],
)
def test_a_log_that_is_rotated_midway_fails_the_run_by_name(harm, cause, workers, tmp_path):
    log = write(tmp_path / "rotated.log", kit.plain)
    with pytest.raises(UnusableInput, match=rf"rotated\.log: .*{cause}"):
        tally_logs(
            [str(log)], None, LogFields(), TallySettings(), jobs=4, progress=lambda *_: harm(log)
        )


@pytest.mark.parametrize("is_traceback_first", [True, False])
def test_every_failure_of_a_long_outage_keeps_an_error(is_traceback_first, tmp_path, monkeypatch):
    def request(number):
        has_failed = 10 <= number < 190
        line = f'192.0.2.1 - "POST /v1/score HTTP/1.1" {500 if has_failed else 200} 9\n'
        error = has_failed * (
            "[ERROR] Application callable raised an exception\n"
            "Traceback (most recent call last):\n"
            '  File "/venv/site-packages/flask/app.py", line 9, in wsgi_app\n'
            f'  File "/app/main.py", line 1, in score\nKeyError: {number}\n'
        )
        return error + line if is_traceback_first else line + error

    def errors():
        exchanges, _ = read_text(tmp_path, "".join(map(request, range(200))))
        return [str(each.logged_error) for each in exchanges if each.status == 500]

    use_reach(monkeypatch, 6)
    assert [re.findall(r"KeyError: (\d+)", each) for each in errors()] == [
        [str(number)] for number in range(10, 190)
    ]
    for lines in range(100, 106):
        use_small_sections(monkeypatch, lines)
        assert ["KeyError" in each for each in errors()] == [True] * 180


@pytest.mark.parametrize("jobs", [1, 4])
@pytest.mark.parametrize("order", [1, -1])
def test_tracebacks_far_from_their_failures_are_named_and_not_counted(
    jobs, order, workers, tmp_path, monkeypatch
):
    failure, success = (next(kit.access({"path": "/v1/a", "status": n}, 0)) for n in (500, 200))
    output = [*[success] * 20, *[failure, success] * 40, *[success] * 200]
    errors = list(kit.crashes_without_lines({}, 0)) * 40
    log = tmp_path / "log"
    log.write_text("\n".join(line for stream in [output, errors][::order] for line in stream))
    use_reach(monkeypatch, 6)
    use_small_shards(monkeypatch, 300)
    use_small_sections(monkeypatch)
    report, text, _ = triaged(log, spec=None, jobs=jobs)
    assert json.loads(report)["coverage"]["records"] == 300
    assert re.search(r"40\stracebacks\sin\s\S+\swhich\sare\stoo\sfar", text)


@pytest.mark.parametrize("layout", [kit.plain, kit.with_ids, kit.uvicorn_pairs, kit.two_lines])
def test_a_sudden_run_of_large_bodies_is_not_held(layout, tmp_path):
    record, log = kit.records()[1] | {"status": 200}, tmp_path / "log"
    with log.open("w") as file:
        print(
            "model loaded", *kit.access({"path": "/health", "status": 200}, 0), sep="\n", file=file
        )
        for number in range(200):
            body = {"image": f"{number}" + "x" * 10**6 * (number >= 100)}
            print(*layout(record | {"request_body": body}, number), sep="\n", file=file)
    tracemalloc.start()
    tally, _ = tally_logs([str(log)], None, LogFields(), TallySettings(), jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (tally.records, peak < 90 * 10**6) == (201, True)
