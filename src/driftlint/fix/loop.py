"""`--fix` and `--diff`: applies the fixes in memory, and verifies them by checking again."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, TypeVar

from msgspec import structs

from driftlint.core.errors import UnusableInput
from driftlint.core.report import Finding
from driftlint.fix.change import ManualError
from driftlint.fix.describe import looks_generated
from driftlint.fix.edit.files import FileEdit
from driftlint.fix.effect import admitted_rejections
from driftlint.fix.plan import Planner
from driftlint.fix.step import FixStep, Repairs
from driftlint.fix.verify import FixEvidence, failures, patched_files, require_intended
from driftlint.spec import Contract

# One fix can make way for another: a value is added, and only then can the last old one go.
MAX_ROUNDS = 6


class Reviewed(Protocol):
    """The findings on one state of a contract."""

    @property
    def contract(self) -> Contract:
        """The contract in that state."""

    @property
    def left(self) -> Sequence[Finding]:
        """The findings to fix."""

    @property
    def planner(self) -> Planner:
        """The planner for the fixes of these findings."""

    @property
    def fix_evidence(self) -> FixEvidence:
        """The evidence that a fix is verified with."""


AnyReview = TypeVar("AnyReview", bound=Reviewed)
Reopen = Callable[[Mapping[str, bytes]], Contract]  # from the content of its files


def repair(
    first: AnyReview,
    reopen: Reopen,
    recheck: Callable[[Contract], AnyReview],
    *,
    is_generated: bool | None,
    unsafe: bool,
) -> tuple[AnyReview, Repairs]:
    """Apply every allowed fix that verifies, and return the last review and what was done.

    Nothing is written. `reopen` parses the edited files, and `recheck` reviews the result.
    """
    is_generated = looks_generated(first.contract) if is_generated is None else is_generated
    allowed = () if is_generated else ("safe", "unsafe") if unsafe else ("safe",)
    review, made = first, list[FixStep]()
    refused: dict[object, FixStep] = {}
    for _ in range(MAX_ROUNDS):
        planned = (step for finding in review.left for step in review.planner.steps(finding))
        steps = [s for s in planned if s.safety in allowed and s.purpose not in refused]
        while steps:
            candidate, failed = _attempt(reopen, recheck, review, steps)
            if not failed:
                review, made = candidate, made + steps
                break
            refused |= {
                step.purpose: structs.replace(step, obstacle=why) for step, why in failed.items()
            }
            # A change to a shared clause is made for all its uses, or for none.
            failed_changes = {change for step in failed for change in step.changes}
            refused |= {
                step.purpose: structs.replace(
                    step, obstacle="another use of the clause does not verify"
                )
                for step in steps
                if step not in failed and failed_changes.intersection(step.changes)
            }
            steps = [step for step in steps if step.purpose not in refused]
        else:
            break
    before, after = first.fix_evidence.tally, review.fix_evidence.tally
    admitted = max(0, admitted_rejections(after) - admitted_rejections(before))
    return review, Repairs(made, tuple(refused.values()), admitted, after.count("rejected"))


def revisions(first: Contract, last: Contract) -> list[FileEdit]:
    """Return the files whose text differs between two states of a contract."""
    old, new = first.texts, last.texts
    changed = (name for name in sorted(old) if name in new and old[name].text != new[name].text)
    return [FileEdit(old[name], new[name]) for name in changed]


def _attempt(
    reopen: Reopen,
    recheck: Callable[[Contract], AnyReview],
    review: AnyReview,
    steps: Sequence[FixStep],
) -> tuple[AnyReview, Mapping[FixStep, str]]:
    try:
        contract = _edited(reopen, review, steps)
    except ManualError as error:
        return review, _unwritable(reopen, review, steps) or dict.fromkeys(steps, str(error))

    candidate = recheck(contract)
    return candidate, failures(steps, review.fix_evidence, candidate.fix_evidence, contract)


def _edited(reopen: Reopen, review: Reviewed, steps: Sequence[FixStep]) -> Contract:
    """Return the contract that the edited files state, or raise ManualError if it is wrong."""
    try:
        contract = reopen(patched_files(review.contract, steps))
        require_intended(review.contract, steps, contract)
    except UnusableInput:
        raise ManualError("the edited text would not parse") from None
    return contract


def _unwritable(reopen: Reopen, review: Reviewed, steps: Sequence[FixStep]) -> dict[FixStep, str]:
    """Return the steps that corrupt the text, alone or with earlier ones, each with the reason."""
    good: list[FixStep] = []
    failed = {}
    pending = [list(steps)]
    while pending:
        batch = pending.pop()
        try:
            _edited(reopen, review, [*good, *batch])
            good += batch
        except ManualError as error:
            if half := len(batch) // 2:
                pending += (batch[half:], batch[:half])
            else:
                failed[batch[0]] = str(error)
    return failed
