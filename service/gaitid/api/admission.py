"""Let an upload in, or refuse it, before its body is read."""

import asyncio
import io
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Request
from starlette.requests import ClientDisconnect

from gaitid.errors import BadRequest, TooLarge, TooSlow, Unavailable
from gaitid.settings import Settings


class Admission:
    """Bounds the number and the bytes of the uploads in progress. Only the event loop uses it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._max_body = settings.max_body_mb * 2**20
        self._free_requests, self._free_bytes = settings.max_requests, 4 * self._max_body

    @asynccontextmanager
    async def body(self, request: Request) -> AsyncIterator[bytes]:
        """The body, in memory: a probe must never touch the disk."""
        if not self._free_requests:
            raise _busy()
        held = 0

        def hold(size: int) -> None:
            nonlocal held
            if size > self._max_body:
                raise TooLarge(
                    "body_too_large",
                    f"The request is over {self._settings.max_body_mb} MB. Send a zip of PNGs.",
                )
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
                async with asyncio.timeout(self._settings.upload_seconds):
                    async for chunk in request.stream():
                        hold(body.tell() + len(chunk))
                        body.write(chunk)
            except TimeoutError:
                raise TooSlow(
                    "upload_timeout", f"The upload took over {self._settings.upload_seconds:g} s."
                ) from None
            except ClientDisconnect:
                raise BadRequest("upload_incomplete", "The connection closed early.") from None
            yield body.getvalue()
        finally:
            self._free_requests += 1
            self._free_bytes += held


def _busy() -> Unavailable:
    return Unavailable("overloaded", "Too many uploads are in progress. Try again.")
