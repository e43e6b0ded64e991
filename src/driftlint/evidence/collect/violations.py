"""Tallies the violations in accepted requests and in responses, once for all that are alike."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

from driftlint.core.exchange import Exchange
from driftlint.core.places import Site
from driftlint.core.values import Json
from driftlint.evidence.collect.counters import Occurrences, Stamp
from driftlint.evidence.collect.packing import packed
from driftlint.evidence.collect.redaction import Redaction, likeness, sizes
from driftlint.evidence.collect.samples import note_distinct
from driftlint.evidence.collect.tally import Violations
from driftlint.validate.violation import Fault, Violation, ViolationKind

_SHOWS_A_VALUE = ("value", "extra", "unlisted")
_MOST_HELD, _COST = 2**16, 256  # bytes of the values at fault, and of each group


@dataclass(slots=True)
class _Alike:
    faults: list[Fault]
    shows_a_value: bool
    stamps: list[Stamp] = field(default_factory=list)
    seen: Occurrences = field(default_factory=Occurrences)


class ViolationCounter:
    """Groups records by their faults, and tallies each group when it is flushed."""

    def __init__(self, into: Violations, redaction: Redaction) -> None:
        self._into, self._redaction = into, redaction
        self._groups: dict[Hashable, _Alike] = {}
        self._held = 0

    def add(self, exchange: Exchange, stamp: Stamp, faults: list[Fault]) -> None:
        """Count one record's faults."""
        if exchange.is_rebuilt:
            faults = [fault for fault in faults if not _is_absent_at_top(fault[0])]
        if not faults:
            return
        key = likeness(faults)
        if is_new := (group := self._groups.get(key)) is None:
            shows_a_value = any(violation.kind in _SHOWS_A_VALUE for violation, _ in faults)
            group = self._groups[key] = _Alike(faults, shows_a_value)
        assert group
        group.stamps.append(stamp)
        if group.shows_a_value:
            note_distinct(group.seen, (exchange,))
        if is_new:
            self._held += _COST + len(packed([value for _, value in faults]))
            if self._held > _MOST_HELD:
                self.flush()

    def flush(self) -> None:
        """Tally the records that are held."""
        for group in self._groups.values():
            group.seen.add(group.stamps)
            self._tally(group.faults, group.seen)
        self._groups, self._held = {}, 0

    def _tally(self, faults: list[Fault], records: Occurrences) -> None:
        groups: dict[tuple[Site, ViolationKind], dict[Violation, list[Json]]] = defaultdict(dict)
        for violation, value in faults:
            groups[violation.site, violation.kind].setdefault(violation, []).append(value)
        for (site, kind), group in groups.items():
            violations = sorted(group, key=repr) if len(group) > 1 else group
            shown = [
                (violation, kept)
                for violation in violations
                for kept in self._redaction.kept_values(kind, group[violation])
            ]
            # Each extra key is a field of its own, and is counted by itself.
            is_key = kind in ("extra", "unlisted")
            for variant in [(one,) for one in shown] if is_key else [tuple(shown)]:
                seen = self._into[site, kind][variant]
                seen.merge(records)
                for violation, values in group.items() if kind in ("bound", "shape") else ():
                    seen.measure(sizes(values, violation.limit))


def _is_absent_at_top(violation: Violation) -> bool:
    return violation.kind == "absence" and not violation.site.path.is_nested
