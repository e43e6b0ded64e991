"""Faults in a less plain guise, and healthy servers that look as if they had one."""

import base64
import itertools
import random
import zlib

import pytest
from live.mock import COUNT, PREDICT, TEXT, TEXTS, healthy, mock, refusing, write_spec
from support.cli import driftlint

from driftlint import UnusableInput, fuzz

SHARE = {"type": "number", "minimum": 0, "maximum": 1}
DATE = {"type": "string", "format": "date"}
FLAG = {"type": "boolean"}


def row(items, least, most):
    return {"type": "array", "items": items, "minItems": least, "maxItems": most}


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def rises(values):
    return all(one < other for one, other in itertools.pairwise(values))


def score(*parts):
    return zlib.crc32(repr(parts).encode()) / 2**32


@pytest.mark.parametrize(
    ("properties", "error", "holds"),
    [
        ({"from": DATE, "to": DATE}, "`to` must be after `from`", lambda b: b["from"] < b["to"]),
        (
            {"days": row(record(on=DATE), 3, 4)},
            "not increasing",
            lambda b: rises([d["on"] for d in b["days"]]),
        ),
        ({"levels": row(SHARE, 2, 2)}, "levels must be ascending", lambda b: rises(b["levels"])),
        ({"mix": row(SHARE, 4, 4)}, "mix must sum to 1", lambda b: sum(b["mix"]) == 1),
        (
            {"box": row(SHARE, 4, 4)},
            "bad box",
            lambda b: rises(b["box"][::2]) and rises(b["box"][1::2]),
        ),
        (
            {"past": row(SHARE, 2, 40), "lag": COUNT},
            "past is too short",
            lambda b: len(b["past"]) >= 2 * b["lag"],
        ),
        (
            {"voice": {"enum": list("abcde")}, "lang": {"enum": list("ABCDE")}},
            "unsupported voice",
            lambda b: b["voice"] == b["lang"].lower(),
        ),
        ({"shop_id": COUNT}, "no such shop", lambda b: b["shop_id"] < 5),
    ],
)
def test_a_rule_that_the_error_explains(found, properties, error, holds):
    assert found(properties, refusing(error, lambda body: not holds(body))) == {}


def test_a_flag_whose_default_stands_in_the_way(found):
    clash = refusing("beams rule out sampling", lambda b: b["beams"] > 1 and b.get("sample", True))
    assert found({"beams": COUNT, "sample": {**FLAG, "default": True}}, clash, ["beams"]) == {}


def test_a_rule_that_only_the_description_explains(found):
    silent = refusing("no", lambda body: body["n"] > len(body["texts"]))
    assert found({"texts": TEXTS, "n": COUNT}, silent, description="n is at most the count.") == {}


def test_404_for_an_unknown_number_is_no_limit(found):
    assert found({"user": COUNT}, lambda body: (404, {}) if body["user"] > 3 else {}) == {}


def test_the_keys_of_a_map_are_not_fields(found):
    features = {"type": "object", "additionalProperties": SHARE, "example": {"age": 1, "bmi": 0}}
    exact = refusing("no", lambda body: set(body["features"]) != {"age", "bmi"})
    assert found({"features": features}, exact) == {}


@pytest.mark.parametrize(
    ("description", "expected"),
    [("More is clamped.", set()), ("More is not clamped.", {("accepts-invalid", "k")})],
)
def test_a_bound_that_is_said_to_be_soft(found, description, expected):
    published, enforced = {"k": {**COUNT, "description": description}}, {"k": {"type": "integer"}}
    assert found(published, lambda _: {}, enforced=enforced).keys() == expected


@pytest.mark.parametrize(
    ("description", "expected"), [("", {("rejects-valid", "text")}), ("A single line.", set())]
)
def test_refusing_a_line_break(found, description, expected):
    one_line = refusing("no", lambda body: "\n" in body["text"])
    assert found({"text": {**TEXT, "description": description}}, one_line).keys() == expected


@pytest.mark.parametrize(
    ("schema", "model"),
    [
        ({"type": "string", "format": "byte"}, lambda x: len(base64.b64decode(x, validate=True))),
        ({**row(SHARE, 3, 3), "example": [0, 1, 0.5]}, lambda x: 1 / (set(x) != {1})),
    ],
)
def test_crashes(found, schema, model):
    assert found({"x": schema}, lambda body: {"y": model(body["x"])}).keys() == {
        ("server-error", "x")
    }


def test_a_value_named_only_by_the_description(found):
    tier = {"enum": ["base", "large"], "description": "One of base, large or turbo."}
    known = refusing("no", lambda body: body["tier"] not in ("base", "large", "turbo"))
    assert found({"tier": tier}, known, enforced={"tier": {}}).keys() == {("stale-enum", "tier")}


def _merged(texts):
    return [score(each) for each in dict.fromkeys(texts)]


def _drawn(texts):
    generator = random.Random(0)
    return [score(each) + generator.random() for each in texts]


@pytest.mark.parametrize(
    ("description", "model", "is_fault"),
    [
        ("One score per text. Repeated texts are scored once.", _merged, False),
        ("One score per text. Duplicates are not removed.", _merged, True),
        ("A text that is given twice counts once.", _merged, False),
        ("The top k scores.", _merged, True),
        ("The best label for each text.", lambda texts: [t[:3] for t in sorted(texts)], True),
        ("", lambda texts: [score(t) for t in texts[: 8 if 8 < len(texts) < 12 else 12]], True),
        ("Scores are sampled.", _drawn, False),
        ("", lambda texts: [{"y": score(t), "ms": len(t) * len(texts)} for t in texts], False),
    ],
)
def test_batches(found, description, model, is_fault):
    findings = found(
        {"texts": TEXTS}, lambda b: {"all": model(b["texts"])}, description=description
    )
    assert list(findings) == [("batch-mismatch", "texts")] * is_fault


def test_labels_ranked_by_a_list_of_scores(found):
    def ranked(body):
        labels = sorted(body["labels"], key=score)
        return {"labels": labels, "scores": list(map(score, labels))}

    assert found({"labels": TEXTS}, ranked) == {}


@pytest.mark.parametrize(("model", "is_fault"), [(sorted, True), (itertools.accumulate, False)])
def test_numbers_may_be_a_batch_or_a_series(found, model, is_fault):
    numbers = {**row(SHARE, 1, 8), "example": [0.5, 0.2]}
    findings = found(
        {"xs": numbers}, lambda b: {"ys": [x * x for x in model(b["xs"])]}, description="In order."
    )
    assert list(findings) == [("batch-mismatch", "xs")] * is_fault


def test_ids_that_a_pattern_makes_scarce(found):
    items = row(record(id={"type": "string", "pattern": "^[A-H]$"}, text=TEXT), 1, 12)

    def ranked(body):
        results = [{"id": each["id"], "y": score(each["text"])} for each in body["items"]]
        return {"all": sorted(results, key=lambda each: each["y"])}

    assert found({"items": items}, ranked) == {}


def test_a_setting_of_one_item_that_spreads(found):
    item = {**record(text=TEXT, lang={"enum": ["en", "de"]}), "required": ["text"]}

    def leaky(body):
        return {"all": [score(i["text"], body["items"][0].get("lang")) for i in body["items"]]}

    assert found({"items": row(item, 1, 6)}, leaky).keys() == {("batch-mismatch", "items")}


def test_swaggers_example_of_a_parameter(tmp_path):
    name = {"in": "path", "name": "name", "required": True, "type": "string", "x-example": "iris"}
    paths = {
        "/predict/{name}": {"get": {"parameters": [name], "responses": {"200": {}, "404": {}}}}
    }
    spec = write_spec(tmp_path, paths)
    spec.write_text(spec.read_text().replace('"openapi": "3.1.0"', '"swagger": "2.0"'))
    with mock(lambda call: {} if call.path == "/predict/iris" else (404, {})) as server:
        assert "1 operation" in fuzz(spec, server.url).coverage.checked


@pytest.mark.parametrize("status", [500, 502])
def test_a_broken_operation_is_not_told_to_add_an_example(tmp_path, status):
    spec = write_spec(tmp_path, {"/predict": PREDICT, "/embed": PREDICT})
    with mock(lambda call: (status, {}) if call.path == "/embed" else healthy(call)) as server:
        [finding] = fuzz(spec, server.url).findings
    assert (finding.rule, finding.operation) == ("server-error", "POST /embed")
    assert "server's log" in finding.help


def test_a_gateway_whose_model_is_down(tmp_path):
    with mock(lambda _: (502, {})) as server, pytest.raises(UnusableInput, match="to be down"):
        fuzz(write_spec(tmp_path), server.url)


def test_a_model_is_counted_as_checked(tmp_path):
    model = tmp_path / "model.json"
    model.write_text(
        '{"name": "m", "inputs": [{"name": "text", "datatype": "BYTES", "shape": [1]}]}'
    )
    with mock(healthy) as server:
        run = driftlint("fuzz", write_spec(tmp_path), "--url", server.url, "--model", model)
    assert "Checked 1 operation, 1 model, " in run.out
