"""What `gaitid evaluate` leaves out on CASIA-B: changed probes, and the search's shortlist.

It embeds 12,000 sequences: minutes on a GPU, hours on a CPU. DATA: see `accuracy`.
`--model gei` is no network: it takes the nearest raw gait energy image.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import typer

from gaitid.datasets.layouts import find_sequences, select
from gaitid.datasets.packing import pack_entries
from gaitid.gallery.index import Faiss
from gaitid.offline.data import Data
from gaitid.offline.models import embed_as_served
from gaitid.terminal import Terminal
from gaitid_model.arrays import FPS, HEIGHT, WIDTH, Floats, Frames, Integers
from gaitid_model.bundle import Bundle
from gaitid_model.distance import distance_matrix
from gaitid_model.evaluation.protocols import choose
from gaitid_model.evaluation.scoring import score
from gaitid_model.gei import gei
from gaitid_model.labels import of_subjects, subjects_of
from gaitid_model.windows import middle

Change = Callable[[Frames], Frames]
CHANGES: dict[str, Change] = {
    "whole": lambda frames: frames,
    "mirrored": lambda frames: frames[:, :, ::-1],
    "middle 30 frames": lambda frames: frames[middle(len(frames), 30)],
}


def shortlist_recall(bundle: Bundle, probes: Floats, gallery: Floats, owners: list[int]) -> float:
    """Per cent of probes whose exactly nearest template is on the shortlist."""
    index = Faiss("cpu").new_index(bundle.projection.dimensions)
    vectors = np.stack([bundle.projection(embedding) for embedding in gallery])
    index.add(range(len(gallery)), owners, vectors)
    nearest = distance_matrix(probes, gallery).argmin(axis=1)
    shortlists = (index.shortlist(bundle.projection(probe), 5).subject_of for probe in probes)
    return 100 * float(
        np.mean([row in rows for row, rows in zip(nearest, shortlists, strict=True)])
    )


def main(data: Path, model: str = "base", subjects: str = "075..124") -> None:
    bundle = None if model == "gei" else Bundle.load(model)
    everything = find_sequences(data / "casia-b")
    entries = of_subjects(everything, select(subjects_of(everything), subjects))
    protocol = choose("casia-b", [entry.label for entry in entries])
    with Data(data / "casia-b", FPS).open_cache(everything) as cache:
        packed = pack_entries(entries, cache, FPS, Terminal()).sequences
        frames = {
            n: packed[e.location].frames() for n, e in enumerate(entries) if e.location in packed
        }
    usable = np.isin(np.arange(len(entries)), list(frames))
    gallery, probes = (rows[usable[rows]] for rows in (protocol.gallery, protocol.probes))
    shape = bundle.manifest.embedding_shape if bundle else (1, HEIGHT * WIDTH)
    embeddings = np.zeros((len(entries), *shape), np.float32)

    def embed(rows: Integers, change: Change) -> None:
        walks = (change(frames[n]) for n in rows)
        found = embed_as_served(bundle, "auto", walks) if bundle else map(gei, walks)
        embeddings[rows] = [embedding.reshape(shape) for embedding in found]

    embed(gallery, CHANGES["whole"])
    for title, change in CHANGES.items():
        embed(probes, change)
        scores = score(protocol, usable, embeddings.__getitem__)
        texts = [f"{name} {found.rank1.mean:.1f}" for name, found in scores.conditions.items()]
        print(f"{title}: rank-1 {', '.join(texts)}, mean {scores.rank1:.1f}", flush=True)
        if title == "whole" and bundle and bundle.manifest.calibration:
            owners = [int(entries[row].label.subject) for row in gallery]
            recall = shortlist_recall(bundle, embeddings[probes], embeddings[gallery], owners)
            print(f"The shortlist holds the nearest of {len(gallery)}: {recall:.2f}%")


if __name__ == "__main__":
    typer.run(main)
