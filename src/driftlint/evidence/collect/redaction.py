"""Filters logged values on their way into a tally, so that only harmless names are kept."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from driftlint.core.bounds import size_of_value
from driftlint.core.privacy import client_label, may_keep, may_keep_number, stand_in
from driftlint.core.values import MASKED, Json, is_number, json_type, value_key
from driftlint.validate.violation import Fault

MAX_VALUES_PER_RECORD = 64

# A value's JSON text, or HIDDEN for one that may be private.
KeptValue = str
HIDDEN: KeptValue = ""


class Redaction(NamedTuple):
    """What a tally may keep besides, or instead of, all text that passes the test of form."""

    known_values: frozenset[str] = frozenset()  # a model lists them, so they are not private
    hides_names: bool = False  # keep no key, path segment or client that only the log has

    def kept_values(self, kind: str, values: Iterable[Json]) -> tuple[KeptValue, ...]:
        """Return what may be kept of one record's values at one field: JSON text, or HIDDEN.

        Any beyond the first MAX_VALUES_PER_RECORD count as hidden.
        """
        found: set[KeptValue] = set()
        for value in values:
            if len(found) == MAX_VALUES_PER_RECORD:
                found.add(HIDDEN)
                break
            found.add(self.kept(kind, value))
        return tuple(sorted(found))

    def client(self, name: str | None) -> str:
        """Return a client's label, which is empty if the log names none."""
        return "" if not name else stand_in(name) if self.hides_names else client_label(name)

    def kept(self, kind: str, value: Json) -> KeptValue:
        """Return what may be kept of one value, which has a kind of violation."""
        if kind in ("type", "coercible"):
            return f'"{json_type(value)}"'
        if kind == "axes":
            is_short = type(value) is list and all(abs(size) < 10**6 for size in value)
            return value_key(value) if is_short else HIDDEN
        is_key = kind in ("extra", "unlisted")
        if type(value) in (dict, list) or not (kind == "value" or is_key):
            return HIDDEN
        if (is_key and self.hides_names) or (type(value) is str and MASKED in value):
            return HIDDEN
        key = value_key(value)
        is_harmless = may_keep(value) if type(value) is str else not _is_private_number(value)
        return key if is_harmless or key in self.known_values else HIDDEN


def sizes(values: Iterable[Json], limit: Json = None) -> Iterator[float]:
    """Yield each value's number or length, but no number that may be private past this limit."""
    for value in values:
        size = size_of_value(value)
        if size is not None and (not is_number(value) or may_keep_number(size, limit)):
            yield size


def likeness(faults: list[Fault]) -> tuple[object, ...]:
    """Return a key that is equal for records whose faults are tallied alike.

    The work is then done once for all of them.
    """
    return tuple(
        [
            (
                id(violation),
                type(value),
                len(value)
                if type(value) is dict or type(value) is list or violation.keyword == "maxLength"
                else value,
            )
            for violation, value in faults
        ]
    )


def _is_private_number(value: Json) -> bool:
    return is_number(value) and not may_keep_number(value)
