"""What each kind of finding becomes, and how safe that is."""

import pytest
from fix.projects import (
    accepted,
    enum_of,
    lay_out,
    model_of,
    object_of,
    read_spec,
    ref,
    rejected,
    spec_of,
)
from support.cli import driftlint

EVERYTHING = ("--fix", "--unsafe-fixes")
INTEGER, TEXT = {"type": "integer"}, {"type": "string"}
NULL = {"type": "null"}
SENT_NULL = {"log": [accepted({"x": None})]}


def model(**facts):
    return {"model": model_of(x={"type": "integer", **facts})}


def categories(*values):
    return {"model": model_of(x=list(values))}


# The version, the field before, the witnesses, the safety, and the field after.
FIELDS = {
    "model value": ("3.0.3", enum_of("a"), categories("a", "b"), "safe", enum_of("a", "b")),
    "logged value": (
        "3.0.3",
        enum_of("a"),
        {"log": [accepted({"x": "new"})]},
        "unsafe",
        enum_of("a", "new"),
    ),
    "dead value": (
        "3.0.3",
        enum_of("a", "b", "c"),
        categories("a", "c"),
        "unsafe",
        enum_of("a", "c"),
    ),
    "const": ("3.1.0", {"const": "a"}, categories("a", "b"), "safe", {"enum": ["a", "b"]}),
    "constants": (
        "3.1.0",
        {"oneOf": [{"const": "a", "title": "A"}, {"const": "b"}]},
        categories("a", "b", "c"),
        "safe",
        {"oneOf": [{"const": "a", "title": "A"}, {"const": "b"}, {"const": "c"}]},
    ),
    "joined enums": (
        "3.0.3",
        {"allOf": [enum_of("a"), enum_of("a", "z")]},
        categories("a", "b"),
        "safe",
        {"allOf": [enum_of("a", "b"), enum_of("a", "z", "b")]},
    ),
    "null in 3.0": ("3.0.3", TEXT, SENT_NULL, "unsafe", {**TEXT, "nullable": True}),
    "null in 3.1": ("3.1.0", TEXT, SENT_NULL, "unsafe", {"type": ["string", "null"]}),
    "null in an enum": (
        "3.0.3",
        enum_of("a"),
        SENT_NULL,
        "unsafe",
        {**enum_of("a", None), "nullable": True},
    ),
    "null in a union": (
        "3.1.0",
        {"anyOf": [TEXT, INTEGER]},
        SENT_NULL,
        "unsafe",
        {"anyOf": [TEXT, INTEGER, NULL]},
    ),
    "null in a 3.0 union": (
        "3.0.3",
        {"anyOf": [TEXT, INTEGER]},
        SENT_NULL,
        "unsafe",
        {"anyOf": [TEXT, INTEGER], "nullable": True},
    ),
    "idle nullable": (
        "3.1.0",
        {**TEXT, "nullable": True},
        SENT_NULL,
        "unsafe",
        {"type": ["string", "null"]},
    ),
    "no null in 3.0": (
        "3.0.3",
        {**INTEGER, "nullable": True, "default": None},
        model(refuses_null=True),
        "unsafe",
        INTEGER,
    ),
    "no null type": (
        "3.1.0",
        {"type": ["integer", "null"]},
        model(refuses_null=True),
        "unsafe",
        INTEGER,
    ),
    "no null branch": (
        "3.1.0",
        {"anyOf": [INTEGER, NULL]},
        model(refuses_null=True),
        "unsafe",
        {"anyOf": [INTEGER]},
    ),
    "tight": (
        "3.0.3",
        {**INTEGER, "maximum": 5},
        model(maximum=9),
        "safe",
        {**INTEGER, "maximum": 9},
    ),
    "loose": (
        "3.0.3",
        {**INTEGER, "maximum": 50},
        model(maximum=9),
        "unsafe",
        {**INTEGER, "maximum": 9},
    ),
    "missing": (
        "3.0.3",
        INTEGER,
        model(minimum=1, maximum=9),
        "unsafe",
        {**INTEGER, "minimum": 1, "maximum": 9},
    ),
    "in a branch": (
        "3.1.0",
        {"anyOf": [INTEGER, NULL]},
        model(maximum=9),
        "unsafe",
        {"anyOf": [{**INTEGER, "maximum": 9}, NULL]},
    ),
    "exclusive flag": (
        "3.0.3",
        {**INTEGER, "maximum": 5, "exclusiveMaximum": True},
        model(maximum=9),
        "safe",
        {**INTEGER, "maximum": 9},
    ),
    "exclusive bound": (
        "3.1.0",
        {**INTEGER, "exclusiveMaximum": 5},
        model(maximum=9),
        "safe",
        {**INTEGER, "maximum": 9},
    ),
    "named by the server": (
        "3.0.3",
        INTEGER,
        {"log": [rejected({"x": 50}, "x must be at most 10")]},
        "unsafe",
        {**INTEGER, "maximum": 10},
    ),
    "exclusive for the server": (
        "3.0.3",
        INTEGER,
        {"log": [rejected({"x": 0}, "x must be greater than 0")]},
        "unsafe",
        {**INTEGER, "minimum": 0, "exclusiveMinimum": True},
    ),
}


def fixes(run):
    return [finding["fix"] for finding in run.report["findings"] if finding["fix"]]


@pytest.mark.parametrize("name", FIELDS)
def test_a_field_is_fixed_only_at_its_safety(tmp_path, name):
    version, before, witnesses, safety, after = FIELDS[name]
    spec = spec_of(object_of(x=before), version=version)
    command = [*lay_out(tmp_path, spec, **witnesses), "--format", "json"]
    if safety == "unsafe":
        [fix] = fixes(driftlint(*command, "--fix", cwd=tmp_path))
        assert (fix["safety"], read_spec(tmp_path)) == ("unsafe", spec)

    run = driftlint(*command, *EVERYTHING[: 1 + (safety == "unsafe")], cwd=tmp_path)

    assert read_spec(tmp_path) == spec_of(object_of(x=after), version=version)
    assert [fix["safety"] for fix in run.report["fixed"]] == [safety]
    assert (run.code, run.findings) == (0, set())


def test_an_optional_input_gets_the_models_default(tmp_path):
    spec = spec_of(object_of(["x"], x=INTEGER))
    command = lay_out(tmp_path, spec, **model(is_required=False, default=3))
    assert "make it optional, with the default 3" in driftlint(*command, cwd=tmp_path).out
    assert driftlint(*command, "--fix", cwd=tmp_path).code == 0
    assert read_spec(tmp_path) == spec_of(object_of(x={**INTEGER, "default": 3}))


def test_a_default_that_the_field_refuses_is_left_out(tmp_path):
    field = {**INTEGER, "multipleOf": 2}
    command = lay_out(
        tmp_path, spec_of(object_of(["x"], x=field)), **model(is_required=False, default=3)
    )
    assert driftlint(*command, "--fix", cwd=tmp_path).code == 0
    assert read_spec(tmp_path) == spec_of(object_of(x=field))


def test_a_name_leaves_every_list_that_requires_it(tmp_path):
    spec = spec_of({"allOf": [object_of(["x", "y"], x=INTEGER, y=INTEGER), {"required": ["x"]}]})
    command = lay_out(tmp_path, spec, log=[accepted({"y": 1})])
    assert driftlint(*command, *EVERYTHING, cwd=tmp_path).code == 0
    assert read_spec(tmp_path) == spec_of({"allOf": [object_of(["y"], x=INTEGER, y=INTEGER), {}]})


def test_parameters_in_both_directions(tmp_path):
    def spec(k, lang):
        named = {"k": k, "lang": lang}
        listed = [{"name": n, "in": "query", **more, "schema": TEXT} for n, more in named.items()]
        return spec_of(object_of(x=TEXT), parameters=listed)

    missing = {"detail": [{"type": "missing", "loc": ["query", "lang"], "msg": "Field required"}]}
    log = [
        accepted({}, path="/predict?lang=en"),
        {**accepted({}, missing, path="/predict?k=1"), "status": 422},
    ]
    command = lay_out(tmp_path, spec({"required": True}, {}), log=log)
    assert driftlint(*command, *EVERYTHING, cwd=tmp_path).code == 0
    assert read_spec(tmp_path) == spec({"required": False}, {"required": True})


def test_swagger_has_its_own_word_for_null(tmp_path):
    def spec(field):
        body = {"name": "body", "in": "body", "schema": object_of(x=field)}
        post = {"parameters": [body], "responses": {"200": {"description": "OK"}}}
        return {
            "swagger": "2.0",
            "info": {"title": "A", "version": "1"},
            "paths": {"/predict": {"post": post}},
        }

    driftlint(*lay_out(tmp_path, spec(TEXT), **SENT_NULL), *EVERYTHING, cwd=tmp_path)
    assert read_spec(tmp_path) == spec({**TEXT, "x-nullable": True})


def test_the_only_value_is_replaced_once_the_new_one_is_in(tmp_path):
    command = lay_out(tmp_path, spec_of(object_of(x=enum_of("v1"))), **categories("v2"))
    assert driftlint(*command, *EVERYTHING, cwd=tmp_path).code == 0
    assert read_spec(tmp_path) == spec_of(object_of(x=enum_of("v2")))


def test_a_logged_value_does_not_ride_on_a_models(tmp_path):
    facts = {"type": "string", "categories": {"values": ["a", "model"], "is_complete": False}}
    spec = spec_of(object_of(x=enum_of("a")))
    command = lay_out(tmp_path, spec, model_of(x=facts), [accepted({"x": "injected"})])
    run = driftlint(*command, "--fix", "--format", "json", cwd=tmp_path)
    assert read_spec(tmp_path) == spec_of(object_of(x=enum_of("a", "model")))
    assert (run.code, run.finding("stale-enum")["values"]) == (1, ["injected"])


def test_a_clause_is_fixed_if_every_use_has_the_evidence(tmp_path):
    def spec(*values):
        return spec_of(object_of(x=ref("E"), y=ref("E")), schemas={"E": enum_of(*values)})

    command = lay_out(tmp_path, spec("a"), model_of(x=["a", "b"], y=["a", "b"]))
    assert driftlint(*command, "--fix", cwd=tmp_path).code == 0
    assert read_spec(tmp_path) == spec("a", "b")


def test_it_says_which_rejections_remain(tmp_path):
    spec = spec_of(object_of(["text"], x=enum_of("a"), text=TEXT))
    log = [rejected({"x": "v3", "text": "t"})] * 5 + [rejected({"x": "v3"})] * 2
    command = lay_out(tmp_path, spec, log=log, **categories("a", "v3"))
    fix = driftlint(*command, "--format", "json", cwd=tmp_path).finding("stale-enum")["fix"]
    assert fix["effect"] == "admits 5 of 7 rejected requests; the other 2 also lack `text`"
    triage = ("triage", "log.jsonl", "--spec", "openapi.yaml", "--model", "model.json")
    assert f"{fix['added'][0]['line']} + - v3" in driftlint(*triage, cwd=tmp_path).out
    assert "admits 5 of 7 rejected requests" in driftlint(*command, "--fix", cwd=tmp_path).out


def test_one_keyword_goes_and_another_comes_in_the_same_schema(tmp_path):
    inner = object_of(["x"], x=INTEGER)
    log = [accepted({"inner": {}}), accepted({"inner": None})]
    command = lay_out(tmp_path, spec_of(object_of(inner=inner)), log=log)
    assert driftlint(*command, *EVERYTHING, cwd=tmp_path).code == 0
    assert read_spec(tmp_path) == spec_of(
        object_of(inner={**object_of(x=INTEGER), "nullable": True})
    )


def test_evidence_deep_in_a_recursive_schema_is_evidence_for_it(tmp_path):
    def spec(*values):
        node = object_of(op=enum_of(*values), parts={"type": "array", "items": ref("Filter")})
        return spec_of(object_of(where=ref("Filter")), schemas={"Filter": node})

    log = [accepted({"where": {"parts": [{"parts": [{"op": "between"}]}]}})]
    assert driftlint(*lay_out(tmp_path, spec("all"), log=log), *EVERYTHING, cwd=tmp_path).code == 0
    assert read_spec(tmp_path) == spec("all", "between")
