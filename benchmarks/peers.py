"""The commands that are compared."""

import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from benchmarks.atlas.requests import Json

ROOT = Path(__file__).parents[1]
DRIFTLINT = Path(sys.executable).with_name("driftlint")
SPEC_VALIDATOR = Path(sys.executable).with_name("openapi-spec-validator")
LOOP = (sys.executable, Path(__file__).with_name("loops.py"))
REDOCLY_VERSION = "2.77.0"
ORIGIN = "http://atlas.invalid"


@cache
def redocly() -> Path | None:
    """Installed on first use. None if Node is absent."""
    if not (shutil.which("node") and shutil.which("npm")):
        print("Node is not installed, so Redocly is left out.", file=sys.stderr)
        return None
    folder = ROOT / ".venvs" / f"redocly-{REDOCLY_VERSION}"
    program = folder / "node_modules/.bin/redocly"
    if not program.exists():
        install = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--no-fund"]
        package = f"@redocly/cli@{REDOCLY_VERSION}"
        subprocess.run([*install, "--prefix", folder, package], check=True)
    return program


def in_redocly_layout(record: Json) -> Json:
    headers = {"content-type": "application/json"}
    request = {"method": record["method"], "url": ORIGIN + record["path"], "headers": headers}
    return {
        "timestamp": record["timestamp"],
        "request": request | {"body": record["request_body"]},
        "response": {
            "status": record["status"],
            "headers": headers,
            "body": record["response_body"],
        },
    }
