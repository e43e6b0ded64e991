"""A spec that is given by its address."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml
from support.apis import fields, spec_for
from support.cli import FIXTURES, driftlint

TOKEN = "?token=zqxsecret"
SPEC = spec_for(fields(["mode"], mode={"type": "string", "default": "a"}))


class Guarded(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path == f"/openapi.yaml{TOKEN}" else 403)
        self.end_headers()
        self.wfile.write(yaml.safe_dump(SPEC).encode())


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Guarded) as running:
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.mark.parametrize("options", [(), ("--diff", "--unsafe-fixes")])
def test_a_token_is_sent_and_never_shown(server, tmp_path, options):
    address = f"{server}/openapi.yaml"
    run = driftlint("check", address + TOKEN, "--format", "json", *options, cwd=tmp_path)
    assert run.findings == {("false-required", "body", "mode")}
    assert run.finding("false-required")["location"]["file"] == address
    assert "zqxsecret" not in run.out + run.err


@pytest.mark.parametrize(
    ("path", "options", "cause"),
    [
        ("/other.yaml", (), "403"),
        ("/open api.yaml", (), "not a valid address"),
        ("/openapi.yaml", ("--model", FIXTURES / "models/pipeline.onnx"), "nothing in it binds"),
    ],
)
def test_a_refusal_shows_no_token(server, tmp_path, path, options, cause):
    run = driftlint("check", server + path + TOKEN, *options, cwd=tmp_path)
    assert (run.code, cause in run.err, "zqxsecret" in run.err) == (2, True, False)


def test_a_password_is_refused_and_never_shown(server, tmp_path):
    run = driftlint("check", server.replace("//", "//me:zqxsecret@"), cwd=tmp_path)
    assert (run.code, "user name" in run.err, "zqxsecret" in run.err) == (2, True, False)


def test_a_list_of_the_configured_specs_shows_no_token(server, tmp_path):
    tables = (f'[[api]]\nspec = "{server}/{name}{TOKEN}"\n' for name in "ab")
    (tmp_path / "driftlint.toml").write_text("".join(tables))
    run = driftlint("check", "--traffic", "log.jsonl", cwd=tmp_path)
    assert (run.code, f"({server}/a, {server}/b)" in run.err) == (2, True)
