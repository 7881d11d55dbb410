"""`gaitid calibrate`: embed labelled sequences as the service would, and fit a bundle to them."""

import random
from collections.abc import Iterable, Sequence
from pathlib import Path

from gaitid.datasets.cache import Row
from gaitid.datasets.layouts import Entry, select
from gaitid.datasets.packing import read_in_parallel, sort_out
from gaitid.errors import SetupError
from gaitid.offline.data import Data, choose_new, known_to
from gaitid.offline.models import embed_as_served
from gaitid.settings import DeviceChoice
from gaitid.terminal import Terminal
from gaitid_model import calibration, precision
from gaitid_model.bundle import Bundle
from gaitid_model.calibration import samples_of, searches_for
from gaitid_model.labels import of_subjects, subjects_of
from gaitid_model.sequences import Packed
from gaitid_model.threshold import DEFAULT_RATE
from gaitid_model.training.run import locate

USUAL_SEQUENCES, MOST_SEQUENCES = 1000, 5000


def calibrate_on_folder(
    model: str,
    data: Data,
    *,
    subjects: str | None,
    projection_subjects: str | None,
    false_match_rate: float | None,
    max_sequences: int | None,
    device: DeviceChoice,
) -> Bundle:
    needed = searches_for(false_match_rate or DEFAULT_RATE)
    if needed > MOST_SEQUENCES:
        raise SetupError(
            f"A rate of {false_match_rate:g} needs {needed:,} sequences, and a calibration takes "
            f"{MOST_SEQUENCES:,}. GAITID_FALSE_MATCH_RATE extrapolates to lower rates."
        )
    most = max_sequences or max(USUAL_SEQUENCES, needed)
    bundle = Bundle.load(model)
    with Terminal() as terminal:
        entries = data.find(terminal)

        def sample(chosen: Iterable[str]) -> list[Packed]:
            return _sample(of_subjects(entries, chosen), most, data.fps, terminal)

        known = known_to(locate(model), entries)
        for_threshold = sample(choose_new(known, entries, subjects, terminal))
        calibration.check_enough([walk.label.subject for walk in for_threshold], false_match_rate)
        for_projection = []
        if projection_subjects:
            for_projection = sample(select(subjects_of(entries), projection_subjects))
        walks = for_threshold + for_projection
        bundle = precision.fitted(bundle, (walk.frames() for walk in walks[: precision.WALKS]))
        embeddings = embed_as_served(bundle, device, (walk.frames() for walk in walks))
        samples = samples_of(walks, terminal.track(embeddings, "Embedding", len(walks)))
    return calibration.calibrate(
        bundle,
        for_threshold=samples[: len(for_threshold)],
        for_projection=samples[len(for_threshold) :] or samples,
        false_match_rate=false_match_rate or DEFAULT_RATE,
        description=(
            f"{data.name}: threshold on subjects {subjects or 'new to the model'}, "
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
    margin = calibration.margin_for(strangers.subjects, strangers.sequences)
    if margin > 2 * calibration.LEAST_MARGIN:
        text += (
            f" For so small a sample it is tightened by {margin:.0%}, which leaves more "
            "people unknown; `gaitid calibrate` on more subjects that are new to it loosens it."
        )
    if bundle.graph_for("cpu") != "int8" and not bundle.manifest.takes_gei:
        text += (
            " It has no 8-bit graph, so a CPU serves it in slower fp32. `gaitid export` makes one "
            "for weights that run well enough in 8 bits."
        )
    return text


def _sample(
    entries: Sequence[Entry], most: int, fps: float | None, terminal: Terminal
) -> list[Packed]:
    """At random, from the sequences that the service would accept. They go into no cache."""
    waiting, usable = random.Random(0).sample(entries, len(entries)), list[Packed]()
    rows, bits, first = dict[Path, Row](), dict[Path, bytes](), dict[str, Path]()
    while some := waiting[: most - len(usable)]:
        del waiting[: len(some)]
        for share in read_in_parallel([entry.location for entry in some], fps, terminal):
            for location, row, data in share:
                rows[location], bits[location] = row, data
        sequences, skipped = sort_out(some, rows, lambda location, _: bits[location], first)
        usable += sequences.values()
        for skip in skipped:
            terminal.say(f"Skipped {skip.entry.location}: {skip.reason}")
    if not usable:
        raise SetupError("None of the sequences is usable.")
    return usable
