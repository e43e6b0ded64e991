"""The rules of `check`: one pure function each, registered under its page's name."""

from collections.abc import Callable

from driftlint.checks import (  # noqa: F401 (importing a module registers its rules)
    bounds,
    enums,
    examples,
    impossible,
    load,
    models,
    order,
    rejections,
    required,
    types,
    undocumented,
    validity,
)
from driftlint.checks.inputs import RULES, Inputs
from driftlint.core.report import Finding

__all__ = ["Inputs", "run_checks"]


def run_checks(inputs: Inputs, is_wanted: Callable[[str], bool]) -> list[Finding]:
    return [
        finding for name, check in RULES.items() if is_wanted(name) for finding in check(inputs)
    ]
