"""Findings that are accepted with a reason, in the configuration or in the spec."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

import msgspec

from driftlint import catalog
from driftlint.config import Ignore, IgnoreCondition
from driftlint.core.condition import Condition, When
from driftlint.core.decoding import decode
from driftlint.core.errors import UnusableInput
from driftlint.core.places import Clause, Location, operation_name
from driftlint.core.report import Finding, Key
from driftlint.core.values import UNSTATED, value_key
from driftlint.core.wording import suggestion
from driftlint.documents.document import read_bytes
from driftlint.documents.tree import MAX_DEPTH, is_too_deep
from driftlint.spec import Contract
from driftlint.spec.node import Node
from driftlint.spec.sites import fields_along

MARK = "x-driftlint-ignore"

_TABLE = re.compile(r"\s*\[\[\s*(tool\.driftlint\.)?ignore\s*\]\]")
_FORM = "Write it as `{rule: RULE, reason: WHY}`, or as a list of those."


class LocatedIgnore(msgspec.Struct, frozen=True, eq=False, dict=True):
    """An ignore, with the place in the configuration or the spec where it is written."""

    ignore: Ignore
    location: Location
    scope: Clause | None = None  # the mapping that holds it, if it is written in the spec

    def covers(self, finding: Finding, names: Collection[str]) -> bool:
        """Whether the ignore's operation and part match a finding.

        `names` are the name and the id of the finding's operation.
        """
        ignore = self.ignore
        is_own = ignore.operation is None or operation_name(ignore.operation) in names
        return is_own and ignore.part in (None, finding.part)

    def accepts(self, key: Key) -> bool:
        """Whether it accepts one part of a finding that it `covers`."""
        listed = self._listed
        is_listed = not listed or (key.value is not UNSTATED and value_key(key.value) in listed)
        return is_listed and holds_only_when(key.when, self.ignore.when)

    @cached_property
    def _listed(self) -> frozenset[str]:
        return frozenset(map(value_key, self.ignore.values))


class IgnoreIndex:
    """The ignores for one contract, by their rule, field and scope."""

    def __init__(self, ignores: Iterable[LocatedIgnore], contract: Contract | None) -> None:
        self._contract = contract
        self._ignores: dict[object, list[LocatedIgnore]] = defaultdict(list)
        self._marked_rules: set[str] = set()
        for each in ignores:
            self._ignores[each.ignore.rule, each.ignore.field, each.scope].append(each)
            self._marked_rules.update([each.ignore.rule] if each.scope else ())

    def covering(self, finding: Finding) -> list[LocatedIgnore]:
        """Return the ignores whose rule, site and scope match a finding."""
        contract, clauses, names = self._contract, {finding.clause}, {finding.operation or ""}
        if contract and (operation := contract.operations.get(finding.operation or "")):
            names.add(operation.node.text("operationId") or operation.name)
            if finding.rule in self._marked_rules:
                clauses |= {operation.node.clause, *_describing(contract, finding)}
        scopes = {Clause(file, steps[:n]) for file, steps in clauses for n in range(len(steps) + 1)}
        return [
            each
            for field in {None, finding.field}
            for scope in (None, *scopes)
            for each in self._ignores.get((finding.rule, field, scope), ())
            if each.covers(finding, names)
        ]


def configured_ignores(ignores: Sequence[Ignore], file: str) -> Iterator[LocatedIgnore]:
    """Yield the configuration's ignores, validated, each with its line in `file`."""
    lines = decode(read_bytes(file)).split("\n")
    starts = [number for number, line in enumerate(lines) if _TABLE.match(line)]
    for position, ignore in enumerate(ignores):
        inline = (number for number, line in enumerate(lines) if ignore.rule in line)
        number = starts[position] if len(starts) == len(ignores) else next(inline, 0)
        line = lines[number].rstrip()
        location = Location(file, number + 1, 1, f"/ignore/{position}", len(line), line)
        yield _validated(LocatedIgnore(ignore, location))


def marked_ignores(contract: Contract) -> Iterator[LocatedIgnore]:
    """Yield the `x-driftlint-ignore` marks in all of a contract's files, validated."""
    contract.bundle  # noqa: B018 (opens every file of the spec)
    for name, document in contract.files.documents.items():
        holders = Node(document.data, Clause(name)).descendants_with(MARK)
        for holder in holders if MARK in document.text else ():
            mark = holder.get(MARK)
            for node in mark.elements() if type(mark.value) is list else [mark]:
                location = contract.locate(node.clause)
                try:
                    ignore = msgspec.convert(node.value, Ignore)
                except msgspec.ValidationError as error:
                    problem = str(error).replace("$.", "")
                    raise UnusableInput(f"{location}: `{MARK}`: {problem}. {_FORM}") from None
                yield _validated(LocatedIgnore(ignore, location, holder.clause))


def holds_only_when(when: When, accepted: Sequence[IgnoreCondition]) -> bool:
    """Whether a fault's conditions keep it within those that were accepted."""
    return all(
        any(
            own.implies(Condition(each.part, own.path, each.values, each.presence))
            for own in when
            if str(own.path) == each.field
        )
        for each in accepted
    )


def _validated(candidate: LocatedIgnore) -> LocatedIgnore:
    rule, rules = candidate.ignore.rule, catalog.rule_ids()
    if rule not in rules:
        hint = suggestion(rule, rules)
        raise UnusableInput(f"{candidate.location}: there is no rule `{rule}`. {hint}")
    if not candidate.ignore.reason.strip():
        raise UnusableInput(f"{candidate.location}: the `reason` is empty. Say why it is ignored.")
    if is_too_deep(
        (*candidate.ignore.values, *(v for each in candidate.ignore.when for v in each.values))
    ):
        raise UnusableInput(
            f"{candidate.location}: its `values` nest deeper than {MAX_DEPTH} levels. Remove them."
        )
    return candidate


def _describing(contract: Contract, finding: Finding) -> set[Clause]:
    """Return the clauses of a field's own schema, and of the objects that it is in."""
    clauses: set[Clause] = set()
    for field in fields_along(contract, finding.site) if finding.site else ():
        # Unlike the merged schema's parts, these include a `$ref` that has only the mark beside it.
        name = "" if field.site.path.is_item else field.site.path.name
        holders = field.parent.schema.parts if field.parent else ()
        clauses |= {part.properties[name].clause for part in holders if name in part.properties}
        clauses |= {part.clause for leaf in field.schema.leaves for part in leaf.parts}
    return clauses
