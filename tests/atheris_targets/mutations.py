"""Changes to one of an input's files: to its bytes, to its words, or to the values in it."""

import json
import re

import atheris

from driftlint.core.values import json_type

ODD_VALUES = [
    *(None, True, False, 0, 1, -1, 2, 0.5, -0.0, 1e308, 5e-324, 2**31, 2**63, 10**30, 10**400),
    *(float("nan"), float("inf"), float("-inf")),
    *("", " ", "a", "0", "-1", "1e999", "²", "é\n", "\0", "\ud800", "(", "[", "{", "{a}", "*"),
    *("#", "/", "a.b", "a[]", "~", "%", "9" * 5000, "0001-01-01T00:00:00+23:59", "//[", "^(a+)+$"),
    *("object", "array", "string", "integer", "number", "null", "boolean"),
    *([], [[]], [None], [{}], [1, "a"], ["a", "a"], [-1, 0], {}, {"": None}, {"a": {}}),
    {"$ref": "#"},
]
_KEYWORDS = {
    "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf": "integer or number",
    "minLength maxLength minItems maxItems minProperties maxProperties minContains": "integer",
    "$ref $id $anchor type format pattern required style x-sunset": "string",
    "nullable readOnly writeOnly deprecated uniqueItems explode": "boolean",
    "items contains not if then else additionalProperties propertyNames discriminator": "schema",
    "allOf anyOf oneOf prefixItems": "schemas",
    "properties patternProperties dependentSchemas $defs": "map",
    "enum const default example examples x-driftlint-ignore": "any",
}
_LISTING = ("enum", "examples", "required")

# Other ways to write YAML, to put before or after a word.
_SYNTAX = [b"&a ", b"*a", b"!!str ", b" # c\n", b"\r\n", b"\n\n", b",", b"? ", b"\xc2\x85"]
_WORD = re.compile(rb'"[^"\n]*"|[-+.\w]+')


def mutated(files, donors, target, chance):
    name = chance.choice([name for name in files if re.search(target.mutates, name)] or [*files])
    content, donor = files[name], donors.get(name) or chance.choice([*donors.values()])
    if chance.random() >= target.byte_share:
        changed = _in_values(content, donor, chance) or _in_words(content, donor, chance)
    else:
        changed = atheris.Mutate(content, len(content) + 200)
    return {**files, name: changed}


def _in_words(content, donor, chance):
    if not (words := list(_WORD.finditer(content))):
        return donor
    word, odd = chance.choice(words), json.dumps(chance.choice(ODD_VALUES)).encode()
    borrowed, syntax = chance.choice(_WORD.findall(donor) or [b""]), chance.choice(_SYNTAX)
    new = chance.choice([odd, odd.strip(b'"'), b"", borrowed, syntax + word[0], word[0] + syntax])
    return content[: word.start()] + new + content[word.end() :]


def _in_values(content, donor, chance):
    """None unless the file, or some of its lines, are JSON. A run is slow, so much is changed."""
    lines = [content] if _parsed(content) else content.split(b"\n")
    chosen = chance.sample(range(len(lines)), chance.choice([1, len(lines) // 2 + 1]))
    trees = {at: tree for at in chosen if (tree := _parsed(lines[at]))}
    spare = _parsed(donor) or _parsed(chance.choice(donor.split(b"\n")))
    for at, tree in trees.items():
        for _ in range(chance.choice([1, 1, 2, 4, 8])):
            if tree:
                _change(tree, spare or tree, chance)
        lines[at] = json.dumps(tree).encode()
    return b"\n".join(lines) if trees else None


def _change(tree, spare, chance):
    holder, key = chance.choice(list(_places(tree)))
    other, other_key = chance.choice(list(_places(chance.choice([tree, spare]))))
    value, roll = holder[key], chance.random()
    alike = [odd for odd in ODD_VALUES if json_type(odd) in (json_type(value), "number")]
    odd = chance.choice(chance.choice([ODD_VALUES, alike]))
    borrowed, odd = json.loads(json.dumps([other[other_key], odd]))
    if key in ("type", "$ref") and type(holder) is dict and roll < 0.6:
        holder.update(_constraint(holder, chance))
    elif type(value) is str and roll < 0.3 and (inner := _parsed(value)):
        _change(inner, spare, chance)
        holder[key] = json.dumps(inner)
    elif type(value) is str and roll < 0.5:
        text = _in_words(value.encode(errors="replace"), json.dumps(borrowed).encode(), chance)
        holder[key] = text.decode(errors="replace")
    elif type(holder) is dict and roll > 0.7:
        new_key = str(chance.choice([other_key, other_key, odd]))
        holder[new_key] = chance.choice([borrowed, borrowed, odd, value])
    elif roll > 0.62:
        del holder[key]
    else:
        holder[key] = chance.choice([odd, odd, odd, odd, borrowed, [value], [value, borrowed]])


def _constraint(schema, chance):
    """A keyword with a value of the type that it takes, which gets past the checks of form."""
    names, kind = chance.choice([*_KEYWORDS.items()])
    odd = chance.choice([odd for odd in ODD_VALUES if json_type(odd) in kind] or ODD_VALUES)
    inner = chance.choice([schema, {"const": odd}, {"enum": [odd]}, True, False, {}])
    value = {"schema": inner, "schemas": [inner, schema], "map": {"a": inner}}.get(kind, odd)
    name = chance.choice(names.split())
    return json.loads(json.dumps({name: [value] if name in _LISTING else value}))


def _places(tree):
    for key, value in tree.items() if type(tree) is dict else enumerate(tree):
        yield tree, key
        if type(value) in (dict, list):
            yield from _places(value)


def _parsed(content):
    try:
        tree = json.loads(content)
    except (ValueError, RecursionError):
        return None
    return tree if type(tree) in (dict, list) else None
