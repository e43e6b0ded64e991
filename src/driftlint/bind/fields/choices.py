"""The values that a field lists, and how a model's values are spelled in that field."""

import re
from functools import cached_property
from itertools import takewhile

import msgspec

from driftlint.bind.fields.enum_names import EnumNames
from driftlint.bind.fields.layout import NUMBERS, types_of
from driftlint.bind.fields.slots import Slot
from driftlint.core.places import Clause, Site
from driftlint.core.protobuf import ENUM_NUMBERS, TYPE_NAME
from driftlint.core.values import Json, distinct, is_number, value_key, without
from driftlint.spec import Constraint, Field
from driftlint.spec.protobuf import proto_mark


class Choices(msgspec.Struct, frozen=True, dict=True):
    """The alternatives of one field, with or without enums."""

    site: Site
    leaves: tuple[Field, ...]
    is_passed_on: bool = False  # code hands it to a model, so a schema without a type means any

    @cached_property
    def enums(self) -> list[Constraint]:
        """The `enum` constraints of the alternatives that have one."""
        return [leaf.schema.enum for leaf in self.leaves if leaf.schema.enum]

    @cached_property
    def values(self) -> tuple[Json, ...]:
        """The distinct values that the enums list, without null and the `redundant` ones."""
        listed = distinct(value for enum in self.enums for value in enum.value)
        return without(listed, (None, *self.redundant))

    @cached_property
    def names(self) -> EnumNames | None:
        """The names of its protobuf enum, if it has one."""
        for schema in (leaf.schema for leaf in self.leaves):
            if numbers := proto_mark(schema, ENUM_NUMBERS):
                return EnumNames(proto_mark(schema, TYPE_NAME, ""), numbers)
        return None

    @property
    def redundant(self) -> tuple[str, ...]:
        """The listed values that no model need know: protobuf's zero for "not set", and aliases."""
        return self.names.redundant if self.names else ()

    @cached_property
    def types(self) -> frozenset[str]:
        """The JSON types of the listed values or, if there are none, of the alternatives."""
        listing = [leaf for leaf in self.leaves if leaf.schema.enum] or self.leaves
        return frozenset().union(*map(types_of, listing))

    @property
    def is_open(self) -> bool:
        """Whether the field also accepts unlisted values of those types."""
        plain = (types_of(leaf) for leaf in self.leaves if not leaf.schema.enum)
        return not self.enums or any(not types or types & self.types for types in plain)

    @property
    def free_text(self) -> list[Field]:
        """The alternatives that take any text."""
        return [
            leaf
            for leaf in self.leaves
            if ("string" in leaf.schema.types if leaf.schema.types else self.is_passed_on)
            and not (leaf.schema.is_unknown or leaf.properties)
            and leaf.schema.keywords.keys().isdisjoint(("enum", "pattern", "format"))
        ]

    @property
    def branch(self) -> tuple[int, ...]:
        """The union branch that all the alternatives are in."""
        steps = zip(*(leaf.branch for leaf in self.leaves), strict=False)
        return tuple(step[0] for step in takewhile(lambda step: len(set(step)) == 1, steps))

    @property
    def position(self) -> int | None:
        """The field's position in the nearest tuple around it."""
        field = next(iter(self.leaves), None)
        while field and field.parent:
            if field in field.parent.prefix:
                return field.parent.prefix.index(field)
            field = field.parent
        return None

    @property
    def clause(self) -> Clause:
        """The clause where a value would be added: the longest enum, or the union of constants."""
        longest = max(self.enums, key=lambda enum: len(enum.value))
        union = self.leaves[0].parent
        if len(self.enums) > 1 and len(longest.value) == 1 and union and union.schema.union:
            return union.schema.union.clause
        return longest.clause

    def spelled(self, values: tuple[Json, ...]) -> tuple[Json, ...]:
        """Return a model's values in this field's JSON type, where only their spelling changes."""
        return distinct(_spelled(value, self) for value in values)

    def could_hold(self, values: tuple[Json, ...]) -> bool:
        """Whether the field's type fits any of these values.

        If not, the server must be translating them, as from names to numbers.
        """
        kinds = {_json_types(value) for value in self.spelled(values)}
        return not self.types or any(kind & self.types for kind in kinds)

    def shared_with(self, values: tuple[Json, ...]) -> int:
        """Return how many of the listed values are among these values of a model."""
        return len(self.values) - len(without(self.values, self.spelled(values)))

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The listed texts that spell neither a number nor a truth value."""
        return tuple(v for v in self.values if type(v) is str and type(_parsed(v)) is str)

    @property
    def is_all_words(self) -> bool:
        """Whether values are listed, and each is text that spells no number or truth value."""
        return bool(self.values) and self.words == self.values


def choices_of(slot: Slot) -> Choices:
    """Return the choices of a slot's field or, for an array, of its items."""
    elements = [e for layout in slot.layouts if not layout.is_tuple for e in layout.elements]
    site = next((e.site for e in elements if e.schema.enum), elements[0].site if elements else None)
    if site is None or site == slot.site:
        return Choices(slot.site, () if slot.is_only_named else slot.field.non_null_leaves)
    return Choices(site, tuple(element for element in elements if element.site == site))


def _spelled(value: Json, choices: Choices) -> Json:
    types = choices.types
    value = int(value) if type(value) is float and value.is_integer() else value
    if choices.names:
        return choices.names.spelled(value)
    if not types or _json_types(value) & types:
        return value
    if "string" in types:
        return value if choices.is_all_words else value_key(value)
    parsed = _parsed(value) if type(value) is str else value
    if types == {"boolean"} and parsed in (0, 1):
        return bool(parsed)
    return int(parsed) if type(parsed) is bool and types & NUMBERS else parsed


def _parsed(text: str) -> Json:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if whole := re.fullmatch(r"(-?[0-9]{1,18})(\.0)?", text):
        return int(whole[1])
    return float(text) if re.fullmatch(r"-?[0-9]{1,18}\.[0-9]+", text) else text


def _json_types(value: Json) -> frozenset[str]:
    if is_number(value):
        return NUMBERS
    return frozenset({"boolean" if type(value) is bool else "string"})
