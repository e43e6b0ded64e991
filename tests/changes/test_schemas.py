"""Each keyword in both directions, in a request and in a response."""

import json

import pytest
from support.apis import fields, spec_for

import driftlint

STRING, INTEGER, NUMBER = ({"type": name} for name in ("string", "integer", "number"))
NULL = {"type": "null"}


def array(items=None, **more):
    return {"type": "array", **({} if items is None else {"items": items}), **more}


def mapping(**keywords):
    return {"type": "object", **keywords}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def tagged(tag, *required, **properties):
    return fields(["kind", *required], kind={"const": tag}, **properties)


@pytest.fixture
def changes(tmp_path):
    def run(old, new, where="body", old_parts=None, new_parts=None, version="3.1.0"):
        for name, schema, parts in (("old", old, old_parts), ("new", new, new_parts or old_parts)):
            top = {"components": {"schemas": parts or {}}}
            spec = spec_for(**{where: fields(x=schema)}, version=version, **top)
            (tmp_path / f"{name}.json").write_text(json.dumps(spec))
        report = driftlint.diff(tmp_path / "old.json", tmp_path / "new.json")
        return [each for each in report.findings if each.rule != "unversioned-change"]

    return run


def worst(findings):
    return findings[0].rule.removesuffix("-change") if findings else None


def said(findings):
    return [(each.rule.removesuffix("-change"), each.message) for each in findings]


AB = fields(a=STRING, b=STRING)
IF_A = {"required": ["a"]}

# Each first schema admits less than the second.
NARROW_AND_WIDE = {
    "integer": (INTEGER, NUMBER),
    "type": (STRING, {"type": ["string", "array"]}),
    "any": (STRING, {}),
    "false": (array(False), array(STRING)),
    "null": (STRING, {"type": ["string", "null"]}),
    "null branch": (AB, {"oneOf": [AB, NULL]}),
    "enum": ({"enum": ["a"]}, {"enum": ["a", "b"]}),
    "enum at all": ({**STRING, "enum": ["a"]}, STRING),
    "enum without a type": ({"enum": [1]}, {}),
    "const": ({"const": True}, {"type": "boolean"}),
    "enum under a bound": ({"enum": [1, 5], "maximum": 2}, {"enum": [1, 5]}),
    "one is not true": ({"enum": [1]}, {"enum": [1, True]}),
    "minimum": ({**NUMBER, "minimum": 1}, {**NUMBER, "minimum": 0}),
    "minimum of zero": ({**NUMBER, "minimum": 0}, NUMBER),
    "maximum": ({**NUMBER, "maximum": 1}, {**NUMBER, "maximum": 1.5}),
    "exclusiveMinimum": ({**NUMBER, "exclusiveMinimum": 0}, {**NUMBER, "minimum": 0}),
    "exclusiveMaximum": ({**NUMBER, "exclusiveMaximum": 1}, {**NUMBER, "exclusiveMaximum": 2}),
    "multipleOf": ({**NUMBER, "multipleOf": 0.3}, {**NUMBER, "multipleOf": 0.1}),
    "minLength": ({**STRING, "minLength": 1}, STRING),
    "maxLength": ({**STRING, "maxLength": 1}, {**STRING, "maxLength": 2}),
    "format": ({**STRING, "format": "uuid"}, STRING),
    "wider format": ({**INTEGER, "format": "int32"}, {**INTEGER, "format": "int64"}),
    "contentMediaType": ({**STRING, "contentMediaType": "image/png"}, STRING),
    "contentEncoding": ({**STRING, "contentEncoding": "base64"}, STRING),
    "contentSchema": ({**STRING, "contentSchema": AB}, STRING),
    "in contentSchema": ({**STRING, "contentSchema": INTEGER}, {**STRING, "contentSchema": NUMBER}),
    "items": (array(INTEGER), array(NUMBER)),
    "items at all": (array(INTEGER), array()),
    "minItems": (array(minItems=2), array(minItems=1)),
    "maxItems": (array(maxItems=2), array()),
    "uniqueItems": (array(uniqueItems=True), array()),
    "prefixItems": (array(NUMBER, prefixItems=[INTEGER]), array(NUMBER)),
    "closed tuple": (array(False, prefixItems=[STRING]), array(prefixItems=[STRING])),
    "unevaluatedItems": (array(unevaluatedItems=STRING), array()),
    "contains": (array(contains=STRING), array()),
    "in contains": (array(contains=INTEGER), array(contains=NUMBER)),
    "minContains": (array(contains=STRING, minContains=2), array(contains=STRING)),
    "maxContains": (array(contains=STRING, maxContains=2), array(contains=STRING, maxContains=3)),
    "required": ({**AB, "required": ["a"]}, AB),
    "minProperties": (mapping(minProperties=1), mapping()),
    "maxProperties": (mapping(maxProperties=1), mapping(maxProperties=2)),
    "additionalProperties": (mapping(additionalProperties=STRING), mapping()),
    "unevaluatedProperties": (mapping(unevaluatedProperties=STRING), mapping()),
    "patternProperties": (mapping(patternProperties={"^x": STRING}), mapping()),
    "propertyNames": (mapping(propertyNames={"pattern": "^a"}), mapping()),
    "in propertyNames": (
        mapping(propertyNames={"maxLength": 1}),
        mapping(propertyNames={**STRING, "maxLength": 2}),
    ),
    "dependentRequired": ({**AB, "dependentRequired": {"a": ["b"]}}, AB),
    "dependentSchemas": (mapping(dependentSchemas={"a": AB}), mapping()),
    "not": ({**STRING, "not": {"const": "a"}}, STRING),
    "in not": ({"not": {"enum": ["a", "b"]}}, {"not": {"enum": ["a"]}}),
    "then": ({**AB, "if": IF_A, "then": {"required": ["b"]}}, AB),
    "else": ({**AB, "if": IF_A, "else": {"required": ["b"]}}, {**AB, "if": IF_A}),
    "in if": (
        {**AB, "if": IF_A, "then": {"maxProperties": 1}},
        {**AB, "if": {"required": ["a", "b"]}, "then": {"maxProperties": 1}},
    ),
    "allOf": ({"allOf": [STRING, {"maxLength": 1}]}, STRING),
    "tag": (tagged("a"), {"oneOf": [tagged("a"), tagged("b")]}),
    "in a tagged branch": (
        {"oneOf": [tagged("a", n=INTEGER), tagged("b", n=NUMBER)]},
        {"oneOf": [tagged("b", n=NUMBER), tagged("a", n=NUMBER)]},
    ),
    "branch": (fields(["a"], a=STRING), {"anyOf": [fields(["a"], a=STRING), fields(["b"], b={})]}),
    "array branch": (array(STRING), {"anyOf": [array(INTEGER), array(STRING)]}),
    "misplaced limit": (array(maximum=1), array(maximum=2)),
}


@pytest.mark.parametrize("name", NARROW_AND_WIDE)
def test_narrowing_breaks_requests_and_widening_breaks_responses(changes, name):
    narrow, wide = NARROW_AND_WIDE[name]
    assert worst(changes(wide, narrow, "body")) == "breaking"
    assert worst(changes(narrow, wide, "body")) == "safe"
    assert worst(changes(narrow, wide, "response")) == "breaking"
    assert worst(changes(wide, narrow, "response")) == "safe"


SAME_MEANING = {
    "order": ({"enum": ["a", "b"]}, {"enum": ["b", "a"]}),
    "const": ({"enum": ["a"]}, {**STRING, "const": "a"}),
    "consts": ({"enum": ["a", "b"]}, {**STRING, "oneOf": [{"const": "b"}, {"const": "a"}]}),
    "null": ({"type": ["string", "null"]}, {"anyOf": [NULL, STRING]}),
    "nullable": ({**STRING, "nullable": True}, {"type": ["null", "string"]}),
    "types": (
        {"type": ["string", "integer"], "maxLength": 3},
        {"anyOf": [INTEGER, {**STRING, "maxLength": 3}]},
    ),
    "covered branch": (NUMBER, {"anyOf": [INTEGER, NUMBER]}),
    "boolean": ({"type": "boolean"}, {"enum": [True, False]}),
    "range": ({**INTEGER, "minimum": 1, "maximum": 3}, {"enum": [1, 2, 3]}),
    "whole bound": ({**INTEGER, "exclusiveMinimum": 0}, {**INTEGER, "minimum": 1}),
    "whole float": ({**NUMBER, "maximum": 1}, {**NUMBER, "maximum": 1.0}),
    "steps of one": (INTEGER, {**NUMBER, "multipleOf": 1}),
    "zero length": (STRING, {**STRING, "minLength": 0}),
    "any text": (STRING, {**STRING, "pattern": "^.*$"}),
    "binary": (
        {**STRING, "format": "binary"},
        {**STRING, "contentMediaType": "application/octet-stream"},
    ),
    "annotations": (STRING, {**STRING, "title": "T", "description": "D", "examples": ["e"]}),
    "default null": (STRING, {**STRING, "default": None}),
    "implied type": (AB, {"properties": AB["properties"]}),
    "open": (AB, {**AB, "additionalProperties": True, "propertyNames": STRING}),
    "any items": (array(), array({})),
    "allOf": (AB, {"allOf": [fields(b=STRING), fields(a=STRING)]}),
    "finer allOf": (
        {"allOf": [AB, fields(c=STRING)]},
        {"allOf": [fields(a=STRING), fields(b=STRING), fields(c=STRING)]},
    ),
    "tuple": (array(NUMBER, maxItems=2), array(prefixItems=[NUMBER, NUMBER], maxItems=2)),
    "split by tag": (
        fields(["kind"], kind={"enum": ["a", "b"]}, n=INTEGER),
        {"oneOf": [tagged("b", n=INTEGER), tagged("a", n=INTEGER)]},
    ),
    "nested unions": (
        {"oneOf": [tagged("a"), tagged("b"), tagged("c")]},
        {"anyOf": [tagged("c"), {"oneOf": [tagged("b"), tagged("a")]}]},
    ),
    "reordered branches": (
        {"anyOf": [fields(["a"], a=STRING), fields(["a"], a=INTEGER)]},
        {"anyOf": [fields(["a"], a=INTEGER), fields(["a"], a=STRING)]},
    ),
}


@pytest.mark.parametrize("where", ["body", "response"])
@pytest.mark.parametrize("name", SAME_MEANING)
def test_a_rewrite_is_no_change(changes, name, where):
    one, other = SAME_MEANING[name]
    assert said(changes(one, other, where)) == said(changes(other, one, where)) == []


CLOSED = {"additionalProperties": False}
A = fields(a=STRING)
OPEN_ENUM = {"anyOf": [STRING, {"enum": ["m1", "m2"]}]}

# Old, new, and the verdicts for a request and for a response.
JUDGEMENTS = {
    "type": (STRING, INTEGER, "breaking", "breaking"),
    "format": ({**STRING, "format": "date"}, {**STRING, "format": "uuid"}, "breaking", "breaking"),
    "hint": (INTEGER, {**INTEGER, "format": "unixtime"}, "safe", "safe"),
    "new property": (A, AB, "safe", "safe"),
    "new required property": (A, {**AB, "required": ["b"]}, "breaking", "safe"),
    "new in a closed object": ({**A, **CLOSED}, {**AB, **CLOSED}, "safe", "risky"),
    "new in a map": (
        mapping(additionalProperties=NUMBER),
        {**fields(a=INTEGER), "additionalProperties": NUMBER},
        "breaking",
        "safe",
    ),
    "new member of allOf": (
        {"allOf": [A, fields(b=STRING)]},
        {"allOf": [A, fields(b=STRING), fields(c=STRING)]},
        "breaking",
        "safe",
    ),
    "lost property": (AB, A, "risky", "risky"),
    "lost required property": ({**AB, "required": ["b"]}, A, "risky", "breaking"),
    "lost after notice": (fields(["b"], b={"deprecated": True}), fields(), "risky", "risky"),
    "lost from a closed object": ({**AB, **CLOSED}, {**A, **CLOSED}, "breaking", "risky"),
    "closed": (A, {**A, **CLOSED}, "breaking", "safe"),
    "opened": ({**A, **CLOSED}, A, "safe", "risky"),
    "undefined required": (A, {**A, "required": ["z"]}, "risky", "safe"),
    "new pattern": (STRING, {**STRING, "pattern": "^a"}, "breaking", "safe"),
    "lost pattern": ({**STRING, "pattern": "^a"}, STRING, "safe", "risky"),
    "other pattern": ({**STRING, "pattern": "^a"}, {**STRING, "pattern": "^b"}, "risky", "risky"),
    "default": ({"default": 1}, {"default": 2}, "risky", None),
    "first default": ({}, {"default": 2}, "safe", None),
    "deprecated": (STRING, {**STRING, "deprecated": True}, "safe", "safe"),
    "unlisted": (OPEN_ENUM, {"anyOf": [STRING, {"enum": ["m2"]}]}, "risky", "safe"),
    "listed": (OPEN_ENUM, {"anyOf": [STRING, {"enum": ["m1", "m2", "m3"]}]}, "safe", "safe"),
    "extensible": ({"x-extensible-enum": ["a"]}, {"x-extensible-enum": ["b"]}, "breaking", "safe"),
    "readOnly": (A, fields(a={**STRING, "readOnly": True}), "risky", None),
    "writeOnly": (A, fields(a={**STRING, "writeOnly": True}), None, "risky"),
    "required readOnly": (fields(), fields(["a"], a={"readOnly": True}), None, "safe"),
    "lost writeOnly": (fields(["a"], a={"writeOnly": True}), fields(), "risky", None),
    "owed again": (fields(["a"], a={"readOnly": True}), fields(["a"], a={}), "breaking", None),
    "overlapping oneOf": (
        {**AB, "required": ["a", "b"]},
        {"oneOf": [{**AB, "required": ["a"]}, {**AB, "required": ["b"]}]},
        "breaking",
        "breaking",
    ),
    "dangling": (STRING, ref("Nowhere"), "risky", "risky"),
}


@pytest.mark.parametrize("name", JUDGEMENTS)
def test_what_is_neither_plainly_narrower_nor_wider(changes, name):
    old, new, *verdicts = JUDGEMENTS[name]
    assert [worst(changes(old, new, where)) for where in ("body", "response")] == verdicts


def test_a_unions_changes_are_told_by_its_tag(changes):
    old = {"oneOf": [tagged("a", n=NUMBER), tagged("b", n=NUMBER), tagged("c", n=NUMBER)]}
    new = {"oneOf": [tagged("d"), tagged("b", n=INTEGER), tagged("a", n=INTEGER)]}
    assert set(said(changes(old, new))) == {
        ("breaking", '`x.kind` may no longer be "c"'),
        ("breaking", '`x.n` is now an integer (was a number), where `kind` is "a", "b"'),
        ("safe", '`x.kind` may now be "d"'),
    }


def test_a_discriminators_mapping_gives_the_tags(changes):
    def union(**mapping):
        targets = {tag: ref(name)["$ref"] for tag, name in mapping.items()}
        discriminator = {"propertyName": "kind", "mapping": targets}
        return {"oneOf": [ref("Cat"), ref("Dog")], "discriminator": discriminator}

    parts = {"Cat": fields(kind=STRING), "Dog": fields(kind=STRING)}
    found = changes(union(cat="Cat", dog="Dog"), union(cat="Cat", hound="Dog"), old_parts=parts)
    assert set(said(found)) == {
        ("breaking", '`x.kind` may no longer be "dog"'),
        ("safe", '`x.kind` may now be "hound"'),
    }


def test_a_named_branch_counts_though_another_has_its_properties(changes):
    parts = {"Cat": A, "Dog": A, "Hound": A}
    both, cat = {"anyOf": [ref("Cat"), ref("Dog")]}, {"anyOf": [ref("Cat")]}
    assert said(changes(both, cat, old_parts=parts)) == [("breaking", "`x` may no longer be `Dog`")]
    assert changes(both, {"anyOf": [ref("Hound"), ref("Cat")]}, old_parts=parts) == []


def test_a_split_object_has_lost_no_property(changes):
    old = fields(role=STRING, text=STRING, calls=array())
    new = {"anyOf": [fields(role=STRING, text=STRING), fields(role=STRING, calls=array())]}
    assert worst(changes(old, new, "response")) in (None, "safe")
    assert worst(changes(new, old, "body")) in (None, "safe")


def test_cycles_end(changes):
    def tree(name, leaf):
        return {name: fields(size=leaf, children=array({"anyOf": [ref(name), array(ref(name))]}))}

    old, renamed = tree("Node", NUMBER), tree("Tree", NUMBER)
    assert changes(ref("Node"), ref("Tree"), old_parts=old, new_parts=renamed) == []
    found = changes(ref("Node"), ref("Node"), old_parts=old, new_parts=tree("Node", INTEGER))
    assert {each.field for each in found} == {"x.size", "x.children[].size"}


def test_a_schema_that_is_reached_in_a_billion_ways_is_reported_at_a_few(changes):
    def ladder(leaf):
        steps = {f"S{n}": fields(a=ref(f"S{n + 1}"), b=ref(f"S{n + 1}")) for n in range(30)}
        return {**steps, "S30": leaf}

    found = changes(ref("S0"), ref("S0"), old_parts=ladder(NUMBER), new_parts=ladder(INTEGER))
    assert len(found) == 8
    assert {each.location.pointer for each in found} == {"/components/schemas/S30/type"}
