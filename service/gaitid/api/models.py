"""The fields of requests and the bodies of answers."""

import json
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, Json, WithJsonSchema

from gaitid.gallery.search import DEFAULT_GALLERY
from gaitid.ingest.limits import MAX_FPS, MIN_FPS
from gaitid.ingest.quality import Quality
from gaitid_model.bundle import Device

MAX_FIELD_BYTES = 16384


def _visible(text: str) -> str:
    if text.isspace() or any(c < " " or "\x7f" <= c <= "\x9f" for c in text):
        raise ValueError("must not be blank or hold control characters")
    return text


def _addressable(text: str) -> str:
    if "/" in text or text in (".", ".."):
        raise ValueError("must not hold '/', or be '.' or '..', so that it fits in a URL's path")
    return text


def _storable(metadata: dict[str, Any]) -> dict[str, Any]:
    json.dumps(metadata, allow_nan=False)
    return metadata


Text = Annotated[str, Field(min_length=1, max_length=256), AfterValidator(_visible)]
Id = Annotated[Text, AfterValidator(_addressable)]
Metadata = Annotated[
    Json[dict[str, Any]], AfterValidator(_storable), WithJsonSchema({"type": "string"})
]


class SequenceFields(BaseModel):
    fps: float | None = Field(
        None,
        ge=MIN_FPS,
        le=MAX_FPS,
        description="The rate at which the frames were taken. The default is a video's own, or 25.",
        examples=[""],
    )


class GalleryFields(SequenceFields):
    gallery: Id = Field(DEFAULT_GALLERY, description="A gallery's first enrolment creates it.")


class EnrollFields(GalleryFields):
    subject_id: Id = Field(description="Your id for the person.", examples=["walker-1"])
    # The docs page sends its examples unless they are cleared, and these two would overwrite.
    name: Text | None = Field(None, description="Replaces the subject's name.", examples=[""])
    metadata: Metadata | None = Field(
        None,
        description='A JSON object such as {"site": "north"}; replaces the subject\'s.',
        examples=[""],
    )


class IdentifyFields(GalleryFields):
    top_k: int = Field(5, ge=1, le=100, description="How many candidates to return.")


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


class Enrolment(BaseModel):
    model_config = _example(
        subject_id="walker-1", template_id=_TEMPLATE, model=_MODEL, quality=_QUALITY
    )

    subject_id: str
    template_id: UUID
    model: str
    quality: Quality


class Candidate(BaseModel):
    subject_id: str
    template_id: UUID = Field(description="The subject's nearest template.")
    distance: float
    name: str | None
    metadata: dict[str, Any]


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
