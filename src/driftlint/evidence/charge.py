"""A cause of rejections, set beside the spec's field and the accepted traffic there."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property

from driftlint.core.claim import Claim, Confidence, Evidence, Stance, Witness
from driftlint.core.places import Clause
from driftlint.core.wording import counted
from driftlint.evidence.causes import Cause
from driftlint.evidence.knowledge import Knowledge
from driftlint.evidence.tally import Refusals
from driftlint.evidence.trait import Trait
from driftlint.spec import Field, Operation


@dataclass(frozen=True)
class Charge:
    operation: Operation
    known: Knowledge
    cause: Cause
    witness: Witness

    @cached_property
    def field(self) -> Field | None:
        """None: the spec does not define it."""
        site, branch = self.cause.key.site, self.cause.reason.branch
        pending = deque(root for root in self.operation.roots() if root.site.part == site.part)
        seen = set()
        while pending:
            field = pending.popleft()
            if field.site == site and field.branch == branch:
                return field
            leads_there = site.field.startswith(field.site.field)
            if leads_there and field.branch == branch[: len(field.branch)] and field not in seen:
                seen.add(field)
                pending += field.alternatives or field.children()
        return None

    def accepted(self, trait: str, *, in_any_branch: bool = False) -> Trait:
        branch = () if in_any_branch else self.cause.reason.branch
        return self.known.tally.accepted.trait(self.cause.key.site, branch, trait)

    def claim(
        self, stance: Stance, what: str, refused: Refusals | None = None, remark: str = ""
    ) -> Claim:
        """`refused` is the part of the cause's requests that it is about, if not all."""
        reason, seen = self.cause.reason, (refused or self.cause.refused).seen
        total = counted(self.known.tally.count(operation=self.operation.name), "request")
        detail = f"{what} refused in {seen.count:,} of {total}, first at {seen.at}"
        evidence = Evidence(self.witness, seen.at, f"{detail}; {remark}" if remark else detail)
        confidence: Confidence = "proven" if reason.is_named else "likely"
        site, keyword = self.cause.key.site, reason.keyword or None
        return Claim(stance, site, self._clause, confidence, evidence, (), seen.count, keyword)

    @property
    def _clause(self) -> Clause:
        reason, field = self.cause.reason, self.field
        if reason.clause or not field:
            return reason.clause or self.operation.node.clause
        written = None if reason.kind == "absence" else field.shape.get(reason.keyword)
        return written.clause if written else field.shape.clause
