"""The parts of a running service, from its start to its stop."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

from gaitid.access.first_key import ensure_first_key
from gaitid.access.keys import Keys
from gaitid.check import Report, check
from gaitid.errors import Unavailable
from gaitid.gallery.conversion import Converter
from gaitid.gallery.galleries import Galleries
from gaitid.gallery.index import Faiss
from gaitid.gallery.mirrors import Mirrors
from gaitid.gallery.search import Rates, Searcher
from gaitid.gallery.store import Store
from gaitid.gallery.subjects import Subjects
from gaitid.inference.worker import Worker
from gaitid.ingest.processes import Readers
from gaitid.metrics import Metrics
from gaitid.pools import Pool, usable_cores
from gaitid.settings import Settings
from gaitid.storage.database import Database
from gaitid.storage.ledger import Ledger
from gaitid.upkeep import Upkeep

# Of the model's queue, counted in walks: what one conversion or bulk enrolment may take.
BACKGROUND_SHARE = 1 / 16
BULK_ENROLMENTS = 2
MAX_DECODERS = 16

log = logging.getLogger(__name__)


class Service:
    """All blocking work runs in its pools, so the event loop only moves bytes."""

    def __init__(self, settings: Settings, on_fault: Callable[[], None] = lambda: None) -> None:
        bundle = settings.load_bundle()
        calibration = bundle.calibration  # Refuse an uncalibrated bundle before all else.
        self.settings, self.model_id = settings, bundle.manifest.model_id
        self.worker = Worker(bundle, settings.device, settings.queue_windows, on_fault)
        # A search's products are small, and BLAS's idle threads would spin while FAISS scans.
        threadpool_limits(1, "blas")
        self.faiss = Faiss(self.worker.device)
        self.batch = max(1, int(BACKGROUND_SHARE * self.worker.capacity))

        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.database = Database(*settings.database)
        self.ledger = Ledger(self.database)
        self.keys = Keys(self.ledger, settings.api_key)
        self.galleries, self.subjects = Galleries(self.ledger), Subjects(self.ledger)
        self.store = Store(self.database, bundle)
        converter = Converter(self.store, self.worker.embed, self.batch)
        self._mirrors = Mirrors(
            self.store, converter, lambda: self.faiss.new_index(bundle.projection.dimensions)
        )
        identify_rate = settings.false_match_rate or calibration.false_match_rate
        rates = Rates(identify_rate, settings.verify_false_match_rate)
        self.searcher = Searcher(self.store, self._mirrors, converter, bundle, rates)
        self._upkeep = Upkeep(self.database, self._mirrors, self.searcher, settings.audit_days)

        # On a CPU the model needs every core, and takes ten times as long as decoding.
        usual = min(usable_cores(), MAX_DECODERS) if self.worker.device == "cuda" else 0
        processes = usual if settings.decoders is None else settings.decoders
        self.readers = Readers(processes, takes_gei=bundle.manifest.takes_gei)

        # Apart, so that long uploads cannot hold up searches whose walks are already embedded,
        # nor either of them a refusal, nor an import any of these.
        room = 2 * settings.max_requests
        self.decoders = Pool("ingest", min(usable_cores(), 4) + processes, room)
        self.queries, self.lookups = Pool("gallery", 8, room), Pool("lookup", 2, 2 * room)
        self.chores = Pool("chore", 2, 8)
        self._bulk_turns = threading.Semaphore(BULK_ENROLMENTS)

        self._ready = self.draining = False
        self.metrics = Metrics()
        for name, meaning, read in (
            ("ready", "1 once searches are served.", lambda: self._ready),
            ("queue_windows", "Windows that wait for the model.", lambda: self.worker.waiting),
            ("queue_capacity_windows", "Past this come 503s.", lambda: self.worker.capacity),
            ("templates_to_embed", "With this model.", lambda: self._mirrors.waiting),
        ):
            self.metrics.watch(name, meaning, read)
        log.info(
            "Model %s on %s, with the %s graph; threshold calibrated on %d subjects",
            self.model_id,
            self.worker.device,
            bundle.graph_for(self.worker.device),
            calibration.strangers.subjects,
        )

    def make_first_key(self) -> None:
        if not self.settings.api_key:
            ensure_first_key(self.database, self.settings.data_dir)

    def get_ready(self) -> None:
        """Check the model's known answer and load the indexes. Searches get 503 until then."""
        self.worker.check_known_answer()
        self.readers.start()
        self._upkeep.start()
        self._ready = True
        log.info("Ready")

    def check_ready(self) -> None:
        if self._ready:
            return
        waiting = self._mirrors.waiting
        doing = (
            f"has {waiting:,} stored walks to embed with this model" if waiting else "is starting"
        )
        raise Unavailable("not_ready", f"The service {doing}. Try again.", 2)

    def check_room(self) -> None:
        """Whether a walk could be embedded, asked before its upload is read."""
        self.check_ready()
        self.worker.check_room()

    @contextmanager
    def bulk_turn(self) -> Iterator[None]:
        """A tree may unpack to more than its upload was admitted with."""
        if not self._bulk_turns.acquire(blocking=False):
            raise Unavailable("overloaded", "Other bulk enrolments are in progress. Try again.", 10)
        try:
            yield
        finally:
            self._bulk_turns.release()

    def check(self) -> Report:
        devices = self.worker.device, self.faiss.device
        return check(self.database, self._mirrors, self.model_id, *devices)

    def close(self) -> None:
        self.worker.close()
        self._upkeep.stop()
        for pool in (self.decoders, self.queries, self.lookups, self.chores):
            pool.close()
        self.readers.close()
        self.database.close()
