"""Values that are valid and that trip a model, and the constraints on a value's form."""

from driftlint.core.claim import Confidence, Stance
from driftlint.core.values import Json, is_number
from driftlint.live.bench import Bench, Slot
from driftlint.live.facts import bound, type_of
from driftlint.live.names import is_prose, stems
from driftlint.live.probes.presence import unenforced
from driftlint.live.prose import limits_alphabet
from driftlint.live.refusals import check_error, refuses_valid, stands_alone
from driftlint.live.request import get, put
from driftlint.live.survey import is_described
from driftlint.live.texts import AWKWARD, NON_ASCII, PUNCTUATED

_OVER_FLOAT32 = 1e39
_JUNK = "?! ~"


def hard_values(bench: Bench, slot: Slot) -> None:
    value = get(slot.base.request, slot.steps)
    if slot.field.shape.enum or "shape" in slot.steps:
        return
    if type(value) is str and slot.is_free and slot.site.part != "header":
        _hard_texts(bench, slot)
    elif type(value) is str and not slot.is_free and slot.site.part != "path":
        # No date, file or name is like these. The last is good base64.
        for junk in (_JUNK, "", "AAAA"):
            _try(bench, slot, junk, "malformed text" if junk else "empty text", None)
    elif is_number(value) and type_of(slot.field) != "integer":
        for huge in (_OVER_FLOAT32, -_OVER_FLOAT32):
            _try(bench, slot, huge, "a number too large for float32", None)
    elif is_number(value) and ("seed" in stems(slot.name) or type(slot.steps[-1]) is int):
        _try(bench, slot, 2**64, "a number too large for int64", None)
    elif type(value) is list and len(value) > 1 and all(map(is_number, value)):
        _try(bench, slot, [0] * len(value), "a vector of zeros", None)
        _try(bench, slot, [max(value)] * len(value), "numbers that are all the same", None)


def forms(bench: Bench, slot: Slot) -> None:
    value, field = get(slot.base.request, slot.steps), slot.field
    if type(value) is str and bound(field, "pattern"):
        junk = _JUNK.ljust(len(value), "~")[: max(len(value), 1)]
        if not _is_taken(bench, slot, "pattern", junk, "text that is nothing like the pattern"):
            _near_misses(bench, slot, value)
    elif is_number(value) and (unit := bound(field, "multipleOf")):
        other = value + (1 if type(unit) is int and unit > 1 else unit / 2)
        _is_taken(bench, slot, "multipleOf", other, "a number between two multiples")
    elif type(value) is list and value and bound(field, "uniqueItems"):
        _is_taken(bench, slot, "uniqueItems", [value[0], value[0], *value[2:]], "an item twice")


def _hard_texts(bench: Bench, slot: Slot) -> None:
    is_input = is_prose(slot.name) or slot.requirement is not None
    most, least = int(bound(slot.field, "maxLength", 99)), int(bound(slot.field, "minLength", 0))
    blame: Confidence = "possible" if limits_alphabet(bench, slot) else "proven"
    for text in NON_ASCII if is_input else NON_ASCII[:1]:
        padded = text[:most].ljust(min(least, 4096), "é")
        if not _try(bench, slot, padded, "non-ASCII text", blame):
            return
    if is_prose(slot.name):
        _try(bench, slot, PUNCTUATED[:most], "text with punctuation and a line break", blame)
    for text in AWKWARD if is_prose(slot.name) else AWKWARD[:1]:
        what = "text with unusual characters" if text.strip() else "blank text"
        _try(bench, slot, text, what, "possible")


def _try(bench: Bench, slot: Slot, value: Json, what: str, blame: Confidence | None) -> bool:
    """Sends a value if it is valid. False if that failed. With no `blame`, refusing is fair."""
    if bench.new_breaches(put(slot.base.request, slot.steps, value), slot.base) != frozenset():
        return True
    if not (trial := bench.change(slot, value, what)):
        return True
    is_open = blame and trial.result == "refused" and is_described(slot)
    if blame and is_open and (blame == "possible" or stands_alone(bench, slot, trial)):
        refuses_valid(bench, slot, trial, f"refuses {what}, and accepts plain text", blame)
    return not trial.has_failed


def _is_taken(bench: Bench, slot: Slot, keyword: str, value: Json, what: str) -> bool:
    breaches = bench.new_breaches(put(slot.base.request, slot.steps, value), slot.base)
    if {broken.keyword for broken in breaches or ()} != {keyword}:
        return False
    if not (trial := bench.change(slot, value, what)):
        return False
    if not trial.is_accepted:
        check_error(bench, slot, trial)
        return False
    unenforced(bench, slot, slot.field.shape.keywords[keyword][0].clause, keyword, trial, what)
    return True


def _near_misses(bench: Bench, slot: Slot, value: str) -> None:
    """The server has a pattern, which may be wider. Letter case aside: servers fold it."""
    for other in (value + value[-1:], f"{value}-US", f"{value}_1"):
        breaches = bench.new_breaches(put(slot.base.request, slot.steps, other), slot.base)
        if breaches and all(broken.keyword == "pattern" for broken in breaches):
            trial = bench.change(slot, other, "text that nearly fits the pattern")
            if trial and trial.is_accepted:
                clause, detail = min(breaches).clause, "accepts text that nearly fits it"
                bench.claim(
                    Stance.ADMITS_BEYOND, slot.site, clause, trial, detail, keyword="pattern"
                )
                return
