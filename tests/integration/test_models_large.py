"""A model's weights cost no memory."""

import json
import subprocess
import sys

import pytest
from support.cli import COMMAND, FIXTURES, driftlint

pytestmark = pytest.mark.integration

# A child's peak includes its parent's size at the fork, so the parent must be small.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak * (1 if sys.platform == "darwin" else 1024), file=sys.stderr)
"""


def test_500_mb_are_checked_in_under_150(tmp_path):
    small, large = FIXTURES / "demo" / "recommender.onnx", tmp_path / "recommender.onnx"
    subprocess.run([sys.executable, FIXTURES / "models" / "enlarge.py", small, large], check=True)
    assert large.stat().st_size > 500e6
    check = ["check", FIXTURES / "demo" / "openapi.yaml", "--format", "json", "--model"]
    command = [sys.executable, "-c", MEASURE, *COMMAND, *check, large]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    large.unlink()
    messages = [finding["message"] for finding in json.loads(done.stdout)["findings"]]
    expected = driftlint(*check, small, cwd=tmp_path).report["findings"]
    assert messages == [finding["message"] for finding in expected] != []
    assert int(done.stderr) < 150e6
