"""The path of a walk through the service: ingest, inference, gallery, audit."""

import asyncio
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from gaitid.gallery.encoding import digest_of, pack_frames
from gaitid.gallery.enrolment import enroll
from gaitid.gallery.search import Hit, Overtaken, Probe, Result, Review, undisturbed
from gaitid.gallery.store import Subject
from gaitid.ingest.files import File
from gaitid.ingest.preview import preview
from gaitid.ingest.sequence import Walk
from gaitid.service import Service
from gaitid.storage.ledger import Caller, Event
from gaitid_model.arrays import Frames

OneToOne = Literal["match", "no_match"]


class Prepared(NamedTuple):
    """A walk that is ready to be stored."""

    probe: Probe
    packed_frames: bytes
    digest: bytes


class Enrolled(NamedTuple):
    template_id: uuid.UUID
    duplicate: bool
    review: Review


class Recognition:
    def __init__(self, service: Service) -> None:
        self._service, self._searcher = service, service.searcher
        self._query, self._timing = service.queries.run, service.metrics.timing

    async def read(self, files: Sequence[File], fps: float | None) -> Walk:
        with self._timing("decode"):
            return await self._service.decoders.run(self._service.readers.read, files, fps)

    async def picture(self, walk: Walk) -> bytes:
        return await self._service.decoders.run(preview, walk.frames)

    async def prepare(self, gallery: str, subject_id: str, frames: Frames) -> Prepared:
        """A walk that the subject has already needs no model, so a repeat is quick."""
        packed = await self._service.decoders.run(pack_frames, frames)
        digest = digest_of(packed)
        known = await self._query(self._searcher.known, gallery, subject_id, digest)
        probe = await self._embed(frames) if known is None else Probe(frames, known)
        return Prepared(probe, packed, digest)

    async def enroll(
        self, caller: Caller, gallery: str, subject: Subject, walk: Prepared
    ) -> Enrolled:
        with self._timing("search"):
            review = await self._query(
                self._searcher.review, gallery, subject.subject_id, walk.probe, walk.digest
            )
        with self._timing("write"):
            stored = await self._query(
                enroll,
                *(self._service.ledger, self._service.store, caller, gallery, subject),
                *(walk.packed_frames, walk.probe.embedding),
            )
        if review.matches and not await self._query(self._is_present, review.matches):
            review = review._replace(matches=None)
        return Enrolled(*stored, review)

    async def identify(self, caller: Caller, gallery: str, frames: Frames, top_k: int) -> Result:
        def event(result: Result) -> Event:
            subject_ref = result.match.subject_ref if result.match else None
            details = {"decision": "match" if result.match else "unknown"}
            return Event("identify", gallery, subject_ref, details)

        search = partial(self._searcher.identify, gallery, await self._embed(frames), top_k)
        return await self._query(self._audited, caller, search, event)

    async def verify(self, caller: Caller, gallery: str, subject_id: str, frames: Frames) -> Result:
        def event(result: Result) -> Event:
            details = {"decision": "match" if result.match else "no_match"}
            return Event("verify", gallery, result.hits[0].subject_ref, details)

        search = partial(self._searcher.verify, gallery, subject_id, await self._embed(frames))
        return await self._query(self._audited, caller, search, event)

    async def compare(
        self, caller: Caller, gallery: str | None, one: Frames, other: Frames
    ) -> tuple[OneToOne, float, float]:
        """The decision, the distance and the threshold. `gallery` is for the audit log."""
        probes = await self._embed(one), await self._embed(other)
        distance, threshold = await self._query(self._searcher.compare, *probes)
        decision: OneToOne = "match" if distance <= threshold else "no_match"
        await self._query(
            self._audit, caller, Event("compare", gallery, None, {"decision": decision})
        )
        return decision, distance, threshold

    async def _embed(self, frames: Frames) -> Probe:
        embedding = self._service.worker.embed(frames)
        with self._timing("embed"):
            return Probe(frames, await asyncio.wrap_future(embedding))

    def _audited(
        self, caller: Caller, search: Callable[[], Result], event_of: Callable[[Result], Event]
    ) -> Result:
        """The entry may have waited behind the erasure of a hit. Then this searches again."""

        def attempt() -> Result:
            with self._timing("search"):
                result = search()
            self._audit(caller, event_of(result), result.hits)
            return result

        return undisturbed(attempt)

    def _audit(self, caller: Caller, event: Event, hits: Sequence[Hit] = ()) -> None:
        def confirm(connection: Connection) -> tuple[None, Event]:
            if not self._service.store.still_holds(connection, dict(hit.rows for hit in hits)):
                raise Overtaken
            return None, event

        with self._timing("audit"):
            self._service.ledger.read(caller, confirm)
        self._service.metrics.decided(event.action, event.details["decision"])

    def _is_present(self, hit: Hit) -> bool:
        with self._service.database.reading() as connection:
            return self._service.store.still_holds(connection, dict([hit.rows]))
