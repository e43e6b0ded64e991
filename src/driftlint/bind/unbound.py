"""Say which facts found no field, and which lines of configuration would give them one."""

import json
from collections.abc import Iterator, Sequence

from driftlint.bind.facts import Fact
from driftlint.bind.outcome import Link
from driftlint.core.declaration import Model
from driftlint.core.wording import listed

_MOST_EXPLAINED = 20


def unbound_phrases(model: Model, facts: list[Fact], links: Sequence[Link]) -> Iterator[str]:
    """For the report's last line. Most APIs leave some outputs and settings out on purpose."""
    if not any(link.basis != "guess" for link in links):
        yield f"model {model.source} matches no field"
        return
    left = _unbound(facts, links)
    if names := [f"`{fact.name}`" for fact in left if fact.kind in ("input", "column")]:
        subject = (
            f"input {names[0]} matches" if len(names) == 1 else f"inputs {listed(names, 3)} match"
        )
        yield f"model {subject} no field"
    if any(fact.kind == "labels" for fact in left):
        yield f"the labels of {model.source} match no field"
    if any(fact.kind == "batch size" for fact in left) and any(
        x.kind == "batch size" for x in links
    ):
        yield f"the batch limit of {model.source} matches no field"


def unbound_details(model: Model, facts: list[Fact], links: Sequence[Link]) -> Iterator[str]:
    if not facts:
        yield f"{model.source} declares no inputs, outputs, labels, version or limits."
    is_lost = all(link.basis == "guess" for link in links)
    left = _unbound(facts, links)
    left = [
        fact for fact in left if is_lost or fact.kind in ("input", "column", "labels", "batch size")
    ]
    for fact in left[:_MOST_EXPLAINED]:
        guesses = list(
            dict.fromkeys(x.site for x in links if (x.kind, x.name) == (fact.kind, fact.name))
        )
        places = listed((f"`{site.field}` in {site.operation}" for site in guesses), 3)
        cause = f"may be {places}" if guesses else "matches no field"
        settings = {"model": model.name, "name": fact.name}
        settings |= (
            {"field": guesses[0].field, "operation": guesses[0].operation}
            if guesses
            else {"field": "FIELD"}
        )
        lines = "".join(
            f"\n  {key} = {json.dumps(text, ensure_ascii=False)}" for key, text in settings.items()
        )
        subject = (
            f"{fact.kind} `{fact.name}`"
            if fact.kind in ("input", "column", "output", "param")
            else f"`{fact.name}`"
        )
        yield f"{model.source}: {subject} {cause}. To bind it, add:\n  [[api.bind]]{lines}"


def _unbound(facts: list[Fact], links: Sequence[Link]) -> list[Fact]:
    bound = {(link.kind, link.name) for link in links if link.basis != "guess"}
    kinds = {kind for kind, _ in bound}

    def is_covered(fact: Fact) -> bool:
        variable = fact.variable
        if fact.kind == "input":
            in_parts = "row" in kinds or (bool(variable.columns) and "column" in kinds)
            return not variable.categories and (in_parts or variable.is_required is False)
        if fact.kind == "labels":  # numbered classes have no names that could drift
            return (
                bool(kinds) and not any(type(v) is str for v in variable.categories.values)
                if variable.categories
                else True
            )
        return fact.kind == "row" and not fact.model.is_positional

    return [fact for fact in facts if (fact.kind, fact.name) not in bound and not is_covered(fact)]
