"""No credential reaches the log, and nothing else is changed."""

import base64
import gzip
import json
from urllib.parse import quote, unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from middleware.kit import JSON, Served, records

from driftlint.core.values import MASKED
from driftlint.middleware import masking

SECRET = "hunter2-Zx81qLw0"
FORM = {"content-type": "application/x-www-form-urlencoded"}
TEXT = {"content-type": "text/plain"}
EVENTS = {"content-type": "text/event-stream"}
MULTIPART = {"content-type": "multipart/form-data; boundary=XyZ"}


def test_the_mask_is_the_one_that_readers_know():
    assert masking.MASKED == MASKED


@pytest.mark.parametrize(
    "name",
    """password api_key apiKey APIKey X-API-Key openai_api_key token access_token refreshToken key
    client_secret aws_secret_access_key Authorization auth passwd user.password private_key jwt
    hf_token password2 password_confirmation session_id credentials stripe_key""".split(),  # noqa: SIM905
)
def test_a_credential_is_masked_by_its_name_at_any_depth(logged, name):
    record = logged({"rows": [{name: SECRET, "x": 1}]}, target=f"/predict?{name}={SECRET}b&n=1")
    assert record["request_body"] == {"rows": [{name: MASKED, "x": 1}]}
    assert record["path"] == f"/predict?{name}={quote(MASKED)}&n=1"


def test_data_is_left_as_it_was(logged):
    body = {
        "max_tokens": "100",
        "max_new_tokens": 5,
        "eos_token": "<|endoftext|>",
        "secret": True,
        "password": 123456,
        "api_key": None,
        "tokens": ["my", "password", "is", "long"],
        "author": "J. Doe",
        "passenger_class": "first",
        "key": "colour",
        "monkey": "capuchin-1",
        "token_type": "bearer",
        "text": "The bearer of a password: nobody. Café\n",
        "pass": "",
    }
    answer = {"entities": [{"token": "Paris", "tag": "LOC"}], "usage": {"total_tokens": 7}}
    record = logged(body, (200, answer), "/predict?max_tokens=5&sort_key=price&q=a+b")
    assert (record["request_body"], record["response_body"]) == (body, answer)
    assert record["path"] == "/predict?max_tokens=5&sort_key=price&q=a+b"


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        ({"credentials": {"user": "ann", "code": SECRET}}, JSON),
        ({"api_keys": ["other", SECRET]}, JSON),
        ({"config": json.dumps({"inner": json.dumps({"password": SECRET})})}, JSON),
        ({"headers": [{"name": "X-Api-Key", "value": SECRET}]}, JSON),
        ({"headers": [["authorization", SECRET]]}, JSON),
        ({"source": f"postgres://ann:{SECRET}@db/x"}, JSON),
        ({"image_url": f"https://files.example/a.png?X-Amz-Signature={SECRET}&v=1"}, JSON),
        ({"prompt": f"curl -H 'Authorization: Bearer {SECRET}'"}, JSON),
        ({"prompt": f"use sk-{SECRET} for it"}, JSON),
        ({"note": f"it is {SECRET}", "password": SECRET}, JSON),
        (f'{{"pass\\u0077ord": "{SECRET}"}}', JSON),
        (f'{{"a": 1, "password": "{SECRET}', JSON),
        (f"{{'password': '{SECRET}', \"a\": 1}}", JSON),
        (f'{{"a": 1, password: "{SECRET}"}}', JSON),
        (f'{{"a": 1}}\n{{"api_key":\n"{SECRET}"}}\n', {"content-type": "application/x-ndjson"}),
        ((b'{"api_', b'key": "hunter', SECRET[6:].encode() + b'"}'), JSON),
        (
            gzip.compress(json.dumps({"token": SECRET}).encode(), mtime=0),
            {**JSON, "content-encoding": "gzip"},
        ),
        (f"user=ann&user%5Bpassword%5D={SECRET}", FORM),
        (f"options={quote(json.dumps({'api_key': SECRET}))}", FORM),
        (json.dumps({"password": SECRET}), FORM),
        (f"<login><password>{SECRET}</password></login>", {"content-type": "application/xml"}),
        (f"model: a\napi_key: {SECRET}\n", TEXT),
        (f"key={SECRET}", {}),
    ],
)
def test_a_credential_in_any_kind_of_body(logged, body, headers):
    record = logged(body, headers=headers)
    assert "hunter2" not in json.dumps(record)
    assert MASKED in unquote(json.dumps(record["request_body"]))


def test_no_cut_lets_a_part_of_a_credential_through(logged):
    body = json.dumps({"n": 1, "auth": {"password": f'é"{SECRET}'}, "m": 2})
    for limit in range(1, len(body)):
        assert "hunt" not in json.dumps(logged(body, max_body_bytes=limit))


@pytest.mark.parametrize(
    "sent",
    [
        {"headers": {"authorization": f"Bearer {SECRET}"}},
        {
            "headers": {
                "authorization": "Basic " + base64.b64encode(f"a:{SECRET}".encode()).decode()
            }
        },
        {"headers": {"cookie": f"theme=dark; sid={SECRET}"}},
        {"headers": {"x-api-key": SECRET, "x-client-id": SECRET}},
        {"target": f"/keys/{SECRET}?api_key={SECRET}"},
        {"body": {"password": SECRET}},
    ],
)
def test_an_echo_is_masked(logged, sent):
    for answer in [
        (401, {"detail": f"{SECRET} is not valid"}),
        (200, (b"data: you sent " + SECRET[:5].encode(), SECRET[5:].encode() + b"\n\n"), EVENTS),
        (400, f"<p>{SECRET}</p>", {"content-type": "text/html", "set-cookie": SECRET}),
        ValueError(f"cannot use {SECRET!r}"),
        ValueError(f"input_value={{'a': '{SECRET[:9]}...{SECRET[-9:]}'}}"),
    ]:
        record = logged(answer=answer, **sent)
        assert MASKED in json.dumps(record.get("error") or record["response_body"])
        assert "hunter" not in json.dumps(record)
        assert SECRET[-6:] not in json.dumps(record)


def test_an_echo_changes_neither_numbers_nor_keys_nor_an_error_s_wording(logged):
    error = {"loc": ["body", "password"], "msg": "Too short", "input": "ab"}
    answer = {"detail": [error], "password": ["This field is too short."], "score": 0.123456}
    record = logged({"password": "ab", "passcode": "123456"}, (422, answer))
    assert record["response_body"] == {**answer, "detail": [{**error, "input": MASKED}]}


def test_an_exception_s_own_credentials(logged):
    for message in [
        f"could not connect to redis://:{SECRET}@cache:6379",
        f"401 for url: https://api.example/v1?key={SECRET}",
        f"Settings(db_password='{SECRET} and more', debug=False)",
        f"bad headers {{'Authorization': b'Token {SECRET}'}}",
        f"host=db password={SECRET} port=5432",
    ]:
        assert "hunter2" not in logged(answer=ValueError(message))["error"]
    plain = "Found unknown categories ['apac'] in column 1. password: Field required"
    assert logged(answer=ValueError(plain))["error"].endswith(f"\nValueError: {plain}")


def test_every_header_is_listed_and_few_have_their_value(logged):
    sent = {"x-ours": "1", "x-model-version": "7", "x-shop": "b", "authorization": "Bearer abcdefg"}
    record = logged(headers=sent)
    assert {name: record["request_headers"][name] for name in sent} == {
        **dict.fromkeys(sent, MASKED),
        "x-model-version": "7",
    }


def test_the_user_s_own_names(kind, tmp_path):
    served = Served(kind, tmp_path, lambda _: (200, {}), headers=["X-Shop"], mask=["tax_id"])
    served.post({"taxId": "078-05-1120", "id": "7"}, headers={**JSON, "x-shop": "b"})
    [record] = records(tmp_path)
    assert record["request_body"] == {"taxId": MASKED, "id": "7"}
    assert record["request_headers"]["x-shop"] == "b"


@pytest.mark.parametrize("size", [1, 7, 10**6])
def test_an_upload_keeps_its_fields_and_not_its_file(logged, size):
    def form(content, key):
        parts = [
            ('name="scan"; filename="a.txt"', content),
            ('name="api_key"', key),
            ('name="lang"', "de"),
        ]
        start = "--XyZ\r\nContent-Disposition: form-data; "
        return "".join(f"{start}{head}\r\n\r\n{text}\r\n" for head, text in parts) + "--XyZ--\r\n"

    sent = form("private\r\n--Xy\r\n\r\n" * 200, SECRET).encode()
    chunks = tuple(sent[at : at + size] for at in range(0, len(sent), size))
    assert logged(chunks, headers=MULTIPART, max_body_bytes=400)["request_body"] == form("", MASKED)
    assert "request_body" not in logged(b"private", headers={"content-type": "image/svg"})


KEYS = st.sampled_from(["password", "token", "key", "text", "a=b", '{"', "\\", "é"])
WORDS = KEYS | st.sampled_from(["://a:b@c", "pwd='", '{"pwd": "1234"}'])
VALUES = st.recursive(
    st.none() | st.integers() | WORDS | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)


def without_strings(value):
    if type(value) is dict:
        return {key: without_strings(item) for key, item in value.items()}
    if type(value) is list:
        return list(map(without_strings, value))
    return "" if type(value) is str else value


@settings(derandomize=True, max_examples=400, deadline=None)
@given(VALUES, st.booleans())
def test_masking_changes_only_strings(value, is_ascii):
    body = [value, {"password": SECRET}]
    masked = masking.Masker(frozenset()).text(json.dumps(body, ensure_ascii=is_ascii))
    assert without_strings(json.loads(masked)) == without_strings(body)
    assert SECRET not in masked
