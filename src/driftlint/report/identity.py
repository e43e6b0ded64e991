"""How other programs find a finding's file, and know the finding again in a later run."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from driftlint.core.report import Finding
from driftlint.documents.sources import checkout_of, is_url


def repository_path(file: str) -> str:
    """From the top of the checkout, with `/`; without a checkout, from the working directory.

    A file that is in neither keeps its absolute path.
    """
    if is_url(file):
        return file
    path, here = Path(file).resolve(), Path.cwd().resolve()
    # The working directory's checkout comes first: the file may be in one of its submodules.
    for root in (checkout_of(here), checkout_of(path.parent), here):
        if root and path.is_relative_to(root):
            return path.relative_to(root).as_posix()
    return path.as_posix()


def repository_paths(findings: Iterable[Finding]) -> dict[str, str]:
    return {file: repository_path(file) for file in {each.location.file for each in findings}}


def stable_names(findings: Iterable[Finding]) -> Iterator[str]:
    """One for each finding, unique in its file, and free of lines, counts and values."""
    seen: Counter[tuple[str, str]] = Counter()
    for finding in findings:
        site = (finding.operation, finding.part, finding.field)
        is_about_a_clause = finding.field is None and not (finding.operation and finding.count)
        pointer = finding.location.pointer if is_about_a_clause else None
        name = " ".join(filter(None, (finding.rule, *site, pointer)))
        seen[finding.location.file, name] += 1
        turn = seen[finding.location.file, name]
        yield name if turn == 1 else f"{name} ({turn})"
