"""Embed labelled sequences as the service would, and calibrate a bundle on them."""

import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from rich.console import Console
from rich.progress import track

from gaitid.errors import Problem, SetupError, Unavailable
from gaitid.inference.worker import Worker
from gaitid.ingest.dataset import Entry, find_sequences
from gaitid.settings import DeviceChoice
from gaitid_model import calibration
from gaitid_model.bundle import Bundle
from gaitid_model.calibration import Sample
from gaitid_model.gei import gei

READERS = 4


def calibrate_on_folder(
    bundle: Bundle,
    data: Path,
    *,
    subjects: str | None,
    projection_subjects: str | None,
    max_sequences: int,
    device: DeviceChoice,
) -> Bundle:
    def sample(selection: str | None) -> list[Entry]:
        entries = find_sequences(data, selection)
        return random.Random(0).sample(entries, min(max_sequences, len(entries)))

    for_threshold = sample(subjects)
    for_projection = sample(projection_subjects) if projection_subjects else None
    calibration.check_enough([entry.subject for entry in for_threshold])
    with closing(Worker(bundle, device)) as worker:
        worker.check_known_answer()
        samples = _embed(worker, for_threshold, "Threshold")
        others = _embed(worker, for_projection, "Projection") if for_projection else samples
    return calibration.calibrate(
        bundle,
        for_threshold=samples,
        for_projection=others,
        description=(
            f"{data.resolve().name}: threshold on subjects {subjects or 'all'}, "
            f"projection on {projection_subjects or 'the same'}"
        ),
    )


def _embed(worker: Worker, entries: Sequence[Entry], title: str) -> list[Sample]:
    """The sequences that the service would accept."""
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)

    def embed(entry: Entry) -> Sample | None:
        try:
            frames = entry.read().frames
            return Sample(entry.subject, worker.embed(frames).result(), gei(frames))
        except Unavailable:
            raise
        except Problem as problem:
            console.print(f"Skipped {entry.location}: {problem.detail}")
            return None

    with ThreadPoolExecutor(READERS) as readers:
        results = track(readers.map(embed, entries), title, len(entries), console=console)
        embedded = [result for result in results if result]
    if not embedded:
        raise SetupError("None of the sequences is usable.")
    return embedded
