"""Say which facts found no field, and which lines of configuration would give them one."""

import json
from collections.abc import Iterator, Sequence

from driftlint.bind.facts import Fact, of_kind
from driftlint.bind.outcome import Link
from driftlint.core.declaration import Model
from driftlint.core.wording import counted, listed

_MOST_EXPLAINED = 12


def unbound_phrases(model: Model, facts: list[Fact], links: Sequence[Link]) -> Iterator[str]:
    """For the report's last line."""
    if _is_lost(links):
        yield f"model {model.source} matches no field"
        return
    left = _unbound(facts, links)
    names = [f"`{fact.name}`" for fact in of_kind(left, "input", "column")]
    if len(names) == 1:
        yield f"model input {names[0]} matches no field"
    elif names:
        yield f"model inputs {listed(names, 3)} match no field"
    if of_kind(left, "labels"):
        yield f"the labels of {model.source} match no field"
    if of_kind(left, "batch size"):
        yield f"the batch limit of {model.source} matches no field"


def unbound_details(model: Model, facts: list[Fact], links: Sequence[Link]) -> Iterator[str]:
    if not facts:
        yield f"{model.source} declares no inputs, outputs, labels, version or limits."
    left = _unbound(facts, links)
    for fact in left[:_MOST_EXPLAINED]:
        guesses = list(dict.fromkeys(link.site for link in _links_of(fact, links)))
        places = listed((f"`{site.field}` in {site.operation}" for site in guesses), 3)
        settings = {"model": model.name, "name": fact.name, "field": "FIELD"}
        if guesses:
            settings |= {"field": guesses[0].field, "operation": guesses[0].operation}
        lines = (f"  {key} = {json.dumps(v, ensure_ascii=False)}" for key, v in settings.items())
        kind = f"{fact.kind} " if fact.kind in ("input", "column", "param", "output") else ""
        cause = f"may be {places}" if guesses else "matches no field"
        heading = f"{model.source}: {kind}`{fact.name}` {cause}. To bind it, add:"
        yield "\n".join((heading, "  [[api.bind]]", *lines))
    if more := left[_MOST_EXPLAINED:]:
        names = listed(f"`{fact.name}`" for fact in more)
        yield f"{model.source}: likewise {counted(len(more), 'other')}: {names}."


def _is_lost(links: Sequence[Link]) -> bool:
    return all(link.basis == "guess" for link in links)


def _links_of(fact: Fact, links: Sequence[Link]) -> list[Link]:
    return [link for link in links if (link.kind, link.name) == (fact.kind, fact.name)]


def _unbound(facts: list[Fact], links: Sequence[Link]) -> list[Fact]:
    """Those worth a word. Most APIs leave some outputs and settings out on purpose."""
    bound = {(link.kind, link.name) for link in links if link.basis != "guess"}
    kinds = {kind for kind, _ in bound}

    def matters(fact: Fact) -> bool:
        variable, known = fact.variable, fact.variable.categories
        if fact.kind == "input":
            is_in_parts = "row" in kinds or (variable.columns and "column" in kinds)
            return bool(known) or not (is_in_parts or variable.is_required is False)
        if not bound:
            return fact.kind != "row" or fact.model.is_positional
        if fact.kind == "labels":  # numbered classes have no names that could drift
            return bool(known and any(type(value) is str for value in known.values))
        return fact.kind == "column" or (fact.kind == "batch size" and bool(_links_of(fact, links)))

    return [fact for fact in facts if (fact.kind, fact.name) not in bound and matters(fact)]
