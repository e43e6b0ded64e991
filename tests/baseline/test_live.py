from support.cli import driftlint
from support.service import service


def test_a_fault_that_fuzz_found_can_be_baselined(tmp_path):
    with service("--drift", "lost-batch-ids") as running:
        spec = running.save_spec(tmp_path)
        fuzz = ("fuzz", spec, "--url", running.url, "--baseline=baseline.json", "--format=json")
        assert driftlint(*fuzz, "--write-baseline", cwd=tmp_path).code == 0
        run = driftlint(*fuzz, cwd=tmp_path)
    assert '"batch-mismatch"' in (tmp_path / "baseline.json").read_text()
    assert (run.code, run.findings) == (0, set())
