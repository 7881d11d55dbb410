"""Requests that schemathesis makes from the service's own description of itself."""

import subprocess
import sys

import pytest

from benchmarks.harness import running

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
    "ignored_auth",
]


@pytest.fixture
def server(tmp_path):
    with running(tmp_path, model="small") as server:
        yield server


def test_generated_requests_get_documented_answers_and_no_5xx(server, tmp_path):
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run"),
        str(server.client.base_url.join("/openapi.json")),
        *("--header", f"Authorization: {server.client.headers['authorization']}"),
        *("--checks", ",".join(CHECKS), "--seed", "0", "--max-examples", "60"),
    ]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stdout + run.stderr
    log = server.log.read_text()
    for route in ("/enroll", "/identify", "/inspect"):
        assert f"POST {route} 415" in log
    assert "Traceback" not in log
