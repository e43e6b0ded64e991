"""Virtual environments for packages that are too large, or too particular, to share ours."""

import fcntl
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def environment(name):
    """The `bin` folder of `.venvs/NAME`, kept in step with `requirements/NAME.txt`."""
    pins = ROOT / "requirements" / f"{name}.txt"
    folder = ROOT / ".venvs" / name
    folder.parent.mkdir(exist_ok=True)
    with (folder.parent / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        installed = folder / "installed.txt"
        if not installed.exists() or installed.read_text() != pins.read_text():
            uv = [sys.executable, "-m", "uv", "--quiet"]
            subprocess.run([*uv, "venv", "--clear", "-p", sys.executable, folder], check=True)
            subprocess.run([*uv, "pip", "install", "-p", folder, "-r", pins], check=True)
            installed.write_text(pins.read_text())
    return folder / "bin"
