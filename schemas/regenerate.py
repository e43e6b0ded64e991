"""Writes config.schema.json from driftlint.config. report.schema.json is kept by hand."""

import json
from pathlib import Path

import msgspec

from driftlint.config import Config


def config_schema() -> str:
    definitions = msgspec.json.schema(Config)["$defs"]
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **definitions.pop("Config"),
        "title": "driftlint configuration",
        "description": "driftlint.toml, or the [tool.driftlint] table of pyproject.toml.",
        "$defs": definitions,
    }
    return json.dumps(schema, indent=2) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("config.schema.json").write_text(config_schema(), "utf-8")
