"""Probes an enum with each listed value, a made-up one, and values that it may lack."""

import re
from itertools import islice

from driftlint.core.claim import Mismatch
from driftlint.core.places import Clause
from driftlint.core.privacy import may_keep
from driftlint.core.protobuf import ENUM_NUMBERS
from driftlint.core.values import Json, distinct, is_number, without
from driftlint.core.wording import quoted
from driftlint.error_parsers.prose.explanation import enumerated_with
from driftlint.evidence.conclude.spelling import misspelling_of
from driftlint.live.fuzz.discover.descriptions import description_of
from driftlint.live.fuzz.discover.error_fields import error_text, offered_values
from driftlint.live.fuzz.discover.reach import repairs
from driftlint.live.fuzz.discover.refusals import (
    check_error_message,
    claim_refuses_valid,
    is_sole_cause,
)
from driftlint.live.fuzz.discover.survey import is_in_tensor, with_required_fields
from driftlint.live.fuzz.generate.schemas import example_values
from driftlint.live.fuzz.generate.texts import MADE_UP
from driftlint.live.fuzz.probes.presence import report_unenforced
from driftlint.live.fuzz.session.attempt import Attempt
from driftlint.live.fuzz.session.crashes import INVALID, listed_trigger
from driftlint.live.fuzz.session.operation import FuzzTarget, OperationSession
from driftlint.live.names import mentions
from driftlint.live.request import get, put
from driftlint.live.rpc import is_rpc
from driftlint.spec.protobuf import proto_mark

_MAX_LISTED = 40
_MAX_UNLISTED = 8


def listed_values(session: OperationSession, target: FuzzTarget) -> None:
    """Send each value of an enum or boolean, and add a claim for those that are refused."""
    enum, value = target.field.schema.enum, get(target.base.request, target.steps)
    values = enum.value if enum else (True, False) if type(value) is bool else ()
    if len(values) > _MAX_LISTED:
        session.gaps[f"some values of `{target.site.field}`"] += 1
    for other in without(values[:_MAX_LISTED], (value, None)):
        listed_value(session, target, other)


def listed_value(session: OperationSession, target: FuzzTarget, other: Json) -> None:
    """Send one listed value in place of the accepted one, and add a claim if it is refused."""
    enum, base = target.field.schema.enum, target.base
    request = with_required_fields(session, put(base.request, target.steps, other), base)
    # A protocol lists every datatype, and each model takes one.
    is_datatype = is_in_tensor(target, base.request)
    trigger = INVALID if is_datatype else listed_trigger(other)
    attempt = request and session.send_change(target, request, quoted(other), base, trigger)
    if not attempt or is_datatype or not is_sole_cause(session, target, attempt):
        return
    value = get(base.request, target.steps)  # which may be a logged one
    taken = quoted(value) if not enum or value in enum.value else "another value"
    detail = f"refuses {quoted(other)} in a request that it takes with {taken}"
    if enum:
        session.add_claim(
            Mismatch.REFUSES_VALUE, target.site, enum.clause, attempt, detail, values=(other,)
        )
    else:
        claim_refuses_valid(session, target, attempt, detail)


def unlisted_values(session: OperationSession, target: FuzzTarget) -> None:
    """Look for values that the server accepts and the enum lacks.

    A made-up value goes first, to show whether the server enforces the enum at all.
    """
    if is_rpc(session.operation) and (numbers := proto_mark(target.field.schema, ENUM_NUMBERS)):
        _unlisted_numbers(session, target, max(numbers.values()))
        return
    value = get(target.base.request, target.steps)
    made_up = value + 7919 if is_number(value) else MADE_UP
    if type(value) not in (str, int, float) or not (
        enum := _enum_refusing(session, target, made_up)
    ):
        return
    clause, listed = enum
    if not (control := session.send_value(target, made_up, "a value that is not listed")):
        return
    if control.is_accepted:
        report_unenforced(
            session, target, clause, "enum", control, f"the made-up {quoted(made_up)}"
        )
    if not control.has_failed:
        return
    check_error_message(session, target, control)
    offered = offered_values(control, listed)
    known = session.run.hints.values_for(target.site, listed)
    others = without(
        distinct((*offered, *known[:_MAX_UNLISTED], *_values_in_spec(session, target))),
        (*listed, made_up),
    )
    alike = [other for other in others if is_number(other) == is_number(value) and _is_name(other)]
    for other in alike[: _MAX_UNLISTED + 4]:
        if misspelling_of(other, listed) or not _enum_refusing(session, target, other):
            continue
        attempt = session.send_value(target, other, quoted(other))
        if attempt and other in offered and attempt.result == "refused":
            attempt = _accepted_as_branch(session, target, attempt) or attempt
        if attempt and attempt.is_accepted:
            detail = f"accepts {quoted(other)}, and refuses a made-up value"
            session.add_claim(
                Mismatch.ADMITS_VALUE, target.site, clause, attempt, detail, values=(other,)
            )
        elif attempt and other in offered and _only_requires_other_fields(attempt, target):
            detail = f"lists {quoted(other)} in its error, and asks for other fields with it"
            session.add_claim(
                Mismatch.ADMITS_VALUE,
                target.site,
                clause,
                attempt,
                detail,
                "likely",
                values=(other,),
            )
        elif attempt and attempt.result == "refused":
            session.refused_unlisted.append((target.site, other, attempt))


def _unlisted_numbers(session: OperationSession, target: FuzzTarget, last: int) -> None:
    """Look for numbers after the last of a protobuf enum that the server knows.

    Such an enum is open, so to accept any number is no fault. To crash on one is.
    """
    control = session.send_value(target, last + 7919, "a number that is not listed")
    for number in range(last + 1, last + 1 + _MAX_UNLISTED) if control else ():
        enum = _enum_refusing(session, target, number)
        if not (enum and control and control.has_failed):
            return
        attempt = session.send_value(target, number, "a number that is not listed")
        if not (attempt and attempt.is_accepted):
            return
        detail = f"accepts the number {number}, and refuses a made-up one"
        session.add_claim(
            Mismatch.ADMITS_VALUE, target.site, enum[0], attempt, detail, values=(number,)
        )


def _only_requires_other_fields(attempt: Attempt, target: FuzzTarget) -> bool:
    keywords = {each.keyword for each in attempt.server_errors}
    return (
        "required" in keywords
        and "enum" not in keywords
        and not mentions(error_text(attempt), target.name)
    )


def _values_in_spec(session: OperationSession, target: FuzzTarget) -> list[Json]:
    """Return values from the field's examples and description, and from fields of the same name."""
    prose = description_of(session, target)
    operations = session.run.contract.operations.values()
    fields = (
        each for operation in operations for root in operation.roots() for each in root.walk()
    )
    same_named = [
        each.schema.listed_values for each in fields if each.site.path.name == target.name
    ]
    own = target.field.schema.listed_values
    related = [
        v for values in same_named if len(without(values, own)) < len(values) for v in values
    ]
    quotes = re.findall(r"[`'\"]([\w./-]+)[`'\"]", prose)
    return [*example_values(target.field), *quotes, *enumerated_with(prose, own), *related[:4]]


def _is_name(value: Json) -> bool:
    return is_number(value) or (type(value) is str and may_keep(value))


def _enum_refusing(
    session: OperationSession, target: FuzzTarget, value: Json
) -> tuple[Clause, tuple[Json, ...]] | None:
    """Return the clause and values of the enum or union that refuses the value, or None."""
    for violation in (
        session.new_violations(put(target.base.request, target.steps, value), target.base) or ()
    ):
        if violation.kind == "value" and violation.site == target.site:
            return violation.clause, tuple(violation.limit)
    return None


def _accepted_as_branch(
    session: OperationSession, target: FuzzTarget, attempt: Attempt
) -> Attempt | None:
    """Return an accepted attempt that keeps an unlisted tag and repairs the rest, or None.

    A tag that the spec lacks may come with fields that the spec lacks.
    """
    value = get(attempt.request, target.steps)
    kept = (request for request in repairs(session, attempt) if get(request, target.steps) == value)
    tried = filter(None, map(session.send, islice(kept, 6)))
    return next((each for each in tried if each.is_accepted), None)
