"""The changes that would bring a spec into line with one claim."""

from collections.abc import Callable, Iterator

from driftlint.core.claim import Stance
from driftlint.fix.change import Change
from driftlint.fix.remedies.bounds import move_bound
from driftlint.fix.remedies.dissent import Dissent
from driftlint.fix.remedies.enums import add_value, drop_value, set_enum
from driftlint.fix.remedies.nulls import allow_null, refuse_null
from driftlint.fix.remedies.presence import release, require

REMEDIES: dict[Stance, Callable[[Dissent], Iterator[Change]]] = {
    Stance.ADMITS_VALUE: add_value,
    Stance.REFUSES_VALUE: drop_value,
    Stance.LACKS_ENUM: set_enum,
    Stance.ADMITS_ABSENCE: release,
    Stance.REFUSES_ABSENCE: require,
    Stance.ADMITS_NULL: allow_null,
    Stance.USES_IDLE_NULLABLE: allow_null,
    Stance.REFUSES_NULL: refuse_null,
    Stance.ADMITS_BEYOND: move_bound,
    Stance.REFUSES_WITHIN: move_bound,
}
