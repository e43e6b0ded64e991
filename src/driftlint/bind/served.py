"""Says how much of each served model was compared with the contract."""

from collections.abc import Iterator, Sequence

from driftlint.bind.outcome import Link
from driftlint.core.declaration import Variable
from driftlint.core.serving import Feed, Handling, ModelCall, Serving
from driftlint.core.wording import counted, listed


def checked_phrases(
    serving: Serving, links: Sequence[tuple[str, Link]]
) -> Iterator[tuple[str, str]]:
    """Yields each file that was compared, with a phrase such as "9 of 9 inputs of model.pkl"."""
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
    """Yields what could not be compared, because the code was not followed that far."""
    changed: dict[str, None] = {}
    for source, calls in _best_calls(serving).items():
        for call in calls:
            pairs = list(zip(call.stage.model.inputs, call.inputs, strict=True))
            lost = [f"`{each.name}`" for each, feed in pairs if feed is None and each.name]
            if not call.is_followed:
                yield f"how fields reach {source} in {call.operation}"
            elif lost and not call.vector and call.row is None:
                yield f"what feeds {listed(lost, 3)} of {source}"
            if steps := listed((f"`{name}`" for name in call.stage.unread_steps), 3):
                yield f"the values that pass through {steps} in {source}"
            for each, feed in pairs:
                if feed and _has_unchecked_values(each, feed):
                    changed[f"`{each.name or feed.names[0]}`"] = None
    if changed:
        yield f"the values of {listed(changed, 3)}, which code changes on their way to the model"


def _has_unchecked_values(variable: Variable, feed: Feed) -> bool:
    is_changed = feed.handling is not Handling.UNCHANGED and not feed.computed
    return is_changed and bool(variable.categories and feed.names)


def _best_calls(serving: Serving) -> dict[str, list[ModelCall]]:
    """For each file, and each fitted object in it, the call of which most is known."""
    best: dict[str, dict[object, ModelCall]] = {c.stage.model.source: {} for c in serving.calls}
    for call in sorted(serving.calls, key=lambda call: (call.is_followed, _known_inputs(call))):
        if call.inputs and not call.is_later_step:
            best[call.stage.model.source][call.stage.model.inputs] = call
    return {source: list(calls.values()) for source, calls in best.items()}


def _known_inputs(call: ModelCall) -> int:
    if call.vector:
        return len(call.inputs)
    return sum(feed is not None and not (feed.is_absent or feed.is_filler) for feed in call.inputs)
