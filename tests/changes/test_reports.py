"""The changelog, versions, and the options that every command has."""

import pytest
from support.apis import fields, spec_for, write_spec
from support.cli import FIXTURES, driftlint

WIDE, NARROW = (spec_for(fields(size={"enum": values})) for values in (["s", "m"], ["m"]))


@pytest.fixture
def diff(tmp_path):
    def run(old, new, *options, output="json"):
        write_spec(tmp_path, old, "old.yaml")
        write_spec(tmp_path, new, "new.yaml")
        return driftlint("diff", "old.yaml", "new.yaml", "--format", output, *options, cwd=tmp_path)

    return run


def test_only_a_break_calls_for_a_new_version(diff):
    broken = ("breaking-change", "body", "size")
    assert diff(WIDE, NARROW).findings == {broken, ("unversioned-change", None, None)}
    assert diff(WIDE, {**NARROW, "info": {"version": "2"}}).findings == {broken}
    assert diff(NARROW, WIDE).findings == set()


def test_selection_and_severities_apply(diff, tmp_path):
    assert diff(WIDE, NARROW, "--ignore", "breaking-change").code == 0
    assert diff(WIDE, WIDE, "--select", "braking-change").code == 2
    (tmp_path / "driftlint.toml").write_text('[severity]\nbreaking-change = "warning"\n')
    assert diff(WIDE, NARROW).code == 0
    assert diff(WIDE, NARROW, "--fail-on", "warning").code == 1


def test_two_removals_from_one_object_are_both_shown(diff):
    shown = diff(spec_for(fields(a={}, b={})), spec_for(fields()), output="text").out
    assert "`a` was removed" in shown
    assert "`b` was removed" in shown


def test_a_shared_change_is_one_entry_of_the_changelog(diff):
    def twice(spec, **more):
        return {**spec, "paths": {**spec["paths"], "/batch": spec["paths"]["/predict"], **more}}

    assert diff(twice(WIDE), twice(NARROW, **{"/health": {"get": {}}}), output="markdown").out == (
        "## API changes\n\n"
        '> `info.version` is still `"1"` after 2 breaking changes.\n\n'
        "### Breaking changes\n\n"
        "#### `POST /batch`, `POST /predict`\n\n"
        '- `size` may no longer be `"s"`.\n\n'
        "### Compatible changes\n\n"
        "- `GET /health` is new.\n\n"
        "---\n\n"
        "2 errors, 1 warning, 1 note. Checked 3 operations against `old.yaml`.\n"
    )


def test_a_specs_text_stays_text_in_the_changelog(diff):
    old = spec_for(fields(size={"enum": ["m", "<img src=x> @team [a](b)"]}))
    assert '`"<img src=x> @team [a](b)"`' in diff(old, NARROW, output="markdown").out


def test_specs_without_operations_are_refused(diff):
    run = diff({**WIDE, "paths": {}}, {**WIDE, "paths": {}})
    assert run.code == 2
    assert "nothing can be compared" in run.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spec_saved_another_way_is_the_same(tmp_path, encoding):
    original = FIXTURES / "diff/old.yaml"
    (saved := tmp_path / "spec.txt").write_text(original.read_text(), encoding, newline="\r\n")
    assert driftlint("diff", original, saved, "--format", "json").report["findings"] == []
