"""The folder in which a model travels from export to the service."""

import hashlib
import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, Field

from gaitid_model.architecture import Architecture
from gaitid_model.arrays import FPS, HEIGHT, WIDTH, Floats, Frames, Inputs
from gaitid_model.errors import BundleError, ModelError
from gaitid_model.gei import gei, is_gei
from gaitid_model.projection import Projection
from gaitid_model.threshold import DEFAULT_RATE, Strangers
from gaitid_model.windows import MAX_SPAN, WINDOW, to_windows

Device = Literal["cpu", "cuda"]
GraphName = Literal[Device, "int8"]

FORMAT_VERSION = 1
BUILT_IN = {name: Path(__file__).parent / "bundles" / name for name in ("base", "small", "dcrm")}
IN_A_RUN = "bundle"
MANIFEST = "manifest.json"
WEIGHTS = "weights.safetensors"
PROJECTION = "projection.safetensors"
KNOWN_ANSWER = "known-answer.safetensors"
INT8 = "int8.onnx"
GRAPHS: dict[GraphName, str] = {"cpu": "cpu.onnx", "cuda": "cuda.onnx", "int8": INT8}
# The largest relative error against PyTorch in fp32. The CUDA graph computes in fp16.
TOLERANCE: dict[GraphName, float] = {"cpu": 1e-4, "cuda": 5e-3, "int8": 0.1}


class Preprocessing(BaseModel, frozen=True, extra="forbid"):
    recipe: int = 1
    height: int = HEIGHT
    width: int = WIDTH
    fps: int = FPS
    window: int = WINDOW
    max_span: int = MAX_SPAN


class Calibration(BaseModel, frozen=True):
    description: str
    strangers: Strangers
    false_match_rate: float = Field(DEFAULT_RATE, gt=0, lt=1)
    """What the service allows unless its own setting says otherwise."""
    projection_sequences: int
    projection_dimensions: int


class Manifest(BaseModel, frozen=True):
    format_version: int
    model_id: str
    architecture: Architecture
    preprocessing: Preprocessing = Preprocessing()
    pooling: Literal["rescaled-window-mean", "gei"] = "rescaled-window-mean"
    distance: Literal["mean-part-euclidean"] = "mean-part-euclidean"
    embedding_shape: tuple[int, int]
    int8_gain: float = Field(1, gt=0)
    """Rounding shortens distances by about 1%, which would let a third more strangers match."""
    origin: str
    terms: str
    calibration: Calibration | None = None
    checksums: dict[str, str] = {}

    @property
    def takes_gei(self) -> bool:
        return self.pooling == "gei"

    def inputs(self, frames: Frames) -> Inputs:
        """What the graphs take of a sequence: its windows, or its GEI as a batch of one."""
        if self.takes_gei:
            return gei(frames)[None]
        if is_gei(frames):
            raise ModelError(f"{self.model_id} needs a walk's frames, not a gait energy image.")
        return to_windows(frames)


@dataclass(frozen=True)
class Bundle:
    """A manifest and the contents of its files."""

    manifest: Manifest
    files: Mapping[str, bytes]

    @classmethod
    def load(cls, source: str | Path) -> Self:
        """Read and verify a built-in bundle, by name, or the one in a folder."""
        folder = path_of(source)
        if not (folder / MANIFEST).is_file():
            folder /= IN_A_RUN
        if not (folder / MANIFEST).is_file():
            raise BundleError(
                f"'{source}' is no bundle. Name {', '.join(BUILT_IN)} or a folder with {MANIFEST}."
            )
        try:
            fields = dict(json.loads((folder / MANIFEST).read_bytes()))
            if fields.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
                raise BundleError(
                    f"The bundle in {folder} has format {fields['format_version']}, and this "
                    f"release reads format {FORMAT_VERSION}. Upgrade gaitid."
                )
            manifest = Manifest.model_validate(fields)
            names = [WEIGHTS, KNOWN_ANSWER, GRAPHS["cpu"], GRAPHS["cuda"]]
            names += [INT8] if INT8 in manifest.checksums else []
            names += [PROJECTION] if manifest.calibration else []
            files = {name: (folder / name).read_bytes() for name in names}
        except (OSError, ValueError, TypeError) as error:
            raise BundleError(f"Cannot read the bundle in {folder}: {error}") from error
        for name, checksum in _checksums(files).items():
            if manifest.checksums.get(name) != checksum:
                raise BundleError(f"{folder / name} does not match its checksum. Copy it again.")
        if manifest.preprocessing != Preprocessing():
            raise BundleError(f"The bundle in {folder} needs preprocessing that gaitid lacks.")
        bundle = cls(manifest, files)
        if bundle.known_answer[1].shape != manifest.embedding_shape:
            raise BundleError(f"The embedding_shape in {folder / MANIFEST} is not the model's.")
        return bundle

    def save(self, folder: Path) -> None:
        """Write a new folder, whole or not at all."""
        check_free(folder)
        manifest = self.manifest.model_copy(update={"checksums": _checksums(self.files)})
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            staged = Path(scratch, "bundle")
            staged.mkdir()
            for name, data in self.files.items():
                (staged / name).write_bytes(data)
            (staged / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", "utf-8")
            staged.rename(folder)

    def graph_for(self, device: Device) -> GraphName:
        return "int8" if device == "cpu" and INT8 in self.files else device

    def without_int8(self) -> "Bundle":
        return Bundle(self.manifest, {n: data for n, data in self.files.items() if n != INT8})

    @property
    def calibration(self) -> Calibration:
        if self.manifest.calibration is None:
            raise BundleError("This bundle has no threshold yet. Run `gaitid calibrate` on it.")
        return self.manifest.calibration

    @cached_property
    def projection(self) -> Projection:
        return Projection.from_bytes(self.files[PROJECTION])

    @property
    def known_answer(self) -> tuple[Frames, Floats]:
        """A generated window, and the embedding that PyTorch gave it."""
        stored = safetensors.numpy.load(self.files[KNOWN_ANSWER])
        window = np.unpackbits(stored["window"]).reshape(WINDOW, HEIGHT, WIDTH)
        return window, stored["embedding"]


def path_of(model: str | Path) -> Path:
    """Only a text names a built-in bundle: as a path, the user's `./base` would read `base`."""
    return model if isinstance(model, Path) else BUILT_IN.get(model, Path(model))


def pack_known_answer(window: Frames, embedding: Floats) -> bytes:
    return safetensors.numpy.save(
        {"window": np.packbits(window), "embedding": np.ascontiguousarray(embedding)}
    )


def check_free(folder: Path) -> None:
    """Refuse to write a bundle over anything."""
    if folder.exists():
        raise BundleError(f"{folder} already exists. Name a new folder.")


def _checksums(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)}
