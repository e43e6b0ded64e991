"""The example service's incidents, as `fuzz` and `replay` see them."""

import time

import pytest
from support.cli import driftlint
from support.service import MODEL_OPTIONS, SPEC, service

from example_service.client import SAMPLES

SHOPPER = {
    "model_version": "v2.1.3",
    "user_segment": "vip",
    "monthly_spend": 9,
    "days_since_order": 3,
}


@pytest.fixture(scope="module")
def healthy():
    with service() as running:
        yield running


def fuzz(running, *options):
    spec = f"{running.url}/openapi.yaml"
    return driftlint("fuzz", spec, "--url", running.url, "--format", "json", *options)


def by_operation(run):
    loud = [each for each in run.report["findings"] if each["severity"] != "note"]
    return {(each["rule"], each["operation"].split("/", 2)[2], each["field"]) for each in loud}


def test_the_healthy_service_is_clean_and_its_record_is_a_log(healthy, tmp_path):
    record = tmp_path / "run.jsonl"
    run = fuzz(healthy, "--fail-on", "warning", "--record", record, *MODEL_OPTIONS)
    assert (run.code, run.findings) == (0, set())
    assert all(each["reached"] for each in run.report["fuzz"]["operations"])
    assert run.report["coverage"]["not_checked"] == []
    replayed = driftlint("replay", record, "--url", healthy.url, "--format", "json")
    assert (replayed.code, replayed.findings) == (0, set())
    assert {(each["logged"], each["now"]) for each in replayed.report["replay"]["outcomes"]} == {
        ("accepted", "accepted"),
        ("rejected", "rejected"),
    }


def test_what_the_server_alone_shows():
    drifts = ("required-temperature", "low-cap", "lost-batch-ids", "stale-version")
    with service(*(part for name in drifts for part in ("--drift", name))) as running:
        run = fuzz(
            running, "--exclude", "*/classify", "--exclude", "*/embed", "--exclude", "*/infer"
        )
    assert by_operation(run) == {
        ("false-required", "recommend", "temperature"),
        # It calls any version that it does not know missing.
        *(
            ("misleading-error", name, "model_version")
            for name in ("recommend", "classify/batch", "classify/stream")
        ),
        *(
            (rule, f"classify/{way}", "instances")
            for rule in ("tight-bound", "batch-mismatch")
            for way in ("batch", "stream")
        ),
    }
    bounds = [each for each in run.report["findings"] if each["rule"] == "tight-bound"]
    assert all("`maxItems: 64`" in each["help"] for each in bounds)


def test_a_value_that_spec_and_server_both_lack_takes_the_model():
    with service("--drift", "vip-refused", "--drift", "stale-version") as running:
        run = fuzz(running, "--exclude", "*/classify*", "--exclude", "*/embed", *MODEL_OPTIONS)
    assert run.finding("stale-enum", "user_segment")["values"] == ["vip"]
    evidence = run.finding("stale-enum", "user_segment")["evidence"]
    assert ['refuses "vip"' in str(each) for each in evidence] == [False, True]
    assert run.finding("stale-enum", "model_version")["values"] == ["v2.1.3"]


def test_replay_shows_swapped_labels_and_mended_rejections(healthy, tmp_path):
    log = tmp_path / "night.jsonl"
    with service("--drift", "swapped-labels", "--drift", "vip-refused", "--log", log) as drifted:
        for name in ("one", "six", "seven"):
            drifted.http.post("/v1/classify", json={"pixels": SAMPLES[name]})
        for _ in range(3):
            drifted.http.post("/v1/recommend", json=SHOPPER)
        night = tmp_path / "copy.jsonl"
        while log.read_text().count("\n") < 6:  # the log is written in batches
            time.sleep(0.01)
        night.write_text("".join(log.read_text().splitlines(keepends=True)[:6]))
        options = ["--url", drifted.url, "--against", healthy.url, "--spec", SPEC]
        canary = driftlint("replay", night, *options, "--format", "json")
    assert canary.finding("prediction-changed", "label")["values"] == ["seven", "one"]
    assert canary.finding("prediction-changed", "")["count"] == 3
    assert canary.findings == {
        ("prediction-changed", "response", "label"),
        ("prediction-changed", "body", ""),
        ("dead-enum", "body", "user_segment"),
    }
    assert set(canary.report["replay"]["latency_ms"]) == {drifted.url, healthy.url}

    patched = driftlint("replay", night, "--url", healthy.url, "--format", "json").report
    first = {"logged": "rejected", "now": "accepted", "count": 3, "first_at": f"{night}:4"}
    assert patched["replay"]["outcomes"][0] == first
