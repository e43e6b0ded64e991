"""Everything around the schemas: operations, parameters, bodies, responses and security."""

import json

import pytest
from support.apis import fields

import driftlint

STRING, INTEGER = {"type": "string"}, {"type": "integer"}
SCHEMES = {
    "key": {"type": "apiKey", "in": "header", "name": "X-Key"},
    "same_key": {"type": "apiKey", "in": "header", "name": "x-key"},
    "oauth": {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "/token"}}},
}


def spec(paths, **top):
    info, parts = {"title": "Test", "version": "1"}, {"securitySchemes": SCHEMES}
    return {"openapi": "3.1.0", "info": info, "paths": paths, "components": parts, **top}


def post(**operation):
    return spec({"/predict": {"post": operation}})


def parameter(schema=STRING, place="query", name="k", **more):
    return post(parameters=[{"name": name, "in": place, "schema": schema, **more}])


def content(*types, schema=STRING):
    return {"content": {each: {"schema": schema} for each in types}}


def body(*types, **more):
    return post(requestBody={**content(*types), **more})


def answer(status="200", **response):
    return post(responses={status: response})


def header(schema=STRING, name="X-Model", **more):
    return answer(headers={name: {"schema": schema, **more}})


def by_id(name, schema=STRING):
    declared = {"name": name, "in": "path", "required": True, "schema": schema}
    return spec({f"/models/{{{name}}}": {"get": {}, "parameters": [declared]}})


def hook(schema):
    return spec({}, webhooks={"done": {"post": {"requestBody": content("a/json", schema=schema)}}})


def retiring(sunset):
    return post(deprecated=True, **{"x-sunset": sunset})


JSON, LIST = "application/json", {"type": "array", "items": STRING}
OTHER = spec({"/other": {"get": {}}})
NEW_OTHER = "safe: GET /other is new"
ALPHA = {"x-stability-level": "alpha"}

CASES = [
    (post(), OTHER, "breaking: POST /predict was removed", NEW_OTHER),
    (post(deprecated=True), OTHER, "risky: POST /predict was removed, with notice", NEW_OTHER),
    (retiring("2020-01-01"), OTHER, "risky: POST /predict was removed, with notice", NEW_OTHER),
    (retiring("9000-01-01"), OTHER, "breaking: POST /predict was removed", NEW_OTHER),
    (post(), post(deprecated=True), "safe: the operation is now deprecated"),
    (
        retiring("9000-01-01"),
        retiring("8000-01-01"),
        "breaking: the operation has an earlier sunset, 8000-01-01 (was 9000-01-01)",
    ),
    (retiring("8000-01-01"), retiring("9000-01-01")),
    (post(), post(**ALPHA), "breaking: the operation is now alpha (was stable)"),
    (
        post(**ALPHA),
        post(**ALPHA, requestBody={**content(JSON), "required": True}),
        "risky: the request body is new, and required",
    ),
    (by_id("id"), by_id("name")),
    (by_id("id"), by_id("n", INTEGER), "breaking: `n` is now an integer (was a string)"),
    (spec({"/models/{id}": {"get": {}}}), by_id("id")),
    (spec({"/v1/a": {"get": {}}}), spec({"/a": {"get": {}}}, servers=[{"url": "//h/v1"}])),
    ({**post(), "servers": [{"url": "//a/v1"}]}, {**post(), "servers": [{"url": "//b/v1/"}]}),
    (
        {**post(), "servers": [{"url": "/v1"}]},
        {**post(), "servers": [{"url": "/v2"}]},
        'risky: the operation is now served under "/v2" (was "/v1")',
    ),
    (post(), parameter(), "safe: `k` is new"),
    (post(), parameter(name=""), "safe: a parameter is new"),
    (post(), parameter(place="cookie", required=True), "breaking: `k` is new, and required"),
    (parameter(), post(), "risky: `k` was removed"),
    (parameter(), parameter(required=True), "breaking: `k` is now required"),
    (parameter(required=True), parameter(), "safe: `k` is no longer required"),
    (parameter(), parameter(deprecated=True), "safe: `k` is now deprecated"),
    (parameter(place="header", name="X-K"), parameter(place="header", name="x-k")),
    (parameter(INTEGER), parameter(), "safe: `k` is now a string (was an integer)"),
    (parameter(), parameter(LIST), "safe: `k` is now a list"),
    (parameter(LIST), parameter(), "breaking: `k` is now a string (was an array)"),
    (
        parameter({"type": "array", "items": INTEGER}),
        parameter(LIST),
        "safe: `k[]` is now a string (was an integer)",
    ),
    (
        parameter(LIST),
        parameter(LIST, explode=False),
        "breaking: `k` is now written as `form` (was `form`, exploded)",
    ),
    (parameter(), parameter(explode=False)),
    (
        parameter({"default": 5}),
        parameter({"default": 10}),
        "breaking: `k` now has the default 10 (was 5)",
    ),
    (parameter({"default": 5}, required=True), parameter({"default": 10}, required=True)),
    (
        parameter(fields(a=STRING), "header"),
        parameter(fields(["a"], a=STRING), "header"),
        "breaking: `k.a` is now required",
    ),
    (post(), body(JSON), "safe: the request body is new"),
    (body(JSON), post(), "breaking: the request body was removed"),
    (body(JSON), body(JSON, required=True), "breaking: the request body is now required"),
    (body(JSON, "text/csv"), body(JSON), "breaking: the request body may no longer be text/csv"),
    (body(JSON), body(JSON, "text/csv"), "safe: the request body may now be text/csv"),
    (body("image/png"), body("image/*")),
    (body(JSON), body("Application/JSON; charset=utf-8")),
    (answer(**content("image/*")), answer(**content("image/png"))),
    (
        answer(**content("image/png")),
        answer(**content("image/*")),
        "breaking: the response may no longer be image/png",
        "safe: the response may now be image/*",
    ),
    (
        answer("200"),
        answer("201"),
        "breaking: the response no longer has status 200",
        "safe: the response may now have status 201",
    ),
    (answer("404"), post(), "safe: the response no longer has status 404"),
    (answer("404", **content(JSON)), answer("4XX", **content(JSON))),
    (
        answer("422", **content(JSON)),
        answer("422", **content(JSON, schema=INTEGER)),
        "breaking: the response is now an integer (was a string), with status 422",
    ),
    (
        answer(),
        header(required=True),
        "safe: `X-Model` in the response is new, and required, as a header",
    ),
    (header(), header(name="x-model")),
    (header(), answer(), "risky: `X-Model` in the response was removed, as a header"),
    (
        header(required=True),
        answer(),
        "breaking: `X-Model` in the response was removed, as a header",
    ),
    (
        header(required=True),
        header(),
        "breaking: `X-Model` in the response is no longer required, as a header",
    ),
    (
        header(INTEGER),
        header(),
        "breaking: `X-Model` in the response is now a string (was an integer), as a header",
    ),
    (
        post(),
        {**post(), "security": [{"key": []}]},
        "breaking: the operation now needs `key` as header x-key (took no credentials)",
    ),
    (post(security=[{"key": []}]), {**post(), "security": [{"same_key": []}]}),
    (
        post(security=[{"key": []}]),
        post(security=[]),
        "safe: the operation now also takes no credentials",
    ),
    (
        post(security=[{"oauth": ["read"]}]),
        post(security=[{"oauth": ["read", "write"]}]),
        "breaking: the operation now needs `oauth` as oauth2 with `read`, `write` "
        "(took `oauth` as oauth2 with `read`)",
    ),
    (
        hook({"enum": ["ok"]}),
        hook({"enum": ["ok", "late"]}),
        'breaking: the request body may now be "late"',
    ),
    (
        hook({"enum": ["ok", "late"]}),
        hook({"enum": ["ok"]}),
        'safe: the request body may no longer be "late"',
    ),
    (hook(STRING), OTHER, "breaking: POST webhook done was removed", NEW_OTHER),
]


def said(folder, old, new):
    for name, document in (("old.json", old), ("new.json", new)):
        (folder / name).write_text(json.dumps(document))
    findings = driftlint.diff(folder / "old.json", folder / "new.json").findings
    return sorted(
        f"{each.rule.removesuffix('-change')}: {each.message}"
        for each in findings
        if each.rule != "unversioned-change"
    )


@pytest.mark.parametrize("case", CASES)
def test_the_whole_set_of_changes(tmp_path, case):
    old, new, *expected = case
    assert said(tmp_path, old, new) == sorted(expected)


def test_swagger_and_its_conversion_are_the_same(tmp_path):
    swagger = {
        "swagger": "2.0",
        "basePath": "/v1",
        "securityDefinitions": {"login": {"type": "basic"}},
        "security": [{"login": []}],
        "paths": {
            "/upload": {
                "post": {
                    "parameters": [
                        {"name": "image", "in": "formData", "type": "file", "required": True},
                        {"name": "top", "in": "formData", "type": "integer", "x-nullable": True},
                        {"name": "ids", "in": "query", **LIST, "collectionFormat": "multi"},
                    ],
                    "responses": {"200": {"schema": STRING, "headers": {"X-Ms": INTEGER}}},
                }
            }
        },
    }
    form = fields(
        ["image"], image={**STRING, "format": "binary"}, top={"type": ["integer", "null"]}
    )
    operation = {
        "parameters": [{"name": "ids", "in": "query", "schema": LIST}],
        "requestBody": {**content("multipart/form-data", schema=form), "required": True},
        "responses": {"200": {**content(JSON), "headers": {"X-Ms": {"schema": INTEGER}}}},
    }
    converted = spec(
        {"/upload": {"post": operation}},
        servers=[{"url": "/v1"}],
        security=[{"login": []}],
        components={"securitySchemes": {"login": {"type": "http", "scheme": "Basic"}}},
    )
    assert said(tmp_path, swagger, converted) == said(tmp_path, converted, swagger) == []
