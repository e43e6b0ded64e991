"""The steps of a fix, and the record of which ones a run has made."""

from collections.abc import Sequence
from typing import ClassVar

import msgspec

from driftlint.core.claim import Claim, Direction
from driftlint.core.conditional_schema import ConditionalSchema
from driftlint.core.places import Site
from driftlint.core.report import Finding, Safety
from driftlint.core.values import Json
from driftlint.fix.change import TreeChange


class FixStep(msgspec.Struct, frozen=True, eq=False):
    """The smallest part of a fix that can be made by itself."""

    finding: Finding
    claim: Claim
    value: Json  # UNSTATED, unless it adds one to an enum or removes one
    safety: Safety
    changes: tuple[TreeChange, ...] = ()
    sites: tuple[Site, ...] = ()  # every site that it affects
    obstacle: str = ""  # why it is manual
    conditional: ConditionalSchema | None = None  # states a claim that holds only under conditions

    @property
    def purpose(self) -> object:
        """A key that identifies the step from one round of planning to the next."""
        return self.claim.mismatch, self.claim.site, self.changes

    @property
    def narrows(self) -> bool:
        """Whether the step makes the contract admit less."""
        return self.claim.mismatch.direction is Direction.REFUSES

    @property
    def kind(self) -> str:
        """The kind of mismatch that the step fixes, such as "value", "bound" or "absence"."""
        return self.claim.mismatch.kind


class Repairs(msgspec.Struct, frozen=True):
    """What `--fix` did or `--diff` would do: the steps made, and those that did not verify."""

    section: ClassVar[str] = "repairs"
    made: Sequence[FixStep] = ()
    refused: Sequence[FixStep] = ()  # each with its `obstacle`
    admitted: int = 0  # rejected requests that only the new spec admits
    rejected: int = 0
    patch: str | None = None  # if it is given, nothing was written

    def __add__(self, other: "Repairs") -> "Repairs":
        return Repairs(
            (*self.made, *other.made),
            (*self.refused, *other.refused),
            self.admitted + other.admitted,
            self.rejected + other.rejected,
            None if other.patch is None else (self.patch or "") + other.patch,
        )
