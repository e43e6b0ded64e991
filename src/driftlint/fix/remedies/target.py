"""A claim, and the schemas that it is about."""

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

import msgspec

from driftlint.core.claim import Claim
from driftlint.core.condition import Condition
from driftlint.core.places import Clause, Site
from driftlint.core.values import Json, value_key, without
from driftlint.fix.change import ManualError
from driftlint.spec import Constraint, Contract, Field
from driftlint.spec.sites import fields_along

AMBIGUOUS = "it is not plain which branch of the union is meant"
NULL_BRANCH = {"type": "null"}


class FixTarget(msgspec.Struct, frozen=True, eq=False, dict=True):
    """A claim to fix in a contract, with what the fixes for all of its values have in common."""

    contract: Contract
    claim: Claim
    _listed: dict[Clause, frozenset[str]] = {}

    @cached_property
    def along(self) -> list[Field]:
        """The contract's fields at the claim's site, and on the way to it.

        Those in a union branch that the claim's conditions rule out are left out.
        """
        return list(filter(self._is_open, fields_along(self.contract, self.claim.site)))

    @cached_property
    def fields(self) -> list[Field]:
        """Those of them that are at the site, of which a union can have several."""
        return [each for each in self.along if each.site == self.claim.site]

    def _is_open(self, field: Field) -> bool:
        return not any(_excludes(field, condition) for condition in self.claim.when)

    @cached_property
    def is_conditional(self) -> bool:
        """Whether a change to the claim's clause would also apply where its conditions fail."""
        return not self.is_confined([self.claim.clause])

    def is_confined(self, clauses: Iterable[Clause]) -> bool:
        """Whether some clauses apply only in union branches that the claim's conditions select."""
        when = self.claim.when
        return not when or all(
            leaves and all(_implies(leaf, condition) for leaf in leaves for condition in when)
            for leaves in map(self.leaves_around, clauses)
        )

    def leaves_around(self, clause: Clause) -> list[Field]:
        """Return the branches, at the site or above, of the innermost schema around a clause."""
        while clause.steps and clause not in self._leaves_by_part:
            clause = clause.parent
        return self._leaves_by_part.get(clause, [])

    @property
    def _leaves_by_part(self) -> dict[Clause, list[Field]]:
        return _leaves_by_part(self.contract, self.claim.site)

    def listed(self, enum: Constraint) -> frozenset[str]:
        """Return the `value_key` of each value of an enum, as it is written."""
        if enum.clause not in self._listed:
            self._listed[enum.clause] = frozenset(map(value_key, enum.value))
        return self._listed[enum.clause]

    @cached_property
    def leaves(self) -> list[Field]:
        """The branches that the claim's clause is written in."""
        holders = (self.claim.clause, self.claim.clause.parent)
        leaves = (leaf for each in holders for leaf in self._leaves_by_part.get(each, ()))
        found = [e for e in dict.fromkeys(leaves) if e.site == self.claim.site and self._is_open(e)]
        if not found:
            raise ManualError("it is not plain which schema is meant")
        return found

    @property
    def keyword(self) -> str | int:
        """The last step of the claim's clause."""
        return self.claim.clause.steps[-1] if self.claim.clause.steps else ""


def ignores_keywords(contract: Contract, schema: Json) -> bool:
    """Whether a keyword that is added to a schema would have no effect, as beside a `$ref`."""
    return type(schema) is not dict or ("$ref" in schema and contract.version < (3, 1))


@lru_cache(maxsize=1)  # a union of constants has a claim for each, all at one site
def _leaves_by_part(contract: Contract, site: Site) -> dict[Clause, list[Field]]:
    found: dict[Clause, list[Field]] = {}
    for leaf in (leaf for each in fields_along(contract, site) for leaf in each.leaves):
        for part in leaf.schema.parts:
            found.setdefault(part.clause, []).append(leaf)
    return found


def _implies(leaf: Field, condition: Condition) -> bool:
    """Whether a condition holds in every request that reaches a field."""
    return any(not without(tags, condition.values) for tags in _tags(leaf, condition))


def _excludes(leaf: Field, condition: Condition) -> bool:
    """Whether a condition holds in no request that reaches a field."""
    return any(without(tags, condition.values) == tags for tags in _tags(leaf, condition))


def _tags(leaf: Field, condition: Condition) -> Iterator[tuple[Json, ...]]:
    """Yield the values to which each object around a field limits a condition's property."""
    outer = leaf if condition.values and condition.part == leaf.site.part else None
    while outer:
        if outer.site.path == condition.path[:-1] and not outer.alternatives:
            name, tag = condition.path.name, outer.schema.tag
            member = outer.schema.properties.get(name)
            if tag and tag.name == name:
                yield tag.values
            elif member and all(each.enum for each in member.non_null_leaves):
                yield tuple(value for value in member.listed_values if value is not None)
        outer = outer.parent
