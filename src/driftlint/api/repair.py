"""`--fix` and `--diff`: makes the fixes in memory, and asks every witness again."""

import io
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from tempfile import TemporaryFile

from driftlint.api.contracts import open_contract
from driftlint.api.review import Review, Reviewer
from driftlint.checks import run_checks
from driftlint.config import Api
from driftlint.core.errors import UnusableInput
from driftlint.fix.change import ManualError
from driftlint.fix.describe import looks_generated
from driftlint.fix.effect import admitted_rejections
from driftlint.fix.files import Revision
from driftlint.fix.outcome import Repairs
from driftlint.fix.step import Step
from driftlint.fix.verify import DAMAGE, Reading, failures, patched_files, require_intended
from driftlint.spec import Contract
from driftlint.traffic.paths import STDIN, find_logs

# One fix can make way for another: a value is added, and only then can the last old one go.
MAX_ROUNDS = 6


def repair(reviewer: Reviewer, first: Review, *, unsafe: bool) -> tuple[Review, Repairs]:
    """The review of the spec with every fix that verifies. Nothing is written."""
    generated = reviewer.api.generated
    is_generated = looks_generated(first.contract) if generated is None else generated
    allowed = () if is_generated else ("safe", "unsafe") if unsafe else ("safe",)
    review, made = first, list[Step]()
    refused: dict[object, Step] = {}
    for _ in range(MAX_ROUNDS):
        planned = (step for finding in review.sifted.left for step in review.planner.steps(finding))
        steps = [s for s in planned if s.safety in allowed and s.purpose not in refused]
        while steps:
            trial, failed = _attempt(reviewer, review, steps)
            if not failed:
                review, made = trial, made + steps
                break
            refused |= {step.purpose: replace(step, obstacle=why) for step, why in failed.items()}
            # A change to a shared clause is made for all its uses, or for none.
            tainted = {change for step in failed for change in step.changes}
            refused |= {
                step.purpose: replace(step, obstacle="another use of the clause does not verify")
                for step in steps
                if step not in failed and tainted.intersection(step.changes)
            }
            steps = [step for step in steps if step.purpose not in refused]
        else:
            break
    before, after = first.heard.known.tally, review.heard.known.tally
    admitted = max(0, admitted_rejections(after) - admitted_rejections(before))
    return review, Repairs(made, tuple(refused.values()), admitted, after.count("rejected"))


def revisions(first: Review, last: Review) -> list[Revision]:
    old, new = first.contract.texts, last.contract.texts
    changed = (name for name in sorted(old) if name in new and old[name].text != new[name].text)
    return [Revision(old[name], new[name]) for name in changed]


@contextmanager
def readable_again(api: Api) -> Iterator[None]:
    """Holds standard input in a file that has no name, and that no other user can open."""
    for log in find_logs(api.traffic):
        if log.size is None and log.location != STDIN:
            raise UnusableInput(
                f"{log.name}: a pipe can be read only once, and a fix is verified by reading the "
                "log again. Give a file, or pipe it to `--traffic -`."
            )
    if not _reads_stdin(api):
        yield
        return
    with TemporaryFile() as copy:
        try:
            shutil.copyfileobj(sys.stdin.buffer, copy)
            copy.seek(0)
        except OSError as error:
            raise UnusableInput(f"<stdin>: {error.strerror}. Give it as a file.") from None
        original, sys.stdin = sys.stdin, io.TextIOWrapper(copy)
        try:
            yield
        finally:
            sys.stdin = original


def _reads_stdin(api: Api) -> bool:
    return STDIN in (*api.traffic, *api.models)


def _attempt(
    reviewer: Reviewer, review: Review, steps: Sequence[Step]
) -> tuple[Review, Mapping[Step, str]]:
    try:
        contract = _edited(reviewer, review, steps)
    except ManualError as error:
        return review, _unwritable(reviewer, review, steps) or dict.fromkeys(steps, str(error))

    if _reads_stdin(reviewer.api):
        sys.stdin.buffer.seek(0)
    trial = reviewer.review(contract)
    return trial, failures(steps, _reading(review), _reading(trial))


def _edited(reviewer: Reviewer, review: Review, steps: Sequence[Step]) -> Contract:
    """The contract that the edited files state. Raises ManualError if it is not as intended."""
    try:
        contract = open_contract(
            reviewer.api, reviewer.options, patched_files(review.contract, steps)
        )
        require_intended(review.contract, steps, contract)
    except UnusableInput:
        raise ManualError("the edited text would not parse") from None
    return contract


def _unwritable(reviewer: Reviewer, review: Review, steps: Sequence[Step]) -> dict[Step, str]:
    """Those that spoil the text, alone or beside the ones before them."""
    good: list[Step] = []
    failed = {}
    for step in steps:
        try:
            _edited(reviewer, review, [*good, step])
            good.append(step)
        except ManualError as error:
            failed[step] = str(error)
    return failed


def _reading(review: Review) -> Reading:
    """Whichever rules were selected, a fix is held against all the evidence."""
    damage = run_checks(review.inputs, lambda rule: rule in DAMAGE)
    claims = (*review.inputs.claims, *(c for finding in review.findings for c in finding.claims))
    return Reading(claims, damage, review.inputs.tally)
