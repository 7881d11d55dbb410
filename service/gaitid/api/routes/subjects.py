"""The routes for subjects and their templates."""

from uuid import UUID

from fastapi import APIRouter, Response

from gaitid.api.calls import Called
from gaitid.api.fields import InGallery, Merge, SubjectChange, SubjectQuery, TemplateQuery
from gaitid.api.openapi import rules
from gaitid.api.routes.walks import PNG
from gaitid.gallery.subjects import SubjectPage, SubjectRecord, TemplatePage
from gaitid.gallery.texts import Id
from gaitid.ingest.preview import preview

SUBJECT = "/subjects/{subject_id}"
TEMPLATE = f"{SUBJECT}/templates/{{template_id}}"

router = APIRouter(tags=["subjects"])


@router.get("/subjects", **rules("enroll", query=SubjectQuery))
async def list_subjects(call: Called) -> SubjectPage:
    """A page of a gallery's subjects."""
    query = call.query(SubjectQuery)
    return await call.run(
        call.service.subjects.page, call.gallery, query.search, query.cursor, query.limit
    )


@router.get(SUBJECT, **rules("enroll", query=InGallery))
async def get_subject(call: Called, subject_id: Id) -> SubjectRecord:
    return await call.run(call.service.subjects.get, call.gallery, subject_id)


@router.patch(SUBJECT, **rules("enroll", query=InGallery, json=SubjectChange, writes=True))
async def update_subject(call: Called, subject_id: Id) -> SubjectRecord:
    """Replace the fields that are given."""
    change = (await call.json(SubjectChange)).model_dump(exclude_unset=True)
    return await call.run(call.service.subjects.update, call.gallery, subject_id, change)


@router.delete(SUBJECT, status_code=204, **rules("admin", query=InGallery, writes=True))
async def delete_subject(call: Called, subject_id: Id) -> None:
    """Erase the subject and every template. Once this answers, no replica returns them."""
    await call.run(call.service.subjects.erase, call.gallery, subject_id)


@router.post(f"{SUBJECT}/merge", **rules("admin", query=InGallery, json=Merge, writes=True))
async def merge_subjects(call: Called, subject_id: Id) -> SubjectRecord:
    """Take another subject's templates, and any name and metadata keys that this one lacks."""
    source = (await call.json(Merge)).source
    return await call.run(call.service.subjects.merge, call.gallery, subject_id, source)


@router.get(f"{SUBJECT}/templates", **rules("enroll", query=TemplateQuery))
async def list_templates(call: Called, subject_id: Id) -> TemplatePage:
    query = call.query(TemplateQuery)
    return await call.run(
        call.service.subjects.templates, call.gallery, subject_id, query.cursor, query.limit
    )


# The picture holds the frames without loss, so it needs the role that an export needs.
@router.get(
    f"{TEMPLATE}/picture", response_class=Response, **rules("admin", query=InGallery, answers=PNG)
)
async def get_template_picture(call: Called, subject_id: Id, template_id: UUID) -> Response:
    """A stored walk, drawn as by `/inspect`. It is biometric data, and each read is audited."""
    frames = await call.run(call.service.subjects.frames, call.gallery, subject_id, template_id)
    return Response(await call.service.decoders.run(preview, frames), media_type=PNG)


@router.delete(TEMPLATE, status_code=204, **rules("admin", query=InGallery, writes=True))
async def delete_template(call: Called, subject_id: Id, template_id: UUID) -> None:
    """Erase one walk. The subject stays, even without any."""
    await call.run(call.service.subjects.erase_template, call.gallery, subject_id, template_id)
