"""What one would write by hand. `loops.py LOG` only parses; `loops.py LOG SPEC` validates too."""

import json
import sys


def parse(log: str) -> None:
    with open(log, "rb") as lines:  # noqa: PTH123 (importing pathlib would be timed)
        for line in lines:
            json.loads(line)


def validate(log: str, spec_file: str) -> None:
    """Prints how many bodies break the spec."""
    import re
    from pathlib import Path

    import yaml
    from jsonschema import Draft202012Validator

    spec = yaml.safe_load(Path(spec_file).read_bytes())

    def validator(message: dict) -> Draft202012Validator:
        schema = message["content"]["application/json"]["schema"]
        return Draft202012Validator(schema | {"components": spec["components"]})

    routes = [
        (
            re.compile(re.sub(r"\{\w+\}", "[^/]+", path)),
            validator(item["post"]["requestBody"]),
            validator(item["post"]["responses"]["200"]),
        )
        for path, item in spec["paths"].items()
    ]
    broken = 0
    with Path(log).open("rb") as lines:
        for record in map(json.loads, lines):
            _, request, response = next(r for r in routes if r[0].match(record["path"]))
            broken += bool(list(request.iter_errors(record["request_body"])))
            if record["status"] == 200:
                broken += bool(list(response.iter_errors(record["response_body"])))
    print(broken)


if __name__ == "__main__":
    (validate if sys.argv[2:] else parse)(*sys.argv[1:])
