"""Write a log and read it back."""

import json

from driftlint.config import LogFields
from driftlint.traffic import ReadStats, closing, dedupe, read_traffic
from driftlint.traffic.messages import held, pairing, window

ISO, TIME = "2026-03-14T02:00:00Z", 1773453600.0
SENT, ANSWER = {"tier": "vip", "city": "Orléans"}, {"score": 0.93}
ERROR = {"detail": [{"type": "missing", "loc": ["body", "tier"]}]}
PLAIN = {"timestamp": ISO, "method": "POST", "path": "/v1/score", "status": 200}
PLAIN |= {"request_body": SENT, "response_body": ANSWER}
LINE = json.dumps(PLAIN, ensure_ascii=False)
WHOLE = ("POST", "/v1/score", 200, SENT, ANSWER, TIME)


def jsonl(*records):
    return "".join((r if type(r) is str else json.dumps(r)) + "\n" for r in records)


def read(*paths, **fields):
    stats = ReadStats()
    return list(read_traffic(list(map(str, paths)), LogFields(**fields), stats)), stats


def read_text(folder, content, **fields):
    file = folder / "a log"
    file.write_bytes(content if type(content) is bytes else content.encode())
    return read(file, **fields)


def facts(exchanges):
    return [(e.method, e.target, e.status, e.request, e.response, e.time) for e in exchanges]


def use_reach(monkeypatch, items):
    for module in (held, pairing, window):
        monkeypatch.setattr(module, "REACH", items)
    monkeypatch.setattr(dedupe, "_WINDOW", items)
    monkeypatch.setattr(closing, "_NEARBY", items)
