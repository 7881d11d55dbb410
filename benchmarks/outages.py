"""Take the database from a service under load, or fill its disk, and give it back.

The trials start a PostgreSQL of their own, and mount a small tmpfs, which takes root.
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import typer

from benchmarks.harness import conclude, eventually
from benchmarks.postgres import Cluster, Stop, private_cluster
from benchmarks.writers import ENROLLING, QUICK, SEARCHING, Writers
from gaitid.bench.served import Server, running

REFUSALS = 10
FULL = "disk is full"


class Outage(NamedTuple):
    causes: Counter[str]
    """Of the requests that failed."""
    recovery_seconds: float
    """From the outage's end until a write was acknowledged."""
    violations: list[str]


def writers_for(server: Server) -> Writers:
    """Their gallery only grows, so that it cannot live on the room that deletes leave."""
    return Writers(server, [ENROLLING, SEARCHING, QUICK, QUICK, QUICK], most=sys.maxsize)


def endure(
    server: Server, writers: Writers, fault: AbstractContextManager[None], seconds: float = 0
) -> Outage:
    """`fault` holds until requests have been refused, and `seconds` longer."""
    start, violations = time.monotonic(), writers.violations
    known = len(violations)
    with writers.writing(server):
        writers.wait_for("import", "delete")
        with fault:
            if not eventually(lambda: writers.failures(start).total() >= REFUSALS):
                violations.append("The outage went unnoticed")
            time.sleep(seconds)
            if not server.client.get("/healthz").is_success:
                violations.append("/healthz failed during the outage")
        ended = time.monotonic()
        writers.wait_for("import")
        recovery_seconds = time.monotonic() - ended
        writers.wait_for("delete", "rename")
    causes = writers.failures(start)
    violations += [
        f"A request failed with {cause}"
        for cause in causes
        if not cause.startswith("database_unavailable")
    ]
    server.client.get("/readyz").raise_for_status()
    writers.verify(server)
    return Outage(causes, recovery_seconds, violations[known:])


@contextmanager
def stopped(cluster: Cluster, mode: Stop) -> Iterator[None]:
    cluster.stop(mode)
    yield
    cluster.start()


@contextmanager
def sqlite_limited(server: Server, size: int) -> Iterator[None]:
    """A full disk that needs no mount: no file of the service's may grow past `size` bytes."""
    process = server.process.pid
    before = resource.prlimit(process, resource.RLIMIT_FSIZE)
    resource.prlimit(process, resource.RLIMIT_FSIZE, (size, before[1]))
    yield
    resource.prlimit(process, resource.RLIMIT_FSIZE, before)


@contextmanager
def postgres_limited(cluster: Cluster, size: int) -> Iterator[None]:
    """The same for a cluster, whose log segments must be no larger."""
    cluster.limit_files(size)
    yield
    cluster.limit_files("unlimited")


@contextmanager
def filled(disk: Path, cluster: Cluster | None = None) -> Iterator[None]:
    """PostgreSQL shuts down if its own log has no room. It is then started again."""
    ballast = disk / "ballast"
    with ballast.open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(2**20))
    yield
    ballast.unlink()
    if cluster and not cluster.is_running:
        print("PostgreSQL shut itself down")
        cluster.start()


@contextmanager
def small_disk(megabytes: int) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
        subprocess.run(mount, check=True)
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", folder], check=True)


def _report(title: str, outage: Outage, cause: str) -> list[str]:
    print(f"{title}: writing again {outage.recovery_seconds:.2f} s after its end")
    for found, count in outage.causes.most_common():
        print(f"  {count} × {found}", flush=True)
    named = any(cause in found for found in outage.causes)
    violations = outage.violations + ([] if named else [f"No answer said {cause!r}"])
    return [f"{title}: {violation}" for violation in violations]


def _on_sqlite(folder: Path, rounds: int, seconds: float) -> Iterator[str]:
    with small_disk(512) as disk, running(folder, model="small", data_dir=disk / "data") as server:
        writers = writers_for(server)
        for _ in range(rounds):
            outage = endure(server, writers, filled(disk), seconds)
            yield from _report("SQLite's disk full", outage, FULL)
        known = len(writers.violations)
        writers.verify_erasure(disk / "data")
        yield from writers.violations[known:]
        print(f"Failed writes, afterwards: {dict(writers.unanswered)}")


def _on_postgres(folder: Path, rounds: int, seconds: float) -> Iterator[str]:
    with (
        small_disk(1024) as disk,
        private_cluster(disk=disk) as cluster,
        running(folder, model="small", database_url=cluster.url) as server,
    ):
        writers = writers_for(server)
        for _ in range(rounds):
            for title, fault, cause in (
                ("PostgreSQL's fast stop", stopped(cluster, "fast"), "unreachable"),
                ("PostgreSQL's immediate stop", stopped(cluster, "immediate"), "unreachable"),
                ("PostgreSQL's disk full", filled(disk, cluster), FULL),
            ):
                yield from _report(title, endure(server, writers, fault, seconds), cause)
        print(f"Failed writes, afterwards: {dict(writers.unanswered)}")


def main(rounds: int = 3, seconds: float = 10) -> None:
    """Each kind of outage comes `rounds` times to the same process, and lasts `seconds`."""
    violations = list[str]()
    for trial in (_on_sqlite, _on_postgres):
        with tempfile.TemporaryDirectory() as scratch:
            violations += trial(Path(scratch), rounds, seconds)
    conclude(violations)


if __name__ == "__main__":
    typer.run(main)
