"""Seeded logs in the layouts whose lines depend on each other, and the reports on them."""

import gzip
import json
from datetime import datetime
from random import Random

import driftlint
from benchmarks.atlas.logs import SPEC, Truth, mixed
from driftlint.scale import feeding, plan, run
from driftlint.traffic import sections, spans

ERROR = {"detail": [{"type": "missing", "loc": ["body", "model"], "msg": "Field required"}]}
PROBE = 'INFO:     192.0.2.1:0 - "GET /health HTTP/1.1" 200 OK'


def records(count=300, seed=0):
    """Drift, rejections, a retry storm, strays, and more values and clients than are kept."""
    dice, found = Random(seed), list(mixed(count, Truth(), drift_share=0.4, rejected_share=0.2))
    for number, record in enumerate(found):
        record["timestamp"] = f"2026-02-03T02:{number // 60 % 60:02}:{number % 60:02}.{seed:03}Z"
        record["validation_ms"] = record["duration_ms"] * dice.uniform(0.05, 0.5)
        if number % 3 == 0:
            record |= {"path": "/v1/embeddings", "status": 422, "client": "looping"}
            record |= {"request_body": {"input": "again"}, "response_body": ERROR}
        elif dice.random() < 0.1:
            record |= {
                "path": f"/stray/{dice.choice('abcdefgh')}",
                "status": dice.choice((200, 404)),
            }
        elif dice.random() < 0.05:
            record["status"] = dice.choice((202, 401, 500))
        elif "model" in record["request_body"] and dice.random() < 0.3:
            record["request_body"]["model"] = f"atlas-{dice.randrange(40)}"
            record["client"] = f"client-{dice.randrange(30)}"
        elif "max_tokens" in record["request_body"] and dice.random() < 0.5:
            record["request_body"]["max_tokens"] = dice.choice((int, float))(
                dice.randint(4097, 4200)
            )
    return found


def plain(record, _):
    yield json.dumps(record)


def with_ids(record, number):
    yield json.dumps({"level": "info", "request_id": f"r{number}", **record})


def damaged(record, number):
    line = json.dumps(record | {"timestamp": "01/02/2026 02:00"} if number == 200 else record)
    yield from {17: [line[:50]], 18: ["", "  "], 19: ["model loaded \udcff"]}.get(
        number % 40, [line]
    )


def indented(record, _):
    yield from json.dumps(record, indent=1).split("\n")


def access(record, _):
    yield f'INFO:     192.0.2.1:0 - "POST {record["path"]} HTTP/1.1" {record["status"]} OK'


def uvicorn_pairs(record, number):
    yield from plain(record, number)
    yield from access(record, number)


def late_uvicorn_pairs(record, number):
    yield from (uvicorn_pairs if number > 250 else plain)(record, number)


def tracebacks(record, number):
    """Only the end of the file has any, so the first spans seem to stand alone."""
    is_crash = number > 200 and number % 4 == 0
    yield from access(record | {"status": 500} if is_crash else record, number)
    if is_crash:
        yield from ("Traceback (most recent call last):", '  File "a.py", line 1, in f')
        yield f"KeyError: 'key{number % 3}'"


def crashes_without_lines(record, number):
    """As from a server that writes no access line for a request that raises."""
    if number % 9:
        yield from access(record | {"path": "/v1/embeddings", "status": 200}, number)
        return
    yield "[ERROR] Error handling request /v1/embeddings"
    yield "Traceback (most recent call last):"
    yield '  File "/venv/site-packages/gunicorn/workers/sync.py", line 9, in handle'
    yield from ('  File "/app/main.py", line 1, in embed', "KeyError: 'input'")


def records_then_tracebacks(record, number):
    yield from ["model loaded"] * (number == 0)
    is_crash = number > 200 and number % 4 == 0
    healthy = record | {"status": min(record["status"], 422)}
    yield json.dumps(record | {"status": 500, "response_body": None} if is_crash else healthy)
    yield from list(tracebacks(record, number))[1:]


def printed_bodies(record, number):
    yield f"INFO received payload {record['request_body']!r}"
    yield from access(record, number)
    yield from [PROBE] * (number % 5 == 0)


def bodies_after_answers(record, number):
    yield from access(record, number)
    yield f"INFO request body: {record['request_body']!r}"
    yield PROBE


def cri(record, _):
    line = json.dumps(record)
    pieces = [line[at : at + 300] for at in range(0, len(line), 300)]
    for piece, tag in zip(pieces, [*"P" * (len(pieces) - 1), "F"], strict=True):
        yield f"{record['timestamp']} stdout {tag} {piece}"


def interleaved_cri(record, number):
    for line in cri(record, number):
        yield from (line, f"{record['timestamp']} stderr F a warning")


def docker(record, number):
    line = json.dumps(record | {"padding": "x" * 17_000 * (number % 20 == 0)}) + "\n"
    for at in range(0, len(line), 16_384):
        piece = {"log": line[at : at + 16_384], "stream": "stdout", "time": record["timestamp"]}
        yield json.dumps(piece, separators=(",", ":"))


def docker_in_short_pieces(record, _):
    line = json.dumps(record) + "\n"
    yield from (
        json.dumps({"log": line[a:b], "stream": "stdout"}) for a, b in ((0, 90), (90, None))
    )


def fastify(record, number):
    time = datetime.fromisoformat(record["timestamp"]).timestamp() * 1000
    opened = {"req": {"method": "POST", "url": record["path"]}, "body": record["request_body"]}
    yield json.dumps({"time": time, "reqId": f"req-{number}", **opened})
    yield json.dumps(
        {"time": time + 60_000, "reqId": f"req-{number - 40}", "res": {"statusCode": 200}}
    )


def two_lines(record, number):
    shared = {"ts": record["timestamp"], "request_id": f"r{number}"}
    yield json.dumps(shared | {key: record[key] for key in ("method", "path", "request_body")})
    yield json.dumps(shared | {key: record[key] for key in ("status", "response_body")})


def opening_events(record, number):
    yield next(two_lines(record, number))
    yield from access(record, number)
    yield from [PROBE] * (number % 5 == 0)


def events_and_access_lines(record, number):
    yield from two_lines(record, number)
    yield from access(record, number)


def compose(record, number):
    yield f"api-1  | {json.dumps(record)}"
    line = f'"POST {record["path"]} HTTP/1.1" {record["status"]} 9 "-" "a"'
    time = f"03/Feb/2026:{record['timestamp'][11:19]} +0000"
    yield f"proxy-1  | 192.0.2.{number % 9} - - [{time}] {line}"


def late_parts(record, number):
    yield from with_ids(record, number)
    if number > 280:
        yield json.dumps(
            {"request_id": f"r{number - 20}", "validation_ms": 900, "query": "trace=1"}
        )


def second_writer(record, number):
    if number < 250:
        yield from with_ids(record, number)
    else:
        again = {"request_id": f"r{number - 20}", "verb": "POST", "status": 200}
        yield json.dumps(again | {"path": record["path"]})


def no_requests(_, number):
    yield json.dumps({"note": "x" * 600, **{f"key{n}": n for n in range(number % 7)}})


DIVISIBLE = [plain, with_ids, damaged, indented, access, cri, docker]
WITH_ERRORS = [tracebacks, crashes_without_lines, records_then_tracebacks]
TIED = [*WITH_ERRORS, uvicorn_pairs, late_uvicorn_pairs, printed_bodies, fastify]
TIED += [bodies_after_answers, late_parts, second_writer, opening_events, events_and_access_lines]
CUT_BY_LUCK = [interleaved_cri, docker_in_short_pieces]


def write(file, layout, seed=0, count=300, end="\n"):
    lines = (line for n, record in enumerate(records(count, seed)) for line in layout(record, n))
    file.write_bytes(end.join(lines).encode(errors="surrogateescape"))
    return file


def write_every_kind(folder):
    """Requests in `fastify` files have their other lines in other files."""
    folder.mkdir()
    for seed, layout in enumerate([*DIVISIBLE, *TIED, *CUT_BY_LUCK, no_requests]):
        write(folder / f"{layout.__name__}.log", layout, seed)
    packed = gzip.compress((folder / "plain.log").read_bytes())
    (folder / "packed.gz").write_bytes(packed)
    (folder / "truncated.gz").write_bytes(packed[:5000])
    (folder / "empty.log").write_bytes(b"")
    (folder / "document.json").write_text(json.dumps(records(), indent=1))
    (folder / "utf-16.log").write_text((folder / "plain.log").read_text(), encoding="utf-16")
    lines = write(folder / "halves-1.log", fastify, 50).read_text().splitlines(keepends=True)
    for name, half in (("halves-1.log", lines[::2]), ("halves-2.log", lines[1::2])):
        (folder / name).write_text("".join(half).replace('"req-', '"half-'))
    return folder


def write_layers(folder, server=plain):
    """A server's log with a proxy's, and a log of errors for its failures, which it lacks."""

    def proxy(record, number):
        return [line.partition("| ")[2] for line in compose(record, number)][1:]

    def errors(record, number):
        lines = [*crashes_without_lines(record, 0)][: 5 * (record["status"] == 500)]
        lines = [line.replace("/v1/embeddings", record["path"]) for line in lines]
        return [f"{record['timestamp']} {line}" for line in lines]

    folder.mkdir()
    layouts = {"server": server, "proxy": proxy, "errors": errors}
    return [write(folder / f"{name}.log", layout) for name, layout in layouts.items()]


def use_small_shards(monkeypatch, size=40_000):
    monkeypatch.setattr(run, "MIN_POOL_BYTES", 0)
    monkeypatch.setattr(plan, "SMALLEST_SHARD", size)
    monkeypatch.setattr(plan, "LARGEST_SHARD", size)
    monkeypatch.setattr(spans, "STRIPE", size)
    monkeypatch.setattr(feeding, "BATCH_BYTES", size)


def use_small_sections(monkeypatch, lines=100, margin=30):
    monkeypatch.setattr(sections, "SECTION", lines)
    monkeypatch.setattr(sections, "MARGIN", margin)


def rendered(report):
    return [driftlint.render(report, form, verbose=True) for form in ("json", "text", "html")]


def checked(*logs, spec=SPEC, **options):
    return rendered(driftlint.check(spec, traffic=logs, options=driftlint.Options(**options)))


def triaged(*logs, spec=SPEC, **options):
    return rendered(driftlint.triage(logs, spec, options=driftlint.Options(**options)))
