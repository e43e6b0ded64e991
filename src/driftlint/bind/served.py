"""Says how much of each served model was compared with the contract."""

from collections.abc import Iterator, Sequence

from driftlint.bind.outcome import Link
from driftlint.core.serving import Handling, ModelCall, Serving
from driftlint.core.wording import counted, listed


def checked_phrases(serving: Serving, links: Sequence[tuple[str, Link]]) -> Iterator[str]:
    """Yields a phrase for each file that was compared, such as "9 of 9 inputs of model.pkl"."""
    linked = {source for source, _ in links}
    for source in dict.fromkeys(
        [*(c.stage.model.source for c in serving.calls), *(s for s, _ in links)]
    ):
        calls = [call for call in serving.calls if call.stage.model.source == source]
        if best := _best_calls(calls):
            known, total = (
                sum(map(count, best)) for count in (_known_inputs, lambda call: len(call.inputs))
            )
            if source in linked:
                yield f"{known:,} of {counted(total, 'input')} of {source}"
        elif source in linked or calls:
            yield source


def unchecked_phrases(serving: Serving) -> Iterator[str]:
    """Yields what could not be compared, because the code was not followed that far."""
    changed: dict[str, None] = {}
    for source in dict.fromkeys(call.stage.model.source for call in serving.calls):
        for call in _best_calls(
            [each for each in serving.calls if each.stage.model.source == source]
        ):
            pairs = list(zip(call.stage.model.inputs, call.inputs, strict=True))
            lost = [f"`{each.name}`" for each, feed in pairs if feed is None and each.name]
            if not call.is_followed:
                yield f"how fields reach {source} in {call.operation}"
            elif lost and not call.vector and call.row is None:
                yield f"what feeds {listed(lost, 3)} of {source}"
            changed |= {
                f"`{each.name or feed.names[0]}`": None
                for each, feed in pairs
                if feed
                and each.categories
                and feed.names
                and feed.handling is not Handling.UNCHANGED
                and not feed.computed
            }
    if changed:
        yield f"the values of {listed(changed, 3)}, which code changes on their way to the model"


def _best_calls(calls: Sequence[ModelCall]) -> list[ModelCall]:
    """For each fitted object in a file, the call of which most is known."""
    best: dict[object, ModelCall] = {}
    for call in sorted(calls, key=lambda call: (call.is_followed, _known_inputs(call))):
        if call.inputs and not call.is_later_step:
            best[call.stage.model.inputs] = call
    return list(best.values())


def _known_inputs(call: ModelCall) -> int:
    return len(call.inputs) if call.vector else sum(feed is not None for feed in call.inputs)
