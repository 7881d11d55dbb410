"""The routes for whole galleries."""

import io
from collections.abc import AsyncIterator

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from gaitid.api.calls import Called
from gaitid.api.fields import ExportQuery, NewGallery
from gaitid.api.models import GalleryList
from gaitid.api.openapi import rules
from gaitid.gallery.exporting import export
from gaitid.gallery.galleries import GalleryRecord
from gaitid.gallery.importing import Import, Imported
from gaitid.gallery.texts import Id

GALLERY = "/galleries/{gallery}"
JSON_LINES = "application/jsonl"

router = APIRouter(tags=["galleries"])


@router.get("/galleries", **rules("identify"))
async def list_galleries(call: Called) -> GalleryList:
    """Those that the key may use."""
    found = await call.service.queries.run(call.service.galleries.all, call.key.gallery)
    return GalleryList(galleries=found)


@router.post(
    "/galleries", status_code=201, **rules("admin", json=NewGallery, writes=True, conflicts=True)
)
async def create_gallery(call: Called) -> GalleryRecord:
    """Make an empty gallery. An enrolment or an import makes one too."""
    call.name_gallery((await call.json(NewGallery)).name)
    return await call.run(call.service.galleries.create, call.gallery)


@router.get(GALLERY, **rules("identify"))
async def get_gallery(call: Called, gallery: Id) -> GalleryRecord:
    return await call.service.queries.run(call.service.galleries.get, gallery)


@router.delete(GALLERY, status_code=204, **rules("admin", writes=True))
async def delete_gallery(call: Called, gallery: Id) -> None:
    """Erase the gallery with all its subjects. The default gallery is left empty."""
    await call.service.chores.run(call.service.galleries.erase, call.caller, gallery)


@router.get(
    f"{GALLERY}/export",
    response_class=StreamingResponse,
    **rules("admin", query=ExportQuery, answers=JSON_LINES),
)
async def export_gallery(call: Called, gallery: Id) -> StreamingResponse:
    """The gallery as one file. It holds biometric data, unencrypted."""
    run, with_embeddings = call.service.queries.run, call.query(ExportQuery).embeddings
    pieces = await run(export, call.service.ledger, call.caller, gallery, with_embeddings)

    async def stream() -> AsyncIterator[bytes]:
        while (piece := await run(next, pieces, None)) is not None:
            yield piece

    return StreamingResponse(stream(), media_type=JSON_LINES)


@router.post(f"{GALLERY}/import", **rules("admin", raw=True, writes=True, conflicts=True))
async def import_gallery(call: Called, gallery: Id) -> Imported:
    """Add an export, sent as the body, to this gallery, which is created if new."""
    service = call.service
    async with call.body() as body:
        await service.decoders.run(call.bind, body)
        job = Import(service.ledger, service.store, gallery, io.BytesIO(body))
        return await service.chores.run(job.run, call.caller)
