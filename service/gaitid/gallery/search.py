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
from gaitid.gallery.index import Faiss, Index
from gaitid.gallery.store import Addition, GalleryState, Store, Subject
from gaitid_model.arrays import Floats, Frames
from gaitid_model.bundle import Bundle
from gaitid_model.distance import distances

DEFAULT_GALLERY = "default"
PAGE = 5000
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
    """For the first hit."""

    @property
    def match(self) -> Subject | None:
        return (
            self.hits[0].subject if self.hits and self.hits[0].distance <= self.threshold else None
        )


@dataclass
class _Mirror:
    """An index, and the last template in it."""

    index: Index
    last: Addition | None = None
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
        self._cache: LRUCache[tuple[Index, int], Floats] = LRUCache(
            CACHE_BYTES, lambda array: array.nbytes
        )
        self._lock = threading.Lock()
        self._next_progress = 0.0

    def load(self) -> None:
        for gallery in self._store.galleries():
            self._current_index(gallery)

    def search(self, name: str, frames: Frames, probe: Floats, top_k: int) -> Result:
        gallery = self._store.gallery(name)
        if gallery is None and name != DEFAULT_GALLERY:
            raise NotFound("gallery_not_found", f"Nobody has been enrolled in gallery {name!r}.")
        if gallery is None:
            return Result([], self._strangers.threshold(self._false_match_rate, 0, 0))
        index = self._current_index(gallery)
        subject_of, subjects, templates = index.shortlist(self._projection(probe), top_k)
        best = self._rank(probe, self._embeddings(index, subject_of), subject_of, top_k)
        owners = self._store.owners(best)
        threshold = self._strangers.threshold(self._false_match_rate, subjects, templates)
        return Result(
            [Hit(owners[row][1], owners[row][0], distance) for row, distance in best.items()],
            threshold * self._strangers.share(frames, self._store.frames(next(iter(best)))),
        )

    def _rank(
        self, probe: Floats, embeddings: dict[int, Floats], subject_of: dict[int, int], top_k: int
    ) -> dict[int, float]:
        """The nearest template of each of the nearest subjects, in order, with its distance."""
        exact = distances(probe, np.stack(list(embeddings.values())))
        nearest: dict[int, tuple[int, float]] = {}
        for distance, template in sorted(zip(exact.tolist(), embeddings, strict=True)):
            nearest.setdefault(subject_of[template], (template, distance))
        return dict(list(nearest.values())[:top_k])

    def _embeddings(self, index: Index, templates: Collection[int]) -> dict[int, Floats]:
        """Cached for each index, because a restored database numbers its rows again."""
        with self._lock:
            found = {
                row: self._cache[index, row] for row in templates if (index, row) in self._cache
            }
        if missing := [row for row in templates if row not in found]:
            fetched = self._store.embeddings(missing)
            with self._lock:
                self._cache.update({(index, row): array for row, array in fetched.items()})
            found |= fetched
        return found

    def _current_index(self, gallery: GalleryState) -> Index:
        with self._lock:
            if gallery.id not in self._mirrors:
                self._mirrors[gallery.id] = _Mirror(self._new_index())
            mirror = self._mirrors[gallery.id]
        with mirror.lock:
            if not (mirror.last and mirror.last.template_id == gallery.newest):
                self._catch_up(mirror, gallery.id)
            return mirror.index

    def _catch_up(self, mirror: _Mirror, gallery: int) -> None:
        more = True
        while more:
            page = self._store.additions(gallery, mirror.last.revision if mirror.last else 0, PAGE)
            more = len(page) == PAGE
            if mirror.last and not (page and page.pop(0).template_id == mirror.last.template_id):
                log.warning("The database has gone back in time. Building an index again.")
                mirror.index, mirror.last, more = self._new_index(), None, True
            elif page:
                vectors = [row.vector or self._convert(row.template) for row in page]
                templates, subjects = [row.template for row in page], [row.subject for row in page]
                mirror.index.add(templates, subjects, unpack_vectors(vectors))
                mirror.last = page[-1]

    def _new_index(self) -> Index:
        return self._faiss.new_index(self._projection.dimensions)

    def _convert(self, template: int) -> bytes:
        """The vector of a template that was enrolled with another model or projection."""
        if time.monotonic() > self._next_progress:
            self._next_progress = time.monotonic() + PROGRESS_SECONDS
            log.info("Converting templates of another bundle; now at number %d", template)
        embedding = self._store.embeddings([template]).get(template)
        if embedding is None:
            embedding = self._embed(self._store.frames(template))
        return self._store.add_embedding(template, embedding)
