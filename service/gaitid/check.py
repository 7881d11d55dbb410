"""A service's account of itself: its device, its versions, and whether index and SQL agree."""

import platform
from importlib.metadata import version

import faiss
import onnxruntime
from pydantic import BaseModel, Field

from gaitid.gallery.mirrors import Mirrors
from gaitid.storage.database import Database
from gaitid_model.bundle import Device


class GalleryCheck(BaseModel):
    name: str
    templates: int = Field(description="In the database.")
    indexed: int
    waiting: int = Field(description="Templates that this model has yet to embed.")
    unusable: int = Field(description="Templates that are GEIs, if this model needs frames.")
    differences: int = Field(description="Templates that are missing, stale or wrong in the index.")


class Report(BaseModel):
    ok: bool = Field(description="No index differs from the database.")
    device: Device
    index_device: Device
    model: str
    versions: dict[str, str]
    galleries: list[GalleryCheck]


def check(
    database: Database, mirrors: Mirrors, model: str, device: Device, index_device: Device
) -> Report:
    galleries = [
        GalleryCheck(name=name, **mirror.compare()._asdict())
        for name, mirror in sorted(mirrors.follow_all().items())
    ]
    return Report(
        ok=not any(gallery.differences for gallery in galleries),
        device=device,
        index_device=index_device,
        model=model,
        versions={
            "gaitid": version("gaitid"),
            "python": platform.python_version(),
            "onnxruntime": onnxruntime.__version__,
            "faiss": faiss.__version__,
            **database.versions(),
        },
        galleries=galleries,
    )
