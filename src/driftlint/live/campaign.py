"""The order of a run. The stages that find most come first, in case the budget ends early."""

from collections.abc import Callable, Iterator
from functools import partial

from driftlint.live.bench import Abandoned, Bench, Lab, Slot
from driftlint.live.client import Stopped, Unreachable
from driftlint.live.probes import batches, contents, enums, limits, payloads, presence, shapes
from driftlint.live.reach import reach
from driftlint.live.survey import survey

Stage = Callable[[Bench], Iterator[None]]
Probe = Callable[[Bench, Slot], None]

# A spec with thousands of fields must not spend everything on finding them.
_SURVEY_SHARE = 0.3
_MOST_REFUSED_CREDENTIALS = 8


def _at_each_slot(probes: tuple[Probe, ...], bench: Bench) -> Iterator[None]:
    return (probe(bench, slot) for slot in bench.slots for probe in probes)


_STAGES: tuple[Stage, ...] = (
    partial(_at_each_slot, (presence.omit, enums.listed_values, enums.unlisted_values)),
    partial(_at_each_slot, (shapes.tensor_shapes, batches.batches)),
    partial(_at_each_slot, (limits.limits, presence.fraction)),
    partial(_at_each_slot, (contents.hard_values, contents.forms)),
    partial(_at_each_slot, (presence.wrong_type, presence.null, presence.stray_key)),
    payloads.ordinary,
    payloads.generated,
)


def run_campaign(lab: Lab, benches: list[Bench]) -> str | None:
    """Gives the reason, if it had to stop early."""
    try:
        # Listings come first, as they name the models and values that the others need.
        ordered = sorted(
            benches, key=lambda each: (each.is_inference, each.operation.path.count("{"))
        )
        for bench in ordered:
            _take_turns(lab, [bench], lambda each: map(reach, [each]))
        reached = [bench for bench in benches if bench.base]
        budget = lab.server.budget
        _take_turns(lab, reached, survey, budget.spent + budget.most * _SURVEY_SHARE)
        for stage in _STAGES:
            _take_turns(lab, [bench for bench in reached if not bench.is_abandoned], stage)
    except Stopped as stop:
        if isinstance(stop, Unreachable):
            _blame_last_request(lab)
        return str(stop)
    return None


def _take_turns(lab: Lab, benches: list[Bench], stage: Stage, until: float | None = None) -> None:
    """The operation that has had the fewest requests goes next."""
    running = {bench: stage(bench) for bench in benches}
    while running:
        bench = min(running, key=lambda each: len(each.trials))
        if until is not None and lab.server.budget.spent > until:
            bench.gaps["its deeper fields"] += 1
            del running[bench]
            continue
        try:
            next(running[bench])
        except StopIteration:
            del running[bench]
        except Abandoned as reason:
            bench.gaps[f"all that followed, as {reason}"] += 1
            bench.is_abandoned = True
            del running[bench]
        latest = lab.trials[-_MOST_REFUSED_CREDENTIALS:]
        if (
            bench.base
            and len(lab.trials) > len(latest)
            and all(t.exchange.status == 401 for t in latest)
        ):
            raise Stopped("the server no longer takes our credentials")


def _blame_last_request(lab: Lab) -> None:
    if not lab.last_change:
        return
    bench, place, what, trial = lab.last_change
    site = place.site if place else bench.body_site
    clause = place.field.shape.clause if place else bench.operation.node.clause
    message = f"the server went down after {what}" + f" in `{site.field}`" * bool(site.field)
    detail = f"{trial.reaction}, and then answers nothing"
    confidence = "proven" if trial.result == "crashed" else "likely"
    bench.fail("server-error", site, clause, message, trial, detail, confidence=confidence)
