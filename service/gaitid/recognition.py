"""The path of a walk through the service: ingest, inference, gallery, audit."""

import asyncio
import uuid
from collections.abc import Sequence
from typing import Literal, NamedTuple

from gaitid.gallery.encoding import digest_of, pack_frames
from gaitid.gallery.enrolment import enroll
from gaitid.gallery.search import Probe, Result, Review
from gaitid.gallery.store import Subject
from gaitid.ingest.files import File
from gaitid.ingest.preview import preview
from gaitid.ingest.sequence import Walk
from gaitid.service import Service
from gaitid.storage.ledger import Action, Caller, Event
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
        return Enrolled(*stored, review)

    async def identify(
        self, caller: Caller, gallery: str, frames: Frames, top_k: int
    ) -> tuple[Literal["match", "unknown"], Result]:
        probe = await self._embed(frames)
        with self._timing("search"):
            result = await self._query(self._searcher.identify, gallery, probe, top_k)
        decision: Literal["match", "unknown"] = "match" if result.match else "unknown"
        subject_ref = result.match.subject_ref if result.match else None
        await self._audit(caller, "identify", decision, gallery, subject_ref)
        return decision, result

    async def verify(
        self, caller: Caller, gallery: str, subject_id: str, frames: Frames
    ) -> tuple[OneToOne, Result]:
        probe = await self._embed(frames)
        with self._timing("search"):
            result = await self._query(self._searcher.verify, gallery, subject_id, probe)
        decision: OneToOne = "match" if result.match else "no_match"
        await self._audit(caller, "verify", decision, gallery, result.hits[0].subject_ref)
        return decision, result

    async def compare(
        self, caller: Caller, gallery: str | None, one: Frames, other: Frames
    ) -> tuple[OneToOne, float, float]:
        """The decision, the distance and the threshold. `gallery` is for the audit log."""
        probes = await self._embed(one), await self._embed(other)
        distance, threshold = await self._query(self._searcher.compare, *probes)
        decision: OneToOne = "match" if distance <= threshold else "no_match"
        await self._audit(caller, "compare", decision, gallery)
        return decision, distance, threshold

    async def _embed(self, frames: Frames) -> Probe:
        embedding = self._service.worker.embed(frames)
        with self._timing("embed"):
            return Probe(frames, await asyncio.wrap_future(embedding))

    async def _audit(
        self,
        caller: Caller,
        action: Action,
        decision: str,
        gallery: str | None,
        subject_ref: uuid.UUID | None = None,
    ) -> None:
        event = Event(action, gallery, subject_ref, {"decision": decision})
        with self._timing("audit"):
            await self._query(self._service.ledger.record, caller, event)
        self._service.metrics.decided(action, decision)
