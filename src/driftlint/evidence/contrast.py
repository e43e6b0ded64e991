"""A likely reason for refusals that name none: what they all hold and no accepted request does."""

from collections.abc import Iterator

from driftlint.core.values import JSON_TYPES
from driftlint.evidence.counters import Seen
from driftlint.evidence.knowledge import chance_of_parting
from driftlint.evidence.profile import ABSENT, Place, Trait
from driftlint.evidence.reason import Reason
from driftlint.evidence.tally import HIDDEN, Kept, Refusals, Tally

Inferred = tuple[Reason, Kept, Seen]

# Many fields are compared, so each must be unlikely to part the two sets by chance.
_MAX_CHANCE = 0.002
_BOUNDS = {
    "number": ("minimum", "maximum"),
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
}


def infer_reason(operation: str, refused: Refusals, tally: Tally) -> Inferred | None:
    """None unless exactly one trait tells the refused from the accepted."""
    found = [
        inferred
        for place, traits in tally.unexplained.traits.items()
        if place.site.operation == operation
        for name, trait in traits.items()
        if trait.count >= refused.seen.count
        for inferred in _differences(place, name, trait, refused, tally)
    ]
    # A new value is longer or shorter too, and the value is the better account.
    valued = {reason.site for reason, _, _ in found if reason.kind == "value"}
    found = [each for each in found if each[0].kind == "value" or each[0].site not in valued]
    return found[0] if len(found) == 1 else None


def _differences(
    place: Place, name: str, trait: Trait, refused: Refusals, tally: Tally
) -> Iterator[Inferred]:
    present = tally.accepted.presence(*place)
    # If nothing was accepted since the refusals began, any field that grows with time would do.
    is_outage = refused.seen.is_timed and present.last < refused.seen.first
    if is_outage or chance_of_parting(present.count, refused.requests.count) > _MAX_CHANCE:
        return
    accepted = tally.accepted.trait(*place, name)
    reason = Reason(place.site, "", "other", "valid", False, branch=place.branch)
    if name in _BOUNDS and accepted.count:
        sizes = Seen(extremes={trait.low, trait.high})
        if trait.low > accepted.high or trait.high < accepted.low:
            keyword = _BOUNDS[name][trait.low > accepted.high]
            yield reason._replace(keyword=keyword, kind="bound"), HIDDEN, sizes
    elif accepted.count:
        return
    elif name == ABSENT:
        yield reason._replace(keyword="required", kind="absence"), HIDDEN, Seen()
    elif name == "null":
        yield reason._replace(keyword="type", kind="null"), HIDDEN, Seen()
    elif name not in JSON_TYPES.values():
        yield reason._replace(keyword="enum", kind="value"), name, Seen()
