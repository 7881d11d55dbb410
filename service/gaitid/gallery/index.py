"""One gallery's projected templates in FAISS, from which a search takes its shortlist."""

import threading
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import faiss
import numpy as np

from gaitid_model.arrays import Floats
from gaitid_model.bundle import Device

# The nearest few are always shortlisted; after them, only the nearest few of each further subject.
NEAREST = 32
EACH_SUBJECT = 4
GPU_MAX_NEIGHBOURS = 2048
GPU_SCRATCH_BYTES = 256 * 2**20


class Shortlist(NamedTuple):
    subject_of: dict[int, int]
    """The templates to compare exactly, with their subjects."""
    subjects: int
    templates: int
    """The size of the gallery at the moment of the search."""


class Faiss:
    """Where indexes live: on the GPU if the model does and FAISS sees it."""

    def __init__(self, device: Device) -> None:
        self.device: Device = "cuda" if device == "cuda" and faiss.get_num_gpus() else "cpu"
        # GPU indexes share streams and scratch memory, which are not thread-safe even to search.
        self._gpu_lock = threading.Lock()
        if self.device == "cuda":
            self._resources = faiss.StandardGpuResources()
            self._resources.setTempMemory(GPU_SCRATCH_BYTES)

    def new_index(self, dimensions: int) -> "Index":
        if self.device == "cpu":
            return Index(faiss.IndexFlatL2(dimensions), threading.Lock(), None)
        config = faiss.GpuIndexFlatConfig()
        config.useFloat16 = True
        with self._gpu_lock:
            flat = faiss.GpuIndexFlatL2(self._resources, dimensions, config)
        return Index(flat, self._gpu_lock, GPU_MAX_NEIGHBOURS)


class Index:
    def __init__(
        self, flat: "faiss.Index", lock: threading.Lock, max_neighbours: int | None
    ) -> None:
        self._flat, self._lock, self._max_neighbours = flat, lock, max_neighbours
        self._templates: list[int] = []
        self._subjects: list[int] = []
        self._distinct: set[int] = set()

    def add(self, templates: Sequence[int], subjects: Sequence[int], vectors: Floats) -> None:
        with self._lock:
            self._flat.add(vectors)
            self._templates.extend(templates)
            self._subjects.extend(subjects)
            self._distinct.update(subjects)

    def shortlist(self, vector: Floats, top_k: int) -> Shortlist:
        """Widen the search until it holds enough subjects: one may have a hundred templates."""
        with self._lock:
            size = len(self._templates)
            # The projection orders subjects only roughly, so look at twice as many as are wanted.
            wanted = min(2 * top_k, len(self._distinct))
            neighbours = max(4 * NEAREST, 2 * wanted)
            chosen: dict[int, int] = {}
            while len(set(chosen.values())) < wanted:
                chosen = self._choose(self._search(vector, min(neighbours, size)), wanted)
                neighbours *= 4
            return Shortlist(chosen, len(self._distinct), size)

    def _search(self, vector: Floats, neighbours: int) -> list[int]:
        if self._max_neighbours and neighbours > self._max_neighbours:
            _, found = faiss.knn(vector[None], self._flat.reconstruct_n(), neighbours)
        else:
            _, found = self._flat.search(vector[None], neighbours)
        if np.any(found < 0):
            raise ValueError("FAISS found no neighbour, as happens with a vector that holds NaN.")
        positions: list[int] = found[0].tolist()
        return positions

    def _choose(self, positions: list[int], wanted: int) -> dict[int, int]:
        chosen = {}
        taken: Counter[int] = Counter()
        for rank, position in enumerate(positions):
            subject = self._subjects[position]
            has_room = taken[subject] < EACH_SUBJECT if subject in taken else len(taken) < wanted
            if rank < NEAREST or has_room:
                chosen[self._templates[position]] = subject
                taken[subject] += 1
        return chosen
