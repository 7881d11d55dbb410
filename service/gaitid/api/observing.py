"""Give each request an id, a line in the log and a place in the metrics."""

import asyncio
import logging
import time
import uuid

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gaitid import logs
from gaitid.api.problems import answer_to
from gaitid.errors import stopping
from gaitid.metrics import Metrics

log = logging.getLogger(__name__)


class Observed:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        # Never the client's own id, which could name a person for as long as the audit log lasts.
        request_id, start, status = uuid.uuid4().hex, time.perf_counter(), 0
        state = scope.setdefault("state", {})
        state["request_id"] = request_id
        logs.request_id.set(request_id)

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except asyncio.CancelledError:
            # The time for draining is over, and uvicorn would answer with a bare 500.
            if not status:
                await answer_to(stopping())(scope, receive, send_with_id)
        finally:
            # The route's pattern, since its path and query name subjects.
            method, route = scope["method"], getattr(scope.get("route"), "path", "other")
            seconds = time.perf_counter() - start
            self._metrics.answered(method, route, status, seconds)
            fields = {
                "method": method,
                "route": route,
                "status": status,
                "ms": round(1000 * seconds, 2),
                "key_id": state.get("key_id"),
                "client": (scope.get("client") or [None])[0],
            }
            log.info("%s %s %d", method, route, status, extra={"fields": fields})
