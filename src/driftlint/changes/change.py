"""A change, and the one table that says whom it hurts."""

from dataclasses import dataclass
from enum import Enum, Flag, auto
from typing import Literal, NamedTuple

from driftlint.core.places import Clause, Part
from driftlint.core.values import Json

Rule = Literal["breaking-change", "risky-change", "safe-change"]
RULES: tuple[Rule, ...] = ("breaking-change", "risky-change", "safe-change")


class Effect(Flag):
    """What a change does to the set of valid values. One change can do several things."""

    NONE = 0
    NARROWS = auto()
    WIDENS = auto()
    MAY_NARROW = auto()  # the specs alone do not say whether a client can notice
    MAY_WIDEN = auto()
    DESCRIBES = auto()  # a new optional property: narrower to the letter only
    REMARKS = auto()  # the same values, and news all the same

    REPLACES = NARROWS | WIDENS
    UNCLEAR = MAY_NARROW | MAY_WIDEN
    NARROWING = NARROWS | MAY_NARROW
    WIDENING = WIDENS | MAY_WIDEN


# For data that clients send, and for data that they receive. Any other effect is safe.
_VERDICTS: dict[Effect, tuple[Rule, Rule]] = {
    Effect.NARROWS: ("breaking-change", "safe-change"),
    Effect.WIDENS: ("safe-change", "breaking-change"),
    Effect.MAY_NARROW: ("risky-change", "safe-change"),
    Effect.MAY_WIDEN: ("safe-change", "risky-change"),
}


class Every(Enum):
    ITEM = "[]"
    KEY = "*"


@dataclass(frozen=True)
class Proviso:
    """A step that stays at its value, and limits when a change applies."""

    text: str = ""
    tag: str | None = None  # or else, with `values`: the property that selects a union's branch
    values: tuple[Json, ...] = ()


Path = tuple[str | int | Every | Proviso, ...]
Place = tuple[str | None, Part | None, str]  # operation, part and field

# How a logged request shows that a change touches it.
Probe = Literal[
    "judged",  # the new contract refuses it
    "present",  # it holds the field
    "absent",  # it leaves the field out
    "valued",  # the field holds one of the change's values
    "called",  # it is a call of the operation
    "gone",  # likewise, and every such call would fail
    "media",  # its content type is one of the change's values
]


class Change(NamedTuple):
    effect: Effect
    text: str  # reads on after its subject: "is now required"
    clause: Clause  # in the new version; it need not exist there
    values: tuple[Json, ...] = ()
    path: Path = ()
    probe: Probe = "judged"
    was: Clause | None = None  # where the old version had what is gone
    subject: str | None = None  # if it is not the field
    operation: str | None = None
    part: Part | None = None
    status: str | None = None
    is_received: bool = False  # by clients

    @property
    def rule(self) -> Rule:
        rules = (row[self.is_received] for effect, row in _VERDICTS.items() if effect & self.effect)
        return min(rules, key=RULES.index, default="safe-change")

    @property
    def place(self) -> Place:
        return self.operation, self.part, self.field

    @property
    def field(self) -> str:
        field = ""
        for step in self.path:
            if step is Every.ITEM or type(step) is int:
                field += "[]"
            elif not isinstance(step, Proviso):
                field += ("." if field else "") + ("*" if step is Every.KEY else str(step))
        return field


def direction(*, narrows: bool, widens: bool) -> Effect:
    return (Effect.NARROWS if narrows else Effect.NONE) | (Effect.WIDENS if widens else Effect.NONE)


def flipped(effect: Effect) -> Effect:
    """The effect on the values that a schema refuses."""
    opposites = {
        Effect.NARROWS: Effect.WIDENS,
        Effect.WIDENS: Effect.NARROWS,
        Effect.MAY_NARROW: Effect.MAY_WIDEN,
        Effect.MAY_WIDEN: Effect.MAY_NARROW,
    }
    return Effect(sum(after.value for before, after in opposites.items() if before & effect))


def softened(effect: Effect) -> Effect:
    """For what clients were told not to rely on."""
    milder = {Effect.NARROWS: Effect.MAY_NARROW, Effect.WIDENS: Effect.MAY_WIDEN}
    for certain, possible in milder.items():
        if certain & effect:
            effect = effect & ~certain | possible
    return effect


def restated(noun: str, was: object, now: object) -> str:
    """Such as "now has maximum 1 (was 2)". None: it is not stated."""
    if now is None:
        return f"no longer has {noun} {was}"
    return f"now has {noun} {now}" + ("" if was is None else f" (was {was})")
