"""Lowers annotations to JSON Schema, keeping the source location of each part."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Sequence
from typing import Any

from driftlint.core.values import Json, distinct, json_type
from driftlint.core.wording import listed
from driftlint.source.python.containers import DictValue, unwrap_enum
from driftlint.source.python.expressions import ELLIPSIS
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.objects import (
    ENUMS,
    Class,
    ExternalObject,
    GenericType,
    arguments_of,
    package_of,
    short_name,
)
from driftlint.source.python.values import ABSENT, CodePlace, StoredText, is_constant, literal_place
from driftlint.source.schemas.annotations import (
    ARRAYS,
    MAPS,
    SETS,
    TUPLES,
    Annotation,
    TypeBranch,
    branches_of,
)
from driftlint.source.schemas.fields import (
    MODEL_BASES,
    PLAIN_RECORDS,
    DeclaredField,
    computed_fields,
    config_of,
    fields_of,
    is_pydantic_1,
    is_record,
    requires_pydantic_1,
    root_of,
)
from driftlint.source.schemas.keywords import (
    ANNOTATION_KEYWORDS,
    KEEP_SCHEMA,
    LIMIT_CLASSES,
    LIMITS,
    SCALARS,
    SCHEMA_METHODS,
    UNSUPPORTED_SETTINGS,
)
from driftlint.source.schemas.located import LocatedDict, LocatedList, to_json
from driftlint.source.schemas.serializers import choice_values, is_serializer, serializer_fields
from driftlint.source.trace import InferredField
from driftlint.spec.lowered import INFERRED, MAY_BE_REQUIRED, UNKNOWN

MAX_SCHEMAS = 5_000


class Lowering:
    """Turns the annotations of one app into schemas. Classes become its `components`."""

    def __init__(self, run: Interpreter) -> None:
        self._run = run
        self.components: dict[str, LocatedDict] = {}
        self._names: dict[object, str] = {}

    def field(self, declared: DeclaredField, *, is_output: bool = False) -> LocatedDict:
        """Return a field's schema, with its limits, default and description."""
        if declared.is_unknown:
            return self.unknown(declared.place, f"the default of `{declared.name}`")
        schema = self.schema(declared.annotation, is_output=is_output, declared=declared)
        if declared.default is not None and (default := to_json(declared.default)) is not ABSENT:
            schema["default"] = default
        for setting, (keyword, kind) in ANNOTATION_KEYWORDS.items():
            value = to_json(declared.settings.get(setting))
            is_set = not any(value is each for each in (ABSENT, None, False))
            if is_set and isinstance(value, kind):
                schema[keyword] = value
        self._add_extra(schema, declared.settings.get("json_schema_extra"))
        return schema

    def schema(
        self,
        annotation: Annotation,
        *,
        is_output: bool = False,
        declared: DeclaredField | None = None,
    ) -> LocatedDict:
        """Return a type's schema, with the limits that the field `declared` puts on it."""
        branches = branches_of(self._run, annotation)
        non_null = [each for each in branches if each.value is not None]
        members = [self._constrained(each, is_output, declared) for each in non_null]
        members = [each for n, each in enumerate(members) if each not in members[:n]]
        # Pydantic 1 accepts null for an optional field, but leaves that out of its schema.
        if len(non_null) < len(branches) and not (non_null and requires_pydantic_1(self._run)):
            members.append(LocatedDict(annotation.place, {"type": "null"}))
        return (
            members[0] if len(members) == 1 else LocatedDict(annotation.place, {"anyOf": members})
        )

    def record(
        self, place: CodePlace, fields: Iterable[DeclaredField], *, is_output: bool = False
    ) -> LocatedDict:
        """Return the schema of an object that has these fields."""
        schema, properties = LocatedDict(place, {"type": "object"}), LocatedDict(place)
        required = LocatedList()
        for each in fields:
            if is_output and each.settings.get("exclude") is True:
                continue
            if (key := each.key(is_output=is_output)) is None:
                return self.unknown(each.place, f"the alias of `{each.name}`")
            properties[key] = self.field(each, is_output=is_output)
            if each.is_required:
                required.add(key, each.place)
        schema["properties"] = properties
        return LocatedDict(place, {**schema, **({"required": required} if required else {})})

    def inferred(self, read: InferredField, *, is_text: bool) -> LocatedDict:
        """Return the schema that a handler's code implies for a part of the request.

        `is_text` says that the part is a form or a query, whose values are text.
        """
        if read.declared:
            return self.schema(read.declared)
        schema = LocatedDict(read.place, {INFERRED: True})
        if read.needs_presence is None:
            schema[MAY_BE_REQUIRED] = True
        if read.members:
            self.note_unknown_presence(read)
            properties, required = {}, LocatedList()
            for name, member in read.members.items():
                properties[name] = self.inferred(member, is_text=is_text)
                if member.needs_presence:
                    required.add(name, member.place)
            schema |= {"type": "object", "properties": properties}
            schema |= {"required": required} if required else {}
        if (item := read.item) and (item.members or item.type or item.declared or item.item):
            items = self.inferred(item, is_text=is_text)
            array = LocatedDict(read.place, {"type": "array", "items": items})
            either = LocatedDict(read.place, {"anyOf": [schema, array], INFERRED: True})
            return either if read.members else array
        if read.is_file:
            schema |= SCALARS["bytes"]
        elif is_text and not read.members:
            schema["type"] = read.type or "string"
        elif read.type and not read.members:
            schema["type"] = "number"  # `int()` takes any JSON number
        if read.choices:
            self._add_choices(schema, read.choices, None)
        return schema

    def note_unknown_presence(self, read: InferredField) -> None:
        """Record a gap for the properties of an object that may be required."""
        unsure = {name: e for name, e in read.members.items() if e.needs_presence is None}
        if unsure:
            place, names = next(iter(unsure.values())).place, listed((f"`{n}`" for n in unsure), 3)
            self._run.gaps[f"{place}: whether a request needs {names} cannot be worked out"] = None

    def unknown(self, place: CodePlace, what: str) -> LocatedDict:
        """Record a gap for `what`, and return a schema that constrains nothing."""
        self._run.gaps[f"{place}: {what} cannot be worked out"] = None
        return LocatedDict(place, {UNKNOWN: what})

    def _constrained(
        self, branch: TypeBranch, is_output: bool, declared: DeclaredField | None
    ) -> LocatedDict:
        schema = self._unconstrained(branch, is_output)
        schema.declaration = declared.place if declared else None
        settings = dict(arguments_of(branch.value).named)
        for marker in branch.metadata:
            names, arguments = LIMIT_CLASSES.get(short_name(marker)), arguments_of(marker)
            if names is not None:
                settings |= dict(zip(names, arguments.positional, strict=False)) | arguments.named
            elif not (
                is_constant(marker)
                or short_name(marker) in KEEP_SCHEMA
                or short_name(marker) == (declared and declared.field_function)
            ):
                return self.unknown(schema.place, "what `Annotated` adds to the type")
        settings |= declared.settings if declared else {}
        if UNKNOWN in schema:
            return schema
        # An Enum is a `$ref`, and its limits stand beside that.
        named: Json = self.components.get(schema.get("$ref", "").rpartition("/")[2], {})
        limits = LIMITS.get(
            schema.get("type") or (named.get("type") if "enum" in named else ""), {}
        )
        for key in (each for each in limits if each in settings):
            if (value := to_json(settings[key])) is ABSENT:
                schema |= self.unknown(schema.place, f"`{key}`")
            elif value is not None:
                schema[limits[key]] = value
                schema.places[limits[key]] = declared.place if declared else schema.place
        for key in ("choices", "enum"):
            if settings.get(key) is not None:
                self._add_choices(schema, settings[key], declared)
        return schema

    def _add_choices(
        self, schema: LocatedDict, choices: Any, declared: DeclaredField | None
    ) -> None:
        if (values := choice_values(self._run, choices)) is None:
            schema |= self.unknown(schema.place, "the list of choices")
            return
        if declared and declared.settings.get("refuses_blank"):
            values = [each for each in values if each not in ("", None)] or values
        schema |= _enum(values)
        schema.listing = None if isinstance(values[0], StoredText) else literal_place(choices)
        schema.places["enum"] = schema.listing or schema.place

    def _add_extra(self, schema: LocatedDict, extra: Any) -> None:
        if extra is None:
            return
        if not (isinstance(extra, DictValue) and extra.entries.is_exact):
            schema |= self.unknown(schema.place, "what is added to the schema")
            return
        for keyword, value in extra.entries.members.items():
            if keyword == "enum":
                self._add_choices(schema, value, None)
            elif (plain_value := to_json(value)) is not ABSENT:
                schema[str(keyword)] = plain_value
            elif keyword not in ANNOTATION_KEYWORDS:
                schema |= self.unknown(schema.place, "what is added to the schema")

    def _unconstrained(self, branch: TypeBranch, is_output: bool) -> LocatedDict:
        place, name, cls = branch.annotation.place, branch.name, branch.cls
        if cls and (cls.extends(*ENUMS) or is_record(cls) or is_serializer(cls)):
            return self._reference(branch, cls, is_output)
        if name == "Literal" and isinstance(branch.value, GenericType):
            return self._literal(branch.value, place)
        if package_of(branch.value) == "cog" and name in ("Path", "File"):
            return LocatedDict(place, {"type": "string", "format": "uri"})
        if name in SCALARS:
            return LocatedDict(place, SCALARS[name])
        inner = [each for each in branch.arguments if each.value != ELLIPSIS]
        if name in TUPLES and inner and len(inner) == len(branch.arguments):
            positions = [self.schema(each, is_output=is_output) for each in inner]
            sizes = dict.fromkeys(("minItems", "maxItems"), len(inner))
            return LocatedDict(place, {"type": "array", "prefixItems": positions, **sizes})
        if name in (*ARRAYS, *SETS, *TUPLES):
            items = self.schema(inner[0], is_output=is_output) if inner else {}
            unique = {"uniqueItems": True} if name in SETS else {}
            return LocatedDict(place, {"type": "array", "items": items, **unique})
        if name in MAPS:
            return self._map(place, inner, is_output)
        written = f" `{ast.unparse(place.node)[:60]}`" if isinstance(place.node, ast.expr) else ""
        return self.unknown(place, f"the type{written}")

    def _map(self, place: CodePlace, inner: Sequence[Annotation], is_output: bool) -> LocatedDict:
        values = self.schema(inner[-1], is_output=is_output) if inner else None
        schema = LocatedDict(place, {"type": "object", "additionalProperties": values or True})
        keys = self.schema(inner[0]) if len(inner) == 2 else {}
        if keys.keys() & {"enum", "const", "$ref"}:
            schema["propertyNames"] = keys
        elif keys.keys() - {"type"}:
            schema |= self.unknown(place, "the limit on the keys")
        return schema

    def _literal(self, literal: GenericType, place: CodePlace) -> LocatedDict:
        nested = (
            each.arguments if isinstance(each, GenericType) else (each,)
            for each in literal.arguments
        )
        values = [unwrap_enum(value) for group in nested for value in group]
        if not values or not all(map(is_constant, values)):
            return self.unknown(place, "the values of the `Literal`")
        schema = LocatedDict(place, _enum(values))
        written = literal.place.node.slice
        elements = written.elts if isinstance(written, ast.Tuple) else [written]
        is_written_out = all(isinstance(each, ast.Constant | ast.UnaryOp) for each in elements)
        schema.listing = literal.place if is_written_out else None
        schema.places["enum"] = literal.place
        return schema

    def _reference(self, branch: TypeBranch, cls: Class, is_output: bool) -> LocatedDict:
        place, is_enum = branch.annotation.place, cls.extends(*ENUMS)
        key = cls, is_output and not is_enum, *(_identity(each.value) for each in branch.arguments)
        if key not in self._names:
            if len(self._names) > MAX_SCHEMAS:
                return self.unknown(place, "a type beyond the limit on schemas")
            stem = re.sub(r"\W", "_", cls.name, flags=re.ASCII)
            endings = ("", "-Output" if is_output else "-Input", f"-{len(self._names)}")
            name = next(stem + each for each in endings if stem + each not in self.components)
            self._names[key], self.components[name] = name, LocatedDict(cls.place)
            schema = self._enum_class(cls) if is_enum else self._class(branch, cls, is_output)
            self.components[name] = schema
        return LocatedDict(place, {"$ref": f"#/components/schemas/{self._names[key]}"})

    def _enum_class(self, cls: Class) -> LocatedDict:
        items = self._run.elements(cls)
        values = [unwrap_enum(each) for each in items.values]
        if not (items.is_exact and values and all(map(is_constant, values))):
            return self.unknown(cls.place, f"the values of `{cls.name}`")
        schema = LocatedDict(cls.place, _enum(values))
        schema.listing = cls.place if isinstance(cls.place.node, ast.ClassDef) else None
        return schema

    def _class(self, branch: TypeBranch, cls: Class, is_output: bool) -> LocatedDict:
        run, config = self._run, config_of(cls)
        if is_serializer(cls):
            return self.record(cls.place, serializer_fields(run, cls), is_output=is_output)
        known = (*MODEL_BASES, *PLAIN_RECORDS, "Generic", "object", "ABC")
        has_other_base = any(short_name(base) not in known for base in cls.external_bases)
        if has_other_base or cls.members().keys() & SCHEMA_METHODS:
            return self.unknown(cls.place, f"a base or the schema of `{cls.name}`")
        fields = fields_of(run, branch)
        if root := root_of(branch, fields):
            return self.field(root, is_output=is_output)
        if cls.extends("NamedTuple"):
            positions = [LocatedDict(e.place, self.field(e) | {"title": e.name}) for e in fields]
            sizes = {"minItems": sum(each.is_required for each in fields), "maxItems": len(fields)}
            return LocatedDict(cls.place, {"type": "array", "prefixItems": positions, **sizes})
        if is_output and not is_pydantic_1(run, cls):
            fields += computed_fields(run, cls)
        schema = self.record(cls.place, fields, is_output=is_output)
        extra = config.get("extra")
        if (extra := extra if isinstance(extra, str) else short_name(extra)) in ("forbid", "allow"):
            schema["additionalProperties"] = extra == "allow"
        if config.keys() & UNSUPPORTED_SETTINGS:
            schema |= self.unknown(cls.place, f"a setting of `{cls.name}`")
        self._add_extra(schema, config.get("json_schema_extra", config.get("schema_extra")))
        if isinstance(cls.place.node, ast.ClassDef) and (text := ast.get_docstring(cls.place.node)):
            schema["description"] = text
        return schema


def _enum(values: Sequence[Any]) -> dict[str, Json]:
    listed = list(distinct(each for each in map(to_json, values) if each is not ABSENT))
    types = {"number" if type(value) is float else json_type(value) for value in listed}
    return ({"type": types.pop()} if len(types) == 1 else {}) | {"enum": listed}


def _identity(argument: Any) -> object:
    return (
        id(argument)
        if isinstance(argument, ExternalObject | GenericType | Class)
        else repr(argument)
    )
