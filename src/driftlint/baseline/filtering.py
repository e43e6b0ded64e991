"""Splits a run's findings into the accepted and the new."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import msgspec
from msgspec import UNSET, structs

from driftlint.baseline.entry import Entry, Identity, entry_for
from driftlint.baseline.ignores import LocatedIgnore
from driftlint.baseline.run import RunScope
from driftlint.core.report import Finding, Key
from driftlint.core.values import UNSTATED, distinct


class Filtered(msgspec.Struct):
    """One run's findings after filtering: those left, and the ignores and entries that matched."""

    run: RunScope
    left: list[Finding] = []
    exempted: Counter[str] = msgspec.field(default_factory=Counter)
    used: set[LocatedIgnore] = msgspec.field(default_factory=set)
    # What a baseline would need to accept all that is not ignored, and which of that are notes.
    raised: dict[Identity, Entry] = {}
    notes: set[Identity] = msgspec.field(default_factory=set)
    # The entries that cover a raised fault.
    matched: set[Identity] = msgspec.field(default_factory=set)


def apply(
    findings: Sequence[Finding],
    run: RunScope,
    ignores_for: Callable[[Finding], Sequence[LocatedIgnore]],
    entries: Sequence[Entry],
    *,
    accepts_all: bool = False,
) -> Filtered:
    """Return the findings without their ignored and baselined parts.

    `accepts_all` is for a baseline that is being written. It leaves notes out: they fail nothing,
    and what is only possible today must still be reported when it is proven.
    """
    filtered = Filtered(run)
    unignored = list(_unignored(findings, ignores_for, filtered))
    for finding in unignored:
        _record_raised(finding, filtered)
    accepted = _accepted([entry for entry in entries if is_about(entry, run)], filtered)
    for finding in unignored:
        is_written = accepts_all and finding.severity != "note"
        new = [key for key in finding.keys if _entry(finding, key, run).identity not in accepted]
        if new and not is_written:
            filtered.left.append(_narrowed(finding, new))
        else:
            filtered.exempted["baselined"] += 1
    return filtered


def is_about(entry: Entry, run: RunScope) -> bool:
    """Whether an entry is for the spec that a run checked."""
    return None in (entry.spec, run.spec) or entry.spec == run.spec


def _unignored(
    findings: Sequence[Finding],
    ignores_for: Callable[[Finding], Sequence[LocatedIgnore]],
    filtered: Filtered,
) -> Iterator[Finding]:
    for finding in findings:
        ignores = ignores_for(finding)
        filtered.used.update(each for each in ignores if any(map(each.accepts, finding.keys)))
        if new := [key for key in finding.keys if not any(each.accepts(key) for each in ignores)]:
            yield _narrowed(finding, new)
        else:
            filtered.exempted["ignored"] += 1


def _narrowed(finding: Finding, keys: list[Key]) -> Finding:
    """Return what is left of a finding with only some of its keys."""
    if len(keys) == len(finding.keys):
        return finding
    if finding.reword is None:
        values = distinct(key.value for key in keys if key.value is not UNSTATED)
        return replace(finding, values=values, keys=tuple(keys))
    # The severity may be a configured one, and `fuzz` has added its command.
    return replace(finding.reword(keys), severity=finding.severity, reproduce=finding.reproduce)


def _record_raised(finding: Finding, filtered: Filtered) -> None:
    counted = set()
    for key in finding.keys:
        entry = _entry(finding, key, filtered.run)
        identity = entry.identity
        if earlier := filtered.raised.get(identity):
            entry = structs.replace(
                earlier if entry.value is UNSET else entry,  # prefer a value to its digest
                witnesses=tuple(sorted({*earlier.witnesses, *entry.witnesses})),
                places=earlier.places + (identity not in counted),
            )
        if finding.severity != "note":
            filtered.notes.discard(identity)
        elif not earlier:
            filtered.notes.add(identity)
        filtered.raised[identity] = entry
        counted.add(identity)


def _accepted(entries: Sequence[Entry], filtered: Filtered) -> set[Identity]:
    """Return the raised faults that the entries accept, and note the entries that match one."""
    by_address: dict[Identity, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_address[entry.address].append(entry)
    accepted = set()
    for identity, fault in filtered.raised.items():
        covering = [entry for entry in by_address[fault.address] if entry.covers(fault)]
        filtered.matched.update(entry.identity for entry in covering)
        if any(entry.places >= fault.places for entry in covering):
            accepted.add(identity)
    return accepted


def _entry(finding: Finding, key: Key, run: RunScope) -> Entry:
    return entry_for(finding, key, run.witness(key.witness, finding.rule), run.spec)
