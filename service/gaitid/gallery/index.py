"""One gallery's projected templates in FAISS, from which a search takes its shortlist."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import faiss
import numpy as np

from gaitid.gallery.encoding import pack_vector
from gaitid_model.arrays import Floats
from gaitid_model.bundle import Device

# The nearest few are always shortlisted; after them, only the nearest few of each further subject.
NEAREST = 32
EACH_SUBJECT = 4
GPU_MAX_NEIGHBOURS = 2048
GPU_SCRATCH_BYTES = 256 * 2**20
REMOVED = -1
MAX_REMOVED = 0.2
PAGE = 10_000

_serials = count()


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
        self._gpu_lock = threading.RLock()
        if self.device == "cuda":
            self._resources = faiss.StandardGpuResources()
            self._resources.setTempMemory(GPU_SCRATCH_BYTES)

    def new_index(self, dimensions: int) -> "Index":
        if self.device == "cpu":
            half = faiss.ScalarQuantizer.QT_fp16
            return Index(faiss.IndexScalarQuantizer(dimensions, half), threading.RLock(), None)
        config = faiss.GpuIndexFlatConfig()
        config.useFloat16 = True
        with self._gpu_lock:
            flat = faiss.GpuIndexFlatL2(self._resources, dimensions, config)
        return Index(flat, self._gpu_lock, GPU_MAX_NEIGHBOURS)


class Index:
    """A GPU index cannot remove a vector, so a removed one stays until there are many."""

    def __init__(
        self, flat: "faiss.Index", lock: threading.RLock, max_neighbours: int | None
    ) -> None:
        self._flat, self._lock, self._max_neighbours = flat, lock, max_neighbours
        self._templates: list[int] = []
        self._subjects: list[int] = []
        self._positions: dict[int, int] = {}
        self._counts: Counter[int] = Counter()
        self.serial = next(_serials)

    def __del__(self) -> None:
        """Freeing a GPU index uses what they share. The collector may run under the lock."""
        with self._lock:
            del self._flat

    def __contains__(self, template: int) -> bool:
        return template in self._positions

    def add(self, templates: Sequence[int], subjects: Sequence[int], vectors: Floats) -> None:
        """A template that it holds already is replaced."""
        with self._lock:
            self._remove(templates)
            self._flat.add(vectors)
            self._positions.update(zip(templates, count(len(self._templates))))
            self._templates.extend(templates)
            self._subjects.extend(subjects)
            self._counts.update(subjects)

    def remove(self, templates: Iterable[int]) -> None:
        with self._lock:
            self._remove(templates)

    def shortlist(self, vector: Floats, top_k: int, without: int = REMOVED) -> Shortlist:
        """Widen the search until it holds enough subjects: one may have a hundred templates."""
        with self._lock:
            size = len(self._positions) - self._counts[without]
            subjects = len(self._counts) - (without in self._counts)
            # The projection orders subjects only roughly, so look at twice as many as are wanted.
            wanted = min(2 * top_k, subjects)
            neighbours = max(4 * NEAREST, 2 * wanted)
            chosen: dict[int, int] = {}
            while len(set(chosen.values())) < wanted or len(chosen) < min(NEAREST, size):
                found = self._search(vector, neighbours)
                found = [p for p in found if self._subjects[p] not in (REMOVED, without)]
                chosen = self._choose(found, wanted)
                neighbours *= 4
            return Shortlist(chosen, subjects, size)

    def fingerprints(self) -> dict[int, tuple[int, int]]:
        """Each template's subject, and the hash of its vector as the database holds that."""
        with self._lock:
            return {
                self._templates[position]: (self._subjects[position], hash(pack_vector(vector)))
                for positions, vectors in self._pages()
                for position, vector in zip(positions, vectors, strict=True)
            }

    def _remove(self, templates: Iterable[int]) -> None:
        for template in self._positions.keys() & templates:
            position = self._positions.pop(template)
            subject, self._subjects[position] = self._subjects[position], REMOVED
            self._counts[subject] -= 1
            if not self._counts[subject]:
                del self._counts[subject]
        if len(self._positions) < (1 - MAX_REMOVED) * len(self._templates):
            self._compact()

    def _compact(self) -> None:
        pages = [(positions, vectors.astype(np.float16)) for positions, vectors in self._pages()]
        self._flat.reset()
        for _, vectors in pages:
            self._flat.add(vectors.astype(np.float32))
        kept = [position for positions, _ in pages for position in positions]
        self._templates = [self._templates[position] for position in kept]
        self._subjects = [self._subjects[position] for position in kept]
        self._positions = dict(zip(self._templates, count()))

    def _pages(self) -> Iterator[tuple[list[int], Floats]]:
        """The positions that are not removed, with their vectors."""
        for start in range(0, len(self._subjects), PAGE):
            subjects = np.array(self._subjects[start : start + PAGE])
            kept = np.flatnonzero(subjects != REMOVED)
            if len(kept):
                yield (start + kept).tolist(), self._flat.reconstruct_n(start, len(subjects))[kept]

    def _search(self, vector: Floats, neighbours: int) -> list[int]:
        # One query takes one thread, and the others would spin. The setting is each thread's own.
        faiss.omp_set_num_threads(1)
        neighbours = min(neighbours, len(self._templates))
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
