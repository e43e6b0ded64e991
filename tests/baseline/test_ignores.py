"""Ignores with a reason, in the configuration and in the spec."""

import pytest
from fix.projects import accepted, enum_of, lay_out, model_of, object_of, ref, spec_of
from support.cli import driftlint

MODEL = model_of(x=["a", "v3", "v4"], y=["a", "v3"])
BOTH = {"x": ["v3", "v4"], "y": ["v3"]}


def mark(rule="stale-enum", **more):
    return {"x-driftlint-ignore": {"rule": rule, "reason": "Not released yet", **more}}


def spec(x=None, **beside):
    tree = spec_of(
        {**object_of(x=x or enum_of("a"), y=enum_of("a")), **beside}, schemas={"E": enum_of("a")}
    )
    tree["paths"]["/predict"]["post"]["operationId"] = "predict"
    return tree


def checked(folder, tree, *options, ignore=None, model=MODEL, log=None):
    if ignore:
        (folder / "driftlint.toml").write_text(f'\n[[ignore]]\nrule = "stale-enum"\n{ignore}')
    return driftlint(*lay_out(folder, tree, model, log), "--format", "json", *options, cwd=folder)


def left(run):
    return {finding["field"]: finding["values"] for finding in run.report["findings"]}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("", {}),
        ('field = "x"', {"y": ["v3"]}),
        ('values = ["v3"]', {"x": ["v4"]}),
        ('operation = "post /predict"\nin = "body"', {}),
        ('operation = "predict"', {}),
        ('operation = "POST /other"', BOTH),
        ('in = "response"', BOTH),
    ],
)
def test_in_the_configuration(tmp_path, keys, expected):
    run = checked(tmp_path, spec(), ignore=f'reason = "Soon"\n{keys}')
    assert left(run) == expected


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        (spec({**enum_of("a"), **mark()}), {"y": ["v3"]}),
        (spec({**enum_of("a"), **mark(values=["v3"])}), {"x": ["v4"], "y": ["v3"]}),
        (spec({**ref("E"), **mark()}), {"y": ["v3"]}),
        (spec(ref("E"), **mark()), {}),
        ({**spec(), "x-driftlint-ignore": [*mark(field="y").values()]}, {"x": ["v3", "v4"]}),
        (spec(**mark("dead-enum")), BOTH),
    ],
)
def test_in_the_spec(tmp_path, tree, expected):
    assert left(checked(tmp_path, tree)) == expected


def test_a_mark_on_an_operation_reaches_through_refs(tmp_path):
    tree = spec(ref("E"))
    tree["paths"]["/predict"]["post"] |= mark()
    assert left(checked(tmp_path, tree)) == {}


def test_a_mark_on_a_property_covers_its_entry_in_required(tmp_path):
    tree = spec({**enum_of("a"), **mark("false-required")}, required=["x", "y"])
    assert left(checked(tmp_path, tree, model=None, log=[accepted({})])) == {"y": []}


def test_what_is_ignored_is_neither_fixed_nor_baselined(tmp_path):
    assert checked(tmp_path, spec(**mark()), "--fix").report["fixed"] == []
    run = checked(tmp_path, spec(**mark()), "--write-baseline", "--format", "text")
    assert run.out.startswith("Wrote 0 entries to driftlint-baseline.json.")
    assert "No errors or warnings, 2 ignored." in run.out


def test_an_ignore_is_obsolete_only_if_all_who_could_raise_it_ran(tmp_path):
    ignore, model = 'reason = "Soon"', model_of(x=["a"])
    assert left(checked(tmp_path, spec(), ignore=ignore, model=model)) == {}
    run = checked(tmp_path, spec(), model=model, log=[accepted({"x": "a"})])
    at = run.finding("obsolete-ignore")["location"]
    assert (run.code, at["file"], at["line"]) == (0, "driftlint.toml", 2)


def test_an_obsolete_mark(tmp_path):
    run = checked(tmp_path, spec(**mark("invalid-default")), model=None)
    assert run.finding("obsolete-ignore")["location"]["pointer"].endswith("/x-driftlint-ignore")


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ({"rule": "stale-enum"}, "missing required field `reason`"),
        ({"rule": "stale-enum", "reason": " "}, "the `reason` is empty"),
        ({"rule": "stale_enum", "reason": "Soon"}, "Did you mean `stale-enum`?"),
        (["stale-enum"], "Write it as `{rule: RULE, reason: WHY}`"),
    ],
)
def test_a_bad_mark_is_refused(tmp_path, written, cause):
    run = checked(tmp_path, spec(**{"x-driftlint-ignore": written}))
    assert run.code == 2
    assert run.err.startswith("error: openapi.yaml:")
    assert cause in run.err
