"""Pydantic's types and settings, and the keywords of JSON Schema that they stand for."""

from __future__ import annotations

from driftlint.core.values import Json

TEXT = {"type": "string"}
SCALARS: dict[str, dict[str, Json]] = {
    **dict.fromkeys(("Any", "object", "JsonValue", "TypeVar"), {}),
    **dict.fromkeys(("str", "StrictStr", "constr"), TEXT),
    **dict.fromkeys(("int", "StrictInt", "conint"), {"type": "integer"}),
    **dict.fromkeys(("float", "StrictFloat", "FiniteFloat", "confloat"), {"type": "number"}),
    **dict.fromkeys(("bool", "StrictBool"), {"type": "boolean"}),
    **dict.fromkeys(("bytes", "UploadFile", "File"), {**TEXT, "format": "binary"}),
    **dict.fromkeys(
        ("datetime", "AwareDatetime", "NaiveDatetime"), {**TEXT, "format": "date-time"}
    ),
    **dict.fromkeys(("date", "PastDate", "FutureDate"), {**TEXT, "format": "date"}),
    **{
        f"{sign}{kind}": {"type": name, keyword: 0}
        for kind, name in (("Int", "integer"), ("Float", "number"))
        for sign, keyword in (
            ("Positive", "exclusiveMinimum"),
            ("NonNegative", "minimum"),
            ("Negative", "exclusiveMaximum"),
            ("NonPositive", "maximum"),
        )
    },
    "time": {**TEXT, "format": "time"},
    "timedelta": {**TEXT, "format": "duration"},
    "UUID": {**TEXT, "format": "uuid"},
    "UUID4": {**TEXT, "format": "uuid4"},
    "EmailStr": {**TEXT, "format": "email"},
    "AnyUrl": {**TEXT, "format": "uri", "minLength": 1},
    "AnyHttpUrl": {**TEXT, "format": "uri", "minLength": 1},
    "HttpUrl": {**TEXT, "format": "uri", "minLength": 1, "maxLength": 2083},
    "SecretStr": {**TEXT, "format": "password", "writeOnly": True},
    "Path": {**TEXT, "format": "path"},
}
_NUMBER_LIMITS = {
    **{"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"},
    "multiple_of": "multipleOf",
}
LIMITS = {
    "integer": _NUMBER_LIMITS,
    "number": _NUMBER_LIMITS,
    "string": {
        "min_length": "minLength",
        "max_length": "maxLength",
        "pattern": "pattern",
        "regex": "pattern",
    },
    "array": {
        "min_length": "minItems",
        "max_length": "maxItems",
        "min_items": "minItems",
        "max_items": "maxItems",
    },
    "object": {"min_length": "minProperties", "max_length": "maxProperties"},
}
# The classes of annotated_types, each with its arguments.
LIMIT_CLASSES = {
    **{name: (name.lower(),) for name in ("Gt", "Ge", "Lt", "Le")},
    **{"MinLen": ("min_length",), "MaxLen": ("max_length",), "Len": ("min_length", "max_length")},
    **{"MultipleOf": ("multiple_of",), "Interval": (), "StringConstraints": (), "Field": ()},
}
NOTES = {
    "description": "description",
    "example": "example",
    "examples": "examples",
    "deprecated": "deprecated",
}
NOTES |= {"read_only": "readOnly", "write_only": "writeOnly"}
KEEP_SCHEMA = (
    "AfterValidator",
    "BeforeValidator",
    "WrapValidator",
    "Strict",
    "Doc",
    "Tag",
    "AllowInfNan",
)
