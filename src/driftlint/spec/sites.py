"""Looks up the fields of a contract that lie at a site."""

from collections import Counter
from collections.abc import Iterator

from driftlint.core.field_path import Every, FieldPath
from driftlint.core.places import Site
from driftlint.spec.contract import Contract
from driftlint.spec.field import Branch, Field
from driftlint.spec.lowered import MAY_BE_REQUIRED
from driftlint.spec.merged import MergedSchema

# Unions inside unions multiply the fields at a site, which soon differ only in their `branch`.
_MOST_ALIKE = 16


def fields_along(contract: Contract, site: Site) -> list[Field]:
    """Return the fields at a site and on the way to it, in every branch and media type.

    Of many fields with one schema at one site, only the first few are followed further. So every
    schema is among the results, but for one exact branch use `field_in_branch`.
    """
    pending = _roots(contract, site)
    found: dict[Field, None] = {}
    followed: Counter[tuple[MergedSchema, int]] = Counter()
    while pending:
        field = pending.pop()
        if field.site.leads_to(site) and field not in found:
            found[field] = None
            followed[alike := (field.schema, len(field.site.path))] += 1
            if field.site.path != site.path and followed[alike] <= _MOST_ALIKE:
                pending += _children_toward(field, site)
                pending += _map_values(field)
    return list(reversed(found))


def may_be_required(contract: Contract, site: Site) -> bool:
    """Whether an app tests for the field at a site in a way that could not be followed."""
    fields = fields_along(contract, site) if contract.is_lowered else ()
    parts = (part for field in fields if field.site == site for part in field.schema.parts)
    return any(part.node.has(MAY_BE_REQUIRED) for part in parts)


def field_in_branch(contract: Contract, site: Site, branch: Branch) -> Field | None:
    """Return the field or the alternative at a site in one branch."""
    pending = _roots(contract, site)[::-1]
    while pending:
        field = pending.pop()
        if field.site.leads_to(site) and field.branch == branch[: len(field.branch)]:
            if (field.site, field.branch) == (site, branch):
                return field
            inner = field.alternatives or (*_children_toward(field, site), *_map_values(field))
            pending += (each for each in inner if each.parent is field)
    return None


def without_recursion(contract: Contract, site: Site) -> Site:
    """Return the shallowest equivalent of a site in a recursive schema.

    The steps that lead back to an enclosing schema are removed.
    """
    paths: dict[MergedSchema, FieldPath] = {}
    for field in sorted(fields_along(contract, site), key=lambda field: len(field.site.path)):
        path = field.site.path
        if (outer := paths.setdefault(field.schema, path)) != path:
            shorter = FieldPath((*outer, *site.path.after(path)))
            return without_recursion(contract, site._replace(path=shorter))
    return site


def _roots(contract: Contract, site: Site) -> list[Field]:
    operation = contract.operations.get(site.operation)
    return [root for root in operation.roots() if root.site.part == site.part] if operation else []


def _children_toward(field: Field, site: Site) -> Iterator[Field]:
    """Yield the children that may lead to a site, without looking at the other properties."""
    step = site.path[len(field.site.path) :][:1]
    for leaf in field.leaves:
        yield from (leaf.properties[name] for name in step if name in leaf.properties)
        yield from (*leaf.prefix, *filter(None, [leaf.items]))


def _map_values(field: Field) -> Iterator[Field]:
    for leaf in field.leaves:
        for values in leaf.schema.map_values:
            yield leaf.below(values, leaf.site.child(Every.KEY))
