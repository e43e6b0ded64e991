"""Small projects around the models of fixtures/projects, which forecast deliveries."""

import shutil
import subprocess
from pathlib import Path
from textwrap import dedent, indent

from support.cli import FIXTURES

import driftlint

MODELS = FIXTURES / "projects" / "models"
IMPORTS = """\
import json, os, pickle
from enum import Enum
from pathlib import Path
from typing import Annotated, Literal, Optional

import joblib
import numpy as np
import pandas as pd
from fastapi import Depends, FastAPI, HTTPException, Request
from pydantic import BaseModel, ConfigDict, Field, field_validator
"""
FIELDS = {
    "vehicle": 'Literal["bike", "car", "van"]',
    "zone": 'Literal["centre", "suburb"]',
    "distance_km": "float",
    "parcels": "int",
}
DUMPED = "model.predict(pd.DataFrame([d.model_dump()]))"


def app(handler=DUMPED, model="pipeline", setup="", **fields):
    """A FastAPI app whose body is `d`. A field that is given as None is left out."""
    lines = "".join(f"    {name}: {kind}\n" for name, kind in (FIELDS | fields).items() if kind)
    load = f'model = joblib.load("{model}.joblib")' if model else ""
    return (
        f"{IMPORTS}\napp = FastAPI()\n{load}\n{dedent(setup)}\n\n"
        f"class Delivery(BaseModel):\n{lines}"
        f'\n@app.post("/forecast")\ndef forecast(d: Delivery):\n{indent(dedent(handler), "    ")}\n'
    )


def write(folder, files):
    """Text is written as it is, and a path is copied."""
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copy(content, path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
    return folder


def project(folder, source, **others):
    """`main.py`, beside the sample files that it names."""
    named = {each.name: each for each in MODELS.iterdir() if f'"{each.name}"' in source}
    return write(folder, {"main.py": source, **named, **others})


def model(name):
    return MODELS / f"{name}.joblib"


def said(report):
    """The errors and warnings, as "rule field value…". A warning ends in "?"."""
    return sorted(
        " ".join(map(str, filter(None, (each.rule, each.field, *_shown(each)))))
        + "?" * (each.severity == "warning")
        for each in report.findings
        if each.severity != "note"
    )


def _shown(finding):
    return finding.values if finding.rule in ("stale-enum", "dead-enum") else ()


def check(folder, *models, **settings):
    return said(driftlint.check(folder, models, **settings))


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def commit(folder):
    git(folder, "init")
    git(folder, "add", "--all")
    git(folder, "commit", "--message", "Change")
