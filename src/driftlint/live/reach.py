"""Finds a request that an operation accepts."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from driftlint.core.claim import Stance
from driftlint.core.privacy import may_keep
from driftlint.core.values import Json, json_type
from driftlint.judge.breach import Kind
from driftlint.live import candidates
from driftlint.live.answers import exchange_of
from driftlint.live.bench import Bench
from driftlint.live.client import Wire
from driftlint.live.explanations import error_text
from driftlint.live.generation import bodies
from driftlint.live.neighbours import blind, hinted
from driftlint.live.off_spec import off_spec
from driftlint.live.reproduction import logged_steps
from driftlint.live.request import Request, get, leaves_of, places_in, put
from driftlint.live.samples import sample
from driftlint.live.trial import Trial
from driftlint.live.wire import Unsendable, encode

MOST_TRIES = 90

_MOST_REPAIRS = 5
_INFER_PATH = re.compile(r"(.*/v2/models/[^/]+(?:/versions/[^/]+)?)/infer")
_STANCES: dict[Kind, Stance] = {
    "value": Stance.ADMITS_VALUE,
    "bound": Stance.ADMITS_BEYOND,
    "shape": Stance.HAS_OTHER_SHAPE,
    "type": Stance.HAS_OTHER_TYPE,
    "coercible": Stance.HAS_OTHER_TYPE,
}


def reach(bench: Bench) -> None:
    """Sets `bench.base`, if it can."""
    most = MOST_TRIES if bench.is_inference else 4
    for request in _requests(bench):
        trial = bench.send(request)
        if trial and trial.is_accepted:
            bench.base = _with_one_row(bench, _scrubbed(bench, trial))
            _claim_breaches(bench, bench.base)
            _learn(bench, bench.base)
            return
        is_shut = all(
            t.result == "unknown" or t.exchange.status in (405, 501) for t in bench.trials
        )
        if len(bench.trials) >= most or (is_shut and len(bench.trials) > 1):
            return


def repairs(bench: Bench, trial: Trial, depth: int = 0) -> Iterator[Request]:
    """What the error suggests and, where that brings another error, what that one suggests."""
    for _, request in islice(hinted(bench, trial), _MOST_REPAIRS):
        yield request
        after = bench.send(request)
        is_progress = after and after.result == "refused" and _gist(after) != _gist(trial)
        if after and is_progress and depth < 3 and after.breaches <= trial.breaches:
            yield from islice(repairs(bench, after, depth + 1), _MOST_REPAIRS)


def _gist(trial: Trial) -> object:
    return [each.steps for each in trial.complaints], re.sub(r"[\d.]+", "", error_text(trial))


def _requests(bench: Bench) -> Iterator[Request]:
    start = candidates.parameters(bench)
    path = _read_metadata(bench, start)
    informed = candidates.informed(bench, start, path)
    first = [each for request in informed for each in candidates.named(bench, request)]
    logged = [
        _pinned(bench, {**start, **each}, start)
        for each in bench.lab.hints.logged_requests[bench.operation.name]
    ]
    yield from first
    yield from logged
    errors = {repr(_gist(trial)): trial for trial in reversed(bench.trials)}
    for trial in [each for each in bench.trials if each in errors.values()][:3]:
        yield from islice(repairs(bench, trial), 10)
    # A dead value and a needed field may both stand in the way, so the fullest is varied too.
    tried = [bench.send(request) for request in first]
    fullest = max(filter(None, tried), key=lambda t: len(t.wire.body or b""), default=None)
    for trial in dict.fromkeys(filter(None, (*tried[:1], fullest))):
        requests = (request for _, request in blind(bench, trial))
        yield from islice((r for r in requests if not bench.new_breaches(r, trial)), 12)
    yield from candidates.guessed(bench, start)
    yield from islice(off_spec(bench, first[0]), 12) if first else ()
    for root in bench.roots:
        if root.steps == ("body",):
            generated = bodies(root.field.shape, bench.lab.seed, 10, valid=True)
            yield from ({**start, "body": body} for body in generated)


def _pinned(bench: Bench, request: Request, start: Request) -> Request:
    for steps, value in leaves_of(start):
        request = (
            put(request, steps, value) if steps and steps[-1] in bench.lab.hints.pins else request
        )
    return request


def _learn(bench: Bench, base: Trial) -> None:
    """From its answer and, if it describes one model of several, from those for the others."""
    hints, trials = bench.lab.hints, [base]
    for root in () if bench.is_inference else bench.roots:
        values = root.field.shape.listed_values or hints.values_for(root.site)
        if root.steps[0] == "path":
            requests = (put(base.request, root.steps, value) for value in values[:4])
            trials += filter(None, map(bench.send, requests))
    for trial in dict.fromkeys(each for each in trials if each.is_accepted):
        hints.learn(bench.operation.path, trial.response, is_listing=not bench.is_inference)


def _read_metadata(bench: Bench, start: Request) -> str:
    """Asks for the model's inputs where its protocol has them, and gives the operation's path."""
    lab, path = bench.lab, bench.operation.path
    with suppress(Unsendable):
        path = encode(bench.operation, start)[0].target.partition("?")[0]
    match = _INFER_PATH.fullmatch(path)
    if match and not any(model.name in path.split("/") for model in lab.hints.models):
        wire = Wire("GET", match[1])
        exchange = exchange_of(wire, None, lab.server.send(wire), "", 0)
        if exchange.status == 200:
            lab.hints.learn(match[1], exchange.response, is_listing=True)
    return path


def _scrubbed(bench: Bench, trial: Trial) -> Trial:
    """A logged request is private, so all that can be is swapped for made-up values."""
    for place in list(islice(places_in(trial.request, bench.roots), 24)):
        if logged_steps(bench, trial.request, place.steps):
            request = put(trial.request, place.steps, sample(place.field))
            other = None if bench.new_breaches(request, trial) else bench.send(request)
            trial = other if other and other.is_accepted else trial
    return trial


def _with_one_row(bench: Bench, trial: Trial) -> Trial:
    """A change to the first of several rows would also make them ragged."""
    for place in list(places_in(trial.request, bench.roots)):
        rows = get(trial.request, place.steps)
        if type(rows) is list and len(rows) > 1 and type(rows[0]) is list:
            request = put(trial.request, place.steps, rows[:1])
            other = None if bench.new_breaches(request, trial) else bench.send(request)
            trial = other if other and other.is_accepted else trial
    return trial


def _claim_breaches(bench: Bench, base: Trial) -> None:
    """Where the only request that the server takes is one that the spec refuses."""
    judged = bench.judge(base.request)
    if judged is None or base is bench.trials[0]:
        return
    for broken, value in judged.faults:
        detail = "takes only a request that the spec refuses here"
        if broken.kind in ("unlisted", "extra") and may_keep(value):
            without = [
                t for t in bench.trials if any(c.steps[-1:] == (value,) for c in t.complaints)
            ]
            for trial in without[:1]:
                site, stance = broken.site.child(value), Stance.USES_UNLISTED_FIELD
                bench.claim(
                    stance, site, broken.clause, trial, "refuses its absence", keyword="required"
                )
        elif broken.kind in _STANCES:
            facts: dict[str, Json] = {"keyword": broken.keyword}
            facts |= {"values": (value,)} if broken.kind == "value" and may_keep(str(value)) else {}
            facts |= {"limit": len(value)} if broken.kind == "shape" else {}
            facts |= {"limit": json_type(value)} if broken.keyword == "type" else {}
            bench.claim(_STANCES[broken.kind], broken.site, broken.clause, base, detail, **facts)
