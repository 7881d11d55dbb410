"""One request, repeated for as long as that is safe and may help."""

import json
import logging
import random
import re
import ssl
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from types import MappingProxyType
from typing import IO, Any, TypeVar

import httpx
from pydantic import ValidationError

from gaitid.client.addresses import checked_id, is_this_machine, service_url
from gaitid.client.answers import Answer, ProblemDocument
from gaitid.client.errors import ClientError, Refused, Unreachable, invalid

BUSY = (429, 503)
# What a proxy answers when its own connection to the service is lost.
LOST = (502, 504)
MAX_LOSSES = 3
CONNECT_SECONDS, FIRST_PAUSE, LONGEST_PAUSE = 10, 0.25, 8

T = TypeVar("T")
A = TypeVar("A", bound=Answer)
Fields = Mapping[str, Any]
Parts = list[tuple[str, tuple[str, bytes]]]
NONE: Fields = MappingProxyType({})

log = logging.getLogger("gaitid.client")


class Page(Answer):
    next_cursor: str | None = None


class Connection:
    def __init__(self, url: str, api_key: str | None, timeout: float | None, patience: float):
        address, key = service_url(url), (api_key or "").strip()
        # httpx's own complaint about a header would quote it.
        if not re.fullmatch(r"[!-~]*", key):
            raise ClientError("The API key must be printable ASCII without spaces.")
        self.url, self._patience = str(address).rstrip("/"), patience
        self._closed = threading.Event()
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(timeout, connect=CONNECT_SECONDS),
            # Certificates are slow to load, and plain HTTP needs none. This context trusts nobody.
            verify=httpx.create_ssl_context()
            if address.scheme == "https"
            else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            # A proxy from the environment would take this machine's key to another.
            trust_env=not is_this_machine(address.host),
        )

    def close(self) -> None:
        self._closed.set()
        self._http.close()

    def ask(self, answer: type[A], method: str, path: str, **request: Any) -> A:
        return self.send(lambda r: answer.model_validate_json(r.read()), method, path, **request)

    def fetch(self, method: str, path: str, **request: Any) -> bytes:
        return self.send(httpx.Response.read, method, path, **request)

    def items(self, item: type[A], path: str, member: str, query: Fields = NONE) -> Iterator[A]:
        """Of a list, whose pages are fetched as they are reached."""

        def read(response: httpx.Response) -> tuple[list[A], str | None]:
            page = Page.model_validate_json(response.read())
            return list(map(item.model_validate, getattr(page, member, [None]))), page.next_cursor

        items, cursor = self.send(read, "GET", path, query=query)
        yield from items
        while cursor:
            items, cursor = self.send(read, "GET", path, query={**query, "cursor": cursor})
            yield from items

    def send(
        self,
        read: Callable[[httpx.Response], T],
        method: str,
        path: str,
        *,
        query: Fields = NONE,
        form: Fields = NONE,
        parts: Parts | None = None,
        document: Fields | None = None,
        file: IO[bytes] | None = None,
        writes: bool = False,
        patient: bool = True,
    ) -> T:
        """`read` gets a successful answer, and is called again if that breaks off."""
        # The same on every attempt, so that the service writes once.
        headers = {"Idempotency-Key": uuid.uuid4().hex} if writes else {}
        if document is not None:
            headers["Content-Type"] = "application/json"
        request = self._http.build_request(
            method,
            path,
            params=_given(query),
            data=_given(form),
            files=parts,
            content=file if document is None else json.dumps(document),
            headers=headers,
        )
        if not file:
            request.read()  # Or else each part of a form takes four writes to the socket.
        patience, backoff, losses = self._patience if patient else 0, FIRST_PAUSE, 0
        while True:
            if file:
                file.seek(0)
            try:
                return self._attempt(request, read)
            except _Passing as passing:
                pause = passing.retry_after or backoff
                patience, losses = patience - pause, losses + passing.lost
                if patience < 0 or losses > MAX_LOSSES:
                    raise passing.error from passing.__cause__
                if backoff == FIRST_PAUSE and not passing.lost:
                    log.warning("Trying again in %g s, after %r.", pause, str(passing.error))
                # Clients that were turned away together must not all come back together.
                if self._closed.wait(pause + random.uniform(0, FIRST_PAUSE)):
                    raise passing.error from passing.__cause__
                backoff = min(2 * backoff, LONGEST_PAUSE)

    def _attempt(self, request: httpx.Request, read: Callable[[httpx.Response], T]) -> T:
        try:
            with closing(self._http.send(request, stream=True)) as response:
                # A proxy's sign-in page is a 200 too, but no erasure and no export.
                is_page = response.headers.get("content-type", "").startswith("text/html")
                if response.is_success and not is_page:
                    return read(response)
                error = self._error_of(response)
        except ValidationError:
            raise self._foreign(response) from None
        except httpx.HTTPError as cause:
            error = Unreachable(f"Cannot reach {self.url}: {str(cause) or type(cause).__name__}")
            # After a timeout the service may still be at work, and a repeat would add to it.
            if isinstance(cause, httpx.NetworkError | httpx.RemoteProtocolError):
                raise _Passing(error, lost=True) from cause
            raise error from cause
        if response.status_code in BUSY + LOST:
            seconds = response.headers.get("retry-after", "")
            retry_after = float(seconds) if seconds.isdecimal() else 0
            raise _Passing(error, response.status_code in LOST, retry_after)
        raise error

    def _error_of(self, response: httpx.Response) -> ClientError:
        try:
            problem = ProblemDocument.model_validate_json(response.read())
        except ValidationError:
            return self._foreign(response)
        return Refused(problem, response.headers.get("x-request-id"))

    def _foreign(self, response: httpx.Response) -> ClientError:
        """Its body and headers stay out of the message, since some pages echo the request."""
        status = response.status_code
        text = f"{self.url} answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
        if response.is_redirect:
            return Unreachable(f"{text}. The key follows no redirect; give the final address.")
        if status == httpx.codes.REQUEST_ENTITY_TOO_LARGE:
            detail = f"{text}. A proxy in front of the service has a lower limit than this upload."
            return Refused(
                ProblemDocument(title="Too Large", status=413, code="body_too_large", detail=detail)
            )
        return Unreachable(f"{text}, but not as gaitid does. Check the address and any proxy.")


class _Passing(Exception):
    """A failure that another attempt may not meet."""

    def __init__(self, error: ClientError, lost: bool, retry_after: float = 0) -> None:
        self.error, self.lost, self.retry_after = error, lost, retry_after


def _given(fields: Fields) -> dict[str, Any]:
    given = {name: value for name, value in fields.items() if value is not None}
    for name, value in given.items():
        # An empty field counts as absent, so an unset variable would mean the default gallery.
        if name in ("gallery", "subject_id"):
            checked_id(name, value)
        elif re.search("[\\ud800-\\udfff]", str(value)):
            raise invalid(name, "it is not UTF-8")
    return given
