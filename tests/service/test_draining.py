"""What SIGTERM does to requests."""

import socket
from contextlib import closing
from http.client import HTTPConnection

import httpx

from benchmarks.harness import eventually, short_walk
from gaitid.bench.served import running


def start_enrolment(server, subject_id):
    """Send a request's head, and wait until the service asks for the body."""
    connection = HTTPConnection("127.0.0.1", server.client.base_url.port, timeout=120)
    headers = {
        "Authorization": server.client.headers["authorization"],
        "Content-Length": len(short_walk(0)),
        "Expect": "100-continue",
    }
    connection.request("POST", f"/enroll?subject_id={subject_id}", headers=headers)
    assert connection.sock.recv(4096, socket.MSG_PEEK).startswith(b"HTTP/1.1 100")
    return closing(connection)


def refuses_connections(server):
    try:
        server.client.get("/healthz")
    except httpx.TransportError as error:
        return isinstance(error, httpx.ConnectError)
    return False


def test_a_stop_refuses_new_requests_and_finishes_the_one_in_progress(tmp_path):
    with running(tmp_path, model="small") as server, start_enrolment(server, "late") as request:
        server.process.terminate()
        assert eventually(lambda: refuses_connections(server))
        request.send(short_walk(0))
        assert request.getresponse().status == 201
        assert server.process.wait(120) == 0
    with running(tmp_path, model="small") as server:
        assert server.identify(short_walk(0))["subject_id"] == "late"


def test_a_request_that_outlasts_the_drain_gets_503_and_cannot_hold_up_the_stop(tmp_path):
    with (
        running(tmp_path, model="small", drain_seconds=1) as server,
        start_enrolment(server, "stalled") as request,
    ):
        server.process.terminate()
        assert server.process.wait(120) == 0
        assert request.getresponse().status == 503
    assert "Traceback" not in server.log.read_text()
