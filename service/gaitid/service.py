"""The parts of a running service, and the path of a request through them."""

import asyncio
import logging
import os
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from gaitid.errors import Unavailable
from gaitid.gallery.database import CONNECTIONS, Database
from gaitid.gallery.index import Faiss
from gaitid.gallery.search import Result, Searcher
from gaitid.gallery.store import Store, Subject
from gaitid.inference.worker import Worker
from gaitid.ingest.files import File
from gaitid.ingest.preview import preview
from gaitid.ingest.quality import Quality
from gaitid.ingest.sequence import Walk, read_walk
from gaitid.keys import Keys
from gaitid.settings import Settings
from gaitid_model.arrays import Floats
from gaitid_model.bundle import Bundle

log = logging.getLogger(__name__)


class Service:
    """All blocking work runs in threads, so the event loop only moves bytes."""

    def __init__(self, settings: Settings, on_fault: Callable[[], None]) -> None:
        bundle = Bundle.load(settings.model)
        strangers = bundle.calibration.strangers  # Refuse an uncalibrated bundle before all else.
        self.settings, self.model_id = settings, bundle.manifest.model_id
        self.worker = Worker(bundle, settings.device, settings.queue_windows, on_fault)
        self.faiss = Faiss(self.worker.device)
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        url = settings.database_url.get_secret_value() if settings.database_url else None
        self._database = Database(url, settings.data_dir)
        self.keys = Keys(settings, self._database)
        self._store = Store(self._database, bundle)
        self._searcher = Searcher(
            self._store,
            bundle,
            self.faiss,
            lambda frames: self.worker.embed(frames).result(),
            settings.false_match_rate or bundle.calibration.false_match_rate,
        )
        # Apart, so that long uploads cannot hold up searches whose walks are already embedded.
        self.decoders = ThreadPoolExecutor(min(os.cpu_count() or 1, 4), "ingest")
        self._queries = ThreadPoolExecutor(CONNECTIONS, "gallery")
        self._ready = False
        log.info(
            "Model %s on %s; threshold calibrated on %d subjects",
            self.model_id,
            self.worker.device,
            strangers.subjects,
        )

    def get_ready(self) -> None:
        """Check the model's known answer and load the indexes. Requests get 503 until then."""
        self.worker.check_known_answer()
        self._searcher.load()
        self._ready = True
        log.info("Ready")

    def check_ready(self) -> None:
        if not self._ready:
            raise Unavailable("not_ready", "The service is starting. Try again.", 2)

    def check_room(self) -> None:
        """Whether a walk could be embedded, asked before its upload is read."""
        self.check_ready()
        self.worker.check_room()

    async def check_database(self) -> None:
        await asyncio.wrap_future(self._queries.submit(self._database.ping))

    async def enroll(
        self, gallery: str, subject: Subject, files: Sequence[File], fps: float | None
    ) -> tuple[uuid.UUID, Quality]:
        walk, embedding = await self._embed(files, fps)
        stored = self._queries.submit(self._store.add, gallery, subject, walk.frames, embedding)
        return await asyncio.wrap_future(stored), walk.quality

    async def identify(
        self, gallery: str, top_k: int, files: Sequence[File], fps: float | None
    ) -> tuple[Result, Quality]:
        walk, embedding = await self._embed(files, fps)
        found = self._queries.submit(self._searcher.search, gallery, walk.frames, embedding, top_k)
        return await asyncio.wrap_future(found), walk.quality

    async def inspect(self, files: Sequence[File], fps: float | None) -> tuple[Quality, bytes]:
        def look() -> tuple[Quality, bytes]:
            walk = read_walk(files, fps)
            return walk.quality, preview(walk.frames)

        return await asyncio.wrap_future(self.decoders.submit(look))

    def close(self) -> None:
        self.worker.close()
        self.decoders.shutdown()
        self._queries.shutdown()
        self._database.close()

    async def _embed(self, files: Sequence[File], fps: float | None) -> tuple[Walk, Floats]:
        walk = await asyncio.wrap_future(self.decoders.submit(read_walk, files, fps))
        return walk, await asyncio.wrap_future(self.worker.embed(walk.frames))
