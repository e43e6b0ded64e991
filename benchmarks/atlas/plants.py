"""The faults that are planted in valid requests."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from benchmarks.atlas.requests import CHAT, EMBED, PREDICT, Dice, Json, picture_message

ABSENT = object()


@dataclass(frozen=True)
class Plant:
    """One deliberate change to a valid record.

    `rule` is the finding it should cause (None for a client's own mistake) and
    `keyword` the schema keyword it breaks (None if the spec allows it). Unless
    `edit` is given, `value` is stored at `field`, in the first item of arrays.
    """

    rule: str | None
    where: str
    field: str
    keyword: str | None
    value: Any = ABSENT
    edit: Callable[[Json, Dice], None] | None = None

    def apply(self, body: Json, dice: Dice) -> None:
        if self.edit is not None:
            self.edit(body, dice)
            return
        *parents, leaf = self.field.split(".")
        for name in parents:
            body = body[name[:-2]][0] if name.endswith("[]") else body[name]
        if self.value is ABSENT:
            del body[leaf]
        else:
            body[leaf] = self.value


def add_developer_message(body: Json, dice: Dice) -> None:
    body["messages"].insert(0, {"role": "developer", "content": dice.text(4, 9)})


def add_original_picture(body: Json, dice: Dice) -> None:
    body["messages"][-1] = picture_message(dice, "original")


DETAIL = "messages[].content[].image.detail"

DRIFTS = {
    CHAT: [
        Plant("stale-enum", "body", "model", "enum", "atlas-3"),
        Plant("stale-enum", "body", "model", "enum", "atlas-3-mini"),
        Plant("stale-enum", "body", "messages[].role", "enum", "developer", add_developer_message),
        Plant("stale-enum", "body", DETAIL, "enum", "original", add_original_picture),
        Plant("stale-enum", "response", "choices[].finish_reason", "enum", "content_filter"),
        Plant("false-required", "body", "max_tokens", "required"),
        Plant("false-required", "response", "usage.total_tokens", "required"),
        Plant("tight-bound", "body", "temperature", "maximum", 1.5),
        Plant("null-mismatch", "body", "user", "type", None),
        Plant("type-mismatch", "body", "seed", "type", "42"),
        Plant("undocumented-field", "body", "effort", "additionalProperties", "high"),
    ],
    EMBED: [
        Plant("stale-enum", "body", "pooling", "enum", "last"),
        Plant("false-required", "body", "model", "required"),
    ],
    PREDICT: [
        Plant("stale-enum", "body", "model_version", "enum", "v2.1.3"),
        Plant("stale-enum", "response", "predictions[].label", "enum", "escalate"),
        Plant("false-required", "body", "rows[].channel", "required"),
    ],
}

REJECTIONS = {
    CHAT: [
        Plant("dead-enum", "body", "model", None, "atlas-1"),
        Plant(None, "body", "messages", "required"),
        Plant(None, "body", "messages", "minItems", []),
        Plant(None, "body", "max_tokens", "maximum", 100000),
    ],
    EMBED: [Plant(None, "body", "model", "enum", "embed-smal")],
    PREDICT: [
        Plant(None, "body", "rows[].amount", "minimum", -1),
        Plant(None, "body", "rows[].amount", "type", "12,50"),
    ],
}

SERVER_ERRORS = {
    "enum": ("literal_error", "Input should be one of the served models"),
    "required": ("missing", "Field required"),
    "minItems": ("too_short", "List should have at least 1 item"),
    "maximum": ("less_than_equal", "Input should be less than or equal to 4096"),
    "minimum": ("greater_than_equal", "Input should be greater than or equal to 0"),
    "type": ("float_parsing", "Input should be a valid number"),
}


def error_body(plant: Plant) -> Json:
    kind, message = SERVER_ERRORS[plant.keyword or "enum"]
    loc: list[str | int] = ["body"]
    for name in plant.field.split("."):
        loc += [name[:-2], 0] if name.endswith("[]") else [name]
    return {"detail": [{"type": kind, "loc": loc, "msg": message}]}
