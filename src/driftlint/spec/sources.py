"""Where a spec's bytes may come from: the project's files, and the network only on request."""

from pathlib import Path

from driftlint.core.errors import UnusableInput
from driftlint.documents import read_bytes
from driftlint.documents.document import MAX_BYTES

FETCH_TIMEOUT_S = 30


def is_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def project_root(spec: str) -> Path:
    """The spec's git checkout, else the working directory if it holds the spec, else its folder."""
    folder = Path(spec).resolve().parent
    for candidate in (folder, *folder.parents):
        if (candidate / ".git").exists():
            return candidate
    here = Path.cwd()
    return here if folder.is_relative_to(here) and here != here.parent else folder


def read_source(name: str) -> bytes:
    return _fetch(name) if is_url(name) else read_bytes(name)


def _fetch(url: str) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(url, timeout=FETCH_TIMEOUT_S) as response:
            return bytes(response.read(MAX_BYTES + 1))
    except (OSError, ValueError, HTTPException) as error:
        raise UnusableInput(f"{url}: {error}. Check the address, or give a local copy.") from None
