"""What a rule is given, and how it reports."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from driftlint import catalog
from driftlint.core.claim import CONFIDENCES, Claim, Confidence, Evidence, Stance, evidence_of
from driftlint.core.declaration import Conflict
from driftlint.core.places import Clause, Site
from driftlint.core.report import Finding, Severity
from driftlint.core.serving import Unguarded
from driftlint.core.values import Json, distinct
from driftlint.evidence.causes import Cause
from driftlint.evidence.tally import Tally
from driftlint.spec import Contract, Field, Shape

Check = Callable[["Inputs"], Iterable[Finding]]

RULES: dict[str, Check] = {}


def rule(name: str) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        RULES[name] = check
        return check

    return register


@dataclass(frozen=True)
class Dispute:
    """The claims of one stance at one site, best first. Mere possibilities yield to the others."""

    claims: Sequence[Claim]

    @property
    def lead(self) -> Claim:
        return self.claims[0]

    @property
    def site(self) -> Site:
        return self.lead.site

    @property
    def values(self) -> tuple[Json, ...]:
        return distinct(value for claim in self.claims for value in claim.values)

    @property
    def subject(self) -> str:
        return subject(self.site)

    @property
    def is_response(self) -> bool:
        return self.site.part == "response"

    @property
    def is_in_code(self) -> bool:
        """Whether it is about the row that a handler builds, and not about a schema."""
        return self.lead.clause.is_code

    def by(self, *, model: str, server: str, response: str) -> str:
        """One of three phrases, for the witness who leads."""
        if self.lead.evidence.witness == "model":
            return model
        return response if self.is_response else server


def subject(site: Site) -> str:
    if site.field:
        return f"`{site.field}`"
    return "the response" if site.part == "response" else "the request body"


@dataclass(frozen=True)
class Inputs:
    contract: Contract
    claims: Sequence[Claim] = ()
    causes: Sequence[Cause] = ()
    tally: Tally = field(default_factory=Tally)
    strict: bool = False
    conflicts: Sequence[tuple[Conflict, Clause | None]] = ()  # each with the call that it breaks
    unguarded: Sequence[Unguarded] = ()

    @cached_property
    def fields(self) -> list[Field]:
        """Every field of every request and successful response."""
        operations = self.contract.operations.values()
        return [field for op in operations for root in op.roots() for field in root.walk()]

    @cached_property
    def uses(self) -> dict[Shape, list[Field]]:
        """The fields by their shape, of which a large spec has far fewer."""
        uses: dict[Shape, list[Field]] = defaultdict(list)
        for each in self.fields:
            uses[each.shape].append(each)
        return uses

    def fields_with(self, keyword: str) -> Iterator[Field]:
        for shape, fields in self.uses.items():
            for leaf in shape.leaves:
                if keyword in leaf.keywords:
                    yield from fields
                    break

    def disputes(self, stance: Stance, more: Iterable[Claim] = ()) -> Iterator[Dispute]:
        by_site: dict[Site, list[Claim]] = defaultdict(list)
        for claim in (*self.claims, *more):
            if claim.stance is stance:
                by_site[claim.site].append(claim)
        for claims in by_site.values():
            firm = [claim for claim in claims if claim.confidence != "possible"]
            yield Dispute(sorted(firm or claims, key=_strength))

    def disputed(
        self,
        name: str,
        dispute: Dispute,
        message: str,
        advice: str,
        severity: Severity | None = None,
    ) -> Finding:
        lead = dispute.lead
        is_hint = lead.confidence == "possible" and lead.stance is not Stance.DOUBTS_VALUE
        severity = severity or catalog.rule(name).severity
        if severity == "error" and all(claim.is_mild for claim in dispute.claims):
            severity = "warning"
        if all(claim.is_minor for claim in dispute.claims):
            severity = "note"
        return Finding(
            name,
            "note" if is_hint else severity,
            lead.confidence,
            message,
            lead.clause,
            self.contract.locate(lead.clause),
            *lead.site,
            values=dispute.values,
            count=sum(claim.count for claim in dispute.claims),
            evidence=evidence_of(dispute.claims),
            help=advice,
            claims=tuple(dispute.claims),
        )

    def found(
        self,
        name: str,
        clause: Clause,
        message: str,
        advice: str | None = None,
        *,
        at: Site | str | None = None,
        evidence: Evidence | None = None,
        count: int = 0,
        values: tuple[Json, ...] = (),
        confidence: Confidence = "proven",
    ) -> Finding:
        """A finding that rests on no claim. `at` is a site, or only an operation."""
        operation, part, path = at if isinstance(at, Site) else (at, None, None)
        return Finding(
            name,
            "note" if confidence == "possible" else catalog.rule(name).severity,
            confidence,
            message,
            clause,
            self.contract.locate(clause),
            operation,
            part,
            path,
            values=values,
            count=count,
            evidence=(evidence,) if evidence else (),
            help=advice,
        )


def once_a_site(findings: Iterable[Finding]) -> Iterable[Finding]:
    """Union branches and media types share their sites. The loudest finding stands for the rest."""
    kept: dict[object, Finding] = {}
    for finding in findings:
        key = finding.operation, finding.part, finding.field
        if key not in kept or (kept[key].severity == "note" and finding.severity != "note"):
            kept[key] = finding
    return kept.values()


def _strength(claim: Claim) -> tuple[int, bool, int]:
    return CONFIDENCES.index(claim.confidence), claim.evidence.witness != "model", -claim.count
