"""Code that cannot be followed is named, and the rest is checked. None of it is run."""

import pytest
from source.kit import DUMPED, app, project, said, write

import driftlint

STALE = ["stale-enum vehicle drone"]
CYCLE = {"a.py": "from b import B\nA = int", "b.py": "from a import A\nB = A"}
DOUBLING = "".join(f"def f{n}(): f{n + 1}(); f{n + 1}()\n" for n in range(25)) + "def f25(): pass\n"


@pytest.mark.parametrize(
    ("setup", "fields", "files", "gap"),
    [
        ("import broken", {}, {"broken.py": "def (:"}, "broken.py:1: not valid Python"),
        ("import broken", {}, {"broken.py": b"x = '\xe9'"}, "broken.py"),
        ("import broken", {}, {"broken.py": "(" * 5000}, "broken.py"),
        ("import large", {}, {"large.py": "#" * (5 << 20)}, "over the limit of 4 MiB"),
        ("from a import A", {"note": "A"}, CYCLE, "is imported in a cycle"),
        ("from fleet import Note", {"note": "Note"}, {}, "the type `Note` cannot be worked out"),
        (f"{DOUBLING}", {"note": "f0()"}, {}, "too long"),
    ],
    ids=["syntax", "encoding", "nesting", "size", "cycle", "type", "steps"],
)
def test_what_cannot_be_read_is_named(tmp_path, setup, fields, files, gap):
    folder = write(project(tmp_path, app(model="retrained", setup=setup, **fields)), files)
    report = driftlint.check(folder)
    assert said(report) == STALE
    assert gap in " ".join(report.coverage.not_checked)


@pytest.mark.parametrize(
    "code",
    [
        "while True:\n    pass",
        "def again(n):\n    return again(n + 1)\nagain(0)",
        "big = 9 ** 9 ** 9",
        "big = 1 << 10 ** 12",
        "big = 'x' * 10 ** 12",
        "big = [0] * 10 ** 12",
        "big = list(range(10 ** 12))",
        "big = 'x'.ljust(10 ** 12)",
        "big = f'{1:1000000000000}'",
        "big = '%1000000000000d' % 1",
        "big = '{:1000000000000}'.format(1)",
        "big = np.zeros(10 ** 12)",
        "big = [0]\nfor _ in range(99):\n    big = big + big",
        "big = 'xx'\nfor _ in range(99):\n    big = big.replace('x', big)",
        "big = 9\nfor _ in range(99):\n    big *= big",
        "own = []\nown.append(own)\nprint(str(own), own == own)",
        "class Own(Own): pass",
        f"{DOUBLING}f0()",
    ],
)
def test_code_that_would_never_end_is_no_hindrance(tmp_path, code):
    source = app(model="retrained", setup=code)
    assert said(driftlint.check(project(tmp_path, source))) == STALE


def test_neither_the_app_nor_its_pickle_is_run(tmp_path):
    mark = tmp_path / "ran"
    source = app(
        f"open({str(mark)!r}, 'w').write('x')\nother.predict([[d.parcels]])\n{DUMPED}",
        "retrained",
        f"Path({str(mark)!r}).touch()\nother = pickle.load(open('other.pkl', 'rb'))",
    )
    touches = f"cos\nmkdir\n(V{mark}\ntR.".encode()
    assert STALE[0] in said(driftlint.check(project(tmp_path, source, **{"other.pkl": touches})))
    assert not mark.exists()
