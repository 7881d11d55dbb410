"""The short vectors that the search index holds in place of whole embeddings."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from gaitid_model.arrays import Floats

DIMENSIONS = 256


@dataclass(frozen=True)
class Projection:
    """Principal axes of flattened embeddings, each stored as int8 with its own scale."""

    mean: Floats
    axes: NDArray[np.int8]
    scales: Floats

    @classmethod
    def fit(cls, embeddings: Floats) -> Self:
        flat = embeddings.reshape(len(embeddings), -1)
        mean = flat.mean(axis=0)
        centred = flat - mean
        # Parts have far more numbers than there are sequences, so decompose the Gram matrix.
        variances, vectors = np.linalg.eigh(centred @ centred.T)
        count = min(DIMENSIONS, int((variances > 1e-6 * variances[-1]).sum()))
        axes = vectors[:, ::-1][:, :count].T @ centred
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)
        scales = np.abs(axes).max(axis=1) / np.float32(127)
        return cls(mean, np.round(axes / scales[:, None]).astype(np.int8), scales)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(**safetensors.numpy.load(data))

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save({"mean": self.mean, "axes": self.axes, "scales": self.scales})

    @cached_property
    def id(self) -> str:
        """Vectors are comparable only where this is equal."""
        return hashlib.sha256(b"".join((self.mean.data, self.axes.data))).hexdigest()[:16]

    @property
    def dimensions(self) -> int:
        return len(self.axes)

    def __call__(self, embedding: Floats) -> Floats:
        """`[..., parts, channels]` to `[..., dimensions]`."""
        return (embedding.reshape(*embedding.shape[:-2], -1) - self.mean) @ self._matrix.T

    @cached_property
    def _matrix(self) -> Floats:
        return self.axes.astype(np.float32) * self.scales[:, None]
