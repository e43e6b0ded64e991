"""Operations, read into one form from Swagger 2.0 and every OpenAPI 3."""

import re
from collections.abc import Iterator
from functools import cached_property

import msgspec

from driftlint.core.places import Part, Site
from driftlint.spec.field import Field
from driftlint.spec.merged import MergedSchemas
from driftlint.spec.node import Node

TEMPLATE = re.compile(r"\$?\{([^{}]*)\}")  # in a path; some specs write `${NAME}`
METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_PARTS: dict[str | None, Part] = {
    "query": "query",
    "querystring": "query",
    "header": "header",
    "path": "path",
    "cookie": "cookie",
    "formData": "body",
}
# Swagger's `collectionFormat` as a style and its `explode`.
_COLLECTION_FORMATS = {
    "csv": ("form", False),
    "ssv": ("spaceDelimited", False),
    "tsv": ("tabDelimited", False),
    "pipes": ("pipeDelimited", False),
    "multi": ("form", True),
}
# OpenAPI says that parameters with these names are ignored.
_RESERVED_HEADERS = ("accept", "content-type", "authorization")


class Parameter(msgspec.Struct, frozen=True, eq=False):
    """A path, query, header or cookie parameter, or a Swagger form field."""

    name: str
    part: Part  # "body" for Swagger's form fields
    is_required: bool
    style: str  # an OpenAPI style, "tabDelimited", or "json" for one that has `content`
    explode: bool
    field: Field
    node: Node


class Media(msgspec.Struct, frozen=True, eq=False):
    """One media type of a request or response body, with its schemas."""

    type: str  # in lower case, without parameters
    field: Field | None
    item: Field | None  # OpenAPI 3.2's `itemSchema`
    node: Node


class Operation:
    """One method on one path, with a `name` such as `POST /predict`."""

    def __init__(
        self, method: str, path: str, node: Node, path_item: Node, registry: MergedSchemas
    ) -> None:
        self.method = method
        self.path = path
        self.name = f"{method} {path}"
        self.node = node
        self.path_item = path_item
        self._registry = registry
        self._files = registry.schemas.files
        self._is_swagger = registry.schemas.version < (3, 0)

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """The parameters of the operation and its path, without headers that OpenAPI ignores."""
        return tuple(
            self._parameter(name, _PARTS[place], node)
            for (place, name), node in self._parameter_nodes.items()
            if place in _PARTS and not (place == "header" and name.lower() in _RESERVED_HEADERS)
        )

    @property
    def has_unknown_parameters(self) -> bool:
        """Whether a parameter is empty or its `$ref` unresolved, so that some may be missing."""
        return any(node.value is None for node in self._written_parameters)

    @cached_property
    def body_node(self) -> Node:
        """The request body object or, in Swagger, the body parameter."""
        bodies = (node for (place, _), node in self._parameter_nodes.items() if place == "body")
        return next(bodies, self._files.follow(self.node.get("requestBody")))

    @property
    def requires_body(self) -> bool:
        """Whether the spec marks the request body as required."""
        return self.body_node.get("required").value is True

    @cached_property
    def request_media(self) -> tuple[Media, ...]:
        """The media types that the request body may have."""
        return self._content(self.body_node, "body", "consumes")

    @cached_property
    def responses(self) -> dict[str, tuple[Media, ...]]:
        """The media types of each response, by status in upper case: "200", "2XX", "DEFAULT"."""
        return {
            status.upper(): self._content(self._files.follow(node), "response", "produces")
            for status, node in self.node.get("responses").entries()
            if status and not status.startswith("x-")
        }

    def response_key(self, status: int) -> str | None:
        """Return the most specific key of `responses` that covers a status, if any."""
        keys = (str(status), f"{status // 100}XX", "DEFAULT")
        return next((key for key in keys if key in self.responses), None)

    def response_media(self, status: int) -> tuple[Media, ...]:
        """Return the media types of the response for a status.

        Beside a listed success, `default` describes errors and not another success.
        """
        key = self.response_key(status)
        is_for_errors = key == "DEFAULT" and any(other[0] == "2" for other in self.responses)
        return self.responses[key] if key and not (status < 300 and is_for_errors) else ()

    @property
    def success_media(self) -> tuple[Media, ...]:
        """The media types of all 2xx responses or, if none is listed, of `default`."""
        keys = [key for key in self.responses if key.startswith("2")] or ["DEFAULT"]
        return tuple(media for key in keys for media in self.responses.get(key, ()))

    def roots(self) -> Iterator[Field]:
        """Yield the top field of each parameter, request body and successful response."""
        yield from (parameter.field for parameter in self.parameters)
        for media in (*self.request_media, *self.success_media):
            yield from filter(None, (media.field, media.item))

    @cached_property
    def _written_parameters(self) -> list[Node]:
        lists = (self.path_item.get("parameters"), self.node.get("parameters"))
        return [self._files.follow(node) for each in lists for node in each.elements()]

    @cached_property
    def _parameter_nodes(self) -> dict[tuple[str | None, str], Node]:
        """The parameters by place and name, where the operation's override its path's."""
        named = ((node, node.text("name")) for node in self._written_parameters)
        return {(node.text("in"), name): node for node, name in named if name is not None}

    def _parameter(self, name: str, part: Part, node: Node) -> Parameter:
        schema = node.get("schema")
        style = node.text("style") or ("simple" if part in ("path", "header") else "form")
        explode = node.get("explode").value is True if node.has("explode") else style == "form"
        if self._is_swagger:
            schema = node
            style, explode = _COLLECTION_FORMATS.get(
                node.text("collectionFormat") or "", ("form", False)
            )
        for media_type, media in node.get("content").entries():
            schema, style = media.get("schema"), "json" if "json" in media_type else style
        if node.text("in") == "querystring" and style != "json":
            # The whole query is one form, whose fields go by their own names.
            return Parameter(name, part, False, "form", True, self._field(schema, part), node)
        is_required = node.get("required").value is True
        return Parameter(
            name, part, is_required, style, explode, self._field(schema, part, name), node
        )

    def _content(self, holder: Node, part: Part, swagger_key: str) -> tuple[Media, ...]:
        if self._is_swagger:
            owner = self.node if self.node.has(swagger_key) else self._files.root
            types = [str(node.value) for node in owner.get(swagger_key).elements()]
            content = dict.fromkeys(types or ["application/json"], holder)
            content = content if holder.has("schema") else {}
        else:
            content = {
                key: self._files.follow(node) for key, node in holder.get("content").entries()
            }
        return tuple(
            Media(
                media_type.partition(";")[0].strip().lower(),
                self._field(node.get("schema"), part) if node.has("schema") else None,
                self._field(node.get("itemSchema"), part) if node.has("itemSchema") else None,
                node,
            )
            for media_type, node in content.items()
        )

    def _field(self, schema: Node, part: Part, name: str = "") -> Field:
        merged = self._registry.of([self._registry.schemas.at(schema)])
        site = Site(self.name, part)
        return Field(merged, site.child(name) if name else site)


def read_operations(registry: MergedSchemas) -> Iterator[Operation]:
    """Yield every operation under the spec's `paths`, in the order of the paths."""
    files = registry.schemas.files
    for path, written in files.root.get("paths").entries():
        if path.startswith("x-"):
            continue
        item = files.follow(written)
        standard = [(key, node) for key, node in item.entries() if key.lower() in METHODS]
        for method, node in (*standard, *item.get("additionalOperations").entries()):
            yield Operation(method.upper(), path, files.follow(node), item, registry)
