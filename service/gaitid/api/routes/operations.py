"""The routes for running the service."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from gaitid.api.calls import Called
from gaitid.api.models import Health, ModelList, Pruned, Readiness
from gaitid.api.openapi import problems, rules
from gaitid.api.status import Status
from gaitid.check import Report
from gaitid.errors import Unavailable
from gaitid.gallery.pruning import prune, stored_models
from gaitid.gallery.texts import Id
from gaitid.service import Service

router = APIRouter(tags=["operations"])


@router.get("/healthz")
async def healthz() -> Health:
    """The process is alive."""
    return Health(status="ok")


@router.get("/readyz", responses=problems(503))
async def readyz(request: Request) -> Readiness:
    """The model gave its known answer, the indexes are loaded and the database answers."""
    service: Service = request.app.state.door.service
    service.check_ready()
    await service.lookups.run(service.database.ping)
    return Readiness(
        status="ready",
        device=service.worker.device,
        index_device=service.faiss.device,
        model=service.model_id,
    )


@router.get("/status", **rules("monitor", whole_service=True))
async def status(call: Called) -> Status:
    """This replica's devices, model and recent latency."""
    service = call.service
    service.check_ready()
    return Status(
        version=call.request.app.version,
        device=service.worker.device,
        index_device=service.faiss.device,
        model=service.model_id,
        routes=service.metrics.recent_routes.latencies(),
        stages=service.metrics.recent_stages.latencies(),
    )


@router.get(
    "/metrics",
    response_class=Response,
    **rules("monitor", whole_service=True, answers="text/plain"),
)
async def metrics(call: Called) -> Response:
    """This replica's metrics, for Prometheus."""
    galleries = []
    with suppress(Unavailable):
        galleries = await call.service.lookups.run(call.service.galleries.all)
    return Response(call.service.metrics.report(galleries), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/check", **rules("admin", whole_service=True))
async def check(call: Called) -> Report:
    """Compare this replica's indexes with the database, row by row."""
    return await call.service.chores.run(call.service.check)


@router.get("/models", **rules("admin", whole_service=True))
async def list_models(call: Called) -> ModelList:
    """The models whose embeddings are stored."""
    service = call.service
    found = await service.queries.run(stored_models, service.database, service.model_id)
    return ModelList(models=found)


@router.delete("/models/{model}", **rules("admin", writes=True, whole_service=True, conflicts=True))
async def prune_model(call: Called, model: Id) -> Pruned:
    """Delete another model's embeddings. Going back to it then embeds every walk again."""
    service = call.service
    count = await service.chores.run(prune, service.ledger, call.caller, model, service.model_id)
    return Pruned(embeddings=count)
