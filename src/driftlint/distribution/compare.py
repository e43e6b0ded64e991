"""Compares a log's sampled inputs with a reference, with its models, or with its own start."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from driftlint.bind import Link
from driftlint.core.errors import UnusableInput
from driftlint.core.field_path import FieldPath
from driftlint.core.names import folded
from driftlint.core.places import Site
from driftlint.core.source import Source, in_file
from driftlint.core.wording import listed
from driftlint.distribution.against_summary import SummaryExpectation
from driftlint.distribution.against_training import TrainingExpectation
from driftlint.distribution.change import ChangeScope, InputChange, InputDrift, Yardstick
from driftlint.distribution.columns import LEAST_VALUES, Feature, FeatureValues, category_of
from driftlint.distribution.expectation import Expectation
from driftlint.distribution.matching import links_of, table_columns, trainings
from driftlint.distribution.profile import Reference, RouteSummary
from driftlint.distribution.requests import SampledColumns, independent
from driftlint.distribution.route import changes_in
from driftlint.distribution.summary import FieldSummary, summarise
from driftlint.evidence.collect.cells import Cell, cell_of
from driftlint.evidence.collect.input_sample import SampledRoute
from driftlint.evidence.collect.tally import Tally
from driftlint.spec import Contract, Field
from driftlint.spec.sites import fields_along
from driftlint.validate.routes import Router

_FEW = f"with fewer than {LEAST_VALUES} values"
_UNKNOWN = "that the reference lacks"
_OTHER_KIND = "that the reference spells otherwise"
_TRANSFORMED = "that the server seems to transform"
_STARTS = (8, 2)  # the first eighth of a log stands for its past, and else the first half


class InputComparison:
    """The comparison of one tally's samples, which gathers what it could not compare."""

    def __init__(
        self, tally: Tally, contract: Contract | None, links: Sequence[Link], *, hides_names: bool
    ) -> None:
        self._samples = sorted(tally.inputs.ranked())
        self._contract, self._links, self._hides_names = contract, links, hides_names
        self._changes: list[InputChange] = []
        self._compared: dict[Yardstick, set[tuple[SampledRoute, Feature]]] = defaultdict(set)
        self._gaps: dict[str, dict[tuple[str, str], None]] = defaultdict(dict)
        self._left_out: dict[str, None] = {}

    def against(self, reference: Reference | None) -> InputDrift:
        """Return the changes from a reference or, for the features that it lacks, from training."""
        by_route = self._by_route(reference.routes if reference else ())
        tables = [e for e in reference.routes if e.operation is None] if reference else []
        shared, sent = False, dict[str, None]()
        for route, sample in self._samples:
            sampled, expectations = independent(sample), dict[Feature, Expectation]()
            if reference:
                logged = by_route.get(route)
                summaries = self._logged(logged, sampled) if logged else {}
                for table in () if logged else tables:
                    summaries |= self._tabled(route, table, sampled)
                shared |= bool(summaries)
                sent |= {str(f.whole): None for f in sampled.columns if f.part != "response"}
                expectations = dict(
                    self._expected(route, sampled, summaries, reference, not logged)
                )
            self._changes += self._compare(route, sampled, expectations)
        if reference and not shared:
            raise _no_shared_field(reference, list(sent), hides_names=self._hides_names)
        return self._result()

    def over_time(self) -> InputDrift:
        """Return the breaks that began within the log, and those that training shows."""
        for route, sample in self._samples:
            self._changes += self._breaks(route, independent(sample))
        return replace(self._result(), gaps={})

    def _breaks(self, route: SampledRoute, sampled: SampledColumns) -> list[InputChange]:
        found: dict[Feature, InputChange] = {}
        for fraction in _STARTS:
            for change in self._since_start(route, sampled, fraction):
                found.setdefault(change.feature.whole, change)
        breaks = (each for each in self._compare(route, sampled, {}) if each.departure.is_break)
        return [*found.values(), *(each for each in breaks if each.feature.whole not in found)]

    def _compare(
        self, route: SampledRoute, sampled: SampledColumns, expected: Mapping[Feature, Expectation]
    ) -> list[InputChange]:
        """Return the changes from what is expected and, of the other features, from training."""
        usable = [f for f in self._usable(route, sampled) if f not in expected]
        trained: dict[Feature, Expectation] = {}
        for feature, (training, link) in trainings(usable, links_of(route, self._links)).items():
            expectation = TrainingExpectation(training, training.at or in_file(link.model))
            column = sampled.columns[feature]
            if expectation.limits and not column.is_enough:
                self._skip(_FEW, route, feature)
            elif expectation.limits and column.is_numeric and column.present >= LEAST_VALUES:
                trained[feature] = expectation
        changes = list(changes_in(route, sampled, trained))
        broken = sum(
            1 + each.more_positions
            for each in changes
            if each.departure.kind in ("range", "unit") and each.scope == ChangeScope()
        )
        if 3 <= broken >= 0.6 * len(trained):  # as by a scaler that is not in the model's file
            for feature in trained:
                self._skip(_TRANSFORMED, route, feature)
            changes, trained = [], {}
        for feature, each in (*expected.items(), *trained.items()):
            self._compared[each.yardstick].add((route, feature.whole))
        return [*changes_in(route, sampled, expected), *changes]

    def _since_start(
        self, route: SampledRoute, sampled: SampledColumns, fraction: int
    ) -> Iterator[InputChange]:
        count = max(len(sampled.requests) // fraction, LEAST_VALUES)
        if len(sampled.requests) < count + LEAST_VALUES:
            return
        at, expectations = Source("log", sampled.requests[0].example[0]), {}
        for feature in _finest(self._usable(route, sampled)):
            column = sampled.columns[feature].of(range(count))
            if column.is_enough:
                summary = summarise(feature, column, is_log=True)
                spellings = column.spellings if summary.categories else {}
                expectations[feature] = SummaryExpectation(summary, "earlier", at, False, spellings)
                self._compared["earlier"].add((route, feature.whole))
        for change in changes_in(route, sampled, expectations):
            departure = change.departure
            # Over hours, ranges wander and new categories come, with nothing at fault.
            is_plain = departure.kind != "range" and (
                departure.kind != "unseen" or (departure.share or 0) >= 0.2
            )
            if departure.is_break and is_plain and change.scope.since is not None:
                yield change

    def _usable(self, route: SampledRoute, sampled: SampledColumns) -> list[Feature]:
        """Return the features that have a distribution, and a name that may be shown."""
        named = [f for f in sampled.columns if not self._hides_names or self._is_named(route, f)]
        self._left_out |= {str(f.whole): None for f in named if f in sampled.left_out}
        return [feature for feature in named if feature not in sampled.left_out]

    def _is_named(self, route: SampledRoute, feature: Feature) -> bool:
        fields = self._fields(route, feature)
        return any(each.site.path == feature.path for each in fields) and not feature.name

    def _fields(self, route: SampledRoute, feature: Feature) -> list[Field]:
        site = Site(route.operation, feature.part, feature.path)
        return fields_along(self._contract, site) if self._contract else []

    def _expected(
        self,
        route: SampledRoute,
        sampled: SampledColumns,
        summaries: Mapping[Feature, FieldSummary],
        reference: Reference,
        is_table: bool,
    ) -> Iterator[tuple[Feature, Expectation]]:
        # Values that have turned into free text are a change, if the reference has categories.
        texts = (f for f, why in sampled.left_out.items() if why == "free text" and f in summaries)
        usable = self._usable(route, sampled) + [
            feature for feature in texts if summaries[feature].categories and not self._hides_names
        ]
        known = {feature.whole for feature in summaries}
        for feature in usable:
            column = sampled.columns[feature]
            is_sent = feature.part != "response" and column.present >= len(column.values) / 10
            if feature.whole not in known and is_sent:
                self._skip(_UNKNOWN, route, feature)
        for feature in _finest([each for each in usable if each in summaries]):
            column, summary = sampled.columns[feature], summaries[feature]
            spellings = {**self._listed(route, feature, summary), **reference.spellings}
            at = in_file(reference.name)
            expectation = SummaryExpectation(summary, "reference", at, is_table, spellings)
            if not (column.is_enough and summary.is_enough):
                self._skip(_FEW, route, feature)
            elif not expectation.has_kind_of(column):
                self._skip(_OTHER_KIND, route, feature)
            else:
                yield feature, expectation

    def _listed(
        self, route: SampledRoute, feature: Feature, summary: FieldSummary
    ) -> dict[bytes, Cell]:
        """Return the values of a field's enum by their digests, which is all that a profile has."""
        fields = self._fields(route, feature) if summary.categories else ()
        leaves = (leaf for each in fields if each.site.path == feature.path for leaf in each.leaves)
        cells = (cell_of(value) for leaf in leaves for value in leaf.schema.listed_values or ())
        return {category_of(cell): cell for cell in cells}

    def _logged(self, logged: RouteSummary, sampled: SampledColumns) -> dict[Feature, FieldSummary]:
        summaries = {each.feature: each for each in logged.fields}
        for feature in summaries:
            _add_if_dropped(sampled, feature)
        return {feature: each for feature, each in summaries.items() if feature in sampled.columns}

    def _tabled(
        self, route: SampledRoute, table: RouteSummary, sampled: SampledColumns
    ) -> dict[Feature, FieldSummary]:
        links = links_of(route, self._links)
        found = table_columns(table.fields, sampled.columns, links)
        # A column that no request has is as often the target, so the contract must name it.
        unused = {folded(each.name) for each in table.fields if each not in found.values()}
        for holder in {f._replace(path=FieldPath(f.path[:-1])) for f in found if not f.name}:
            fields = (e for e in self._fields(route, holder) if e.site.path == holder.path)
            for name in sorted({name for each in fields for name in each.schema.names}):
                if folded(name) in unused:
                    _add_if_dropped(sampled, holder._replace(path=holder.path.child(name)))
        return table_columns(table.fields, sampled.columns, links)

    def _by_route(self, routes: Sequence[RouteSummary]) -> dict[SampledRoute, RouteSummary]:
        """Return the summary of each route. One that was made without a contract has its path."""
        contract, found = self._contract, defaultdict(list)
        router = Router(contract) if contract and routes else None
        for each in routes:
            method, _, path = (name := each.operation or "").partition(" ")
            if contract and router and name and name not in contract.operations:
                if path.startswith("/"):
                    name = matched.operation.name if (matched := router.match(method, path)) else ""
                elif len(self._samples) == 1:  # its records had no path
                    name = self._samples[0][0].operation
            found[SampledRoute(name, each.model)].append(each)
        by_route = {}
        for route, own in ((route, own) for route, own in found.items() if route.operation):
            sizes = [max((field.requests for field in each.fields), default=0) for each in own]
            if max(sizes) < 0.9 * sum(sizes):
                raise UnusableInput(
                    f"The reference has several summaries of {route.operation}. Write one profile, "
                    "with `driftlint inspect LOG... --spec CONTRACT`."
                )
            by_route[route] = own[sizes.index(max(sizes))]
        return by_route

    def _skip(self, reason: str, route: SampledRoute, feature: Feature) -> None:
        self._gaps[reason][route.operation, str(feature.whole)] = None

    def _result(self) -> InputDrift:
        return InputDrift(
            tuple(self._changes),
            frozenset(route.operation for own in self._compared.values() for route, _ in own),
            {yardstick: len(own) for yardstick, own in self._compared.items()},
            {reason: tuple(fields) for reason, fields in self._gaps.items()},
            tuple(self._left_out),
        )


def _finest(features: Sequence[Feature]) -> list[Feature]:
    """Return the features without the vectors whose positions are among them."""
    vectors = {feature.whole for feature in features if feature.position is not None}
    return [feature for feature in features if feature not in vectors]


def _add_if_dropped(sampled: SampledColumns, feature: Feature) -> None:
    """Add a column of missing values for a field that no request has, if its row has others."""
    if feature in sampled.columns or feature.name or feature.path.is_item:
        return
    for other, column in sampled.columns.items():
        if other.part == feature.part and not other.name and _row_of(other) == _row_of(feature):
            absent: list[Cell] = [None] * len(column.values)
            sampled.columns[feature] = FeatureValues(absent, column.owners, column.independence)
            return


def _row_of(feature: Feature) -> tuple[object, ...]:
    path = feature.path[:-1] if feature.position is not None else feature.path
    return path[: max((n + 1 for n, step in enumerate(path) if type(step) is not str), default=0)]


def _no_shared_field(
    reference: Reference, sent: Sequence[str], *, hides_names: bool
) -> UnusableInput:
    cause = f"{reference.name}: shares no field with the traffic, so nothing was compared."
    if hides_names:
        return UnusableInput(f"{cause} Without --no-values, this names the fields of each.")
    names = (str(e.name or e.feature.whole) for route in reference.routes for e in route.fields)
    known = listed(dict.fromkeys(filter(None, names)))
    if any(each.operation is None for each in reference.routes):
        has = f"Its columns are {known}" if known else "It has no header"
        remedy = "Name the columns as the fields, or keep only those of a vector, in its order"
    else:
        operations = listed(dict.fromkeys(each.operation or "" for each in reference.routes), 3)
        has = f"It has {known} in {operations}" if known else "It has no accepted request's body"
        remedy = "Give a log of the same operations, with bodies"
    return UnusableInput(
        f"{cause} {has}; "
        f"the traffic has {listed(sent) or 'no accepted request with a body'}. {remedy}."
    )
