"""One writer at a time in a SQLite file, and no trace in it of what was deleted.

`secure_delete` zeroes a row where it lies. But when SQLite rearranges a page, it can leave an old
copy of a row in the page's unused middle, and that copy outlives the row. So every page that
passes through the write-ahead log has its middle zeroed once it is in the main file.
"""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

LOCK_SECONDS = 20
READER_SECONDS = 3
LOG_BYTES = 4 * 2**20
LOG_HEADER, LOG_FRAME_HEADER = 32, 24
# By a tree page's first byte. Other pages begin with a page number, which starts with a smaller
# byte in a file of fewer than `MAX_PAGES`: 128 GiB at the usual page size.
TREE_HEADER = {2: 12, 5: 12, 10: 8, 13: 8}
MAX_PAGES = 2**25


def configure(connection: sqlite3.Connection, _: object = None) -> None:
    # Left to itself, the driver runs a migration's statements outside any transaction.
    connection.isolation_level = None
    connection.executescript(
        f"PRAGMA busy_timeout = {1000 * LOCK_SECONDS}; PRAGMA journal_mode = WAL;"
        "PRAGMA wal_autocheckpoint = 0; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
        "PRAGMA foreign_keys = ON;"
    )


class SqliteFile:
    def __init__(self, path: Path) -> None:
        path = path.resolve()
        if not path.exists():
            path.touch(0o600)
        self._log = Path(f"{path}-wal")
        self._threads, self._processes = threading.Lock(), FileLock(f"{path}-lock", mode=0o600)
        # Both stay open. Closing the file would drop SQLite's locks on it, and closing the last
        # connection would empty the log unseen.
        self._file = path.open("r+b", buffering=0)
        self._connection = sqlite3.connect(path, check_same_thread=False)
        self._log_limit = LOG_BYTES
        self.holds_deleted_data = True
        with self.locked():
            configure(self._connection)

    @contextmanager
    def locked(self) -> Iterator[None]:
        if not self._threads.acquire(timeout=LOCK_SECONDS):
            raise TimeoutError("another write takes too long")
        try:
            with self._processes.acquire(LOCK_SECONDS, poll_interval=0.002):
                yield
        finally:
            self._threads.release()

    def bound_log(self) -> None:
        """Under the lock. What is committed is safe in the log, so a failure can wait."""
        if (size := self._log_size()) > self._log_limit:
            self._log_limit = size + LOG_BYTES
            with suppress(sqlite3.OperationalError, OSError):
                self.settle()

    def settle(self, reader_seconds: float = READER_SECONDS) -> None:
        """Under the lock: move the log into the main file, clean its pages, and empty the log."""
        self._pragma(f"busy_timeout = {round(1000 * reader_seconds)}")
        self._checkpoint("FULL")
        self._clean(self._logged_pages())
        self._checkpoint("TRUNCATE")
        self._log_limit, self.holds_deleted_data = LOG_BYTES, False

    def clean_every_page(self) -> None:
        """Under the lock, for a file that an earlier release wrote."""
        self._clean(range(1, self._pragma("page_count") + 1))

    def close(self) -> None:
        with suppress(sqlite3.OperationalError, OSError), self.locked():
            self.settle()
        self._connection.close()
        self._file.close()

    def _checkpoint(self, mode: str) -> None:
        if self._pragma(f"wal_checkpoint({mode})"):
            raise TimeoutError("a reader keeps the write-ahead log from being emptied")

    def _pragma(self, name: str) -> int:
        return int(self._connection.execute(f"PRAGMA {name}").fetchall()[0][0])

    def _log_size(self) -> int:
        return self._log.stat().st_size if self._log.exists() else 0

    def _logged_pages(self) -> list[int]:
        pages, size = set(), self._pragma("page_size")
        with self._log.open("rb", buffering=0) as log:
            for frame in range(LOG_HEADER, self._log_size(), LOG_FRAME_HEADER + size):
                log.seek(frame)
                pages.add(int.from_bytes(log.read(4)))
        return sorted(pages - {0})

    def _clean(self, pages: Iterable[int]) -> None:
        """The middle lies between a page's list of cells and the cells. SQLite never reads it."""
        if self._pragma("page_count") >= MAX_PAGES or self._pragma("auto_vacuum"):
            return
        size = self._pragma("page_size")
        for number in pages:
            self._file.seek((number - 1) * size)
            page = self._file.read(size)
            if page and page[0] in TREE_HEADER:
                start = TREE_HEADER[page[0]] + 2 * int.from_bytes(page[3:5])
                end = int.from_bytes(page[5:7]) or size
                if page[start:end].strip(b"\0"):
                    self._file.seek((number - 1) * size + start)
                    self._file.write(bytes(end - start))
        os.fsync(self._file.fileno())
