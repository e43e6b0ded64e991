"""Requests are validated by the spec itself, so the two cannot part by accident."""

import json
import re
from collections.abc import Iterator

import jsonschema_rs
import yaml

from example_service.errors import Json, Problem, missing

# A keyword's error type, the name of its limit, and its message. The names are pydantic's.
_LIMITS = {
    "minimum": ("greater_than_equal", "ge", "Input should be greater than or equal to {}"),
    "maximum": ("less_than_equal", "le", "Input should be less than or equal to {}"),
    "minItems": ("too_short", "min_length", "List should have at least {} items"),
    "maxItems": ("too_long", "max_length", "List should have at most {} items"),
    "minLength": ("string_too_short", "min_length", "String should have at least {} characters"),
    "maxLength": ("string_too_long", "max_length", "String should have at most {} characters"),
}
_TYPES = {"object": "dict", "array": "list", "number": "float", "integer": "int"}
_LONGEST_ECHO = 100
_SURROGATE = re.compile("[\ud800-\udfff]")


class Contract:
    def __init__(self, spec_text: str) -> None:
        spec = yaml.safe_load(spec_text)
        self.schemas: Json = spec["components"]["schemas"]
        self._validators = {
            path: jsonschema_rs.Draft202012Validator(
                item["post"]["requestBody"]["content"]["application/json"]["schema"]
                | {"components": spec["components"]}
            )
            for path, item in spec["paths"].items()
            if "post" in item
        }

    def problems(self, path: str, body: Json) -> list[Problem]:
        try:
            errors = list(self._validators[path].iter_errors(body))
        except UnicodeEncodeError:
            # A lone surrogate is valid JSON, but the validator takes only what UTF-8 can hold.
            text = _SURROGATE.sub("\ufffd", json.dumps(body, ensure_ascii=False))
            return self.problems(path, json.loads(text))
        return [problem for error in errors for problem in _problems(error)]


def _problems(error: jsonschema_rs.ValidationError) -> Iterator[Problem]:
    keyword, facts = error.kind.name, error.kind.as_dict()
    steps, value = error.instance_path, error.instance
    if keyword == "required":
        yield missing(*steps, str(facts["property"]))
    elif keyword == "additionalProperties":
        unexpected: Json = facts["unexpected"]
        for name in unexpected:
            # Its value is not echoed: a stray field may be someone's key.
            loc = ["body", *steps, name[:_LONGEST_ECHO]]
            yield {"type": "extra_forbidden", "loc": loc, "msg": "Extra inputs are not permitted"}
    else:
        problem = {"loc": ["body", *steps], **_constraint(keyword, facts)}
        if isinstance(value, list):
            problem.setdefault("ctx", {})["actual_length"] = len(value)
        elif not isinstance(value, dict) and len(str(value)) <= _LONGEST_ECHO:
            problem["input"] = value
        yield problem


def _constraint(keyword: str, facts: Json) -> Problem:
    if keyword == "type":
        [name] = facts["types"]
        return {"type": f"{_TYPES.get(name, name)}_type", "msg": f"Input should be a valid {name}"}
    if keyword in ("enum", "const"):
        *others, last = map(repr, facts["options"] if keyword == "enum" else facts.values())
        expected = f"{', '.join(others)} or {last}" if others else last
        return {"type": "enum", "msg": f"Input should be {expected}", "ctx": {"expected": expected}}
    kind, name, message = _LIMITS[keyword]
    return {"type": kind, "msg": message.format(facts["limit"]), "ctx": {name: facts["limit"]}}
