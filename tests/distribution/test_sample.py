"""The sample of inputs is bounded, merges in any order, and is taken only when it is of use."""

import pickle
from random import Random

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from support.shop import changes, write_log, write_records, write_spec

from driftlint.core.exchange import Exchange
from driftlint.distribution.columns import cells_in
from driftlint.evidence.collect.gather import collect
from driftlint.evidence.collect.outline import Outline
from driftlint.evidence.collect.settings import TallySettings
from driftlint.evidence.collect.tally import Tally


def exchanges(count):
    random = Random(1)
    for line in range(count):
        size = random.choice([1, 1, 1, 3000])
        body = {"amount": random.randrange(count), "prompt": "write to me@example.com " * size}
        yield Exchange("log", line, "POST", "/predict", 200, body, {"score": line}, time=line)


def sample_of(tally):
    [sample] = pickle.loads(pickle.dumps(tally)).inputs.values()
    return sample


@pytest.mark.parametrize("shards", [2, 7])
def test_shards_merge_to_the_same_bounded_sample(shards):
    log, scope = list(exchanges(3000)), TallySettings(sampled_inputs=4096)
    whole, merged = collect(log, None, scope), Tally()
    parts = [collect(log[start::shards], None, scope) for start in range(shards)]
    for part in Random(shards).sample(parts, shards):
        merged.merge(part)
    assert sample_of(merged) == sample_of(whole)
    outlined = whole.successes["POST /predict"].sample
    assert 500 < len(sample_of(whole).by_hash) < 1500
    held = [cells_in(each) for each in sample_of(whole).by_hash.values()]
    held += [Outline.unpacked(each.outline) for each in outlined.by_hash.values()]
    assert b"example.com" not in pickle.dumps((whole, held))


def test_nothing_is_sampled_unless_it_is_asked_for():
    assert collect(exchanges(10), None, TallySettings()).inputs == {}


SCALARS = st.sampled_from([None, True, 0, 1, -1e308, 1e308, 5e-324, 10**400, "a", "1", "NaN", ""])
KEYS = st.sampled_from(["a", "name", "data", "shape", "columns"])
BODIES = st.recursive(
    SCALARS | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@settings(
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.explicit, Phase.generate],
)
@example([1_000_001.0])
@example([[True, -1e308]])
@given(st.lists(BODIES, min_size=1, max_size=6))
def test_any_bodies_are_like_themselves(tmp_path_factory, bodies):
    folder = tmp_path_factory.mktemp("bodies")
    log = [
        {"path": "/predict", "status": 200, "request_body": {"n": n * 37 % 101, "x": body}}
        for n, body in enumerate((bodies * 100)[:100])
    ]
    one, other = (write_records(folder / name, log) for name in ("one.jsonl", "other.jsonl"))
    assert changes(write_spec(folder, {}), one, other) == []


def test_random_halves_raise_no_alarm(tmp_path, spec):
    logs = [write_log(tmp_path / f"{seed}.jsonl", 100, seed) for seed in range(20)]
    assert [changes(spec, *logs[at : at + 2]) for at in range(0, 20, 2)] == [[]] * 10
