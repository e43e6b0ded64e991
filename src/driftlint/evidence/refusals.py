"""Claims from what the server refused."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from driftlint.core.claim import Claim, Confidence, Evidence, Stance, Witness
from driftlint.core.complaint import UNSTATED
from driftlint.core.places import Clause, Site
from driftlint.core.values import is_number, value_key
from driftlint.core.wording import counted, listed_values, quoted
from driftlint.evidence.blame import MANY_CLIENTS
from driftlint.evidence.causes import Cause, Showing
from driftlint.evidence.counters import merged
from driftlint.evidence.knowledge import Knowledge, is_flip, values_of
from driftlint.evidence.profile import ABSENT, Trait
from driftlint.evidence.spelling import slip_of
from driftlint.evidence.tally import Kept, Refusals
from driftlint.judge.limits import BREAKS
from driftlint.spec import Contract, Field

_MEASURED = {"imum": "number", "ngth": "string", "tems": "array"}


def refusals(
    contract: Contract, known: Knowledge, causes: Sequence[Cause], witness: Witness
) -> Iterator[Claim]:
    for cause in causes:
        if cause.key.site.operation not in contract.operations:
            continue
        weigher = _Weigher(contract, known, cause, witness)
        if cause.reason.standing == "valid":
            yield from weigher.stricter_server()
        elif cause.reason.kind == "value" and cause.reason.clause:
            yield from weigher.unlisted_values()


def field_at(contract: Contract, site: Site, branch: tuple[int, ...]) -> Field | None:
    pending = list(contract.operations[site.operation].roots())
    seen = set()
    while pending:
        field = pending.pop(0)
        if (
            field in seen
            or field.site.part != site.part
            or not site.field.startswith(field.site.field)
        ):
            continue
        seen.add(field)
        if field.branch != branch[: len(field.branch)]:
            continue
        if field.site == site and field.branch == branch:
            return field
        pending += field.alternatives or field.children()
    return None


class _Weigher:
    def __init__(
        self, contract: Contract, known: Knowledge, cause: Cause, witness: Witness
    ) -> None:
        self._known, self._cause, self._witness = known, cause, witness
        self._reason, self._site = cause.reason, cause.key.site
        self._field = field_at(contract, self._site, cause.reason.branch)
        operation = contract.operations[self._site.operation]
        written = self._field and self._field.shape.get(self._reason.keyword)
        own = written if self._reason.keyword != "required" else None
        nearest = self._field.shape.clause if self._field else operation.node.clause
        self._clause: Clause = self._reason.clause or (own.clause if own else nearest)

    def unlisted_values(self) -> Iterator[Claim]:
        """Spec and server agree, so it takes the model to call the enum stale."""
        cause = self._cause
        if cause.verdict.ground == "model admits":
            detail = "the server is stale too: editing the spec alone may not stop this"
            claim = self._claim(
                Stance.ADMITS_VALUE, self._known.phrase(cause.values), cause.refused, detail
            )
            yield replace(claim, values=cause.values, confidence=cause.verdict.confidence)
        elif cause.key.blame == "undetermined" and self._reason.standing == "invalid":
            listed = self._reason.limit if type(self._reason.limit) is list else []
            by_value: dict[Kept, Refusals] = defaultdict(Refusals)
            for showing, refused in cause.showings.items():
                by_value[showing.kept].merge(refused)
            for value in cause.values:
                refused = by_value[value_key(value)]
                if len(refused.clients) >= MANY_CLIENTS and not slip_of(value, listed):
                    clients = counted(len(refused.clients), "client")
                    what = f"{self._known.phrase((value,))} from {clients}"
                    claim = self._claim(Stance.DOUBTS_VALUE, what, refused)
                    yield replace(claim, values=(value,), confidence="possible")

    def stricter_server(self) -> Iterator[Claim]:
        reason = self._reason
        if reason.kind == "value" and self._field and self._field.shape.listed_values:
            yield from self._listed_values()
        elif claim := None if reason.is_conditional else self._specific():
            yield claim
        else:
            yield self._valid_request(self._cause.refused)

    def _specific(self) -> Claim | None:
        reason, refused = self._reason, self._cause.refused
        if reason.kind == "absence" and not self._field:
            return self._claim(Stance.USES_UNLISTED_FIELD, "its absence", refused)
        if reason.kind == "absence" and self._is_never_accepted(ABSENT, refused):
            return self._claim(Stance.REFUSES_ABSENCE, "its absence", refused)
        if reason.kind == "null" and self._is_never_accepted("null", refused):
            return self._claim(Stance.REFUSES_NULL, "null", refused)
        if reason.kind == "type" and self._field and (sent := self._refused_types()):
            claim = self._claim(Stance.HAS_OTHER_TYPE, " and ".join(sent), refused)
            return replace(claim, limit=reason.limit if type(reason.limit) is str else UNSTATED)
        return self._limit() if self._field and reason.kind in ("bound", "other") else None

    def _listed_values(self) -> Iterator[Claim]:
        dead: dict[Kept, Refusals] = defaultdict(Refusals)
        others = []
        for showing, refused in self._cause.showings.items():
            if self._is_dead(showing, refused):
                dead[showing.kept].merge(refused)
            else:
                others.append(refused)
        if dead:
            # One request can hold several of them, and is counted once.
            refused = merged(dead.values(), Refusals()) if others else self._cause.refused
            claim = self._claim(Stance.REFUSES_VALUE, listed_values(values_of(dead)), refused)
            yield replace(claim, values=values_of(dead))
        if others:
            yield self._valid_request(merged(others, Refusals()) if dead else self._cause.refused)

    def _is_dead(self, showing: Showing, refused: Refusals) -> bool:
        assert self._field
        reason, kept = showing
        if reason.is_conditional or kept not in map(value_key, self._field.shape.listed_values):
            return False
        # An error that only names the field may be about one request's circumstances.
        is_plain = bool(reason.keyword) or refused.requests.count > 1
        # If the model has the value, it is the server's validator that is behind.
        is_declared = self._known.declaring(self._site, values_of([kept])[0])
        return is_plain and not is_declared and self._is_never_accepted(kept, refused, ())

    def _limit(self) -> Claim | None:
        """A limit stands only if no accepted request passed it."""
        reason, sizes = self._reason, self._cause.sizes
        keyword = reason.keyword or self._keyword_by_contrast()
        if keyword in BREAKS and sizes.measures:
            accepted = self._accepted(_MEASURED.get(keyword[-4:], "object"))
            is_upper = "ax" in keyword
            extreme = accepted.high if is_upper else accepted.low
            limit = reason.limit if is_number(reason.limit) else UNSTATED
            if limit is not UNSTATED:
                is_passed = math.isfinite(extreme) and BREAKS[keyword](extreme, limit)
            else:
                is_passed = (
                    extreme >= sizes.measures[0] if is_upper else extreme <= sizes.measures[-1]
                )
            if is_passed:
                return None
            names = f"the error names {quoted(limit)}" if limit is not UNSTATED else ""
            claim = self._claim(
                Stance.REFUSES_WITHIN,
                self._known.size_range(keyword, sizes),
                self._cause.refused,
                names,
            )
            confidence = claim.confidence if reason.keyword else "likely"
            return replace(claim, keyword=keyword, limit=limit, confidence=confidence)
        if keyword in ("multipleOf", "uniqueItems") or (keyword == "pattern" and reason.is_named):
            claim = self._claim(
                Stance.REFUSES_WITHIN, f"a value that breaks its `{keyword}`", self._cause.refused
            )
            return replace(claim, keyword=keyword, limit=reason.limit)
        return None

    def _keyword_by_contrast(self) -> str:
        """For an error that names a number and no limit: the side where all the refused lie."""
        assert self._field
        accepted, sizes = self._accepted("number"), self._cause.sizes.measures
        if not (accepted.count and sizes) or self._cause.refused.requests.count < 2:
            return ""
        return (
            "maximum" if sizes[0] > accepted.high else "minimum" if sizes[-1] < accepted.low else ""
        )

    def _refused_types(self) -> list[str]:
        """The refused JSON types, if the spec names each and no accepted request had it."""
        assert self._field
        types = values_of(showing.kept for showing in self._cause.showings)
        is_fraction = types == ("number",) and self._reason.limit == "integer"
        never = all(not self._accepted("number" if t == "integer" else t).count for t in types)
        return list(types) if self._field.shape.types and (never or is_fraction) else []

    def _valid_request(self, refused: Refusals) -> Claim:
        claim = self._claim(Stance.REFUSES_VALID, "a valid request", refused)
        # A spec whose list is only a suggestion cannot say which names exist today.
        is_lookup = not self._reason.keyword and self._is_open_list()
        is_explained = self._reason.is_conditional or is_lookup
        return replace(claim, confidence="possible") if is_explained else claim

    def _is_open_list(self) -> bool:
        union = self._field and self._field.parent
        if not (union and self._field and union.site == self._site):
            return False
        return bool(union.shape.listed_values) and not self._field.shape.enum

    def _accepted(self, trait: str, branch: tuple[int, ...] | None = None) -> Trait:
        within = self._reason.branch if branch is None else branch
        return self._known.tally.accepted.trait(self._site, within, trait)

    def _is_never_accepted(
        self, trait: str, refused: Refusals, branch: tuple[int, ...] | None = None
    ) -> bool:
        accepted = self._accepted(trait, branch)
        return not accepted.count or is_flip(accepted.count, accepted.last, refused.seen)

    def _claim(self, stance: Stance, what: str, refused: Refusals, remark: str = "") -> Claim:
        seen = refused.seen
        total = counted(self._known.tally.count(operation=self._site.operation), "request")
        detail = f"{what} refused in {seen.count:,} of {total}, first at {seen.at}"
        evidence = Evidence(self._witness, seen.at, f"{detail}; {remark}" if remark else detail)
        confidence: Confidence = "proven" if self._reason.is_named else "likely"
        return Claim(
            stance,
            self._site,
            self._clause,
            confidence,
            evidence,
            (),
            seen.count,
            self._reason.keyword or None,
        )
