"""Parses values as messages write them: JSON, Python reprs, and bare or quoted words."""

import ast
import re
import warnings

from driftlint.core.decoding import loads, well_formed
from driftlint.core.values import UNSTATED, Json

NUMBER = r"[-+]?\d{1,30}(?:,\d{3}(?!\d)){0,6}(?:\.\d{1,30})?(?:e[-+]?\d{1,2})?"
QUOTED = r"""'(?:[^'\\]|\\.){0,300}'|"(?:[^"\\]|\\.){0,300}"|`[^`]{0,300}`"""
MAX_LITERAL_LENGTH = 20_000

_TYPE_NAMES = {
    "string": "string str text",
    "integer": "integer int long int8 int16 int32 int64 uint8 i8 i16 i32 i64 u8 u16 u32 u64 usize",
    "number": "number numeric float double decimal float16 float32 float64 f32 f64",
    "boolean": "boolean bool",
    "array": "array list sequence tuple set frozenset iterable",
    "object": "object dict dictionary map mapping struct model dataclass",
    "null": "null none",
}
TYPES = {name: kind for kind, names in _TYPE_NAMES.items() for name in names.split()}

_PYTHON_WORDS = {"True": True, "False": False, "None": None}
_NUMBER = re.compile(NUMBER, re.IGNORECASE)
_CHOICE = re.compile(rf"<[\w.]{{1,80}}: ({QUOTED}|{NUMBER})>|({QUOTED})|([^\s,|\[\](){{}}]+)")
_GLOSS = re.compile(r"(?<=[\w'\"`]) \([^()]{1,60}\)(?=,| or | and |\.?$)")  # de (German)
_LIST_END = re.compile(rf"{QUOTED}|([\])}};\n]|\.(?:\s|$)|\b(?:but|got|received|found|at line)\b)")


def read_literal(text: str) -> Json:
    """Return the value of the JSON or Python literal that is the whole of `text`, or UNSTATED."""
    if len(text) > MAX_LITERAL_LENGTH:
        return UNSTATED
    if text in _PYTHON_WORDS:
        return _PYTHON_WORDS[text]
    try:
        return loads(text)
    except (ValueError, RecursionError):
        return _read_repr(text)


def read_word(text: str) -> Json:
    """Return the value of a number or other literal, or else the text without its quotes."""
    if _NUMBER.fullmatch(text):
        return read_number(text)
    if (value := read_literal(text)) is not UNSTATED:
        return value
    return text[1:-1] if len(text) > 1 and text[0] in "'\"`" and text[-1] == text[0] else text


def read_number(text: str) -> int | float:
    """Return the value of text that matches `NUMBER`, ignoring thousands separators."""
    digits = text.replace(",", "")
    return int(digits) if digits.lstrip("+-").isdigit() else float(digits)


def read_choices(text: str) -> Json:
    """Return the list that `text` starts with (`'a', 'b' or 3`, `[a, b]`, `a|b`), or UNSTATED."""
    text = _GLOSS.sub("", text[:MAX_LITERAL_LENGTH])
    end = next((match.start() for match in _LIST_END.finditer(text) if match[1]), len(text))
    choices: list[Json] = []
    last_end = 0
    for match in _CHOICE.finditer(text, 0, end):
        if match[3] in ("or", "and"):
            last_end = 0
            continue
        if last_end and text[last_end : match.start()].isspace():
            # Two words with nothing between them are prose; after quoted ones, the list is over.
            return UNSTATED if text[last_end - 1] not in "'\"`" else choices
        choices.append(read_word(match[1] or match[0]))
        last_end = match.end()
    return choices or UNSTATED


def _read_repr(text: str) -> Json:
    if not text.startswith(("'", '"', "[", "{", "(")):
        return UNSTATED
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know
            return well_formed(_as_json(ast.parse(text, mode="eval").body), text)
    except (ValueError, SyntaxError, RecursionError, MemoryError):
        return UNSTATED


def _as_json(node: ast.expr) -> Json:
    """Return a literal's value without evaluating it, or null for a call like `ValueError('x')`."""
    match node:
        case ast.Constant(value=str() | int() | float() as value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return [_as_json(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            pairs = zip(keys, values, strict=True)
            return {str(_as_json(key)): _as_json(item) for key, item in pairs if key}
        case ast.Attribute(value=ast.Name(id="np"), attr="True_" | "False_" as name):
            return name == "True_"
        case ast.Call(
            func=ast.Attribute(value=ast.Name(id="np"), attr=name),
            args=[ast.Constant() | ast.UnaryOp(operand=ast.Constant()) as scalar],
        ) if name.startswith(("float", "int", "uint", "str_")):
            return _as_json(scalar)
        case ast.Constant() | ast.Call():
            return None
    raise ValueError("not a literal")
