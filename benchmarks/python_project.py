"""A generated service of 200 Python files, all of which its app imports, with a 200 MB forest."""

import shutil
import subprocess
from pathlib import Path

from benchmarks.peers import ROOT
from tests.support.environments import environment

ROUTERS, HELPERS, FUNCTIONS = 20, 156, 8

_TRAIN = """
import sys, joblib, numpy as np, pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

random, count = np.random.default_rng(0), 27_000
rows = pd.DataFrame({
    "vehicle": random.choice(["bike", "car", "drone", "van"], count),
    "zone": random.choice(["centre", "suburb"], count),
    "distance_km": random.random(count),
    "parcels": random.integers(1, 9, count),
})
prepare = make_column_transformer((OneHotEncoder(), ["vehicle", "zone"]), remainder="passthrough")
pipeline = make_pipeline(prepare, RandomForestClassifier(100, random_state=0, n_jobs=-1))
joblib.dump(pipeline.fit(rows, random.choice(["early", "on_time", "late"], count)), sys.argv[1])
"""
_FUNCTION = '''
def summary_{n}(records, limit=10):
    """Totals by key."""
    totals = {{}}
    for record in records:
        if record.get("weight", 0) > {n}:
            totals[record["key"]] = totals.get(record["key"], 0) + record["weight"]
    log.debug("%d keys", len(totals))
    return sorted(totals.items(), key=lambda item: -item[1])[:limit]

'''
_SCHEMAS = """from typing import Literal
from pydantic import BaseModel, Field

class Order{n}(BaseModel):
    key: str = Field(max_length=40)
    weight: float = Field(gt=0)
    state: Literal["new", "packed", "sent"] = "new"
    tags: list[str] = []

class Page{n}(BaseModel):
    items: list[Order{n}]
    total: int
"""
_ROUTER = """from fastapi import APIRouter
from app import {helpers}
from app.schemas_{n} import Order{n}, Page{n}

router = APIRouter(prefix="/orders{n}")

@router.get("/")
def listed(limit: int = 10) -> Page{n}:
    return Page{n}(items=[], total=0)

@router.post("/")
def added(order: Order{n}):
    return helpers_{n}.summary_0([order.model_dump()])

@router.put("/{{key}}")
def replaced(key: str, order: Order{n}) -> Order{n}:
    return order
"""


def write_project(folder: Path) -> Path:
    """Write it around the sample project, whose model is replaced."""
    shutil.copytree(ROOT / "fixtures/delivery", folder)
    train = environment("pickles") / "python", "-c", _TRAIN, folder / "models/eta.joblib"
    subprocess.run(train, check=True)
    app = folder / "app"
    functions = "".join(_FUNCTION.format(n=n) for n in range(FUNCTIONS))
    for n in range(HELPERS):
        text = f"import logging\n\nlog = logging.getLogger(__name__)\n\n{functions}"
        (app / f"helpers_{n}.py").write_text(text)
    for n in range(ROUTERS):
        helpers = ", ".join(f"helpers_{each}" for each in range(n, HELPERS, ROUTERS))
        (app / f"schemas_{n}.py").write_text(_SCHEMAS.format(n=n))
        (app / f"routes_{n}.py").write_text(_ROUTER.format(n=n, helpers=helpers))
    imports = "".join(f"from . import routes_{n}\n" for n in range(ROUTERS))
    routers = ", ".join(f"routes_{n}.router" for n in range(ROUTERS))
    (app / "routes.py").write_text(f"{imports}\nROUTERS = [{routers}]\n")
    with (app / "main.py").open("a") as main:
        main.write(
            "\nfrom .routes import ROUTERS\nfor each in ROUTERS:\n    app.include_router(each)\n"
        )
    return folder
