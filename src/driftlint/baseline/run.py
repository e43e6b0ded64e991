"""What a run has checked, which decides whether a finding that it lacks is really gone."""

from collections.abc import Callable, Collection, Mapping

import msgspec

from driftlint import catalog
from driftlint.spec import Contract


class RunScope(msgspec.Struct, frozen=True):
    """The rules and witnesses of one command on one spec.

    Every command but `check` counts as a witness under its own name.
    """

    command: str
    wants: Callable[[str], bool]
    contract: Contract | None = None
    # The operations that the models and the logs cover, by witness.
    covered_operations: Mapping[str, Collection[str]] = {}
    is_strict: bool = False
    spec: str | None = None  # its name in the baseline, where there may be several

    def witness(self, named: str, rule: str) -> str:
        """Return the name under which a baseline stores the witness of a finding of this run."""
        if self.command != "check":
            return self.command
        return "strict" if self.is_strict and rule == "invalid-spec" else named

    def has_checked(self, witness: str, rule: str, operation: str | None) -> bool:
        """Whether this run checked a rule on an operation against a witness."""
        if not self.wants(rule):
            return False
        if self.command != "check":
            return witness == self.command
        if witness in ("spec", "strict"):
            return witness == "spec" or self.is_strict
        is_known = self.contract is not None and operation in self.contract.operations
        page = catalog.rule(rule)
        needed = page.sources if page.needs_all else (witness,)
        covered = (self.covered_operations.get(each, ()) for each in needed)
        return all(operation in each if is_known else each for each in covered)

    def has_checked_all(self, rule: str, operation: str | None) -> bool:
        """Whether this run checked a rule on an operation against all its usual witnesses.

        This is for an ignore, which does not say which witness raised its finding.
        """
        sources = catalog.rule(rule).sources
        # Few teams run `fuzz` as well, so it is not needed for a rule that `check` can raise.
        needed = [each for each in sources if each in ("spec", "model", "traffic")] or sources
        return all(self.has_checked(each, rule, operation) for each in needed)
