"""The smallest part of a fix that can be made by itself."""

from dataclasses import dataclass

from driftlint.core.claim import Claim, Stance
from driftlint.core.places import Site
from driftlint.core.report import Finding, Safety
from driftlint.core.values import Json
from driftlint.fix.change import Change
from driftlint.judge.breach import Kind

NARROWING = frozenset(
    (
        Stance.REFUSES_VALUE,
        Stance.REFUSES_ABSENCE,
        Stance.REFUSES_NULL,
        Stance.REFUSES_WITHIN,
        Stance.LACKS_ENUM,
    )
)
BY_VALUE = (Stance.ADMITS_VALUE, Stance.REFUSES_VALUE)
KINDS: dict[Stance, Kind] = {
    **dict.fromkeys((*BY_VALUE, Stance.LACKS_ENUM), "value"),
    **dict.fromkeys((Stance.ADMITS_ABSENCE, Stance.REFUSES_ABSENCE), "absence"),
    **dict.fromkeys((Stance.ADMITS_NULL, Stance.REFUSES_NULL), "null"),
    **dict.fromkeys((Stance.ADMITS_BEYOND, Stance.REFUSES_WITHIN), "bound"),
    Stance.USES_IDLE_NULLABLE: "idle-null",
}


@dataclass(frozen=True, eq=False)
class Step:
    finding: Finding
    claim: Claim
    value: Json  # UNSTATED, unless it adds one to an enum or removes one
    safety: Safety
    changes: tuple[Change, ...] = ()
    sites: tuple[Site, ...] = ()  # all that it has an effect on
    obstacle: str = ""  # why it is manual

    @property
    def purpose(self) -> object:
        """The same in every plan that has this step."""
        return self.claim.stance, self.claim.site, self.changes

    @property
    def narrows(self) -> bool:
        return self.claim.stance in NARROWING

    @property
    def kind(self) -> Kind:
        return KINDS[self.claim.stance]
