"""A proxy in front of a real service, which records requests and fails them as it is told."""

import http.client
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import httpx

PASS, DROP, CUT = "pass", "drop", "cut"


class Request(NamedTuple):
    method: str
    url: httpx.URL
    headers: http.client.HTTPMessage
    body: bytes


class Reply(NamedTuple):
    status: int
    headers: dict
    body: bytes = b""


class Relay(ThreadingHTTPServer):
    """Each request takes the next step of `script`: a `Reply` in place of the service's, a
    function that changes the service's body, `DROP` to lose that answer, `CUT` to break it off,
    or `PASS`."""

    def __init__(self, service):
        super().__init__(("127.0.0.1", 0), Handler)
        self.service, self.url = service, f"http://127.0.0.1:{self.server_port}"
        self.requests, self.script = [], []

    def paths(self):
        return [request.url.path for request in self.requests]


class Handler(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Request(self.command, httpx.URL(self.path), self.headers, body)
        self.server.requests.append(request)
        step = self.server.script.pop(0) if self.server.script else PASS
        status, headers, body = step if isinstance(step, Reply) else self.forward(request)
        if step == DROP:
            return
        body = step(body) if callable(step) else body
        self.send_response(status)
        for header in (headers | {"Content-Length": len(body)}).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if step == CUT else body)

    def forward(self, request):
        service, target = self.server.service, request.url.raw_path.decode()
        with closing(http.client.HTTPConnection(service.host, service.port)) as connection:
            connection.request(request.method, target, request.body, dict(request.headers))
            response = connection.getresponse()
            kept = {n: v for n, v in response.getheaders() if n in ("retry-after", "x-request-id")}
            return Reply(response.status, kept, response.read())

    def log_message(self, *_):
        """Standard error belongs to the command under test."""

    do_GET = do_POST = do_PATCH = do_DELETE = relay


@contextmanager
def relaying(server):
    with Relay(server.client.base_url) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()


def busy(status=503, seconds=None):
    code = {429: "rate_limited", 503: "overloaded"}[status]
    body = f'{{"title": "Busy", "status": {status}, "code": "{code}", "detail": "Try again."}}'
    return Reply(status, {} if seconds is None else {"Retry-After": seconds}, body.encode())
