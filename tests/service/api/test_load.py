import socket
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

from gaitid.bench.served import running
from tests.walks import upload


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    limits = {"queue_windows": 2, "max_body_mb": 1, "max_requests": 6, "upload_seconds": 2}
    with running(tmp_path_factory.mktemp("load"), model="small", device="cpu", **limits) as server:
        yield server


def start_upload(server, length, key=None):
    """Send the head of a request, and none of its body."""
    connection = socket.create_connection(("127.0.0.1", server.client.base_url.port), timeout=20)
    authorization = key or server.client.headers["authorization"]
    connection.sendall(
        f"POST /identify HTTP/1.1\r\nHost: test\r\nAuthorization: {authorization}\r\n"
        f"Content-Length: {length}\r\n\r\n".encode()
    )
    return connection


def status(connection):
    with connection:
        return int(connection.recv(4096).split()[1])


def test_a_full_queue_answers_503_while_health_still_answers(server):
    long = upload(frames=300)
    with ThreadPoolExecutor(4) as clients:
        requests = [clients.submit(server.post, "/identify", long) for _ in range(4)]
        refused = next(r.result() for r in as_completed(requests) if r.result().is_error)
        assert server.client.get("/healthz").status_code == 200
        assert not all(request.done() for request in requests)
    assert (refused.status_code, refused.json()["code"]) == (503, "overloaded")
    assert int(refused.headers["retry-after"]) >= 1
    assert {request.result().status_code for request in requests} == {200, 503}


def test_the_key_and_the_size_are_checked_before_the_body_is_read(server):
    assert status(start_upload(server, 1000, "Bearer wrong")) == 401
    assert status(start_upload(server, 2**21)) == 413


def test_a_body_of_unstated_length_is_cut_off_at_the_limit(server):
    response = server.client.post("/identify", content=iter([bytes(2**19)] * 3))
    assert (response.status_code, response.json()["code"]) == (413, "body_too_large")


@pytest.mark.parametrize(("admitted", "length"), [(6, 10), (4, 2**20)])
def test_stalled_uploads_are_bounded_then_timed_out_and_their_room_freed(server, admitted, length):
    connections = [start_upload(server, length) for _ in range(admitted + 1)]
    assert sorted(map(status, connections)) == [408] * admitted + [503]
    assert server.identify(upload())["decision"] == "unknown"
