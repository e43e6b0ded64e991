"""A `Report` in each output format: one module and one table row a format."""

from collections.abc import Callable
from importlib import import_module
from typing import Literal

from driftlint.core.report import Report

Format = Literal["text", "json"]

_MODULES: dict[Format, str] = {"text": "text", "json": "json_report"}


def render(report: Report, output_format: Format = "text", *, verbose: bool = False) -> str:
    module = import_module(f"{__name__}.{_MODULES[output_format]}")
    renderer: Callable[[Report, bool], str] = module.render
    return renderer(report, verbose)
