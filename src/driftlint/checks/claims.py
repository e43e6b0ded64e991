"""Turns claims into findings: one for all the claims of one mismatch at one site."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import msgspec

from driftlint import catalog
from driftlint.checks.inputs import RULES
from driftlint.checks.protos import in_proto_terms, proto_advice
from driftlint.core.claim import CONFIDENCES, Claim, Direction, Mismatch, evidence_of
from driftlint.core.places import Site
from driftlint.core.report import Finding, Key, Severity
from driftlint.core.values import UNSTATED, Json, distinct
from driftlint.findings import new_finding, values_by_origin
from driftlint.spec import Contract

_ORDERS = ("label-order", "feature-order")


class ClaimGroup(msgspec.Struct, frozen=True):
    """The claims of one mismatch at one site, strongest first.

    Claims that are only "possible" are left out if there are others.
    """

    claims: Sequence[Claim]
    contract: Contract

    @property
    def lead(self) -> Claim:
        """The strongest claim, which gives the finding its place and confidence."""
        return self.claims[0]

    @property
    def site(self) -> Site:
        """The site that all the claims are about."""
        return self.lead.site

    @property
    def values(self) -> tuple[Json, ...]:
        """The offending values of all the claims, each once."""
        return distinct(value for claim in self.claims for value in claim.values)

    @property
    def subject(self) -> str:
        """The site as a message names it."""
        return subject(self.site)

    @property
    def is_response(self) -> bool:
        """Whether the site is in a response and not in a request."""
        return self.site.part == "response"

    @property
    def is_in_code(self) -> bool:
        """Whether it is about the row that a handler builds, and not about a schema."""
        return self.lead.clause.is_code

    def by(self, *, model: str, server: str, response: str) -> str:
        """Return the phrase for the lead's witness: a model, or a server by request or response."""
        if self.lead.evidence.witness == "model":
            return model
        return response if self.is_response else server


class Wording(NamedTuple):
    """The message and advice that a rule gives for a group of claims."""

    message: str
    advice: str
    severity: Severity | None = None  # in place of the rule's


WordingFunction = Callable[[ClaimGroup], Wording]


def subject(site: Site) -> str:
    """Return a site as a message names it: its path in backticks, or words for a whole body."""
    if site.field:
        return f"`{site.field}`"
    return "the response" if site.part == "response" else "the request body"


def claim_rule(name: str, *mismatches: Mismatch) -> Callable[[WordingFunction], WordingFunction]:
    """Register a rule that words the claims of some mismatches, and looks at nothing else."""

    def register(wording_of: WordingFunction) -> WordingFunction:
        RULES[name] = lambda inputs: (
            finding
            for mismatch in mismatches
            for finding in claim_findings(
                name, wording_of, mismatch, inputs.claims, inputs.contract
            )
        )
        return wording_of

    return register


def claim_findings(
    name: str,
    wording_of: WordingFunction,
    mismatch: Mismatch,
    claims: Iterable[Claim],
    contract: Contract,
) -> Iterator[Finding]:
    """Yield a finding for each site that has claims of one mismatch."""
    by_site: dict[Site, list[Claim]] = defaultdict(list)
    for claim in in_proto_terms(claims, contract) if contract.protos else claims:
        if claim.mismatch is mismatch:
            by_site[claim.site].append(claim)
    for alike in by_site.values():
        firm = [claim for claim in alike if claim.confidence != "possible"]
        yield _finding(name, wording_of, ClaimGroup(sorted(firm or alike, key=_strength), contract))


def _strength(claim: Claim) -> tuple[bool, int, bool, int]:
    is_of_format = claim.mismatch is Mismatch.HAS_OTHER_TYPE and claim.is_mild
    grade = CONFIDENCES.index(claim.confidence)
    return is_of_format, grade, claim.evidence.witness != "model", -claim.count


def _finding(name: str, wording_of: WordingFunction, group: ClaimGroup) -> Finding:
    def reword(keys: Sequence[Key]) -> Finding:
        left = [
            replace(claim, values=values)
            if claim.values and values and claim.mismatch.kind not in _ORDERS
            else claim
            for claim, values in cast(list[tuple[Claim, tuple[Json, ...]]], values_by_origin(keys))
        ]
        return _finding(name, wording_of, ClaimGroup(left, group.contract))

    lead, wording = group.lead, wording_of(group)
    advice = group.contract.protos and proto_advice(group.claims, group.values)
    return new_finding(
        name,
        wording.message,
        group.contract.locate(lead.clause),
        lead.clause,
        at=lead.site,
        advice=advice or wording.advice,
        confidence=lead.confidence,
        severity=_severity(group, wording.severity or catalog.rule(name).severity),
        values=group.values,
        count=sum(claim.count for claim in group.claims),
        evidence=evidence_of(group.claims),
        claims=group.claims,
        keys=(key for claim in group.claims for key in _keys(claim, group.contract)),
        reword=reword,
    )


def _severity(group: ClaimGroup, usual: Severity) -> Severity:
    lead = group.lead
    is_hint = lead.confidence == "possible" and lead.mismatch.direction is not Direction.DOUBTS
    if is_hint or all(claim.is_minor for claim in group.claims):
        return "note"
    return "warning" if usual == "error" and all(c.is_mild for c in group.claims) else usual


def _keys(claim: Claim, contract: Contract) -> list[Key]:
    """Return a key for each part of a claim that can be accepted by itself.

    That is each of its values, unless its kind is named here. The numbers that a log shows past
    a bound differ from day to day, so they are left out.
    """
    kind, key = claim.mismatch.kind, Key(claim.evidence.witness, when=claim.when, origin=claim)
    if kind == "enum":  # the field takes any text, whichever values the model knows
        return [key]
    if kind in _ORDERS:
        return [replace(key, value=list(claim.values))]
    if kind == "null":
        return [replace(key, found=claim.mismatch.direction is Direction.ADMITS)]
    if kind not in ("bound", "type", "shape", "extra"):
        is_logged = claim.evidence.sample is not None
        values = claim.values or claim.withheld or (UNSTATED,)
        return [replace(key, value=value, is_logged=is_logged) for value in values]
    written = contract.node(claim.clause).value
    key = replace(key, stated=written if type(written) in (int, float, str) else UNSTATED)
    if kind == "bound" and claim.is_listed and claim.values and not claim.count:
        return [replace(key, about=claim.keyword, value=value) for value in claim.values]
    if kind == "bound":
        return [replace(key, about=claim.keyword, found=claim.limit)]
    return [replace(key, found=each) for each in claim.found or claim.values or (claim.limit,)]
