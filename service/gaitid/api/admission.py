"""Let a body in, or refuse it, before it is read."""

import asyncio
import io
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Request
from starlette.requests import ClientDisconnect

from gaitid.errors import BadRequest, TooLarge, TooSlow, Unavailable

MIN_BYTES = 2**20


class Admission:
    """Bounds the number and the bytes of the uploads in progress. Only the event loop uses it."""

    def __init__(self, requests: int, max_body: int, seconds: float, too_large: str) -> None:
        """`too_large` tells the client what to do about a body of over `max_body` bytes."""
        self._max_body, self._seconds, self._too_large = max_body, seconds, too_large
        self._free_requests, self._free_bytes = requests, 4 * max(max_body, MIN_BYTES)

    @asynccontextmanager
    async def body(self, request: Request) -> AsyncIterator[bytes]:
        """The body, in memory: a probe must never touch the disk."""
        if not self._free_requests:
            raise _busy()
        held = 0

        def hold(size: int) -> None:
            nonlocal held
            if size > self._max_body:
                raise TooLarge("body_too_large", self._too_large)
            if size - held > self._free_bytes:
                raise _busy()
            if size > held:
                self._free_bytes -= size - held
                held = size

        self._free_requests -= 1
        try:
            hold(int(request.headers.get("content-length", 0)))
            body = io.BytesIO()
            try:
                async with asyncio.timeout(self._seconds):
                    async for chunk in request.stream():
                        hold(body.tell() + len(chunk))
                        body.write(chunk)
            except TimeoutError:
                raise TooSlow(
                    "upload_timeout", f"The upload took over {self._seconds:g} s."
                ) from None
            except ClientDisconnect:
                raise BadRequest("upload_incomplete", "The connection closed early.") from None
            yield body.getvalue()
        finally:
            self._free_requests += 1
            self._free_bytes += held


def _busy() -> Unavailable:
    return Unavailable("overloaded", "Too many uploads are in progress. Try again.")
