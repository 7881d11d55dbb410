"""Find who is nearest to a probe, and decide whether they are near enough."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from gaitid.errors import NotFound
from gaitid.gallery.encoding import unpack_vectors
from gaitid.gallery.index import Faiss, Index, Shortlist
from gaitid.gallery.store import GalleryState, Store, Subject
from gaitid_model.arrays import Floats, Frames
from gaitid_model.bundle import Bundle
from gaitid_model.distance import distances

DEFAULT_GALLERY = "default"
CACHE_BYTES = 128 * 2**20
PROGRESS_SECONDS = 10

log = logging.getLogger(__name__)


class Hit(NamedTuple):
    subject: Subject
    template_id: uuid.UUID
    distance: float


class Result(NamedTuple):
    hits: list[Hit]
    """Distinct subjects, nearest first."""
    threshold: float

    @property
    def match(self) -> Subject | None:
        return (
            self.hits[0].subject if self.hits and self.hits[0].distance <= self.threshold else None
        )


@dataclass
class _Mirror:
    """An index, and the revision of its gallery up to which it is complete."""

    index: Index
    revision: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class Searcher:
    """Every search first brings its index up to date with SQL; nothing else writes to an index."""

    def __init__(
        self,
        store: Store,
        bundle: Bundle,
        faiss: Faiss,
        embed: Callable[[Frames], Floats],
        false_match_rate: float,
    ) -> None:
        self._store, self._faiss, self._embed = store, faiss, embed
        self._projection, self._strangers = bundle.projection, bundle.calibration.strangers
        self._false_match_rate = false_match_rate
        self._mirrors: dict[int, _Mirror] = {}
        self._cache: LRUCache[int, Floats] = LRUCache(CACHE_BYTES, lambda array: array.nbytes)
        self._lock = threading.Lock()
        self._next_progress = 0.0

    def load(self) -> None:
        for gallery in self._store.galleries():
            self._current_index(gallery)

    def search(self, name: str, probe: Floats, top_k: int) -> Result:
        if gallery := self._store.gallery(name):
            shortlist = self._current_index(gallery).shortlist(self._projection(probe), top_k)
        elif name == DEFAULT_GALLERY:
            shortlist = Shortlist({}, 0, 0)
        else:
            raise NotFound("gallery_not_found", f"Nobody has been enrolled in gallery {name!r}.")
        threshold = self._strangers.threshold(
            self._false_match_rate, shortlist.subjects, shortlist.templates
        )
        hits = self._rank(probe, shortlist.subject_of, top_k) if shortlist.templates else []
        return Result(hits, threshold)

    def _rank(self, probe: Floats, subject_of: dict[int, int], top_k: int) -> list[Hit]:
        embeddings = self._embeddings(subject_of)
        exact = distances(probe, np.stack(list(embeddings.values())))
        nearest: dict[int, tuple[int, float]] = {}
        for distance, template in sorted(zip(exact.tolist(), embeddings, strict=True)):
            nearest.setdefault(subject_of[template], (template, distance))
        best = dict(list(nearest.values())[:top_k])
        owners = self._store.owners(best)
        return [Hit(owners[row][1], owners[row][0], distance) for row, distance in best.items()]

    def _embeddings(self, templates: Collection[int]) -> dict[int, Floats]:
        with self._lock:
            found = {row: self._cache[row] for row in templates if row in self._cache}
        if missing := [row for row in templates if row not in found]:
            fetched = self._store.embeddings(missing)
            with self._lock:
                self._cache.update(fetched)
            found |= fetched
        return found

    def _current_index(self, gallery: GalleryState) -> Index:
        with self._lock:
            if gallery.id not in self._mirrors:
                index = self._faiss.new_index(self._projection.dimensions)
                self._mirrors[gallery.id] = _Mirror(index)
            mirror = self._mirrors[gallery.id]
        with mirror.lock:
            while mirror.revision < gallery.revision and (
                page := self._store.additions(gallery.id, mirror.revision)
            ):
                vectors = [row.vector or self._convert(row.template) for row in page]
                _, templates, subjects, _ = zip(*page, strict=True)
                mirror.index.add(templates, subjects, unpack_vectors(vectors))
                mirror.revision = page[-1].revision
        return mirror.index

    def _convert(self, template: int) -> bytes:
        """The vector of a template that was enrolled with another model or projection."""
        if time.monotonic() > self._next_progress:
            self._next_progress = time.monotonic() + PROGRESS_SECONDS
            log.info("Converting templates of another bundle; now at number %d", template)
        embedding = self._store.embeddings([template]).get(template)
        if embedding is None:
            embedding = self._embed(self._store.frames(template))
        return self._store.add_embedding(template, embedding)
