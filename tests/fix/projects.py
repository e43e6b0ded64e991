"""A small service's spec, model and log, in a folder."""

import json

import yaml

OPERATION = "POST /predict"


def spec_of(body, *, response=None, schemas=None, version="3.0.3", parameters=None):
    def content(schema):
        return {"content": {"application/json": {"schema": schema}}}

    ok = {"description": "OK\n", **(content(response) if response else {})}
    operation = {
        **({"parameters": parameters} if parameters else {}),
        "requestBody": content(body),
        "responses": {"200": ok, "422": {"description": "Refused\n"}},
    }
    return {
        "openapi": version,
        "info": {"title": "Example", "version": "1"},
        "paths": {"/predict": {"post": operation}},
        **({"components": {"schemas": schemas}} if schemas else {}),
    }


def object_of(required=(), **properties):
    listed = {"required": list(required)} if required else {}
    return {"type": "object", "properties": properties, **listed}


def enum_of(*values):
    return {"type": "string", "enum": list(values)}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def model_of(**inputs):
    """A snapshot. An input is its categories, or a mapping of its facts."""
    variables = [
        {"name": name, "type": "string", "categories": {"values": facts}}
        if type(facts) is list
        else {"name": name, **facts}
        for name, facts in inputs.items()
    ]
    models = [{"name": "predict", "format": "mlflow", "inputs": variables}]
    return json.dumps({"driftlint_snapshot": 1, "models": models})


def accepted(body, response=None, path="/predict"):
    answer = {} if response is None else {"response_body": response}
    return {"method": "POST", "path": path, "status": 200, "request_body": body, **answer}


def rejected(body, error="Bad request"):
    return {**accepted(body, {"error": error}), "status": 422}


def log_of(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def lay_out(folder, spec, model=None, log=None):
    """Writes the files, and gives the command that checks them."""
    text = spec if type(spec) is str else yaml.dump(json.loads(json.dumps(spec)), sort_keys=False)
    (folder / "openapi.yaml").write_text(text, "utf-8")
    arguments = ["check", "openapi.yaml"]
    if model:
        (folder / "model.json").write_text(model)
        arguments += ["--model", "model.json"]
    if log:
        (folder / "log.jsonl").write_text(log_of(log))
        arguments += ["--traffic", "log.jsonl"]
    return arguments


def read_spec(folder):
    return yaml.safe_load((folder / "openapi.yaml").read_bytes())
