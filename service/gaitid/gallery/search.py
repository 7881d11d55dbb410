"""Find who is nearest to a probe, and decide whether they are near enough."""

import threading
import uuid
from collections.abc import Callable, Collection
from typing import NamedTuple, TypeVar

import numpy as np
from cachetools import LRUCache

from gaitid.errors import Conflict, NotFound, Unavailable
from gaitid.gallery.changes import no_gallery
from gaitid.gallery.conversion import Converter
from gaitid.gallery.encoding import unpack_frames
from gaitid.gallery.index import Index
from gaitid.gallery.mirrors import Mirror, Mirrors
from gaitid.gallery.store import Holdings, Store, Subject
from gaitid.gallery.texts import DEFAULT_GALLERY
from gaitid_model.arrays import Floats, Frames
from gaitid_model.bundle import Bundle
from gaitid_model.distance import distances

CACHE_BYTES = 64 * 2**20
ATTEMPTS = 10
# A walk is unlike its subject if over this share of strangers would come nearer.
UNLIKE_RATE = 0.05

T = TypeVar("T")


class Probe(NamedTuple):
    frames: Frames
    embedding: Floats


class Hit(NamedTuple):
    subject: Subject
    subject_ref: uuid.UUID
    template_id: uuid.UUID
    distance: float
    rows: tuple[int, int]
    """The template's and the subject's."""


class Result(NamedTuple):
    hits: list[Hit]
    """Distinct subjects, nearest first."""
    threshold: float
    """For the first hit."""
    unusable: int = 0
    """The templates that were left out, since they are GEIs and the model needs frames."""

    @property
    def match(self) -> Hit | None:
        return self.hits[0] if self.hits and self.hits[0].distance <= self.threshold else None


class Review(NamedTuple):
    """What speaks against a walk's being its subject's."""

    matches: Hit | None = None
    unlike_subject: bool = False


class Rates(NamedTuple):
    """The shares of strangers that may match."""

    identify: float
    verify: float


class Overtaken(Exception):
    """A template was erased or moved in the middle of a search."""


class Searcher:
    """Every search first brings its index up to date with SQL, and last reads its hits from SQL."""

    def __init__(
        self, store: Store, mirrors: Mirrors, converter: Converter, bundle: Bundle, rates: Rates
    ) -> None:
        self._store, self._mirrors, self._converter, self._rates = store, mirrors, converter, rates
        self._projection, self._strangers = bundle.projection, bundle.calibration.strangers
        self._cache: LRUCache[tuple[int, int], Floats] = LRUCache(CACHE_BYTES, lambda x: x.nbytes)
        self._lock = threading.Lock()

    def identify(self, gallery: str, probe: Probe, top_k: int) -> Result:
        def attempt() -> Result:
            if not (mirror := self._mirror(gallery)):
                return Result([], self._strangers.threshold(self._rates.identify, 0, 0))
            return self._search(mirror.index, probe, top_k)._replace(unusable=len(mirror.unusable))

        return undisturbed(attempt)

    def verify(self, gallery: str, subject_id: str, probe: Probe) -> Result:
        def attempt() -> Result:
            own, mirror = self._store.templates_of(gallery, subject_id), self._mirror(gallery)
            if not (own.digests and mirror):
                has = "only GEIs, which this model cannot use" if own.unusable else "no template"
                raise Conflict("no_templates", f"{subject_id!r} has {has}. Enrol a walk.")
            result = self._check(mirror.index, probe, own.subject, own.digests, self._rates.verify)
            return result._replace(unusable=own.unusable)

        return undisturbed(attempt)

    def compare(self, one: Probe, other: Probe) -> tuple[float, float]:
        """The distance, and the threshold for it."""
        threshold = self._strangers.subject_threshold(self._rates.verify, 1)
        distance = distances(one.embedding, other.embedding[None]).item()
        return distance, threshold * self._strangers.share(one.frames, other.frames)

    def known(self, gallery: str, subject_id: str, digest: bytes) -> Floats | None:
        """The embedding of these frames, if the subject has them already."""
        same = [r for r, found in self._own(gallery, subject_id).digests.items() if found == digest]
        return next(iter(self._store.embeddings(same).values()), None) if same else None

    def review(self, gallery: str, subject_id: str, probe: Probe, digest: bytes) -> Review:
        """The walk's own template is left out, so that a repeat gets the same answer."""

        def attempt() -> Review:
            subject, digests, _ = self._own(gallery, subject_id)
            if not (heads := self._store.heads(gallery)):
                return Review()
            index = self._mirrors.current(heads[0]).index
            own = [row for row, found in digests.items() if found != digest]
            unlike = bool(own) and not self._check(index, probe, subject, own, UNLIKE_RATE).match
            return Review(self._search(index, probe, 1, without=subject).match, unlike)

        return undisturbed(attempt)

    def forget_erased(self) -> None:
        indexes = {m.index.serial: m.index for m in self._mirrors.follow_all().values()}
        with self._lock:
            for serial, row in list(self._cache):
                if row not in indexes.get(serial, ()):
                    del self._cache[serial, row]

    def _own(self, gallery: str, subject_id: str) -> Holdings:
        try:
            return self._store.templates_of(gallery, subject_id)
        except NotFound:
            return Holdings(0, {})

    def _mirror(self, gallery: str) -> Mirror | None:
        if heads := self._store.heads(gallery):
            return self._mirrors.current(heads[0])
        if gallery != DEFAULT_GALLERY:
            raise no_gallery(gallery)
        return None

    def _search(self, index: Index, probe: Probe, top_k: int, without: int = 0) -> Result:
        vector = self._projection(probe.embedding)
        subject_of, subjects, templates = index.shortlist(vector, top_k, without)
        threshold = self._strangers.threshold(self._rates.identify, subjects, templates)
        return self._decide(index, probe, subject_of, top_k, threshold)

    def _check(
        self, index: Index, probe: Probe, subject: int, templates: Collection[int], rate: float
    ) -> Result:
        threshold = self._strangers.subject_threshold(rate, len(templates))
        return self._decide(index, probe, dict.fromkeys(templates, subject), 1, threshold)

    def _decide(
        self, index: Index, probe: Probe, subject_of: dict[int, int], top_k: int, threshold: float
    ) -> Result:
        if not subject_of:
            return Result([], threshold)
        best = _rank(probe.embedding, self._embeddings(index, subject_of), subject_of, top_k)
        owners = self._store.owners(list(best))
        if {row: owner.row for row, owner in owners.items()} != {r: subject_of[r] for r in best}:
            raise Overtaken
        hits = [
            Hit(owner.subject, owner.subject_ref, owner.template_id, distance, (row, owner.row))
            for row, distance in best.items()
            for owner in [owners[row]]
        ]
        nearest = unpack_frames(owners[next(iter(best))].packed_frames)
        return Result(hits, threshold * self._strangers.share(probe.frames, nearest))

    def _embeddings(self, index: Index, templates: Collection[int]) -> dict[int, Floats]:
        """Cached for each index, because a restored database numbers its rows again."""
        with self._lock:
            keys = ((index.serial, row) for row in templates)
            found = {key[1]: self._cache[key] for key in keys if key in self._cache}
        if missing := [row for row in templates if row not in found]:
            fetched = self._converter.embeddings(missing)
            if len(fetched) < len(missing):
                raise Overtaken
            with self._lock:
                self._cache.update({(index.serial, row): array for row, array in fetched.items()})
            found |= fetched
        return found


def _rank(
    probe: Floats, embeddings: dict[int, Floats], subject_of: dict[int, int], top_k: int
) -> dict[int, float]:
    """The nearest template of each of the nearest subjects, in order, with its distance."""
    exact = distances(probe, np.stack(list(embeddings.values())))
    nearest: dict[int, tuple[int, float]] = {}
    for distance, template in sorted(zip(exact.tolist(), embeddings, strict=True)):
        nearest.setdefault(subject_of[template], (template, distance))
    return dict(list(nearest.values())[:top_k])


def undisturbed(search: Callable[[], T]) -> T:
    for _ in range(ATTEMPTS):
        try:
            return search()
        except Overtaken:
            continue
    raise Unavailable(
        "overloaded", "The gallery changed during each try. If this lasts, run `gaitid check`."
    )
