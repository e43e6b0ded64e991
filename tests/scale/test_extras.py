import pytest
from scale.processes import sharded


@pytest.mark.parametrize("scheme", ["s3", "gs", "az"])
@pytest.mark.parametrize("absent", [("fsspec",), ("s3fs", "gcsfs", "adlfs")])
def test_an_object_store_names_its_missing_extra(scheme, absent):
    before = f"sys.modules.update(dict.fromkeys({absent}))"
    run = sharded("triage", f"{scheme}://bucket/a.log", before=before)
    assert (run.code, f"pip install 'driftlint[{scheme}]'" in run.err) == (2, True)
