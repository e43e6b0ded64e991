"""The results of a comparison (claims, vocabularies, links), and the witness that makes claims."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import msgspec

from driftlint.core.claim import CONFIDENCES, Claim, Confidence, Evidence, Mismatch, Vocabulary
from driftlint.core.model import Variable
from driftlint.core.places import Clause, Site
from driftlint.core.report import Binding
from driftlint.core.source import Source

# Why a field is taken to carry a fact. A guess binds nothing, and what follows from it is a note.
Basis = Literal["configuration", "code", "name", "values", "elimination", "guess"]

CONFIDENCE: dict[Basis, Confidence] = {
    "configuration": "proven",
    "code": "proven",
    "name": "proven",
    "values": "likely",
    "elimination": "likely",
    "guess": "possible",
}


@dataclass(frozen=True)
class Link:
    """A model's fact, and the field that it was compared with."""

    model: str
    kind: str
    name: str  # as `name` under `[[api.bind]]` spells it
    site: Site
    clause: Clause
    basis: Basis
    # What gets the field's value unchanged: one input, or the columns of a row.
    inputs: tuple[Variable, ...] = field(default=(), compare=False)
    position: int | None = field(default=None, compare=False)  # of the field in a row

    @property
    def binding(self) -> Binding:
        """The link as a report shows it."""
        return Binding(self.model, self.kind, self.name, self.site, self.basis)


Compared = Claim | Vocabulary | Link


class ModelWitness(msgspec.Struct, frozen=True):
    """Where a model states a fact, and how sure we are that the fact is about this field."""

    at: Source
    confidence: Confidence
    loaded_at: str = ""  # the line of the app that loads the model

    def stated_at(self, at: Source | None) -> "ModelWitness":
        """Return the witness for a fact that is stated at another line, or in a side file."""
        if at is None:
            return self
        is_own = Path(at.file).is_relative_to(self.at.file)
        at = at._replace(kind=self.at.kind)
        return msgspec.structs.replace(self, at=at, loaded_at=self.loaded_at if is_own else "")

    def at_most(self, confidence: Confidence) -> "ModelWitness":
        """Return a witness whose confidence is no higher than the given one."""
        return msgspec.structs.replace(
            self, confidence=max(self.confidence, confidence, key=CONFIDENCES.index)
        )

    def doubting(self, is_doubtful: bool = True) -> "ModelWitness":
        """Return a witness whose confidence is "possible", or this one if not `is_doubtful`."""
        return self.at_most("possible") if is_doubtful else self

    def evidence(self, says: str) -> Evidence:
        """Return evidence that reads as the model's location followed by `says`."""
        loaded = f", loaded at {self.loaded_at}," if self.loaded_at else ""
        return Evidence("model", self.at, f"{self.at}{loaded} {says}")

    def claim(
        self, mismatch: Mismatch, site: Site, clause: Clause, says: str, **facts: Any
    ) -> Claim:
        """Return a claim with this witness's confidence, and `says` as its evidence.

        `facts` are further fields of `Claim`.
        """
        return Claim(mismatch, site, clause, self.confidence, self.evidence(says), **facts)
