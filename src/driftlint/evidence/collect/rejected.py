"""Tallies requests that were rejected, or failed otherwise, by what they have in common."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from zlib import crc32

from driftlint.core.claim import Vocabulary
from driftlint.core.exchange import Cut, Exchange, NoBody
from driftlint.core.field_path import Every, FieldPath
from driftlint.core.server_error import ServerError
from driftlint.core.values import JSON_TYPES, UNSTATED, Json, value_key
from driftlint.error_parsers import message_of, template_of
from driftlint.evidence.attribution.attribute import Attribution, attribute
from driftlint.evidence.attribution.by_content import Located, locate_all
from driftlint.evidence.attribution.location import ErrorLocation, root_of
from driftlint.evidence.attribution.reason import Reason
from driftlint.evidence.attribution.server_errors import (
    errors_of_intended_branches,
    server_errors_of,
)
from driftlint.evidence.attribution.tensors import has_tensors, tensor_reasons
from driftlint.evidence.collect.counters import Occurrences, Stamp
from driftlint.evidence.collect.error_text import FIGURE, ErrorText, Figures
from driftlint.evidence.collect.masking import error_text
from driftlint.evidence.collect.outliner import Outliner
from driftlint.evidence.collect.packing import digest, packed
from driftlint.evidence.collect.redaction import likeness, sizes
from driftlint.evidence.collect.samples import (
    LARGE_SAMPLE,
    ReasonValues,
    RequestSample,
    contents_of,
    request_hash,
)
from driftlint.evidence.collect.storms import tally_attempt
from driftlint.evidence.collect.tally import Rejections, Signature, Tally
from driftlint.validate.operation import ValidationResult
from driftlint.validate.outcome import Outcome

_NO_TEXT: tuple[ErrorText, Figures] = ErrorText(), ()
_NON_FINITE = ErrorText(words="NaN or infinity in the answer, as such or as nulls"), _NO_TEXT[1]
_MOST_HELD, _COST = 2**16, 256  # bytes of the requests that are remembered, and of each one


@dataclass(slots=True)
class _Failure:
    """What one failed request and its error say."""

    request: ValidationResult
    located: list[Located]
    of_tensors: list[tuple[Reason, Json]]
    text: tuple[ErrorText, Figures]
    is_error_unlogged: bool  # no whole error was logged


@dataclass(slots=True)
class _Alike:
    """Failed requests with the same faults and the same error, for which the first stands."""

    first: _Failure
    signature: Signature
    values: ReasonValues
    sample: RequestSample
    tallied: Rejections
    stamps: list[Stamp] = field(default_factory=list)


class FailureCounter:
    """Tallies the failures of one operation that have one status and outcome.

    Failures that are alike get their reasons once, and a repeated rejection is not read again.
    """

    def __init__(
        self,
        tally: Tally,
        name: str,
        outcome: Outcome,
        outliner: Outliner,
        encoded: Sequence[Vocabulary],
    ) -> None:
        self.tally, self.name, self.outcome = tally, name, outcome
        self.outliner, self.encoded = outliner, encoded
        validator = outliner.validator
        self._takes_body = bool(validator.operation.request_media) if validator else None
        # Only then do the URL and the bodies decide a rejection's reasons.
        self._may_repeat = outcome == "rejected" and (not validator or validator.is_all_in_target)
        self._groups: dict[Hashable, _Alike] = {}
        self._repeated: dict[Hashable, _Alike] = {}
        self._errors: dict[bytes, Sequence[ServerError]] = {}
        self._labels: dict[str | None, str] = {}
        self._held = 0

    def add(self, exchanges: list[Exchange], stamps: list[Stamp]) -> None:
        """Tally failures by their reasons, with their clients, their retries and a sample."""
        contents = contents_of(exchanges, self.outliner.headers)
        for exchange, stamp, content in zip(exchanges, stamps, contents, strict=True):
            self._add(exchange, stamp, content)

    def _add(self, exchange: Exchange, stamp: Stamp, content: bytes) -> None:
        identity = request_hash(exchange, self._takes_body)
        is_json = type(exchange.request) in JSON_TYPES and type(exchange.response) in JSON_TYPES
        error = packed(exchange.response) if is_json else b""
        repeat = identity, error, exchange.grpc_status
        group = self._repeated.get(repeat)
        if group is None:
            group = self._group(exchange, error, len(content))
            # An error's wording is masked by its request's headers too.
            if self._may_repeat and is_json and group.first.text is _NO_TEXT:
                self._repeated[repeat] = group
                self._held += len(error)
        group.stamps.append(stamp)
        self.tally.only_errors += exchange.is_only_an_error
        if (client := self._labels.get(exchange.client)) is None:
            client = self._labels[exchange.client] = self.outliner.redaction.client(exchange.client)
        tallied = group.tallied
        if identity:
            tallied.requests.add(identity)
        tallied.without_identity += not identity
        if client and not exchange.has_doubtful_error:
            tallied.clients.add(client)
        if self.outliner.by:
            tallied.by_label[self.outliner.label(exchange)].count += 1
        if self.outcome == "rejected":
            tally_attempt(self.tally.attempts, self.name, exchange, identity, client)
        if crc32(content) <= group.sample.ceiling >> 32:
            group.sample.add(digest(content), content, exchange, self.outliner, group.values)
        if self._held > _MOST_HELD:
            self.flush()

    def flush(self) -> None:
        """Tally the failures that are held."""
        tally = self.tally
        by_signature = tally.rejections if self.outcome == "rejected" else tally.failures
        for group in self._groups.values():
            stamps, tallied = group.stamps, group.tallied
            if gap := group.first.request.gap:
                tally.gaps[gap] += len(stamps)
            tallied.seen.add(stamps)
            tallied.timeline.add(stamps)
            took = [each.duration_ms for each in stamps if each.duration_ms is not None]
            if took and self.outcome != "rejected":
                tallied.durations.merge(Occurrences(len(took), extremes=set(took)))
            by_signature[group.signature][group.values].merge(tallied)
        self._groups, self._repeated, self._errors, self._held = {}, {}, {}, 0

    def _group(self, exchange: Exchange, error: bytes, size: int) -> _Alike:
        errors = self._errors.get(error)
        if errors is None and self.outcome not in ("overload", "non-finite"):
            errors = server_errors_of(exchange)
            if error and exchange.status != 413:
                self._errors[error] = errors
                self._held += len(error)
        failure = self._read(exchange, errors or ())
        request = failure.request
        key = (
            *(likeness(request.faults), request.gap, failure.is_error_unlogged, failure.text),
            exchange.grpc_status,
            *(*map(_error_key, failure.located), *map(repr, failure.of_tensors)),
        )
        if (group := self._groups.get(key)) is None:
            group = self._groups[key] = self._new_group(failure, exchange)
            self._held += _COST + size + len(error)
        return group

    def _read(self, exchange: Exchange, errors: Sequence[ServerError]) -> _Failure:
        validator = self.outliner.validator
        is_unlogged = type(exchange.response) in (NoBody, Cut)
        if self.outcome in ("overload", "non-finite"):
            text = _NON_FINITE if self.outcome == "non-finite" else self._text(exchange)
            return _Failure(ValidationResult([]), [], [], text, is_unlogged)
        if validator:
            request = validator.validate_request(exchange)
        else:
            body = exchange.request
            request = ValidationResult([], body=body if type(body) in JSON_TYPES else UNSTATED)
        if len(errors) > 1 and (request.field is None or request.body is UNSTATED):
            errors = errors_of_intended_branches(errors, request.body)
        of_tensors: list[tuple[Reason, Json]] = []
        if has_tensors(request.body, exchange.target):
            of_tensors = self._of_tensors(exchange, request, errors)
            errors = [each for each in errors if not each.tensors]
        operation = validator.operation if validator else None
        located = locate_all(errors, self.name, operation, request, exchange, self.encoded)
        if self.outcome != "rejected":
            located = [each for each in located if _is_borne_out(*each)]
        is_stated = any(e.keyword and not e.is_guess for e, _ in located) or any(
            reason.is_named for reason, _ in of_tensors
        )
        is_conditional = any(error.is_conditional for error, _ in located)
        is_vague = any(
            error.keyword == "format" or (error.is_from_model and not error.steps)
            for error, _ in located
        )
        is_plain = is_stated and self.outcome == "rejected" and not (is_conditional or is_vague)
        text = _NO_TEXT if is_plain else self._text(exchange, [at.name for _, at in located])
        if text[0].exception == "KeyError" and not located:
            text = self._with_listed_key(text[0], errors) or text
        return _Failure(request, located, of_tensors, text, is_unlogged)

    def _with_listed_key(
        self, text: ErrorText, errors: Sequence[ServerError]
    ) -> tuple[ErrorText, Figures] | None:
        """Return a KeyError with its key, if a model lists that, such as a label that is new."""
        redaction = self.outliner.redaction
        keys = (value_key(each.value) for each in errors if type(each.value) is str)
        key = next(filter(redaction.known_values.__contains__, keys), None)
        if not key or FIGURE in key or redaction.hides_names:
            return None
        return text._replace(words=f"the code lacks the model's {key}", digest=0), ()

    def _text(self, exchange: Exchange, named: Sequence[str] = ()) -> tuple[ErrorText, Figures]:
        text, figures = error_text(exchange, named)
        if self.outliner.redaction.hides_names:
            return text.without_words(template_of(message_of(exchange.response))), ()
        return text, figures

    def _of_tensors(
        self, exchange: Exchange, request: ValidationResult, errors: Sequence[ServerError]
    ) -> list[tuple[Reason, Json]]:
        found = tensor_reasons(
            root_of(self.name, request),
            exchange.target,
            [error for error in errors if error.tensors],
            self.outliner.models,
            "valid" if request.field and request.gap is None else "unknown",
        )
        # What the spec refuses too is a violation like any other.
        violated = {
            violation.site for violation, _ in request.faults if violation.kind != "unlisted"
        }
        return [(reason, value) for reason, value in found if reason.site not in violated]

    def _new_group(self, failure: _Failure, exchange: Exchange) -> _Alike:
        redaction, found = self.outliner.redaction, self._attribution(failure)
        reasons = sorted(found.reasons, key=repr)
        is_named = bool(failure.located) or any(reason.is_named for reason in reasons)
        signature = Signature(
            self.name,
            tuple(reasons),
            tuple(sorted(found.misstatements, key=repr)),
            is_opaque=not (is_named or failure.is_error_unlogged),
            is_complete=self.outliner.validator is not None and failure.request.gap is None,
            outcome=self.outcome,
            status=exchange.status or 0,
            error=failure.text[0],
            grpc_status=exchange.grpc_status or "",
        )
        values = tuple(redaction.kept_values(_kind(each), found.reasons[each]) for each in reasons)
        tallied = Rejections(figures=failure.text[1])
        for position, reason in enumerate(reasons):
            if reason.kind in ("bound", "shape", "other"):
                measured = sizes(found.reasons[reason], reason.limit)
                tallied.measures.setdefault(position, Occurrences()).measure(measured)
        sample = self.tally.failure_samples[signature]
        if not any(reason.is_named and reason.keyword for reason in reasons):
            sample.size = LARGE_SAMPLE
        return _Alike(failure, signature, values, sample, tallied)

    def _attribution(self, group: _Failure) -> Attribution:
        found = attribute(group.request, group.located)
        if self.outcome != "rejected":  # a crash's text is no statement about the request
            misstated = {each.site for each in found.misstatements}
            stated = {
                r: v for r, v in found.reasons.items() if r.keyword or r.site not in misstated
            }
            found = Attribution(stated)
        for reason, value in group.of_tensors:
            found.reasons.setdefault(reason, []).extend([] if value is UNSTATED else [value])
        if self.outliner.redaction.hides_names:
            hidden: dict[Reason, list[Json]] = {}
            for reason, values in found.reasons.items():
                hidden.setdefault(_without_keys(reason, group.request), []).extend(values)
            found = Attribution(hidden, {each for each in found.misstatements if each.clause})
        return found


def _is_borne_out(error: ServerError, location: ErrorLocation) -> bool:
    """Whether a crash's error says something definite of a field, and not just a word of it."""
    if not error.is_guess:
        return bool(error.steps or error.is_from_model or error.part)
    is_known = location.field is not None or location.is_absent or location.value is not UNSTATED
    # With neither a spec nor the request, a KeyError is all that there is to go by.
    is_alone = (
        location.parent is not None
        and location.parent.field is None
        and error.steps == (error.value,)
    )
    return bool(error.keyword or error.unit) and (is_known or is_alone or error.is_from_model)


def _kind(reason: Reason) -> str:
    return "axes" if reason.is_tensor and reason.kind == "shape" else reason.kind


def _without_keys(reason: Reason, request: ValidationResult) -> Reason:
    """Return a reason with `*` for each inner key of its path that the spec does not define."""
    if reason.site.part != "body" or reason.is_tensor:
        return reason
    steps, at = list(reason.site.path), request.field
    for depth, step in enumerate(steps):
        leaves = at.leaves if at else ()
        inner = (leaf.items if step is Every.ITEM else leaf.member(str(step)) for leaf in leaves)
        is_defined = at is not None and step in at.schema.names
        # A name that the server misses, or knows at the top of a body, is its own.
        is_missed = reason.kind == "absence" and depth == len(steps) - 1
        if type(step) is str and not (is_defined or is_missed or (depth == 0 and at is None)):
            steps[depth] = Every.KEY
        at = next(filter(None, inner), None)
    return reason._replace(site=reason.site._replace(path=FieldPath(steps)))


def _error_key(located: Located) -> tuple[object, ...]:
    """Return all that attribution reads of one server error, as a key to group by."""
    server_error, location = located
    value = server_error.value if location.value is UNSTATED else location.value
    kind, parent = type(value), location.parent
    if kind is dict or kind is list:
        is_read_further = server_error.keyword in (None, "enum") or (
            location.field and location.field.alternatives
        )
        value = id(value) if is_read_further else len(value)
    return (
        *(server_error.keyword, server_error.is_conditional, server_error.value is UNSTATED),
        *(server_error.unit, server_error.size, server_error.is_guess, server_error.is_from_model),
        *(location.site, location.field, location.name, location.is_absent, location.passed_label),
        *(parent and parent.field, parent and parent.site, location.value is UNSTATED),
        *(kind, value, repr(server_error.limit)),
    )
