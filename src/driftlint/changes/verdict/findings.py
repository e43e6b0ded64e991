"""Turns changes into findings: one for each rule and place, the most harmful first."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

from driftlint.changes.change import RULES, Change, ChangePlace, ChangeRule, Effect, Qualifier
from driftlint.changes.verdict.impact import Hits, Impact, clients_phrase
from driftlint.core.claim import Evidence, Witness
from driftlint.core.places import Clause, Location
from driftlint.core.report import Finding, Key
from driftlint.core.source import Source
from driftlint.core.values import UNSTATED, Json, distinct
from driftlint.core.wording import counted, listed_values, quoted
from driftlint.findings import new_finding, values_by_origin
from driftlint.spec import Contract
from driftlint.spec.lowered import INFERRED

_PART_SUBJECTS = {None: "the operation", "body": "the request body", "response": "the response"}
_MOST_PHRASES = 4


@dataclass(frozen=True)
class Locators:
    """The functions that locate a clause in the new and the old version, and their witness."""

    locate: Callable[[Clause], Location]
    locate_old: Callable[[Clause], Source]
    witness: Witness


def findings_of(
    changes: Iterable[Change],
    locators: Locators,
    impact: Impact | None = None,
) -> list[Finding]:
    """Return a finding for each rule and place, with evidence from the traffic if there is any.

    Those that refuse logged requests come first, then those that touch the most.
    """
    by_place: dict[tuple[ChangePlace, str | None], dict[ChangeRule, list[Change]]] = defaultdict(
        dict
    )
    for change in changes:
        by_place[change.place, change.subject].setdefault(change.rule, []).append(change)
    for place, change in impact.unexplained.items() if impact else ():
        by_place[place, None].setdefault(change.rule, []).append(change)
    ranked = []
    for (place, _), groups in by_place.items():
        for position, rule in enumerate(sorted(groups, key=RULES.index)):
            refused = impact.refused.get(place) if impact and position == 0 else None
            hits = refused or (impact.touched.get((place, rule)) if impact else None)
            traffic = _traffic(groups[rule], impact, hits, bool(refused))
            # A change that refuses a logged request is breaking, whatever its own rule.
            final_rule: ChangeRule = "breaking-change" if refused else rule
            finding = _finding(
                final_rule, groups[rule], locators, traffic, hits.count if hits else 0
            )
            at = finding.location
            ranked.append(((not refused, -finding.count, at.file, at.line, at.column), finding))
    return [finding for _, finding in sorted(ranked, key=lambda entry: entry[0])]


def unversioned_change(
    old: Contract, new: Contract, findings: Sequence[Finding]
) -> Iterator[Finding]:
    """Yield a finding if there are breaking changes and `info.version` has stayed the same."""
    before, after = (contract.root.get("info").get("version") for contract in (old, new))
    breaks = sum(finding.rule == "breaking-change" for finding in findings)
    is_stated = not any(each.root.get("info").has(INFERRED) for each in (old, new))
    if breaks and is_stated and after.value is not None and str(before.value) == str(after.value):
        despite = counted(breaks, "breaking change")
        yield new_finding(
            "unversioned-change",
            f"`info.version` is still {quoted(after.value)} after {despite}",
            new.locate(after.clause),
            after.clause,
            advice="raise the version, so that clients can tell the two contracts apart",
            values=(after.value,),
        )


def change_finding(
    rule: str,
    changes: Sequence[Change],
    location: Location,
    clause: Clause,
    opening: str = "",
    **more: Any,
) -> Finding:
    """Return the finding for the changes at one place.

    `opening` starts its message, and `more` is passed to `new_finding`.
    """

    def reword(keys: Sequence[Key]) -> Finding:
        parts = cast(list[tuple[Change, tuple[Json, ...]]], values_by_origin(keys))
        left = [
            each._replace(values=values) if each.about == "enum" else each for each, values in parts
        ]
        return change_finding(rule, left, location, clause, opening, **more)

    first = changes[0]
    return new_finding(
        rule,
        opening + message(changes),
        location,
        clause,
        at=(first.operation, first.part, first.field if first.part or first.path else None),
        values=distinct(value for change in changes for value in change.values),
        keys=(key for change in changes for key in _keys(change)),
        reword=reword,
        **more,
    )


def message(changes: Sequence[Change]) -> str:
    """Return one sentence for the changes at a place, cut short if there are many."""
    alike: dict[str, list[Change]] = defaultdict(list)
    for change in changes:
        alike[change.wording].append(change)
    by_case: dict[str, list[str]] = defaultdict(list)
    for text, same in list(alike.items())[:_MOST_PHRASES]:
        by_case[_cases(same)].append(text)
    phrases = [" and ".join(texts) + (case and f", {case}") for case, texts in by_case.items()]
    if (rest := len(alike) - _MOST_PHRASES) > 0:
        phrases.append(f"and has {counted(rest, 'more change')}")
    return f"{_subject(changes[0])} {'; '.join(phrases)}"


def _keys(change: Change) -> Iterator[Key]:
    is_error = change.status is not None and not change.status.startswith("2")
    status = change.status if is_error else UNSTATED
    for value in change.values or (UNSTATED,):
        yield Key("spec", change.about, value, change.now, status, change.when, origin=change)


def _finding(
    rule: ChangeRule,
    changes: list[Change],
    locators: Locators,
    traffic: Iterable[Evidence],
    count: int,
) -> Finding:
    clause = changes[0].clause
    earlier = [locators.locate_old(change.was) for change in changes if change.was]
    before = [Evidence(locators.witness, at, f"it was at {at}") for at in earlier[:1]]
    confidence = "likely" if rule == "risky-change" else "proven"
    evidence = (*traffic, *before)
    return change_finding(
        rule,
        changes,
        locators.locate(clause),
        clause,
        confidence=confidence,
        count=count,
        evidence=evidence,
        advice=next((change.advice for change in changes if change.advice), None),
    )


def _traffic(
    changes: list[Change],
    impact: Impact | None,
    hits: Hits | None,
    is_refusal: bool,
) -> Iterator[Evidence]:
    first = changes[0]
    if impact is None or (first.rule == "safe-change" and not hits):
        return
    worked = impact.worked[first.operation or ""]
    known = worked - (impact.unvalidated[first.operation or ""] if first.part == "body" else 0)
    if hits:
        verb = f"would {impact.verb}" if is_refusal else "touches"
        share = f"{hits.count:,} of {counted(worked, 'request')}{clients_phrase(hits)}"
        yield Evidence("traffic", hits.first, f"{verb} {share}, first at {hits.first}")
    elif known and not (first.status and not first.status.startswith("2")):
        is_validated = (
            first.effect & Effect.NARROWS
            and first.traffic_test == "validated"
            and not first.is_received
        )
        verb = f"would {impact.verb}" if is_validated else "touches"
        yield Evidence("traffic", None, f"{verb} none of {counted(known, 'request')}")


def _subject(change: Change) -> str:
    if change.subject or not str(change.field):
        return change.subject or _PART_SUBJECTS.get(change.part, "a parameter")
    return f"`{change.field}`" + (" in the response" if change.part == "response" else "")


def _cases(changes: list[Change]) -> str:
    """Return a phrase for when the changes apply, or "" if they always do."""
    tags: dict[tuple[str, str | None], list[Json]] = defaultdict(list)
    for change in changes:
        words = [f"at position {step}" for step in change.path if type(step) is int]
        words += (step.text for step in change.path if isinstance(step, Qualifier))
        # The innermost tag is enough to find the branch by.
        tagged = change.when[-1:]
        tags[" ".join(words), tagged[0].path.name if tagged else None] += (
            tagged[0].values if tagged else ()
        )
    cases = [
        f"{words} where `{tag}` is {listed_values(distinct(values))}".strip() if tag else words
        for (words, tag), values in tags.items()
    ]
    shown = [*cases[:3], "elsewhere"] if len(cases) > 3 else cases
    return "" if "" in cases else " or ".join(shown)
