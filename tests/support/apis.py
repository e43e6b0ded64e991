"""Small specs and logs, written to files for the command to read."""

import json
from datetime import UTC, datetime, timedelta

import yaml

from support.cli import driftlint

START = datetime(2026, 2, 3, 2, tzinfo=UTC)


def spec_for(body=None, response=None, *, version="3.1.0", parameters=(), **top):
    operation = {"responses": {"200": {"description": "OK"}, "4XX": {"description": "Refused"}}}
    if body is not None:
        operation["requestBody"] = {"content": {"application/json": {"schema": body}}}
    if response is not None:
        operation["responses"]["200"]["content"] = {"application/json": {"schema": response}}
    if parameters:
        operation["parameters"] = list(parameters)
    info = {"title": "Test", "version": "1"}
    return {"openapi": version, "info": info, "paths": {"/predict": {"post": operation}}, **top}


def fields(required=(), **properties):
    schema = {"type": "object", "properties": properties}
    return {**schema, "required": list(required)} if required else schema


def record(body=None, status=200, response=None, *, at=None, **more):
    logged = {"method": "POST", "path": "/predict", "status": status, **more}
    logged |= {} if body is None else {"request_body": body}
    logged |= {} if response is None else {"response_body": response}
    if at is not None:
        logged["timestamp"] = (START + timedelta(seconds=at)).isoformat()
    return logged


def pydantic_error(kind, *steps, **more):
    return {"detail": [{"type": kind, "loc": ["body", *steps], "msg": "refused", **more}]}


def write_spec(folder, spec, name="openapi.yaml"):
    text = spec if isinstance(spec, str) else yaml.safe_dump(spec, sort_keys=False)
    (folder / name).write_text(text, encoding="utf-8")


def write_log(folder, records, name="log.jsonl"):
    (folder / name).write_text("".join(json.dumps(each) + "\n" for each in records))


def check(folder, spec, records=None, *options, output="json"):
    write_spec(folder, spec)
    if records is not None:
        write_log(folder, records)
        options = ("--traffic", "log.jsonl", *options)
    return driftlint("check", "openapi.yaml", "--format", output, *options, cwd=folder)


def triage(folder, spec, records, *options, output="json"):
    write_log(folder, records)
    if spec is not None:
        write_spec(folder, spec)
        options = ("--spec", "openapi.yaml", *options)
    return driftlint("triage", "log.jsonl", "--format", output, *options, cwd=folder)
