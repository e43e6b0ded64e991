"""What a run asked, and so what its silence means."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from driftlint.spec import Contract

# Who can raise a rule. Of one that is not listed: a model, or traffic.
_RAISED_BY = {
    "spec": "invalid-spec invalid-default invalid-example impossible-schema undefined-required "
    "ineffective-nullable stale-spec",
    "model": "label-order feature-order unbounded-input missing-enum model-conflict "
    "unguarded-model",
    "traffic": "suspect-enum undocumented-operation undocumented-status rejects-valid "
    "misleading-error opaque-error retry-storm slow-validation",
    "fuzz": "server-error batch-mismatch accepts-invalid",
    "replay": "prediction-changed",
    "diff": "breaking-change risky-change safe-change unversioned-change",
}
# These take a model and traffic together.
_RAISED_BY_BOTH = ("unknown-category",)


@dataclass(frozen=True)
class Run:
    """One command on one spec. Every command but `check` is a witness by its own name."""

    command: str
    wants: Callable[[str], bool]
    contract: Contract | None = None
    # The operations that a model or a log spoke of.
    heard: Mapping[str, Collection[str]] = field(default_factory=dict)
    is_strict: bool = False
    spec: str | None = None  # its name in the baseline, where there may be several

    def witness(self, named: str, rule: str) -> str:
        if self.command != "check":
            return self.command
        return "strict" if self.is_strict and rule == "invalid-spec" else named

    def asked(self, witness: str, rule: str, operation: str | None) -> bool:
        if not self.wants(rule):
            return False
        if self.command != "check":
            return witness == self.command
        if witness in ("spec", "strict"):
            return witness == "spec" or self.is_strict
        is_known = self.contract is not None and operation in self.contract.operations
        needed = ("model", "traffic") if rule in _RAISED_BY_BOTH else (witness,)
        spoken_of = (self.heard.get(each, ()) for each in needed)
        return all(operation in each if is_known else each for each in spoken_of)

    def asked_all(self, rule: str, operation: str | None) -> bool:
        """For an ignore, which does not say who raised its finding."""
        witnesses = [witness for witness, rules in _RAISED_BY.items() if rule in rules.split()]
        return all(self.asked(each, rule, operation) for each in witnesses or ("model", "traffic"))
