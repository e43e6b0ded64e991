"""Merging leaves out no part of a tally."""

from dataclasses import fields

import pytest
from evidence.kit import knows, lay_out, named, ok, refused

from driftlint.bind import compare_models
from driftlint.config import Api, LogFields
from driftlint.core.places import Site
from driftlint.evidence.collect.categories import categories_of
from driftlint.evidence.collect.gather import collect
from driftlint.evidence.collect.settings import TallySettings
from driftlint.evidence.collect.tally import Tally
from driftlint.models import read_models
from driftlint.spec import load_contract
from driftlint.traffic import ReadStats, read_traffic

[PLAIN] = ok("small")
LOG = [
    *ok("vip", at=0),
    *refused("small", at=1),
    *refused("vip", named("enum"), at=2),
    {**PLAIN, "path": "/predict?explain=1", "duration_ms": 9, "validation_ms": 2},
    {**PLAIN, "path": "/other"},
    {**PLAIN, "status": 201, "request_body": "not JSON"},
    {**PLAIN, "status": 500},
    {**PLAIN, "status": 401},
    {**PLAIN, "response_body": {"score": float("nan")}},
]


@pytest.mark.parametrize("part", [each.name for each in fields(Tally)])
def test_each_part_is_merged(part):
    models = read_models(lay_out({"enum": ["small"]}, LOG, knows("small")))
    contract = load_contract("openapi.yaml")
    categories = categories_of(compare_models(contract, models, Api("")).vocabularies)
    exchanges = read_traffic(["log.jsonl"], LogFields(), ReadStats())
    settings = TallySettings(categories=categories, keeps_timeline=True, sampled_inputs=4096)
    whole = collect(exchanges, contract, settings)
    whole.by_label["a"].count = whole.left_out = whole.only_errors = whole.without_grpc_status = 1
    whole.unrouted = 1  # only a spec of several operations leaves a record so
    site = Site("POST /predict", "body")
    whole.sizes_asked[site].followed = 1
    whole.error_violations[site, "type"][()].count = 1
    printed = whole.printed[site.operation]
    printed.count = printed.invalid = printed.violations[site, "value"][()].count = 1
    merged = Tally()
    assert getattr(merged, part) != getattr(whole, part)
    merged.merge(whole)
    assert getattr(merged, part) == getattr(whole, part)
