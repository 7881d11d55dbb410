"""The fields of requests."""

import json
from typing import Annotated, Any, ClassVar
from uuid import UUID

from pydantic import AfterValidator, BaseModel, Field, Json, WithJsonSchema

from gaitid.gallery.texts import Id, Metadata, Moment, Text, storable
from gaitid.ingest.limits import MAX_FPS, MIN_FPS
from gaitid.storage.ledger import Action

MAX_FIELD_BYTES = 16384
SEQUENCE, OTHER = "sequence", "other"
WALK = (
    "One walk: a file for each frame, or one archive, array, animation, video, COCO RLE document "
    "or file of packed bits."
)


def _small(metadata: dict[str, Any]) -> dict[str, Any]:
    text = json.dumps(metadata, ensure_ascii=False, separators=(",", ":"))
    if len(text.encode()) > MAX_FIELD_BYTES:
        raise ValueError(f"must not be over {MAX_FIELD_BYTES} bytes")
    return metadata


MetadataText = Annotated[
    Json[dict[str, Any]], AfterValidator(storable), WithJsonSchema({"type": "string"})
]


class Fields(BaseModel, extra="forbid"):
    """A misspelt `gallery` must not quietly mean the default one."""


class InGallery(Fields):
    gallery: Id | None = Field(
        None,
        description="The default is the key's own gallery, or else `default`.",
        examples=[""],
    )


class Paged(Fields):
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,18}$", description="A `next_cursor`.")
    limit: int = Field(100, ge=1, le=1000)


class TemplateQuery(InGallery, Paged):
    pass


class SubjectQuery(InGallery, Paged):
    search: Text | None = Field(None, description="Part of an id or a name, in any case.")


class AuditQuery(Paged):
    gallery: Id | None = Field(None, description="The default is the key's own gallery, or all.")
    key_id: Text | None = None
    request_id: Text | None = None
    action: Action | None = None
    subject_id: Id | None = None
    subject_ref: UUID | None = None
    since: Moment | None = Field(None, description="Such as `2027-01-31T00:00:00Z`.")
    until: Moment | None = None


class ExportQuery(Fields):
    embeddings: bool = Field(True, description="Without them, an import embeds every walk again.")


class SubjectChange(Fields):
    name: Text | None = Field(None, description="Null removes the name.")
    metadata: Annotated[Metadata, AfterValidator(_small)] = Field(
        {}, description="Replaces the subject's."
    )


class Merge(Fields):
    source: Id = Field(description="The subject who gives up the templates, and is erased.")


class NewGallery(Fields):
    name: Id


class Upload(Fields):
    FILES: ClassVar[dict[str, str]] = {SEQUENCE: WALK}
    """The form's fields that hold files, with their descriptions."""

    fps: float | None = Field(
        None,
        ge=MIN_FPS,
        le=MAX_FPS,
        description="The rate at which the frames were taken. The default is a video's own, or 25.",
        examples=[""],
    )


class VerifyFields(InGallery, Upload):
    subject_id: Id = Field(description="Your id for the person.", examples=["walker-1"])


class EnrollFields(VerifyFields):
    # The docs page sends its examples unless they are cleared, and these two would overwrite.
    name: Text | None = Field(None, description="Replaces the subject's name.", examples=[""])
    metadata: MetadataText | None = Field(
        None,
        description='A JSON object such as {"site": "north"}; replaces the subject\'s.',
        examples=[""],
    )


class BulkFields(InGallery, Upload):
    FILES = {
        SEQUENCE: "A zip or tar with a folder for each subject, or its files named by their paths."
    }

    root: Text | None = Field(
        None,
        description="The folder that holds the subjects' folders; `.` is the top. Needed when all "
        "files lie in one folder.",
        examples=[""],
    )


class IdentifyFields(InGallery, Upload):
    top_k: int = Field(5, ge=1, le=100, description="How many candidates to return.")


class CompareFields(Upload):
    FILES = {SEQUENCE: WALK, OTHER: "The second walk."}
