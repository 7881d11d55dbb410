"""Fit a bundle's threshold and search projection to labelled embeddings."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gaitid_model.arrays import Floats
from gaitid_model.bundle import PROJECTION, Bundle, Calibration
from gaitid_model.distance import distance_matrix
from gaitid_model.errors import CalibrationError
from gaitid_model.gei import gei, gei_differences
from gaitid_model.projection import Projection
from gaitid_model.sequences import Packed
from gaitid_model.threshold import DEFAULT_RATE, Strangers

# It allows for other cameras. Each per cent cuts false matches by about a third.
LEAST_MARGIN = 0.01
# Simulated cameras bring strangers this much nearer with a join than without one.
JOIN_MARGIN = 0.03
# `gaitid calibrate` wants the first. A training run makes do with the second, and a wide margin.
MIN_SUBJECTS, FEWEST_SUBJECTS = 10, 3
# The fit reaches down to one comparison in 1,000, so it needs at least that many.
MIN_COMPARISONS = 1000


class Sample(NamedTuple):
    """What calibration needs of one labelled sequence."""

    subject: str
    embedding: Floats
    gei: Floats


def samples_of(sequences: Iterable[Packed], embeddings: Iterable[Floats]) -> list[Sample]:
    return [
        Sample(sequence.label.subject, embedding, gei(sequence.frames()))
        for embedding, sequence in zip(embeddings, sequences, strict=True)
    ]


def searches_for(false_match_rate: float) -> int:
    """With this many and no false match, the rate is below that with 95% confidence."""
    return math.ceil(round(3 / false_match_rate, 6))


def margin_for(subjects: int, sequences: int) -> float:
    """A small sample seldom holds two people who are alike, so its threshold is too loose.

    This covers about 85% of the samples drawn from CASIA-B's 075–099, under `base` unjoined.
    """
    return max(LEAST_MARGIN, round(0.45 / subjects + 0.35 / math.sqrt(sequences) - 0.02, 3))


def check_enough(subjects: Sequence[str], false_match_rate: float | None = None) -> None:
    """Refuse a threshold from too few sequences, given the subject of each."""
    if false_match_rate and len(subjects) < searches_for(false_match_rate):
        raise CalibrationError(
            f"{len(subjects)} sequences are too few for a false match rate of "
            f"{false_match_rate:g}, which needs {searches_for(false_match_rate):,}."
        )
    people = len(set(subjects))
    if people < MIN_SUBJECTS or len(subjects) * (people - 1) < MIN_COMPARISONS:
        raise CalibrationError(
            f"{len(subjects)} sequences of {people} subjects are too few for a threshold. It needs "
            f"{MIN_SUBJECTS} subjects, and sequences × (subjects − 1) of {MIN_COMPARISONS} or more."
        )


def calibrate(
    bundle: Bundle,
    *,
    for_threshold: Sequence[Sample],
    for_projection: Sequence[Sample],
    description: str,
    false_match_rate: float = DEFAULT_RATE,
) -> Bundle:
    """A copy of `bundle` that can be served.

    The threshold's subjects must be new to the network: it keeps those it trained on further
    apart than strangers will be.
    """
    subjects, embeddings, geis = (np.array(column) for column in zip(*for_threshold, strict=True))
    labels = np.unique(subjects, return_inverse=True)[1]
    distances = distance_matrix(embeddings, embeddings)
    between_subjects = distances[labels[:, None] != labels]
    if not between_subjects.min() > 0.01 * between_subjects.mean():
        raise CalibrationError(
            "Two subjects have the same embedding. Is one sequence filed under both?"
        )
    projection = Projection.fit(np.stack([sample.embedding for sample in for_projection]))
    margin = margin_for(len(set(subjects)), len(subjects))
    margin = round(margin + JOIN_MARGIN * bundle.manifest.architecture.joined, 3)
    calibration = Calibration(
        description=description,
        strangers=Strangers.fit(distances, gei_differences(geis, geis), labels, margin),
        false_match_rate=false_match_rate,
        projection_sequences=len(for_projection),
        projection_dimensions=projection.dimensions,
    )
    return Bundle(
        bundle.manifest.model_copy(update={"calibration": calibration}),
        {**bundle.files, PROJECTION: projection.to_bytes()},
    )
