"""The bodies of answers, but for the records that the gallery and the storage describe."""

from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field

from gaitid.access.keys import Key
from gaitid.gallery.galleries import GalleryRecord
from gaitid.gallery.pruning import ModelRecord
from gaitid.ingest.quality import Quality
from gaitid.recognition import OneToOne
from gaitid_model.bundle import Device


def _example(**fields: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [fields]})


_MODEL = "gaitasms-0123456789ab"
_TEMPLATE = "5f0c7f0e-3a52-4c5b-9d43-0b1e6f7a8c21"
_QUALITY = {
    "frames_received": 80,
    "frames_used": 78,
    "frames_dropped": {"blank": 2},
    "fps": 25.0,
    "warnings": [],
}


class Candidate(BaseModel):
    subject_id: str
    template_id: UUID = Field(description="The subject's nearest template.")
    distance: float
    name: str | None
    metadata: dict[str, Any]


class Enrolment(BaseModel):
    model_config = _example(
        subject_id="walker-1",
        template_id=_TEMPLATE,
        duplicate=False,
        warnings=[],
        model=_MODEL,
        quality=_QUALITY,
    )

    subject_id: str
    template_id: UUID
    duplicate: bool = Field(description="The subject had this walk, and that is its template.")
    warnings: list[Literal["matches_other_subject", "unlike_own_subject"]] = Field(
        description="Signs that the walk is filed under the wrong person. It is stored anyway."
    )
    other_subject: Candidate | None = Field(None, description="With `matches_other_subject`: who.")
    model: str
    quality: Quality


class Identification(BaseModel):
    model_config = _example(
        decision="match",
        subject_id="walker-1",
        candidates=[
            {
                "subject_id": "walker-1",
                "template_id": _TEMPLATE,
                "distance": 3.1,
                "name": "Synthetic walker 1",
                "metadata": {"site": "north"},
            }
        ],
        threshold=5.2,
        unusable_templates=0,
        model=_MODEL,
        quality=_QUALITY,
    )

    decision: Literal["match", "unknown"]
    subject_id: str | None = Field(description="Null unless the decision is `match`.")
    candidates: list[Candidate] = Field(
        description="Distinct subjects, nearest first, whatever the decision."
    )
    threshold: float = Field(
        description="The largest distance at which the first candidate is a match."
    )
    model: str
    quality: Quality
    unusable_templates: int = Field(
        0, description="The gallery's GEIs, which were not searched if this model needs frames."
    )


class Comparison(BaseModel):
    decision: OneToOne
    distance: float
    threshold: float = Field(description="The largest distance that is a match.")
    model: str
    quality: Quality
    other_quality: Quality


class Verification(BaseModel):
    decision: OneToOne
    subject_id: str = Field(description="The one that was asked about, whatever the decision.")
    template_id: UUID = Field(description="The subject's nearest template.")
    distance: float
    threshold: float = Field(description="The largest distance that is a match.")
    model: str
    quality: Quality
    unusable_templates: int = Field(0, description="The same as for /identify, of this subject.")


class Inspection(BaseModel):
    model_config = _example(quality=_QUALITY, picture="data:image/png;base64,iVBORw0KGgo=")

    quality: Quality
    picture: str = Field(
        description="A PNG as a data URL. It has cells of 64 rows and 44 columns, 16 in a row: "
        "the GEI, then each frame that is used."
    )


class Health(BaseModel):
    status: Literal["ok"]


class Readiness(BaseModel):
    model_config = _example(status="ready", device="cuda", index_device="cuda", model=_MODEL)

    status: Literal["ready"]
    device: Device = Field(description="Where the model runs.")
    index_device: Device = Field(description="Where FAISS searches.")
    model: str


class ProblemDocument(BaseModel):
    """An error, after RFC 9457."""

    model_config = _example(
        type="about:blank",
        title="Unprocessable Entity",
        status=422,
        code="no_motion",
        detail="Every frame shows the same pose. Give a person walking.",
    )

    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="The cause and what to do, for people.")
    quality: Quality | None = Field(None, description="If the frames were read, but are no walk.")


class BulkResult(BaseModel):
    path: str = Field(description="The walk's file or folder in the upload.")
    subject_id: str
    enrolment: Enrolment | None = None
    problem: ProblemDocument | None = None


class BulkEnrolment(BaseModel):
    enrolled: int
    duplicates: int
    failed: int
    results: list[BulkResult]
    skipped: list[str] = Field(description="Files that are in no subject's walk.")


class GalleryList(BaseModel):
    galleries: list[GalleryRecord]


class KeyList(BaseModel):
    keys: list[Key]


class ModelList(BaseModel):
    models: list[ModelRecord]


class Pruned(BaseModel):
    embeddings: int = Field(description="How many were deleted.")
