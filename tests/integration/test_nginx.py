"""A retry storm through real nginx, found in nginx's own logs."""

import json
import shutil
import socket
import time

import httpx
import pytest
from integration.logged_service import logged_service, running
from support.cli import driftlint

pytestmark = pytest.mark.integration

CLIENTS, ATTEMPTS, ACCEPTED = 3, 12, 10

CONFIGURATION = r"""
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    log_format json escape=json '{"msec":"$msec","remote_addr":"$remote_addr",'
        '"http_x_forwarded_for":"$http_x_forwarded_for","request_method":"$request_method",'
        '"request_uri":"$request_uri","status":"$status","request_time":"$request_time",'
        '"request_body":"$request_body"}';
    log_format text '$remote_addr - $remote_user [$time_local] "$request" $status '
        '$body_bytes_sent "$http_referer" "$http_user_agent" "$http_x_forwarded_for" '
        '"$request_body"';
    access_log json.log json;
    access_log text.log text;
    access_log combined.log combined;
    server {
        listen 127.0.0.1:PORT;
        location / { proxy_pass UPSTREAM; }
    }
}
"""


@pytest.fixture(scope="module")
def incident(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nginx")
    nginx = shutil.which("nginx") or "/usr/sbin/nginx"
    with logged_service(folder) as upstream:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        configuration = CONFIGURATION.replace("PORT", str(port)).replace("UPSTREAM", upstream)
        (folder / "nginx.conf").write_text(configuration)
        with (
            running([nginx, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]),
            httpx.Client(
                base_url=f"http://127.0.0.1:{port}",
                transport=httpx.HTTPTransport(retries=6),  # until nginx listens
                timeout=60,
                trust_env=False,
            ) as http,
        ):
            spec = http.get(f"{upstream}/openapi.json").json()
            (folder / "openapi.json").write_text(json.dumps(spec, indent=2))
            send_traffic(http)
    return folder


def send_traffic(http):
    def score(client, **body):
        return http.post("/v1/score", json=body, headers={"X-Forwarded-For": f"192.0.2.{client}"})

    for client in range(ACCEPTED):
        assert score(100 + client, tier="plus", city=f"Orléans {client}").status_code == 200
    for _ in range(ATTEMPTS):
        for client in range(CLIENTS):
            assert score(client, tier="vip", city=f'"Zürich" {client}').status_code == 422
        time.sleep(0.1)


@pytest.mark.parametrize("log", ["json.log", "text.log"])
def test_check_finds_the_storm_and_the_value_behind_it(incident, log):
    run = driftlint("check", "openapi.json", "--traffic", log, "--format", "json", cwd=incident)
    assert {rule for rule, _, _ in run.findings} == {"retry-storm", "suspect-enum"}
    assert run.finding("suspect-enum", "tier")["values"] == ["vip"]
    assert run.finding("retry-storm")["count"] == CLIENTS * ATTEMPTS
    assert run.report["coverage"]["records"] == CLIENTS * ATTEMPTS + ACCEPTED


@pytest.mark.parametrize("log", ["json.log", "text.log"])
def test_triage_names_the_cause_from_a_pipe(incident, log):
    arguments = ("triage", "-", "--spec", "openapi.json", "--format", "json")
    run = driftlint(*arguments, cwd=incident, stdin=(incident / log).read_bytes())
    [cause] = run.report["causes"]
    expected = {"operation": "POST /v1/score", "field": "tier", "constraint": "enum"}
    expected |= {"values": ["vip"], "count": CLIENTS * ATTEMPTS}
    expected |= {"distinct_requests": CLIENTS, "clients": CLIENTS}
    assert {key: cause[key] for key in expected} == expected
    assert run.code == 0
    assert "192.0.2." not in run.out


def test_a_log_without_bodies_shows_no_storm(incident):
    arguments = ("check", "openapi.json", "--traffic", "combined.log", "--format", "json")
    run = driftlint(*arguments, cwd=incident)
    assert run.findings == set()
    assert run.report["coverage"]["records"] == CLIENTS * ATTEMPTS + ACCEPTED
