"""The routes."""

import asyncio
from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from gaitid.api import openapi
from gaitid.api.admission import Admission
from gaitid.api.models import (
    Candidate,
    EnrollFields,
    Enrolment,
    Health,
    Identification,
    IdentifyFields,
    Inspection,
    Readiness,
    SequenceFields,
)
from gaitid.api.problems import answer_errors_as_problems
from gaitid.api.uploads import Fields, parse_upload
from gaitid.errors import Unauthorised
from gaitid.gallery.store import Subject
from gaitid.ingest.files import File
from gaitid.service import Service

PNG = "image/png"

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def create_app(service: Service) -> FastAPI:
    app = FastAPI(
        title="gaitid",
        version=version("gaitid"),
        summary="Identify people by their walk, from silhouette sequences.",
        redoc_url=None,
    )
    app.state.service, app.state.admission = service, Admission(service.settings)
    app.include_router(keyed)
    app.include_router(probes)
    answer_errors_as_problems(app)
    return app


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Running = Annotated[Service, Depends(_service)]


async def _require_key(service: Running, bearer: Bearer) -> None:
    if bearer is None:
        raise Unauthorised("missing_key", "Send the header 'Authorization: Bearer KEY'.")
    if not service.keys.accepts(bearer.credentials):
        raise Unauthorised("invalid_key", "This is not the service's API key.")


@asynccontextmanager
async def _upload(
    request: Request, service: Service, model: type[Fields]
) -> AsyncIterator[tuple[Fields, list[File]]]:
    async with request.app.state.admission.body(request) as body:
        content_type, query = request.headers.get("content-type", ""), request.scope["query_string"]
        yield await asyncio.wrap_future(
            service.decoders.submit(parse_upload, model, content_type, query, body)
        )


keyed = APIRouter(tags=["gait"], dependencies=[Depends(_require_key)])
probes = APIRouter(tags=["health"])


@keyed.post(
    "/enroll",
    status_code=201,
    responses=openapi.problems(*openapi.UPLOAD_ERRORS),
    openapi_extra=openapi.upload(EnrollFields),
)
async def enroll(request: Request, service: Running) -> Enrolment:
    """Add a walk to a subject, who is created if new. The answer comes once it is on disk."""
    service.check_room()
    async with _upload(request, service, EnrollFields) as (fields, files):
        subject = Subject(fields.subject_id, fields.name, fields.metadata)
        template_id, quality = await service.enroll(fields.gallery, subject, files, fields.fps)
    return Enrolment(
        subject_id=fields.subject_id,
        template_id=template_id,
        model=service.model_id,
        quality=quality,
    )


@keyed.post(
    "/identify",
    responses=openapi.problems(404, *openapi.UPLOAD_ERRORS),
    openapi_extra=openapi.upload(IdentifyFields),
)
async def identify(request: Request, service: Running) -> Identification:
    """Name the enrolled subject whose walk this is, or say `unknown`. The walk is not stored."""
    service.check_room()
    async with _upload(request, service, IdentifyFields) as (fields, files):
        result, quality = await service.identify(fields.gallery, fields.top_k, files, fields.fps)
    return Identification(
        decision="match" if result.match else "unknown",
        subject_id=result.match.subject_id if result.match else None,
        candidates=[
            Candidate(**hit.subject._asdict(), template_id=hit.template_id, distance=hit.distance)
            for hit in result.hits
        ],
        threshold=result.threshold,
        model=service.model_id,
        quality=quality,
    )


@keyed.post(
    "/inspect",
    response_model=Inspection,
    responses={200: {"content": {PNG: {}}}, **openapi.problems(*openapi.UPLOAD_ERRORS)},
    openapi_extra=openapi.upload(SequenceFields),
)
async def inspect(request: Request, service: Running) -> Inspection | Response:
    """Show what the model would see of a walk, or refuse it as the other routes would.

    Nothing is stored. With `Accept: image/png`, the answer is the picture alone.
    """
    async with _upload(request, service, SequenceFields) as (fields, files):
        quality, picture = await service.inspect(files, fields.fps)
    if request.headers.get("accept") == PNG:
        return Response(picture, media_type=PNG)
    return Inspection(quality=quality, picture=f"data:{PNG};base64,{b64encode(picture).decode()}")


@probes.get("/healthz")
async def healthz() -> Health:
    """The process is alive."""
    return Health(status="ok")


@probes.get("/readyz", responses=openapi.problems(503))
async def readyz(service: Running) -> Readiness:
    """The model gave its known answer, the indexes are loaded and the database answers."""
    service.check_ready()
    await service.check_database()
    return Readiness(
        status="ready",
        device=service.worker.device,
        index_device=service.faiss.device,
        model=service.model_id,
    )
