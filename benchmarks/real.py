"""Real walks and their embeddings. DATA: see `accuracy`."""

from contextlib import closing
from pathlib import Path

import numpy as np

from gaitid.datasets.layouts import Entry, find_sequences
from gaitid.inference.worker import Worker
from gaitid_model.arrays import FPS, Floats, Frames
from gaitid_model.bundle import Bundle
from gaitid_model.labels import subjects_of

SUBJECTS = "075..124"
CONDITIONS = [
    *(("nm-01", "036"), ("nm-02", "090"), ("nm-03", "144"), ("nm-04", "000")),
    *(("nm-05", "072"), ("nm-06", "126"), ("bg-01", "054"), ("bg-02", "108")),
    *(("cl-01", "090"), ("cl-02", "162")),
]


def real_walks(data: Path) -> list[list[Entry]]:
    """`[conditions][subjects]`, of the subjects who have a second of every condition."""
    entries = find_sequences(data / "casia-b", SUBJECTS)
    found = {tuple(e.label): e for e in entries if len(np.load(e.location, "r")) >= FPS}
    whole = [s for s in subjects_of(entries) if all((s, *c) in found for c in CONDITIONS)]
    return [[found[subject, *condition] for subject in whole] for condition in CONDITIONS]


def real_embeddings(data: Path, bundle: Bundle, cache: Path) -> Floats:
    """Of the `real_walks`. They are kept beside `cache`, under its name and the model's."""
    cache = cache.with_name(f"{cache.stem}-{bundle.manifest.model_id}.npy")
    if not cache.exists():
        with closing(Worker(bundle, "auto")) as worker:
            rows = [[worker.embed(e.read().frames).result() for e in r] for r in real_walks(data)]
        np.save(cache, rows)
    embeddings: Floats = np.load(cache)
    return embeddings


def mixed_walks(data: Path, count: int) -> list[Frames]:
    """Real walks whose lengths spread evenly from 56 to 136 frames."""
    entries = find_sequences(data / "casia-b", "100..124")
    lengths = np.array([len(np.load(entry.location, mmap_mode="r")) for entry in entries])
    random = np.random.default_rng(0)
    wanted = random.permutation(np.linspace(56, 136, count).round().astype(int))
    return [entries[random.choice(np.flatnonzero(lengths >= n))].read().frames[:n] for n in wanted]
