"""Over generated styles: a fix changes only its node, clears its finding and is idempotent."""

import codecs
import json
import re
from difflib import ndiff
from random import Random

import pytest
import yaml
from fix.projects import accepted, enum_of, log_of, model_of, object_of, ref, spec_of
from fix.styles import YamlWriter, json_writer, saved
from ruamel.yaml import YAML

import driftlint

AWKWARD = (
    *("no", "Yes", "ON", "y", "null", "~", "true", "1.10", "010", "0o7", "1e3", "1_000", "12:30"),
    *("2024-01-01", ".inf", "a: b", "a #b", "a, b", "[x]", "{x}", "*x", "&x", "!x", "- x", "? x"),
    *(
        "it's",
        'say "hi"',
        "back\\slash",
        " padded ",
        "",
        "<<",
        "=",
        "@x",
        "%x",
        "|",
        "\u00e9t\u00e9",
    ),
    *("\U0001f9ea", "two\nlines", "tab\t", "\x85", "\u2028", "\x7f", "v2.1.3", "org/model", "a b"),
)


def shuffled(random, items):
    return random.sample(list(items), len(items))


def drift(random, version):
    """A request's schema, what it must become, and the witnesses that say so."""
    old = shuffled(random, ["new", "active", "lapsed", "trial"])[: random.randint(1, 4)]
    kept = [value for value in old if random.random() < 0.6]
    gained = random.sample(AWKWARD, random.randint(1, 3))
    required = shuffled(
        random, ["top_k", *random.sample(["segment", "note"], random.randint(0, 2))]
    )
    text = {"type": "string", "description": "Free text\n"}
    before = {
        "segment": enum_of(*old),
        "top_k": {"type": "integer", "maximum": 5},
        "score": {"type": "number"},
        "note": text,
    }
    null = {"nullable": True} if version == "3.0.3" else {"type": ["string", "null"]}
    after = {
        "segment": enum_of(*kept, *gained),
        "top_k": {"type": "integer", "maximum": 50, "default": 3},
        "score": {"type": "number", "minimum": 0.00001},
        "note": {**text, **null},
    }
    model = model_of(
        segment=[*kept, *gained],
        top_k={"type": "integer", "maximum": 50, "is_required": False, "default": 3},
        score={"type": "number", "minimum": 0.00001, "is_required": True},
    )
    log = [accepted({"segment": gained[0], "top_k": 1, "score": 1, "note": None})]
    mixed = {
        name: dict(shuffled(random, before[name].items())) for name in shuffled(random, before)
    }
    now_required = [*(name for name in required if name != "top_k"), "score"]
    schema = dict(shuffled(random, object_of(required, **mixed).items()))
    return schema, object_of(now_required, **after), model, log


def fixed(folder, name, model, log):
    (folder / "model.json").write_text(model)
    (folder / "log.jsonl").write_text(log_of(log))
    inputs = folder / name, [folder / "model.json"], [folder / "log.jsonl"]
    report = driftlint.check(*inputs, fix=True, unsafe_fixes=True)
    assert not report.overview.refused
    assert [finding.rule for finding in report.findings if finding.severity != "note"] == []
    once = {path: path.read_bytes() for path in folder.iterdir()}
    again = driftlint.check(*inputs, fix=True, unsafe_fixes=True)
    assert not again.overview.made
    assert again.findings == report.findings
    assert {path: path.read_bytes() for path in folder.iterdir()} == once


def assert_saved_alike(old, new):
    assert new.startswith(codecs.BOM_UTF8) == old.startswith(codecs.BOM_UTF8)
    assert new.count(b"\r\n") == (new.count(b"\n") if b"\r\n" in old else 0)
    assert new.endswith(b"\n") == old.endswith(b"\n")


def in_any_order(tree):
    if type(tree) is not dict:
        return tree
    return {k: sorted(v) if k in ("enum", "required") else in_any_order(v) for k, v in tree.items()}


@pytest.mark.parametrize("seed", range(120))
def test_yaml_in_any_style(tmp_path, seed):
    random = Random(seed)
    version = random.choice(("3.0.3", "3.1.0"))
    before, after, model, log = drift(random, version)
    if is_split := random.random() < 0.3:
        root = saved(
            YamlWriter(random).write(spec_of({"$ref": "a b.yml"}, version=version)), random
        )
        (tmp_path / "openapi.yaml").write_bytes(root)
    else:
        before, after = (
            spec_of(ref("Request"), schemas={"Request": each}, version=version)
            for each in (before, after)
        )
    file = tmp_path / ("a b.yml" if is_split else "openapi.yaml")
    file.write_bytes(old := saved(YamlWriter(random).write(before) + "\n", random))

    fixed(tmp_path, "openapi.yaml", model, log)

    new = file.read_bytes()
    for load in (yaml.safe_load, YAML(typ="safe", pure=True).load):  # YAML 1.1, and 1.2
        assert in_any_order(load(new)) == in_any_order(after)
    assert_saved_alike(old, new)
    assert not is_split or (tmp_path / "openapi.yaml").read_bytes() == root
    # What goes is a line of a changed keyword or value, or a comment inside a list that went.
    lines = ndiff(old.decode().splitlines(), new.decode().splitlines())
    changed = r"new|active|lapsed|trial|top_k|segment|note|maximum|number|integer|string|Free text"
    for line in (line for line in lines if line.startswith("- ")):
        assert re.search(changed, line), line
    apart = re.compile(rb"# apart: .*")
    assert apart.findall(new) == apart.findall(old)


@pytest.mark.parametrize("seed", range(40))
def test_json_comes_out_as_its_writer_would_write_it(tmp_path, seed):
    random = Random(seed)
    version = random.choice(("3.0.3", "3.1.0"))
    before, after, model, log = drift(random, version)
    write, file = json_writer(random), tmp_path / "openapi.json"
    file.write_bytes(old := saved(write(spec_of(before, version=version)), random))

    fixed(tmp_path, "openapi.json", model, log)

    new = file.read_bytes()
    assert in_any_order(json.loads(new)) == in_any_order(spec_of(after, version=version))
    assert_saved_alike(old, new)
    escaped = re.sub(
        "[^\x00-\x7f]", lambda char: json.dumps(char[0])[1:-1], new.decode("utf-8-sig")
    )
    assert escaped.replace("\r\n", "\n") == write(json.loads(new))
