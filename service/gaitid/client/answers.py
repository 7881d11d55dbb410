"""What the service answers, under the names of its OpenAPI document.

The service's own classes would import NumPy and SQLAlchemy, and refuse a newer release's warnings.
"""

from base64 import b64decode
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field


class Answer(BaseModel, extra="allow", defer_build=True):
    """A field that a newer service adds is kept, as an attribute."""


class Quality(Answer):
    frames_received: int
    frames_used: int
    frames_dropped: dict[str, int]
    fps: float
    warnings: list[str]


class ProblemDocument(Answer):
    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str
    quality: Quality | None = None


class Candidate(Answer):
    subject_id: str
    template_id: str
    distance: float
    name: str | None
    metadata: dict[str, Any]


class Judgement(Answer):
    """Any answer of the model about a walk."""

    model: str
    quality: Quality


class Enrolment(Judgement):
    subject_id: str
    template_id: str
    duplicate: bool
    warnings: list[str]
    other_subject: Candidate | None = None


class Identification(Judgement):
    decision: Literal["match", "unknown"]
    subject_id: str | None
    candidates: list[Candidate]
    """Nearest first, whatever the decision."""
    threshold: float
    unusable_templates: int = 0


class Verification(Judgement):
    decision: Literal["match", "no_match"]
    subject_id: str
    template_id: str
    distance: float
    threshold: float
    unusable_templates: int = 0


class Comparison(Judgement):
    decision: Literal["match", "no_match"]
    distance: float
    threshold: float
    other_quality: Quality


class Inspection(Answer):
    quality: Quality
    picture: str = Field(repr=False)
    """A data URL."""

    @property
    def png(self) -> bytes:
        return b64decode(self.picture.partition(",")[2])


class BulkResult(Answer):
    path: str
    subject_id: str
    enrolment: Enrolment | None = None
    problem: ProblemDocument | None = None


class BulkEnrolment(Answer):
    enrolled: int
    duplicates: int
    failed: int
    results: list[BulkResult]
    skipped: list[str]


class SubjectRecord(Answer):
    subject_id: str
    name: str | None
    metadata: dict[str, Any]
    templates: int
    subject_ref: str
    created_at: datetime


class TemplateRecord(Answer):
    template_id: str
    models: list[str]
    is_gei: bool = False
    created_at: datetime


class GalleryRecord(Answer):
    name: str
    subjects: int = 0
    templates: int = 0
    created_at: datetime | None = None


class Imported(Answer):
    subjects: int
    templates: int
    added: int
    to_embed: int
    unusable: int = 0


class Key(Answer):
    role: str
    name: str | None = None
    gallery: str | None = None
    rate_limit: int | None = None
    key_id: str
    created_at: datetime | None = None
    revoked_at: datetime | None = None
    generated: bool = False


class NewKey(Key):
    key: str | None = Field(repr=False)


class AuditEntry(Answer):
    created_at: datetime
    key_id: str
    request_id: str
    action: str
    gallery: str | None
    subject_ref: str | None
    subject_id: str | None
    details: dict[str, Any]


class ModelRecord(Answer):
    model: str
    templates: int
    in_use: bool


class Pruned(Answer):
    embeddings: int


class Health(Answer):
    status: str


class Readiness(Answer):
    status: str
    device: str
    index_device: str
    model: str


class Latency(Answer):
    samples: int
    median_ms: float
    p95_ms: float


class Status(Answer):
    version: str
    device: str
    index_device: str
    model: str
    routes: dict[str, Latency]
    stages: dict[str, Latency]


class GalleryCheck(Answer):
    name: str
    templates: int
    indexed: int
    waiting: int
    unusable: int = 0
    differences: int


class Report(Answer):
    ok: bool
    device: str
    index_device: str
    model: str
    versions: dict[str, str]
    galleries: list[GalleryCheck]
