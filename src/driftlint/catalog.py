"""Reads the rule pages, whose front matter is the only copy of each rule's metadata."""

import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import msgspec

from driftlint.core.report import Severity

_PACKAGE = Path(__file__).parent
# A wheel holds the pages inside the package; an editable install leaves them in the checkout.
_PAGES = _PACKAGE / "rules" if (_PACKAGE / "rules").is_dir() else _PACKAGE.parents[1] / "rules"


class Rule(msgspec.Struct, frozen=True):
    """A rule's metadata and documentation, as its page in `rules/` gives them."""

    id: str
    severity: Severity  # the usual one; its page says when a finding is milder
    summary: str
    page: str  # Markdown
    # Who can raise it: "spec", "model", "traffic", "server" (the exchanges of `fuzz` or `replay`),
    # "baseline", "reference" (a log, held against a reference or a model's training), or one of
    # the commands "fuzz", "replay" and "diff" by its own means.
    sources: Sequence[str]
    needs_all: bool = False  # it is raised only when all its sources are given


@cache
def rule_ids() -> tuple[str, ...]:
    """Return the names of all rules, in alphabetical order."""
    return tuple(sorted(path.stem for path in _PAGES.glob("*.md")))


@cache
def rule(rule_id: str) -> Rule:
    """Return the rule with an id, reading its page on first use."""
    _, front_matter, page = (_PAGES / f"{rule_id}.md").read_text("utf-8").split("+++\n", 2)
    return Rule(rule_id, page=page.strip(), **tomllib.loads(front_matter))
