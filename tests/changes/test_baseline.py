from support.apis import fields, spec_for, write_spec
from support.cli import driftlint

DIFF = ("diff", "old.yaml", "openapi.yaml", "--baseline=baseline.json", "--format=json")


def test_an_accepted_break_passes_and_the_next_one_does_not(tmp_path):
    def write(values, name="openapi.yaml"):
        write_spec(tmp_path, spec_for(fields(mode={"enum": values})), name)

    write(["a", "b", "c"], "old.yaml")
    write(["a", "b"])
    assert driftlint(*DIFF, "--write-baseline", cwd=tmp_path).code == 0
    run = driftlint(*DIFF, cwd=tmp_path)
    assert (run.code, run.report["findings"], run.report["exempted"]) == (0, [], {"baselined": 1})
    write(["a"])
    run = driftlint(*DIFF, cwd=tmp_path)
    assert run.findings == {("breaking-change", "body", "mode"), ("unversioned-change", None, None)}
    assert run.finding("breaking-change")["values"] == ["b"]
