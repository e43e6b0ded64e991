"""Projects to report on: a night with several causes, and one whose every name is markup."""

import json
import random
from datetime import UTC, datetime, timedelta

SPEC = """\
openapi: 3.1.0
info: {title: Sentiment, version: '1'}
paths:
  /v1/predict:
    post:
      requestBody:
        content:
          application/json:
            schema:
              required: [text]
              properties:
                text: {type: string}
                model_version: {enum: [v1, v2]}
                pooling: {enum: [mean, max]}
                top_k: {type: integer, maximum: 10}
      responses:
        '200': {description: OK}
        '422': {description: Invalid}
"""
CONFIG = """\
[[api]]
spec = "openapi.yaml"
traffic = ["access.jsonl"]
values = [{field = "model_version", file = "versions.txt"}]
"""
START = datetime(2026, 2, 3, 1, tzinfo=UTC)


def exchange(second, status=200, client="web", error=None, **body):
    record = {"method": "POST", "path": "/v1/predict", "status": status, "client": client}
    if second is not None:
        record["timestamp"] = (START + timedelta(seconds=second)).isoformat()
    answer = {"detail": [error]} if error else {}
    return {**record, "request_body": body, "response_body": answer}


def refusal(second, field, fault, client="web", context=None, **body):
    error = {"type": fault, "loc": ["body", field], "msg": "Invalid", "ctx": context or {}}
    return exchange(second, 422, client, error, **body)


def project(folder, records):
    folder.mkdir(exist_ok=True)
    (folder / "openapi.yaml").write_text(SPEC)
    (folder / "versions.txt").write_text("v1\nv2\nv3\n")
    (folder / "driftlint.toml").write_text(CONFIG)
    (folder / "access.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    return folder


def night(requests=6000):
    """Two hours. Long texts fail throughout, "v3" from 02:00, and one client's slip from 02:41."""
    chance = random.Random(1)
    for second in sorted(chance.uniform(0, 7200) for _ in range(requests)):
        draw, client, text = chance.random(), f"shop-{chance.randrange(14)}", f"review {second}"
        if draw < 0.02:
            limit = {"max_length": 512}
            yield refusal(second, "text", "string_too_long", client, limit, text=text * 40)
        elif draw < 0.025:
            yield refusal(second, "top_k", "less_than_equal", "batch", text=text, top_k=50)
        elif draw < 0.035:
            yield exchange(second, chance.choice((401, 429, 429, 503)), client, text=text)
        elif draw < 0.085 and second > 6060:
            yield refusal(second, "pooling", "enum", "ios-4.2", text=text, pooling="maen")
        elif draw > 0.85 - min(0.15, (second - 3600) / 9000) and second > 3600:
            yield refusal(second, "model_version", "enum", client, text=text, model_version="v3")
        else:
            accepted = exchange(second, 200, client, text=text, model_version="v2", pooling="mean")
            yield {**accepted, "duration_ms": round(chance.lognormvariate(3, 0.5), 1)}


def many_causes():
    """Thirty fields that the server demands, one after the other, over nine days."""
    for number in range(30):
        for turn in range(60 - number):
            second = number * 20_000 + turn * 6000
            yield refusal(second, f"feature_{number}", "missing", text=f"review {second}")


SURROGATE = "\ud800 \u202e"
# What each would do if it were obeyed shows in the word "obeyed", or in an element.
MARKUP = [
    "\x1b[2J\x1b]0;obeyed\x07",
    "<script>document.title='obeyed'</script>",
    '"><img src=x onerror=alert(1)></pre></style>',
    "![a](x.png) [b](y.html) www.obeyed.test",
    "@obeyed #1 <!channel> :tada: $x$",
    "` *a* `` _b_ | c | \\",
    "\n```\n# obeyed\n- a",
    "\x00\x08\ufffe]]>&amp;",
    SURROGATE,
    "\n::error::obeyed\r::add-mask::a",
    "##[error]obeyed %0A%25 {0}",
]
MARKUP_FILE = "a,b ##[error]<i>@obeyed`%0A\x1b\n::error::é"


def marked_up_project(folder):
    """Markup in values, field names, paths, clients, file names and source lines."""
    fields = {name: {"enum": ["a", name]} for name in MARKUP if name != SURROGATE}
    schema = {"properties": {"kind": {"enum": ["a"]}, **fields}}
    post = {
        "requestBody": {"content": {"application/json": {"schema": schema}}},
        "responses": {"200": {"description": "OK"}, "422": {"description": "Invalid"}},
    }
    spec = {"openapi": "3.1.0", "info": {"title": "T", "version": "1"}}
    text = json.dumps({**spec, "paths": {"/v1/predict": {"post": post}}}, indent=1)
    (folder / f"{MARKUP_FILE}.json").write_text(text.replace('"enum": [\n', '"enum": ['))
    (folder / "kinds.json").write_text(json.dumps(["a", *MARKUP]))
    (folder / "driftlint.toml").write_text(
        f"[[api]]\nspec = {json.dumps(f'{MARKUP_FILE}.json')}\n"
        f"traffic = [{json.dumps(f'{MARKUP_FILE}.jsonl')}]\n"
        'values = [{field = "kind", file = "kinds.json"}]\n'
    )
    records = []
    for second, name in enumerate(MARKUP):
        records += [
            exchange(second, **{name: "b"}),
            refusal(second, "kind", "enum", name, kind=name),
            refusal(second, f"{name}!", "missing", name, kind="a"),
            {**exchange(second), "path": f"/{name}"},
        ]
    log = folder / f"{MARKUP_FILE}.jsonl"
    log.write_text("".join(json.dumps(each) + "\n" for each in records))
    return log.name
