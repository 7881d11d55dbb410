"""A request whose key is good: what it may touch, what it sent, and who it is in the audit log."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Annotated, Concatenate, ParamSpec, TypeVar

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel

from gaitid.access.keys import Key
from gaitid.access.rates import RateLimiter
from gaitid.access.roles import Role, includes
from gaitid.api.admission import Admission
from gaitid.api.fields import MAX_FIELD_BYTES
from gaitid.api.parsing import Form, Model, invalid, parse_json, parse_query, parse_upload
from gaitid.errors import Forbidden, Unauthorised, Unusable
from gaitid.gallery.texts import DEFAULT_GALLERY
from gaitid.ingest.files import File
from gaitid.recognition import Recognition
from gaitid.service import Service
from gaitid.storage.ledger import Caller

IDEMPOTENCY_KEY = "Idempotency-Key"
MAX_IDEMPOTENCY_KEY = 255
# JSON may spell a character in six bytes.
MAX_JSON_BYTES = 8 * MAX_FIELD_BYTES

P = ParamSpec("P")
T = TypeVar("T")
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


class Door:
    """What every request of one service passes through."""

    def __init__(self, service: Service) -> None:
        settings = service.settings
        self.service, self.recognition, self._rates = service, Recognition(service), RateLimiter()
        self.uploads = Admission(
            settings.max_requests,
            settings.max_body_mb * 2**20,
            settings.upload_seconds,
            f"The request is over {settings.max_body_mb} MB. Send a walk as a zip of PNGs, a tree "
            "in parts, and a large export through `gaitid gallery import` without a URL.",
        )
        # Apart, so that a flood of uploads cannot keep an admin from acting.
        self.documents = Admission(
            settings.max_requests,
            MAX_JSON_BYTES,
            settings.upload_seconds,
            f"A JSON body may have {MAX_JSON_BYTES} bytes.",
        )

    async def key_of(self, bearer: HTTPAuthorizationCredentials | None) -> Key:
        if bearer is None:
            raise Unauthorised("missing_key", "Send the header 'Authorization: Bearer KEY'.")
        keys, secret = self.service.keys, bearer.credentials
        with self.service.metrics.timing("key"):
            key = keys.unstored(secret) or await self.service.lookups.run(keys.stored, secret)
        if key is None:
            raise Unauthorised("invalid_key", "This key is unknown or revoked.")
        return key

    def count(self, key: Key) -> None:
        if limit := key.rate_limit or self.service.settings.rate_limit:
            self._rates.count(key.key_id, limit)


class Call:
    def __init__(self, door: Door, request: Request, key: Key) -> None:
        self.service, self.recognition = door.service, door.recognition
        self.request, self.key, self._door = request, key, door
        self.caller = Caller(key.key_id, request.state.request_id)
        self._named_gallery: str | None = None

    @property
    def gallery(self) -> str:
        return self._named_gallery or self.key.gallery or DEFAULT_GALLERY

    def name_gallery(self, name: str | None) -> None:
        """Reading a request's fields does this, so a route cannot forget to."""
        if name and self.key.gallery not in (None, name):
            raise Forbidden("wrong_gallery", f"This key is for gallery {self.key.gallery!r} only.")
        self._named_gallery = name or self._named_gallery

    def query(self, model: type[Model]) -> Model:
        fields = parse_query(model, self.request.scope["query_string"])
        self.name_gallery(getattr(fields, "gallery", None))
        return fields

    async def json(self, model: type[Model]) -> Model:
        async with self._door.documents.body(self.request) as body:
            fields = parse_json(model, body)
        self.bind(fields.model_dump_json(exclude_unset=True).encode())
        return fields

    @asynccontextmanager
    async def body(self) -> AsyncIterator[bytes]:
        async with AsyncExitStack() as held:
            with self.service.metrics.timing("upload"):
                body = await held.enter_async_context(self._door.uploads.body(self.request))
            yield body

    @asynccontextmanager
    async def upload(self, model: type[Form]) -> AsyncIterator[tuple[Form, dict[str, list[File]]]]:
        content_type = self.request.headers.get("content-type", "")

        def parse(body: bytes) -> tuple[Form, dict[str, list[File]]]:
            fields, files = parse_upload(
                model, content_type, self.request.scope["query_string"], body
            )
            if self.caller.token:
                # Not the body itself, whose boundary differs from one try to the next.
                parts = (f for group in files.values() for f in group)
                pieces = (piece for f in parts for piece in (f.name.encode(), f.read()))
                self.bind(fields.model_dump_json().encode(), *pieces)
            return fields, files

        async with self.body() as body:
            fields, files = await self.service.decoders.run(parse, body)
            self.name_gallery(getattr(fields, "gallery", None))
            yield fields, files

    def bind(self, *content: bytes) -> None:
        """Tie the `Idempotency-Key`, if there is one, to this request and its `content`."""
        if not (key := self.request.headers.get(IDEMPOTENCY_KEY)):
            return
        if len(key) > MAX_IDEMPOTENCY_KEY:
            raise invalid(IDEMPOTENCY_KEY, f"is over {MAX_IDEMPOTENCY_KEY} characters")
        place = (self.request.method, self.request.scope["path"], self.gallery)
        self.caller = self.caller.once(key, [*map(str.encode, place), *content])

    async def run(
        self, work: Callable[Concatenate[Caller, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Short work on the database, in the caller's name."""
        return await self.service.queries.run(work, self.caller, *args, **kwargs)


def guard(
    role: Role, query: type[BaseModel] | None, *, whole_service: bool, writes: bool
) -> Callable[..., Awaitable[None]]:
    """Refuses a request before its body is read. An upload has no `query`, but a form."""

    async def admit(request: Request, bearer: Bearer) -> None:
        door: Door = request.app.state.door
        key = await door.key_of(bearer)
        request.state.key_id = key.key_id
        door.count(key)
        if not includes(key.role, role):
            raise Forbidden("wrong_role", f"This needs the role {role}; the key has {key.role}.")
        if whole_service and key.gallery:
            raise Forbidden("wrong_gallery", "This needs a key that is not tied to a gallery.")
        if b"%2f" in request.scope["raw_path"].lower():
            # The path is decoded before it is routed, so this would act on something else.
            raise Unusable("invalid_field", "An id or a gallery's name cannot hold '/'.")
        call = request.state.call = Call(door, request, key)
        call.name_gallery(request.path_params.get("gallery"))
        if query:
            call.query(query)
        if writes:
            call.bind()

    return admit


async def _call(request: Request) -> Call:
    call: Call = request.state.call
    return call


Called = Annotated[Call, Depends(_call)]
