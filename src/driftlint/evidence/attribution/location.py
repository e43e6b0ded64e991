"""Resolves the path in a server's error to a place in the request and its schema."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace

from driftlint.core.condition import Condition, When
from driftlint.core.field_path import Every
from driftlint.core.names import folded
from driftlint.core.places import Site, Steps
from driftlint.core.privacy import may_keep
from driftlint.core.server_error import ServerError
from driftlint.core.values import UNSTATED, Json
from driftlint.spec import Field, Operation
from driftlint.validate.branches import choose, tag_tables
from driftlint.validate.operation import ValidationResult

_MAX_SEARCHED = 2000
_TENSOR_MEMBERS = {"shape": "shape", "type": "datatype"}


@dataclass(slots=True)
class ErrorLocation:
    """The place that an error points at: its site, its field in the spec and its logged value."""

    site: Site
    field: Field | None = None
    value: Json = UNSTATED  # UNSTATED: absent, or not logged
    is_absent: bool = False
    parent: "ErrorLocation | None" = None
    name: str = ""
    passed_label: bool = False  # the error's path named a union branch on the way


def locate(
    server_error: ServerError, name: str, operation: Operation | None, request: ValidationResult
) -> ErrorLocation | None:
    """Return the place in a request that a server's error points at.

    `name` is the operation's. The result is None if the error names no field, or only a word that
    the request and the spec do not know.
    """
    steps = server_error.steps
    root = root_of(name, request)
    if not steps:
        return root if server_error.keyword or server_error.unit else None
    first = str(steps[0])
    if server_error.part != "body" and (server_error.part or not key_for(root, first)):
        if location := _parameter(server_error, operation, request):
            return follow(location, steps[1:], server_error)
        if server_error.part:
            root = ErrorLocation(Site(name, server_error.part))
    is_searchable = root.field is not None or root.value is not UNSTATED
    if is_searchable and type(steps[0]) is str and not key_for(root, first):
        if location := _search(root, first, server_error):
            return follow(location, steps[1:], server_error)
        is_identifier = re.search(r"[_.]|[a-z][A-Z]", first) or root.field is None
        is_needed = server_error.keyword == "required" and is_identifier
        is_extra = server_error.keyword == "additionalProperties" and root.value is UNSTATED
        if server_error.is_guess and not (is_needed or is_extra):
            return None
    return follow(root, steps, server_error)


def root_of(name: str, request: ValidationResult) -> ErrorLocation:
    """Return the location of the whole body of a request to the named operation."""
    site = request.field.site if request.field else Site(name, "body")
    return ErrorLocation(site, request.field, request.body)


def descend(location: ErrorLocation, steps: Steps) -> ErrorLocation:
    """Return the location that some keys and positions of the request itself lead to."""
    for step in steps:
        location = item_of(location, step) if type(step) is int else member_of(location, str(step))
    return location


def follow(location: ErrorLocation, steps: Steps, server_error: ServerError) -> ErrorLocation:
    """Return the location that an error's steps lead to, skipping the labels of union branches."""
    may_be_tag, is_entry = True, False
    for position, step in enumerate(steps, 1):
        is_last, value = position == len(steps), location.value
        if may_be_tag and not is_last and _is_tag(location, step, steps[position]):
            location, may_be_tag = _past_label(location, str(step)), False
            continue
        may_be_tag = True
        if is_entry and step == "value":
            is_entry = False
        elif is_entry := _is_map_entry(value, step, steps[position : position + 1]):
            # Protobuf spells a map as a list of entries: `properties[1].value`.
            location = member_of(location, list(value)[int(step)], is_in_map=True)
        elif (
            type(value) is dict and step in value and (is_last or type(value[step]) in (dict, list))
        ):
            location = member_of(location, str(step))
        elif _is_index(location, step):
            location = item_of(location, int(step))
        elif _is_label(location, str(step), server_error, is_last=is_last):
            location = _past_label(location, str(step))
        else:
            key = key_for(location, str(step))
            # What is called missing, and was sent in a spelling that no spec has, is missing.
            is_misspelled = is_last and server_error.keyword == "required" and not location.field
            location = member_of(location, str(step) if is_misspelled or not key else key)
    return location


def key_for(location: ErrorLocation, step: str) -> str | None:
    """Return the key that a step names, as the request or the spec spells it, or None."""
    known: Iterable[str] = location.field.schema.names if location.field else ()
    keys: Iterable[str] = location.value if type(location.value) is dict else ()
    if step in keys or step in known:
        return step
    names = (*sorted(known), *keys)
    # A server may have two names for one field, as `input` and `inputs`.
    spellings = folded(step), folded(step).removesuffix("s")
    return next((key for each in spellings for key in names if folded(key) == each), None)


def tags_around(location: ErrorLocation) -> When:
    """Return the tags by which the request chose the union branches that lead to a place."""
    if (owner := location.parent) is None:
        return ()
    outer = tags_around(owner)
    if not (owner.field and owner.field.alternatives and type(owner.value) is dict):
        return outer
    for table in tag_tables(owner.field)[:1]:
        tag = owner.value.get(table.name)
        if table.name != location.name and type(tag) is str and (own := table.branches.get(tag)):
            values = tuple(value for value, branches in table.branches.items() if branches == own)
            return (
                *outer,
                Condition(location.site.part, owner.site.path.child(table.name), values),
            )
    return outer


def member_of(location: ErrorLocation, key: str, *, is_in_map: bool = False) -> ErrorLocation:
    """Return the location of a property of the object at a location."""
    field = None
    for leaf in _narrowed(location):
        field = field or leaf.member(key)
    is_named = may_keep(key) and not is_in_map
    site = field.site if field else location.site.child(key if is_named else Every.KEY)
    value = location.value.get(key, UNSTATED) if type(location.value) is dict else UNSTATED
    is_absent = location.is_absent or (type(location.value) is dict and value is UNSTATED)
    return ErrorLocation(site, field, value, is_absent, location, key, location.passed_label)


def item_of(location: ErrorLocation, position: int) -> ErrorLocation:
    """Return the location of an item of the array at a location."""
    field = None
    for leaf in _narrowed(location):
        field = field or leaf.item(position)
    has_item = type(location.value) is list and 0 <= position < len(location.value)
    value = location.value[position] if has_item else UNSTATED
    site = field.site if field else location.site.item()
    return ErrorLocation(
        site, field, value, location.is_absent, location, "", location.passed_label
    )


def _parameter(
    server_error: ServerError, operation: Operation | None, request: ValidationResult
) -> ErrorLocation | None:
    sent = request.parameters or {}
    for parameter in operation.parameters if operation else ():
        is_named = folded(parameter.name) == folded(str(server_error.steps[0]))
        if is_named and server_error.part in (None, parameter.part):
            value = sent.get(parameter, UNSTATED)
            is_absent = parameter in sent and value is UNSTATED
            return ErrorLocation(
                parameter.field.site, parameter.field, value, is_absent, name=parameter.name
            )
    return None


def _search(root: ErrorLocation, name: str, server_error: ServerError) -> ErrorLocation | None:
    """Return the nearest key or tensor of a name, as some errors give only the end of the path."""
    found: list[ErrorLocation] = []
    pending, seen = deque([root]), 0
    while pending and (seen := seen + 1) < _MAX_SEARCHED:
        location = pending.popleft()
        if key := key_for(location, name):
            found.append(member_of(location, key))
        elif (
            type(location.value) is dict
            and location.value.get("name") == name
            and not server_error.is_guess
        ):
            member = _TENSOR_MEMBERS.get(server_error.keyword or "")
            found.append(member_of(location, member) if member else location)
        elif not found:
            pending += _children(location)
    # Of several rows, the error is about one that has the fault.
    wants_absent = server_error.keyword == "required"
    return min(found, key=lambda location: location.is_absent != wants_absent, default=None)


def _children(location: ErrorLocation) -> list[ErrorLocation]:
    if type(location.value) is dict:
        return [
            member_of(location, key)
            for key, item in location.value.items()
            if type(item) in (dict, list)
        ]
    if type(location.value) is list:
        rows = location.value[:_MAX_SEARCHED]
        return [item_of(location, at) for at, item in enumerate(rows) if type(item) is dict]
    if location.value is UNSTATED and location.field:
        names = [member_of(location, key) for key in sorted(location.field.schema.names)]
        return (
            [*names, item_of(location, 0)]
            if any(leaf.items for leaf in location.field.leaves)
            else names
        )
    return []


def _is_map_entry(value: Json, step: str | int, following: Steps) -> bool:
    is_position = type(value) is dict and type(step) is int and 0 <= step < len(value)
    return is_position and following == ("value",)


def _is_index(location: ErrorLocation, step: str | int) -> bool:
    if type(location.value) is dict or type(step) is int:
        return type(location.value) is not dict
    is_map = location.field is not None and any(
        f.schema.is_only("object") for f in location.field.leaves
    )
    return str(step).isdecimal() and len(str(step)) < 10 and not is_map


def _is_tag(location: ErrorLocation, step: str | int, following: str | int) -> bool:
    """Whether the first `text` of `text.text` is the tag in {"type": "text", "text": ...}."""
    if type(step) is not str or type(following) is not str:
        return False
    if type(location.value) is dict:
        is_tag = step in location.value.values()
    elif location.field:
        is_tag = _branch_named(location.field, step) is not None
    else:
        is_tag = step == following and location.site.path.is_item
    return is_tag and (step == following or key_for(location, following) is not None)


def _past_label(location: ErrorLocation, label: str) -> ErrorLocation:
    """Return the location after a step that names a union branch.

    Where the request was not logged, the label is all that identifies its branch.
    """
    branch = location.field and location.value is UNSTATED and _branch_named(location.field, label)
    return replace(location, field=branch or location.field, passed_label=True)


def _branch_named(union: Field, label: str) -> Field | None:
    if not union.alternatives:
        return None
    by_tag = (left[0] for tags in tag_tables(union) if (left := tags.branches.get(label)))
    by_class = (
        branch
        for branch in union.alternatives
        if any(part.clause.steps[-2:] == ("schemas", label) for part in branch.schema.parts)
    )
    return next(by_tag, None) or next(by_class, None)


def _is_label(
    location: ErrorLocation, step: str, server_error: ServerError, *, is_last: bool
) -> bool:
    """Whether a step names a union branch, by its tag or class, and not a key."""
    value, key = location.value, key_for(location, step)
    if value is not UNSTATED and type(value) is not dict:
        return True
    if key:
        return not is_last and type(value) is dict and type(value.get(key, {})) not in (dict, list)
    is_union = location.field is not None and bool(location.field.alternatives)
    if is_last:
        return is_union and server_error.keyword not in ("required", "additionalProperties")
    return is_union or type(value) is dict


def _narrowed(location: ErrorLocation) -> tuple[Field, ...]:
    field = location.field
    if field and field.alternatives and location.value is not UNSTATED:
        field = choose(field, location.value) or field
    return field.leaves if field else ()
