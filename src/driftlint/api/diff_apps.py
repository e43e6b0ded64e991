"""The apps that a commit had, and that have since been moved or removed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from driftlint import catalog
from driftlint.api.git import Revision
from driftlint.api.versions import Version
from driftlint.core.errors import UnusableInput
from driftlint.core.places import Clause, Location
from driftlint.core.report import Finding
from driftlint.core.wording import listed
from driftlint.source.signs import STARTS_APP
from driftlint.spec import Contract


def departed_apps(revision: Revision, folder: Path) -> Iterator[tuple[Version, Contract]]:
    """Yields each app that loaded a model, and whose file no longer makes one."""
    for path in revision.changed(folder) if revision.commit else ():
        if path.suffix != ".py" or revision.kind(path) != "blob":
            continue
        is_left = path.is_file() and _starts_app(path.read_bytes())
        if not is_left and _starts_app(revision.read(str(path))):
            with suppress(UnusableInput):
                contract = (version := Version(path.as_posix(), revision)).contract(False)
                if contract.source and contract.source.serving.loads:
                    yield version, contract


def successor(old: Contract, candidates: Sequence[Version]) -> Version | None:
    """The contract that has most of an old one's operations that take something."""
    taking = {
        name for name, each in old.operations.items() if each.request_media or each.parameters
    }
    shared = {each: len(taking & each.contract(False).operations.keys()) for each in candidates}
    return max(filter(shared.get, shared), key=shared.__getitem__, default=None)


def removal(old: Version, contract: Contract) -> Finding:
    """The finding for an app that nothing has replaced."""
    message = f"the app in {old.path} was removed, with {listed(contract.operations, 3)}"
    severity, at = catalog.rule("breaking-change").severity, Location(str(old), 1, 1, "")
    return Finding("breaking-change", severity, "proven", message, Clause(old.path), at)


def _starts_app(content: bytes) -> bool:
    return bool(STARTS_APP.search(content.decode(errors="ignore")))
