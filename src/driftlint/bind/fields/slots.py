"""The places in an operation's request and responses that could carry a model's fact."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

import msgspec

from driftlint.bind.fields.layout import TensorLayout, layouts_of
from driftlint.core.names import folded
from driftlint.core.places import Clause, Site
from driftlint.spec import Field, Operation, Parameter
from driftlint.spec.protobuf import is_probe_method, method_of

_MAX_DEPTH = 8
_MAX_CONTAINERS = 400


class Slot(msgspec.Struct, frozen=True, eq=False, dict=True):
    """A property, a parameter, a position in a row, or a whole body."""

    name: str
    field: Field
    batch: Field | None = None  # the nearest array around it
    holder: Field | None = None  # the object that it is a property of
    parameter: Parameter | None = None
    position: int | None = None
    is_only_named: bool = False  # a column that has a name and no schema of its own

    @property
    def site(self) -> Site:
        """The site of the slot's field."""
        return self.field.site

    @cached_property
    def layouts(self) -> tuple[TensorLayout, ...]:
        """The forms that the field may take as a tensor. A column that is only named has none."""
        return () if self.is_only_named else layouts_of(self.field)

    @property
    def requirement(self) -> Clause | None:
        """The clause that makes the slot required, or None if it is optional."""
        if self.parameter:
            clause = self.parameter.node.clause.child("required")
            return clause if self.parameter.is_required else None
        return self.holder.required.get(self.name) if self.holder else None


class Container(msgspec.Struct, frozen=True, eq=False, dict=True):
    """Named slots that are sent together: an object, the parameters, or a row's columns.

    `field` is the object, or the array that has the names.
    """

    kind: Literal["object", "parameters", "tuple", "set"]
    field: Field
    slots: tuple[Slot, ...]

    def find(self, name: str) -> list[Slot]:
        """Return the slots with exactly this name, or else with this folded name or title."""
        return self._by_name.get(name) or self._by_folded_name.get(folded(name), [])

    @cached_property
    def _by_name(self) -> dict[str, list[Slot]]:
        found: dict[str, list[Slot]] = {}
        for slot in self.slots:
            found.setdefault(slot.name, []).append(slot)
        return found

    @cached_property
    def _by_folded_name(self) -> dict[str, list[Slot]]:
        found: dict[str, list[Slot]] = {}
        for slot in self.slots:
            found.setdefault(folded(slot.name), []).append(slot)
        # A title on a `$ref`'s target names a type, and not this property.
        titled = (s for s in self.slots if s.holder and "properties" in s.field.schema.clause.steps)
        for slot in titled:
            found.setdefault(folded(title_of(slot.field)), [slot])
        return {name: slots for name, slots in found.items() if name}


class MessageSlots(msgspec.Struct, frozen=True, eq=False, dict=True):
    """The slots and containers of a request, or of the successful responses."""

    slots: tuple[Slot, ...]
    containers: tuple[Container, ...]

    @cached_property
    def values(self) -> list[Slot]:
        """The slots that hold no named slots themselves, without headers and cookies."""
        sent = [slot for slot in self.slots if slot.site.part not in ("header", "cookie")]
        paths = {(slot.site.part, slot.site.path) for slot in sent}
        outer = {(part, path[:n]) for part, path in paths for n in range(len(path))}
        return [slot for slot in sent if (slot.site.part, slot.site.path) not in outer]

    def named(self, *names: str) -> list[Slot]:
        """Return the slots whose folded name is one of these, which must already be folded."""
        return [slot for slot in self.slots if folded(slot.name) in names]


class OperationSlots:
    """An operation, with the slots of its request and of its successful responses."""

    def __init__(self, operation: Operation) -> None:
        self._operation = operation
        self.name = operation.name
        self.path = operation.path
        self.parameters = operation.parameters
        # These paths belong to model servers, which hand the body to the model as it is.
        is_served = operation.path.rstrip("/").endswith(("/invocations", ":predict", "/infer"))
        self.method = method_of(operation)  # in gRPC
        self.is_direct = is_served and not self.method

    @cached_property
    def has_body(self) -> bool:
        """Whether the operation takes a request body or form parameters.

        Every gRPC method takes a message, so an empty one, or a probe's, does not count.
        """
        if self.method and (is_probe_method(self._operation) or not self.request.containers):
            return False
        has_form = any(parameter.part == "body" for parameter in self.parameters)
        return has_form or bool(self._operation.request_media)

    @property
    def takes_json(self) -> bool:
        """Whether one of the request's media types is JSON."""
        return any("json" in media.type for media in self._operation.request_media)

    @cached_property
    def request(self) -> MessageSlots:
        """The slots of the body and the parameters. Headers and cookies are in no container."""
        own = tuple(Slot(p.name, p.field, parameter=p) for p in self.parameters)
        sent = tuple(slot for slot in own if slot.site.part not in ("header", "cookie"))
        body = _message_slots(media.field for media in self._operation.request_media)
        parameters = [Container("parameters", sent[0].field, sent)] if sent else []
        return MessageSlots((*body.slots, *own), (*body.containers, *parameters))

    @cached_property
    def response(self) -> MessageSlots:
        """The slots of the successful responses' bodies."""
        return _message_slots(media.item or media.field for media in self._operation.success_media)


def members_of(leaf: Field, batch: Field | None = None) -> Container:
    """Return an object's properties as a container.

    Those that are `readOnly` in a request, or `writeOnly` in a response, are left out.
    """
    hidden = "writeOnly" if leaf.is_response else "readOnly"
    shown = {name: f for name, f in leaf.properties.items() if hidden not in f.schema.keywords}
    return Container("object", leaf, tuple(Slot(n, f, batch, leaf) for n, f in shown.items()))


def title_of(field: Field) -> str:
    """Return the `title` of a field's schema, or an empty string."""
    return str(title.value) if (title := field.schema.get("title")) else ""


def sole_text(field: Field) -> str:
    """Return the only value that a field lists if it is text, or else an empty string."""
    values = field.schema.listed_values
    return values[0] if len(values) == 1 and type(values[0]) is str else ""


def _message_slots(roots: Iterable[Field | None]) -> MessageSlots:
    slots = [Slot("", root) for root in {root.schema: root for root in roots if root}.values()]
    pending, containers = deque((slot, 0) for slot in slots), list[Container]()
    while pending and len(containers) < _MAX_CONTAINERS:
        slot, depth = pending.popleft()
        for container in _containers_in(slot) if depth < _MAX_DEPTH else ():
            containers.append(container)
            slots += container.slots
            pending += ((inner, depth + 1) for inner in container.slots)
    return MessageSlots(tuple(slots), tuple(containers))


def _containers_in(slot: Slot) -> Iterator[Container]:
    columns = slot.holder.properties.get("columns") if slot.holder and slot.name == "data" else None
    for layout in slot.layouts:
        around = (slot.batch, *layout.axes)
        split = columns and layout.axes and _split_frame(columns, around[-2], layout.axes[-1])
        if split:
            yield split
            continue
        if layout.is_tuple:
            row = layout.axes[-1]
            cells = (Slot(title_of(f), f, around[-2], position=n) for n, f in enumerate(row.prefix))
            yield Container("tuple", row, tuple(cells))
        yield from (members_of(leaf, around[-1]) for leaf in layout.elements if leaf.properties)


def _split_frame(columns: Field, batch: Field | None, row: Field) -> Container | None:
    """Return the columns of pandas's "split" layout, where `columns` names those of `data`."""
    for leaf in columns.non_null_leaves:
        whole = leaf.schema.listed_values
        ordered = [sole_text(position) for position in leaf.prefix]
        ordered = list(map(str, whole[0])) if whole and type(whole[0]) is list else ordered
        if any(ordered):
            slots = tuple(
                Slot(name, row.prefix[n], batch, position=n)
                if n < len(row.prefix)
                else Slot(name, leaf, batch, position=n, is_only_named=True)
                for n, name in enumerate(ordered)
            )
            return Container("tuple", leaf, slots)
        if leaf.items and (names := leaf.items.schema.listed_values):
            slots = tuple(Slot(str(name), leaf.items, batch, is_only_named=True) for name in names)
            return Container("set", leaf.items, slots)
    return None
