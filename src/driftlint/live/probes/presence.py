"""A field left out, null, or of the wrong type."""

import re

from driftlint.core.claim import Confidence, Stance
from driftlint.core.places import Clause
from driftlint.core.values import Json, json_type
from driftlint.live.bench import Bench, Slot
from driftlint.live.facts import real_leaves, type_of
from driftlint.live.prose import is_tolerated
from driftlint.live.refusals import check_error, stands_alone
from driftlint.live.request import ABSENT, get, put
from driftlint.live.survey import is_declared, is_described, is_in_tensor
from driftlint.live.texts import MADE_UP
from driftlint.live.trial import Trial

# No framework converts any of these to what the field wants.
_WRONG: dict[str | None, tuple[Json, ...]] = {
    "string": ({MADE_UP: 1}, [[1]]),
    "array": (7, {MADE_UP: 1}),
}


def omit(bench: Bench, slot: Slot) -> None:
    if slot.steps == ("body",):
        bench.change(slot, ABSENT, "a request without a body")
    if not slot.can_be_absent or slot.was_added:
        return
    request = put(slot.base.request, slot.steps, ABSENT)
    breaches = bench.new_breaches(request, slot.base)
    if not (trial := bench.change(slot, ABSENT, "a missing value")):
        return
    absences = [b for b in breaches or () if b.kind == "absence" and b.site == slot.site]
    if absences and trial.is_accepted:
        detail = "accepts a request without it"
        bench.claim(Stance.ADMITS_ABSENCE, slot.site, absences[0].clause, trial, detail)
    elif breaches:
        check_error(bench, slot, trial)
    elif is_declared(slot) and (trial.result == "crashed" or stands_alone(bench, slot, trial)):
        detail = f"{trial.reaction} once it is left out of an accepted request"
        clause = slot.whole.shape.clause
        bench.claim(Stance.REFUSES_ABSENCE, slot.site, clause, trial, detail, keyword="required")


def null(bench: Bench, slot: Slot) -> None:
    shape = slot.whole.shape
    if (
        slot.site.part != "body"
        or len(slot.steps) < 2
        or slot.field is not real_leaves(slot.whole)[0]
    ):
        return
    breaches = bench.new_breaches(put(slot.base.request, slot.steps, None), slot.base)
    if not (trial := bench.change(slot, None, "null")) or not is_described(slot):
        return
    nulls = [broken for broken in breaches or () if broken.kind == "null"]
    if nulls and trial.is_accepted:
        confidence = _null_confidence(bench, slot)
        bench.claim(
            Stance.ADMITS_NULL, slot.site, nulls[0].clause, trial, "accepts null", confidence
        )
    elif nulls:
        bench.refused_nulls += slot.can_be_absent and not slot.requirement
    elif not breaches and _is_nullable(slot) and stands_alone(bench, slot, trial):
        bench.claim(Stance.REFUSES_NULL, slot.site, shape.clause, trial, "refuses null")


def wrong_type(bench: Bench, slot: Slot) -> None:
    if slot.field is not real_leaves(slot.whole)[0]:
        return
    value = get(slot.base.request, slot.steps)
    for wrong in _WRONG.get(type_of(slot.field) or json_type(value), (MADE_UP,)):
        breaches = bench.new_breaches(put(slot.base.request, slot.steps, wrong), slot.base)
        mistyped = [b for b in breaches or () if b.kind == "type" and b.site == slot.site]
        if mistyped or (not is_described(slot) and slot.site.part == "body"):
            what = f"a wrong type ({json_type(wrong)})"
            trial = bench.change(slot, wrong, what)
            if mistyped and trial and trial.is_accepted and not slot.field.shape.enum:
                unenforced(bench, slot, mistyped[0].clause, "type", trial, what)
            elif mistyped and trial:
                check_error(bench, slot, trial, is_strict=False)
            return


def fraction(bench: Bench, slot: Slot) -> None:
    """Where the spec says `number`, and the server may want an integer."""
    value = get(slot.base.request, slot.steps)
    if type_of(slot.field) != "number" or json_type(value) != "integer":
        return
    for other in (value + 0.5, value - 0.5):
        if bench.new_breaches(put(slot.base.request, slot.steps, other), slot.base) == frozenset():
            trial = bench.change(slot, other, "a fraction")
            is_tensor = is_in_tensor(slot, slot.base.request)
            if trial and not is_tensor and stands_alone(bench, slot, trial):
                whole = bench.change(slot, other * 2 - value, "a whole number")
                if (whole and whole.is_accepted) or re.search(r"\bint", repr(trial.complaints)):
                    clause, detail = (
                        slot.field.shape.keywords["type"][0].clause,
                        "refuses a fraction",
                    )
                    bench.claim(
                        Stance.HAS_OTHER_TYPE, slot.site, clause, trial, detail, limit="integer"
                    )
            return


def stray_key(bench: Bench, slot: Slot) -> None:
    value = get(slot.base.request, slot.steps)
    if type(value) is dict and (clause := slot.field.shape.forbidding(MADE_UP)):
        trial = bench.change(slot, {**value, MADE_UP: 1}, "an unknown key")
        if trial and trial.is_accepted and trial.breaches - slot.base.breaches:
            unenforced(bench, slot, clause, "additionalProperties", trial, "a made-up key")


def unenforced(
    bench: Bench, slot: Slot, clause: Clause, keyword: str, trial: Trial, what: str
) -> None:
    site = slot.site
    if ("accepts-invalid", site) not in bench.failures:
        subject = f"`{site.field}`" if site.field else "the request body"
        message = f"the server does not enforce the `{keyword}` of {subject}"
        detail, grade = f"accepts {what}", "possible" if is_tolerated(bench, slot) else "proven"
        bench.fail("accepts-invalid", site, clause, message, trial, detail, confidence=grade)


def _is_nullable(slot: Slot) -> bool:
    """Whether the author said so, and did not merely leave the type out."""
    shapes = (slot.whole.shape, *slot.whole.shape.alternatives)
    return any(
        "nullable" in shape.keywords or "null" in (shape.types or ()) or None in shape.listed_values
        for shape in shapes
    )


def _null_confidence(bench: Bench, slot: Slot) -> Confidence:
    """Many frameworks read null as absence, which is worth no alarm where absence is accepted."""
    if ("accepts-invalid", slot.site) in bench.failures:
        return "possible"
    absent = slot.can_be_absent and bench.send(put(slot.base.request, slot.steps, ABSENT))
    return "possible" if absent and absent.is_accepted else "proven"
