"""The changes that would bring a spec into line with one claim."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from driftlint.core.claim import Claim, Stance
from driftlint.core.complaint import UNSTATED
from driftlint.core.places import Clause
from driftlint.core.values import Json, is_number, value_key, without
from driftlint.core.wording import quoted
from driftlint.fix.change import Change, ManualError, change
from driftlint.fix.remedies.bounds import move_bound
from driftlint.fix.remedies.dissent import AMBIGUOUS, NULL_BRANCH, Dissent, is_ignored
from driftlint.fix.remedies.enums import add_value, drop_value
from driftlint.fix.remedies.nulls import allow_null, refuse_null
from driftlint.fix.remedies.presence import release, require
from driftlint.fix.sites import fields_along
from driftlint.judge.branches import tag_tables
from driftlint.judge.breach import violations
from driftlint.judge.explain import explain
from driftlint.judge.limits import BREAKS
from driftlint.spec import Contract, Field
from driftlint.spec.schema import Schema

REMEDIES: dict[Stance, Callable[[Dissent], Iterator[Change]]] = {
    Stance.ADMITS_VALUE: add_value,
    Stance.REFUSES_VALUE: drop_value,
    Stance.ADMITS_ABSENCE: release,
    Stance.REFUSES_ABSENCE: require,
    Stance.ADMITS_NULL: allow_null,
    Stance.USES_IDLE_NULLABLE: allow_null,
    Stance.REFUSES_NULL: refuse_null,
    Stance.ADMITS_BEYOND: move_bound,
    Stance.REFUSES_WITHIN: move_bound,
}
