"""`gaitid calibrate`: embed labelled sequences as the service would, and fit a bundle to them."""

import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gaitid.datasets.layouts import Entry, find_sequences
from gaitid.errors import Problem, SetupError
from gaitid.offline.models import embed_as_served
from gaitid.settings import DeviceChoice
from gaitid.terminal import Terminal, printable
from gaitid_model import calibration
from gaitid_model.bundle import Bundle
from gaitid_model.calibration import Sample, searches_for
from gaitid_model.gei import gei
from gaitid_model.sequences import Packed
from gaitid_model.threshold import DEFAULT_RATE

READERS = 4
USUAL_SEQUENCES, MOST_SEQUENCES = 1000, 5000


def calibrate_on_folder(
    bundle: Bundle,
    data: Path,
    *,
    subjects: str | None,
    projection_subjects: str | None,
    false_match_rate: float | None,
    max_sequences: int | None,
    fps: float,
    device: DeviceChoice,
) -> Bundle:
    needed = searches_for(false_match_rate or DEFAULT_RATE)
    if needed > MOST_SEQUENCES:
        raise SetupError(
            f"A rate of {false_match_rate:g} needs {needed:,} sequences, and a calibration takes "
            f"{MOST_SEQUENCES:,}. GAITID_FALSE_MATCH_RATE extrapolates to lower rates."
        )
    most = max_sequences or max(USUAL_SEQUENCES, needed)
    with Terminal() as terminal:
        for_threshold = _read(find_sequences(data, subjects), most, fps, terminal)
        calibration.check_enough([w.label.subject for w in for_threshold], false_match_rate)
        for_projection = []
        if projection_subjects:
            for_projection = _read(find_sequences(data, projection_subjects), most, fps, terminal)
        walks = for_threshold + for_projection
        embeddings = embed_as_served(bundle, device, (walk.frames() for walk in walks))
        samples = [
            Sample(walk.label.subject, embedding, gei(walk.frames()))
            for embedding, walk in zip(
                terminal.track(embeddings, "Embedding", len(walks)), walks, strict=True
            )
        ]
    return calibration.calibrate(
        bundle,
        for_threshold=samples[: len(for_threshold)],
        for_projection=samples[len(for_threshold) :] or samples,
        false_match_rate=false_match_rate or DEFAULT_RATE,
        description=(
            f"{printable(data.resolve().name)}: threshold on subjects {subjects or 'all'}, "
            f"projection on {projection_subjects or 'the same'}"
        ),
    )


def describe_threshold(bundle: Bundle) -> str:
    strangers, rate = bundle.calibration.strangers, bundle.calibration.false_match_rate
    text = (
        f"The threshold is from {strangers.sequences} sequences of {strangers.subjects} subjects, "
        f"for a false match rate of {100 * rate:g}%."
    )
    if strangers.sequences < searches_for(rate):
        text += f" They are too few to measure that rate, which takes {searches_for(rate)}."
    if strangers.margin > 2 * calibration.LEAST_MARGIN:
        text += (
            f" For so small a sample it is tightened by {strangers.margin:.0%}, which leaves more "
            "people unknown; `gaitid calibrate` on more subjects loosens it."
        )
    return text


def _read(entries: Sequence[Entry], most: int, fps: float, terminal: Terminal) -> list[Packed]:
    """A random sample of the sequences that the service would accept."""

    def read(entry: Entry) -> Packed | None:
        try:
            return Packed.of(entry.label, entry.read(fps).frames)
        except Problem as problem:
            terminal.say(f"Skipped {entry.location}: {problem.detail}")
            return None

    waiting, usable = random.Random(0).sample(entries, len(entries)), list[Packed]()
    with ThreadPoolExecutor(READERS) as readers:
        while some := waiting[: most - len(usable)]:
            del waiting[: len(some)]
            usable += filter(None, terminal.track(readers.map(read, some), "Reading", len(some)))
    if not usable:
        raise SetupError("None of the sequences is usable.")
    return usable
