"""Builds the outline of a request."""

import math
import re
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice

from driftlint.core.condition import ConditionPart
from driftlint.core.exchange import Exchange, Text
from driftlint.core.field_path import Every, FieldPath
from driftlint.core.model import Model
from driftlint.core.names import folded
from driftlint.core.privacy import client_label, may_keep
from driftlint.core.values import JSON_TYPES, MASKED, UNSTATED, Json, value_key
from driftlint.error_parsers import message_of
from driftlint.evidence.attribution.by_content import csv_rows
from driftlint.evidence.attribution.location import root_of
from driftlint.evidence.attribution.tensors import fits_a_model, has_tensors, tensor_reasons
from driftlint.evidence.attribution.trait import Trait
from driftlint.evidence.collect.outline import (
    BLANK,
    BODY_SIZE,
    EMPTY,
    FITS,
    FRACTION,
    INCOMPLETE,
    MISFITS,
    NON_FINITE,
    PARTIAL,
    TENSORS,
    TYPE_NAMES,
    Held,
    Outline,
    stand_in_for,
    tensor_mark,
    word_hash,
)
from driftlint.evidence.collect.redaction import HIDDEN, Redaction
from driftlint.evidence.collect.samples import SampledHeaders
from driftlint.evidence.collect.traits import traits_of, traits_of_media_type
from driftlint.spec import Field
from driftlint.validate.forms import form_pairs
from driftlint.validate.group import GroupValidator
from driftlint.validate.media import bare
from driftlint.validate.operation import ValidationResult
from driftlint.validate.parameters import split_pairs

MAX_PLACES = 512
_LONGEST_ID = 128
MAX_VALUES = 16  # of one place, which an array gives several

# The headers that choose how a request is read. Others only tell clients apart, or are private.
HEADERS = (
    *("content-type", "content-encoding", "accept", "api-version", "x-api-version"),
    *("anthropic-version", "x-model", "x-model-version", "azureml-model-deployment"),
)

_KINDS = sorted(TYPE_NAMES, key=str)
_WORDS = re.compile(r"[^\W\d][\w-]*")
_QUOTED = re.compile(r"""['"`]([^'"`\n]{1,64})['"`]|[:=] ?([\w./:-]{1,64})""")
_HOSTS = re.compile(r"(?<![\w.-])(?:[\w-]+(?:\.[\w-]+)+|[\w-]+(?=:\d))")


@dataclass(frozen=True)
class Outliner:
    """Outlines the requests to one operation."""

    validator: GroupValidator | None
    redaction: Redaction
    models: Sequence[Model]
    by: str | None = None  # the key of the log that the user wants failures broken down by

    @cached_property
    def headers(self) -> SampledHeaders:
        """The headers that an outline holds."""
        declared = self.validator.operation.parameters if self.validator else ()
        listed = (p for p in declared if p.part == "header" and p.field.schema.listed_values)
        names = *HEADERS, *(parameter.name.lower() for parameter in listed)
        return SampledHeaders(names, frozenset(names) - {"content-type"})

    def label(self, exchange: Exchange) -> str:
        """Return a request's value of the key `by`, as far as it may be kept."""
        if self.by is None:
            return ""
        wanted = folded(self.by)
        named = (value for key, value in exchange.labels if folded(key) == wanted)
        # An access line has no keys, so its parts go by these names.
        parts = {
            "client": exchange.client,
            "method": exchange.method,
            "path": (exchange.target or "").partition("?")[0],
            "status": exchange.grpc_status or str(exchange.status or ""),
        }
        return self.redaction.client(next(named, parts.get(wanted)))

    def message(self, exchange: Exchange) -> str:
        """Return all of a failed request's error that its outline needs."""
        return message_of(exchange.response)

    def packed(self, exchange: Exchange, message: str) -> bytes:
        """Return the packed outline of a request, whose error had this message."""
        quoted = (text.rstrip(".") for pair in _QUOTED.findall(message) for text in pair if text)
        words = frozenset(map(word_hash, _WORDS.findall(message)[:64]))
        hosts = map(stand_in_for, _HOSTS.findall(message.lower())[:16])
        outline = Outline({}, words, frozenset(map(word_hash, (*islice(quoted, 32), *hosts))))
        self._add_context(outline, exchange)
        request = ValidationResult([], body=exchange.request)
        if self.validator:
            request = self.validator.validate_request(exchange)
        body = request.body if type(request.body) in JSON_TYPES else _as_json(exchange)
        if body is not UNSTATED:
            self._add(outline, "body", body, request.field)
        if has_tensors(body, None):
            if (fits := fits_a_model(body, exchange.target, self.models)) is not None:
                outline.places.setdefault(TENSORS, {})[FITS if fits else MISFITS] = None
            root = root_of("", ValidationResult([], body=body))
            for reason, _ in tensor_reasons(root, exchange.target, (), self.models, "unknown"):
                outline.places.setdefault(("body", reason.site.path), {})[tensor_mark(reason)] = (
                    None
                )
        for parameter, value in (request.parameters or {}).items():
            if parameter.part in ("path", "query") and value is not UNSTATED:
                outline.places.setdefault((parameter.part, FieldPath()), {"object": None})
                outline.places[parameter.part, parameter.field.site.path] = self._held([value])
        return outline.packed()

    def _add_context(self, outline: Outline, exchange: Exchange) -> None:
        for key, label in exchange.labels:
            outline.places["log", FieldPath()] = {"object": None}
            kept = value_key(client_label(label))
            outline.places["log", FieldPath((key,))] = {"string": None, kept: None}
        if (headers := exchange.request_headers) is not None:
            sent = {name: headers[name] for name in self.headers.names if name in headers}
            outline.places["header", FieldPath()] = {"object": None}
            for name, value in sent.items():
                is_type = name == "content-type"
                held = self._held([bare(value) if is_type else value])
                held |= {each.name: None for each in traits_of_media_type(value) if is_type}
                outline.places["header", FieldPath((name,))] = held
            length = headers.get("content-length", "")
            if length.isdecimal() and len(length) < 12 and type(exchange.request) not in JSON_TYPES:
                outline.places[BODY_SIZE] = {"number": (int(length), int(length))}
        if exchange.target:
            pairs = split_pairs(exchange.target.partition("?")[2])
            self._add(outline, "query", {name: values[0] for name, values in pairs.items()}, None)

    def _add(self, outline: Outline, part: ConditionPart, top: Json, root: Field | None) -> None:
        pending: deque[tuple[FieldPath, list[Json], Field | None, bool]]
        pending = deque([(FieldPath(), [top], root, False)])
        most = len(outline.places) + MAX_PLACES
        while pending and len(outline.places) < most:
            path, values, at, is_partial = pending.popleft()
            held = outline.places[part, path] = self._held(values)
            if is_partial:
                held[PARTIAL] = None
            if "array" in held:
                items = list(chain.from_iterable(each for each in values if type(each) is list))
                inner = next((leaf.items for leaf in at.leaves if leaf.items), None) if at else None
                pending += [(path.child(Every.ITEM), items, inner, False)] if items else []
            if "object" in held:
                objects = [each for each in values if type(each) is dict]
                for step, (members, inner) in self._members(objects, at).items():
                    pending.append((path.child(step), members, inner, len(members) < len(objects)))
        if pending and (whole := outline.places.get((part, FieldPath()))):
            whole[INCOMPLETE] = None

    def _members(
        self, objects: list[dict[str, Json]], at: Field | None
    ) -> dict[str | Every, tuple[list[Json], Field | None]]:
        """Return the values of each key of some objects, with its field in the spec."""
        members: dict[str | Every, tuple[list[Json], Field | None]] = {}
        columns: dict[str, list[Json]] = defaultdict(list)
        for key, value in chain.from_iterable(map(dict.items, objects)):
            columns[key].append(value)
        for key, values in islice(columns.items(), MAX_PLACES + 1):
            step_of = _cached_step if len(key) <= _LONGEST_ID else _step
            step, inner = step_of(at, key, self.redaction.hides_names)
            members.setdefault(step, ([], inner))[0].extend(values)
        return members

    def _held(self, values: list[Json]) -> Held:
        value = values[0]
        is_short = type(value) in (int, bool) or (type(value) is str and len(value) <= _LONGEST_ID)
        if is_short and len(values) == 1:
            return dict(_held_alone(value, self.redaction))
        return _held(values, self.redaction)


def _step(at: Field | None, key: str, hides_names: bool) -> tuple[str | Every, Field | None]:
    """Return the step by which an outline knows a key, and the key's field in the spec."""
    inner = next(filter(None, (leaf.member(key) for leaf in at.leaves)), None) if at else None
    if at is None or key not in at.schema.names:
        is_map = inner is not None and at is not None and not at.schema.names
        if is_map or hides_names or not may_keep(key):
            return Every.KEY, inner
    return key, inner


_cached_step = lru_cache(maxsize=1024)(_step)


@lru_cache(maxsize=1024, typed=True)
def _held_alone(value: str | int, redaction: Redaction) -> Held:
    return _held([value], redaction)


def _held(values: list[Json], redaction: Redaction) -> Held:
    held: Held = {}
    kinds = set(map(type, values))
    if str in kinds and any(type(each) is str and MASKED in each for each in values[:MAX_VALUES]):
        return {"string": None}
    for kind in filter(kinds.__contains__, _KINDS):
        alike: list[Json] = values if len(kinds) == 1 else [e for e in values if type(e) is kind]
        name, extent = TYPE_NAMES[kind], None
        measured: list[float] = list(map(len, alike)) if kind in (str, list) else alike
        if kind is float:
            measured = list(filter(math.isfinite, alike))
            held |= {NON_FINITE: None} if len(measured) < len(alike) else {}
            held |= {} if all(map(float.is_integer, measured)) else {FRACTION: None}
        if kind in (str, list, int, float) and measured:
            ends = (min(measured), max(measured), *(held.get(name) or ()))
            extent = (min(ends), max(ends))
        held[name] = extent
        is_choice = kind in (int, float) and len(values) == 1 and FRACTION not in held
        if kind in (str, bool) or (is_choice and measured and abs(measured[0]) < 1000):
            for value in islice(dict.fromkeys(alike), MAX_VALUES):
                kept = redaction.kept("value", value)
                is_id = type(value) is str and len(value) <= _LONGEST_ID
                held[kept or (stand_in_for(value) if is_id else HIDDEN)] = None
        for trait in traits_of(alike):
            held[trait.name] = None
        if kind is int and float not in kinds:
            held[Trait("integers").name] = None
        if kind is str and any(map(str.isspace, alike)):
            held[BLANK] = None
        if kind is dict and not all(alike):
            held[EMPTY] = None
    return held


def _as_json(exchange: Exchange) -> Json:
    """Return a CSV body as its rows, without their cells, and a form as its fields."""
    if rows := csv_rows(exchange):
        return [[None] * len(row) for row in rows]
    if type(exchange.request) is Text and (pairs := form_pairs(exchange)):
        return {name: values[0] for name, values in pairs.items()}
    return UNSTATED
