"""The registry of rules, and the inputs that each rule is given."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from driftlint.core.claim import Claim, Evidence, Vocabulary
from driftlint.core.model import Conflict
from driftlint.core.places import Clause, Site
from driftlint.core.report import Finding
from driftlint.core.serving import UnguardedModel
from driftlint.findings import new_finding
from driftlint.spec import Contract, Field, MergedSchema
from driftlint.spec.graph import UsedSchemas

if TYPE_CHECKING:
    from driftlint.distribution.change import InputChange
    from driftlint.evidence.collect.tally import Tally
    from driftlint.evidence.conclude.causes import Cause

_Found = TypeVar("_Found")
RuleCheck = Callable[["RuleInputs"], Iterable[Finding]]
LogCheck = Callable[["RuleInputs", "Tally"], Iterable[Finding]]

RULES: dict[str, RuleCheck] = {}


def rule(name: str) -> Callable[[RuleCheck], RuleCheck]:
    """Return a decorator that registers a function as the rule of this name."""

    def register(check: RuleCheck) -> RuleCheck:
        RULES[name] = check
        return check

    return register


def log_rule(name: str) -> Callable[[LogCheck], RuleCheck]:
    """Return a decorator that registers a rule which is run only if there is a tally.

    Such a rule imports from `evidence` in its body, as a run without a log imports none of that.
    """
    return lambda check: rule(name)(lambda i: () if i.tally is None else check(i, i.tally))


class RuleInputs(msgspec.Struct, frozen=True, dict=True):
    """All that a rule may look at: the contract, and what models and traffic show of it."""

    contract: Contract
    claims: Sequence[Claim] = ()
    causes: Sequence["Cause"] = ()
    tally: "Tally | None" = None  # None: there is no log
    strict: bool = False
    conflicts: Sequence[tuple[Conflict, Clause | None]] = ()  # each with the call that it breaks
    unguarded: Sequence[UnguardedModel] = ()
    vocabularies: Sequence[Vocabulary] = ()
    input_changes: Sequence["InputChange"] = ()

    @cached_property
    def _graphs(self) -> tuple[UsedSchemas, ...]:
        roots = [root for each in self.contract.operations.values() for root in each.roots()]
        return tuple(
            UsedSchemas(root for root in roots if root.is_response == is_response)
            for is_response in (False, True)
        )

    @property
    def schemas(self) -> Iterable[MergedSchema]:
        """The merged schemas of every request and successful response, each once."""
        return dict.fromkeys(schema for graph in self._graphs for schema in graph.first_uses)

    def at_each_use(
        self, find: Callable[[Field], Iterable[_Found]], keyword: str | None = None
    ) -> Iterator[_Found]:
        """Yield what `find` gives for the fields of every request and successful response.

        It is tried on one use of each schema, and run on the others only if it found something.
        With a `keyword` of `spec.keywords`, only schemas that have it in some branch are tried.
        """

        def finds_any(use: Field) -> bool:
            return any(True for _ in find(use))

        for graph in self._graphs:
            for use in graph.fields_where(finds_any, keyword):
                yield from find(use)

    def found(
        self,
        name: str,
        clause: Clause,
        message: str,
        advice: str | None = None,
        *,
        at: Site | str | None = None,
        evidence: Evidence | None = None,
        **more: Any,
    ) -> Finding:
        """Return a finding that rests on no claim.

        `at` is a site, or only an operation.
        """
        return new_finding(
            name,
            message,
            self.contract.locate(clause),
            clause,
            at=at if isinstance(at, Site) else (at, None, None),
            advice=advice,
            evidence=(evidence,) if evidence else (),
            **more,
        )


def one_per_site(findings: Iterable[Finding]) -> Iterable[Finding]:
    """Return the first finding at each site, preferring one that is not a note.

    Union branches and media types share their sites, and would repeat a finding.
    """
    kept: dict[object, Finding] = {}
    for finding in findings:
        key = finding.operation, finding.part, finding.path
        if key not in kept or (kept[key].severity == "note" and finding.severity != "note"):
            kept[key] = finding
    return kept.values()
