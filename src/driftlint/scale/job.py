"""Packs what a worker needs besides the log, as it may have neither spec nor configuration."""

import threading
from dataclasses import dataclass, field

from driftlint.config import LogFields
from driftlint.core.places import Clause
from driftlint.documents import parse_document
from driftlint.evidence.collect.settings import TallySettings
from driftlint.spec import Contract
from driftlint.spec.files import SpecFiles, memory_reader
from driftlint.spec.node import Node
from driftlint.traffic.layers import Layers

# A contract fills its caches as it is used, so a worker's threads do not share one.
_latest = threading.local()


@dataclass(frozen=True)
class Job:
    """The settings and the spec that are sent to every worker."""

    fields: LogFields
    settings: TallySettings = field(repr=False)
    spec_files: dict[str, bytes] = field(repr=False)  # the root first; empty without a spec
    layers: Layers = field(default_factory=Layers)


def spec_files(contract: Contract | None) -> dict[str, bytes]:
    """Return the content of each file that the contract has opened, by name and the root first."""
    documents = contract.files.documents if contract else {}
    return {name: document.text.encode(document.encoding) for name, document in documents.items()}


def open_every_file(contract: Contract) -> None:
    """Open all the files that a contract refers to, so that they can be sent to workers.

    A contract opens a file when a record first leads there, which a worker cannot do. Bundling
    opens all but those that only a discriminator's mapping leads to.
    """
    _ = contract.bundle
    files, seen = contract.files, set()
    documents = [each for each in files.documents.values() if "mapping" in each.text]
    pending = [ref for each in documents for ref in _mapped(Node(each.data, Clause(each.name)))]
    while pending:
        target = files.target(pending.pop())
        if target and target.clause.file != contract.file and target.clause not in seen:
            seen.add(target.clause)
            pending += _mapped(target)
            pending += (n.get("$ref") for n in target.descendants_with("$ref") if n.text("$ref"))


def contract_of(job: Job) -> Contract | None:
    """Return the job's contract, cached for each thread, or None if it has no spec."""
    if not job.spec_files:
        return None
    if getattr(_latest, "spec_files", None) != job.spec_files:
        _latest.contract, _latest.spec_files = _load(job.spec_files), job.spec_files
    contract: Contract = _latest.contract
    return contract


def _load(contents: dict[str, bytes]) -> Contract:
    root, *others = contents
    files = SpecFiles(root, memory_reader(contents), remote_refs=False)
    # Opened ahead, as this machine cannot tell which files lie within the project.
    files.documents |= {name: parse_document(name, contents[name]) for name in others}
    return Contract(files)


def _mapped(node: Node) -> list[Node]:
    unions = node.descendants_with("discriminator")
    entries = (
        each for union in unions for each in union.get("discriminator").get("mapping").entries()
    )
    return [entry for _, entry in entries if type(entry.value) is str]
