"""Which operations only predict or read. In doubt, an operation is left alone."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from driftlint.core.values import Json
from driftlint.live.names import stems, words
from driftlint.spec import Contract, Operation

# These change a server, in whatever company they stand.
_DESTROYING = """unload reload reset delete purge wipe flush evict destroy erase truncate shutdown
    restart reboot kill terminate retrain finetune deploy undeploy redeploy rollback promote retire
    decommission overwrite persist upsert reindex revoke unregister deregister invalidate drain"""
# These do so as an operation's own verb. In prose, a model too may "remove" or "add" something.
_MANAGING = """create load update remove clear drop train fit tune register upload import ingest
    insert add set save store write put patch edit modify change rename replace swap switch rotate
    start stop pause resume cancel abort enable disable activate deactivate archive restore publish
    unpublish install uninstall pull push copy sync refresh rebuild migrate scale warmup warm
    configure apply commit submit enqueue schedule trigger send notify subscribe unsubscribe approve
    assign grant login logout charge pay refund record learn teach enroll forget prune compact pin
    unpin lock unlock release rollout revert recalibrate calibrate toggle mark discard expire exit
    quit halt suspend"""
_BACK_OFFICE = "admin management manage internal debug repository control ops maintenance"
_KEPT_THINGS = """feedback job webhook config configuration setting cache session token key user
    account file dataset checkpoint snapshot backup training tuning experiment deployment alias"""
_PREDICTING = re.compile(
    r"predict.*|infer(ence)?|invo(ke|cations?)|classif(y|ications?)|scor(e|es|ing)|embed(dings?)?"
    r"|generat(e|ions?)|complet(e|ions?)|chat|(re)?rank(ing)?|recommend.*|translat(e|ions?)"
    r"|summar(i[sz]e|y|ies)|(de)?tokeni[sz]e|detect(ions?)?|moderat(e|ions?)|transcri(be|ptions?)"
    r"|extract(ions?)?|analy[sz](e|is)|forecasts?|explain|estimate|recogni[sz]e|segment|caption"
    r"|similarity|sentiment|search|encode|decode|regress|synthesi[sz]e|speech|answer|ocr|ner"
    r"|entities|redact|anonymi[sz]e|normali[sz]e|cluster|parse|vectori[sz]e|keywords|messages"
)
_ACKNOWLEDGING = re.compile(r"ok|status|success|message|detail|id|state|count|[a-z]{3,}ed")
_DENIAL = re.compile(r"(?i)\b(not|never|no|nothing|without|n't)\b[^.;]*")
_COMMANDS = {"action", "op", "operation", "command", "cmd", "method", "mode", "task", "type"}

DESTROYING = frozenset(_DESTROYING.split())
MANAGING = DESTROYING | frozenset(_MANAGING.split())


@dataclass(frozen=True)
class Selection:
    """Operations by name or id. Only `exclude` takes patterns: `*` must not unload a model."""

    include: Sequence[str] = ()
    exclude: Sequence[str] = ()

    def verdict(self, names: Sequence[str], reason: str | None) -> str | None:
        """Why an operation with these names is skipped, given why it would be by default."""
        if any(fnmatchcase(name, tidy(pattern)) for name in names for pattern in self.exclude):
            return "excluded"
        return None if set(names) & set(map(tidy, self.include)) else reason


def tidy(name: str) -> str:
    method, _, path = name.strip().partition(" ")
    return f"{method.upper()} {path.strip()}" if path else method


def names_of(operation: Operation) -> list[str]:
    return list(filter(None, (operation.name, operation.node.text("operationId"))))


def is_predicting(path: str) -> bool:
    return any(
        _PREDICTING.fullmatch(word) for segment in _segments(path) for word in words(segment)
    )


def danger_in_path(method: str, path: str) -> str | None:
    if method not in ("GET", "HEAD", "POST", "QUERY"):
        return f"{method} may change the server"
    *earlier, last = [words(segment) for segment in _segments(path)] or [()]
    everywhere = [word for segment in (*earlier, last) for word in segment]
    if method != "POST":
        verb = last[0] if len(last) == 1 and last[0] in ("load", "clear", "stop", "quit") else None
        return _manages(verb or _first(everywhere, DESTROYING))
    predicts = any(map(_PREDICTING.fullmatch, last))
    verbs = [
        word for word in (last if predicts else everywhere) if word != "create" or not predicts
    ]
    word = _first(everywhere, DESTROYING | set(_BACK_OFFICE.split())) or _first(verbs, MANAGING)
    kept = None if predicts else _first(sorted(stems(" ".join(last))), set(_KEPT_THINGS.split()))
    return _manages(word or kept)


def danger_in(operation: Operation, contract: Contract) -> str | None:
    """Why an operation is not called unless the user names it."""
    if reason := danger_in_path(operation.method, operation.path):
        return reason
    node = operation.node
    title = words(node.text("operationId") or "")
    prose = _DENIAL.sub("", f"{node.text('summary') or ''}. {node.text('description') or ''}")
    openers = [_verb(each[0]) for each in map(words, re.split(r"[.;:]\s|\band\b", prose)) if each]
    if word := _first((*title, *openers), DESTROYING):
        return _manages(word)
    if operation.method != "POST":
        return None
    tags = [word for tag in node.get("tags").elements() for word in words(str(tag.value))]
    successes = {status for status in operation.responses if status.startswith("2")}
    if word := _first(tags, set(_BACK_OFFICE.split())) or _first(openers, {"store", "save"}):
        return _manages(word)
    if successes and successes <= {"201", "202", "204"}:
        return f"it answers {min(successes)}, and so keeps or changes something"
    if is_predicting(operation.path):
        acting = [word for word in (*title[:1], *openers[:1]) if word != "create"]
        return _manages(_first(acting, MANAGING)) if _only_acknowledges(operation) else None
    told = [_verb(word) for word in words(prose)]
    word = _first((*title[:1], *openers), MANAGING) or _first(told, DESTROYING)
    return _manages(word) or _doubt(operation, contract)


def is_harmful(request: Json) -> bool:
    """Whether a request to a harmless operation asks for harm, as `action: reset` does."""
    if type(request) is list:
        return any(is_harmful(item) for item in request if type(item) in (dict, list))
    return type(request) is dict and any(
        (item is True and _is_harmful_switch(key))
        or (key in _COMMANDS and type(item) is str and _is_harmful_command(key, item))
        or is_harmful(item)
        for key, item in request.items()
    )


def _is_harmful_switch(name: str) -> bool:
    return bool(
        set(words(name)) & (DESTROYING - {"truncate"} | {"store", "save", "train", "learn"})
    )


def _is_harmful_command(name: str, value: str) -> bool:
    is_verb = name in ("action", "op", "operation", "command", "cmd")
    verbs = MANAGING if is_verb else DESTROYING - {"truncate"} | {"train"}
    return bool(words(value)) and words(value)[0] in verbs


def _doubt(operation: Operation, contract: Contract) -> str | None:
    """For a POST whose words say nothing either way."""
    members = re.compile(re.escape(operation.path.rstrip("/")) + r"(/\{[^/]*\})?/?")
    for other in contract.operations.values():
        if other.method in ("PUT", "PATCH", "DELETE") and members.fullmatch(other.path):
            return f"it adds to what {other.method} changes"
    if not operation.request_media or _only_acknowledges(operation):
        return "nothing shows that it predicts"
    return None


def _only_acknowledges(operation: Operation) -> bool:
    shapes = [media.field.shape for media in operation.success_media if media.field]
    names = {name for shape in shapes for name in shape.names}
    is_silent = not operation.success_media
    return is_silent or (bool(names) and all(map(_ACKNOWLEDGING.fullmatch, names)))


def _segments(path: str) -> list[str]:
    return [each for each in re.split(r"[/:]", re.sub(r"\{[^{}]*\}", "", path)) if words(each)]


def _verb(word: str) -> str:
    return next(
        (w for w in (word, word[:-1], word[:-2]) if w in MANAGING and word[-1] == "s"), word
    )


def _first(found: Iterable[str], among: frozenset[str] | set[str]) -> str | None:
    return next((word for word in found if word in among), None)


def _manages(word: str | None) -> str | None:
    return word and f'it seems to manage the server ("{word}")'
