"""CASIA-B's full cross-view protocol, with the service's ingest, windows and graph.

It embeds 12,000 sequences: minutes on a GPU, hours on a CPU. DATA: see `accuracy`.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import typer

from gaitid.errors import Unusable
from gaitid.gallery.index import Faiss
from gaitid.inference.worker import Worker
from gaitid.ingest.dataset import Entry, find_sequences
from gaitid_model.arrays import Floats, Frames
from gaitid_model.bundle import Bundle
from gaitid_model.distance import distance_matrix
from gaitid_model.evaluation import casia_b
from gaitid_model.evaluation.casia_b import Labels
from gaitid_model.windows import middle

# Shorter sequences are left out of the gallery, and count as wrong among the probes.
MIN_FRAMES = 15

Change = Callable[[Frames], Frames]
CHANGES: dict[str, Change] = {
    "whole": lambda frames: frames,
    "mirrored": lambda frames: frames[:, :, ::-1],
    "middle 30 frames": lambda frames: frames[middle(len(frames), 30)],
}


def read(entry: Entry) -> Frames | None:
    try:
        frames = entry.read().frames
    except Unusable:
        return None
    return frames if len(frames) >= MIN_FRAMES else None


def labels(entries: list[Entry]) -> Labels:
    return Labels.of([entry.location.parts[-4:-1] for entry in entries])


def shortlist_recall(bundle: Bundle, probes: Floats, gallery: Floats, owners: Labels) -> float:
    """Per cent of probes whose exactly nearest template is on the shortlist."""
    index, subjects = Faiss("cpu").new_index(bundle.projection.dimensions), owners.subject
    vectors = np.stack([bundle.projection(embedding) for embedding in gallery])
    index.add(range(len(gallery)), subjects.astype(int).tolist(), vectors)
    nearest = distance_matrix(probes, gallery).argmin(axis=1)
    shortlists = (index.shortlist(bundle.projection(probe), 5).subject_of for probe in probes)
    return 100 * float(
        np.mean([row in rows for row, rows in zip(nearest, shortlists, strict=True)])
    )


def main(data: Path, model: str = "base", subjects: str = "075..124") -> None:
    bundle = Bundle.load(model)
    walks = [(entry, read(entry)) for entry in find_sequences(data / "casia-b", subjects)]
    in_gallery = {entry.location: entry.location.parts[-3] in casia_b.GALLERY for entry, _ in walks}
    probe_walks = [(entry, frames) for entry, frames in walks if not in_gallery[entry.location]]
    kept = [(e, frames) for e, frames in walks if in_gallery[e.location] and frames is not None]
    probes, gallery = labels([e for e, _ in probe_walks]), labels([e for e, _ in kept])
    usable = np.array([frames is not None for _, frames in probe_walks])
    print(f"{bundle.manifest.model_id}: {(~usable).sum()} of {len(usable)} probes refused (wrong)")

    with closing(Worker(bundle, "auto")) as worker, ThreadPoolExecutor(8) as clients:

        def embed(sequences: Sequence[tuple[Entry, Frames | None]], change: Change) -> Floats:
            changed = [change(frames) for _, frames in sequences if frames is not None]
            return np.stack(list(clients.map(lambda x: worker.embed(x).result(), changed)))

        templates = embed(kept, CHANGES["whole"])
        for title, change in CHANGES.items():
            embeddings = embed(probe_walks, change)
            distances = np.full((len(usable), len(templates)), np.inf, np.float32)
            distances[usable] = distance_matrix(embeddings, templates)
            report(title, distances, probes, gallery)
            if title == "whole":
                rows, columns = probes.subject >= "100", gallery.subject >= "100"
                later = Labels(*(x[rows] for x in probes)), Labels(*(x[columns] for x in gallery))
                report("whole, subjects from 100", distances[rows][:, columns], *later)
                if bundle.manifest.calibration:
                    recall = shortlist_recall(bundle, embeddings, templates, gallery)
                    print(f"The shortlist holds the nearest of {len(templates)}: {recall:.2f}%")


def report(title: str, distances: Floats, probes: Labels, gallery: Labels) -> None:
    rank1 = casia_b.rank1(distances, probes, gallery)
    rank1["mean"] = float(np.mean(list(rank1.values())))
    texts = [
        " ".join(f"{name} {score:.1f}" for name, score in scores.items())
        for scores in (rank1, casia_b.fnir(distances, probes, gallery, 0.01))
    ]
    print(f"{title}: rank-1 {texts[0]}; FNIR at 1% FPIR {texts[1]}", flush=True)


if __name__ == "__main__":
    typer.run(main)
