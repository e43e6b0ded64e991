"""For each field and union branch, an accepted request that has it."""

from collections import deque
from collections.abc import Iterator
from itertools import islice

from driftlint.core.claim import Stance
from driftlint.core.values import Json, json_type
from driftlint.core.wording import quoted
from driftlint.judge.branches import tag_tables
from driftlint.live.bench import Bench, Slot
from driftlint.live.explanations import error_text, finds_nothing, relates, states_a_relation
from driftlint.live.facts import bound, fits, real_leaves, type_of
from driftlint.live.names import is_address, is_prose, names_a_model
from driftlint.live.off_spec import retyped
from driftlint.live.prose import description, is_documented
from driftlint.live.reach import repairs
from driftlint.live.refusals import elsewhere, refuses_valid
from driftlint.live.request import ABSENT, Place, Request, branch_of, get, inside, places_in, put
from driftlint.live.samples import sample, samples
from driftlint.live.tensors import tensors_in
from driftlint.live.texts import MADE_UP, SENTENCES
from driftlint.live.trial import Trial
from driftlint.spec import Field

_MOST_SAMPLES = 4
_MOST_REPAIRS = 6


def survey(bench: Bench) -> Iterator[None]:
    """Fills `bench.slots`, nearest first, and pauses after each."""
    assert bench.base
    pending = deque((root, bench.base) for root in bench.roots)
    while pending:
        place, base = pending.popleft()
        for leaf in real_leaves(place.field):
            if _is_recurring(leaf) or not (trial := _accepted_with(bench, place, leaf, base)):
                continue
            value = get(trial.request, place.steps)
            slot = Slot(
                place.steps,
                leaf,
                place.requirement,
                base=trial,
                whole=place.field,
                was_added=get(base.request, place.steps) is ABSENT,
                is_free=type(value) is not str or _is_free(bench, place, leaf, trial),
            )
            bench.slots.append(slot)
            pending += ((child, trial) for child in inside(place.steps, leaf, value))
            yield


def is_in_tensor(place: Place, request: Request) -> bool:
    """Whether it is a tensor, a part of one, or a list of them. The model has rules for those."""
    return any(
        place.steps[: len(steps)] == steps or (place.steps == steps[:-1] and type(steps[-1]) is int)
        for steps, _ in tensors_in(request)
    )


def is_described(place: Place) -> bool:
    return any(type_of(leaf) or leaf.shape.enum for leaf in place.field.leaves)


def is_declared(place: Place) -> bool:
    """Unlike a member of a map, whose keys are the model's business."""
    return is_described(place) and place.name != "*"


def _is_recurring(leaf: Field) -> bool:
    above, turns = leaf.parent, 0
    while above:
        turns += above.shape is leaf.shape
        above = above.parent
    return turns > 1 and bool(leaf.properties)


def _accepted_with(bench: Bench, place: Place, leaf: Field, base: Trial) -> Trial | None:
    def has_it(request: Request) -> bool:
        value = get(request, place.steps)
        is_alone = len(real_leaves(place.field)) == 1
        return value not in (ABSENT, None) and (is_alone or branch_of(place.field, value) is leaf)

    if has_it(base.request):
        return base
    values = [*islice(samples(leaf), _MOST_SAMPLES)]
    if type(values[0]) is str and not leaf.shape.enum and not is_prose(place.name):
        values[1:1] = bench.lab.hints.values_for(place.site)[:2]
    failed = []
    for value in values:
        request = completed(bench, put(base.request, place.steps, value), base)
        if request and has_it(request):
            trial = bench.attempt(place, request, f"a plain {json_type(value)}", base)
            if trial and trial.is_accepted:
                return trial
            failed += [trial] if trial and trial.result == "refused" else []
    if not failed:
        return None
    for request in islice(repairs(bench, failed[0]), _MOST_REPAIRS):
        is_fair = has_it(request) and bench.new_breaches(request, base) == frozenset()
        if is_fair and (trial := bench.send(request)) and trial.is_accepted:
            return trial
    if found := elsewhere(bench, place, failed[0]):
        return found[1]
    _never_accepted(bench, place, leaf, failed)
    return None


def completed(bench: Bench, request: Request, base: Trial) -> Request | None:
    """With the fields that the spec requires along with the new one, if that makes it valid."""
    absent = {b.site for b in bench.new_breaches(request, base) or () if b.kind == "absence"}
    for place in list(places_in(request, bench.roots)) if absent else ():
        if place.site in absent and get(request, place.steps) is ABSENT:
            request = put(request, place.steps, sample(place.field))
    return request if bench.new_breaches(request, base) == frozenset() else None


def _never_accepted(bench: Bench, place: Place, leaf: Field, failed: list[Trial]) -> None:
    trial, value = failed[0], get(failed[0].request, place.steps)
    bench.gaps[f"`{place.site.field}`"] += 1
    if is_in_tensor(place, trial.request) or list(tensors_in(value)) or not is_described(place):
        return
    if states_a_relation(bench, trial, place) or is_documented(bench, trial.request, place):
        return
    members = [child.name for child in inside((), leaf, value)] if type(value) is dict else []
    if relates(error_text(trial), members) or finds_nothing(trial, place):
        return
    tables = tag_tables(place.field) if place.field.alternatives and type(value) is dict else ()
    is_made_up = _is_made_up(leaf, value)
    if tables and (tag := value.get(tables[0].name)) is not None:
        text = error_text(trial)
        if not is_made_up or tables[0].name in text or str(tag) in text:
            site, detail = place.site.child(tables[0].name), f"refuses the branch for {quoted(tag)}"
            bench.claim(Stance.REFUSES_VALUE, site, tables[0].clause, trial, detail, values=(tag,))
            return
    if leaf.shape.enum:
        values = tuple(get(each.request, place.steps) for each in failed)
        clause, detail = leaf.shape.enum.clause, "refuses each value that was tried"
        bench.claim(Stance.REFUSES_VALUE, place.site, clause, trial, detail, values=values)
    elif _wants_another_type(bench, place, trial):
        clause, detail = leaf.shape.clause, f"refuses any {type_of(leaf)}"
        bench.claim(Stance.HAS_OTHER_TYPE, place.site, clause, trial, detail, keyword="type")
    else:
        detail = f"refuses each valid {json_type(value)} that was tried"
        refuses_valid(bench, place, trial, detail, "possible" if is_made_up else "likely")


def _wants_another_type(bench: Bench, place: Place, trial: Trial) -> bool:
    if any(each.keyword == "type" for each in trial.complaints):
        return type(get(trial.request, place.steps)) is not dict
    others = filter(None, map(bench.send, retyped(place, trial.request)))
    return any(each.is_accepted and each.breaches - trial.breaches for each in others)


def _is_made_up(field: Field, value: Json) -> bool:
    """Whether it holds a name, an address or a file of our own, which a server may well refuse."""
    leaf = branch_of(field, value)
    if type(value) in (dict, list):
        parts = [(p.field, get(value, p.steps)) for p in inside((), leaf, value)]
        return not parts or any(item is not ABSENT and _is_made_up(f, item) for f, item in parts)
    return type(value) is str and not leaf.shape.enum and not is_prose(Place((), leaf).name)


def _is_free(bench: Bench, place: Place, leaf: Field, base: Trial) -> bool:
    """A control: whether the server takes other words here, or only a name that it knows."""
    value = get(base.request, place.steps)
    if leaf.shape.enum or bound(leaf, "format") or is_in_tensor(place, base.request):
        return False
    if is_address(place.name) or place.steps[0] == "path":
        return False
    if value in SENTENCES:
        return True
    words = SENTENCES[6] if " " in value else MADE_UP
    control = words[: int(bound(leaf, "maxLength", 64))].ljust(
        int(min(bound(leaf, "minLength", 0), 4096)), "q"
    )
    if not fits(leaf, control):
        return "pattern" in leaf.shape.keywords and not names_a_model(place.name)
    trial = bench.attempt(place, put(base.request, place.steps, control), "a made-up name", base)
    if trial and trial.result == "refused" and not finds_nothing(trial, place):
        is_closed = any(each.keyword in ("enum", "pattern") for each in trial.complaints)
        is_due = (
            is_closed
            and not names_a_model(place.name)
            and len(leaf.parent.leaves if leaf.parent else ()) <= 1
        )
        has_prose = description(bench, place)
        detail = "takes only certain values, and the spec lists none"
        refuses_valid(
            bench, place, trial, detail, "likely" if is_due and not has_prose else "possible"
        )
    return bool(trial and trial.is_accepted)
