"""The routes that take walks."""

from base64 import b64encode

from fastapi import APIRouter, Response

from gaitid.api.calls import Called
from gaitid.api.fields import (
    OTHER,
    SEQUENCE,
    BulkFields,
    CompareFields,
    EnrollFields,
    IdentifyFields,
    Upload,
    VerifyFields,
)
from gaitid.api.models import (
    BulkEnrolment,
    BulkResult,
    Candidate,
    Comparison,
    Enrolment,
    Identification,
    Inspection,
    Verification,
)
from gaitid.api.openapi import rules
from gaitid.api.problems import document_of
from gaitid.bulk import Bulk
from gaitid.errors import Problem
from gaitid.gallery.search import Hit
from gaitid.gallery.store import Subject
from gaitid.ingest.quality import Quality
from gaitid.ingest.trees import printable_path, read_tree
from gaitid.recognition import Enrolled

PNG = "image/png"

router = APIRouter(tags=["walks"])


@router.post("/enroll", status_code=201, **rules("enroll", form=EnrollFields, writes=True))
async def enroll(call: Called) -> Enrolment:
    """Add a walk to a subject, who is created if new. The answer comes once it is on disk."""
    call.service.check_room()
    async with call.upload(EnrollFields) as (fields, files):
        subject = Subject(fields.subject_id, fields.name, fields.metadata)
        walk = await call.recognition.read(files[SEQUENCE], fields.fps)
        prepared = await call.recognition.prepare(call.gallery, subject.subject_id, walk.frames)
        enrolled = await call.recognition.enroll(call.caller, call.gallery, subject, prepared)
    return _enrolment(fields.subject_id, enrolled, walk.quality, call.service.model_id)


@router.post("/enroll/bulk", **rules("enroll", form=BulkFields, writes=True))
async def enroll_bulk(call: Called) -> BulkEnrolment:
    """Enrol a folder for each subject. Each walk is stored or refused on its own: read `failed`."""
    service, results = call.service, list[BulkResult]()
    service.check_ready()
    with service.bulk_turn():
        async with call.upload(BulkFields) as (fields, files):
            tree = await service.decoders.run(read_tree, files[SEQUENCE], fields.root)
            bulk = Bulk(
                service, call.caller, call.gallery, fields.fps, call.request.is_disconnected
            )
            async for branch, outcome in bulk.enroll(tree.branches):
                result = BulkResult(path=branch.path, subject_id=printable_path(branch.subject))
                if isinstance(outcome, Problem):
                    result.problem = document_of(outcome)
                else:
                    result.enrolment = _enrolment(branch.subject, *outcome, service.model_id)
                results.append(result)
    duplicate = [result.enrolment.duplicate for result in results if result.enrolment]
    return BulkEnrolment(
        enrolled=duplicate.count(False),
        duplicates=duplicate.count(True),
        failed=len(results) - len(duplicate),
        results=results,
        skipped=tree.skipped,
    )


@router.post("/identify", **rules("identify", form=IdentifyFields))
async def identify(call: Called) -> Identification:
    """Name the enrolled subject whose walk this is, or say `unknown`. The walk is not stored."""
    call.service.check_room()
    async with call.upload(IdentifyFields) as (fields, files):
        walk = await call.recognition.read(files[SEQUENCE], fields.fps)
        result = await call.recognition.identify(
            call.caller, call.gallery, walk.frames, fields.top_k
        )
    return Identification(
        decision="match" if result.match else "unknown",
        subject_id=result.match.subject.subject_id if result.match else None,
        candidates=list(map(_candidate, result.hits)),
        threshold=result.threshold,
        model=call.service.model_id,
        quality=walk.quality,
        unusable_templates=result.unusable,
    )


@router.post("/verify", **rules("identify", form=VerifyFields, conflicts=True))
async def verify(call: Called) -> Verification:
    """Say whether a walk is one subject's. The walk is not stored."""
    call.service.check_room()
    async with call.upload(VerifyFields) as (fields, files):
        walk = await call.recognition.read(files[SEQUENCE], fields.fps)
        result = await call.recognition.verify(
            call.caller, call.gallery, fields.subject_id, walk.frames
        )
    [hit] = result.hits
    return Verification(
        decision="match" if result.match else "no_match",
        subject_id=fields.subject_id,
        template_id=hit.template_id,
        distance=hit.distance,
        threshold=result.threshold,
        model=call.service.model_id,
        quality=walk.quality,
        unusable_templates=result.unusable,
    )


@router.post("/compare", **rules("identify", form=CompareFields))
async def compare(call: Called) -> Comparison:
    """Say whether two walks are one person's. Neither is stored."""
    call.service.check_room()
    async with call.upload(CompareFields) as (fields, files):
        walks = []
        for name in (SEQUENCE, OTHER):
            try:
                walks.append(await call.recognition.read(files[name], fields.fps))
            except Problem as problem:
                problem.detail = f"In the field {name!r}: {problem.detail}"
                raise
        one, other = walks
        decision, distance, threshold = await call.recognition.compare(
            call.caller, call.key.gallery, one.frames, other.frames
        )
    return Comparison(
        decision=decision,
        distance=distance,
        threshold=threshold,
        model=call.service.model_id,
        quality=one.quality,
        other_quality=other.quality,
    )


@router.post("/inspect", response_model=Inspection, **rules("identify", form=Upload, answers=PNG))
async def inspect(call: Called) -> Inspection | Response:
    """Show what the model would see of a walk, or refuse it as the other routes would.

    Nothing is stored. With `Accept: image/png`, the answer is the picture alone.
    """
    async with call.upload(Upload) as (fields, files):
        walk = await call.recognition.read(files[SEQUENCE], fields.fps)
        picture = await call.recognition.picture(walk)
    if call.request.headers.get("accept") == PNG:
        return Response(picture, media_type=PNG)
    url = f"data:{PNG};base64,{b64encode(picture).decode()}"
    return Inspection(quality=walk.quality, picture=url)


def _candidate(hit: Hit) -> Candidate:
    return Candidate(**hit.subject._asdict(), template_id=hit.template_id, distance=hit.distance)


def _enrolment(subject_id: str, enrolled: Enrolled, quality: Quality, model: str) -> Enrolment:
    other, unlike = enrolled.review
    signs = {"matches_other_subject": other, "unlike_own_subject": unlike}
    return Enrolment(
        subject_id=subject_id,
        template_id=enrolled.template_id,
        duplicate=enrolled.duplicate,
        warnings=[name for name, present in signs.items() if present],
        other_subject=other and _candidate(other),
        model=model,
        quality=quality,
    )
