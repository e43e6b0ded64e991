"""`driftlint explain`."""

import textwrap

from driftlint import catalog
from driftlint.config import suggestion
from driftlint.core.errors import UnusableInput


def explain(rule: str | None = None) -> str:
    """A rule's page as Markdown, or the list of all rules."""
    ids = catalog.rule_ids()
    if rule is None:
        rows = (
            textwrap.fill(
                each.summary,
                80,
                initial_indent=f"{each.id:24}{each.severity:9}",
                subsequent_indent=" " * 33,
            )
            for each in map(catalog.rule, ids)
        )
        return "\n".join(rows) + "\n"
    if rule not in ids:
        raise UnusableInput(f"There is no rule `{rule}`. {suggestion(rule, ids)}")
    page = catalog.rule(rule)
    return f"# {page.id} ({page.severity})\n\n{page.summary}.\n\n{page.page}\n"
