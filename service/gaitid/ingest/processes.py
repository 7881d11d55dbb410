"""Read walks in other processes, since Python's threads decode on little more than one core."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

from gaitid.errors import Unavailable
from gaitid.ingest.files import File
from gaitid.ingest.sequence import Walk, read_walk

# A larger walk is read where it is, so that its bytes are not in memory three times.
MAX_SENT_BYTES = 32 * 2**20
READ_IN_PLACE = 4


class Readers:
    """They load neither the model nor an index."""

    def __init__(self, processes: int, *, takes_gei: bool = False) -> None:
        self._takes_gei = takes_gei
        self._processes, self._lock = processes, threading.Lock()
        self._pool: ProcessPoolExecutor | None = None
        self._in_place = threading.Semaphore(READ_IN_PLACE)

    def start(self) -> None:
        if self._processes:
            # Forking is not safe beside threads and CUDA.
            pool = ProcessPoolExecutor(
                self._processes, multiprocessing.get_context("spawn"), _set_up
            )
            list(pool.map(int, range(self._processes)))
            self._pool = pool

    def read(self, files: Sequence[File], fps: float | None) -> Walk:
        """It waits for the result. Until the processes have started, it does the work itself."""
        pool = self._pool
        if pool is None or sum(file.size for file in files) > MAX_SENT_BYTES:
            with self._in_place:
                return read_walk(files, fps, takes_gei=self._takes_gei)
        try:
            sent = [(file.name, file.read()) for file in files]
            return pool.submit(_read, sent, fps, self._takes_gei).result()
        except BrokenProcessPool as error:
            with self._lock:
                if self._pool is pool:
                    for survivor in multiprocessing.active_children():
                        survivor.kill()
                    self.start()
            raise Unavailable(
                "not_ready", "A process that decodes walks died. Try again."
            ) from error

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()


def _read(files: list[tuple[str, bytes]], fps: float | None, takes_gei: bool) -> Walk:
    return read_walk([File.of(*file) for file in files], fps, takes_gei=takes_gei)


def _set_up() -> None:
    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    # The service needs this process while it drains. If it is killed, nobody else would end this.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
