"""A gallery of 100,000 templates against one of 1,000, and the index alone. DATA: see `accuracy`.

CACHE keeps the real embeddings, from which `Population` mixes the templates.
"""

import os
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path

import numpy as np
import typer

from benchmarks.harness import as_npy, new_database
from benchmarks.real import mixed_walks, real_embeddings
from gaitid.bench.population import PEOPLE_AT_ONCE, TEMPLATES_A_SUBJECT, Population, fill
from gaitid.bench.served import Server, resident_bytes, running
from gaitid.bench.timing import timed
from gaitid.gallery.index import Faiss
from gaitid.gallery.search import Probe
from gaitid.gallery.texts import DEFAULT_GALLERY
from gaitid.service import Service
from gaitid.settings import Settings
from gaitid_model.arrays import Floats, Frames, Integers
from gaitid_model.bundle import Bundle
from gaitid_model.distance import distance_matrix

MODEL = "base"
WALKS = 40

app = typer.Typer()


def _exhaustive(population: Population, people: int, probes: Floats) -> Integers:
    """Each probe's nearest person, by the exact distance to every template as it is stored."""
    nearest, persons = [], []
    for owners, embeddings in population.blocks(range(people)):
        exact = distance_matrix(probes, embeddings.astype(np.float16).astype(np.float32))
        nearest.append(exact.min(axis=1))
        persons.append(owners[exact.argmin(axis=1)])
    first: Integers = np.array(persons)[np.argmin(nearest, axis=0), np.arange(len(probes))]
    return first


def _agreement(service: Service, frames: Frames, probes: Floats, expected: Integers) -> None:
    def search(probe: Floats) -> None:
        result = service.searcher.identify(DEFAULT_GALLERY, Probe(frames, probe), 5)
        first.append(int(result.hits[0].subject.subject_id))

    first: list[int] = []
    print(f"  Search: {timed(search, list(probes))}")
    same = np.count_nonzero(expected == first)
    print(f"  The same first subject as exhaustive search: {same} of {len(probes)}")


def _over_http(server: Server, walks: list[Frames]) -> None:
    def stages(name: str) -> float:
        return 1000 * server.metric("gaitid_stage_seconds_sum", stage=name)

    uploads = list(map(as_npy, walks))
    requests: dict[str, tuple[Callable[[int], object], str]] = {
        "Identify": (lambda n: server.identify(uploads[n]), "audit"),
        "Enrol": (lambda n: server.enroll(f"new-{n}", uploads[n]), "write"),
    }
    for title, (send, last_stage) in requests.items():
        names = "key", "search", last_stage
        send(0)
        before, start = [stages(name) for name in names], time.perf_counter()
        for number in range(1, len(uploads)):
            send(number)
        count, total = len(uploads) - 1, 1000 * (time.perf_counter() - start)
        parts = (f"{n} {(stages(n) - b) / count:.1f}" for n, b in zip(names, before, strict=True))
        print(f"  {title}: mean {total / count:.0f} ms, of which {', '.join(parts)}")
    delete = timed(
        lambda n: server.client.delete(f"/subjects/{n}").raise_for_status(), range(WALKS)
    )
    print(f"  Delete a subject: {delete}")
    print(f"  Memory after these: {server.memory() / 2**20:.0f} MB")
    for path in ("/check", "/subjects?search=nobody", "/metrics"):
        print(f"  {path}: {timed(lambda p: server.client.get(p).raise_for_status(), [path] * 3)}")


@app.command()
def gallery(data: Path, cache: Path, postgres: str = "", probes: int = 2000) -> None:
    """On SQLite, or in new databases on the server at `postgres`."""
    real, walks = real_embeddings(data, Bundle.load(MODEL), cache), mixed_walks(data, WALKS)
    for templates in (1000, 100_000):
        people = templates // TEMPLATES_A_SUBJECT
        population = Population(real, people + probes)
        asked = population.probes(people, probes)
        expected = _exhaustive(population, people, asked)
        with (
            tempfile.TemporaryDirectory() as scratch,
            new_database(postgres) if postgres else nullcontext("") as url,
        ):
            print(f"{templates:,} templates")
            folder = Path(scratch)
            settings = Settings(data_dir=folder, model=MODEL, database_url=url)
            with closing(Service(settings)) as service:
                fill(service, population, walks[0], range(people))
                os.sync()
                _agreement(service, walks[0], asked, expected)
            start = time.perf_counter()
            with running(folder, model=MODEL, data_dir=folder, database_url=url) as server:
                ready = time.perf_counter() - start
                print(f"  Ready in {ready:.1f} s, with {server.memory() / 2**20:.0f} MB")
                _over_http(server, walks)


@app.command()
def index(data: Path, cache: Path, templates: int = 1_000_000) -> None:
    """The shortlist from an index that no database stands behind."""
    bundle, people = Bundle.load(MODEL), templates // TEMPLATES_A_SUBJECT
    # The projection is linear, so mixing projected embeddings gives the projected mixture.
    real = bundle.projection(real_embeddings(data, bundle, cache))
    population = Population(real, people + 100)
    faiss, before = Faiss("cuda"), resident_bytes(os.getpid())
    held = faiss.new_index(bundle.projection.dimensions)
    for number, (owners, vectors) in enumerate(population.blocks(range(people))):
        first = number * PEOPLE_AT_ONCE * TEMPLATES_A_SUBJECT
        held.add(range(first, first + len(owners)), owners.tolist(), vectors)
    each = (resident_bytes(os.getpid()) - before) / templates
    print(f"{templates:,} templates on {faiss.device}: {each:.0f} bytes of RAM each")
    probes = list(population.probes(people, 200))
    print(f"Shortlist: {timed(partial(held.shortlist, top_k=5), probes)}")
    start = time.perf_counter()
    held.remove(range(templates // 4))
    print(f"Remove a quarter, and compact: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    app()
