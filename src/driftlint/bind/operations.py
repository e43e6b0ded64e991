"""Choose the operations that each model stands behind."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from driftlint.bind.agreement import are_versions
from driftlint.bind.facts import Fact, Pair
from driftlint.bind.names import folded
from driftlint.bind.pairing import pair_facts
from driftlint.bind.slots import Scope
from driftlint.core.declaration import Model

_SAYS_NOTHING = re.compile(r"models?|api|v?\d*|predict(ions)?|infer")
_INFERS = re.compile("predict|infer|invocations|score|classif|embed|generat|complet")
_WEIGHTS = {"column": 3, "labels": 3, "output": 2, "param": 1, "token limit": 1, "row": 1}


@dataclass(frozen=True, eq=False)
class Wiring:
    """A model behind an operation."""

    model: Model
    facts: list[Fact]
    scope: Scope
    pairs: list[Pair]
    is_named: bool  # by the path or the configuration
    is_guess: bool = False

    @property
    def score(self) -> tuple[int, int]:
        """The inputs that it covers, then all other signs that this is the model's operation."""
        inputs = {p.fact for p in self.pairs if p.fact.kind == "input" and p.basis != "elimination"}
        others = {p.fact for p in self.pairs if p.basis != "guess"} - inputs
        weights = (_WEIGHTS.get(fact.kind, int(fact.kind == "input")) for fact in others)
        return len(inputs), sum(weights)

    @property
    def is_weak(self) -> bool:
        signs = (
            p for p in self.pairs if p.basis in ("name", "values") and p.fact.kind != "version"
        )
        return not self.is_named and not any(signs)

    def guessed(self) -> "Wiring":
        return replace(self, pairs=[replace(p, basis="guess") for p in self.pairs], is_guess=True)


def wire_models(
    models: Sequence[tuple[Model, list[Fact]]],
    scopes: Sequence[Scope],
    pins: Mapping[tuple[int, str], list[Pair]],
) -> list[Wiring]:
    """`pins` are the configured pairs, by the model's position and the operation's name."""
    options = [
        _options(model, facts, scopes, {s: pins.get((number, s.name), []) for s in scopes})
        for number, (model, facts) in enumerate(models)
    ]
    chosen: list[Wiring] = []
    # Models with a firm claim on an operation choose first, which may settle another's tie.
    for own in sorted(
        filter(None, options), key=lambda own: (not own[0].is_named, len(_best(own)))
    ):
        taken = {w.scope for w in chosen if not w.is_guess and _compete(w, own[0])}
        named = {w.scope for w in chosen if w.is_named and w.scope in taken}
        best = _best([w for w in own if w.is_named or w.scope not in named] or own)
        chosen += _settled([w for w in best if w.is_named or w.scope not in taken] or best, own)
    return [
        w.guessed()
        if w.is_weak and any(o.scope is w.scope and _compete(w, o) for o in chosen)
        else w
        for w in chosen
    ]


def _options(
    model: Model, facts: list[Fact], scopes: Sequence[Scope], pins: Mapping[Scope, list[Pair]]
) -> list[Wiring]:
    bodies = [scope for scope in scopes if scope.has_body]
    named = [s for s in scopes if pins[s]] or [s for s in scopes if _names(s, model)]
    if not any(pins.values()) and not model.is_internal and not _takes_input(named):
        named = []
    if model.is_internal and not named:
        return []
    options = []
    for scope in named or scopes:
        is_only = (bodies or list(scopes)) == [scope]
        pairs = pair_facts(facts, scope, pins[scope], is_named=bool(named), is_only=is_only)
        wiring = Wiring(model, facts, scope, pairs, bool(named))
        has_inputs = any(pair.fact.kind in ("input", "column") for pair in pairs)
        is_call = scope.has_body or has_inputs or not bodies
        if named or is_only or (is_call and any(wiring.score)):
            options.append(wiring)
    return options


def _takes_input(scopes: list[Scope]) -> bool:
    """A path that only reports on the model, such as `GET /churn/health`, does not call it."""
    return any(
        scope.has_body or any(p.part == "query" for p in scope.operation.parameters)
        for scope in scopes
    )


def _names(scope: Scope, model: Model) -> bool:
    name = folded(model.name)
    segments = [part for part in re.split("[/:]", scope.operation.path) if "{" not in part]
    for parameter in scope.operation.parameters:
        values = parameter.field.shape.listed_values
        segments += map(str, values if parameter.part == "path" else ())
    return not _SAYS_NOTHING.fullmatch(name) and name in map(folded, segments)


def _best(options: list[Wiring]) -> list[Wiring]:
    def rank(wiring: Wiring) -> tuple[int, int, bool, bool]:
        infers = bool(_INFERS.search(wiring.scope.operation.path.lower()))
        return *wiring.score, wiring.scope.has_body, infers

    top = max(map(rank, options))
    return [wiring for wiring in options if rank(wiring) == top]


def _settled(best: list[Wiring], options: list[Wiring]) -> list[Wiring]:
    """`/predict` and `/predict/batch` are no rivals if they take the same schema."""
    first = best[0]
    if first.is_named:
        is_pinned = any(pair.basis == "configuration" for pair in first.pairs)
        covering = [w for w in options if w.score[0] == first.score[0] > 0]
        return options if is_pinned else covering or best
    if any(_schemas(wiring) != _schemas(first) for wiring in best):
        return [wiring.guessed() for wiring in best]
    twins = [w for w in options if _schemas(w) == _schemas(first) and first.score[0]]
    is_clear = len(best) == 1 and all(w.score[1] <= first.score[1] for w in twins)
    return twins if twins and is_clear else best


def _schemas(wiring: Wiring) -> set[object]:
    sent = [pair for pair in wiring.pairs if pair.fact.kind in ("input", "column", "row")]
    return {pair.slot.field.shape for pair in sent or wiring.pairs}


def _compete(one: Wiring, other: Wiring) -> bool:
    return one.model is not other.model and not are_versions(one.model, other.model, one.scope)
