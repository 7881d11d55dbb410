"""The time of every other route and command, in a small gallery and a large one.

DATA: see `accuracy`. CACHE: see `scale`.
"""

import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import typer

from benchmarks.harness import new_database
from benchmarks.real import mixed_walks, real_embeddings
from gaitid.bench.inputs import as_zip
from gaitid.bench.population import TEMPLATES_A_SUBJECT, Population, fill
from gaitid.bench.served import Server, environment, running
from gaitid.bench.timing import timed
from gaitid.ingest.formats import bits
from gaitid.service import Service
from gaitid.settings import Settings
from gaitid_model.bundle import Bundle

# Templates in the gallery, and walks in a bulk enrolment.
SIZES = (100, 10), (5000, 100)
RUNS = 6


class Table:
    def __init__(self) -> None:
        self._rows = defaultdict[str, list[str]](list)

    def often(self, title: str, send: Callable[[int], httpx.Response]) -> None:
        timing = timed(lambda number: send(number).raise_for_status(), range(RUNS))
        self._rows[title].append(f"{timing.median_ms:,.0f} ms")

    @contextmanager
    def once(self, title: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._rows[title].append(f"{time.perf_counter() - start:.2f} s")

    def __str__(self) -> str:
        return "\n".join(f"| {title} | {' | '.join(row)} |" for title, row in self._rows.items())


def _routes(table: Table, server: Server, walks: list[bytes], export: Path) -> None:
    client, often = server.client, table.often
    often("`/verify`", lambda n: server.post("/verify", walks[n], subject_id="1"))
    pair = {"sequence": walks[0], "other": walks[1]}
    often("`/compare`", lambda _: client.post("/compare", files=pair))
    often("List 100 subjects", lambda _: client.get("/subjects"))
    often("Update a subject", lambda n: client.patch("/subjects/1", json={"name": str(n)}))
    often("Merge two", lambda n: client.post("/subjects/0/merge", json={"source": str(10 + n)}))
    often("Erase one", lambda n: client.delete(f"/subjects/{1 + n}"))
    often("`/audit`", lambda _: client.get("/audit"))
    often("`/metrics`", lambda _: client.get("/metrics"))
    tree = as_zip({f"walker-{n // 5}/{n}.gait": walk for n, walk in enumerate(walks)})
    for title in ("Bulk enrolment", "The same tree again"):
        with table.once(title):
            server.post("/enroll/bulk", tree, gallery="bulk").raise_for_status()
    with table.once("Export over HTTP"):
        client.get("/galleries/default/export").raise_for_status()
    with table.once("Import over HTTP"):
        client.post("/galleries/again/import", content=export.read_bytes()).raise_for_status()
    with table.once("Erase the gallery"):
        client.delete("/galleries/again").raise_for_status()
    for gallery in ("default", "copy"):
        client.delete(f"/galleries/{gallery}").raise_for_status()


def _commands(table: Table, settings: dict[str, Any], export: Path, walk: Path) -> None:
    commands: dict[str, list[str | Path]] = {
        "--help": [],
        "inspect": [walk],
        "keys create": ["--role", "identify"],
        "check": [],
        "gallery export": [export],
        "gallery import": [export, "--gallery", "copy"],
    }
    for name, arguments in commands.items():
        with table.once(f"`gaitid {name}`"):
            command = [sys.executable, "-m", "gaitid", *name.split(), *arguments]
            subprocess.run(command, env=environment(**settings), check=True, capture_output=True)


def main(data: Path, cache: Path, postgres: str = "") -> None:
    """On SQLite, or in new databases on the server at `postgres`."""
    real, table = real_embeddings(data, Bundle.load("base"), cache), Table()
    for templates, count in SIZES:
        frames, people = mixed_walks(data, count), templates // TEMPLATES_A_SUBJECT
        with (
            tempfile.TemporaryDirectory() as scratch,
            new_database(postgres) if postgres else nullcontext("") as url,
        ):
            folder = Path(scratch)
            settings: dict[str, Any] = {"data_dir": folder, "database_url": url}
            with closing(Service(Settings(**settings))) as service:
                fill(service, Population(real, people), frames[0], range(people))
            serve, export = partial(running, folder, **settings), folder / "export.jsonl"
            with serve() as server:
                settings["port"] = server.client.base_url.port
                _commands(table, settings, export, data / "casia-a/a04/walk-3/oblique")
                _routes(table, server, list(map(bits.write, frames)), export)
            for title, model in (
                ("Start and stop", "base"),
                ("The same, embedding those walks with `small`", "small"),
            ):
                with table.once(title), serve(model=model):
                    pass
    print(table)


if __name__ == "__main__":
    typer.run(main)
