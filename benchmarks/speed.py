"""Time each stage on real walks, and check the device against the CPU. DATA: see `accuracy`."""

import os
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import typer

from benchmarks.accuracy import casia_a
from benchmarks.harness import as_npy, running
from benchmarks.population import TEMPLATES_A_SUBJECT, Population, fill
from gaitid.datasets.layouts import find_sequences
from gaitid.gallery.index import Faiss
from gaitid.gallery.search import Probe
from gaitid.gallery.texts import DEFAULT_GALLERY
from gaitid.inference.worker import Worker
from gaitid.ingest.files import File
from gaitid.ingest.sequence import read_walk
from gaitid.service import Service
from gaitid.settings import Settings
from gaitid_model.arrays import Floats, Frames
from gaitid_model.bundle import Bundle
from gaitid_model.distance import relative_error

Input = TypeVar("Input")


def timed(title: str, work: Callable[[Input], object], inputs: Sequence[Input]) -> None:
    work(inputs[-1])
    times = []
    for item in inputs:
        start = time.perf_counter()
        work(item)
        times.append(1000 * (time.perf_counter() - start))
    print(f"{title}: mean {np.mean(times):.2f} ms, median {np.median(times):.2f}", flush=True)


def mixed_walks(data: Path, count: int) -> list[Frames]:
    """Real walks whose lengths spread evenly from 56 to 136 frames."""
    entries = find_sequences(data / "casia-b", "100..124")
    lengths = np.array([len(np.load(entry.location, mmap_mode="r")) for entry in entries])
    random = np.random.default_rng(0)
    wanted = random.permutation(np.linspace(56, 136, count).round().astype(int))
    return [entries[random.choice(np.flatnonzero(lengths >= n))].read().frames[:n] for n in wanted]


def compare_with_cpu(bundle: Bundle, walks: list[Frames], embeddings: Floats) -> None:
    with closing(Worker(bundle, "cpu")) as cpu:
        errors = [
            relative_error(embedding, cpu.embed(walk).result())
            for walk, embedding in zip(walks, embeddings, strict=True)
        ]
    print(f"CUDA against the CPU, worst relative error of {len(errors)}: {max(errors):.1e}")


def time_index(faiss: Faiss, dimensions: int, size: int) -> None:
    vectors = np.random.default_rng(0).standard_normal((size, dimensions), np.float32)
    index = faiss.new_index(dimensions)
    index.add(range(size), [row // TEMPLATES_A_SUBJECT for row in range(size)], vectors)
    title = f"Shortlist from {size:,} random vectors on {faiss.device}"
    timed(title, partial(index.shortlist, top_k=5), list(vectors[:30]))


def main(data: Path, model: str = "base", walks: int = 20, templates: int = 10_000) -> None:
    bundle, frames = Bundle.load(model), mixed_walks(data, walks)
    zips = [upload for _, upload in casia_a(data, ["a04", "a05"], range(1, 5))]
    print(f"{os.cpu_count()} cores, {bundle.manifest.model_id}")
    timed("Ingest a zip of raw PNGs", lambda upload: read_walk([File.of("walk", upload)]), zips)

    with closing(Worker(bundle, "auto")) as worker:
        worker.check_known_answer()
        found: list[Floats] = []
        timed(f"Embed on {worker.device}", lambda x: found.append(worker.embed(x).result()), frames)
    embeddings, faiss = np.stack(found[1:]), Faiss(worker.device)
    if worker.device == "cuda":
        compare_with_cpu(bundle, frames[:10], embeddings[:10])
    for size in (100_000, 1_000_000):
        time_index(faiss, bundle.projection.dimensions, size)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with closing(Service(Settings(data_dir=folder, model=model, database_url=None))) as service:
            people = Population(embeddings[None], templates)
            fill(service, people, frames[0], range(templates // TEMPLATES_A_SUBJECT))
            timed(
                f"Search {templates:,} templates",
                lambda x: service.searcher.identify(DEFAULT_GALLERY, Probe(frames[0], x), 5),
                list(embeddings),
            )

        start = time.perf_counter()
        with running(folder, model=model, data_dir=folder) as server:
            print(f"Start until ready: {time.perf_counter() - start:.1f} s")
            arrays = [as_npy(walk) for walk in frames]
            timed("HTTP /identify, normalised .npy", server.identify, arrays)
            timed("HTTP /identify, zip of raw PNGs", server.identify, zips)
            timed("HTTP /enroll, normalised .npy", partial(server.enroll, "new"), arrays)
            with ThreadPoolExecutor(8) as clients:
                start = time.perf_counter()
                list(clients.map(server.identify, arrays))
                rate = len(arrays) / (time.perf_counter() - start)
            print(f"HTTP /identify, normalised .npy, 8 clients: {rate:.1f} a second")


if __name__ == "__main__":
    typer.run(main)
