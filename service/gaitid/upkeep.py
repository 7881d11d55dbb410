"""Getting ready, and the work that no request waits for."""

import logging
import threading
import time

from gaitid.errors import Unavailable
from gaitid.gallery.mirrors import Mirrors
from gaitid.gallery.search import Searcher
from gaitid.storage.audit import forget_old
from gaitid.storage.database import Database

ROUND_SECONDS = 2
PROGRESS_SECONDS = 10

log = logging.getLogger(__name__)


class Upkeep:
    def __init__(
        self, database: Database, mirrors: Mirrors, searcher: Searcher, audit_days: float
    ) -> None:
        self._database, self._mirrors, self._searcher = database, mirrors, searcher
        self._audit_days = audit_days
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="upkeep", daemon=True)
        self._next_progress = 0.0

    def start(self) -> None:
        """Load every index, embedding what this model has not seen; then go on in a thread."""
        for name, mirror in self._mirrors.follow_all().items():
            if mirror.unusable:
                log.warning(
                    "Gallery %r has %d templates that are gait energy images. This model needs "
                    "frames, so they are kept but not searched.",
                    *(name, len(mirror.unusable)),
                )
        while self._mirrors.waiting and not self._stopped.is_set():
            self._convert_some()
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        pause = 0.0
        while not self._stopped.wait(pause):
            pause = ROUND_SECONDS
            try:
                self._convert_some()
                self._searcher.forget_erased()
                forget_old(self._database, self._audit_days)
                self._database.finish_erasing()
                pause = 0 if self._mirrors.waiting else ROUND_SECONDS
            except Unavailable:
                continue  # Its cause is in the log, and the next round tries again.
            except Exception:
                log.exception("Upkeep failed")

    def _convert_some(self) -> None:
        if (waiting := self._mirrors.waiting) and time.monotonic() > self._next_progress:
            self._next_progress = time.monotonic() + PROGRESS_SECONDS
            log.info("Embedding stored walks with this model: %d to go", waiting)
        self._mirrors.convert_some()
