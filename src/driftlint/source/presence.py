"""Finds which undeclared fields a handler requires, by following it without each of them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any

from driftlint.core.places import Site
from driftlint.source.libraries.responses import has_error_status
from driftlint.source.python.conditions import BranchTest
from driftlint.source.python.containers import DictValue, Seq
from driftlint.source.python.interpreter import MAX_STEPS, Interpreter
from driftlint.source.python.objects import ExternalObject, Instance
from driftlint.source.python.values import ABSENT, Template, options_of, sites_in
from driftlint.source.request import AnyKey, AnyValue, RequestValue
from driftlint.source.trace import RequestTrace, trace_of

# Follows the handler with a new trace, and returns whether some path gets to a response.
FollowHandler = Callable[[RequestTrace], bool]

_ERROR_KEY = re.compile(r"(?i)err(or)?s?(_?(message|msg|text))?")
_ERROR_TEXT = re.compile(r"(?i)\b(error|invalid|missing|required)\b")
_ERROR_STATES = ("error", "fail", "failed", "failure")


def required_fields(
    run: Interpreter, trace: RequestTrace, follow: FollowHandler
) -> dict[Site, bool | None]:
    """Return whether a request needs each field that the trace leaves open; None if unknown."""
    last_step = run.steps + MAX_STEPS

    def without(*sites: Site) -> RequestTrace | None:
        """Return the trace of a request that lacks fields, or None if it is always refused."""
        attempt = RequestTrace(trace.operation, trace.place, omitted=sites)
        return attempt if follow(attempt) else None

    def verdicts(sites: Sequence[Site]) -> list[bool | None]:
        if whole is None or run.steps > last_step:
            reads = (trace.fields[site] for site in sites)
            return [None if each.is_tested and each.default is ABSENT else False for each in reads]
        attempt = without(*sites)
        return [_is_required(site, trace, whole, attempt) for site in sites]

    def on_fault(node: object) -> None:
        # What goes wrong for a whole request too is no fault: a None may be a placeholder.
        if not trace_of(run).omitted:
            harmless.add(node)
        elif node not in harmless:
            trace_of(run).has_raised = True
            run.fail()

    def is_refusal(result: Any) -> bool:
        skips_model = trace.calls_model and not trace_of(run).calls_model
        return _is_refusal(run, result, skips_model=skips_model)

    harmless: set[object] = set()
    gaps, run.is_refusal, run.on_fault = dict(run.gaps), is_refusal, on_fault
    try:
        whole = without()
        found: dict[Site, bool | None] = {}
        for _, siblings in groupby(trace.open_fields, lambda site: trace.fields[site].owner):
            found |= _in_batches(list(siblings), verdicts)
        return found
    finally:
        run.gaps, run.is_refusal, run.on_fault = gaps, None, None


def _in_batches(
    sites: list[Site], verdicts: Callable[[Sequence[Site]], list[bool | None]]
) -> dict[Site, bool | None]:
    """Return each field's verdict. One request that is served shows several to be optional."""
    found: dict[Site, bool | None] = {}
    size = 1
    while batch := sites[len(found) : len(found) + size]:
        answers = verdicts(batch)
        are_optional = all(each is False for each in answers)
        if are_optional or len(batch) == 1:
            found.update(zip(batch, answers, strict=True))
        size = size * 4 if are_optional else 1
    return found


def _is_required(
    site: Site, trace: RequestTrace, whole: RequestTrace, attempt: RequestTrace | None
) -> bool | None:
    if attempt is None:
        return True
    if whole.calls_model and not attempt.calls_model:
        return attempt.has_raised or None  # or else a page that may be an error, or a fallback
    read = trace.fields[site]
    is_hidden = read.owner in trace.checked_unseen or _meets_unknown_test(site, whole, attempt)
    return None if is_hidden and read.default is ABSENT else False


def note_undecided(run: Interpreter, node: object, test: Any) -> None:
    """Record the fields behind each part of a refusing condition that could not be worked out."""
    trace_of(run).undecided.update((node, sites_in(part)) for part in _unknown_parts(test))


def _unknown_parts(test: Any) -> Iterator[Any]:
    if isinstance(test, BranchTest | Seq):
        for each in test.subjects if isinstance(test, BranchTest) else test.items.filters:
            yield from _unknown_parts(each)
    elif not isinstance(test, RequestValue | Site | DictValue | AnyKey | AnyValue):
        yield test


def _meets_unknown_test(site: Site, whole: RequestTrace, attempt: RequestTrace) -> bool:
    """Whether a refusing condition on a field or its object stays open when the field is absent."""
    owner = whole.fields[site].owner if site in whole.fields else None
    return any(owner in sites for _, sites in attempt.undecided) or any(
        site in sites and (node, sites.difference(attempt.omitted)) in attempt.undecided
        for node, sites in whole.undecided
    )


def _is_refusal(run: Interpreter, result: Any, *, skips_model: bool) -> bool:
    """Whether a handler's result is certain to be an error, by its status or else its content.

    If the handler answers before it gets to its model, any text in the answer may say so.
    """
    return all(
        has_error_status(each) or _says_error(run, each, skips_model=skips_model)
        for each in options_of(result)
    )


def _says_error(run: Interpreter, result: Any, *, skips_model: bool) -> bool:
    if isinstance(result, Seq) and result.kind == "tuple" and result.items.values:
        return _is_refusal(run, result.items.values[0], skips_model=skips_model)
    members: Any = {}
    if isinstance(result, DictValue):
        members = {
            k: v for k, v in result.entries.members.items() if k not in result.entries.optional
        }
    elif isinstance(result, ExternalObject | Instance):  # a template's context, a response model
        members = result.slots if isinstance(result, Instance) else result.arguments.named
    if members.get("success") is False or members.get("status") in _ERROR_STATES:
        return True
    if any(map(_is_error_text, (result, *(members.values() if skips_model else ())))):
        return True
    errors = (value for key, value in members.items() if _ERROR_KEY.fullmatch(str(key)))
    return any(all(run.truth(each) is not False for each in options_of(e)) for e in errors)


def _is_error_text(value: Any) -> bool:
    text = value.pattern if isinstance(value, Template) else value
    return isinstance(text, str) and bool(_ERROR_TEXT.search(text))
