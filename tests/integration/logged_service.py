"""fixtures/logs/logged_app.py under uvicorn, on a free port of 127.0.0.1."""

import os
import socket
import subprocess
from contextlib import contextmanager

from support.cli import FIXTURES
from support.environments import environment


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def logged_service(folder):
    """Gives its address. What it prints is in `app.log` once it has stopped."""
    settings = {key: value for key, value in os.environ.items() if not key.startswith("OTEL_")}
    settings |= {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    uvicorn = [environment("log-writers") / "uvicorn", "--app-dir", FIXTURES / "logs"]
    with socket.create_server(("127.0.0.1", 0)) as listener, (folder / "app.log").open("w") as log:
        command = [*uvicorn, "--fd", str(listener.fileno()), "logged_app:app"]
        output = {"stdout": log, "stderr": log, "pass_fds": [listener.fileno()]}
        with running(command, cwd=folder, env=settings, **output):
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
