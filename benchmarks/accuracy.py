"""Identify real people over HTTP, with default settings.

DATA holds `casia-b/SUBJECT/WALK/VIEW/VIEW.npy` and `casia-a/SUBJECT/walk-N/VIEW/*.png`.
"""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import typer

from benchmarks.harness import as_npy, zip_folder
from gaitid.bench.served import Server, running
from gaitid_model import windows

VIEWS = [f"{angle:03d}" for angle in range(0, 181, 18)]
ENROLLED_VIEWS = ["036", "090", "144"]
OTHER_VIEWS = [view for view in VIEWS if view not in ENROLLED_VIEWS]

Walks = Iterable[tuple[str, bytes]]
"""Uploads, each with its subject."""


def casia_b(
    data: Path,
    subjects: Iterable[int],
    walks: Sequence[str],
    views: Sequence[str],
    middle: int | None = None,
) -> Iterator[tuple[str, bytes]]:
    for subject, walk, view in product(subjects, walks, views):
        path = data / f"casia-b/{subject:03d}/{walk}/{view}/{view}.npy"
        if path.exists():
            frames = np.load(path)
            if middle:
                frames = frames[windows.middle(len(frames), middle)]
            yield f"{subject:03d}", as_npy(frames)


def casia_a(
    data: Path, subjects: Sequence[str], walks: Iterable[int]
) -> Iterator[tuple[str, bytes]]:
    for subject, walk in product(subjects, walks):
        for view in sorted((data / f"casia-a/{subject}/walk-{walk}").iterdir()):
            yield subject, zip_folder(view)


def enroll(server: Server, gallery: str, walks: Walks) -> None:
    for subject, upload in walks:
        response = server.post("/enroll", upload, subject_id=subject, gallery=gallery)
        if response.status_code == 422:
            print(f"A walk of {subject} is refused: {response.json()['detail']}")
        else:
            response.raise_for_status()


def score(server: Server, gallery: str, walks: Walks) -> Counter[str]:
    """How many searches there were, and how many had each outcome."""
    counts = Counter(searches=0, first=0, match=0, wrong_match=0)
    for subject, upload in walks:
        counts["searches"] += 1
        response = server.post("/identify", upload, gallery=gallery)
        if response.status_code == 422:
            counts["refused"] += 1
            continue
        answer = response.raise_for_status().json()
        counts["first"] += answer["candidates"][0]["subject_id"] == subject
        counts["match"] += answer["subject_id"] == subject
        counts["wrong_match"] += answer["subject_id"] not in (subject, None)
    return counts


def main(data: Path, model: str = "base") -> None:
    with tempfile.TemporaryDirectory() as folder, running(Path(folder), model=model) as server:
        print(server.client.get("/readyz").json())

        def report(title: str, gallery: str, walks: Walks) -> None:
            print(f"{title}: {dict(score(server, gallery, walks))}", flush=True)

        known, strangers = range(100, 113), range(113, 125)
        enroll(server, "b", casia_b(data, known, ["nm-01", "nm-02"], ENROLLED_VIEWS))
        report("CASIA-B, other views", "b", casia_b(data, known, ["nm-05"], OTHER_VIEWS))
        report("CASIA-B, 30 frames", "b", casia_b(data, known, ["nm-05"], OTHER_VIEWS, middle=30))
        report("CASIA-B, strangers", "b", casia_b(data, strangers, ["nm-05", "nm-06"], VIEWS))

        three, two = ["a01", "a02", "a03"], ["a04", "a05"]
        enroll(server, "a", casia_a(data, three, [1]))
        report("CASIA-A, opposite direction", "a", casia_a(data, three, [2]))
        report("CASIA-A, strangers", "a", casia_a(data, two, range(1, 5)))
        enroll(server, "one", casia_a(data, ["a01"], [1]))
        report("CASIA-A, gallery of one", "one", casia_a(data, ["a01"], [2]))
        report("CASIA-A, its strangers", "one", casia_a(data, [*three[1:], *two], range(1, 5)))


if __name__ == "__main__":
    typer.run(main)
