"""Fixes that are left to a person, or that do not verify, are never written."""

import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import yaml
from fix.projects import accepted, enum_of, lay_out, model_of, object_of, ref, rejected, spec_of
from support.cli import driftlint

INTEGER = {"type": "integer"}
GAINS = {"model": model_of(x=["a", "b"])}
LOSES = {"model": model_of(x=["a"])}


def tagged(tag):
    return object_of(["kind"], kind=enum_of(tag))


def with_error_body(spec, schema):
    refused = spec["paths"]["/predict"]["post"]["responses"]["422"]
    refused["content"] = {"application/json": {"schema": schema}}
    return spec


def in_yaml(properties):
    return yaml.dump(spec_of(object_of(X="X"))).replace("X: X", properties)


ADDRESS = object_of(country=enum_of("a"))
SHARED = {"E": enum_of("a")}
CASES = {
    "a use in the response": (
        spec_of(object_of(x=ref("E")), response=object_of(y=ref("E")), schemas=SHARED),
        {"log": [accepted({"x": "new"})]},
        "also serves `y` in the response of POST /predict",
    ),
    "a use in an error": (
        with_error_body(spec_of(object_of(x=ref("E")), schemas=SHARED), object_of(y=ref("E"))),
        GAINS,
        "also serves `y`",
    ),
    "a use in a map": (
        spec_of(object_of(x=ref("E"), m={"additionalProperties": ref("E")}), schemas=SHARED),
        GAINS,
        "also serves `m.*`",
    ),
    "a use in a webhook": (
        {
            **spec_of(object_of(x=ref("E")), schemas=SHARED, version="3.1.0"),
            "webhooks": {"done": spec_of(object_of(y=ref("E")))["paths"]["/predict"]},
        },
        GAINS,
        "of POST done",
    ),
    "a twin object": (
        spec_of(object_of(billing=ref("A"), shipping=ref("A")), schemas={"A": ADDRESS}),
        {"log": [accepted({"billing": {"country": "new"}})]},
        "also serves `shipping.country`",
    ),
    "an anchor": (in_yaml("{x: &e {type: string, enum: [a]}, y: *e}"), GAINS, "alias"),
    "an alias": (in_yaml("{y: {enum: &e [a]}, x: {type: string, enum: *e}}"), GAINS, "alias"),
    "a merge key": (in_yaml("{y: &e {enum: [a]}, x: {<<: *e, type: string}}"), GAINS, "alias"),
    "a tag": (
        spec_of({"oneOf": [tagged("text"), tagged("image")]}),
        {"log": [accepted({"kind": "file"})]},
        "a new branch",
    ),
    "a private value": (
        spec_of(object_of(x=enum_of("a"))),
        {"log": [accepted({"x": "ann@example.com"})]},
        "withheld",
    ),
    "an observed extreme": (
        spec_of(object_of(x={**INTEGER, "maximum": 5})),
        {"log": [accepted({"x": 7})]},
        "extremes of a log",
    ),
    "the default": (
        spec_of(object_of(x={**enum_of("a", "b"), "default": "b"})),
        LOSES,
        "is the default",
    ),
    "every value": (
        spec_of(object_of(x=enum_of("a", "b"))),
        {"log": [rejected({"x": value}, "x must be one of: c, d") for value in "ab"]},
        "no value would be left",
    ),
    "names in step": (
        spec_of(object_of(x={**enum_of("a", "b"), "x-enum-varnames": ["A", "B"]})),
        LOSES,
        "x-enum-varnames",
    ),
    "an accepted request": (
        spec_of(object_of(x=enum_of("a", "b"))),
        {**LOSES, "log": [accepted({"x": "b"})]},
        "would become invalid",
    ),
    "a default past the limit": (
        spec_of(object_of(x={**INTEGER, "default": 20})),
        {"model": model_of(x={**INTEGER, "maximum": 9})},
        "would raise invalid-default",
    ),
    "a model that disagrees": (
        spec_of(object_of(["x"], x=INTEGER)),
        {"model": model_of(x={**INTEGER, "is_required": True}), "log": [accepted({})]},
        "a model says otherwise",
    ),
}


def refused_fix(folder, command, *options):
    before = (folder / "openapi.yaml").read_bytes()
    run = driftlint(*command, "--fix", "--unsafe-fixes", "--format", "json", *options, cwd=folder)
    assert (folder / "openapi.yaml").read_bytes() == before
    assert run.report["fixed"] == []
    [fix] = [finding["fix"] for finding in run.report["findings"] if finding["fix"]]
    assert fix["safety"] == "manual"
    return fix["title"]


@pytest.mark.parametrize("name", CASES)
def test_it_is_advice(tmp_path, name):
    spec, witnesses, why = CASES[name]
    assert why in refused_fix(tmp_path, lay_out(tmp_path, spec, **witnesses))


def test_no_values_writes_none(tmp_path):
    command = lay_out(tmp_path, spec_of(object_of(x=enum_of("a"))), log=[accepted({"x": "new"})])
    assert "new" not in refused_fix(tmp_path, command, "--no-values")


def test_a_sent_response_keeps_its_value_listed(tmp_path):
    labels = [{"classes": {"values": ["cat", "dog"]}}]
    model = {"driftlint_snapshot": 1, "models": [{"name": "m", "format": "onnx", "labels": labels}]}
    spec = spec_of(object_of(), response=object_of(label=enum_of("cat", "dog", "fox")))
    command = lay_out(tmp_path, spec, json.dumps(model), [accepted({}, {"label": "fox"})])
    assert "1 accepted exchange would become invalid" in refused_fix(tmp_path, command)


def test_an_edit_that_changes_its_neighbour_is_refused_and_the_others_are_made(tmp_path):
    spec = yaml.dump(spec_of(object_of(x=enum_of("a"), y=ref("Y"))))
    spec += "components:\n  schemas:\n    Y:\n      allOf: [{type: integer}]\n"
    spec += "      description: |+\n        Kept\n\n"
    model = model_of(x=["a", "b"], y={**INTEGER, "maximum": 9})
    run = driftlint(*lay_out(tmp_path, spec, model), "--fix", "--unsafe-fixes", cwd=tmp_path)
    assert "Not fixed, as the edited text would say more than was meant" in run.out
    added = spec.replace("- a\n", "- a\n" + " " * 18 + "- b\n")
    assert (run.code, (tmp_path / "openapi.yaml").read_text()) == (1, added)


@pytest.mark.parametrize(
    ("marker", "setting"), [("HTTPValidationError", ""), ("Other", "generated = true")]
)
def test_a_generated_spec_names_the_class_and_the_field(tmp_path, marker, setting):
    schemas = {"Ask-Input": object_of(x=enum_of("a")), marker: object_of()}
    command = lay_out(tmp_path, spec_of(ref("Ask-Input"), schemas=schemas), **GAINS)
    config = tmp_path / "driftlint.toml"
    config.write_text(f'[[api]]\nspec = "openapi.yaml"\n{setting}')
    assert refused_fix(tmp_path, command).startswith(
        'change the field `x` of the class `Ask`: add "b";'
    )
    config.write_text('[[api]]\nspec = "openapi.yaml"\ngenerated = false')
    assert driftlint(*command, "--fix", cwd=tmp_path).code == 0


def test_a_file_that_another_configured_spec_uses(tmp_path):
    spec = spec_of(object_of(x={"$ref": "common.yaml"}))
    command = lay_out(tmp_path, spec, **GAINS)
    (tmp_path / "other.json").write_text(json.dumps(spec))
    (tmp_path / "common.yaml").write_text("{type: string, enum: [a]}")
    (tmp_path / "driftlint.toml").write_text(
        'api = [{spec = "openapi.yaml"}, {spec = "other.json"}]'
    )
    assert "also serves other.json" in refused_fix(tmp_path, command)


def test_a_servers_word_is_never_safe(tmp_path):
    command = lay_out(tmp_path, spec_of(object_of(x=enum_of("a"))), **GAINS)[:-1]
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/model.json"
        run = driftlint(*command, url, "--fix", "--format", "json", cwd=tmp_path)
        server.shutdown()
    assert (run.report["fixed"], run.finding("stale-enum")["fix"]["safety"]) == ([], "unsafe")
