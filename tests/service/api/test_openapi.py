"""Requests that schemathesis makes from the service's own description of itself."""

import json
import subprocess
import sys

import pytest

from gaitid.bench.served import running

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
    "ignored_auth",
]


@pytest.fixture
def server(tmp_path, database_url, two_walkers):
    """Its own, since anything may be deleted, and with the one key that cannot be revoked."""
    with running(tmp_path, model="small", database_url=database_url, api_key="fixed") as server:
        server.client.post("/galleries/default/import", content=two_walkers).raise_for_status()
        yield server


def test_generated_requests_get_documented_answers_and_no_5xx(server, tmp_path):
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run"),
        str(server.client.base_url.join("/openapi.json")),
        *("--header", f"Authorization: {server.client.headers['authorization']}"),
        *("--checks", ",".join(CHECKS), "--seed", "0", "--max-examples", "10"),
    ]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stdout + run.stderr
    paths = server.client.get("/openapi.json").json()["paths"]
    lines = list(map(json.loads, server.log.read_text().splitlines()))
    admitted = {(n["method"], n["route"]) for n in lines if n.get("status", 401) != 401}
    assert {(method.upper(), path) for path in paths for method in paths[path]} <= admitted
    assert not [line for line in lines if "exception" in line]
