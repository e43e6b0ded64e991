"""Finds which undeclared fields a handler requires, by following it without each of them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from driftlint.core.places import Site
from driftlint.source.libraries.responses import has_error_status
from driftlint.source.python.conditions import BranchTest
from driftlint.source.python.containers import DictValue, Seq
from driftlint.source.python.interpreter import MAX_STEPS, Interpreter
from driftlint.source.python.objects import ExternalObject, Instance
from driftlint.source.python.values import ABSENT, Template, options_of, sites_in
from driftlint.source.request import (
    AnyKey,
    AnyValue,
    InferredField,
    RequestTrace,
    RequestValue,
    trace_of,
)

# Follows the handler with a new trace, and returns whether some path gets to a response.
FollowHandler = Callable[[RequestTrace], bool]

_ERROR_KEY = re.compile(r"(?i)err(or)?s?(_?(message|msg|text))?")
_ERROR_TEXT = re.compile(r"(?i)\b(error|invalid|missing|required)\b")


def required_fields(
    run: Interpreter, trace: RequestTrace, follow: FollowHandler
) -> dict[Site, bool | None]:
    """Return whether a request needs each field that the trace leaves open; None if unknown."""
    last_step = run.steps + MAX_STEPS

    def without(site: Site | None) -> RequestTrace | None:
        """Return the trace of a request that lacks a field, or None if it is always refused."""
        attempt = RequestTrace(trace.operation, trace.place, omitted=site)
        return attempt if follow(attempt) else None

    def is_required(site: Site, read: InferredField) -> bool | None:
        if whole is None or run.steps > last_step:
            return None if read.is_tested and read.default is ABSENT else False
        if (attempt := without(site)) is None:
            return True
        if whole.calls_model and not attempt.calls_model:
            return None  # a page or a message that may be an error, or a fallback
        is_hidden = read.owner in trace.checked_unseen or _meets_unknown_test(site, whole, attempt)
        return None if is_hidden and read.default is ABSENT else False

    gaps, run.is_refusal = dict(run.gaps), lambda result: _is_refusal(run, result)
    try:
        whole = without(None)
        return {site: is_required(site, read) for site, read in trace.open_fields.items()}
    finally:
        run.gaps, run.is_refusal = gaps, None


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
        site in sites and (node, sites - {site}) in attempt.undecided
        for node, sites in whole.undecided
    )


def _is_refusal(run: Interpreter, result: Any) -> bool:
    """Whether a handler's result is certain to be an error, by its status or else its content."""
    return all(has_error_status(each) or _says_error(run, each) for each in options_of(result))


def _says_error(run: Interpreter, result: Any) -> bool:
    if isinstance(result, Seq) and result.kind == "tuple" and result.items.values:
        return _is_refusal(run, result.items.values[0])
    if isinstance(result, str | Template):
        return bool(_ERROR_TEXT.search(result if isinstance(result, str) else result.pattern))
    members: Any = {}
    if isinstance(result, DictValue):
        members = {
            k: v for k, v in result.entries.members.items() if k not in result.entries.optional
        }
    elif isinstance(result, ExternalObject | Instance):  # a template's context, a response model
        members = result.slots if isinstance(result, Instance) else result.arguments.named
    if members.get("success") is False or members.get("status") == "error":
        return True
    errors = (value for key, value in members.items() if _ERROR_KEY.fullmatch(str(key)))
    return any(all(run.truth(each) is not False for each in options_of(e)) for e in errors)
