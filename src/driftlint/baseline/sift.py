"""Parts a run's findings into the accepted and the new."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from driftlint.baseline.file import Entry, Key, entry_for
from driftlint.baseline.ignores import Waiver
from driftlint.baseline.items import Item, items_of, narrowed
from driftlint.baseline.run import Run
from driftlint.core.report import Finding


@dataclass
class Sifted:
    run: Run
    left: list[Finding] = field(default_factory=list)
    exempted: Counter[str] = field(default_factory=Counter)
    used: set[Waiver] = field(default_factory=set)
    # What a baseline would need to accept all that is not ignored, and which of that are notes.
    raised: dict[Key, Entry] = field(default_factory=dict)
    notes: set[Key] = field(default_factory=set)


def sift(
    findings: Sequence[Finding],
    run: Run,
    waivers_for: Callable[[Finding], Sequence[Waiver]],
    entries: Sequence[Entry],
    *,
    accepts_all: bool = False,
) -> Sifted:
    """`accepts_all` is for a baseline that is being written. It takes no notes: they fail nothing,
    and what is only possible today must still be told when it is proven.
    """
    sifted = Sifted(run)
    unignored = list(_unignored(findings, waivers_for, sifted))
    for finding in unignored:
        _note(finding, sifted)
    places = {entry.key: entry.places for entry in entries if is_about(entry, run)}

    def is_new(finding: Finding, item: Item) -> bool:
        key = entry_for(finding, item, run.spec).key
        is_written = accepts_all and finding.severity != "note"
        return not is_written and sifted.raised[key].places > places.get(key, 0)

    for finding in unignored:
        if rest := narrowed(finding, _items(finding, run), partial(is_new, finding)):
            sifted.left.append(rest)
        else:
            sifted.exempted["baselined"] += 1
    return sifted


def is_about(entry: Entry, run: Run) -> bool:
    return None in (entry.spec, run.spec) or entry.spec == run.spec


def _unignored(
    findings: Sequence[Finding], waivers_for: Callable[[Finding], Sequence[Waiver]], sifted: Sifted
) -> Iterator[Finding]:
    def is_new(waivers: Sequence[Waiver], item: Item) -> bool:
        accepting = [waiver for waiver in waivers if waiver.accepts(item)]
        sifted.used.update(accepting)
        return not accepting

    for finding in findings:
        items = _items(finding, sifted.run)
        if rest := narrowed(finding, items, partial(is_new, waivers_for(finding))):
            yield rest
        else:
            sifted.exempted["ignored"] += 1


def _note(finding: Finding, sifted: Sifted) -> None:
    run, counted = sifted.run, set()
    for item in _items(finding, run):
        entry = entry_for(
            finding, item._replace(witness=run.witness(item.witness, finding.rule)), run.spec
        )
        key = entry.key
        if earlier := sifted.raised.get(key):
            witnesses = tuple(sorted({*earlier.witnesses, *entry.witnesses}))
            entry = replace(
                earlier, witnesses=witnesses, places=earlier.places + (key not in counted)
            )
        if finding.severity != "note":
            sifted.notes.discard(key)
        elif not earlier:
            sifted.notes.add(key)
        sifted.raised[key] = entry
        counted.add(key)


def _items(finding: Finding, run: Run) -> list[Item]:
    return items_of(finding, run.contract, run.command)
