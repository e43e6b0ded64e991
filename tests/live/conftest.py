import jsonschema
import pytest
from live.mock import mock, post, write_spec

from driftlint import fuzz


@pytest.fixture
def found(tmp_path):
    def run(properties, behaviour, required=None, enforced=None, **more):
        """The server enforces the spec, with `enforced` in place of some properties."""
        required = list(properties) if required is None else required
        schema = {
            "type": "object",
            "properties": {**properties, **(enforced or {})},
            "required": required,
        }
        validator = jsonschema.Draft202012Validator(schema)

        def answer(call):
            for error in validator.iter_errors(call.body):
                return 400, {"error": f"{error.json_path}: {error.message[:200]}"}
            return behaviour(call.body)

        with mock(answer) as server:
            report = fuzz(
                write_spec(tmp_path, {"/predict": post(properties, required, **more)}), server.url
            )
        return {
            (each.rule, each.field): each for each in report.findings if each.severity != "note"
        }

    return run
