"""Models pickled by the real libraries, read by us and compared with what each library does."""

import subprocess

import pytest
from models.pickle_truth import assert_agrees, saved
from support.cli import FIXTURES
from support.environments import environment

pytestmark = pytest.mark.integration


@pytest.mark.parametrize(
    ("libraries", "script", "file"),
    [("pickles", "regenerate.py", "current"), ("pycaret", "regenerate_pycaret.py", "pycaret")],
)
def test_each_model_states_what_its_library_does(tmp_path, libraries, script, file):
    command = [environment(libraries) / "python", "-B", FIXTURES / "models" / "pickles" / script]
    subprocess.run([*command, tmp_path], cwd=tmp_path, check=True)
    models = saved(tmp_path, file)
    assert models.keys() == saved(FIXTURES / "models" / "pickles", file).keys()
    for name, (record, truth) in models.items():
        assert_agrees(file, name, record, truth)
