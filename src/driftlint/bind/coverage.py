"""Describes what was compared, which facts have no field, and how to configure one."""

import json
from collections.abc import Iterator, Sequence

from driftlint.bind.facts import Fact, of_kind
from driftlint.bind.fields.choices import choices_of
from driftlint.bind.fields.slots import OperationSlots
from driftlint.bind.results import Link
from driftlint.core.model import Model, ValueSet, Variable
from driftlint.core.serving import Feed, Handling, ModelCall, Serving
from driftlint.core.wording import counted, listed

_MAX_EXPLAINED = 12


def unbound_phrases(model: Model, facts: list[Fact], links: Sequence[Link]) -> Iterator[str]:
    """Yield phrases for the report's last line about a model's facts that match no field."""
    if _has_only_guesses(links):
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
    """Yield a message for each unbound fact, with the `[[api.bind]]` table that would bind it."""
    if not facts:
        yield f"{model.source} declares no inputs, outputs, labels, version or limits."
    left = _unbound(facts, links)
    for fact in left[:_MAX_EXPLAINED]:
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
    if more := left[_MAX_EXPLAINED:]:
        names = listed(f"`{fact.name}`" for fact in more)
        yield f"{model.source}: likewise {counted(len(more), 'other')}: {names}."


def checked_phrases(
    serving: Serving, links: Sequence[tuple[str, Link]]
) -> Iterator[tuple[str, str]]:
    """Yield each file that was compared, with a phrase such as "9 of 9 inputs of model.pkl"."""
    linked = dict.fromkeys(source for source, _ in links)
    best = _best_calls(serving)
    for source in {**best, **linked}:
        calls = best.get(source, ())
        known, total = sum(map(_known_inputs, calls)), sum(len(call.inputs) for call in calls)
        is_followed = any(call.is_followed for call in calls)
        if calls and source in linked and is_followed:
            yield source, f"{known:,} of {counted(total, 'input')} of {source}"
        elif calls and source in linked:
            yield source, f"the names in {source}"
        elif is_followed or not calls:
            yield source, source


def unchecked_phrases(serving: Serving) -> Iterator[str]:
    """Yield phrases for what was not compared, because the code was not followed that far."""
    changed: dict[str, None] = {}
    for source, calls in _best_calls(serving).items():
        for call in calls:
            input_feeds = list(zip(call.stage.model.inputs, call.inputs, strict=True))
            unknown = [f"`{each.name}`" for each, feed in input_feeds if feed is None and each.name]
            if not call.is_followed:
                yield f"how fields reach {source} in {call.operation}"
            elif unknown and not call.vector and call.row is None:
                yield f"what feeds {listed(unknown, 3)} of {source}"
            if steps := listed((f"`{name}`" for name in call.stage.unread_steps), 3):
                yield f"the values that pass through {steps} in {source}"
            for each, feed in input_feeds:
                if feed and _has_unchecked_values(each, feed):
                    changed[f"`{each.name or feed.names[0]}`"] = None
    if changed:
        yield f"the values of {listed(changed, 3)}, which code changes on their way to the model"


def uncompared_enum_phrases(
    serving: Serving, operations: Sequence[OperationSlots], links: Sequence[Link]
) -> Iterator[str]:
    """Yield a phrase for each called classifier whose labels met none of the response's enums."""
    for operation in operations:
        calls = (c for c in serving.calls if c.operation == operation.name)
        models = [call.stage.model for call in calls if call.stage.role == "estimator"]
        classifiers = [m for m in models if any(_has_names(e.classes) for e in m.labels)]
        if not classifiers:
            continue
        enums = {s.site for s in operation.response.slots if len(choices_of(s).values) > 1}
        compared = [
            e for e in links if e.kind == "labels" and e.basis != "guess" and e.site in enums
        ]
        fields = sorted(site.field or "" for site in enums - {link.site for link in compared})
        left = listed((f"`{field}`" if field else "the body" for field in fields), 3)
        for model in classifiers if left else ():
            # Labels that come from an encoder or a list of names may be any model's.
            others = {each.name for each in models} - {model.name}
            if all(link.model in others for link in compared):
                yield f"{left} of the response against the labels of {model.source}"


def _has_names(classes: ValueSet) -> bool:
    """Whether classes have names that could drift, as numbered ones do not."""
    return any(isinstance(value, str) for value in classes.values)


def _has_only_guesses(links: Sequence[Link]) -> bool:
    return all(link.basis == "guess" for link in links)


def _links_of(fact: Fact, links: Sequence[Link]) -> list[Link]:
    return [link for link in links if (link.kind, link.name) == (fact.kind, fact.name)]


def _unbound(facts: list[Fact], links: Sequence[Link]) -> list[Fact]:
    """Return the unbound facts that are worth reporting.

    Most APIs leave some outputs and settings out on purpose.
    """
    bound = {(link.kind, link.name) for link in links if link.basis != "guess"}
    kinds = {kind for kind, _ in bound}

    def matters(fact: Fact) -> bool:
        variable, known = fact.variable, fact.variable.categories
        if fact.kind == "input":
            is_in_parts = "row" in kinds or (variable.columns and "column" in kinds)
            return bool(known) or not (is_in_parts or variable.is_required is False)
        if not bound:
            return fact.kind != "row" or fact.model.is_positional
        if fact.kind == "labels":
            return bool(known and _has_names(known))
        return fact.kind == "column" or (fact.kind == "batch size" and bool(_links_of(fact, links)))

    return [fact for fact in facts if (fact.kind, fact.name) not in bound and matters(fact)]


def _has_unchecked_values(variable: Variable, feed: Feed) -> bool:
    is_changed = feed.handling is not Handling.UNCHANGED and not feed.computed
    return is_changed and bool(variable.categories and feed.names)


def _best_calls(serving: Serving) -> dict[str, list[ModelCall]]:
    """Return, for each file and each fitted object in it, the call of which most is known."""
    best: dict[str, dict[object, ModelCall]] = {c.stage.model.source: {} for c in serving.calls}
    for call in sorted(serving.calls, key=lambda call: (call.is_followed, _known_inputs(call))):
        if call.inputs and not call.is_later_step:
            best[call.stage.model.source][call.stage.model.inputs] = call
    return {source: list(calls.values()) for source, calls in best.items()}


def _known_inputs(call: ModelCall) -> int:
    if call.vector:
        return len(call.inputs)
    return sum(feed is not None and not (feed.is_absent or feed.is_filler) for feed in call.inputs)
