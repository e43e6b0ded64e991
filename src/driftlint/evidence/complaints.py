"""What is held against a rejected request, by its error or by its status and body alone."""

import re
from collections import defaultdict
from collections.abc import Sequence

from driftlint.core.complaint import Complaint
from driftlint.core.exchange import Exchange, Text
from driftlint.core.places import Steps
from driftlint.core.values import Json
from driftlint.dialects import read_complaints

_CLASS_NAME = re.compile(r"[A-Z]\w*")


def complaints_of(exchange: Exchange) -> Sequence[Complaint]:
    complaints = read_complaints(exchange.response)
    request = exchange.request
    if not complaints and type(request) is Text and request.text.lstrip()[:1] in ("{", "["):
        return [Complaint(keyword="syntax")]
    if not complaints and exchange.status == 413 and type(request) is not dict:
        return [Complaint(keyword="size")]
    return complaints


def of_meant_branches(complaints: Sequence[Complaint], request: Json) -> Sequence[Complaint]:
    """pydantic reports a plain union's every branch, each under its class's name.

    This picks the branch from the errors themselves, for when the spec and the request cannot.
    """
    branches: dict[Steps, dict[str, list[Complaint]]] = defaultdict(lambda: defaultdict(list))
    kept = []
    for complaint in complaints:
        steps = complaint.steps
        at = next(
            (n for n, step in enumerate(steps[:-1]) if _CLASS_NAME.fullmatch(str(step))), None
        )
        if at is None or complaint.part != "body" or _holds(request, steps[: at + 1]):
            kept.append(complaint)
        else:
            branches[steps[:at]][str(steps[at])].append(complaint)
    for place, by_class in branches.items():
        if len(by_class) == 1:
            kept += by_class.popitem()[1]
            continue
        unlabelled = [
            [each._replace(steps=place + each.steps[len(place) + 1 :]) for each in errors]
            for errors in by_class.values()
        ]
        kept += of_meant_branches(_meant(unlabelled, len(place) + 1), request)
    return kept


def _meant(branches: list[list[Complaint]], depth: int) -> list[Complaint]:
    """Of those whose tag fits, the one with the fewest errors; if none fits, the tag's fault."""

    def tag_faults(errors: list[Complaint]) -> list[Complaint]:
        enums = (each for each in errors if each.keyword == "enum" and len(each.steps) == depth)
        return [each for each in enums if type(each.limit) is list and len(each.limit) == 1]

    if fitting := [errors for errors in branches if not tag_faults(errors)]:
        return min(fitting, key=len)
    faults = [tag_faults(errors)[0] for errors in branches]
    return [faults[0]._replace(limit=[fault.limit[0] for fault in faults])]


def _holds(value: Json, steps: Steps) -> bool:
    try:
        for step in steps:
            value = value[step]
    except (LookupError, TypeError):
        return False
    return True
