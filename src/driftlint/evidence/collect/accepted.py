"""Tallies what accepted requests, and their responses, show of the spec."""

import math
from zlib import crc32

from driftlint.core.exchange import Exchange, NoBody
from driftlint.core.values import JSON_TYPES, UNSTATED
from driftlint.evidence.collect.categories import tally_unknown
from driftlint.evidence.collect.counters import Stamp
from driftlint.evidence.collect.input_sample import SampledRoute
from driftlint.evidence.collect.one_pass import OnePass
from driftlint.evidence.collect.outliner import Outliner
from driftlint.evidence.collect.packing import digest
from driftlint.evidence.collect.samples import contents_of, request_only
from driftlint.evidence.collect.settings import TallySettings
from driftlint.evidence.collect.sizes_asked import SizeCounter
from driftlint.evidence.collect.tally import Tally
from driftlint.evidence.collect.violations import ViolationCounter
from driftlint.spec import Field
from driftlint.validate.explain import explain, has_no_remarks
from driftlint.validate.group import GroupValidator
from driftlint.validate.masked import without_masked
from driftlint.validate.operation import (
    ValidationResult,
    validate_printed,
    validate_request_body,
    validate_response,
)
from driftlint.validate.violation import Fault

_MOST_HELD = 2**15  # bytes of requests that wait to be compared with a model's categories
_NOT_LOGGED = NoBody.NOT_LOGGED  # looking up an enum's member is slow


class AcceptedCounter:
    """Counts and samples one route's accepted requests."""

    def __init__(
        self,
        tally: Tally,
        settings: TallySettings,
        route: SampledRoute,
        outliner: Outliner,
        one_pass: OnePass,
    ) -> None:
        self._tally, self._settings, self._name = tally, settings, route.operation
        self._outliner, self._headers = outliner, outliner.headers
        self._successes = tally.successes[route.operation]
        self._inputs = tally.inputs[route] if settings.sampled_inputs else None
        self._highest = 2**32  # no request with a greater checksum can be sampled
        self._stamps: list[Stamp] = []
        self._checker = None
        if outliner.validator and not settings.is_reference:
            self._checker = _Checker(tally, settings, outliner.validator, one_pass)

    def add(self, exchanges: list[Exchange], stamps: list[Stamp]) -> None:
        """Count some requests, of which no body is held afterwards."""
        self._stamps += stamps
        contents = contents_of(exchanges, self._headers)
        for at, checksum in enumerate(map(crc32, contents)):
            if checksum <= self._highest:
                self._sample(exchanges[at], contents[at])
        if self._checker:
            self._checker.add(exchanges, stamps, sum(map(len, contents)))

    def finish(self) -> None:
        """Tally what is still held."""
        tally, stamps = self._tally, self._stamps
        tally.outcomes[self._name, "accepted"] += len(stamps)
        self._successes.timeline.add(stamps)
        if not self._settings.keeps_timeline:
            stamps = [each for each in stamps if each.validation_ms is not None]
        if timed := [each for each in stamps if each.duration_ms is not None]:
            tally.timings[self._name].add(timed)
        if self._checker:
            self._checker.finish()

    def _sample(self, exchange: Exchange, content: bytes) -> None:
        key, sample, inputs = digest(content), self._successes.sample, self._inputs
        sample.add(key, content, exchange, self._outliner)
        if inputs:
            settings = self._settings
            inputs.add(key, content, exchange, settings.redaction, settings.sampled_inputs)
        self._highest = max(sample.ceiling, inputs.ceiling if inputs else 0) >> 32


class _Checker:
    """Holds accepted requests and their responses against the spec and the models."""

    def __init__(
        self, tally: Tally, settings: TallySettings, validator: GroupValidator, one_pass: OnePass
    ) -> None:
        self._tally, self._settings, self._validator = tally, settings, validator
        self._one_pass, operation = one_pass, validator.operation
        request, response = validator.request_field, validator.response_field
        self._visits = one_pass.visits(request) if request else None
        self._response, self._is_clean = response, has_no_remarks(response) if response else bool
        self._unlogged: ValidationResult | None = None  # is the same for the whole group
        self._parameters = {each: one_pass.visits(each.field) for each in operation.parameters}
        self._violations = ViolationCounter(tally.logged_violations, settings.redaction)
        self._printed: ViolationCounter | None = None
        self._sizes = SizeCounter(tally.sizes_asked, validator)
        self._categories = [
            each for each in settings.categories if each.place.site.operation == operation.name
        ]
        self._held: list[Exchange] = []
        self._held_bytes = 0
        self._others: list[tuple[Exchange, ValidationResult]] = []

    def add(self, exchanges: list[Exchange], stamps: list[Stamp], size: int) -> None:
        visits, response, is_clean = self._visits, self._response, self._is_clean
        faults: list[Fault] = []
        for exchange, stamp in zip(exchanges, stamps, strict=True):
            body, answer, time = exchange.request, exchange.response, exchange.time
            if time is None:
                time = -math.inf
            if visits is not None and type(body) in JSON_TYPES:
                visits[type(body)](body, time, faults)
                if faults:
                    self._add_faults(exchange, stamp, time, faults)
                    faults = []
            else:
                self._add_other(exchange, stamp, time)
            if self._parameters:
                self._add_parameters(exchange, stamp, time)
            if not (response and type(answer) in JSON_TYPES):
                self._add_other_answer(exchange, stamp)
            elif not is_clean(answer):
                self._violations.add(exchange, stamp, explain(response, answer))
        for exchange in exchanges if self._sizes else ():
            self._sizes.add(exchange)
        if self._categories:
            self._held += (request_only(each, each.request) for each in exchanges)
            self._held_bytes += size
            if self._held_bytes > _MOST_HELD:
                self._compare_categories()

    def finish(self) -> None:
        self._violations.flush()
        if self._printed:
            self._printed.flush()
        self._compare_categories()

    def _add_faults(
        self, exchange: Exchange, stamp: Stamp, time: float, faults: list[Fault]
    ) -> None:
        if self._validator.takes_uploads:  # which a log may show as JSON
            self._add_other(exchange, stamp, time)
        else:
            self._violations.add(exchange, stamp, without_masked(faults))

    def _add_other_answer(self, exchange: Exchange, stamp: Stamp) -> None:
        """Count a response that is a stream, cut or absent, or is of another media type."""
        operation = self._validator.operation
        if exchange.response is not _NOT_LOGGED:
            self._note(exchange, stamp, validate_response(operation, exchange))
        elif self._response and exchange.printed_response is not None:
            self._add_printed(exchange, stamp, self._response)
        else:
            self._unlogged = self._unlogged or validate_response(operation, exchange)
            self._note(exchange, stamp, self._unlogged)

    def _add_printed(self, exchange: Exchange, stamp: Stamp, field: Field) -> None:
        result = validate_printed(field, exchange.printed_response)
        if result.gap:
            self._note(exchange, stamp, result)
            return
        printed = self._tally.printed[self._validator.operation.name]
        printed.count += 1
        if result.faults:
            printed.invalid += 1
            if not self._printed:
                self._printed = ViolationCounter(printed.violations, self._settings.redaction)
            self._printed.add(exchange, stamp, result.faults)

    def _add_other(self, exchange: Exchange, stamp: Stamp, time: float) -> None:
        """Count a body that is a form, cut or absent, or is of another media type."""
        validator = self._validator
        result = validate_request_body(validator.operation, validator.request_field, exchange)
        self._note(exchange, stamp, result)
        field, body = result.field, result.body
        if field and field is not validator.request_field:
            if body is not UNSTATED:
                self._one_pass.visits(field)[type(body)](body, time, [])
            self._others += (
                [(request_only(exchange, exchange.request), result)] if self._categories else ()
            )

    def _add_parameters(self, exchange: Exchange, stamp: Stamp, time: float) -> None:
        result = self._validator.validate_parameters(exchange)
        for parameter, value in (result.parameters or {}).items():
            self._parameters[parameter][type(value)](value, time, [])
        if result.faults:
            self._violations.add(exchange, stamp, result.faults)

    def _note(self, exchange: Exchange, stamp: Stamp, result: ValidationResult) -> None:
        if result.gap:
            self._tally.gaps[result.gap] += 1
        if result.faults:
            self._violations.add(exchange, stamp, result.faults)

    def _compare_categories(self) -> None:
        """Compare the held requests, as a column of values takes little longer than one."""
        if self._held:
            redaction = self._settings.redaction
            tally_unknown(
                self._tally, self._validator, self._held, self._others, self._categories, redaction
            )
        self._held, self._others, self._held_bytes = [], [], 0
