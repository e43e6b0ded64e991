"""Rules for model files that disagree, and for served models that were not checked."""

from collections.abc import Iterator
from pathlib import Path

from driftlint.checks.inputs import RuleInputs, rule
from driftlint.core.claim import Evidence
from driftlint.core.decoding import decode
from driftlint.core.model import Conflict
from driftlint.core.places import Clause, Location
from driftlint.core.report import Finding, Key
from driftlint.core.source import in_file
from driftlint.core.values import without
from driftlint.core.wording import counted, listed_values
from driftlint.documents import read_bytes
from driftlint.documents.sources import is_in_registry
from driftlint.findings import new_finding, start_of

_SNAPSHOT = (
    "fetch it before the check, or commit a snapshot (`driftlint inspect MODEL --format json`) "
    "and list that under `models`"
)
# For each reason: what the message says after the file's name, and the advice.
_REASONS = {
    "unread": ("is served, but {problem}", _SNAPSHOT),
    "unnamed": (
        "is served, but the code does not say which file it is",
        "name the file with --model, or under `models`",
    ),
    "unlisted": (
        "is served, and is not among the configured models",
        "leave `models` out, so that each run finds what the app loads",
    ),
    "replaced": (
        "is what the app loads, and is not the model that was given",
        "leave --model out to check only what is served",
    ),
    "sibling": (
        "lies beside a configured model, and is not checked",
        "list its folder under `models`, or remove it",
    ),
}


@rule("model-conflict")
def model_conflict(inputs: RuleInputs) -> Iterator[Finding]:
    """Report each fact that two files of one model state differently."""
    distinct = {
        repr(conflict): (conflict, clause) for conflict, clause in reversed(inputs.conflicts)
    }
    for conflict, clause in distinct.values():
        message, advice = _conflict_wording(conflict)
        files, says = [conflict.one, conflict.other], [conflict.one_says, conflict.other_says]
        key = Key(
            "model", f"{conflict.about} {conflict.input}".strip(), list(map(_name, files)), says
        )
        at = _place(inputs, clause, conflict.other)
        if conflict.at and conflict.at.line and not clause:
            at = _line_in(conflict.at.file, conflict.at.line)
        yield new_finding("model-conflict", message, at, clause, advice=advice, keys=[key])


@rule("unguarded-model")
def unguarded_model(inputs: RuleInputs) -> Iterator[Finding]:
    """Report each served model that the run did not check."""
    for each in inputs.unguarded:
        says, advice = _REASONS[each.reason]
        if each.reason == "unread" and is_in_registry(each.path):
            advice = "give it with --model, or list it under `models`, to read it from the registry"
        subject = f"`{each.path}`" if each.path else "a model"
        message = f"{subject} {says.format(problem=each.problem)}"
        part = f"only what {each.stand_in} states of it" if each.stand_in else "nothing in it"
        checked = Evidence("model", in_file(each.path), f"{part} was checked")
        yield new_finding(
            "unguarded-model",
            message,
            _place(inputs, each.clause, each.path),
            each.clause,
            advice=advice,
            confidence="possible" if each.severity == "note" else "proven",
            severity=each.severity,
            evidence=[checked] if each.reason == "unread" else [],
            keys=[Key("spec", each.reason, _name(each.path))],
        )


def unread_app(file: str, cause: str) -> Finding:
    """Return the finding for a file that seems to serve a model, and that does not parse."""
    message = f"an app that loads a model cannot be read: {cause}"
    advice = "correct it, or run driftlint with the project's Python"
    return new_finding(
        "unguarded-model", message, start_of(file), advice=advice, confidence="likely"
    )


def _place(inputs: RuleInputs, clause: Clause | None, file: str) -> Location:
    return inputs.contract.locate(clause) if clause else start_of(file)


def _line_in(file: str, line: int) -> Location:
    text = "".join(decode(read_bytes(file), "replace").split("\n")[line - 1 : line]).rstrip()
    indent = len(text) - len(text.lstrip())
    return Location(file, line, indent + 1, "", max(len(text) - indent, 1), text)


def _name(path: str) -> str:
    """Return a file's name for a baseline, which must not depend on the working directory."""
    return Path(path).name


def _conflict_wording(conflict: Conflict) -> tuple[str, str]:
    one, other = f"`{conflict.one}`", f"`{conflict.other}`"
    mine, theirs = conflict.one_says, conflict.other_says
    advice = "save both from the same training run"
    if conflict.at:  # only a server's configuration has lines
        advice = "make the configuration agree with the file, or the server will not load it"
    if conflict.is_in_code:
        advice = "give each of the model's classes a name here, in the model's order"
    if conflict.about == "tensor":
        return f"`{conflict.input}` is {mine} in {one}, and {theirs} in {other}", advice
    if conflict.about == "width":
        return f"{one} gives {counted(mine, 'column')}, and {other} takes {theirs:,}", advice
    if conflict.about == "class count":
        return f"{one} has {counted(mine, 'class', 'classes')}, and {other} has {theirs:,}", advice
    if conflict.about == "order" or not (without(mine, theirs) or without(theirs, mine)):
        return (
            f"{one} has the order {listed_values(mine)}, and {other} has {listed_values(theirs)}",
            advice,
        )
    sides = ((one, without(mine, theirs)), (other, without(theirs, mine)))
    only = ", and ".join(
        f"only {file} has {listed_values(values)}" for file, values in sides if values
    )
    subject = f"the categories of `{conflict.input}`" if conflict.input else f"the {conflict.about}"
    return f"two files disagree on {subject}: {only}", advice
