"""Tells the files that may start an app, without parsing any."""

import re

from driftlint.source.project import Project

SIGNS = {
    "FastAPI": r"\bFastAPI\b\s*[()]",
    "Flask": r"\b(?:API)?Flask\(|\bQuart\(",
    "Django": r"(?m:^ROOT_URLCONF\b)",
    "LitServe": r"\bLitServer\(",
    "BentoML": r"\bbentoml\.(?:service\b|(?:legacy\.)?Service\()",
    "Cog": r"\bclass \w+\((?:cog\.)?Base(?:Predictor|Runner)\)",
}
STARTS_APP = re.compile("|".join(SIGNS.values()))


def entry_files(project: Project) -> list[str]:
    """The Python files that may start an app."""
    sources = (p for p in project.own_files if p.endswith(".py") and project.is_in_focus(p))
    return [path for path in sources if STARTS_APP.search(project.text(path))]
