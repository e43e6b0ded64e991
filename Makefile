PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed
DEMO := .venvs/demo

.PHONY: demo test integration lint bench pins

demo: $(DEMO)/installed
	PYTHONPATH=src $(DEMO)/bin/python -m driftlint check fixtures/delivery --fail-on never
	PYTHONPATH=src $(DEMO)/bin/python -m driftlint check fixtures/demo --fail-on never

test: $(READY)
	$(BIN)/pytest -q -n auto

# Needs micromamba, and nginx, Chromium, npm, actionlint, ShellCheck and SeaweedFS, which .ci/run installs.
integration: $(READY)
	$(BIN)/pytest -q -m integration

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: $(READY)
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m benchmarks.speed

pins:
	$(BIN)/uv pip compile --quiet --universal --no-header --no-annotate --python-version 3.11 \
		pyproject.toml --group dev --extra service --extra parquet --extra cluster --extra s3 \
		--extra grpc --extra kafka -o requirements/dev.txt

# Only what `check` imports. It reads openapi-spec-validator's schemas, and none of its code.
$(DEMO)/installed: requirements/dev.txt
	$(PYTHON) -m venv $(DEMO)
	$(DEMO)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
		-c requirements/dev.txt jsonschema-rs lz4 msgspec protobuf pyyaml typer
	$(DEMO)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
		-c requirements/dev.txt --no-deps openapi-spec-validator
	touch $@

$(READY): pyproject.toml requirements/dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements/dev.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -q src
	touch $@
