"""A PostgreSQL of a trial's own, which it may stop and fill. From Debian's package."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

Stop = Literal["fast", "immediate"]
"""A clean shutdown, or none, so that the next start recovers as after a crash."""


def programs() -> Path | None:
    """The folder of the newest version that is installed."""
    found = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return max((path.parent for path in found), key=lambda p: float(p.parent.name), default=None)


class Cluster:
    def __init__(self, home: Path, data: Path) -> None:
        self._home, self._data = home, data
        self.url = f"postgresql://postgres@/postgres?host={home}"

    def create(self, *options: str) -> None:
        for folder in (self._home, self._data):
            folder.mkdir(exist_ok=True)
            if os.geteuid() == 0:
                shutil.chown(folder, "postgres")
        plain = "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-locale"
        self._run("initdb", "--no-sync", *plain, *options)

    def start(self) -> None:
        self._run("pg_ctl", "start", "-l", f"{self._home}/log", "-o", f"-h '' -k {self._home}")

    def stop(self, mode: Stop) -> None:
        self._run("pg_ctl", "stop", "-m", mode)

    @property
    def is_running(self) -> bool:
        return (self._data / "postmaster.pid").exists()

    def limit_files(self, size: int | Literal["unlimited"]) -> None:
        """Let no file grow past `size` bytes, in the server's present and future processes."""
        parent = (self._data / "postmaster.pid").read_text().split()[0]
        option = f"--fsize={size}:"
        _as_owner("prlimit", "--pid", parent, option)
        for status in Path("/proc").glob("[0-9]*/status"):
            # A process may end at any point of this.
            with suppress(OSError, RuntimeError):
                if f"\nPPid:\t{parent}\n" in status.read_text():
                    _as_owner("prlimit", "--pid", status.parent.name, option)

    def _run(self, program: str, *arguments: str) -> None:
        if not (folder := programs()):
            raise RuntimeError("This needs PostgreSQL's server: apt-get install postgresql")
        _as_owner(str(folder / program), "-D", str(self._data), *arguments)


@contextmanager
def private_cluster(*options: str, disk: Path | None = None) -> Iterator[Cluster]:
    """On a Unix socket. `options` are initdb's. The data goes on `disk`, but the log does not."""
    with tempfile.TemporaryDirectory() as scratch:
        cluster = Cluster(Path(scratch), (disk or Path(scratch)) / "cluster")
        cluster.create(*options)
        try:
            cluster.start()
            yield cluster
        finally:
            if cluster.is_running:
                cluster.stop("immediate")


def _as_owner(*command: str) -> None:
    """PostgreSQL refuses to run as root."""
    prefix = ["runuser", "-u", "postgres", "--"] if os.geteuid() == 0 else []
    result = subprocess.run([*prefix, *command], cwd="/", capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"{command[0]} failed: {result.stdout}{result.stderr}")
