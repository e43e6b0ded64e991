"""Rules for fields that are required without need, or needed without being required."""

from collections.abc import Iterator

from driftlint.checks.claims import ClaimGroup, Wording, claim_findings
from driftlint.checks.inputs import RuleInputs, one_per_site, rule
from driftlint.core.claim import Claim, Evidence, Mismatch
from driftlint.core.places import Clause
from driftlint.core.report import Finding
from driftlint.core.wording import quoted
from driftlint.spec import Constraint, Field, MergedSchema
from driftlint.spec.sites import may_be_required
from driftlint.validate.branches import tag_tables


@rule("false-required")
def false_required(inputs: RuleInputs) -> Iterator[Finding]:
    """Report a required field that has a default, or that the model or the server does without."""
    claims = (*inputs.claims, *_spec_defaults(inputs))
    return claim_findings(
        "false-required", _false_required_wording, Mismatch.ADMITS_ABSENCE, claims, inputs.contract
    )


def _false_required_wording(group: ClaimGroup) -> Wording:
    if all(claim.evidence.witness == "spec" for claim in group.claims):
        message = f"{group.subject} is required, but it has a default"
        return Wording(message, "make it optional, or drop the default", "warning")
    why = group.by(
        model="the model can do without it",
        server="the server accepts requests without it",
        response="the server leaves it out",
    )
    return Wording(f"{group.subject} is required, but {why}", "make it optional")


@rule("missing-required")
def missing_required(inputs: RuleInputs) -> Iterator[Finding]:
    """Report an optional field that the model or the server needs."""
    contract, mismatch = inputs.contract, Mismatch.REFUSES_ABSENCE
    own = (claim for claim in inputs.claims if claim.mismatch is mismatch)
    claims = (claim for claim in own if not may_be_required(contract, claim.site))
    return claim_findings("missing-required", _missing_required_wording, mismatch, claims, contract)


def _missing_required_wording(group: ClaimGroup) -> Wording:
    who = group.by(model="model", server="server", response="server")
    message = f"{group.subject} is optional, but the {who} cannot do without it"
    advice = "require it, or give the server a default for it"
    return Wording(message, advice)


@rule("undefined-required")
def undefined_required(inputs: RuleInputs) -> Iterator[Finding]:
    """Report each name in `required` that no schema of that object defines."""
    yield from one_per_site(
        inputs.found(
            "undefined-required",
            clause,
            f"`{name}` is required, but no schema here defines it",
            "this is an array: move `required` under `items`"
            if leaf.is_only("array")
            else "define it under `properties`, correct its spelling, or take it out of `required`",
            at=field.site.child(name),
        )
        for field, leaf, name, clause in inputs.at_each_use(_undefined_names, "required")
    )


def _undefined_names(field: Field) -> Iterator[tuple[Field, MergedSchema, str, Clause]]:
    for leaf in field.schema.leaves:
        for name, clause in leaf.required.items():
            is_defined = name in leaf.properties or name in field.schema.names or leaf.member(name)
            if not (is_defined or leaf.is_unknown):
                yield field, leaf, name, clause


def _spec_defaults(inputs: RuleInputs) -> Iterator[Claim]:
    """Yield a claim for each required field of a request that has a default.

    A default on a tag, a constant or a response only documents the usual value.
    """
    enforced = {cause.key.site for cause in inputs.causes if cause.key.keyword == "required"}
    for field, clause in _required_of_requests(inputs):
        if (default := _usable_default(field.schema)) and field.site not in enforced:
            at = inputs.contract.locate(default.clause).source
            evidence = Evidence("spec", at, f"{at} gives the default {quoted(default.value)}")
            yield Claim(Mismatch.ADMITS_ABSENCE, field.site, clause, "likely", evidence)


def _required_of_requests(inputs: RuleInputs) -> Iterator[tuple[Field, Clause]]:
    for operation in inputs.contract.operations.values():
        for parameter in operation.parameters:
            if parameter.is_required and parameter.part != "path":
                yield parameter.field, parameter.node.clause.child("required")
    yield from inputs.at_each_use(_required_with_default, "required")


def _required_with_default(field: Field) -> Iterator[tuple[Field, Clause]]:
    for leaf in () if field.is_response else field.leaves:
        for name, clause in leaf.required.items():
            member = leaf.schema.properties.get(name)
            if member and _usable_default(member) and not _is_tag(field, leaf, name):
                yield leaf.properties[name], clause


def _usable_default(schema: MergedSchema) -> Constraint | None:
    default = schema.get("default")
    is_usable = default and default.value is not None and len(schema.listed_values) != 1
    return default if is_usable else None


def _is_tag(union: Field, leaf: Field, name: str) -> bool:
    if any(part.tag_name == name for part in leaf.schema.parts):
        return True
    return bool(union.alternatives) and any(table.name == name for table in tag_tables(union))
