from xml.etree import ElementTree

import pytest
from support.apis import fields, record, spec_for, triage

SPEC = spec_for(fields(text={"type": "string"}))
SPEC["paths"]["/status"] = {"get": {"responses": {"200": {"description": "OK"}}}}


def probes(path, count=1000, method="GET"):
    return [record(method=method, path=path)] * count


def verdict(folder, spec, log, limit):
    """The exit status, which JSON and JUnit must agree with, and the counts."""
    run = triage(folder, spec, log, "--fail-above", limit)
    junit = triage(folder, spec, log, "--fail-above", limit, output="junit")
    gate = run.report["gate"]
    assert run.code == junit.code == int(ElementTree.fromstring(junit.out).get("failures"))
    assert gate["passed"] == (run.code == 0)
    return run.code, gate["failed"], gate["requests"]


@pytest.mark.parametrize(
    ("limit", "code"), [("7%", 0), ("0.07", 0), ("6,9 %", 1), (".069", 1), ("0", 1)]
)
def test_only_a_share_above_the_limit_fails(tmp_path, limit, code):
    log = [record({})] * 93 + [record({}, 422)] * 7
    assert verdict(tmp_path, None, log, limit) == (code, 7, 100)


@pytest.mark.parametrize("spec", [SPEC, None], ids=["spec", "no spec"])
def test_every_failure_counts_and_no_probe_does(tmp_path, spec):
    log = [record({}, status) for status in (200, 200, 422, 500, 503, 429, 401)]
    log += [record({}, 200, {"error": "the model failed"})]
    log += probes("/healthz") + probes("/status") + probes("/v1/models") + probes("/jobs/17")
    log += probes("/health", method="POST") + probes("/predict", method="OPTIONS")
    assert verdict(tmp_path, spec, log, "50%") == (1, 6, 8)


@pytest.mark.parametrize(
    "log",
    [
        probes("/healthz"),
        probes("/status"),
        [record(None, 404, path="/login")] * 5,
        [record({}, 307)] * 5,
    ],
    ids=["probes", "unusual probes", "404", "redirects"],
)
def test_a_log_without_an_inference_request_never_passes(tmp_path, log):
    assert verdict(tmp_path, None, log, "5%") == (1, 0, 0)


def test_404s_on_an_inference_route_fail_the_gate_without_their_bodies(tmp_path):
    assert verdict(tmp_path, None, [record(None, 404)] * 5, "5%") == (1, 5, 5)


@pytest.mark.parametrize("path", ["/predict", "/price?size=3"])
def test_a_get_can_be_an_inference_request(tmp_path, path):
    assert verdict(tmp_path, None, probes(path, 9) + probes("/healthz"), "5%") == (0, 0, 9)


def test_a_sampled_success_stands_for_those_left_out(tmp_path):
    log = [record({}, sample_rate=0.1)] * 10 + [record({}, 500)] * 2
    log += [record(method="GET", path="/healthz", sample_rate=0.1)] * 50
    assert verdict(tmp_path, None, log, "5%") == (0, 2, 102)


@pytest.mark.parametrize("limit", ["5", "100%", "-1%", "nan", ""])
def test_what_is_no_share(tmp_path, limit):
    run = triage(tmp_path, None, [record({})], f"--fail-above={limit}")
    assert (run.code, "such as 0.05 or 5%" in run.err) == (2, True)
