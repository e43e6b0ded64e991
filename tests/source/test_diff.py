"""What `diff` makes of an app that does not parse or states no version."""

import pytest
from source.kit import commit, said, write
from support.cli import driftlint as command

import driftlint

SCHEMAS = "from pydantic import BaseModel\nclass Order(BaseModel):\n    parcels: int\n"
BROKEN = "def half(:\n"
MAIN = """
import helpers, routes
from fastapi import FastAPI
from schemas import Order
app = FastAPI()
app.include_router(routes.router)
@app.post("/quote")
def quote(order: Order): ...
"""
ROUTES = "import fastapi\nrouter = fastapi.APIRouter()\n@router.post('/b')\ndef b(size: int): ...\n"
SOUND = {"main.py": MAIN, "schemas.py": SCHEMAS, "routes.py": ROUTES, "helpers.py": ""}


@pytest.mark.parametrize(
    ("old", "new", "code", "says"),
    [
        ({}, {"schemas.py": BROKEN}, 2, "schemas.py:1: not valid Python"),
        ({}, {"helpers.py": BROKEN}, 0, "Not checked: helpers.py:1"),
        ({}, {"routes.py": BROKEN}, 2, "routes.py:1: not valid Python"),
        ({"schemas.py": BROKEN}, {}, 0, "Not checked: schemas.py:1"),
        ({"schemas.py": BROKEN, "routes.py": BROKEN}, {}, 2, ".py:1: not valid Python"),
        ({"helpers.py": BROKEN}, {"helpers.py": "", "schemas.py": BROKEN}, 2, "schemas.py:1"),
        ({"schemas.py": BROKEN}, {"schemas.py": SCHEMAS}, 0, "its old version cannot be read"),
        ({"helpers.py": BROKEN}, {}, 0, "Not checked: helpers.py:1"),
        ({"helpers.py": BROKEN}, {"schemas.py": f"{SCHEMAS}    zone: str"}, 1, "`zone` is new"),
    ],
)
def test_a_file_that_does_not_parse_is_no_pass(tmp_path, old, new, code, says):
    commit(write(tmp_path, SOUND | old))
    run = command("diff", cwd=write(tmp_path, new))
    assert run.code == code
    assert says in " ".join((run.out + run.err).split())


@pytest.mark.parametrize(
    ("made", "is_stated"),
    [
        ("flask.Flask(__name__)", False),
        ("fastapi.FastAPI(version=release.current())", False),
        ("fastapi.FastAPI(version='2.0')", True),
        ("fastapi.FastAPI()", True),  # which publishes 0.1.0
    ],
)
def test_only_a_version_that_the_app_publishes_must_be_raised(tmp_path, made, is_stated):
    opening = f"import fastapi, flask, release\napp = {made}\n@app.post('/a')\ndef a(): ...\n"
    write(tmp_path, {"old.py": f"{opening}@app.post('/b')\ndef b(): ...", "new.py": opening})
    report = driftlint.diff(tmp_path / "old.py", tmp_path / "new.py")
    assert said(report) == ["breaking-change", *["unversioned-change?"] * is_stated]
